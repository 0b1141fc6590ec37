"""Drives an HTTP service through scripted steps and real restarts."""
