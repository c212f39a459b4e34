"""The service's notes and marks of payment, from booths and from the monitor. Any thread may use it."""

import threading
from collections.abc import Iterable
from pathlib import Path

from cuesearch_shared import limits
from cuesearch_shared.errors import EventError
from cuesearch_shared.session.events import SessionStarted
from cuesearch_shared.storage.annotations import (
    ANNOTATIONS_FOLDER,
    Annotation,
    AnnotationChange,
    SessionAnnotations,
    annotations_in,
    new_annotation,
    write_annotation,
)
from cuesearch_shared.storage.withdrawals import has_withdrawn, marker_names

_MONITOR = "monitor"
_NONE = SessionAnnotations()


class AnnotationStore:
    def __init__(self, folder: Path, *, blind: bool) -> None:
        self._folder, self._blind = folder, blind
        self.damaged: list[str] = []
        self._records = {session: tuple(its) for session, its in annotations_in(folder, self.damaged).items()}
        self._remarks = {
            session: SessionAnnotations.from_annotations(its) for session, its in self._records.items()
        }
        self._lock = threading.RLock()

    def annotations(self, session: str) -> tuple[Annotation, ...]:
        return self._records.get(session, ())

    def session_annotations(self, session: str) -> SessionAnnotations:
        return self._remarks.get(session, _NONE)

    def add(self, started: SessionStarted, change: AnnotationChange) -> None:
        with self._lock:
            known = self.annotations(started.session)
            if record := new_annotation(started, known, change, by=_MONITOR, blind=self._blind):
                self.merge(started.session, [record])

    def merge(self, session: str, annotations: Iterable[Annotation]) -> None:
        with self._lock:
            for record in annotations:
                known = self.annotations(session)
                if record.session != session:
                    raise EventError("a record belongs to another session than the message")
                if any(record.id == each.id for each in known):
                    continue
                if has_withdrawn(self._folder, record.participant, session):
                    raise EventError("this participant has withdrawn from the study")
                if len(known) >= limits.MAX_ANNOTATIONS:
                    raise EventError(f"a session can have at most {limits.MAX_ANNOTATIONS} notes and marks")
                write_annotation(self._folder, record)
                self._records[session] = (*known, record)
                self._remarks[session] = SessionAnnotations.from_annotations(self._records[session])

    def sweep(self, withdrawn: set[str]) -> None:
        """Forget those who have withdrawn. Put back a deleted folder, since no booth may have a copy."""
        with self._lock:
            if self.damaged:  # it may have been removed, or replaced by a booth's
                annotations_in(self._folder, damaged := list[str]())
                self.damaged = damaged
            for session, records in list(self._records.items()):
                if withdrawn and marker_names(records[0].participant, session) & withdrawn:
                    del self._records[session], self._remarks[session]
            if self._records and not (self._folder / ANNOTATIONS_FOLDER).exists():
                for records in self._records.values():
                    for record in records:
                        write_annotation(self._folder, record)
