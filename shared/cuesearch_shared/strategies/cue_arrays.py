"""A study's cues as arrays, and a pair of options as a researcher's own function sees it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.protocol.schema import ROUNDING_TOLERANCE, Cue, Item, Weights

type Array = NDArray[np.float64]
type Mask = NDArray[np.bool_]
type IndexArray = NDArray[np.intp]


class CueArrays:
    """The cues under one choice of weights. Get it from `cue_set`, so that participants share its work."""

    def __init__(self, cues: tuple[Cue, ...], weighting: Weights) -> None:
        self.definitions = cues
        self.weighting = weighting
        self.names = tuple(cue.name for cue in cues)
        self.has_validities = all(cue.validity is not None for cue in cues)
        self.validity: Array = np.array([0.5 if cue.validity is None else cue.validity for cue in cues])
        self.discrimination: Array = np.array([cue.discrimination for cue in cues])
        if weighting.needs_validities and not self.has_validities:
            raise CuesearchError(
                f"The weights '{weighting}' need validities, or right answers to count them from."
            )
        self.weights = self.weights_by(weighting)
        # Under log-odds a validity of 1 is an infinite weight, which outvotes all the finite ones.
        self.finite_weights = np.where(np.isfinite(self.weights), self.weights, 0.0)
        self.infinite_weight_signs = np.where(np.isinf(self.weights), np.sign(self.weights), 0.0)
        self.has_infinite_weight = bool(self.infinite_weight_signs.any())
        self.total_weight = float(np.abs(self.finite_weights).sum())
        self.relative_weights = relative_to_total(self.finite_weights[None])
        self.largest_relative_weight = largest_magnitude(self.relative_weights)
        self.importance = self.validity if self.has_validities else self.weights  # what ranks the cues
        self.cutoff = np.array([np.nan if cue.cutoff is None else cue.cutoff for cue in cues])
        spans = np.array([cue.maximum - cue.minimum for cue in cues])
        self.direction = np.array([-1.0 if cue.lower_is_better else 1.0 for cue in cues])
        self.worst = np.array([cue.maximum if cue.lower_is_better else cue.minimum for cue in cues])
        self._divisors = _divisors(cues, weighting)
        self.scale = self.direction / self._divisors
        self.tolerance = np.array([cue.tolerance for cue in cues]) + ROUNDING_TOLERANCE * spans
        self._pairs: dict[tuple[tuple[float, ...], tuple[float, ...]], Pair] = {}

    def __len__(self) -> int:
        return len(self.names)

    def weights_by(self, weighting: Weights) -> Array:
        match weighting:
            case Weights.VALIDITY:
                return self.validity
            case Weights.CHANCE_CORRECTED:
                return self.validity - 0.5
            case Weights.LOG_ODDS:
                with np.errstate(divide="ignore"):
                    log_odds: Array = np.log(self.validity) - np.log1p(-self.validity)
                return log_odds
            case Weights.COLUMN:
                if any(cue.weight is None for cue in self.definitions):
                    raise CuesearchError("The weights 'weight' need a weight column in the table of cues.")
                return np.array([cue.weight for cue in self.definitions])
            case Weights.BY_TRIAL | Weights.INFERRED:
                return np.ones(len(self))

    def pair(self, item: Item) -> "Pair":
        pair = self._pairs.get((item.a, item.b))
        if pair is None:
            values = list(zip(self.definitions, item.a, item.b, strict=True))
            pair = self._pairs[item.a, item.b] = Pair(
                cues=self,
                a=item.a,
                b=item.b,
                delta=self.direction * np.subtract(item.a, item.b) / self._divisors + 0.0,
                signs=np.array([cue.favours(a, b) for cue, a, b in values], dtype=float),
            )
        return pair

    def item_values(self, items: Iterable[Item]) -> Array:
        """The items' values, shape (item, option, cue)."""
        boards = [item.options for item in items]
        return np.array(boards, dtype=float) if boards else np.empty((0, 2, len(self)))

    @cached_property
    def blend_intervals(self) -> tuple[Array, Array]:
        """The stretches of w in (0, 1) over which the order by w·v + (1−w)·d stays the same.

        Returns their lengths, shape (stretch,), and the cues' scores in each, shape (stretch, cue).
        """
        slope = self.validity - self.discrimination
        with np.errstate(divide="ignore", invalid="ignore"):
            crossings = np.subtract.outer(self.discrimination, self.discrimination) / -np.subtract.outer(
                slope, slope
            )
        inside = crossings[(crossings > 0) & (crossings < 1)]
        edges = np.unique(np.round([0.0, *inside, 1.0], 10))
        w = (edges[:-1, None] + edges[1:, None]) / 2
        return np.diff(edges), w * self.validity + (1 - w) * self.discrimination

    @cached_property
    def by_validity(self) -> tuple[int, ...]:
        """The cues from the most important down. Ties fall by what cues are, not by a file's order."""
        keys = list(zip(-self.importance, -self.discrimination, self.names, strict=True))
        return tuple(sorted(range(len(self)), key=keys.__getitem__))


def _divisors(cues: tuple[Cue, ...], weighting: Weights) -> Array:
    """What each cue's values are divided by in a weighted sum: its range, or infinity if it has none.

    Weights by trial, such as the probabilities of a gamble's outcomes, multiply the values as they stand.
    So there a dollar counts the same in every cue: those with one unit share the widest of their ranges.
    """
    spans = np.array([cue.maximum - cue.minimum for cue in cues])
    if weighting is Weights.BY_TRIAL:
        units = np.array([cue.unit.casefold() for cue in cues])
        for unit in set(units) - {""}:
            spans[units == unit] = spans[units == unit].max()
    return np.where(spans > 0, spans, np.inf)


@lru_cache(maxsize=64)
def cached_cue_arrays(cues: tuple[Cue, ...], weighting: Weights) -> CueArrays:
    return CueArrays(cues, weighting)


@dataclass(frozen=True, eq=False)
class Pair:
    """Two options. Every sequence has one entry for each cue, in the order of `cues.names`.

    `a` and `b` are the values as given. `delta` is A minus B, turned so that more is better and scaled as
    in the weighted sum. `signs` is 1 where a cue speaks for A, -1 for B, and 0 where it does not
    discriminate.
    """

    cues: CueArrays
    a: tuple[float, ...]
    b: tuple[float, ...]
    delta: Array
    signs: Array
    predictions: dict[object, float] = field(default_factory=dict, repr=False)  # each function's, once asked


def relative_to_total(weights: Array) -> Array:
    """Of their total size, along the last axis."""
    return np.asarray(weights / np.maximum(np.abs(weights).sum(axis=-1, keepdims=True), 1e-300))


def largest_magnitude(weights: Array) -> Array:
    """In size, along the last axis, and never 0."""
    return np.asarray(np.abs(weights).max(axis=-1, initial=ROUNDING_TOLERANCE))


def argmax_shares_among(scores: Array | IndexArray, candidates: Mask) -> Array:
    """Each one's share in being the best-scored candidate, along the last axis. Those tied share equally."""
    masked = np.where(candidates, scores, -np.inf)
    masked = np.ascontiguousarray(masked.T)  # along a short last axis, a maximum is several times as slow
    best = masked == masked.max(axis=0)
    return np.asarray((best / best.sum(axis=0)).T)


def argmax_shares(scores: Array | IndexArray) -> Array:
    best = scores == scores.max(axis=-1, keepdims=True)
    return np.asarray(best / best.sum(axis=-1, keepdims=True))
