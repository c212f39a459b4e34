"""Search and Stop, or under forced stopping Search Only: exact and live, from choices and from clicks."""

from contextlib import suppress

from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_modeling.models.choices import SearchAndStop
from cuesearch_modeling.models.fit import GridFit, NotApplicableError
from cuesearch_modeling.models.order import WeightedOrder
from cuesearch_modeling.models.stopping import StopMixed
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.rules.search import BY_VALIDITY, is_identifiable
from cuesearch_shared.wire.classification import ParameterEstimate


class ExactModels:
    def __init__(self, task: Task) -> None:
        forced = task.stopping is Stopping.FORCED
        self._choice_model = "search-only" if forced else "search-and-stop"
        self._prefix = "choices_" if task.has_clicks else ""
        self._fits: dict[str, GridFit] = {}
        of_clicks = ["phi_w", "order_slip", "phi_a", "stop_slip", "gamma"] if task.has_clicks else []
        of_choices = ["phi_w", "gamma"] if forced else ["phi_w", "phi_a", "gamma"]
        self._names = [*of_clicks, *(self._prefix + name for name in of_choices)]
        if task.has_clicks:
            if is_identifiable(BY_VALIDITY, task.open_boards):
                self._fits["order:weighted"] = GridFit(WeightedOrder(task))
            with suppress(NotApplicableError):
                self._fits["stop:mixed"] = GridFit(StopMixed(task))
        with suppress(NotApplicableError):
            self._fits[self._choice_model] = GridFit(SearchAndStop(task, search_only=forced))

    def observe(self, trial: Trial) -> None:
        for fit in self._fits.values():
            fit.observe(trial)

    def log_evidence(self) -> dict[str, float]:
        return {name: fit.posterior().log_evidence for name, fit in self._fits.items()}

    def estimates(self) -> dict[str, ParameterEstimate | None]:
        """With clicks, the names of those from choices alone begin `choices_`. None is for "cannot tell"."""
        estimates: dict[str, ParameterEstimate | None] = dict.fromkeys(self._names)
        for model, fit in self._fits.items():
            prefix = self._prefix if model == self._choice_model else ""
            for name, estimate in fit.estimates().items():
                estimates[prefix + name] = None if name in fit.unidentified else estimate
        return estimates
