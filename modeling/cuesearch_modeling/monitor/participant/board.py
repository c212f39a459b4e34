"""The information board at one moment, as the page draws it."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from cuesearch_modeling.data.participant import Participant, Task
from cuesearch_modeling.monitor.participant.moment import TrialMoment
from cuesearch_shared.protocol.schema import Board as Settings
from cuesearch_shared.protocol.schema import OptionsIn, Side, Weights
from cuesearch_shared.protocol.texts import Texts
from cuesearch_shared.session.trial_state import BoxOpening


class MonitorLabel(Struct, frozen=True):
    """What stands for an option, a cue or a value. `picture` is a digest, or empty."""

    words: str
    picture: str


class MonitorCell(Struct, frozen=True):
    """`clicks` are the openings that showed it, counted from 1. A board that starts open has none.

    `seconds` is how long the looks that have ended lasted in all, where that is known and says something.
    """

    value: MonitorLabel
    clicks: list[int]
    seconds: float | None


class MonitorCueRow(Struct, frozen=True):
    """One cue, whichever way the board lies. A cell that was never opened is None."""

    cue: MonitorLabel
    facts: list[str]
    cells: list[MonitorCell | None]


class MonitorBoard(Struct, frozen=True, kw_only=True):
    """Unless `search_known`, the data do not say which cells were seen, and every cell has its value.

    `facts` name those of each cue. `latest` is the opening that still lasts, and where the board `closes`,
    the only one on display.
    """

    title: str
    setting: list[str]
    options: list[MonitorLabel]
    options_in: OptionsIn
    facts: list[str]
    rows: list[MonitorCueRow]
    latest: int | None
    closes: bool
    search_known: bool
    choice: int | None
    outcome: str
    note: str


def monitor_board(person: Participant, moment: TrialMoment) -> MonitorBoard:
    task, item = person.task, moment.item
    protocol = person.session.protocol if person.session else None
    text, settings = (protocol.text, protocol.board) if protocol else (Texts(), Settings())
    search_known = protocol is not None or moment.openings is not None
    openings = (moment.openings or ())[: moment.clicks]
    clicks: dict[tuple[int, Side], list[int]] = defaultdict(list)
    for click, opening in enumerate(openings, start=1):
        for side in [opening.side] if opening.side else item.sides:
            clicks[opening.cue, side].append(click)
    # The time from one click to the next is no look at a box that stays open.
    timed = openings[: len(openings) - moment.looking] if settings.opening.closes or not protocol else ()
    facts, rows = _facts(task, moment), []
    for index in task.screen_order or task.cues.by_validity:
        cue = task.cues.definitions[index]
        cells = [
            MonitorCell(
                MonitorLabel(cue.value_text(value, text), cue.value_picture(value)), its, _seconds(its, timed)
            )
            if (its := clicks[index, side]) or moment.openings is None
            else None
            for side, value in zip(item.sides, item.values(index), strict=True)
        ]
        rows.append(
            MonitorCueRow(
                MonitorLabel(cue.label, cue.picture), [fact[index] for fact in facts.values()], cells
            )
        )
    return MonitorBoard(
        title=moment.title,
        setting=[f"{name}: {level}" for name, level in moment.setting.items()],
        options=[
            MonitorLabel(
                (settings.show_names and item.option_name(place)) or text.option_heading(side),
                item.option_picture(place),
            )
            for place, side in enumerate(item.sides)
        ],
        options_in=settings.options_in,
        facts=list(facts),
        rows=rows,
        latest=moment.clicks if moment.looking else None,
        closes=settings.opening.closes and moment.openings is not None,
        search_known=search_known,
        choice=None if moment.choice is None else item.sides.index(moment.choice),
        outcome=_outcome(moment),
        note=_note(task, moment, search_known=search_known),
    )


def _seconds(clicks: Sequence[int], timed: Sequence[BoxOpening]) -> float | None:
    durations = [timed[click - 1].duration_seconds for click in clicks if click <= len(timed)]
    return sum(filter(None, durations)) if durations and None not in durations else None


def _facts(task: Task, moment: TrialMoment) -> dict[str, list[str]]:
    """By heading, a number for each cue. A cost is one only where it can tell cues or trials apart."""
    cues, facts = task.cues, {}
    if cues.has_validities:
        facts["Valid."] = [f"{rate:.2f}" for rate in cues.validity]
        facts["Discr."] = [f"{rate:.2f}" for rate in cues.discrimination]
    stated: list[float] = cues.weights.tolist() if cues.weighting is Weights.COLUMN else []
    if weights := moment.item.weights or stated:
        facts["Weight"] = [f"{weight:.4g}" for weight in weights]
    if moment.costs and (moment.item.costs or len(set(moment.costs)) > 1):
        facts["Cost"] = [f"{cost:.4g}" for cost in moment.costs]
    return facts


def _outcome(moment: TrialMoment) -> str:
    if not moment.finished:
        return "deciding"
    if moment.choice is None:
        return "timed out"
    correct = moment.item.correct
    mark = "" if correct is None else ", right" if moment.choice == correct else ", wrong"
    return f"chose {moment.choice}{mark}" + (f", in {moment.seconds:.1f} s" if moment.seconds else "")


def _note(task: Task, moment: TrialMoment, *, search_known: bool) -> str:
    unknown = "Which cues were looked at is not known."
    if moment.n_searched is not None:
        unknown = f"Cues opened: {moment.n_searched}. Which ones is not known."
    notes = {
        "The order of the cues on the screen is not known.": task.screen_order is None,
        unknown: not search_known,
        "Validities are hidden from the participant.": task.cues.has_validities and not task.validities_shown,
        f"Openings: {moment.clicks} of {task.max_openings}.": task.max_openings
        and moment.openings is not None,
    }
    return " ".join(note for note, applies in notes.items() if applies)
