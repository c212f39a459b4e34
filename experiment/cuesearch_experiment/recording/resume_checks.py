"""Refusing to resume a session with settings that contradict its log."""

from collections.abc import Callable, Hashable, Sequence

from cuesearch_experiment.recording.enrolment import conditions_named
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.protocol.schema import Block, Item, Protocol
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.session.session_state import Session


def require_same_enrolment(session: Session, *, condition: str | None, pilot: bool | None) -> None:
    """Refuse another condition or kind of session than the log's. None stands for whatever the log has."""
    was_pilot = session.started.kind is SessionKind.PILOT
    if pilot is not None and bool(pilot) != was_pilot:
        began_as = "a real session, not a pilot" if pilot else "a pilot, not a real session"
        raise CuesearchError(f"This began as {began_as}. Resume it without --pilot (pilot= in a script).")
    if condition is None:
        return
    try:
        conditions_named([session.protocol], str(condition))
    except CuesearchError:
        # The message does not name the log's condition, which a blinded experimenter must not learn.
        raise CuesearchError(
            f"This session did not begin in the condition {quoted(condition)}. "
            "Resume it without --condition (condition= in a script)."
        ) from None


def require_same_items(session: Session, load: Callable[[], Sequence[Protocol]]) -> None:
    """Refuse a protocol whose tables differ from the log in a trial that is still to be finished.

    A script draws its board from those tables, and its choices would be logged for other values. The log
    needs no protocol to go on, so one that `load` cannot read is no reason to turn a participant away.
    """
    try:
        protocols = load()
    except CuesearchError:
        return
    logged = session.protocol
    given_items = {
        _item_identity(protocol, block, item)
        for protocol in protocols
        if protocol.condition == logged.condition
        for block in protocol.blocks
        for item in block.items
    }
    for slot in session.unfinished_slots:
        planned = session.started.plan[slot]
        block = logged.blocks[planned.block]
        item = block.items[planned.item]
        if _item_identity(logged, block, item) not in given_items:
            raise CuesearchError(
                f"The item {quoted(item.name)} is not as it was when this session began, with the protocol "
                f"{quoted(logged.name)}. Resume it with that protocol, and its tables as they were."
            )


def _item_identity(protocol: Protocol, block: Block, item: Item) -> Hashable:
    """Return what identifies an item and its board, whatever the order of the cues in their table."""
    values_by_cue = frozenset(
        (cue.name, tuple(item.values(index))) for index, cue in enumerate(protocol.cues)
    )
    return block.practice, item.name, values_by_cue
