"""A strategy is three rules: where to look, when to stop, and what to choose. They have no I/O."""
