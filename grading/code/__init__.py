"""Reads a submission's files: their layout, their syntax, and the secrets and transcripts among them."""
