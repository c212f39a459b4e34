"""Which ways of stopping and choosing a design leaves room for, and whose they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.overlap import (
    FEW_MOMENTS,
    SAME_STOPS,
    depths,
    distinct_choices,
    distinct_stops,
    in_three_orders,
)
from cuesearch_shared.cues import Array, Mask
from cuesearch_shared.protocol import Stopping
from cuesearch_shared.strategies.built_in import CONTRARIAN, STRATEGIES
from cuesearch_shared.strategies.choose import are_personal
from cuesearch_shared.strategies.rule import Rule, plain, priors_of
from cuesearch_shared.strategies.search import BY_VALIDITY
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.strategies.view import View

_THE_SAME = 0.99


@dataclass(frozen=True, eq=False)
class Ending:
    """Strategies that stop and choose alike, and so differ only in how they search.

    `otherwise` has the labels for those who end so, and search as none of the strategies does.
    """

    strategies: list[Strategy]
    stops: dict[Rule, Array]  # the prior of each setting, with 0 for those that a simpler rule matches
    choices: dict[Rule, Array]
    otherwise: list[Strategy]

    @property
    def weight(self) -> float:
        """What a flexible strategy has given up to simpler ones is gone from its prior too."""
        prior = sum(strategy.prior for strategy in self.strategies)
        if self.strategies[0].flexible:
            return prior * float(joined(self.choices).sum())
        return prior / float(joined(self.stops).sum())


@lru_cache(maxsize=2)
def endings_of(design: View, stopping: Stopping, strategies: tuple[Strategy, ...]) -> list[Ending]:
    """Those that the design leaves room for."""
    alike: dict[object, list[Strategy]] = {}
    for strategy in strategies:
        alike.setdefault((*strategy.stop_rules, plain(strategy.choice_rules)), []).append(strategy)
    distinct = distinct_stops(design, stopping, (rule for each in strategies for rule in each.stop_rules))
    endings, simpler = [], list[Array]()
    for group in alike.values():
        strategy = group[0]
        stops = _settings(strategy.stop_rules, design, distinct)
        if not stops:
            continue
        keep = {}
        if strategy.opens_everything:
            choices = {rule: rule.apply(design) for rule in strategy.choice_rules}
            if strategy.flexible and simpler:
                for rule, made in choices.items():
                    keep[rule] = distinct_choices(design, made, simpler) | are_personal(rule, design)
            simpler += choices.values()
        if chooser := _settings(strategy.choice_rules, design, keep):
            endings.append(
                Ending(group, stops, chooser, [each for each in group if not _needs_its_search(each)])
            )
    return _with_own_searches(endings, design, stopping)


def _needs_its_search(strategy: Strategy) -> bool:
    """A researcher who writes a search rule means it."""
    return strategy.search_rule is not BY_VALIDITY and strategy not in STRATEGIES.values()


class _Likeness(NamedTuple):
    """The share of trials that would end alike: under an ending's plain settings, and under its closest."""

    plain: float
    closest: float


def _with_own_searches(endings: Sequence[Ending], design: View, stopping: Stopping) -> list[Ending]:
    """Whoever ends as such a strategy does and searches otherwise has the label of the closest ending.

    One that spells out one reason or all cues joins that ending, or the two would share every person.
    """
    known, apart = [ending for ending in endings if ending.otherwise], []
    for own in [ending for ending in endings if not ending.otherwise]:
        likenesses = _likenesses(own.strategies[0], known, in_three_orders(design, FEW_MOMENTS), stopping)
        twins = [
            place
            for place, (ending, likeness) in enumerate(zip(known, likenesses, strict=True))
            if ending.strategies[0].family and likeness.plain >= _THE_SAME
        ]
        if twins:
            known[twins[0]] = replace(known[twins[0]], strategies=known[twins[0]].strategies + own.strategies)
            continue
        closest = int(np.argmax([round(each.closest, 9) for each in likenesses]))
        is_close = likenesses[closest].closest >= SAME_STOPS
        apart.append(replace(own, otherwise=known[closest].otherwise if is_close else [CONTRARIAN]))
    return known + apart


def _likenesses(
    strategy: Strategy, endings: Sequence[Ending], searches: Sequence[View], stopping: Stopping
) -> list[_Likeness]:
    def ends_at(rule: Rule) -> Array:
        """(setting, moment), which sums to 1 over all the searches."""
        each = np.hstack([depths(rule.apply(view), view, stopping) for view in searches])
        return np.asarray(each.reshape(len(each), -1) / each.shape[1])

    def choices_by(rule: Rule) -> Array:
        return np.hstack([rule.apply(view) for view in searches])

    ends, choices = ends_at(plain(strategy.stop_rules))[0], choices_by(plain(strategy.choice_rules))[0]
    likenesses = []
    for ending in endings:
        other_ends = np.concatenate([ends_at(rule)[prior > 0] for rule, prior in ending.stops.items()])
        others = np.concatenate([choices_by(rule)[prior > 0] for rule, prior in ending.choices.items()])
        of_stops = np.minimum(other_ends, ends).sum(axis=1)
        of_choices = np.minimum(others, choices).sum(axis=2) @ ends
        likenesses.append(_Likeness(of_stops[0] * of_choices[0], of_stops.max() * of_choices.max()))
    return likenesses


def _settings(rules: dict[Rule, float], design: View, keep: Mapping[Rule, Array | Mask]) -> dict[Rule, Array]:
    priors = {rule: prior * keep.get(rule, 1) for rule, prior in priors_of(rules, design).items()}
    return {rule: prior for rule, prior in priors.items() if prior.any()}


def joined(priors: dict[Rule, Array]) -> Array:
    """Those of the settings that are in use."""
    return np.concatenate([prior[prior > 0] for prior in priors.values()])
