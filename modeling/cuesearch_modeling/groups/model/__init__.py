"""The hierarchical model of a group, apart from how its posterior is computed."""
