"""What a person can see of a board with any number of options. It is all that a rule may go by."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cuesearch_shared.cues import Array, Cues, Mask, Places, best_among
from cuesearch_shared.protocol import ROUNDING

# Given a view and the cues to pick from at each moment, each cue's share in being picked.
type Pick = Callable[["View", Mask], Array]


@dataclass(frozen=True, eq=False)
class View:
    """Many moments at once, such as those of one trial. Every array has the moment as its first axis.

    `boards` is (moment, option, cue). `clicks` is (moment, cue): how many cues were open when this one was
    opened, or the number of cues if it is closed. `rows` are the cues from the top of the screen down, and
    `habits` is (memory, cue, cue): how often the person has put one cue before the other.
    """

    cues: Cues
    boards: Array
    clicks: Places
    rows: tuple[int, ...] | None = None
    habits: Array | None = None

    def along(self, searched: Sequence[int]) -> "View":
        """Each board before the first of these clicks, and after each of them."""
        count = len(self.cues)
        clicks = click_numbers(searched, count)
        steps = np.where(clicks < np.arange(len(searched) + 1)[:, None], clicks, count)
        boards = self.boards.repeat(len(steps), axis=0)
        return View(
            self.cues,
            boards,
            steps[None].repeat(len(self.boards), axis=0).reshape(-1, count),
            self.rows,
            self.habits,
        )

    def at(self, moments: Places | slice) -> "View":
        return View(self.cues, self.boards[moments], self.clicks[moments], self.rows, self.habits)

    def closed(self) -> "View":
        return replace(self, clicks=np.full_like(self.clicks, len(self.cues)))

    @classmethod
    def whole(cls, cues: Cues, boards: Array, rows: tuple[int, ...] | None = None) -> "View":
        """Boards with every cue open, as if by validity."""
        return cls(cues, boards, np.tile(np.argsort(cues.by_validity), (len(boards), 1)), rows)

    @cached_property
    def open(self) -> Mask:
        return self.clicks < len(self.cues)

    @cached_property
    def depth(self) -> Places:
        depth: Places = self.open.sum(axis=1)
        return depth

    @cached_property
    def worth(self) -> Array:
        """(moment, option, cue), from 0 for a cue's worst value to 1 for its best. A closed cue has ½."""
        return np.where(self.open[:, None], (self.boards - self.cues.worst) * self.cues.scale, 0.5)

    @cached_property
    def _turned(self) -> Array:
        turned: Array = self.boards * (self.open * self.cues.direction)[:, None]
        return turned

    def _best_on(self, running: Mask) -> Mask:
        """(moment, option, cue): of the options in the running, those that a cue would keep in it."""
        values = np.where(running[:, :, None], self._turned, -np.inf)
        best: Mask = values >= values.max(axis=1, keepdims=True) - self.cues.tolerance
        return best

    @cached_property
    def best(self) -> Mask:
        """(moment, option, cue): no other option is better on this cue, beyond its tolerance."""
        best: Mask = self._turned >= self._turned.max(axis=1, keepdims=True) - self.cues.tolerance
        return best

    @cached_property
    def differs(self) -> Mask:
        """(moment, cue): open, and discriminating."""
        return np.asarray(~self.best.all(axis=1))

    @cached_property
    def votes(self) -> Places:
        """(moment, option): for how many of the discriminating cues it is among the best."""
        votes: Places = (self.best & self.differs[:, None]).sum(axis=2)
        return votes

    @cached_property
    def sums(self) -> Array:
        """(moment, option): the weighted sum less the leader's, as a share of the total finite weight."""
        cues = self.cues
        sums = self.worth @ (cues.finite_weights / (cues.total_weight or 1.0))
        if cues.decisive.any():
            sums = np.where(behind(self.worth @ cues.decisive) < 0, -np.inf, sums)
        return behind(sums)

    @cached_property
    def lead(self) -> Array:
        """How far the leader's weighted sum is ahead of the next."""
        return lead_of(self.sums)

    @cached_property
    def by_one_reason(self) -> Array:
        """Who survives the open cues, taken from the first that was opened, from the last, from the most
        valid and from the least. Shape (4, moment, option).
        """

        def pick(view: View, among: Mask) -> Array:
            ranks = np.empty((4, *among.shape))
            ranks[1], ranks[2] = view.clicks, view.cues.validity
            ranks[::3] = -ranks[1:3]
            return best_among(ranks, among)

        return self.survivors(pick)

    @property
    def by_first_reason(self) -> Array:
        return np.asarray(self.by_one_reason[0])

    def survivors(self, pick: Pick, running: Mask | None = None) -> Array:
        """The lexicographic rule: a cue keeps the options that are best on it, and then the next cue does.

        Gives each option's chance of being drawn from those that are left, shape (..., moment, option).
        """
        kept = self.best if running is None else self._best_on(running)
        differs = self.differs if running is None else np.asarray((kept != running[:, :, None]).any(axis=1))
        left, picked = kept.sum(axis=1), pick(self, differs)
        after = kept / left[:, None]
        if kept.shape[1] == 2 or not (tied := differs & (left > 1)).any():
            return np.asarray((after * picked[..., None, :]).sum(axis=-1))
        moment, cue = np.nonzero(tied & (picked > 0).reshape(-1, *tied.shape).any(axis=0))
        settled = np.broadcast_to(after.swapaxes(1, 2), (*picked.shape, kept.shape[1])).copy()
        if len(moment):
            settled[..., moment, cue, :] = self.at(moment).survivors(pick, kept[moment, :, cue])
        return np.asarray((settled * picked[..., None]).sum(axis=-2))


def click_numbers(searched: Sequence[int], cues: int) -> Places:
    """For each cue, how many were open when it was opened, or the number of cues if it never was."""
    return np.array([searched.index(cue) if cue in searched else cues for cue in range(cues)])


def behind(sums: Array) -> Array:
    """Each sum less the largest, along the last axis. Rounding restores ties that floating point broke."""
    rounded: Array = np.rint((sums - sums.max(axis=-1, keepdims=True)) / ROUNDING) * ROUNDING
    return rounded


def lead_of(scores: Array | Places) -> Array:
    ranked = np.sort(scores, axis=-1)
    return np.asarray(ranked[..., -1] - ranked[..., -2])
