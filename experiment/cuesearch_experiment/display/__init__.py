"""The booth's window. A screen is laid out as widgets, which Pillow paints and PsychoPy shows.

`booth_day` and `window_session` are the two ways to open it: for a whole day, or for one session.
"""
