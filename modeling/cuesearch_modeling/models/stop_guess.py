"""`stop:guess`: the search ends by any of the stopping rules, or at once, and the choice is at random."""

import math
from contextlib import suppress

import numpy as np

from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_modeling.inference.posterior import (
    ComposedPosterior,
    Marginal,
    Posterior,
    log_sum_exp,
    probabilities,
)
from cuesearch_modeling.models.fit import Fit, GridFit, NotApplicableError
from cuesearch_modeling.models.stop_levels import CountFit, LevelFit, ThresholdFit
from cuesearch_modeling.models.stopping import StopMixed

# The prior over a guesser's ways of stopping.
AT_ONCE = "at once"
STOP_PRIOR = {"first": 0.3, "all": 0.3, "mixed": 0.1, "threshold": 0.1, "count": 0.1, AT_ONCE: 0.1}
PHI_A_OF_RULE = {"first": 1.0, "all": 0.0, "mixed": None}


class GuessFit(Fit[Posterior]):
    def __init__(self, task: Task) -> None:
        self.mixtures = {
            rule: GridFit(StopMixed(task, phi_a=phi_a, guessing=True))
            for rule, phi_a in PHI_A_OF_RULE.items()
        }
        self.levels: dict[str, LevelFit] = {AT_ONCE: CountFit(task, range(1))}
        with suppress(NotApplicableError):
            self.levels["count"] = CountFit(task)
        with suppress(NotApplicableError):
            self.levels["threshold"] = ThresholdFit(task)
        self.cannot_tell = self.mixtures["first"].cannot_tell
        self._log_coin_flips = 0.0

    def _observe(self, trial: Trial) -> None:
        self._log_coin_flips += math.log(0.5) * (trial.choice is not None)
        for fit in (*self.mixtures.values(), *self.levels.values()):
            fit.observe(trial)

    def log_masses(self) -> dict[str, float]:
        """For each rule, its prior times the probability of the data. They sum to the evidence."""
        evidence = {rule: fit.posterior().log_evidence for rule, fit in self.mixtures.items()}
        evidence |= {
            rule: f.posterior().log_evidence + self._log_coin_flips for rule, f in self.levels.items()
        }
        prior = {rule: STOP_PRIOR[rule] for rule in evidence}
        return {rule: evidence[rule] + math.log(prior[rule] / sum(prior.values())) for rule in evidence}

    def _posterior(self) -> Posterior:
        log_masses = np.array(list(self.log_masses().values()))
        parts = [fit.posterior() for fit in (*self.mixtures.values(), *self.levels.values())]

        def marginals() -> dict[str, Marginal]:
            slips = [part.marginals()["stop_slip"] for part in parts]
            return {"stop_slip": Marginal.blend(probabilities(log_masses), slips)}

        return ComposedPosterior(float(log_sum_exp(log_masses)), marginals)
