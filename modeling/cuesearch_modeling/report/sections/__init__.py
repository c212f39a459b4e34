"""The report's sections. Each yields paragraphs, tables and figures, as the records of `report.parts`."""
