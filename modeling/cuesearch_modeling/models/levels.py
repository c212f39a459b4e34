"""Stopping at a level of the person's own, a lead or a number of cues; and guessing, after any way to stop.

The likelihood is a step function of the level, so the level is summed out step by step.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from cuesearch_modeling.data.participant import Task, Trial, cue_decisions
from cuesearch_modeling.inference.likelihood import Observation
from cuesearch_modeling.inference.posterior import (
    ComposedPosterior,
    Marginal,
    Posterior,
    log_sum_exp,
    probabilities_from_logs,
    relative_masses,
)
from cuesearch_modeling.inference.quadrature import AdaptiveQuadrature, GridPosterior, ParameterGrid
from cuesearch_modeling.models.fit import Fit, GridFit, NotApplicableError
from cuesearch_modeling.models.stopping import STOP_SLIP, ChoiceBySum, StopMixed
from cuesearch_modeling.models.tools import require_rule_inputs
from cuesearch_shared.protocol.schema import Stopping, Weights
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray
from cuesearch_shared.strategies.rules.choose import BY_WEIGHTED_SUM


class StopCriterion:
    """The rule says stop once the number of open cues reaches one of `counts`, or without those once the
    lead, as a share of the finite weights' sum, reaches a uniform threshold."""

    def __init__(self, task: Task, counts: Sequence[int] | None) -> None:
        cues = task.cues
        if counts is None:
            require_rule_inputs(cues, BY_WEIGHTED_SUM)
            if cues.total_weight == 0:
                raise NotApplicableError("no cue has a finite weight other than 0")
        elif not counts:
            raise NotApplicableError("a fixed count needs at least 3 cues")
        self.task, self.counts, self.name = task, counts, "count" if counts else "threshold"
        self.unit = 1.0 if counts or cues.weighting is Weights.BY_TRIAL else cues.total_weight
        self.unidentified = frozenset(["stop_slip", self.name] if task.stopping is Stopping.FORCED else [])

    def observations(self, trial: Trial) -> list[Observation]:
        """At each stop point, the level that was reached and whether the person stopped."""
        decisions = cue_decisions(self.task, trial)
        reached = (decisions.states.depth if self.counts else decisions.states.lead)[decisions.stop_points]
        return list(zip(reached.tolist(), decisions.stopped.tolist(), strict=True))

    def steps(self, points: Sequence[Observation]) -> tuple[Array, Array]:
        """The top and the prior of each stretch of levels within which the rule says the same."""
        if self.counts:
            return np.array(self.counts), np.full(len(self.counts), 1 / len(self.counts))
        tops = np.unique([1.0, *(level for level, _ in points if 0 < level < 1)])
        return tops, np.diff(tops, prepend=0.0)


def times_obeyed(points: Sequence[Observation], tops: Array) -> IndexArray:
    stops, continuations = (np.sort([level for level, did in points if did == want]) for want in (1, 0))
    return len(stops) - stops.searchsorted(tops) + continuations.searchsorted(tops)


class CriterionFit(Fit[Posterior]):
    """The choice, by the weighted sum, does not depend on the level, so the evidences add."""

    def __init__(self, task: Task, counts: Sequence[int] | None, gamma: float | None) -> None:
        self.criterion, self.choice = StopCriterion(task, counts), ChoiceBySum(task, gamma)
        self.unidentified = self.criterion.unidentified
        self._choices, self._quadrature = GridFit(self.choice), AdaptiveQuadrature([STOP_SLIP])
        self._points: list[Observation] = []

    def _observe(self, trial: Trial) -> None:
        self._points += self.criterion.observations(trial)
        self._choices.observe(trial)

    def _posterior(self) -> Posterior:
        (tops, prior), points = self.criterion.steps(self._points), len(self._points)
        # Steps that the person obeyed equally often are one kind.
        obeyed, kind = np.unique(times_obeyed(self._points, tops), return_inverse=True)

        def by_kind(grid: ParameterGrid) -> tuple[Array, Array]:
            """The log likelihood at each node: of each kind, and summed over the kinds."""
            miss = grid.axes[0].values / 2
            logs = np.multiply.outer(obeyed, np.log1p(-miss) - np.log(miss)) + points * np.log(miss)
            return logs, log_sum_exp(logs + np.log(np.bincount(kind, prior))[:, None], axis=0)

        stops = self._quadrature.integrate(
            [points], lambda on: GridPosterior.from_log_likelihood(on, by_kind(on)[1])
        )
        masses = (relative_masses(*by_kind(stops.grid)) @ stops.mass)[kind] * prior
        choices, level = self._choices.posterior(), {self.criterion.name: self._marginal(tops, masses)}
        return ComposedPosterior(
            stops.log_evidence + choices.log_evidence, lambda: level | stops.marginals() | choices.marginals()
        )

    def _marginal(self, tops: Array, masses: Array) -> Marginal:
        cdf, edges = np.append(0.0, np.cumsum(masses)), np.append(0.0, tops) * self.criterion.unit
        if self.criterion.counts:
            return Marginal(float(masses @ tops), edges[1:].repeat(2), cdf.repeat(2)[1:-1])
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
                self._priors[CriterionFit(task, counts, 0.5)] = 0.1
        self.unidentified = next(iter(self._priors)).unidentified

    def _observe(self, trial: Trial) -> None:
        for fit in self._priors:
            fit.observe(trial)

    def _posterior(self) -> Posterior:
        parts = [fit.posterior() for fit in self._priors]
        logs = np.log(list(self._priors.values())) + [part.log_evidence for part in parts]
        slip = Marginal.from_mixture(
            probabilities_from_logs(logs), [part.marginals()["stop_slip"] for part in parts]
        )
        log_evidence = float(log_sum_exp(logs)) - math.log(sum(self._priors.values()))
        return ComposedPosterior(log_evidence, lambda: {"stop_slip": slip})
