"""How far a study has come: the sessions in each cell against its target, and the people by strategy.

Protocols and kinds of session are always kept apart.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from cuesearch_modeling.monitor.cards import Card
from cuesearch_modeling.service.copy import Standing
from cuesearch_shared.events import Kind
from cuesearch_shared.protocol import Protocol


class Count(Struct, frozen=True, kw_only=True):
    """`filled` is how many of the `target`'s places are taken. A full cell makes up for no other."""

    name: str
    complete: int
    running: int
    dropped: int
    excluded: int
    target: int | None
    filled: int


class Counts(Struct, frozen=True):
    """`cells` is empty where there is only one, or where they are kept secret."""

    total: Count
    cells: list[Count]


class Tally(Struct, frozen=True):
    """How many of a group's people have each verdict now."""

    group: str
    counts: dict[str, int]


def counts(sessions: Iterable[tuple[Card, Protocol]], *, blind: bool) -> list[Counts]:
    """`sessions` are the oldest first, and the newest says what the design and the target are now."""
    groups: dict[tuple[Kind, str], list[Card]] = defaultdict(list)
    newest: dict[tuple[Kind, str], Protocol] = {}
    for card, protocol in sessions:
        groups[card.kind, protocol.name].append(card)
        newest[card.kind, protocol.name] = protocol
    in_order = sorted(groups, key=_real_first)
    if not blind:
        return [_by_cell(groups[group], newest[group]) for group in in_order]
    together = []
    for kind in dict.fromkeys(kind for kind, _ in in_order):
        its = [group for group in in_order if group[0] is kind]
        cards = [card for group in its for card in groups[group]]
        target = sum(_whole_target(newest[group]) for group in its)
        together.append(Counts(_count(_named(kind), cards, target or None), []))
    return together


def _by_cell(cards: Sequence[Card], protocol: Protocol) -> Counts:
    """An earlier version of the protocol may have had other cells. They are listed, without a target."""
    planned = protocol.cells
    in_cell: dict[str, list[Card]] = {cell: [] for cell in planned}
    for card in cards:
        in_cell.setdefault(card.cell, []).append(card)
    cells = [
        _count(cell or "no cell", its, protocol.design.target_per_cell if cell in planned else None)
        for cell, its in in_cell.items()
    ]
    total = _count(_named(cards[0].kind, protocol.name), cards, _whole_target(protocol) or None)
    return Counts(replace(total, filled=sum(cell.filled for cell in cells)), cells if len(cells) > 1 else [])


def _whole_target(protocol: Protocol) -> int:
    return (protocol.design.target_per_cell or 0) * len(protocol.cells)


def _count(name: str, cards: Iterable[Card], target: int | None) -> Count:
    standing = Counter(card.standing for card in cards)
    return Count(
        name=name,
        complete=standing[Standing.COMPLETE],
        running=standing[Standing.RUNNING],
        dropped=standing[Standing.DROPPED],
        excluded=standing[Standing.EXCLUDED],
        target=target,
        filled=min(standing[Standing.COMPLETE], target or 0),
    )


def tallies(cards: Iterable[Card]) -> list[Tally]:
    """By condition, of those who are complete or running."""
    verdicts: dict[tuple[Kind, str, str], Counter[str]] = defaultdict(Counter)
    for card in cards:
        if card.strategy and card.standing in (Standing.COMPLETE, Standing.RUNNING):
            verdicts[card.kind, card.protocol, card.condition][card.strategy.verdict] += 1
    several = len({protocol for _, protocol, _ in verdicts}) > 1
    return [
        Tally(_named(kind, protocol if several else "", condition), dict(verdicts[kind, protocol, condition]))
        for kind, protocol, condition in sorted(verdicts, key=_real_first)
    ]


def _real_first(group: tuple[str, ...]) -> tuple[bool, tuple[str, ...]]:
    return group[0] != Kind.REAL, group


def _named(kind: Kind, *names: str) -> str:
    return ", ".join(filter(None, ["" if kind is Kind.REAL else kind.value, *names])) or "all"
