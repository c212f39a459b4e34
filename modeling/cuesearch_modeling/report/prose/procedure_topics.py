"""The topics of the Procedure paragraph. Each is a function from a block of a protocol to a clause."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from cuesearch_modeling.report.formatting import format_count, in_quotes, join_words
from cuesearch_shared.protocol.choice_keys import key_symbol
from cuesearch_shared.protocol.gambles import are_gambles, outcome_cues
from cuesearch_shared.protocol.schema import (
    Block,
    Board,
    Cue,
    OpeningMode,
    OptionsIn,
    Pay,
    Protocol,
    Reveal,
    Stopping,
)
from cuesearch_shared.session.earnings import exact_decimal, format_money, with_money_decimals

STOPPING_CLAUSES = {
    Stopping.FREE: "participants could choose at any time",
    Stopping.AFTER_FIRST: "participants could choose once a discriminating cue was open",
    Stopping.FORCED: "participants had to choose at the first discriminating cue",
}


class BlockInCondition(NamedTuple):
    """A block as it was in one condition."""

    protocol: Protocol
    block: Block

    @property
    def levels(self) -> dict[str, str]:
        """Its level of each factor, followed by its condition and its block."""
        places = {"condition": self.protocol.condition, "block": self.block.name}
        return self.protocol.levels | self.block.levels | places

    @property
    def board(self) -> Board:
        return self.protocol.board_of(self.block)

    @property
    def has_gambles(self) -> bool:
        return are_gambles(self.protocol.cues, self.block.items)

    @property
    def has_boxes(self) -> bool:
        return self.board.reveal.has_boxes

    @property
    def is_from_memory(self) -> bool:
        return self.board.reveal is Reveal.MEMORY


type Topic = Callable[[BlockInCondition], str]  # returns "" where there is nothing to say


def _consent(setting: BlockInCondition) -> str:
    has_form = setting.protocol.text.consent
    return "participants read a consent form, and took part only if they agreed to it" if has_form else ""


def _task(setting: BlockInCondition) -> str:
    protocol = setting.protocol
    labels = join_words([in_quotes(cue.label) for cue in protocol.cues])
    options = describe_options(protocol.option_count, protocol.cues, has_gambles=setting.has_gambles)
    return f"on each trial, participants chose {options} ({labels})"


def describe_options(count: int, cues: Sequence[Cue], *, has_gambles: bool) -> str:
    """Return words such as "between 2 options, described by 4 cues"."""
    preposition = "between" if count == 2 else "among"
    if not has_gambles:
        return f"{preposition} {count} options, described by {format_count(len(cues), 'cue')}"
    n_outcomes = len(outcome_cues(cues))
    if n_outcomes == 1:
        return f"{preposition} {count} gambles, each of which paid one amount or else nothing"
    are_own = any(cue.probability_of and not cue.is_shared for cue in cues)
    probabilities = "its own probabilities" if are_own else "the same probabilities as the others"
    return f"{preposition} {count} gambles, each with {n_outcomes} outcomes and {probabilities}"


def _phase(setting: BlockInCondition) -> str:
    block = setting.block
    clauses = ["the trials were training"] if block.training else []
    if block.criterion is not None:
        least = f"{block.repeats} to" if block.repeats > 1 else "up to"
        clauses.append(
            f"the {format_count(len(block.items), 'item')} were shown {least} {block.planned_repeats} times, "
            f"until at least {block.right_choices_needed} choices in one repeat were right"
        )
    return ", and ".join(clauses)


def _learning(setting: BlockInCondition) -> str:
    memory = setting.protocol.memory
    if memory is None:
        return ""
    return (
        f"before choosing from memory, participants learned the values of {len(memory.objects)} named "
        "objects, by picking each value from its cue's possible ones, with feedback, until at least "
        f"{memory.right_values_needed} of the {memory.value_count} were right in one repeat, or for "
        f"{memory.max_repeats} repeats at most"
    )


def _final_test(setting: BlockInCondition) -> str:
    memory = setting.protocol.memory
    has_test = memory is not None and memory.final_test
    return "after the last choice, all values were recalled once more, without feedback" if has_test else ""


def _layout(setting: BlockInCondition) -> str:
    if setting.is_from_memory:
        has_pictures = any(any(item.pictures) for item in setting.block.items)
        return f"a trial showed only the options' names{' and pictures' * has_pictures}, side by side"
    in_columns = setting.board.options_in is OptionsIn.COLUMNS
    for_option, for_cue = ("column", "row") if in_columns else ("row", "column")
    return f"the board had a {for_option} for each option and a {for_cue} for each cue"


def _shown_beside_cues(setting: BlockInCondition) -> str:
    board = setting.board
    if setting.has_gambles:
        return "each outcome was shown with its probability" if board.show_weights else ""
    has_validities = all(cue.validity is not None for cue in setting.protocol.cues)
    is_shown = {
        "validity": board.show_validities and has_validities,
        "discrimination rate": board.show_discrimination,
        "weight": board.show_weights,
    }
    shown = [name for name in is_shown if is_shown[name]]
    if setting.is_from_memory:
        return _cue_guide(setting.protocol.text.cue_guide, shown)
    on_board = "the cues were shown without validities or weights"
    if shown:
        on_board = f"each cue was shown with its {join_words(shown)}"
    guide = _cue_guide(setting.protocol.text.screen_guide, shown) if setting.protocol.has_screen_guide else ""
    return f"{guide}, and on the board {on_board}" if guide else on_board


def _cue_guide(wording: str, facts: Sequence[str]) -> str:
    """Return what the page before a block said of the cues, if it listed them."""
    if "{cue_list}" not in wording:
        return ""
    return f"a page before each block stated each cue's {join_words(['better value', *facts])}"


def _shuffling(setting: BlockInCondition) -> str:
    board = setting.board
    is_shuffled = {
        "the order of the cues": board.shuffle_rows,
        "the order of the trials": board.shuffle_trials and not setting.protocol.steering.adaptive_items,
        "the positions of the options": board.shuffle_sides,
    }
    shuffled = [name for name in is_shuffled if is_shuffled[name]]
    return f"we randomized {join_words(shuffled)}" if shuffled else ""


def _opening(setting: BlockInCondition) -> str:
    board = setting.board
    if setting.is_from_memory:
        return "the values had to be retrieved from memory"
    if not setting.has_boxes:
        return "all values were visible from the start"
    content = "one cue for all options" if board.reveal is Reveal.ROW else "one cue of one option"
    how = {
        OpeningMode.CLICK_STAY: "opened at a click and stayed open",
        OpeningMode.CLICK_CLOSE: "opened at a click and closed when the next was opened",
        OpeningMode.HOVER: f"opened once the pointer had rested on it for {board.hover_seconds:g} s, and "
        "closed when the pointer left",
    }
    return f"values were hidden in boxes; a box held {content}, and it {how[board.opening]}"


def _shared_boxes(setting: BlockInCondition) -> str:
    has_shared = any(cue.is_shared for cue in setting.protocol.cues)
    opens_cells = setting.board.reveal is Reveal.CELL
    return "a probability opened for all gambles at once" if has_shared and opens_cells else ""


def _stopping(setting: BlockInCondition) -> str:
    return STOPPING_CLAUSES[setting.board.stopping] if setting.has_boxes else ""


def _limit(setting: BlockInCondition) -> str:
    limit = setting.board.max_openings
    return f"a trial allowed {format_count(limit, 'opening')} at most" if limit and setting.has_boxes else ""


def _cost(setting: BlockInCondition) -> str:
    if not setting.has_boxes:
        return ""
    cue_costs = tuple(cue.cost for cue in setting.protocol.cues)
    by_item = {item.costs or cue_costs for item in setting.block.items}
    costs = {setting.block.rules.cue_cost + cost for item_costs in by_item for cost in item_costs}
    if costs == {0}:
        return "opening a box cost no points"
    if len(costs) == 1:
        return f"each opening cost {_points(max(costs))}"
    source = "the cue" if len(by_item) == 1 else "the cue and the trial"
    return f"an opening cost {min(costs):g} to {_points(max(costs))}, depending on {source}"


def _delay(setting: BlockInCondition) -> str:
    delays = {setting.block.rules.opening_delay_seconds + cue.delay_seconds for cue in setting.protocol.cues}
    if delays == {0} or not setting.has_boxes:
        return ""
    words = f"{max(delays):g} s after its box was opened"
    if len(delays) > 1:
        words = f"{min(delays):g} to {words}, depending on the cue"
    return f"a value appeared {words}"


def _deadline(setting: BlockInCondition) -> str:
    seconds = setting.block.rules.deadline_seconds
    if not seconds:
        return "there was no deadline"
    return f"the deadline was {seconds:g} s, after which a trial ended without a choice"


def _confidence(setting: BlockInCondition) -> str:
    ratings = setting.protocol.confidence_ratings
    if not ratings:
        return ""
    is_slider = setting.protocol.board.confidence_slider
    scale = f"slider from {ratings[0]}% to 100%" if is_slider else f"{len(ratings)}-point scale"
    return f"after each choice, participants rated their confidence on a {scale}"


def _trial_start(setting: BlockInCondition) -> str:
    rules = setting.block.rules
    steps = ["a start button that brought the pointer midway between the options"] * rules.start_button
    if rules.fixation_seconds:
        steps.append(f"a fixation cross for {rules.fixation_seconds:g} s")
    return f"each trial began with {', followed by '.join(steps)}" if steps else ""


def _keys(setting: BlockInCondition) -> str:
    keys = [key_symbol(key) for key in setting.protocol.board.choice_keys]
    return f"participants chose with the keys {join_words(keys)}, or by clicking a button" if keys else ""


def _feedback(setting: BlockInCondition) -> str:
    if setting.block.rules.play_gambles:
        told = (
            "told its outcome at once" if setting.block.rules.feedback else "not told its outcome at the time"
        )
        return f"each chosen gamble was played for points, and participants were {told}"
    if not any(item.correct for item in setting.block.items):
        return "no option was right or wrong"
    is_given = setting.block.rules.feedback
    return "participants were told whether each choice was right" if is_given else "there was no feedback"


def _payoff(setting: BlockInCondition) -> str:
    rules = setting.block.rules
    if not any(item.correct for item in setting.block.items):
        return ""
    clauses = [f"a right choice won {_points(rules.reward)}"] if rules.reward else []
    if rules.penalty:
        clauses.append(f"a wrong choice lost {_points(rules.penalty)}")
    return join_words(clauses)


def _preparation(setting: BlockInCondition) -> str:
    protocol = setting.protocol
    practice_trials = sum(block.trial_count for block in protocol.blocks if block.practice)
    steps = []
    if protocol.questions:
        steps.append(f"answered {format_count(len(protocol.questions), 'comprehension question')}")
    if levels := protocol.board.importance_levels:
        steps.append(f"rated each cue's importance on a {levels}-point scale")
    if practice_trials:
        steps.append(f"had {format_count(practice_trials, 'practice trial')}")
    if protocol.board.starting_points:
        steps.append(f"were given {_points(protocol.board.starting_points)}")
    return f"before the task, participants {join_words(steps)}" if steps else ""


def _pay(setting: BlockInCondition) -> str:
    pay = setting.protocol.pay
    if pay is None:
        return ""
    parts = [_money(pay.base, pay)] if pay.base or not pay.per_point else []
    if pay.per_point:
        parts.append(f"{_money(pay.per_point, pay)} for {_paid_points(setting, pay)}")
    words = f"pay was {' plus '.join(parts)}"
    if pay.round_up_to > 0.01:
        words += f", rounded up to a multiple of {_money(pay.round_up_to, pay)}"
    minimum_matters = pay.minimum > (0 if pay.per_point else pay.base)
    bounds = [f"at least {_money(pay.minimum, pay)}"] if minimum_matters else []
    if pay.maximum is not None:
        bounds.append(f"at most {_money(pay.maximum, pay)}")
    return f"{words}, and {join_words(bounds)}" if bounds else words


def _paid_points(setting: BlockInCondition, pay: Pay) -> str:
    """Return words for the points that were paid. The starting points count whichever trials are drawn."""
    if not pay.drawn_trials:
        return "each point"
    drawn = f"each point from {format_count(pay.drawn_trials, 'trial')} drawn at random"
    return f"each starting point and {drawn}" if setting.protocol.board.starting_points else drawn


# In the order of the paragraph.
TOPICS: tuple[Topic, ...] = (
    _consent,
    _learning,
    _task,
    _phase,
    _trial_start,
    _layout,
    _shown_beside_cues,
    _opening,
    _shared_boxes,
    _stopping,
    _limit,
    _cost,
    _delay,
    _keys,
    _deadline,
    _confidence,
    _feedback,
    _payoff,
    _final_test,
    _shuffling,
    _preparation,
    _pay,
)


def _points(amount: float) -> str:
    return "1 point" if amount == 1 else f"{amount:,.10g} points"


def _money(amount: float, pay: Pay) -> str:
    return format_money(with_money_decimals(exact_decimal(amount), pay), pay.currency)
