"""The names of factors and answers, which become columns of the data and terms of a formula."""

import unicodedata

from cuesearch_shared import limits
from cuesearch_shared.errors import quoted
from cuesearch_shared.ids import as_printed
from cuesearch_shared.loading.settings_file import Section
from cuesearch_shared.tables.table import column_key

# The columns that say whose trial or session a row is, and how it was run.
TAKEN = frozenset(
    {"participant", "session", "condition", "cell", "order", "block", "position", "trial", "trials", "item"}
    | {"kind", "ending", "excluded", "protocol", "choice", "correct", "right", "points", "earnings", "pay"}
)


def take_column_name(section: Section, key: str) -> str:
    """The required name under `key`, in lower case and with _ between its words."""
    typed = section.take(key, str, "")
    name = column_key(unicodedata.normalize("NFKC", as_printed(typed)))
    if not name:
        if not section.values.get(key) or typed:
            section.note(key, f"{key!r} is missing. It names a column of the data")
    elif not name.isidentifier() or len(name) > limits.MAX_NAME_CHARACTERS:
        rule = f"up to {limits.MAX_NAME_CHARACTERS} letters, digits and _, and a letter first"
        section.note(key, f"{quoted(typed)} cannot name a column of the data. Use {rule}")
    elif name in TAKEN:
        section.note(key, f"the data already have a column {quoted(name)}. Choose another name")
    return name
