"""The hierarchy of `layout` as a PyMC model, for any number of people, trials and terms."""

from collections.abc import Mapping
from typing import Any

import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import graph_replace

from cuesearch_modeling.groups.model.layout import standardized_offsets
from cuesearch_modeling.groups.model.probit import SIGMA_RANGE
from cuesearch_modeling.inference.likelihood import Tensor


def hierarchical_model(data: Mapping[str, Tensor], z: Tensor, log_likelihood: Tensor) -> Any:
    """`log_likelihood` is a graph of `z`, of shape (rate, cell). People's coefficients lie along one axis."""
    rates, means, of_effect = z.type.shape[0], data["means"], data["of_effect"]
    with pm.Model() as model:
        coefficients = pm.Normal("coefficients", shape=(rates, means.shape[0]))
        sigma = pm.Uniform("sigma", *SIGMA_RANGE, shape=of_effect.shape)
        pm.Potential("half_normal_for_effects", -(of_effect * sigma**2).sum() / 2)
        residual = pm.Flat("residual", shape=(rates, means.shape[1]))
        mean, spread = coefficients @ means, sigma[data["which_sigma"]]
        offset, shrinkage = standardized_offsets(mean, spread, residual, data["guide"])
        pm.Potential("people", (pt.log(shrinkage) - offset**2).sum() / 2)
        cells = ((mean + spread * offset)[:, data["places"]] * data["own"]).sum(axis=1)
        pm.Potential("trials", graph_replace(log_likelihood, {z: pt.specify_shape(cells, z.type.shape)}))
    return model


def compile_density(
    data: Mapping[str, Tensor], z: Tensor, log_likelihood: Tensor, mode: str = "NUMBA"
) -> Any:
    """From a flat point and the data to the log density and its gradient."""
    model, point = hierarchical_model(data, z, log_likelihood), pt.dvector("point")
    rates, (columns, own), sigmas = z.type.shape[0], data["means"].shape, data["of_effect"].shape[0]
    start = rates * columns
    parts = [
        point[:start].reshape((rates, columns)),
        point[start : start + sigmas],
        point[start + sigmas :].reshape((rates, own)),
    ]
    parts = [pt.specify_shape(part, v.type.shape) for part, v in zip(parts, model.value_vars, strict=True)]
    density = pm.pytensorf.rewrite_pregrad(model.logp())
    gradient = pt.concatenate([each.ravel() for each in pt.grad(density, model.value_vars)])
    outputs = graph_replace([density, gradient], dict(zip(model.value_vars, parts, strict=True)))
    # Transforms keep every parameter in bounds, and checking again would slow every step.
    with pm.Model(check_bounds=False):
        return pm.compile([point, *data.values()], outputs, mode=mode)
