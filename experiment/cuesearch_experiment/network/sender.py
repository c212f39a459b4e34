"""The booth's half of the wire, without I/O: lines and replies go in, messages come out, time is passed in.

One batch is under way at a time. After a silence the sender asks where the service stands, with a
heartbeat, and goes on from there, even if that is further back than before.
"""

import math
from collections.abc import Iterable

from cuesearch_shared import limits
from cuesearch_shared.session import events
from cuesearch_shared.storage.transfers import count_trials, parse_transfer
from cuesearch_shared.wire import messages

HEARTBEAT_SECONDS = 0.5
_BLINDED = "The service is blinded, so no classification is shown."


class Sender:
    def __init__(self, session: str) -> None:
        self.session = session
        self.lines: list[bytes] = []
        self.stored = 0  # events that the service has confirmed, checksum and all
        self.classified = 0  # trials whose classifications have come
        self.expects_classifications = True
        self.blind = False  # whether the experimenter must not see classifications
        self.refusal: str | None = None  # why nothing more will be sent
        self.transfer_line: bytes | None = None  # the line with which another booth has taken the session
        self.heard_at = -math.inf  # when the service last answered
        self.progress_at = -math.inf  # when it last stored or classified something new
        self.heartbeat_at = -math.inf  # when the next heartbeat is due
        self._checksums = [0]  # of the first 0, 1, 2 ... lines
        self._awaited: int | None = 0  # the position that frees the next batch; None while none is under way
        self._transfers: tuple[int, ...] = ()
        self._reported: set[str] = set()

    def add(self, lines: Iterable[bytes]) -> None:
        """Lines that have been synced to the booth's own log."""
        for line in lines:
            if parse_transfer(line):
                self._transfers += (len(self.lines),)
            self.lines.append(line)
            self._checksums.append(messages.extend_checksum(self._checksums[-1], line))

    @property
    def undelivered(self) -> int:
        return len(self.lines) - self.stored

    def is_finished(self, trials: int) -> bool:
        """Whether there is nothing to wait for, in a session with that many finished main trials."""
        answered = self.classified >= trials or not self.expects_classifications
        return self.refusal is not None or (not self.undelivered and answered)

    def next_message(self, now: float) -> messages.Deliver | None:
        """The message to send now, if any. Ask after every `add` and `receive`, and at `wake_seconds`."""
        if self.refusal is not None:
            return None
        if self._awaited is None and self.undelivered:
            batch = messages.first_batch(
                self.lines[self.stored : self.stored + limits.MAX_EVENTS_PER_MESSAGE]
            )
            self._awaited = self.stored + len(batch)
        elif now >= self.heartbeat_at:
            batch = []
            self._awaited = None if self._awaited is None else self.stored
        else:
            return None
        self.heartbeat_at = now + HEARTBEAT_SECONDS
        return messages.Deliver(
            session=self.session,
            first=self.stored,
            lines=batch,
            classified=self.classified,
            moves=self._transfers,
        )

    def receive(self, reply: messages.Reply, now: float) -> messages.Classified | str | None:
        """What is news to the booth: the next classification, or something to tell the experimenter."""
        if self.refusal is not None or reply.session not in (self.session, messages.UNKNOWN_SESSION):
            return None
        self.heard_at = now
        match reply:
            case messages.Stored():
                self.blind = reply.blind
                if reply.move and not (reply.may_go_on and self._has_trial_after(reply.move)):
                    self.transfer_line, self.expects_classifications = reply.move, False
                return self._confirm(reply, now) or (self._report_once(_BLINDED) if self.blind else None)
            case messages.Classified() if reply.classification.trials == self.classified + 1:
                self.classified, self.progress_at = self.classified + 1, now
                return reply
            case messages.Refused(final=True):
                return self._give_up(reply.reason)
            case messages.Refused():
                return self._report_once(f"The service cannot take this session for now: {reply.reason}")
            case messages.CannotClassify():
                self.expects_classifications = False
                if (
                    self.blind or self.transfer_line
                ):  # whether classifications come can depend on the condition
                    return None
                return self._report_once(
                    f"The service stores this session but sends no classification: {reply.reason}"
                )
        return None

    def _has_trial_after(self, move: bytes) -> bool:
        """Return whether this log has finished a trial that the booth which took over did not get."""
        return any(count_trials([line]) for line in self.lines[events.decode(move).number :])

    def _confirm(self, reply: messages.Stored, now: float) -> str | None:
        if reply.move and reply.events > len(self.lines):  # the booth has nothing that is late
            self.stored, self._awaited = len(self.lines), None
            return None
        if reply.events > len(self.lines) or reply.checksum != self._checksums[reply.events]:
            self.stored = 0
            fault = "has more events than" if reply.events > len(self.lines) else "differs from"
            return self._give_up(
                f"its copy {fault} the booth's log. Run `cuesearch pick` on a folder that holds both"
            )
        if reply.events > self.stored:
            self.progress_at = now
        # A late answer to an earlier message must not send the batch that is under way a second time.
        if self._awaited is not None and not self.stored <= reply.events < self._awaited:
            self._awaited = None
        self.stored = reply.events
        return None

    def _give_up(self, reason: str) -> str:
        self.refusal, self.heartbeat_at = reason, math.inf
        return f"The service will not take this session: {reason.rstrip('.')}. The booth keeps its own log."

    def _report_once(self, message: str) -> str | None:
        fresh = message not in self._reported
        self._reported.add(message)
        return message if fresh else None
