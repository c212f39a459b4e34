"""The section that lists who took part, with their flags and exclusions."""

import math
from collections.abc import Iterator
from statistics import fmean

from cuesearch_modeling.data.exclusion_reasons import explain_reasons
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.process_measures import cells_opened
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.report.classified_people import ClassificationByPerson, group_by_person, marked_id
from cuesearch_modeling.report.formatting import MISSING_MARK, capitalized, format_decimal, format_percentage
from cuesearch_modeling.report.parts import ReportPart, ReportTable
from cuesearch_shared.protocol.labels import NO_TRIALS
from cuesearch_shared.wire.classification import Classification


def participants_section(study: Study, results: ClassificationByPerson) -> Iterator[ReportPart]:
    """Yield a table of all participants, and one of the reasons for their flags and exclusions."""
    yield _participants_table(study, results)
    yield _flags_and_exclusions(study, results)


def _participants_table(study: Study, results: ClassificationByPerson) -> ReportTable:
    groups = group_by_person(study)
    rows = []
    for person in study.participants:
        group = groups.get(person, person.condition or MISSING_MARK)
        rows.append(_participant_row(person, group, results.get(person)))
    return ReportTable(
        "Participants",
        ["Participant", "Group", "Flags", "Trials", "Right, %", "Opened", "Blind, %", "Guessing"],
        rows,
        text_columns=3,
        note="Opened is the mean number of different cues or cells in a trial. A blind trial ended in a "
        "choice with no discriminating cue open and none partly open, although one discriminated. Guessing "
        "is the log10 Bayes factor of guessing over the other models.",
    )


def _participant_row(person: Participant, group: str, result: Classification | None) -> list[str]:
    """Return a row of the table of participants. `result` is None for someone without a trial."""
    if result is None:
        return [marked_id(person), group, NO_TRIALS, "0", *[MISSING_MARK] * 4]
    return [
        marked_id(person),
        group,
        ", ".join(result.flags),
        str(len(person.trials)),
        format_percentage(result.accuracy),
        _mean_opened(person),
        format_percentage(result.blind_share),
        format_decimal(result.guessing_log_bayes_factor / math.log(10), 1),
    ]


def _mean_opened(person: Participant) -> str:
    """Return how much was opened in a mean trial: "2.4 cues" or, on a cell board, "9.8 cells"."""
    if person.task.is_cell_board:
        unit, counts = "cells", [cells_opened(trial) for trial in person.trials]
    else:
        unit, counts = "cues", [trial.n_searched for trial in person.trials]
    known_counts = [count for count in counts if count is not None]
    if not known_counts:
        return MISSING_MARK
    return f"{format_decimal(fmean(known_counts), 1)} {unit}"


def _flags_and_exclusions(study: Study, results: ClassificationByPerson) -> ReportPart:
    """Return a table with a row for each flag and each reason to exclude, or a sentence if there are none."""
    rows = []
    for person in study.participants:
        flags = results[person].flags if person in results else {}
        rows += [[marked_id(person), "excluded", _as_sentence(reason)] for reason in person.excluded]
        rows += [[marked_id(person), flag, reason] for flag, reason in flags.items()]
    if not rows:
        return "Nobody was flagged or excluded."
    note = "A flag excludes nobody. Those who are excluded are in no figure and no result for a group."
    return ReportTable(
        "Flags and exclusions", ["Participant", "Flag", "Reason"], rows, text_columns=3, note=note
    )


def _as_sentence(reason: str) -> str:
    return f"{capitalized(explain_reasons([reason])).removesuffix('.')}."
