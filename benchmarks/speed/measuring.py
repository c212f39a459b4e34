"""The time and the memory of a whole process."""

import os
import subprocess
import tempfile
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

LOOK_SECONDS = 0.1  # between two looks at the memory


class Cost(NamedTuple):
    """What a command took from start to exit, workers included. The memory is the most at any look."""

    seconds: float
    cpu_seconds: float
    megabytes: float
    printed: bytes


def megabytes_in_use(process):
    """Return the resident memory of a process and all below it. What they share counts for each."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                total += each.memory_info().rss
    return total / 1e6


def _cpu_seconds_of_ended_children():
    times = os.times()
    return times.children_user + times.children_system


def cost_of(command, environment=None):
    """Run a command with these further environment variables, and return its `Cost`. It must succeed."""
    command = list(map(str, command))
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as messages:
        began, cpu_before, largest = time.perf_counter(), _cpu_seconds_of_ended_children(), 0
        process = psutil.Popen(command, stdout=output, stderr=messages, env=os.environ | (environment or {}))
        while process.poll() is None:
            largest = max(largest, megabytes_in_use(process))
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(LOOK_SECONDS)
        seconds = time.perf_counter() - began
        cpu_seconds = _cpu_seconds_of_ended_children() - cpu_before
        output.seek(0)
        messages.seek(0)
        if process.returncode:
            raise RuntimeError(f"{' '.join(command)} failed:\n{messages.read().decode()[-2000:]}")
        return Cost(seconds, cpu_seconds, largest, output.read())
