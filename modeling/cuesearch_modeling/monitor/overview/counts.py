"""How far a study has come: the sessions in each design cell against its target, and the people by strategy.

Kinds of session are always counted apart, and so are protocols unless the page is blinded.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from cuesearch_modeling.monitor.overview.cards import SessionCard
from cuesearch_modeling.service.stored_session import BalanceStatus
from cuesearch_shared.protocol.design import design_cell_name
from cuesearch_shared.protocol.schema import Protocol
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.wire.headline import Headline


class SessionCount(Struct, frozen=True, kw_only=True):
    """How many sessions of a design cell, a condition or a protocol have each standing.

    Attributes:
        target: how many complete sessions are wanted, if the protocol says.
        filled: how many count toward the target. A design cell's surplus makes up for no other.
    """

    name: str
    complete: int
    running: int
    dropped: int
    excluded: int
    target: int | None
    filled: int


class ProtocolCounts(Struct, frozen=True):
    """The counts of one protocol's sessions of one kind.

    Attributes:
        conditions: each condition's sum, where there are several and each has several design cells.
        cells: each design cell's count. It is empty where there is only one, or the page is blinded.
        disagreements: sentences that name the booths that ran with another target.
    """

    total: SessionCount
    conditions: Sequence[SessionCount] = ()
    cells: Sequence[SessionCount] = ()
    disagreements: Sequence[str] = ()


class VerdictTally(Struct, frozen=True):
    """How many of a group's people have each verdict now.

    Attributes:
        titles: the words for each verdict in `counts`.
        ambiguous: how many people have each title that names several labels.
    """

    group: str
    counts: dict[str, int]
    titles: dict[str, str]
    ambiguous: dict[str, int]


class CountedSession(NamedTuple):
    """A session's card, and the protocol that it was run with, of which a blinded card says nothing."""

    card: SessionCard
    protocol: Protocol


def count_sessions(sessions: Iterable[CountedSession], *, blind: bool) -> list[ProtocolCounts]:
    """Return the counts for each kind of session and protocol or, if `blind`, for each kind.

    `sessions` come oldest first. In the result, real sessions come first.
    """
    groups: dict[tuple[SessionKind, str], list[CountedSession]] = defaultdict(list)
    for session in sessions:
        groups[session.card.kind, session.protocol.name].append(session)
    group_keys = sorted(groups, key=_real_first)
    if not blind:
        return [_count_by_design_cell(groups[key]) for key in group_keys]
    groups_by_kind = defaultdict(list)
    for kind, protocol_name in group_keys:
        groups_by_kind[kind].append(groups[kind, protocol_name])
    return [_count_blinded(kind, kind_groups) for kind, kind_groups in groups_by_kind.items()]


def _count_by_design_cell(sessions: Sequence[CountedSession]) -> ProtocolCounts:
    """Return the counts of one protocol's sessions of one kind.

    An earlier version of the protocol may have had other design cells. They are listed, without a target.
    """
    protocol = _current_protocol(sessions)
    design, planned_cells = protocol.design, protocol.design_cells
    cards = [session.card for session in sessions]
    cards_by_cell: dict[str, list[SessionCard]] = {design_cell: [] for design_cell in planned_cells}
    for card in cards:
        cards_by_cell.setdefault(card.cell, []).append(card)
    cell_counts = {}
    for design_cell, cell_cards in cards_by_cell.items():
        target = design.target_per_cell if design_cell in planned_cells else None
        cell_counts[design_cell] = _count_cards(design_cell or "no design cell", cell_cards, target)

    condition_counts = []
    if len(design.conditions) > 1 and len(design.order_names) > 1:
        for condition in design.conditions:
            condition_cards = [card for card in cards if card.condition == condition]
            parts = [cell_counts[design_cell_name(condition, order)] for order in design.order_names]
            condition_counts.append(_count_over_cells(f"{condition}, in all", condition_cards, parts))
    all_cells = list(cell_counts.values())
    return ProtocolCounts(
        total=_count_over_cells(_group_name(cards[0].kind, protocol.name), cards, all_cells),
        conditions=condition_counts,
        cells=all_cells if len(all_cells) > 1 else (),
        disagreements=_target_disagreements(sessions),
    )


def _count_blinded(kind: SessionKind, groups: Sequence[Sequence[CountedSession]]) -> ProtocolCounts:
    """Return one count of all sessions of a kind. `groups` has those of each protocol."""
    cards, disagreements = [], []
    target = 0
    for sessions in groups:
        protocol = _current_protocol(sessions)
        cards += [session.card for session in sessions]
        target += (protocol.design.target_per_cell or 0) * len(protocol.design_cells)
        disagreements += _target_disagreements(sessions)
    return ProtocolCounts(_count_cards(_group_name(kind), cards, target or None), disagreements=disagreements)


def _count_cards(name: str, cards: Iterable[SessionCard], target: int | None) -> SessionCount:
    standings = Counter(card.standing for card in cards)
    return SessionCount(
        name=name,
        complete=standings[BalanceStatus.COMPLETE],
        running=standings[BalanceStatus.RUNNING],
        dropped=standings[BalanceStatus.DROPPED],
        excluded=standings[BalanceStatus.EXCLUDED],
        target=target,
        filled=min(standings[BalanceStatus.COMPLETE], target or 0),
    )


def _count_over_cells(
    name: str, cards: Iterable[SessionCard], cell_counts: Sequence[SessionCount]
) -> SessionCount:
    """Return the count of `cards` against the sum of their design cells' targets."""
    target = sum(count.target or 0 for count in cell_counts)
    filled = sum(count.filled for count in cell_counts)
    return replace(_count_cards(name, cards, target or None), filled=filled)


def _current_protocol(sessions: Sequence[CountedSession]) -> Protocol:
    """Return the version of a protocol whose design cells and target count. `sessions` come oldest first.

    A version is in use if it is that of a booth's latest session, or of a running one. Of those in use, this
    is the one whose cells and target came into use last. So an edit counts at once, and the target stays put
    while booths that differ take turns.
    """
    latest_by_booth = {session.card.booth: session for session in sessions}
    running = [session for session in sessions if session.card.standing is BalanceStatus.RUNNING]
    in_use = [session.protocol for session in [*latest_by_booth.values(), *running]]
    plans_by_first_use = list(dict.fromkeys(_sampling_plan(session.protocol) for session in sessions))
    return max(in_use, key=lambda protocol: plans_by_first_use.index(_sampling_plan(protocol)))


def _sampling_plan(protocol: Protocol) -> tuple[int | None, tuple[str, ...]]:
    """Return all of a protocol that matters to the counts: its target and its design cells."""
    return protocol.design.target_per_cell, tuple(protocol.design_cells)


def _target_disagreements(sessions: Sequence[CountedSession]) -> list[str]:
    """Return a sentence for each target, other than the current one, that some sessions were run with."""
    current_target = _current_protocol(sessions).design.target_per_cell
    booths_by_target: dict[int | None, set[str]] = defaultdict(set)
    for card, protocol in sessions:
        booths_by_target[protocol.design.target_per_cell].add(card.booth or "a booth")
    return [
        f"Counted with {_describe_target(current_target)}. Sessions at {', '.join(sorted(booths))} were run "
        f"with {_describe_target(target)}. See that every booth has the same protocol."
        for target, booths in booths_by_target.items()
        if target != current_target
    ]


def _describe_target(target: int | None) -> str:
    return "no target_per_cell" if target is None else f"target_per_cell = {target}"


def tally_verdicts(cards: Iterable[SessionCard]) -> list[VerdictTally]:
    """Return a tally for each kind of session, protocol and condition, of the complete and the running."""
    verdicts: dict[tuple[SessionKind, str, str], list[Headline]] = defaultdict(list)
    for card in cards:
        if card.strategy and card.standing in (BalanceStatus.COMPLETE, BalanceStatus.RUNNING):
            verdicts[card.kind, card.protocol, card.condition].append(card.strategy)
    has_several_protocols = len({protocol for _, protocol, _ in verdicts}) > 1
    tallies = []
    for kind, protocol, condition in sorted(verdicts, key=_real_first):
        name = _group_name(kind, protocol if has_several_protocols else "", condition)
        headlines = verdicts[kind, protocol, condition]
        counts = Counter(headline.verdict for headline in headlines)
        # People's items may differ, and a verdict's longest title is the one that claims least.
        titles = {one.verdict: one.title for one in sorted(headlines, key=lambda one: len(one.title))}
        ambiguous = Counter(one.title for one in headlines if one.title != one.verdict)
        tallies.append(VerdictTally(name, dict(counts), titles, dict(ambiguous)))
    return tallies


def _real_first(group_key: tuple[str, ...]) -> tuple[bool, tuple[str, ...]]:
    """Return the key that sorts groups, each given as its kind of session and its names, real ones first."""
    kind = group_key[0]
    return kind != SessionKind.REAL, group_key


def _group_name(kind: SessionKind, *names: str) -> str:
    """Return the kind, unless it is real, and the names that are not empty. With nothing to say, "all"."""
    parts = [] if kind is SessionKind.REAL else [kind.value]
    parts += [name for name in names if name]
    return ", ".join(parts) or "all"
