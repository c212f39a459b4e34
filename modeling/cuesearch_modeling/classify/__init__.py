"""Classifying a participant's strategy, trial by trial, with a hidden Markov model.

The hidden state is the rule that the person follows on a trial, with its setting. The emissions are their
clicks and their choice. The transitions let them draw a rule anew before any trial. A person's verdict is the
label whose occupancy, its share of the trials, is probably two thirds or more. A separate change-point model
asks whether they switched once and for good. docs/method.md has the formulas.

Start at `classifier`. `live` runs it on a growing session, `item_selector` picks adaptive items, and
`exact_models` fits the published mixture models beside it. Below those:

- `summary/` turns occupancies into a verdict, with flags and notes.
- `evidence/` computes the emissions, and feeds them to the filters.
- `hypotheses/` decides which states a study's items can tell apart.
- `filter/` has the recursions, which know nothing of the task.
"""
