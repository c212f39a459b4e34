"""Reading the tables that people make, from CSV files and Excel workbooks.

`table.read_table` finds a table in a file and returns its cells as text. `cells.TableReader` turns those into
numbers, names and keywords, and collects every problem with its row and column.
"""
