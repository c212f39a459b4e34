"""Reading a folder of session logs: which log counts for each session, and the participant that it gives."""
