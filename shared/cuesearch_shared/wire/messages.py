"""The messages between a booth (DEALER) and the service (ROUTER): one msgpack frame each.

docs/wire.md is the specification. Any message may be lost or repeated without harm.
"""

import zlib
from collections.abc import Iterable
from enum import StrEnum
from itertools import islice
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.session.events import Index, ParticipantId, SessionId, SessionKind
from cuesearch_shared.storage.annotations import Annotation
from cuesearch_shared.storage.picks import Pick
from cuesearch_shared.wire.classification import Classification

WIRE_VERSION = 1
DEFAULT_PORT = 5757
DEFAULT_SERVICE = f"127.0.0.1:{DEFAULT_PORT}"
_BATCH_BYTES = 500_000  # a batch is no longer than this, unless it is one line


class WireError(CuesearchError):
    """A frame is not a message that this version knows."""


class _WireMessage(Struct, frozen=True, kw_only=True, tag_field="type"):
    wire: int = WIRE_VERSION
    session: SessionId


class Deliver(_WireMessage, frozen=True, kw_only=True, tag="deliver"):
    """Synced lines of the log, from event `first` on. With no lines it is a heartbeat.

    `classified` is how many classifications the booth holds; the service sends the ones after those.
    `moves` has the number of each `session_moved` in the booth's log, which shows whether it missed one.
    """

    first: Index
    lines: Annotated[list[bytes], Meta(max_length=limits.MAX_EVENTS_PER_MESSAGE)]
    classified: Index
    moves: tuple[Index, ...] = ()


class AskCondition(_WireMessage, frozen=True, kw_only=True, tag="ask_condition"):
    """Which condition has the fewest people in this protocol and kind? From booths of 0.1.0; see `Enrol`."""

    protocol: str
    kind: str
    conditions: Annotated[tuple[str, ...], Meta(min_length=1, max_length=limits.MAX_CONDITIONS)]


class DesignCell(Struct, frozen=True, array_like=True):
    """A cell of the design: a condition, and an order of the blocks where people differ in that."""

    condition: str
    order: str = ""


class Enrol(_WireMessage, frozen=True, kw_only=True, tag="enrol"):
    """Before a session starts: keep this ID for it, and say which of these cells has the fewest people.

    `folder` is a digest of the booth's computer and folder. A booth that failed to start may ask again.
    """

    participant: ParticipantId
    booth: ParticipantId
    folder: ParticipantId
    protocol: str
    kind: SessionKind
    cells: Annotated[tuple[DesignCell, ...], Meta(min_length=1, max_length=limits.MAX_DESIGN_CELLS)]


class AskRoster(_WireMessage, frozen=True, kw_only=True, tag="ask_roster"):
    """Which sessions are there, of everyone or with IDs like `participant`? `session` pairs the answer."""

    participant: ParticipantId | None = None


class TakeOver(_WireMessage, frozen=True, kw_only=True, tag="take_over"):
    """Add this `session_moved` to the service's copy, if it is the next event and no booth is at work."""

    line: bytes


class ShareAnnotations(_WireMessage, frozen=True, kw_only=True, tag="share_records"):
    """The booth's records of this session. The answer has all that the service then holds."""

    records: Annotated[tuple[Annotation, ...], Meta(max_length=limits.MAX_ANNOTATIONS)]


class SharePicks(_WireMessage, frozen=True, kw_only=True, tag="share_picks"):
    """The booth's picks among this session's versions. The answer has all that the service then holds."""

    picks: Annotated[tuple[Pick, ...], Meta(max_length=limits.MAX_ANNOTATIONS)]


class Fetch(_WireMessage, frozen=True, kw_only=True, tag="fetch"):
    """The booth's log is damaged, short or missing: what are the service's lines from event `first` on?

    With `version`, a code from `VersionsHeld`, they are the lines of that version.
    """

    first: Index
    version: str = ""


class Fetched(_WireMessage, frozen=True, kw_only=True, tag="fetched"):
    """One batch of the service's copy. There are no lines past its end."""

    first: Index
    lines: Annotated[list[bytes], Meta(max_length=limits.MAX_EVENTS_PER_MESSAGE)]


class Stored(_WireMessage, frozen=True, kw_only=True, tag="stored"):
    """The service has synced this many events, and `checksum` is the CRC-32 of all their bytes.

    Where the service is `blind`, the booth keeps classifications off its terminal. `move` is the line with
    which another booth took the session from this one; the position is then that of the late log. With
    `may_go_on`, that booth has stopped without a trial, so this one stays if it has finished one since.
    """

    events: Index
    checksum: int
    blind: bool = False
    move: bytes | None = None
    may_go_on: bool = False


class Refused(_WireMessage, frozen=True, kw_only=True, tag="refused"):
    """The service did not store all of this message. Where `final`, sending it again cannot help."""

    reason: str
    final: bool


class Classified(_WireMessage, frozen=True, kw_only=True, tag="classified"):
    """The result of one more trial and, for adaptive items, the slot of the plan to show next."""

    classification: Classification
    next_slot: Index | None = None


class CannotClassify(_WireMessage, frozen=True, kw_only=True, tag="cannot_classify"):
    """The models failed on this session. Its events are still stored."""

    reason: str


class ConditionAssigned(_WireMessage, frozen=True, kw_only=True, tag="condition_assigned"):
    condition: str


class Enrolled(_WireMessage, frozen=True, kw_only=True, tag="enrolled"):
    cell: DesignCell


class RosterStage(StrEnum):
    STARTING = "starting"  # its ID is kept, and no event has come
    RUNNING = "running"
    RESUMABLE = "resumable"
    OVER = "over"


class RosterEntry(Struct, frozen=True, kw_only=True):
    """One session, with nothing of its condition. `records` are their IDs.

    `versions` has the codes and the picks' IDs that `VersionsHeld` would give.
    """

    session: SessionId
    participant: str
    kind: SessionKind
    protocol: str
    booth: str
    stage: RosterStage
    started_utc: str = ""
    checksum: int = 0
    moves: tuple[Index, ...] = ()
    records: tuple[str, ...] = ()
    versions: tuple[str, ...] = ()


class Roster(_WireMessage, frozen=True, kw_only=True, tag="roster"):
    """`sessions` are oldest first. `withdrawn` has the SHA-256 of each ID that was withdrawn."""

    sessions: tuple[RosterEntry, ...]
    withdrawn: tuple[str, ...]


class AnnotationsHeld(_WireMessage, frozen=True, kw_only=True, tag="records_held"):
    records: tuple[Annotation, ...]


class VersionsHeld(_WireMessage, frozen=True, kw_only=True, tag="versions_held"):
    """Where a session has several versions, `codes` names those that no booth is adding to."""

    codes: tuple[str, ...]
    picks: tuple[Pick, ...]


Request = Deliver | Enrol | AskCondition | AskRoster | Fetch | TakeOver | ShareAnnotations | SharePicks
Reply = (
    Stored
    | Refused
    | Classified
    | CannotClassify
    | Enrolled
    | ConditionAssigned
    | Roster
    | Fetched
    | AnnotationsHeld
    | VersionsHeld
)

# The session named in a refusal when the message that caused it could not be read.
UNKNOWN_SESSION = "0" * 32


class _Versioned(Struct):
    wire: int


_VERSION_DECODER = msgspec.msgpack.Decoder(_Versioned)
_REQUEST_DECODER: msgspec.msgpack.Decoder[Request] = msgspec.msgpack.Decoder(Request)
_REPLY_DECODER: msgspec.msgpack.Decoder[Reply] = msgspec.msgpack.Decoder(Reply)


def pack(message: Request | Reply) -> bytes:
    return msgspec.msgpack.encode(message)


def unpack_request(frame: bytes) -> Request:
    return _unpack(_REQUEST_DECODER, frame)


def unpack_reply(frame: bytes) -> Reply:
    return _unpack(_REPLY_DECODER, frame)


def _unpack[T](decoder: msgspec.msgpack.Decoder[T], frame: bytes) -> T:
    try:
        version = _VERSION_DECODER.decode(frame).wire
        if version != WIRE_VERSION:
            raise WireError(
                f"one side speaks wire version {version} and the other {WIRE_VERSION}; "
                "install the same cuesearch on booth and service"
            )
        return decoder.decode(frame)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise WireError(f"not a cuesearch message ({error})") from error


def first_batch(lines: Iterable[bytes]) -> list[bytes]:
    """As many of the first lines as go in one message."""
    taken: list[bytes] = []
    size = 0
    for line in islice(lines, limits.MAX_EVENTS_PER_MESSAGE):
        size += len(line)
        if taken and size > _BATCH_BYTES:
            break
        taken.append(line)
    return taken


def extend_checksum(checksum: int, line: bytes) -> int:
    """The checksum of a log after one more line. That of an empty log is 0."""
    return zlib.crc32(line, checksum)


def endpoint(service: str) -> str:
    """The ZeroMQ address for a `HOST:PORT` as a user types it."""
    host, _, port = service.strip().rpartition(":")
    if not host or not port.isdecimal() or len(port) > 5 or not 0 < int(port) < 65536:
        raise CuesearchError(f"{quoted(service)} is not a service address such as {DEFAULT_SERVICE}.")
    return f"tcp://{host}:{int(port)}"
