"""From the z of each free rate to the parameters that are reported, under their names in `fit`."""

from collections.abc import Mapping, Sequence

import numpy as np

from cuesearch_modeling.groups.model.levels import RoundedParameter
from cuesearch_modeling.groups.model.log_ratios import LogRatioMixture
from cuesearch_modeling.groups.model.members import GroupMember, free_parameters
from cuesearch_modeling.groups.model.probit import value_at_probit
from cuesearch_modeling.inference.posterior import Array, Parameter
from cuesearch_modeling.models.toolbox import ErrorModel, Toolbox


def reported_parameters(members: Sequence[GroupMember], z: Mapping[str, Array]) -> dict[str, Array | None]:
    """A parameter that the data cannot tell is None, as is one that is computed from a z that is NaN."""
    likelihood, rates = members[0].likelihood, _rates(members, z)
    values = {
        rate.name: rates[rate.name].round() if isinstance(rate, RoundedParameter) else rates[rate.name]
        for rate in likelihood.parameters
        if rate.reported and not rate.is_fixed
    }
    if isinstance(likelihood, Toolbox):
        mixture = likelihood.mixture
        shares = mixture.shares(rates)[: 1 if len(mixture.names) == 2 else None]
        values = {mixture.share_name(tool): share for tool, share in enumerate(shares)} | values
        if mixture.errors is ErrorModel.ORDERED:
            values |= zip([f"gamma_{name}" for name in mixture.names], mixture.accuracies(rates), strict=True)
    untold = frozenset.intersection(*(member.unidentified for member in members))
    return {name: None if name in untold or np.isnan(each).any() else each for name, each in values.items()}


def on_linear_scale(members: Sequence[GroupMember], z: Mapping[str, Array]) -> dict[str, Array]:
    """The parameters that can be told: three or more shares as log-ratios, and the others as probits."""
    from scipy.special import ndtri

    uniform = {rate.name for rate in members[0].likelihood.parameters if rate.prior == (1, 1)}
    ratios, scaled = share_log_ratios(members, z), {}
    for name, value in reported_parameters(members, z).items():
        if value is None:
            continue
        if name in ratios:
            scaled[name] = ratios[name]
        elif name in uniform:
            scaled[name] = z[name]
        else:  # one of the ordered accuracies
            scaled[name] = ndtri(np.clip(2 * value - 1, 1e-15, 1 - 1e-15))
    return scaled


def share_log_ratios(members: Sequence[GroupMember], z: Mapping[str, Array]) -> dict[str, Array]:
    """By the name of each share. Empty unless the model is a toolbox of three or more."""
    toolbox = members[0].likelihood
    if not isinstance(toolbox, Toolbox) or not isinstance(toolbox.mixture, LogRatioMixture):
        return {}
    ratios = toolbox.mixture.log_ratios(_rates(members, z))
    return {toolbox.mixture.share_name(tool): ratio for tool, ratio in enumerate(ratios)}


def sigma_sources(members: Sequence[GroupMember]) -> dict[str, str]:
    """For each parameter that can be told and has a sigma, the free rate whose sigma that is."""
    z = {rate.name: np.zeros(()) for rate in free_parameters(members)}
    rates = {name: name for name in z} | dict.fromkeys(share_log_ratios(members, z), "log_ratio_0")
    return {name: rates[name] for name in on_linear_scale(members, z) if name in rates}


def is_reported_directly(rate: Parameter) -> bool:
    return rate.reported and not isinstance(rate, RoundedParameter)


def _rates(members: Sequence[GroupMember], z: Mapping[str, Array]) -> dict[str, Array]:
    """NaN spreads from a rate that nothing informs to every parameter that is computed from it."""
    return {
        rate.name: value_at_probit(rate, z[rate.name])
        if rate.name in z
        else np.array(rate.low if rate.is_fixed else np.nan)
        for rate in members[0].likelihood.parameters
    }
