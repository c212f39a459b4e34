"""Hierarchical fits by sampling, with nutpie. A run that fails its checks gives no result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import arviz as az
import numpy as np
import nutpie
import xarray as xr
from arviz_stats.base.array import array_stats

from cuesearch_modeling.groups.fit import CHAINS, Draws, GroupFit, LeaveOneOut, centres_from
from cuesearch_modeling.groups.members import Member, free_rates
from cuesearch_modeling.groups.probit import normal_cdf, rate_at
from cuesearch_modeling.groups.pymc_model import data_of, guide_from, hierarchical_model, offsets
from cuesearch_modeling.inference.posterior import Array, log_sum_exp
from cuesearch_modeling.inference.sampling import sampled

# The limits of Vehtari, Gelman, Simpson, Carpenter & Bürkner (2021), and of Vehtari, Gelman & Gabry (2017).
MAX_R_HAT = 1.01
MIN_ESS = 400
MAX_PARETO_K = 0.7

_KEPT_STATS = ["diverging", "energy", "logp", "n_steps", "step_size"]


@dataclass(frozen=True)
class Effort:
    tune: int
    draws: int
    target_accept: float


PILOT = Effort(tune=300, draws=150, target_accept=0.8)
EFFORTS = (
    Effort(tune=400, draws=1500, target_accept=0.95),
    Effort(tune=1500, draws=5000, target_accept=0.995),
)


@dataclass(frozen=True)
class _Run:
    """`mu` and `sigma` have shape (chain, draw, rate), and `people` (chain, draw, rate, place)."""

    mu: Array
    sigma: Array
    people: Array
    stats: xr.Dataset


def by_sampling(groups: Mapping[str, Sequence[Member]], seed: int, progress: bool) -> dict[str, GroupFit]:
    """Compiling takes longer than sampling, so groups with the same kind of data share one model."""
    places = max(map(len, groups.values()))
    compiled: dict[object, Any] = {}
    fits = {}
    for (name, members), own_seed in zip(
        groups.items(), np.random.SeedSequence(seed).spawn(len(groups)), strict=True
    ):
        data, rates = data_of(members), free_rates(members)
        kind = (rates, frozenset(data))
        if kind not in compiled:
            compiled[kind] = _compile(members, places)
        model, rng = compiled[kind].with_data(**data), np.random.default_rng(own_seed)
        run = _sample(model, np.zeros((2, len(rates), places)), PILOT, rng, progress=False)
        for effort in EFFORTS:
            run = _sample(model, guide_from(run.mu, run.sigma, run.people), effort, rng, progress)
            fits[name] = _checked(members, run)
            if not fits[name].problem:
                break
    return fits


def problem_with(checks: Mapping[str, float]) -> str:
    """Why a run with these checks is no result, or nothing. A check that is NaN fails."""
    r_hat, ess, divergences = checks["r_hat"], checks["ess"], checks["divergences"]
    problems = {
        f"R-hat is {r_hat:.3f} and must be below {MAX_R_HAT}": not r_hat < MAX_R_HAT,
        f"the effective sample size is {ess:.0f} and must be at least {MIN_ESS}": not ess >= MIN_ESS,
        f"{divergences:.0f} of the draws diverged": divergences != 0,
    }
    return ", and ".join(problem for problem, found in problems.items() if found)


def _compile(members: Sequence[Member], places: int) -> Any:
    compiled = nutpie.compile_pymc_model(hierarchical_model(members, places))

    # PyMC's own scattered starting points are the same, but take seconds more to compile.
    def start(seed: int) -> Array:
        return np.random.default_rng(seed).uniform(-1, 1, size=(compiled.n_dim,))

    return replace(compiled, initial_point_func=start)


def _sample(model: Any, guide: Array, effort: Effort, rng: np.random.Generator, progress: bool) -> _Run:
    running = nutpie.sample(
        model.with_data(guide=guide),
        chains=CHAINS,
        tune=effort.tune,
        draws=effort.draws,
        target_accept=effort.target_accept,
        adaptation="draw_diag",
        seed=int(rng.integers(2**63)),
        save_warmup=False,
        progress_bar=progress,
        blocking=False,  # a blocking call swallows Ctrl-C and returns half a run
    )
    try:
        trace = running.wait()
    except KeyboardInterrupt:
        running.cancel()
        raise
    mu, sigma, residual = (trace.posterior[name].values for name in ("mu", "sigma", "residual"))
    offset, _ = offsets(mu[..., None], sigma[..., None], residual, guide)
    stats = trace.sample_stats.to_dataset()[_KEPT_STATS].drop_attrs()
    return _Run(mu, sigma, mu[..., None] + sigma[..., None] * offset, stats)


def _checked(members: Sequence[Member], run: _Run) -> GroupFit:
    own_places = run.people[..., : len(members)]
    everything = np.concatenate([run.mu[..., None], run.sigma[..., None], own_places], axis=-1)
    ess = [az.ess(everything, method="bulk"), az.ess(everything, method="tail", prob=(0.05, 0.95))]
    checks = {
        "r_hat": float(np.max(az.rhat(everything))),
        "ess": float(np.min(ess)),
        "divergences": float(run.stats["diverging"].sum()),
    }
    if problem := problem_with(checks):
        return GroupFit("pymc", checks, problem)
    names = [rate.name for rate in free_rates(members)]
    mu, sigma, people = (
        dict(zip(names, np.moveaxis(each, 2, 0), strict=True)) for each in (run.mu, run.sigma, own_places)
    )
    centres = centres_from(members, mu)

    def first_draws(count: int, _: np.random.Generator) -> Draws:
        def first(draws: Mapping[str, Array]) -> dict[str, Array]:
            return {name: each[:, :count] for name, each in draws.items()}

        return Draws(members, first(mu), first(sigma), lambda: first(people), sampled=True)

    return GroupFit(
        "pymc",
        checks,
        centres=centres,
        spreads={name: sampled(sigma[name]) for name in names if centres.get(name) is not None},
        leave_one_out=cache(lambda: _leave_one_trial_out(members, people)),
        draws=[first_draws],
        sample_stats=[run.stats],
    )


def _leave_one_trial_out(members: Sequence[Member], people: Mapping[str, Array]) -> LeaveOneOut:
    """By Pareto-smoothed importance sampling. Trials that look alike are each left out alone."""
    sums, doubtful, free = np.zeros(len(members)), 0, free_rates(members)
    for place, member in enumerate(members):
        rates = {rate.name: rate_at(rate, normal_cdf(people[rate.name][..., place].ravel())) for rate in free}
        for trial, count in member.trials.items():
            own = np.ravel(sum(member.log_probability(rates, observation) for observation in trial))
            if np.ptp(own) < 1e-6:  # no rate bears on this trial
                sums[place] += count * own[0]
                continue
            log_weights, pareto_k = array_stats.psislw(own)  # type: ignore[no-untyped-call]
            sums[place] += count * (log_sum_exp(log_weights + own) - log_sum_exp(log_weights))
            # Where the weights are all within a factor of e, their tail cannot matter, whatever its shape.
            doubtful += count * bool(np.ptp(own) > 1 and not pareto_k <= MAX_PARETO_K)
    return LeaveOneOut(sums, doubtful / sum(sum(member.trials.values()) for member in members))
