"""Which strategies choices alone can tell apart on a design's items."""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.hypotheses.overlap import distinct_choices
from cuesearch_shared.protocol.schema import Weights
from cuesearch_shared.strategies.board_states import View
from cuesearch_shared.strategies.built_in import (
    ALL_CUES_ONE_REASON,
    GUESSING,
    OWN_ORDER,
    TAKE_THE_BEST,
    TALLYING,
    WEIGHTED_ADDITIVE,
    is_own,
)
from cuesearch_shared.strategies.rules.choose import BY_A_COIN
from cuesearch_shared.strategies.rules.lexicographic import by_reason
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.strategies.unobserved_search import (
    Settings,
    breaking_ties,
    giving_up,
    in_each_order,
    run_on,
)
from cuesearch_shared.wire.classification import NONE_OF_THESE

_GIVES_UP = 0.15  # against 1 for never. It is little, since a fixed number chooses much the same
_FIXED_TIES = 1.0  # against 1 for taking cues that rank equally in a new order each time
_FIRST_CUES = 0.5  # against 1 for an order that is learned

type _Run = Callable[[Strategy], Settings]  # on the design


class Offers(NamedTuple):
    """The settings that are left of each strategy, and notes on what cannot be told apart.

    `like_the_sum` are the labels from which no sum by the study's weights, or by any like them, differs.
    """

    settings: dict[Strategy, Settings]
    notes: list[str]
    like_the_sum: list[str]


@lru_cache(maxsize=2)  # each level of a factor is classified with the same design
def offer_of_choices(design: View, strategies: tuple[Strategy, ...]) -> Offers:
    offers: dict[Strategy, Settings] = {}
    twins: dict[tuple[str, str], list[str]] = {}  # a model has a note of its own, and the others share one
    by_first_cue = np.array([by_reason(order) for order in in_each_order(design)])
    run = cache(partial(run_on, design))
    for strategy in sorted(strategies, key=lambda each: each.flexible):
        own = run(strategy)
        if repeated := _repeated_by(strategy, run):
            twins[repeated.name, strategy.name] = [strategy.name]
            continue
        simpler = {each: settings for each, settings in offers.items() if each is not OWN_ORDER}
        keep = np.ones(len(own.prior), dtype=bool)
        if strategy.flexible:
            rivals = [each.choices for each in simpler.values()]
            if strategy.needs_cells:
                rivals.append(by_first_cue)
            keep = distinct_choices(design, own.choices, rivals) | own.personal
        # Weights of one's own set a strategy apart only where the study has none.
        telling = keep if design.cues.weighting is Weights.INFERRED else keep & ~own.personal
        is_apart = strategy.flexible and telling.any()
        if not is_apart and (twin := _twin_of(strategy, own, simpler)):
            note = twin.name, strategy.name if strategy.is_model else ""
            twins.setdefault(note, []).append(strategy.name)
            if twin.one_reason and strategy.one_reason:
                continue  # two orders that come to the same are one strategy, but other twins share
        if keep.any():
            offers[strategy] = Settings(own.choices[keep], own.prior[keep], own.personal[keep])

    if TAKE_THE_BEST in offers:  # only now, so that a fixed number that does the same shares with it
        offers[TAKE_THE_BEST] = _with_fixed_ties(design, _with_giving_up(design, offers[TAKE_THE_BEST]))
    if len(by_first_cue) > 1:  # where values seldom tie, an order is its first cue, and needs no learning
        prior = np.full(len(by_first_cue), _FIRST_CUES / len(by_first_cue))
        offers[OWN_ORDER] = offers[OWN_ORDER].along_with(by_first_cue, prior)
    notes = [
        f"Choices on these items cannot separate {' or '.join(names)} from {twin}."
        for (twin, _), names in twins.items()
    ]
    in_order = {each: offers[each] for each in strategies if each in offers}
    return Offers(in_order, notes, _like_the_sum(design, offers, run))


def _like_the_sum(design: View, offers: dict[Strategy, Settings], run: _Run) -> list[str]:
    sums = offers.get(WEIGHTED_ADDITIVE)
    if design.cues.weighting is Weights.INFERRED or (sums and not sums.personal.all()):
        return []
    stated = run(WEIGHTED_ADDITIVE).choices[:1]
    return [
        simpler.label
        for simpler in (TALLYING, ALL_CUES_ONE_REASON)
        if not distinct_choices(design, stated, [run(simpler).choices]).any()
    ]


def _repeated_by(strategy: Strategy, run: _Run) -> Strategy | None:
    """A researcher's strategy that spells out a sum of all the cues counts as that, as with clicks."""
    if not is_own(strategy) or not strategy.opens_everything:
        return None
    sums = (TALLYING, WEIGHTED_ADDITIVE)
    return next((each for each in sums if np.allclose(run(each).plain, run(strategy).plain)), None)


def _twin_of(strategy: Strategy, own: Settings, simpler: dict[Strategy, Settings]) -> Strategy | None:
    """The first whose plain setting makes the same choices."""
    if strategy in (OWN_ORDER, GUESSING) or strategy.label == NONE_OF_THESE:
        return None
    return next((each for each, its in simpler.items() if abs(its.plain - own.plain).max() < 1e-8), None)


def _with_fixed_ties(design: View, take_the_best: Settings) -> Settings:
    """They share its prior with the settings that it has."""
    if not (choices := breaking_ties(design)):
        return take_the_best
    more = take_the_best.along_with(np.array(choices), np.full(len(choices), _FIXED_TIES / len(choices)))
    return more._replace(prior=more.prior * take_the_best.prior.sum() / more.prior.sum())


def _with_giving_up(design: View, take_the_best: Settings) -> Settings:
    """Less the settings that give up so soon that they guess."""
    choices = giving_up(design)
    keep = distinct_choices(design, choices, [BY_A_COIN.apply(design)])
    return take_the_best.along_with(choices[keep], np.full(keep.sum(), _GIVES_UP / len(choices)))
