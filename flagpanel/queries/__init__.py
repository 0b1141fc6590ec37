"""Reads, for pages and exports alike. One that takes a user returns only what that user may see."""
