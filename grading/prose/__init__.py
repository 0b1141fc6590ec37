"""Reads English prose: its blocks, sentences and words, and the phrases that are looked for in it."""
