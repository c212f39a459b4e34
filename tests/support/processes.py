"""Running cuesearch as a user does: as a process."""

import itertools
import os
import re
import socket
import subprocess
import sys
import sysconfig
import time
from contextlib import contextmanager, suppress
from io import StringIO
from pathlib import Path

import pandas as pd

CUESEARCH = str(
    Path(sysconfig.get_path("scripts")) / ("cuesearch.exe" if sys.platform == "win32" else "cuesearch")
)


def cuesearch(*arguments, succeeds=True, **options):
    """Run one command to its end. No command may ever end in a traceback."""
    options = {"timeout": 240, "stdin": None if "input" in options else subprocess.DEVNULL, **options}
    done = subprocess.run([CUESEARCH, *map(str, arguments)], capture_output=True, encoding="utf-8", **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done


def csv_of(*arguments, **options):
    text = cuesearch(*arguments, "--format", "csv", **options).stdout
    return pd.read_csv(StringIO(text), dtype={"participant": str})


def wait_until(condition, seconds=60):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


_FIRST_PORT = 20_000 + 500 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_PORTS = itertools.cycle(range(_FIRST_PORT, _FIRST_PORT + 500))


def free_port():
    """One of this worker's own, below those that systems hand out, so that no other test is given it."""
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", next(_PORTS)))
            return probe.getsockname()[1]


@contextmanager
def running(output, *arguments, prefix=(), **options):
    """A command in the background, with all that it prints in the file `output`. Killed on the way out."""
    command = [*prefix, CUESEARCH, *map(str, arguments)]
    with (
        output.open("wb") as file,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, **options) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def service(folder, *arguments, port=0):
    """A real service. The process gets `address` (HOST:PORT), `port`, `monitor` (its URL) and `output`."""
    output = folder.with_name(f"{folder.name}-output.txt")
    with running(
        output, "serve", "--out", folder, "--port", port, "--monitor-port", 0, *arguments
    ) as process:

        def announced():
            text = output.read_text(encoding="utf-8")
            assert process.poll() is None, text
            return re.search(r"(?:(http://\S+).*)?--service (\S+:(\d+))\s", text, re.DOTALL)

        found = wait_until(announced)
        process.monitor, process.address, process.port = found[1], found[2], int(found[3])
        process.output = output
        yield process


@contextmanager
def serving(folder, **options):
    """A service on threads of this process, which starts far sooner. It gets `address` too."""
    from cuesearch_modeling.service.service import running_service

    with running_service(folder, **options) as running:
        running.address = f"127.0.0.1:{running.port}"
        yield running
