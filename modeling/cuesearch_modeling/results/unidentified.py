"""Results that would only repeat their prior. They look like estimates, so they are left empty."""

import math
from collections.abc import Collection, Mapping
from typing import Any

from cuesearch_modeling.data.participant import Participant, Task
from cuesearch_modeling.models.fit import Fit, ModelFit
from cuesearch_shared.wire.classification import ParameterEstimate

# For each parameter of Search and Stop, the shares among which it divides the trials.
_SHARES_DIVIDED_BY = {
    "phi_w": ("share_ttb", "share_weighted"),
    "phi_a": ("share_ttb", "share_weighted", "share_wadd"),
}


def unidentified_parameters(
    person: Participant, fit: Fit[Any], estimates: Mapping[str, ParameterEstimate]
) -> set[str]:
    """Return the parameters that the design cannot inform, or on which none of this person's trials bears."""
    free = {name for name, estimate in estimates.items() if estimate.low < estimate.high}  # not fixed
    has_no_observations = not person.trials or (isinstance(fit, ModelFit) and not fit.updater.counts)
    if has_no_observations:
        return free | fit.unidentified
    uninformed = _uninformed_parameters(fit) if isinstance(fit, ModelFit) else set()
    if any(name.startswith("beta") for name in uninformed):  # a toolbox's other shares follow from its first
        uninformed |= {name for name in free if name.startswith("beta")}
    return (uninformed & free) | fit.unidentified


def _uninformed_parameters(fit: ModelFit[Any]) -> set[str]:
    """Return the parameters on which the probability of no observation depends."""
    degrees_by_observation = [fit.model.degrees(observation) for observation in fit.updater.counts]
    return {
        parameter.name
        for index, parameter in enumerate(fit.model.parameters)
        if not any(degrees[index] for degrees in degrees_by_observation)
    }


def share_dividing_parameters(task: Task, names: Collection[str]) -> frozenset[str]:
    """Return the named parameters, less `phi_w` if it divides nothing in this task.

    Without validities there is no weighted order for it to divide from take-the-best.
    """
    return frozenset(name for name in names if name != "phi_w" or task.cues.has_validities)


def unidentified_shares(unidentified: Collection[str]) -> set[str]:
    """Return the shares of the trials that one of these parameters divides from another share."""
    return {share for name in unidentified for share in _SHARES_DIVIDED_BY.get(name, ())}


def blank_unidentified_shares[T](
    columns: Mapping[str, T], unidentified: Collection[str]
) -> dict[str, T | float]:
    """Return the columns, with NaN for each share that depends on one of the `unidentified` parameters."""
    blank = unidentified_shares(unidentified)
    return {name: math.nan if name in blank else value for name, value in columns.items()}
