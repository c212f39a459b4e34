"""The exemplar model of Juslin et al. (2003), as in Appendix B of Scheibehenne et al. (2013)."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_modeling.inference.likelihood import Observation, Tensor
from cuesearch_modeling.inference.posterior import Parameter
from cuesearch_modeling.models.fit import Model, NotApplicableError


class Exemplar(Model):
    """Each earlier trial with feedback votes for its right answer, with weight `s` to the power of the
    number of cues on which it differs from the present pair.

    A trial is stored with its mirror image, since otherwise sides would matter. An observation counts the
    memories at each distance that vote for the option chosen, and then those that vote against it.
    """

    def __init__(self, task: Task, history: Sequence[Trial]) -> None:
        if task.n_options > 2:
            raise NotApplicableError("it remembers pairs, so it needs two options")
        remembered = [trial for trial in history if trial.feedback]
        if history and not remembered:
            raise NotApplicableError("it learns from feedback, and no trial has any (the column `correct`)")
        self._distances = len(task.cues) + 1
        self._numbers = np.array([trial.number for trial in remembered])
        sides = [(t.item.a, t.item.b) if t.item.correct == "A" else (t.item.b, t.item.a) for t in remembered]
        self._right_then_wrong = np.reshape(sides, (len(remembered), 2, len(task.cues)))
        # The likelihood is a ratio of polynomials, so no number of nodes is exact.
        self.parameters = (Parameter("s", min_nodes=96),)

    def observations(self, trial: Trial) -> Iterable[Observation]:
        if trial.choice is None:
            return ()
        memory = self._right_then_wrong[: np.searchsorted(self._numbers, trial.number)]
        chosen_first = np.array([trial.item.a, trial.item.b])[:: 1 if trial.choice == "A" else -1]
        distances = np.array(
            [(memory != probe).any(axis=1).sum(axis=1) for probe in (chosen_first, chosen_first[::-1])]
        )
        if not len(memory):
            distances = np.zeros((2, 1), dtype=int)  # one vote each way
        # Only ratios matter, and counting from the nearest memory keeps them finite as s nears 0.
        votes = [np.bincount(side - distances.min(), minlength=self._distances) for side in distances]
        return (tuple(np.concatenate(votes).astype(float).tolist()),)

    def probability(self, rates: Mapping[str, Tensor], observation: Sequence[Tensor]) -> Tensor:
        in_favour = against = 0.0
        for distance in reversed(range(self._distances)):
            in_favour = in_favour * rates["s"] + observation[distance]
            against = against * rates["s"] + observation[self._distances + distance]
        return in_favour / (in_favour + against)

    def degrees(self, observation: Observation) -> Sequence[float]:
        return (self._distances,)
