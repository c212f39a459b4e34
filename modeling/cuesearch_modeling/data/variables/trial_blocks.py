"""Cutting any study's trials into blocks of one length, for `--blocks-of`."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

from cuesearch_modeling.data.columns import ColumnValue
from cuesearch_modeling.data.participant import Participant
from cuesearch_shared.errors import CuesearchError, listed
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.warnings import warn

# Trial numbers are labels, and do not count trials, if their range is this many times the number in use.
_SPARSE_SPAN = 2

TRIAL_ORDER_ADVICE = "Number the trials in a column 'trial', and delete any column 'order_unknown'."


def cut_into_blocks(people: Sequence[Participant], length: int) -> list[Participant]:
    """Return the people with a column `block` on each trial, which counts from 1."""
    if length != int(length) or length < 1:
        raise CuesearchError(f"A block has a whole number of trials, at least 1, and not {length}.")
    if not all(person.task.is_order_known for person in people):
        raise CuesearchError(
            "Blocks need the order in which the trials were shown, and this table may have been sorted. "
            + TRIAL_ORDER_ADVICE
        )
    if any("block" in trial.columns for person in people for trial in person.history):
        warn(f"`block` now stands for blocks of {length} trials, and not for the data's own blocks.")
    kinds = {person.kind for person in people}
    numbers_by_kind = {kind: _shared_trial_numbers(people, kind) for kind in kinds}
    with_blocks, ids_with_short_block = [], []
    for person in people:
        block_numbers = [
            index // length + 1 for index in _trial_indexes(person, numbers_by_kind[person.kind])
        ]
        block_values = {number: ColumnValue.from_plain(number) for number in block_numbers}
        trials_by_number = {
            trial.number: replace(trial, columns={**trial.columns, "block": block_values[block_number]})
            for trial, block_number in zip(person.history, block_numbers, strict=True)
        }
        trials = tuple(trials_by_number[trial.number] for trial in person.trials)
        with_blocks.append(replace(person, trials=trials, history=tuple(trials_by_number.values())))
        if len(person.history) < len(block_values) * length:
            ids_with_short_block.append(person.id)
    if ids_with_short_block:
        for_whom = "" if len(ids_with_short_block) == len(people) else f" for {listed(ids_with_short_block)}"
        warn(f"Not every block has {length} trials{for_whom}.")
    return with_blocks


def _shared_trial_numbers(people: Sequence[Participant], kind: SessionKind) -> set[int] | None:
    """Return the trial numbers that the people of one kind use, or None if they run on from person to person.

    Pilots and excluded people have no say in the blocks of those who count.
    """
    people = [person for person in people if person.history and person.kind is kind]
    people = [person for person in people if not person.excluded] or people
    lowest_number = min((_numbers(person)[0] for person in people), default=1)
    first_people = [person for person in people if _numbers(person)[0] == lowest_number]
    last_number_of_first_people = max((_numbers(person)[-1] for person in first_people), default=1)
    n_starting_later = sum(_numbers(person)[0] > last_number_of_first_people for person in people)
    numbers_run_on = 2 * n_starting_later >= len(people)  # for half of the people or more
    if numbers_run_on:
        return None
    return {number for person in people for number in _numbers(person)}


def _trial_indexes(person: Participant, shared_numbers: set[int] | None) -> Sequence[int]:
    """Return each trial's index in the session, from 0.

    A trial that was dropped from a table leaves its gap, so that later ones keep their block. Numbers that
    leap, as in 101, 102, 201, leave no gaps, unless other people have the numbers in between.
    """
    numbers = _numbers(person)
    if shared_numbers is None or not numbers:
        return range(len(numbers))
    first, last = min(numbers[0], *shared_numbers), numbers[-1]
    in_use = {number for number in shared_numbers if number <= last}.union(numbers)
    if last - first >= _SPARSE_SPAN * len(in_use):
        return range(len(numbers))
    return [number - first for number in numbers]


def _numbers(person: Participant) -> list[int]:
    """Return the trials' numbers as they would be without training, whose length differs between people."""
    training_numbers = [trial.number for trial in person.training]
    return [trial.number - bisect_left(training_numbers, trial.number) for trial in person.history]
