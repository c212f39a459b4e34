"""Today's classifier beside the release's, on the same logs. They take turns, to feel the machine alike."""

import csv
import io
import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

import release
from measuring import cost_of

HERE = Path(__file__).parent
# For each protocol, whom its people follow in turn.
STRATEGIES = {
    "german-cities": ("ttb", "wadd", "search-and-stop", "threshold"),
    "apartments": ("lexicographic", "eba", "satisficing", "good-enough", "equal-weights", "wadd-by-option"),
}


class LiveSeconds(NamedTuple):
    """The median trial, the median setup of a person, and a person's whole session with its setup."""

    trial: float
    setup: float
    session: float


@contextmanager
def recorded_logs(protocol, people):
    """Yield a folder of logs, and the environment variables that select the release."""
    with release.checked_out() as old, tempfile.TemporaryDirectory() as name:
        folder = Path(name) / "logs"
        cost_of(
            [sys.executable, HERE / "record_logs.py", folder, protocol, people, *STRATEGIES[protocol]], old
        )
        yield folder, old


@contextmanager
def _live_timer(version, environment):
    """Yield a function that returns the seconds of a log's setup and trials, from a process of its own."""
    command = [sys.executable, HERE / "live_timer.py", version]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | environment, **pipes) as process:

        def seconds_of(path):
            print(path, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield seconds_of


def live(protocol, people):
    """Return today's `LiveSeconds`, and the release's. One more person goes first, who is not counted."""
    with recorded_logs(protocol, people + 1) as (folder, old), ExitStack() as stack:
        timers = [stack.enter_context(_live_timer(*each)) for each in [("today", {}), ("release", old)]]
        seconds = np.array([[timer(path) for timer in timers] for path in sorted(folder.iterdir())])
    by_version = seconds[1:].swapaxes(0, 1)  # each of shape (person, setup and trials)
    return [
        LiveSeconds(np.median(steps[:, 1:]), np.median(steps[:, 0]), steps.sum(axis=1).mean())
        for steps in by_version
    ]


def classify(people):
    """Yield today's `Cost` and the release's: with the built-in strategies, and then with a user's too.

    Today's code runs before the release and after it. Its time is the mean, and its memory the larger.
    """
    with recorded_logs("german-cities", people) as (folder, old):
        for options in ([], ["--strategies", HERE / "user_strategies.py"]):
            command = [
                sys.executable,
                "-P",
                "-m",
                "cuesearch",
                "classify",
                folder,
                "--format",
                "csv",
                *options,
            ]
            before, released, after = (cost_of(command, environment) for environment in ({}, old, {}))
            for cost in (before, released):
                assert len(list(csv.DictReader(io.StringIO(cost.printed.decode())))) == people
            assert before.printed == after.printed, "two runs gave different results"
            seconds, megabytes = (before.seconds + after.seconds) / 2, max(before.megabytes, after.megabytes)
            yield after._replace(seconds=seconds, megabytes=megabytes), released
