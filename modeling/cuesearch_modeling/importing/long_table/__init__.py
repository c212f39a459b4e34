"""Importing any table with a row for each opening, or lists of them. `reader.py` has the entry point."""
