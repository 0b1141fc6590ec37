"""Finds the lines that mismatches come from, and proves them by the smallest edit that removes them."""
