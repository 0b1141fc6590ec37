"""Finds a way to call a submission, and asks it for decisions in the sandbox."""
