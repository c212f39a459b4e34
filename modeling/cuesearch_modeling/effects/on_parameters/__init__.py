"""Effects on a model's parameters, from a hierarchical fit: `group` with a factor, covariate or formula."""
