"""From the trials that were found to a folder with `trials.csv` and its cues, whole or not at all."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from cuesearch_modeling.data.read_options import ReadOptions
from cuesearch_modeling.data.tables.rows import is_standard_column
from cuesearch_modeling.data.tables.trials_table import read_trials_table
from cuesearch_modeling.importing.layout import BoardNames
from cuesearch_modeling.importing.output.carried import (
    carried_cells,
    carried_columns,
    is_carried_by_default,
    other_name_advice,
    warn_of_dropped_columns,
)
from cuesearch_modeling.importing.output.right_answers import right_options
from cuesearch_modeling.importing.output.table_text import as_csv, trial_row
from cuesearch_modeling.importing.output.values import TrialItem, board_columns, read_trial_items
from cuesearch_modeling.importing.sources import (
    SourceTrial,
    TableCell,
    list_trials,
    source_tables,
    trial_wide_cell,
)
from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError, InputError, Problem, did_you_mean, listed, quoted
from cuesearch_shared.files.atomic import is_new_or_empty, write_folder
from cuesearch_shared.files.decoding import read_bytes
from cuesearch_shared.ids import id_warnings, natural_sort_key
from cuesearch_shared.protocol.schema import OPTIONS
from cuesearch_shared.tables.cells import raise_problems
from cuesearch_shared.tables.missing_codes import MissingCodes
from cuesearch_shared.warnings import warn

_TRIALS_FILE = "trials.csv"


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    """What all importers share. Columns go by their `column_key`, and an empty name says there is none.

    Attributes:
        participant, choice, item, condition, order: the columns that hold these.
        keep, renamed: further columns to carry over, and the new names of those that were renamed.
        recoded: the cues that the data show in another form than the items.
        longer_than_ms: openings up to this long are left out.
        real: the columns of the new table whose values are no codes, however much they look like one.
    """

    items: Path | None
    participant: str
    choice: str
    item: str
    condition: str = ""
    order: str = ""
    keep: Sequence[str] = ()
    renamed: Sequence[str] = ()
    recoded: Collection[str] = ()
    longer_than_ms: float | None = None
    real_columns: frozenset[str] = frozenset()

    @property
    def coded_columns(self) -> list[str]:
        """Those in which a code for missing values holds without naming them. 99 may be an ID or an item."""
        return [self.choice, "correct", "excluded", self.condition or "condition", *self.keep, *self.renamed]


@dataclass(frozen=True)
class ImportCounts:
    participants: int
    trials: int
    openings: int


def refuse_used_folder(folder: Path) -> None:
    if not is_new_or_empty(folder):
        raise CuesearchError(f"{folder} is not an empty folder. Choose a new one with --out.")


def write_study(
    found: Sequence[SourceTrial],
    layout: BoardNames,
    options: ImportOptions,
    used: Collection[str],
    folder: Path,
) -> ImportCounts:
    """Write the trials that have a choice or timed out. `used` are the columns that the importer has read."""
    keys = layout.cues.keys
    for cue in options.recoded:
        if cue not in keys:
            raise CuesearchError(f"--recoded names {quoted(cue)}, which is no cue. {did_you_mean(cue, keys)}")
    trials = sorted(
        _played_trials(found, options.choice), key=lambda t: (natural_sort_key(t.participant), t.number)
    )
    trials = _without_short_openings(trials, options.longer_than_ms)
    _check_limits(trials)
    tables = source_tables(trials)
    values = read_trial_items(trials, layout, options.items, options.item, options.recoded)
    item_tables = [values[0].item_row.reader] if values[0].item_row else []
    _read_option_orders(trials, values, layout, options.order)
    _keep_constant_cue_orders(trials)
    choices = [_chosen_option(trial, layout) for trial in trials]
    raise_problems(tables)
    rights = right_options(trials, values, choices, layout)
    used = {*used, options.participant, options.choice, options.item, options.order, "correct"}
    keep = [
        *options.keep,
        *(name for name in options.renamed if name not in used and not is_standard_column(name, keys)),
    ]
    columns = carried_columns(tables, values, keep=keep, condition=options.condition, cues=keys)
    carried = carried_cells(trials, values, columns, options.participant)
    rows = [
        trial_row(trial, values[at].item, choices[at], rights[at], carried[at], layout)
        for at, trial in enumerate(trials)
    ]
    raise_problems([*tables, *item_tables])

    cues = layout.cues.reader.table.path
    cues_name = "cues.xlsx" if cues.suffix.lower() == ".xlsx" else "cues.csv"
    files = {_TRIALS_FILE: as_csv(rows), cues_name: read_bytes(cues, limits.MAX_TABLE_BYTES)}
    reading = ReadOptions(cues=cues, missing=MissingCodes(real_columns=options.real_columns))
    _refuse_unreadable(files[_TRIALS_FILE], trials, carried, reading, folder)
    write_folder(folder, files)

    used |= {*columns.values(), *board_columns([*tables, *item_tables], layout.cues)}
    warn_of_dropped_columns(tables, used, "the data")
    warn_of_dropped_columns(item_tables, used | {"item"}, "the items")
    for note in id_warnings(trial.participant for trial in trials):
        warn(note)
    if not any(trial.openings for trial in trials):
        warn("Nothing was opened in any trial. Check which column names the boxes, and the threshold.")
    people = {trial.participant for trial in trials}
    return ImportCounts(len(people), len(trials), sum(len(trial.openings) for trial in trials))


def _played_trials(found: Sequence[SourceTrial], choice_column: str) -> list[SourceTrial]:
    """The trials that have a choice or timed out. The others are named."""
    if not found:
        raise CuesearchError("There is no trial to import.")
    if not any(trial.choice for trial in found):
        message = (
            "no trial has a choice. If the answers are in another column, name it with --choice. If they are "
            "clicks among the boxes, name the buttons with --options"
        )
        raise InputError(Problem(found[0].reader.table.path, message, column=choice_column))
    if timeouts := [trial for trial in found if trial.timed_out]:
        warn(f"Kept as timeouts, with no choice: {list_trials(timeouts)}.")
    if left_out := [trial for trial in found if not trial.choice and not trial.timed_out]:
        warn(f"Left out, with no choice: {list_trials(left_out)}. For trials that timed out, see --timeouts.")
    return [trial for trial in found if trial.choice or trial.timed_out]


def _chosen_option(trial: SourceTrial, layout: BoardNames) -> int | None:
    cell = trial.choice
    return (
        layout.read_option(cell.row, cell.column, cell.text, layout.option_names.choice_naming)
        if cell
        else None
    )


def _check_limits(trials: Sequence[SourceTrial]) -> None:
    counts = Counter[str]()
    for trial in trials:
        counts[trial.participant] += 1
        if len(trial.participant) > limits.MAX_ID_CHARACTERS:
            fault = f"an ID has at most {limits.MAX_ID_CHARACTERS} characters"
        elif counts[trial.participant] > limits.MAX_TRIALS:
            fault = f"more than the limit of {limits.MAX_TRIALS:,} trials for {quoted(trial.participant)}"
        elif len(trial.openings) > limits.MAX_OPENINGS:
            fault = f"{trial} has more than the limit of {limits.MAX_OPENINGS:,} openings"
        else:
            continue
        raise InputError(Problem(trial.reader.table.path, fault, trial.rows[0].number))
    if len(trials) > limits.MAX_TABLE_ROWS:
        raise CuesearchError(f"There are more than the limit of {limits.MAX_TABLE_ROWS:,} trials.")


def _without_short_openings(trials: list[SourceTrial], longer_than_ms: float | None) -> list[SourceTrial]:
    if longer_than_ms is None:
        return trials
    least = round(longer_than_ms / 1000, 6)
    kept = [
        replace(
            t,
            openings=[each for each in t.openings if each.seconds is None or round(each.seconds, 6) > least],
        )
        for t in trials
    ]
    before, after = (sum(len(trial.openings) for trial in each) for each in (trials, kept))
    if after < before:
        warn(f"Left out, as {longer_than_ms:g} ms or shorter: {before - after:,} of {before:,} openings.")
    return kept


def _read_option_orders(
    trials: Sequence[SourceTrial], values: Sequence[TrialItem], layout: BoardNames, column: str
) -> None:
    """Set each trial's order of options from the `column`, if there is one, and check it against its item."""
    for cells in source_tables(trials) if column else []:
        cells.require_columns([column])
        cells.raise_problems()
    for trial, own in zip(trials, values, strict=True):
        count = len(own.item.options)
        if column:
            cell = trial_wide_cell(trial.rows, column) or TableCell(trial.rows[0], column, "")
            trial.option_order = _option_order(cell, count, layout)
        elif (last := max(trial.option_order, default=0)) >= count:
            message = f"{trial} showed the option {OPTIONS[last]}, and there are values for {count} options"
            raise InputError(Problem(trial.reader.table.path, message, trial.rows[0].number))
    if any(list(trial.option_order) != sorted(trial.option_order) for trial in trials):
        warn(
            "The options changed places. A is the one shown first, and option_order has the tables' letters."
        )


def _option_order(cell: TableCell, count: int, layout: BoardNames) -> tuple[int, ...]:
    """The options in a cell such as B-A, BA or ['right', 'left']."""
    text = cell.text
    names = [name.strip(" '\"") for name in re.split(r"[-,;/|]", text.strip("[]"))]
    if len(names) == 1:
        names = text.split() if " " in text else list(text)
    naming = layout.option_names.naming_for_data(names)
    order = tuple(option for name in names if (option := naming.get(name)) is not None)
    if len(names) != count or set(order) != set(range(count)):
        cell.add_problem(
            f"{quoted(text)} does not name each of the {count} options once, as B-A does for two"
        )
        return ()
    return order


def _keep_constant_cue_orders(trials: Sequence[SourceTrial]) -> None:
    """A trials table has one order of cues for each person. Where theirs changed, it is not known."""
    orders = defaultdict(set)
    for trial in trials:
        orders[trial.participant].add(trial.cue_order)
    changed = [person for person, own in orders.items() if len(own) > 1]
    for trial in trials:
        if len(orders[trial.participant]) > 1:
            trial.cue_order = ()
    if changed:
        warn(f"The cues changed places between the trials of {listed(changed)}, who have no screen_order.")


def _refuse_unreadable(
    table: bytes,
    trials: Sequence[SourceTrial],
    carried: Sequence[Mapping[str, TableCell]],
    options: ReadOptions,
    folder: Path,
) -> None:
    """Read the table as an analysis will, and name each fault at its source in the data."""
    try:
        # Beside the result, so that no copy of the data is ever elsewhere.
        with TemporaryDirectory(
            prefix=".", dir=next(p for p in (folder, *folder.parents) if p.exists())
        ) as draft:
            path = Path(draft) / _TRIALS_FILE
            path.write_bytes(table)
            _, notes = read_trials_table(path, options)
    except OSError as error:
        raise CuesearchError(f"{folder} cannot be written ({error.strerror}). Nothing was kept.") from error
    except InputError as error:
        problems = (_problem_at_source(p, trials, carried) if p.file == path else p for p in error.problems)
        raise InputError(*problems) from error
    for note in notes:
        warn(note)


def _problem_at_source(
    problem: Problem, trials: Sequence[SourceTrial], carried: Sequence[Mapping[str, TableCell]]
) -> Problem:
    """A fault in the new table, moved to the row that it came from."""
    at = max((problem.row or 0) - 2, 0)
    if cell := carried[at].get(problem.column or ""):
        advice = f" {other_name_advice(cell.column)}" if is_carried_by_default(cell.column) else ""
        message = f"{problem.message.removesuffix('.')}.{advice}"
        return Problem(cell.row.reader.table.path, message, cell.row.number, cell.column)
    place = f"in the imported {trials[at]}" + (f", column {problem.column}" if problem.column else "")
    return Problem(trials[at].reader.table.path, f"{place}: {problem.message}", trials[at].rows[0].number)
