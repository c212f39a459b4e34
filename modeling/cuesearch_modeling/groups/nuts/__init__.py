"""A group's posterior by the No-U-Turn Sampler: a PyMC model, sampled by nutpie.

Those libraries are slow to load, so this folder is imported only once something has to be sampled.
"""
