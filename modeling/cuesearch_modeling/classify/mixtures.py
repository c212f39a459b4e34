"""Search and Stop, or under forced stopping Search Only: exact and live, from choices and from clicks."""

from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_modeling.models.choices import SearchAndStop
from cuesearch_modeling.models.fit import GridFit
from cuesearch_modeling.models.order import WeightedOrder
from cuesearch_modeling.models.stopping import StopMixed
from cuesearch_shared.classification import Estimate
from cuesearch_shared.protocol import Stopping
from cuesearch_shared.strategies.search import BY_BLEND, is_offered


class Mixtures:
    def __init__(self, task: Task) -> None:
        forced = task.stopping is Stopping.FORCED
        self._fits: dict[str, GridFit] = {}
        self._untold: dict[str, Estimate | None] = {}
        self._of_choices = "search-only" if forced else "search-and-stop"
        if task.options > 2:
            return
        if task.has_clicks:
            self._untold = dict.fromkeys(["phi_w", "order_slip"])
            if is_offered(BY_BLEND, task.design):
                self._fits["order:weighted"] = GridFit(WeightedOrder(task))
            self._fits["stop:mixed"] = GridFit(StopMixed(task))
        self._fits[self._of_choices] = GridFit(SearchAndStop(task, search_only=forced))

    def observe(self, trial: Trial) -> None:
        for fit in self._fits.values():
            fit.observe(trial)

    def log_evidence(self) -> dict[str, float]:
        return {name: fit.posterior().log_evidence for name, fit in self._fits.items()}

    def estimates(self) -> dict[str, Estimate | None]:
        """With clicks, the names of those from choices alone begin `choices_`."""
        estimates = dict(self._untold)
        for model, fit in self._fits.items():
            prefix = "choices_" if model == self._of_choices and len(self._fits) > 1 else ""
            for name, estimate in fit.estimates().items():
                estimates[prefix + name] = None if name in fit.cannot_tell else estimate
        return estimates
