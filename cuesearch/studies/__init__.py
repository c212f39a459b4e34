"""Simulated studies, for planning a real one: whether strategies are recovered, and the power for effects."""
