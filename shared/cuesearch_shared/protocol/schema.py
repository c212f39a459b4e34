"""A study as one participant meets it: every file read, every default filled in, one condition chosen.

The first event of a log holds a `Protocol`, so a log needs nothing else to be replayed.
"""

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from cuesearch_shared import limits
from cuesearch_shared.protocol.design import Design, design_cell_name
from cuesearch_shared.protocol.labels import DECISIVE
from cuesearch_shared.protocol.pictures import Picture
from cuesearch_shared.protocol.questionnaire import QuestionnaireItem
from cuesearch_shared.protocol.texts import Texts

Number = Annotated[float, Meta(ge=-limits.MAX_MAGNITUDE, le=limits.MAX_MAGNITUDE)]
Amount = Annotated[float, Meta(ge=0, le=limits.MAX_MAGNITUDE)]
Share = Annotated[float, Meta(ge=0, le=1)]
Seconds = Annotated[float, Meta(ge=0, le=3600)]
Count = Annotated[int, Meta(ge=1, le=limits.MAX_TRIALS)]
Side = Literal["A", "B", "C", "D", "E", "F", "G", "H"]
OPTIONS: tuple[Side, ...] = get_args(Side)
SIDE_WORDS: Mapping[str, Side] = {side.lower(): side for side in OPTIONS}

# Differences smaller than this share of a cue's range are rounding, not information.
ROUNDING_TOLERANCE = 1e-9
# Between the levels in the name of a condition or a block.
LEVEL_SEPARATOR = "+"


def other_side(side: Side) -> Side:
    """In a pair."""
    return "B" if side == "A" else "A"


class Stopping(StrEnum):
    """When the participant may stop opening cues and choose."""

    FORCED = "forced"
    AFTER_FIRST = "after-first"
    FREE = "free"

    def may_choose(self, *, discriminated: bool, all_open: bool) -> bool:
        return self is Stopping.FREE or discriminated or all_open

    def may_open(self, *, discriminated: bool) -> bool:
        return self is not Stopping.FORCED or not discriminated


class Reveal(StrEnum):
    """What one click uncovers."""

    ROW = "row"
    CELL = "cell"
    OPEN = "open"


class OpeningMode(StrEnum):
    """How a box opens, and whether it closes again."""

    CLICK_STAY = "click-stay"
    CLICK_CLOSE = "click-close"
    HOVER = "hover"

    @property
    def closes(self) -> bool:
        return self is not OpeningMode.CLICK_STAY


class OptionsIn(StrEnum):
    COLUMNS = "columns"
    ROWS = "rows"


class Weights(StrEnum):
    """How a weighted sum weighs the cues."""

    VALIDITY = "validity"
    LOG_ODDS = "log-odds"
    CHANCE_CORRECTED = "chance-corrected"
    COLUMN = "weight"
    BY_TRIAL = "by-trial"
    INFERRED = "inferred"

    @property
    def needs_validities(self) -> bool:
        return self in {Weights.VALIDITY, Weights.LOG_ODDS, Weights.CHANCE_CORRECTED}


class Cue(Struct, frozen=True, kw_only=True):
    """One attribute of the options. Its range, `tolerance` and `cutoff` are in the cue's own units.

    Where it has `levels`, a value is the index of one of those words. Pictures are named by their digests.
    """

    name: str
    label: str
    validity: Share | None
    discrimination: Share
    weight: Number | None = None
    minimum: Number = 0.0
    maximum: Number = 1.0
    lower_is_better: bool = False
    tolerance: Amount = 0.0
    binary: bool = True
    label_0: str = ""
    label_1: str = ""
    unit: str = ""
    cost: Amount = 0.0
    delay_seconds: Seconds = 0.0
    cutoff: Number | None = None
    levels: tuple[str, ...] = ()
    picture: str = ""
    level_pictures: tuple[str, ...] = ()

    def value_text(self, value: float, text: Texts) -> str:
        """A value as the board shows it."""
        if self.levels:
            return self.levels[int(value)]
        if self.binary:
            return (self.label_1 or text.yes) if value else (self.label_0 or text.no)
        return f"{text.format_number(value)} {self.unit}".rstrip()

    def value_picture(self, value: float) -> str:
        return self.level_pictures[int(value)] if self.level_pictures else ""

    def differs(self, values: Sequence[float]) -> bool:
        """Whether the cue tells any two of these values apart."""
        return self.favours(max(values), min(values)) != 0

    def favours(self, a: float, b: float) -> int:
        """1 where the cue speaks for A, -1 for B, and 0 where it does not discriminate."""
        if abs(a - b) <= self.tolerance + ROUNDING_TOLERANCE * (self.maximum - self.minimum):
            return 0
        return 1 if (a > b) != self.lower_is_better else -1


class Item(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The options of one trial, each with a value for each cue, in the order of `Protocol.cues`.

    `names` and `pictures` are empty, or have an entry for each option. `weights` and `costs` have one for
    each cue, where those change from trial to trial.
    """

    name: str
    options: Annotated[
        tuple[tuple[Number, ...], ...], Meta(min_length=limits.MIN_OPTIONS, max_length=limits.MAX_OPTIONS)
    ]
    correct: Side | None = None
    names: tuple[str, ...] = ()
    pictures: tuple[str, ...] = ()
    weights: tuple[Number, ...] | None = None
    costs: tuple[Amount, ...] | None = None

    @property
    def a(self) -> tuple[float, ...]:
        return self.options[0]

    @property
    def b(self) -> tuple[float, ...]:
        return self.options[1]

    @property
    def sides(self) -> tuple[Side, ...]:
        return OPTIONS[: len(self.options)]

    def values(self, cue: int) -> tuple[float, ...]:
        """One cue's value for each option."""
        return tuple([option[cue] for option in self.options])

    def option_name(self, place: int) -> str:
        return self.names[place] if self.names else ""

    def option_picture(self, place: int) -> str:
        return self.pictures[place] if self.pictures else ""

    def reordered(self, order: Sequence[int]) -> "Item":
        """`order` has, for each place, the option that goes there."""
        return Item(
            name=self.name,
            options=tuple(self.options[option] for option in order),
            correct=self.correct and OPTIONS[order.index(OPTIONS.index(self.correct))],
            names=self.names and tuple(self.names[option] for option in order),
            pictures=self.pictures and tuple(self.pictures[option] for option in order),
            weights=self.weights,
            costs=self.costs,
        )


def default_weights(cues: Sequence[Cue], items: Iterable[Item], *, rated: bool = False) -> Weights:
    """The weights in use where nobody has chosen any. `rated` says that the participant gives them."""
    if all(item.weights is not None for item in items):
        return Weights.BY_TRIAL
    if all(cue.validity is not None for cue in cues):
        return Weights.VALIDITY
    if rated or all(cue.weight is not None for cue in cues):
        return Weights.COLUMN
    return Weights.INFERRED


class Board(Struct, frozen=True, kw_only=True):
    """Settings that hold for a whole session.

    Attributes:
        stopping: choose at any time, or `after-first` discriminating cue; with `forced`, nothing new opens
            then.
        reveal: a box is a cue's `row` or one `cell`. An `open` board shows everything.
        opening: a box stays open, or closes at the next (`click-close`), or opens under the pointer
            (`hover`).
        hover_seconds: a shorter pass shows nothing.
        max_openings: in a trial. Reopening counts, and costs, again.
        options_in: options stand in `columns` or `rows`.
        show_validities, show_discrimination: where there are validities.
        show_weights: they are shown unasked for `weight_<cue>`, and for `weight` without validities or
            ratings.
        show_names: show the items' `name_a`, `name_b` and so on.
        importance_levels: 2 to 11 has each cue rated first. The ratings replace `weight`.
        confidence_levels: 2 to 9 asks for a rating after each choice.
        shuffle_rows, shuffle_trials, shuffle_sides: cues, each block's trials, and the options' places, in
            balance.
        starting_points: earnings begin here.
        font: an installed one, in place of Noto Sans.
    """

    stopping: Stopping = Stopping.FREE
    reveal: Reveal = Reveal.ROW
    show_validities: bool = True
    show_discrimination: bool = True
    show_names: bool = False
    shuffle_rows: bool = True
    shuffle_trials: bool = True
    shuffle_sides: bool = True
    starting_points: Number = 0.0
    confidence_levels: Annotated[int, Meta(ge=0, le=9)] = 0
    font: str = ""
    options_in: OptionsIn = OptionsIn.COLUMNS
    opening: OpeningMode = OpeningMode.CLICK_STAY
    hover_seconds: Seconds = 0.1
    max_openings: Count | None = None
    importance_levels: Annotated[int, Meta(ge=0, le=11)] = 0
    show_weights: bool = False


class TrialRules(Struct, frozen=True, kw_only=True):
    """Settings that a block may change.

    Attributes:
        feedback, feedback_seconds: say whether the choice was right, except in a preference task.
        reward, penalty: points for a right and a wrong choice.
        cue_cost, opening_delay_seconds: what each opening costs, in points and in time.
        deadline_seconds: 0 is none. A timeout keeps its clicks and costs, has no reward or penalty, and is
            never a guess.
    """

    feedback: bool = True
    feedback_seconds: Seconds = 1.0
    cue_cost: Amount = 0.0
    opening_delay_seconds: Seconds = 0.0
    deadline_seconds: Seconds = 0.0
    reward: Amount = 0.0
    penalty: Amount = 0.0


class Block(Struct, frozen=True, kw_only=True):
    """A run of trials. Practice is a block too, the first, and is never modeled.

    `levels` has its level of each factor that varies within people.
    """

    name: str
    items: Annotated[tuple[Item, ...], Meta(min_length=1, max_length=limits.MAX_ITEMS)]
    rules: TrialRules = field(default_factory=TrialRules)
    repeats: Count = 1
    practice: bool = False
    introduction: str = ""
    levels: dict[str, str] = field(default_factory=dict)

    @property
    def trial_count(self) -> int:
        return len(self.items) * self.repeats

    @property
    def names(self) -> list[str]:
        return block_names(self.name, self.levels)


def block_names(name: str, levels: dict[str, str]) -> list[str]:
    """What a block answers to: its whole name, each of its levels, and the name of its `[[blocks]]`."""
    own = name.removeprefix(LEVEL_SEPARATOR.join(levels.values()) + LEVEL_SEPARATOR) if levels else name
    return [name, *levels.values(), own]


class Question(Struct, frozen=True, kw_only=True):
    """It follows the instructions.

    Attributes:
        text, answers, correct: a comprehension question with 2 to 6 answers, asked until it is answered
            rightly.
    """

    text: str
    answers: Annotated[tuple[str, ...], Meta(min_length=2, max_length=6)]
    correct: str


class Exclusion(Struct, frozen=True, kw_only=True):
    """Who is left out of group results. A rule that is not set excludes nobody.

    Attributes:
        min_trials, min_median_seconds: finished trials, timeouts included; response time.
        min_accuracy, max_timeout_share, max_blind_share: from 0 to 1.
        max_wrong_answers: wrong answers to comprehension questions.
    """

    min_trials: Count | None = None
    min_accuracy: Share | None = None
    max_blind_share: Share | None = None
    max_timeout_share: Share | None = None
    min_median_seconds: Seconds | None = None
    max_wrong_answers: Annotated[int, Meta(ge=0)] | None = None


class Steering(Struct, frozen=True, kw_only=True):
    """What the live classification may change in a session. By default, nothing.

    Attributes:
        adaptive_items, between: show the block's most telling item next, perhaps for just `["ttb", "wadd"]`.
        stop_when_sure, minimum_trials: end once a strategy has this probability, from 0.9.
        show_strategy: tell participants theirs at the end.
    """

    adaptive_items: bool = False
    between: tuple[str, ...] = ()
    stop_when_sure: Annotated[float, Meta(ge=DECISIVE, lt=1)] | None = None
    minimum_trials: Count = 10
    show_strategy: bool = False

    @property
    def changes_trials(self) -> bool:
        return self.adaptive_items or self.stop_when_sure is not None

    @property
    def needs_classification(self) -> bool:
        return self.changes_trials or self.show_strategy


class Analysis(Struct, frozen=True, kw_only=True):
    """How the study's sessions are modeled, live and by default offline.

    Attributes:
        weights: of the weighted sum: `by-trial`, `validity`, `weight`, `inferred`, `log-odds` or
            `chance-corrected`. By default, the first that the study has.
    """

    weights: Weights | None = None


class Pay(Struct, frozen=True, kw_only=True):
    """Points become money, as pay.py has it.

    Attributes:
        currency, base, per_point: pay is base + per_point × points.
        round_up_to, minimum, maximum: it is rounded up, unless that is 0, and then held between the bounds.
        drawn_trials: only so many random trials count.
    """

    currency: str = ""
    base: Amount = 0.0
    per_point: Amount = 0.0
    minimum: Amount = 0.0
    maximum: Amount | None = None
    round_up_to: Amount = 0.01
    drawn_trials: Count | None = None


class Protocol(Struct, frozen=True, kw_only=True):
    """`version` is a fingerprint of all of the study's conditions: it changes with any edit that matters.

    `instruction_pictures` is empty, or has an entry for each page. In a log `pictures` is empty, since they
    have events of their own.

    `levels` has the condition's level of each factor that varies between people. `blocks` are as they were
    written; `order` names the one of `design.orders` in which they come, once `cells_of` has given one.
    """

    name: str
    cues: Annotated[tuple[Cue, ...], Meta(min_length=limits.MIN_CUES, max_length=limits.MAX_CUES)]
    blocks: Annotated[tuple[Block, ...], Meta(min_length=1, max_length=limits.MAX_BLOCKS + 1)]
    version: str = ""
    note: str = ""
    condition: str = ""
    board: Board = field(default_factory=Board)
    text: Texts = field(default_factory=Texts)
    questions: tuple[Question, ...] = ()
    exclude: Exclusion = field(default_factory=Exclusion)
    steering: Steering = field(default_factory=Steering)
    analysis: Analysis = field(default_factory=Analysis)
    instruction_pictures: tuple[str, ...] = ()
    pictures: tuple[Picture, ...] = ()
    design: Design = field(default_factory=Design)
    levels: dict[str, str] = field(default_factory=dict)
    order: str = ""
    questionnaire: Annotated[tuple[QuestionnaireItem, ...], Meta(max_length=limits.MAX_QUESTIONS)] = ()
    pay: Pay | None = None

    @property
    def design_cell(self) -> str:
        """Empty in a study that has only one."""
        return design_cell_name(self.condition, self.order)

    @property
    def design_cells(self) -> list[str]:
        """All of the study's. An older log knows only of its own."""
        conditions = self.design.conditions or [self.condition]
        return [
            design_cell_name(condition, order)
            for condition in conditions
            for order in self.design.order_names
        ]

    @property
    def positions(self) -> list[int]:
        """When each block comes, from 1. Practice has 0, and interleaved blocks share a position."""
        given = next((order.positions for order in self.design.orders if order.name == self.order), None)
        main = iter(given or range(1, len(self.blocks) + 1))
        return [0 if block.practice else next(main) for block in self.blocks]

    @property
    def sides(self) -> tuple[Side, ...]:
        return self.blocks[0].items[0].sides

    @property
    def option_count(self) -> int:
        return len(self.sides)

    @property
    def main_items(self) -> list[Item]:
        return [item for block in self.blocks if not block.practice for item in block.items]

    @property
    def main_trial_count(self) -> int:
        return sum(block.trial_count for block in self.blocks if not block.practice)

    @property
    def weighting(self) -> Weights:
        rated = self.board.importance_levels > 0
        return self.analysis.weights or default_weights(self.cues, self.main_items, rated=rated)

    @property
    def picture_digests(self) -> set[str]:
        """Every picture that a participant may see."""
        digests = set(self.instruction_pictures)
        for cue in self.cues:
            digests.update([cue.picture, *cue.level_pictures])
        for block in self.blocks:
            digests.update(digest for item in block.items for digest in item.pictures)
        return digests - {""}


def design_cell_protocols(conditions: Iterable[Protocol]) -> list[Protocol]:
    """A protocol for each cell: each condition in each order. One that has its order keeps it."""
    return [
        replace(protocol, order=order)
        for protocol in conditions
        for order in ([protocol.order] if protocol.order else protocol.design.order_names)
    ]
