"""Checking a protocol that loads: what it may still get wrong, and which strategies its items tell apart."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import binom

from cuesearch_modeling.data.validity_change import changes_in_protocol
from cuesearch_modeling.models.fit import NotApplicableError
from cuesearch_modeling.planning.block_validities import (
    cues_in_block,
    learning_notes,
    learning_warnings,
    validities_by_block,
)
from cuesearch_modeling.planning.separation import (
    choice_distance,
    equal_weights_prediction,
    pairwise_distances,
    probability_correct,
    strategy_predictions,
)
from cuesearch_shared.errors import quoted
from cuesearch_shared.loading.cue_tables.cue_table import CueTable, cue_statistics
from cuesearch_shared.protocol.gambles import are_gambles, has_probability_cues
from cuesearch_shared.protocol.memory import Memory
from cuesearch_shared.protocol.schema import (
    Analysis,
    Block,
    Board,
    Cue,
    Item,
    Protocol,
    Reveal,
    Stopping,
    Weights,
)
from cuesearch_shared.protocol.standard_texts import seems_translated, untranslated_keys
from cuesearch_shared.protocol.texts import Texts
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.built_in import is_user_strategy, strategies_by_name
from cuesearch_shared.strategies.cue_arrays import Array, cached_cue_arrays
from cuesearch_shared.strategies.rules.search import BY_BLEND
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.tables.numbers import format_number

# If two strategies differ on fewer trials, a slip or two decides which one a person seems to follow.
MIN_SEPARATING_TRIALS = 5
_OFTEN_BY_GUESSING = 0.2  # from this share of sessions on, a criterion says little

# For every two strategies, by their names: on how many trials their choices differ. A guess counts in part.
type _SeparatingTrials = dict[tuple[str, str], float]


@dataclass(frozen=True)
class ProtocolCheck:
    """What `cuesearch check` shows of one condition.

    Attributes:
        trials: the number of trials, apart from practice.
        cues: each cue's range, and its statistics as stated and as counted in the items.
        blocks: the validities in each block's items. It is empty if they are the same in all.
        strategies: each strategy's accuracy, and on how many trials it differs from each of the others.
        warnings: what is probably a mistake.
        notes: which strategies could not be predicted and why, and what stood in for unknown weights.
    """

    trials: int
    cues: pd.DataFrame
    blocks: pd.DataFrame
    strategies: pd.DataFrame
    warnings: list[str]
    notes: list[str]

    def same_as(self, other: "ProtocolCheck") -> bool:
        """Return whether two checks have the same tables, warnings and notes."""
        has_same_tables = self.cues.equals(other.cues) and self.strategies.equals(other.strategies)
        has_same_tables = has_same_tables and self.blocks.equals(other.blocks)
        return has_same_tables and self.warnings == other.warnings and self.notes == other.notes


def check_protocol(protocol: Protocol, user_strategies: tuple[Strategy, ...] = ()) -> ProtocolCheck:
    """Check one condition's cues, items, settings and translation."""
    check = _check_task(protocol, user_strategies)
    check.warnings.extend(_translation_warnings(protocol))
    return check


def check_item_selection(
    table: CueTable,
    items: tuple[Item, ...],
    weights: Weights | None,
    strategy_names: Sequence[str],
    user_strategies: tuple[Strategy, ...] = (),
) -> ProtocolCheck:
    """Check items that are in no protocol yet. They get a cell board if a named strategy needs one."""
    strategies = strategies_by_name(user_strategies)
    needs_cells = any(strategies[name].needs_cells for name in strategy_names)
    protocol = Protocol(
        name="",
        cues=table.resolve(items),
        blocks=(Block(name="main", items=items),),
        board=Board(reveal=Reveal.CELL if needs_cells else Reveal.ROW),
        analysis=Analysis(weights=weights),
    )
    return _check_task(protocol, user_strategies)


def _check_task(protocol: Protocol, user_strategies: tuple[Strategy, ...]) -> ProtocolCheck:
    """Check everything but the wording."""
    items = _items_of_trials(protocol.classified_blocks)
    cues = pd.DataFrame([_cue_row(cue, index, items) for index, cue in enumerate(protocol.cues)])
    cues = cues.dropna(axis="columns", how="all")
    has_gambles = are_gambles(protocol.cues, items)
    if has_gambles:  # a higher probability need not be better
        cues = cues.rename(columns={"worst to best": "range"})
    changes = bool(changes_in_protocol(protocol))
    goes_by_block = changes and protocol.has_learned_validities
    possible_strategies = [
        name
        for name, strategy in strategies_by_name(user_strategies, for_gambles=has_gambles).items()
        if any(_is_possible(strategy, board) for board in protocol.classified_boards)
        and _suits_cues(strategy, protocol.cues)
        and not (goes_by_block and strategy.search_rule is BY_BLEND)
    ]
    predictions, notes = _predict(protocol, possible_strategies, user_strategies, by_block=goes_by_block)
    notes += learning_notes(protocol, changes=changes)
    separating_trials = {
        pair: float(distance.sum()) for pair, distance in pairwise_distances(predictions).items()
    }
    strategies = pd.DataFrame(
        _strategy_row(name, predictions, items, separating_trials) for name in predictions
    )
    warnings = [
        *_cue_warnings(protocol, items, with_validities=not goes_by_block),
        *learning_warnings(protocol, changes=changes),
        *_cutoff_warnings(protocol, items),
        *_separation_warnings(protocol, separating_trials),
        *_equal_weights_warnings(protocol, items, predictions),
        *_board_warnings(protocol),
        *_criterion_warnings(protocol),
        *_exclusion_warnings(protocol, items),
        *_steering_warnings(protocol, items, possible_strategies),
        *_display_warnings(protocol, items),
        *_cost_warnings(protocol),
    ]
    return ProtocolCheck(len(items), cues, validities_by_block(protocol), strategies, warnings, notes)


def _items_of_trials(blocks: Sequence[Block]) -> list[Item]:
    return [item for block in blocks for item in block.items * block.repeats]


def _is_possible(strategy: Strategy, board: Board) -> bool:
    """Return whether a participant could follow a strategy on this board."""
    if board.stopping is Stopping.FORCED and not strategy.is_one_reason:
        return False
    if strategy.needs_cells:
        return board.reveal is not Reveal.ROW
    return strategy.is_model  # whether it is one of those that `fit` and `check` cover


def _suits_cues(strategy: Strategy, cues: Sequence[Cue]) -> bool:
    """Return whether a strategy is worth planning for. None that adds amounts to probabilities is."""
    has_own_probabilities = any(cue.probability_of and not cue.is_shared for cue in cues)
    is_general = not strategy.uses_cues or is_user_strategy(strategy)
    return strategy.needs_gambles or is_general or not has_own_probabilities


def _predict(
    protocol: Protocol, names: list[str], user_strategies: tuple[Strategy, ...], *, by_block: bool
) -> tuple[dict[str, Array], list[str]]:
    """Return the strategies' predictions that can be made before anyone takes part, and notes on the rest.

    `by_block` gives the strategies each block's own validities.
    """
    weights_are_ratings = protocol.weighting is Weights.COLUMN and protocol.board.importance_levels > 0
    weights_are_unknown = weights_are_ratings and any(cue.weight is None for cue in protocol.cues)
    cues = cached_cue_arrays(protocol.cues, Weights.INFERRED if weights_are_unknown else protocol.weighting)
    parts = [(cues, _items_of_trials(protocol.classified_blocks))]
    if by_block:
        parts = [
            (cues_in_block(protocol, block, cues), _items_of_trials([block]))
            for block in protocol.classified_blocks
        ]
    predictions: dict[str, Array] = {}
    left_out_by_reason: dict[str, list[str]] = defaultdict(list)
    for name in names:
        try:
            by_part = [strategy_predictions(*part, [name], user_strategies)[name] for part in parts]
            predictions[name] = np.concatenate(by_part)
        except NotApplicableError as error:
            left_out_by_reason[str(error.__cause__)].append(name)  # the cause does not name the strategy
    if weights_are_unknown:
        note = "The weights are each person's ratings. To check more, put typical ones in a column weight."
        return predictions, [note]
    notes = [
        f"Left out, since {reason}: {', '.join(left_out)}." for reason, left_out in left_out_by_reason.items()
    ]
    if weights_are_ratings:
        notes.append("The column weight stands in here for each participant's ratings.")
    return predictions, notes


def _strategy_row(
    name: str, predictions: dict[str, Array], items: list[Item], separating_trials: _SeparatingTrials
) -> dict[str, str]:
    """Return one strategy's row of `ProtocolCheck.strategies`."""
    row = {"strategy": name}
    if any(item.correct for item in items):
        row["right"] = f"{np.nanmean(probability_correct(predictions[name], items)):.0%}"
    for other in predictions:
        if other == name:
            row[other] = ""
        else:
            pair = (name, other) if (name, other) in separating_trials else (other, name)
            row[other] = f"{round(separating_trials[pair], 1):g}"
    return row


def _cue_row(cue: Cue, index: int, items: list[Item]) -> dict[str, object]:
    """Return one cue's row of `ProtocolCheck.cues`. `index` is the cue's place among the protocol's."""
    counted = cue_statistics(cue, index, items)
    if cue.levels:
        low, high = cue.levels[0], cue.levels[-1]
    elif cue.binary:
        low, high = cue.label_0 or "no", cue.label_1 or "yes"
    else:
        low, high = format_number(cue.minimum), format_number(cue.maximum)
    worst, best = (high, low) if cue.lower_is_better else (low, high)
    return {
        "cue": cue.name,
        "worst to best": f"{worst} to {best} {cue.unit}".strip(),
        "weight": None if cue.weight is None else format_number(cue.weight),
        "cutoff": None if cue.cutoff is None else cue.value_text(cue.cutoff, Texts()),
        "validity": cue.validity,
        "validity\nin items": np.nan if counted.validity is None else counted.validity,
        "discrimination": cue.discrimination,
        "discrimination\nin items": counted.discrimination,
    }


def _cue_warnings(protocol: Protocol, items: list[Item], *, with_validities: bool) -> Iterator[str]:
    """Yield warnings about cues that never discriminate, point the wrong way, or belie their statistics."""
    distinct_items = len({item.options for item in items})
    for index, cue in enumerate(protocol.cues):
        validity, discrimination = cue_statistics(cue, index, items)
        name = quoted(cue.name)
        if cue.probability_of or (has_probability_cues(protocol.cues) and discrimination):
            continue  # gambles may well be equally likely, and the better one may have a smaller outcome
        if not discrimination:
            yield f"The cue {name} never discriminates."
            continue
        if _differs_beyond_rounding(cue.discrimination, discrimination, distinct_items):
            yield (
                f"The cue {name} has a stated discrimination rate of {cue.discrimination:.1%}, but "
                f"{discrimination:.1%} in the items."
            )
        if cue.validity is None or not with_validities:
            continue
        discriminating_items = distinct_items * discrimination
        if validity is not None and _differs_beyond_rounding(cue.validity, validity, discriminating_items):
            yield (
                f"The cue {name} has a stated validity of {cue.validity:.1%}, but "
                f"{validity:.1%} in the items."
            )
        if cue.validity < 0.5 or (validity is not None and validity < 0.5):
            yield f"The cue {name} points to the wrong option more often than not. Is its direction right?"


def _differs_beyond_rounding(stated: float, counted: float, item_count: float) -> bool:
    """Return whether two shares differ by more than rounding to a whole percent or a whole item explains."""
    half_a_percent, half_an_item = 0.005, 0.5 / item_count
    return abs(stated - counted) > max(half_a_percent, half_an_item) + 1e-9


def _cutoff_warnings(protocol: Protocol, items: list[Item]) -> Iterator[str]:
    """Yield a warning for each cutoff that all options pass, or none."""
    for index, cue in enumerate(protocol.cues):
        if cue.cutoff is None:
            continue
        values = {value for item in items for value in item.values(index)}
        passes = [value <= cue.cutoff if cue.lower_is_better else value >= cue.cutoff for value in values]
        if all(passes):
            yield f"Every option passes the cutoff of {quoted(cue.name)}."
        elif not any(passes):
            yield f"No option passes the cutoff of {quoted(cue.name)}."


def _separation_warnings(protocol: Protocol, separating_trials: _SeparatingTrials) -> Iterator[str]:
    """Yield warnings about the pairs of strategies whose choices never differ, or seldom."""
    has_only_binary_cues = all(cue.binary for cue in protocol.cues)
    never, barely = [], []
    for (first, second), trials in separating_trials.items():
        if protocol.analysis.among and not {first, second} <= set(protocol.analysis.among):
            continue  # nobody will be classified as one of them
        if has_only_binary_cues and "eba" in (first, second):
            continue  # a cutoff on yes or no drops the options that take-the-best drops
        if (first, second) == ("wadd", "ev"):
            continue  # with probabilities as its weights, the weighted sum is the expected value
        if trials < 1e-9:
            never.append(f"{first} from {second}")
        elif trials < MIN_SEPARATING_TRIALS:
            barely.append(f"{first} from {second}")
    has_clicks = any(board.reveal.has_boxes for board in protocol.classified_boards)
    advice = " The clicks may still do so. To simulate that, run `cuesearch recover`." if has_clicks else ""
    if never:
        yield f"Choices on these items cannot separate {'; '.join(never)}.{advice}"
    if barely:
        pairs = "; ".join(barely)
        yield f"Choices barely separate (on fewer than {MIN_SEPARATING_TRIALS} trials) {pairs}.{advice}"


def _equal_weights_warnings(
    protocol: Protocol, items: list[Item], predictions: dict[str, Array]
) -> Iterator[str]:
    """Yield a warning if tallying and the weighted sum differ only as long as tallying is a count of cues."""
    if not {"tally", "wadd"} <= set(predictions) & set(protocol.analysis.among or predictions):
        return
    equal_weights = equal_weights_prediction(cached_cue_arrays(protocol.cues, Weights.INFERRED), items)
    from_equal_weights = choice_distance(predictions["wadd"], equal_weights).sum()
    from_count = choice_distance(predictions["wadd"], predictions["tally"]).sum()
    if from_equal_weights < MIN_SEPARATING_TRIALS <= from_count:
        yield (
            "Tallying may not be told from weighted additive. It includes adding up the values with equal "
            f"weights, which differs from wadd on only {round(from_equal_weights, 1):g} of the trials."
        )


def _criterion_warnings(protocol: Protocol) -> Iterator[str]:
    """Yield a warning for each criterion that guessing would often meet, or that hardly anybody could."""
    with_criterion = [block for block in protocol.blocks if block.criterion is not None]
    if protocol.memory and (by_guessing := _learned_by_guessing(protocol.memory)) >= _OFTEN_BY_GUESSING:
        yield f"Someone who guesses meets the criterion of [memory] in {by_guessing:.0%} of the sessions."
    for block in with_criterion:
        name, needed, item_count = quoted(block.name), block.right_choices_needed, len(block.items)
        in_one_repeat = binom.sf(needed - 1, item_count, 1 / protocol.option_count)
        by_guessing = 1 - (1 - in_one_repeat) ** (block.planned_repeats - block.repeats + 1)
        if by_guessing >= _OFTEN_BY_GUESSING:
            yield f"Someone who guesses meets the criterion of {name} in {by_guessing:.0%} of the sessions."
        if (best := _most_right_choices(block)) < needed:
            yield (
                f"The criterion of {name} needs {needed} right choices, but items with the same values have "
                f"different right answers, so the cues can give only {best}."
            )


def _learned_by_guessing(memory: Memory) -> float:
    """Return the probability that random answers meet the criterion in some repeat."""
    object_count, cue_count = len(memory.objects), len(memory.objects[0].values)
    right_counts = np.ones(1)  # the distribution of the number of right answers
    for cue in range(cue_count):
        on_cue = binom.pmf(np.arange(object_count + 1), object_count, 1 / len(memory.answers(cue)))
        right_counts = np.convolve(right_counts, on_cue)
    return float(1 - right_counts[: memory.right_values_needed].sum() ** memory.max_repeats)


def _most_right_choices(block: Block) -> int:
    """Return the right choices in one repeat of whoever always gives the commonest answer to like items."""
    answers: dict[object, Counter[object]] = defaultdict(Counter)
    for item in block.items:
        right_option = item.options[item.sides.index(item.correct)] if item.correct else None
        answers[frozenset(item.options)][right_option] += 1
    return sum(max(counts.values()) for counts in answers.values())


def _board_warnings(protocol: Protocol) -> Iterator[str]:
    """Yield warnings about rules that end a search before a strategy can decide, each once."""
    warnings: list[str] = []
    for board in protocol.classified_boards:
        blocks = [block for block in protocol.classified_blocks if protocol.board_of(block) == board]
        items = [item for block in blocks for item in block.items * block.repeats]
        warnings += _warnings_of_board(protocol, board, items)
    yield from dict.fromkeys(warnings)


def _warnings_of_board(protocol: Protocol, board: Board, items: list[Item]) -> Iterator[str]:
    if board.stopping is Stopping.FORCED:
        boards = BoardStates.from_items(cached_cue_arrays(protocol.cues, Weights.INFERRED), items)
        # With shape (item, cue): the cue discriminates, but several options share its best value.
        leaves_tie = boards.discriminates & (boards.is_best.sum(axis=1) > 1)
        ties = int(leaves_tie.any(axis=1).sum())
        if ties:
            yield f"On {ties} trials forced stopping can end a search while the best options still tie."
    elif board.max_openings is not None:
        boxes = len(protocol.cues) * (protocol.option_count if board.reveal is Reveal.CELL else 1)
        if board.max_openings < boxes:
            yield (
                f"With max_openings = {board.max_openings} nobody can open all {boxes} boxes, "
                "as wadd and tally need to."
            )


def _exclusion_warnings(protocol: Protocol, items: list[Item]) -> Iterator[str]:
    if (protocol.exclude.min_trials or 0) > len(items):
        yield f"min_trials would exclude everyone: a session has {len(items)} trials."
    if protocol.exclude.min_accuracy and not any(item.correct for item in items):
        yield "min_accuracy excludes nobody, because the items have no right answers."


def _steering_warnings(
    protocol: Protocol, items: list[Item], possible_strategies: list[str]
) -> Iterator[str]:
    steering = protocol.steering
    if steering.stop_when_sure and steering.minimum_trials >= len(items):
        yield f"stop_when_sure never shortens a session of {len(items)} trials. Lower minimum_trials."
    if steering.between and not steering.adaptive_items:
        yield "between has no effect without adaptive_items = true."
    if all(board.stopping is Stopping.FORCED for board in protocol.classified_boards):
        for name in steering.between:
            if name not in possible_strategies:
                yield f"between names {name}, which nobody can follow under forced stopping."


def _display_warnings(protocol: Protocol, items: list[Item]) -> Iterator[str]:
    """Yield warnings about the options' names and positions on the screen."""
    board = protocol.board
    if any(one.show_names for one in protocol.classified_boards) and not all(
        item.names and all(item.names) for item in items
    ):
        yield "show_names is on, but some items lack a name: there is no name_a, say."
    answers = {item.correct for item in items}
    has_one_answer = len(answers) == 1 and None not in answers
    if not board.shuffle_sides and len(items) > 1 and has_one_answer:
        yield "The right answer is always in the same place, and shuffle_sides is off."


def _cost_warnings(protocol: Protocol) -> Iterator[str]:
    """Yield warnings about costs and delays that have no effect, or leave no time to open anything."""
    if not any(board.reveal.has_boxes for board in protocol.boards):
        if any(block.rules.cue_cost or block.rules.opening_delay_seconds for block in protocol.blocks):
            yield (
                "cue_cost and opening_delay_seconds have no effect on an open board, "
                "where nothing is clicked."
            )
        return
    for block in protocol.blocks:
        shortest_delay = block.rules.opening_delay_seconds + min(cue.delay_seconds for cue in protocol.cues)
        if 0 < block.rules.deadline_seconds <= shortest_delay and protocol.board_of(block).reveal.has_boxes:
            yield f"In the block {quoted(block.name)} the deadline passes before any cue can open."


def _translation_warnings(protocol: Protocol) -> Iterator[str]:
    keys = untranslated_keys(protocol) if seems_translated(protocol) else []
    if keys:
        yield f"These keys of [text] keep their English default: {', '.join(keys)}."
