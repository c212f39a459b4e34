"""Writing imported trials as a trials table with their items. `study_folder.py` has the entry point."""
