"""The setup as a file: `dumping.py` writes it, and `applying.py` makes the database match it.

docs/setup-file.md describes the file.
"""
