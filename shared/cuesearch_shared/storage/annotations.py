"""Annotations, which are kept beside a session's log: notes, payments, take-backs and seen alarms.

Each annotation is a file that never changes, so those of booths and service merge by simply being put
together, in any order and any number of times.
"""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import StrEnum
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError, InputError, Problem, quoted
from cuesearch_shared.files.folder_contents import scan_folder
from cuesearch_shared.session.events import ParticipantId, SessionId, SessionStarted
from cuesearch_shared.storage import log

ANNOTATIONS_FOLDER = "records"


class AnnotationKind(StrEnum):
    NOTE = "note"
    PAID = "paid"  # one payment; the text is its amount, such as "7.50 EUR", or empty if there is none
    UNPAID = "unpaid"  # takes back the payment that it `cancels`
    DISMISSED = "dismissed"  # ends the alarm that its text names, or takes back the note that it `cancels`


class Annotation(Struct, frozen=True, kw_only=True):
    """One note, payment, take-back or seen alarm, as it is stored and sent.

    Attributes:
        id: A random ID, which has the same form as a session's.
        by: The name of the booth at which it was made, or "monitor".
        utc: When it was made, by that computer's clock.
        step: One above the highest step that its writer knew of. This orders annotations whatever clocks say.
        blind: Whether it was made where neither condition nor strategy is shown, so may be shown there.
        follows: For a payment, the IDs of the earlier payments that its writer knew of.
        cancels: For a take-back, the ID of the note or payment that it takes back.
    """

    id: SessionId
    session: SessionId
    participant: ParticipantId
    what: AnnotationKind
    text: Annotated[str, Meta(max_length=limits.MAX_NOTE_CHARACTERS)]
    by: Annotated[str, Meta(max_length=limits.MAX_ID_CHARACTERS)]
    utc: Annotated[str, Meta(max_length=40)]
    step: Annotated[int, Meta(ge=0, le=2**32)]
    blind: bool = False
    follows: Annotated[tuple[SessionId, ...], Meta(max_length=limits.MAX_ANNOTATIONS)] = ()
    cancels: SessionId | None = None


@dataclass(frozen=True)
class SessionAnnotations:
    """One session's notes and payments that have not been taken back, oldest first, and its seen alarms."""

    notes: tuple[Annotation, ...] = ()
    payments: tuple[Annotation, ...] = ()
    dismissed_alarms: tuple[str, ...] = ()

    @classmethod
    def from_annotations(cls, annotations: Iterable[Annotation]) -> "SessionAnnotations":
        """Return one session's annotations that have not been taken back. They may come in any order."""
        in_order = sorted(
            set(annotations), key=lambda annotation: (annotation.step, annotation.utc, annotation.id)
        )
        cancelled = _cancelled_ids(in_order)
        by_kind: dict[AnnotationKind, list[Annotation]] = defaultdict(list)
        for annotation in in_order:
            if annotation.id not in cancelled and annotation.cancels is None:
                by_kind[annotation.what].append(annotation)
        return cls(
            notes=tuple(by_kind[AnnotationKind.NOTE]),
            payments=tuple(by_kind[AnnotationKind.PAID]),
            dismissed_alarms=tuple(dismissal.text for dismissal in by_kind[AnnotationKind.DISMISSED]),
        )

    @property
    def paid_twice(self) -> bool:
        """Whether two payments were each marked without knowledge of the other."""
        return any(earlier.id not in later.follows for earlier, later in combinations(self.payments, 2))

    def blinded(self) -> "SessionAnnotations":
        """Return these without the notes that may give away a condition or a strategy."""
        return replace(self, notes=tuple(note for note in self.notes if note.blind))


def _cancelled_ids(in_order: Sequence[Annotation]) -> set[str]:
    """Return the IDs of the annotations that have been taken back."""
    cancelled_at_step: dict[str, int] = {}
    for annotation in in_order:
        cancelled_id = annotation.cancels
        if annotation.what is AnnotationKind.UNPAID and cancelled_id is None:
            cancelled_id = _implied_payment_id(annotation, in_order, cancelled_at_step)
        if cancelled_id is not None:
            cancelled_at_step.setdefault(cancelled_id, annotation.step)
    return set(cancelled_at_step)


def _implied_payment_id(
    take_back: Annotation, in_order: Sequence[Annotation], cancelled_at_step: dict[str, int]
) -> str | None:
    """Return the ID of the payment that a stored take-back without `cancels` takes back.

    Its writer saw at least one payment that stood at the time, so it cancels one of those: the writer's
    latest if there is one, and otherwise the latest of all.
    """
    standing: list[Annotation] = []
    for annotation in in_order:
        is_earlier_payment = annotation.what is AnnotationKind.PAID and annotation.step < take_back.step
        was_cancelled = (
            annotation.id in cancelled_at_step and cancelled_at_step[annotation.id] < take_back.step
        )
        if is_earlier_payment and not was_cancelled:
            standing.append(annotation)
    by_same_writer = [payment for payment in standing if payment.by == take_back.by]
    candidates = by_same_writer or standing
    return candidates[-1].id if candidates else None


@dataclass(frozen=True)
class AddNote:
    text: str


@dataclass(frozen=True)
class AddPayment:
    """Mark `amount` as handed over. `seen_payment_ids` are the earlier payments that the payer was shown."""

    amount: str
    seen_payment_ids: tuple[str, ...] = ()


@dataclass(frozen=True)
class TakeBack:
    """Cancel the note or the payment with this ID."""

    annotation_id: str


@dataclass(frozen=True)
class DismissAlarm:
    """Mark one of the monitor's alarms as seen."""

    alarm: str


type AnnotationChange = AddNote | AddPayment | TakeBack | DismissAlarm


def new_annotation(
    started: SessionStarted, known: Sequence[Annotation], change: AnnotationChange, *, by: str, blind: bool
) -> Annotation | None:
    """Return the annotation that makes a change to a session, or None if there is nothing left to change.

    `known` are the session's annotations so far. A payment is refused if the session's payments are no longer
    those that the payer saw, so a repeated request is never counted twice.
    """
    standing = SessionAnnotations.from_annotations(known)
    payment_ids = tuple(payment.id for payment in standing.payments)
    note_ids = [note.id for note in standing.notes]
    make = partial(
        Annotation,
        id=secrets.token_hex(16),
        session=started.session,
        participant=started.participant,
        text="",
        by=by,
        utc=datetime.now(UTC).isoformat(timespec="seconds"),
        step=1 + max((annotation.step for annotation in known), default=0),
        blind=blind,
    )
    match change:
        case AddNote(text) if text.strip():
            encodable_text = text.encode(errors="replace").decode()
            annotation = make(what=AnnotationKind.NOTE, text=encodable_text.strip())
        case AddPayment(amount, seen_payment_ids):
            if set(seen_payment_ids) != set(payment_ids):
                raise CuesearchError(
                    f"The payments of {quoted(started.participant)} have just changed, so this one was not "
                    "marked. Look at what is owed now."
                )
            annotation = make(what=AnnotationKind.PAID, text=amount, follows=payment_ids)
        case TakeBack(annotation_id) if annotation_id in payment_ids:
            annotation = make(what=AnnotationKind.UNPAID, cancels=annotation_id)
        case TakeBack(annotation_id) if annotation_id in note_ids:
            annotation = make(what=AnnotationKind.DISMISSED, cancels=annotation_id)
        case DismissAlarm(alarm) if alarm not in standing.dismissed_alarms:
            annotation = make(what=AnnotationKind.DISMISSED, text=alarm)
        case _:
            return None
    if len(annotation.text) > limits.MAX_NOTE_CHARACTERS:
        raise CuesearchError(f"A note can have at most {limits.MAX_NOTE_CHARACTERS:,} characters.")
    if len(known) >= limits.MAX_ANNOTATIONS:
        raise CuesearchError(f"A session can have at most {limits.MAX_ANNOTATIONS} notes and marks.")
    return annotation


def annotation_path(folder: Path, annotation: Annotation) -> Path:
    """Return where a booth's or a service's folder keeps an annotation."""
    return folder / ANNOTATIONS_FOLDER / f"{log.short_session_id(annotation.session)}-{annotation.id}.json"


def write_annotation(folder: Path, annotation: Annotation) -> None:
    log.write_whole(annotation_path(folder, annotation), [msgspec.json.encode(annotation), b"\n"])


def read_annotation(path: Path) -> Annotation:
    """Return the annotation in a file, or raise an `InputError`."""
    try:
        with path.open("rb") as file:
            return msgspec.json.decode(file.read(limits.MAX_EVENT_BYTES), type=Annotation)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(Problem(path, f"this note or mark of payment cannot be read ({error})")) from error


def annotation_files_among(paths: Iterable[Path]) -> list[Path]:
    """Return the paths whose folder and name are those of an annotation."""
    return [
        path for path in paths if path.parent.name == ANNOTATIONS_FOLDER and path.match("[0-9a-f]*-*.json")
    ]


def read_annotations(paths: Iterable[Path], problems: list[str]) -> dict[str, list[Annotation]]:
    """Return the annotations among `paths` by session, each once. A damaged one adds a line to `problems`."""
    by_session_and_id: dict[str, dict[str, Annotation]] = defaultdict(dict)
    for path in annotation_files_among(paths):
        try:
            annotation = read_annotation(path)
        except InputError:
            problems.append(
                f"{ANNOTATIONS_FOLDER}/{path.name} is a damaged note or mark of payment, and is left out."
            )
        else:
            by_session_and_id[annotation.session][annotation.id] = annotation
    return {session: list(by_id.values()) for session, by_id in by_session_and_id.items()}


def annotations_in(folder: Path, problems: list[str], *, session: str = "") -> dict[str, list[Annotation]]:
    """Return the annotations in a booth's or a service's folder, by session.

    With `session`, only that session's files are read. A damaged file adds a line to `problems`.
    """
    paths = (folder / ANNOTATIONS_FOLDER).glob(f"{log.short_session_id(session)}*")
    return read_annotations(sorted(paths), problems)


def read_session_annotations(
    data: Path, problems: list[str], files: Iterable[Path] | None = None
) -> dict[str, SessionAnnotations]:
    """Return the annotations that still stand, by session.

    `data` is a folder, which is read with all below it, or a log, in which case its folder is read. A caller
    that has listed the `files` below the folder passes them, so that it is not searched again.
    """
    if data.is_dir():
        by_session = read_annotations(scan_folder(data).files if files is None else files, problems)
    else:
        by_session = annotations_in(data.parent, problems)
    return {
        session: SessionAnnotations.from_annotations(annotations)
        for session, annotations in by_session.items()
    }
