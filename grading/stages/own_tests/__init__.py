"""Runs the candidate's tests, unchanged and over faults injected into their code."""
