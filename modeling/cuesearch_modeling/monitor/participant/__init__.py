"""What the monitor's page shows about one participant, live or in a replay: the board and the findings."""
