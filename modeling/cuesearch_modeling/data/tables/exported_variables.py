"""An export's table of variables, from which its factors and answers read back as the logs have them."""

from pathlib import Path

from cuesearch_modeling.data.columns import NO_VARIABLES, ColumnRole, DeclaredColumn, ExportedVariables
from cuesearch_modeling.data.tables.files import find_exported_table
from cuesearch_shared.tables.cells import TableReader
from cuesearch_shared.tables.table import column_key, read_table

_ROLES = {role.value: role for role in ColumnRole}


def read_exported_variables(trials: Path) -> ExportedVariables:
    path = find_exported_table(trials, "variables")
    if path is None:
        return NO_VARIABLES
    cells = TableReader(read_table(path, ["variable", "in_column", "role"]))
    roles: dict[str, ColumnRole] = {}
    ranks: dict[str, dict[str, int]] = {}
    columns = {}
    for row in cells:
        name = column_key(row.text("variable", required=True))
        columns[name] = column_key(row.text("in_column", required=True))
        roles[name] = row.read_keyword("role", _ROLES, required=True) or ColumnRole.ANSWER
        own = ranks.setdefault(name, {})
        if rank := row.read_count("level_order"):
            own[row.text("level", required=True)] = rank
    cells.raise_problems()
    return ExportedVariables(
        {name: DeclaredColumn(role, ranks[name]) for name, role in roles.items()}, columns
    )
