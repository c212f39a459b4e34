"""The records that describe a study: its task, design, questionnaire and wording.

`schema.Protocol` holds them all. Nothing here reads a file; `loading` makes these records from a protocol's
folder. They are stored in every log, so the names of their fields are part of the log's format.
"""
