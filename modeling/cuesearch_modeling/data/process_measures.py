"""Measures of how people searched. The export, the report and `measures` all take them from here."""

import itertools
import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cuesearch_modeling.data.participant import CellOpening, Participant, Task, Trial
from cuesearch_modeling.data.quality_checks import accuracy, blind_share, median_response_seconds


def cells_opened(trial: Trial) -> int | None:
    """Return the number of different cells that were opened, or None unless the board opens single cells."""
    return None if trial.first_openings is None else len(trial.first_openings)


def cell_count(task: Task) -> int:
    """Return the number of cells that a cell board has. A cue that all options share is one cell."""
    n_shared = len(task.cues.shared)
    return task.n_options * (len(task.cues) - n_shared) + n_shared


def search_depth(task: Task, trial: Trial) -> float | None:
    """Return the share of the board that was opened: of its cells on a cell board, otherwise of its cues."""
    n_cells = cells_opened(trial)
    if n_cells is not None:
        return n_cells / cell_count(task)
    return None if trial.n_searched is None else trial.n_searched / len(task.cues)


def payne_index(trial: Trial) -> float | None:
    """Return the direction of search by Payne's index, from every opening of a cell, repeats included."""
    return CellTransitions.from_openings(trial.openings or ()).payne_index


def strategy_measure(task: Task, trial: Trial) -> float | None:
    """Return the direction of search by Böckenholt and Hynan's measure, from every opening of a cell."""
    transitions = CellTransitions.from_openings(trial.openings or ())
    return transitions.strategy_measure(task.n_options, len(task.cues) - len(task.cues.shared))


def opened_after_first(task: Task, trial: Trial) -> int | None:
    """Return how many cues were opened after the first that discriminated, or None if none did."""
    searched = trial.searched or ()
    for n_opened, cue in enumerate(searched, start=1):
        if task.discriminates(trial.item, cue):
            return len(searched) - n_opened
    return None


def mean_payne_index(trials: Iterable[Trial]) -> float | None:
    """Return the mean over the trials that have an index, each counting once."""
    return _mean_of_known(map(payne_index, trials))


def session_summary(person: Participant) -> dict[str, float | None]:
    """Return the measures of a person's whole session, by their columns in an export."""
    task, trials = person.task, person.history
    median_seconds = median_response_seconds(trials)
    summary = {
        "trials": len(trials),
        "timeouts": sum(trial.choice is None for trial in trials),
        "accuracy": accuracy(trials),
        "median_seconds": None if median_seconds is None else round(median_seconds, 7),
        "mean_searched": _mean_of_known(trial.n_searched for trial in trials),
        "mean_after_first": _mean_of_known(opened_after_first(task, trial) for trial in trials),
        "blind_share": blind_share(task, trials),
    }
    if task.is_cell_board:
        summary["mean_cells"] = _mean_of_known(map(cells_opened, trials))
        summary["mean_payne_index"] = mean_payne_index(trials)
    return summary


def _mean_of_known(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.fmean(known) if known else None


@dataclass(frozen=True)
class CellTransitions:
    """Counts of the steps from one opened cell to another.

    A shared probability belongs to no option, so its openings are passed over.

    Attributes:
        within_option: steps to another cue of the same option.
        within_cue: steps to another option on the same cue.
        total: all steps, the diagonal ones too. Opening the same cell again is no step.
    """

    within_option: int
    within_cue: int
    total: int

    @classmethod
    def from_openings(cls, openings: Sequence[CellOpening]) -> "CellTransitions":
        steps = [
            (start, end)
            for start, end in itertools.pairwise(opening for opening in openings if not opening.is_shared)
            if (start.option, start.cue) != (end.option, end.cue)
        ]
        return cls(
            within_option=sum(start.option == end.option for start, end in steps),
            within_cue=sum(start.cue == end.cue for start, end in steps),
            total=len(steps),
        )

    @property
    def payne_index(self) -> float | None:
        """The index of Payne (1976): -1 for search cue by cue, 1 for search option by option."""
        straight_steps = self.within_option + self.within_cue
        return (self.within_option - self.within_cue) / straight_steps if straight_steps else None

    def strategy_measure(self, n_options: int, n_cues: int) -> float | None:
        """Return the measure of Böckenholt & Hynan (1994) on a board with this many options and cues.

        It is the contrast of Payne's index, standardised against what random clicks give on such a board.
        """
        if not self.total:
            return None
        contrast = n_options * n_cues * (self.within_option - self.within_cue) / self.total
        spread = math.sqrt(n_options**2 * (n_cues - 1) + n_cues**2 * (n_options - 1))
        return math.sqrt(self.total) * (contrast - (n_cues - n_options)) / spread
