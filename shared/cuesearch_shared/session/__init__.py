"""One session as data: the events of its log, the state that they add up to, its board and its earnings.

Nothing here reads a file, a clock or the network, so the booth, the service and every analysis share it.
"""
