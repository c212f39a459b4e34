"""Sampling the hierarchy with nutpie. A run that fails its checks gives no result."""

import ctypes
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import arviz as az
import numpy as np
import nutpie
import pytensor
import xarray as xr
from nutpie.compiled_pyfunc import from_pyfunc

from cuesearch_modeling.groups.fit import CHAINS
from cuesearch_modeling.groups.model.layout import HierarchyLayout, standardized_offsets
from cuesearch_modeling.groups.model.members import GroupMember
from cuesearch_modeling.groups.nuts.density import LogDensity
from cuesearch_modeling.inference.posterior import Array

# The limits of Vehtari, Gelman, Simpson, Carpenter & Bürkner (2021).
MAX_R_HAT = 1.01
MIN_ESS = 400

_KEPT_STATS = ["diverging", "energy", "logp", "n_steps", "step_size"]
_LEAST_GUIDE = 0.3  # of the group's precision; less than this is the noise of a short run
_DRAWS = (0, 1)


@dataclass(frozen=True)
class SamplerSettings:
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
    """After chain and draw, `coefficients` has the axes (rate, column), and `own` (rate, own coefficient)."""

    coefficients: Array
    sigmas: Array
    personal_coefficients: Array
    guide: Array  # for a later run
    stats: xr.Dataset

    @cached_property
    def checks(self) -> dict[str, float]:
        parts = [
            each.reshape(*each.shape[:2], -1)
            for each in (self.coefficients, self.sigmas, self.personal_coefficients)
        ]
        every = np.concatenate(parts, axis=-1)
        ess = [az.ess(every, method="bulk"), az.ess(every, method="tail", prob=(0.05, 0.95))]
        return {
            "r_hat": float(np.max(az.rhat(every))),
            "ess": float(np.min(ess)),
            "divergences": float(self.stats["diverging"].sum()),
        }


def sample_hierarchy(
    cells: Sequence[GroupMember], layout: HierarchyLayout, seed: Sequence[int], told: Callable[[float], None]
) -> SamplerRun:
    """The first run that passes its checks, or the last. `told` hears how much of a run is done."""
    rng = np.random.default_rng(seed)
    # With fast maths, code that is compiled afresh rounds otherwise than code from the cache, and so a
    # first fit would have other draws than all later ones.
    with pytensor.config.change_flags(numba__fastmath=False):
        density = LogDensity(cells, layout)
        run = _run(density, density.data["guide"], PILOT, rng, lambda _: None)
        for effort in ATTEMPTS:
            run = _run(density, run.guide, effort, rng, told)
            if not convergence_problem(run.checks):
                break
    told(1.0)
    return run


def convergence_problem(checks: Mapping[str, float]) -> str:
    """Why a run with these checks is no result, or nothing. A check that is NaN fails."""
    r_hat, ess, divergences = checks["r_hat"], checks["ess"], checks["divergences"]
    problems = {
        f"R-hat is {r_hat:.3f} and must be below {MAX_R_HAT}": not r_hat < MAX_R_HAT,
        f"the effective sample size is {ess:.0f} and must be at least {MIN_ESS}": not ess >= MIN_ESS,
        f"{divergences:.0f} of the draws diverged": divergences != 0,
    }
    return ", and ".join(problem for problem, found in problems.items() if found)


def _run(
    density: LogDensity,
    guide: Array,
    effort: SamplerSettings,
    rng: np.random.Generator,
    told: Callable[[float], None],
) -> SamplerRun:
    def tell(chains: Sequence[Any]) -> None:
        told(0.99 * sum(chain.finished_draws / chain.total_draws for chain in chains) / len(chains))

    def start_chain() -> Callable[[Array], tuple[float, Array]]:
        # Python then keeps its record of this thread. Making one for every step doubles a small fit's time.
        ctypes.pythonapi.PyGILState_Ensure()
        return density.guided_by(guide)

    model = from_pyfunc(
        density.size,
        start_chain,
        lambda *_: lambda point: {"point": point.copy()},
        [np.dtype(float)],
        [(density.size,)],
        ["point"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).uniform(-1, 1, density.size),
    )
    running = nutpie.sample(
        model,
        chains=effort.chains,
        tune=effort.tune,
        draws=effort.draws,
        target_accept=effort.target_accept,
        maxdepth=effort.maxdepth,
        seed=int(rng.integers(2**63)),
        save_warmup=False,
        progress_bar=False,
        progress_callback=tell,
        blocking=False,  # a blocking call swallows Ctrl-C and returns half a run
    )
    try:
        trace = running.wait()
    except KeyboardInterrupt:
        running.cancel()
        raise
    coefficients, sigmas, residuals = density.split(trace.posterior["point"].values)
    mean, sigma = coefficients @ density.data["means"], sigmas[..., density.data["which_sigma"]]
    own = mean + sigma * standardized_offsets(mean, sigma, residuals, guide)[0]
    stats = trace.sample_stats.to_dataset()[_KEPT_STATS].drop_attrs()
    return SamplerRun(coefficients, sigmas, own, _guide_from(mean, sigma, own), stats)


def _guide_from(mean: Array, sigma: Array, own: Array) -> Array:
    """What each person's own data add to the group's distribution."""
    group_variance = (sigma**2).mean(_DRAWS) + mean.var(_DRAWS)
    precision = 1 / own.var(_DRAWS) - 1 / group_variance
    precision_times_mean = own.mean(_DRAWS) / own.var(_DRAWS) - mean.mean(_DRAWS) / group_variance
    told = precision * group_variance > _LEAST_GUIDE
    return np.ascontiguousarray(np.where(told, [precision, precision_times_mean], 0.0))
