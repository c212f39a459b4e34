"""The notes that experimenters wrote on a study's sessions in the monitor."""

from collections import defaultdict
from dataclasses import dataclass

from cuesearch_modeling.data.study import Study
from cuesearch_shared.storage.annotations import Annotation, SessionAnnotations, annotations_in


@dataclass(frozen=True)
class SessionNote:
    """An experimenter's note. `participant` is the ID under which the study's results have that session."""

    participant: str
    text: str


def session_notes(study: Study, problems: list[str]) -> list[SessionNote]:
    """Return the experimenters' notes that stand, by participant. A damaged one is named in `problems`."""
    by_session: dict[str, list[Annotation]] = defaultdict(list)
    for folder in study.log_folders:
        for session_id, annotations in annotations_in(folder, problems).items():
            by_session[session_id] += annotations
    notes = []
    for person in study.participants:
        if person.session:
            standing = SessionAnnotations.from_annotations(by_session[person.session.started.session])
            notes += [SessionNote(person.id, note.text) for note in standing.notes]
    return notes
