"""Recognizing a habit that follows one of the fixed rankings, and so counts as that ranking.

Two cues meet on a trial if one is opened while the other is closed.
"""

from typing import NamedTuple

import numpy as np

from cuesearch_shared.strategies.cue_arrays import Array, Mask

# The order of two cues matters if they have met on more than a share of the trials: the first share if
# searches usually get that far, and otherwise the second.
_MIN_SHARE_IF_USUAL, _MIN_SHARE_IF_UNUSUAL = 1 / 25, 1 / 3
_FIRST_TRIALS = 15  # in these, a ranking is followed only once all its usual pairs have met
_CONFIRMING_MEETINGS = 1.5  # a pair is confirmed once its right order leads by this count
# A habit can learn any order, and so would explain a switch away. So a trial on which it follows a ranking
# counts against a personal order by a factor, which is the second once the whole ranking is confirmed.
_WEIGHT_IF_FOLLOWED, _WEIGHT_IF_CONFIRMED = 0.9, 0.4


class HabitMatch(NamedTuple):
    """The index of the ranking that a habit follows, if any, and the trial's weight as a personal order."""

    ranking: int | None = None
    personal_order_weight: float = 1.0


class HabitMatcher:
    """Finds the first fixed ranking that a person's habit does not contradict.

    `rankings` are scores, shape (ranking, cue), and searches usually end within `depth` cues.
    """

    def __init__(self, rankings: Array, depth: int) -> None:
        is_above = rankings[:, :, None] > rankings[:, None]
        is_reached = is_above.sum(axis=1) < depth
        n_rankings, n_pairs = len(rankings), rankings.shape[1] ** 2
        # A usual pair is one that the ranking orders, and whose first cue is within the usual depth.
        self._is_usual = (is_above & is_reached[:, :, None]).reshape(n_rankings, n_pairs)
        is_ordered = is_above.reshape(n_rankings, n_pairs)
        self._min_share = np.select(
            [self._is_usual, is_ordered], [_MIN_SHARE_IF_USUAL, _MIN_SHARE_IF_UNUSUAL], np.inf
        )
        self._meetings = np.zeros(n_pairs)
        self._trials = 0

    def observe(self, precedence: Mask, counts: Array) -> list[HabitMatch]:
        """Return a match for each retention of a habit whose `counts` include this trial's `precedence`."""
        self._trials += 1
        self._meetings += (precedence | precedence.T).ravel()
        matters = self._meetings > self._min_share * self._trials  # (ranking, pair)
        in_order = counts.reshape(len(counts), -1)
        in_reverse = counts.swapaxes(1, 2).reshape(in_order.shape)
        is_contradicted = (in_reverse > in_order).dot(matters.T)  # (retention, ranking)
        if self._trials <= _FIRST_TRIALS:
            is_contradicted |= self._is_usual.dot(self._meetings == 0)
        is_unconfirmed = self._is_usual.dot(in_order[0] - in_reverse[0] < _CONFIRMING_MEETINGS).tolist()
        matches = []
        for contradicted in is_contradicted.tolist():
            if all(contradicted):
                matches.append(HabitMatch())
            else:
                ranking = contradicted.index(False)
                weight = _WEIGHT_IF_FOLLOWED if is_unconfirmed[ranking] else _WEIGHT_IF_CONFIRMED
                matches.append(HabitMatch(ranking, weight))
        return matches
