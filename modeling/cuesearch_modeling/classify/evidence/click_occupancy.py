"""With clicks, a label's share of the trials is that of its ending times that of its search."""

from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.evidence.labelling import Labelling
from cuesearch_modeling.classify.filter.forward import Step
from cuesearch_modeling.classify.filter.occupancy import DOMINATES, GOVERNS, Shares, Usage
from cuesearch_shared.strategies.cue_arrays import Array, Places

# P(the ending's share × the search's ≥ a level) is summed over four bands of the ending's share. From the
# middle of a band, the search's has to make up the rest. Both are (level, band).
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


class ClickUsage:
    """Endings and searches are each counted by case, and in the columns after those by their rule's name."""

    def __init__(self, labelling: Labelling) -> None:
        self._labelling, self._cases = labelling, len(labelling.of_case)
        self._search_columns = np.hstack([labelling.of_search, np.eye(len(labelling.of_search))])
        self._weights = np.ones(self._search_columns.shape[1])
        self._endings, self._searches = Usage(labelling.columns.shape[1]), Usage(len(self._weights))

    def add(self, ending: Step, ending_columns: Array, search: Step, search_counts_as: Places) -> None:
        """A search counts toward a case as far as the trial had that case's ending."""
        self._endings.add(ending, ending_columns)
        self._weights[: self._cases] = self._endings.now[: self._cases] + _LEAST_WEIGHT
        self._searches.add(search, self._search_columns.take(search_counts_as, axis=0), self._weights)

    def shares(self) -> ClickShares:
        endings, searches, labelling, cases = self._endings, self._searches, self._labelling, self._cases
        of_ending = endings.at_least(_BANDS.ravel()).reshape(*_BANDS.shape, -1)
        of_search = searches.at_least(_SEARCH_SHARES)
        in_band = of_ending[:, :, :cases].copy()
        in_band[:, :-1] -= of_ending[:, 1:, :cases]
        has_rest = of_search[:-1, :cases].reshape(in_band.shape)
        reaches = (in_band * has_rest).sum(axis=1).dot(labelling.of_case)  # (level, label)
        now = (endings.now[:cases] * searches.now[:cases]).dot(labelling.of_case)
        used = (endings.used()[:cases] * searches.used()[:cases]).dot(labelling.of_case)
        return ClickShares(
            Shares(labelling.labels, now, used, governs=reaches[0], dominates=reaches[1]),
            searches=dict(zip(labelling.search_names, of_search[-1, cases:].tolist(), strict=True)),
            stops=dict(zip(labelling.stop_names, of_ending[0, 0, cases:].tolist(), strict=True)),
        )
