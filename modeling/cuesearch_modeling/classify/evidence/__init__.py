"""The evidence from a person's trials: emission probabilities, and what is learned about the person.

`from_choices` and `from_clicks` are the two entry points. The second runs `search_filter` and `stop_filter`,
and combines them in `labelling` and `click_occupancy`. `habit`, `habit_labels`, `personal_weights` and
`personal_cutoffs` learn the person's parameters. `guessing` watches for a lapse into guessing.
"""
