"""The service's annotations (notes, payments and seen alarms), from booths and from the monitor."""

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

_MONITOR_AS_AUTHOR = "monitor"
_NO_ANNOTATIONS = SessionAnnotations()


class AnnotationStore:
    """The annotations in the service's folder, by session. Any thread may use it.

    `damaged` has a message for each file that cannot be read.
    """

    def __init__(self, folder: Path, *, blind: bool) -> None:
        self.damaged: list[str] = []
        self._folder = folder
        self._blind = blind
        self._annotations: dict[str, tuple[Annotation, ...]] = {}
        self._summaries: dict[str, SessionAnnotations] = {}
        self._lock = threading.RLock()
        for session, annotations in annotations_in(folder, self.damaged).items():
            self._remember(session, tuple(annotations))

    def annotations(self, session: str) -> tuple[Annotation, ...]:
        """Return every annotation of a session, including those that were taken back."""
        return self._annotations.get(session, ())

    def session_annotations(self, session: str) -> SessionAnnotations:
        """Return the notes, payments and seen alarms of a session that still stand."""
        return self._summaries.get(session, _NO_ANNOTATIONS)

    def add(self, started: SessionStarted, change: AnnotationChange) -> None:
        """Store a change that was made in the monitor."""
        with self._lock:
            known = self.annotations(started.session)
            annotation = new_annotation(started, known, change, by=_MONITOR_AS_AUTHOR, blind=self._blind)
            if annotation:
                self.merge(started.session, [annotation])

    def merge(self, session: str, annotations: Iterable[Annotation]) -> None:
        """Store those of a session's annotations that are new here."""
        with self._lock:
            for annotation in annotations:
                known = self.annotations(session)
                if annotation.session != session:
                    raise EventError("a record belongs to another session than the message")
                if any(annotation.id == other.id for other in known):
                    continue
                if has_withdrawn(self._folder, annotation.participant, session):
                    raise EventError("this participant has withdrawn from the study")
                if len(known) >= limits.MAX_ANNOTATIONS:
                    raise EventError(f"a session can have at most {limits.MAX_ANNOTATIONS} notes and marks")
                write_annotation(self._folder, annotation)
                self._remember(session, (*known, annotation))

    def sweep(self, withdrawn: set[str]) -> None:
        """Catch up with the folder, and forget people whose withdrawal markers are named in `withdrawn`.

        If someone has deleted the annotations' folder, it is written again, since no booth may have a copy.
        """
        with self._lock:
            if self.damaged:  # a damaged file may have been removed, or replaced by a booth's
                still_damaged: list[str] = []
                annotations_in(self._folder, still_damaged)
                self.damaged = still_damaged
            for session, annotations in list(self._annotations.items()):
                participant = annotations[0].participant  # the same in all of them
                if withdrawn and marker_names(participant, session) & withdrawn:
                    del self._annotations[session], self._summaries[session]
            if self._annotations and not (self._folder / ANNOTATIONS_FOLDER).exists():
                for annotations in self._annotations.values():
                    for annotation in annotations:
                        write_annotation(self._folder, annotation)

    def _remember(self, session: str, annotations: tuple[Annotation, ...]) -> None:
        self._annotations[session] = annotations
        self._summaries[session] = SessionAnnotations.from_annotations(annotations)
