"""The hidden states: which rules and settings a study's items can tell apart, and their priors."""
