"""Which labels a group of people uses, and each trial's likelihood under them.

One person's trials seldom pin down their settings, and a mixture of many flexible labels can imitate almost
any other. So a person's prior is learned from the other people, and a label stays in the model only if the
group's trials need it. The labels and the settings' priors are the same at all levels of the design.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from copy import copy
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np

from cuesearch_modeling.classify.filter.occupancy import GOVERNS
from cuesearch_modeling.effects.on_shares.personal_settings import PersonalSettings
from cuesearch_modeling.effects.on_shares.threshold_extremes import threshold_user_probabilities
from cuesearch_shared.strategies.built_in import GUESSING, THRESHOLD
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.strategies.rules.search import BY_HABIT
from cuesearch_shared.strategies.strategy import Strategy

_CLASSIFIER_PRIOR_PEOPLE = 2.0  # beside the other people, the classifier's prior counts for so many
# In a design cell, the others' shares count for so many trials, and so do the person's own elsewhere. That is
# little, because many people keep to one strategy.
_PRIOR_TRIALS = 0.5
_RARE_SHARE, _MUCH_USED_SHARE = 0.02, 0.2  # of the trials in the design cell where a label has most
_FAIR_SHARE = 0.05  # of all trials
_ROUNDS = 4  # before the labels are chosen, and again afterwards
_MAX_ROUNDS_WITHOUT_A_LABEL = 12
_GOOD_PART = 1 / 3  # of a flexible label's trials
_RULED_OUT_ODDS = 20  # strong evidence, by the scale of Kass and Raftery (1995)
_FIXED_SHARE_TRIALS = 1e4  # a prior of so many trials keeps a person's shares as they are


class LabelsInUse(NamedTuple):
    """The `labels` that a group needs.

    Attributes:
        replaced: those that were left out although they had a fair share, each with the label that gained
            most of it. People may have used them, but the trials cannot tell.
        imitated: simple labels that were left out, each with a flexible one in use. The trials do not rule
            out that a good part of that one's share is theirs.
    """

    labels: set[str]
    replaced: dict[str, str]
    imitated: dict[str, str]


class GroupLikelihoods(NamedTuple):
    """The labels `in_use`, and for each person and label the likelihood of each trial.

    `may_be_threshold` has the `threshold_user_probabilities`, which are 0 if no threshold is in use.
    """

    in_use: LabelsInUse
    by_person: list[dict[str, Array]]
    may_be_threshold: list[Array]


class _Tally:
    """Sums people's probabilities by name, since their arrays may differ in length and order."""

    def __init__(self, names_by_person: Sequence[Sequence[Hashable]]) -> None:
        index_by_name: dict[Hashable, int] = {}
        self._indexes = np.array(
            [
                index_by_name.setdefault(name, len(index_by_name))
                for names in names_by_person
                for name in names
            ]
        )
        self._ends = np.cumsum([len(names) for names in names_by_person])[:-1]
        # A name that one person has several times shares its sum.
        self._repeats = np.concatenate([np.bincount(own)[own] for own in np.split(self._indexes, self._ends)])

    def sums_of_others(self, by_person: Sequence[Array]) -> list[Array]:
        """Return for each person the sum of everybody else's probabilities, in the person's own order."""
        own = np.concatenate(by_person, axis=None)
        totals = np.bincount(self._indexes, own)[self._indexes] / self._repeats
        return np.split((totals - own).clip(min=0), self._ends)


class _GroupSettings:
    """Everybody's settings, each under a prior from the other people. Only `labels` may have been used."""

    def __init__(self, people: Sequence[PersonalSettings]) -> None:
        self.people = people
        self.labels = {label for person in people for label in person.states.strategy_labels}
        self._values = _Tally([person.value_names for person in people])
        self._shares = _Tally(
            [
                [(cell, each.name) for cell in person.design_cells for each in person.states.strategies]
                for person in people
            ]
        )
        self._is_allowed = [_allowed_strategies(person, self.labels) for person in people]

    @property
    def log_score(self) -> float:
        return sum(person.log_score for person in self.people)

    def shares_by_cell(self, label: str) -> list[list[float]]:
        """Return for each design cell the label's share of each of its people's trials."""
        by_cell: dict[Hashable, list[float]] = defaultdict(list)
        for person in self.people:
            has_label = np.array(person.states.strategy_labels) == label
            shares = _rows_as_shares(person.strategy_counts) @ has_label
            for cell, share in zip(person.design_cells, shares.tolist(), strict=True):
                by_cell[cell].append(share)
        return list(by_cell.values())

    def is_much_used(self, label: str) -> bool:
        """Return whether in some design cell the label has most of somebody's trials, or many of all."""
        by_cell = self.shares_by_cell(label)
        return any(max(shares) >= GOVERNS or fmean(shares) >= _MUCH_USED_SHARE for shares in by_cell)

    def share(self, label: str) -> float:
        """Return the label's share of the trials, as a mean over the design cells."""
        return fmean(map(fmean, self.shares_by_cell(label)))

    def without(self, labels: set[str]) -> Self | None:
        """Return a copy in which nobody uses these labels, or None if that leaves somebody no strategy."""
        other = copy(self)
        other.labels = self.labels - labels
        other._is_allowed = [_allowed_strategies(person, other.labels) for person in self.people]
        if not all(is_allowed.any() for is_allowed in other._is_allowed):
            return None
        other.people = [copy(person) for person in self.people]
        return other

    def update(self, *, afresh: bool, keeps_setting_priors: bool = False) -> None:
        """Give everybody their prior from the others, and go through their trials once more.

        `afresh` predicts each trial from the earlier ones alone, so `log_score` is a marginal likelihood.
        """
        counts = [person.strategy_counts for person in self.people]
        value_weights = self._value_weights(self.people)
        others_shares = self._shares.sums_of_others([_rows_as_shares(own) for own in counts])
        for index, person in enumerate(self.people):
            own, is_allowed = counts[index], self._is_allowed[index]
            of_group = others_shares[index].reshape(own.shape)
            of_group = of_group + _CLASSIFIER_PRIOR_PEOPLE * person.states.strategy_prior
            elsewhere = (own.sum(axis=0) - own).clip(min=0)
            shares = _rows_as_shares(of_group * is_allowed) + _rows_as_shares(elsewhere * is_allowed)
            weights = value_weights[index]
            if keeps_setting_priors:
                weights = np.where(person.is_noise, weights, person.prior)
            if afresh:
                person.forget()
            person.update(weights, _PRIOR_TRIALS * shares)

    def log_score_if(self, label: str, takes: float, of: str) -> float:
        """Return the log score with everybody's shares fixed, after a label `takes` a part of another's.

        Settings and noise are learned from the start, on copies of the people.
        """
        people = [copy(person) for person in self.people]
        shares = [_shares_after_taking(person, label, takes, of) for person in people]
        for person in people:
            person.forget()
        for _ in range(_ROUNDS):
            for person, weights, own in zip(people, self._value_weights(people), shares, strict=True):
                person.forget()
                person.update(weights, _FIXED_SHARE_TRIALS * own)
        return sum(person.log_score for person in people)

    def _value_weights(self, people: Sequence[PersonalSettings]) -> list[Array]:
        """Return what each person's prior of settings and noise is proportional to."""
        of_others = self._values.sums_of_others([person.posterior for person in people])
        return [
            person.value_weights(_CLASSIFIER_PRIOR_PEOPLE * person.classifier_prior + others)
            for person, others in zip(people, of_others, strict=True)
        ]


def _shares_after_taking(person: PersonalSettings, label: str, part: float, other: str) -> Array:
    """Return a person's shares, (design cell, strategy), once a label has taken a part of another's."""
    shares = _rows_as_shares(person.strategy_counts)
    labels = np.array(person.states.strategy_labels)
    gains, loses = labels == label, labels == other
    if gains.any():
        shares[:, gains] += part * shares[:, loses].sum(axis=1, keepdims=True) / gains.sum()
        shares[:, loses] *= 1 - part
    return shares


def _allowed_strategies(person: PersonalSettings, labels: set[str]) -> Array:
    """Return 1 for each strategy that has one of these labels, or stands for one that the person lacks."""
    own_labels, same_as = person.states.strategy_labels, person.states.same_as
    lacking = labels.difference(own_labels)
    return np.array(
        [label in labels or not lacking.isdisjoint(same_as.get(label, ())) for label in own_labels],
        dtype=float,
    )


def _rows_as_shares(counts: Array) -> Array:
    """Return each row divided by its sum. A row of zeros stays so."""
    totals = counts.sum(axis=1, keepdims=True)
    return np.asarray(counts / np.where(totals > 0, totals, 1))


def group_likelihoods(people: Sequence[PersonalSettings]) -> GroupLikelihoods:
    """Return the labels that these people need, and the likelihoods under all labels.

    Labels are left out in turn, the rarest first. One stays out unless the trials then lose more in log
    probability than the log of their number, which is BIC's price of a mean and an effect.

    But a flexible label can take over the trials of a simple one that people do use, as an own order can
    those of take-the-best. So a much used label stays if anything at all is lost, and any but a catch-all
    stays if its trials would go to rarer ones. A label also stays if anything at all is lost and its trials
    would be called guessing, which can take any trial but explains none.
    """
    group = _GroupSettings(people)
    group.update(afresh=True)
    much_used_at_first = set(filter(group.is_much_used, group.labels))  # under the classifier's priors
    for _ in range(_ROUNDS - 1):
        group.update(afresh=True)
    price = math.log(sum(len(person.likelihoods) for person in people))
    # To save time, the labels with hardly any trials are first tried all at once.
    rare = {label for label in group.labels if max(map(fmean, group.shares_by_cell(label))) < _RARE_SHARE}
    group = _smaller_if_as_good(group, rare - much_used_at_first, price)
    strategies = _strategy_by_label(people)
    in_order = sorted(strategies, key=lambda label: (strategies[label].prior, label))
    replaced: dict[str, str] = {}
    for position, label in enumerate(in_order):
        if label not in group.labels:
            continue
        is_much_used = label in much_used_at_first or group.is_much_used(label)
        smaller = _smaller_if_as_good(group, {label}, tolerated_loss=0 if is_much_used else price)
        if not is_much_used and _gains_guesses(group, smaller):
            smaller = _smaller_if_as_good(group, {label}, tolerated_loss=0)
        gains = {other: smaller.share(other) - group.share(other) for other in sorted(smaller.labels)}
        goes_to_rarer = sum(gains.get(rarer, 0) for rarer in in_order[:position]) >= _RARE_SHARE
        if smaller is group or (goes_to_rarer and not _is_catch_all(strategies[label])):
            continue
        heir = max(gains, key=gains.__getitem__)
        replaced = {left_out: heir if by == label else by for left_out, by in replaced.items()}
        if group.share(label) >= _FAIR_SHARE:
            replaced[label] = heir
        group = smaller
    for _ in range(_ROUNDS):
        group.update(afresh=False)
    in_use = LabelsInUse(group.labels, replaced, _imitated(group, strategies, replaced))
    if THRESHOLD.label in group.labels:
        may_be_threshold = threshold_user_probabilities(group.people)
    else:
        may_be_threshold = [np.zeros(len(person.likelihoods)) for person in people]
    by_person = [_label_likelihoods(person) for person in group.people]
    return GroupLikelihoods(in_use, by_person, may_be_threshold)


def _gains_guesses(group: _GroupSettings, smaller: _GroupSettings) -> bool:
    """Return whether guessing has more than a trace of further trials in some design cell of `smaller`."""
    by_cell = zip(group.shares_by_cell(GUESSING.label), smaller.shares_by_cell(GUESSING.label), strict=True)
    return any(fmean(after) - fmean(before) >= _RARE_SHARE for before, after in by_cell)


def _strategy_by_label(people: Sequence[PersonalSettings]) -> dict[str, Strategy]:
    """Return each label's strategy or, if it has several, the one whose definition gives it most weight.

    Those weights put the weighted sum and take-the-best above the labels that can imitate them. Fitted priors
    need not.
    """
    pairs = [
        pair
        for person in people
        for pair in zip(person.states.strategy_labels, person.states.strategies, strict=True)
    ]
    return dict(sorted(pairs, key=lambda pair: pair[1].prior))


def _is_catch_all(strategy: Strategy) -> bool:
    """Return whether a strategy is flexible and has no standard form, as an evidence threshold is."""
    return strategy.flexible and not strategy.family


def _is_simple(strategy: Strategy) -> bool:
    """Return whether a strategy goes by the cues in one way, which is the same for everybody."""
    return strategy.uses_cues and not strategy.flexible and strategy.search_rule is not BY_HABIT


def _imitated(
    group: _GroupSettings, strategies: Mapping[str, Strategy], replaced: Mapping[str, str]
) -> dict[str, str]:
    """Return `LabelsInUse.imitated`.

    That the trials do not need a label does not show that nobody used it. A weighted sum that errs on close
    sums, for example, chooses much as a mixture of tallying and an exact sum does. So a simple label is given
    a good part of the trials of a flexible one that replaced it, or is of its family. It is ruled out only if
    the trials then become much less likely.
    """
    imitated = {}
    for imitator in sorted(label for label in group.labels if strategies[label].flexible):
        family = strategies[imitator].family
        suspects = [
            label
            for label, strategy in strategies.items()
            if label not in group.labels
            and _is_simple(strategy)
            and (replaced.get(label) == imitator or (family and strategy.family == family))
        ]
        if suspects and group.share(imitator) >= _FAIR_SHARE:
            least_score = group.log_score_if(imitator, takes=0, of=imitator) - math.log(_RULED_OUT_ODDS)
            for label in suspects:
                if group.log_score_if(label, takes=_GOOD_PART, of=imitator) >= least_score:
                    imitated[label] = imitator
    return imitated


def _smaller_if_as_good(group: _GroupSettings, labels: set[str], tolerated_loss: float) -> _GroupSettings:
    """Return the group without these labels if it can make up for them, and otherwise the group as it is.

    Shares and noise are learned anew, for as long as their pace could close the gap. The priors of the
    settings stay as they are. Otherwise a flexible label would learn to imitate a simple one that people do
    use, as a weighted sum with steep weights imitates take-the-best.
    """
    smaller = group.without(labels)
    if smaller is None:
        return group
    previous_gap = math.inf
    for rounds_left in reversed(range(_MAX_ROUNDS_WITHOUT_A_LABEL)):
        smaller.update(afresh=True, keeps_setting_priors=True)
        gap = group.log_score - tolerated_loss - smaller.log_score
        if gap <= 0:
            return smaller
        if (previous_gap - gap) * rounds_left < gap:
            break
        previous_gap = gap
    return group


def _label_likelihoods(person: PersonalSettings) -> dict[str, Array]:
    """Return the trials' likelihoods by label. A label's strategies count as often as they were used."""
    states = person.states
    weights = states.strategy_prior + person.strategy_posteriors.sum(axis=0)
    by_label = {}
    for label in states.strategy_labels:
        own = weights * [other == label for other in states.strategy_labels]
        by_label[label] = person.likelihoods @ own / own.sum()
    twins = {other: by_label[label] for label, others in states.same_as.items() for other in others}
    return twins | by_label
