"""How far a study has come: the sessions in each cell against its target, and the people by strategy.

Protocols and kinds of session are always kept apart.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from cuesearch_modeling.monitor.overview.cards import SessionCard
from cuesearch_modeling.service.stored_session import BalanceStatus
from cuesearch_shared.protocol.design import design_cell_name
from cuesearch_shared.protocol.schema import Protocol
from cuesearch_shared.session.events import SessionKind


class SessionCount(Struct, frozen=True, kw_only=True):
    """`filled` is how many of the `target`'s places are taken. A full cell makes up for no other."""

    name: str
    complete: int
    running: int
    dropped: int
    excluded: int
    target: int | None
    filled: int


class ProtocolCounts(Struct, frozen=True):
    """One protocol's sessions of one kind.

    `cells` is empty where there is only one, or where they are kept secret. `conditions` has their sums,
    where a condition has several cells. `disagreements` name the booths that ran with another target.
    """

    total: SessionCount
    conditions: Sequence[SessionCount] = ()
    cells: Sequence[SessionCount] = ()
    disagreements: Sequence[str] = ()


class VerdictTally(Struct, frozen=True):
    """How many of a group's people have each verdict now."""

    group: str
    counts: dict[str, int]


type _Session = tuple[SessionCard, Protocol]


def count_sessions(sessions: Iterable[_Session], *, blind: bool) -> list[ProtocolCounts]:
    """Return the counts for each kind and protocol or, if `blind`, each kind. `sessions` are oldest first."""
    groups: dict[tuple[SessionKind, str], list[_Session]] = defaultdict(list)
    for card, protocol in sessions:
        groups[card.kind, protocol.name].append((card, protocol))
    in_order = [groups[group] for group in sorted(groups, key=_real_first)]
    if not blind:
        return [_by_cell(group) for group in in_order]
    together = []
    for kind, of_kind in groupby(in_order, key=lambda group: group[0][0].kind):
        its = list(of_kind)
        cards = [card for group in its for card, _ in group]
        target = sum(_whole_target(_current_plan(group)) for group in its)
        disagreements = [words for group in its for words in _disagreements(group)]
        together.append(
            ProtocolCounts(_count(_named(kind), cards, target or None), disagreements=disagreements)
        )
    return together


def _plan_of(protocol: Protocol) -> tuple[int | None, tuple[str, ...]]:
    return protocol.design.target_per_cell, tuple(protocol.design_cells)


def _in_use(sessions: Sequence[_Session]) -> list[_Session]:
    """Return the sessions that show which protocols booths have now: their latest, and any running."""
    latest = {card.booth: (card, protocol) for card, protocol in sessions}
    running = [(card, protocol) for card, protocol in sessions if card.standing is BalanceStatus.RUNNING]
    return [*latest.values(), *running]


def _current_plan(sessions: Sequence[_Session]) -> Protocol:
    """Return the protocol whose cells and target count.

    Of those that booths have now, it is the one that came into use last. So an edit counts at once, and the
    target stays put while booths that differ take turns.
    """
    by_first_use = list(dict.fromkeys(_plan_of(protocol) for _, protocol in sessions))
    in_use = [protocol for _, protocol in _in_use(sessions)]
    return max(in_use, key=lambda protocol: by_first_use.index(_plan_of(protocol)))


def _disagreements(sessions: Sequence[_Session]) -> list[str]:
    """Return a sentence for each other target that some of the sessions were run with."""
    target = _current_plan(sessions).design.target_per_cell
    booths: dict[int | None, set[str]] = defaultdict(set)
    for card, protocol in sessions:
        booths[protocol.design.target_per_cell].add(card.booth or "a booth")
    return [
        f"Counted with {_target_words(target)}. Sessions at {', '.join(sorted(names))} were run with "
        f"{_target_words(other)}. See that every booth has the same protocol."
        for other, names in booths.items()
        if other != target
    ]


def _target_words(target: int | None) -> str:
    return "no target_per_cell" if target is None else f"target_per_cell = {target}"


def _by_cell(sessions: Sequence[_Session]) -> ProtocolCounts:
    """An earlier version of the protocol may have had other cells. They are listed, without a target."""
    plan, cards = _current_plan(sessions), [card for card, _ in sessions]
    planned, orders = plan.design_cells, plan.design.order_names
    in_cell: dict[str, list[SessionCard]] = {cell: [] for cell in planned}
    for card in cards:
        in_cell.setdefault(card.cell, []).append(card)
    cells = {
        cell: _count(cell or "no cell", its, plan.design.target_per_cell if cell in planned else None)
        for cell, its in in_cell.items()
    }
    conditions = [
        _sum_of(
            [cells[design_cell_name(condition, order)] for order in orders],
            f"{condition}, in all",
            [card for card in cards if card.condition == condition],
        )
        for condition in plan.design.conditions
    ]
    return ProtocolCounts(
        total=_sum_of(list(cells.values()), _named(cards[0].kind, plan.name), cards),
        conditions=conditions if len(conditions) > 1 and len(orders) > 1 else (),
        cells=list(cells.values()) if len(cells) > 1 else (),
        disagreements=_disagreements(sessions),
    )


def _sum_of(cells: Sequence[SessionCount], name: str, cards: Iterable[SessionCard]) -> SessionCount:
    """Return the count of `cards` against the targets of their `cells` together."""
    target = sum(cell.target or 0 for cell in cells) or None
    return replace(_count(name, cards, target), filled=sum(cell.filled for cell in cells))


def _whole_target(protocol: Protocol) -> int:
    return (protocol.design.target_per_cell or 0) * len(protocol.design_cells)


def _count(name: str, cards: Iterable[SessionCard], target: int | None) -> SessionCount:
    standing = Counter(card.standing for card in cards)
    return SessionCount(
        name=name,
        complete=standing[BalanceStatus.COMPLETE],
        running=standing[BalanceStatus.RUNNING],
        dropped=standing[BalanceStatus.DROPPED],
        excluded=standing[BalanceStatus.EXCLUDED],
        target=target,
        filled=min(standing[BalanceStatus.COMPLETE], target or 0),
    )


def tally_verdicts(cards: Iterable[SessionCard]) -> list[VerdictTally]:
    """By condition, of those who are complete or running."""
    verdicts: dict[tuple[SessionKind, str, str], Counter[str]] = defaultdict(Counter)
    for card in cards:
        if card.strategy and card.standing in (BalanceStatus.COMPLETE, BalanceStatus.RUNNING):
            verdicts[card.kind, card.protocol, card.condition][card.strategy.verdict] += 1
    several = len({protocol for _, protocol, _ in verdicts}) > 1
    return [
        VerdictTally(
            _named(kind, protocol if several else "", condition), dict(verdicts[kind, protocol, condition])
        )
        for kind, protocol, condition in sorted(verdicts, key=_real_first)
    ]


def _real_first(group: tuple[str, ...]) -> tuple[bool, tuple[str, ...]]:
    return group[0] != SessionKind.REAL, group


def _named(kind: SessionKind, *names: str) -> str:
    return ", ".join(filter(None, ["" if kind is SessionKind.REAL else kind.value, *names])) or "all"
