"""Runs inside the sandbox, on the submission's own Python or Node."""
