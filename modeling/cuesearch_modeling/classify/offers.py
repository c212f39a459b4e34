"""Which strategies choices alone can tell apart on a design's items."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.overlap import distinct_choices
from cuesearch_shared.classification import NONE_OF_THESE
from cuesearch_shared.protocol import Weights
from cuesearch_shared.strategies.built_in import GUESSING, OWN_ORDER, TAKE_THE_BEST
from cuesearch_shared.strategies.choose import BY_A_COIN
from cuesearch_shared.strategies.one_reason import by_reason
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.strategies.unseen import Settings, giving_up, in_each_order, run_on
from cuesearch_shared.strategies.view import View

_GIVES_UP = 0.15  # against 1 for never. It is little, since a fixed number chooses much the same
_FIRST_CUES = 0.5  # against 1 for an order that is learned


class Offers(NamedTuple):
    """The settings that are left of each strategy, and notes on what cannot be told apart."""

    settings: dict[Strategy, Settings]
    notes: list[str]


@lru_cache(maxsize=2)  # each level of a factor is classified with the same design
def offer_of_choices(design: View, strategies: tuple[Strategy, ...]) -> Offers:
    offers: dict[Strategy, Settings] = {}
    twins: dict[tuple[str, str], list[str]] = {}  # a model has a note of its own, and the others share one
    by_first_cue = np.array([by_reason(order) for order in in_each_order(design)])
    for strategy in sorted(strategies, key=lambda each: each.flexible):
        own = run_on(design, strategy)
        simpler = {each: settings for each, settings in offers.items() if each is not OWN_ORDER}
        keep = np.ones(len(own.prior), dtype=bool)
        if strategy.flexible:
            rivals = [each.choices for each in simpler.values()]
            if strategy.needs_cells:
                rivals.append(by_first_cue)
            keep = distinct_choices(design, own.choices, rivals) | own.personal
        twin = next((each for each, its in simpler.items() if abs(its.plain - own.plain).max() < 1e-8), None)
        telling = keep if design.cues.weighting is Weights.INFERRED else keep & ~own.personal
        has_own_ways = strategy in (OWN_ORDER, GUESSING) or (strategy.flexible and telling.any())
        if twin and not has_own_ways and strategy.label != NONE_OF_THESE:
            note = twin.name, strategy.name if strategy.is_model else ""
            twins.setdefault(note, []).append(strategy.name)
            if twin.one_reason and strategy.one_reason:
                continue  # two orders that come to the same are one strategy, but other twins share
        if keep.any():
            offers[strategy] = Settings(own.choices[keep], own.prior[keep], own.personal[keep])

    if TAKE_THE_BEST in offers:  # only now, so that a fixed number that does the same shares with it
        offers[TAKE_THE_BEST] = _with_giving_up(design, offers[TAKE_THE_BEST])
    if len(by_first_cue) > 1:  # where values seldom tie, an order is its first cue, and needs no learning
        prior = np.full(len(by_first_cue), _FIRST_CUES / len(by_first_cue))
        offers[OWN_ORDER] = offers[OWN_ORDER].along_with(by_first_cue, prior)
    notes = [
        f"Choices on these items cannot separate {' or '.join(names)} from {twin}."
        for (twin, _), names in twins.items()
    ]
    return Offers({each: offers[each] for each in strategies if each in offers}, notes)


def _with_giving_up(design: View, take_the_best: Settings) -> Settings:
    """Less the settings that give up so soon that they guess."""
    choices = giving_up(design)
    keep = distinct_choices(design, choices, [BY_A_COIN.apply(design)])
    return take_the_best.along_with(choices[keep], np.full(keep.sum(), _GIVES_UP / len(choices)))
