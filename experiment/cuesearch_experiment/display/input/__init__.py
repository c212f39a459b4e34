"""Turning clicks and keys into actions, and keeping the widgets on display up to date."""
