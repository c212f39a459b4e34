"""The columns that are carried over unchanged: those with a trials table's names, and those asked for."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from cuesearch_modeling.data.tables.people import PERSON_COLUMNS
from cuesearch_modeling.data.tables.practice_marks import TRAINING_COLUMN
from cuesearch_modeling.data.tables.rows import PREDICTION_PREFIX, is_standard_column
from cuesearch_modeling.importing.output.items import TrialItem
from cuesearch_modeling.importing.sources import (
    SourceTrial,
    TableCell,
    distinct_cells,
    first_disagreeing_cell,
    source_tables,
    trial_wide_cell,
)
from cuesearch_shared.errors import CuesearchError, listed, quoted
from cuesearch_shared.tables.cells import TableReader, TableRow
from cuesearch_shared.warnings import warn


def is_carried_by_default(column: str) -> bool:
    """Return whether a trials table has this column, and the import does not work it out itself."""
    return column in (*PERSON_COLUMNS, "feedback", TRAINING_COLUMN) or column.startswith(PREDICTION_PREFIX)


def other_name_advice(column: str) -> str:
    """Return the advice for a column that has a standard name and does not hold what that name means."""
    return (
        f"If the column means something else, carry it over with --rename {column}=NEW_NAME, or leave it "
        f"out with --drop {column}"
    )


def carried_columns(
    readers: Sequence[TableReader],
    item_readers: Sequence[TableReader],
    *,
    keep: Sequence[str],
    condition: str,
    cue_keys: Collection[str],
) -> dict[str, str]:
    """Return the source column, in the data or the items, of each column that the trials table carries.

    `keep` are those that the user asked for, and `condition` is the source of the column of that name.
    """
    in_items = [column for column in keep if any(reader.has_column(column) for reader in item_readers)]
    for reader in readers:
        reader.require_columns([column for column in (condition, *keep) if column and column not in in_items])
        reader.raise_problems()
    sources = {
        column: column
        for reader in readers
        for column in reader.table.columns
        if is_carried_by_default(column)
    }
    if condition:
        sources["condition"] = condition
    for column in keep:
        is_carried_for_trials = is_carried_by_default(column) and column not in PERSON_COLUMNS
        if is_carried_for_trials or not is_standard_column(column, cue_keys):
            sources[column] = column
        # Any other standard name is refused, unless that very column reaches the trials table anyway.
        elif sources.get(column) != column and not _is_item_column(column, cue_keys):
            raise CuesearchError(
                f"The trials table has its own column {quoted(column)}. Carry yours over with "
                f"--rename {column}=NEW_NAME."
            )
    return sources


def _is_item_column(column: str, cue_keys: Collection[str]) -> bool:
    """Return whether a standard column has values, weights, costs or names, which come with the item."""
    prefix, _, rest = column.partition("_")
    return rest in cue_keys or prefix == "name"


def carried_cells(
    trials: Sequence[SourceTrial],
    items: Sequence[TrialItem],
    sources: Mapping[str, str],
    participant_column: str,
) -> list[dict[str, TableCell]]:
    """Return the cells that each trial carries over, by their column in the trials table.

    A column that holds for a whole person has the same cell in all their trials. `sources` is the result of
    `carried_columns`.
    """
    cells_by_person: dict[str, dict[str, TableCell]] = defaultdict(dict)
    for column, source in sources.items():
        if column in PERSON_COLUMNS:
            for person_id, person_cells in _cells_by_person(trials, source, participant_column).items():
                cells_by_person[person_id][column] = _constant_cell(person_cells, person_id, column)
    trial_sources = {column: source for column, source in sources.items() if column not in PERSON_COLUMNS}
    carried = []
    for trial, item in zip(trials, items, strict=True):
        cells = dict(cells_by_person[trial.participant])
        for column, source in trial_sources.items():
            if cell := _trial_cell(trial, item.item_row, source):
                cells[column] = cell
        carried.append(cells)
    return carried


def _trial_cell(trial: SourceTrial, item_row: TableRow | None, column: str) -> TableCell | None:
    """Return a trial's cell in a column of the data or, failing that, of the items."""
    advice = f". {other_name_advice(column)}" if is_carried_by_default(column) else ""
    cell = trial_wide_cell(trial.rows, column, advice)
    if cell is None and item_row:
        return trial_wide_cell([item_row], column)
    return cell


def _cells_by_person(
    trials: Sequence[SourceTrial], column: str, participant_column: str
) -> dict[str, list[TableCell]]:
    """Return each person's filled cells in a column.

    They come from the rows of the person's trials or, if those have none, from their other rows.
    """
    cells: dict[str, list[TableCell]] = defaultdict(list)
    for trial in trials:
        cells[trial.participant] += distinct_cells(trial.rows, column)
    ids_without_cell = {person_id for person_id, person_cells in cells.items() if not person_cells}
    if ids_without_cell:
        for reader in source_tables(trials):
            for person_id, rows in _filled_rows_by_person(reader, column, participant_column).items():
                if person_id in ids_without_cell:
                    cells[person_id] += distinct_cells(rows, column)
    return {person_id: person_cells for person_id, person_cells in cells.items() if person_cells}


def _filled_rows_by_person(
    reader: TableReader, column: str, participant_column: str
) -> dict[str, list[TableRow]]:
    rows = defaultdict(list)
    for row in reader:
        if row.value(column):
            rows[row.text(participant_column)].append(row)
    return rows


def _constant_cell(cells: Sequence[TableCell], person_id: str, column: str) -> TableCell:
    """Return the first of a person's cells for the trials table's `column`. They must all agree."""
    first = cells[0]
    if other := first_disagreeing_cell(cells):
        advice = other_name_advice(column) if other.column == column else "For what varies, use --keep"
        raise other.error(
            f"{quoted(person_id)} has {quoted(other.text)} here and {quoted(first.text)} in "
            f"{first.row.location_relative_to(other.row)}, but `{column}` holds for all of a person's "
            f"trials. {advice}"
        )
    return first


def warn_of_dropped_columns(readers: Sequence[TableReader], used: Collection[str], source_name: str) -> None:
    """Name the columns that are not `used`. They may hold IP addresses, so none is carried over unasked."""
    dropped = dict.fromkeys(
        column for reader in readers for column in reader.table.columns if column not in used
    )
    if dropped:
        warn(f"These columns of {source_name} stay behind: {listed(dropped)}. To carry one over, add --keep.")


def warn_of_columns_for_each_cue(readers: Sequence[TableReader], cue_keys: Sequence[str]) -> None:
    """Name columns such as importance_rent and importance_size, which may be weights under another name.

    Without its weights a study gets other verdicts, and --keep does not make weights of such columns.
    """
    columns = dict.fromkeys(column for reader in readers for column in reader.table.columns)
    first_cue = cue_keys[0]
    if f"weight_{first_cue}" in columns:
        return
    prefixes = [column.removesuffix(first_cue) for column in columns if column.endswith(f"_{first_cue}")]
    for prefix in prefixes:
        family = [prefix + key for key in cue_keys]
        if all(column in columns and not is_standard_column(column, cue_keys) for column in family):
            warn(
                f"If {listed(family)} are the cues' weights, import again with "
                f"--rename {family[0]}=weight_{first_cue}, and the same for each cue. The analyses know "
                "weights only by such names."
            )
