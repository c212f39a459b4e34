"""Suggesting the next participant's ID, by counting on from an earlier one."""

import re
from collections.abc import Iterable, Set

from cuesearch_shared import limits
from cuesearch_shared.ids import loose_key
from cuesearch_shared.session.events import SessionKind, SessionStarted
from cuesearch_shared.storage.withdrawals import marker_name
from cuesearch_shared.wire.messages import RosterEntry

_NUMBERED_ID = re.compile(r"(.*?)([0-9]+)([^0-9]*)")  # an ID's last number, and what is around it


def latest_numbered_id(sessions: Iterable[SessionStarted | RosterEntry], kind: SessionKind) -> str | None:
    """Return the participant's ID in the latest session of this kind whose ID has a number in it."""
    starts = [
        (session.started_utc, session.participant)
        for session in sessions
        if session.kind is kind and _NUMBERED_ID.fullmatch(session.participant)
    ]
    if not starts:
        return None
    _, participant = max(starts)
    return participant


def next_free_id(after: str, used_ids: Iterable[str], withdrawal_markers: Set[str]) -> str:
    """Return the first ID after a numbered one that is not withdrawn and looks like no used ID.

    The result is empty if it would be too long for an ID.
    """
    used_keys = {loose_key(participant) for participant in used_ids}
    candidate = _increment(after)
    while loose_key(candidate) in used_keys or marker_name(candidate) in withdrawal_markers:
        candidate = _increment(candidate)
    return candidate if len(candidate) <= limits.MAX_ID_CHARACTERS else ""


def _increment(participant: str) -> str:
    """Return an ID with its last number raised by one and as many digits: "P09b" gives "P10b"."""
    parts = _NUMBERED_ID.fullmatch(participant)
    assert parts is not None
    before, number, after = parts.groups()
    return before + str(int(number) + 1).zfill(len(number)) + after
