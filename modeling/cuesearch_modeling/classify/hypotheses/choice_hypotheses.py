"""The strategies and settings that choices alone can tell apart on a study's items."""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.hypotheses.overlap import distinct_choices
from cuesearch_shared.protocol.labels import NONE_OF_THESE
from cuesearch_shared.protocol.schema import Weights
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.built_in import (
    ALL_CUES_ONE_REASON,
    GUESSING,
    PERSONAL_ORDER,
    TAKE_THE_BEST,
    TALLYING,
    WEIGHTED_ADDITIVE,
    is_user_strategy,
)
from cuesearch_shared.strategies.rules.choose import BY_A_COIN
from cuesearch_shared.strategies.rules.lexicographic import lexicographic_choice
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.strategies.unobserved_search import (
    ChoicePredictions,
    choices_by_tie_order,
    choices_when_giving_up,
    predict_choices,
    with_each_first_cue,
)

# The prior weights of further settings. Take-the-best may give up early, against 1 for never. That is
# little, since a fixed number of cues chooses much the same.
_GIVING_UP_PRIOR = 0.15
_FIXED_TIES_PRIOR = 1.0  # against 1 for taking cues that rank equally in a new order each time
_FIRST_CUES_PRIOR = 0.5  # a personal order that is just its first cue, against 1 for one that is learned

type _Predictor = Callable[[Strategy], ChoicePredictions]  # `predict_choices` on the study's boards


class ChoiceHypotheses(NamedTuple):
    """What choices alone can identify.

    Attributes:
        predictions: the strategies that remain, each with its remaining settings.
        notes: sentences on what cannot be told apart.
        same_as_weighted_sum: the labels from which no sum by the study's weights, or by any like them,
            differs.
    """

    predictions: dict[Strategy, ChoicePredictions]
    notes: list[str]
    same_as_weighted_sum: list[str]


@lru_cache(maxsize=2)  # each level of a factor is classified with the same boards
def choice_hypotheses(boards: BoardStates, strategies: tuple[Strategy, ...]) -> ChoiceHypotheses:
    """Return the strategies and settings whose choices on these boards differ from all simpler ones."""
    remaining: dict[Strategy, ChoicePredictions] = {}
    # The names in each note, by the strategy that they equal and a second key. That is a model's name, so
    # that it has a note to itself, and "" for the other strategies, which share one.
    inseparable: dict[tuple[str, str], list[str]] = {}
    by_first_cue = np.array([lexicographic_choice(states) for states in with_each_first_cue(boards)])
    predict = cache(partial(predict_choices, boards))
    for strategy in sorted(strategies, key=lambda strategy: strategy.flexible):
        predicted = predict(strategy)
        same_sum = _equivalent_sum_strategy(strategy, predict)
        if same_sum:
            inseparable[same_sum.name, strategy.name] = [strategy.name]
            continue
        simpler = {
            other: predictions for other, predictions in remaining.items() if other is not PERSONAL_ORDER
        }
        keep = np.ones(len(predicted.prior), dtype=bool)
        if strategy.flexible:
            rivals = [predictions.choices for predictions in simpler.values()]
            if strategy.needs_cells:
                rivals.append(by_first_cue)
            keep = distinct_choices(boards, predicted.choices, rivals) | predicted.is_personal
        # Personal weights set a strategy apart only where the study states none.
        sets_apart = keep if boards.cues.weighting is Weights.INFERRED else keep & ~predicted.is_personal
        is_set_apart = strategy.flexible and sets_apart.any()
        equivalent = None if is_set_apart else _equivalent_strategy(strategy, predicted, simpler)
        if equivalent:
            note_key = equivalent.name, strategy.name if strategy.is_model else ""
            inseparable.setdefault(note_key, []).append(strategy.name)
            if equivalent.is_one_reason and strategy.is_one_reason:
                continue  # two orders that come to the same are one strategy, but other equivalents both stay
        if keep.any():
            remaining[strategy] = ChoicePredictions(
                predicted.choices[keep], predicted.prior[keep], predicted.is_personal[keep]
            )

    if TAKE_THE_BEST in remaining:  # only now, so that a fixed number that does the same stays beside it
        remaining[TAKE_THE_BEST] = _with_fixed_ties(boards, _with_giving_up(boards, remaining[TAKE_THE_BEST]))
    if len(by_first_cue) > 1:  # where values seldom tie, an order is its first cue, and needs no learning
        prior = np.full(len(by_first_cue), _FIRST_CUES_PRIOR / len(by_first_cue))
        remaining[PERSONAL_ORDER] = remaining[PERSONAL_ORDER].with_more_settings(by_first_cue, prior)
    notes = [
        f"Choices on these items cannot separate {' or '.join(names)} from {simpler_name}."
        for (simpler_name, _), names in inseparable.items()
    ]
    in_given_order = {strategy: remaining[strategy] for strategy in strategies if strategy in remaining}
    return ChoiceHypotheses(in_given_order, notes, _labels_same_as_weighted_sum(boards, remaining, predict))


def _labels_same_as_weighted_sum(
    boards: BoardStates, remaining: dict[Strategy, ChoicePredictions], predict: _Predictor
) -> list[str]:
    """Return the labels that choose as the weighted sum does, if only its personal settings remain."""
    weighted = remaining.get(WEIGHTED_ADDITIVE)
    has_distinct_weights = weighted is not None and not weighted.is_personal.all()
    if boards.cues.weighting is Weights.INFERRED or has_distinct_weights:
        return []
    by_stated_weights = predict(WEIGHTED_ADDITIVE).choices[:1]
    return [
        simpler.label
        for simpler in (TALLYING, ALL_CUES_ONE_REASON)
        if not distinct_choices(boards, by_stated_weights, [predict(simpler).choices]).any()
    ]


def _equivalent_sum_strategy(strategy: Strategy, predict: _Predictor) -> Strategy | None:
    """Return the built-in sum of all cues that a researcher's strategy spells out, and so counts as."""
    if is_user_strategy(strategy) and strategy.opens_everything:
        for built_in in (TALLYING, WEIGHTED_ADDITIVE):
            if np.allclose(predict(built_in).default_choices, predict(strategy).default_choices):
                return built_in
    return None


def _equivalent_strategy(
    strategy: Strategy, predicted: ChoicePredictions, simpler: dict[Strategy, ChoicePredictions]
) -> Strategy | None:
    """Return the first simpler strategy whose default setting makes the same choices, if any."""
    if strategy in (PERSONAL_ORDER, GUESSING) or strategy.label == NONE_OF_THESE:
        return None
    for other, predictions in simpler.items():
        if abs(predictions.default_choices - predicted.default_choices).max() < 1e-8:
            return other
    return None


def _with_fixed_ties(boards: BoardStates, take_the_best: ChoicePredictions) -> ChoicePredictions:
    """Return take-the-best with a setting for each fixed order of tied cues, and the same total prior."""
    choices = choices_by_tie_order(boards)
    if not choices:
        return take_the_best
    prior = np.full(len(choices), _FIXED_TIES_PRIOR / len(choices))
    extended = take_the_best.with_more_settings(np.array(choices), prior)
    return extended._replace(prior=extended.prior * take_the_best.prior.sum() / extended.prior.sum())


def _with_giving_up(boards: BoardStates, take_the_best: ChoicePredictions) -> ChoicePredictions:
    """Return take-the-best with the settings that give up early, but not so early that they only guess."""
    choices = choices_when_giving_up(boards)
    keep = distinct_choices(boards, choices, [BY_A_COIN.apply(boards)])
    return take_the_best.with_more_settings(
        choices[keep], np.full(keep.sum(), _GIVING_UP_PRIOR / len(choices))
    )
