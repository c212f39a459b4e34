"""What rules of all three kinds have in common."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray
from cuesearch_shared.strategies.pickling import PickledByName


def _one_setting(_: BoardStates) -> Array:
    return np.ones(1)


@dataclass(frozen=True, eq=False)
class Rule(PickledByName):
    """A rule without errors, under each of its settings, such as each number of cues to open.

    `apply` gives probabilities, with the setting and the moment as the first two axes. `prior` gives the
    settings' relative weights. The first setting is the plain one, which a simulated participant has.
    """

    name: str
    apply: Callable[[BoardStates], Array]
    setting_weights: Callable[[BoardStates], Array] = _one_setting

    def setting_prior(self, design: BoardStates) -> Array:
        """The prior, which is all 0 for a rule that means nothing on these boards."""
        weights = self.setting_weights(design)
        return np.asarray(weights / (weights.sum() or 1))


class SearchRule(Rule):
    """Gives each cue's chance of being opened next."""


class StopRule(Rule):
    """Gives the chance of stopping."""


class ChoiceRule(Rule):
    """Gives each option's chance of being chosen."""


# Several come with their prior weights, and the first is the plain one.
type WeightedRules = Rule | Mapping[Any, float]


def rule_priors(rules: WeightedRules) -> dict[Rule, float]:
    weights = {rules: 1.0} if isinstance(rules, Rule) else rules
    return {rule: weight / sum(weights.values()) for rule, weight in weights.items()}


def setting_priors(rules: dict[Rule, float], design: BoardStates) -> dict[Rule, Array]:
    """Each setting's share, among the rules that mean something on these boards."""
    priors = {rule: weight * rule.setting_prior(design) for rule, weight in rules.items()}
    total = sum(prior.sum() for prior in priors.values())
    return {rule: prior / total for rule, prior in priors.items() if prior.any()}


def default_rule(rules: WeightedRules) -> Rule:
    return rules if isinstance(rules, Rule) else next(iter(rules))


def with_slips(probability: Array, slip: Array | float, alternatives: IndexArray | int) -> Array:
    """An error is a uniform draw among the alternatives."""
    return (1 - slip) * probability + slip / alternatives
