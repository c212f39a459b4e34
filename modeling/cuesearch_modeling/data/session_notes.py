"""The notes that experimenters wrote on a study's sessions in the monitor."""

from collections import defaultdict
from dataclasses import dataclass

from cuesearch_modeling.data.study import Study
from cuesearch_shared.storage.annotations import Annotation, SessionAnnotations, annotations_in


@dataclass(frozen=True)
class SessionNote:
    """One note. `participant` is the ID under which the study's results have that session."""

    participant: str
    utc: str
    text: str


def session_notes(study: Study, problems: list[str]) -> list[SessionNote]:
    """Return the notes that have not been taken back, by participant. A damaged one joins `problems`."""
    records: dict[str, list[Annotation]] = defaultdict(list)
    for folder in study.log_folders:
        for session, its in annotations_in(folder, problems).items():
            records[session] += its
    return [
        SessionNote(person.id, note.utc, note.text)
        for person in study.participants
        if person.session
        for note in SessionAnnotations.from_annotations(records[person.session.started.session]).notes
    ]
