"""A lab's own script as a booth: it draws the board, and reports what the participant does.

docs/client.md describes it. The session's rules, its log and the link to the service are those of every
booth. This module only translates a script's names and values, and reads the clock.
"""

import atexit
import os
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Self

from cuesearch.terminal_messages import printable
from cuesearch_experiment.network.connection import ServiceAddress
from cuesearch_experiment.recording import enrolment
from cuesearch_experiment.recording.booth import Booth, computer_name
from cuesearch_experiment.recording.open_session import open_session
from cuesearch_experiment.recording.resume_checks import require_same_enrolment, require_same_items
from cuesearch_experiment.recording.starting import StartOptions
from cuesearch_experiment.task import script_plan
from cuesearch_experiment.task.controller import SessionController
from cuesearch_experiment.task.screens import OpenBox
from cuesearch_shared.errors import CuesearchError, did_you_mean, listed, quoted
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.protocol.questionnaire import Response
from cuesearch_shared.protocol.schema import Block, Protocol, Reveal, Side
from cuesearch_shared.session import events as ev
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.storage.default_folders import BOOTH_FOLDER
from cuesearch_shared.strategies.user_strategies import StrategySource, load_user_strategies
from cuesearch_shared.tables.table import column_key
from cuesearch_shared.wire.classification import Classification
from cuesearch_shared.wire.lab_key import LabKey
from cuesearch_shared.wire.messages import DEFAULT_SERVICE

_PRACTICE_IS_DUE = "The protocol has practice trials first. Start those with practice=True, or remove them."
_PRACTICE_IS_OVER = "The protocol has no practice trial left, so start this one without practice=True."


class Client:
    """One participant's session, for one thread. Only making it and closing it wait for disk or network.

    `protocol` is a folder or a built-in name, and describes the script's task. `places` gives an item's
    options from the first place on the screen on, such as "BA", or a list of those for its repeats. `rows`
    lists the cues from the top down. Without them the screen is taken to be as the tables are.
    `strategies` are your own, where the protocol names them.

    With `resume`, whatever is left out is as in the log, and whatever contradicts the log is refused.
    """

    def __init__(
        self,
        protocol: str | Path,
        participant: str,
        *,
        condition: str | None = None,
        places: script_plan.OptionOrders | None = None,
        rows: Sequence[str] | None = None,
        pilot: bool | None = None,
        resume: bool = False,
        out: str | Path = BOOTH_FOLDER,
        service: str | None = None,
        key: str | None = None,
        strategies: StrategySource = None,
    ) -> None:
        key = key or os.environ.get("CUESEARCH_KEY")
        address = service or os.environ.get("CUESEARCH_SERVICE") or DEFAULT_SERVICE
        booth = Booth(
            folder=Path(out).absolute(),
            service=ServiceAddress(address, LabKey(key) if key else None),
            name=os.environ.get("CUESEARCH_BOOTH") or computer_name(),
            resume_advice="run the script with resume=True",
            resume_option_advice="Pass resume=True",
            say=_print_message,
        )

        def load() -> Sequence[Protocol]:
            return load_protocol(protocol, user_strategies=load_user_strategies(strategies).strategies)

        def check_resumed(session: Session) -> None:
            require_same_enrolment(session, condition=condition, pilot=pilot)
            require_same_items(session, load)
            script_plan.require_same_screen(session, places=places, rows=rows)

        protocols = None if resume else load()
        if protocols and condition is not None:
            protocols = enrolment.conditions_named(protocols, str(condition))
        arrange = partial(script_plan.arrange_for_script, places=places or {}, rows=rows)
        start = StartOptions(ev.SessionKind.PILOT if pilot else ev.SessionKind.REAL, arrange=arrange)
        with ExitStack() as held:
            seat = held.enter_context(
                open_session(booth, protocols, str(participant), start=start, check_resumed=check_resumed)
            )
            if seat.recording is None:
                raise CuesearchError(f"The session of {quoted(participant)} has finished: {seat.log.path}.")
            self.path = seat.log.path
            self._recording, self._session = seat.recording, seat.log.session
            self._controller = SessionController(self._session, seat.recording.recorder.record)
            self._began = time.perf_counter()
            if resume:
                self._controller.resume(self._now())
            held.callback(self._end_log)
            self._held = held.pop_all()
        self._cues = {column_key(name): cue for name, cue in self._session.cue_index.items()}
        self._proposed: ev.TrialStarted | None = None  # by `next_item`
        atexit.register(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if isinstance(error, Exception):
            self._controller.fail(type(error).__name__, self._now())
        self.close()

    @property
    def condition(self) -> str:
        """As it was given, or assigned in balance."""
        return self._session.protocol.condition

    @property
    def levels(self) -> dict[str, str]:
        """Each factor's level in the trial that is under way, or else in the one that is due."""
        session = self._session
        if session.current_trial:
            return dict(session.current_trial.levels)
        if not session.remaining_slots:
            return dict(session.protocol.levels)
        return {**session.protocol.levels, **self._due_block.levels}

    @property
    def in_practice(self) -> bool:
        """Whether the trial that is under way, or else the one that is due, is one of practice."""
        session = self._session
        if session.current_trial:
            return session.current_trial.block.practice
        return bool(session.remaining_slots) and self._due_block.practice

    @property
    def _due_block(self) -> Block:
        session = self._session
        return session.protocol.blocks[session.started.plan[session.next_slot].block]

    @property
    def classification(self) -> Classification | None:
        """The latest that has arrived. Its `trials` says how many trials it rests on."""
        advice = self._recording.link.advice
        return advice.classification if advice else None

    @property
    def remaining(self) -> list[str]:
        """The items that are still to be finished, starting with one that is under way."""
        blocks, plan = self._session.protocol.blocks, self._session.started.plan
        return [
            blocks[plan[slot].block].items[plan[slot].item].name for slot in self._session.unfinished_slots
        ]

    @property
    def unanswered(self) -> list[str]:
        """The names of the questionnaire's answers that are due now."""
        return [asking.name for asking in self._session.unanswered_questions]

    @property
    def in_trial(self) -> bool:
        """Whether a trial is under way. A choice ends it, and so does the protocol's deadline."""
        self._controller.advance(self._now())
        return self._session.current_trial is not None

    @property
    def rows(self) -> list[str]:
        """The cues from the top of the screen down, as the log has them."""
        return list(self._session.started.rows)

    def places_of(self, item: str | int) -> str:
        """The order of the options, such as "BA", that the log has for this item's current or next trial."""
        return script_plan.logged_option_order(self._session, item)

    def next_item(self) -> str | None:
        """For a script that lets the protocol steer: the item to show, or None when the trials are over."""
        now = self._now()
        self._controller.advance(now)
        if current := self._session.current_trial:
            return current.item.name
        self._controller.advice = self._recording.link.advice
        self._proposed = self._controller.next_trial(now)
        return self._session.item_as_shown(self._proposed.slot).name if self._proposed else None

    def start_trial(self, item: str | int, *, practice: bool = False) -> None:
        """The board of this item has just appeared. Times and the deadline run from here.

        A practice item may have the name of a main one, so the script says which it shows.
        """
        session, controller, now = self._session, self._controller, self._now()
        if not self._recording.check_can_continue(controller, now):
            moved_to = self._recording.link.transferred_to
            self.close()  # which raises the error of a log that cannot be written
            where = f"has gone on at {quoted(moved_to)}" if moved_to else "cannot be recorded"
            raise CuesearchError(f"This session {where}, so it ends here.")
        controller.advance(now)
        if current := session.current_trial:
            if not (controller.awaits_board and script_plan.has_name(current.item, item)):
                advice = "Call chose() or timed_out() first"
                if controller.awaits_board:
                    advice = "Show it again first"
                elif not current.may_choose():
                    advice = "The protocol's stopping rule allows no choice in it yet"
                raise CuesearchError(f"The trial of item {quoted(current.item.name)} is under way. {advice}.")
        else:
            if session.remaining_slots and practice != self.in_practice:
                raise CuesearchError(_PRACTICE_IS_OVER if practice else _PRACTICE_IS_DUE)
            slot = script_plan.next_slot_for_item(session, item)
            proposed = self._proposed
            controller.start_trial(
                proposed if proposed and proposed.slot == slot else ev.TrialStarted(slot=slot), now
            )
        controller.board_shown(now)

    def opened(self, cue: str, option: str | None = None) -> bool:
        """A cue's row, or with `option` one cell, was opened. False where the protocol does not allow it."""
        now = self._now()
        box = OpenBox(self._cue_index(cue), None if option is None else self._side(option))
        reveal = self._session.protocol.board.reveal
        if reveal is not (Reveal.CELL if box.side else Reveal.ROW):
            needed = "cell" if box.side else "row"
            raise CuesearchError(f'This opening needs reveal = "{needed}", and the protocol has "{reveal}".')
        trial = self._session.current_trial
        if (
            trial
            and trial.current_opening
            and OpenBox(trial.current_opening.cue, trial.current_opening.side) == box
        ):
            return False  # a script may report the same box on every frame
        return self._controller.open_cue(box, now)

    def closed(self) -> None:
        """The open box has closed, and no other has opened."""
        self._controller.close_cue(self._now())

    def chose(self, option: str) -> bool:
        """This ends the trial. False where the protocol allows no choice yet, or its deadline has passed."""
        return self._controller.choose(self._side(option), self._now())

    def timed_out(self) -> None:
        """The trial ends without a choice, if the protocol's deadline has not ended it already."""
        self._controller.time_out(self._now())

    def rated_confidence(self, level: int) -> None:
        """In the last choice, from 1 up."""
        levels = self._session.protocol.board.confidence_levels
        self._controller.rate_confidence(_checked_level(level, levels), self._now())

    def rated_importance(self, cue: str, level: int) -> None:
        """Before the first trial, from 1 up."""
        protocol = self._session.protocol
        name, levels = protocol.cues[self._cue_index(cue)].name, protocol.board.importance_levels
        self._controller.log(ev.ImportanceRated(cue=name, level=_checked_level(level, levels)), self._now())

    def responded(self, name: str, response: str | float | Iterable[str] | None) -> None:
        """An answer to the protocol's questionnaire: a list for a multiple choice, None if passed over."""
        self._controller.log(
            ev.Responded(name=_plain_text(name), response=_plain_response(response)), self._now()
        )

    def close(self) -> None:
        """End the log, and wait for the service while it makes progress. Python's exit does it too."""
        atexit.unregister(self.close)
        self._held.close()

    def _end_log(self) -> None:
        """End the log, and tell the script's author of what they may have overlooked."""
        session = self._session
        self._controller.end(self._now())
        if ignored := self._controller.ignored_clicks:
            _print_message(
                f"Note: the protocol did not allow {ignored} of the script's reports, which are logged as "
                "ignored clicks. Check its keys opening, stopping and max_openings, and its deadlines and "
                "delays."
            )
        if session.unfinished_slots:
            return
        if session.awaits_confidence:
            _print_message(
                "Note: the session is not complete without rated_confidence() for its last choice."
            )
        elif self.unanswered:
            _print_message(
                f"Note: the session is not complete without responded() for {listed(self.unanswered)}."
            )

    def _now(self) -> float:
        return time.perf_counter() - self._began

    def _cue_index(self, name: str) -> int:
        key = column_key(str(name))
        if key not in self._cues:
            raise CuesearchError(f"The protocol has no cue {quoted(name)}. {did_you_mean(key, self._cues)}")
        return self._cues[key]

    def _side(self, option: str) -> Side:
        sides = self._session.protocol.sides
        for side in sides:
            if side == str(option).upper():
                return side
        raise CuesearchError(
            f"{quoted(option)} is no option. From the first place on they are {', '.join(sides)}."
        )


def _plain_response(given: str | float | Iterable[str] | None) -> Response:
    """Return an answer in the types that a log holds. Scripts often have NumPy's."""
    if given is None:
        return None
    if isinstance(given, str):
        return _plain_text(given)
    return tuple(map(_plain_text, given)) if isinstance(given, Iterable) else float(given)


def _plain_text(given: object) -> str:
    """Return plain text, with any emoji joined that Windows has sent in two halves."""
    return str(given).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _checked_level(level: float, levels: int) -> int:
    """A slider gives 3.0, and NumPy its own kind of whole number."""
    if level not in range(1, levels + 1):
        raise CuesearchError(
            f"{quoted(level)} is no level of this scale, to which the protocol gives {levels}."
        )
    return int(level)


def _print_message(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)
