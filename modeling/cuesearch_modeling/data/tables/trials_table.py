"""Reading a study from a trials table, which has a row for each trial and its cues in a second table."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from cuesearch_modeling.data.classifier_options import ClassifierOptions
from cuesearch_modeling.data.participant import (
    Participant,
    Task,
    Trial,
    TrialBoard,
    board_fields,
    split_off_training,
)
from cuesearch_modeling.data.quality_checks import apply_min_trials
from cuesearch_modeling.data.read_options import DEFAULT_OPTIONS, ReadOptions
from cuesearch_modeling.data.tables.block_boards import read_block_boards, read_stated_board
from cuesearch_modeling.data.tables.cues import ResolvedCues, resolve_cues
from cuesearch_modeling.data.tables.exclusions import refuse_misspelt_excluded
from cuesearch_modeling.data.tables.files import (
    find_cues_table,
    find_exported_table,
    is_exported,
    read_participant_rows,
    read_trial_files,
)
from cuesearch_modeling.data.tables.further_columns import read_exported_variables
from cuesearch_modeling.data.tables.migrations import migrate_cell_boards
from cuesearch_modeling.data.tables.people import (
    ColumnsByPerson,
    GroupKey,
    RowsByPerson,
    is_unfinished_in_export,
    read_people,
)
from cuesearch_modeling.data.tables.practice import read_practice
from cuesearch_modeling.data.tables.practice_marks import find_practice_marks, with_practice_as_training
from cuesearch_modeling.data.tables.repeated_rows import TrialRow, without_repeated_rows
from cuesearch_modeling.data.tables.rows import (
    further_column_names,
    has_cue_sets,
    read_items,
    read_trials,
    rows_by_cue_set,
)
from cuesearch_modeling.data.tables.search import (
    names_cells,
    obeys_stopping_regime,
    read_tokens,
    warn_of_renamed_clicks,
)
from cuesearch_modeling.data.tables.times import TIME_COLUMNS, refuse_doubtful_times
from cuesearch_modeling.data.validity_change import changes_in_sessions
from cuesearch_shared import limits
from cuesearch_shared.errors import InputError, Problem, listed
from cuesearch_shared.ids import match_ids
from cuesearch_shared.loading.cue_tables.cue_table import UNUSED_NUMBERS, CueTable, read_cue_sets
from cuesearch_shared.loading.cue_tables.item_columns import (
    require_all_or_no_weights,
    require_same_option_count,
)
from cuesearch_shared.loading.cue_tables.probabilities import warn_of_weights_that_do_not_add_up
from cuesearch_shared.protocol.schema import Item, Reveal, Stopping, Weights, default_weights
from cuesearch_shared.strategies.cue_arrays import cached_cue_arrays
from cuesearch_shared.strategies.experience import Experience
from cuesearch_shared.tables.cells import TableReader, TableRow, raise_problems
from cuesearch_shared.tables.missing_codes import without_codes
from cuesearch_shared.warnings import collect_warnings, warn


@dataclass(frozen=True, eq=False)
class TableParticipant(Participant):
    """A participant who was read from a trials table, with what an export needs to know of that table.

    Attributes:
        locations: the file and the row number of each trial in `all_trials`.
        reveal: what the table's column `reveal` says, if anything.
        assumed: those of the columns `feedback` and `validities_shown` that the table does not fill for
            this person, so that the analyses go by a default.
        has_counted_discrimination: whether the discrimination rates were counted from the table's trials.
    """

    locations: tuple[tuple[Path, int], ...] = ()
    reveal: Reveal | None = None
    assumed: frozenset[str] = frozenset()
    has_counted_discrimination: bool = False


class _UnplayedItem(NamedTuple):
    """An item that a person never reached, with its board if their blocks differ in that."""

    item: Item
    board: TrialBoard | None


def read_trials_table(
    path: Path, options: ReadOptions = DEFAULT_OPTIONS
) -> tuple[list[Participant], list[str]]:
    """Return the participants in a trials table or a folder of them, and the notes from reading it."""
    with collect_warnings() as notes:
        participants = _TrialsTableReader(path, options).read_participants()
    return participants, notes


class _TrialsTableReader:
    """Reads a study's tables in stages: the files and the people, then the trials, then each person's task.

    A stage gathers all its problems before they are raised, so that a user can mend many at once.
    """

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._options = options
        readers = read_trial_files(path, options.cues)
        self._path = readers[0].table.path  # the other tables are beside this one
        self._cue_tables = read_cue_sets(options.cues or find_cues_table(self._path))
        cue_keys = {key for cue_table in self._cue_tables.values() for key in cue_table.keys}
        self._variables = read_exported_variables(self._path)
        self._readers = [self._without_codes(reader, cue_keys) for reader in readers]
        if not is_exported(self._path):
            marks = find_practice_marks(self._readers, "participant", cue_keys)
            self._readers = with_practice_as_training(self._readers, marks)
        self._rows = _rows_by_person(self._readers)
        for reader in self._readers:
            warn_of_renamed_clicks(reader, further_column_names(reader, cue_keys), cue_keys)
        self._people, self._further_columns = read_people(self._rows, self._path, options, self._variables)
        self._practice = read_practice(self._path, self._cue_tables, self._people)
        if not has_cue_sets(self._cue_tables):
            for person_id, person in self._people.items():
                self._people[person_id] = replace(person, cue_set="")

    def read_participants(self) -> list[Participant]:
        trials = self._read_trials()
        self._apply_min_trials(trials)  # first, since cues are counted from the people who are included
        items = {person_id: _items_of(rows) for person_id, rows in trials.items()}
        cues: dict[str, ResolvedCues] = {}
        for cue_set, cue_table in self._cue_tables.items():
            people = {
                person_id: person for person_id, person in self._people.items() if person.cue_set == cue_set
            }
            self._refuse_unused_numbers(
                cue_table, [item for person_id in people for item in items[person_id]]
            )
            cues |= resolve_cues(cue_table, people, items)
        unplayed = self._read_unplayed_items(items)
        participants: list[Participant] = []
        for person_id in self._people:
            rows, to_come = trials[person_id], unplayed.get(person_id, [])
            if any(one.board for one in to_come) and not rows[0].trial.board:  # they stopped in one block
                board = self._usual_board(person_id, rows[0].trial)
                rows = [TrialRow(one.row, replace(one.trial, board=board)) for one in rows]
            task = self._build_task(person_id, cues[person_id], [one.trial for one in rows], to_come)
            _refuse_impossible_searches(task, rows)
            if self._people[person_id].trials_before_change and not task.is_order_known:
                message = "a change of validities needs the trials' order. Give it in a column 'trial'"
                raise InputError(
                    Problem(rows[0].row.reader.table.path, message, column="trials_before_change")
                )
            participants.append(self._build_participant(person_id, task, rows))
        raise_problems(self._readers)
        return self._with_validity_changes(participants)

    def _refuse_unused_numbers(self, cue_table: CueTable, items: Sequence[Item]) -> None:
        """Refuse a column that may be the cues' weights, unless an export or the user has settled those."""
        if is_exported(self._path) or self._options.weights is Weights.INFERRED:
            return
        reader = cue_table.reader
        for column in cue_table.columns_like_weights(items):
            reader.add_problem(UNUSED_NUMBERS, reader.table.header_row, column)
        reader.raise_problems()

    def _with_validity_changes(self, participants: Sequence[Participant]) -> list[Participant]:
        """Return the people with any change of learned validities: as stated, or as their group shows."""
        tasks_by_group: dict[GroupKey, list[Task]] = defaultdict(list)
        for person in participants:
            if person.task.learns_validities and self._people[person.id].trials_before_change is None:
                tasks_by_group[self._people[person.id].group].append(person.task)
        found = {
            group: changes_in_sessions(tasks[0].cues, [task.items for task in tasks])
            for group, tasks in tasks_by_group.items()
        }

        def with_change(person: Participant) -> Participant:
            columns = self._people[person.id]
            stated = columns.trials_before_change
            changes = found[columns.group] if stated is None else stated
            return replace(person, task=replace(person.task, validity_changes=changes))

        return [with_change(person) if person.task.learns_validities else person for person in participants]

    def _without_codes(self, reader: TableReader, cue_keys: Collection[str]) -> TableReader:
        """Return a trials table with the declared codes for missing values emptied."""
        further = self._variables.columns_that_may_hold_codes(further_column_names(reader, cue_keys))
        return without_codes(
            reader, self._options.missing, [*further, *TIME_COLUMNS, "condition", "excluded"]
        )

    def _read_trials(self) -> dict[str, list[TrialRow]]:
        """Return each person's trials in order and without copies, or raise the problems so far."""
        codes = self._options.missing
        with_clicks = _ids_with_clicks(self._rows, self._people)
        with_cell_board = _ids_with_cell_board(self._rows, self._people, self._cue_tables)
        block_boards = {
            person_id: boards
            for person_id, person in self._people.items()
            if (cue_table := self._cue_tables.get(person.cue_set))
            and (boards := read_block_boards(self._rows[person_id], cue_table, self._options.stopping))
        }
        trials = read_trials(
            self._readers,
            self._cue_tables,
            with_clicks,
            with_cell_board,
            block_boards,
            self._variables,
            codes,
        )
        raise_problems(self._readers)
        trials = without_repeated_rows({person_id: trials[person_id] for person_id in self._people})
        cue_tables = {
            person_id: self._cue_tables[person.cue_set] for person_id, person in self._people.items()
        }
        trials |= migrate_cell_boards(self._path, trials, cue_tables)
        _refuse_mixed_option_counts(trials, cue_tables)
        for person_id, rows in trials.items():
            require_all_or_no_weights([one.row for one in rows], _items_of(rows), cue_tables[person_id])
        if not is_exported(self._path):  # an export's times were measured, or checked when it was made
            refuse_doubtful_times(trials, codes)
        raise_problems(self._readers)
        all_rows = [trial_row for rows in trials.values() for trial_row in rows]
        warn_of_weights_that_do_not_add_up([trial_row.row for trial_row in all_rows], _items_of(all_rows))
        return trials

    def _usual_board(self, person_id: str, first: Trial) -> TrialBoard:
        """Return the board of a person's trials that have none of their own, given their `first` trial."""
        person = self._people[person_id]
        with_clicks = Reveal.ROW if first.openings is None else Reveal.CELL
        without_clicks = Reveal.MEMORY if person.reveal is Reveal.MEMORY else Reveal.OPEN
        reveal = without_clicks if first.searched is None else with_clicks
        return TrialBoard(reveal, self._options.stopping or person.stopping, person.max_openings)

    def _scores_training(self, person_id: str) -> bool:
        return self._options.with_training or self._people[person_id].with_training

    def _apply_min_trials(self, trials: Mapping[str, Sequence[TrialRow]]) -> None:
        """Exclude those who have too few trials."""
        for person_id, person in self._people.items():
            min_trials = person.min_trials if self._options.min_trials is None else self._options.min_trials
            unfinished = is_unfinished_in_export(self._further_columns.get(person_id, {}))
            history, _ = split_off_training(
                [one.trial for one in trials[person_id]], self._scores_training(person_id)
            )
            reasons = apply_min_trials(person.excluded, len(history), min_trials, unfinished=unfinished)
            self._people[person_id] = replace(person, excluded=reasons, min_trials=min_trials)

    def _read_unplayed_items(
        self, played_items: Mapping[str, Sequence[Item]]
    ) -> dict[str, list[_UnplayedItem]]:
        """Return the items that each person never reached.

        An export keeps those, since what a task can tell about strategies depends on all of its items.
        """
        path = find_exported_table(self._path, "unplayed")
        if path is None:
            return {}
        reader = read_participant_rows(path)
        items: dict[str, list[_UnplayedItem]] = defaultdict(list)  # by the ID as this table has it
        for cue_set, rows in rows_by_cue_set(reader, self._cue_tables).items():
            for row, item in zip(rows, read_items(rows, self._cue_tables[cue_set]), strict=True):
                written_id = row.name("participant")
                items[written_id].append(_UnplayedItem(item, read_stated_board(row)))
                if written_id not in played_items:
                    continue
                n_options = len(played_items[written_id][0].options)
                if len(item.options) != n_options:
                    message = f"this row does not have the {n_options} options of their trials"
                    row.add_problem("participant", message)
        reader.raise_problems()
        matches = match_ids(items, self._people)
        unmatched = [written_id for written_id in items if written_id not in matches]
        if unmatched:
            warn(f"{path.name} has rows of {listed(unmatched)}, who is nobody in the trials table.")
        return {person_id: items[written_id] for written_id, person_id in matches.items()}

    def _build_task(
        self,
        person_id: str,
        resolved: ResolvedCues,
        all_trials: Sequence[Trial],
        unplayed: Sequence[_UnplayedItem],
    ) -> Task:
        person, (cues, items_counted) = self._people[person_id], resolved
        history, training = split_off_training(all_trials, self._scores_training(person_id))
        trials = history if history or unplayed else training  # a task needs some items
        usual_board = self._usual_board(person_id, all_trials[0])
        items = (*(trial.item for trial in trials), *(one.item for one in unplayed))
        stated_boards = (*(trial.board for trial in trials), *(one.board for one in unplayed))
        boards = [board or usual_board for board in stated_boards]
        weighting = self._options.weights or person.weights or default_weights(cues, items)
        cue_table = self._cue_tables[person.cue_set]
        return Task(
            cues=cached_cue_arrays(cues, weighting, items_counted),
            items=items,
            screen_order=_read_screen_order(self._rows[person_id][0], cue_table),
            validities_shown=person.validities_shown is not False and cues[0].validity is not None,
            has_feedback=person_id in self._practice or any(trial.feedback for trial in all_trials),
            has_times=any(trial.response_seconds or trial.deadline_seconds for trial in trials),
            has_confidence=any(trial.confidence is not None for trial in trials),
            confidence_step=_confidence_step(trials),
            classifier_options=ClassifierOptions(among=person.among_strategies),
            is_order_known=self._rows[person_id][0].reader.has_column("trial") and not person.order_unknown,
            **board_fields(boards),
        )

    def _build_participant(self, person_id: str, task: Task, rows: Sequence[TrialRow]) -> TableParticipant:
        person = self._people[person_id]
        trials = tuple(trial_row.trial for trial_row in rows)
        practice = self._practice.get(person_id, ())
        if task.learns_validities:
            trials = _with_experience(task, (*practice, *trials))[len(practice) :]
        history, training = split_off_training(trials, self._scores_training(person_id))
        is_stated = {
            "feedback": any(trial_row.row.value("feedback") for trial_row in rows),
            "validities_shown": person.validities_shown is not None,
        }
        return TableParticipant(
            id=person_id,
            task=task,
            trials=history,
            history=history,
            training=training,
            practice=practice,
            source=rows[0].row.reader.table.path,
            condition=person.condition,
            kind=person.kind,
            protocol=person.protocol,
            excluded=person.excluded,
            columns=self._further_columns.get(person_id, {}),
            declared=self._variables.declared,
            min_trials=person.min_trials,
            locations=tuple((trial_row.row.reader.table.path, trial_row.row.number) for trial_row in rows),
            reveal=person.reveal,
            assumed=frozenset(column for column, stated in is_stated.items() if not stated),
            has_counted_discrimination=person.discrimination_counted
            or "discrimination" in self._cue_tables[person.cue_set].stated[0].blank,
        )


def _with_experience(task: Task, trials: Sequence[Trial]) -> tuple[Trial, ...]:
    """Return the trials, each with the validities that had been experienced before it."""
    experience = Experience(task.cues.definitions)
    completed = []
    for trial in trials:
        completed.append(replace(trial, experience=experience.validities))
        if trial.feedback:
            experience.add(trial.item, trial.was_seen)
    return tuple(completed)


def _items_of(rows: Sequence[TrialRow]) -> list[Item]:
    return [trial_row.trial.item for trial_row in rows]


def _refuse_mixed_option_counts(
    trials: Mapping[str, Sequence[TrialRow]], cue_tables: Mapping[str, CueTable]
) -> None:
    """Add one problem for all the people whose trials differ in their number of options."""
    ids = [
        person_id
        for person_id, rows in trials.items()
        if len({len(item.options) for item in _items_of(rows)}) > 1
    ]
    if not ids:
        return
    advice = (
        f"Here it does for {len(ids):,} of {len(trials):,} people. If you varied it on purpose, make a table "
        "for each number of options, and analyse each with --ignore-gaps. In an import, select the trials "
        "with --only"
    )
    rows = trials[ids[0]]
    require_same_option_count([one.row for one in rows], _items_of(rows), cue_tables[ids[0]], advice)


def _rows_by_person(readers: Sequence[TableReader]) -> RowsByPerson:
    """Group the rows by ID, and check the tables' headings and each person's number of rows."""
    rows: dict[str, list[TableRow]] = defaultdict(list)
    for reader in readers:
        reader.refuse_misspelt_columns(
            ["searched", "condition", "correct", "trial", "excluded", "stopping", "searched_seconds"]
        )
        refuse_misspelt_excluded(reader)
        for row in reader:
            person_rows = rows[row.name("participant")]
            person_rows.append(row)
            if len(person_rows) > limits.MAX_TRIALS:
                message = f"more than the limit of {limits.MAX_TRIALS:,} trials for one participant"
                raise InputError(Problem(reader.table.path, message, row.number, "participant"))
    if not rows:
        raise InputError(Problem(readers[0].table.path, "the table has no trials"))
    return rows


def _opened_anything(rows: Sequence[TableRow]) -> bool:
    return any(row.value("searched") for row in rows)


def _ids_with_clicks(rows: RowsByPerson, people: ColumnsByPerson) -> set[str]:
    """Return the IDs of the people whose clicks were recorded.

    Where `searched` is empty for a whole group, its clicks count as not recorded, unless the table has
    `has_clicks` or `reveal` to say that they were. A warning names such people if others have clicks.
    """
    with_openings = {person_id for person_id in rows if _opened_anything(rows[person_id])}
    groups_with_openings = {
        people[person_id].group for person_id in with_openings if not people[person_id].excluded
    }
    with_clicks, unrecorded = set(), []
    for person_id, person in people.items():
        reader = rows[person_id][0].reader
        lacks_boxes = person.reveal is not None and not person.reveal.has_boxes
        if not reader.has_column("searched") or person.has_clicks is False or lacks_boxes:
            continue
        is_stated = reader.has_column("has_clicks") or person.has_clicks or person.reveal
        if is_stated or person_id in with_openings or person.group in groups_with_openings:
            with_clicks.add(person_id)
        else:
            unrecorded.append(person_id)
    if with_clicks and unrecorded:
        warn(f"Clicks count as unknown for {listed(unrecorded)}: `searched` is empty in their whole group.")
    return with_clicks


def _ids_with_cell_board(
    rows: RowsByPerson, people: ColumnsByPerson, cue_tables: Mapping[str, CueTable]
) -> set[str]:
    """Return the people whose clicks opened single cells, as `reveal` or else their tokens say.

    Whoever opened nothing had the board of their group or, if nobody there did, of the whole table.
    """
    has_cells_by_person: dict[str, bool] = {}
    for person_id, person in people.items():
        if person.reveal:
            has_cells_by_person[person_id] = person.reveal is Reveal.CELL
        elif person.cue_set in cue_tables and _opened_anything(rows[person_id]):
            has_cells_by_person[person_id] = any(
                names_cells(row, cue_tables[person.cue_set]) for row in rows[person_id]
            )
    has_cells_by_group: dict[GroupKey, bool] = defaultdict(bool)
    for person_id, had_cell_board in has_cells_by_person.items():
        has_cells_by_group[people[person_id].group] |= had_cell_board
    table_has_cells = any(has_cells_by_group.values())
    return {
        person_id
        for person_id, person in people.items()
        if has_cells_by_person.get(person_id, has_cells_by_group.get(person.group, table_has_cells))
    }


def _read_screen_order(row: TableRow, cue_table: CueTable) -> tuple[int, ...] | None:
    """Return the cues' indexes from the top down, or None if not stated. A partial order adds a problem."""
    tokens = read_tokens(row, "screen_order", cue_table, n_options=1)  # only the tokens' cues are used
    order = tuple(dict.fromkeys(token.cue for token in tokens))
    if 0 < len(order) < len(cue_table.keys):
        row.add_problem("screen_order", "the screen order must name every cue")
    return order or None


def _refuse_impossible_searches(task: Task, rows: Sequence[TrialRow]) -> None:
    """Add a problem for each search that the stopping regime or the limit on openings rules out."""
    for trial_row in rows:
        row, trial = trial_row.row, trial_row.trial
        board = task.board_of(trial)
        is_restricted = board.reveal.has_boxes and board.stopping is not Stopping.FREE
        if is_restricted and not obeys_stopping_regime(task, trial):
            row.add_problem(
                "searched", f"this search is impossible under the stopping regime '{board.stopping}'"
            )
        if board.max_openings and (trial.n_openings or 0) > board.max_openings:
            row.add_problem("searched", f"there are more openings than max_openings, {board.max_openings}")


def _confidence_step(trials: Sequence[Trial]) -> float:
    """Return 1 for ratings in whole numbers, and otherwise the unit of their last decimal, down to 0.01."""
    ratings = [trial.confidence for trial in trials if trial.confidence is not None]
    for decimals in (0, 1):
        if all(rating == round(rating, decimals) for rating in ratings):
            return float(10.0**-decimals)
    return 0.01
