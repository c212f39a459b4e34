"""The rules that the Psych-DS validator applies to a dataset's tables, written from its source."""

import csv
import json
import re


def checked_headings(dataset):
    """Return each table's headings, by the table's name. Fails where the validator reports an error."""
    headings = {}
    for path in (dataset / "data").iterdir():
        assert re.fullmatch(r"([a-z]+-[a-zA-Z0-9]+)(_[a-z]+-[a-zA-Z0-9]+)*_data\.csv", path.name)
        with path.open(encoding="utf-8", newline="") as file:
            header, *rows = csv.reader(file, strict=True)
        # The validator keeps a byte-order mark on the command line, and drops it in a browser.
        assert not header[0].startswith("\ufeff")
        assert {len(row) for row in [header, *rows]} == {len(set(header))}
        if "row_id" in header:
            assert len({row[header.index("row_id")] for row in rows}) == len(rows)
        headings[re.split("[-_]", path.name)[1]] = header
    description = json.loads((dataset / "dataset_description.json").read_bytes())
    variables = {variable["name"] for variable in description["variableMeasured"]}
    assert variables == {heading for header in headings.values() for heading in header}
    return headings
