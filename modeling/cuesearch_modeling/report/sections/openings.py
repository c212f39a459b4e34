"""The section on how cells were opened. It counts every opening, repeats included."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.process_measures import mean_payne_index
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.figures.study import payne_index_figure
from cuesearch_modeling.report.parts import (
    Figure,
    LeftOut,
    ReportPart,
    Table,
    format_decimal,
    format_percentage,
    not_drawn_note,
)
from cuesearch_modeling.report.sections.people import display_name

_NO_STEP = "They made no step within an option or within a cue."


def participants_with_cell_boards(study: Study) -> list[Participant]:
    return [person for person in study.participants if person.task.is_cell_board and person.trials]


def openings_section(study: Study) -> Iterator[ReportPart]:
    yield Table(
        "Openings of each participant",
        ["Participant", "Openings", "Cells seen, %", "Repeats, %", "Seconds", "Payne index"],
        [_row(person) for person in participants_with_cell_boards(study)],
        words=1,
        note="Openings and cells seen are means for a trial. Repeats are openings of a cell that was seen "
        "before, and seconds the mean duration of an opening. A trial's Payne index is its steps within an "
        "option less its steps within a cue, divided by their sum. "
        "Trials without such steps are left out. Where boxes stay open, an opening lasts until the next.",
    )
    drawn: dict[str, dict[str, float]] = {}
    missing: dict[str, list[str]] = {}
    for group, people in study.groups().items():
        for person in people:
            if (index := mean_payne_index(person.trials)) is not None:
                drawn.setdefault(group, {})[person.id] = index
            else:
                reason = _NO_STEP if person.task.is_cell_board else "Their board has no cells."
                missing.setdefault(reason, []).append(person.id)
    if drawn:
        note = "At 1 all steps stay within an option, and at −1 within a cue." + not_drawn_note(missing)
        yield Figure("payne-index", "Direction of search", payne_index_figure(drawn), note)
    else:
        yield LeftOut("Direction of search", " ".join(missing))


def _row(person: Participant) -> list[str]:
    every = [opening for trial in person.trials for opening in trial.openings or ()]
    seen = sum(len(trial.first_openings or ()) for trial in person.trials)
    cells = len(person.trials) * person.task.n_options * len(person.task.cues)
    return [
        display_name(person),
        format_decimal(len(every) / len(person.trials), 1),
        format_percentage(seen / cells),
        format_percentage(1 - seen / len(every) if every else None),
        format_decimal(_mean([opening.seconds for opening in every if opening.seconds is not None])),
        format_decimal(mean_payne_index(person.trials)),
    ]


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None
