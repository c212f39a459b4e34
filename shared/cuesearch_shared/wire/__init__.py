"""What booths and the service say to each other, and the rules that both sides must apply alike.

`messages` defines the messages, `classification` the result that they carry, and `lab_key` their encryption.
`headline` words a classification for people, and `label_titles` names the labels that count as one.
`cell_balance` assigns participants to design cells.
"""
