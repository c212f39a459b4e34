"""What search, stop and choice rules have in common.

A rule maps `BoardStates` to probabilities, for many moments at once and under each of its settings. A
setting is one value of the rule's parameters, such as the number of cues to open. The classifier infers a
person's setting, and a simulated participant has the first, which is the default. A rule makes no errors:
whoever uses it adds those, with `with_slips`.

To write a rule, give its class a name and a function. This one stops at a lead of two or of three votes,
and takes two to be three times as common:

>>> def _reaches_lead(states):
...     leads = np.array([2, 3])
...     return (states.lead_in_votes >= leads[:, None]).astype(float)  # (setting, moment)
>>> AT_A_LEAD_IN_VOTES = StopRule("lead in votes", _reaches_lead, lambda boards: np.array([3.0, 1.0]))

Make it a constant of `search.py`, `stop.py` or `choose.py`. For a search, `search.ranking_rule` needs only a
score for each cue. List a stop rule in `stop.SIMPLEST_FIRST` too.
"""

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
    """One part of a strategy, free of errors, under each of its settings.

    Attributes:
        name: what results call it. Stop rules with the same name are counted together.
        apply: gives probabilities, with the setting and the moment as the first two axes.
        setting_weights: gives the settings' prior weights for a task's boards, shape (setting,). They need
            not sum to 1, and are all 0 if the rule means nothing on those boards.
    """

    name: str
    apply: Callable[[BoardStates], Array]
    setting_weights: Callable[[BoardStates], Array] = _one_setting

    def setting_prior(self, boards: BoardStates) -> Array:
        """Return each setting's prior probability, or zeros if the rule means nothing on these boards."""
        weights = self.setting_weights(boards)
        total = weights.sum()
        return np.asarray(weights / total) if total else np.zeros(len(weights))


class SearchRule(Rule):
    """A rule that gives each cue's probability of being opened next, shape (setting, moment, cue)."""


class StopRule(Rule):
    """A rule that gives the probability of stopping, shape (setting, moment)."""


class ChoiceRule(Rule):
    """A rule that gives each option's probability of being chosen, shape (setting, moment, option)."""


# One rule, or several with their prior weights, of which the first is the default.
type WeightedRules = Rule | Mapping[Any, float]


def rule_priors(rules: WeightedRules) -> dict[Rule, float]:
    """Return each rule's prior probability."""
    weights = {rules: 1.0} if isinstance(rules, Rule) else rules
    total = sum(weights.values())
    return {rule: weight / total for rule, weight in weights.items()}


def setting_priors(rules: dict[Rule, float], boards: BoardStates) -> dict[Rule, Array]:
    """Return each setting's prior probability, for those of the rules that mean something on these boards.

    The arrays together sum to 1.
    """
    priors = {rule: weight * rule.setting_prior(boards) for rule, weight in rules.items()}
    total = sum(prior.sum() for prior in priors.values())
    return {rule: prior / total for rule, prior in priors.items() if prior.any()}


def default_rule(rules: WeightedRules) -> Rule:
    """Return the first of the rules, which is the one that a simulated participant follows."""
    return rules if isinstance(rules, Rule) else next(iter(rules))


def with_slips(probability: Array, slip: Array | float, alternatives: IndexArray | int) -> Array:
    """Return an action's probability if a share `slip` of actions are picked at random.

    `alternatives` is the number of actions that such a slip may land on.
    """
    return (1 - slip) * probability + slip / alternatives
