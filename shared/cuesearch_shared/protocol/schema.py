"""`Protocol` and its parts: one condition of a study, with every file read and every default filled in.

The first event of a log holds a `Protocol`, so a log needs nothing else to be replayed. The records that have
a table in `protocol.toml` have that table's keys as their fields, and the manual's list of keys is written
from their `Attributes`.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Annotated, Literal, NamedTuple, get_args

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from cuesearch_shared import limits
from cuesearch_shared.protocol.design import Design, design_cell_name
from cuesearch_shared.protocol.labels import DECISIVE
from cuesearch_shared.protocol.memory import Memory
from cuesearch_shared.protocol.number_format import NumberFormat, with_unit
from cuesearch_shared.protocol.pictures import Picture
from cuesearch_shared.protocol.questionnaire import QuestionnaireItem
from cuesearch_shared.protocol.texts import Texts

MAX_SECONDS = 3600  # of any delay, deadline or other duration

Number = Annotated[float, Meta(ge=-limits.MAX_MAGNITUDE, le=limits.MAX_MAGNITUDE)]
Amount = Annotated[float, Meta(ge=0, le=limits.MAX_MAGNITUDE)]
Share = Annotated[float, Meta(ge=0, le=1)]
Seconds = Annotated[float, Meta(ge=0, le=MAX_SECONDS)]
Count = Annotated[int, Meta(ge=1, le=limits.MAX_TRIALS)]
# An option's letter. In a trial, A is the first position on the screen.
Side = Literal["A", "B", "C", "D", "E", "F", "G", "H"]
OPTIONS: tuple[Side, ...] = get_args(Side)
# The letters as a table has them, once they are in lower case.
SIDE_WORDS: Mapping[str, Side] = {side.lower(): side for side in OPTIONS}

# Differences smaller than this share of a cue's range are rounding, not information.
ROUNDING_TOLERANCE = 1e-9
# Between the levels in the name of a condition or a block.
LEVEL_SEPARATOR = "+"


def other_side(side: Side) -> Side:
    """Return the other option of a pair."""
    return "B" if side == "A" else "A"


class Stopping(StrEnum):
    """When the participant may stop opening cues and choose.

    `FREE` is at any time. `AFTER_FIRST` is once an open cue has discriminated, or all are open. `FORCED` is
    the same, but nothing new can be opened then.
    """

    FORCED = "forced"
    AFTER_FIRST = "after-first"
    FREE = "free"

    def may_choose(self, *, discriminated: bool, all_open: bool) -> bool:
        return self is Stopping.FREE or discriminated or all_open

    def may_open(self, *, discriminated: bool) -> bool:
        return self is not Stopping.FORCED or not discriminated


class Reveal(StrEnum):
    """What one click uncovers: a cue for all options, or one cell. An `OPEN` board shows everything.

    From `MEMORY`, only the options' names are shown. Their values were learned before.
    """

    ROW = "row"
    CELL = "cell"
    OPEN = "open"
    MEMORY = "memory"

    @property
    def has_boxes(self) -> bool:
        """Whether there is anything to open, so that the search can be seen."""
        return self in {Reveal.ROW, Reveal.CELL}


class OpeningMode(StrEnum):
    """How a box opens, and whether it closes again."""

    CLICK_STAY = "click-stay"
    CLICK_CLOSE = "click-close"
    HOVER = "hover"

    @property
    def closes(self) -> bool:
        """Whether a box closes again, so that at most one is open."""
        return self is not OpeningMode.CLICK_STAY


class OptionsIn(StrEnum):
    """Whether each option is a column of the board or a row."""

    COLUMNS = "columns"
    ROWS = "rows"


class Weights(StrEnum):
    """Where a weighted sum gets the weights of the cues.

    The first three are computed from the validities. `COLUMN` is the column `weight` of the table of cues, or
    a participant's ratings. `BY_TRIAL` is each item's weights, and `INFERRED` leaves them to be estimated.
    """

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
    """One attribute of the options. Its range, `tolerance` and `cutoff` are in the cue's unit.

    Attributes:
        name, label: what the tables and the data call it, and what the board shows.
        validity: how often it favours the right option when it discriminates. None if that is not known.
        discrimination: the share of pairs of options on which it discriminates.
        weight: its importance, if the table of cues states one.
        minimum, maximum: the range by which a weighted sum scales its values.
        tolerance: the largest difference that does not discriminate.
        binary, label_0, label_1: whether its only values are 0 and 1, and the words that show those.
        cost, delay_seconds: what opening it adds to a block's `cue_cost` and `opening_delay_seconds`.
        cutoff: the worst value that passes, for strategies that eliminate options.
        levels: ordered words. Where there are any, a value is the index of one of them.
        picture, level_pictures: the digests of the cue's picture and of each value's, or empty.
        probability_of: in a gamble, the name of the cue whose probability this one is. Otherwise empty.
        is_shared: whether it is a probability that all options share. Its cells then open together.
        number_format: the one format of all its numbers. Without it, each is as short as it can be.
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
    probability_of: str = ""
    is_shared: bool = False
    number_format: NumberFormat | None = None

    def value_text(self, value: float, text: Texts) -> str:
        """Return a value as the board shows it."""
        if self.levels:
            return self.levels[int(value)]
        if self.binary:
            return (self.label_1 or text.yes) if value else (self.label_0 or text.no)
        if self.number_format:
            return self.number_format.apply(value, self.unit, text)
        return with_unit(text.format_number(value), self.unit, text)

    def value_picture(self, value: float) -> str:
        """Return the digest of the picture that shows a value, or "" if there is none."""
        return self.level_pictures[int(value)] if self.level_pictures else ""

    def discriminates(self, values: Sequence[float]) -> bool:
        """Return whether the cue discriminates between any two of these values."""
        return max(values) - min(values) > self._largest_tie()

    def favours(self, a: float, b: float) -> int:
        """Return 1 if the value `a` is better than `b`, -1 if it is worse, and 0 if they count as equal."""
        if abs(a - b) <= self._largest_tie():
            return 0
        return 1 if (a > b) != self.lower_is_better else -1

    def _largest_tie(self) -> float:
        """Return the largest difference between two values that count as equal."""
        return self.tolerance + ROUNDING_TOLERANCE * (self.maximum - self.minimum)


class FurtherValue(NamedTuple):
    """An item's value in a further column of its table, such as its difficulty."""

    column: str
    value: str | Number


class Item(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The options of one trial.

    Attributes:
        options: for each option, a value for each cue, in the order of `Protocol.cues`.
        correct: the right option, or None if there is none.
        names, pictures: empty, or a name or a picture's digest for each option.
        weights, costs: one for each cue, where those change from trial to trial.
        columns: its further values, in the order of the columns' names. Participants never see them.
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
    columns: tuple[FurtherValue, ...] = ()

    @property
    def a(self) -> tuple[float, ...]:
        """The cue values of the first option."""
        return self.options[0]

    @property
    def b(self) -> tuple[float, ...]:
        """The cue values of the second option."""
        return self.options[1]

    @property
    def sides(self) -> tuple[Side, ...]:
        """The letters of the options."""
        return OPTIONS[: len(self.options)]

    def values(self, cue: int) -> tuple[float, ...]:
        """Return each option's value on the cue with this index."""
        return tuple([option[cue] for option in self.options])

    def option_name(self, option: int) -> str:
        """Return the name of the option with this index, or "" if it has none."""
        return self.names[option] if self.names else ""

    def option_picture(self, option: int) -> str:
        """Return the digest of the picture of the option with this index, or "" if it has none."""
        return self.pictures[option] if self.pictures else ""

    def reordered(self, order: Sequence[int]) -> "Item":
        """Return the item with its options rearranged, so that option `order[i]` comes at index `i`."""
        correct = None
        if self.correct is not None:
            correct = OPTIONS[order.index(OPTIONS.index(self.correct))]
        return replace(
            self,
            options=tuple(self.options[option] for option in order),
            correct=correct,
            names=tuple(self.names[option] for option in order) if self.names else (),
            pictures=tuple(self.pictures[option] for option in order) if self.pictures else (),
        )


def default_weights(cues: Sequence[Cue], items: Iterable[Item], *, rated: bool = False) -> Weights:
    """Return the weights that are used where nobody has chosen any: the first kind that the study has.

    `rated` says that each participant rates the importance of the cues.
    """
    if all(item.weights is not None for item in items):
        return Weights.BY_TRIAL
    if all(cue.validity is not None for cue in cues):
        return Weights.VALIDITY
    if rated or all(cue.weight is not None for cue in cues):
        return Weights.COLUMN
    return Weights.INFERRED


class Board(Struct, frozen=True, kw_only=True):
    """How the board looks and works. A block may change the keys on what opens and what is shown.

    Attributes:
        reveal: What one click shows. With `"row"` it shows a cue for all options, and with `"cell"` one
            option's value. With `"open"`, everything is in view from the start. With `"memory"`, the board
            shows only the names of objects that were learned before.
        stopping: When the participant may choose. With `"free"` they may choose at any time. With
            `"after-first"` they must first open a cue that discriminates, or all cues. `"forced"` is the
            same, but nothing more can be opened after that cue.
        opening: How boxes open. With `"click-stay"`, a clicked box stays open. With `"click-close"`, it
            closes when the next one opens. With `"hover"`, a box is open while the pointer is on it.
        hover_seconds: How long the pointer must rest on a box before it opens, with `opening = "hover"`.
        max_openings: The most openings that a trial allows. Opening a box again counts again, and costs
            again. By default there is no limit.
        options_in: Whether the options stand in `"columns"` or in `"rows"`.
        show_validities, show_discrimination: Whether each cue's validity and discrimination rate stand beside
            it. Neither is shown in a study without validities.
        show_weights: Whether each cue's weight stands beside it. If you do not set this key, weights are
            shown in two cases. One is that the items have columns `weight_<cue>`. The other is that the table
            of cues has a column `weight`, and the study has neither validities nor `importance_levels`.
        show_names: Whether the options are headed by their names, from the items' columns `name_a`, `name_b`
            and so on.
        importance_levels: Before the task, participants rate the importance of each cue on a scale with this
            many points, from 2 to 11. Their ratings then serve as the cues' weights.
        confidence_levels: After each choice, participants rate their confidence on a scale with this many
            points, from 2 to 9.
        confidence_slider: Whether participants rate their confidence on a slider, in place of
            `confidence_levels`. It runs from the chance of a guess, which is 50% with two options, to 100%.
        choice_keys: The keys on the keyboard that choose the options, from the first position on, such as
            `["F", "J"]`. Each is a letter, a digit, `"left"`, `"right"`, `"up"` or `"down"`, and is shown on
            its button. By default the keys are A, B and so on.
        shuffle_rows: Whether each participant gets the cues in a random order of their own.
        shuffle_trials: Whether the trials of each block come in a random order.
        shuffle_sides: Whether the options' positions on the screen are shuffled. The positions are balanced.
        starting_points: The points that a participant has at the start.
        font: The name of an installed font to use in place of Noto Sans.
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
    confidence_slider: bool = False
    choice_keys: tuple[str, ...] = ()


# The fields of `Board` that a block may change. The others hold for a whole session.
BLOCK_BOARD_KEYS = (
    "stopping",
    "reveal",
    "opening",
    "hover_seconds",
    "max_openings",
    "options_in",
    "show_validities",
    "show_discrimination",
    "show_weights",
    "show_names",
)


class TrialRules(Struct, frozen=True, kw_only=True):
    """Settings that a block may change.

    Attributes:
        feedback: Whether participants are told after each choice if it was right. A preference task has no
            right answers, and so no such feedback.
        feedback_seconds: How long the feedback is shown.
        reward: The points that a right choice wins.
        penalty: The points that a wrong choice loses. Write it as a positive number.
        play_gambles: Whether the chosen gamble is played, and its outcome added to the points. The feedback
            then shows that outcome.
        cue_cost: The points that each opening costs.
        opening_delay_seconds: How long a participant waits after a click before the value appears.
        deadline_seconds: The time limit of a trial. With 0 there is none. After a timeout, the trial's
            openings are kept and their costs are charged. It earns no reward or penalty, and is not counted
            as a guess.
        start_button: Whether each trial begins with a click on a button, which brings the pointer midway
            between the options.
        fixation_seconds: How long a fixation cross is shown before each board. With 0 there is no cross.
    """

    feedback: bool = True
    feedback_seconds: Seconds = 1.0
    cue_cost: Amount = 0.0
    opening_delay_seconds: Seconds = 0.0
    deadline_seconds: Seconds = 0.0
    reward: Amount = 0.0
    penalty: Amount = 0.0
    start_button: bool = False
    fixation_seconds: Seconds = 0.0
    play_gambles: bool = False


class Block(Struct, frozen=True, kw_only=True):
    """A run of trials under the same rules.

    Attributes:
        board: the whole board, if it is not the protocol's. Read it with `Protocol.board_of`.
        repeats: how often each item is shown. With a `criterion`, that is the least.
        criterion, max_repeats: the share of right choices in one repeat that ends the block, and the number
            of repeats after which it ends anyway.
        training: whether its trials are left out of analyses unless they are asked for.
        practice: whether it is the practice block, which comes first and is never modeled.
        introduction: a page that is shown before it.
        levels: its level of each factor that varies within people.
    """

    name: str
    items: Annotated[tuple[Item, ...], Meta(min_length=1, max_length=limits.MAX_ITEMS)]
    rules: TrialRules = field(default_factory=TrialRules)
    repeats: Count = 1
    practice: bool = False
    introduction: str = ""
    levels: dict[str, str] = field(default_factory=dict)
    board: Board | None = None
    training: bool = False
    criterion: Share | None = None
    max_repeats: Count | None = None

    @property
    def planned_repeats(self) -> int:
        """The most often that each item is shown."""
        return self.max_repeats or self.repeats

    @property
    def trial_count(self) -> int:
        """The most trials that the block can have."""
        return len(self.items) * self.planned_repeats

    @property
    def right_choices_needed(self) -> int:
        """The fewest right choices in one repeat that meet the criterion."""
        return math.ceil(round((self.criterion or 0.0) * len(self.items), 9))

    @property
    def names(self) -> list[str]:
        """The names by which a questionnaire may refer to this block. See `block_names`."""
        return block_names(self.name, self.levels)


def block_names(name: str, levels: dict[str, str]) -> list[str]:
    """Return the names by which a questionnaire may refer to a block.

    They are its whole name, such as "rushed+first", each of its levels, and the name of its `[[blocks]]`.
    """
    levels_prefix = "".join(level + LEVEL_SEPARATOR for level in levels.values())  # such as "rushed+"
    section_name = name.removeprefix(levels_prefix)
    return [name, *levels.values(), section_name]


class Question(Struct, frozen=True, kw_only=True):
    """A comprehension question, which follows the instructions.

    Attributes:
        text: The wording of the question.
        answers: A list of 2 to 6 answers to choose from.
        correct: The right answer, written exactly as in `answers`.
    """

    text: str
    answers: Annotated[tuple[str, ...], Meta(min_length=2, max_length=6)]
    correct: str


class Exclusion(Struct, frozen=True, kw_only=True):
    """The rules for who is left out of group results. A rule that is not set excludes nobody.

    Attributes:
        min_trials: Excludes people who finished fewer trials than this. A timeout counts as finished. Without
            this key, everyone who did not finish the session's trials is excluded.
        min_median_seconds: Excludes people whose median response time is shorter than this. A timeout counts
            as slower than any choice.
        min_accuracy: Excludes people whose share of right choices is below this, such as 0.55. Timeouts are
            not counted.
        max_timeout_share: Excludes people who timed out on more than this share of their trials.
        max_blind_share: Excludes people who chose blindly on more than this share of their trials. A choice
            is blind if no discriminating cue was open.
        max_wrong_answers: Excludes people who gave more wrong answers than this to the comprehension
            questions.
        missed_criterion: Whether to exclude people who used up the `max_repeats` of a block or of `[memory]`
            without reaching its `criterion`.
        max_focus_losses: Excludes online participants who went to another tab or program during trials more
            often than this.
        max_untimed_share: Excludes people whose times are unknown on more than this share of their trials. A
            trial's times are unknown if it was interrupted, or if the browser's clock could not be trusted.
    """

    min_trials: Count | None = None
    min_accuracy: Share | None = None
    max_blind_share: Share | None = None
    max_timeout_share: Share | None = None
    min_median_seconds: Seconds | None = None
    max_wrong_answers: Annotated[int, Meta(ge=0)] | None = None
    missed_criterion: bool = False
    max_focus_losses: Annotated[int, Meta(ge=0)] | None = None
    max_untimed_share: Share | None = None


class Steering(Struct, frozen=True, kw_only=True):
    """What the live classification may change in a session. By default it changes nothing.

    Attributes:
        adaptive_items: Whether the next trial gets the block's item that says most about this person's
            strategy.
        between: The strategies that adaptive items should tell apart, such as `["ttb", "wadd"]`. By default
            that is all of them.
        stop_when_sure: Ends the trials as soon as one strategy has this probability. It must be at least 0.9.
        minimum_trials: The number of trials that must be done before `stop_when_sure` can end them.
        show_strategy: Whether participants are told at the end which strategy they used.
    """

    adaptive_items: bool = False
    between: tuple[str, ...] = ()
    stop_when_sure: Annotated[float, Meta(ge=DECISIVE, lt=1)] | None = None
    minimum_trials: Count = 10
    show_strategy: bool = False

    @property
    def changes_trials(self) -> bool:
        """Whether the classification decides which trials are shown."""
        return self.adaptive_items or self.stop_when_sure is not None

    @property
    def needs_classification(self) -> bool:
        return self.changes_trials or self.show_strategy


class Analysis(Struct, frozen=True, kw_only=True):
    """How the study's sessions are modeled, live and by default offline.

    Attributes:
        weights: Where the weighted sum gets the weights of the cues. `"by-trial"` takes the items' columns
            `weight_<cue>`. `"validity"` takes the validities. `"weight"` takes the cues' column `weight`, or
            each participant's ratings of importance. `"inferred"` states no weights, and leaves them to be
            estimated for each person. The default is the first of these four that the study has. You can also
            choose `"log-odds"` for the log odds of the validities, or `"chance-corrected"` for the validities
            minus 0.5.
        among: The only strategies that people are classified as, such as `["ttb", "wadd", "guess"]`.
            Someone with another strategy gets the most similar of them or, if none fits, "none of these". By
            default all strategies are allowed.
        with_training: Whether the trials of training blocks are classified and analysed too.
    """

    weights: Weights | None = None
    among: tuple[str, ...] = ()
    with_training: bool = False


class Pay(Struct, frozen=True, kw_only=True):
    """The rules by which points become money. session/earnings.py applies them.

    Attributes:
        currency: The name or sign of the currency, such as `"EUR"` or `"£"`.
        base: The amount that is paid for taking part.
        per_point: The amount that is added for each point.
        round_up_to: The sum is rounded up to a multiple of this amount. With 0 it is not rounded.
        minimum, maximum: The least and the most that anyone is paid. They are applied after the rounding.
            If `[online]` names a panel's `id_parameter` or `completed`, nobody gets less than the `base`.
        drawn_trials: Only this many trials count towards pay, and they are drawn at random. By default all
            trials count.
    """

    currency: str = ""
    base: Amount = 0.0
    per_point: Amount = 0.0
    minimum: Amount = 0.0
    maximum: Amount | None = None
    round_up_to: Amount = 0.01
    drawn_trials: Count | None = None


class Protocol(Struct, frozen=True, kw_only=True):
    """One condition of a study, with everything that is needed to run or replay a session.

    Attributes:
        blocks: in the order in which they were written. `positions` says when each comes.
        version: a fingerprint of all of the study's conditions, which changes with any edit that matters.
        format: 3 if `protocol.toml` says so. Otherwise 2, since formats 1 and 2 and a file that names none
            are read alike.
        note: the author's remark on the study.
        questions, questionnaire: the comprehension questions, and those whose answers become data.
        instruction_pictures: empty, or a picture's digest or "" for each page of the instructions.
        pictures: every picture's bytes. In a log this is empty, since they have separate events.
        memory: what is learned by heart, if some block is done from memory.
        has_screen_guide: whether this condition has blocks with values on the screen, in a study that also
            has choices from memory. A page before those blocks then names the cues' better values too.
        levels: the condition's level of each factor that varies between people.
        order: the name of one of `design.orders`, once `design_cell_protocols` has given one.
    """

    name: str
    cues: Annotated[tuple[Cue, ...], Meta(min_length=limits.MIN_CUES, max_length=limits.MAX_CUES)]
    blocks: Annotated[tuple[Block, ...], Meta(min_length=1, max_length=limits.MAX_BLOCKS + 1)]
    version: str = ""
    format: Literal[2, 3] = 2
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
    memory: Memory | None = None
    has_screen_guide: bool = False

    @property
    def has_format_3_defaults(self) -> bool:
        """Whether participants get the standard wording and layout that came with format 3.

        A study that began before then must go on looking the same. A key that its author sets works in any
        format.
        """
        return self.format >= 3

    @property
    def design_cell(self) -> str:
        """The name of this condition with this order. It is empty in a study with only one design cell."""
        return design_cell_name(self.condition, self.order)

    @property
    def design_cells(self) -> list[str]:
        """The names of all of the study's design cells. An older log knows only the one it is in."""
        conditions = self.design.conditions or [self.condition]
        return [
            design_cell_name(condition, order)
            for condition in conditions
            for order in self.design.order_names
        ]

    @property
    def positions(self) -> list[int]:
        """When each block comes, from 1. Practice has 0, and interleaved blocks share a position."""
        ordered = next((order.positions for order in self.design.orders if order.name == self.order), None)
        as_written = range(1, len(self.blocks) + 1)
        main_positions = iter(ordered or as_written)
        return [0 if block.practice else next(main_positions) for block in self.blocks]

    @property
    def sides(self) -> tuple[Side, ...]:
        """The letters of the options, which are the same in all trials."""
        return self.blocks[0].items[0].sides

    @property
    def option_count(self) -> int:
        return len(self.sides)

    @property
    def confidence_ratings(self) -> range:
        """The ratings of confidence that can be given: levels from 1, the slider's percentages, or none."""
        if self.board.confidence_slider:
            return range(round(100 / self.option_count), 101)
        return range(1, self.board.confidence_levels + 1)

    @property
    def main_blocks(self) -> list[Block]:
        """The blocks apart from practice. Training blocks are among them."""
        return [block for block in self.blocks if not block.practice]

    @property
    def classified_blocks(self) -> list[Block]:
        """The blocks whose trials are classified."""
        return [block for block in self.blocks if self.classifies(block)]

    @property
    def boards(self) -> list[Board]:
        """Each board that some block has, once."""
        return list(dict.fromkeys(map(self.board_of, self.blocks)))

    @property
    def classified_boards(self) -> list[Board]:
        """Each board of the blocks that are classified, once."""
        return list(dict.fromkeys(map(self.board_of, self.classified_blocks)))

    @property
    def main_items(self) -> list[Item]:
        """The items of all blocks but practice, without the blocks' repeats."""
        return [item for block in self.main_blocks for item in block.items]

    @property
    def main_trial_count(self) -> int:
        """The most trials in a session, apart from practice."""
        return sum(block.trial_count for block in self.main_blocks)

    @property
    def has_feedback(self) -> bool:
        """Whether the right answer is shown after any trial."""
        return any(
            block.rules.feedback and any(item.correct for item in block.items) for block in self.blocks
        )

    @property
    def has_learned_validities(self) -> bool:
        """Whether validities rank the cues, are hidden in classified trials, and can be learned."""
        rank_the_cues = self.cues[0].validity is not None and self.weighting is not Weights.BY_TRIAL
        are_shown = any(board.show_validities for board in self.classified_boards)
        return rank_the_cues and self.has_feedback and not are_shown

    @property
    def weighting(self) -> Weights:
        """The weights in use: those that `analysis` chooses, or else the default for this study."""
        rated = self.board.importance_levels > 0
        return self.analysis.weights or default_weights(self.cues, self.main_items, rated=rated)

    @property
    def picture_digests(self) -> set[str]:
        """The digest of every picture that a participant may see."""
        digests = set(self.instruction_pictures)
        for cue in self.cues:
            digests.update([cue.picture, *cue.level_pictures])
        for block in self.blocks:
            digests.update(digest for item in block.items for digest in item.pictures)
        if self.memory:
            digests.update(one.picture for one in self.memory.objects)
        return digests - {""}

    def board_of(self, block: Block) -> Board:
        """Return the board of a block's trials."""
        return block.board or self.board

    def classifies(self, block: Block) -> bool:
        """Return whether a block's trials are classified: never practice, and training only if asked for."""
        return not block.practice and (self.analysis.with_training or not block.training)


def design_cell_protocols(conditions: Iterable[Protocol]) -> list[Protocol]:
    """Return a protocol for each design cell, that is, for each condition in each order.

    A protocol that already has an order keeps it.
    """
    protocols: list[Protocol] = []
    for protocol in conditions:
        orders = [protocol.order] if protocol.order else protocol.design.order_names
        protocols.extend(replace(protocol, order=order) for order in orders)
    return protocols
