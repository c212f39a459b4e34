"""Merged cells and hidden rows are found in the right sheet, wherever a program puts it in the archive."""

import io
import zipfile

import openpyxl
import pytest

from cuesearch_shared.tables.table import read_table
from cuesearch_shared.warnings import collect_warnings


def two_sheets():
    """Return a workbook whose table is in its second sheet. The sheets have different merged cells."""
    book = openpyxl.Workbook()
    book.active.append(["remarks"])
    book.active.merge_cells("A2:B3")
    sheet = book.create_sheet("Cues & more")
    for row in [["cue", "unit"], ["a", "km"], ["b"], ["c"]]:
        sheet.append(row)
    sheet.merge_cells("B2:B3")
    sheet.row_dimensions[4].hidden = True
    content = io.BytesIO()
    book.save(content)
    return content


@pytest.mark.parametrize(
    "replacements",
    [
        {},
        {'Target="/xl/worksheets': 'Target="worksheets'},  # relative paths, as Excel writes them
        {"sheet1.xml": "spare.xml", "sheet2.xml": "sheet1.xml"},
        {"workbook.xml": "workbook2.xml"},
    ],
)
def test_a_sheet_gets_its_merged_cells_and_hidden_rows(tmp_path, replacements):
    path = tmp_path / "cues.xlsx"
    with zipfile.ZipFile(two_sheets()) as original, zipfile.ZipFile(path, "w") as changed:
        for name in original.namelist():
            new_name, text = name, original.read(name).decode()
            for old, new in replacements.items():
                new_name, text = new_name.replace(old, new), text.replace(old, new)
            changed.writestr(new_name, text)
    with collect_warnings() as warnings:
        table = read_table(path, ["cue"])
    assert table.rows == [(2, ["a", "km"]), (3, ["b", "km"]), (4, ["c"])]
    assert warnings == ["cues.xlsx has rows that are hidden or filtered out (1). They count too."]
