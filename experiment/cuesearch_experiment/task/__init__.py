"""Running a session, without pixels or I/O.

`controller` has the rules and logs each input. `screen_flow` says which of the `screens` is due. The other
modules make a session's plan and its pages.
"""
