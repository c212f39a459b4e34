"""The information board at one moment, with what only the experimenter may see laid over it.

The options, cues and values come from the `BoardTable` that the participant's window draws too. The monitor
leaves every cell open that has been opened so far, numbers the openings, and states facts about the cues
even where the participant sees none. The records here are sent to the page as JSON.
"""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from cuesearch_modeling.data.participant import Participant, Task
from cuesearch_modeling.monitor.participant.moment import TrialMoment
from cuesearch_shared.protocol.schema import Board, OptionsIn, Side, Weights
from cuesearch_shared.protocol.texts import Texts
from cuesearch_shared.session.board_model import BoardLabel, BoxState, board_table
from cuesearch_shared.session.trial_state import BoxOpening


class MonitorCell(Struct, frozen=True):
    """A cell whose value the monitor shows.

    Attributes:
        clicks: the numbers of the openings that showed it, from 1. A board that starts open has none.
        seconds: the total duration of those that have ended, where that is known and is a viewing time.
    """

    value: BoardLabel
    clicks: list[int]
    seconds: float | None


class MonitorCueRow(Struct, frozen=True):
    """One cue, whichever way the board lies. A cell that was never opened is None."""

    cue: BoardLabel
    facts: list[str]
    cells: list[MonitorCell | None]


class MonitorBoard(Struct, frozen=True, kw_only=True):
    """The board as the monitor's page draws it.

    Attributes:
        setting: the trial's block and its levels, each as "name: level".
        facts: the headings of each row's facts.
        latest: the number of the opening that still lasts.
        closes: whether boxes close, so that the participant sees only the latest opening.
        search_known: whether the data say which cells were seen. If not, every cell has its value.
        choice: the chosen option's index in `options`.
        note: what the data do not tell, and what differs from the participant's screen.
    """

    title: str
    setting: list[str]
    options: list[BoardLabel]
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
    """Return a participant's board at one moment. Data from a table get the default settings and words."""
    task, item = person.task, moment.item
    protocol = person.session.protocol if person.session else None
    settings = moment.board or Board()
    text = protocol.text if protocol else Texts()
    search_known = protocol is not None or moment.openings is not None
    clicks_by_cell = _clicks_by_cell(moment)
    # On a board whose boxes stay open, the time from one click to the next is no viewing time.
    has_viewing_times = protocol is None or settings.opening.closes
    timed_openings = moment.ended_openings if has_viewing_times else ()

    def cell_state(cue: int, side: Side) -> BoxState:
        # There are no openings on a board that starts open, or in a table that does not give them.
        is_shown = moment.openings is None or (cue, side) in clicks_by_cell
        return BoxState.OPEN if is_shown else BoxState.CLOSED

    screen_order = list(task.screen_order or task.cues.by_validity)
    table = board_table(item, task.cues.definitions, screen_order, settings, text, cell_state)
    facts = _cue_facts(task, moment)
    rows = []
    for row in table.rows:
        cells: list[MonitorCell | None] = []
        for side, cell in zip(item.sides, row.cells, strict=True):
            if cell.state is BoxState.OPEN:
                clicks = clicks_by_cell.get((row.cue, side), [])
                cells.append(MonitorCell(cell.content, clicks, _viewing_seconds(clicks, timed_openings)))
            else:
                cells.append(None)
        rows.append(MonitorCueRow(row.label, [by_cue[row.cue] for by_cue in facts.values()], cells))

    return MonitorBoard(
        title=moment.title,
        setting=[f"{name}: {level}" for name, level in moment.setting.items()],
        options=list(table.options),
        options_in=table.options_in,
        facts=list(facts),
        rows=rows,
        latest=moment.opening_count if moment.last_opening_lasts else None,
        closes=settings.opening.closes and moment.openings is not None,
        search_known=search_known,
        choice=None if moment.choice is None else item.sides.index(moment.choice),
        outcome=_describe_outcome(moment),
        note=_board_note(task, moment, text, search_known=search_known),
    )


def _clicks_by_cell(moment: TrialMoment) -> dict[tuple[int, Side], list[int]]:
    """Return the numbers of the openings so far, from 1, for each cue and option that one of them showed."""
    clicks_by_cell = defaultdict(list)
    for click, opening in enumerate(moment.openings_so_far, start=1):
        for side in moment.item.sides:
            if opening.covers(opening.cue, side):
                clicks_by_cell[opening.cue, side].append(click)
    return clicks_by_cell


def _viewing_seconds(clicks: Sequence[int], timed_openings: Sequence[BoxOpening]) -> float | None:
    """Return the total duration of a cell's timed openings, or None if it has none or one is unknown.

    `clicks` are the numbers of its openings, from 1. One beyond `timed_openings` is left out.
    """
    durations = [
        timed_openings[click - 1].duration_seconds for click in clicks if click <= len(timed_openings)
    ]
    known = [duration for duration in durations if duration is not None]
    return sum(known) if known and len(known) == len(durations) else None


def _cue_facts(task: Task, moment: TrialMoment) -> dict[str, list[str]]:
    """Return a formatted number for each cue, by heading. Costs are left out if they are always the same."""
    cues = task.cues
    facts = {}
    if cues.has_validities and not task.validity_changes:
        facts["Validity"] = [f"{rate:.2f}" for rate in cues.validity]
    if moment.experienced_validities:
        facts["Exper. validity"] = [f"{rate:.2f}" for rate in moment.experienced_validities]
    if cues.has_validities:
        facts["Discr. rate"] = [f"{rate:.2f}" for rate in cues.discrimination]
    if moment.item.weights and not cues.shared:  # shared probabilities have rows of their own
        heading = "Probability" if task.has_gambles else "Weight"
        facts[heading] = [f"{weight:.4g}" for weight in moment.item.weights]
    elif cues.weighting is Weights.COLUMN:
        facts["Weight"] = [f"{weight:.4g}" for weight in cues.weights]
    if moment.costs and (moment.item.costs or len(set(moment.costs)) > 1):
        facts["Cost"] = [f"{cost:.4g}" for cost in moment.costs]
    return facts


def _describe_outcome(moment: TrialMoment) -> str:
    if not moment.finished:
        return "deciding"
    if moment.choice is None:
        return "timed out"
    parts = [f"chose {moment.choice}"]
    if moment.item.correct is not None:
        parts.append("right" if moment.choice == moment.item.correct else "wrong")
    if (outcome := moment.gamble_outcome) is not None:
        parts.append(f"{'lost' if outcome < 0 else 'won'} {Texts().format_number(abs(outcome))}")
    if moment.seconds:
        parts.append(f"in {moment.seconds:.1f} s")
    return ", ".join(parts)


def _memory_note(task: Task, moment: TrialMoment, text: Texts) -> str:
    """Return that the values were not on the screen, and which of them were last recalled wrongly."""
    item = moment.item
    errors = [
        f"{cue.label} of {item.option_name(option) or item.sides[option]}, as {cue.value_text(value, text)}"
        for option, recalled in enumerate(moment.recalled or ())
        for cue, value, true_value in zip(task.cues.definitions, recalled, item.options[option], strict=True)
        if value != true_value
    ]
    note = "From memory: the participant sees none of these values."
    return f"{note} Last recalled wrongly: {'; '.join(errors)}." if errors else note


def _board_note(task: Task, moment: TrialMoment, text: Texts, *, search_known: bool) -> str:
    if moment.recalled or task.is_from_memory:
        return _memory_note(task, moment, text)
    sentences = []
    if task.screen_order is None:
        sentences.append("The order of the cues on the screen is not known.")
    if not search_known:
        if moment.n_searched is None:
            sentences.append("Which cues were looked at is not known.")
        else:
            sentences.append(f"Cues opened: {moment.n_searched}. Which ones is not known.")
    shows_validities = moment.board.show_validities if moment.board else task.validities_shown
    if task.cues.has_validities and not shows_validities:
        sentences.append("Validities are hidden from the participant.")
    if moment.experienced_validities:
        sentences.append("Exper. is each cue's validity in their experience so far.")
    max_openings = (moment.board or task).max_openings
    if max_openings and moment.openings is not None:
        sentences.append(f"Openings: {moment.opening_count} of {max_openings}.")
    return " ".join(sentences)
