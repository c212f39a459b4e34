"""Reading the column `excluded`, as people fill it in."""

import re

from cuesearch_modeling.data.exclusion_reasons import MARKED_IN_TABLE
from cuesearch_shared.errors import quoted
from cuesearch_shared.ids import visible_text
from cuesearch_shared.tables.cells import YES_OR_NO, TableReader, TableRow, word_key

_IS_EXCLUDED = {
    **YES_OR_NO,
    **dict.fromkeys(["none", "ok", "keep", "include", "included", "not excluded", "—"], False),
}
# Zero in any notation, and the missing values of Stata and SAS, which run from .a to .z.
_ZERO_OR_MISSING = re.compile(r"[+-]?0+([.,]0*)?(e[+-]?\d+| ?%)?|\.[a-z_]")
_CODE_FOR_MISSING = re.compile(r"-\d+|9{2,}|missing|\?+")
_LIKE_EXCLUDED = re.compile(r"(is_|to_)?ex[ck]?l(u\w{0,5})?\??")  # such as exclude, is_excluded or excl


def read_exclusion_reasons(row: TableRow) -> tuple[str, ...]:
    """Return a row's reasons for exclusion. Its cell has yes or no, or reasons joined by semicolons.

    A text that may be a code for a missing value, such as -99, adds a problem.
    """
    text = visible_text(row.wording("excluded")) if row.value("excluded") else ""
    key = word_key(text)
    if key in _IS_EXCLUDED:
        return (MARKED_IN_TABLE,) if _IS_EXCLUDED[key] else ()
    if _ZERO_OR_MISSING.fullmatch(key):
        return ()
    if _CODE_FOR_MISSING.fullmatch(key):
        advice = f'If it is, add --missing "excluded={text}". Otherwise write 0, 1 or a reason'
        row.add_problem("excluded", f"{quoted(text)} may be a code for a missing value. {advice}")
    return tuple(reason.strip() for reason in text.split(";") if reason.strip())


def refuse_misspelt_excluded(reader: TableReader) -> None:
    """Add a problem for a heading such as `exclude` in a table without the column `excluded`."""
    if reader.has_column("excluded"):
        return
    for heading in reader.table.columns:
        if _LIKE_EXCLUDED.fullmatch(heading):
            reader.add_problem("unknown column. Did you mean 'excluded'?", reader.table.header_row, heading)


def refuse_list_without_excluded(reader: TableReader, id_column: str) -> None:
    """Add a problem for a table with nothing but IDs and reasons, which is surely meant to exclude people."""
    others = [column for column in reader.table.columns if column != id_column]
    if all("reason" in column for column in others):
        advice = "To leave these people out, add a column 'excluded' with 1 or a reason in each row"
        reader.add_problem(f"this table excludes nobody. {advice}", reader.table.header_row)
