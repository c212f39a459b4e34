"""A study's cues as arrays, and a pair of options as a researcher's function sees it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.protocol.schema import ROUNDING_TOLERANCE, Cue, Item, Weights

type Array = NDArray[np.float64]
type Mask = NDArray[np.bool_]
type IndexArray = NDArray[np.intp]


class CueArrays:
    """The cues' properties as arrays of shape (cue,), under one choice of weights.

    Get it from `cached_cue_arrays`, so that participants with the same cues share what it computes.

    Attributes:
        definitions: the cues as the protocol or the table states them.
        validity: 0.5 for a cue that has none. `has_validities` says whether all have one.
        items_counted: if the validities were counted from a trials table, the number of distinct items that
            each rests on. Otherwise None.
        weights: under `weighting`. With log-odds, a validity of 1 is an infinite weight, which outvotes all
            the finite ones.
        finite_weights: the same, with 0 for an infinite one. `total_weight` is the sum of their sizes.
        infinite_weight_signs: 1 or -1 for a cue with an infinite weight, and 0 for the others.
        relative_weights: the finite weights as shares of `total_weight`, shape (1, cue).
        largest_relative_weight: the largest of those in size, shape (1,).
        importance: what ranks the cues: their validities or, where they have none, their weights.
        are_ranked: whether the study states that at all, if only that the cues are equal.
        cutoff: the stated value that is just good enough, or NaN.
        direction: 1 where more is better, and -1 where less is.
        worst, scale: (value - worst) * scale runs from 0 for a cue's worst value to 1 for its best.
        tolerance: values that differ by no more than this count as equal. `normalized_tolerance` is the
            same for values that run from 0 to 1.
        is_shared: whether it is a probability that all options share, whose cells open together. `shared`
            has the indexes of those.
    """

    def __init__(
        self, cues: tuple[Cue, ...], weighting: Weights, items_counted: tuple[int, ...] | None = None
    ) -> None:
        self.definitions = cues
        self.items_counted = items_counted
        self.weighting = weighting
        self.names = tuple(cue.name for cue in cues)
        self.has_validities = all(cue.validity is not None for cue in cues)
        self.validity: Array = np.array(
            [0.5 if cue.validity is None else cue.validity for cue in cues], float
        )
        self.discrimination: Array = np.array([cue.discrimination for cue in cues], float)
        if weighting.needs_validities and not self.has_validities:
            raise CuesearchError(
                f"The weights '{weighting}' need validities, or right answers to count them from."
            )

        self.weights = self.weights_by(weighting)
        self.finite_weights = np.where(np.isfinite(self.weights), self.weights, 0.0)
        self.infinite_weight_signs = np.where(np.isinf(self.weights), np.sign(self.weights), 0.0)
        self.has_infinite_weight = bool(self.infinite_weight_signs.any())
        self.total_weight = float(np.abs(self.finite_weights).sum())
        self.relative_weights = relative_to_total(self.finite_weights[None])
        self.largest_relative_weight = largest_magnitude(self.relative_weights)
        self.importance = self.validity if self.has_validities else self.weights
        self.are_ranked = self.has_validities or weighting is not Weights.INFERRED

        self.cutoff = np.array([np.nan if cue.cutoff is None else cue.cutoff for cue in cues])
        self.direction = np.array([-1.0 if cue.lower_is_better else 1.0 for cue in cues])
        self.worst = np.array([cue.maximum if cue.lower_is_better else cue.minimum for cue in cues], float)
        self._divisors = _divisors(cues, weighting)
        self.scale = self.direction / self._divisors
        self.tolerance = np.array([cue.tolerance for cue in cues]) + ROUNDING_TOLERANCE * _ranges(cues)
        self.normalized_tolerance = self.tolerance * np.abs(self.scale)
        self.is_shared: Mask = np.array([cue.is_shared for cue in cues])
        self.shared: list[int] = np.flatnonzero(self.is_shared).tolist()
        self._pairs: dict[tuple[tuple[float, ...], tuple[float, ...]], Pair] = {}

    def __reduce__(self) -> tuple[object, ...]:
        """Unpickle as the instance that the receiving process shares among participants with these cues."""
        return cached_cue_arrays, (self.definitions, self.weighting, self.items_counted)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def ranks_by_validity(self) -> bool:
        """Whether the cues have validities, and no weights by trial take their place."""
        return self.has_validities and self.weighting is not Weights.BY_TRIAL

    def weights_by(self, weighting: Weights, validity: Array | None = None) -> Array:
        """Return the cues' weights under any weighting, with their own validities unless others are given.

        Weights by trial and inferred ones are all 1 here.
        """
        validity = self.validity if validity is None else validity
        match weighting:
            case Weights.VALIDITY:
                return validity
            case Weights.CHANCE_CORRECTED:
                return validity - 0.5
            case Weights.LOG_ODDS:
                with np.errstate(divide="ignore"):
                    log_odds: Array = np.log(validity) - np.log1p(-validity)
                return log_odds
            case Weights.COLUMN:
                if any(cue.weight is None for cue in self.definitions):
                    raise CuesearchError("The weights 'weight' need a weight column in the table of cues.")
                return np.array([cue.weight for cue in self.definitions], float)
            case Weights.BY_TRIAL | Weights.INFERRED:
                return np.ones(len(self))

    def with_validities(self, validities: Iterable[float]) -> "CueArrays":
        """Return the same cues with other validities."""
        by_cue = zip(self.definitions, validities, strict=True)
        return cached_cue_arrays(tuple(replace(cue, validity=float(v)) for cue, v in by_cue), self.weighting)

    def pair(self, item: Item) -> "Pair":
        """Return an item's two options as a `Pair`. Items with the same values get the same object."""
        key = item.a, item.b
        if key not in self._pairs:
            signs = [cue.favours(a, b) for cue, a, b in zip(self.definitions, item.a, item.b, strict=True)]
            delta = self.direction * np.subtract(item.a, item.b) / self._divisors
            delta += 0.0  # turns -0.0 into 0.0
            self._pairs[key] = Pair(self, item.a, item.b, delta, np.array(signs, dtype=float))
        return self._pairs[key]

    def item_values(self, items: Iterable[Item]) -> Array:
        """Return the items' values, shape (item, option, cue)."""
        values = [item.options for item in items]
        if not values:
            return np.empty((0, 2, len(self)))  # no items, of two options each
        return np.array(values, dtype=float)

    @cached_property
    def blend_intervals(self) -> tuple[Array, Array]:
        """The intervals of w in (0, 1) within which w·validity + (1−w)·discrimination ranks the cues alike.

        Returns the intervals' lengths, shape (interval,), and the cues' scores at the middle of each
        interval, shape (interval, cue).
        """
        # A cue's score is a line in w, and the ranking changes where two lines cross.
        slope = self.validity - self.discrimination
        intercept_differences = np.subtract.outer(self.discrimination, self.discrimination)
        with np.errstate(divide="ignore", invalid="ignore"):
            crossings = intercept_differences / -np.subtract.outer(slope, slope)
        inside = crossings[(crossings > 0) & (crossings < 1)]
        edges = np.unique(np.round([0.0, *inside, 1.0], 10))
        midpoints = (edges[:-1, None] + edges[1:, None]) / 2
        return np.diff(edges), midpoints * self.validity + (1 - midpoints) * self.discrimination

    @cached_property
    def by_validity(self) -> tuple[int, ...]:
        """The cues' indexes from the most important down.

        Ties are broken by discrimination rate and then by name, so the order of a file's rows has no say.
        """
        keys = list(zip(-self.importance, -self.discrimination, self.names, strict=True))
        return tuple(sorted(range(len(self)), key=lambda cue: keys[cue]))


_shared_cue_arrays = lru_cache(maxsize=64)(CueArrays)


def cached_cue_arrays(
    cues: tuple[Cue, ...], weighting: Weights, items_counted: tuple[int, ...] | None = None
) -> CueArrays:
    """Return the `CueArrays` that everybody with these cues and weights shares."""
    return _shared_cue_arrays(cues, weighting, items_counted)


def _ranges(cues: tuple[Cue, ...]) -> Array:
    return np.array([cue.maximum - cue.minimum for cue in cues])


def _divisors(cues: tuple[Cue, ...], weighting: Weights) -> Array:
    """Return what each cue's values are divided by in a weighted sum: its range, or infinity if that is 0.

    Weights by trial, such as the probabilities of a gamble's outcomes, multiply the values as they stand.
    So there a dollar counts the same in every cue: those with one unit share the widest of their ranges.
    """
    ranges = _ranges(cues)
    if weighting is Weights.BY_TRIAL:
        units = np.array([cue.unit.casefold() for cue in cues])
        for unit in set(units) - {""}:
            ranges[units == unit] = ranges[units == unit].max()
    return np.where(ranges > 0, ranges, np.inf)


@dataclass(frozen=True, eq=False)
class Pair:
    """Two options, as a researcher's function of a pair is given them.

    Every sequence has one entry for each cue, in the order of `cues.names`.

    Attributes:
        a, b: the options' values, as given.
        delta: A minus B, signed so that more is better and scaled as in the weighted sum.
        signs: 1 where a cue speaks for A, -1 where for B, and 0 where it does not discriminate.
    """

    cues: CueArrays
    a: tuple[float, ...]
    b: tuple[float, ...]
    delta: Array
    signs: Array


def relative_to_total(weights: Array) -> Array:
    """Return the weights divided by the sum of their sizes along the last axis. Zeros stay zeros."""
    return np.asarray(weights / np.maximum(np.abs(weights).sum(axis=-1, keepdims=True), 1e-300))


def largest_magnitude(weights: Array) -> Array:
    """Return the largest absolute value along the last axis. It is never 0, so it can be divided by."""
    return np.asarray(np.abs(weights).max(axis=-1, initial=ROUNDING_TOLERANCE))


def filled(shape: int | tuple[int, ...], value: float) -> Array:
    """Return what `np.full` does, in a third of its time for a small array."""
    array = np.empty(shape)
    array.fill(value)
    return array
