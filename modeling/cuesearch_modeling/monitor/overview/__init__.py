"""What the overview of all sessions shows: a card for each, with alarms and account, and the counts."""
