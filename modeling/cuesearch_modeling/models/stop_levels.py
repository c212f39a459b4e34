"""Stopping once something reaches the person's own level: the evidence, or the number of open cues.

The likelihood is a step function of the level, so the level is summed out step by step.
"""

from abc import abstractmethod
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_modeling.inference.posterior import (
    ComposedPosterior,
    Marginal,
    Posterior,
    log_sum_exp,
    relative_to,
)
from cuesearch_modeling.inference.quadrature import Grid, GridPosterior, Quadrature
from cuesearch_modeling.models.fit import Fit, GridFit, NotApplicableError
from cuesearch_modeling.models.stop_points import StopPoint, search_of
from cuesearch_modeling.models.stopping import STOP_SLIP
from cuesearch_shared.cues import Array
from cuesearch_shared.protocol import Stopping


class LevelFit(Fit[GridPosterior]):
    """The stop points alone, without the choice. The rule says stop where `reading` >= the level.

    After `posterior`, `levels` holds the top of each step, in increasing order.
    """

    parameter = ""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._net_stops: dict[float, int] = defaultdict(int)  # stops less continuations, by reading
        self._points = self._continued = 0
        self._quadrature = Quadrature([STOP_SLIP])
        self.levels: Array
        self._prior: Array
        self._kind: NDArray[np.intp]  # steps that the person obeyed equally often are one kind
        self._given_slip: Array  # (kind, node): posterior of the kinds at each node, for each unit of prior
        if task.stopping is Stopping.FORCED:
            self.cannot_tell = frozenset({"stop_slip", self.parameter})

    @abstractmethod
    def reading(self, point: StopPoint) -> float: ...

    @abstractmethod
    def _steps(self, readings: Array) -> tuple[Array, Array]:
        """The top of each step and its prior mass, given the distinct readings in increasing order."""

    @abstractmethod
    def level_marginal(self) -> Marginal: ...

    def _observe(self, trial: Trial) -> None:
        for point in search_of(self._task, trial).points:
            self._net_stops[self.reading(point)] += 1 if point.stopped else -1
            self._points += 1
            self._continued += not point.stopped

    def _posterior(self) -> GridPosterior:
        readings = np.fromiter(self._net_stops, float)
        order = np.argsort(readings)
        readings, net = readings[order], np.fromiter(self._net_stops.values(), int)[order]
        self.levels, self._prior = self._steps(readings)
        net_from = np.append(np.cumsum(net[::-1])[::-1], 0)
        obeyed = self._continued + net_from[np.searchsorted(readings, self.levels)]
        counts, self._kind = np.unique(obeyed, return_inverse=True)
        log_prior = np.log(np.bincount(self._kind, self._prior))[:, None]

        def on(grid: Grid) -> GridPosterior:
            miss = grid.axes[0].values / 2
            by_kind = np.multiply.outer(counts, np.log1p(-miss) - np.log(miss)) + self._points * np.log(miss)
            total = log_sum_exp(by_kind + log_prior, axis=0)
            self._given_slip = relative_to(by_kind, total)
            return GridPosterior.of(grid, total)

        return self._quadrature.integrate([self._points], on)

    def step_masses(self) -> Array:
        """The posterior of each step."""
        mass = self.posterior().mass
        masses: Array = (self._given_slip @ mass)[self._kind] * self._prior
        return masses


class ThresholdFit(LevelFit):
    """The threshold is uniform up to the sum of the finite weights. `levels` are shares of that sum."""

    parameter = "threshold"

    def __init__(self, task: Task) -> None:
        if task.cues.total_weight == 0:
            raise NotApplicableError("no cue has a finite weight other than 0")
        super().__init__(task)

    def reading(self, point: StopPoint) -> float:
        return point.evidence

    def _steps(self, readings: Array) -> tuple[Array, Array]:
        tops = np.append(readings[(readings > 0) & (readings < 1)], 1.0)
        return tops, np.diff(tops, prepend=0.0)

    def level_marginal(self) -> Marginal:
        masses = self.step_masses()
        edges = np.append(0.0, self.levels) * self._task.cues.total_weight
        return Marginal(
            float(masses @ (edges[:-1] + edges[1:]) / 2), edges, np.append(0.0, np.cumsum(masses))
        )


class CountFit(LevelFit):
    """The count is uniform from 2 to one less than the number of cues, unless `counts` says otherwise."""

    parameter = "count"

    def __init__(self, task: Task, counts: range | None = None) -> None:
        super().__init__(task)
        self._counts = np.array(counts or range(2, len(task.cues)), dtype=float)
        if not len(self._counts):
            raise NotApplicableError("a fixed count needs at least 3 cues")

    def reading(self, point: StopPoint) -> float:
        return point.depth

    def _steps(self, readings: Array) -> tuple[Array, Array]:
        return self._counts, np.full(len(self._counts), 1 / len(self._counts))

    def level_marginal(self) -> Marginal:
        masses = self.step_masses()
        cdf = np.append(0.0, np.cumsum(masses).repeat(2)[:-1])
        return Marginal(float(masses @ self._counts), self._counts.repeat(2), cdf)


class LevelAndChoiceFit(Fit[Posterior]):
    """`stop:threshold` and `stop:count`. The choice does not depend on the level, so the evidences add."""

    def __init__(self, level: LevelFit, choice: GridFit) -> None:
        self._level, self._choice = level, choice
        self.cannot_tell = level.cannot_tell

    def _observe(self, trial: Trial) -> None:
        self._level.observe(trial)
        self._choice.observe(trial)

    def _posterior(self) -> Posterior:
        level, stops, choices = self._level, self._level.posterior(), self._choice.posterior()
        marginals = {level.parameter: level.level_marginal(), **stops.marginals(), **choices.marginals()}
        return ComposedPosterior(stops.log_evidence + choices.log_evidence, lambda: marginals)
