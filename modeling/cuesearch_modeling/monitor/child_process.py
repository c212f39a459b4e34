"""Runs a cuesearch command in the background of the service, so that it never outlives the service."""

import os
import subprocess
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_PARENT_VARIABLE = "CUESEARCH_PARENT"  # the environment variable with the service's process ID
_POLL_SECONDS = 0.1


@contextmanager
def background_process(command: Sequence[str], output: Path) -> Iterator[subprocess.Popen[bytes]]:
    """Run a command at the lowest priority, with all that it prints going to the file `output`.

    If it is still running when the context ends, it is killed with all its workers.
    """
    environment = {**os.environ, _PARENT_VARIABLE: str(os.getpid())}
    with (
        output.open("wb") as file,
        subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, env=environment
        ) as process,
    ):
        try:
            lowest_priority = psutil.IDLE_PRIORITY_CLASS if psutil.WINDOWS else 19
            with suppress(psutil.Error):
                psutil.Process(process.pid).nice(lowest_priority)
            yield process
        finally:
            if process.poll() is None:
                with suppress(psutil.Error):
                    child = psutil.Process(process.pid)
                    _kill([child, *child.children(recursive=True)])


def end_with_parent() -> None:
    """Have this process and its workers end as soon as the service is gone, even if the service is killed.

    It does nothing unless this process was started by `background_process`.
    """
    parent_id = os.environ.get(_PARENT_VARIABLE, "")

    def kill_self_after_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(int(parent_id))
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_POLL_SECONDS)
        _kill([*psutil.Process().children(recursive=True), psutil.Process()])

    if parent_id.isdecimal():
        threading.Thread(target=kill_self_after_parent, name="parent", daemon=True).start()


def _kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
