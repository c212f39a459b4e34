"""Writing imported trials to a folder with `trials.csv` and its cues, whole or not at all."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from cuesearch_modeling.data.read_options import ReadOptions
from cuesearch_modeling.data.tables.rows import is_standard_column
from cuesearch_modeling.data.tables.trials_table import read_trials_table
from cuesearch_modeling.importing.board_names import BoardNames
from cuesearch_modeling.importing.output.by_place import (
    is_correct_by_place,
    refuse_unclear_names,
    with_boxes_by_option,
)
from cuesearch_modeling.importing.output.carried import (
    carried_cells,
    carried_columns,
    is_carried_by_default,
    other_name_advice,
    warn_of_columns_for_each_cue,
    warn_of_dropped_columns,
)
from cuesearch_modeling.importing.output.items import ItemsTable, present_item_columns, read_trial_items
from cuesearch_modeling.importing.output.right_answers import right_options
from cuesearch_modeling.importing.output.screen_orders import (
    check_option_orders,
    drop_varying_cue_orders,
    read_option_orders,
)
from cuesearch_modeling.importing.output.table_text import as_csv, format_trial
from cuesearch_modeling.importing.sources import (
    SourceOpening,
    SourceTrial,
    TableCell,
    list_trials,
    source_tables,
)
from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError, InputError, Problem, did_you_mean, quoted
from cuesearch_shared.files.atomic import is_new_or_empty, write_folder
from cuesearch_shared.files.decoding import read_bytes
from cuesearch_shared.ids import id_warnings, natural_sort_key
from cuesearch_shared.tables.cells import raise_problems
from cuesearch_shared.tables.missing_codes import MissingCodes
from cuesearch_shared.tables.table import Table, cue_column_headings
from cuesearch_shared.tables.workbook import without_other_sheets
from cuesearch_shared.warnings import warn

_TRIALS_FILE = "trials.csv"
_FIRST_TRIAL_ROW = 2  # its number in that file, below the headings
_ROW_IN_MESSAGE = re.compile(r"(?<= )row ([0-9]+)\b")  # as `TableRow.location_relative_to` words it


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    """The options that all importers share. Columns go by their `column_key`, and "" says there is none.

    Attributes:
        items: the table of items, if there is one.
        participant, choice, item, condition: the columns that hold these.
        order: the column with the options' order on the screen.
        by_place: the parts of the data that name places on the screen, and not options. None if not stated.
        has_clicks: whether the data record what was opened.
        keep: further columns to carry over.
        renamed: the new names of the columns that were renamed, which are carried over too.
        recoded: the cues that the data show in another form than the items.
        longer_than_ms: openings up to this long are left out.
        real_columns: the columns of the new table whose values are no codes, however much they look like one.
    """

    items: ItemsTable | None
    participant: str
    choice: str
    item: str
    condition: str = ""
    order: str = ""
    by_place: frozenset[str] | None = frozenset()
    has_clicks: bool = True
    keep: Sequence[str] = ()
    renamed: Sequence[str] = ()
    recoded: Collection[str] = ()
    longer_than_ms: float | None = None
    real_columns: frozenset[str] = frozenset()

    @property
    def coded_columns(self) -> list[str]:
        """The columns to which a code for missing values applies if it is declared without a column.

        Those of IDs and items are not among them, since 99 may well be one.
        """
        return [self.choice, "correct", "excluded", self.condition or "condition", *self.keep, *self.renamed]


@dataclass(frozen=True)
class ImportCounts:
    """How many of each were written."""

    participants: int
    trials: int
    openings: int


def refuse_used_folder(folder: Path) -> None:
    if not is_new_or_empty(folder):
        raise CuesearchError(f"{folder} is not an empty folder. Choose a new one with --out.")


def write_study(
    source_trials: Sequence[SourceTrial],
    board: BoardNames,
    options: ImportOptions,
    read_columns: Collection[str],
    folder: Path,
) -> ImportCounts:
    """Write the trials that have a choice or timed out. `read_columns` are those that the importer used."""
    cue_keys = board.cue_table.keys
    _refuse_unknown_cues(options.recoded, cue_keys)
    trials = _played_trials(source_trials, options.choice)
    trials.sort(key=lambda trial: (natural_sort_key(trial.participant), trial.number))
    trials = _without_short_openings(trials, options.longer_than_ms)
    _check_limits(trials)

    readers = source_tables(trials)
    if options.order:
        read_option_orders(trials, board, options.order)
    by_place = options.by_place or frozenset()
    if "boxes" in by_place:
        trials = list(map(with_boxes_by_option, trials))
    choices = [_chosen_option(trial, board, by_place="choice" in by_place) for trial in trials]
    if options.by_place is None and not any(reader.problems for reader in readers):
        refuse_unclear_names(trials, options.order)
    items = read_trial_items(
        trials, board, options.items, options.item, options.recoded, values_by_place="values" in by_place
    )
    item_readers = [items[0].item_row.reader] if items[0].item_row else []
    check_option_orders(trials, items, options.order)
    drop_varying_cue_orders(trials)
    raise_problems(readers)
    rights = right_options(trials, items, choices, board, by_place=is_correct_by_place(trials, by_place))

    used = {*read_columns, options.participant, options.choice, options.item, options.order, "correct"}
    renamed = [
        name for name in options.renamed if name not in used and not is_standard_column(name, cue_keys)
    ]
    sources = carried_columns(
        readers, item_readers, keep=[*options.keep, *renamed], condition=options.condition, cue_keys=cue_keys
    )
    carried = carried_cells(trials, items, sources, options.participant)
    rows = [
        format_trial(trial, items[index].item, choices[index], rights[index], carried[index], board)
        for index, trial in enumerate(trials)
    ]
    raise_problems([*readers, *item_readers])
    if not options.has_clicks:
        rows = [row | {"has_clicks": "0"} for row in rows]

    cues = board.cue_table.reader.table
    cue_names = [stated.cue.name for stated in board.cue_table.stated]
    headings = cue_column_headings({column for row in rows for column in row}, cue_names)
    rows = [{headings.get(column, column): text for column, text in row.items()} for row in rows]
    files = {_TRIALS_FILE: as_csv(rows), **_copy_of_cues(cues)}
    read_options = ReadOptions(cues=cues.path, missing=MissingCodes(real_columns=options.real_columns))
    _refuse_unreadable(files[_TRIALS_FILE], trials, carried, read_options, folder)
    write_folder(folder, files)

    used |= {*sources.values(), *present_item_columns([*readers, *item_readers], board.cue_table)}
    warn_of_dropped_columns(readers, used, "the data")
    warn_of_dropped_columns(item_readers, used | {"item"}, "the items")
    warn_of_columns_for_each_cue([*readers, *item_readers], cue_keys)
    for message in id_warnings(trial.participant for trial in trials):
        warn(message)
    n_openings = _count_openings(trials)
    if options.has_clicks and not n_openings:
        warn("Nothing was opened in any trial. Check which column names the boxes, and the threshold.")
    return ImportCounts(len({trial.participant for trial in trials}), len(trials), n_openings)


def _copy_of_cues(cues: Table) -> dict[str, bytes]:
    """Return the new folder's file of cues, by its name. A workbook's other sheets may hold personal data."""
    content = read_bytes(cues.path, limits.MAX_TABLE_BYTES)
    if cues.sheet:
        return {"cues.xlsx": without_other_sheets(cues.path, content, cues.sheet)}
    return {"cues.csv": content}


def _refuse_unknown_cues(recoded: Collection[str], cue_keys: Sequence[str]) -> None:
    for cue in recoded:
        if cue not in cue_keys:
            advice = did_you_mean(cue, cue_keys)
            raise CuesearchError(f"--recoded names {quoted(cue)}, which is no cue. {advice}")


def _played_trials(trials: Sequence[SourceTrial], choice_column: str) -> list[SourceTrial]:
    """Return the trials that have a choice or timed out. Warnings name those without a choice."""
    if not trials:
        raise CuesearchError("There is no trial to import.")
    if not any(trial.choice for trial in trials):
        message = (
            "no trial has a choice. If the answers are in another column, name it with --choice. If they are "
            "clicks among the boxes, as `import table` allows, name the buttons with --options too"
        )
        raise InputError(Problem(trials[0].reader.table.path, message, column=choice_column))
    timeouts = [trial for trial in trials if trial.timed_out]
    if timeouts:
        warn(f"Kept as timeouts, with no choice: {list_trials(timeouts)}.")
    left_out = [trial for trial in trials if not trial.is_played]
    if left_out:
        warn(f"Left out, with no choice: {list_trials(left_out)}. For trials that timed out, see --timeouts.")
    return [trial for trial in trials if trial.is_played]


def _chosen_option(trial: SourceTrial, board: BoardNames, *, by_place: bool) -> int | None:
    cell = trial.choice
    if cell is None:
        return None
    index = board.read_option(cell.row, cell.column, cell.text, board.option_namings.for_choices)
    return trial.option_at(index) if by_place and index is not None else index


def _check_limits(trials: Sequence[SourceTrial]) -> None:
    """Refuse data that an analysis would refuse for their size."""
    counts = Counter[str]()
    for trial in trials:
        counts[trial.participant] += 1
        if len(trial.participant) > limits.MAX_ID_CHARACTERS:
            message = f"an ID has at most {limits.MAX_ID_CHARACTERS} characters"
        elif counts[trial.participant] > limits.MAX_TRIALS:
            message = f"more than the limit of {limits.MAX_TRIALS:,} trials for {quoted(trial.participant)}"
        elif len(trial.openings) > limits.MAX_OPENINGS:
            message = f"{trial} has more than the limit of {limits.MAX_OPENINGS:,} openings"
        else:
            continue
        raise InputError(trial.problem(message))
    if len(trials) > limits.MAX_TABLE_ROWS:
        raise CuesearchError(f"There are more than the limit of {limits.MAX_TABLE_ROWS:,} trials.")


def _count_openings(trials: Sequence[SourceTrial]) -> int:
    return sum(len(trial.openings) for trial in trials)


def _without_short_openings(trials: list[SourceTrial], longer_than_ms: float | None) -> list[SourceTrial]:
    """Return the trials without the openings that are known to have lasted no longer than this."""
    if longer_than_ms is None:
        return trials
    threshold_seconds = round(longer_than_ms / 1000, 6)

    def is_kept(opening: SourceOpening) -> bool:
        return opening.seconds is None or round(opening.seconds, 6) > threshold_seconds

    filtered = [replace(trial, openings=list(filter(is_kept, trial.openings))) for trial in trials]
    n_before = _count_openings(trials)
    n_dropped = n_before - _count_openings(filtered)
    if n_dropped:
        warn(f"Left out, as {longer_than_ms:g} ms or shorter: {n_dropped:,} of {n_before:,} openings.")
    return filtered


def _refuse_unreadable(
    table: bytes,
    trials: Sequence[SourceTrial],
    carried: Sequence[Mapping[str, TableCell]],
    options: ReadOptions,
    folder: Path,
) -> None:
    """Read the new `table` as an analysis will, and raise each fault at its source in the data.

    The table is written to a temporary folder for this. The notes from reading it become warnings.
    """
    try:
        # The draft is beside the result, so that no copy of the data is ever elsewhere.
        nearest_folder = next(parent for parent in (folder, *folder.parents) if parent.exists())
        with TemporaryDirectory(prefix=".", dir=nearest_folder) as draft:
            path = Path(draft) / _TRIALS_FILE
            path.write_bytes(table)
            _, notes = read_trials_table(path, options)
    except OSError as error:
        raise CuesearchError(f"{folder} cannot be written ({error.strerror}). Nothing was kept.") from error
    except InputError as error:
        problems = [
            _problem_at_source(problem, trials, carried) if problem.file == path else problem
            for problem in error.problems
        ]
        raise InputError(*problems) from error
    for note in notes:
        warn(note)


def _problem_at_source(
    problem: Problem, trials: Sequence[SourceTrial], carried: Sequence[Mapping[str, TableCell]]
) -> Problem:
    """Return a problem in the new table, moved to the row of the data that it came from."""
    index = max((problem.row or 0) - _FIRST_TRIAL_ROW, 0)
    trial = trials[index]
    message = _with_source_rows(problem.message, trials, trial)
    if cell := carried[index].get(problem.column or ""):
        advice = f" {other_name_advice(cell.column)}" if is_carried_by_default(cell.column) else ""
        message = f"{message.removesuffix('.')}.{advice}"
        return Problem(cell.row.reader.table.path, message, cell.row.number, cell.column)
    in_column = f", column {problem.column}" if problem.column else ""
    return trial.problem(f"in the imported {trial}{in_column}: {message}")


def _with_source_rows(message: str, trials: Sequence[SourceTrial], subject: SourceTrial) -> str:
    """Return a message about `subject`, with the rows of the data in place of those of the new table."""

    def source_row(match: re.Match[str]) -> str:
        index = int(match[1]) - _FIRST_TRIAL_ROW
        if not 0 <= index < len(trials):
            return match[0]
        return trials[index].rows[0].location_relative_to(subject.rows[0])

    return _ROW_IN_MESSAGE.sub(source_row, message)
