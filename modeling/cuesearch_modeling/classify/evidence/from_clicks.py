"""Following a person by their clicks. How they search and how they end a trial each drift by themselves."""

import math
from collections.abc import Iterator, Sequence

from cuesearch_modeling.classify.evidence.click_occupancy import ClickUsage
from cuesearch_modeling.classify.evidence.labelling import Labelling, UsualNumber
from cuesearch_modeling.classify.evidence.personal_cutoffs import OwnCutoffs
from cuesearch_modeling.classify.evidence.personal_weights import OwnWeights
from cuesearch_modeling.classify.evidence.search_filter import Searches
from cuesearch_modeling.classify.evidence.stop_filter import Endings
from cuesearch_modeling.classify.filter.change_point import Switches
from cuesearch_modeling.classify.filter.forward import Forecast
from cuesearch_modeling.classify.hypotheses.overlap import whole_searches
from cuesearch_modeling.classify.hypotheses.stop_hypotheses import endings_of
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.board_states import Personal, View
from cuesearch_shared.strategies.built_in import is_own
from cuesearch_shared.strategies.decisions import Decisions
from cuesearch_shared.strategies.rules.search import habits_from
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.wire.classification import Surprise


class FromClicks:
    def __init__(self, design: View, stopping: Stopping, strategies: Sequence[Strategy]) -> None:
        self._design = design
        strategies = [each for each in strategies if design.has_cells or not each.needs_cells]
        endings = endings_of(design, stopping, tuple(strategies))
        self.searches, self.endings = Searches(design, strategies), Endings(endings, stopping, design)
        self._cutoffs = OwnCutoffs(design) if design.has_cells and len(design.cutoffs) > 1 else None
        self._weights = OwnWeights(design.cues)
        self._usual_number = UsualNumber(self.endings.ways, design)
        self._labelling = Labelling(endings, self.endings.ways, self.searches.simplest, strategies)
        self.labels = self._labelling.labels
        self.usage, self.switches = ClickUsage(self._labelling), Switches(self.labels, self._labelling.prior)

    def observe(self, trial: Decisions) -> Surprise:
        as_theirs = trial.of_someone(self._personal())
        ending = self.endings.observe(as_theirs)
        search = self.searches.observe(as_theirs)
        if trial.choice is not None:
            self._weights.observe(as_theirs.view.worth[-1], trial.choice)
        if self._cutoffs:
            self._cutoffs.observe(as_theirs)

        is_new_number = self._usual_number.observe(ending, self.endings.latest)
        if trial.choice is not None and not trial.searched:
            columns = self._labelling.nothing_opened
        else:
            columns = self._labelling.with_new_numbers(is_new_number)
        self.usage.add(ending, columns, search.step, search.counts_as)
        self.switches.observe(self._labelling.by_label(ending, search))
        of_stops = math.fsum(ending.with_clicks.tolist())
        return Surprise(
            search=search.surprise,
            stop=-math.log(of_stops) if len(trial.stop_points) else None,
            choice=None if trial.choice is None else math.log(of_stops / ending.of_trial),
        )

    def _personal(self) -> Personal:
        cutoffs = self._cutoffs.best() if self._cutoffs else None
        return Personal(habits_from(self.searches.habit.counts), cutoffs, self._weights.best())

    def forecast(self) -> Forecast:
        """For a search in the order of the person's habit, with their own weights and cutoffs so far."""
        ranks = self.searches.habit.ranks()
        order = sorted(self._design.cues.by_validity, key=lambda cue: -ranks[cue])
        return self.endings.forecast(whole_searches(self._design.of_someone(self._personal()), order))

    def notes(self) -> Iterator[str]:
        for rule, simplest in self.searches.simplest.items():
            if rule is not simplest:
                same = f"{rule.name} order is {simplest.name} order"
                yield f"As far as the searches go, {same}: the two cannot be separated."
        for strategy, other in self._labelling.counted_as.items():
            if strategy is not other and is_own(strategy):
                yield f"On these items {strategy.label} does the same as {other.label}, and counts as that."
