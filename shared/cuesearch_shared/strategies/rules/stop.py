"""Stop rules: is it time to choose?

Each gives the probability of stopping, shape (setting, moment). The rules are the constants near the end.
"""

import itertools
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cuesearch_shared.protocol.schema import ROUNDING_TOLERANCE
from cuesearch_shared.strategies.board_states import BoardStates, cached_by_moment
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray, Mask
from cuesearch_shared.strategies.rules.cutoffs import WHEN_ONE_IS_LEFT
from cuesearch_shared.strategies.rules.lexicographic import is_open_for, unbeaten_options
from cuesearch_shared.strategies.rules.rule import Rule, StopRule

_GIVING_UP_PRIOR = 0.4  # the prior share of one-reason searches that end early if nothing differs
# The thresholds for a lead in the weighted sum, in units of the largest finite weight. A lead among many
# options is smaller than one between two.
_LEADS_OF_TWO = np.array([1.2, 0.3, 0.6, 0.9, 1.5, 1.9, 2.4, 3.2, np.inf])
_LEADS_OF_MANY = np.array([0.5, 0.07, 0.13, 0.2, 0.3, 0.4, 0.75, 1.2, np.inf])
_INFINITE_WEIGHT = 1e300  # stands for an infinite weight, which is more than any finite lead
_HAZARDS = np.array([0.15, 0.3, 0.5])  # constant probabilities of stopping after each box
# A person can easily keep count of a few cells, and of no more than the maximum.
_FEW_CELLS, _MAX_CELLS = 12, 40


@cached_by_moment
def _is_between_cues(states: BoardStates) -> Mask:
    """Return whether the cue that was clicked last is complete, as it always is on a row board."""
    if not states.has_cells:
        return np.ones(len(states.values), dtype=bool)
    is_unfinished = states.is_latest.any(axis=1) & ~states.is_complete
    return np.asarray(~is_unfinished.any(axis=1))


def _at_first_difference(states: BoardStates) -> Array:
    """Return when a one-reason search stops: once a single option is unbeaten, or on giving up.

    The settings give up after all the cues, after all but one, and so on. A cell board has each setting a
    second time, for those who first finish the cue for the beaten options too.
    """
    unbeaten = unbeaten_options(states)
    gives_up_at = np.arange(len(states.cues), 0, -1)[:, None]
    depth = is_open_for(states, unbeaten).sum(axis=1) if states.has_cells else states.depth
    stops = (unbeaten.sum(axis=1) == 1) | (depth >= gives_up_at)
    if states.has_cells:
        stops = np.concatenate([stops, stops & _is_between_cues(states)])
    return np.asarray(stops, dtype=float)


def _first_difference_prior(boards: BoardStates) -> Array:
    """Return the prior weights of the settings of `_at_first_difference`: never giving up early is first."""
    n_early = len(boards.cues) - 1
    prior = np.append(1 - _GIVING_UP_PRIOR, np.full(n_early, _GIVING_UP_PRIOR / n_early))
    return np.tile(prior, 2) if boards.has_cells else prior  # a cell board has each setting twice


class CountSettings(NamedTuple):
    """The settings of `AT_A_COUNT`, as arrays of shape (setting,).

    Attributes:
        minimum: how many cues are always opened.
        maximum: how many are opened at most, while the leaders tie in votes.
        prior: the settings' prior weights.
    """

    minimum: IndexArray
    maximum: IndexArray
    prior: Array


@lru_cache
def count_settings(n_cues: int) -> CountSettings:
    """Return the settings of `AT_A_COUNT` for so many cues. The default opens half of them."""
    default_count = max(2, n_cues // 2)
    counts = dict.fromkeys([default_count, *range(2, n_cues)])
    # To break a tie a person opens no further cue, one, or as many as it takes.
    prior_by_extra = {0: 2.0, 1: 1.0, n_cues + 1: 1.0}
    minimum, extras = np.array(list(itertools.product(counts, prior_by_extra))).T
    return CountSettings(minimum, minimum + extras, np.array([prior_by_extra[extra] for extra in extras]))


def _at_a_count(states: BoardStates) -> Array:
    """Return when a search for a fixed number of cues stops. While the votes tie, it may open more."""
    settings = count_settings(len(states.cues))
    is_tied = states.lead_in_votes == 0
    needed = np.where(is_tied, settings.maximum[:, None], settings.minimum[:, None])
    return np.asarray((states.depth >= needed) & _is_between_cues(states), dtype=float)


def _cell_counts(states: BoardStates) -> IndexArray:
    """Return the settings of `AT_A_COUNT_OF_CELLS`: the number of cells to open."""
    return np.arange(1, min(states.n_boxes, _MAX_CELLS + 1))


def _at_a_count_of_cells(states: BoardStates) -> Array:
    return np.asarray(states.n_open >= _cell_counts(states)[:, None], dtype=float)


def _cell_count_prior(boards: BoardStates) -> Array:
    """Return prior weights that favour small numbers of cells, or zeros on a board that opens by rows."""
    prior = np.where(_cell_counts(boards) <= _FEW_CELLS, 1, 0.2)
    return prior if boards.has_cells else np.zeros_like(prior)


def _vote_leads(states: BoardStates) -> IndexArray:
    """Return the thresholds for a lead in votes: 2, 3 and 4, and with many cues up to a third of them."""
    return np.arange(2, max(4, len(states.cues) // 3) + 1)


def _at_a_lead(states: BoardStates) -> Array:
    """Return when an option leads by enough, for each threshold in the weighted sum and then in votes.

    Each threshold has four variants. The first stops only at the threshold. The second also stops once the
    closed cues cannot overturn the lead. The third and fourth are like those, but give up after two thirds
    of the cues. A cell board has a fifth, which stops at the threshold even in the middle of a cue.
    """
    leads = _LEADS_OF_TWO if states.n_options == 2 else _LEADS_OF_MANY
    thresholds = leads[:, None] * states.largest_relative_weight - ROUNDING_TOLERANCE
    # A tie must reach no threshold, and the infinite one is reached only by a cue of infinite weight.
    thresholds = np.minimum(np.maximum(thresholds, ROUNDING_TOLERANCE), _INFINITE_WEIGHT)
    is_reached = np.concatenate(
        [states.lead >= thresholds, states.lead_in_votes >= _vote_leads(states)[:, None]]
    )
    weights = np.where(states.cues.infinite_weight_signs, _INFINITE_WEIGHT, np.abs(states.relative_weights))
    closed_weight = np.where(states.is_complete, 0, weights).sum(axis=1)
    is_settled = is_reached | (states.lead > closed_weight + ROUNDING_TOLERANCE)
    gives_up = states.depth >= round(2 * len(states.cues) / 3)
    stops = np.concatenate([is_reached, is_settled, is_reached | gives_up, is_settled | gives_up])
    stops &= _is_between_cues(states)
    if states.has_cells:
        stops = np.concatenate([stops, is_reached])
    return stops.astype(float)


def _lead_prior(boards: BoardStates) -> Array:
    """Return the prior weights of the settings of `_at_a_lead`, which differ only by their variant."""
    variant_weights = [4.0, 2, 1, 1, 4] if boards.has_cells else [4.0, 2, 1, 1]
    n_thresholds = len(_LEADS_OF_TWO) + len(_vote_leads(boards))  # `_LEADS_OF_MANY` has as many
    return np.repeat(variant_weights, n_thresholds)


def _at_random_depth(states: BoardStates) -> Array:
    """Return the probability of stopping for someone who opens at least one box, and ignores what they find.

    Under the first setting every number of cues is equally likely. Each other has one of the `_HAZARDS`.
    """
    hazards = np.empty((1 + len(_HAZARDS), len(states.depth)))
    n_depths_left = len(states.cues) + 1 - states.depth  # the present one included
    hazards[0] = _is_between_cues(states) / n_depths_left
    hazards[1:] = _HAZARDS[:, None]
    return np.where(states.n_open > 0, hazards, 0.0)


AT_FIRST_DIFFERENCE = StopRule("first", _at_first_difference, _first_difference_prior)
NEVER = StopRule("all", lambda states: np.zeros((1, len(states.values))))  # opens everything
AT_ONCE = StopRule("at once", lambda states: np.ones((1, len(states.values))))  # opens nothing
AT_A_COUNT = StopRule("count", _at_a_count, lambda boards: count_settings(len(boards.cues)).prior)
AT_A_COUNT_OF_CELLS = StopRule("count", _at_a_count_of_cells, _cell_count_prior)
AT_A_LEAD = StopRule("threshold", _at_a_lead, _lead_prior)
AT_RANDOM_DEPTH = StopRule("no rule", _at_random_depth, lambda _: np.append(3.0, np.ones(len(_HAZARDS))))

# A setting that gives the same searches as an earlier rule of this list counts as that rule. Stopping at the
# first good option is not here: most such searches end at the first cell, and the rest still tell it apart.
SIMPLEST_FIRST = (
    AT_FIRST_DIFFERENCE,
    NEVER,
    AT_ONCE,
    AT_A_COUNT,
    AT_A_COUNT_OF_CELLS,
    WHEN_ONE_IS_LEFT,
    AT_A_LEAD,
    AT_RANDOM_DEPTH,
)


def cues_always_opened(rule: Rule, boards: BoardStates) -> Array:
    """Return for each of a rule's settings how many cues it always opens, or 0 if it keeps to no number.

    A number of cells counts as the number of cues that they would fill.
    """
    if rule is AT_A_COUNT_OF_CELLS:
        return np.asarray(_cell_counts(boards) / boards.n_options)
    if rule is AT_A_COUNT:
        return count_settings(len(boards.cues)).minimum.astype(np.float64)
    return np.zeros_like(rule.setting_prior(boards))
