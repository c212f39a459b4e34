"""The participant's window: a screen is laid out as pieces, which Pillow paints and PsychoPy shows."""
