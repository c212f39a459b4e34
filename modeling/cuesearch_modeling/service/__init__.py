"""The service: it stores what booths send, and classifies it as it comes.

`service` starts two threads. On one, `receiver` reads the socket, `request_handler` decides each reply, and
`store` keeps the logs. On the other, `classifier_worker` classifies the trials that have been stored.
"""
