"""What a hierarchical fit of one group gives, whichever method computed it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING

import numpy as np

from cuesearch_modeling.groups.model.members import GroupMember
from cuesearch_modeling.groups.model.parameters import reported_parameters
from cuesearch_modeling.inference.posterior import Marginal
from cuesearch_modeling.inference.sampling import marginal_from_draws
from cuesearch_shared.strategies.cue_arrays import Array

if TYPE_CHECKING:
    import xarray as xr

CHAINS = 4

type ProgressCallback = Callable[[str, float], None]  # takes what is being done, and the share that is done


def ignore_progress(description: str, share_done: float) -> None:
    """Do nothing. This is the `ProgressCallback` for when nobody waits."""


class FitMethod(StrEnum):
    """How a group is fitted. `auto` is quadrature for up to two parameters a person, and PyMC for more."""

    AUTO = "auto"
    PYMC = "pymc"


@dataclass(frozen=True)
class LeaveOneOut:
    """A model's score in cross-validation that leaves out one trial at a time.

    Attributes:
        by_person: each person's sum of log p(trial | the group's other trials).
        unreliable_share: the share of the trials for which importance sampling could not be trusted.
    """

    by_person: Array
    unreliable_share: float = 0.0


@dataclass(frozen=True, eq=False)
class GroupDraws:
    """Posterior draws for one component of a model: on the probit scale, by the free parameter's name.

    Attributes:
        mu, sigma: shape (chain, draw).
        personal_z: returns each member's z, shape (chain, draw, person).
        is_sampled: whether the members' z were sampled with the rest. If not, `personal_z` draws them,
            which takes a pass over the quadrature's grid.
    """

    members: Sequence[GroupMember]
    mu: Mapping[str, Array]
    sigma: Mapping[str, Array]
    personal_z: Callable[[], Mapping[str, Array]]
    is_sampled: bool


@dataclass(frozen=True, eq=False)
class GroupFit:
    """The fit of a model, or of one of its components, to a group.

    Attributes:
        method: "quadrature", "pymc", or both joined by "and".
        checks: the diagnostics of convergence, by column name.
        problem: why the fit did not converge. Such a fit has its `checks` and nothing else.
        log_evidence: the log marginal likelihood, which only quadrature gives.
        centres: each reported parameter of the median person, Φ(mu), or None where the data cannot tell.
        spreads: each reported parameter's sigma, on the probit scale.
        leave_one_out: computes the cross-validation when it is first called.
        draw_functions: one for each component, which returns the given number of draws for each chain.
        sample_stats: the sampler's statistics, for each component that was sampled.
    """

    method: str
    checks: Mapping[str, float]
    problem: str = ""
    log_evidence: float | None = None
    centres: Mapping[str, Marginal | None] = field(default_factory=dict)
    spreads: Mapping[str, Marginal] = field(default_factory=dict)
    leave_one_out: Callable[[], LeaveOneOut] | None = None
    draw_functions: Sequence[Callable[[int, np.random.Generator], GroupDraws]] = ()
    sample_stats: "Sequence[xr.Dataset]" = ()


def centres_from_draws(members: Sequence[GroupMember], mu: Mapping[str, Array]) -> dict[str, Marginal | None]:
    """Return the `centres` of a `GroupFit`, from draws of each free parameter's mu."""
    return {
        name: None if draws is None else marginal_from_draws(draws)
        for name, draws in reported_parameters(members, mu).items()
    }


def marginal_density(marginal: Marginal, points: Array) -> Array:
    """Return the posterior density at evenly spaced `points`, averaged over the bin around each."""
    half_width = (points[1] - points[0]) / 2
    # The outermost bins reach past the points only as far as the distribution does.
    low = np.maximum(points - half_width, min(points[0], marginal.points[0]))
    high = np.minimum(points + half_width, max(points[-1], marginal.points[-1]))
    cdf_at_low = np.interp(low, marginal.points, marginal.cdf, left=0, right=1)
    cdf_at_high = np.interp(high, marginal.points, marginal.cdf, left=0, right=1)
    density: Array = (cdf_at_high - cdf_at_low) / (high - low)
    return density
