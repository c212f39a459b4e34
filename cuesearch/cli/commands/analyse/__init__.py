"""The commands that analyse data, and import them."""
