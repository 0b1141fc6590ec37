"""Thin views: look up through access, read through queries, write through the domain, render."""
