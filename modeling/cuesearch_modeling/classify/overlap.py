"""Rules overlap, so one counts as the simplest that would do the same on the design's items."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.choosers import ERRORS
from cuesearch_shared.classification import NONE_OF_THESE
from cuesearch_shared.cues import Array, Mask, Places
from cuesearch_shared.protocol import Stopping
from cuesearch_shared.strategies.built_in import GUESSING, OWN_ORDER
from cuesearch_shared.strategies.decisions import may_stop, must_stop
from cuesearch_shared.strategies.rule import Rule, with_slips
from cuesearch_shared.strategies.search import lasting_rankings
from cuesearch_shared.strategies.stop import AT_FIRST_DIFFERENCE, SIMPLEST_FIRST
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.strategies.unseen import Settings, run_on
from cuesearch_shared.strategies.view import View

NEARLY_ALWAYS = 0.9  # two orders are one where they give the same search on this share of the items
# Two ways of stopping are one where they differ on no more trials than this. One that agrees with a simpler
# one on this share of the items has only this much of its prior, since slips blur the two.
_SAME_BUT_FOR_TRIALS, _ALIKE_STOPS, _ALIKE_PRIOR = 2, 0.8, 0.05
# Two ways of choosing are one where the whole session is expected to give less evidence than this, in nats,
# and so is a single trial. One that leaves some choices to chance is more pliable, and must differ by more.
_SAME_IN_A_SESSION, _SAME_IN_A_TRIAL, _PLIABLE = 2.0, 0.04, 3.0
_TYPICAL_ERROR = 0.1
_EVEN_SPLITS = 840  # parts of a whole, into which any of up to 8 tied options' shares go evenly
_ENOUGH_BOARDS, _ENOUGH_MOMENTS = 150, 1500


def sampled_boards(design: View, most: int = _ENOUGH_BOARDS) -> Places:
    return np.random.default_rng(0).permutation(len(design.boards))[:most]


def _sample_to_search(design: View) -> View:
    return design.at(sampled_boards(design, _ENOUGH_MOMENTS // design.boxes))


def whole_searches(design: View, order: Sequence[int]) -> View:
    """Every moment of opening each board cue by cue."""
    return design.along([line * len(order) + cue for cue in order for line in range(design.clicks.shape[1])])


def depths(hazards: Array, searches: View, stopping: Stopping) -> Array:
    """From the chance of stopping at each moment of whole searches, to (..., board, boxes opened)."""
    hazards = np.where(must_stop(searches, stopping), 1.0, hazards * may_stop(searches, stopping))
    hazards = hazards.reshape(*hazards.shape[:-1], -1, searches.boxes + 1)
    hazards[..., 1:] *= np.cumprod(1 - hazards[..., :-1], axis=-1)
    return hazards


def distinct_stops(design: View, stopping: Stopping, rules: Iterable[Rule]) -> dict[Rule, Array]:
    """For the built-in ones among these rules, what is left of each setting's prior, from 0 to 1.

    Each is held against the simpler ones, in three orders of search.
    """
    order, sample = design.cues.by_validity, _sample_to_search(design)
    searches = [whole_searches(sample, each) for each in (order, order[::-1], (*order[1::2], *order[::2]))]
    same_from = max(_ALIKE_STOPS, 1 - _SAME_BUT_FOR_TRIALS / len(design.boards))
    left, simpler = {}, np.empty((len(searches), 0, len(searches[0].boards)))
    for rule in sorted(set(rules) & set(SIMPLEST_FIRST), key=SIMPLEST_FIRST.index):
        own = np.array([depths(rule.apply(each), each, stopping) for each in searches])
        own = own.reshape(*own.shape[:2], -1)
        agreements = (own @ simpler.swapaxes(1, 2)).mean(axis=0) / len(sample.boards)
        closest = agreements.max(axis=1, initial=0) + 1e-9
        is_none = (closest >= same_from) | (rule.settings(design) == 0)
        left[rule] = np.select([is_none, closest >= _ALIKE_STOPS], [0, _ALIKE_PRIOR], 1)
        simpler = np.concatenate([simpler, own[:, left[rule] > 0]], axis=1)
    return left


def distinct_choices(design: View, choices: Array, simpler: Sequence[Array]) -> Mask:
    """The settings of `choices`, (setting, board, option), that none of the `simpler` ones matches."""
    boards, options, sample = len(design.boards), design.options, sampled_boards(design)
    own = with_slips(choices[:, sample], _TYPICAL_ERROR, options).reshape(len(choices), -1)
    others = np.concatenate(simpler)[:, sample].reshape(-1, own.shape[1])
    errors = np.append(ERRORS, _TYPICAL_ERROR)[:, None, None]
    closest = (np.log(with_slips(others, errors, options)) @ own.T).max(axis=(0, 1))
    divergence = ((own * np.log(own)).sum(axis=1) - closest) / len(sample)
    is_soft = (np.abs(choices * _EVEN_SPLITS - np.rint(choices * _EVEN_SPLITS)) > 1e-9).any(axis=(1, 2))
    limit = min(_SAME_IN_A_TRIAL, _SAME_IN_A_SESSION / boards) * np.where(is_soft, _PLIABLE, 1)
    return np.asarray(divergence > limit)


class Offers(NamedTuple):
    """What choices alone can tell apart, with the settings that are left, and notes on what they cannot."""

    settings: dict[Strategy, Settings]
    notes: list[str]


@lru_cache(maxsize=2)  # each level of a factor is classified with the same design
def offer_of_choices(design: View, strategies: tuple[Strategy, ...]) -> Offers:
    offers: dict[Strategy, Settings] = {}
    twins: dict[tuple[str, str], list[str]] = {}  # a model has a note of its own, and the others share one
    for strategy in sorted(strategies, key=lambda each: each.flexible):
        own = run_on(design, strategy)
        simpler = {each: settings for each, settings in offers.items() if each is not OWN_ORDER}
        keep = np.ones(len(own.prior), dtype=bool)
        if strategy.flexible:
            keep = distinct_choices(design, own.choices, [each.choices for each in simpler.values()])
            keep |= own.personal
        twin = next((each for each, its in simpler.items() if abs(its.plain - own.plain).max() < 1e-8), None)
        has_own_ways = strategy in (OWN_ORDER, GUESSING) or (strategy.flexible and keep[~own.personal].any())
        if twin and not has_own_ways and strategy.label != NONE_OF_THESE:
            note = twin.name, strategy.name if strategy.is_model else ""
            twins.setdefault(note, []).append(strategy.name)
            if twin.one_reason and strategy.one_reason:
                continue  # two orders that come to the same are one strategy, but other twins share
        if keep.any():
            offers[strategy] = Settings(own.choices[keep], own.prior[keep], own.personal[keep])
    notes = [
        f"Choices on these items cannot separate {' or '.join(names)} from {twin}."
        for (twin, _), names in twins.items()
    ]
    return Offers({each: offers[each] for each in strategies if each in offers}, notes)


def simplest_orders(design: View, rules: Iterable[Rule]) -> dict[Rule, Rule]:
    """Each ranking counts as the first that it follows for as far as nearly all one-reason searches go."""
    searches = whole_searches(_sample_to_search(design), design.cues.by_validity)
    reached = depths(AT_FIRST_DIFFERENCE.apply(searches)[0], searches, Stopping.FREE)
    telling = searches.discriminated.reshape(reached.shape)[:, -1]
    opened = reached.argmax(axis=1)[telling] if telling.any() else np.ones(1)
    depth = math.ceil(np.quantile(opened, NEARLY_ALWAYS, method="higher") / design.clicks.shape[1])
    rankings = lasting_rankings(design, rules)
    simplest = {}
    for rule, scores in rankings.items():
        for other, by in rankings.items():
            if other is rule or (len(by) == 1 and _follows(scores, by[0], depth)):
                simplest[rule] = other
                break
    return simplest


def _follows(scores: Array, other: Array, depth: int) -> bool:
    """Whether a search by any of the rankings in `scores` never breaks `other` in its first clicks."""
    beats = scores[:, :, None] > scores[:, None, :]
    reached = beats.sum(axis=1, keepdims=True) < depth
    return not ((other[:, None] > other) & reached & ~beats).any()
