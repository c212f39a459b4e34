"""Following a person by their choices alone: each strategy is run on the board."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from cuesearch_modeling.classify.evidence.guessing import GuessingFilter
from cuesearch_modeling.classify.evidence.habit import OrderHabit
from cuesearch_modeling.classify.evidence.personal_weights import PersonalWeights
from cuesearch_modeling.classify.filter.change_point import ChangePointFilter
from cuesearch_modeling.classify.filter.forward import ForwardFilter, TrialForecast, one_hot
from cuesearch_modeling.classify.filter.occupancy import DOMINATES, GOVERNS, LabelOccupancy, OccupancyMoments
from cuesearch_modeling.classify.hypotheses.choice_hypotheses import choice_hypotheses
from cuesearch_modeling.classify.hypotheses.choice_models import ERROR_RATES, ChoiceEmissions
from cuesearch_modeling.classify.hypotheses.overlap import NEARLY_ALWAYS, sample_board_indexes
from cuesearch_modeling.inference.posterior import probabilities_from_logs
from cuesearch_shared.strategies.board_states import BoardStates, PersonalParameters
from cuesearch_shared.strategies.built_in import GUESSING, PERSONAL_ORDER
from cuesearch_shared.strategies.cue_arrays import Array, argmax_shares_among
from cuesearch_shared.strategies.rules.choose import choices_by_personal_weights
from cuesearch_shared.strategies.rules.lexicographic import survival_probabilities
from cuesearch_shared.strategies.rules.rule import with_slips
from cuesearch_shared.strategies.rules.search import BY_HABIT, HABIT_RETENTIONS, habits_from_counts
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.wire.classification import Surprise

# A choice says far less of an order than a search does, so a habit has to be remembered for longer.
_RETENTIONS = np.array([1, 0.98])
_WEIGHT_ORDER_TRIALS = (
    100  # the order of a person's weights is a third habit, as if it came from so many trials
)
_SAME_CHOICES = 0.03  # a habit counts as a rule from which it differs on no more than this share of the items


class ChoiceEvidence:
    """Where there are clicks too, those are the main evidence, and it is they that tell of a switch."""

    def __init__(self, design: BoardStates, strategies: Sequence[Strategy], *, is_main: bool) -> None:
        self._boards, self._is_main = design, is_main
        self._predictions, self.notes, self.same_as_weighted_sum = choice_hypotheses(
            design, tuple(strategies)
        )
        self.strategies = list(self._predictions)
        self.labels = list(dict.fromkeys(strategy.label for strategy in self.strategies))
        self._strategy_labels = one_hot([self.labels.index(strategy.label) for strategy in self.strategies])
        self._counted_labels = self._strategy_labels.copy()  # but an own order may count as another label
        prior = np.array(
            [strategy.prior * offer.prior.sum() for strategy, offer in self._predictions.items()]
        )
        self._filter, self._no_clicks = ForwardFilter(prior, np.arange(len(prior))), np.ones((1, len(prior)))
        self._emissions = ChoiceEmissions([offer.prior for offer in self._predictions.values()])
        self._occupancy, self.change_point = (
            OccupancyMoments(len(self.labels)),
            ChangePointFilter(self.labels, prior @ self._strategy_labels),
        )
        self._choices = np.concatenate([offer.choices for offer in self._predictions.values()])
        self._chosen: list[tuple[int, int]] = []
        self._habit, self._personal_order_index = (
            OrderHabit(design.cues, _RETENTIONS),
            self.strategies.index(PERSONAL_ORDER),
        )
        self._habit_settings = np.flatnonzero(self._emissions.setting_models[:, self._personal_order_index])[
            : len(HABIT_RETENTIONS)
        ]
        self._weights = PersonalWeights(design.cues)
        is_fixed = ~np.concatenate([offer.is_personal for offer in self._predictions.values()])
        self._personal_weight_settings = np.flatnonzero(~is_fixed)
        labels = self._emissions.setting_models @ self._strategy_labels
        self._order_labels = _OrderLabels(design, self._choices[is_fixed], labels[is_fixed])
        self._uses_cues = (
            self._emissions.setting_models @ [each is not GUESSING for each in self.strategies] > 0
        )
        by_setting = np.concatenate(
            [strategy.prior * each.prior for strategy, each in self._predictions.items()]
        )
        self.guessing = GuessingFilter(by_setting[self._uses_cues], design.n_options, has_clicks=not is_main)

    @property
    def n_choices(self) -> int:
        """How many choices there have been."""
        return len(self._chosen)

    def observe(self, board: int, choice: int | None, seen: BoardStates | None = None) -> Surprise:
        """`board` is a place in the design. `seen` is what was open at the choice, where there are clicks."""
        if choice is None:
            step = self._filter.update(self._no_clicks)
        else:
            view = self._boards.select(slice(board, board + 1)).for_person(self._personal_parameters())
            made = self._with_personal_settings(self._choices[:, board, None], view)[:, 0, choice]
            self.guessing.observe(made[self._uses_cues], choice, seen)
            self._weights.observe(view.normalized_values[0], choice)
            self._learn_habit(view, choice)
            self._chosen.append((board, choice))
            chosen = self._emissions.likelihood(made, view.n_options)
            step = self._filter.update(self._no_clicks, chosen.by_model)
            self._emissions.update(chosen, step.group)
        self._occupancy.add(step, self._counted_labels)
        if self._is_main:
            with_label, expected = (
                step.joint_with_trial().dot(self._strategy_labels),
                step.expected.dot(self._strategy_labels),
            )
            self.change_point.observe((with_label + 1e-300) / (expected + 1e-200))
        return Surprise(choice=None if choice is None else -math.log(step.likelihood))

    def _personal_parameters(self) -> PersonalParameters:
        counts = np.concatenate(
            [self._habit.counts, _WEIGHT_ORDER_TRIALS * self._weights.precedence_probabilities()[None]]
        )
        return PersonalParameters(habits_from_counts(counts), weights=self._weights.estimate())

    def _with_personal_settings(self, choices: Array, view: BoardStates) -> Array:
        """The settings' choices on these boards, given the view's habits and weights."""
        choices = choices.copy()
        choices[self._habit_settings] = survival_probabilities(view, BY_HABIT.pick)
        by_weights = choices_by_personal_weights(view)
        choices[self._personal_weight_settings.reshape(-1, len(by_weights))] = by_weights
        return choices

    def _learn_habit(self, view: BoardStates, choice: int) -> None:
        """Some cue that speaks for the choice came before all that speak against it."""
        in_favour, against = view.is_best[:, choice] & view.discriminates, ~view.is_best[:, choice]
        decided = BY_HABIT.pick(view, in_favour)[: len(_RETENTIONS)] * in_favour  # (memory, 1, cue)
        self._habit.add(decided.swapaxes(1, 2) * against)
        like = self._order_labels.label_for(tuple(self._habit.ranks().tolist()))
        self._counted_labels[self._personal_order_index] = (
            self._strategy_labels[self._personal_order_index] if like is None else like
        )

    def label_occupancy(self) -> LabelOccupancy:
        governs, dominates = self._occupancy.probability_at_least(np.array([GOVERNS, DOMINATES]))
        return LabelOccupancy(
            self.labels, self._occupancy.now, self._occupancy.mean_shares(), governs, dominates
        )

    def forecast(self) -> TrialForecast:
        choices = self._with_personal_settings(
            self._choices, self._boards.for_person(self._personal_parameters())
        )
        return TrialForecast(
            self._filter.predict_states(), self._emissions.predictions(choices, self._filter.drift)
        )

    def default_setting_forecast(self, strategies: Sequence[Strategy]) -> TrialForecast:
        """For a person who keeps to one of these strategies, under its plain setting."""
        plain = np.array([self._predictions[strategy].default_choices for strategy in strategies])
        choices = with_slips(plain, ERROR_RATES[:, None, None, None], plain.shape[2])
        boards, chosen = np.array(self._chosen, dtype=np.intp).reshape(-1, 2).T
        belief = probabilities_from_logs(np.log(choices[:, :, boards, chosen]).sum(axis=2)) + 1e-100
        weights = belief.sum(axis=0)  # over the errors
        return TrialForecast(weights, np.einsum("es,esbo->sbo", belief / weights, choices))


class _OrderLabels:
    """Which label, if any, belongs to a setting that chooses as one reason does in some order of the cues?"""

    def __init__(self, design: BoardStates, choices: Array, labels: Array) -> None:
        places = sample_board_indexes(design)
        self._sample, choices = design.select(places), choices[:, places]
        # Only a rule that leaves next to nothing to chance can do the same as one order.
        decisive = (choices.max(axis=2) == 1) | ~self._sample.discriminates.any(axis=1)
        rivals = decisive.mean(axis=1) >= NEARLY_ALWAYS
        self._misses = np.where(decisive[:, :, None], choices < 1e-17, 0.5)[rivals] / len(places)
        self._labels = labels[rivals]
        self.label_for = lru_cache(64)(self._find_label)

    def _find_label(self, ranks: tuple[int, ...]) -> Array | None:
        by_order = survival_probabilities(
            self._sample, lambda _, among: argmax_shares_among(np.array(ranks, dtype=float), among)
        )
        misses = np.tensordot(self._misses, by_order, 2).round(9)
        return self._labels[misses.argmin()] if misses.min(initial=1) <= _SAME_CHOICES else None
