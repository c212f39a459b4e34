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
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from cuesearch_shared import limits, log
from cuesearch_shared.contents import contents_of
from cuesearch_shared.errors import CuesearchError, InputError, Problem
from cuesearch_shared.events import ParticipantId, SessionId, SessionStarted

RECORDS_FOLDER = "records"


class What(StrEnum):
    NOTE = "note"
    PAID = "paid"  # the text is the amount, as it was shown
    UNPAID = "unpaid"  # takes back the marks that its writer knew of
    DISMISSED = "dismissed"  # the text names an alarm of the monitor


class Record(Struct, frozen=True, kw_only=True):
    """`step` is one above the highest that its writer knew of, which orders records whatever clocks say.

    A `blind` record was made where neither condition nor strategy is shown, so it may be shown there.
    """

    id: SessionId
    session: SessionId
    participant: ParticipantId
    what: What
    text: Annotated[str, Meta(max_length=limits.MAX_NOTE_CHARACTERS)]
    by: Annotated[str, Meta(max_length=limits.MAX_ID_CHARACTERS)]
    utc: Annotated[str, Meta(max_length=40)]
    step: Annotated[int, Meta(ge=0, le=2**32)]
    blind: bool = False


@dataclass(frozen=True)
class Remarks:
    """What one session's records come to. It was `paid_twice` if two places each marked it, unaware."""

    notes: tuple[Record, ...] = ()
    paid: Record | None = None
    paid_twice: bool = False
    dismissed: tuple[str, ...] = ()

    def blinded(self) -> "Remarks":
        return replace(self, notes=tuple(note for note in self.notes if note.blind))

    @classmethod
    def of(cls, records: Iterable[Record]) -> "Remarks":
        in_order = sorted(set(records), key=lambda record: (record.step, record.utc, record.id))
        taken_back = max((record.step for record in in_order if record.what is What.UNPAID), default=0)
        marks = [record for record in in_order if record.what is What.PAID and record.step >= taken_back]
        return cls(
            notes=tuple(record for record in in_order if record.what is What.NOTE),
            paid=marks[0] if marks else None,
            paid_twice=len(marks) > 1,
            dismissed=tuple(record.text for record in in_order if record.what is What.DISMISSED),
        )


def new_record(
    started: SessionStarted, known: Sequence[Record], what: What, text: str, *, by: str, blind: bool
) -> Record | None:
    """The next record of a session, or None if it would change nothing, as after a double click."""
    text, remarks = text.encode(errors="replace").decode().strip(), Remarks.of(known)
    is_news = {
        What.NOTE: bool(text),
        What.PAID: remarks.paid is None,
        What.UNPAID: remarks.paid is not None,
        What.DISMISSED: text not in remarks.dismissed,
    }
    if not is_news[what]:
        return None
    if len(text) > limits.MAX_NOTE_CHARACTERS:
        raise CuesearchError(f"A note can have at most {limits.MAX_NOTE_CHARACTERS:,} characters.")
    if len(known) >= limits.MAX_RECORDS:
        raise CuesearchError(f"A session can have at most {limits.MAX_RECORDS} notes and marks.")
    return Record(
        id=secrets.token_hex(16),
        session=started.session,
        participant=started.participant,
        what=what,
        text=text,
        by=by,
        utc=datetime.now(UTC).isoformat(timespec="seconds"),
        step=1 + max((record.step for record in known), default=0),
        blind=blind,
    )


def record_path(folder: Path, record: Record) -> Path:
    return folder / RECORDS_FOLDER / f"{record.session[: log.SHORT_ID]}-{record.id}.json"


def write_record(folder: Path, record: Record) -> None:
    log.write_whole(record_path(folder, record), [msgspec.json.encode(record), b"\n"])


def read_record(path: Path) -> Record:
    try:
        with path.open("rb") as file:
            return msgspec.json.decode(file.read(limits.MAX_EVENT_BYTES), type=Record)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(Problem(path, f"this note or mark of payment cannot be read ({error})")) from error


def records_among(paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if path.parent.name == RECORDS_FOLDER and path.match("[0-9a-f]*-*.json")]


def read_records(paths: Iterable[Path], notes: list[str]) -> dict[str, list[Record]]:
    """By session, each once. A damaged one gets a line in `notes`."""
    found: dict[str, dict[str, Record]] = defaultdict(dict)
    for path in records_among(paths):
        try:
            record = read_record(path)
        except InputError:
            notes.append(
                f"{RECORDS_FOLDER}/{path.name} is a damaged note or mark of payment, and is left out."
            )
        else:
            found[record.session][record.id] = record
    return {session: list(records.values()) for session, records in found.items()}


def records_in(folder: Path, notes: list[str], *, session: str = "") -> dict[str, list[Record]]:
    """Those of one booth or service."""
    return read_records(sorted((folder / RECORDS_FOLDER).glob(f"{session[: log.SHORT_ID]}*")), notes)


def read_remarks(data: Path, notes: list[str]) -> dict[str, Remarks]:
    """By session, for a folder and all below it, or for the folder of a log."""
    found = read_records(contents_of(data).files, notes) if data.is_dir() else records_in(data.parent, notes)
    return {session: Remarks.of(records) for session, records in found.items()}
