"""One participant as the models see them, wherever the data came from."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

from cuesearch_modeling.data.boards import ItemBoards, ItemPredictions, shared_boards
from cuesearch_modeling.data.columns import ColumnValues, DeclaredColumn
from cuesearch_modeling.data.logged_columns import LoggedColumns
from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.protocol.schema import OPTIONS, Item, Reveal, Side, Stopping, Weights
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.session.trial_state import TrialState
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.cue_arrays import CueArrays, cached_cue_arrays
from cuesearch_shared.strategies.decisions import TrialDecisions
from cuesearch_shared.strategies.strategy import Strategy


@dataclass(frozen=True, slots=True)
class CellOpening:
    """One look at a cell. `option` is its place on the screen, and `seconds` how long the look lasted."""

    option: int
    cue: int
    seconds: float | None = None


@dataclass(frozen=True, slots=True)
class RowOpening:
    """One look at a cue's values for all options."""

    cue: int
    seconds: float | None = None


@dataclass(frozen=True)
class Trial:
    """A finished trial. `choice` is None after a timeout.

    `searched` holds the opened cues' indexes in click order, or is None where clicks are not known; then
    `n_searched` may still count them. `predictions` has each option's probability under each strategy that a
    table supplies as a column. `columns` are the further ones, such as its block.

    A cell board has `openings`, and a row board `row_openings`: every one in order, repeats included. On a
    cell board a cue counts as searched when its last cell opens.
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
    columns: ColumnValues = field(default_factory=dict, compare=False)

    @property
    def first_openings(self) -> tuple[tuple[int, int], ...] | None:
        """Each opened cell once, as (option, cue)."""
        if self.openings is None:
            return None
        return tuple(dict.fromkeys((opening.option, opening.cue) for opening in self.openings))

    @property
    def n_openings(self) -> int | None:
        """What a limit on openings counts."""
        every = self.row_openings if self.openings is None else self.openings
        return self.n_searched if every is None else len(every)

    @property
    def right(self) -> bool | None:
        return None if self.choice is None or self.item.correct is None else self.choice == self.item.correct

    @property
    def choice_index(self) -> int | None:
        """The place of the option that was chosen."""
        return None if self.choice is None else OPTIONS.index(self.choice)

    @property
    def is_informative(self) -> bool:
        """It has a choice among options that differ, if only within the cues' tolerances."""
        return self.choice is not None and len(set(self.item.options)) > 1

    @classmethod
    def from_state(cls, state: TrialState) -> "Trial":
        reveal = state.protocol.board.reveal
        clicks = reveal is not Reveal.OPEN
        cells = (
            CellOpening(OPTIONS.index(o.side), o.cue, o.duration_seconds) for o in state.openings if o.side
        )
        rows = (RowOpening(opening.cue, opening.duration_seconds) for opening in state.openings)
        return cls(
            number=state.number,
            item=state.item,
            choice=state.choice,
            searched=tuple(state.searched) if clicks else None,
            n_searched=len(state.searched) if clicks else None,
            feedback=state.block.rules.feedback
            and state.is_correct is not None,  # a timeout is not told the answer
            response_seconds=state.response_seconds,
            openings=tuple(cells) if reveal is Reveal.CELL else None,
            row_openings=tuple(rows) if reveal is Reveal.ROW else None,
        )


@dataclass(frozen=True, eq=False)
class Task:
    """What a participant faced, as far as it is known before the first trial.

    `items` are all those of the design as shown, and `rows` the cues' indexes from the top of the screen
    down. `own_strategies` are the researcher's, which the classification has beside the built-in ones.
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

    def __post_init__(self) -> None:
        if self.cues.weighting is Weights.BY_TRIAL and any(item.weights is None for item in self.items):
            raise CuesearchError("The weights 'by-trial' need the columns weight_<cue> for every trial.")

    @property
    def n_options(self) -> int:
        return len(self.items[0].options) if self.items else limits.MIN_OPTIONS

    def with_weights(self, weighting: Weights) -> "Task":
        return replace(self, cues=cached_cue_arrays(self.cues.definitions, weighting))

    @cached_property
    def boards(self) -> ItemBoards:
        # Of two options, a row shows both at once, and many a table calls the better one A.
        has_screen = self.screen_order is not None or any(
            cue.cutoff is not None for cue in self.cues.definitions
        )
        places_matter = self.n_options > 2 or self.is_cell_board or (has_screen and not self.has_clicks)
        return shared_boards(self.cues, self.items, self.screen_order, places_matter)

    @property
    def open_boards(self) -> BoardStates:
        """The items, with every cue open."""
        return self.boards.all_open

    def item_index(self, item: Item) -> int:
        """Where the design has an item with these values."""
        return self.boards.item_index(item)

    @cached_property
    def chance(self) -> float:
        """Rounded as `predictions` are, so that a strategy that guesses gives exactly this."""
        return round(1 / self.n_options, 12)

    def predictions(self, strategy: Strategy) -> ItemPredictions:
        """Under the strategy's plain setting."""
        return self.boards.predictions(strategy)

    @classmethod
    def from_session(cls, session: Session, weighting: Weights | None = None) -> "Task":
        protocol, started = session.protocol, session.started
        slots = [at for at, slot in enumerate(started.plan) if not protocol.blocks[slot.block].practice]
        return cls(
            cues=cached_cue_arrays(session.cues, weighting or session.weighting),
            items=tuple(map(session.item_as_shown, slots)),
            stopping=protocol.board.stopping,
            has_clicks=protocol.board.reveal is not Reveal.OPEN,
            screen_order=tuple(session.cue_index[name] for name in started.rows),
            validities_shown=protocol.board.show_validities,
            is_cell_board=protocol.board.reveal is Reveal.CELL,
            max_openings=protocol.board.max_openings,
        )


def cue_decisions(task: Task, trial: Trial) -> TrialDecisions:
    """About whole cues, even on a cell board."""
    at_limit = task.max_openings is not None and trial.n_openings == task.max_openings
    return _decisions(task, task.item_index(trial.item), trial.searched or (), trial.choice_index, at_limit)


def cell_decisions(task: Task, trial: Trial) -> TrialDecisions:
    place = task.item_index(trial.item)
    cells = [option * len(task.cues) + cue for option, cue in trial.first_openings or ()]
    at_limit = task.max_openings is not None and trial.n_openings == task.max_openings
    board = task.boards.as_cells.select(slice(place, place + 1))
    return TrialDecisions.from_clicks(board, task.stopping, cells, trial.choice_index, at_limit)


@lru_cache(maxsize=256)  # several models read each trial
def _decisions(
    task: Task, place: int, searched: tuple[int, ...], choice: int | None, at_limit: bool
) -> TrialDecisions:
    return TrialDecisions.from_clicks(
        task.open_boards.select(slice(place, place + 1)), task.stopping, searched, choice, at_limit
    )


@dataclass(frozen=True, eq=False)
class Participant:
    """`trials` are the ones to score. `history` has all of them, for models that remember.

    `protocol` is the protocol's name and version, `excluded` the exclusion rules that this person broke,
    and `session` the fold of the log, where there is one. `columns` are the further ones, such as an age, and
    `declared` says which of those and of the trials' the protocol names. `min_trials` is the number of trials
    that was stated for counting in group results, if any was.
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
    levels: Mapping[str, str] = field(default_factory=dict)  # by factor, if `trials` are only those at these
    min_trials: int | None = None

    @cached_property
    def question_versions(self) -> dict[str, str]:
        """Of each question that has versions, the column with this person's answers: trust.v2 for trust."""
        return {
            version[1]: name
            for name in self.declared
            if (version := re.fullmatch(r"(.+)\.v\d+", name))
            and (name in self.columns or any(name in trial.columns for trial in self.history))
        }

    @property
    def display_name(self) -> str:
        """Who this is, in a note."""
        return f"{self.id} ({', '.join(self.levels.values())})" if self.levels else self.id

    def after_trials(self, count: int) -> "Participant":
        """The participant as they stood after `count` scored trials."""
        return replace(self, trials=self.trials[:count])

    @classmethod
    def from_session(cls, session: Session, source: Path, weighting: Weights | None = None) -> "Participant":
        logged = LoggedColumns(session)
        trials = tuple(
            replace(Trial.from_state(state), columns=logged.trial_columns(state)) for state in session.trials
        )
        return cls(
            id=session.started.participant,
            task=Task.from_session(session, weighting),
            trials=trials,
            history=trials,
            source=source,
            condition=session.protocol.condition,
            kind=session.started.kind,
            protocol=f"{session.protocol.name} {session.protocol.version}".strip(),
            session=session,
            columns=logged.participant_columns(),
            declared=logged.declared,
            min_trials=session.protocol.exclude.min_trials,
        )


def protocol_name(person: Participant) -> str:
    return re.sub(r" [0-9a-f]{8}$", "", person.protocol)  # without the version's fingerprint
