"""The commands that run sessions, and pay for them."""
