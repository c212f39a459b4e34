"""Results that would only repeat their prior. They look like estimates, so they are left empty."""

import math
from collections.abc import Collection, Mapping
from typing import Any

from cuesearch_modeling.data.participant import Participant, Task
from cuesearch_modeling.models.fit import Fit, ModelFit
from cuesearch_shared.wire.classification import ParameterEstimate

_SHARES_DIVIDED_BY = {
    "phi_w": ("share_ttb", "share_weighted"),
    "phi_a": ("share_ttb", "share_weighted", "share_wadd"),
}


def unidentified_parameters(
    person: Participant, fit: Fit[Any], estimates: Mapping[str, ParameterEstimate]
) -> set[str]:
    """Those that the design cannot inform, and those on which none of this person's trials bears."""
    free = {name for name, estimate in estimates.items() if estimate.low < estimate.high}
    if not person.trials or (isinstance(fit, ModelFit) and not fit.updater.counts):
        return free | fit.unidentified
    idle = set()
    if isinstance(fit, ModelFit):
        degrees = zip(*map(fit.model.degrees, fit.updater.counts), strict=True)
        idle = {rate.name for rate, own in zip(fit.model.parameters, degrees, strict=True) if not any(own)}
    if any(name.startswith("beta") for name in idle):  # a toolbox's other shares follow from its first
        idle |= {name for name in free if name.startswith("beta")}
    return (idle & free) | fit.unidentified


def share_dividing_parameters(task: Task, rates: Collection[str]) -> frozenset[str]:
    """Without validities there is no weighted order for `phi_w` to divide from take-the-best."""
    return frozenset(rate for rate in rates if rate != "phi_w" or task.cues.has_validities)


def blank_unidentified_shares[T](columns: Mapping[str, T], untold: Collection[str]) -> dict[str, T | float]:
    """A share of the trials is NaN if an `untold` parameter divides it from another."""
    empty = {share for name in untold for share in _SHARES_DIVIDED_BY.get(name, ())}
    return {name: math.nan if name in empty else value for name, value in columns.items()}
