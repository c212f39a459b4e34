"""Occupancy with clicks: a label's share is the share of its stop and choice times that of its search."""

from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.evidence.labelling import LabelMap
from cuesearch_modeling.classify.filter.forward import FilterStep
from cuesearch_modeling.classify.filter.occupancy import DOMINATES, GOVERNS, LabelOccupancy, OccupancyMoments
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray

# P(stop share × search share ≥ a level) is summed over four bands of the stop share, for the two levels
# GOVERNS and DOMINATES. From the middle of a band, the search share has to make up the rest.
_BAND_EDGES = np.linspace([GOVERNS, DOMINATES], 1, 5, axis=1)
_BAND_STARTS = _BAND_EDGES[:, :-1]  # (level, band)
_BAND_MIDDLES = (_BAND_EDGES[:, :-1] + _BAND_EDGES[:, 1:]) / 2
_REQUIRED_SEARCH_SHARES = _BAND_EDGES[:, :1] / _BAND_MIDDLES
_SEARCH_SHARES = np.append(_REQUIRED_SEARCH_SHARES, GOVERNS)  # the last is for the search rules themselves
_MIN_WEIGHT = 1e-3


class ClickOccupancySummary(NamedTuple):
    """The labels' occupancy, and by name the probability that each search rule and each stop rule governs."""

    labels: LabelOccupancy
    searches: dict[str, float]
    stops: dict[str, float]


class ClickOccupancy:
    """Counts the trials of the stop filter and of the search filter, and combines them into labels' shares.

    Each has a column for every case of the `LabelMap`, and after those one for each rule's name.
    """

    def __init__(self, label_map: LabelMap) -> None:
        self._label_map = label_map
        self._n_cases = len(label_map.case_labels)
        self._search_columns = np.hstack([label_map.search_cases, np.eye(len(label_map.search_cases))])
        self._search_weights = np.ones(self._search_columns.shape[1])
        self._stops = OccupancyMoments(label_map.columns.shape[1])
        self._searches = OccupancyMoments(self._search_columns.shape[1])

    def add(
        self, stop: FilterStep, stop_columns: Array, search: FilterStep, search_counts_as: IndexArray
    ) -> None:
        """Count one trial. Its search counts toward a case as far as it had that case's stop and choice."""
        self._stops.add(stop, stop_columns)
        self._search_weights[: self._n_cases] = self._stops.now[: self._n_cases] + _MIN_WEIGHT
        self._searches.add(search, self._search_columns.take(search_counts_as, axis=0), self._search_weights)

    def summary(self) -> ClickOccupancySummary:
        """Return the occupancies over the trials so far."""
        stops, searches, label_map = self._stops, self._searches, self._label_map
        cases, names = slice(self._n_cases), slice(self._n_cases, None)
        stop_reaches = stops.probability_at_least(_BAND_STARTS.ravel()).reshape(*_BAND_STARTS.shape, -1)
        search_reaches = searches.probability_at_least(_SEARCH_SHARES)
        stop_in_band = stop_reaches[:, :, cases].copy()
        stop_in_band[:, :-1] -= stop_reaches[:, 1:, cases]
        search_suffices = search_reaches[:-1, cases].reshape(stop_in_band.shape)
        governs, dominates = (stop_in_band * search_suffices).sum(axis=1).dot(label_map.case_labels)
        now = (stops.now[cases] * searches.now[cases]).dot(label_map.case_labels)
        used = (stops.mean_shares()[cases] * searches.mean_shares()[cases]).dot(label_map.case_labels)
        return ClickOccupancySummary(
            LabelOccupancy(label_map.labels, now, used, governs, dominates),
            searches=dict(zip(label_map.search_names, search_reaches[-1, names].tolist(), strict=True)),
            stops=dict(zip(label_map.stop_names, stop_reaches[0, 0, names].tolist(), strict=True)),
        )
