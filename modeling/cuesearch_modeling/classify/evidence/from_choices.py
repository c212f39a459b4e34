"""The evidence from a person's choices alone: each strategy is run on the board."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import softmax

from cuesearch_modeling.classify.evidence.guessing import GuessingFilter
from cuesearch_modeling.classify.evidence.habit import OrderHabit
from cuesearch_modeling.classify.evidence.personal_weights import PersonalWeights
from cuesearch_modeling.classify.filter.change_point import ChangePointFilter
from cuesearch_modeling.classify.filter.forward import ForwardFilter, TrialForecast, one_hot
from cuesearch_modeling.classify.filter.occupancy import DOMINATES, GOVERNS, LabelOccupancy, OccupancyMoments
from cuesearch_modeling.classify.hypotheses.choice_hypotheses import choice_hypotheses
from cuesearch_modeling.classify.hypotheses.choice_models import ERROR_RATES, ChoiceEmissions
from cuesearch_modeling.classify.hypotheses.overlap import NEARLY_ALWAYS, sample_board_indexes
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
_WEIGHT_ORDER_TRIALS = 100  # the order of a person's weights is a third habit, as if from so many trials
_SAME_CHOICES = 0.03  # a habit counts as a rule from which it differs on no more than this share of the items


class ChoiceEvidence:
    """A forward filter whose states are the strategies, and whose only emission is the choice.

    Args:
        is_main: false where there are clicks too. Those are then the main evidence, and it is they that show
            a switch, so `change_point` is not updated.

    Attributes:
        strategies, labels: those that choices on these boards can tell apart.
        notes, same_as_weighted_sum: as in `ChoiceHypotheses`.
        guessing: the filter for whether the person is guessing at present.
    """

    def __init__(self, boards: BoardStates, strategies: Sequence[Strategy], *, is_main: bool) -> None:
        self._boards = boards
        self._is_main = is_main
        self._predictions, self.notes, self.same_as_weighted_sum = choice_hypotheses(
            boards, tuple(strategies)
        )
        self.strategies = list(self._predictions)
        self.labels = list(dict.fromkeys(strategy.label for strategy in self.strategies))
        self._strategy_labels = one_hot([self.labels.index(strategy.label) for strategy in self.strategies])
        self._counted_labels = (
            self._strategy_labels.copy()
        )  # here a personal order may count as another label
        self._history: list[tuple[int, int]] = []  # each choice so far, as (board, option)

        predictions = list(self._predictions.values())
        prior = np.array(
            [strategy.prior * self._predictions[strategy].prior.sum() for strategy in self.strategies]
        )
        self._filter = ForwardFilter(prior, groups=np.arange(len(prior)))
        self._no_clicks = np.ones((1, len(prior)))
        self._emissions = ChoiceEmissions([predicted.prior for predicted in predictions])
        self._occupancy = OccupancyMoments(len(self.labels))
        self.change_point = ChangePointFilter(self.labels, prior @ self._strategy_labels)

        # The choices under all the strategies' settings, (setting, board, option). Those of the settings
        # that depend on the person's habit or weights are filled in on each trial.
        self._choices = np.concatenate([predicted.choices for predicted in predictions])
        setting_strategies = self._emissions.setting_models
        self._habit = OrderHabit(boards.cues, _RETENTIONS)
        self._personal_order_index = self.strategies.index(PERSONAL_ORDER)
        personal_order_settings = np.flatnonzero(setting_strategies[:, self._personal_order_index])
        self._habit_settings = personal_order_settings[: len(HABIT_RETENTIONS)]
        self._weights = PersonalWeights(boards.cues)
        is_personal = np.concatenate([predicted.is_personal for predicted in predictions])
        self._personal_weight_settings = np.flatnonzero(is_personal)
        setting_labels = setting_strategies @ self._strategy_labels
        self._order_labels = _OrderLabels(boards, self._choices[~is_personal], setting_labels[~is_personal])

        self._uses_cues = setting_strategies @ [strategy is not GUESSING for strategy in self.strategies] > 0
        setting_prior = np.concatenate(
            [strategy.prior * predicted.prior for strategy, predicted in self._predictions.items()]
        )
        self.guessing = GuessingFilter(
            setting_prior[self._uses_cues], boards.n_options, has_clicks=not is_main
        )

    @property
    def n_choices(self) -> int:
        """The number of trials so far that did not time out."""
        return len(self._history)

    def observe(self, board: int, choice: int | None, seen: BoardStates | None = None) -> Surprise:
        """Take in the choice on the board with this index, or None for a timeout, and return its surprise.

        `seen` is what was open at the choice, where there are clicks.
        """
        if choice is None:
            step = self._filter.update(self._no_clicks)
        else:
            state = self._boards.select(slice(board, board + 1)).for_person(self._personal_parameters())
            by_setting = self._with_personal_settings(self._choices[:, board, None], state)[:, 0, choice]
            self.guessing.observe(by_setting[self._uses_cues], choice, seen)
            self._weights.observe(state.normalized_values[0], choice)
            self._learn_habit(state, choice)
            self._history.append((board, choice))
            likelihood = self._emissions.likelihood(by_setting, state.n_options)
            step = self._filter.update(self._no_clicks, likelihood.by_model)
            self._emissions.update(likelihood, step.group)
        self._occupancy.add(step, self._counted_labels)
        if self._is_main:
            label_joint = step.joint_with_trial().dot(self._strategy_labels)
            label_prior = step.expected.dot(self._strategy_labels)
            self.change_point.observe((label_joint + 1e-300) / (label_prior + 1e-200))
        return Surprise(choice=None if choice is None else -math.log(step.likelihood))

    def _personal_parameters(self) -> PersonalParameters:
        by_weight = _WEIGHT_ORDER_TRIALS * self._weights.precedence_probabilities()
        counts = np.concatenate([self._habit.counts, by_weight[None]])
        return PersonalParameters(habits=habits_from_counts(counts), weights=self._weights.estimate())

    def _with_personal_settings(self, choices: Array, boards: BoardStates) -> Array:
        """Return the settings' choices on these boards, with those by habit and by weights filled in."""
        choices = choices.copy()
        choices[self._habit_settings] = survival_probabilities(boards, BY_HABIT.pick)
        by_weights = choices_by_personal_weights(boards)
        choices[self._personal_weight_settings.reshape(-1, len(by_weights))] = by_weights
        return choices

    def _learn_habit(self, board: BoardStates, choice: int) -> None:
        """Add to the habit that some cue in favour of the choice came before all the cues against it."""
        in_favour = board.is_best[:, choice] & board.discriminates
        against = ~board.is_best[:, choice]
        deciding_cue = BY_HABIT.pick(board, in_favour)[: len(_RETENTIONS)] * in_favour  # (retention, 1, cue)
        self._habit.add(deciding_cue.swapaxes(1, 2) * against)
        label = self._order_labels.label_for(tuple(self._habit.ranks().tolist()))
        if label is None:
            label = self._strategy_labels[self._personal_order_index]
        self._counted_labels[self._personal_order_index] = label

    def label_occupancy(self) -> LabelOccupancy:
        """Return the labels' shares of the trials so far."""
        governs, dominates = self._occupancy.probability_at_least(np.array([GOVERNS, DOMINATES]))
        return LabelOccupancy(
            self.labels, self._occupancy.now, self._occupancy.mean_shares(), governs, dominates
        )

    def forecast(self) -> TrialForecast:
        """Return what the person would choose on each board under each strategy."""
        boards = self._boards.for_person(self._personal_parameters())
        choices = self._with_personal_settings(self._choices, boards)
        return TrialForecast(
            self._filter.predict_states(), self._emissions.predictions(choices, self._filter.drift)
        )

    def default_setting_forecast(self, strategies: Sequence[Strategy]) -> TrialForecast:
        """Return a forecast for a person who keeps to one of these strategies, under its default setting."""
        without_errors = np.array([self._predictions[strategy].default_choices for strategy in strategies])
        # The axes are (error rate, strategy, board, option).
        choices = with_slips(without_errors, ERROR_RATES[:, None, None, None], self._boards.n_options)
        boards, options = np.array(self._history, dtype=np.intp).reshape(-1, 2).T
        posterior = softmax(np.log(choices[:, :, boards, options]).sum(axis=2)) + 1e-100
        weights = posterior.sum(axis=0)
        return TrialForecast(weights, np.einsum("es,esbo->sbo", posterior / weights, choices))


class _OrderLabels:
    """Finds the label of a setting that chooses as a one-reason strategy with a given order of cues does.

    `choices` are the settings', shape (setting, board, option), and `labels` has a one-hot row for each.
    """

    def __init__(self, boards: BoardStates, choices: Array, labels: Array) -> None:
        indexes = sample_board_indexes(boards)
        self._sample, choices = boards.select(indexes), choices[:, indexes]
        # Only a setting that leaves next to nothing to chance can do the same as one order.
        is_decided = (choices.max(axis=2) == 1) | ~self._sample.discriminates.any(axis=1)
        is_candidate = is_decided.mean(axis=1) >= NEARLY_ALWAYS
        # How much choosing each option adds to the share of the boards on which a candidate is contradicted.
        self._mismatches = np.where(is_decided[:, :, None], choices < 1e-17, 0.5)[is_candidate] / len(indexes)
        self._labels = labels[is_candidate]
        self.label_for = lru_cache(64)(self._find_label)

    def _find_label(self, ranks: tuple[int, ...]) -> Array | None:
        """Return the one-hot label for taking the cues from the highest rank down, or None if none fits."""
        scores = np.array(ranks, dtype=float)
        choices = survival_probabilities(
            self._sample, lambda _, candidates: argmax_shares_among(scores, candidates)
        )
        mismatches = np.tensordot(self._mismatches, choices, 2).round(9)
        return self._labels[mismatches.argmin()] if mismatches.min(initial=1) <= _SAME_CHOICES else None
