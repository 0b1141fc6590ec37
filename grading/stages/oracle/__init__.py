"""Compares a program's answers with an oracle's and clusters the mismatches."""
