"""A habit that follows one of the rankings counts as that."""

from typing import NamedTuple

import numpy as np

from cuesearch_shared.strategies.cue_arrays import Array, Mask

# The order of two cues matters if they have met on over this share of the trials: the first if searches
# usually get that far, and else the second.
_NOW_AND_THEN, _OFTEN = 1 / 25, 1 / 3
_FIRST_TRIALS = 15  # in these, a ranking is followed only once all its usual pairs have met
_CONFIRMING_MEETINGS = 1.5
# A habit can learn any order, and so would explain a switch away. So a trial on which it follows a ranking
# counts against an order of one's own: by the second factor once the whole ranking has been confirmed.
_IF_FOLLOWED, _IF_CONFIRMED = 0.9, 0.4


class HabitMatch(NamedTuple):
    """The place of the ranking that is followed, if any, and the trial's weight as an order of one's own."""

    ranking: int | None = None
    personal_order_weight: float = 1.0


class HabitMatcher:
    """`rankings` are scores, (ranking, cue), and searches usually end within `depth` cues.

    Two cues meet when one is opened while the other is closed.
    """

    def __init__(self, rankings: Array, depth: int) -> None:
        is_above = rankings[:, :, None] > rankings[:, None]
        is_reached = is_above.sum(axis=1) < depth
        pairs = (len(rankings), rankings.shape[1] ** 2)
        self._is_usual = (is_above & is_reached[:, :, None]).reshape(pairs)
        self._min_share = np.select(
            [self._is_usual, is_above.reshape(pairs)], [_NOW_AND_THEN, _OFTEN], np.inf
        )
        self._meetings, self._trials = np.zeros(pairs[1]), 0

    def observe(self, put_first: Mask, counts: Array) -> list[HabitMatch]:
        """For each memory of the habit's `counts`, which include this trial's `put_first`."""
        self._trials += 1
        self._meetings += (put_first | put_first.T).ravel()
        matters = self._meetings > self._min_share * self._trials  # (ranking, pair)
        before = counts.reshape(len(counts), -1)
        after = counts.swapaxes(1, 2).reshape(before.shape)
        is_broken = (after > before).dot(matters.T)  # (memory, ranking)
        if self._trials <= _FIRST_TRIALS:
            is_broken |= self._is_usual.dot(self._meetings == 0)
        is_in_doubt = self._is_usual.dot(before[0] - after[0] < _CONFIRMING_MEETINGS).tolist()
        labels = []
        for broken in is_broken.tolist():
            if all(broken):
                labels.append(HabitMatch())
            else:
                ranking = broken.index(False)
                labels.append(HabitMatch(ranking, _IF_FOLLOWED if is_in_doubt[ranking] else _IF_CONFIRMED))
        return labels
