"""The thread that syncs a session's events to its log, so that the window never waits for the disk."""

from collections.abc import Callable, Sequence
from pathlib import Path
from queue import SimpleQueue

from cuesearch_experiment.threads import run_in_background
from cuesearch_shared.errors import StorageError
from cuesearch_shared.session import events
from cuesearch_shared.storage import log


class Recorder:
    """Appends to an existing log, and hands lines to `synced` only once they are on the disk.

    After a write fails, `failure` is set and the session has to stop. What could not be written is kept,
    and tried again with each later event and on closing.
    """

    def __init__(self, path: Path, on_synced: Callable[[Sequence[bytes]], None]) -> None:
        self.failure: StorageError | None = None
        self._path, self._on_synced = path, on_synced
        self._entries: SimpleQueue[events.Entry | None] = SimpleQueue()
        self._done = run_in_background(self._run, "recorder")

    def record(self, entry: events.Entry) -> None:
        self._entries.put(entry)

    def close(self) -> None:
        self._entries.put(None)
        self._done.result()

    def _run(self) -> None:
        lines: list[bytes] = []
        closed = False
        while not closed:
            entries = [self._entries.get()]
            entries += [self._entries.get() for _ in range(min(self._entries.qsize(), 255))]
            closed = entries[-1] is None
            try:
                lines += [events.encode(entry) for entry in entries if entry is not None]
                if lines:
                    log.append_lines(self._path, lines, wait_if_held=self.failure is None)
                    self._on_synced(lines)
                lines = []
            except StorageError as error:
                self.failure = error
            except BaseException as error:  # a session must never go on unrecorded
                self.failure = StorageError(f"Recording failed ({error!r}).")
                return
