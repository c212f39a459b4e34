"""The exemplar model of Juslin et al. (2003), as in Appendix B of Scheibehenne et al. (2013)."""

from collections.abc import Sequence

import numpy as np

from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_modeling.inference.likelihood import Observation, ParameterValues, Tensor
from cuesearch_modeling.inference.posterior import Parameter
from cuesearch_modeling.models.fit import Model, NotApplicableError
from cuesearch_shared.protocol.schema import Item, Side
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray


class Exemplar(Model):
    """A choice by similarity to remembered pairs.

    Each earlier trial with feedback votes for its right answer with the weight `s`^k. The distance k is the
    number of cues on which it differs from the present pair. A choice's probability is its share of the
    votes. A trial is stored with its mirror image, since otherwise sides would matter.

    An observation counts the exemplars at each distance that vote for the option chosen, and then those at
    each distance that vote against it.
    """

    def __init__(self, task: Task, history: Sequence[Trial]) -> None:
        """`history` has all of the person's trials, also those that are remembered and not scored."""
        if task.n_options > 2:
            raise NotApplicableError("it remembers pairs, so it needs two options")
        remembered = [trial for trial in history if trial.feedback]
        if history and not remembered:
            has_answers = any(trial.item.correct for trial in history)
            cause = "no trial had feedback" if has_answers else "no trial has one (the column `correct`)"
            raise NotApplicableError(f"it learns from being told the right answer, and {cause}")
        if not task.is_order_known:
            raise NotApplicableError(
                "it learns from earlier trials, and their order is not known (the column `trial`)"
            )
        self._task = task
        self._n_distances = len(task.cues) + 1
        self._trial_numbers = np.array([trial.number for trial in remembered])
        # Shape (trial, option, cue), with the right option first.
        pairs = [_pair_starting_with(trial.item.correct, trial.item) for trial in remembered]
        self._exemplars = np.reshape(pairs, (len(remembered), 2, len(task.cues)))
        # The likelihood is a ratio of polynomials, so no number of nodes is exact.
        self.parameters = (Parameter("s", min_nodes=96),)

    def observations(self, trial: Trial) -> Sequence[Observation]:
        """Return the votes at each distance for the choice, then those against it. A timeout gives none."""
        if trial.choice is None or not self._task.can_fit_choice(trial):
            return ()
        earlier = self._exemplars[: np.searchsorted(self._trial_numbers, trial.number)]
        if len(earlier):
            pair = _pair_starting_with(trial.choice, trial.item)
            # An exemplar votes for the chosen option as it is stored, and against it when mirrored.
            mirrored_pair = pair[::-1]
            distances = np.array([_distances(earlier, pair), _distances(earlier, mirrored_pair)])
        else:
            distances = np.zeros((2, 1), dtype=int)  # one vote each way
        # Only ratios matter, and counting from the nearest exemplar keeps them finite as s nears 0.
        distances -= distances.min()
        votes = [np.bincount(one_way, minlength=self._n_distances) for one_way in distances]
        return (tuple(np.concatenate(votes).astype(float).tolist()),)

    def probability(self, values: ParameterValues, observation: Sequence[Tensor]) -> Tensor:
        in_favour = against = 0.0
        for distance in reversed(range(self._n_distances)):  # Σ count·s^distance, by Horner's rule
            in_favour = in_favour * values["s"] + observation[distance]
            against = against * values["s"] + observation[self._n_distances + distance]
        return in_favour / (in_favour + against)

    def degrees(self, observation: Observation) -> Sequence[float]:
        return (self._n_distances,)


def _pair_starting_with(side: Side | None, item: Item) -> Array:
    """Return the item's values, shape (option, cue), with the option on this side first."""
    return np.array([item.a, item.b] if side == "A" else [item.b, item.a])


def _distances(exemplars: Array, pair: Array) -> IndexArray:
    """Return, for each exemplar, the number of cues on which either option differs from that of the pair."""
    return np.asarray((exemplars != pair).any(axis=1).sum(axis=1))
