"""Sampling the hierarchy with nutpie. A run that fails its checks gives no result.

A short pilot run estimates the guide of `standardized_offsets`. Then come up to three attempts, each longer
and in smaller steps than the one before, and guided by it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import arviz as az
import numpy as np
import nutpie
import xarray as xr

from cuesearch_modeling.groups.fit import CHAINS
from cuesearch_modeling.groups.model.layout import HierarchyLayout, standardized_offsets
from cuesearch_modeling.groups.model.members import GroupMember, free_parameters
from cuesearch_modeling.groups.nuts.pymc_model import CompiledModel, compile_model, hierarchical_model
from cuesearch_shared.strategies.cue_arrays import Array

# The limits of Vehtari, Gelman, Simpson, Carpenter & Bürkner (2021).
MAX_R_HAT = 1.01
MIN_ESS = 400

_KEPT_STATS = ["diverging", "energy", "logp", "n_steps", "step_size"]
_MIN_GUIDE_PRECISION = 0.3  # of the group's precision; less than this is the noise of a short run
_CHAIN_AND_DRAW = (0, 1)  # axes


@dataclass(frozen=True)
class SamplerSettings:
    """The arguments of `nutpie.sample` for one run. `tune` and `draws` are for each chain."""

    tune: int
    draws: int
    target_accept: float
    chains: int = CHAINS
    maxdepth: int = 10


PILOT = SamplerSettings(tune=150, draws=150, target_accept=0.8, chains=2, maxdepth=6)
ATTEMPTS = (
    SamplerSettings(tune=250, draws=1250, target_accept=0.87),
    SamplerSettings(tune=500, draws=2500, target_accept=0.98),
    SamplerSettings(tune=1500, draws=5000, target_accept=0.995),
)


@dataclass(frozen=True)
class SamplerRun:
    """The draws of one run of the sampler, on the probit scale.

    Attributes:
        coefficients: the group's, shape (chain, draw, parameter, column).
        sigmas: shape (chain, draw, sigma).
        personal_coefficients: shape (chain, draw, parameter, personal column, person).
        next_guide: the guide that these draws suggest for a later run.
        stats: the sampler's statistics of each draw.
    """

    coefficients: Array
    sigmas: Array
    personal_coefficients: Array
    next_guide: Array
    stats: xr.Dataset

    @cached_property
    def checks(self) -> dict[str, float]:
        """The worst R-hat and effective sample size of any variable, and the number of divergences."""
        variables = (self.coefficients, self.sigmas, self.personal_coefficients)
        # Shape (chain, draw, variable).
        draws = np.concatenate([array.reshape(*array.shape[:2], -1) for array in variables], axis=-1)
        ess = [az.ess(draws, method="bulk"), az.ess(draws, method="tail", prob=(0.05, 0.95))]
        return {
            "r_hat": float(np.max(az.rhat(draws))),
            "ess": float(np.min(ess)),
            "divergences": float(self.stats["diverging"].sum()),
        }


def sample_hierarchy(
    design_cells: Sequence[GroupMember],
    layout: HierarchyLayout,
    seed: Sequence[int],
    on_progress: Callable[[float], None],
    largest_group_size: int,
) -> SamplerRun:
    """Return the first attempt that passes its checks, or else the last.

    `on_progress` is called with the share of the present attempt that is done.

    A model is compiled for a number of people, which takes longer than sampling. So that one serves all of a
    study's groups, each is padded to `largest_group_size` with people who have no trials. They leave the
    posterior as it is, and their draws are dropped.
    """
    rng = np.random.default_rng(seed)
    n_people = layout.mean_map.shape[-1]

    def padded(by_person: Array) -> Array:
        padding = np.zeros((*by_person.shape[:-1], largest_group_size - n_people))
        return np.concatenate([by_person, padding], axis=-1)

    model = hierarchical_model(design_cells, replace(layout, mean_map=padded(layout.mean_map)))
    compiled = compile_model(model)
    sigma_indexes = layout.sigma_assignment(free_parameters(design_cells)).indexes

    def run_sampler(guide: Array, settings: SamplerSettings, report: Callable[[float], None]) -> SamplerRun:
        guided = compiled.with_data(guide=padded(guide))
        trace = _sample_trace(guided, settings, int(rng.integers(2**63)), report)
        coefficients, sigmas = trace.posterior["coefficients"].values, trace.posterior["sigmas"].values
        mean = np.tensordot(coefficients, layout.mean_map, 1)
        sigma = sigmas[..., sigma_indexes, None]
        residuals = trace.posterior["residuals"].values[..., :n_people]
        offsets, _ = standardized_offsets(mean, sigma, residuals, guide)
        personal = mean + sigma * offsets
        stats = trace.sample_stats.to_dataset()[_KEPT_STATS].drop_attrs()
        return SamplerRun(coefficients, sigmas, personal, _estimate_guide(mean, sigma, personal), stats)

    run = run_sampler(model["guide"].get_value()[..., :n_people], PILOT, lambda _: None)
    for settings in ATTEMPTS:
        run = run_sampler(run.next_guide, settings, on_progress)
        if not convergence_problem(run.checks):
            break
    on_progress(1.0)
    return run


def convergence_problem(checks: Mapping[str, float]) -> str:
    """Return why a run with these checks is no result, or "" if it passes. A check that is NaN fails."""
    r_hat, ess, divergences = checks["r_hat"], checks["ess"], checks["divergences"]
    problems = []
    if not r_hat < MAX_R_HAT:
        problems.append(f"R-hat is {r_hat:.3f} and must be below {MAX_R_HAT}")
    if not ess >= MIN_ESS:
        problems.append(f"the effective sample size is {ess:.0f} and must be at least {MIN_ESS}")
    if divergences != 0:
        problems.append(f"{divergences:.0f} of the draws diverged")
    return ", and ".join(problems)


def _sample_trace(
    model: CompiledModel, settings: SamplerSettings, seed: int, on_progress: Callable[[float], None]
) -> xr.DataTree:
    """Run nutpie once, and return its trace. Ctrl-C stops the chains."""

    def report_progress(chains: Sequence[nutpie.ChainProgress]) -> None:
        on_progress(0.99 * sum(chain.finished_draws / chain.total_draws for chain in chains) / len(chains))

    sampler = nutpie.sample(
        model,
        chains=settings.chains,
        tune=settings.tune,
        draws=settings.draws,
        target_accept=settings.target_accept,
        maxdepth=settings.maxdepth,
        seed=seed,
        save_warmup=False,
        progress_bar=False,
        progress_callback=report_progress,
        blocking=False,  # a blocking call swallows Ctrl-C and returns half a run
    )
    try:
        trace: xr.DataTree = sampler.wait()
    except KeyboardInterrupt:
        sampler.cancel()
        raise
    return trace


def _estimate_guide(mean: Array, sigma: Array, personal: Array) -> Array:
    """Return the guide of `standardized_offsets`: a normal curve for each personal coefficient's likelihood.

    The arguments are draws of the `personal` coefficients, and of their `mean` and `sigma` in the group.
    The curve is what the person's data add to the group's distribution: the difference between the
    posterior's precision and the group's, and likewise for the precision times the mean.
    """
    group_variance = (sigma**2).mean(_CHAIN_AND_DRAW) + mean.var(_CHAIN_AND_DRAW)
    posterior_variance = personal.var(_CHAIN_AND_DRAW)
    precision = 1 / posterior_variance - 1 / group_variance
    precision_times_mean = (
        personal.mean(_CHAIN_AND_DRAW) / posterior_variance - mean.mean(_CHAIN_AND_DRAW) / group_variance
    )
    is_informative = precision * group_variance > _MIN_GUIDE_PRECISION
    return np.where(is_informative, [precision, precision_times_mean], 0.0)
