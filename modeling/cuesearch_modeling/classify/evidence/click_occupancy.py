"""With clicks, a label's share of the trials is that of its ending times that of its search."""

from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.evidence.labelling import LabelMap
from cuesearch_modeling.classify.filter.forward import FilterStep
from cuesearch_modeling.classify.filter.occupancy import DOMINATES, GOVERNS, LabelOccupancy, OccupancyMoments
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray

# P(the ending's share × the search's ≥ a level) is summed over four bands of the ending's share. From the
# middle of a band, the search's has to make up the rest. Both are (level, band).
_EDGES = np.linspace([GOVERNS, DOMINATES], 1, 5, axis=1)
_BANDS = _EDGES[:, :-1]
_REQUIRED_SEARCH_SHARES = _EDGES[:, :1] / ((_EDGES[:, :-1] + _EDGES[:, 1:]) / 2)
_SEARCH_SHARES = np.append(_REQUIRED_SEARCH_SHARES, GOVERNS)
_MIN_WEIGHT = 1e-3


class ClickOccupancySummary(NamedTuple):
    """`searches` and `stops` have, by name, the probability that each such rule governs."""

    labels: LabelOccupancy
    searches: dict[str, float]
    stops: dict[str, float]


class ClickOccupancy:
    """Endings and searches are each counted by case, and in the columns after those by their rule's name."""

    def __init__(self, labelling: LabelMap) -> None:
        self._labelling, self._n_cases = labelling, len(labelling.case_labels)
        self._search_columns = np.hstack([labelling.search_cases, np.eye(len(labelling.search_cases))])
        self._weights = np.ones(self._search_columns.shape[1])
        self._stops, self._searches = (
            OccupancyMoments(labelling.columns.shape[1]),
            OccupancyMoments(len(self._weights)),
        )

    def add(
        self, ending: FilterStep, ending_columns: Array, search: FilterStep, search_counts_as: IndexArray
    ) -> None:
        """A search counts toward a case as far as the trial had that case's ending."""
        self._stops.add(ending, ending_columns)
        self._weights[: self._n_cases] = self._stops.now[: self._n_cases] + _MIN_WEIGHT
        self._searches.add(search, self._search_columns.take(search_counts_as, axis=0), self._weights)

    def summary(self) -> ClickOccupancySummary:
        endings, searches, labelling, cases = self._stops, self._searches, self._labelling, self._n_cases
        of_ending = endings.probability_at_least(_BANDS.ravel()).reshape(*_BANDS.shape, -1)
        of_search = searches.probability_at_least(_SEARCH_SHARES)
        in_band = of_ending[:, :, :cases].copy()
        in_band[:, :-1] -= of_ending[:, 1:, :cases]
        has_rest = of_search[:-1, :cases].reshape(in_band.shape)
        reaches = (in_band * has_rest).sum(axis=1).dot(labelling.case_labels)  # (level, label)
        now = (endings.now[:cases] * searches.now[:cases]).dot(labelling.case_labels)
        used = (endings.mean_shares()[:cases] * searches.mean_shares()[:cases]).dot(labelling.case_labels)
        return ClickOccupancySummary(
            LabelOccupancy(labelling.labels, now, used, governs=reaches[0], dominates=reaches[1]),
            searches=dict(zip(labelling.search_names, of_search[-1, cases:].tolist(), strict=True)),
            stops=dict(zip(labelling.stop_names, of_ending[0, 0, cases:].tolist(), strict=True)),
        )
