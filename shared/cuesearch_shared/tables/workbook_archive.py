"""What is read straight from a workbook's zip archive: its unpacked size, merged cells and hidden rows.

openpyxl reports merged cells and hidden rows only if it holds the whole sheet in memory, with an object for
each cell of a merged range. A small file could make that very large, so they are looked up in the sheet's
XML.
"""

import io
import posixpath
import re
import zipfile
from typing import NamedTuple
from xml.etree import ElementTree

_MERGED_RANGE = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_HIDDEN_ROW = re.compile(rb"""<(?:\w+:)?row\s[^<>]*\bhidden=["'](?:1|true)""")
_RELATIONSHIP_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_USUAL_WORKBOOK_PART = "xl/workbook.xml"


class SheetFormatting(NamedTuple):
    """A sheet's merged ranges, such as "A2:A5", and the number of its hidden rows."""

    merged_ranges: list[str]
    hidden_rows: int


class WorkbookArchive:
    """An .xlsx file as the zip archive of XML files, called parts, that it is."""

    def __init__(self, content: bytes) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(content))

    def unpacked_bytes(self) -> int:
        return sum(part.file_size for part in self._zip.infolist())

    def sheet_formatting(self, title: str) -> SheetFormatting:
        markup = self._zip.read(self._sheet_part(title))
        merged_ranges = [reference.decode() for reference in _MERGED_RANGE.findall(markup)]
        return SheetFormatting(merged_ranges, hidden_rows=len(_HIDDEN_ROW.findall(markup)))

    def _sheet_part(self, title: str) -> str:
        """Return the name of the part that holds a sheet.

        The workbook's part gives each sheet an ID, and the relationships beside it give each ID a path.
        """
        workbook_part = self._workbook_part()
        folder, name = posixpath.split(workbook_part)
        relationships = self._parse(posixpath.join(folder, "_rels", f"{name}.rels"))
        targets = {relationship.get("Id"): relationship.get("Target", "") for relationship in relationships}
        for sheet in self._parse(workbook_part).iterfind("{*}sheets/{*}sheet"):
            if sheet.get("name") == title:
                # A target is relative to the workbook's folder, unless it begins with a slash.
                target = posixpath.join(folder, targets[sheet.get(_RELATIONSHIP_ID)])
                return posixpath.normpath(target).lstrip("/")
        raise KeyError(title)

    def _workbook_part(self) -> str:
        """Return the name of the part that lists the sheets, which is the one whose type is a main one."""
        for part in self._parse("[Content_Types].xml").iterfind("{*}Override"):
            if part.get("ContentType", "").endswith(".main+xml"):
                return part.attrib["PartName"].lstrip("/")
        return _USUAL_WORKBOOK_PART  # some programs make that type the default for all XML parts

    def _parse(self, part: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._zip.read(part))
