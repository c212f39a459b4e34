"""What rules of all three kinds have in common."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cuesearch_shared.cues import Array, Cues, Places
from cuesearch_shared.strategies.view import View


def _one_setting(_: Cues) -> Array:
    return np.ones(1)


@dataclass(frozen=True, eq=False)
class Rule:
    """A rule without errors, under each of its settings, such as each number of cues to open.

    `apply` gives probabilities, with the setting and the moment as the first two axes: of stopping, of
    opening each cue, or of choosing each option. `prior` gives the settings' relative prior weights. The
    first setting is the plain one, which a simulated participant has.
    """

    name: str
    apply: Callable[[View], Array]
    prior: Callable[[Cues], Array] = _one_setting

    def settings(self, cues: Cues) -> Array:
        weights = self.prior(cues)
        shares: Array = weights / weights.sum()
        return shares


type Rules = Rule | dict[Rule, float]  # several come with their prior weights, and the first is the plain one


def each_of(rules: Rules) -> dict[Rule, float]:
    weights = {rules: 1.0} if isinstance(rules, Rule) else rules
    return {rule: weight / sum(weights.values()) for rule, weight in weights.items()}


def plain(rules: Rules) -> Rule:
    return next(iter(each_of(rules)))


def with_slips(probability: Array, slip: Array | float, alternatives: Places | int) -> Array:
    """An error is a uniform draw among the alternatives."""
    return (1 - slip) * probability + slip / alternatives
