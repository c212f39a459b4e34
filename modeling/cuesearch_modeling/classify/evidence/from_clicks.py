"""The evidence from a task with clicks: the order of the cues, the cells, the stops and the choice."""

from collections.abc import Sequence

import numpy as np

from cuesearch_modeling.classify.evidence.choice import ChoiceChannel
from cuesearch_modeling.classify.evidence.evidence import Evidence, Likelihoods, TrialForecast
from cuesearch_modeling.classify.evidence.order import OrderChannel
from cuesearch_modeling.classify.evidence.rule_stack import RuleStack
from cuesearch_modeling.classify.evidence.scan import ScanChannel
from cuesearch_modeling.classify.evidence.stop import StopChannel
from cuesearch_modeling.classify.evidence.trial_batch import TrialBatch
from cuesearch_modeling.classify.filter.forward import IN_LAPSE, ChannelGrids, ForwardFilter
from cuesearch_modeling.classify.hypotheses.labels import Candidate
from cuesearch_modeling.classify.hypotheses.limited_search import confused_by_limit
from cuesearch_modeling.classify.hypotheses.with_clicks import click_hypotheses
from cuesearch_modeling.classify.learning.cutoffs import PersonalCutoffs
from cuesearch_modeling.classify.learning.personal_estimate import PersonalEstimate
from cuesearch_modeling.classify.learning.weights import PersonalWeights
from cuesearch_modeling.data.participant import Task
from cuesearch_modeling.data.searches import Searches, replay_trials
from cuesearch_modeling.priors.record import BoardPriors
from cuesearch_shared.strategies.board_states import BoardStates, PersonalParameters
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray
from cuesearch_shared.strategies.decisions import complete_searches, depth_distribution


class ClickEvidence(Evidence):
    """The filter over the strategies where cues are clicked.

    Args:
        boards: the task's items, with every row open.
        for_effects: whether to keep the settings with a softmax that act as a simpler strategy does, and to
            give guessing's settings of the order to every strategy that allows any order.

    Attributes:
        order: the channel with the posterior over the search rules.
        scan: the channel with the habit of moves, on a cell board.
        stop_names: those of the stop rules, each once.
    """

    def __init__(
        self,
        task: Task,
        boards: BoardStates,
        candidates: Sequence[Candidate],
        priors: BoardPriors,
        *,
        for_effects: bool = False,
    ) -> None:
        self._task = task
        self._row_boards = boards
        self._boards = boards.as_cell_boards() if task.is_cell_board else boards
        found = click_hypotheses(
            boards,
            candidates,
            task.stopping,
            priors,
            has_cells=task.is_cell_board,
            keeps_soft_forms=for_effects,
        )
        strategies, groups, group_of = (
            found.hypotheses.strategies,
            found.stops_and_choices,
            found.stop_and_choice_of,
        )
        self.orders = found.orders
        self._groups, self._group_of = groups, np.array(group_of)

        self._latest = PersonalParameters()
        self._weights = PersonalWeights(boards.cues)
        learns_cutoffs = task.is_cell_board and len(boards.task_info.cutoffs) > 1
        self._cutoffs = PersonalCutoffs(boards) if learns_cutoffs else None
        self.order = OrderChannel(
            boards, found.orders, strategies, found.order_matrix, priors, all_have_settings=for_effects
        )
        self.scan = ScanChannel(self._boards, strategies, priors) if task.is_cell_board else None
        self._stop = StopChannel(self._boards, groups, group_of, priors)
        self._choice_rules = RuleStack([group.choices for group in groups], self._boards)
        self._choice = ChoiceChannel(
            [group.choices.prior for group in groups], group_of, self._choice_rules.rows, priors
        )
        before_stop = [ChannelGrids.without_settings("own order", len(strategies)), self.order.grids]
        if self.scan:
            before_stop.append(self.scan.grids)
        super().__init__(found.hypotheses, [*before_stop, self._stop.grids, self._choice.grids], priors)

        self._first_stop_state = int(self.filter.grid_starts[sum(len(one.grids) for one in before_stop)])
        self.stop_names = self._stop.names

    def labels_confused_by_limit(self) -> set[frozenset[str]]:
        """Return the pairs of labels that can act alike because the task limits the number of openings."""
        return confused_by_limit(self._boards, self._groups, self._task.stopping, self._task.max_openings)

    def likelihoods(self, batch: TrialBatch) -> Likelihoods:
        searches, is_stop_point, spans = replay_trials(self._task, self._boards, batch.trials)
        at_end = searches.states.select(searches.ends)
        personal = PersonalParameters(
            cutoffs=self._cutoffs.learn(at_end, batch.choices) if self._cutoffs else None,
            weights=self._weights.learn(at_end.normalized_values, batch.choices).means,
            experience=batch.experience,
        )
        self._latest = personal
        choices = self._choice_rules.apply(at_end.for_person(personal))
        if self.scan or batch.experience is not None:  # only then do the scans and stops depend on the person
            states = searches.states.for_person(personal.select(searches.trial_of))
            searches = Searches(states, *searches[1:])
        if self.scan:
            by_order = self.order.likelihoods(self._as_row_searches(batch, searches, spans), batch.experience)
            by_scan, log_scale = self.scan.likelihoods(searches)
            by_channel, log_search_scale = [by_order, by_scan], log_scale.tolist()
        else:
            by_channel = [self.order.likelihoods(searches, batch.experience)]
            log_search_scale = [0.0] * len(spans)
        by_channel.append(self._stop.likelihoods(searches, is_stop_point))
        by_channel.append(self._choice.likelihoods(choices, batch.choices))

        is_free = is_stop_point.tolist()
        is_scored = {
            "search": [span.stop - span.start > 1 for span in spans],
            "stop": [any(is_free[span]) for span in spans],
            "choice": [trial.choice is not None for trial in batch.trials],
        }
        return Likelihoods(by_channel, is_scored, log_search_scale)

    def _as_row_searches(self, batch: TrialBatch, by_cells: Searches, spans: list[slice]) -> Searches:
        """Return searches of cells as if the first click on each cue had opened its row."""
        n_cues, boxes = len(self._task.cues), by_cells.clicks.tolist()
        cues = [list(dict.fromkeys([box % n_cues for box in boxes[span][:-1]])) for span in spans]
        return Searches.from_boxes(self._row_boards, batch.items.tolist(), cues)

    def personal_estimates(self) -> list[PersonalEstimate]:
        return self.scan.habit.estimates() if self.scan else []

    def filters(self) -> list[ForwardFilter]:
        return [self.filter, self.order.filter]

    @property
    def forecast_rows(self) -> IndexArray:
        return self._group_of

    def stop_answers(self) -> Array:
        """Return the probability that the person has each of the `stop_names` under each strategy."""
        return self._stop.answers(self.filter.settings[IN_LAPSE, self._first_stop_state :])

    def forecast(self) -> TrialForecast:
        """Return where the person would stop on each item and what they would choose.

        It supposes that they search in the order of their habit, with their weights and cutoffs so far.
        """
        counts = self.order.habits[0] + 0.01
        wins = (counts / (counts + counts.T)).sum(axis=1).round(9)
        order = sorted(self._boards.cues.by_validity, key=lambda cue: -wins[cue])
        personal = PersonalParameters(
            cutoffs=self._cutoffs.median[None] if self._cutoffs else None,
            weights=np.maximum(self._weights.mean, 0)[None],
            experience=self._latest.select(slice(-1, None)).experience,
        )
        searches = complete_searches(self._boards.for_person(personal), order)
        says_stop = self._stop.rules.apply(searches)[self._stop.rules.rows]
        depths = []
        for posterior in self.posteriors(self._stop.grids):
            slips = posterior.sum(axis=0)
            hazards = (
                slips @ self._stop.early
                + (1 - slips @ self._stop.early - slips @ self._stop.late) * says_stop[: len(posterior)]
            )
            by_setting = depth_distribution(hazards, searches, self._task.stopping)
            depths.append(np.tensordot(posterior.sum(axis=1), by_setting, 1))  # (board, depth)
            says_stop = says_stop[len(posterior) :]
        choices = self._choice.with_errors(
            self._choice_rules.apply(searches), self.posteriors(self._choice.grids)
        )
        outcomes = np.array(depths)[..., None] * choices.reshape(len(depths), *depths[0].shape, -1)
        weights = np.bincount(self._group_of, self.filter.now)
        return TrialForecast(weights, outcomes.reshape(*outcomes.shape[:2], -1))
