"""Rules for the names of factors and questions, which become data columns and terms of a formula."""

import unicodedata

from cuesearch_shared import limits
from cuesearch_shared.errors import quoted
from cuesearch_shared.ids import visible_text
from cuesearch_shared.tables.table import column_key

# The columns that say whose trial or session a row is, and how it was run.
RESERVED_COLUMNS = frozenset(
    {"participant", "session", "condition", "cell", "order", "block", "position", "trial", "trials", "item"}
    | {"kind", "ending", "excluded", "protocol", "choice", "correct", "right", "points", "earnings", "pay"}
)


def column_name(typed: str) -> str:
    """Return a typed name as the data have it: in lower case, and with _ between its words."""
    return column_key(unicodedata.normalize("NFKC", visible_text(typed)))


def column_name_problem(typed: str) -> str:
    """Return a message if a typed name cannot name a column of the data, and otherwise an empty string."""
    name = column_name(typed)
    if not name.isidentifier() or len(name) > limits.MAX_NAME_CHARACTERS:
        rule = f"up to {limits.MAX_NAME_CHARACTERS} letters, digits and _, and a letter first"
        return f"{quoted(typed)} cannot name a column of the data. Use {rule}"
    if name in RESERVED_COLUMNS:
        return f"the data already have a column {quoted(name)}. Choose another name"
    return ""
