"""Starts a submission for any stage: which commands to try, the loop that tries them, and why none worked."""
