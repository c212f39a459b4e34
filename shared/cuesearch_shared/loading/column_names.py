"""The names of factors and answers, which become columns of the data and terms of a formula."""

import unicodedata

from cuesearch_shared import limits
from cuesearch_shared.errors import quoted
from cuesearch_shared.ids import visible_text
from cuesearch_shared.loading.settings_file import SettingsSection
from cuesearch_shared.tables.table import column_key

# The columns that say whose trial or session a row is, and how it was run.
RESERVED_COLUMNS = frozenset(
    {"participant", "session", "condition", "cell", "order", "block", "position", "trial", "trials", "item"}
    | {"kind", "ending", "excluded", "protocol", "choice", "correct", "right", "points", "earnings", "pay"}
)


def take_column_name(section: SettingsSection, key: str) -> str:
    """The required name under `key`, in lower case and with _ between its words."""
    typed = section.take(key, str, "")
    name = column_key(unicodedata.normalize("NFKC", visible_text(typed)))
    if not name:
        if not section.values.get(key) or typed:
            section.add_problem(key, f"{key!r} is missing. It names a column of the data")
    elif not name.isidentifier() or len(name) > limits.MAX_NAME_CHARACTERS:
        rule = f"up to {limits.MAX_NAME_CHARACTERS} letters, digits and _, and a letter first"
        section.add_problem(key, f"{quoted(typed)} cannot name a column of the data. Use {rule}")
    elif name in RESERVED_COLUMNS:
        section.add_problem(key, f"the data already have a column {quoted(name)}. Choose another name")
    return name
