"""Runs the report's analyses, and puts its sections in order: the answer first, and then the details."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from cuesearch_modeling.data.session_notes import SessionNote
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.groups.fit import ProgressCallback
from cuesearch_modeling.report.analyses import PlannedAnalysis, run_analysis
from cuesearch_modeling.report.classified_people import classify_study
from cuesearch_modeling.report.formatting import format_count
from cuesearch_modeling.report.group_fits import fit_groups
from cuesearch_modeling.report.parts import Figure, LeftOut, Notes, ReportPart, ReportTable
from cuesearch_modeling.report.progress import participant_progress
from cuesearch_modeling.report.question import ReportRequest
from cuesearch_modeling.report.sections.classifications import classifications_section
from cuesearch_modeling.report.sections.design import design_section
from cuesearch_modeling.report.sections.effect_tables import effect_tables_section
from cuesearch_modeling.report.sections.effects import effects_section
from cuesearch_modeling.report.sections.groups import groups_section
from cuesearch_modeling.report.sections.methods import methods_section
from cuesearch_modeling.report.sections.openings import openings_section
from cuesearch_modeling.report.sections.participants import participants_section
from cuesearch_modeling.report.sections.search_and_stop import search_and_stop_section
from cuesearch_modeling.report.sections.strategies import strategies_section
from cuesearch_modeling.report.sections.switches import switches_section
from cuesearch_modeling.report.sections.toolboxes import toolboxes_section
from cuesearch_modeling.report.sections.trials import trials_section

type Sections = dict[str, list[ReportPart]]  # by title

_NOTES_TITLE = "Experimenters' notes"


@dataclass(frozen=True)
class ReportOutline:
    """The report's sections: the `main` ones, which answer the study's question, and then the `details`."""

    main: Sections
    details: Sections

    @property
    def sections(self) -> Sections:
        return self.main | self.details

    @property
    def parts(self) -> list[ReportPart]:
        return [part for section in self.sections.values() for part in section]


def build_outline(
    study: Study,
    notes: Sequence[SessionNote],
    request: ReportRequest,
    plans: Sequence[PlannedAnalysis],
    not_planned: Sequence[LeftOut],
    on_progress: ProgressCallback,
) -> ReportOutline:
    """Run all analyses, and return the sections that are not empty.

    `plans` are the analyses of effects to run, and `not_planned` says why others cannot be.
    """
    classified = classify_study(study, participant_progress(on_progress, "Classifying"))
    results = classified.final
    analyses = [run_analysis(plan, request, on_progress) for plan in plans]
    group_fits = fit_groups(study, results, request, on_progress)

    main: dict[str, Iterable[ReportPart]] = {
        "Design": [*design_section(study, plans), *_pointer_to_notes(notes)]
    }
    details: dict[str, Iterable[ReportPart]] = {
        "About these data": [Notes(study.notes)] if study.notes else [],
        _NOTES_TITLE: [_notes_table(notes)] if notes else [],
        "Effects in numbers": effect_tables_section(analyses, study.notes),
        "Participants": participants_section(study, results),
        "Classifications": classifications_section(study, results),
        "Trial by trial": trials_section(study, results, classified.trial_labels) if study.included else [],
        "Switches": switches_section(results) if results else [],
    }
    has_toolboxes = False
    if study.included:
        toolbox_progress = participant_progress(on_progress, "Fitting toolboxes")
        toolbox_parts = list(toolboxes_section(study, results, toolbox_progress))
        has_toolboxes = any(isinstance(part, Figure) for part in toolbox_parts)
        mixture_progress = participant_progress(on_progress, "Fitting Search and Stop")
        main["Effects"] = effects_section(analyses, not_planned, results)
        main["Strategies"] = strategies_section(study, plans, results, on_progress)
        details |= {
            "Openings": openings_section(study),
            "Search and stopping": search_and_stop_section(study, results, request.gamma, mixture_progress),
            "Toolboxes": toolbox_parts,
            "Groups": groups_section(
                group_fits, quick=request.quick, within_factor_names=_within_factor_names(plans)
            ),
        }
    details["Methods"] = methods_section(
        study, results, analyses, group_fits, request, has_toolboxes=has_toolboxes
    )
    return ReportOutline(_nonempty_sections(main), _nonempty_sections(details))


def _within_factor_names(plans: Sequence[PlannedAnalysis]) -> list[str]:
    """Return the names of the analysed factors that vary within people, each once."""
    names = [
        variable.name
        for plan in plans
        for design in plan.designs.values()
        for variable in design.within_variables
        if variable.is_factor
    ]
    return list(dict.fromkeys(names))


def _pointer_to_notes(notes: Sequence[SessionNote]) -> list[ReportPart]:
    """Return the paragraph that tells the reader of the experimenters' notes, if there are any."""
    if not notes:
        return []
    return [
        f"“{_NOTES_TITLE}”, below, has {format_count(len(notes), 'note')} on the sessions. Notes may name "
        "people, so read them before you share this report."
    ]


def _notes_table(notes: Sequence[SessionNote]) -> ReportTable:
    rows = [[note.participant, note.text] for note in notes]
    return ReportTable(
        "Notes on the sessions", ["Participant", "Note"], rows, text_columns=2, note="A note excludes nobody."
    )


def _nonempty_sections(sections: Mapping[str, Iterable[ReportPart]]) -> Sections:
    """Run each section's generator, and return the sections that have a part."""
    parts_by_title = {title: list(parts) for title, parts in sections.items()}
    return {title: parts for title, parts in parts_by_title.items() if parts}
