"""Stop rules: is it time to choose?"""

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
_LEADS = np.array([1.2, 0.3, 0.6, 0.9, 1.5, 1.9, 2.4, 3.2, np.inf])  # in units of the largest finite weight
_CELL_LEADS = np.array([0.5, 0.07, 0.13, 0.2, 0.3, 0.4, 0.75, 1.2, np.inf])  # a lead among many is smaller
_HAZARDS = np.array([0.15, 0.3, 0.5])
_FEW_CELLS, _MAX_CELLS = 12, 40
_INFINITE_WEIGHT = 1e300  # stands for an infinite weight, which is more than any finite lead


@cached_by_moment
def _between_cues(view: BoardStates) -> Mask:
    """The cue that was looked at last is complete, as it always is on a row board."""
    if not view.has_cells:
        return np.ones(len(view.values), dtype=bool)
    return np.asarray(~(view.is_latest.any(axis=1) & ~view.is_complete).any(axis=1))


def _first_difference(view: BoardStates) -> Array:
    """Once one option is left, or on giving up after all the cues, all but one, and so on.

    On a cell board, some first finish the cue for the options that are out too.
    """
    left, patience = unbeaten_options(view), np.arange(len(view.cues), 0, -1)[:, None]
    depth = is_open_for(view, left).sum(axis=1) if view.has_cells else view.depth
    stops = (left.sum(axis=1) == 1) | (depth >= patience)
    if view.has_cells:
        stops = np.concatenate([stops, stops & _between_cues(view)])
    return np.asarray(stops, dtype=float)


def _patience_prior(view: BoardStates) -> Array:
    early = len(view.cues) - 1
    prior = np.array([1 - _GIVING_UP_PRIOR, *[_GIVING_UP_PRIOR / early] * early])
    return np.tile(prior, 2) if view.has_cells else prior


class CountSettings(NamedTuple):
    """For each setting: how many cues are opened, and how many at most while the leaders tie."""

    minimum: IndexArray
    maximum: IndexArray
    prior: Array


@lru_cache
def count_settings(cues: int) -> CountSettings:
    numbers = dict.fromkeys([max(2, cues // 2), *range(2, cues)])  # the plain one is half of the cues
    tie_breaks = {0: 2.0, 1: 1.0, cues + 1: 1.0}  # more cues, with their prior weights
    least, more = np.array(list(itertools.product(numbers, tie_breaks))).T
    return CountSettings(least, least + more, np.array([tie_breaks[each] for each in more]))


def _count(view: BoardStates) -> Array:
    settings, is_tied = count_settings(len(view.cues)), view.lead_in_votes == 0
    needed = np.where(is_tied, settings.maximum[:, None], settings.minimum[:, None])
    return np.asarray((view.depth >= needed) & _between_cues(view), dtype=float)


def _numbers_of_cells(view: BoardStates) -> IndexArray:
    return np.arange(1, min(view.n_boxes, _MAX_CELLS + 1))


def _cells(view: BoardStates) -> Array:
    return np.asarray(view.n_open >= _numbers_of_cells(view)[:, None], dtype=float)


def _cells_prior(view: BoardStates) -> Array:
    """It is hard to keep count of many."""
    prior = np.where(_numbers_of_cells(view) <= _FEW_CELLS, 1, 0.2)
    return prior if view.has_cells else np.zeros_like(prior)


def _vote_leads(view: BoardStates) -> IndexArray:
    """2, 3 and 4, and up to a third of many cues."""
    return np.arange(2, max(4, len(view.cues) // 3) + 1)


def _lead(view: BoardStates) -> Array:
    """At a lead in the weighted sum or in votes. Some also stop once the closed cues cannot overturn the
    lead, and some give up after two thirds of the cues.
    """
    leads = _LEADS if view.n_options == 2 else _CELL_LEADS
    needed = np.minimum(
        np.maximum(leads[:, None] * view.largest_relative_weight - ROUNDING_TOLERANCE, ROUNDING_TOLERANCE),
        _INFINITE_WEIGHT,
    )
    reached = np.concatenate([view.lead >= needed, view.lead_in_votes >= _vote_leads(view)[:, None]])
    weights = np.where(view.cues.infinite_weight_signs, _INFINITE_WEIGHT, np.abs(view.relative_weights))
    still_closed = np.where(view.is_complete, 0, weights).sum(axis=1)
    safe = reached | (view.lead > still_closed + ROUNDING_TOLERANCE)
    tired = view.depth >= round(2 * len(view.cues) / 3)
    stops = np.concatenate([reached, safe, reached | tired, safe | tired]) & _between_cues(view)
    if view.has_cells:  # where some stop in the middle of a cue
        stops = np.concatenate([stops, reached])
    return stops.astype(float)


def _lead_prior(view: BoardStates) -> Array:
    variants = [4.0, 2, 1, 1, 4] if view.has_cells else [4.0, 2, 1, 1]
    return np.repeat(variants, len(_LEADS) + len(_vote_leads(view)))


def _random_depth(view: BoardStates) -> Array:
    """Any number of cues from 1 up is as likely as another, or each further box is the last by a coin."""
    hazards = np.empty((1 + len(_HAZARDS), len(view.depth)))
    hazards[0] = _between_cues(view) / (len(view.cues) + 1 - view.depth)
    hazards[1:] = _HAZARDS[:, None]
    return np.where(view.n_open > 0, hazards, 0.0)


AT_FIRST_DIFFERENCE = StopRule("first", _first_difference, _patience_prior)
NEVER = StopRule("all", lambda view: np.zeros((1, len(view.click_numbers))))
AT_ONCE = StopRule("at once", lambda view: np.ones((1, len(view.click_numbers))))
AT_A_COUNT = StopRule("count", _count, lambda view: count_settings(len(view.cues)).prior)
AT_A_COUNT_OF_CELLS = StopRule("count", _cells, _cells_prior)
AT_A_LEAD = StopRule("threshold", _lead, _lead_prior)
AT_RANDOM_DEPTH = StopRule("no rule", _random_depth, lambda _: np.array([3.0, *np.ones(len(_HAZARDS))]))


def cues_always_opened(rule: Rule, design: BoardStates) -> Array:
    """For each setting, how many cues' worth it always opens, or 0 if it keeps to no number."""
    if rule is AT_A_COUNT_OF_CELLS:
        return np.asarray(_numbers_of_cells(design) / design.n_options)
    if rule is AT_A_COUNT:
        return count_settings(len(design.cues)).minimum.astype(np.float64)
    return np.zeros_like(rule.setting_prior(design))


# A setting that gives the same searches as a rule further left counts as that rule. Stopping at the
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
