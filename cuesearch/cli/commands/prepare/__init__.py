"""The commands that prepare a study."""
