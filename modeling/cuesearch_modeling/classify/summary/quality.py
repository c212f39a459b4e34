"""Signs that a participant is not doing the task, which no model of the task would notice."""

import numpy as np

from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_modeling.data.quality_checks import RunningShare, is_blind
from cuesearch_shared.protocol.schema import OPTIONS
from cuesearch_shared.strategies.built_in import TAKE_THE_BEST, WEIGHTED_ADDITIVE

ENOUGH_TRIALS = 10  # no flag is raised on fewer
# The shares of the trials from which each flag is raised.
BLIND_SHARE = 0.5
ONE_SIDE_SHARE = 0.9
AGAINST_THE_CUES_SHARE = 0.75  # for "one side", of the trials on which the cues speak against that side
FAST_SHARE = 0.25
TIMEOUT_SHARE = 0.2
# Faster than anyone can see a board and react, and then look at each cue that they open.
FASTEST_SECONDS = 0.3
FASTEST_SECONDS_PER_CUE = 0.15


class QualityMonitor:
    """Counts the signs of inattention in a participant's trials, and raises flags.

    Attributes:
        right: the share of right answers.
        blind: the share of trials that ended in a choice with no discriminating cue open.
    """

    def __init__(self, task: Task) -> None:
        self._task = task
        self.right, self.blind, self._fast = RunningShare(), RunningShare(), RunningShare()
        self._timed_out = RunningShare()
        ttb, wadd = (np.array(task.predictions(strategy)) for strategy in (TAKE_THE_BEST, WEIGHTED_ADDITIVE))
        self._rejected = (ttb + wadd == 0).tolist()  # by item and option: neither strategy would choose it
        self._chosen = {side: RunningShare() for side in OPTIONS[: task.n_options]}
        self._against_the_cues = {side: RunningShare() for side in OPTIONS[: task.n_options]}

    def observe(self, *trials: Trial) -> None:
        for trial in trials:
            self.right.add(trial.right)
            self.blind.add(is_blind(self._task, trial))
            self._timed_out.add(trial.choice is None)
            if trial.choice is not None:
                self._add_choice(trial)

    def _add_choice(self, trial: Trial) -> None:
        if (seconds := trial.seconds_without_waits) is not None:
            fastest_seconds = FASTEST_SECONDS + FASTEST_SECONDS_PER_CUE * (trial.n_searched or 0)
            self._fast.add(seconds < fastest_seconds)
        rejected = self._rejected[self._task.item_index(trial.item)]
        for option, side in enumerate(self._chosen):
            self._chosen[side].add(trial.choice == side)
            # Where a design puts the better option on one side, keeping to that side is no fault.
            if rejected[option]:
                self._against_the_cues[side].add(trial.choice == side)

    def flags(self) -> dict[str, str]:
        """Return a sentence for each flag that is raised, by the flag's short name."""
        flags = {}
        if _reaches(self.blind, BLIND_SHARE):
            flags["blind"] = (
                f"{self.blind.value:.0%} of the trials ended in a choice with no discriminating cue open."
            )
        for side, chosen in self._chosen.items():
            if _reaches(chosen, ONE_SIDE_SHARE) and _reaches(
                self._against_the_cues[side], AGAINST_THE_CUES_SHARE
            ):
                flags["one side"] = f"{chosen.value:.0%} of the choices were {side}, whatever the cues said."
        # Long searches time out, which leaves the hasty ones. So timeouts count as not fast.
        if _reaches(self._fast, FAST_SHARE, self._timed_out.yes):
            flags["fast"] = f"{self._fast.value:.0%} of the choices came implausibly fast."
        if _reaches(self._timed_out, TIMEOUT_SHARE):
            flags["timeouts"] = (
                f"{self._timed_out.value:.0%} of the trials timed out. Accuracy does not count those trials."
            )
        return flags


def _reaches(share: RunningShare, limit: float, n_further: int = 0) -> bool:
    """Return whether a share rests on enough trials, and is at least `limit` with `n_further` that say no."""
    return share.known >= ENOUGH_TRIALS and share.yes >= limit * (share.known + n_further)
