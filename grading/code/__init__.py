"""Reads and edits candidates' source code, through the tree-sitter grammar of its language."""
