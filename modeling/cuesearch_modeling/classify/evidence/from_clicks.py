"""Following a person by their clicks. How they search and how they end a trial each drift by themselves."""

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
    def __init__(self, design: BoardStates, stopping: Stopping, strategies: Sequence[Strategy]) -> None:
        self._boards = design
        strategies = [each for each in strategies if design.has_cells or not each.needs_cells]
        endings = stop_and_choice_hypotheses(design, stopping, tuple(strategies))
        self.search_filter, self.stop_filter = (
            SearchFilter(design, strategies),
            StopFilter(endings, stopping, design),
        )
        self._cutoffs = PersonalCutoffs(design) if design.has_cells and len(design.cutoffs) > 1 else None
        self._weights = PersonalWeights(design.cues)
        self._usual_count = UsualCount(self.stop_filter.groups, design)
        self._labelling = LabelMap(endings, self.stop_filter.groups, self.search_filter.simplest, strategies)
        self.labels = self._labelling.labels
        self.occupancy, self.change_point = (
            ClickOccupancy(self._labelling),
            ChangePointFilter(self.labels, self._labelling.prior),
        )

    def observe(self, trial: TrialDecisions) -> Surprise:
        as_theirs = trial.for_person(self._personal_parameters())
        ending = self.stop_filter.observe(as_theirs)
        search = self.search_filter.observe(as_theirs)
        if trial.choice is not None:
            self._weights.observe(as_theirs.states.normalized_values[-1], trial.choice)
        if self._cutoffs:
            self._cutoffs.observe(as_theirs)

        is_new_number = self._usual_count.observe(ending, self.stop_filter.state_posterior)
        if trial.choice is not None and not trial.searched:
            columns = self._labelling.nothing_opened
        else:
            columns = self._labelling.columns_given_new_count(is_new_number)
        self.occupancy.add(ending, columns, search.step, search.counts_as)
        self.change_point.observe(self._labelling.label_likelihoods(ending, search))
        of_stops = math.fsum(ending.joint_with_clicks.tolist())
        return Surprise(
            search=search.surprise,
            stop=-math.log(of_stops) if len(trial.stop_points) else None,
            choice=None if trial.choice is None else math.log(of_stops / ending.likelihood),
        )

    def _personal_parameters(self) -> PersonalParameters:
        cutoffs = self._cutoffs.estimate() if self._cutoffs else None
        return PersonalParameters(
            habits_from_counts(self.search_filter.habit.counts), cutoffs, self._weights.estimate()
        )

    def forecast(self) -> TrialForecast:
        """For a search in the order of the person's habit, with their own weights and cutoffs so far."""
        ranks = self.search_filter.habit.ranks()
        order = sorted(self._boards.cues.by_validity, key=lambda cue: -ranks[cue])
        return self.stop_filter.forecast(
            complete_searches(self._boards.for_person(self._personal_parameters()), order)
        )

    def notes(self) -> Iterator[str]:
        for rule, simplest in self.search_filter.simplest.items():
            if rule is not simplest:
                same = f"{rule.name} order is {simplest.name} order"
                yield f"As far as the searches go, {same}: the two cannot be separated."
        for strategy, other in self._labelling.counted_as.items():
            if strategy is not other and is_user_strategy(strategy):
                yield f"On these items {strategy.label} does the same as {other.label}, and counts as that."
