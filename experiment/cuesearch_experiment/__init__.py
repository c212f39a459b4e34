"""The booth: the computer at which a participant sits, or a simulated participant plays.

`task` has the rules and screens of a session, `display` draws them, and `simulation` plays them. `recording`
keeps the log, `network` delivers it to the service, and `desk` is what the assistant uses between sessions.
"""
