"""Reading any table with a row for each opening, or a list of them for each trial, by its columns' names."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from cuesearch_modeling.importing.board_names import BoardNames
from cuesearch_modeling.importing.long_table.clicks import ClickReader
from cuesearch_modeling.importing.long_table.columns import LongTableColumns
from cuesearch_modeling.importing.long_table.gaze import find_openings
from cuesearch_modeling.importing.long_table.trial_rows import TrialKey, gather_trials, is_practice_row
from cuesearch_modeling.importing.sources import SourceTrial, distinct_cells, list_trials
from cuesearch_shared.errors import InputError, Problem
from cuesearch_shared.tables.cells import YES_OR_NO, TableReader, raise_problems
from cuesearch_shared.tables.missing_codes import MissingCodes
from cuesearch_shared.warnings import warn

_FIRST_TRIAL = re.compile(r"(^|[._])1($|[._])")  # in a heading, such as 1_Q5 or task.1.player.choice
_WHOLE_NUMBER = re.compile("[0-9]{1,15}")


def read_long_tables(
    readers: Sequence[TableReader],
    board: BoardNames,
    columns: LongTableColumns,
    missing: MissingCodes,
    *,
    merge: bool,
    timeouts: bool,
) -> list[SourceTrial]:
    """Return the trials in these tables, in order of appearance.

    With `merge`, a run of rows on one box is one opening. With `timeouts`, a trial that has an item and
    neither an opening nor a choice timed out.
    """
    if columns.cue and not any(reader.has_column(columns.cue) for reader in readers):
        readers[0].add_problem(
            "no column says what was opened. Name it with --cue, or with --box and --boxes. If the data have "
            "choices alone, add --no-clicks"
        )
    for reader in readers:
        reader.require_columns(columns.required)
    if not readers[0].has_column(columns.trial[-1]) and any(
        map(_FIRST_TRIAL.search, readers[0].table.columns)
    ):
        readers[0].add_problem(
            "if each row has all trials of a person, write TRIAL for the trial's number in the names of "
            "columns, as in --choice TRIAL_Q5, and leave out --trial"
        )
    raise_problems(readers)
    click_reader = ClickReader(readers, board, columns, missing)
    trials_by_key = gather_trials(readers, columns)
    raise_problems(readers)
    if not trials_by_key:
        message = "no row belongs to a trial"
        raise InputError(Problem(readers[0].table.path, message, column=columns.trial[-1]))
    trials = list(trials_by_key.values())
    _read_openings(trials, click_reader, merge=merge)
    raise_problems(readers)
    click_reader.check_times(trials)
    if click_reader.with_late_openings:
        warn(f"Openings after the choice are left out in {list_trials(click_reader.with_late_openings)}.")
    # A trial has an item if it names one, or has the options' values, of which the first stands for all.
    item_columns = (columns.item, f"a_{board.cue_table.keys[0]}")
    for trial in trials:
        trial.timed_out = _read_timed_out(trial, item_columns, item_is_enough=timeouts)
    _number_trials(trials_by_key)
    return trials


def _read_openings(trials: Sequence[SourceTrial], click_reader: ClickReader, *, merge: bool) -> None:
    """Fill in the trials' choices and openings. Whether rows are gaze samples is decided file by file."""
    trials_by_file: dict[TableReader, list[SourceTrial]] = defaultdict(list)
    for trial in trials:
        trials_by_file[trial.reader].append(trial)
    for reader, file_trials in trials_by_file.items():
        events_by_trial = [click_reader.read_trial(trial) for trial in file_trials]
        if reader.problems:
            continue
        for trial, openings in zip(file_trials, find_openings(events_by_trial, merge=merge), strict=True):
            trial.openings = openings


def _read_timed_out(trial: SourceTrial, item_columns: Sequence[str], *, item_is_enough: bool) -> bool:
    """Return whether a trial timed out. One that has a choice did not, and adds a problem if marked so.

    Without a choice, the column `timed_out` decides. Where that is empty, a trial timed out if it has an
    opening or, with `item_is_enough`, a value in one of the `item_columns`.
    """
    cells = distinct_cells(trial.choice_rows or trial.rows, "timed_out")
    cells_by_answer = {cell.row.read_keyword("timed_out", YES_OR_NO): cell for cell in cells}
    if trial.choice:
        if set(cells_by_answer) == {True}:
            cells_by_answer[True].add_problem(
                "this trial has a choice. If the column means something else, leave it out with "
                "--drop timed_out"
            )
        return False
    if cells_by_answer:
        return True in cells_by_answer
    has_item = any(distinct_cells(trial.rows, column) for column in item_columns)
    return bool(trial.openings) or (item_is_enough and has_item)


def _number_trials(trials: Mapping[TrialKey, SourceTrial]) -> None:
    """Set the `number` of each played trial: the file's, or else its place among the person's trials.

    The file's numbers are used if one column tells the trials apart, and holds whole numbers. Otherwise a
    trial that was not played still takes a place, unless it is only a label such as Gorilla's BEGIN TASK.
    """
    played = {key: trial for key, trial in trials.items() if trial.is_played}
    has_numbers = all(len(key.labels) == 1 and _WHOLE_NUMBER.fullmatch(key.labels[0]) for key in played)
    counts = Counter[str]()
    for key, trial in trials.items():
        if trial.is_played or trial.openings or key.labels[-1].isdecimal():
            counts[trial.participant] += 1
        if trial.is_played:
            trial.number = int(key.labels[0]) if has_numbers else counts[trial.participant]
    if not has_numbers:
        _warn_of_new_numbers(played)
    if not has_numbers and not _is_in_numbered_order(played):
        for trial in trials.values():
            trial.order_unknown = True
        warn(
            "The values of --trial do not say in which order the trials were shown, so no switch of strategy "
            "will be looked for. If the rows were in that order, delete the column order_unknown in the "
            "new table."
        )


def _warn_of_new_numbers(trials: Mapping[TrialKey, SourceTrial]) -> None:
    """Say that the trials were numbered anew, with an example, unless each has kept its number."""
    for key, trial in trials.items():
        if key.labels[-1] != str(trial.number):
            warn(
                "The new table numbers each person's trials from 1, right through the session. For example, "
                f"{list_trials([trial])} is now trial {trial.number}."
            )
            return


def _is_in_numbered_order(trials: Mapping[TrialKey, SourceTrial]) -> bool:
    """Return whether whole numbers, such as a block's and a trial's, rise through each person's trials.

    Names that only tell practice from the other trials count as 0 and 1, since practice comes first.
    """
    keys_by_person = defaultdict(list)
    for key in trials:
        keys_by_person[key.participant].append(key)
    for keys in keys_by_person.values():
        phases = [0 if any(map(is_practice_row, trials[key].rows)) else 1 for key in keys]
        ranks = []
        for labels in zip(*(key.labels for key in keys), strict=True):
            if len(set(labels)) == 1:
                continue
            if all(map(_WHOLE_NUMBER.fullmatch, labels)):
                ranks.append(list(map(int, labels)))
            elif len(set(zip(labels, phases, strict=True))) == len(set(phases)):  # one name for each phase
                ranks.append(phases)
            else:
                return False
        places = list(zip(*ranks, strict=True))
        if places != sorted(places):
            return False
    return True
