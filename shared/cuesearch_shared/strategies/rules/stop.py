"""Stop rules: is it time to choose?"""

import itertools
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cuesearch_shared.protocol.schema import ROUNDING
from cuesearch_shared.strategies.board_states import View, kept
from cuesearch_shared.strategies.cue_arrays import Array, Mask, Places
from cuesearch_shared.strategies.rules.cutoffs import WHEN_ONE_IS_LEFT
from cuesearch_shared.strategies.rules.lexicographic import is_open_for, running
from cuesearch_shared.strategies.rules.rule import Rule, Stop

_GIVES_UP = 0.4  # the prior share of one-reason searches that end early if nothing differs
_LEADS = np.array([1.2, 0.3, 0.6, 0.9, 1.5, 1.9, 2.4, 3.2, np.inf])  # in units of the largest finite weight
_CELL_LEADS = np.array([0.5, 0.07, 0.13, 0.2, 0.3, 0.4, 0.75, 1.2, np.inf])  # a lead among many is smaller
_HAZARDS = np.array([0.15, 0.3, 0.5])
_FEW_CELLS, _MOST_CELLS = 12, 40
_DECISIVE = 1e300  # stands for an infinite weight, which is more than any finite lead


@kept
def _between_cues(view: View) -> Mask:
    """The cue that was looked at last is complete, as it always is on a row board."""
    if not view.has_cells:
        return np.ones(len(view.boards), dtype=bool)
    return np.asarray(~(view.latest.any(axis=1) & ~view.complete).any(axis=1))


def _first_difference(view: View) -> Array:
    """Once one option is left, or on giving up after all the cues, all but one, and so on.

    On a cell board, some first finish the cue for the options that are out too.
    """
    left, patience = running(view), np.arange(len(view.cues), 0, -1)[:, None]
    depth = is_open_for(view, left).sum(axis=1) if view.has_cells else view.depth
    stops = (left.sum(axis=1) == 1) | (depth >= patience)
    if view.has_cells:
        stops = np.concatenate([stops, stops & _between_cues(view)])
    return np.asarray(stops, dtype=float)


def _patience_prior(view: View) -> Array:
    early = len(view.cues) - 1
    prior = np.array([1 - _GIVES_UP, *[_GIVES_UP / early] * early])
    return np.tile(prior, 2) if view.has_cells else prior


class Counts(NamedTuple):
    """For each setting: how many cues are opened, and how many at most while the leaders tie."""

    least: Places
    most: Places
    prior: Array


@lru_cache
def counts(cues: int) -> Counts:
    numbers = dict.fromkeys([max(2, cues // 2), *range(2, cues)])  # the plain one is half of the cues
    tie_breaks = {0: 2.0, 1: 1.0, cues + 1: 1.0}  # more cues, with their prior weights
    least, more = np.array(list(itertools.product(numbers, tie_breaks))).T
    return Counts(least, least + more, np.array([tie_breaks[each] for each in more]))


def _count(view: View) -> Array:
    settings, is_tied = counts(len(view.cues)), view.lead_in_votes == 0
    needed = np.where(is_tied, settings.most[:, None], settings.least[:, None])
    return np.asarray((view.depth >= needed) & _between_cues(view), dtype=float)


def _numbers_of_cells(view: View) -> Places:
    return np.arange(1, min(view.boxes, _MOST_CELLS + 1))


def _cells(view: View) -> Array:
    return np.asarray(view.opened >= _numbers_of_cells(view)[:, None], dtype=float)


def _cells_prior(view: View) -> Array:
    """It is hard to keep count of many."""
    prior = np.where(_numbers_of_cells(view) <= _FEW_CELLS, 1, 0.2)
    return prior if view.has_cells else np.zeros_like(prior)


def _vote_leads(view: View) -> Places:
    """2, 3 and 4, and up to a third of many cues."""
    return np.arange(2, max(4, len(view.cues) // 3) + 1)


def _lead(view: View) -> Array:
    """At a lead in the weighted sum or in votes. Some also stop once the closed cues cannot overturn the
    lead, and some give up after two thirds of the cues.
    """
    leads = _LEADS if view.options == 2 else _CELL_LEADS
    needed = np.minimum(np.maximum(leads[:, None] * view.largest_share - ROUNDING, ROUNDING), _DECISIVE)
    reached = np.concatenate([view.lead >= needed, view.lead_in_votes >= _vote_leads(view)[:, None]])
    weights = np.where(view.cues.decisive, _DECISIVE, np.abs(view.shares))
    still_closed = np.where(view.complete, 0, weights).sum(axis=1)
    safe = reached | (view.lead > still_closed + ROUNDING)
    tired = view.depth >= round(2 * len(view.cues) / 3)
    stops = np.concatenate([reached, safe, reached | tired, safe | tired]) & _between_cues(view)
    if view.has_cells:  # where some stop in the middle of a cue
        stops = np.concatenate([stops, reached])
    return stops.astype(float)


def _lead_prior(view: View) -> Array:
    variants = [4.0, 2, 1, 1, 4] if view.has_cells else [4.0, 2, 1, 1]
    return np.repeat(variants, len(_LEADS) + len(_vote_leads(view)))


def _random_depth(view: View) -> Array:
    """Any number of cues from 1 up is as likely as another, or each further box is the last by a coin."""
    hazards = np.empty((1 + len(_HAZARDS), len(view.depth)))
    hazards[0] = _between_cues(view) / (len(view.cues) + 1 - view.depth)
    hazards[1:] = _HAZARDS[:, None]
    return np.where(view.opened > 0, hazards, 0.0)


AT_FIRST_DIFFERENCE = Stop("first", _first_difference, _patience_prior)
NEVER = Stop("all", lambda view: np.zeros((1, len(view.clicks))))
AT_ONCE = Stop("at once", lambda view: np.ones((1, len(view.clicks))))
AT_A_COUNT = Stop("count", _count, lambda view: counts(len(view.cues)).prior)
AT_A_COUNT_OF_CELLS = Stop("count", _cells, _cells_prior)
AT_A_LEAD = Stop("threshold", _lead, _lead_prior)
AT_RANDOM_DEPTH = Stop("no rule", _random_depth, lambda _: np.array([3.0, *np.ones(len(_HAZARDS))]))


def numbers_of(rule: Rule, design: View) -> Array:
    """For each setting, how many cues' worth it always opens, or 0 if it keeps to no number."""
    if rule is AT_A_COUNT_OF_CELLS:
        return np.asarray(_numbers_of_cells(design) / design.options)
    if rule is AT_A_COUNT:
        return counts(len(design.cues)).least.astype(np.float64)
    return np.zeros_like(rule.settings(design))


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
