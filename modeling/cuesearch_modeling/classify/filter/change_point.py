"""The posterior of a lasting switch between labels, whether or not it has held."""

import math
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.filter.courses import PHASES
from cuesearch_modeling.classify.filter.forward import ForwardFilter
from cuesearch_shared.compiled import compiled, compiled_helper
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray, Mask

# Rows of `ForwardFilter.hypotheses`, as `forward` describes them. Compiled code needs its own copy.
_PROBABILITY, _AFTER_SWITCH = 0, 5


class ChangePoint(NamedTuple):
    """The probability of a switch and, supposing that there was one, what it was and when.

    `by_sides` has the probability of each pair of sides, given a switch. Its shape is (before, after).
    """

    probability: float
    by_sides: Array
    trials_after: float
    trials_after_sd: float


def change_point(forward: ForwardFilter, side_of: IndexArray, mixture: int) -> ChangePoint:
    """Return the posterior of a switch. A side is a number: that of a strategy's label, or of a mixture."""
    return ChangePoint(
        *_change_point(forward.hypotheses, PHASES.shares, PHASES.is_after_switch, side_of, mixture)
    )


@compiled
def _change_point(
    hypotheses: Array, shares: Array, is_after_switch: Mask, side_of: IndexArray, mixture: int
) -> tuple[float, Array, float, float]:
    n, n_sides = len(side_of), max(int(side_of.max()), mixture) + 1
    by_sides = np.zeros((n_sides, n_sides))
    total, mean, mean_square = 1e-300, 0.0, 0.0
    for phase in range(len(hypotheses)):
        if not is_after_switch[phase]:
            continue
        shares_before = shares[phase - 1, 0], shares[phase - 1, 1]
        shares_after = shares[phase, 0], shares[phase, 1]
        for first in range(n):
            for second in range(n):
                if side_of[first] != side_of[second]:
                    before = _side(shares_before, side_of[first], side_of[second], mixture)
                    after = _side(shares_after, side_of[first], side_of[second], mixture)
                    pair = first * n + second
                    by_sides[before, after] += hypotheses[phase, _PROBABILITY, pair]
                    total += hypotheses[phase, _PROBABILITY, pair]
                    mean += hypotheses[phase, _AFTER_SWITCH, pair]
                    mean_square += hypotheses[phase, _AFTER_SWITCH + 1, pair]
    mean, mean_square = mean / total, mean_square / total
    sd = math.sqrt(max(mean_square - mean * mean, 0.0))
    return min(total, 1.0), by_sides / total, mean, sd


@compiled_helper
def _side(shares: tuple[float, float], first: int, second: int, mixture: int) -> int:
    """Return the side of a phase with these shares of the first strategy and the second.

    That is the one that has twice the other's share, and so two thirds.
    """
    if shares[0] >= 2 * shares[1]:
        return first
    return second if shares[1] >= 2 * shares[0] else mixture
