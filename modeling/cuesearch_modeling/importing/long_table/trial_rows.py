"""Sorting the rows of long tables into trials. Rows and trials that were saved twice count once."""

from collections.abc import Sequence
from typing import NamedTuple

from cuesearch_modeling.data.tables.practice_marks import TRAINING_COLUMN
from cuesearch_modeling.importing.long_table.columns import LongTableColumns
from cuesearch_modeling.importing.long_table.lists import parse_values
from cuesearch_modeling.importing.sources import SourceTrial, TableCell, list_trials
from cuesearch_shared.errors import listed
from cuesearch_shared.tables.cells import YES_OR_NO, TableReader, TableRow, word_key
from cuesearch_shared.warnings import warn

BLOCK_ADVICE = "If trials are counted anew in each block, give --trial twice: for the block and for the trial"


class TrialKey(NamedTuple):
    """What tells trials apart. `labels` has the value in each column of `--trial`, without leading zeros."""

    participant: str
    labels: tuple[str, ...]


def gather_trials(readers: Sequence[TableReader], columns: LongTableColumns) -> dict[TrialKey, SourceTrial]:
    """Return the trials, with only their rows filled in, in order of appearance."""
    trials: dict[TrialKey, SourceTrial] = {}
    copies = []
    stray_responses = []
    for reader in readers:
        trials_in_table, strays_in_table = _gather_in_table(reader, columns)
        stray_responses += strays_in_table
        for key, trial in trials_in_table.items():
            first = trials.setdefault(key, trial)
            if first is trial:
                continue
            if _row_texts(first) != _row_texts(trial):
                location = first.rows[0].location_relative_to(trial.rows[0])
                raise TableCell(trial.rows[0], columns.trial[-1], "").error(
                    f"{trial} is in {location} too, with other data. Give one of the two people another ID, "
                    "or add a --trial for the column that tells sessions apart"
                )
            copies.append(trial)
    _warn_of_stray_responses(stray_responses)
    if copies:
        warn(f"Trials that are the same in two files count once: {list_trials(copies)}.")
    return trials


def is_practice_row(row: TableRow) -> bool:
    return bool(YES_OR_NO.get(word_key(row.value(TRAINING_COLUMN))))


def _warn_of_stray_responses(rows: Sequence[TableRow]) -> None:
    """Count the rows that have a response and no trial: those of the practice, and any others."""
    others = [row for row in rows if not is_practice_row(row)]
    if n_practice := len(rows) - len(others):
        warn(f"Rows of the practice that have no value for --trial are not imported at all: {n_practice:,}.")
    if others:
        file_names = dict.fromkeys(row.reader.table.path.name for row in others)
        warn(
            f"Rows of {listed(file_names)} that belong to no trial are left out. {len(others):,} of "
            f"them have an opening or a choice, from row {others[0].number} on."
        )


def _row_texts(trial: SourceTrial) -> list[tuple[str, ...]]:
    return [tuple(row.cells) for row in trial.rows]


def _gather_in_table(
    reader: TableReader, columns: LongTableColumns
) -> tuple[dict[TrialKey, SourceTrial], list[TableRow]]:
    """Return one table's trials, and its responses that belong to no trial, which are taken for practice.

    Without a column of times, the rows of each trial must follow one another.
    """
    trials: dict[TrialKey, SourceTrial] = {}
    latest_by_person: dict[str, SourceTrial] = {}
    stray_responses = []
    for row in reader:
        labels = [row.value(column) for column in columns.trial]
        if not all(labels):
            if _has_response(row, columns):
                stray_responses.append(row)
            continue
        person_id = row.name(columns.participant)
        if not person_id:
            continue
        key = TrialKey(person_id, tuple(word_key(label).lstrip("0") or "0" for label in labels))
        if key not in trials:
            trials[key] = SourceTrial(person_id, name=f"trial {' '.join(labels)}", rows=[])
            latest_by_person[person_id] = trials[key]
        trial = trials[key]
        if trial is not latest_by_person[person_id] and not columns.start:
            raise TableCell(row, columns.trial[-1], "").error(_scattered_rows_message(trial, row))
        trial.rows.append(row)
    if stray_responses:
        _refuse_unnumbered_rows(stray_responses, list(trials.values()), columns.trial[-1])
    if columns.start:
        _remove_repeated_rows(reader, list(trials.values()))
    return trials, stray_responses


def _has_response(row: TableRow, columns: LongTableColumns) -> bool:
    """Return whether a row has an opening or a choice."""
    return any(parse_values(row.value(column)).texts for column in (columns.opened, columns.choice))


def _scattered_rows_message(trial: SourceTrial, row: TableRow) -> str:
    first = trial.rows[0]
    fault = f"{trial} began in row {first.number}, and others came between"
    if row.cells == first.cells:
        return f"{fault}. This row is the same as that one. If the data were pasted twice, delete the copy"
    return f"{fault}. {BLOCK_ADVICE}. If the rows were sorted, name the column of times with --start"


def _refuse_unnumbered_rows(
    rows: Sequence[TableRow], trials: Sequence[SourceTrial], trial_column: str
) -> None:
    """Refuse responses without a trial if each trial's number seems to be in its first row alone."""
    if all(len(trial.rows) == 1 for trial in trials):
        trial_row_numbers = {trial.rows[0].number for trial in trials}
        rows_right_below_trials = [row for row in rows if row.number - 1 in trial_row_numbers]
        if 2 * len(rows_right_below_trials) > len(trials):
            raise TableCell(rows_right_below_trials[0], trial_column, "").error(
                "this row has an opening or a choice, and no trial. Fill in the trial in each of its rows"
            )


def _remove_repeated_rows(reader: TableReader, trials: Sequence[SourceTrial]) -> None:
    """Remove each row that repeats another in every cell, its time included, and so is a copy."""
    copy_numbers = []
    for trial in trials:
        first_rows: dict[tuple[str, ...], TableRow] = {}
        for row in trial.rows:
            if first_rows.setdefault(tuple(row.cells), row) is not row:
                copy_numbers.append(row.number)
        trial.rows = list(first_rows.values())
    if copy_numbers:
        warn(
            f"Rows of {reader.table.path.name} that repeat another in every cell are left out: "
            f"{len(copy_numbers):,}, from row {min(copy_numbers)} on."
        )
