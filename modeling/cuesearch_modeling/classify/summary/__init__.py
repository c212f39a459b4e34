"""What is reported of a classification: the verdict, and the flags and notes beside it."""
