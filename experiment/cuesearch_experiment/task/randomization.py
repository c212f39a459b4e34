"""What a session's seed decides before it starts: the order of rows and trials, and the options' places."""

import math
import platform
import secrets
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from random import Random

from msgspec.structs import replace

from cuesearch_shared import limits
from cuesearch_shared.protocol.pictures import Picture
from cuesearch_shared.protocol.schema import Protocol, design_cell_protocols
from cuesearch_shared.session.events import Entry, Event, PicturePart, SessionKind, SessionStarted, Slot


def new_seed() -> int:
    return secrets.randbelow(2**31)


def new_session_id() -> str:
    return uuid.uuid4().hex


def first_entries(
    protocol: Protocol,
    participant: str,
    kind: SessionKind,
    seed: int,
    *,
    session: str = "",
    simulated_as: str = "",
) -> list[Entry]:
    """The entries that open a new session's log: its start, and then its pictures.

    Where the protocol has not been given one of its orders of blocks, the seed draws one.
    """
    protocol = Random(f"{seed} order").choice(design_cell_protocols([protocol]))
    started = SessionStarted(
        session=session or new_session_id(),
        participant=participant,
        kind=kind,
        started_utc=utc_now(),
        seed=seed,
        software=software_versions(),
        protocol=replace(protocol, pictures=()),
        rows=row_order(protocol, Random(f"{seed} rows")),
        plan=trial_plan(protocol, Random(f"{seed} trials")),
        simulated_as=simulated_as,
    )
    events: list[Event] = [started, *(part for picture in protocol.pictures for part in _parts(picture))]
    return [Entry(number=number, seconds=0.0, event=event) for number, event in enumerate(events)]


def _parts(picture: Picture) -> Iterator[PicturePart]:
    for start in range(0, len(picture.data), limits.PICTURE_PART_BYTES):
        end = start + limits.PICTURE_PART_BYTES
        yield PicturePart(
            digest=picture.digest,
            media_type=picture.media_type,
            data=picture.data[start:end],
            is_last_part=end >= len(picture.data),
        )


def row_order(protocol: Protocol, rng: Random) -> tuple[str, ...]:
    names = [cue.name for cue in protocol.cues]
    if protocol.board.shuffle_rows:
        names.sort()  # so that the order of a file's rows does not change what a seed means
        rng.shuffle(names)
    return tuple(names)


def trial_plan(protocol: Protocol, rng: Random) -> tuple[Slot, ...]:
    """Block after block in the protocol's order, with those that share a position interleaved."""
    blocks = [_block_plan(protocol, place, rng) for place in range(len(protocol.blocks))]
    plan: list[Slot] = []
    for position in sorted(set(protocol.positions)):
        together = [slots for slots, at in zip(blocks, protocol.positions, strict=True) if at == position]
        plan += _interleaved(together, rng if protocol.board.shuffle_trials else None)
    return tuple(plan)


def _block_plan(protocol: Protocol, place: int, rng: Random) -> list[Slot]:
    """Each repeat shows every item once."""
    block, plan = protocol.blocks[place], list[Slot]()
    for _ in range(block.repeats):
        items = list(range(len(block.items)))
        if protocol.board.shuffle_trials:
            rng.shuffle(items)
        orders = dict.fromkeys(items, tuple(range(protocol.option_count)))
        if protocol.board.shuffle_sides:
            orders = _shuffled_places(items, protocol.option_count, rng)
        plan.extend(Slot(place, item, orders[item]) for item in items)
    return plan


def _interleaved(blocks: list[list[Slot]], rng: Random | None) -> list[Slot]:
    """Each block keeps its own order. They take turns at random or, without `rng`, evenly."""
    spread = sorted(
        (at / len(slots), block) for block, slots in enumerate(blocks) for at in range(len(slots))
    )
    turns = [block for _, block in spread]
    if rng:
        rng.shuffle(turns)
    queues = [iter(slots) for slots in blocks]
    return [next(queues[block]) for block in turns]


def _shuffled_places(items: list[int], options: int, rng: Random) -> dict[int, tuple[int, ...]]:
    """Each item's order of options, such that every option is in every place equally often, give or take one.

    The items are dealt evenly to the rows of random Latin squares.
    """
    squares = [_latin_square(options, rng) for _ in range(math.ceil(len(items) / options))]
    orders: dict[int, tuple[int, ...]] = {}
    for rows_left in range(options, 0, -1):
        left = [item for item in items if item not in orders]
        # Chance decides which rows get the odd items.
        share = (len(left) + (rng.getrandbits(32) * rows_left >> 32)) // rows_left
        for item, square in zip(rng.sample(left, share), squares, strict=False):
            orders[item] = square[rows_left - 1]
    return orders


def _latin_square(size: int, rng: Random) -> list[tuple[int, ...]]:
    options, places = list(range(1, size)), list(range(1, size))
    rng.shuffle(options)
    rng.shuffle(places)
    options, places = [0, *options], [0, *places]
    return [tuple(options[(place + shift) % size] for place in places) for shift in range(size)]


def utc_now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@cache
def software_versions() -> dict[str, str]:
    versions = {name: metadata.version(name) for name in ("cuesearch", "psychopy-lib", "pyglet")}
    return {**versions, "python": platform.python_version(), "system": platform.platform(terse=True)}
