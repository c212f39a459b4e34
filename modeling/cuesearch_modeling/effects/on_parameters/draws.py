"""The posterior draws of effects as ArviZ data."""

from collections.abc import Mapping

import xarray as xr

from cuesearch_modeling.effects.on_parameters.fit import EffectsFit
from cuesearch_modeling.groups.draws import DRAW_DIMS, netcdf_name, posterior_attributes
from cuesearch_modeling.groups.fit import CHAINS
from cuesearch_shared.strategies.cue_arrays import Array


def effects_arviz_data(fits: Mapping[str, EffectsFit], seed: int, **attrs: str) -> xr.DataTree:
    """Return one model's posterior, given its fits by condition.

    Each parameter has NAME_effect by condition and term, and NAME by condition and level. What a condition
    cannot tell is NaN there. All conditions are cut to the number of draws of the shortest run.
    """
    arrays = []
    for condition, fit in fits.items():
        for effect in fit.effects:
            if effect.draws is not None:
                coordinates = {"condition": condition, "term": effect.contrast.name}
                arrays.append(_labelled_draws(f"{effect.outcome}_effect", effect.draws, coordinates))
        for level in fit.levels:
            if level.draws is not None:
                coordinates = {"condition": condition, "level": level.label}
                arrays.append(_labelled_draws(level.outcome, level.draws, coordinates))
    draw_count = min(array.sizes["draw"] for array in arrays)
    arrays = [
        array.isel(draw=slice(draw_count)).assign_coords(chain=range(CHAINS), draw=range(draw_count))
        for array in arrays
    ]
    posterior = xr.merge(arrays, join="outer", compat="no_conflicts")
    return xr.DataTree.from_dict({"posterior": posterior.assign_attrs(posterior_attributes(seed, attrs))})


def _labelled_draws(name: str, draws: Array, coordinates: Mapping[str, str]) -> xr.DataArray:
    """Return draws by chain and draw, followed by a dimension of length 1 for each of the coordinates."""
    array = xr.DataArray(draws, dims=DRAW_DIMS, name=netcdf_name(name))
    expanded = array.expand_dims({dimension: [label] for dimension, label in coordinates.items()})
    return expanded.transpose(*DRAW_DIMS, ...)
