"""From the z of each free parameter to the parameters that are reported, under their names in `fit`.

The two differ for toolboxes, whose shares and ordered accuracies are computed from the free parameters.
Throughout, `z` has draws on the probit scale by the free parameter's name. It leaves out those that the data
do not determine.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import ndtri

from cuesearch_modeling.groups.model.log_ratios import LogRatioMixture
from cuesearch_modeling.groups.model.members import GroupMember, free_parameters
from cuesearch_modeling.groups.model.probit import value_at_probit
from cuesearch_modeling.groups.model.stop_criterion import RoundedParameter
from cuesearch_modeling.inference.likelihood import Likelihood
from cuesearch_modeling.inference.posterior import Parameter
from cuesearch_modeling.models.toolbox import ErrorModel, Toolbox
from cuesearch_shared.strategies.cue_arrays import Array


def reported_parameters(members: Sequence[GroupMember], z: Mapping[str, Array]) -> dict[str, Array | None]:
    """Return each reported parameter's values at `z`, by its name.

    A parameter is None if nobody's design informs it, or if it is computed from a z that is missing or NaN.
    """
    likelihood = members[0].likelihood
    values = _values_at(likelihood, z)
    reported = {}
    for parameter in likelihood.parameters:
        if parameter.reported and not parameter.is_fixed:
            value = values[parameter.name]
            reported[parameter.name] = value.round() if isinstance(parameter, RoundedParameter) else value
    if isinstance(likelihood, Toolbox):
        mixture = likelihood.mixture
        shares = mixture.shares(values)
        if len(shares) == 2:
            shares = shares[:1]  # the other is 1 − beta
        reported = {mixture.share_name(tool): share for tool, share in enumerate(shares)} | reported
        if mixture.errors is ErrorModel.ORDERED:
            for tool, gamma in enumerate(mixture.accuracies(values)):
                reported[mixture.accuracy_name(tool)] = gamma
    unidentified = frozenset.intersection(*(member.unidentified for member in members))
    return {
        name: None if name in unidentified or np.isnan(value).any() else value
        for name, value in reported.items()
    }


def on_linear_scale(members: Sequence[GroupMember], z: Mapping[str, Array]) -> dict[str, Array]:
    """Return the reported parameters that are not None, on the scale on which effects add.

    Three or more shares are log-ratios there, and all others are probits.
    """
    parameters = members[0].likelihood.parameters
    with_uniform_prior = {parameter.name for parameter in parameters if parameter.prior == (1, 1)}
    log_ratios = share_log_ratios(members, z)
    linear = {}
    for name, value in reported_parameters(members, z).items():
        if value is None:
            continue
        if name in log_ratios:
            linear[name] = log_ratios[name]
        elif name in with_uniform_prior:
            linear[name] = z[name]
        else:  # one of the ordered accuracies, which run from ½ to 1
            linear[name] = ndtri(np.clip(2 * value - 1, 1e-15, 1 - 1e-15))
    return linear


def share_log_ratios(members: Sequence[GroupMember], z: Mapping[str, Array]) -> dict[str, Array]:
    """Return each share's log-ratio by its name. Only a toolbox of three or more has any."""
    toolbox = members[0].likelihood
    if not isinstance(toolbox, Toolbox) or not isinstance(toolbox.mixture, LogRatioMixture):
        return {}
    log_ratios = toolbox.mixture.log_ratios(_values_at(toolbox, z))
    return {toolbox.mixture.share_name(tool): log_ratio for tool, log_ratio in enumerate(log_ratios)}


def sigma_sources(members: Sequence[GroupMember]) -> dict[str, str]:
    """Return the name of the free parameter whose sigma is reported, by the reported parameter's name.

    That is the free parameter of the same name or, for three or more shares, their first log-ratio. A
    parameter that the data do not inform, or that has no sigma, is left out.
    """
    # Only the names are needed, so any z will do.
    z = {parameter.name: np.zeros(()) for parameter in free_parameters(members)}
    sources = {name: name for name in z} | dict.fromkeys(share_log_ratios(members, z), "log_ratio_0")
    return {name: sources[name] for name in on_linear_scale(members, z) if name in sources}


def is_reported_directly(parameter: Parameter) -> bool:
    """Return whether a free parameter is reported as it is: not rounded, and not through others."""
    return parameter.reported and not isinstance(parameter, RoundedParameter)


def _values_at(likelihood: Likelihood, z: Mapping[str, Array]) -> dict[str, Array]:
    """Return the value of each of the likelihood's parameters.

    One that is not fixed and has no z is NaN, which spreads to every parameter that is computed from it.
    """
    values = {}
    for parameter in likelihood.parameters:
        if parameter.name in z:
            values[parameter.name] = value_at_probit(parameter, z[parameter.name])
        else:
            values[parameter.name] = np.array(parameter.low if parameter.is_fixed else np.nan)
    return values
