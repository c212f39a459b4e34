"""Group fits as ArviZ data, laid out so that ArviZ's functions need no arguments, and saving those.

`posterior` has, by condition, each parameter of the median person as NAME, and NAME_mu and NAME_sigma on the
probit scale. `gamma_mu` rises with accuracy, so it is minus the mu of ε. Sampled fits add NAME_person; a fit
by quadrature gives independent draws from its grid. `log_likelihood` has every trial, named
PARTICIPANT:NUMBER. `sample_stats` takes all runs of the sampler as one, and `sample_stats_by_run` keeps them
apart.
"""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
import xarray as xr

from cuesearch_modeling.groups.fit import CHAINS, GroupDraws, GroupFit
from cuesearch_modeling.groups.model.members import free_parameters
from cuesearch_modeling.groups.model.parameters import on_linear_scale, reported_parameters, sigma_sources
from cuesearch_modeling.groups.model.probit import value_at_probit
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.files.atomic import write_file
from cuesearch_shared.warnings import warn

MAX_LOG_LIKELIHOODS = 160_000_000  # draws times trials, at 8 bytes each
DRAW_DIMS = ("chain", "draw")

_QUADRATURE_DRAWS = 2000  # a chain
# ArviZ's cross-validation refuses a trial that is equally probable under every draw, as is one whose options
# are alike. Noise of this size lets every trial stay, so that models can be compared trial by trial.
_LOG_LIKELIHOOD_NOISE = 1e-9
_DRAWS_PER_CHUNK = 50  # of the compressed file


def arviz_data(fits: Mapping[str, GroupFit], seed: int, **attrs: str) -> xr.DataTree:
    """Return the ArviZ data of one model's converged fits, which are given by condition.

    What a condition cannot tell is NaN there. `attrs` become attributes of the posterior.
    """
    runs = [(condition, stats) for condition, fit in fits.items() for stats in fit.sample_stats]
    n_draws = min((stats.sizes["draw"] for _, stats in runs), default=_QUADRATURE_DRAWS)
    coords = {"chain": np.arange(CHAINS), "draw": np.arange(n_draws)}
    rng = np.random.default_rng(seed)
    draws_by_condition = {
        condition: [draw(n_draws, rng) for draw in fit.draw_functions] for condition, fit in fits.items()
    }
    posterior = _posterior_dataset(draws_by_condition).assign_coords(coords)
    datasets = {
        "posterior": posterior.assign_attrs(posterior_attributes(seed, attrs)),
        "constant_data": _conditions_dataset(draws_by_condition),
    }
    all_draws = [draws for components in draws_by_condition.values() for draws in components]
    log_likelihood = _log_likelihood_dataset(all_draws, n_draws, rng)
    if log_likelihood is not None:
        datasets["log_likelihood"] = log_likelihood.assign_coords(coords)
    if runs:
        first_draws = [stats.isel(draw=slice(n_draws)) for _, stats in runs]
        by_run = xr.concat(first_draws, "run").transpose(*DRAW_DIMS, ...)
        run_conditions = [condition for condition, _ in runs]
        datasets["sample_stats"] = _as_one_run(by_run)
        datasets["sample_stats_by_run"] = by_run.assign_coords(run_condition=("run", run_conditions))
    return xr.DataTree.from_dict(datasets)


def _posterior_dataset(draws_by_condition: Mapping[str, Sequence[GroupDraws]]) -> xr.Dataset:
    """Return the group's variables by condition, and the people's by participant, of all components."""
    by_condition = draws_by_condition.values()
    of_groups = [xr.merge(map(_group_variables, components)) for components in by_condition]
    of_people = [xr.merge(map(_person_variables, components), join="exact") for components in by_condition]
    posterior = xr.concat(of_groups, "condition", data_vars="all")
    posterior = posterior.assign_coords(condition=list(draws_by_condition))
    posterior = posterior.merge(xr.concat(of_people, "participant")).transpose(*DRAW_DIMS, ...)
    return posterior.rename({name: netcdf_name(str(name)) for name in posterior.data_vars})


def _group_variables(draws: GroupDraws) -> xr.Dataset:
    """Return NAME, NAME_mu and NAME_sigma of one component."""
    centres = reported_parameters(draws.members, draws.mu)
    variables = {name: centre for name, centre in centres.items() if centre is not None}
    linear = on_linear_scale(draws.members, draws.mu)
    for name, source in sigma_sources(draws.members).items():
        # One of three or more shares has no mu of its own, and gets its log-ratio.
        variables[f"{name}_mu"] = draws.mu[name] if name == source else linear[name]
        variables[f"{name}_sigma"] = draws.sigma[source]
    return xr.Dataset({name: (DRAW_DIMS, values) for name, values in variables.items()})


def _person_variables(draws: GroupDraws) -> xr.Dataset:
    """Return NAME_person of one component. It has no variables unless the component was sampled."""
    parameters = reported_parameters(draws.members, draws.personal_z()) if draws.is_sampled else {}
    dims = (*DRAW_DIMS, "participant")
    return xr.Dataset(
        {f"{name}_person": (dims, values) for name, values in parameters.items() if values is not None},
        {"participant": [member.id for member in draws.members]},
    )


def _conditions_dataset(draws_by_condition: Mapping[str, Sequence[GroupDraws]]) -> xr.Dataset:
    """Return each participant's condition. As a coordinate of `posterior` it would break ArviZ's summary."""
    conditions = {
        member.id: condition
        for condition, components in draws_by_condition.items()
        for member in components[0].members  # every component has the same people
    }
    return xr.Dataset(
        {"participant_condition": ("participant", list(conditions.values()))},
        {"participant": list(conditions)},
    )


def _log_likelihood_dataset(
    components: Sequence[GroupDraws], n_draws: int, rng: np.random.Generator
) -> xr.Dataset | None:
    """Return each trial's log probability in each draw, summed over the components that explain it.

    Where that would be too large, this warns and returns None.
    """
    trial_indexes: dict[tuple[str, int], int] = {}  # by the participant's ID and the trial's number
    for draws in components:
        for member in draws.members:
            for number in member.observations_by_trial:
                trial_indexes.setdefault((member.id, number), len(trial_indexes))
    n_trials = len(trial_indexes)
    max_trials = MAX_LOG_LIKELIHOODS // (CHAINS * n_draws)
    if n_trials > max_trials:
        warn(
            f"The ArviZ data have no log_likelihood, which holds {max_trials:,} trials and not {n_trials:,}."
        )
        return None

    noise = _LOG_LIKELIHOOD_NOISE * rng.random((CHAINS, n_draws))
    by_trial = np.tile(noise, (n_trials, 1, 1))  # (trial, chain, draw)
    for draws in components:
        parameters, personal_z = free_parameters(draws.members), draws.personal_z()
        for index, member in enumerate(draws.members):
            values = {
                parameter.name: value_at_probit(parameter, personal_z[parameter.name][..., index])
                for parameter in parameters
            }
            for numbers, log_probability in member.trial_log_probabilities(values):
                by_trial[[trial_indexes[member.id, number] for number in numbers]] += log_probability

    variable = xr.Variable((*DRAW_DIMS, "trial"), np.moveaxis(by_trial, 0, -1))
    chunk_shape = (1, min(n_draws, _DRAWS_PER_CHUNK), n_trials)
    variable.encoding = {"zlib": True, "complevel": 1, "chunksizes": chunk_shape}
    trial_names = [f"{participant}:{number}" for participant, number in trial_indexes]
    return xr.Dataset({"trials": variable}, {"trial": trial_names})


def _as_one_run(by_run: xr.Dataset) -> xr.Dataset:
    """Return the sampler's statistics as if all runs were one.

    The runs are independent, so together they are one system whose energy and log density are the sums.
    """
    sums = by_run[["energy", "logp", "n_steps"]].sum("run")
    return sums.assign(diverging=by_run["diverging"].any("run"), step_size=by_run["step_size"].min("run"))


def posterior_attributes(seed: int, attrs: Mapping[str, str]) -> dict[str, str]:
    """Return `attrs` with what it takes to repeat the fit: the seed and the version of cuesearch."""
    return {**attrs, "seed": str(seed), "cuesearch_version": version("cuesearch")}


def save_netcdf(nodes: Mapping[str, xr.DataTree], path: Path, *, at_root: bool) -> None:
    """Write models' ArviZ data to a netCDF file, with a node for each model.

    With `at_root` there must be only one model, and its data are the whole file.
    """
    if not nodes:
        raise CuesearchError(f"No model has a posterior to save in {path}.")
    by_node_path = {"/" if at_root else f"/{netcdf_name(model)}": node for model, node in nodes.items()}
    tree = xr.DataTree.from_dict(by_node_path)
    # Built in memory, so that the only errors are the system's own, with the file's name in them.
    write_file(path, bytes(tree.to_netcdf(engine="h5netcdf")))


def netcdf_name(name: str) -> str:
    """Return the name without slashes. One in the name of a researcher's strategy would start a node."""
    return name.replace("/", "_")
