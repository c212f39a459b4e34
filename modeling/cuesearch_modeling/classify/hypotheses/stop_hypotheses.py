"""Which ways of stopping and choosing a design leaves room for, and whose they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from cuesearch_modeling.classify.hypotheses.overlap import SAME_STOPS, distinct_choices, distinct_stops
from cuesearch_modeling.classify.hypotheses.rule_agreement import Likenesses
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.board_states import View
from cuesearch_shared.strategies.built_in import CONTRARIAN, is_own
from cuesearch_shared.strategies.cue_arrays import Array, Mask
from cuesearch_shared.strategies.rules.choose import are_personal
from cuesearch_shared.strategies.rules.rule import Rule, plain, priors_of
from cuesearch_shared.strategies.rules.search import BY_VALIDITY
from cuesearch_shared.strategies.strategy import Strategy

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
        """What a flexible strategy has given up to simpler ones is gone from its prior too. Any other keeps
        its whole prior, spread over the stop settings that remain.
        """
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
    return _with_own_placed(endings, design, stopping)


def _needs_its_search(strategy: Strategy) -> bool:
    """A researcher who writes a search rule means it."""
    return strategy.search_rule is not BY_VALIDITY and is_own(strategy)


def _with_own_placed(endings: Sequence[Ending], design: View, stopping: Stopping) -> list[Ending]:
    """A researcher's ending joins an earlier one that does the same, or the two would share every person.

    Whoever ends as a strategy with its own search does, and searches otherwise, has the closest label.
    """
    placed = [ending for ending in endings if not is_own(ending.strategies[0])]
    if len(placed) == len(endings):
        return placed
    likenesses = Likenesses(design, stopping)
    for own in sorted(endings[len(placed) :], key=lambda ending: not ending.otherwise):
        alike = [likenesses.of(own.strategies[0], ending.stops, ending.choices) for ending in placed]
        # A fixed number or a threshold has many settings, and a researcher may single one of them out.
        can_join = [bool(each.strategies[0].family) or is_own(each.strategies[0]) for each in placed]
        twins = [at for at, likeness in enumerate(alike) if can_join[at] and likeness.plain >= _THE_SAME]
        if twins:
            twin = placed[twins[0]]
            placed[twins[0]] = replace(twin, strategies=twin.strategies + own.strategies)
            continue
        closest = int(np.argmax([likeness.closest for likeness in alike]))
        otherwise = placed[closest].otherwise if alike[closest].closest >= SAME_STOPS else [CONTRARIAN]
        placed.append(replace(own, otherwise=own.otherwise or otherwise))
    return placed


def _settings(rules: dict[Rule, float], design: View, keep: Mapping[Rule, Array | Mask]) -> dict[Rule, Array]:
    priors = {rule: prior * keep.get(rule, 1) for rule, prior in priors_of(rules, design).items()}
    return {rule: prior for rule, prior in priors.items() if prior.any()}


def joined(priors: dict[Rule, Array]) -> Array:
    """Those of the settings that are in use."""
    return np.concatenate([prior[prior > 0] for prior in priors.values()])
