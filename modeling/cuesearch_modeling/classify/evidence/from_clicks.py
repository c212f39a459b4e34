"""The evidence from a person's clicks. How they search and how they stop and choose drift separately."""

import math
from collections.abc import Iterator, Sequence

from cuesearch_modeling.classify.evidence.click_occupancy import ClickOccupancy
from cuesearch_modeling.classify.evidence.labelling import LabelMap, UsualCount
from cuesearch_modeling.classify.evidence.personal_cutoffs import PersonalCutoffs
from cuesearch_modeling.classify.evidence.personal_weights import PersonalWeights
from cuesearch_modeling.classify.evidence.search_filter import SearchFilter
from cuesearch_modeling.classify.evidence.stop_filter import StopFilter
from cuesearch_modeling.classify.filter.change_point import ChangePointFilter
from cuesearch_modeling.classify.filter.forward import TrialForecast
from cuesearch_modeling.classify.hypotheses.overlap import complete_searches
from cuesearch_modeling.classify.hypotheses.stop_hypotheses import stop_and_choice_hypotheses
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.board_states import BoardStates, PersonalParameters
from cuesearch_shared.strategies.built_in import is_user_strategy
from cuesearch_shared.strategies.decisions import TrialDecisions
from cuesearch_shared.strategies.rules.search import habits_from_counts
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.wire.classification import Surprise


class ClickEvidence:
    """Runs the search filter and the stop filter on each trial, and combines them into labels.

    Attributes:
        labels: those that a trial can get.
        occupancy: their shares of the trials so far.
        change_point: whether the person has switched between them.
    """

    def __init__(self, boards: BoardStates, stopping: Stopping, strategies: Sequence[Strategy]) -> None:
        self._boards = boards
        strategies = [strategy for strategy in strategies if boards.has_cells or not strategy.needs_cells]
        hypotheses = stop_and_choice_hypotheses(boards, stopping, tuple(strategies))
        self.search_filter = SearchFilter(boards, strategies)
        self.stop_filter = StopFilter(hypotheses, stopping)
        self._cutoffs = PersonalCutoffs(boards) if boards.has_cells and len(boards.cutoffs) > 1 else None
        self._weights = PersonalWeights(boards.cues)
        self._usual_count = UsualCount(self.stop_filter.groups, boards)
        self._label_map = LabelMap(
            hypotheses, self.stop_filter.groups, self.search_filter.simplest, strategies
        )
        self.labels = self._label_map.labels
        self.occupancy = ClickOccupancy(self._label_map)
        self.change_point = ChangePointFilter(self.labels, self._label_map.prior)

    def observe(self, trial: TrialDecisions) -> Surprise:
        """Take in a trial, and return how surprising its search, its stopping and its choice were."""
        trial = trial.for_person(self._personal_parameters())
        stop = self.stop_filter.observe(trial)
        search = self.search_filter.observe(trial)
        if trial.choice is not None:
            self._weights.observe(trial.states.normalized_values[-1], trial.choice)
        if self._cutoffs:
            self._cutoffs.observe(trial)

        is_new_count = self._usual_count.observe(stop, self.stop_filter.state_posterior)
        if trial.choice is not None and not trial.searched:
            columns = self._label_map.nothing_opened
        else:
            columns = self._label_map.columns_given_new_count(is_new_count)
        self.occupancy.add(stop, columns, search.step, search.counts_as)
        self.change_point.observe(self._label_map.label_likelihoods(stop, search))

        stop_likelihood = math.fsum(stop.joint_with_clicks.tolist())
        return Surprise(
            search=search.surprise,
            stop=-math.log(stop_likelihood) if len(trial.stop_points) else None,
            choice=None if trial.choice is None else math.log(stop_likelihood / stop.likelihood),
        )

    def _personal_parameters(self) -> PersonalParameters:
        return PersonalParameters(
            habits=habits_from_counts(self.search_filter.habit.counts),
            cutoffs=self._cutoffs.estimate() if self._cutoffs else None,
            weights=self._weights.estimate(),
        )

    def forecast(self) -> TrialForecast:
        """Return where the person would stop on each board and what they would choose.

        It supposes that they search in the order of their habit, with their weights and cutoffs so far.
        """
        ranks = self.search_filter.habit.ranks()
        order = sorted(self._boards.cues.by_validity, key=lambda cue: -ranks[cue])
        boards = self._boards.for_person(self._personal_parameters())
        return self.stop_filter.forecast(complete_searches(boards, order))

    def notes(self) -> Iterator[str]:
        """Yield sentences on the search rules and the researcher's strategies that count as others."""
        for rule, simplest in self.search_filter.simplest.items():
            if rule is not simplest:
                same = f"{rule.name} order is {simplest.name} order"
                yield f"As far as the searches go, {same}: the two cannot be separated."
        for strategy, other in self._label_map.counted_as.items():
            if strategy is not other and is_user_strategy(strategy):
                yield f"On these items {strategy.label} does the same as {other.label}, and counts as that."
