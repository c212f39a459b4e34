"""The thread that syncs a session's events to its log, so that the window never waits for the disk."""

from collections.abc import Callable, Sequence
from pathlib import Path
from queue import SimpleQueue

from cuesearch_experiment.threads import run_in_background
from cuesearch_shared.errors import StorageError
from cuesearch_shared.session import events
from cuesearch_shared.storage import log

_MAX_ENTRIES_PER_WRITE = 256


class Recorder:
    """Appends events to an existing log, and hands their lines to `on_synced` once they are on the disk.

    After a write fails, `failure` is set and the session has to stop. What could not be written is kept,
    and tried again with each later event and on closing.
    """

    def __init__(self, path: Path, on_synced: Callable[[Sequence[bytes]], None]) -> None:
        self.failure: StorageError | None = None
        self._path = path
        self._on_synced = on_synced
        self._queue: SimpleQueue[events.Entry | None] = SimpleQueue()  # None ends the thread
        self._done = run_in_background(self._run, "recorder")

    def record(self, entry: events.Entry) -> None:
        """Queue an event for writing. This never waits."""
        self._queue.put(entry)

    def close(self) -> None:
        """Wait until every queued event has been written, or has failed to be."""
        self._queue.put(None)
        self._done.result()

    def _run(self) -> None:
        unwritten: list[bytes] = []
        is_closed = False
        while not is_closed:
            entries = self._take_waiting_entries()
            is_closed = entries[-1] is None
            try:
                unwritten += [events.encode(entry) for entry in entries if entry is not None]
                if unwritten:
                    log.append_lines(self._path, unwritten, wait_if_held=self.failure is None)
                    self._on_synced(unwritten)
                unwritten = []
            except StorageError as error:
                self.failure = error
            except BaseException as error:  # a session must never go on unrecorded
                self.failure = StorageError(f"Recording failed ({error!r}).")
                return

    def _take_waiting_entries(self) -> list[events.Entry | None]:
        """Wait for one entry, and return it with those queued behind it, so that they share one sync."""
        entries = [self._queue.get()]
        while len(entries) < _MAX_ENTRIES_PER_WRITE and not self._queue.empty():
            entries.append(self._queue.get())
        return entries
