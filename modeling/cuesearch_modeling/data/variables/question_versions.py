"""Questions whose scale, range, choices or type differ between sessions, as after an edit in mid-study.

Each version gets a column of its own: trust.v1, trust.v2 and so on, in the order in which they were first
used. No question's name has a point, so these names are free, and an export reads back the same.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from cuesearch_modeling.data.columns import ColumnRole, DeclaredColumn
from cuesearch_modeling.data.participant import Participant
from cuesearch_shared.errors import quoted


def separate_question_versions(people: Sequence[Participant], notes: list[str]) -> list[Participant]:
    """The people, with such questions' columns renamed. Adds a note for each, and for a changed wording."""
    scales: dict[str, list[str]] = defaultdict(list)
    wordings: dict[str, set[str]] = defaultdict(set)
    for person in sorted(people, key=lambda each: each.session.started.started_utc if each.session else ""):
        for name, question in _questions(person).items():
            if question.scale not in scales[name]:
                scales[name].append(question.scale)
            wordings[name].add(question.meaning)
    versions: dict[tuple[str, str], str] = {}
    for name, own in scales.items():
        if len(own) > 1:
            versions |= {(name, scale): f"{name}.v{number}" for number, scale in enumerate(own, start=1)}
            columns = " ".join(f"{versions[name, scale]}: {scale}" for scale in own)
            notes.append(f"The answers to {quoted(name)} are kept apart, as its scale differs. {columns}")
        elif len(wordings[name]) > 1:
            notes.append(
                f"The question {quoted(name)} differs between sessions in its wording or the order of its "
                "answers. Its scale is the same, so the answers are pooled."
            )
    return [_with_versions(person, versions) for person in people]


def _questions(person: Participant) -> dict[str, DeclaredColumn]:
    """What a person was asked, by column. The rating of confidence is a question too."""
    questions = {name: each for name, each in person.declared.items() if each.scale}
    levels = person.session.protocol.board.confidence_levels if person.session else 0
    if levels and "confidence" not in person.declared:
        scale = f"A scale from 1 to {levels}."
        questions["confidence"] = DeclaredColumn(
            ColumnRole.ANSWER, {}, f"Confidence in the choice. {scale}", scale
        )
    return questions


def _with_versions(person: Participant, versions: Mapping[tuple[str, str], str]) -> Participant:
    changed = {name: each for name, each in _questions(person).items() if (name, each.scale) in versions}
    if not changed:
        return person
    new_names = {name: versions[name, each.scale] for name, each in changed.items()}

    def renamed[T](columns: Mapping[str, T]) -> dict[str, T]:
        return {new_names.get(name, name): value for name, value in columns.items()}

    trials = tuple(replace(trial, columns=renamed(trial.columns)) for trial in person.history)
    return replace(
        person,
        trials=trials,
        history=trials,
        columns=renamed(person.columns),
        declared=renamed({**person.declared, **changed}),
    )
