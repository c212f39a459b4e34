"""The plan of a session whose screen a lab's own script draws, with no item or option shuffled."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import cycle

from msgspec.structs import replace

from cuesearch_shared.cells import word_key
from cuesearch_shared.errors import CuesearchError, did_you_mean, listed, quoted
from cuesearch_shared.events import SessionStarted, Slot
from cuesearch_shared.protocol import Item, Protocol
from cuesearch_shared.session import Session
from cuesearch_shared.table import column_key


def arranged(
    started: SessionStarted, *, places: Mapping[str, str | Sequence[str]], rows: Sequence[str] | None
) -> SessionStarted:
    """With each block's items as in their table, and options and cues where the script will show them."""
    protocol = started.protocol
    board = replace(
        protocol.board,
        shuffle_sides=protocol.board.shuffle_sides and bool(places),
        shuffle_rows=protocol.board.shuffle_rows and rows is not None,
    )
    return replace(
        started,
        protocol=replace(protocol, board=board),
        software={**started.software, "screen": "the lab's own script"},
        rows=_rows(protocol, rows),
        plan=_plan(started, {_key(item): orders for item, orders in places.items()}),
    )


def is_named(item: Item, name: object) -> bool:
    return item.name == name or _key(item.name) == _key(name)


def _key(name: object) -> str:
    """A script that has read its table of items may hold the item 7 as 7.0."""
    return word_key(str(name).strip())


def slot_of(session: Session, item: object) -> int:
    """The item's next trial. Blocks go in their order, since practice and others may share a name."""
    if not session.remaining:
        raise CuesearchError("All of the protocol's trials are done. For more, set `repeats` in a block.")
    slots = session.started.plan
    current = slots[session.next_slot].block
    block = session.protocol.blocks[current]
    left = [slot for slot in session.remaining if slots[slot].block == current]
    exact = [slot for slot in left if block.items[slots[slot].item].name == str(item)]
    for slot in exact or left:
        if is_named(block.items[slots[slot].item], item):
            return slot
    names = dict.fromkeys(block.items[slots[slot].item].name for slot in left)
    raise CuesearchError(
        f"The item {quoted(item)} has no trial left in the block {quoted(block.name)}, "
        f"which still has {listed(names)}."
    )


def _rows(protocol: Protocol, rows: Sequence[str] | None) -> tuple[str, ...]:
    names = {column_key(cue.name): cue.name for cue in protocol.cues}
    keys = list(names) if rows is None else [column_key(str(row)) for row in rows]
    if sorted(keys) != sorted(names):
        raise CuesearchError(f"rows must name each cue once: {', '.join(names.values())}.")
    return tuple(names[key] for key in keys)


def _plan(started: SessionStarted, places: Mapping[str, str | Sequence[str]]) -> tuple[Slot, ...]:
    """The blocks keep their turns, which belong to the design."""
    protocol = started.protocol
    items = [cycle(enumerate(block.items)) for block in protocol.blocks]
    turns = [(slot.block, *next(items[slot.block])) for slot in started.plan]
    trials = [(block, place, _key(item.name)) for block, place, item in turns]
    showings = Counter(name for _, _, name in trials)
    for name, orders in places.items():
        if name not in showings:
            raise CuesearchError(
                f"places has {quoted(name)}, which is no item. {did_you_mean(name, showings)}"
            )
        if not isinstance(orders, str) and len(orders) != showings[name]:
            raise CuesearchError(
                f"places has {len(orders)} orders for the {showings[name]} trials of item {quoted(name)}."
            )
    slots, shown = [], Counter[str]()
    for block, item, name in trials:
        orders = places.get(name, "".join(protocol.sides))
        slots.append(
            Slot(block, item, _order(protocol, orders if isinstance(orders, str) else orders[shown[name]]))
        )
        shown[name] += 1
    return tuple(slots)


def _order(protocol: Protocol, letters: str) -> tuple[int, ...]:
    sides = "".join(protocol.sides)
    if sorted(str(letters).upper()) != list(sides):
        raise CuesearchError(
            f"places has {quoted(letters)}. An order names each option once, as in {sides[::-1]}."
        )
    return tuple(sides.index(letter) for letter in letters.upper())
