"""Any study's trials, cut into blocks of one length."""

from collections.abc import Sequence
from dataclasses import replace

from cuesearch_modeling.data.columns import ColumnValue
from cuesearch_modeling.data.participant import Participant
from cuesearch_shared.errors import CuesearchError, listed
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.warnings import warn

_SPARSE = 2  # numbers for each trial


def cut_into_blocks(people: Sequence[Participant], length: int) -> list[Participant]:
    """With a column `block` that counts from 1."""
    if length != int(length) or length < 1:
        raise CuesearchError(f"A block has a whole number of trials, at least 1, and not {length}.")
    if any("block" in trial.columns for person in people for trial in person.history):
        warn(f"`block` now stands for blocks of {length} trials, and not for the data's own blocks.")
    numberings = {kind: _numbering(people, kind) for kind in {person.kind for person in people}}
    cut, short = [], []
    for person in people:
        places = _places(person, numberings[person.kind])
        blocks = {place // length: ColumnValue.from_plain(place // length + 1) for place in places}
        history = {
            trial.number: replace(trial, columns={**trial.columns, "block": blocks[place // length]})
            for trial, place in zip(person.history, places, strict=True)
        }
        trials = tuple(history[trial.number] for trial in person.trials)
        cut.append(replace(person, trials=trials, history=tuple(history.values())))
        if len(places) < len(blocks) * length:
            short.append(person.id)
    if short:
        whose = "" if len(short) == len(people) else f" for {listed(short)}"
        warn(f"Not every block has {length} trials{whose}.")
    return cut


def _numbering(people: Sequence[Participant], kind: SessionKind) -> set[int] | None:
    """The trial numbers that these people share. None if they run on from person to person.

    Pilots and excluded people have no say in the blocks of those who count.
    """
    people = [person for person in people if person.history and person.kind is kind]
    people = [person for person in people if not person.excluded] or people
    lowest = min((person.history[0].number for person in people), default=1)
    end_of_first = max((p.history[-1].number for p in people if p.history[0].number == lowest), default=1)
    starts_later = sum(person.history[0].number > end_of_first for person in people)
    if 2 * starts_later >= len(people):
        return None
    return {trial.number for person in people for trial in person.history}


def _places(person: Participant, numbering: set[int] | None) -> Sequence[int]:
    """From 0. A trial that was dropped from a table leaves its gap, so that later ones keep their block.

    Numbers that leap, as in 101, 102, 201, are no places, unless other people have those in between.
    """
    numbers = [trial.number for trial in person.history]
    if numbering is None or not numbers:
        return range(len(numbers))
    first, last = min(numbers[0], *numbering), numbers[-1]
    in_use = {number for number in numbering if number <= last}.union(numbers)
    if last - first >= _SPARSE * len(in_use):
        return range(len(numbers))
    return [number - first for number in numbers]
