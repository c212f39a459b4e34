"""Reading a protocol's folder into one `Protocol` for each condition.

Start at `protocol_folder.load_protocol`. Readers add each problem to a list and go on with a default, so that
an author learns of all mistakes at once, each with its file and line.
"""
