"""From the logs that count to a study's participants."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from cuesearch_modeling.data.lost_participant import LostParticipant
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.quality_checks import apply_min_trials, broken_exclusion_rules, is_unfinished
from cuesearch_modeling.data.read_options import ReadOptions
from cuesearch_modeling.data.variables.question_versions import separate_question_versions
from cuesearch_shared.errors import quoted
from cuesearch_shared.ids import natural_sort_key
from cuesearch_shared.notes import caution, omission
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.storage.versions import LogVersion


class NonParticipant(NamedTuple):
    """Someone who began a session, and then did not consent or was screened out.

    Attributes:
        kind: whether the session was real, a pilot or simulated.
        screened_out_by: the name of the question that ended the session, or "" if they did not consent.
        lost: their design cell, if they had finished any trial by then.
    """

    kind: SessionKind
    screened_out_by: str = ""
    lost: LostParticipant | None = None


def participants_from_logs(
    logs: Sequence[LogVersion], options: ReadOptions, notes: list[str]
) -> tuple[list[Participant], list[NonParticipant]]:
    """Return a participant for each log, with their reasons for exclusion, in the order of their IDs.

    Whoever did not consent or was screened out is in the second list. What a reader should know is added
    to `notes`.
    """
    people, non_participants = [], []
    for version in logs:
        session = version.session
        if session.lacks_consent:
            notes.append(omission(f"{quoted(session.started.participant)} did not consent and is left out."))
            non_participants.append(NonParticipant(session.started.kind))
            continue
        if session.screened_out_by:
            name, question = quoted(session.started.participant), quoted(session.screened_out_by)
            notes.append(omission(f"{name} was screened out by the question {question} and is left out."))
            lost = None
            if session.trials:
                lost = LostParticipant.from_screened_out(Participant.from_session(session, version.path))
            non_participants.append(NonParticipant(session.started.kind, session.screened_out_by, lost))
            continue
        person = Participant.from_session(
            session, version.path, options.weights, with_training=options.with_training
        )
        min_trials = person.min_trials if options.min_trials is None else options.min_trials
        reasons = apply_min_trials(
            broken_exclusion_rules(person), len(person.history), min_trials, unfinished=is_unfinished(session)
        )
        people.append(replace(person, excluded=reasons, min_trials=min_trials))
    people = separate_question_versions(people, notes)
    people = _with_distinct_ids(people, notes)
    return sorted(people, key=lambda person: natural_sort_key(person.id)), non_participants


def _with_distinct_ids(people: Sequence[Participant], notes: list[str]) -> list[Participant]:
    """Return the people, with the start of the session's ID added to an ID that several sessions claim."""
    claims = Counter(person.id for person in people)
    for person_id, count in claims.items():
        if count > 1:
            notes.append(
                caution(
                    f"{count} sessions claim the ID {quoted(person_id)}. Each has its session's ID added."
                )
            )
    distinct = []
    for person in people:
        if claims[person.id] > 1 and person.session:
            person = replace(person, id=f"{person.id} [{person.session.started.session[:12]}]")
        distinct.append(person)
    return distinct
