"""People's verdicts as a factor between them, under the name `verdict`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from cuesearch_modeling.data.classifier_options import OptionalEvidence
from cuesearch_modeling.data.columns import ColumnRole, ColumnValue, DeclaredColumn
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.data.variables.lookup import variable_names
from cuesearch_modeling.effects.formula_parser import parse_formula
from cuesearch_modeling.effects.question import EffectsQuestion
from cuesearch_modeling.effects.variables import Variable
from cuesearch_modeling.results.classified import classify_people
from cuesearch_modeling.results.frames import Progress
from cuesearch_modeling.results.refuted_guessing import check_guessing
from cuesearch_shared.notes import caution
from cuesearch_shared.strategies.built_in import verdict_words
from cuesearch_shared.tables.table import column_key
from cuesearch_shared.wire.label_titles import joint_same_as, label_title

VERDICT = "verdict"
NO_SHARES_BY_VERDICT = "A verdict is made from the strategies' shares, so those cannot be compared by it."

_DECLARED = DeclaredColumn(ColumnRole.DESIGN, {}, "The classifier's verdict on the clicks and the choices.")
_NOTE = caution(
    "The factor verdict comes from people's clicks and choices, so its levels are bound to differ in search "
    "and in choices, and in the time that clicks take. Times and confidence had no part in it, so without "
    "clicks they can test it, and it may differ from the verdict of `classify`."
)


def with_verdicts(study: Study, question: EffectsQuestion, progress: Progress = iter) -> Study:
    """Return the study with a column `verdict`, if the question names it and the data have none."""
    if VERDICT not in _named_columns(question) or VERDICT in variable_names(study.participants):
        return study
    people = study.included
    classified = classify_people(list(map(_without_times_and_confidence, people)), progress)
    ranks = {
        verdict: rank for rank, verdict in enumerate(verdict_words(study.setup.user_strategies.strategies))
    }
    checked = check_guessing({person: one.result for person, one in zip(people, classified, strict=True)})
    same_as = joint_same_as(checked.results.values())
    with_verdict = {}
    for person, result in checked.results.items():
        verdict = result.strategy.verdict
        with_verdict[person] = replace(
            person,
            columns={
                **person.columns,
                VERDICT: ColumnValue(label_title(verdict, same_as), rank=ranks[verdict]),
            },
            declared={**person.declared, VERDICT: _DECLARED},
        )
    participants = tuple(with_verdict.get(person, person) for person in study.participants)
    return replace(study, participants=participants, notes=(*study.notes, _NOTE))


def compares_verdicts(variables: Iterable[Variable], people: Sequence[Participant]) -> bool:
    """Return whether one of the variables is the verdict, and not a column of the data with that name."""
    is_named = any(column_key(variable.name) == VERDICT for variable in variables)
    return is_named and any(person.declared.get(VERDICT) is _DECLARED for person in people)


def _named_columns(question: EffectsQuestion) -> set[str]:
    names = [name.partition("=")[0] for name in (*question.within, *question.between)]
    if question.formula:
        formula = parse_formula(question.formula)
        names += [*formula.factors, *(name for term in formula.terms for name in term)]
    return set(map(column_key, names))


def _without_times_and_confidence(person: Participant) -> Participant:
    task = person.task
    if all(part.has_clicks for part in task.parts.values()):  # they are no evidence anyway
        return person
    options = replace(task.classifier_options, without=frozenset(OptionalEvidence))
    return replace(person, task=replace(task, classifier_options=options))
