"""Other programs' records of a search, made into a trials table. docs/import.md describes them."""
