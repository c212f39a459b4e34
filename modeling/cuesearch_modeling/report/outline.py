"""Runs the report's analyses, and puts its sections in order: the answer first, and then the details."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from cuesearch_modeling.data.session_notes import SessionNote
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.variables import Variable
from cuesearch_modeling.groups.fit import ProgressCallback
from cuesearch_modeling.models.tools import WEIGHTS_NOT_STATED
from cuesearch_modeling.report.analyses import (
    QUICK_REPORT_REASON,
    AnalysisResult,
    PlannedAnalysis,
    run_analysis,
)
from cuesearch_modeling.report.classified_people import classify_study
from cuesearch_modeling.report.descriptions import session_courses, usage_without_comparison
from cuesearch_modeling.report.formatting import format_count, join_words
from cuesearch_modeling.report.group_fits import fit_groups
from cuesearch_modeling.report.parts import Figure, LeftOut, Notes, ReportPart, ReportTable, SideBySide
from cuesearch_modeling.report.progress import participant_progress
from cuesearch_modeling.report.prose.summaries import group_label
from cuesearch_modeling.report.question import ReportRequest
from cuesearch_modeling.report.sections.answer import answer_section
from cuesearch_modeling.report.sections.classifications import classifications_section
from cuesearch_modeling.report.sections.design import design_section
from cuesearch_modeling.report.sections.effect_tables import effect_tables_section, model_table
from cuesearch_modeling.report.sections.effects import measures_section, model_section
from cuesearch_modeling.report.sections.groups import groups_section
from cuesearch_modeling.report.sections.learning import learning_section
from cuesearch_modeling.report.sections.methods import methods_section
from cuesearch_modeling.report.sections.openings import openings_section
from cuesearch_modeling.report.sections.participants import participants_section
from cuesearch_modeling.report.sections.recall import recall_section
from cuesearch_modeling.report.sections.search_and_stop import search_and_stop_section
from cuesearch_modeling.report.sections.strategies import strategies_section
from cuesearch_modeling.report.sections.switches import switches_section
from cuesearch_modeling.report.sections.toolboxes import TOOLBOX, toolboxes_section
from cuesearch_modeling.report.sections.trials import trials_section
from cuesearch_modeling.results.weights_check import better_weights
from cuesearch_shared.notes import NoteKind, group_notes, prefix_note
from cuesearch_shared.protocol.schema import Weights

type Sections = dict[str, list[ReportPart]]  # by title

_NOTES_TITLE = "Experimenters' notes"
_DATA_NOTES_TITLE = "About these data"
_MAX_CAUTIONS_IN_ANSWER = 2
_NO_QUESTION_REASON = (
    "These data have one condition and no declared factor. Name what varied with --within, --between, "
    "--covariate or --formula; --blocks-of N --within block shows a change over time."
)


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

    @property
    def figures(self) -> list[Figure]:
        inner = [part.figure if isinstance(part, SideBySide) else part for part in self.parts]
        return [part for part in inner if isinstance(part, Figure)]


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
    unchanging = _without_changing_validities(study)
    group_fits = fit_groups(unchanging, results, request, on_progress)

    findings = [finding for analysis in analyses for finding in analysis.findings]
    data_notes = [*classified.cautions, *study.notes]
    all_notes = [*data_notes, *_notes_on_analyses(analyses)]
    # The figures of one kind are numbered through all sections, as each is made.
    share_numbers, effect_numbers = itertools.count(1), itertools.count(1)

    main: dict[str, Iterable[ReportPart]] = {}
    details: dict[str, Iterable[ReportPart]] = {
        _DATA_NOTES_TITLE: [Notes(all_notes)] if all_notes else [],
        _NOTES_TITLE: [_notes_table(notes)] if notes else [],
    }
    if study.included:
        progress = participant_progress(on_progress, "Finding the strategies")
        usages = list(usage_without_comparison(study, findings, results, progress))
        main["Strategies"] = [
            *answer_section(study, findings, usages, results, _first_cautions(data_notes), share_numbers),
            *_not_compared(analyses, not_planned),
        ]
        main["What people did"] = measures_section(analyses, effect_numbers)
        details["Effects in numbers"] = effect_tables_section(analyses)
        if plans and (model := plans[0].model):
            if request.quick:
                notice = LeftOut(f"Effects on {model}", QUICK_REPORT_REASON)
                main["Strategies"] = [*main["Strategies"], notice]
            else:
                pointer = f"“The model {model}”, below, has the effects on its parameters."
                main["Strategies"] = [*main["Strategies"], pointer]
                details[f"The model {model}"] = itertools.chain(
                    model_section(model, analyses, effect_numbers), model_table(model, analyses)
                )
        courses = session_courses(study, findings, progress)
        details["Whole sessions"] = strategies_section(
            study, results, courses, _designs(plans), _within_factor_names(plans), share_numbers
        )
    main["Design"] = design_section(study, plans)
    first_title = next(iter(main))
    main[first_title] = [*main[first_title], *_pointer_to_notes(notes)]
    details |= {
        "Participants": participants_section(study, results),
        "Classifications": classifications_section(study, results),
        "Trial by trial": trials_section(study, results, classified.trial_labels) if study.included else [],
        "Learned validities": learning_section(study),
        "Learning the objects": recall_section(study),
        "Switches": switches_section(results) if results else [],
    }
    has_toolboxes = False
    if study.included:
        details["Openings"] = openings_section(study)
    if unchanging.included:
        better = better_weights(unchanging.groups(), [TOOLBOX])
        toolbox_progress = participant_progress(on_progress, "Fitting toolboxes")
        toolbox_parts = list(toolboxes_section(unchanging, results, better, toolbox_progress))
        has_toolboxes = any(isinstance(part, Figure) for part in toolbox_parts)
        mixture_progress = participant_progress(on_progress, "Fitting Search and Stop")
        details |= {
            "Search and stopping": search_and_stop_section(
                unchanging, results, better, request.gamma, mixture_progress
            ),
            "Toolboxes": toolbox_parts,
            "Groups": groups_section(
                group_fits,
                quick=request.quick,
                within_factor_names=_within_factor_names(plans),
                group_order=_groups_from_reference(study, plans),
            ),
        }
    details["Methods"] = methods_section(
        study, results, analyses, group_fits, request, has_toolboxes=has_toolboxes
    )
    main_sections, detail_sections = _nonempty_sections(main), _nonempty_sections(details)
    if all(person.task.cues.weighting is Weights.INFERRED for person in study.included):
        detail_sections = _with_one_notice_on_weights(detail_sections)
    return ReportOutline(main_sections, detail_sections)


def _with_one_notice_on_weights(sections: Sections) -> Sections:
    """Return the sections with one notice of all that needs stated weights, in the place of the first."""
    parts = [part for section in sections.values() for part in section]
    notices = [part for part in parts if isinstance(part, LeftOut) and WEIGHTS_NOT_STATED in part.reason]
    if not notices:
        return sections
    first, *others = notices
    joined = LeftOut(
        "; ".join(notice.what for notice in notices),
        f"These need a weight or a validity for each cue, and in this study {WEIGHTS_NOT_STATED}.",
    )
    return _nonempty_sections(
        {
            title: [joined if part is first else part for part in section if part not in others]
            for title, section in sections.items()
        }
    )


def _without_changing_validities(study: Study) -> Study:
    """Return the part of a study to which the two papers' models apply."""
    people = tuple(person for person in study.participants if not person.task.validity_changes)
    return replace(study, participants=people)


def _notes_on_analyses(analyses: Sequence[AnalysisResult]) -> Iterator[str]:
    """Yield the notes on the designs, the shares, the measures and any model."""
    for analysis in analyses:
        yield from analysis.plan.study_designs.notes
        has_groups = len(analysis.plan.designs) > 1
        for finding in analysis.findings:
            prefix = f"{finding.group}: " if has_groups and finding.group else ""
            yield from (prefix_note(prefix, note) for note in finding.analysis.notes)
        for group, tables in analysis.measures.items():
            label = group_label(group, analysis.plan.designs[group].people)
            yield from (
                prefix_note(f"{label}: " if has_groups and label else "", note) for note in tables.notes
            )
        if analysis.effects:
            yield from analysis.effects.notes


def _first_cautions(notes: Sequence[str]) -> list[str]:
    """Return the cautions on the data that stand beside the answer, and a pointer to any others."""
    cautions = group_notes(notes).get(NoteKind.CAUTION, [])
    first, others = cautions[:_MAX_CAUTIONS_IN_ANSWER], cautions[_MAX_CAUTIONS_IN_ANSWER:]
    return [*first, f"“{_DATA_NOTES_TITLE}”, below, has {len(others):,} more."] if others else first


def _not_compared(analyses: Sequence[AnalysisResult], not_planned: Sequence[LeftOut]) -> list[LeftOut]:
    """Return the notices of the comparisons that the report does not have."""
    if not analyses and not not_planned:
        return [LeftOut("Effects", _NO_QUESTION_REASON)]
    return list(dict.fromkeys([*not_planned, *(part for analysis in analyses for part in analysis.left_out)]))


def _designs(plans: Sequence[PlannedAnalysis]) -> list[EffectsDesign]:
    return [design for plan in plans for design in plan.designs.values()]


def _factors(plans: Sequence[PlannedAnalysis]) -> list[Variable]:
    return [variable for design in _designs(plans) for variable in design.variables if variable.is_factor]


def _within_factor_names(plans: Sequence[PlannedAnalysis]) -> str:
    """Return the names of the analysed factors that vary within people, as a sentence lists them."""
    return join_words(list(dict.fromkeys(factor.name for factor in _factors(plans) if factor.within)))


def _groups_from_reference(study: Study, plans: Sequence[PlannedAnalysis]) -> list[str]:
    """Return the groups' names in the order of the levels of the factors between them."""
    factors = [factor for factor in _factors(plans) if not factor.within]
    groups = study.groups()

    def level_indexes(group: str) -> list[int]:
        indexes = []
        for factor in factors:
            level, *other_levels = {factor.value_for(person) for person in groups[group]}
            is_of_group = not other_levels and level in factor.levels
            indexes.append(factor.levels.index(str(level)) if is_of_group else 0)
        return indexes

    return sorted(groups, key=level_indexes)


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
