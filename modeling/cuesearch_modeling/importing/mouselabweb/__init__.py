"""Importing the raw downloads of MouselabWEB 1 and 2. `reader.py` has the entry point."""
