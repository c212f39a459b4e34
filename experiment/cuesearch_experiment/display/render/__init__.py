"""Painting widgets into images with Pillow, which needs no display."""
