"""The plan of a session whose screen a lab's own script draws, with no item or option shuffled."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import cycle

from msgspec.structs import replace

from cuesearch_shared.errors import CuesearchError, did_you_mean, listed, quoted
from cuesearch_shared.protocol.schema import Item, Protocol
from cuesearch_shared.session.events import SessionStarted, Slot
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.tables.cells import word_key
from cuesearch_shared.tables.table import column_key

# For each item's name, its options from the first place on, such as "BA", or a list of those for its repeats.
type OptionOrders = Mapping[str, str | Sequence[str]]

_OWN_SCRIPT = "the lab's own script"


def arrange_for_script(
    started: SessionStarted, *, places: OptionOrders, rows: Sequence[str] | None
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
        software={**started.software, "screen": _OWN_SCRIPT},
        rows=_rows(protocol, rows),
        plan=_plan(started, places),
    )


def require_same_screen(session: Session, *, places: OptionOrders | None, rows: Sequence[str] | None) -> None:
    """Refuse to resume with a screen on which the trials still to come would not be as they are logged.

    A script that gives no `places` or `rows` keeps to those that it began with. Only a session that began in
    cuesearch's window can have some that it knows nothing of, and there they stand for the tables' order.
    """
    started, protocol = session.started, session.protocol
    if not session.unfinished_slots:
        return
    if started.software.get("screen") == _OWN_SCRIPT:
        advice = "Leave out {0}=, and draw the board as {1} says."
    else:
        advice = "It began in cuesearch's own window, so resume it there."
        places, rows = places or {}, _rows(protocol, rows)
    if rows is not None and _rows(protocol, rows) != started.rows:
        raise CuesearchError(
            f"The session has the rows {listed(started.rows)}, not {listed(_rows(protocol, rows))}. "
            + advice.format("rows", "client.rows")
        )
    if places is not None:
        given = _orders(protocol, [session.item_as_shown(slot) for slot in range(len(started.plan))], places)
        for slot in session.unfinished_slots:
            if (logged := started.plan[slot].order) != given[slot]:
                raise CuesearchError(
                    f"The session has the places {_letters(protocol, logged)} for item "
                    f"{quoted(session.item_as_shown(slot).name)}, not {_letters(protocol, given[slot])}. "
                    + advice.format("places", "client.places_of(item)")
                )


def logged_option_order(session: Session, item: object) -> str:
    """Return the order of the options, such as "BA", in the item's trial that is under way or comes next."""
    slot = _first_slot_of(session, item, session.unfinished_slots)
    if slot is None:
        raise CuesearchError(f"The item {quoted(item)} has no trial left.")
    return _letters(session.protocol, session.started.plan[slot].order)


def has_name(item: Item, name: object) -> bool:
    return item.name == name or _key(item.name) == _key(name)


def _key(name: object) -> str:
    """A script that has read its table of items may hold the item 7 as 7.0."""
    return word_key(str(name).strip())


def next_slot_for_item(session: Session, item: object) -> int:
    """The item's next trial. Blocks go in their order, since practice and others may share a name."""
    if not session.remaining_slots:
        raise CuesearchError("All of the protocol's trials are done. For more, set `repeats` in a block.")
    slots = session.started.plan
    current = slots[session.next_slot].block
    block = session.protocol.blocks[current]
    left = [slot for slot in session.remaining_slots if slots[slot].block == current]
    if (found := _first_slot_of(session, item, left)) is not None:
        return found
    names = dict.fromkeys(block.items[slots[slot].item].name for slot in left)
    raise CuesearchError(
        f"The item {quoted(item)} has no trial left in the block {quoted(block.name)}, "
        f"which still has {listed(names)}."
    )


def _first_slot_of(session: Session, item: object, slots: Sequence[int]) -> int | None:
    """Return the first of these trials that shows the item. Its exact name counts before a similar one."""
    blocks, plan = session.protocol.blocks, session.started.plan
    items = {slot: blocks[plan[slot].block].items[plan[slot].item] for slot in slots}
    exact = [slot for slot in slots if items[slot].name == str(item)]
    return next((slot for slot in exact or slots if has_name(items[slot], item)), None)


def _rows(protocol: Protocol, rows: Sequence[str] | None) -> tuple[str, ...]:
    names = {column_key(cue.name): cue.name for cue in protocol.cues}
    keys = list(names) if rows is None else [column_key(str(row)) for row in rows]
    if sorted(keys) != sorted(names):
        raise CuesearchError(f"rows must name each cue once: {', '.join(names.values())}.")
    return tuple(names[key] for key in keys)


def _plan(started: SessionStarted, places: OptionOrders) -> tuple[Slot, ...]:
    """The blocks keep their turns, which belong to the design."""
    protocol = started.protocol
    items = [cycle(range(len(block.items))) for block in protocol.blocks]
    trials = [(slot.block, next(items[slot.block])) for slot in started.plan]
    orders = _orders(protocol, [protocol.blocks[block].items[item] for block, item in trials], places)
    return tuple(Slot(block, item, order) for (block, item), order in zip(trials, orders, strict=True))


def _orders(protocol: Protocol, items: Sequence[Item], places: OptionOrders) -> list[tuple[int, ...]]:
    """Return the order of the options in each trial, given the `items` of all of a session's trials."""
    places = {_key(item): orders for item, orders in places.items()}
    names = [_key(item.name) for item in items]
    showings = Counter(names)
    for name, orders in places.items():
        if name not in showings:
            raise CuesearchError(
                f"places has {quoted(name)}, which is no item. {did_you_mean(name, showings)}"
            )
        if not isinstance(orders, str) and len(orders) != showings[name]:
            raise CuesearchError(
                f"places has {len(orders)} orders for the {showings[name]} trials of item {quoted(name)}."
            )
    by_trial, shown = [], Counter[str]()
    for name in names:
        orders = places.get(name, "".join(protocol.sides))
        by_trial.append(_order(protocol, orders if isinstance(orders, str) else orders[shown[name]]))
        shown[name] += 1
    return by_trial


def _letters(protocol: Protocol, order: tuple[int, ...]) -> str:
    return "".join(protocol.sides[option] for option in order)


def _order(protocol: Protocol, letters: str) -> tuple[int, ...]:
    sides = "".join(protocol.sides)
    if sorted(str(letters).upper()) != list(sides):
        raise CuesearchError(
            f"places has {quoted(letters)}. An order names each option once, as in {sides[::-1]}."
        )
    return tuple(sides.index(letter) for letter in letters.upper())
