"""What a person can see of a board with any number of options. It is all that a rule may go by."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from cuesearch_shared.protocol.schema import ROUNDING_TOLERANCE, Item, Weights
from cuesearch_shared.strategies.cue_arrays import (
    Array,
    CueArrays,
    IndexArray,
    Mask,
    largest_magnitude,
    relative_to_total,
)
from cuesearch_shared.strategies.task_info import TaskInfo

CLOSED = 10_000  # later than any click


class PersonalParameters(NamedTuple):
    """What rules take from the person. Where it is None, nothing is known of them yet."""

    habits: Array | None = None  # (memory, cue, cue): the log chance that the second comes before the first
    cutoffs: Array | None = None  # (1, cue)
    weights: Array | None = None  # (cue,)


_NOTHING_LEARNED = PersonalParameters()


class cached_by_moment[T: np.ndarray]:  # noqa: N801
    """A view's array by moment that does not depend on the person, as a property or a function.

    It is worked out once, and a part of a view takes it from the whole if that has it.
    """

    def __init__(self, work: Callable[["BoardStates"], T]) -> None:
        self._work, self._name = work, work.__name__

    def __get__(self, view: "BoardStates", _: object = None) -> T:
        array: T | None = view.__dict__.get(self._name)
        if array is None:
            of_whole = view.parent_cache.get(self._name)
            array = self._work(view) if of_whole is None else of_whole[view.index_in_parent]
            view.__dict__[self._name] = array
        return array

    __call__ = __get__


@dataclass(eq=False)
class BoardStates:
    """Many moments at once, such as those of one trial. Every array has the moment as its first axis.

    `boards` is (moment, option, cue). A box is what one click opens: a cue's row, or on a cell board one
    cell. `clicks` says how many boxes were open when each was opened, or is CLOSED. It has the shape of
    `boards` on a cell board, and else (moment, 1, cue). `weights` are the cues' where they change by trial.
    """

    task_info: TaskInfo
    values: Array
    click_numbers: IndexArray
    weights: Array | None = None
    personal: PersonalParameters = _NOTHING_LEARNED

    def __post_init__(self) -> None:
        self.cues = self.task_info.cues
        self.n_options: int = self.values.shape[1]
        self.has_cells: bool = self.click_numbers.shape[1] > 1
        self.n_boxes: int = self.click_numbers.shape[1] * self.click_numbers.shape[2]
        # Each is (moment or 1, cue): what ranks the cues, and the finite weights as shares of their total.
        self.importance = self.cues.importance[None] if self.weights is None else self.weights
        self.relative_weights = (
            self.cues.relative_weights if self.weights is None else relative_to_total(self.weights)
        )
        self.largest_relative_weight = (
            self.cues.largest_relative_weight
            if self.weights is None
            else largest_magnitude(self.relative_weights)
        )
        self.parent_cache: dict[str, Any] = {}
        self.index_in_parent: IndexArray | slice = slice(None)

    @classmethod
    def from_values(
        cls, cues: CueArrays, values: Array, rows: tuple[int, ...] | None = None, weights: Array | None = None
    ) -> "BoardStates":
        """A design's boards with every row open, as if from the most important cue down."""
        places = np.tile(np.argsort(cues.by_validity), (len(values), 1))
        if weights is not None:
            places = np.lexsort((places, -weights)).argsort(axis=1)
        return cls(TaskInfo(cues, values, rows), values, places[:, None], weights)

    @classmethod
    def from_items(
        cls, cues: CueArrays, items: Sequence[Item], rows: tuple[int, ...] | None = None
    ) -> "BoardStates":
        weights = None
        if cues.weighting is Weights.BY_TRIAL:
            weights = np.array([item.weights or cues.weights for item in items], dtype=float)
        return cls.from_values(cues, cues.item_values(items), rows, weights)

    def select(self, moments: IndexArray | slice) -> "BoardStates":
        weights = None if self.weights is None else self.weights[moments]
        part = BoardStates(
            self.task_info, self.values[moments], self.click_numbers[moments], weights, self.personal
        )
        part.parent_cache, part.index_in_parent = self.__dict__, moments
        return part

    def for_person(self, personal: PersonalParameters) -> "BoardStates":
        view = object.__new__(BoardStates)
        view.__dict__.update(self.__dict__, personal=personal)
        return view

    def as_cell_boards(self) -> "BoardStates":
        """The same whole boards, opened cell by cell from the left."""
        return replace(
            self, click_numbers=self.click_numbers * self.n_options + np.arange(self.n_options)[:, None]
        )

    def replay_clicks(self, boxes: Sequence[int]) -> "BoardStates":
        """Each board before the first of these clicks, and after each. A cell is option · cues + cue."""
        moments = len(boxes) + 1
        numbers = number_clicks(boxes, self.n_boxes).reshape(self.click_numbers.shape[1:])
        of_a_board = np.where(numbers < np.arange(moments)[:, None, None], numbers, CLOSED)
        clicks = np.concatenate([of_a_board] * len(self.values))
        boards = self.values.repeat(moments, axis=0)
        weights = None if self.weights is None else self.weights.repeat(moments, axis=0)
        return BoardStates(self.task_info, boards, clicks, weights, self.personal)

    @property
    def cutoffs(self) -> Array:
        levels, own = self.task_info.cutoffs, self.personal.cutoffs
        return levels if own is None else np.concatenate([levels[:-1], own])

    @cached_by_moment
    def is_open(self) -> Mask:
        return self.click_numbers < CLOSED

    @cached_by_moment
    def is_complete(self) -> Mask:
        """(moment, cue): open for every option."""
        return np.asarray(self.is_open.all(axis=1)) if self.has_cells else self.is_open[:, 0]

    @cached_by_moment
    def depth(self) -> IndexArray:
        """How many cues are complete."""
        return np.asarray(self.is_complete.sum(axis=1))

    @cached_by_moment
    def n_open(self) -> IndexArray:
        """How many boxes are open."""
        return np.asarray(self.is_open.sum(axis=(1, 2))) if self.has_cells else self.depth

    @cached_by_moment
    def is_latest(self) -> Mask:
        """The box that was opened last."""
        return np.asarray(self.click_numbers == self.n_open[:, None, None] - 1)

    @cached_by_moment
    def _filled_values(self) -> Array:
        """A closed cell counts at its cue's mean."""
        return np.where(self.is_open, self.values, self.task_info.means)

    @cached_by_moment
    def normalized_values(self) -> Array:
        """(moment, option, cue), from 0 for a cue's worst value to 1 for its best."""
        return np.asarray((self._filled_values - self.cues.worst) * self.cues.scale)

    @cached_by_moment
    def signed_values(self) -> Array:
        """(moment, option, cue) in the cues' own units, with more being better."""
        return np.asarray(self._filled_values * self.cues.direction)

    @cached_by_moment
    def is_best(self) -> Mask:
        """(moment, option, cue): no other option is better on this cue, beyond its tolerance."""
        return np.asarray(
            self.signed_values >= self.signed_values.max(axis=1, keepdims=True) - self.cues.tolerance
        )

    @cached_by_moment
    def discriminates(self) -> Mask:
        """(moment, cue): as far as it is open, it discriminates."""
        return np.asarray(~self.is_best.all(axis=1))

    @cached_by_moment
    def has_found_difference(self) -> Mask:
        """Some complete cue discriminates."""
        return np.asarray((self.discriminates & self.is_complete).any(axis=1))

    @cached_by_moment
    def votes(self) -> IndexArray:
        """(moment, option): for how many of the discriminating cues it is among the best."""
        return np.asarray((self.is_best & self.discriminates[:, None]).sum(axis=2))

    @cached_by_moment
    def relative_sums(self) -> Array:
        """(moment, option): the weighted sum less the leader's, as a share of the total finite weight."""
        sums = np.vecdot(self.normalized_values, self.relative_weights[:, None])
        if self.cues.has_infinite_weight:
            sums = np.where(
                relative_to_leader(self.normalized_values @ self.cues.infinite_weight_signs) < 0,
                -np.inf,
                sums,
            )
        return relative_to_leader(sums)

    @property
    def finite_relative_sums(self) -> Array:
        """The same, with an option that an infinite weight has beaten merely behind all the others."""
        return np.maximum(self.relative_sums, -2)

    @cached_by_moment
    def lead(self) -> Array:
        """How far the leader's weighted sum is ahead of the next."""
        return _lead_over_second(self.relative_sums)

    @cached_by_moment
    def lead_in_votes(self) -> Array:
        return _lead_over_second(self.votes)

    @cached_by_moment
    def last_click_on_cue(self) -> IndexArray:
        """(moment, cue): its latest click."""
        return (
            np.asarray((self.click_numbers * self.is_open).max(axis=1))
            if self.has_cells
            else self.click_numbers[:, 0]
        )


def number_clicks(boxes: Sequence[int], count: int) -> IndexArray:
    """For each of `count` boxes, how many were open when it was opened."""
    numbers = [CLOSED] * count
    for number, box in enumerate(boxes):
        numbers[box] = number
    return np.array(numbers)


def relative_to_leader(sums: Array | IndexArray) -> Array:
    """Each sum less the largest, along the last axis. Rounding restores ties that floating point broke."""
    return np.asarray(
        np.rint((sums - sums.max(axis=-1, keepdims=True)) / ROUNDING_TOLERANCE) * ROUNDING_TOLERANCE
    )


def _lead_over_second(scores: Array | IndexArray) -> Array:
    ranked = np.sort(scores)
    return np.asarray(ranked[..., -1] - ranked[..., -2])
