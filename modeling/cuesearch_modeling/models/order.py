"""Models of the order of clicks: the best-ranked closed cue or, with probability `order_slip`, any."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_modeling.inference.likelihood import Observation, Tensor
from cuesearch_modeling.inference.posterior import Rate
from cuesearch_modeling.models.fit import Model, NotApplicableError
from cuesearch_shared.cues import Array, Cues, best_among

ORDER_SLIP = Rate("order_slip")


def free_clicks(searched: tuple[int, ...] | None, cues: int) -> tuple[int, ...]:
    """The clicks that were a choice: opening the last closed cue is none."""
    return (searched or ())[: cues - 1]


def screen_scores(task: Task) -> Array:
    if task.rows is None:
        raise NotApplicableError("the order of the rows on the screen is not known")
    return -np.argsort(task.rows).astype(float)


def _closed(clicks: tuple[int, ...], cues: int) -> NDArray[np.bool_]:
    """Shape (click, cue): which cues were still closed at each click."""
    opened_at = np.full(cues, cues)
    opened_at[list(clicks)] = range(len(clicks))
    return opened_at >= np.arange(len(clicks))[:, None]


class FixedOrder(Model):
    """One ranking on every trial. An observation is a click's probability under it, and by chance."""

    def __init__(self, scores: Array, *, always_slips: bool = False) -> None:
        self.scores = scores
        self._scores: list[float] = scores.tolist()
        self.rates = (Rate("order_slip", 1.0, 1.0) if always_slips else ORDER_SLIP,)
        if not always_slips and np.ptp(scores) == 0:
            self.cannot_tell = frozenset({"order_slip"})

    def observations(self, trial: Trial) -> Iterable[Observation]:
        closed = sorted(self._scores)
        for cue in free_clicks(trial.searched, len(closed)):
            score = self._scores[cue]
            yield (score == closed[-1]) / closed.count(closed[-1]), 1 / len(closed)
            closed.remove(score)

    def probability(self, rates: Mapping[str, Tensor], observation: Sequence[Tensor]) -> Tensor:
        return (1 - rates["order_slip"]) * observation[0] + rates["order_slip"] * observation[1]


class WeightedOrder(Model):
    """For each trial: by validity with probability `phi_w`, and otherwise by w·v + (1−w)·d with one w.

    A trial's n clicks have probability Σ c_j (1−slip)^j slip^(n−j). An observation is n, the c_j by
    validity, and the c_j averaged over w.
    """

    def __init__(self, task: Task) -> None:
        self._cues = task.cues
        self.rates = (Rate("phi_w"), ORDER_SLIP)
        validity, (_, scores) = task.cues.validity, task.cues.stretches
        if (np.sign(scores[:, :, None] - scores[:, None]) == np.sign(validity[:, None] - validity)).all():
            self.cannot_tell = frozenset({"phi_w"})

    def observations(self, trial: Trial) -> Iterable[Observation]:
        clicks = free_clicks(trial.searched, len(self._cues))
        return (_click_polynomials(self._cues, clicks),) if clicks else ()

    def by_class(self, slip: Tensor, observation: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """The probability of the clicks by validity, and by a weighted order."""
        count, odds = len(self._cues), (1 - slip) / slip
        by_validity = weighted = 0.0
        for power in reversed(range(count)):
            by_validity = by_validity * odds + observation[1 + power]
            weighted = weighted * odds + observation[1 + count + power]
        all_slips = slip ** observation[0]
        return by_validity * all_slips, weighted * all_slips

    def probability(self, rates: Mapping[str, Tensor], observation: Sequence[Tensor]) -> Tensor:
        by_validity, weighted = self.by_class(rates["order_slip"], observation)
        return rates["phi_w"] * by_validity + (1 - rates["phi_w"]) * weighted

    def degrees(self, observation: Observation) -> Sequence[float]:
        return not self.cannot_tell, observation[0]


@lru_cache(maxsize=4096)
def _click_polynomials(cues: Cues, clicks: tuple[int, ...]) -> Observation:
    lengths, scores = cues.stretches
    rankings = np.vstack([cues.validity, scores])
    steps = np.arange(len(clicks))
    by_rule = best_among(rankings[:, None, :], _closed(clicks, len(cues)))[:, steps, clicks]
    coefficients = np.zeros((len(rankings), len(cues)))
    coefficients[:, 0] = 1
    for step in range(len(clicks)):
        followed = coefficients[:, :-1] * by_rule[:, step, None]
        coefficients /= len(cues) - step
        coefficients[:, 1:] += followed
    return (float(len(clicks)), *coefficients[0].tolist(), *(lengths @ coefficients[1:]).tolist())
