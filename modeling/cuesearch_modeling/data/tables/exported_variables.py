"""An export's table of variables, from which its factors and answers read back as the logs have them."""

from pathlib import Path

from cuesearch_modeling.data.columns import NO_VARIABLES, Declared, Role, Variables
from cuesearch_modeling.data.tables.files import exported_beside
from cuesearch_shared.tables.cells import Cells
from cuesearch_shared.tables.table import column_key, read_table

_ROLES = {role.value: role for role in Role}


def variables_beside(trials: Path) -> Variables:
    path = exported_beside(trials, "variables")
    if path is None:
        return NO_VARIABLES
    cells = Cells(read_table(path, ["variable", "in_column", "role"]))
    roles: dict[str, Role] = {}
    ranks: dict[str, dict[str, int]] = {}
    columns = {}
    for row in cells:
        name = column_key(row.text("variable", required=True))
        columns[name] = column_key(row.text("in_column", required=True))
        roles[name] = row.one_of("role", _ROLES, required=True) or Role.ANSWER
        own = ranks.setdefault(name, {})
        if rank := row.count("level_order"):
            own[row.text("level", required=True)] = rank
    cells.raise_problems()
    return Variables({name: Declared(role, ranks[name]) for name, role in roles.items()}, columns)
