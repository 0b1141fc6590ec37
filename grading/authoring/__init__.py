"""Writes packets, and the part of one that a candidate receives."""

from grading.authoring.starting import new, write_handout

__all__ = ["new", "write_handout"]
