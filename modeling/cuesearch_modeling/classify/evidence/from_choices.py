"""The evidence from a person's choices without their clicks, and from times and confidence if wanted."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from cuesearch_modeling.classify.evidence.choice import ChoiceChannel, MisreadRows
from cuesearch_modeling.classify.evidence.evidence import Evidence, Likelihoods, TrialForecast
from cuesearch_modeling.classify.evidence.from_memory import RetrievedChoices
from cuesearch_modeling.classify.evidence.ratings import RatingChannel
from cuesearch_modeling.classify.evidence.trial_batch import TrialBatch
from cuesearch_modeling.classify.filter.forward import ChannelGrids
from cuesearch_modeling.classify.hypotheses.effort import Efforts
from cuesearch_modeling.classify.hypotheses.labels import Candidate
from cuesearch_modeling.classify.hypotheses.misreading import misreading
from cuesearch_modeling.classify.hypotheses.orders import is_own_order
from cuesearch_modeling.classify.hypotheses.without_clicks import choice_hypotheses
from cuesearch_modeling.classify.learning.departures import Departures
from cuesearch_modeling.classify.learning.personal_estimate import PersonalEstimate
from cuesearch_modeling.classify.learning.weights import PersonalWeights
from cuesearch_modeling.priors.record import BoardPriors
from cuesearch_shared.compiled import compiled
from cuesearch_shared.strategies.board_states import BoardStates, PersonalParameters
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray
from cuesearch_shared.strategies.rules.habit import learn_habits_from_choices
from cuesearch_shared.strategies.rules.rule import Setting
from cuesearch_shared.strategies.rules.search import is_ranking
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.strategies.unobserved_search import PersonalChoices

# A choice says far less of an order than a search does, so a habit has to be remembered for longer.
_RETENTIONS = np.array([1, 0.98])
_DEPARTURES = 0.05  # an own order shows in at least this share of the choices
_WEIGHT_ORDER_TRIALS = 100  # the order of a person's weights is a third habit, as if from so many trials


class ChoiceEvidence(Evidence):
    """The filter over the strategies where the search is not seen.

    Args:
        boards: the task's items, with every row open.
        measures: what makes the further channels, for times and confidence.
    """

    def __init__(
        self,
        boards: BoardStates,
        candidates: Sequence[Candidate],
        priors: BoardPriors,
        measures: Sequence[Callable[[Sequence[Efforts], BoardPriors], RatingChannel]] = (),
        *,
        keeps_soft_forms: bool = False,
        has_fixed_settings: bool = False,
    ) -> None:
        found = choice_hypotheses(
            boards,
            candidates,
            priors,
            with_efforts=bool(measures),
            keeps_soft_forms=keeps_soft_forms,
            has_fixed_settings=has_fixed_settings,
        )
        strategies = found.hypotheses.strategies
        self._boards, self._choices, self._personal = boards, found.choices, found.personal
        self._weights = PersonalWeights(boards.cues)
        self._habits = np.zeros((len(_RETENTIONS), len(boards.cues), len(boards.cues)))
        self._latest = PersonalParameters()
        self._choices_on = found.choices_on

        settings = [
            (strategy, index, setting)
            for strategy, prior in zip(strategies, found.setting_priors, strict=True)
            for index, setting in enumerate(prior.traits)
        ]
        rankings = np.flatnonzero([_is_plain_form(*setting, boards) for setting in settings])
        is_own = [
            is_own_order(strategy.search_rule, boards) and not has_fixed_settings for strategy in strategies
        ]
        self._departures = Departures(rankings, is_own, _DEPARTURES)
        misreadings = [misreading(boards, strategy) for strategy in strategies]
        self._misread_choices = np.array([one.choices for one in misreadings])  # the rows after the settings'
        sizes = [len(prior.traits) for prior in found.setting_priors]
        misread = MisreadRows(
            n_cues=np.repeat([one.n_cues for one in misreadings], sizes),
            rows=len(settings) + np.arange(len(strategies)).repeat(sizes),
        )
        self._choice = ChoiceChannel(
            found.setting_priors, range(len(strategies)), np.arange(len(settings)), priors, misread
        )
        self.measures = [measure(found.efforts, priors) for measure in measures]
        channels = [ChannelGrids.without_settings("own order", len(strategies)), self._choice.grids]
        super().__init__(found.hypotheses, channels + [measure.grids for measure in self.measures], priors)

    @cached_property
    def _retrieved(self) -> RetrievedChoices:
        return RetrievedChoices(self._boards, self._choices_on, self._personal)

    def likelihoods(self, batch: TrialBatch) -> Likelihoods:
        boards = self._boards.select(batch.items)
        weights = self._weights.learn(boards.normalized_values, batch.choices)
        habits = learn_habits_from_choices(self._habits, _RETENTIONS, boards.is_best, batch.choices)
        habits = _with_weight_order(habits, weights.is_larger)
        self._latest = PersonalParameters(habits=habits, weights=weights.means, experience=batch.experience)
        personal_choices = PersonalChoices.on_boards(boards.for_person(self._latest))
        predictions = self._predictions(batch.items, personal_choices)

        # A trial has one moment, which is a decision unless it timed out.
        has_choice = [trial.choice is not None for trial in batch.trials]
        ends = np.array([trial + chose for trial, chose in enumerate(has_choice)], np.intp)
        followed = self._departures.observe(personal_choices[0], predictions, boards.moments, ends)
        for index in batch.from_memory:
            before_trial = self._latest.select(slice(index, index + 1))
            predictions[:, index] = self._retrieved.observe(batch.trials[index], before_trial)
        predictions = np.concatenate([predictions, self._misread_choices.take(batch.items, axis=1)])
        by_channel = [followed.likelihoods, self._choice.likelihoods(predictions, batch.choices)]
        is_scored = {"choice": has_choice}
        for measure in self.measures:
            by_channel.append(measure.likelihoods(batch))
            is_scored[measure.name] = [measure.bounds(trial) is not None for trial in batch.trials]
        return Likelihoods(by_channel, is_scored, [0.0] * len(ends))

    def personal_estimates(self) -> list[PersonalEstimate]:
        return [estimate for measure in self.measures for estimate in measure.estimates()]

    def _predictions(self, items: IndexArray, personal_choices: Array) -> Array:
        """Return every setting's choices on these items, shape (setting, item, option)."""
        predictions = self._choices.take(items, axis=1)
        self._personal.fill_in(predictions, personal_choices)
        return predictions

    def forecast(self) -> TrialForecast:
        """Return what the person would choose on each item, with their latest habits and weights."""
        boards = self._boards.for_person(self._latest.select(slice(-1, None)))
        predictions = self._predictions(np.arange(len(boards.values)), PersonalChoices.on_boards(boards))
        predictions = np.concatenate([predictions, self._misread_choices])
        return TrialForecast(
            self.filter.now, self._choice.with_errors(predictions, self.posteriors(self._choice.grids))
        )


@compiled
def _with_weight_order(habits: Array, is_larger: Array) -> Array:
    """Return habits of (trial, habit, cue, cue) with one more, from the order of the person's weights."""
    n_trials, n_habits, n_cues, _ = habits.shape
    extended = np.empty((n_trials, n_habits + 1, n_cues, n_cues))
    for trial in range(n_trials):
        for cue in range(n_cues):
            for other in range(n_cues):
                for habit in range(n_habits):
                    extended[trial, habit, cue, other] = habits[trial, habit, cue, other]
                extended[trial, n_habits, cue, other] = _WEIGHT_ORDER_TRIALS * is_larger[trial, cue, other]
    return extended


def _is_plain_form(strategy: Strategy, index: int, setting: Setting, boards: BoardStates) -> bool:
    """Return whether a habit that chooses as this setting of a strategy does is no order of the person's own.

    Those are a ranking's default, and the sums of all cues that are usual, fixed and free of noise.
    """
    if any(trait.is_soft or trait.is_personal or trait.is_unusual for trait in setting):
        return False
    if strategy.requires_order:
        return index == 0 and is_ranking(strategy.search_rule, boards)
    return bool(strategy.family)
