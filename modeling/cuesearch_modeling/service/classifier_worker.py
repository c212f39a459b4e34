"""The thread that classifies. The receiver never waits for it, and one session's trouble stays its own."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from weakref import WeakKeyDictionary

from cuesearch_modeling.classify.live import LiveClassifier
from cuesearch_modeling.data.logs import live_strategies
from cuesearch_modeling.service.cache import CachedResults, ClassificationCache
from cuesearch_modeling.service.stored_session import StoredSession
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.strategies.user_strategies import UserStrategies
from cuesearch_shared.wire import messages
from cuesearch_shared.wire.classification import Classification
from cuesearch_shared.wire.headline import TrialLabel, trial_label

_GIVE_WAY_SECONDS = 0.1
_TIDY_SECONDS = 0.5
_IDLE_SECONDS = 600  # after this long a silent session's grids are freed; they are rebuilt if it comes back


@dataclass
class LiveResults:
    """`frames` holds each trial's `Classified` message, packed, which takes a fraction of the memory.

    `labels` has each trial's, so that an overview need unpack none.
    """

    frames: list[bytes] = field(default_factory=list)
    labels: list[TrialLabel] = field(default_factory=list)
    latest: Classification | None = None
    failure: str | None = None
    classifier: LiveClassifier | None = None
    prepared: Future[LiveClassifier] | None = None
    strategies_saved: bool = False  # with which strategies the session is classified

    def history(self) -> list[Classification]:
        replies = map(messages.unpack_reply, self.frames[:])
        return [reply.classification for reply in replies if isinstance(reply, messages.Classified)]


class ClassifierWorker:
    """`announce` is called on this thread with the ID of a session that has a new result."""

    def __init__(
        self, announce: Callable[[str], None], folder: Path, user_strategies: UserStrategies
    ) -> None:
        self._announce, self._folder, self.user_strategies = announce, folder, user_strategies
        self.receiver_idle = threading.Event()  # cleared while messages wait to be stored
        self._results: WeakKeyDictionary[StoredSession, LiveResults] = WeakKeyDictionary()
        self._cache = ClassificationCache(folder, user_strategies)
        self._waiting: set[StoredSession] = set()
        self._uncached: set[StoredSession] = set()
        self._preparer = ThreadPoolExecutor(1, "preparer")
        self._changed = threading.Condition()
        self._stopping = False

    def results(self, copy: StoredSession) -> LiveResults:
        with self._changed:
            return self._results.setdefault(copy, LiveResults())

    def backlog(self, copy: StoredSession) -> int:
        results = self.results(copy)
        return 0 if results.failure else copy.synced_trials - len(results.frames)

    def load_or_schedule(self, copy: StoredSession) -> None:
        """See that a copy which no booth delivers gets its results: from the cache, or by classifying it."""
        with self._changed:
            if copy in self._waiting or not self.backlog(copy):
                return
        kept = self._cache.read(copy)
        if (
            kept
            and kept.frames
            and isinstance(last := messages.unpack_reply(kept.frames[-1]), messages.Classified)
        ):
            with self._changed:
                self._results[copy] = LiveResults(kept.frames, kept.labels, last.classification)
        self.schedule(copy)

    def schedule(self, copy: StoredSession) -> None:
        with self._changed:
            if self.backlog(copy):
                self._waiting.add(copy)
                self._changed.notify()
            else:
                self._prepare(copy)

    def _prepare(self, copy: StoredSession) -> None:
        """Setting up a session's models takes as long as twenty trials, so it is done before the first.

        It has a thread of its own, or the other booths' trials would wait for it.
        """
        session, results = copy.session, self.results(copy)
        is_rating = (
            session.protocol.board.importance_levels and session.latest_trial is None
        )  # the models' weights
        is_due = copy.heard_at is not None and not (session.trials or session.ended or is_rating)
        if is_due and results.prepared is None and not self._stopping:
            results.prepared = self._preparer.submit(LiveClassifier, session, self.user_strategies.strategies)
            self._uncached.add(copy)

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._preparer.shutdown(cancel_futures=True)

    def run(self) -> None:
        tidied_at = time.monotonic()
        while not self._stopping:
            if copy := self._next_session():
                # Python runs one thread at a time, and in a rush storing matters more than classifying.
                self.receiver_idle.wait(_GIVE_WAY_SECONDS)
                results = self.results(copy)
                try:
                    self._classify_one_trial(copy, results)
                except Exception as error:  # whatever went wrong, the other booths go on
                    results.failure, results.classifier = f"{type(error).__name__}: {error}", None
                self._announce(copy.session.started.session)
            if time.monotonic() - tidied_at > _TIDY_SECONDS:
                self._cache_idle_sessions()
                tidied_at = time.monotonic()
        self._cache_idle_sessions()

    def _next_session(self) -> StoredSession | None:
        """A booth that waits for one answer goes before one that is catching up, and both before old logs."""
        with self._changed:
            self._waiting = set(filter(self.backlog, self._waiting))
            if self._waiting:
                return min(
                    self._waiting, key=lambda c: (c.heard_at is None, self.backlog(c), c.heard_at or 0)
                )
            if not self._stopping:
                self._changed.wait(_TIDY_SECONDS)
        return None

    def _classify_one_trial(self, stored: StoredSession, results: LiveResults) -> None:
        if results.classifier is None:
            prepared, results.prepared = results.prepared, None
            if prepared and not prepared.cancel():
                results.classifier = prepared.result()
            else:
                results.classifier = LiveClassifier(stored.session, self.user_strategies.strategies)
            self._uncached.add(stored)
        started = stored.session.started
        if (
            stored.heard_at is not None
            and started.kind is not SessionKind.REPLAY
            and not results.strategies_saved
        ):
            with suppress(OSError):  # the store reports a full disk, and the next trial tries again
                live_strategies.save_source(self._folder, started.session, self.user_strategies.source)
                results.strategies_saved = True
        message = results.classifier.next_trial()
        if message.classification.trials > len(results.frames):
            results.latest = message.classification
            results.labels.append(trial_label(message.classification))
            results.frames.append(messages.pack(message))

    def _cache_idle_sessions(self) -> None:
        """Cache the results of sessions that have ended or fallen silent, and free their grids."""
        now = time.monotonic()
        for copy in list(self._uncached):
            results, events = self.results(copy), copy.session.entry_count
            idle = copy.heard_at is None or now - copy.heard_at > _IDLE_SECONDS
            if results.failure:
                self._uncached.remove(copy)
            elif (idle or copy.session.ended) and len(results.frames) == len(copy.session.trials):
                self._uncached.remove(copy)
                results.classifier = results.prepared = None
                self._cache.write(
                    copy, min(events, len(copy.checksums) - 1), CachedResults(results.frames, results.labels)
                )
