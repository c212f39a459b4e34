"""The recursions of the hidden Markov model: forward filter, occupancy and change point.

They work on arrays of probabilities, and know nothing of cues or boards.
"""
