"""Planning a study before anyone is paid: choosing its items, and checking its protocol.

The command `design` builds `candidates` and selects items among them. The command `check` shows the findings
of `check`, `outline` and `earnings`. Both measure how far strategies' choices lie apart with `separation`.
"""
