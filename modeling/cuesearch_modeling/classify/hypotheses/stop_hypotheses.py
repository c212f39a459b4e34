"""Which ways of stopping and choosing a design leaves room for, and whose they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from cuesearch_modeling.classify.hypotheses.overlap import SAME_STOPS, distinct_choices, distinct_stops
from cuesearch_modeling.classify.hypotheses.rule_agreement import AgreementCalculator
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.built_in import CONTRARIAN, is_user_strategy
from cuesearch_shared.strategies.cue_arrays import Array, Mask
from cuesearch_shared.strategies.rules.choose import personal_setting_mask
from cuesearch_shared.strategies.rules.rule import Rule, default_rule, setting_priors
from cuesearch_shared.strategies.rules.search import BY_VALIDITY
from cuesearch_shared.strategies.strategy import Strategy

_THE_SAME = 0.99


@dataclass(frozen=True, eq=False)
class StopAndChoice:
    """Strategies that stop and choose alike, and so differ only in how they search.

    `otherwise` has the labels for those who end so, and search as none of the strategies does.
    """

    strategies: list[Strategy]
    stops: dict[Rule, Array]  # the prior of each setting, with 0 for those that a simpler rule matches
    choices: dict[Rule, Array]
    fallbacks: list[Strategy]

    @property
    def prior(self) -> float:
        """What a flexible strategy has given up to simpler ones is gone from its prior too. Any other keeps
        its whole prior, spread over the stop settings that remain.
        """
        prior = sum(strategy.prior for strategy in self.strategies)
        if self.strategies[0].flexible:
            return prior * float(nonzero_priors(self.choices).sum())
        return prior / float(nonzero_priors(self.stops).sum())


@lru_cache(maxsize=2)
def stop_and_choice_hypotheses(
    design: BoardStates, stopping: Stopping, strategies: tuple[Strategy, ...]
) -> list[StopAndChoice]:
    """Those that the design leaves room for."""
    alike: dict[object, list[Strategy]] = {}
    for strategy in strategies:
        alike.setdefault((*strategy.stop_rules, default_rule(strategy.choice_rules)), []).append(strategy)
    distinct = distinct_stops(design, stopping, (rule for each in strategies for rule in each.stop_rules))
    endings, simpler = [], list[Array]()
    for group in alike.values():
        strategy = group[0]
        stops = _remaining_priors(strategy.stop_rules, design, distinct)
        if not stops:
            continue
        keep = {}
        if strategy.opens_everything:
            choices = {rule: rule.apply(design) for rule in strategy.choice_rules}
            if strategy.flexible and simpler:
                for rule, made in choices.items():
                    keep[rule] = distinct_choices(design, made, simpler) | personal_setting_mask(rule, design)
            simpler += choices.values()
        if chooser := _remaining_priors(strategy.choice_rules, design, keep):
            endings.append(
                StopAndChoice(
                    group, stops, chooser, [each for each in group if not _requires_search_rule(each)]
                )
            )
    return _merge_user_hypotheses(endings, design, stopping)


def _requires_search_rule(strategy: Strategy) -> bool:
    """A researcher who writes a search rule means it."""
    return strategy.search_rule is not BY_VALIDITY and is_user_strategy(strategy)


def _merge_user_hypotheses(
    endings: Sequence[StopAndChoice], design: BoardStates, stopping: Stopping
) -> list[StopAndChoice]:
    """A researcher's ending joins an earlier one that does the same, or the two would share every person.

    Whoever ends as a strategy with its own search does, and searches otherwise, has the closest label.
    """
    placed = [ending for ending in endings if not is_user_strategy(ending.strategies[0])]
    if len(placed) == len(endings):
        return placed
    likenesses = AgreementCalculator(design, stopping)
    for own in sorted(endings[len(placed) :], key=lambda ending: not ending.fallbacks):
        alike = [likenesses.agreement(own.strategies[0], ending.stops, ending.choices) for ending in placed]
        # A fixed number or a threshold has many settings, and a researcher may single one of them out.
        can_join = [
            bool(each.strategies[0].family) or is_user_strategy(each.strategies[0]) for each in placed
        ]
        twins = [at for at, likeness in enumerate(alike) if can_join[at] and likeness.default >= _THE_SAME]
        if twins:
            twin = placed[twins[0]]
            placed[twins[0]] = replace(twin, strategies=twin.strategies + own.strategies)
            continue
        closest = int(np.argmax([likeness.closest for likeness in alike]))
        otherwise = placed[closest].fallbacks if alike[closest].closest >= SAME_STOPS else [CONTRARIAN]
        placed.append(replace(own, fallbacks=own.fallbacks or otherwise))
    return placed


def _remaining_priors(
    rules: dict[Rule, float], design: BoardStates, keep: Mapping[Rule, Array | Mask]
) -> dict[Rule, Array]:
    priors = {rule: prior * keep.get(rule, 1) for rule, prior in setting_priors(rules, design).items()}
    return {rule: prior for rule, prior in priors.items() if prior.any()}


def nonzero_priors(priors: dict[Rule, Array]) -> Array:
    """Those of the settings that are in use."""
    return np.concatenate([prior[prior > 0] for prior in priors.values()])
