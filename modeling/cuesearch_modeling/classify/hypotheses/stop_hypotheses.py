"""The hypotheses about stopping and choosing that a study's items can tell apart, where there are clicks."""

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

_SAME_AGREEMENT = 0.99  # a researcher's strategy joins a hypothesis with which it agrees this often


@dataclass(frozen=True, eq=False)
class StopAndChoice:
    """One hypothesis about how a person stops and chooses.

    Attributes:
        strategies: those that stop and choose so, and thus differ only in how they search.
        stops: the stop rules, with each setting's prior. That is 0 where a simpler rule matches the setting.
        choices: the choice rules, likewise.
        fallbacks: the strategies whose labels go to someone who searches as none of `strategies` does.
    """

    strategies: list[Strategy]
    stops: dict[Rule, Array]
    choices: dict[Rule, Array]
    fallbacks: list[Strategy]

    @property
    def prior(self) -> float:
        """The factor by which the priors of the stop settings are multiplied.

        What a flexible strategy has given up to simpler ones is gone from its prior too. Any other keeps its
        whole prior, spread over the stop settings that remain.
        """
        prior = sum(strategy.prior for strategy in self.strategies)
        if self.strategies[0].flexible:
            return prior * float(nonzero_priors(self.choices).sum())
        return prior / float(nonzero_priors(self.stops).sum())


@lru_cache(maxsize=2)
def stop_and_choice_hypotheses(
    boards: BoardStates, stopping: Stopping, strategies: tuple[Strategy, ...]
) -> list[StopAndChoice]:
    """Return the stop-and-choice hypotheses that these items can identify."""
    by_rules: dict[tuple[Rule, ...], list[Strategy]] = {}
    for strategy in strategies:
        by_rules.setdefault((*strategy.stop_rules, default_rule(strategy.choice_rules)), []).append(strategy)
    stop_rules = [rule for strategy in strategies for rule in strategy.stop_rules]
    kept_stops = distinct_stops(boards, stopping, stop_rules)

    hypotheses = []
    simpler_choices: list[Array] = []  # of the earlier strategies that open everything
    for group in by_rules.values():
        strategy = group[0]
        stops = _remaining_priors(strategy.stop_rules, boards, kept_stops)
        if not stops:
            continue
        kept_choices = {}
        if strategy.opens_everything:
            predictions = {rule: rule.apply(boards) for rule in strategy.choice_rules}
            if strategy.flexible and simpler_choices:
                for rule, predicted in predictions.items():
                    is_distinct = distinct_choices(boards, predicted, simpler_choices)
                    kept_choices[rule] = is_distinct | personal_setting_mask(rule, boards)
            simpler_choices += predictions.values()
        choices = _remaining_priors(strategy.choice_rules, boards, kept_choices)
        if choices:
            fallbacks = [member for member in group if not _requires_search_rule(member)]
            hypotheses.append(StopAndChoice(group, stops, choices, fallbacks))
    return _merge_user_hypotheses(hypotheses, boards, stopping)


def _requires_search_rule(strategy: Strategy) -> bool:
    """Return whether its label goes only to those who search so. A researcher who gives a search means it."""
    return strategy.search_rule is not BY_VALIDITY and is_user_strategy(strategy)


def _merge_user_hypotheses(
    hypotheses: Sequence[StopAndChoice], boards: BoardStates, stopping: Stopping
) -> list[StopAndChoice]:
    """Return the hypotheses with each of a researcher's merged into an earlier one that does the same.

    Otherwise the two would share every person. One that stays apart, and whose strategies all require their
    search rules, takes its fallbacks from the closest hypothesis.
    """
    merged = [hypothesis for hypothesis in hypotheses if not is_user_strategy(hypothesis.strategies[0])]
    by_user = hypotheses[len(merged) :]
    if not by_user:
        return merged
    calculator = AgreementCalculator(boards, stopping)
    for new in sorted(by_user, key=lambda hypothesis: not hypothesis.fallbacks):
        agreements = [calculator.agreement(new.strategies[0], old.stops, old.choices) for old in merged]
        for index, (old, agreement) in enumerate(zip(merged, agreements, strict=True)):
            if _accepts_equivalents(old) and agreement.default >= _SAME_AGREEMENT:
                merged[index] = replace(old, strategies=old.strategies + new.strategies)
                break
        else:
            closest = int(np.argmax([agreement.closest for agreement in agreements]))
            is_close = agreements[closest].closest >= SAME_STOPS
            borrowed = merged[closest].fallbacks if is_close else [CONTRARIAN]  # which is "none of these"
            merged.append(replace(new, fallbacks=new.fallbacks or borrowed))
    return merged


def _accepts_equivalents(hypothesis: StopAndChoice) -> bool:
    """Return whether a researcher's strategy that does the same is merged into this hypothesis.

    A fixed number or a threshold has no family and many settings, and a researcher may single one out.
    """
    strategy = hypothesis.strategies[0]
    return bool(strategy.family) or is_user_strategy(strategy)


def _remaining_priors(
    rules: dict[Rule, float], boards: BoardStates, kept: Mapping[Rule, Array | Mask]
) -> dict[Rule, Array]:
    """Return the settings' priors times the share of each that is `kept`, for the rules with any left."""
    priors = {rule: prior * kept.get(rule, 1) for rule, prior in setting_priors(rules, boards).items()}
    return {rule: prior for rule, prior in priors.items() if prior.any()}


def nonzero_priors(priors: dict[Rule, Array]) -> Array:
    """Return the priors of the settings that are in use, of all these rules in one array."""
    return np.concatenate([prior[prior > 0] for prior in priors.values()])
