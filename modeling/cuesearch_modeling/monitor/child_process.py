"""A cuesearch command that the service runs in the background, and that never outlives it."""

import os
import subprocess
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_PARENT_VARIABLE = "CUESEARCH_PARENT"
_POLL_SECONDS = 0.1


@contextmanager
def background_process(command: Sequence[str], output: Path) -> Iterator[subprocess.Popen[bytes]]:
    """Run a command at the lowest priority, with what it prints in `output`. Kill it on the way out."""
    environment = {**os.environ, _PARENT_VARIABLE: str(os.getpid())}
    with (
        output.open("wb") as file,
        subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, env=environment
        ) as process,
    ):
        try:
            with suppress(psutil.Error):
                psutil.Process(process.pid).nice(psutil.IDLE_PRIORITY_CLASS if psutil.WINDOWS else 19)
            yield process
        finally:
            if process.poll() is None:
                with suppress(psutil.Error):
                    child = psutil.Process(process.pid)
                    _kill([child, *child.children(recursive=True)])


def end_with_parent() -> None:
    """In such a command: end it and its workers as soon as the service is gone, even if that was killed."""

    parent_id = os.environ.get(_PARENT_VARIABLE, "")

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(int(parent_id))
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_POLL_SECONDS)
        _kill([*psutil.Process().children(recursive=True), psutil.Process()])

    if parent_id.isdecimal():
        threading.Thread(target=watch, name="parent", daemon=True).start()


def _kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
