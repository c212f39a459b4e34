"""What may be concluded about strategy from one term of a design, and the shares that go with it.

Sentences, figures and tables all take their numbers from a `ShareFinding`, so they cannot disagree.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from statistics import fmean

from cuesearch_modeling.effects.on_shares.analysis import ShareAnalysis, ShareEffect
from cuesearch_modeling.effects.on_shares.label_sets import LabelSet
from cuesearch_modeling.effects.terms import Term
from cuesearch_modeling.effects.variables import Variable, VariableValue
from cuesearch_modeling.report.prose.summaries import LevelValues
from cuesearch_shared.protocol.labels import NONE_OF_THESE
from cuesearch_shared.strategies.built_in import STRATEGIES
from cuesearch_shared.wire.classification import ParameterEstimate

type Shares = Mapping[LabelSet, ParameterEstimate]  # of the trials

_IMITATORS = {NONE_OF_THESE} | {
    strategy.label
    for strategy in STRATEGIES.values()
    if not strategy.family and (strategy.flexible or strategy.needs_clicks)
}
MIN_SHARE_SHOWN = 0.05
MAX_SETS_NAMED = 3  # in one paragraph
LARGE_CHANGE = 0.25  # data that leave room for a change of this share of the trials cannot tell


class Conclusion(Enum):
    """What the data say about a change of strategy."""

    CHANGED = auto()
    NONE_FOUND = auto()
    TOO_UNCERTAIN = auto()
    TOO_MANY_TIMEOUTS = auto()
    UNEQUAL_EXCLUSIONS = auto()
    THRESHOLD_MAY_DIFFER = auto()
    TOO_FEW_PEOPLE = auto()
    STRATEGIES_LOOK_ALIKE = auto()


@dataclass(frozen=True, eq=False)
class ShareFinding:
    """One term's effects on the strategies' shares in one group.

    Attributes:
        group: the group's name for a reader, or "" if it is everybody.
        term: one of the terms of `analysis.design`.
    """

    group: str
    analysis: ShareAnalysis
    term: Term

    @property
    def variable_names(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.term)

    @cached_property
    def effects(self) -> list[ShareEffect]:
        """The term's effects between all pairs of levels, with those against the reference first."""
        return [effect for effect in self.analysis.pairwise_effects if effect.contrast.term == self.term]

    @cached_property
    def conclusion(self) -> Conclusion:
        """A change only where the analysis allows that claim. Otherwise none was found, or it cannot tell."""
        if any(effect.is_change for effect in self.effects):
            return Conclusion.CHANGED
        if any(effect.exclusions_decide for effect in self.effects):
            return Conclusion.UNEQUAL_EXCLUSIONS
        if any(effect.timeouts_decide for effect in self.effects):
            return Conclusion.TOO_MANY_TIMEOUTS
        if any(effect.thresholds_decide for effect in self.effects):
            return Conclusion.THRESHOLD_MAY_DIFFER
        if not self.effects or any(math.isnan(effect.effect.low) for effect in self.effects):
            return Conclusion.TOO_FEW_PEOPLE
        # If all that people used counts as one, its share is the same whatever they changed.
        used = used_sets(list(self.shares.values()))
        if len(used) == 1 and len(used[0]) > 1:
            return Conclusion.STRATEGIES_LOOK_ALIKE
        # "No change was found" would mislead beside a plain interval that leaves out all small changes.
        has_suggestive = any(effect.is_change_before_correction for effect in self.effects)
        if not has_suggestive and self.largest_allowed_change < LARGE_CHANGE:
            return Conclusion.NONE_FOUND
        # At one of two levels, so many timeouts could hide a large change all by themselves.
        has_many_timeouts = (
            self.timeout_share + fmean(self.analysis.design.missing_shares) >= LARGE_CHANGE / 2
        )
        return Conclusion.TOO_MANY_TIMEOUTS if has_many_timeouts else Conclusion.TOO_UNCERTAIN

    @property
    def timeout_share(self) -> float:
        groups = self.analysis.design.trial_groups
        return fmean(trial.choice is None for group in groups for trial in group.trials)

    @property
    def largest_allowed_change(self) -> float:
        """The end that is farthest from 0, of the 95% intervals of the strategies that people used.

        Any other strategy could gain only what those lose.
        """
        used = used_sets(list(self.shares.values()))
        of_used = [effect for effect in self.effects if effect.labels in used]
        return max(max(-each.effect.low, each.effect.high) for each in of_used or self.effects)

    @property
    def changed_sets(self) -> list[LabelSet]:
        """The sets of labels whose use changed, the largest change first."""
        changes = [effect for effect in self.effects if effect.is_change]
        changes.sort(key=lambda effect: -abs(effect.effect.mean))
        return list(dict.fromkeys(effect.labels for effect in changes))

    def labels_meant(self, labels: LabelSet) -> LabelSet:
        """Return a set's labels, and then the rivals whose trials its share includes.

        A loose way of stopping, such as a threshold, can imitate almost any strategy, and so can "none of
        these". Only a note names those.
        """
        twins = self.analysis.same_as.get(labels, ())
        return labels + tuple(label for label in twins if label not in _IMITATORS)

    @property
    def moderators(self) -> list[str]:
        """The names of the other variables on which this term's effect depends."""
        terms = [effect.contrast.term for effect in self.analysis.pairwise_effects if effect.is_change]
        others = [other for term in terms if set(term) > set(self.term) for other in term]
        return list(dict.fromkeys(other.name for other in others if other not in self.term))

    @property
    def confounded_with_practice(self) -> list[str]:
        """The names of the term's factors whose effect practice could have made."""
        return [factor.name for factor in self.analysis.design.confounded_with_practice(self.term)]

    @property
    def in_unknown_order(self) -> list[str]:
        """The names of the term's factors of which it is not known whether practice confounds them."""
        return [factor.name for factor in self.analysis.design.in_unknown_order(self.term)]

    @property
    def has_two_levels(self) -> bool:
        """Whether the term is a single factor with two levels."""
        return len(self.term) == 1 and len(self.term[0].levels) == 2

    @cached_property
    def shares(self) -> dict[LevelValues, Shares]:
        """The shares at each combination of `shown_values`, unless nobody has trials there.

        Two levels have the shares of the people with both, whose difference is the effect.
        """
        if self.has_two_levels and self.effects:
            reference, level = self.term[0].levels
            return {
                (reference,): {effect.labels: effect.compared[1] for effect in self.effects},
                (level,): {effect.labels: effect.compared[0] for effect in self.effects},
            }
        by_values: dict[LevelValues, Shares] = {}
        for values in itertools.product(*map(shown_values, self.term)):
            if shares := self.analysis.shares_at(dict(zip(self.variable_names, values, strict=True))):
                by_values[values] = {labels: share.value for labels, share in shares.items()}
        return by_values

    @property
    def levels_by_person(self) -> list[list[LevelValues]]:
        """For each person, the levels at which they count in `shares`.

        It is empty for a term between people, and for two levels, whose shares are always of the same people.
        """
        if self.has_two_levels or not any(variable.within for variable in self.term):
            return []
        by_person: list[list[LevelValues]] = [[] for _ in self.analysis.design.people]
        for values in self.shares:
            share, *_ = self.analysis.shares_at(dict(zip(self.variable_names, values, strict=True))).values()
            for own, value in zip(by_person, share.by_person.tolist(), strict=True):
                if not math.isnan(value):
                    own.append(values)
        return by_person


def find_shares(group: str, analysis: ShareAnalysis, terms: Sequence[Term]) -> list[ShareFinding]:
    """Return a finding for each of `terms`, which may be those of another design of the same people."""
    own_terms = {term_key(term): term for term in analysis.design.terms}
    return [ShareFinding(group, analysis, own_terms[term_key(term)]) for term in terms]


def term_key(term: Term) -> frozenset[str]:
    """Return what a term has in common with the same term of another design."""
    return frozenset(variable.name for variable in term)


def shown_values(variable: Variable) -> Sequence[VariableValue]:
    """Return a factor's levels, or a covariate's mean between the values one standard deviation from it."""
    return variable.levels or [variable.mean + sds * variable.sd for sds in (-1, 0, 1)]


def overall_shares(analysis: ShareAnalysis) -> Shares:
    """Return the shares over all levels, which count alike."""
    return {labels: share.value for labels, share in analysis.shares_at({}).items()}


def used_sets(shares_by_level: Sequence[Shares]) -> list[LabelSet]:
    """Return the sets of labels that reach `MIN_SHARE_SHOWN` at some level, the most used first."""
    means: dict[LabelSet, list[float]] = {}
    for shares in shares_by_level:
        for labels, share in shares.items():
            means.setdefault(labels, []).append(share.mean)
    used = [labels for labels in means if max(means[labels]) >= MIN_SHARE_SHOWN]
    return sorted(used, key=lambda labels: -sum(means[labels]))
