"""One trial: what is open, what the rules allow next, and how it ended.

The booth asks these rules before it records a click, and every reader of a log checks them again.
"""

from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace

from cuesearch_shared import limits
from cuesearch_shared.protocol.schema import Block, Item, Protocol, Reveal, Side


class BoxOpening(Struct, frozen=True):
    """One look at a row or, where `side` is set, at a cell. `cue` indexes `Protocol.cues`.

    It lasts from when the value appears until the box closes, another opens or the trial ends.
    """

    cue: int
    side: Side | None
    seconds: float | None  # since the board appeared; unknown after an interruption
    cost: float
    duration_seconds: float | None = None  # unknown while it lasts, and where an interruption ended it


@dataclass
class TrialState:
    """`item` is as shown, sides included. `number` counts from 1, practice and main trials apart.

    `position` is its block's, as in `Protocol.positions`.
    """

    protocol: Protocol
    slot: int
    number: int
    block: Block
    item: Item
    advised: bool
    onset_seconds: float
    block_position: int = 1
    openings: list[BoxOpening] = field(default_factory=list)
    searched: list[int] = field(default_factory=list)  # cues in the order in which all values were known
    discriminated: bool = False  # one of those tells the options apart
    choice: Side | None = None
    timed_out: bool = False
    response_seconds: float | None = None
    confidence: int | None = None
    interrupted: bool = False
    _opened: set[tuple[int, Side]] = field(default_factory=set, repr=False)
    _appears_seconds: float | None = field(default=None, repr=False)  # of the last opening, while it lasts
    _is_first_look: bool = field(default=False, repr=False)  # the last opening, at its box

    @property
    def finished(self) -> bool:
        return self.choice is not None or self.timed_out

    @property
    def levels(self) -> dict[str, str]:
        """Of every factor, between people and within. Practice has only the former."""
        return self.protocol.levels | self.block.levels

    @property
    def is_correct(self) -> bool | None:
        """Unknown without a choice, or where the item has no right answer."""
        if self.choice is None or self.item.correct is None:
            return None
        return self.choice == self.item.correct

    @property
    def points(self) -> float:
        """What the trial has earned so far. A timeout earns no reward and costs no penalty."""
        rules = self.block.rules
        outcome = {True: rules.reward, False: -rules.penalty, None: 0.0}[self.is_correct]
        return outcome - sum(opening.cost for opening in self.openings)

    @property
    def current_opening(self) -> BoxOpening | None:
        """The opening that still lasts."""
        return None if self._appears_seconds is None else self.openings[-1]

    @property
    def openings_left(self) -> int | None:
        """None where the protocol sets no limit, until the one that every trial has is reached."""
        if len(self.openings) >= limits.MAX_OPENINGS:
            return 0
        limit = self.protocol.board.max_openings
        return None if limit is None else limit - len(self.openings)

    def cost(self, cue: int) -> float:
        return self.block.rules.cue_cost + self.cue_specific_cost(cue)

    def cue_specific_cost(self, cue: int) -> float:
        return self.item.costs[cue] if self.item.costs else self.protocol.cues[cue].cost

    def delay_seconds(self, cue: int) -> float:
        return self.block.rules.opening_delay_seconds + self.protocol.cues[cue].delay_seconds

    def is_delayed(self, seconds: float) -> bool:
        """Whether the last box to be opened is still waiting out its delay at that time."""
        return self._appears_seconds is not None and round(seconds, 6) < round(self._appears_seconds, 6)

    def was_opened(self, cue: int, side: Side) -> bool:
        return self.protocol.board.reveal is Reveal.OPEN or (cue, side) in self._opened

    def is_open(self, cue: int, side: Side) -> bool:
        """Whether the value is on display now."""
        if not self.protocol.board.opening.closes:
            return self.was_opened(cue, side)
        showing = self.current_opening
        return showing is not None and showing.cue == cue and showing.side in (None, side)

    def may_open(self, cue: int, side: Side | None) -> bool:
        """`side` names a cell on a cell board, and is None on a row board. No regime forbids rereading."""
        board = self.protocol.board
        is_box = side is None if board.reveal is Reveal.ROW else side in self.item.sides
        if self.finished or not is_box or self.openings_left == 0 or self.is_open(cue, side or "A"):
            return False
        return self.was_opened(cue, side or "A") or board.stopping.may_open(discriminated=self.discriminated)

    def may_close(self) -> bool:
        return self.protocol.board.opening.closes and self.current_opening is not None

    def may_choose(self) -> bool:
        board = self.protocol.board
        all_open = board.reveal is Reveal.OPEN or len(self.searched) == len(self.protocol.cues)
        return not self.finished and board.stopping.may_choose(
            discriminated=self.discriminated, all_open=all_open or self.openings_left == 0
        )

    def seconds_since_onset(self, seconds: float) -> float | None:
        """Time since the board appeared. The clock before an interruption is not the clock after it."""
        return None if self.interrupted else round(seconds - self.onset_seconds, 6)

    def open_box(self, cue: int, side: Side | None, seconds: float) -> None:
        self.leave_box(seconds)
        self.openings.append(BoxOpening(cue, side, self.seconds_since_onset(seconds), self.cost(cue)))
        self._appears_seconds = seconds + self.delay_seconds(cue)
        self._is_first_look = not self.was_opened(cue, side or "A")
        self._count(cue, side)

    def leave_box(self, seconds: float) -> None:
        """Go on from a box. One that closes before its delay is over showed nothing, and is taken back."""
        appears = self._appears_seconds
        self.end_opening(seconds)
        if self.protocol.board.opening.closes and appears is not None and seconds < appears:
            opening = self.openings.pop()
            if self._is_first_look:
                self._uncount(opening.cue, opening.side)

    def _count(self, cue: int, side: Side | None) -> None:
        sides = self.item.sides
        self._opened.update([(cue, each) for each in ([side] if side else sides)])
        if cue not in self.searched and (not side or all(self.was_opened(cue, each) for each in sides)):
            self.searched.append(cue)
            self.discriminated |= self.protocol.cues[cue].differs(self.item.values(cue))

    def _uncount(self, cue: int, side: Side | None) -> None:
        self._opened.difference_update([(cue, each) for each in ([side] if side else self.item.sides)])
        if cue in self.searched:
            self.searched.remove(cue)
            cues = self.protocol.cues
            self.discriminated = any(cues[each].differs(self.item.values(each)) for each in self.searched)

    def end_opening(self, seconds: float) -> None:
        """End the opening that still lasts, if there is one."""
        if self._appears_seconds is not None:
            duration = round(max(0.0, seconds - self._appears_seconds), 6)
            self.openings[-1] = replace(self.openings[-1], duration_seconds=duration)
            self._appears_seconds = None

    def interrupt(self) -> None:
        self.interrupted, self._appears_seconds = True, None
