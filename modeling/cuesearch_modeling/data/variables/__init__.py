"""Factors and covariates, made from the columns of trials and participants. `lookup.py` finds one by name."""
