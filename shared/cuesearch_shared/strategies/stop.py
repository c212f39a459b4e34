"""Stop rules: is it time to choose?"""

import itertools
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cuesearch_shared.cues import Array, Cues, Places
from cuesearch_shared.protocol import ROUNDING
from cuesearch_shared.strategies.rule import Rule
from cuesearch_shared.strategies.view import View, lead_of

_GIVES_UP = 0.4  # the prior share of one-reason searches that end early if nothing differs
_LEADS = np.array([1.2, 0.3, 0.6, 0.9, 1.5, 1.9, 2.4, 3.2, np.inf])  # in units of the largest finite weight
_VOTE_LEADS = np.array([2, 3, 4])
_HAZARDS = np.array([0.15, 0.3, 0.5])


def _first_difference(view: View) -> Array:
    """Once one option is left, or on giving up after all the cues, all but one, and so on."""
    patience = np.arange(len(view.cues), 0, -1)[:, None]
    return np.asarray((view.by_first_reason.max(axis=1) == 1) | (view.depth >= patience), dtype=float)


def _patience_prior(cues: Cues) -> Array:
    return np.array([1 - _GIVES_UP, *[_GIVES_UP / (len(cues) - 1)] * (len(cues) - 1)])


class Counts(NamedTuple):
    """For each setting: how many cues are opened, and how many at most while the leaders tie."""

    least: Places
    most: Places
    prior: Array


@lru_cache
def counts(cues: int) -> Counts:
    numbers = dict.fromkeys([max(2, cues // 2), *range(2, cues)])
    tie_breaks = {0: 2.0, 1: 1.0, cues + 1: 1.0}  # more cues, with their prior weights
    least, more = np.array(list(itertools.product(numbers, tie_breaks))).T
    return Counts(least, least + more, np.array([tie_breaks[each] for each in more]))


def _count(view: View) -> Array:
    least, most, _ = counts(len(view.cues))
    return (view.depth >= np.where(lead_of(view.votes) > 0, least[:, None], most[:, None])).astype(float)


def _lead(view: View) -> Array:
    """At a lead in the weighted sum or in votes. Some also stop once the closed cues cannot overturn the
    lead, and some give up after two thirds of the cues.
    """
    cues, votes = view.cues, lead_of(view.votes)
    sizes = np.abs(cues.finite_weights) / (cues.total_weight or 1.0)
    levels = np.minimum(np.maximum(_LEADS * cues.largest_share - ROUNDING, ROUNDING), 1e300)
    reached = np.concatenate([view.lead >= levels[:, None], votes >= _VOTE_LEADS[:, None]])
    safe = reached | (view.lead > ~view.open @ np.where(cues.decisive, 1e300, sizes) + ROUNDING)
    tired = view.depth >= round(2 * len(cues) / 3)
    return np.concatenate([reached, safe, reached | tired, safe | tired], dtype=float)


def _random_depth(view: View) -> Array:
    """Any number of cues from 1 up is as likely as another, or each further cue is the last by a coin."""
    hazards = np.empty((1 + len(_HAZARDS), len(view.depth)))
    hazards[0], hazards[1:] = 1 / (len(view.cues) + 1 - view.depth), _HAZARDS[:, None]
    return hazards * (view.depth > 0)


AT_FIRST_DIFFERENCE = Rule("first", _first_difference, _patience_prior)
NEVER = Rule("all", lambda view: np.zeros((1, len(view.clicks))))
AT_ONCE = Rule("at once", lambda view: np.ones((1, len(view.clicks))))
AT_A_COUNT = Rule("count", _count, lambda cues: counts(len(cues)).prior)
AT_A_LEAD = Rule("threshold", _lead, lambda _: np.repeat([4.0, 2, 1, 1], len(_LEADS) + len(_VOTE_LEADS)))
AT_RANDOM_DEPTH = Rule("no rule", _random_depth, lambda _: np.array([3.0, *np.ones(len(_HAZARDS))]))

# A setting that gives the same searches as a rule further left counts as that rule.
SIMPLEST_FIRST = (AT_FIRST_DIFFERENCE, NEVER, AT_ONCE, AT_A_COUNT, AT_A_LEAD, AT_RANDOM_DEPTH)
