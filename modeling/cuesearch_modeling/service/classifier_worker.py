"""The thread that classifies. The receiver never waits for it, and a failure affects one session only."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from cuesearch_modeling.classify.live import LiveClassifier
from cuesearch_modeling.compiling.ahead import compile_in_child_process, is_compiled
from cuesearch_modeling.compiling.warm_up import warm_up
from cuesearch_modeling.data.classifier_setup import ClassifierSetup
from cuesearch_modeling.data.live_setups import save_setup
from cuesearch_modeling.service.cache import CachedResults, ClassificationCache
from cuesearch_modeling.service.frames import CompressedFrames
from cuesearch_modeling.service.stored_session import StoredSession
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.wire import messages
from cuesearch_shared.wire.classification import Classification
from cuesearch_shared.wire.headline import TrialLabel, trial_label

_RECEIVER_WAIT_SECONDS = 0.1  # the longest that each trial of a backlog waits for a busy receiver
_CACHE_INTERVAL_SECONDS = 0.5
_IDLE_SECONDS = 600  # after this long a silent session's classifier is freed; it is rebuilt if needed


class _QueueOrder(NamedTuple):
    """A key that sorts the most urgent session first.

    A booth that waits for one result goes before one that is catching up, and both before old logs.
    """

    is_old_log: bool
    backlog: int
    heard_at: float


@dataclass
class LiveResults:
    """One session's classifications so far, and the classifier that adds to them.

    Attributes:
        frames: Each trial's `Classified` message, packed, which takes a fraction of the memory.
        labels: Each trial's label, so that an overview need not unpack any frame.
        latest: The classification in the last frame.
        failure: The error with which the models failed on this session, if they did.
        classifier: None until the first trial, and again once the session has ended or fallen silent.
        prepared: A classifier that is being set up before the first trial.
        setup_saved: Whether the folder says with which setup the session is classified.
        revision: The log's revision that these results are of.
    """

    frames: CompressedFrames = field(default_factory=CompressedFrames)
    labels: list[TrialLabel] = field(default_factory=list)
    latest: Classification | None = None
    failure: str | None = None
    classifier: LiveClassifier | None = None
    prepared: Future[LiveClassifier] | None = None
    setup_saved: bool = False
    revision: int = 0

    def history(self) -> list[Classification]:
        """Return the classification after each trial so far."""
        replies = map(messages.unpack_reply, self.frames.read())
        return [reply.classification for reply in replies if isinstance(reply, messages.Classified)]


class ClassifierWorker:
    """Classifies the stored sessions, one trial at a time, on the thread that calls `run`.

    `announce` is called on that thread with the ID of each session that has a new result. The receiver sets
    `receiver_idle` while it waits for messages or for the disk. While `is_compiling`, all trials wait.
    """

    def __init__(self, announce: Callable[[str], None], folder: Path, setup: ClassifierSetup) -> None:
        self.setup = setup
        self.receiver_idle = threading.Event()
        self.is_compiling = False
        self._announce = announce
        self._folder = folder
        self._results: WeakKeyDictionary[StoredSession, LiveResults] = WeakKeyDictionary()
        self._cache = ClassificationCache(folder, setup)
        self._waiting: dict[StoredSession, _QueueOrder] = {}  # those with trials to classify
        self._uncached: set[StoredSession] = set()  # those with a classifier in memory
        self._preparer = ThreadPoolExecutor(1, "preparer")
        self._changed = threading.Condition()
        self._stopping = threading.Event()
        self.are_models_loaded = False

    def results(self, stored: StoredSession) -> LiveResults:
        """Return a session's results so far. They begin again when its log's revision changes."""
        with self._changed:
            results = self._results.get(stored)
            if results is None or results.revision != stored.revision:
                results = self._results[stored] = LiveResults(revision=stored.revision)
            return results

    def backlog(self, stored: StoredSession) -> int:
        """Return how many synced trials wait to be classified. After a failure none do."""
        results = self.results(stored)
        return 0 if results.failure else stored.synced_trials - len(results.frames)

    def load_or_schedule(self, stored: StoredSession) -> None:
        """Get the results of a session that no booth is delivering: from the cache, or by classifying it."""
        with self._changed:
            if stored in self._waiting or not self.backlog(stored):
                return
        cached = self._cache.read(stored)
        count = stored.synced_trials  # the cache has one more if the last trial awaits its rating again
        if cached and (frames := CompressedFrames(cached.frame_parts[:count])):
            last = messages.unpack_reply(frames.read(len(frames) - 1)[0])
            if isinstance(last, messages.Classified):
                results = LiveResults(
                    frames, cached.labels[:count], last.classification, revision=stored.revision
                )
                with self._changed:
                    self._results[stored] = results
        self.schedule(stored)

    def schedule(self, stored: StoredSession) -> None:
        """Have a session's new trials classified or, before its first trial, its classifier set up."""
        with self._changed:
            if backlog := self.backlog(stored):
                self._waiting[stored] = _QueueOrder(stored.heard_at is None, backlog, stored.heard_at or 0)
                self._changed.notify()
            else:
                self._waiting.pop(stored, None)
                self._prepare_classifier(stored)

    def _prepare_classifier(self, stored: StoredSession) -> None:
        """Start setting up the classifier of a session whose first trial is still to come.

        That takes as long as twenty trials. It has a separate thread, or other booths' trials would wait.
        """
        session = stored.session
        results = self.results(stored)
        has_no_booth = stored.heard_at is None
        if has_no_booth or session.classified_trials or session.ended:
            return
        if not self.are_models_loaded:  # the booth's next heartbeat asks again
            return
        # Ratings of importance become the models' weights, and may change until a trial begins.
        may_still_rate = session.protocol.board.importance_levels and session.latest_trial is None
        if may_still_rate or results.prepared is not None or self._stopping.is_set():
            return
        results.prepared = self._preparer.submit(self._new_classifier, stored)
        self._uncached.add(stored)

    def _new_classifier(self, stored: StoredSession) -> LiveClassifier:
        return LiveClassifier(stored.session, self.setup)

    def stop(self) -> None:
        """Make `run` return after the trial that it is classifying."""
        with self._changed:
            self._stopping.set()
            self._changed.notify()
        self._preparer.shutdown(cancel_futures=True)

    def run(self) -> None:
        """Classify the scheduled sessions until `stop` is called."""
        self._load_models()
        with ThreadPoolExecutor(1, "cache") as cache_writer:
            cached_at = time.monotonic()
            while not self._stopping.is_set():
                if stored := self._next_session():
                    self._advance(stored)
                if time.monotonic() - cached_at > _CACHE_INTERVAL_SECONDS:
                    self._cache_idle_sessions(cache_writer)
                    cached_at = time.monotonic()
            self._cache_idle_sessions(cache_writer)

    def _load_models(self) -> None:
        """Have the models compiled if that is needed, and load them, so that the first trial is quick."""
        with suppress(Exception):  # if the models fail, each session says so, and is still stored
            if not is_compiled():
                self.is_compiling = True
                compile_in_child_process(self._stopping)
            if not self._stopping.is_set():
                warm_up()
        self.is_compiling = False
        self.are_models_loaded = not self._stopping.is_set()

    def _next_session(self) -> StoredSession | None:
        """Return the session to classify next. If none has a backlog, wait a moment and return None."""
        with self._changed:
            if self._waiting:
                return min(self._waiting, key=self._waiting.__getitem__)
            if not self._stopping.is_set():
                self._changed.wait(_CACHE_INTERVAL_SECONDS)
        return None

    def _advance(self, stored: StoredSession) -> None:
        """Give a session its next result or its failure, announce that, and queue any further trials."""
        # Python runs one thread at a time, and storing matters more than catching up. But a booth's latest
        # trial does not wait, since the receiver of a full lab is seldom idle.
        if stored.heard_at is None or self.backlog(stored) > 1:
            self.receiver_idle.wait(_RECEIVER_WAIT_SECONDS)
        results = self.results(stored)
        try:
            self._classify_one_trial(stored, results)
        except Exception as error:  # whatever went wrong, the other booths go on
            results.failure = f"{type(error).__name__}: {error}"
            results.classifier = None
        self._announce(stored.session.started.session)
        self.schedule(stored)

    def _classify_one_trial(self, stored: StoredSession, results: LiveResults) -> None:
        """Classify the next trial, and add it to `results`.

        For a live session it also saves, once, with which setup that is done.
        """
        if results.classifier is None:
            results.classifier = self._take_classifier(stored, results)
            self._uncached.add(stored)
        started = stored.session.started
        is_live = stored.heard_at is not None and started.kind is not SessionKind.REPLAY
        if is_live and not results.setup_saved:
            # The store reports a full disk, and the next trial tries again.
            with suppress(OSError, CuesearchError):
                save_setup(self._folder, started.session, self.setup)
                results.setup_saved = True
        message = results.classifier.next_trial()
        # A classifier that was freed and rebuilt first goes through the trials that have results already.
        if message.classification.trials > len(results.frames):
            results.latest = message.classification
            results.labels.append(trial_label(message.classification))
            results.frames.append(messages.pack(message))

    def _take_classifier(self, stored: StoredSession, results: LiveResults) -> LiveClassifier:
        """Return the prepared classifier if its setup has begun, and otherwise a new one."""
        prepared, results.prepared = results.prepared, None
        if prepared and not prepared.cancel():  # cancelling fails once the setup has begun
            return prepared.result()
        return self._new_classifier(stored)

    def _cache_idle_sessions(self, cache_writer: Executor) -> None:
        """Cache the results of sessions that have ended or fallen silent, and free their classifiers.

        The files are written on another thread, since a whole room may end at the same moment.
        """
        now = time.monotonic()
        for stored in list(self._uncached):
            is_idle = stored.heard_at is None or now - stored.heard_at > _IDLE_SECONDS
            if not (is_idle or stored.session.ended):
                continue
            # Read first, since the log grows on another thread. An event gets its checksum last of all.
            event_count = len(stored.checksums) - 1  # the first is for no events
            results = self.results(stored)
            if self.backlog(stored) or not stored.is_synced:
                continue
            self._uncached.remove(stored)
            results.classifier = results.prepared = None
            if not results.failure:
                cached = CachedResults(results.frames.parts.copy(), results.labels.copy())
                cache_writer.submit(self._cache.write, stored, event_count, cached)
