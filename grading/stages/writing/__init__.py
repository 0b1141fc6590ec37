"""Finds evidence in prose: reviews and READMEs alike."""
