"""The report: a study's design, effects, details and methods in one self-contained HTML file.

`document.write_report` is the entry point. `outline` runs the analyses and puts the sections in order. Each
module of `sections` turns results into the records of `parts`, which `report.html.jinja` lays out.
"""
