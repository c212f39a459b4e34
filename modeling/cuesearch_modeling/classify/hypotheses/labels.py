"""The labels of a task's strategies, their order of simplicity, and the classes that the items leave."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.filter.forward import StrategyPrior
from cuesearch_modeling.classify.filter.prior import Prior, fitted_prior
from cuesearch_modeling.classify.hypotheses.overlap import Conduct, Moved, have_same_defaults
from cuesearch_modeling.priors.record import BoardPriors
from cuesearch_shared.protocol.labels import NONE_OF_THESE
from cuesearch_shared.strategies.board_states import BoardStates, PersonalParameters
from cuesearch_shared.strategies.built_in import USUAL_WEIGHTINGS, WEIGHTED_ADDITIVE, is_user_strategy
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray
from cuesearch_shared.strategies.experience import MEMORIES
from cuesearch_shared.strategies.rules.choose import BY_WEIGHTED_SUM
from cuesearch_shared.strategies.rules.habit import N_HABITS
from cuesearch_shared.strategies.rules.rule import Trait
from cuesearch_shared.strategies.strategy import Strategy

_LAPSES_TO_GUESSING = 0.5  # the other lapses go to any strategy, as a second one does
_LEFT_OUT = 0.02  # the odds of "none of these", where only some strategies have a label
_SAME_FAMILY = 0.25  # a second strategy of the first one's family has this much of its weight

# For each strategy, the share of its prior that counts as each other strategy.
type MovedShares = Mapping[Strategy, Mapping[Strategy, Moved]]


class Candidate(NamedTuple):
    """A strategy with the label that it has in this analysis. That is "none of these" if it was left out."""

    strategy: Strategy
    label: str


class Hypotheses(NamedTuple):
    """The strategies that the filter weighs, and their labels.

    Attributes:
        labels: each once, in the order of tables.
        label_of: the index of each strategy's label.
        label_matrix: the same with a 1 in each row, shape (strategy, label).
        same_as: for a label, the others that these items cannot tell from it. They include any of the
            `USUAL_WEIGHTINGS` that counts as it, where weighted additive as a whole does not.
        moved: for every strategy that the board allows and could show, what of it counts as others.
    """

    strategies: list[Strategy]
    prior: StrategyPrior
    labels: list[str]
    label_of: IndexArray
    label_matrix: Array
    same_as: dict[str, tuple[str, ...]]
    moved: MovedShares


def label_candidates(strategies: Mapping[str, Strategy], among: Collection[str]) -> tuple[Candidate, ...]:
    """Return the strategies with their labels. If any are named in `among`, only those have one."""
    return tuple(
        Candidate(strategy, strategy.label if not among or name in among else NONE_OF_THESE)
        for name, strategy in strategies.items()
    )


def simplest_first(
    candidates: Sequence[Candidate], conducts: Sequence[Conduct], threshold: float
) -> list[int]:
    """Return the candidates' indexes, from the simplest on.

    Guessing is simplest, and "none of these" least simple. A researcher's strategy comes before the built-in
    ones, so that it can single out one of their settings. But it comes after those that have a family, if it
    only spells one of them out.
    """
    in_a_family = [
        conduct
        for (strategy, label), conduct in zip(candidates, conducts, strict=True)
        if strategy.family and not is_user_strategy(strategy) and label != NONE_OF_THESE
    ]

    def rank(index: int) -> tuple[bool, int]:
        strategy, label = candidates[index]
        if is_user_strategy(strategy):
            spells_out = not strategy.uses_cues or any(
                have_same_defaults(conducts[index], other, threshold) for other in in_a_family
            )
            return label == NONE_OF_THESE, 3 if spells_out or strategy.flexible else 1
        if not strategy.uses_cues:
            return label == NONE_OF_THESE, 0
        return label == NONE_OF_THESE, 2 if strategy.family else 4

    return sorted(range(len(candidates)), key=rank)


def for_contrary_person(boards: BoardStates) -> BoardStates:
    """Return the boards for someone whose own order, weights and experience are the reverse of the study's.

    If even that person does the same as a simpler rule, then nothing personal can show on these items.
    """
    ranks = np.argsort(boards.cues.by_validity)
    habits = np.tile(np.where(ranks[:, None] > ranks, 1e9, 0.0), (1, N_HABITS, 1, 1))
    experience = np.tile(0.6 + 0.3 * ranks / ranks.max(), (1, len(MEMORIES), 1))
    weights = 1.5 ** ranks[None].astype(float)
    return boards.for_person(PersonalParameters(habits=habits, weights=weights, experience=experience))


def assemble_hypotheses(
    candidates: Sequence[Candidate], remaining: Collection[Strategy], moved: MovedShares, priors: BoardPriors
) -> Hypotheses:
    """Return the hypotheses for the strategies that remain, each with the prior of all that counts as it.

    A label is in the class of another if half its prior or more has moved there. For a strategy
    that has a family, and so one standard form, it is that form that has to have moved.
    """
    label_by_strategy = dict(candidates)
    kept = [index for index, (strategy, _) in enumerate(candidates) if strategy in remaining]
    strategies = [candidates[index].strategy for index in kept]
    labels = list(dict.fromkeys(label_by_strategy[strategy] for strategy in strategies))
    labels.sort(key=lambda label: label == NONE_OF_THESE)
    label_of = np.array([labels.index(label_by_strategy[strategy]) for strategy in strategies])

    flows = np.zeros((len(candidates), len(strategies)))  # the share of each candidate that counts as each
    flows[kept, range(len(kept))] = 1
    same_as: dict[str, dict[str, None]] = defaultdict(dict)
    for index, (strategy, label) in enumerate(candidates):
        shares = moved.get(strategy, {})
        flows[index] *= max(1 - sum(part.share for part in shares.values()), 1e-9)
        for target, (share, has_standard, choice_traits) in shares.items():
            flows[index, strategies.index(target)] += share
            is_same = has_standard if strategy.family else share >= 0.5 - 1e-9
            if label in (NONE_OF_THESE, label_by_strategy[target]):
                continue
            if is_same:
                same_as[label_by_strategy[target]][label] = None
            elif strategy is WEIGHTED_ADDITIVE:
                for weighting, name in USUAL_WEIGHTINGS.items():
                    if f"{BY_WEIGHTED_SUM.kind}/{BY_WEIGHTED_SUM.name}/{weighting}" in choice_traits:
                        same_as[label_by_strategy[target]][name] = None

    def prior_over_all(role: str) -> Prior:
        traits = [(Trait(f"{role}/{strategy.name}", strategy.prior),) for strategy, _ in candidates]
        weights = fitted_prior(
            traits, np.array([strategy.prior for strategy, _ in candidates]), priors
        ).probabilities
        has_label = np.array([label != NONE_OF_THESE for _, label in candidates])
        if any(label != strategy.label for strategy, label in candidates):
            # Strategies that were named beforehand are equally likely, and all the others share a little.
            weights = np.where(
                has_label, 1.0, _LEFT_OUT * has_label.sum() * weights / weights[~has_label].sum()
            )
        return Prior(traits, weights / weights.sum())

    first, second = prior_over_all("strategy"), prior_over_all("second strategy")
    lapses = second.probabilities @ flows
    guesses = lapses * [not strategy.uses_cues for strategy in strategies]
    if guesses.any():  # guessing that has no label may count as a strategy that has one
        lapses = (1 - _LAPSES_TO_GUESSING) * lapses + _LAPSES_TO_GUESSING * guesses / guesses.sum()
    return Hypotheses(
        strategies,
        StrategyPrior(first, second, flows, _pairing(strategies), lapses),
        labels,
        label_of,
        np.eye(len(labels))[label_of],
        {label: tuple(others) for label, others in same_as.items()},
        {strategy: moved.get(strategy, {}) for strategy, _ in candidates},
    )


def _pairing(strategies: Sequence[Strategy]) -> Array:
    """Return `StrategyPrior.pairing`. A second strategy is not the first, and is seldom of its family."""
    families = np.array([strategy.family for strategy in strategies])
    is_same_family = (families[:, None] == families) & (families != "")
    return np.asarray(np.where(is_same_family, _SAME_FAMILY, 1.0) * (1 - np.eye(len(strategies))))
