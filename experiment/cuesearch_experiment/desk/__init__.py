"""The assistant's desk, which the booth window shows between sessions. Nothing here draws.

`roster` lists the sessions of the booth's folder (`local_logs`) and of the service, and suggests an ID
(`next_id`). `controller` turns that and the assistant's presses into `screens`, and `accounts` words what a
participant is owed.
"""
