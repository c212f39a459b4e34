"""What happens to data after the sessions: exporting a dataset to publish, and withdrawing a participant."""
