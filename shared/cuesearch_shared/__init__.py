"""What the booth and the service have in common: protocols, events, the session log and the wire.

The layers, from the bottom, are: the modules of this folder; `files`; `tables`; `protocol`; `session` and
`strategies`; `storage`; `wire` and `loading`. A layer imports only from those below it.
"""
