"""Grades a changed starter by tests that the candidate has not seen."""
