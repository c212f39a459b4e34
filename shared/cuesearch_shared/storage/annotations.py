"""What is kept beside a session's log: notes, marks of payment, and alarms that someone has seen.

Each record is a file that never changes, so the records of booths and service merge by simply being put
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
    """One note, payment or take-back.

    `step` is one above the highest that its writer knew of, which orders records whatever clocks say.
    A `blind` record was made where neither condition nor strategy is shown, so it may be shown there.
    A payment `follows` the earlier payments that its writer knew of. `cancels` is the ID of another record.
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

    @property
    def paid_twice(self) -> bool:
        """Whether two payments were each marked without knowledge of the other."""
        return any(earlier.id not in later.follows for earlier, later in combinations(self.payments, 2))

    def blinded(self) -> "SessionAnnotations":
        """Return these without the notes that may give away a condition or a strategy."""
        return replace(self, notes=tuple(note for note in self.notes if note.blind))

    @classmethod
    def from_annotations(cls, annotations: Iterable[Annotation]) -> "SessionAnnotations":
        """Return what one session's records come to, whatever their order."""
        in_order = sorted(set(annotations), key=lambda record: (record.step, record.utc, record.id))
        cancelled = _cancelled_ids(in_order)
        standing = [record for record in in_order if record.id not in cancelled and record.cancels is None]
        return cls(
            notes=tuple(record for record in standing if record.what is AnnotationKind.NOTE),
            payments=tuple(record for record in standing if record.what is AnnotationKind.PAID),
            dismissed_alarms=tuple(
                record.text for record in standing if record.what is AnnotationKind.DISMISSED
            ),
        )


def _cancelled_ids(in_order: Sequence[Annotation]) -> set[str]:
    """Return the IDs of the records that have been taken back.

    A stored take-back from before `cancels` existed names no payment. Its writer saw at least one that stood
    at the time, so it cancels one: the writer's own if there is one, and otherwise the latest.
    """
    cancelled_at_step: dict[str, int] = {}
    for record in in_order:
        cancels = record.cancels
        if record.what is AnnotationKind.UNPAID and cancels is None:
            stood = [
                each
                for each in in_order
                if each.what is AnnotationKind.PAID
                and each.step < record.step <= cancelled_at_step.get(each.id, record.step)
            ]
            own = [each for each in stood if each.by == record.by]
            cancels = (own or stood)[-1].id if stood else None
        if cancels is not None:
            cancelled_at_step.setdefault(cancels, record.step)
    return set(cancelled_at_step)


@dataclass(frozen=True)
class AddNote:
    text: str


@dataclass(frozen=True)
class AddPayment:
    """The `amount` that was handed over, by someone who had the payments with the IDs `seen` before them."""

    amount: str
    seen_payment_ids: tuple[str, ...] = ()


@dataclass(frozen=True)
class TakeBack:
    """Cancel the note or the payment with this ID."""

    annotation_id: str


@dataclass(frozen=True)
class DismissAlarm:
    alarm: str


type AnnotationChange = AddNote | AddPayment | TakeBack | DismissAlarm


def new_annotation(
    started: SessionStarted, known: Sequence[Annotation], change: AnnotationChange, *, by: str, blind: bool
) -> Annotation | None:
    """Return the record that makes a change to a session, or None if there is nothing left to change.

    A payment is refused if the session's payments are no longer those that the payer saw. So a repeated
    request is never counted twice.
    """
    remarks = SessionAnnotations.from_annotations(known)
    payments = tuple(payment.id for payment in remarks.payments)
    make = partial(
        Annotation,
        id=secrets.token_hex(16),
        session=started.session,
        participant=started.participant,
        text="",
        by=by,
        utc=datetime.now(UTC).isoformat(timespec="seconds"),
        step=1 + max((record.step for record in known), default=0),
        blind=blind,
    )
    match change:
        case AddNote(text) if text.strip():
            record = make(what=AnnotationKind.NOTE, text=text.encode(errors="replace").decode().strip())
        case AddPayment(amount, seen):
            if set(seen) != set(payments):
                raise CuesearchError(
                    f"The payments of {quoted(started.participant)} have just changed, so this one was not "
                    "marked. Look at what is owed now."
                )
            record = make(what=AnnotationKind.PAID, text=amount, follows=payments)
        case TakeBack(cancels) if cancels in payments:
            record = make(what=AnnotationKind.UNPAID, cancels=cancels)
        case TakeBack(cancels) if any(note.id == cancels for note in remarks.notes):
            record = make(what=AnnotationKind.DISMISSED, cancels=cancels)
        case DismissAlarm(alarm) if alarm not in remarks.dismissed_alarms:
            record = make(what=AnnotationKind.DISMISSED, text=alarm)
        case _:
            return None
    if len(record.text) > limits.MAX_NOTE_CHARACTERS:
        raise CuesearchError(f"A note can have at most {limits.MAX_NOTE_CHARACTERS:,} characters.")
    if len(known) >= limits.MAX_ANNOTATIONS:
        raise CuesearchError(f"A session can have at most {limits.MAX_ANNOTATIONS} notes and marks.")
    return record


def annotation_path(folder: Path, annotation: Annotation) -> Path:
    return folder / ANNOTATIONS_FOLDER / f"{annotation.session[: log.SHORT_ID_LENGTH]}-{annotation.id}.json"


def write_annotation(folder: Path, annotation: Annotation) -> None:
    log.write_whole(annotation_path(folder, annotation), [msgspec.json.encode(annotation), b"\n"])


def read_annotation(path: Path) -> Annotation:
    try:
        with path.open("rb") as file:
            return msgspec.json.decode(file.read(limits.MAX_EVENT_BYTES), type=Annotation)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(Problem(path, f"this note or mark of payment cannot be read ({error})")) from error


def annotation_files_among(paths: Iterable[Path]) -> list[Path]:
    return [
        path for path in paths if path.parent.name == ANNOTATIONS_FOLDER and path.match("[0-9a-f]*-*.json")
    ]


def read_annotations(paths: Iterable[Path], problems: list[str]) -> dict[str, list[Annotation]]:
    """By session, each once. A damaged one gets a line in `notes`."""
    found: dict[str, dict[str, Annotation]] = defaultdict(dict)
    for path in annotation_files_among(paths):
        try:
            record = read_annotation(path)
        except InputError:
            problems.append(
                f"{ANNOTATIONS_FOLDER}/{path.name} is a damaged note or mark of payment, and is left out."
            )
        else:
            found[record.session][record.id] = record
    return {session: list(records.values()) for session, records in found.items()}


def annotations_in(folder: Path, problems: list[str], *, session: str = "") -> dict[str, list[Annotation]]:
    """Those of one booth or service."""
    return read_annotations(
        sorted((folder / ANNOTATIONS_FOLDER).glob(f"{session[: log.SHORT_ID_LENGTH]}*")), problems
    )


def read_session_annotations(data: Path, problems: list[str]) -> dict[str, SessionAnnotations]:
    """By session, for a folder and all below it, or for the folder of a log."""
    found = (
        read_annotations(scan_folder(data).files, problems)
        if data.is_dir()
        else annotations_in(data.parent, problems)
    )
    return {session: SessionAnnotations.from_annotations(records) for session, records in found.items()}
