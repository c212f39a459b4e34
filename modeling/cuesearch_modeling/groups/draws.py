"""Group fits as ArviZ data, laid out so that ArviZ's functions need no arguments.

`posterior` has, by condition, each median rate as NAME, and NAME_mu and NAME_sigma on the probit scale.
`gamma_mu` rises with accuracy, so it is minus the mu of ε. Sampled fits add NAME_person; a fit by quadrature
gives independent draws from its grid. `log_likelihood` has every trial, named PARTICIPANT:NUMBER.
`sample_stats` takes all runs of the sampler as one, and `sample_stats_by_run` keeps them apart.
"""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
import xarray as xr

from cuesearch_modeling.effects.model_effects import EffectsFit
from cuesearch_modeling.groups.fit import CHAINS, GroupDraws, GroupFit
from cuesearch_modeling.groups.model.members import free_parameters
from cuesearch_modeling.groups.model.parameters import on_linear_scale, reported_parameters, sigma_sources
from cuesearch_modeling.groups.model.probit import value_at_probit
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.files.folders import write_file
from cuesearch_shared.warnings import warn

MAX_LOG_LIKELIHOODS = 160_000_000  # draws times trials, at 8 bytes each

_QUADRATURE_DRAWS = 2000  # a chain
DRAW_DIMS = ("chain", "draw")
# ArviZ's cross-validation refuses a trial that is equally probable under every draw, as is one whose options
# are alike. Noise of this size lets every trial stay, so that models can be compared trial by trial.
_NOISE = 1e-9
_DRAWS_A_CHUNK = 50


def arviz_data(fits: Mapping[str, GroupFit], seed: int, **attrs: str) -> xr.DataTree:
    """One model's converged fits, by condition. What a condition cannot tell is NaN there."""
    runs = [(condition, stats) for condition, fit in fits.items() for stats in fit.sample_stats]
    count = min((stats.sizes["draw"] for _, stats in runs), default=_QUADRATURE_DRAWS)
    coords = {"chain": np.arange(CHAINS), "draw": np.arange(count)}
    rng = np.random.default_rng(seed)
    blocks = {condition: [draws(count, rng) for draws in fit.draws] for condition, fit in fits.items()}
    conditions = {member.id: condition for condition, own in blocks.items() for member in own[0].members}
    # A second coordinate along a dimension of the posterior would break ArviZ's summary.
    groups = {
        "posterior": _posterior(blocks).assign_coords(coords).assign_attrs(posterior_attributes(seed, attrs)),
        "constant_data": xr.Dataset(
            {"participant_condition": ("participant", list(conditions.values()))},
            {"participant": list(conditions)},
        ),
    }
    all_blocks = [block for own in blocks.values() for block in own]
    trials = list(
        dict.fromkeys(
            (m.id, n) for block in all_blocks for m in block.members for n in m.observations_by_trial
        )
    )
    if len(trials) * CHAINS * count <= MAX_LOG_LIKELIHOODS:
        groups["log_likelihood"] = _log_likelihood(all_blocks, trials, count, rng).assign_coords(coords)
    else:
        most = MAX_LOG_LIKELIHOODS // (CHAINS * count)
        warn(f"The ArviZ data have no log_likelihood, which holds {most:,} trials and not {len(trials):,}.")
    if runs:
        by_run = xr.concat([stats.isel(draw=slice(count)) for _, stats in runs], "run").transpose(
            *DRAW_DIMS, ...
        )
        groups["sample_stats"] = _as_one_run(by_run)
        groups["sample_stats_by_run"] = by_run.assign_coords(
            run_condition=("run", [name for name, _ in runs])
        )
    return xr.DataTree.from_dict(groups)


def _posterior(blocks: Mapping[str, Sequence[GroupDraws]]) -> xr.Dataset:
    centres = [xr.merge(map(_centres, own)) for own in blocks.values()]
    people = [xr.merge(map(_people, own), join="exact") for own in blocks.values()]
    posterior = xr.concat(centres, "condition", data_vars="all").assign_coords(condition=list(blocks))
    posterior = posterior.merge(xr.concat(people, "participant")).transpose(*DRAW_DIMS, ...)
    return posterior.rename({name: netcdf_name(str(name)) for name in posterior.data_vars})


def _centres(draws: GroupDraws) -> xr.Dataset:
    centres = reported_parameters(draws.members, draws.mu)
    scaled = on_linear_scale(draws.members, draws.mu)
    variables = {name: each for name, each in centres.items() if each is not None}
    for name, rate in sigma_sources(draws.members).items():
        variables |= {
            f"{name}_mu": draws.mu[name] if name == rate else scaled[name],
            f"{name}_sigma": draws.sigma[rate],
        }
    return xr.Dataset({name: (DRAW_DIMS, each) for name, each in variables.items()})


def _people(draws: GroupDraws) -> xr.Dataset:
    rates = reported_parameters(draws.members, draws.people()) if draws.is_sampled else {}
    return xr.Dataset(
        {
            f"{name}_person": ((*DRAW_DIMS, "participant"), own)
            for name, own in rates.items()
            if own is not None
        },
        {"participant": [member.id for member in draws.members]},
    )


def _log_likelihood(
    blocks: Sequence[GroupDraws], trials: Sequence[tuple[str, int]], count: int, rng: np.random.Generator
) -> xr.Dataset:
    """`trials` are each a participant and a trial's number. A trial's blocks add up."""
    rows = {trial: row for row, trial in enumerate(trials)}
    values = np.tile(_NOISE * rng.random((CHAINS, count)), (len(trials), 1, 1))
    for block in blocks:
        free, people = free_parameters(block.members), block.people()
        for place, member in enumerate(block.members):
            rates = {rate.name: value_at_probit(rate, people[rate.name][..., place]) for rate in free}
            for alike, own in member.trial_log_probabilities(rates):
                values[[rows[member.id, number] for number in alike]] += own
    variable = xr.Variable((*DRAW_DIMS, "trial"), np.moveaxis(values, 0, -1))
    variable.encoding = {
        "zlib": True,
        "complevel": 1,
        "chunksizes": (1, min(count, _DRAWS_A_CHUNK), len(trials)),
    }
    return xr.Dataset({"trials": variable}, {"trial": [f"{person}:{number}" for person, number in trials]})


def _as_one_run(by_run: xr.Dataset) -> xr.Dataset:
    """The runs are independent, so together they are one system whose energy and log density are the sums."""
    return (
        by_run[["energy", "logp", "n_steps"]]
        .sum("run")
        .assign(diverging=by_run["diverging"].any("run"), step_size=by_run["step_size"].min("run"))
    )


def effects_data(fits: Mapping[str, EffectsFit], seed: int, **attrs: str) -> xr.DataTree:
    """One model's effects and predicted rates, by condition. What a condition cannot tell is NaN there."""
    arrays = [
        xr.DataArray(each.draws, dims=DRAW_DIMS, name=netcdf_name(each.parameter + ending)).expand_dims(
            {"condition": [condition], dimension: [each.term]}, axis=[2, 3]
        )
        for condition, fit in fits.items()
        for ending, dimension, found in (("_effect", "term", fit.effects), ("", "level", fit.levels))
        for each in found
        if each.draws is not None
    ]
    count = min(each.sizes["draw"] for each in arrays)
    arrays = [each[:, :count].assign_coords(chain=range(CHAINS), draw=range(count)) for each in arrays]
    posterior = xr.merge(arrays, join="outer", compat="no_conflicts")
    return xr.DataTree.from_dict({"posterior": posterior.assign_attrs(posterior_attributes(seed, attrs))})


def posterior_attributes(seed: int, attrs: Mapping[str, str]) -> dict[str, str]:
    return {**attrs, "seed": str(seed), "cuesearch_version": version("cuesearch")}


def save_netcdf(nodes: Mapping[str, xr.DataTree], path: Path, *, at_root: bool) -> None:
    """A node for each model or, `at_root`, the one model as the whole file."""
    if not nodes:
        raise CuesearchError(f"No model has a posterior to save in {path}.")
    tree = xr.DataTree.from_dict(
        {"/" if at_root else f"/{netcdf_name(name)}": node for name, node in nodes.items()}
    )
    # Built in memory, so that the only errors are the system's own, with the file's name in them.
    write_file(path, bytes(tree.to_netcdf(engine="h5netcdf")))


def netcdf_name(name: str) -> str:
    """A slash in the name of a researcher's strategy would start a node."""
    return name.replace("/", "_")
