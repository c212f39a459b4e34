"""The candidates from which items are selected: sets of a table's objects, or sets of cue patterns.

A cue pattern is a made-up option, with one of a few levels on each cue.
"""

import itertools
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cuesearch_shared import limits
from cuesearch_shared.loading.cue_tables.cue_table import CueTable, StatedCue
from cuesearch_shared.loading.cue_tables.object_table import read_objects
from cuesearch_shared.protocol.schema import OPTIONS, Item

# With more possible items than this, a random sample stands in. It holds solutions enough, and the solver
# would be slow on all of them.
_MAX_OBJECT_SETS = 20_000
_MAX_PATTERN_SETS = 4_096
_DRAWS_PER_ITEM = 20  # of patterns, if that makes a larger sample
_TINY = 1e-12  # keeps sums of probabilities above 0


@dataclass(frozen=True)
class Candidates:
    """The items that may be selected.

    Attributes:
        complete: whether they are all possible items, and not a random sample.
        objects: the names of all objects in the table. It is empty for cue patterns.
    """

    items: list[Item]
    complete: bool
    objects: tuple[str, ...] = ()

    @property
    def noun(self) -> str:
        """What messages call the items, which is also the name of the option that sets their number."""
        return "pairs" if self.items and len(self.items[0].options) == 2 else "items"


def candidates_from_objects(
    path: Path, table: CueTable, criterion: str | None, option_count: int, rng: np.random.Generator
) -> Candidates:
    """Return the sets of `option_count` different objects from a table that has one object in each row.

    If a `criterion` column is named, the object that is highest in it is the right answer, and a set in which
    two share the highest value is left out.
    """
    objects = read_objects(path, table, fewest=option_count, most=limits.MAX_OBJECTS, criterion=criterion)
    names = sorted(objects)  # so that the order of the rows does not matter
    complete = math.comb(len(names), option_count) <= _MAX_OBJECT_SETS
    if complete:
        index_sets = rng.permutation(np.array(list(itertools.combinations(range(len(names)), option_count))))
    else:
        draws = [rng.choice(len(names), option_count, replace=False) for _ in range(_MAX_OBJECT_SETS)]
        index_sets = np.sort(draws)  # within each set, so that a set that was drawn twice is recognized
    name_sets = dict.fromkeys(tuple(names[index] for index in indexes) for indexes in index_sets.tolist())
    items = []
    for option_names in name_sets:
        correct = None
        if criterion:
            criteria = [objects[name].criterion for name in option_names]
            if criteria.count(max(criteria)) > 1:
                continue
            correct = OPTIONS[criteria.index(max(criteria))]
        options = tuple(objects[name].cue_values for name in option_names)
        items.append(Item(name="", options=options, correct=correct, names=option_names))
    return Candidates(items, complete, tuple(names))


def candidates_from_patterns(
    table: CueTable, item_count: int, option_count: int, rng: np.random.Generator, *, has_answers: bool
) -> Candidates:
    """Return sets of `option_count` cue patterns, enough to select `item_count` items from.

    In a pattern each cue has its worse or its better value, or any of its words. If the task `has_answers`,
    any pattern of a set may be the right one. The right pattern is always option A, so a set is a candidate
    once with each of its patterns in that place.
    """
    levels_by_cue = [_pattern_levels(stated) for stated in table.stated]
    for stated, levels in zip(table.stated, levels_by_cue, strict=True):
        if stated.cue.cutoff is not None and not min(levels) <= stated.cue.cutoff <= max(levels):
            message = (
                "made-up options have either the lowest or the highest value of this cue. Give those in the "
                "columns minimum and maximum, on either side of the cutoff. For values in between, list your "
                "own options in a table, and give it as --objects"
            )
            table.reader.add_problem(message, stated.row, "cutoff")
    table.reader.raise_problems()

    complete = math.prod(map(len, levels_by_cue)) ** option_count <= _MAX_PATTERN_SETS
    if complete:
        patterns = list(itertools.product(*(range(len(levels)) for levels in levels_by_cue)))
        level_indexes = rng.permutation(np.array(list(itertools.product(patterns, repeat=option_count))))
    else:
        sample_size = max(_MAX_PATTERN_SETS, _DRAWS_PER_ITEM * item_count)
        level_indexes = _draw_level_indexes(table, sample_size, option_count, rng)
    items: dict[object, Item] = {}
    for pattern_set in level_indexes.tolist():
        options = tuple(
            tuple(levels[index] for levels, index in zip(levels_by_cue, pattern, strict=True))
            for pattern in pattern_set
        )
        # Sets that differ only in the order of their options are one candidate.
        right_option = options[0] if has_answers else None
        identity = (right_option, *sorted(options))
        items.setdefault(identity, Item(name="", options=options, correct="A" if has_answers else None))
    return Candidates(list(items.values()), complete)


def _pattern_levels(stated: StatedCue) -> list[float]:
    """Return the values that a cue takes in patterns, from the worst to the best."""
    if stated.cue.levels:
        values = [float(index) for index in range(len(stated.cue.levels))]
    else:
        low = 0.0 if "minimum" in stated.blank else stated.cue.minimum
        high = low + 1 if "maximum" in stated.blank else stated.cue.maximum
        values = [low, high]
    return values[::-1] if stated.cue.lower_is_better else values


def _draw_level_indexes(
    table: CueTable, count: int, option_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw `count` items from a world in which the cues have their stated statistics.

    Returns indexes into each cue's `_pattern_levels`, with shape (item, option, cue). Option 0 is the right
    one. Cues are independent, and so are the other options once the right one's level is known.
    """
    indexes = np.empty((count, option_count, len(table.stated)), dtype=int)
    for cue_index, stated in enumerate(table.stated):
        joint = _joint_level_probabilities(stated)
        right_levels = rng.choice(len(joint), count, p=joint.sum(axis=1) / joint.sum())
        # Each other option's level is drawn by inverting its distribution function, given the right one's.
        cumulative = joint.cumsum(axis=1) / joint.sum(axis=1, keepdims=True)
        thresholds = cumulative[right_levels, None, :-1]  # (item, 1, level)
        uniform = rng.random((count, option_count - 1, 1))
        indexes[:, 0, cue_index] = right_levels
        indexes[:, 1:, cue_index] = (uniform > thresholds).sum(axis=2)
    return indexes


def _joint_level_probabilities(stated: StatedCue) -> np.ndarray:
    """Return a joint distribution of two options' levels that gives a cue its stated statistics.

    The shape is (level of the right option, level of another option). Blank statistics are those of chance.
    """
    level_count = len(_pattern_levels(stated))
    validity = 0.5 if stated.cue.validity is None else stated.cue.validity
    discrimination = 1 - 1 / level_count if "discrimination" in stated.blank else stated.cue.discrimination
    if level_count == 2:
        # A cue that rarely differs is rarely present: with a base rate p it differs on 2p(1-p) of all pairs.
        base_rate = (1 - math.sqrt(max(1 - 2 * discrimination, 0))) / 2
        marginal = np.array([1 - base_rate, base_rate])
    else:
        marginal = np.ones(level_count)
    independent = np.outer(marginal, marginal) + _TINY

    # The right option is better, worse or equal. Each case gets its share, spread as under independence.
    right_is_better = np.tri(level_count, k=-1)
    cases = [
        (discrimination * validity, right_is_better),
        (discrimination * (1 - validity), right_is_better.T),
        (1 - discrimination, np.eye(level_count)),
    ]
    joint = np.zeros((level_count, level_count))
    for share, mask in cases:
        joint += share * independent * mask / (independent * mask).sum()
    return joint + _TINY
