"""Occupancy: what the filter says about the trials so far, taken together.

Under each hypothesis, a count of trials is taken to be normal, with the mean and variance that the filter
has carried for it.
"""

import math

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from cuesearch_modeling.classify.filter.courses import PHASES
from cuesearch_modeling.classify.filter.forward import ForwardFilter
from cuesearch_shared.compiled import compiled, compiled_helper
from cuesearch_shared.strategies.cue_arrays import Array, Mask

GOVERNS = 2 / 3  # a strategy governs a session if it has this share of the trials
HELD_TRIALS, HELD_SHARE = 10, 0.1  # a switch has held if each side has this many trials, and this share
_NEGLIGIBLE = 1e-9  # less probable hypotheses are left out

# The rows of `ForwardFilter.hypotheses`, as `forward` describes them. Compiled code needs its own copy.
_PROBABILITY, _FIRST, _SECOND, _AFTER_SWITCH = 0, 1, 3, 5
# The tables of an occupancy. For each first and second strategy they have the probabilities of three disjoint
# events: that the first governs, that the second does, and that only both together do. A switch that has held
# counts as the third, and also has a table of its own.
_FIRST_GOVERNS, _SECOND_GOVERNS, _BOTH_GOVERN, _HELD_SWITCH, _N_TABLES = range(5)

type Occupancy = Array  # what has been in use on the trials so far, shape (table, first strategy, second)


def occupancy(forward: ForwardFilter, *, is_order_known: bool = True) -> Occupancy:
    """Return the occupancy after the trials so far. Before the first, it is that expected of one trial.

    If the order is not known, a change from row to row is no switch, and only the counts of trials matter.
    """
    n_trials, n = forward.trials, len(forward.now)
    by_pair = np.zeros((_N_TABLES, n * n))
    if n_trials:
        needed = math.ceil(GOVERNS * n_trials - 1e-9)
        held = math.ceil(max(HELD_TRIALS, HELD_SHARE * n_trials) - 1e-9) if is_order_known else n_trials
        _add_phases(
            by_pair, forward.hypotheses, PHASES.shares, PHASES.is_after_switch, n_trials, needed, held
        )
    else:
        by_pair[_FIRST_GOVERNS] = np.diag(forward.now).ravel()
    return by_pair.reshape(_N_TABLES, n, n)


@compiled
def _add_phases(
    by_pair: Array,
    hypotheses: Array,
    shares: Array,
    is_after_switch: Mask,
    n_trials: int,
    needed: int,
    held: int,
) -> None:
    """Add every phase to an occupancy. `needed` trials govern, and a switch needs `held` on each side.

    Each step is a loop of its own over the pairs of strategies, which lets the processor take several at
    once.
    """
    n_pairs = by_pair.shape[1]
    weight, scale = np.empty(n_pairs), np.empty(n_pairs)  # a hypothesis's probability, and 1 over that
    first_governs, second_governs, both_govern = np.empty(n_pairs), np.empty(n_pairs), np.empty(n_pairs)
    has_held, too_early = np.empty(n_pairs), np.empty(n_pairs)
    for phase in range(len(hypotheses)):
        rows = hypotheses[phase]
        for pair in range(n_pairs):
            counts = rows[_PROBABILITY, pair] >= _NEGLIGIBLE
            weight[pair] = rows[_PROBABILITY, pair] if counts else 0.0
            scale[pair] = 1 / rows[_PROBABILITY, pair] if counts else 0.0
            has_held[pair] = 0.0
        _count_reaches(needed, rows[_FIRST], rows[_FIRST + 1], scale, first_governs)
        _count_reaches(needed, rows[_SECOND], rows[_SECOND + 1], scale, second_governs)
        for pair in range(n_pairs):
            # The other trials are lapses, which come one at a time, so their variance is about their mean.
            others = n_trials - (rows[_FIRST, pair] + rows[_SECOND, pair]) * scale[pair]
            both_govern[pair] = 1 - _at_least(n_trials - needed + 1, others, others)
        if is_after_switch[phase] and n_trials >= 2 * held:
            _count_reaches(held, rows[_AFTER_SWITCH], rows[_AFTER_SWITCH + 1], scale, has_held)
            _count_reaches(
                n_trials - held + 1, rows[_AFTER_SWITCH], rows[_AFTER_SWITCH + 1], scale, too_early
            )
            # A strategy's count moves with the time of the switch, so it governs at one end first.
            first_fades = shares[phase, 0] < shares[phase - 1, 0]
            if_too_late = first_governs if first_fades else second_governs
            if_too_early = second_governs if first_fades else first_governs
            for pair in range(n_pairs):
                too_late = 1 - has_held[pair]
                has_held[pair] -= too_early[pair]
                if_too_late[pair] = max(min(if_too_late[pair], too_late), if_too_late[pair] - has_held[pair])
                if_too_early[pair] = max(
                    min(if_too_early[pair], too_early[pair]), if_too_early[pair] - has_held[pair]
                )
        for pair in range(n_pairs):
            second_governs[pair] = min(second_governs[pair], 1 - has_held[pair] - first_governs[pair])
            only_together = both_govern[pair] - first_governs[pair] - second_governs[pair]
            both_govern[pair] = max(only_together, has_held[pair])
        _add_product(by_pair[_FIRST_GOVERNS], weight, first_governs)
        _add_product(by_pair[_SECOND_GOVERNS], weight, second_governs)
        _add_product(by_pair[_BOTH_GOVERN], weight, both_govern)
        _add_product(by_pair[_HELD_SWITCH], weight, has_held)


@compiled_helper
def _add_product(total: Array, one: Array, other: Array) -> None:
    for index in range(len(total)):
        total[index] += one[index] * other[index]


@compiled_helper
def _count_reaches(needed: int, means: Array, mean_squares: Array, scale: Array, reaches: Array) -> None:
    """Write the probabilities that counts are at least a whole number. `scale` multiplies their moments."""
    for pair in range(len(reaches)):
        mean = means[pair] * scale[pair]
        reaches[pair] = _at_least(needed, mean, mean_squares[pair] * scale[pair] - mean * mean)


_MAX_Z = 7.0  # beyond so many standard deviations, a normal tail counts as 0


def _root_of_tail_polynomial() -> Array:
    """Return the coefficients, highest first, of the normal tail's 16th root. -1 to 1 stand for 0 to _MAX_Z.

    The tail is then right to 1e-12. Unlike `erfc` it is plain arithmetic, which a loop can do for
    several numbers at once.
    """
    root = np.vectorize(lambda x: (math.erfc((x + 1) * _MAX_Z / 2 / math.sqrt(2)) / 2) ** (1 / 16))
    return np.array(Chebyshev.interpolate(root, 18).convert(kind=Polynomial).coef[::-1])


_ROOT_OF_TAIL = _root_of_tail_polynomial()


@compiled_helper
def _at_least(needed: int, mean: float, variance: float) -> float:
    """Return the probability that a count with this mean and variance is at least a whole number."""
    lead = mean - (needed - 0.5)
    z = min(abs(lead) / math.sqrt(max(variance, 1e-12)), _MAX_Z)
    tail = 0.0
    for power in range(len(_ROOT_OF_TAIL)):
        tail = tail * (z * (2 / _MAX_Z) - 1) + _ROOT_OF_TAIL[power]
    for _ in range(4):
        tail *= tail
    if z == _MAX_Z:
        tail = 0.0
    return 1 - tail if lead > 0 else tail


def answer_probabilities(occupied: Occupancy, answers: Array) -> list[float]:
    """Return the probabilities of disjoint events: that each answer governs, a mixture, and a held switch.

    The question is one to which each strategy gives an answer, such as its label. `answers` has the
    probability that it gives each, shape (strategy, answer). Moving between strategies that give the same
    answer is no mixture and no switch.
    """
    probabilities = np.empty(answers.shape[1] + 2)
    _write_answer_probabilities(occupied, answers, probabilities)
    as_list: list[float] = probabilities.tolist()
    return as_list


@compiled
def _write_answer_probabilities(occupied: Array, answers: Array, probabilities: Array) -> None:
    n, n_answers = answers.shape
    switched = 0.0
    for answer in range(n_answers):
        probabilities[answer] = 0.0
    for first in range(n):
        alone = 0.0
        for other in range(n):
            alone += occupied[_FIRST_GOVERNS, first, other] + occupied[_SECOND_GOVERNS, other, first]
            switched += occupied[_HELD_SWITCH, first, other]
        for answer in range(n_answers):
            if answers[first, answer] > 0:
                together = held = 0.0
                for second in range(n):
                    together += occupied[_BOTH_GOVERN, first, second] * answers[second, answer]
                    held += occupied[_HELD_SWITCH, first, second] * answers[second, answer]
                probabilities[answer] += (alone + together) * answers[first, answer]
                switched -= held * answers[first, answer]
    mixture = 1 - switched
    for answer in range(n_answers):
        mixture -= probabilities[answer]
    probabilities[n_answers], probabilities[n_answers + 1] = mixture, switched
    total = 0.0
    for event in range(n_answers + 2):
        probabilities[event] = max(probabilities[event], 0.0)
        total += probabilities[event]
    for event in range(n_answers + 2):
        probabilities[event] /= total


def mixture_parts(occupied: Occupancy, answers: Array) -> Array:
    """Return each answer's probability of being one of the two parts, given that there is a mixture.

    `answers` has a 1 for each strategy's answer, shape (strategy, answer).
    """
    by_pair = answers.T @ (occupied[_BOTH_GOVERN] - occupied[_HELD_SWITCH]) @ answers
    np.fill_diagonal(by_pair, 0.0)
    return np.asarray((by_pair.sum(axis=0) + by_pair.sum(axis=1)) / max(by_pair.sum(), _NEGLIGIBLE))


def expected_shares(forward: ForwardFilter) -> Array:
    """Return each strategy's expected share of the trials so far, of which there must be one."""
    return _expected_shares(forward.hypotheses, forward.lapses, forward.trials)


@compiled
def _expected_shares(hypotheses: Array, lapses: Array, n_trials: int) -> Array:
    n = len(lapses)
    as_first, as_second, others = np.zeros(n * n), np.zeros(n * n), np.zeros(n * n)
    for phase in range(len(hypotheses)):
        rows = hypotheses[phase]
        for pair in range(n * n):
            probability, by_first, by_second = (
                rows[_PROBABILITY, pair],
                rows[_FIRST, pair],
                rows[_SECOND, pair],
            )
            if probability >= _NEGLIGIBLE:
                as_first[pair] += by_first
                as_second[pair] += by_second
                others[pair] += max(n_trials * probability - by_first - by_second, 0.0)
    used = np.zeros(n)
    for first in range(n):
        for second in range(n):
            used[first] += as_first[first * n + second]
            used[second] += as_second[first * n + second]
            # A pair's other trials go to the remaining strategies, in proportion to the lapses into them.
            if others[first * n + second] > 0:
                remaining = 1e-300
                for strategy in range(n):
                    remaining += lapses[strategy] * ((strategy != first) & (strategy != second))
                per_lapse = others[first * n + second] / remaining
                for strategy in range(n):
                    used[strategy] += (
                        lapses[strategy] * ((strategy != first) & (strategy != second)) * per_lapse
                    )
    total = used.sum()
    for strategy in range(n):
        used[strategy] /= total
    return used
