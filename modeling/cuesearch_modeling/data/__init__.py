"""A study's data in the one form that every analysis takes, read from session logs or from a trials table.

Start with `participant.py` (`Trial`, `Task`, `Participant`) and `study.py` (`Study`, `load_study`). The
folders `logs/` and `tables/` read the two kinds of source, and `variables/` makes factors and covariates.
"""
