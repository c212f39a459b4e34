"""A lab's own script as a booth: it draws the board, and reports what the participant does.

docs/client.md describes it. The log, its thread and the link to the service are those of every booth.
"""

import os
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Self

from cuesearch.cli.options import BOOTH_FOLDER
from cuesearch.cli.output import printable
from cuesearch_experiment import enrolment, own_screen, plan, steering
from cuesearch_experiment.booth import Booth, computer_name
from cuesearch_experiment.connection import Service
from cuesearch_experiment.sessions import seated
from cuesearch_experiment.starting import Start
from cuesearch_shared import events as ev
from cuesearch_shared.classification import Classification
from cuesearch_shared.errors import CuesearchError, StorageError, did_you_mean, quoted
from cuesearch_shared.lab_key import LabKey
from cuesearch_shared.protocol import Block, Reveal, Side
from cuesearch_shared.protocol_folder import load_protocol
from cuesearch_shared.strategies.own import Given, own_strategies
from cuesearch_shared.table import column_key
from cuesearch_shared.trial import TrialState
from cuesearch_shared.wire import DEFAULT_SERVICE

# A booth's advice names the options of a command.
_IN_A_SCRIPT = {
    "Add --resume": "Pass resume=True",
    "the ID and --out": "the ID and out=",
    "Give --key": "Pass key=",
    "Leave out --condition": "Leave out condition=",
}
_PRACTICE_IS_DUE = "The protocol has practice trials first. Start those with practice=True, or remove them."
_PRACTICE_IS_OVER = "The protocol has no practice trial left, so start this one without practice=True."


class Client:
    """One participant's session, for one thread. Only making it and closing it wait for disk or network.

    `protocol` is a folder or a built-in name, and describes the script's task. `places` gives an item's
    options from the first place on the screen on, such as "BA", or a list of those for its repeats. `rows`
    lists the cues from the top down. Without them the screen is taken to be as the tables are.
    `strategies` are your own, where the protocol names them.
    """

    def __init__(
        self,
        protocol: str | Path,
        participant: str,
        *,
        condition: str | None = None,
        places: Mapping[str, str | Sequence[str]] | None = None,
        rows: Sequence[str] | None = None,
        pilot: bool = False,
        resume: bool = False,
        out: str | Path = BOOTH_FOLDER,
        service: str | None = None,
        key: str | None = None,
        strategies: Given = None,
    ) -> None:
        key = key or os.environ.get("CUESEARCH_KEY")
        address = service or os.environ.get("CUESEARCH_SERVICE") or DEFAULT_SERVICE
        booth = Booth(
            folder=Path(out).absolute(),
            service=Service(address, LabKey(key) if key else None),
            name=os.environ.get("CUESEARCH_BOOTH") or computer_name(),
            again="run the script with resume=True",
            say=_say,
        )
        with _advice_for_a_script(), ExitStack() as held:
            protocols = None if resume else load_protocol(protocol, own=own_strategies(strategies).strategies)
            if protocols and condition is not None:
                protocols = enrolment.conditions_named(protocols, str(condition))
            arrange = partial(own_screen.arranged, places=places or {}, rows=rows)
            start = Start(ev.Kind.PILOT if pilot else ev.Kind.REAL, arrange=arrange)
            seat = held.enter_context(seated(booth, protocols, str(participant), start=start))
            log = seat.log
            if seat.recording is None:
                raise CuesearchError(f"The session of {quoted(participant)} has finished: {log.path}.")
            self._recording = seat.recording
            self._held = held.pop_all()
        self.path = log.path
        self._session, self._began = log.session, time.perf_counter()
        self._cues = {column_key(name): cue for name, cue in log.session.cue_index.items()}
        self._awaits_board = log.session.current is not None  # of a trial that was interrupted
        self._offered: ev.TrialStarted | None = None
        self._ignored = 0
        # PsychoPy's core.quit() leaves by SystemExit, and Python waits for our threads before it runs atexit.
        threading._register_atexit(self.close)  # type: ignore[attr-defined]
        if resume:
            slot = log.session.current.slot if log.session.current else None
            self._log(
                ev.SessionResumed(resumed_utc=plan.utc_now(), software=plan.software(), interrupted_slot=slot)
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if isinstance(error, Exception) and self._session.ended is None:
            self._log(ev.SessionEnded(ending=ev.Ending.FAILED, detail=type(error).__name__))
        self.close()

    @property
    def condition(self) -> str:
        """As it was given, or assigned in balance."""
        return self._session.protocol.condition

    @property
    def levels(self) -> dict[str, str]:
        """Each factor's level in the trial that is under way, or else in the one that is due."""
        session = self._session
        if session.current:
            return dict(session.current.levels)
        if not session.remaining:
            return dict(session.protocol.levels)
        return {**session.protocol.levels, **self._due_block.levels}

    @property
    def in_practice(self) -> bool:
        """Whether the trial that is under way, or else the one that is due, is one of practice."""
        session = self._session
        if session.current:
            return session.current.block.practice
        return bool(session.remaining) and self._due_block.practice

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
        current = self._session.current
        slots = [*([current.slot] if current else []), *self._session.remaining]
        blocks, planned = self._session.protocol.blocks, self._session.started.plan
        return [blocks[planned[slot].block].items[planned[slot].item].name for slot in slots]

    def next_item(self) -> str | None:
        """For a script that lets the protocol steer: the item to show, or None when the trials are over."""
        session, advice = self._session, self._recording.link.advice
        if session.current:
            return session.current.item.name
        if session.remaining and not session.sure and (sure := steering.sure_enough(session, advice)):
            self._log(sure)
        if session.sure or not session.remaining:
            return None
        self._offered = steering.next_trial(session, advice)
        return session.item(self._offered.slot).name

    def start_trial(self, item: str | int, *, practice: bool = False) -> None:
        """The board of this item has just appeared. Times run from here.

        A practice item may have the name of a main one, so the script says which it shows.
        """
        session = self._session
        if self._recording.recorder.failure:
            self.close()
        if moved_to := self._recording.link.moved_to:
            self.close()
            raise CuesearchError(f"This session has gone on at {quoted(moved_to)}, so it ends here.")
        if current := session.current:
            if not (self._awaits_board and own_screen.is_named(current.item, item)):
                advice = "Call chose() or timed_out() first"
                if self._awaits_board:
                    advice = "Show it again first"
                elif not current.may_choose():
                    advice = "The protocol's stopping rule allows no choice in it yet"
                raise CuesearchError(f"The trial of item {quoted(current.item.name)} is under way. {advice}.")
        else:
            if session.remaining and practice != self.in_practice:
                raise CuesearchError(_PRACTICE_IS_OVER if practice else _PRACTICE_IS_DUE)
            started = ev.TrialStarted(slot=own_screen.slot_of(session, item))
            self._log(self._offered if self._offered and self._offered.slot == started.slot else started)
        self._awaits_board = False

    def opened(self, cue: str, option: str | None = None) -> bool:
        """A cue's row, or with `option` one cell, was opened. False where the protocol does not allow it."""
        trial, index = self._session.current, self._cue(cue)
        side = None if option is None else self._side(option)
        reveal, name = self._session.protocol.board.reveal, self._session.protocol.cues[index].name
        if reveal is not (Reveal.CELL if side else Reveal.ROW):
            needed = "cell" if side else "row"
            raise CuesearchError(f'This opening needs reveal = "{needed}", and the protocol has "{reveal}".')
        if trial and trial.may_open(index, side):
            self._log(ev.CueOpened(cue=name, side=side))
            return True
        if not (trial and _is_showing(trial, index, side)):  # a script may report the same box on every frame
            self._ignore(f"open {name} {side or ''}".rstrip())
        return False

    def closed(self) -> None:
        """The open box has closed, and no other has opened."""
        if self._session.current and self._session.current.may_close():
            self._log(ev.CueClosed())

    def chose(self, option: str) -> bool:
        """This ends the trial. False where the protocol's stopping rule allows no choice yet."""
        trial, side = self._session.current, self._side(option)
        if trial and trial.may_choose():
            self._log(ev.ChoiceMade(choice=side))
            return True
        self._ignore(f"choose {side}")
        return False

    def timed_out(self) -> None:
        """The trial ends without a choice."""
        self._log(ev.TimedOut())

    def rated_confidence(self, level: int) -> None:
        """In the last choice, from 1 up."""
        self._log(ev.ConfidenceRated(level=_level(level, self._session.protocol.board.confidence_levels)))

    def rated_importance(self, cue: str, level: int) -> None:
        """Before the first trial, from 1 up."""
        protocol = self._session.protocol
        name, levels = protocol.cues[self._cue(cue)].name, protocol.board.importance_levels
        self._log(ev.ImportanceRated(cue=name, level=_level(level, levels)))

    def responded(self, name: str, response: str | float | Sequence[str] | None) -> None:
        """An answer to the protocol's questionnaire: a list for a multiple choice, None if passed over."""
        if response is None or isinstance(response, str):
            self._log(ev.Responded(name=name, response=response))
        elif isinstance(response, Sequence):
            self._log(ev.Responded(name=name, response=tuple(response)))
        else:
            self._log(ev.Responded(name=name, response=float(response)))

    def close(self) -> None:
        """End the log, and wait for the service while it makes progress. Python's exit does it too."""
        session = self._session
        if session.ended is None:
            done = ev.Ending.STOPPED if session.remaining or session.current else ev.Ending.COMPLETED
            self._log(ev.SessionEnded(ending=ev.Ending.SURE if session.sure else done))
        if ignored := self._ignored:
            self._ignored = 0
            _say(
                f"Note: the protocol did not allow {ignored} of the script's reports, which are logged as "
                "ignored clicks. Check its keys opening, stopping and max_openings."
            )
        with _advice_for_a_script():
            self._held.close()

    def _log(self, event: ev.Event) -> None:
        seconds = round(time.perf_counter() - self._began, 6)
        entry = ev.Entry(number=self._session.entries, seconds=seconds, event=event)
        self._session.apply(entry)
        self._recording.recorder.record(entry)

    def _ignore(self, target: str) -> None:
        self._log(ev.ClickIgnored(target=target))
        self._ignored += 1

    def _cue(self, name: str) -> int:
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


def _is_showing(trial: TrialState, cue: int, side: Side | None) -> bool:
    return trial.showing is not None and (trial.showing.cue, trial.showing.side) == (cue, side)


def _level(level: float, levels: int) -> int:
    """A slider gives 3.0, and NumPy its own kind of whole number."""
    if level not in range(1, levels + 1):
        raise CuesearchError(
            f"{quoted(level)} is no level of this scale, to which the protocol gives {levels}."
        )
    return int(level)


def _for_a_script(message: str) -> str:
    for command, script in _IN_A_SCRIPT.items():
        message = message.replace(command, script)
    return message


def _say(message: str) -> None:
    print(printable(_for_a_script(message)), file=sys.stderr, flush=True)


@contextmanager
def _advice_for_a_script() -> Iterator[None]:
    try:
        yield
    except CuesearchError as error:
        if _for_a_script(str(error)) == str(error):
            raise
        raise (StorageError if isinstance(error, StorageError) else CuesearchError)(
            _for_a_script(str(error))
        ) from None
