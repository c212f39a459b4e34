"""The rules that strategies are made of. `rule` says what a rule is, and how to write one.

`search`, `stop` and `choose` have the rules of each kind, and `cutoffs` those that ask whether a value is
good enough. `scans` says how a search moves over a board whose cells open one by one. `lexicographic` has
the logic of deciding by one cue at a time, and `user_functions` makes rules from plain functions.
"""
