"""One participant as the models see them, wherever the data came from.

A `Participant` faced one `Task`, which has the cues, the items and the board's rules, and finished a number
of `Trial`s. Cues go by their index in the table of cues, and options by their position on the screen, from 0.
"""

import hashlib
import re
from bisect import bisect_left
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, json

from cuesearch_modeling.data.classifier_options import ClassifierOptions
from cuesearch_modeling.data.columns import ColumnValues, DeclaredColumn
from cuesearch_modeling.data.logged_columns import LoggedColumns
from cuesearch_modeling.data.validity_change import changes_in_protocol
from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.protocol.gambles import are_gambles, has_probability_cues
from cuesearch_shared.protocol.schema import OPTIONS, Board, Item, Reveal, Side, Stopping, Weights
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.session.experience import SessionExperience
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.session.trial_state import TrialState
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.built_in import strategies_by_name
from cuesearch_shared.strategies.cue_arrays import Array, CueArrays, Mask, cached_cue_arrays
from cuesearch_shared.strategies.experience import USUAL_MEMORY
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.strategies.task_info import Validities
from cuesearch_shared.strategies.unobserved_search import are_predictions_settled, predict_choices
from cuesearch_shared.tables.table import column_key

type ItemPredictions = tuple[tuple[float, ...], ...]  # for each item, each option's probability

# A study has many trials, which share these.
_NO_COLUMNS: ColumnValues = {}
_NO_PREDICTIONS: Mapping[str, tuple[float, ...]] = {}


class CellOpening(Struct, frozen=True, gc=False):
    """One opening of a single cell.

    Attributes:
        seconds: how long it lasted, if that is known.
        is_shared: whether it holds a probability that all options share, so that the cue's other cells
            opened with it.
    """

    option: int
    cue: int
    seconds: float | None = None
    is_shared: bool = False


class RowOpening(Struct, frozen=True, gc=False):
    """One opening of a cue's values for all options. `seconds` is how long it lasted, if that is known."""

    cue: int
    seconds: float | None = None


class TrialBoard(NamedTuple):
    """What a trial's board allowed. Where clicks are not known, `reveal` is that of an open board."""

    reveal: Reveal
    stopping: Stopping = Stopping.FREE
    max_openings: int | None = None

    @classmethod
    def from_settings(cls, board: Board) -> "TrialBoard":
        return _shared_trial_board(board.reveal, board.stopping, board.max_openings)

    @property
    def box(self) -> Reveal | None:
        """What one click opens, or None where nothing is clicked."""
        return self.reveal if self.reveal.has_boxes else None


_shared_trial_board = cache(TrialBoard)


@dataclass(frozen=True)
class Trial:
    """A finished trial: what was shown, what was opened and what was chosen.

    Attributes:
        number: its number in the session, which gives the order of presentation.
        item: the options' values, in their order on the screen.
        choice: the chosen option's letter, or None after a timeout.
        searched: the opened cues, each once, in the order of the clicks. None where clicks are not known. On
            a cell board a cue counts as searched when its last cell opens.
        n_searched: how many cues were searched. A table may state this without the clicks.
        feedback: whether the right answer was shown afterwards.
        confidence: the rating after the choice, where more is surer. None without one.
        deadline_seconds: after a timeout, the time that was exceeded, if that is known. Otherwise None.
        predictions: each option's probability, under each strategy that a table supplies as a column.
        openings: on a cell board, every opening in order, repeats included. Otherwise None.
        row_openings: the same on a board where a click opens a cue's whole row.
        recalled: from memory, the options' values as the person last recalled them while learning.
        columns: the further columns, such as its block.
        board: its block's board. It may be None where that is the task's. Read it with `Task.board_of`.
        is_training: whether it belongs to a training block.
        experience: where validities are learned, those that the person had experienced before this trial,
            shape (memory, cue). They count all earlier trials, whichever of them are analysed.
        gaps: the numbers of the trials that a table lacks just before this one and just after it.
    """

    number: int
    item: Item
    choice: Side | None
    searched: tuple[int, ...] | None = None
    n_searched: int | None = None
    feedback: bool = False
    response_seconds: float | None = None
    predictions: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    openings: tuple[CellOpening, ...] | None = None
    row_openings: tuple[RowOpening, ...] | None = None
    confidence: float | None = None
    deadline_seconds: float | None = None
    recalled: tuple[tuple[float, ...], ...] | None = None
    columns: ColumnValues = field(default_factory=dict, compare=False)
    experience: Array | None = field(default=None, compare=False)
    board: TrialBoard | None = field(default=None, compare=False)
    is_training: bool = False
    gaps: tuple[int, ...] = field(default=(), compare=False)

    @classmethod
    def from_state(
        cls,
        state: TrialState,
        columns: ColumnValues = _NO_COLUMNS,
        experience: SessionExperience | None = None,
    ) -> "Trial":
        """Make a trial, with these further columns, of a logged one that is finished and, if asked, rated."""
        reveal = state.board.reveal
        has_clicks = reveal.has_boxes
        cell_openings = row_openings = None
        if reveal is Reveal.CELL:
            cell_openings = tuple(
                CellOpening(
                    OPTIONS.index(opening.side), opening.cue, opening.duration_seconds, opening.is_shared
                )
                for opening in state.openings
                if opening.side
            )
        elif reveal is Reveal.ROW:
            row_openings = tuple(
                RowOpening(opening.cue, opening.duration_seconds) for opening in state.openings
            )
        exceeded_seconds = None  # a trial that is not timed has no time, whether it ends in a choice or not
        if state.timed_out and state.is_timed and state.block.rules.deadline_seconds:
            exceeded_seconds = round(state.block.rules.deadline_seconds + state.waited_seconds, 6)
        return cls(
            number=state.number,
            item=state.item,
            choice=state.choice,
            searched=tuple(state.searched) if has_clicks else None,
            n_searched=len(state.searched) if has_clicks else None,
            feedback=state.shows_answer,
            response_seconds=state.response_seconds,
            predictions=_NO_PREDICTIONS,
            openings=cell_openings,
            row_openings=row_openings,
            confidence=None if state.confidence is None else float(state.confidence),
            deadline_seconds=exceeded_seconds,
            recalled=state.recalled,
            columns=columns,
            board=TrialBoard.from_settings(state.board),
            is_training=state.block.training,
            experience=experience.before(state) if experience else None,
        )

    @property
    def first_openings(self) -> tuple[tuple[int, int], ...] | None:
        """Each opened cell once, as (option, cue), in the order of the clicks.

        None unless the board opens single cells.
        """
        if self.openings is None:
            return None
        first_by_box: dict[tuple[int | None, int], tuple[int, int]] = {}
        for opening in self.openings:
            cell = opening.option, opening.cue
            first_by_box.setdefault((None, opening.cue) if opening.is_shared else cell, cell)
        return tuple(first_by_box.values())

    @property
    def experienced_validities(self) -> list[float]:
        """Each cue's validity before this trial under the usual memory. Empty unless they are learned."""
        return [] if self.experience is None else self.experience[USUAL_MEMORY].tolist()

    def was_seen(self, option: int, cue: int) -> bool:
        """Return whether a cell was open at some time. Where clicks are not known, all count as seen."""
        if self.openings is not None:
            return any(one.cue == cue and (one.option == option or one.is_shared) for one in self.openings)
        return self.searched is None or cue in self.searched

    @property
    def n_openings(self) -> int | None:
        """The number of openings, repeats included, which is what a limit on openings counts."""
        if self.openings is not None:
            return len(self.openings)
        if self.row_openings is not None:
            return len(self.row_openings)
        return self.n_searched

    @property
    def right(self) -> bool | None:
        """Whether the choice was right. None without a choice or a right answer."""
        if self.choice is None or self.item.correct is None:
            return None
        return self.choice == self.item.correct

    @property
    def waited_seconds(self) -> float:
        """The part of `response_seconds` in which an online participant waited for values from the host."""
        waited = self.columns.get("waited_seconds")
        return (waited.number or 0.0) if waited else 0.0

    @property
    def seconds_without_waits(self) -> float | None:
        """The response time less any wait for the host, which would make costly cues look slow online."""
        return None if self.response_seconds is None else self.response_seconds - self.waited_seconds

    @property
    def choice_index(self) -> int | None:
        """The chosen option's index, or None after a timeout."""
        return None if self.choice is None else OPTIONS.index(self.choice)

    @property
    def is_informative(self) -> bool:
        """Whether a choice was made among options that differ, if only within the cues' tolerances."""
        return self.choice is not None and len(set(self.item.options)) > 1


class ItemBoards:
    """A task's items as arrays for the strategies, with what each strategy predicts for them.

    Attributes:
        all_open: a board for each item, with every row open.
    """

    def __init__(
        self,
        cues: CueArrays,
        items: tuple[Item, ...],
        screen_order: tuple[int, ...] | None,
        positions_matter: bool,
    ) -> None:
        boards = BoardStates.from_items(cues, items, screen_order)
        task_info = replace(boards.task_info, positions_matter=positions_matter)
        self.all_open = replace(boards, task_info=task_info)
        self._indexes = {(item.options, item.weights, item.costs): index for index, item in enumerate(items)}
        self._predictions: dict[Strategy, ItemPredictions] = {}

    def item_index(self, item: Item) -> int:
        return self._indexes[item.options, item.weights, item.costs]

    def predictions(self, strategy: Strategy) -> ItemPredictions:
        if strategy not in self._predictions:
            probabilities = predict_choices(self.all_open, strategy).default_choices.round(12)
            self._predictions[strategy] = tuple(map(tuple, probabilities.tolist()))
        return self._predictions[strategy]

    @cached_property
    def is_settled(self) -> Mask:
        """Whether the validities settle the strategies' predictions for each item."""
        return are_predictions_settled(self.all_open)


_cached_boards = lru_cache(maxsize=2)(ItemBoards)  # so that people who were shown the same items share them


@dataclass(frozen=True, eq=False)
class Task:
    """What a participant faced, as far as it is known before the first trial.

    Where its blocks have different boards, `stopping`, `has_clicks`, `is_cell_board` and `max_openings` say
    the most that any of them allows or shows. Whatever judges a search must then ask `for_trial`.

    Attributes:
        items: all planned items as they are shown, without practice and without training that is not
            scored. Some may never have been reached.
        item_boards: the board of each of the `items`, or empty if all have the same.
        stopping: the regime that says when a choice is allowed.
        has_clicks: whether the order of opening is known. It is not on an open board.
        screen_order: the cues from the top of the screen down, or None if that is not known.
        has_feedback: whether the right answer is shown after any trial, in practice and training too.
        validity_changes: after how many of the session's scored trials validities that are learned change.
        user_strategies: the researcher's strategies, which the classification has beside the built-in ones.
        is_cell_board: whether a click opens a single cell, and not a cue's whole row.
        max_openings: the most openings that a trial allows, or None without a limit.
        is_from_memory: whether all its trials showed only the names of objects that had been learned.
        has_times: whether this person's trials record how long they took.
        has_confidence: whether they record a rating of confidence.
        confidence_step: the distance between two neighbouring ratings.
        classifier_options: how this person is to be classified. As a task is read, they have only the
            protocol's `among`. `ClassifierSetup.apply` adds the rest.
        is_order_known: whether the trials' numbers give their order in time, and not just a table's rows.
    """

    cues: CueArrays
    items: tuple[Item, ...]
    stopping: Stopping = Stopping.FREE
    has_clicks: bool = False
    screen_order: tuple[int, ...] | None = None
    validities_shown: bool = True
    user_strategies: tuple[Strategy, ...] = ()
    is_cell_board: bool = False
    max_openings: int | None = None
    has_times: bool = False
    has_confidence: bool = False
    confidence_step: float = 1.0
    classifier_options: ClassifierOptions = field(default_factory=ClassifierOptions)
    has_feedback: bool = False
    is_from_memory: bool = False
    validity_changes: tuple[int, ...] = ()
    item_boards: tuple[TrialBoard, ...] = ()
    is_order_known: bool = True

    def __post_init__(self) -> None:
        if self.cues.weighting is Weights.BY_TRIAL and any(item.weights is None for item in self.items):
            raise CuesearchError("The weights 'by-trial' need the columns weight_<cue> for every trial.")

    @classmethod
    def from_session(
        cls, session: Session, weighting: Weights | None = None, *, with_training: bool = False
    ) -> "Task":
        """Make the task of a logged session. `weighting` and `with_training` overrule the session's."""
        protocol, started = session.protocol, session.started
        slot_indexes = scored_slots(session, with_training=with_training)
        boards = list(map(session.board_of, slot_indexes))
        task = cls(
            cues=cached_cue_arrays(session.cues, weighting or session.weighting),
            items=tuple(map(session.item_as_shown, slot_indexes)),
            screen_order=tuple(session.cue_index[name] for name in started.rows),
            validities_shown=any(board.show_validities for board in boards),
            has_feedback=protocol.has_feedback,
            has_times=True,
            has_confidence=bool(protocol.confidence_ratings),
            classifier_options=ClassifierOptions(among=protocol.analysis.among),
            **board_fields(list(map(TrialBoard.from_settings, boards))),
        )
        if task.learns_validities:
            return replace(task, validity_changes=_changes_in_session(session, slot_indexes))
        return task

    @property
    def _only_board(self) -> TrialBoard:
        with_clicks = Reveal.CELL if self.is_cell_board else Reveal.ROW
        without_clicks = Reveal.MEMORY if self.is_from_memory else Reveal.OPEN
        return TrialBoard(
            with_clicks if self.has_clicks else without_clicks, self.stopping, self.max_openings
        )

    @property
    def parts(self) -> Mapping[TrialBoard, "Task"]:
        """For each board, the task with only that board's items. With a single board, that is this task."""
        if not self.item_boards:
            return {self._only_board: self}
        return self._parts

    @cached_property
    def _parts(self) -> Mapping[TrialBoard, "Task"]:
        items: dict[TrialBoard, list[Item]] = {}
        for item, board in zip(self.items, self.item_boards, strict=True):
            items.setdefault(board, []).append(item)
        return {board: replace(self, items=tuple(items[board]), **board_fields([board])) for board in items}

    def board_of(self, trial: Trial) -> TrialBoard:
        """Return the board of a trial, which may be a training trial."""
        return trial.board or self._only_board

    def for_trial(self, trial: Trial) -> "Task":
        """Return the one of the `parts` that a scored trial belongs to."""
        return self.parts[self.board_of(trial)] if self.item_boards else self

    def needs_retrieval(self, trial: Trial) -> bool:
        """Return whether a trial was done from memory, as its board or its recalled values say."""
        is_stated = trial.board.reveal is Reveal.MEMORY if trial.board else self.is_from_memory
        return is_stated or trial.recalled is not None

    def is_forced_apart(self, trial: Trial) -> bool:
        """Return whether a trial's stop was forced, though that of other trials was not."""
        return self.stopping is not Stopping.FORCED and self.for_trial(trial).stopping is Stopping.FORCED

    @property
    def has_counted_validities(self) -> bool:
        """Whether the validities were counted from a table's trials, and so may not be the person's."""
        return self.cues.items_counted is not None

    def is_unsettled(self, trial: Trial) -> bool:
        """Return whether counted validities leave open what the strategies predict for a trial."""
        return self.has_counted_validities and not self.boards.is_settled[self.item_index(trial.item)]

    def can_fit_choice(self, trial: Trial) -> bool:
        """Return whether the models of choices take a trial in. They all take the same ones."""
        return not self.is_forced_apart(trial) and not self.is_unsettled(trial)

    def without_clicks(self) -> "Task":
        """Return the task as if all its items had been on one board without boxes."""
        return replace(
            self, **board_fields([TrialBoard(Reveal.MEMORY if self.is_from_memory else Reveal.OPEN)])
        )

    def with_weights(self, weighting: Weights) -> "Task":
        return replace(
            self, cues=cached_cue_arrays(self.cues.definitions, weighting, self.cues.items_counted)
        )

    @property
    def n_options(self) -> int:
        return len(self.items[0].options) if self.items else limits.MIN_OPTIONS

    @property
    def learns_validities(self) -> bool:
        """Whether the validities are learned from feedback, and the trials' order shows what was learned."""
        return self.has_validities_to_learn and self.is_order_known

    @property
    def has_validities_to_learn(self) -> bool:
        """Whether the validities are hidden, and can be learned from feedback."""
        return not self.validities_shown and self.has_feedback and self.cues.ranks_by_validity

    def experience_in(self, session: Session) -> SessionExperience | None:
        """Return what follows the person's experience through this task's session, if they learn from it."""
        return SessionExperience(session) if self.learns_validities else None

    @property
    def validities(self) -> Validities:
        """How the person can know the validities."""
        if not self.learns_validities:
            return Validities.KNOWN
        return Validities.CHANGING if self.validity_changes else Validities.LEARNED

    @cached_property
    def has_gambles(self) -> bool:
        """Whether the options are gambles. Weights that are set aside for others are no probabilities."""
        cues = self.cues.definitions
        has_probabilities = has_probability_cues(cues) or self.cues.weighting is Weights.BY_TRIAL
        return has_probabilities and are_gambles(cues, self.items)

    @property
    def strategies(self) -> dict[str, Strategy]:
        """The built-in strategies that suit these options, and then the researcher's, by name."""
        return strategies_by_name(self.user_strategies, for_gambles=self.has_gambles)

    @cached_property
    def chance(self) -> float:
        """A guess's probability for each option, rounded as `predictions` are so that the two are equal."""
        return round(1 / self.n_options, 12)

    @cached_property
    def boards(self) -> ItemBoards:
        """The items as arrays for the strategies. Tasks with the same items may share them."""
        # The options' positions seldom matter with two options: a row shows both at once, and many a table
        # calls the better one A.
        has_cutoffs = any(cue.cutoff is not None for cue in self.cues.definitions)
        has_screen = self.screen_order is not None or has_cutoffs
        positions_matter = self.n_options > 2 or self.is_cell_board or (has_screen and not self.has_clicks)
        return _cached_boards(self.cues, self.items, self.screen_order, positions_matter)

    @property
    def open_boards(self) -> BoardStates:
        """A board for each item, with every cue open."""
        return self.boards.all_open

    def item_index(self, item: Item) -> int:
        """Return the index in `items` of an item with these values, weights and costs."""
        return self.boards.item_index(item)

    def predictions(self, strategy: Strategy) -> ItemPredictions:
        """Return each option's probability on each item, under the strategy's default setting."""
        return self.boards.predictions(strategy)

    def discriminates(self, item: Item, cue: int) -> bool:
        """Return whether an item's options differ on a cue, by more than its tolerance."""
        return self.cues.definitions[cue].discriminates(item.values(cue))


def scored_slots(session: Session, *, with_training: bool = False) -> list[int]:
    """Return the slots that the protocol classifies and, `with_training`, those of finished training."""
    finished = {trial.slot for trial in session.trials} if with_training else set()
    slots = range(len(session.started.plan))
    return [slot for slot in slots if session.protocol.classifies(session.block_of(slot)) or slot in finished]


def _changes_in_session(session: Session, scored: Sequence[int]) -> tuple[int, ...]:
    """Return `Task.validity_changes`, given the scored slots. Those that a criterion skips do not count."""
    planned, finished = scored_slots(session), {trial.slot for trial in session.trials}
    played = [slot for slot in scored if slot in finished or slot in session.remaining_slots]
    return tuple(bisect_left(played, planned[before]) for before in changes_in_protocol(session.protocol))


def board_fields(item_boards: Sequence[TrialBoard]) -> dict[str, Any]:
    """Return the fields of a `Task` whose items have these boards."""
    boards = set(item_boards)
    regimes = {board.stopping for board in boards}
    limits_on_openings = [board.max_openings for board in boards]
    return {
        "stopping": max(regimes, key=list(Stopping).index, default=Stopping.FREE),  # the freest is the last
        "has_clicks": any(board.reveal.has_boxes for board in boards),
        "is_cell_board": any(board.reveal is Reveal.CELL for board in boards),
        "is_from_memory": {board.reveal for board in boards} == {Reveal.MEMORY},
        "max_openings": max(filter(None, limits_on_openings), default=None)
        if all(limits_on_openings)
        else None,
        "item_boards": tuple(item_boards) if len(boards) > 1 else (),
    }


@dataclass(frozen=True, eq=False)
class Participant:
    """One person's session: their task, their trials, and what else is known of them.

    Attributes:
        trials: the trials to score. `--trials` or `--by` may have narrowed them down.
        history: all finished trials, apart from `training`.
        training: the training trials, unless they were asked for and so are in `history`.
        practice: where validities are learned, the practice trials that had feedback. Otherwise none.
        source: the log or the trials table that they were read from.
        protocol: the protocol's name and version.
        excluded: the reasons why they do not count in group results. Empty if they count.
        session: the state at the end of their log, or None if they come from a table.
        columns: the further columns, such as an age.
        declared: those of their further columns, and of their trials', that the protocol names.
        levels: each factor's level, where `trials` have been narrowed down to those at these levels.
        min_trials: the number of trials that was stated for counting in group results, if any was.
        may_lack_trials: whether they come from a table from which trials may have been deleted.
    """

    id: str
    task: Task
    trials: tuple[Trial, ...]
    history: tuple[Trial, ...]
    source: Path
    condition: str = ""
    kind: SessionKind = SessionKind.REAL
    protocol: str = ""
    excluded: tuple[str, ...] = ()
    session: Session | None = None
    columns: ColumnValues = field(default_factory=dict)
    declared: Mapping[str, DeclaredColumn] = field(default_factory=dict)
    levels: Mapping[str, str] = field(default_factory=dict)
    min_trials: int | None = None
    training: tuple[Trial, ...] = ()
    practice: tuple[Trial, ...] = ()
    may_lack_trials: bool = False

    @classmethod
    def from_session(
        cls, session: Session, source: Path, weighting: Weights | None = None, *, with_training: bool = False
    ) -> "Participant":
        """Make the participant of a logged session. No exclusion rule is applied here."""
        logged = LoggedColumns(session)
        task = Task.from_session(session, weighting, with_training=with_training)
        experience = task.experience_in(session)
        trials = tuple(
            Trial.from_state(state, logged.trial_columns(state), experience) for state in session.trials
        )
        practice = map(Trial.from_state, session.practice_trials if experience else ())
        history, training = split_off_training(
            trials, with_training or session.protocol.analysis.with_training
        )
        return cls(
            id=session.started.participant,
            task=task,
            trials=history,
            history=history,
            training=training,
            practice=tuple(trial for trial in practice if trial.feedback),
            source=source,
            condition=session.protocol.condition,
            kind=session.started.kind,
            protocol=f"{session.protocol.name} {session.protocol.version}".strip(),
            session=session,
            columns=logged.participant_columns(),
            declared=logged.declared,
            min_trials=session.protocol.exclude.min_trials,
        )

    @property
    def fingerprint(self) -> str:
        """A short hash of their ID and their choices, which is the same in a log and in its export."""
        choices = [(trial.item.options, trial.choice) for trial in self.history]
        return hashlib.sha256(json.encode([self.id, choices])).hexdigest()[:12]

    @cached_property
    def question_versions(self) -> dict[str, str]:
        """For each question that has versions, the column with this person's answers: trust.v2 for trust."""
        columns = {}
        for column in self.declared:
            versioned = re.fullmatch(r"(?P<question>.+)\.v\d+", column)
            if not versioned:
                continue
            if column in self.columns or any(column in trial.columns for trial in self.history):
                columns[versioned["question"]] = column
        return columns

    @cached_property
    def trial_column_names(self) -> frozenset[str]:
        """The further columns in which any of their trials has a value."""
        return frozenset(name for trial in self.history for name in trial.columns)

    @property
    def chose_from_memory(self) -> bool:
        """Whether any of the trials to score showed only names."""
        return any(map(self.task.needs_retrieval, self.trials))

    @property
    def display_name(self) -> str:
        """The ID, with any `levels` in brackets, as a note names this participant."""
        return f"{self.id} ({', '.join(self.levels.values())})" if self.levels else self.id

    @property
    def first_trials_after_changes(self) -> list[int]:
        """The number of the first trial after each change of learned validities that the person reached."""
        reached = [before for before in self.task.validity_changes if before < len(self.history)]
        return [self.history[before].number for before in reached]

    def split_by_board(self) -> list["Participant"]:
        """Return the participant once for each board on which they have trials to score, with only those."""
        if not self.task.item_boards:
            return [self] if self.trials else []
        boards = dict.fromkeys(map(self.task.board_of, self.trials))
        return [self.with_trials(trial for trial in self.trials if trial.board == board) for board in boards]

    @property
    def all_trials(self) -> tuple[Trial, ...]:
        """The `history` and the `training` in the order of time, for exports and for models that remember."""
        if not self.training:
            return self.history
        return tuple(sorted((*self.training, *self.history), key=lambda trial: trial.number))

    def with_trials(self, trials: Iterable[Trial]) -> "Participant":
        """Return the participant with only these trials to score. A board that they share is the task's."""
        trials = tuple(trials)
        tasks = set(map(self.task.for_trial, trials))
        return replace(self, trials=trials, task=tasks.pop() if len(tasks) == 1 else self.task)

    def after_trials(self, count: int) -> "Participant":
        """Return the participant as they stood after `count` scored trials."""
        return replace(self, trials=self.trials[:count])


def split_off_training(
    trials: Sequence[Trial], is_training_scored: bool
) -> tuple[tuple[Trial, ...], tuple[Trial, ...]]:
    """Return a participant's `history` and their `training`, given all their trials."""
    if is_training_scored:
        return tuple(trials), ()
    history = tuple(trial for trial in trials if not trial.is_training)
    return history, tuple(trial for trial in trials if trial.is_training)


def item_key(item: Item) -> Hashable:
    """Return what identifies an item, whatever the order of its options on the screen."""
    return frozenset(item.options), item.weights


def protocol_name(person: Participant) -> str:
    """Return the name of a participant's protocol, without the fingerprint of its version."""
    return without_version(person.protocol)


def without_version(protocol: str) -> str:
    """Return a protocol's name, given its name and version."""
    return re.sub(r" [0-9a-f]{8}$", "", protocol)


def cue_column_keys(people: Iterable[Participant]) -> set[str]:
    """Return the names of all these people's cues, as they are written in columns such as a_price."""
    return {column_key(name) for person in people for name in person.task.cues.names}
