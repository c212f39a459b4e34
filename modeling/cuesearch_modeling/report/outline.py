"""The report's sections in their order: the answer first, and then the details."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from cuesearch_modeling.classify.classifier import trial_by_trial
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.session_notes import SessionNote
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.groups.fit import Watch
from cuesearch_modeling.report.answers import Asked, answer
from cuesearch_modeling.report.group_fits import group_fits
from cuesearch_modeling.report.parts import Figure, LeftOut, Notes, Part, Table, counted, passes
from cuesearch_modeling.report.question import Request
from cuesearch_modeling.report.sections import openings, people
from cuesearch_modeling.report.sections.design import design
from cuesearch_modeling.report.sections.effect_tables import effect_tables
from cuesearch_modeling.report.sections.effects import effects
from cuesearch_modeling.report.sections.groups import groups
from cuesearch_modeling.report.sections.methods import methods
from cuesearch_modeling.report.sections.search_and_stop import search_and_stop
from cuesearch_modeling.report.sections.strategies import strategies
from cuesearch_modeling.report.sections.toolboxes import toolboxes
from cuesearch_shared.wire.classification import Classification
from cuesearch_shared.wire.headline import TrialLabel, trial_label

type Sections = dict[str, list[Part]]  # by title

_NOTES = "Experimenters' notes"


def sections_of(
    study: Study,
    notes: Sequence[SessionNote],
    request: Request,
    asked: Sequence[Asked],
    unasked: Sequence[LeftOut],
    watch: Watch,
) -> tuple[Sections, Sections]:
    """Those that answer the study's question, and the details. An empty one is left out."""
    results: dict[Participant, Classification] = {}
    labels: dict[Participant, dict[int, TrialLabel]] = defaultdict(dict)
    for person in passes(watch, "Classifying")(study.participants):
        for trial, result in zip(person.trials, trial_by_trial(person), strict=True):
            results[person], labels[person][trial.number] = result, trial_label(result)
    answers = [answer(each, request, watch) for each in asked]
    fits = group_fits(study, results, request, watch)
    lead: dict[str, Iterable[Part]] = {"Design": [*design(study, asked), *_pointer_to(notes)]}
    details: dict[str, Iterable[Part]] = {
        "About these data": [Notes(study.notes)] if study.notes else [],
        _NOTES: [_notes_table(notes)] if notes else [],
        "Effects in numbers": effect_tables(answers, study.notes),
        "Participants": people.participants(study, results),
        "Classifications": people.classifications(study, results),
        "Trial by trial": people.trials(study, results, labels) if study.included else [],
        "Switches": people.switches(results) if results else [],
    }
    of_toolboxes = []
    if study.included:
        variables = [v for each in asked for own in each.designs.values() for v in own.variables]
        within = list(dict.fromkeys(each.name for each in variables if each.within and each.levels))
        of_toolboxes = list(toolboxes(study, results, passes(watch, "Fitting toolboxes")))
        lead["Effects"] = effects(answers, unasked, results)
        lead["Strategies"] = strategies(study, asked, results, watch)
        details |= {
            "Openings": openings.openings(study) if openings.on_cells(study) else [],
            "Search and stopping": search_and_stop(
                study, results, request.gamma, passes(watch, "Fitting Search and Stop")
            ),
            "Toolboxes": of_toolboxes,
            "Groups": groups(fits, quick=request.quick, within=within),
        }
    has_toolboxes = any(isinstance(part, Figure) for part in of_toolboxes)
    details["Methods"] = methods(study, results, answers, fits, request, toolboxes=has_toolboxes)
    return _filled(lead), _filled(details)


def _pointer_to(notes: Sequence[SessionNote]) -> list[Part]:
    if not notes:
        return []
    return [
        f"“{_NOTES}”, below, has {counted(len(notes), 'note')} on the sessions. Notes may name people, so "
        "read them before you share this report."
    ]


def _notes_table(notes: Sequence[SessionNote]) -> Table:
    rows = [[note.participant, note.text] for note in notes]
    return Table(
        "Notes on the sessions", ["Participant", "Note"], rows, words=2, note="A note excludes nobody."
    )


def _filled(sections: dict[str, Iterable[Part]]) -> Sections:
    return {title: listed for title, parts in sections.items() if (listed := list(parts))}
