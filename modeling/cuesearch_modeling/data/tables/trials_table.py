"""A trials table: one row a trial, with its cues in a second table."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cuesearch_modeling.data.columns import ExportedVariables
from cuesearch_modeling.data.participant import Participant, Task
from cuesearch_modeling.data.read_options import DEFAULT_OPTIONS, ReadOptions
from cuesearch_modeling.data.tables.cues import resolve_cues
from cuesearch_modeling.data.tables.exclusions import refuse_misspelt_excluded
from cuesearch_modeling.data.tables.exported_variables import read_exported_variables
from cuesearch_modeling.data.tables.files import (
    find_cues_table,
    find_exported_table,
    is_exported,
    read_participant_rows,
    read_trial_files,
)
from cuesearch_modeling.data.tables.migrations import with_exported_cells
from cuesearch_modeling.data.tables.people import ParticipantColumns, is_unfinished_in_export, read_people
from cuesearch_modeling.data.tables.repeated_rows import TrialRow, without_repeated_rows
from cuesearch_modeling.data.tables.rows import is_standard_column, read_items, read_trials, rows_by_cue_set
from cuesearch_modeling.data.tables.search import names_cells, obeys_stopping_regime, read_tokens
from cuesearch_modeling.data.tables.times import TIME_COLUMNS, refuse_doubtful_times
from cuesearch_modeling.data.unfinished import apply_min_trials
from cuesearch_shared import limits
from cuesearch_shared.errors import InputError, Problem, listed
from cuesearch_shared.ids import match_ids
from cuesearch_shared.loading.cue_tables.cue_table import CueTable, read_cue_sets
from cuesearch_shared.loading.cue_tables.item_columns import require_same_shape
from cuesearch_shared.protocol.schema import Cue, Item, Reveal, Stopping, default_weights
from cuesearch_shared.strategies.cue_arrays import cached_cue_arrays
from cuesearch_shared.tables.cells import TableReader, TableRow, raise_problems
from cuesearch_shared.tables.missing_codes import MissingCodes, without_codes
from cuesearch_shared.warnings import collect_warnings, warn


@dataclass(frozen=True, eq=False)
class TableParticipant(Participant):
    """`places` has the file and the row of each trial in `history`. `reveal` is that column, if any."""

    locations: tuple[tuple[Path, int], ...] = ()
    reveal: Reveal | None = None


def read_trials_table(
    path: Path, options: ReadOptions = DEFAULT_OPTIONS
) -> tuple[list[Participant], list[str]]:
    """The participants in a table or a folder of tables, and notes."""
    with collect_warnings() as notes:
        files = read_trial_files(path, options.cues)
        first = files[0].table.path
        tables = read_cue_sets(options.cues or find_cues_table(first))
        cue_keys = {key for table in tables.values() for key in table.keys}
        variables = read_exported_variables(first)
        files = [_without_codes(cells, options.missing, cue_keys, variables) for cells in files]
        rows = _rows_by_person(files)
        for cells in files:
            _tell_unused_columns(cells, cue_keys)
        people, columns = read_people(rows, first, options, variables)
        if list(tables) == [""]:
            people = {name: replace(about, cue_set="") for name, about in people.items()}
        clicked = _who_clicked(rows, people)
        with_cells = clicked & _who_had_cells(rows, people, tables)
        trials = read_trials(files, tables, clicked, with_cells, variables, options.missing)
        raise_problems(files)
        trials = without_repeated_rows({name: trials[name] for name in people})
        if from_clicks := with_exported_cells(
            first, trials, {n: tables[a.cue_set] for n, a in people.items()}
        ):
            trials |= from_clicks
            with_cells |= from_clicks.keys()
        items = {name: [each.trial.item for each in own] for name, own in trials.items()}
        for name, own in trials.items():
            require_same_shape([each.row for each in own], items[name], tables[people[name].cue_set])
        if not is_exported(first):  # an export's times were measured, or checked when it was made
            refuse_doubtful_times(trials, options.missing)
        raise_problems(files)
        for name, about in people.items():
            min_trials = about.min_trials if options.min_trials is None else options.min_trials
            unfinished = is_unfinished_in_export(columns.get(name, {}))
            reasons = apply_min_trials(about.excluded, len(trials[name]), min_trials, unfinished=unfinished)
            people[name] = replace(about, excluded=reasons, min_trials=min_trials)
        cues: dict[str, tuple[Cue, ...]] = {}
        for set_name, table in tables.items():
            cues |= resolve_cues(table, {n: a for n, a in people.items() if a.cue_set == set_name}, items)
        unplayed = _unplayed(first, tables, people, items)
        participants = []
        for name, about in people.items():
            design = (*items[name], *unplayed.get(name, ()))
            task = Task(
                cues=cached_cue_arrays(
                    cues[name], options.weights or about.weights or default_weights(cues[name], design)
                ),
                items=design,
                stopping=options.stopping or about.stopping,
                has_clicks=trials[name][0].trial.searched is not None,
                screen_order=_screen_order(rows[name][0], tables[about.cue_set]),
                validities_shown=about.validities_shown and cues[name][0].validity is not None,
                is_cell_board=name in with_cells,
                max_openings=about.max_openings,
            )
            person = _participant(name, about, task, trials[name])
            participants.append(replace(person, columns=columns.get(name, {}), declared=variables.declared))
        raise_problems(files)
    return participants, notes


def _without_codes(
    cells: TableReader, codes: MissingCodes, cues: Collection[str], variables: ExportedVariables
) -> TableReader:
    further = variables.columns_open_to_codes(
        column for column in cells.table.columns if not is_standard_column(column, cues)
    )
    return without_codes(cells, codes, [*further, *TIME_COLUMNS, "condition", "excluded"])


def _rows_by_person(files: Sequence[TableReader]) -> dict[str, list[TableRow]]:
    rows: dict[str, list[TableRow]] = defaultdict(list)
    for cells in files:
        cells.refuse_misspelt_columns(
            ["searched", "condition", "correct", "trial", "excluded", "stopping", "searched_seconds"]
        )
        refuse_misspelt_excluded(cells)
        for row in cells:
            own = rows[row.name("participant")]
            own.append(row)
            if len(own) > limits.MAX_TRIALS:
                message = f"more than the limit of {limits.MAX_TRIALS:,} trials for one participant"
                raise InputError(Problem(cells.table.path, message, row.number, "participant"))
    if not rows:
        raise InputError(Problem(files[0].table.path, "the table has no trials"))
    return rows


def _tell_unused_columns(cells: TableReader, cues: Collection[str]) -> None:
    """Other software has other names for the clicks and the groups, and losing either changes results."""
    unused = [
        column
        for column in cells.table.columns
        if not is_standard_column(column, cues) and column not in TIME_COLUMNS
    ]
    missing = [column for column in ("searched", "condition") if not cells.has_column(column)]
    if unused and missing and not cells.has_column("has_clicks"):
        warn(
            f"The table has no column {' or '.join(missing)}, "
            f"and these count only as factors or covariates: {', '.join(unused)}."
        )


def _who_clicked(
    rows: Mapping[str, Sequence[TableRow]], people: Mapping[str, ParticipantColumns]
) -> set[str]:
    """Where `searched` is empty for a whole group it was not recorded, unless the table says that it was."""
    opened = {name for name, own in rows.items() if any(row.value("searched") for row in own)}
    groups = {people[name].group for name in opened if not people[name].excluded}
    clicked, unrecorded = set(), []
    for name, about in people.items():
        table = rows[name][0].reader
        if not table.has_column("searched") or about.has_clicks is False or about.reveal is Reveal.OPEN:
            continue
        is_stated = table.has_column("has_clicks") or about.has_clicks or about.reveal
        if is_stated or name in opened or about.group in groups:
            clicked.add(name)
        else:
            unrecorded.append(name)
    if clicked and unrecorded:
        warn(f"Clicks count as unknown for {listed(unrecorded)}: `searched` is empty in their whole group.")
    return clicked


def _who_had_cells(
    rows: Mapping[str, Sequence[TableRow]],
    people: Mapping[str, ParticipantColumns],
    tables: Mapping[str, CueTable],
) -> set[str]:
    """As `reveal` or their own tokens say. Whoever opened nothing had the board of their group, or table."""
    had = {name: about.reveal is Reveal.CELL for name, about in people.items() if about.reveal}
    for name, about in people.items():
        if name not in had and about.cue_set in tables and any(row.value("searched") for row in rows[name]):
            had[name] = any(names_cells(row, tables[about.cue_set]) for row in rows[name])
    groups: dict[object, bool] = defaultdict(bool)
    for name, cells in had.items():
        groups[people[name].group] |= cells
    anybody = any(groups.values())
    return {name for name, about in people.items() if had.get(name, groups.get(about.group, anybody))}


def _unplayed(
    trials: Path,
    tables: Mapping[str, CueTable],
    people: Mapping[str, ParticipantColumns],
    played: Mapping[str, Sequence[Item]],
) -> dict[str, list[Item]]:
    """What a design can tell depends on all its items, so an export keeps those that were never reached."""
    path = find_exported_table(trials, "unplayed")
    if path is None:
        return {}
    cells = read_participant_rows(path)
    items: dict[str, list[Item]] = defaultdict(list)
    for name, rows in rows_by_cue_set(cells, tables).items():
        for row, item in zip(rows, read_items(rows, tables[name]), strict=True):
            items[who := row.name("participant")].append(item)
            if who in played and len(item.options) != (options := len(played[who][0].options)):
                row.add_problem(
                    "participant", f"this row does not have the {options} options of their trials"
                )
    cells.raise_problems()
    matches = match_ids(items, people)
    if nobody := [written for written in items if written not in matches]:
        warn(f"{path.name} has rows of {listed(nobody)}, who is nobody in the trials table.")
    return {name: items[written] for written, name in matches.items()}


def _screen_order(row: TableRow, table: CueTable) -> tuple[int, ...] | None:
    order = tuple(dict.fromkeys(token.cue for token in read_tokens(row, "screen_order", table, 1)))
    if 0 < len(order) < len(table.keys):
        row.add_problem("screen_order", "the screen order must name every cue")
    return order or None


def _participant(name: str, about: ParticipantColumns, task: Task, rows: Sequence[TrialRow]) -> Participant:
    for each in rows if task.has_clicks and task.stopping is not Stopping.FREE else []:
        if not obeys_stopping_regime(task, each.trial):
            each.row.add_problem(
                "searched", f"this search is impossible under the stopping regime '{task.stopping}'"
            )
    for each in rows:
        if task.max_openings and (each.trial.n_openings or 0) > task.max_openings:
            each.row.add_problem(
                "searched", f"there are more openings than max_openings, {task.max_openings}"
            )
    trials = tuple(each.trial for each in rows)
    return TableParticipant(
        id=name,
        task=task,
        trials=trials,
        history=trials,
        source=rows[0].row.reader.table.path,
        condition=about.condition,
        kind=about.kind,
        protocol=about.protocol,
        excluded=about.excluded,
        min_trials=about.min_trials,
        locations=tuple((each.row.reader.table.path, each.row.number) for each in rows),
        reveal=about.reveal,
    )
