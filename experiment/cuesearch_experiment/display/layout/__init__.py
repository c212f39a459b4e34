"""Where the parts of each screen go: from a screen without pixels to a list of widgets."""
