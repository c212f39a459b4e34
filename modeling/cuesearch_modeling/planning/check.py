"""What a protocol that loads may still get wrong, and what its items can tell apart."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cuesearch_modeling.models.fit import NotApplicableError
from cuesearch_modeling.planning.separation import (
    pairwise_distances,
    probability_correct,
    strategy_predictions,
)
from cuesearch_shared.errors import quoted
from cuesearch_shared.loading.cue_tables.cue_table import CueTable, cue_statistics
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
from cuesearch_shared.strategies.built_in import strategies_by_name
from cuesearch_shared.strategies.cue_arrays import Array, cached_cue_arrays
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.tables.numbers import format_number

# With fewer trials between two strategies, a slip or two decides which one a person seems to follow.
BARELY_TRIALS = 5


@dataclass(frozen=True)
class ProtocolCheck:
    """`strategies` has each one's accuracy, and on how many trials it differs from each of the others.

    `notes` name the strategies that it cannot have.
    """

    trials: int
    cues: pd.DataFrame
    strategies: pd.DataFrame
    warnings: list[str]
    notes: list[str]

    def same_as(self, other: "ProtocolCheck") -> bool:
        tables = self.cues.equals(other.cues) and self.strategies.equals(other.strategies)
        return tables and (self.warnings, self.notes) == (other.warnings, other.notes)


def check_protocol(protocol: Protocol, user_strategies: tuple[Strategy, ...] = ()) -> ProtocolCheck:
    found = _check_task(protocol, user_strategies)
    found.warnings.extend(_untranslated(protocol))
    return found


def _check_task(protocol: Protocol, own: tuple[Strategy, ...]) -> ProtocolCheck:
    items = [item for block in protocol.blocks if not block.practice for item in block.items * block.repeats]
    cues = pd.DataFrame([_cue_row(cue, index, items) for index, cue in enumerate(protocol.cues)])
    cues = cues.dropna(axis="columns", how="all")
    names = [name for name, each in strategies_by_name(own).items() if _is_possible(each, protocol.board)]
    predicted, notes = _predicted(protocol, items, names, own)
    apart = {two: float(gap.sum()) for two, gap in pairwise_distances(predicted).items()}
    scored = any(item.correct for item in items)
    strategies = pd.DataFrame(
        {
            "strategy": name,
            **({"right": f"{np.nanmean(probability_correct(predicted[name], items)):.0%}"} if scored else {}),
            **{other: _trials(apart.get((name, other), apart.get((other, name)))) for other in predicted},
        }
        for name in predicted
    )
    warnings = [
        *_cue_warnings(protocol, items),
        *_cutoff_warnings(protocol, items),
        *_separation_warnings(protocol, apart),
        *_board_warnings(protocol, items),
        *_setting_warnings(protocol, items, names),
    ]
    return ProtocolCheck(len(items), cues, strategies, warnings, notes)


def _is_possible(strategy: Strategy, board: Board) -> bool:
    if board.stopping is Stopping.FORCED and not strategy.is_one_reason:
        return False
    return board.reveal is not Reveal.ROW if strategy.needs_cells else strategy.is_model


def _predicted(
    protocol: Protocol, items: list[Item], names: list[str], own: tuple[Strategy, ...]
) -> tuple[dict[str, Array], list[str]]:
    """The predictions that can be made before anyone has taken part, and notes on the others."""
    weighting, left_out = protocol.weighting, defaultdict(list)
    predicted: dict[str, Array] = {}
    is_rated = weighting is Weights.COLUMN and protocol.board.importance_levels > 0
    unknown = is_rated and any(cue.weight is None for cue in protocol.cues)
    cues = cached_cue_arrays(protocol.cues, Weights.INFERRED if unknown else weighting)
    for name in names:
        try:
            predicted |= strategy_predictions(cues, items, [name], own)
        except NotApplicableError as error:
            left_out[str(error.__cause__)].append(name)
    notes = [f"Left out, since {why}: {', '.join(each)}." for why, each in left_out.items()]
    if unknown:
        notes = ["The weights are each person's ratings. To check more, put typical ones in a column weight."]
    elif is_rated:
        notes.append("The column weight stands in here for each participant's ratings.")
    return predicted, notes


def check_item_selection(
    table: CueTable,
    items: tuple[Item, ...],
    weights: Weights | None,
    named: Sequence[str],
    user_strategies: tuple[Strategy, ...] = (),
) -> ProtocolCheck:
    """For items that are in no protocol yet. They get a cell board if a `named` strategy needs one."""
    board = Board(
        reveal=Reveal.CELL
        if any(strategies_by_name(user_strategies)[name].needs_cells for name in named)
        else Reveal.ROW
    )
    blocks, analysis = (Block(name="main", items=items),), Analysis(weights=weights)
    return _check_task(
        Protocol(name="", cues=table.resolve(items), blocks=blocks, board=board, analysis=analysis),
        user_strategies,
    )


def _trials(count: float | None) -> str:
    return "" if count is None else f"{round(count, 1):g}"


def _cue_row(cue: Cue, index: int, items: list[Item]) -> dict[str, object]:
    validity, discrimination = cue_statistics(cue, index, items)
    ends = [format_number(cue.minimum), format_number(cue.maximum)]
    if cue.levels:
        ends = [cue.levels[0], cue.levels[-1]]
    elif cue.binary:
        ends = [cue.label_0 or "no", cue.label_1 or "yes"]
    worst, best = reversed(ends) if cue.lower_is_better else ends
    return {
        "cue": cue.name,
        "worst to best": f"{worst} to {best} {cue.unit}".strip(),
        "weight": None if cue.weight is None else format_number(cue.weight),
        "cutoff": None if cue.cutoff is None else cue.value_text(cue.cutoff, Texts()),
        "validity": cue.validity,
        "validity\nin items": np.nan if validity is None else validity,
        "discrimination": cue.discrimination,
        "discrimination\nin items": discrimination,
    }


def _cue_warnings(protocol: Protocol, items: list[Item]) -> Iterator[str]:
    different = len({item.options for item in items})
    for index, cue in enumerate(protocol.cues):
        validity, discrimination = cue_statistics(cue, index, items)
        name = quoted(cue.name)
        if not discrimination:
            yield f"The cue {name} never discriminates."
            continue
        if _is_off(cue.discrimination, discrimination, different):
            yield (
                f"The cue {name} has a stated discrimination rate of {cue.discrimination:.1%}, but "
                f"{discrimination:.1%} in the items."
            )
        if cue.validity is None:
            continue
        if validity is not None and _is_off(cue.validity, validity, different * discrimination):
            yield (
                f"The cue {name} has a stated validity of {cue.validity:.1%}, but "
                f"{validity:.1%} in the items."
            )
        if min(cue.validity, 1.0 if validity is None else validity) < 0.5:
            yield f"The cue {name} points to the wrong option more often than not. Is its direction right?"


def _cutoff_warnings(protocol: Protocol, items: list[Item]) -> Iterator[str]:
    for index, cue in enumerate(protocol.cues):
        if cue.cutoff is None:
            continue
        values = {value for item in items for value in item.values(index)}
        passes = {value <= cue.cutoff if cue.lower_is_better else value >= cue.cutoff for value in values}
        if len(passes) == 1:
            yield f"{'Every' if True in passes else 'No'} option passes the cutoff of {quoted(cue.name)}."


def _board_warnings(protocol: Protocol, items: list[Item]) -> Iterator[str]:
    board, limit = protocol.board, protocol.board.max_openings
    boxes = len(protocol.cues) * (protocol.option_count if board.reveal is Reveal.CELL else 1)
    if limit is not None and limit < boxes and board.stopping is not Stopping.FORCED:
        yield f"With max_openings = {limit} nobody can open all {boxes} boxes, as wadd and tally need to."
    if board.stopping is Stopping.FORCED:
        design = BoardStates.from_items(cached_cue_arrays(protocol.cues, Weights.INFERRED), items)
        if tied := int((design.discriminates & (design.is_best.sum(axis=1) > 1)).any(axis=1).sum()):
            yield f"On {tied} trials forced stopping can end a search while the best options still tie."


def _is_off(stated: float, found: float, pairs: float) -> bool:
    """By more than rounding to a whole percent, or to a whole pair, explains."""
    return abs(stated - found) > max(0.005, 0.5 / pairs) + 1e-9


def _separation_warnings(protocol: Protocol, apart: dict[tuple[str, str], float]) -> Iterator[str]:
    if all(cue.binary for cue in protocol.cues):  # a cutoff on yes or no drops what take-the-best drops
        apart = {two: trials for two, trials in apart.items() if "eba" not in two}
    never = [f"{a} from {b}" for (a, b), trials in apart.items() if trials < 1e-9]
    barely = [f"{a} from {b}" for (a, b), trials in apart.items() if 1e-9 <= trials < BARELY_TRIALS]
    hope = " Clicks still may: see `cuesearch recover`." if protocol.board.reveal is not Reveal.OPEN else ""
    if never:
        yield f"Choices on these items cannot separate {'; '.join(never)}.{hope}"
    if barely:
        yield f"Choices barely separate (on fewer than {BARELY_TRIALS} trials) {'; '.join(barely)}.{hope}"


def _setting_warnings(protocol: Protocol, items: list[Item], possible: list[str]) -> Iterator[str]:
    board, steering, answers = protocol.board, protocol.steering, {item.correct for item in items}
    if (protocol.exclude.min_trials or 0) > len(items):
        yield f"min_trials would exclude everyone: a session has {len(items)} trials."
    if protocol.exclude.min_accuracy and not any(item.correct for item in items):
        yield "min_accuracy excludes nobody, because the items have no right answers."
    if steering.stop_when_sure and steering.minimum_trials >= len(items):
        yield f"stop_when_sure never shortens a session of {len(items)} trials. Lower minimum_trials."
    if steering.between and not steering.adaptive_items:
        yield "between has no effect without adaptive_items = true."
    if board.stopping is Stopping.FORCED:
        for name in [name for name in steering.between if name not in possible]:
            yield f"between names {name}, which nobody can follow under forced stopping."
    if board.show_names and not all(item.names and all(item.names) for item in items):
        yield "show_names is on, but some items lack a name: there is no name_a, say."
    if not board.shuffle_sides and len(items) > 1 and len(answers) == 1 and None not in answers:
        yield "The right answer is always in the same place, and shuffle_sides is off."
    if board.reveal is Reveal.OPEN and any(
        b.rules.cue_cost or b.rules.opening_delay_seconds for b in protocol.blocks
    ):
        yield "cue_cost and opening_delay_seconds have no effect on an open board, where nothing is clicked."
    for block in protocol.blocks:
        delay = block.rules.opening_delay_seconds + min(cue.delay_seconds for cue in protocol.cues)
        if board.reveal is not Reveal.OPEN and 0 < block.rules.deadline_seconds <= delay:
            yield f"In the block {quoted(block.name)} the deadline passes before any cue can open."


def _untranslated(protocol: Protocol) -> Iterator[str]:
    if seems_translated(protocol) and (left := untranslated_keys(protocol)):
        yield f"These keys of [text] keep their English default: {', '.join(left)}."
