"""Writing a study as a Psych-DS dataset of tidy tables. `dataset.py` has the entry point."""
