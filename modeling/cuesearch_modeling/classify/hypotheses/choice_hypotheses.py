"""Which strategies choices alone can tell apart on a design's items."""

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

_GIVING_UP_PRIOR = 0.15  # against 1 for never. It is little, since a fixed number chooses much the same
_FIXED_TIES_PRIOR = 1.0  # against 1 for taking cues that rank equally in a new order each time
_FIRST_CUES_PRIOR = 0.5  # against 1 for an order that is learned

type _Predictor = Callable[[Strategy], ChoicePredictions]  # on the design


class ChoiceHypotheses(NamedTuple):
    """The settings that are left of each strategy, and notes on what cannot be told apart.

    `like_the_sum` are the labels from which no sum by the study's weights, or by any like them, differs.
    """

    predictions: dict[Strategy, ChoicePredictions]
    notes: list[str]
    same_as_weighted_sum: list[str]


@lru_cache(maxsize=2)  # each level of a factor is classified with the same design
def choice_hypotheses(design: BoardStates, strategies: tuple[Strategy, ...]) -> ChoiceHypotheses:
    offers: dict[Strategy, ChoicePredictions] = {}
    twins: dict[tuple[str, str], list[str]] = {}  # a model has a note of its own, and the others share one
    by_first_cue = np.array([lexicographic_choice(order) for order in with_each_first_cue(design)])
    run = cache(partial(predict_choices, design))
    for strategy in sorted(strategies, key=lambda each: each.flexible):
        own = run(strategy)
        if repeated := _equivalent_sum_strategy(strategy, run):
            twins[repeated.name, strategy.name] = [strategy.name]
            continue
        simpler = {each: settings for each, settings in offers.items() if each is not PERSONAL_ORDER}
        keep = np.ones(len(own.prior), dtype=bool)
        if strategy.flexible:
            rivals = [each.choices for each in simpler.values()]
            if strategy.needs_cells:
                rivals.append(by_first_cue)
            keep = distinct_choices(design, own.choices, rivals) | own.is_personal
        # Weights of one's own set a strategy apart only where the study has none.
        telling = keep if design.cues.weighting is Weights.INFERRED else keep & ~own.is_personal
        is_apart = strategy.flexible and telling.any()
        if not is_apart and (twin := _equivalent_strategy(strategy, own, simpler)):
            note = twin.name, strategy.name if strategy.is_model else ""
            twins.setdefault(note, []).append(strategy.name)
            if twin.is_one_reason and strategy.is_one_reason:
                continue  # two orders that come to the same are one strategy, but other twins share
        if keep.any():
            offers[strategy] = ChoicePredictions(own.choices[keep], own.prior[keep], own.is_personal[keep])

    if TAKE_THE_BEST in offers:  # only now, so that a fixed number that does the same shares with it
        offers[TAKE_THE_BEST] = _with_fixed_ties(design, _with_giving_up(design, offers[TAKE_THE_BEST]))
    if len(by_first_cue) > 1:  # where values seldom tie, an order is its first cue, and needs no learning
        prior = np.full(len(by_first_cue), _FIRST_CUES_PRIOR / len(by_first_cue))
        offers[PERSONAL_ORDER] = offers[PERSONAL_ORDER].with_more_settings(by_first_cue, prior)
    notes = [
        f"Choices on these items cannot separate {' or '.join(names)} from {twin}."
        for (twin, _), names in twins.items()
    ]
    in_order = {each: offers[each] for each in strategies if each in offers}
    return ChoiceHypotheses(in_order, notes, _labels_same_as_weighted_sum(design, offers, run))


def _labels_same_as_weighted_sum(
    design: BoardStates, offers: dict[Strategy, ChoicePredictions], run: _Predictor
) -> list[str]:
    sums = offers.get(WEIGHTED_ADDITIVE)
    if design.cues.weighting is Weights.INFERRED or (sums and not sums.is_personal.all()):
        return []
    stated = run(WEIGHTED_ADDITIVE).choices[:1]
    return [
        simpler.label
        for simpler in (TALLYING, ALL_CUES_ONE_REASON)
        if not distinct_choices(design, stated, [run(simpler).choices]).any()
    ]


def _equivalent_sum_strategy(strategy: Strategy, run: _Predictor) -> Strategy | None:
    """A researcher's strategy that spells out a sum of all the cues counts as that, as with clicks."""
    if not is_user_strategy(strategy) or not strategy.opens_everything:
        return None
    sums = (TALLYING, WEIGHTED_ADDITIVE)
    return next(
        (each for each in sums if np.allclose(run(each).default_choices, run(strategy).default_choices)), None
    )


def _equivalent_strategy(
    strategy: Strategy, own: ChoicePredictions, simpler: dict[Strategy, ChoicePredictions]
) -> Strategy | None:
    """The first whose plain setting makes the same choices."""
    if strategy in (PERSONAL_ORDER, GUESSING) or strategy.label == NONE_OF_THESE:
        return None
    return next(
        (
            each
            for each, its in simpler.items()
            if abs(its.default_choices - own.default_choices).max() < 1e-8
        ),
        None,
    )


def _with_fixed_ties(design: BoardStates, take_the_best: ChoicePredictions) -> ChoicePredictions:
    """They share its prior with the settings that it has."""
    if not (choices := choices_by_tie_order(design)):
        return take_the_best
    more = take_the_best.with_more_settings(
        np.array(choices), np.full(len(choices), _FIXED_TIES_PRIOR / len(choices))
    )
    return more._replace(prior=more.prior * take_the_best.prior.sum() / more.prior.sum())


def _with_giving_up(design: BoardStates, take_the_best: ChoicePredictions) -> ChoicePredictions:
    """Less the settings that give up so soon that they guess."""
    choices = choices_when_giving_up(design)
    keep = distinct_choices(design, choices, [BY_A_COIN.apply(design)])
    return take_the_best.with_more_settings(
        choices[keep], np.full(keep.sum(), _GIVING_UP_PRIOR / len(choices))
    )
