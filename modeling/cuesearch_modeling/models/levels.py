"""Stopping at a level of the person's own, a lead or a number of cues; and guessing, after any way to stop.

The likelihood is a step function of the level, so the level is summed out step by step.
"""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from cuesearch_modeling.data.participant import Task, Trial, decisions_of
from cuesearch_modeling.inference.posterior import (
    ComposedPosterior,
    Marginal,
    Posterior,
    log_sum_exp,
    probabilities,
    relative_to,
)
from cuesearch_modeling.inference.quadrature import Grid, GridPosterior, Quadrature
from cuesearch_modeling.models.fit import Fit, GridFit, NotApplicableError
from cuesearch_modeling.models.stopping import STOP_SLIP, ChoiceBySum, StopMixed
from cuesearch_modeling.models.tools import require
from cuesearch_shared.cues import Array
from cuesearch_shared.protocol import Stopping, Weights
from cuesearch_shared.strategies.choose import BY_WEIGHTED_SUM


class LevelFit(Fit[Posterior]):
    """The rule says stop once the number of open cues reaches one of `counts`, or without those once the
    lead, as a share of the finite weights' sum, reaches a uniform threshold.

    The choice, by the weighted sum, does not depend on the level, so the evidences add.
    """

    def __init__(self, task: Task, counts: Sequence[int] | None, gamma: float | None) -> None:
        if counts is None:
            require(task.cues, BY_WEIGHTED_SUM)
            if task.cues.total_weight == 0:
                raise NotApplicableError("no cue has a finite weight other than 0")
        elif not counts:
            raise NotApplicableError("a fixed count needs at least 3 cues")
        self._task, self._counts = task, counts
        self._name = "count" if counts else "threshold"
        self._choices = GridFit(ChoiceBySum(task, gamma))
        self._net_stops: Counter[float] = Counter()  # stops less continuations, by the level that was reached
        self._points = self._continued = 0
        self._quadrature = Quadrature([STOP_SLIP])
        if task.stopping is Stopping.FORCED:
            self.cannot_tell = frozenset({"stop_slip", self._name})

    def _observe(self, trial: Trial) -> None:
        decisions = decisions_of(self._task, trial)
        reached = (decisions.view.depth if self._counts else decisions.view.lead)[decisions.stop_points]
        for level, stopped in zip(reached.tolist(), decisions.stopped.tolist(), strict=True):
            self._net_stops[level] += 1 if stopped else -1
            self._points += 1
            self._continued += not stopped
        self._choices.observe(trial)

    def _posterior(self) -> Posterior:
        reached = np.array(sorted(self._net_stops))
        tops = np.array(self._counts or [*reached[(reached > 0) & (reached < 1)], 1], dtype=float)
        prior = np.full(len(tops), 1 / len(tops)) if self._counts else np.diff(tops, prepend=0.0)
        net_from = np.cumsum([0, *(self._net_stops[level] for level in reached[::-1])])[::-1]
        # Steps that the person obeyed equally often are one kind.
        obeyed, kind = np.unique(self._continued + net_from[reached.searchsorted(tops)], return_inverse=True)

        def by_kind(grid: Grid) -> tuple[Array, Array]:
            """The log likelihood at each node: of each kind, and summed over the kinds."""
            miss = grid.axes[0].values / 2
            logs = np.multiply.outer(obeyed, np.log1p(-miss) - np.log(miss)) + self._points * np.log(miss)
            return logs, log_sum_exp(logs + np.log(np.bincount(kind, prior))[:, None], axis=0)

        stops = self._quadrature.integrate([self._points], lambda on: GridPosterior.of(on, by_kind(on)[1]))
        masses = (relative_to(*by_kind(stops.grid)) @ stops.mass)[kind] * prior
        choices, level = self._choices.posterior(), {self._name: self._level(tops, masses)}
        return ComposedPosterior(
            stops.log_evidence + choices.log_evidence, lambda: level | stops.marginals() | choices.marginals()
        )

    def _level(self, tops: Array, masses: Array) -> Marginal:
        cdf, cues = np.append(0.0, np.cumsum(masses)), self._task.cues
        if self._counts:
            return Marginal(float(masses @ tops), tops.repeat(2), cdf.repeat(2)[1:-1])
        edges = np.append(0.0, tops) * (1 if cues.weighting is Weights.BY_TRIAL else cues.total_weight)
        return Marginal(float(masses @ (edges[:-1] + edges[1:]) / 2), edges, cdf)


class GuessFit(Fit[Posterior]):
    """`stop:guess`: the search ends by any of the stopping rules, or at once, and the choice is at random."""

    def __init__(self, task: Task) -> None:
        self._priors: dict[Fit[Any], float] = {
            GridFit(StopMixed(task, 0.5, phi_a=phi_a)): prior
            for phi_a, prior in {1.0: 0.3, 0.0: 0.3, None: 0.1}.items()
        }
        for counts in (range(1), range(2, len(task.cues)), None):
            with suppress(NotApplicableError):
                self._priors[LevelFit(task, counts, 0.5)] = 0.1
        self.cannot_tell = next(iter(self._priors)).cannot_tell

    def _observe(self, trial: Trial) -> None:
        for fit in self._priors:
            fit.observe(trial)

    def _posterior(self) -> Posterior:
        parts = [fit.posterior() for fit in self._priors]
        logs = np.log(list(self._priors.values())) + [part.log_evidence for part in parts]
        slip = Marginal.blend(probabilities(logs), [part.marginals()["stop_slip"] for part in parts])
        log_evidence = float(log_sum_exp(logs)) - math.log(sum(self._priors.values()))
        return ComposedPosterior(log_evidence, lambda: {"stop_slip": slip})
