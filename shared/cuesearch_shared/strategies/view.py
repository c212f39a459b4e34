"""What a person can see of a board with any number of options. It is all that a rule may go by."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cuesearch_shared.cues import Array, Cues, Mask, Places, best_among
from cuesearch_shared.protocol import ROUNDING, Item, Weights

CLOSED = 10_000  # later than any click
_CUTOFF_QUANTILES = np.array([0.5, 0.12, 0.3, 0.7, 0.88])

# Given a view and the cues to pick from, (..., moment, cue), each cue's share: (order, ..., moment, cue).
type Pick = Callable[["View", Mask], Array]


@dataclass(frozen=True, eq=False)
class Scene:
    """What stays the same all session. `rows` are the cues from the top of the screen down, and `design`
    has the values of all its items, shape (item, option, cue). Unless `places_matter`, no rule may go by
    which option is called A.
    """

    cues: Cues
    design: Array
    rows: tuple[int, ...] | None = None
    places_matter: bool = True

    @cached_property
    def means(self) -> Array:
        return np.asarray(self.design.mean(axis=(0, 1)) if len(self.design) else self.cues.worst)

    def cutoffs_at(self, shares: Array) -> Array:
        """(share, cue), turned so that more is better: the cutoff that is stated, or else the value that far
        up among those that the cue takes.
        """
        turned = (self.design * self.cues.direction).reshape(-1, len(self.cues))
        # Every value passes the lowest, so that is no cutoff.
        values = [np.unique(each)[-max(len(set(each)) - 1, 1) :] for each in turned.T]
        levels = np.array([each[(shares * len(each)).astype(int)] for each in values]).T
        return np.where(np.isnan(self.cues.cutoff), levels, self.cues.cutoff * self.cues.direction)

    @cached_property
    def cutoffs(self) -> Array:
        """(level, cue): middling ones, then laxer and stricter, and last a place for a person's own."""
        levels = list(dict.fromkeys(map(tuple, self.cutoffs_at(_CUTOFF_QUANTILES).tolist())))
        return np.array(levels + levels[:1] * (len(levels) > 1))


def once[T: np.ndarray](work: Callable[["View"], T], axis: int = 0) -> Callable[["View"], T]:
    """Work it out once for a view, unless the view is a part of one that has it. `axis` is the moments'."""
    name = work.__name__

    def known(view: "View") -> Any:
        held = vars(view)
        if name not in held and "_whole" in held and (whole := known(held["_whole"])) is not None:
            held[name] = whole[:, held["_moments"]] if axis else whole[held["_moments"]]
        return held.get(name)

    def worked_out(view: "View") -> T:
        value: T = known(view)
        return vars(view).setdefault(name, work(view)) if value is None else value

    return worked_out


def _by_moment[T: np.ndarray](work: Callable[["View"], T]) -> cached_property[T]:
    return cached_property(once(work))


@dataclass(frozen=True, eq=False)
class View:
    """Many moments at once, such as those of one trial. Every array has the moment as its first axis.

    `boards` is (moment, option, cue). A box is what one click opens: a cue's row, or on a cell board one
    cell. `clicks` says how many boxes were open when each was opened, or is CLOSED. It has the shape of
    `boards` on a cell board, and else (moment, 1, cue). `weights` are the cues' where they change by trial,
    and `habits` is (memory, cue, cue): how often the person has put one cue before the other.
    """

    scene: Scene
    boards: Array
    clicks: Places
    weights: Array | None = None
    habits: Array | None = None
    own_cutoffs: Array | None = None

    @classmethod
    def whole(
        cls, cues: Cues, boards: Array, rows: tuple[int, ...] | None = None, weights: Array | None = None
    ) -> "View":
        """A design's boards with every row open, as if from the most important cue down."""
        places = np.argsort(cues.by_validity)
        order = np.lexsort(
            np.broadcast_arrays(places, np.zeros((len(boards), 1)) if weights is None else -weights)
        )
        return cls(Scene(cues, boards, rows), boards, order.argsort(axis=1)[:, None], weights)

    @classmethod
    def of(cls, cues: Cues, items: Sequence[Item], rows: tuple[int, ...] | None = None) -> "View":
        by_trial = cues.weighting is Weights.BY_TRIAL
        weights = (
            np.array([item.weights or cues.weights for item in items], dtype=float) if by_trial else None
        )
        return cls.whole(cues, cues.boards(items), rows, weights)

    def at(self, moments: Places | slice) -> "View":
        weights = None if self.weights is None else self.weights[moments]
        part = View(
            self.scene, self.boards[moments], self.clicks[moments], weights, self.habits, self.own_cutoffs
        )
        vars(part).update(_whole=self, _moments=moments)
        return part

    def of_someone(self, habits: Array, own_cutoffs: Array | None = None) -> "View":
        view = View(self.scene, self.boards, self.clicks, self.weights, habits, own_cutoffs)
        if own_cutoffs is self.own_cutoffs:  # nothing that is kept depends on habits
            vars(view).update(_whole=self, _moments=slice(None))
        return view

    def in_cells(self) -> "View":
        """The same whole boards, opened cell by cell from the left."""
        options = self.boards.shape[1]
        return replace(self, clicks=self.clicks * options + np.arange(options)[:, None])

    def along(self, boxes: Sequence[int]) -> "View":
        """Each board before the first of these clicks, and after each. A cell is option · cues + cue."""
        moments, clicks = len(boxes) + 1, click_numbers(boxes, self.boxes).reshape(self.clicks.shape[1:])
        steps = np.where(clicks < np.arange(moments)[:, None, None], clicks, CLOSED)
        every = steps[None].repeat(len(self.boards), axis=0).reshape(-1, *clicks.shape)
        weights = None if self.weights is None else self.weights.repeat(moments, axis=0)
        return View(
            self.scene, self.boards.repeat(moments, axis=0), every, weights, self.habits, self.own_cutoffs
        )

    @property
    def cues(self) -> Cues:
        return self.scene.cues

    @property
    def has_cells(self) -> bool:
        return bool(self.clicks.shape[1] > 1)

    @property
    def boxes(self) -> int:
        return int(self.clicks.shape[1] * self.clicks.shape[2])

    @property
    def importance(self) -> Array:
        """What ranks the cues, shape (moment or 1, cue)."""
        return self.cues.importance[None] if self.weights is None else self.weights

    @property
    def cutoffs(self) -> Array:
        levels = self.scene.cutoffs
        return levels if self.own_cutoffs is None else np.concatenate([levels[:-1], self.own_cutoffs])

    @cached_property
    def shares(self) -> Array:
        """The finite weights as shares of their total, shape (moment or 1, cue)."""
        weights = self.cues.finite_weights[None] if self.weights is None else self.weights
        return np.asarray(weights / np.maximum(np.abs(weights).sum(axis=1, keepdims=True), 1e-300))

    @cached_property
    def largest_share(self) -> Array:
        return np.asarray(np.maximum(np.abs(self.shares).max(axis=1), ROUNDING))

    @_by_moment
    def open(self) -> Mask:
        return self.clicks < CLOSED

    @_by_moment
    def complete(self) -> Mask:
        """(moment, cue): open for every option."""
        return np.asarray(self.open.all(axis=1)) if self.has_cells else self.open[:, 0]

    @_by_moment
    def depth(self) -> Places:
        """How many cues are complete."""
        return np.asarray(self.complete.sum(axis=1))

    @_by_moment
    def opened(self) -> Places:
        """How many boxes are open."""
        return np.asarray(self.open.sum(axis=(1, 2))) if self.has_cells else self.depth

    @_by_moment
    def latest(self) -> Mask:
        """The box that was opened last."""
        return np.asarray(self.clicks == self.opened[:, None, None] - 1)

    @_by_moment
    def _values(self) -> Array:
        """A closed cell counts at its cue's mean."""
        return np.where(self.open, self.boards, self.scene.means)

    @_by_moment
    def worth(self) -> Array:
        """(moment, option, cue), from 0 for a cue's worst value to 1 for its best."""
        return np.asarray((self._values - self.cues.worst) * self.cues.scale)

    @_by_moment
    def turned(self) -> Array:
        """(moment, option, cue) in the cues' own units, with more being better."""
        return np.asarray(self._values * self.cues.direction)

    @_by_moment
    def best(self) -> Mask:
        """(moment, option, cue): no other option is better on this cue, beyond its tolerance."""
        return np.asarray(self.turned >= self.turned.max(axis=1, keepdims=True) - self.cues.tolerance)

    @_by_moment
    def differs(self) -> Mask:
        """(moment, cue): as far as it is open, it discriminates."""
        return np.asarray(~self.best.all(axis=1))

    @_by_moment
    def discriminated(self) -> Mask:
        """Some complete cue discriminates."""
        return np.asarray((self.differs & self.complete).any(axis=1))

    @_by_moment
    def votes(self) -> Places:
        """(moment, option): for how many of the discriminating cues it is among the best."""
        return np.asarray((self.best & self.differs[:, None]).sum(axis=2))

    @_by_moment
    def sums(self) -> Array:
        """(moment, option): the weighted sum less the leader's, as a share of the total finite weight."""
        sums = (self.worth @ self.shares[:, :, None])[:, :, 0]
        if self.cues.decisive.any():
            sums = np.where(behind(self.worth @ self.cues.decisive) < 0, -np.inf, sums)
        return behind(sums)

    @_by_moment
    def lead(self) -> Array:
        """How far the leader's weighted sum is ahead of the next."""
        return lead_of(self.sums)

    @_by_moment
    def by_one_reason(self) -> Array:
        """Who survives the open cues, taken from the first that was opened, from the last, from the most
        important and from the least. Shape (moment, 4, option).
        """

        def pick(view: View, among: Mask) -> Array:
            ranks = np.empty((4, *among.shape))
            ranks[1], ranks[2] = view.finished_at, view.importance
            ranks[::3] = -ranks[1:3]
            return best_among(ranks, among)

        return self.survivors(pick).swapaxes(0, 1)

    @property
    def by_first_reason(self) -> Array:
        return self.by_one_reason[:, 0]

    @_by_moment
    def running(self) -> Mask:
        """(moment, option): not yet beaten on a cue that is open for all that were still in the running."""
        if not self.has_cells:
            return self.by_first_reason > 0
        left, moments = np.ones(self.boards.shape[:2], dtype=bool), np.arange(len(self.boards))
        while True:
            kept, differs = self.best_of(left)
            usable = differs & self.is_open_for(left)
            if not usable.any():
                return left
            cue = np.where(usable, self.finished_at, CLOSED).argmin(axis=1)
            left = np.where(usable[moments, cue, None], kept[moments, :, cue], left)

    def best_of(self, left: Mask) -> tuple[Mask, Mask]:
        """`best` and `differs` among the options that are `left`, (moment, option)."""
        values = np.where(left[:, :, None], self.turned, -np.inf)
        kept = values >= values.max(axis=1, keepdims=True) - self.cues.tolerance
        return kept, np.asarray((kept != left[:, :, None]).any(axis=1))

    def is_open_for(self, left: Mask) -> Mask:
        """(moment, cue): for all the options that are `left`."""
        return np.asarray((self.open >= left[:, :, None]).all(axis=1))

    @_by_moment
    def finished_at(self) -> Places:
        """(moment, cue): its latest click."""
        return np.asarray((self.clicks * self.open).max(axis=1)) if self.has_cells else self.clicks[:, 0]

    def survivors(self, pick: Pick) -> Array:
        """The lexicographic rule: a cue keeps the options that are best on it, and then the next cue does.

        Gives each option's chance of being drawn from those that are left, shape (..., moment, option). Cues
        that are only partly open come last.
        """
        return _survivors(self, pick, None, np.arange(len(self.boards)))


def _survivors(view: View, pick: Pick, left: Mask | None, origins: Places) -> Array:
    """`left` are the options that earlier cues have kept, and `origins` the moments that they are of."""
    kept, differs = (view.best, view.differs) if left is None else view.best_of(left)
    usable, options = differs, kept.shape[1]
    if view.has_cells:
        known = differs & (view.complete if left is None else view.is_open_for(left))
        usable = np.where(known.any(axis=1, keepdims=True), known, differs)
    count, picked = kept.sum(axis=1), pick(view, usable)
    after = kept / count[:, None]
    if options == 2:
        return np.asarray((after @ picked[..., None])[..., 0])
    is_picked = picked.reshape(-1, *differs.shape).max(axis=0) > 1e-100
    tied = usable & is_picked & (count > 1) & (differs.sum(axis=1, keepdims=True) > 1)
    shares: Array = (after @ (picked * ~tied)[..., None])[..., 0]
    moment, cue = tied.nonzero()
    if len(moment):
        # Many cues leave the same options of a board, and what follows is worked out once.
        still = kept[moment, :, cue]
        keys = origins[moment] << options | still @ (1 << np.arange(options))
        _, first, same = np.unique(keys, return_index=True, return_inverse=True)
        later = _survivors(view.at(moment[first]), pick, still[first], origins[moment[first]])
        parts = picked[..., moment, cue, None] * later[..., same, :]
        np.add.at(shares.swapaxes(0, -2), moment, parts.swapaxes(0, -2))
    return shares


def click_numbers(boxes: Sequence[int], count: int) -> Places:
    """For each of `count` boxes, how many were open when it was opened."""
    numbers = {box: number for number, box in enumerate(boxes)}
    return np.array([numbers.get(box, CLOSED) for box in range(count)])


def behind(sums: Array | Places) -> Array:
    """Each sum less the largest, along the last axis. Rounding restores ties that floating point broke."""
    return np.asarray(np.rint((sums - sums.max(axis=-1, keepdims=True)) / ROUNDING) * ROUNDING)


def lead_of(scores: Array | Places) -> Array:
    ranked = np.sort(scores, axis=-1)
    return np.asarray(ranked[..., -1] - ranked[..., -2])
