"""What a person can see of a board with any number of options. It is all that a rule may go by."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from cuesearch_shared.protocol.schema import ROUNDING, Item, Weights
from cuesearch_shared.strategies.cue_arrays import Array, Cues, Mask, Places, largest_of, shares_of
from cuesearch_shared.strategies.task_info import Scene

CLOSED = 10_000  # later than any click


class Personal(NamedTuple):
    """What rules take from the person. Where it is None, nothing is known of them yet."""

    habits: Array | None = None  # (memory, cue, cue): the log chance that the second comes before the first
    cutoffs: Array | None = None  # (1, cue)
    weights: Array | None = None  # (cue,)


_STRANGER = Personal()


class kept[T: np.ndarray]:  # noqa: N801
    """A view's array by moment that does not depend on the person, as a property or a function.

    It is worked out once, and a part of a view takes it from the whole if that has it.
    """

    def __init__(self, work: Callable[["View"], T]) -> None:
        self._work, self._name = work, work.__name__

    def __get__(self, view: "View", _: object = None) -> T:
        array: T | None = view.__dict__.get(self._name)
        if array is None:
            of_whole = view.known_of_whole.get(self._name)
            array = self._work(view) if of_whole is None else of_whole[view.place_in_whole]
            view.__dict__[self._name] = array
        return array

    __call__ = __get__


@dataclass(eq=False)
class View:
    """Many moments at once, such as those of one trial. Every array has the moment as its first axis.

    `boards` is (moment, option, cue). A box is what one click opens: a cue's row, or on a cell board one
    cell. `clicks` says how many boxes were open when each was opened, or is CLOSED. It has the shape of
    `boards` on a cell board, and else (moment, 1, cue). `weights` are the cues' where they change by trial.
    """

    scene: Scene
    boards: Array
    clicks: Places
    weights: Array | None = None
    personal: Personal = _STRANGER

    def __post_init__(self) -> None:
        self.cues = self.scene.cues
        self.options: int = self.boards.shape[1]
        self.has_cells: bool = self.clicks.shape[1] > 1
        self.boxes: int = self.clicks.shape[1] * self.clicks.shape[2]
        # Each is (moment or 1, cue): what ranks the cues, and the finite weights as shares of their total.
        self.importance = self.cues.importance[None] if self.weights is None else self.weights
        self.shares = self.cues.shares if self.weights is None else shares_of(self.weights)
        self.largest_share = self.cues.largest_share if self.weights is None else largest_of(self.shares)
        self.known_of_whole: dict[str, Any] = {}
        self.place_in_whole: Places | slice = slice(None)

    @classmethod
    def whole(
        cls, cues: Cues, boards: Array, rows: tuple[int, ...] | None = None, weights: Array | None = None
    ) -> "View":
        """A design's boards with every row open, as if from the most important cue down."""
        places = np.tile(np.argsort(cues.by_validity), (len(boards), 1))
        if weights is not None:
            places = np.lexsort((places, -weights)).argsort(axis=1)
        return cls(Scene(cues, boards, rows), boards, places[:, None], weights)

    @classmethod
    def of(cls, cues: Cues, items: Sequence[Item], rows: tuple[int, ...] | None = None) -> "View":
        weights = None
        if cues.weighting is Weights.BY_TRIAL:
            weights = np.array([item.weights or cues.weights for item in items], dtype=float)
        return cls.whole(cues, cues.boards(items), rows, weights)

    def at(self, moments: Places | slice) -> "View":
        weights = None if self.weights is None else self.weights[moments]
        part = View(self.scene, self.boards[moments], self.clicks[moments], weights, self.personal)
        part.known_of_whole, part.place_in_whole = self.__dict__, moments
        return part

    def of_someone(self, personal: Personal) -> "View":
        view = object.__new__(View)
        view.__dict__.update(self.__dict__, personal=personal)
        return view

    def in_cells(self) -> "View":
        """The same whole boards, opened cell by cell from the left."""
        return replace(self, clicks=self.clicks * self.options + np.arange(self.options)[:, None])

    def along(self, boxes: Sequence[int]) -> "View":
        """Each board before the first of these clicks, and after each. A cell is option · cues + cue."""
        moments = len(boxes) + 1
        numbers = click_numbers(boxes, self.boxes).reshape(self.clicks.shape[1:])
        of_a_board = np.where(numbers < np.arange(moments)[:, None, None], numbers, CLOSED)
        clicks = np.concatenate([of_a_board] * len(self.boards))
        boards = self.boards.repeat(moments, axis=0)
        weights = None if self.weights is None else self.weights.repeat(moments, axis=0)
        return View(self.scene, boards, clicks, weights, self.personal)

    @property
    def cutoffs(self) -> Array:
        levels, own = self.scene.cutoffs, self.personal.cutoffs
        return levels if own is None else np.concatenate([levels[:-1], own])

    @kept
    def open(self) -> Mask:
        return self.clicks < CLOSED

    @kept
    def complete(self) -> Mask:
        """(moment, cue): open for every option."""
        return np.asarray(self.open.all(axis=1)) if self.has_cells else self.open[:, 0]

    @kept
    def depth(self) -> Places:
        """How many cues are complete."""
        return np.asarray(self.complete.sum(axis=1))

    @kept
    def opened(self) -> Places:
        """How many boxes are open."""
        return np.asarray(self.open.sum(axis=(1, 2))) if self.has_cells else self.depth

    @kept
    def latest(self) -> Mask:
        """The box that was opened last."""
        return np.asarray(self.clicks == self.opened[:, None, None] - 1)

    @kept
    def _values(self) -> Array:
        """A closed cell counts at its cue's mean."""
        return np.where(self.open, self.boards, self.scene.means)

    @kept
    def worth(self) -> Array:
        """(moment, option, cue), from 0 for a cue's worst value to 1 for its best."""
        return np.asarray((self._values - self.cues.worst) * self.cues.scale)

    @kept
    def turned(self) -> Array:
        """(moment, option, cue) in the cues' own units, with more being better."""
        return np.asarray(self._values * self.cues.direction)

    @kept
    def best(self) -> Mask:
        """(moment, option, cue): no other option is better on this cue, beyond its tolerance."""
        return np.asarray(self.turned >= self.turned.max(axis=1, keepdims=True) - self.cues.tolerance)

    @kept
    def differs(self) -> Mask:
        """(moment, cue): as far as it is open, it discriminates."""
        return np.asarray(~self.best.all(axis=1))

    @kept
    def discriminated(self) -> Mask:
        """Some complete cue discriminates."""
        return np.asarray((self.differs & self.complete).any(axis=1))

    @kept
    def votes(self) -> Places:
        """(moment, option): for how many of the discriminating cues it is among the best."""
        return np.asarray((self.best & self.differs[:, None]).sum(axis=2))

    @kept
    def sums(self) -> Array:
        """(moment, option): the weighted sum less the leader's, as a share of the total finite weight."""
        sums = np.vecdot(self.worth, self.shares[:, None])
        if self.cues.has_decisive:
            sums = np.where(behind(self.worth @ self.cues.decisive) < 0, -np.inf, sums)
        return behind(sums)

    @property
    def finite_sums(self) -> Array:
        """The same, with an option that an infinite weight has beaten merely behind all the others."""
        return np.maximum(self.sums, -2)

    @kept
    def lead(self) -> Array:
        """How far the leader's weighted sum is ahead of the next."""
        return _lead_of(self.sums)

    @kept
    def lead_in_votes(self) -> Array:
        return _lead_of(self.votes)

    @kept
    def finished_at(self) -> Places:
        """(moment, cue): its latest click."""
        return np.asarray((self.clicks * self.open).max(axis=1)) if self.has_cells else self.clicks[:, 0]


def click_numbers(boxes: Sequence[int], count: int) -> Places:
    """For each of `count` boxes, how many were open when it was opened."""
    numbers = [CLOSED] * count
    for number, box in enumerate(boxes):
        numbers[box] = number
    return np.array(numbers)


def behind(sums: Array | Places) -> Array:
    """Each sum less the largest, along the last axis. Rounding restores ties that floating point broke."""
    return np.asarray(np.rint((sums - sums.max(axis=-1, keepdims=True)) / ROUNDING) * ROUNDING)


def _lead_of(scores: Array | Places) -> Array:
    ranked = np.sort(scores)
    return np.asarray(ranked[..., -1] - ranked[..., -2])
