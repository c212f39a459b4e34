"""Following a person by their clicks. How they search and how they end a trial each drift by themselves."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.endings import Endings
from cuesearch_modeling.classify.labelling import Labelling, UsualNumber
from cuesearch_modeling.classify.offered_endings import endings_of
from cuesearch_modeling.classify.own_cutoffs import OwnCutoffs
from cuesearch_modeling.classify.own_weights import OwnWeights
from cuesearch_modeling.classify.searches import Searches
from cuesearch_modeling.classify.switch import Switches
from cuesearch_modeling.classify.usage import DOMINATES, GOVERNS, Shares, Usage
from cuesearch_shared.classification import Surprise
from cuesearch_shared.protocol import Stopping
from cuesearch_shared.strategies.decisions import Decisions
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.strategies.view import Personal, View

# A label's share is that of its ending times that of its search. To reach a level, the first has to be in one
# of four bands above it, and the second has to make up the rest from the middle of that band: (level, band).
_EDGES = np.linspace([GOVERNS, DOMINATES], 1, 5, axis=1)
_BANDS = _EDGES[:, :-1]
_RESTS = _EDGES[:, :1] / ((_EDGES[:, :-1] + _EDGES[:, 1:]) / 2)
_SEARCH_SHARES = np.append(_RESTS, GOVERNS)
_LEAST_WEIGHT = 1e-3


class ClickShares(NamedTuple):
    """`searches` and `stops` have, by name, the probability that each such rule governs."""

    of_labels: Shares
    searches: dict[str, float]
    stops: dict[str, float]


class FromClicks:
    """Endings are counted by label and by stop rule, and searches by label and by search rule."""

    def __init__(self, design: View, stopping: Stopping, strategies: Sequence[Strategy]) -> None:
        self.design = design
        strategies = [each for each in strategies if design.has_cells or not each.needs_cells]
        endings = endings_of(design, stopping, tuple(strategies))
        self.searches, self.endings = Searches(design, strategies), Endings(endings, stopping, design)
        self._cutoffs = OwnCutoffs(design) if design.has_cells and len(design.cutoffs) > 1 else None
        self._weights = OwnWeights(design.cues)
        self._usual_number = UsualNumber(self.endings.ways, design)
        self._labelling = Labelling(endings, self.endings.ways, self.searches.simplest, strategies)
        self.labels = self._labelling.labels
        self._search_columns = np.hstack([self._labelling.of_search, np.eye(len(self.searches.rules))])
        self._endings_used = Usage(self._labelling.columns.shape[1])
        self._searches_used = Usage(self._search_columns.shape[1])
        self.switches = Switches(self.labels, self._labelling.prior)

    def observe(self, trial: Decisions) -> Surprise:
        labelling, cases = self._labelling, len(self._labelling.of_case)
        cutoffs = self._cutoffs.best() if self._cutoffs else None
        personal = Personal(self.searches.habit.counts, cutoffs, self._weights.best())
        trial = replace(trial, view=trial.view.of_someone(personal))
        if trial.choice is not None:
            self._weights.observe(trial.view.worth[-1], trial.choice)
        if self._cutoffs:
            self._cutoffs.observe(trial)
        ending = self.endings.observe(trial)
        search, at_clicks = self.searches.observe(trial)

        is_new_number = self._usual_number.observe(ending, self.endings.latest)
        if trial.choice is not None and not trial.searched:
            self._endings_used.add(ending, labelling.nothing_opened)
        else:
            self._endings_used.add(ending, labelling.with_new_numbers(is_new_number))
        # A search counts toward a label as far as the trial had that label's ending.
        weights = np.ones(self._search_columns.shape[1])
        weights[:cases] = self._endings_used.now[:cases] + _LEAST_WEIGHT
        self._searches_used.add(search, self.searches.counts_as @ self._search_columns, weights)

        by_search = search.by_label(self.searches.fixed_counts_as @ labelling.of_search)
        by_case = ending.by_label(labelling.of_way) * by_search
        expected = ending.expected @ labelling.of_way + 1e-100
        self.switches.observe((by_case * (expected / (labelling.same_label @ expected))) @ labelling.of_case)
        return Surprise(
            search=at_clicks,
            stop=-math.log(ending.of_rules) if len(trial.stop_points) else None,
            choice=None if trial.choice is None else math.log(ending.of_rules / ending.of_all),
        )

    def shares(self) -> ClickShares:
        endings, searches, of_case = self._endings_used, self._searches_used, self._labelling.of_case
        cases = len(of_case)
        of_ending = endings.at_least(_BANDS.ravel()).reshape(*_BANDS.shape, -1)
        of_search = searches.at_least(_SEARCH_SHARES)
        stop_governs, search_governs = of_ending[0, 0, cases:], of_search[-1, cases:]
        in_band = of_ending[:, :, :cases].copy()
        in_band[:, :-1] -= of_ending[:, 1:, :cases]
        has_rest = of_search[:-1, :cases].reshape(in_band.shape)
        governs, dominates = (in_band * has_rest).sum(axis=1) @ of_case
        now = (endings.now[:cases] * searches.now[:cases]) @ of_case
        used = (endings.used()[:cases] * searches.used()[:cases]) @ of_case
        return ClickShares(
            Shares(self.labels, now, used, governs, dominates),
            dict(zip((rule.name for rule in self.searches.rules), search_governs.tolist(), strict=True)),
            dict(zip(self._labelling.stop_names, stop_governs.tolist(), strict=True)),
        )

    def notes(self) -> Iterator[str]:
        for rule, simplest in self.searches.simplest.items():
            if rule is not simplest:
                same = f"{rule.name} order is {simplest.name} order"
                yield f"As far as the searches go, {same}: the two cannot be separated."
