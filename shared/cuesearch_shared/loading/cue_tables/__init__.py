"""Reading the table of cues, and the tables with cue values in them: of items, of trials and of objects."""
