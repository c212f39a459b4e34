"""The report's sections in their order: the answer first, and then the details."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from cuesearch_modeling.classify.classifier import trial_by_trial
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.session_notes import SessionNote
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.groups.fit import ProgressCallback
from cuesearch_modeling.report.answers import PlannedAnalysis, run_analysis
from cuesearch_modeling.report.group_fits import fit_groups
from cuesearch_modeling.report.parts import (
    Figure,
    LeftOut,
    Notes,
    ReportPart,
    Table,
    format_count,
    participant_progress,
)
from cuesearch_modeling.report.question import ReportRequest
from cuesearch_modeling.report.sections import openings, people
from cuesearch_modeling.report.sections.design import design_section
from cuesearch_modeling.report.sections.effect_tables import effect_tables_section
from cuesearch_modeling.report.sections.effects import effects_section
from cuesearch_modeling.report.sections.groups import groups_section
from cuesearch_modeling.report.sections.methods import methods_section
from cuesearch_modeling.report.sections.search_and_stop import search_and_stop_section
from cuesearch_modeling.report.sections.strategies import strategies_section
from cuesearch_modeling.report.sections.toolboxes import toolboxes_section
from cuesearch_shared.wire.classification import Classification
from cuesearch_shared.wire.headline import TrialLabel, trial_label

type Sections = dict[str, list[ReportPart]]  # by title

_NOTES = "Experimenters' notes"


def build_sections(
    study: Study,
    notes: Sequence[SessionNote],
    request: ReportRequest,
    asked: Sequence[PlannedAnalysis],
    unasked: Sequence[LeftOut],
    watch: ProgressCallback,
) -> tuple[Sections, Sections]:
    """Those that answer the study's question, and the details. An empty one is left out."""
    results: dict[Participant, Classification] = {}
    labels: dict[Participant, dict[int, TrialLabel]] = defaultdict(dict)
    for person in participant_progress(watch, "Classifying")(study.participants):
        for trial, result in zip(person.trials, trial_by_trial(person), strict=True):
            results[person], labels[person][trial.number] = result, trial_label(result)
    answers = [run_analysis(each, request, watch) for each in asked]
    fits = fit_groups(study, results, request, watch)
    lead: dict[str, Iterable[ReportPart]] = {"Design": [*design_section(study, asked), *_pointer_to(notes)]}
    details: dict[str, Iterable[ReportPart]] = {
        "About these data": [Notes(study.notes)] if study.notes else [],
        _NOTES: [_notes_table(notes)] if notes else [],
        "Effects in numbers": effect_tables_section(answers, study.notes),
        "Participants": people.participants_section(study, results),
        "Classifications": people.classifications_section(study, results),
        "Trial by trial": people.trials_section(study, results, labels) if study.included else [],
        "Switches": people.switches_section(results) if results else [],
    }
    of_toolboxes = []
    if study.included:
        variables = [v for each in asked for own in each.designs.values() for v in own.variables]
        within = list(dict.fromkeys(each.name for each in variables if each.within and each.levels))
        of_toolboxes = list(
            toolboxes_section(study, results, participant_progress(watch, "Fitting toolboxes"))
        )
        lead["Effects"] = effects_section(answers, unasked, results)
        lead["Strategies"] = strategies_section(study, asked, results, watch)
        details |= {
            "Openings": openings.openings_section(study)
            if openings.participants_with_cell_boards(study)
            else [],
            "Search and stopping": search_and_stop_section(
                study, results, request.gamma, participant_progress(watch, "Fitting Search and Stop")
            ),
            "Toolboxes": of_toolboxes,
            "Groups": groups_section(fits, quick=request.quick, within=within),
        }
    has_toolboxes = any(isinstance(part, Figure) for part in of_toolboxes)
    details["Methods"] = methods_section(study, results, answers, fits, request, has_toolboxes=has_toolboxes)
    return _filled(lead), _filled(details)


def _pointer_to(notes: Sequence[SessionNote]) -> list[ReportPart]:
    if not notes:
        return []
    return [
        f"“{_NOTES}”, below, has {format_count(len(notes), 'note')} on the sessions. Notes may name people, so "
        "read them before you share this report."
    ]


def _notes_table(notes: Sequence[SessionNote]) -> Table:
    rows = [[note.participant, note.text] for note in notes]
    return Table(
        "Notes on the sessions", ["Participant", "Note"], rows, words=2, note="A note excludes nobody."
    )


def _filled(sections: dict[str, Iterable[ReportPart]]) -> Sections:
    return {title: listed for title, parts in sections.items() if (listed := list(parts))}
