"""Sorts the rows of long tables into trials. Rows and trials that were saved twice count once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cuesearch_modeling.importing.sources import SourceTrial, TableCell, list_trials
from cuesearch_shared.tables.cells import TableReader, TableRow, word_key
from cuesearch_shared.warnings import warn

BLOCK_ADVICE = "If trials are counted anew in each block, give --trial twice: for the block and for the trial"

type TrialKey = tuple[str, ...]  # the participant, and then what each column of `--trial` has


@dataclass(frozen=True, kw_only=True)
class TrialColumns:
    """The columns that tell trials apart. With `has_times`, the order of the rows does not matter."""

    participant: str
    trial: Sequence[str]
    has_times: bool


def gather_trials(
    tables: Sequence[TableReader], columns: TrialColumns, has_response: Callable[[TableRow], bool]
) -> dict[TrialKey, SourceTrial]:
    """The trials with their rows, in order of appearance. `has_response` finds an opening or a choice."""
    trials: dict[TrialKey, SourceTrial] = {}
    copies = []
    for cells in tables:
        for key, trial in _gather_in_table(cells, columns, has_response).items():
            first = trials.setdefault(key, trial)
            if first is trial:
                continue
            if _row_texts(first) != _row_texts(trial):
                raise TableCell(trial.rows[0], columns.trial[-1], "").error(
                    f"{trial} is in {first.rows[0].location_relative_to(trial.rows[0])} too, with other data. Give one "
                    "of the two people another ID, or add a --trial for the column that tells sessions apart"
                )
            copies.append(trial)
    if copies:
        warn(f"Trials that are the same in two files count once: {list_trials(copies)}.")
    return trials


def _row_texts(trial: SourceTrial) -> list[tuple[str, ...]]:
    return [tuple(row.cells) for row in trial.rows]


def _gather_in_table(
    cells: TableReader, columns: TrialColumns, has_response: Callable[[TableRow], bool]
) -> dict[TrialKey, SourceTrial]:
    trials: dict[TrialKey, SourceTrial] = {}
    latest: dict[str, SourceTrial] = {}
    outside = []
    for row in cells:
        marks = [row.value(column) for column in columns.trial]
        if not all(marks):
            if has_response(row):
                outside.append(row)
            continue
        person = row.name(columns.participant)
        if not person:
            continue
        key = (person, *(word_key(mark).lstrip("0") or "0" for mark in marks))
        if key not in trials:
            trials[key] = latest[person] = SourceTrial(person, f"trial {' '.join(marks)}", [])
        trial = trials[key]
        if trial is not latest[person] and not columns.has_times:
            raise TableCell(row, columns.trial[-1], "").error(_scattered_rows_message(trial, row))
        trial.rows.append(row)
    if outside:
        _report_rows_outside_trials(outside, list(trials.values()), columns)
    if columns.has_times:
        _remove_repeated_rows(cells, list(trials.values()))
    return trials


def _scattered_rows_message(trial: SourceTrial, row: TableRow) -> str:
    first = trial.rows[0]
    fault = f"{trial} began in row {first.number}, and others came between"
    if row.cells == first.cells:
        return f"{fault}. This row is the same as that one. If the data were pasted twice, delete the copy"
    return f"{fault}. {BLOCK_ADVICE}. If the rows were sorted, name the column of times with --start"


def _report_rows_outside_trials(
    outside: Sequence[TableRow], trials: Sequence[SourceTrial], columns: TrialColumns
) -> None:
    """Responses in no trial are practice, unless each trial's number was written in its first row alone."""
    ends = {trial.rows[0].number for trial in trials if len(trial.rows) == 1}
    continuing = [row for row in outside if row.number - 1 in ends]
    if len(ends) == len(trials) and 2 * len(continuing) > len(trials):
        raise TableCell(continuing[0], columns.trial[-1], "").error(
            "this row has an opening or a choice, and no trial. Fill in the trial in each of its rows"
        )
    warn(
        f"Rows of {outside[0].reader.table.path.name} that belong to no trial are left out. "
        f"{len(outside):,} of them have an opening or a choice, from row {outside[0].number} on."
    )


def _remove_repeated_rows(cells: TableReader, trials: Sequence[SourceTrial]) -> None:
    """A row that repeats another in every cell, its time included, is a copy."""
    copies = []
    for trial in trials:
        firsts: dict[tuple[str, ...], TableRow] = {}
        copies += [row.number for row in trial.rows if firsts.setdefault(tuple(row.cells), row) is not row]
        trial.rows = list(firsts.values())
    if copies:
        warn(
            f"Rows of {cells.table.path.name} that repeat another in every cell are left out: "
            f"{len(copies):,}, from row {min(copies)} on."
        )
