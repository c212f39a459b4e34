"""A lab at work: a real service process, many booths on real sockets and disks, and the monitor in a browser.

Each booth is the product's own recorder and link, fed a simulated session on a fixed timetable. The time
from a choice to its classification runs from handing the event to the recorder, so it includes both syncs.
"""

import gc
import random
import re
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import psutil

from cuesearch_experiment.network.connection import ServiceAddress
from cuesearch_experiment.network.link import ServiceLink
from cuesearch_experiment.network.sender import Sender
from cuesearch_experiment.recording.recorder import Recorder
from cuesearch_shared.session import events
from cuesearch_shared.wire import messages
from support.logs import simulated_lines, stored, write_log
from support.processes import service, wait_until

STRATEGIES = ("ttb", "wadd", "search-and-stop", "threshold")
VERDICT = re.compile(r"^(p\d+) .* finished  \w", re.MULTILINE)


class Booth:
    def __init__(self, number, trials, folder, address):
        session, lines = simulated_lines(
            STRATEGIES[number % 4], seed=number, trials=trials, participant=f"p{number}"
        )
        self.entries, self.chosen_at, self.waited = list(map(events.decode, lines)), [], []
        self.practice = sum(len(b.items) for b in self.entries[0].event.protocol.blocks if b.practice)
        self.link = ServiceLink(ServiceAddress(address), Sender(session), self.hear)
        self.link.add(lines[:1])
        self.recorder = Recorder(write_log(folder, lines[:1]), self.link.add)

    def timetable(self, start, trial_seconds):
        """(when, entry): each trial's events spread evenly over its time."""
        trial, done = [], 0
        for entry in self.entries[1:]:
            trial.append(entry)
            if isinstance(entry.event, events.ChoiceMade | events.SessionEnded):
                for place, each in enumerate(trial, start=1):
                    yield start + trial_seconds * (done + place / len(trial)), each
                trial, done = [], done + 1

    def record(self, entry):
        if isinstance(entry.event, events.ChoiceMade):
            self.chosen_at.append(time.perf_counter())
        self.recorder.record(entry)

    def hear(self, news):
        if isinstance(news, messages.Classified):
            self.waited.append(time.perf_counter() - self.chosen_at[self.practice + len(self.waited)])


@contextmanager
def monitor_open(address):
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page = browser.new_page()
        page.goto(address)
        yield page
        browser.close()


def measure(booths, trials, trial_seconds=2.0, monitor=True):
    rng = random.Random(0)
    # Real booths are processes of their own, and do not wait for each other's threads or garbage.
    sys.setswitchinterval(0.0005)
    gc.disable()
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder = Path(name)
        running = stack.enter_context(service(folder / "service"))
        process = psutil.Process(running.pid)
        page = monitor and stack.enter_context(monitor_open(running.monitor))
        lab = [Booth(number, trials, folder / "booths", running.address) for number in range(booths)]
        steps = [
            (when, booth, entry)
            for booth in lab
            for when, entry in booth.timetable(trial_seconds * rng.random(), trial_seconds)
        ]
        steps.sort(key=lambda step: step[0])
        began, cpu_before, largest, looked = time.perf_counter(), sum(process.cpu_times()[:2]), 0, 0
        booth_cpu_before = time.process_time()
        for when, booth, entry in steps:
            time.sleep(max(0, began + when - time.perf_counter()))
            booth.record(entry)
            if when > looked + 1:
                largest, looked = max(largest, process.memory_info().rss), when
        for booth in lab:
            booth.recorder.close()
        wait_until(
            lambda: running.poll() is not None or all(len(b.waited) == trials for b in lab), seconds=300
        )
        with ThreadPoolExecutor(booths) as pool:
            list(pool.map(lambda booth: booth.link.close(trials), lab))
        assert running.poll() is None, running.output.read_text()[-500:]
        cpu, booth_cpu = sum(process.cpu_times()[:2]) - cpu_before, time.process_time() - booth_cpu_before
        waited = np.concatenate([booth.waited for booth in lab])
        assert len(waited) == booths * trials, "a classification is missing"
        assert stored(folder / "service") == stored(folder / "booths"), "the logs differ"
        assert not page or f"p{booths - 1}" in page.inner_text("body"), "the monitor did not follow"
    gc.enable()
    median, p99 = np.percentile(waited, [50, 99])
    a_trial = {"cpu": cpu / len(waited), "booth_cpu": booth_cpu / len(waited)}
    return {"median": median, "p99": p99, "megabytes": largest / 1e6, **a_trial}


def restart(sessions=100):
    """Seconds from starting a service until it shows every finished session's last verdict.

    The first start finds the logs and no cache, and the second is the restart.
    """
    with tempfile.TemporaryDirectory() as name:
        folder, seconds = Path(name) / "service", {}
        for number in range(sessions):
            _, lines = simulated_lines(
                STRATEGIES[number % 4], seed=number, trials=None, participant=f"p{number}"
            )
            path = write_log(folder, lines)
            path.rename(path.with_suffix(".service.jsonl"))
        for start in ("without_cache", "with_cache"):
            began = time.perf_counter()
            with service(folder) as running:
                wait_until(
                    lambda: len(set(VERDICT.findall(running.output.read_text("utf-8")))) == sessions, 900
                )
                seconds[start] = time.perf_counter() - began
                running.terminate()
                running.wait()
    return seconds
