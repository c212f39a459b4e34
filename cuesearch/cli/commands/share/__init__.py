"""The commands that share a study's data, or withdraw a participant's."""
