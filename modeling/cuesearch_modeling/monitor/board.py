"""The information board at one moment of a trial, from a log or from a row of a trials table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from msgspec import Struct

from cuesearch_modeling.data.participant import Participant, Task, Trial
from cuesearch_shared.protocol import Item, Reveal, Side
from cuesearch_shared.texts import Texts
from cuesearch_shared.trial import Opening, TrialState


class Cell(Struct, frozen=True):
    """`click` counts from 1, and is None on a board that is open from the start."""

    value: str
    click: int | None


class Row(Struct, frozen=True):
    """A closed cell is None."""

    cue: str
    validity: float | None
    discrimination: float
    cells: list[Cell | None]


class Board(Struct, frozen=True, kw_only=True):
    """Unless `search_known`, the data do not say which cells were seen, and every cell has its value."""

    title: str
    options: list[str]
    rows: list[Row]
    clicks: int
    search_known: bool
    choice: Side | None
    outcome: str
    note: str


@dataclass(frozen=True, kw_only=True)
class Moment:
    """`openings` is None where everything is open. `seconds` is since the board appeared, where known."""

    title: str
    item: Item
    openings: tuple[Opening, ...] | None
    finished: bool
    choice: Side | None
    seconds: float | None
    n_searched: int | None = None

    @classmethod
    def of_state(cls, trial: TrialState) -> "Moment":
        return cls(
            title=f"{'Practice' if trial.block.practice else 'Trial'} {trial.number}",
            item=trial.item,
            finished=trial.finished,
            choice=trial.choice,
            openings=None if trial.protocol.board.reveal is Reveal.OPEN else tuple(trial.openings),
            seconds=trial.response_seconds,
        )

    @classmethod
    def of_row(cls, trial: Trial) -> "Moment":
        cues = trial.searched
        return cls(
            title=f"Trial {trial.number}",
            item=trial.item,
            finished=True,
            choice=trial.choice,
            openings=None if cues is None else tuple(Opening(cue, None, None, 0.0) for cue in cues),
            n_searched=trial.n_searched,
            seconds=trial.response_seconds,
        )

    def click_by_click(self) -> Iterator["Moment"]:
        """The trial up to this moment: as it began, after each click, and as it ended."""
        start = replace(self, finished=False, choice=None, seconds=0.0)
        yield replace(start, openings=None if self.openings is None else ())
        for clicks, opening in enumerate(openings := self.openings or (), start=1):
            yield replace(start, openings=openings[:clicks], seconds=opening.seconds)
        if self.finished:
            yield self


def board(person: Participant, moment: Moment) -> Board:
    task, item = person.task, moment.item
    protocol = person.session.protocol if person.session else None
    text = protocol.text if protocol else Texts()
    named = protocol is not None and protocol.board.show_names
    clicks = {
        (opening.cue, side): click
        for click, opening in enumerate(moment.openings or (), start=1)
        for side in ([opening.side] if opening.side else item.sides)
    }
    search_known = protocol is not None or moment.openings is not None
    rows = []
    for index in task.rows or task.cues.by_validity:
        cue = task.cues.records[index]
        cells = [
            Cell(cue.words(values[index], text), clicks.get((index, side)))
            if moment.openings is None or (index, side) in clicks
            else None
            for side, values in zip(item.sides, item.options, strict=True)
        ]
        rows.append(Row(cue.label, cue.validity, cue.discrimination, cells))
    return Board(
        title=moment.title,
        options=[(named and item.name_of(0)) or text.option_a, (named and item.name_of(1)) or text.option_b],
        rows=rows,
        clicks=len(moment.openings or ()),
        search_known=search_known,
        choice=moment.choice,
        outcome=_outcome(moment),
        note=_note(task, moment, search_known=search_known),
    )


def _outcome(moment: Moment) -> str:
    if not moment.finished:
        return "deciding"
    if moment.choice is None:
        return "timed out"
    correct = moment.item.correct
    mark = "" if correct is None else ", right" if moment.choice == correct else ", wrong"
    return f"chose {moment.choice}{mark}" + (f", in {moment.seconds:.1f} s" if moment.seconds else "")


def _note(task: Task, moment: Moment, *, search_known: bool) -> str:
    unknown = "Which cues were looked at is not known."
    if moment.n_searched is not None:
        unknown = f"Cues opened: {moment.n_searched}. Which ones is not known."
    notes = {
        "The order of the rows on the screen is not known.": task.rows is None,
        unknown: not search_known,
        "Validities are hidden from the participant.": not task.validities_shown,
    }
    return " ".join(note for note, applies in notes.items() if applies)
