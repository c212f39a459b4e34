"""A trials table: one row a trial, with its cues in a second table."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cuesearch_modeling.data.columns import Variables
from cuesearch_modeling.data.participant import Participant, Task
from cuesearch_modeling.data.read_options import DEFAULT_OPTIONS, ReadOptions
from cuesearch_modeling.data.tables.cues import counted_cues
from cuesearch_modeling.data.tables.exclusions import refuse_other_name_for_excluded
from cuesearch_modeling.data.tables.exported_variables import variables_beside
from cuesearch_modeling.data.tables.files import (
    cues_beside,
    exported_beside,
    is_exported,
    read_peoples_rows,
    read_trial_files,
)
from cuesearch_modeling.data.tables.migrations import with_exported_cells
from cuesearch_modeling.data.tables.people import About, broke_off, read_people
from cuesearch_modeling.data.tables.repeated_rows import TrialRow, without_copies
from cuesearch_modeling.data.tables.rows import is_read, read_items, read_trials, rows_by_set
from cuesearch_modeling.data.tables.search import names_cells, obeys, tokens_in
from cuesearch_modeling.data.tables.times import TIME_COLUMNS, refuse_doubtful_times
from cuesearch_modeling.data.unfinished import with_trial_rule
from cuesearch_shared import limits
from cuesearch_shared.errors import InputError, Problem, listed
from cuesearch_shared.ids import matched_ids
from cuesearch_shared.loading.cue_tables.cue_table import CueTable, read_cue_sets
from cuesearch_shared.loading.cue_tables.item_columns import require_alike
from cuesearch_shared.protocol.schema import Cue, Item, Reveal, Stopping, default_weights
from cuesearch_shared.strategies.cue_arrays import cue_set
from cuesearch_shared.tables.cells import Cells, Row, raise_problems
from cuesearch_shared.tables.missing_codes import MissingCodes, without_codes
from cuesearch_shared.warnings import gathered_notes, tell


@dataclass(frozen=True, eq=False)
class TableParticipant(Participant):
    """`places` has the file and the row of each trial in `history`. `reveal` is that column, if any."""

    places: tuple[tuple[Path, int], ...] = ()
    reveal: Reveal | None = None


def read_trials_table(
    path: Path, options: ReadOptions = DEFAULT_OPTIONS
) -> tuple[list[Participant], list[str]]:
    """The participants in a table or a folder of tables, and notes."""
    with gathered_notes() as notes:
        files = read_trial_files(path, options.cues)
        first = files[0].table.path
        tables = read_cue_sets(options.cues or cues_beside(first))
        cue_keys = {key for table in tables.values() for key in table.keys}
        variables = variables_beside(first)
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
        trials = without_copies({name: trials[name] for name in people})
        if from_clicks := with_exported_cells(
            first, trials, {n: tables[a.cue_set] for n, a in people.items()}
        ):
            trials |= from_clicks
            with_cells |= from_clicks.keys()
        items = {name: [each.trial.item for each in own] for name, own in trials.items()}
        for name, own in trials.items():
            require_alike([each.row for each in own], items[name], tables[people[name].cue_set])
        if not is_exported(first):  # an export's times were measured, or checked when it was made
            refuse_doubtful_times(trials, options.missing)
        raise_problems(files)
        for name, about in people.items():
            min_trials = about.min_trials if options.min_trials is None else options.min_trials
            unfinished = broke_off(columns.get(name, {}))
            reasons = with_trial_rule(about.excluded, len(trials[name]), min_trials, unfinished=unfinished)
            people[name] = replace(about, excluded=reasons, min_trials=min_trials)
        cues: dict[str, tuple[Cue, ...]] = {}
        for set_name, table in tables.items():
            cues |= counted_cues(table, {n: a for n, a in people.items() if a.cue_set == set_name}, items)
        unplayed = _unplayed(first, tables, people, items)
        participants = []
        for name, about in people.items():
            design = (*items[name], *unplayed.get(name, ()))
            task = Task(
                cues=cue_set(
                    cues[name], options.weights or about.weights or default_weights(cues[name], design)
                ),
                items=design,
                stopping=options.stopping or about.stopping,
                has_clicks=trials[name][0].trial.searched is not None,
                rows=_screen_order(rows[name][0], tables[about.cue_set]),
                validities_shown=about.validities_shown and cues[name][0].validity is not None,
                cells=name in with_cells,
                max_openings=about.max_openings,
            )
            person = _participant(name, about, task, trials[name])
            participants.append(replace(person, columns=columns.get(name, {}), declared=variables.declared))
        raise_problems(files)
    return participants, notes


def _without_codes(cells: Cells, codes: MissingCodes, cues: Collection[str], variables: Variables) -> Cells:
    further = variables.may_have_codes(column for column in cells.table.columns if not is_read(column, cues))
    return without_codes(cells, codes, [*further, *TIME_COLUMNS, "condition", "excluded"])


def _rows_by_person(files: Sequence[Cells]) -> dict[str, list[Row]]:
    rows: dict[str, list[Row]] = defaultdict(list)
    for cells in files:
        cells.refuse_misspelt(
            ["searched", "condition", "correct", "trial", "excluded", "stopping", "searched_seconds"]
        )
        refuse_other_name_for_excluded(cells)
        for row in cells:
            own = rows[row.name("participant")]
            own.append(row)
            if len(own) > limits.MAX_TRIALS:
                message = f"more than the limit of {limits.MAX_TRIALS:,} trials for one participant"
                raise InputError(Problem(cells.table.path, message, row.number, "participant"))
    if not rows:
        raise InputError(Problem(files[0].table.path, "the table has no trials"))
    return rows


def _tell_unused_columns(cells: Cells, cues: Collection[str]) -> None:
    """Other software has other names for the clicks and the groups, and losing either changes results."""
    unused = [
        column for column in cells.table.columns if not is_read(column, cues) and column not in TIME_COLUMNS
    ]
    missing = [column for column in ("searched", "condition") if not cells.has(column)]
    if unused and missing and not cells.has("has_clicks"):
        tell(
            f"The table has no column {' or '.join(missing)}, "
            f"and these count only as factors or covariates: {', '.join(unused)}."
        )


def _who_clicked(rows: Mapping[str, Sequence[Row]], people: Mapping[str, About]) -> set[str]:
    """Where `searched` is empty for a whole group it was not recorded, unless the table says that it was."""
    opened = {name for name, own in rows.items() if any(row.value("searched") for row in own)}
    groups = {people[name].group for name in opened if not people[name].excluded}
    clicked, unrecorded = set(), []
    for name, about in people.items():
        table = rows[name][0].owner
        if not table.has("searched") or about.has_clicks is False or about.reveal is Reveal.OPEN:
            continue
        is_stated = table.has("has_clicks") or about.has_clicks or about.reveal
        if is_stated or name in opened or about.group in groups:
            clicked.add(name)
        else:
            unrecorded.append(name)
    if clicked and unrecorded:
        tell(f"Clicks count as unknown for {listed(unrecorded)}: `searched` is empty in their whole group.")
    return clicked


def _who_had_cells(
    rows: Mapping[str, Sequence[Row]], people: Mapping[str, About], tables: Mapping[str, CueTable]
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
    people: Mapping[str, About],
    played: Mapping[str, Sequence[Item]],
) -> dict[str, list[Item]]:
    """What a design can tell depends on all its items, so an export keeps those that were never reached."""
    path = exported_beside(trials, "unplayed")
    if path is None:
        return {}
    cells = read_peoples_rows(path)
    items: dict[str, list[Item]] = defaultdict(list)
    for name, rows in rows_by_set(cells, tables).items():
        for row, item in zip(rows, read_items(rows, tables[name]), strict=True):
            items[who := row.name("participant")].append(item)
            if who in played and len(item.options) != (options := len(played[who][0].options)):
                row.note("participant", f"this row does not have the {options} options of their trials")
    cells.raise_problems()
    matches = matched_ids(items, people)
    if nobody := [written for written in items if written not in matches]:
        tell(f"{path.name} has rows of {listed(nobody)}, who is nobody in the trials table.")
    return {name: items[written] for written, name in matches.items()}


def _screen_order(row: Row, table: CueTable) -> tuple[int, ...] | None:
    order = tuple(dict.fromkeys(token.cue for token in tokens_in(row, "screen_order", table, 1)))
    if 0 < len(order) < len(table.keys):
        row.note("screen_order", "the screen order must name every cue")
    return order or None


def _participant(name: str, about: About, task: Task, rows: Sequence[TrialRow]) -> Participant:
    for each in rows if task.has_clicks and task.stopping is not Stopping.FREE else []:
        if not obeys(task, each.trial):
            each.row.note(
                "searched", f"this search is impossible under the stopping regime '{task.stopping}'"
            )
    for each in rows:
        if task.max_openings and (each.trial.n_openings or 0) > task.max_openings:
            each.row.note("searched", f"there are more openings than max_openings, {task.max_openings}")
    trials = tuple(each.trial for each in rows)
    return TableParticipant(
        id=name,
        task=task,
        trials=trials,
        history=trials,
        source=rows[0].row.owner.table.path,
        condition=about.condition,
        kind=about.kind,
        protocol=about.protocol,
        excluded=about.excluded,
        min_trials=about.min_trials,
        places=tuple((each.row.owner.table.path, each.row.number) for each in rows),
        reveal=about.reveal,
    )
