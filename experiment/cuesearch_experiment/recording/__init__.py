"""A session's log at a booth: starting, resuming, writing, repairing and uploading it.

Begin with `open_session`, which every way of running a session goes through. Nothing here knows whether a
person, a script or a simulated participant is playing.
"""
