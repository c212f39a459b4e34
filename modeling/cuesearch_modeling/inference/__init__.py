"""From a likelihood to a posterior and its evidence, by quadrature or by sequential Monte Carlo.

Nothing here knows about cues. Start at `likelihood.py`.
"""
