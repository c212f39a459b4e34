"""Measures that are worked out from trials. The export, the report and `measures` all take them from here."""

import itertools
import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cuesearch_modeling.data.conduct import RunningShare, is_blind
from cuesearch_modeling.data.participant import CellOpening, Participant, Task, Trial


def cells_opened(trial: Trial) -> int | None:
    """The number of different cells that were opened. None unless the board opens single cells."""
    return None if trial.first_openings is None else len(trial.first_openings)


def search_depth(task: Task, trial: Trial) -> float | None:
    """The share of the board that was opened: of its cells on a cell board, and otherwise of its cues."""
    if (cells := cells_opened(trial)) is not None:
        return cells / (task.n_options * len(task.cues))
    return None if trial.n_searched is None else trial.n_searched / len(task.cues)


def payne_index(trial: Trial) -> float | None:
    """The direction of search by Payne's index, from every opening of a cell, repeats included."""
    return CellTransitions.from_openings(trial.openings or ()).payne_index


def strategy_measure(task: Task, trial: Trial) -> float | None:
    """The direction of search by Böckenholt and Hynan's measure, from the same openings."""
    return CellTransitions.from_openings(trial.openings or ()).strategy_measure(
        task.n_options, len(task.cues)
    )


def opened_after_first(task: Task, trial: Trial) -> int | None:
    """How many cues were opened after the first that discriminated. None if none did."""
    searched = trial.searched or ()
    for place, cue in enumerate(searched):
        if task.cues.definitions[cue].differs(trial.item.values(cue)):
            return len(searched) - place - 1
    return None


def mean_payne_index(trials: Iterable[Trial]) -> float | None:
    """Over the trials that have an index, each counting once."""
    return _mean_of_known(map(payne_index, trials))


def session_summary(person: Participant) -> dict[str, float | None]:
    """One number of each kind for a person's whole session, by its column in an export."""
    task, trials = person.task, person.history
    seconds = [trial.response_seconds for trial in trials if trial.response_seconds is not None]
    summary = {
        "trials": len(trials),
        "timeouts": sum(trial.choice is None for trial in trials),
        "accuracy": RunningShare(*(trial.right for trial in trials)).value,
        "median_seconds": round(statistics.median(seconds), 7) if seconds else None,
        "mean_searched": _mean_of_known(trial.n_searched for trial in trials),
        "mean_after_first": _mean_of_known(opened_after_first(task, trial) for trial in trials),
        "blind_share": RunningShare(*(is_blind(task, trial) for trial in trials)).value,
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
    """The steps from one opened cell to another. A diagonal step counts only toward `total`."""

    within_option: int
    within_cue: int
    total: int

    @classmethod
    def from_openings(cls, openings: Sequence[CellOpening]) -> "CellTransitions":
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
