"""The column `excluded`, as people fill it in."""

import re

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


def read_exclusion_reasons(row: TableRow) -> tuple[str, ...]:
    text = row.value("excluded") and visible_text(row.wording("excluded"))
    if word_key(text) in _IS_EXCLUDED:
        return ("marked in the table",) if _IS_EXCLUDED[word_key(text)] else ()
    if _ZERO_OR_MISSING.fullmatch(word_key(text)):
        return ()
    if _CODE_FOR_MISSING.fullmatch(word_key(text)):
        advice = f'If it is, add --missing "excluded={text}". Otherwise write 0, 1 or a reason'
        row.add_problem("excluded", f"{quoted(text)} may be a code for a missing value. {advice}")
    return tuple(filter(None, (reason.strip() for reason in text.split(";"))))


def refuse_misspelt_excluded(cells: TableReader) -> None:
    for heading in [] if cells.has_column("excluded") else cells.table.columns:
        if re.fullmatch(r"(is_|to_)?ex[ck]?l(u\w{0,5})?\??", heading):
            cells.add_problem("unknown column. Did you mean 'excluded'?", cells.table.header_row, heading)
