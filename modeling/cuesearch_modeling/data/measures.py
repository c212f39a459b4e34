"""Process measures of search. They use every opening, repeats included."""

import itertools
import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cuesearch_modeling.data.participant import Opening, Task, Trial


def opened_after_first(task: Task, trial: Trial) -> int | None:
    """How many cues were opened after the first that discriminated. None if none did."""
    searched = trial.searched or ()
    for place, cue in enumerate(searched):
        if task.cues.records[cue].differs(trial.item.values(cue)):
            return len(searched) - place - 1
    return None


def mean_payne_index(trials: Iterable[Trial]) -> float | None:
    """Over the trials that have an index, each counting once."""
    indexes = [Transitions.of(trial.openings or ()).payne_index for trial in trials]
    known = [index for index in indexes if index is not None]
    return statistics.fmean(known) if known else None


@dataclass(frozen=True)
class Transitions:
    """The steps from one opened cell to another. A diagonal step counts only toward `total`."""

    within_option: int
    within_cue: int
    total: int

    @classmethod
    def of(cls, openings: Sequence[Opening]) -> "Transitions":
        steps = [(a, b) for a, b in itertools.pairwise(openings) if (a.option, a.cue) != (b.option, b.cue)]
        return cls(
            sum(a.option == b.option for a, b in steps), sum(a.cue == b.cue for a, b in steps), len(steps)
        )

    @property
    def payne_index(self) -> float | None:
        """Payne (1976): -1 for search cue by cue, 1 for search option by option."""
        straight = self.within_option + self.within_cue
        return (self.within_option - self.within_cue) / straight if straight else None

    def strategy_measure(self, options: int, cues: int) -> float | None:
        """Böckenholt & Hynan (1994): the same contrast, less what random clicks give on such a board."""
        if not self.total:
            return None
        contrast = options * cues * (self.within_option - self.within_cue) / self.total
        spread = math.sqrt(options**2 * (cues - 1) + cues**2 * (options - 1))
        return math.sqrt(self.total) * (contrast - (cues - options)) / spread
