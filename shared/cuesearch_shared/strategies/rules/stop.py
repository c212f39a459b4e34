"""Stop rules: is it time to choose?

Each gives the probability of stopping, shape (setting, moment). The rules are the constants near the end.
"""

import itertools
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cuesearch_shared.compiled import compiled
from cuesearch_shared.protocol.schema import ROUNDING_TOLERANCE
from cuesearch_shared.strategies.board_states import BoardStates, cached_by_moment
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray, Mask, filled
from cuesearch_shared.strategies.rules.experienced import (
    MEMORY_TRAITS,
    also_by_experience,
    experienced_validities,
    log_odds,
)
from cuesearch_shared.strategies.rules.lexicographic import (
    one_reason_search,
    semiorder_in_click_order,
    semiorder_traits,
)
from cuesearch_shared.strategies.rules.rule import Setting, StopRule, Trait, setting_grid

# The thresholds for a lead in the weighted sum, in units of the largest finite weight. At 1, the best
# binary cue suffices by itself and no other does. A lead among many options is smaller than one between two.
_LEADS_OF_TWO = np.array([1.2, 0.3, 0.6, 0.9, 1.0, 1.5, 1.9, 2.4, 3.2, np.inf])
_LEADS_OF_MANY = np.array([0.5, 0.07, 0.13, 0.2, 0.3, 0.4, 0.75, 1.2, np.inf])
# The thresholds for a lead in the summed log-odds of experienced validities.
_LOG_ODDS_LEADS = np.array([1.0, 1.5, 2.0, 3.0])
_EXPERIENCED_LEAD_SETTINGS = setting_grid(
    [Trait(f"experienced log-odds of {lead:g}", 12) for lead in _LOG_ODDS_LEADS], MEMORY_TRAITS
)
_INFINITE_WEIGHT = 1e300  # stands for an infinite weight, which is more than any finite lead
# The log-odds of stopping at a falling lead are minus a setting's level, plus a term for the lead, in default
# thresholds, and one for the share of the cues that are open beyond two.
_FALLING_LEVELS = np.array([0.0, 1.0, 2.0, 3.0])
_LOG_ODDS_OF_LEAD, _LOG_ODDS_OF_DEPTH = 1.5, 4.0
_NO_SEMIORDERS = np.empty((0, 0))
_HAZARDS = np.array([0.15, 0.3, 0.5])  # constant probabilities of stopping after each box
# A person can easily keep count of a few cells, and of no more than the maximum.
_FEW_CELLS, _MAX_CELLS = 12, 40


@cached_by_moment
def _has_only_best_cue(states: BoardStates) -> Mask:
    """Return whether all the open cells of a cell board belong to one most important cue.

    Whoever stops there has gone by one cue, whatever made them stop. So the rules that may stop at any cell
    leave that moment to the strategies of one cue.
    """
    if not states.has_cells:
        return np.zeros(len(states.values), dtype=bool)
    return _is_best_cue_alone(states.last_click_on_cue, states.importance)


@compiled
def _is_best_cue_alone(last_clicks: IndexArray, importance: Array) -> Mask:
    n_moments, n_cues = last_clicks.shape
    is_alone = np.empty(n_moments, dtype=np.bool_)
    for moment in range(n_moments):
        n_begun, of_begun, highest = 0, -np.inf, -np.inf
        for cue in range(n_cues):
            weight = importance[min(moment, len(importance) - 1), cue]
            highest = max(highest, weight)
            if last_clicks[moment, cue] >= 0:
                n_begun, of_begun = n_begun + 1, weight
        is_alone[moment] = n_begun == 1 and of_begun == highest
    return is_alone


def _at_first_difference(states: BoardStates) -> Array:
    """Return when a one-reason search stops: once a single option is unbeaten, or on giving up.

    The settings give up after all the cues, after all but one, and so on. With numeric cues, further ones
    ignore small differences. A cell board has each setting a second time, for those who first finish the cue
    for the beaten options too.
    """
    _, n_unbeaten, depth = one_reason_search(states)
    is_numeric = bool(semiorder_traits(states.cues))
    by_semiorder = semiorder_in_click_order(states).is_done if is_numeric else _NO_SEMIORDERS
    return _first_difference_stops(
        n_unbeaten, depth, by_semiorder, states.is_between_cues, len(states.cues), states.has_cells
    )


@compiled
def _first_difference_stops(
    n_unbeaten: IndexArray,
    depth: IndexArray,
    by_semiorder: Array,
    is_between_cues: Mask,
    n_cues: int,
    has_cells: bool,
) -> Array:
    n_settings = n_cues + len(by_semiorder)
    stops = np.empty((2 * n_settings if has_cells else n_settings, len(depth)))
    for moment in range(len(depth)):
        for setting in range(n_settings):
            if setting < n_cues:
                is_done = n_unbeaten[moment] == 1 or depth[moment] >= n_cues - setting
            else:
                is_done = by_semiorder[setting - n_cues, moment] > 0
            stops[setting, moment] = is_done
            if has_cells:
                stops[n_settings + setting, moment] = is_done and is_between_cues[moment]
    return stops


def _first_difference_settings(boards: BoardStates) -> list[Setting]:
    """Return the settings of `_at_first_difference`."""
    patience = [Trait("never gives up", 0.6), *[Trait("gives up", 0.4)] * (len(boards.cues) - 1)]
    patience += semiorder_traits(boards.cues)
    if boards.has_cells:
        return setting_grid([Trait("at once"), Trait("at the end of the cue")], patience)
    return setting_grid(patience)


class CountSettings(NamedTuple):
    """The settings of `AT_A_COUNT`, as arrays of shape (setting,).

    Attributes:
        minimum: how many cues are always opened.
        maximum: how many are opened at most, while the leaders tie in votes.
    """

    minimum: IndexArray
    maximum: IndexArray


@lru_cache
def count_settings(n_cues: int) -> CountSettings:
    """Return the settings of `AT_A_COUNT` for so many cues. The default opens half of them."""
    default_count = max(2, n_cues // 2)
    counts = dict.fromkeys([default_count, *range(2, n_cues)])
    # To break a tie a person opens no further cue, one, or as many as it takes.
    minimum, extras = np.array(list(itertools.product(counts, [0, 1, n_cues + 1]))).T
    return CountSettings(minimum.copy(), minimum + extras)


def _count_of_cues_settings(boards: BoardStates) -> list[Setting]:
    """Return the settings of `_at_a_count`, in the order of `count_settings`."""
    on_a_tie = [Trait("no more on a tie", 2), Trait("one more on a tie"), Trait("any more on a tie")]
    counts = count_settings(len(boards.cues)).minimum[:: len(on_a_tie)]
    return setting_grid([Trait("some cues")] * len(counts), on_a_tie)


def _at_a_count(states: BoardStates) -> Array:
    """Return when a search for a fixed number of cues stops. While the votes tie, it may open more."""
    minimum, maximum = count_settings(len(states.cues))
    return _count_stops(minimum, maximum, states.depth, states.lead_in_votes, states.is_between_cues)


@compiled
def _count_stops(
    minimum: IndexArray,
    maximum: IndexArray,
    depth: IndexArray,
    lead_in_votes: IndexArray,
    is_between_cues: Mask,
) -> Array:
    stops = np.empty((len(minimum), len(depth)))
    for setting in range(len(minimum)):
        for moment in range(len(depth)):
            needed = maximum[setting] if lead_in_votes[moment] == 0 else minimum[setting]
            stops[setting, moment] = depth[moment] >= needed and is_between_cues[moment]
    return stops


@lru_cache
def _cell_counts(n_boxes: int) -> IndexArray:
    """Return the settings of `AT_A_COUNT_OF_CELLS`: the number of cells to open."""
    return np.arange(1, min(n_boxes, _MAX_CELLS + 1))


def _at_a_count_of_cells(states: BoardStates) -> Array:
    return _cell_count_stops(_cell_counts(states.n_boxes), states.n_open, _has_only_best_cue(states))


@compiled
def _cell_count_stops(counts: IndexArray, n_open: IndexArray, has_only_best_cue: Mask) -> Array:
    stops = np.empty((len(counts), len(n_open)))
    for setting in range(len(counts)):
        for moment in range(len(n_open)):
            stops[setting, moment] = n_open[moment] >= counts[setting] and not has_only_best_cue[moment]
    return stops


def _count_of_cells_settings(boards: BoardStates) -> list[Setting]:
    """Return the settings of `_at_a_count_of_cells`, which are ruled out on a board that opens by rows."""
    few, many = Trait("a few cells", 3 * boards.has_cells), Trait("many cells", boards.has_cells)
    return setting_grid([few if count <= _FEW_CELLS else many for count in _cell_counts(boards.n_boxes)])


def _sum_leads(boards: BoardStates) -> Array:
    """Return the thresholds for a lead in the weighted sum. The first is the default."""
    return _LEADS_OF_TWO if boards.n_options == 2 else _LEADS_OF_MANY


@lru_cache
def _vote_leads(n_cues: int) -> IndexArray:
    """Return the thresholds for a lead in votes: 2, 3 and 4, and with many cues up to a third of them."""
    return np.arange(2, max(4, n_cues // 3) + 1)


def _at_a_lead(states: BoardStates) -> Array:
    """Return when an option leads by enough, for each threshold in the weighted sum and then in votes.

    Each threshold has four variants. The first stops only at the threshold. The second also stops once the
    closed cues cannot overturn the lead. The third and fourth are like those, but give up after two thirds
    of the cues. A cell board has a fifth, which stops at the threshold even in the middle of a cue.
    """
    return _lead_stops(
        _sum_leads(states),
        _vote_leads(len(states.cues)),
        states.largest_relative_weight,
        states.lead,
        states.lead_in_votes,
        _closed_weight(states.is_complete, states.relative_weights, states.cues.infinite_weight_signs),
        states.depth,
        round(2 * len(states.cues) / 3),
        states.is_between_cues,
        _has_only_best_cue(states),
        states.has_cells,
        ROUNDING_TOLERANCE,
    )


@compiled
def _closed_weight(is_complete: Mask, weights: Array, infinite_weight_signs: Array) -> Array:
    """Return the summed sizes of the incomplete cues' weights, shape (moment,)."""
    n_moments, n_cues = is_complete.shape
    totals = np.zeros(n_moments)
    for moment in range(n_moments):
        for cue in range(n_cues):
            if not is_complete[moment, cue]:
                weight = abs(weights[min(moment, len(weights) - 1), cue])
                totals[moment] += _INFINITE_WEIGHT if infinite_weight_signs[cue] else weight
    return totals


@compiled
def _lead_stops(
    thresholds: Array,
    vote_thresholds: IndexArray,
    largest_weight: Array,
    lead: Array,
    lead_in_votes: IndexArray,
    closed_weight: Array,
    depth: IndexArray,
    gives_up_at: int,
    is_between_cues: Mask,
    has_only_best_cue: Mask,
    has_cells: bool,
    rounding: float,
) -> Array:
    n_thresholds = len(thresholds) + len(vote_thresholds)
    stops = np.zeros(((5 if has_cells else 4) * n_thresholds, len(lead)))
    for moment in range(len(lead)):
        unit = largest_weight[min(moment, len(largest_weight) - 1)]
        is_settled = lead[moment] > closed_weight[moment] + rounding
        gives_up = depth[moment] >= gives_up_at
        for index in range(n_thresholds):
            if index < len(thresholds):
                # A tie must reach no threshold, and the infinite one is reached only by an infinite weight.
                needed = min(max(thresholds[index] * unit - rounding, rounding), _INFINITE_WEIGHT)
                is_reached = lead[moment] >= needed
            else:
                is_reached = lead_in_votes[moment] >= vote_thresholds[index - len(thresholds)]
            if is_between_cues[moment]:
                stops[index, moment] = is_reached
                stops[n_thresholds + index, moment] = is_reached | is_settled
                stops[2 * n_thresholds + index, moment] = is_reached | gives_up
                stops[3 * n_thresholds + index, moment] = is_reached | is_settled | gives_up
            if has_cells and (is_between_cues[moment] or not has_only_best_cue[moment]):
                stops[4 * n_thresholds + index, moment] = is_reached
    return stops


def _lead_settings(boards: BoardStates) -> list[Setting]:
    """Return the settings of `_at_a_lead`."""
    variants = [
        Trait("only at the lead", 4),
        Trait("or when settled", 2),
        Trait("or gives up"),
        Trait("or when settled, or gives up"),
    ]
    if boards.has_cells:
        variants.append(Trait("even within a cue", 4))
    thresholds = [Trait(f"lead {lead:g}") for lead in _sum_leads(boards)]
    thresholds += [Trait(f"{votes} votes") for votes in _vote_leads(len(boards.cues))]
    return setting_grid(variants, thresholds)


def _at_an_experienced_lead(states: BoardStates) -> Array:
    """Return when the summed log-odds of the experienced validities give an option enough of a lead.

    That is the evidence of Lee, Newell & Vandekerckhove (2014). The search never stops within a cue.
    """
    weights = log_odds(experienced_validities(states))[:, :, None]  # (memory, moment or 1, 1, cue)
    ranked = np.sort((weights * states.normalized_values).sum(axis=3), axis=2)
    is_reached = ranked[:, :, -1] - ranked[:, :, -2] >= _LOG_ODDS_LEADS[:, None, None]
    return np.asarray(is_reached & states.is_between_cues, dtype=float).reshape(-1, len(states.values))


def _at_a_falling_lead(states: BoardStates) -> Array:
    """Return the probability of stopping for someone whose threshold is noisy, and falls as they go on.

    They never stop on a single cue, on a tie or within a cue.
    """
    return _falling_lead_stops(
        _sum_leads(states)[0],
        states.largest_relative_weight,
        states.lead,
        states.lead_in_votes,
        states.depth,
        states.is_between_cues,
        len(states.cues),
    )


@compiled
def _falling_lead_stops(
    threshold: float,
    largest_weight: Array,
    lead: Array,
    lead_in_votes: IndexArray,
    depth: IndexArray,
    is_between_cues: Mask,
    n_cues: int,
) -> Array:
    stops = np.zeros((len(_FALLING_LEVELS), len(lead)))
    for moment in range(len(lead)):
        if depth[moment] >= 2 and lead[moment] > 0 and lead_in_votes[moment] > 0 and is_between_cues[moment]:
            in_thresholds = lead[moment] / (threshold * largest_weight[min(moment, len(largest_weight) - 1)])
            log_odds = _LOG_ODDS_OF_LEAD * in_thresholds + _LOG_ODDS_OF_DEPTH * (depth[moment] - 2) / n_cues
            for setting in range(len(_FALLING_LEVELS)):
                stops[setting, moment] = 1 / (1 + math.exp(_FALLING_LEVELS[setting] - log_odds))
    return stops


def _falling_lead_settings(_: BoardStates) -> list[Setting]:
    return setting_grid([Trait(f"falling from {level:g}") for level in _FALLING_LEVELS])


def _at_random_depth(states: BoardStates) -> Array:
    """Return the probability of stopping for someone who opens at least one box, and ignores what they find.

    Under the first setting every number of cues is equally likely. Each other has one of the `_HAZARDS`.
    """
    return _random_stops(
        states.n_open, states.depth, states.is_between_cues, _has_only_best_cue(states), len(states.cues)
    )


@compiled
def _random_stops(
    n_open: IndexArray, depth: IndexArray, is_between_cues: Mask, has_only_best_cue: Mask, n_cues: int
) -> Array:
    stops = np.zeros((1 + len(_HAZARDS), len(depth)))
    for moment in range(len(depth)):
        if n_open[moment] > 0 and not has_only_best_cue[moment]:
            n_depths_left = n_cues + 1 - depth[moment]  # the present one included
            stops[0, moment] = is_between_cues[moment] / n_depths_left
            for index in range(len(_HAZARDS)):
                stops[1 + index, moment] = _HAZARDS[index]
    return stops


def _random_depth_settings(_: BoardStates) -> list[Setting]:
    return setting_grid([Trait("any depth", 3), *(Trait(f"hazard {hazard:g}") for hazard in _HAZARDS)])


AT_FIRST_DIFFERENCE = StopRule("first", _at_first_difference, _first_difference_settings)
NEVER = StopRule("all", lambda states: np.zeros((1, len(states.values))))  # opens everything
AT_ONCE = StopRule("at once", lambda states: filled((1, len(states.values)), 1.0))  # opens nothing
AT_A_COUNT = StopRule("count", _at_a_count, _count_of_cues_settings)
AT_A_COUNT_OF_CELLS = StopRule("count", _at_a_count_of_cells, _count_of_cells_settings)
AT_A_LEAD = also_by_experience(
    StopRule("threshold", _at_a_lead, _lead_settings),
    _at_an_experienced_lead,
    _EXPERIENCED_LEAD_SETTINGS,
    survives_change=True,
)
AT_A_FALLING_LEAD = StopRule("threshold", _at_a_falling_lead, _falling_lead_settings)
AT_RANDOM_DEPTH = StopRule("no rule", _at_random_depth, _random_depth_settings)
