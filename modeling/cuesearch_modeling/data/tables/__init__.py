"""Reading a study from a trials table and the tables beside it. `trials_table.py` has the entry point."""
