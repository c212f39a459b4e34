"""Picking a study's items with an integer program: one yes-or-no variable for each candidate."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from cuesearch_modeling.planning.candidates import Candidates
from cuesearch_modeling.planning.quiet import silence_c_stdout
from cuesearch_modeling.planning.separation import (
    choice_distance,
    pairwise_distances,
    probability_correct,
    strategy_predictions,
)
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.loading.cue_tables.cue_table import CueTable
from cuesearch_shared.protocol.schema import OPTIONS, Item, Weights, default_weights
from cuesearch_shared.strategies.built_in import strategies_by_name
from cuesearch_shared.strategies.cue_arrays import Array, CueArrays, Mask
from cuesearch_shared.strategies.strategy import Strategy

# With more candidates, the solver's first pass takes far longer than the search that it saves.
_PRESOLVE_UP_TO = 4_096


@dataclass(frozen=True)
class SelectionTargets:
    """What the picked items have to meet. Every number counts items, and strategies go by their names.

    `statistics` asks for the validities and discrimination rates in the table of cues, give or take `slack`.
    `alike` counts the items on which no cue discriminates; outside those, `ties` allows the named strategies
    to have to guess.
    """

    items: int
    statistics: bool = True
    slack: int = 0
    alike: int | None = None
    right: Mapping[str, int] = field(default_factory=dict)
    disagree: Mapping[tuple[str, str], int] = field(default_factory=dict)
    separate: tuple[str, ...] = ()
    ties: bool = True
    every_object: bool = False
    weights: Weights | None = None
    user_strategies: tuple[Strategy, ...] = ()

    @property
    def strategies(self) -> list[str]:
        return sorted({*self.right, *self.separate, *(name for two in self.disagree for name in two)})


@dataclass(frozen=True)
class ItemSelection:
    """`optimal` is false if the time ran out while the separation might still have improved."""

    items: tuple[Item, ...]
    optimal: bool


@dataclass(frozen=True)
class _Count:
    """Some candidates, each with a weight, whose picked weights have to sum to between two bounds."""

    columns: ArrayLike
    weights: ArrayLike
    low: float
    high: float

    @classmethod
    def of(cls, weights: ArrayLike, low: float, high: float | None = None) -> "_Count":
        dense = np.asarray(weights, dtype=float)
        columns = np.flatnonzero(dense)
        return cls(columns, dense[columns], low, low if high is None else high)

    @classmethod
    def among(cls, columns: Sequence[int], low: float, high: float) -> "_Count":
        return cls(np.array(columns, dtype=int), np.ones(len(columns)), low, high)


def pick_items(
    table: CueTable,
    candidates: Candidates,
    targets: SelectionTargets,
    rng: np.random.Generator,
    seconds: float,
) -> ItemSelection:
    items = candidates.items
    if len(items) < targets.items:
        raise CuesearchError(f"There are only {len(items):,} {candidates.noun} to pick from. Ask for fewer.")
    cues = _cues(table, items, targets)
    predicted = strategy_predictions(cues, items, targets.strategies, targets.user_strategies)
    turned = cues.item_values(items) * cues.direction
    beats = turned[:, :, None] - turned[:, None] > cues.tolerance  # (item, option, other option, cue)
    counts = [_Count.of(np.ones(len(items)), targets.items), *_variety(candidates, targets)]
    counts += _strategy_counts(predicted, items, beats.any(axis=(1, 2, 3)), targets)
    if targets.statistics:
        counts += _cue_counts(table, items, beats, targets)
    if targets.strategies:
        counts += _ranges(table, cues, items)
    apart = list(pairwise_distances({name: predicted[name] for name in sorted(targets.separate)}).values())
    picked, optimal = _solve(candidates, counts, apart, seconds)
    chosen = [items[index] for index in picked]
    # A blank discrimination rate or cutoff comes from the items, so the study's may not be the one assumed.
    for name, after in strategy_predictions(
        _cues(table, chosen, targets), chosen, targets.strategies, targets.user_strategies
    ).items():
        if not np.allclose(after, predicted[name][picked]):
            column = (
                "cutoff"
                if strategies_by_name(targets.user_strategies)[name].needs_cells
                else "discrimination rate"
            )
            raise CuesearchError(f"{name} needs every cue's {column} in {table.reader.table.path}.")
    return ItemSelection(_laid_out(chosen, rng), optimal)


def _cues(table: CueTable, items: Sequence[Item], targets: SelectionTargets) -> CueArrays:
    for stated in table.stated:
        if targets.strategies and items[0].correct and "validity" in stated.blank:
            table.reader.add_problem(
                "strategies can only be predicted from a stated validity", stated.row, "validity"
            )
    cues = table.resolve(items)
    table.reader.raise_problems()
    return CueArrays(cues, targets.weights or default_weights(cues, items))


def _variety(candidates: Candidates, targets: SelectionTargets) -> Iterator[_Count]:
    """No item twice, not even with another answer; and on request, no object left out."""
    same: dict[object, list[int]] = defaultdict(list)
    uses: dict[str, list[int]] = defaultdict(list)
    for index, item in enumerate(candidates.items):
        same[*sorted(item.names or item.options)].append(index)
        for name in item.names:
            uses[name].append(index)
    yield from (_Count.among(twins, 0, 1) for twins in same.values() if len(twins) > 1)
    if targets.every_object:
        yield from (_Count.among(uses[name], 1, np.inf) for name in candidates.objects)


def _strategy_counts(
    predicted: dict[str, Array], items: Sequence[Item], differs: ArrayLike, targets: SelectionTargets
) -> Iterator[_Count]:
    if targets.alike is not None:
        yield _Count.of(np.logical_not(differs), targets.alike)
    for name, count in sorted(targets.right.items()):
        yield _Count.of(probability_correct(predicted[name], items) == 1, count)
    for (one, other), count in sorted(targets.disagree.items()):
        yield _Count.of(choice_distance(predicted[one], predicted[other]) == 1, count)
    if not targets.ties:
        yield from (_Count.of(np.logical_and(differs, p.max(axis=1) < 1), 0) for p in predicted.values())


def _cue_counts(
    table: CueTable, items: Sequence[Item], beats: Mask, targets: SelectionTargets
) -> Iterator[_Count]:
    """Each stated statistic, to the nearest whole item. Both are shares of pairs of options."""
    margin, options = targets.slack + 0.5, beats.shape[1]
    right = np.arange(len(items)), [OPTIONS.index(item.correct or "A") for item in items]
    hits, misses = beats[right].sum(axis=1), beats.swapaxes(1, 2)[right].sum(axis=1)
    differs = beats.sum(axis=(1, 2)) / math.comb(options, 2)
    for cue, stated in enumerate(table.stated):
        if "discrimination" in stated.blank:
            yield _Count.of(differs[:, cue] > 0, 1, np.inf)
        else:
            wanted = stated.cue.discrimination * targets.items
            yield _Count.of(differs[:, cue], wanted - margin, wanted + margin)
        if items[0].correct and "validity" not in stated.blank and stated.cue.validity is not None:
            excess = hits[:, cue] - stated.cue.validity * (hits + misses)[:, cue]
            yield _Count.of(excess / (options - 1), -margin, margin)


def _ranges(table: CueTable, cues: CueArrays, items: Sequence[Item]) -> Iterator[_Count]:
    """A blank range is taken from the items and scales a weighted sum, so its ends have to be picked."""
    for index, (stated, cue) in enumerate(zip(table.stated, cues.definitions, strict=True)):
        for end in ("minimum", "maximum"):
            if end in stated.blank and not cue.binary:
                holds = [getattr(cue, end) in item.values(index) for item in items]
                yield _Count.of(holds, 1, np.inf)


def _solve(
    candidates: Candidates, counts: list[_Count], apart: list[Array], seconds: float
) -> tuple[list[int], bool]:
    """One more variable, which is maximised, stays below the separation of every two strategies."""
    size, noun = len(candidates.items), candidates.noun
    counts = counts + [_Count.of([*each, -1], 0, np.inf) for each in apart]
    starts = np.cumsum([0, *(np.size(count.columns) for count in counts)])
    weights = np.concatenate([count.weights for count in counts])
    columns = np.concatenate([count.columns for count in counts])
    matrix = sparse.csr_array((weights, columns, starts), shape=(len(counts), size + 1))
    last = np.arange(size + 1) == size
    with silence_c_stdout():  # HiGHS prints some debugging lines whatever its options say
        result = milp(
            -1.0 * last,
            integrality=np.where(last, 0, 1),
            bounds=Bounds(0, np.where(last, size if apart else 0, 1)),
            constraints=LinearConstraint(matrix, [c.low for c in counts], [c.high for c in counts]),
            options={"time_limit": seconds, "mip_rel_gap": 0.01, "presolve": size <= _PRESOLVE_UP_TO},
        )
    if result.x is not None:
        return np.flatnonzero(result.x[:size] > 0.5).tolist(), result.status == 0
    if result.status == 1:
        raise CuesearchError(
            f"No {noun} were found in {seconds:g} s. Allow more --seconds or some --slack, or drop a target."
        )
    among = "" if candidates.complete else f" in a random sample of {size:,} (another --seed draws another)"
    raise CuesearchError(
        f"No set of different {noun}{among} meets all the targets. Drop one, change --{noun}, allow "
        "some --slack in the validities and discrimination rates, or leave those aside with --no-statistics."
    )


def _laid_out(items: Sequence[Item], rng: np.random.Generator) -> tuple[Item, ...]:
    """The items numbered, with the right answer in each place equally often and the others shuffled."""
    options = len(items[0].options)
    laid_out: list[Item] = []
    for item, place in zip(items, (rng.permutation(len(items)) % options).tolist(), strict=True):
        right = OPTIONS.index(item.correct or "A")
        order = [option for option in rng.permutation(options).tolist() if option != right]
        order.insert(place, right)
        laid_out.append(replace(item.reordered(order), name=str(len(laid_out) + 1)))
    return tuple(laid_out)
