"""The files in a booth's or a service's folder, and the rules for reading them together.

`log` is the session log itself. `transfers`, `picks` and `versions` deal with a session that has several
logs. `annotations` are the notes and payments beside a log, which `account` adds up, and `withdrawals` mark
the people whose data must stay out.
"""
