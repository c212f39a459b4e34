"""What a hierarchical fit of one group gives, whichever way it was computed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING

import numpy as np

from cuesearch_modeling.groups.model.members import GroupMember
from cuesearch_modeling.groups.model.parameters import reported_parameters
from cuesearch_modeling.inference.posterior import Array, Marginal
from cuesearch_modeling.inference.sampling import marginal_from_draws

if TYPE_CHECKING:
    import xarray as xr

CHAINS = 4

type ProgressCallback = Callable[
    [str, float], None
]  # is told what is being done, and the share of it that is done


def ignore_progress(what: str, done: float) -> None:
    """A `Watch` for when nobody waits."""


class FitMethod(StrEnum):
    """`auto` is quadrature for up to two rates a person, and PyMC for more."""

    AUTO = "auto"
    PYMC = "pymc"


@dataclass(frozen=True)
class LeaveOneOut:
    """For each person, the sum of log p(trial | the group's other trials).

    `doubtful_share` is the share of the trials for which importance sampling could not be trusted.
    """

    by_person: Array
    unreliable_share: float = 0.0


@dataclass(frozen=True, eq=False)
class GroupDraws:
    """Each free rate on the probit scale, by chain and draw. `people()` has a third axis, for the members.

    Unless they were `sampled` with the rest, the people's rates take a pass over the grid.
    """

    members: Sequence[GroupMember]
    mu: Mapping[str, Array]
    sigma: Mapping[str, Array]
    people: Callable[[], Mapping[str, Array]]
    is_sampled: bool


@dataclass(frozen=True, eq=False)
class GroupFit:
    """`centres` holds each parameter's Φ(mu), or None where the data cannot tell. `spreads` holds sigma.

    A fit with a `problem` did not converge, and has its `checks` and nothing else. Only quadrature has a
    `log_evidence`. `draws` has a function for each block of the model, which gives a number of draws a chain.
    """

    method: str
    checks: Mapping[str, float]
    problem: str = ""
    log_evidence: float | None = None
    centres: Mapping[str, Marginal | None] = field(default_factory=dict)
    spreads: Mapping[str, Marginal] = field(default_factory=dict)
    leave_one_out: Callable[[], LeaveOneOut] | None = None
    draws: Sequence[Callable[[int, np.random.Generator], GroupDraws]] = ()
    sample_stats: "Sequence[xr.Dataset]" = ()


def centres_from_draws(members: Sequence[GroupMember], mu: Mapping[str, Array]) -> dict[str, Marginal | None]:
    """From draws of each free rate's mu."""
    return {
        name: None if each is None else marginal_from_draws(each)
        for name, each in reported_parameters(members, mu).items()
    }


def marginal_density(marginal: Marginal, points: Array) -> Array:
    """The posterior density at evenly spaced `points`, averaged over the cell around each."""
    half = (points[1] - points[0]) / 2
    low = np.maximum(points - half, min(points[0], marginal.points[0]))
    high = np.minimum(points + half, max(points[-1], marginal.points[-1]))
    below, above = (np.interp(edge, marginal.points, marginal.cdf, left=0, right=1) for edge in (low, high))
    slope: Array = (above - below) / (high - low)
    return slope
