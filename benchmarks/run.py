"""Every speed and memory target, in one run of about 15 minutes. Use a machine that is otherwise idle.

    uv run python benchmarks/run.py [PART ...]

It needs JAGS, Xvfb, Chromium, and the published data in ../shared/data.
"""

import os
import platform
import resource
import subprocess
import sys
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command line does
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import numpy as np

import groups
import inference
import lab


def against_jags():
    for measure, target, result in [
        (
            "One-trial Search and Stop update, against a JAGS refit of 93 trials",
            50_000,
            inference.one_trial_update(),
        ),
        ("Lee & Newell's 20 people in process, against JAGS", 10_000, inference.lee_and_newell()),
    ]:
        ratio = result["jags"] / result["ours"]
        found = f"{ratio:,.0f}× ({1000 * result['ours']:.2f} ms; JAGS {result['jags']:.1f} s"
        yield measure, f"{target:,}×", f"{found}; `phi_a` within {result['difference']:.3f})", ratio >= target


def live():
    boards = {"9 cues": 2, "4 options × 5 cues, in cells": 5}
    for (board, target), seconds in zip(boards.items(), inference.live_classification(), strict=True):
        median, p99 = 1000 * np.percentile(seconds, [50, 99])
        found = f"{median:.1f} ms (p99 {p99:.1f})"
        yield f"Whole live classification of a trial, {board}", f"median {target} ms", found, median <= target
    ratio = inference.late_against_early()
    yield "The same near trial 1,000, against near trial 100", "1.1×", f"{ratio:.2f}×", ratio <= 1.1


def _at_work(booths, trials, milliseconds, megabytes, trial_seconds=2, monitor=False):
    result = lab.measure(booths, trials, trial_seconds, monitor)
    p99, median, cpu, booth_cpu = (1000 * result[name] for name in ("p99", "median", "cpu", "booth_cpu"))
    return (
        f"Choice to classification, {booths} booths at a trial every {trial_seconds} s",
        f"p99 {milliseconds} ms, {megabytes:,} MB",
        f"{p99:,.0f} ms (median {median:,.0f}), {result['megabytes']:.0f} MB; "
        f"CPU a trial: {cpu:.0f} ms in the service, {booth_cpu:.0f} ms in the booth",
        p99 <= milliseconds and result["megabytes"] <= megabytes,
    )


def booths():
    measure, *rest = _at_work(32, 100, 16, 500, monitor=True)
    yield f"{measure}, monitor open", *rest


def many_booths():
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    for count, trials, trial_seconds in [(128, 30, 2), (320, 6, 10), (320, 30, 2)]:
        yield _at_work(count, trials, 100, 1000, trial_seconds)


def restart():
    seconds = lab.restart()
    found = f"{seconds['with_cache']:.1f} s ({seconds['without_cache']:.0f} s with its cache deleted)"
    yield "A restarted service shows 100 finished sessions", "5 s", found, seconds["with_cache"] <= 5


def frames():
    screen = ["xvfb-run", "-a", "-s", "-screen 0 1920x1080x24"]
    command = [*screen, sys.executable, Path(__file__).with_name("frame.py")]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    result = dict(line.split(": ", 1) for line in printed.splitlines() if ": " in line)
    found = f"{result['p99_ms']} ms (median {result['median_ms']})"
    measure = f"A frame of {result['board']} in pictures, software GL, {result['size']}"
    yield measure, "p99 8 ms", found, float(result["p99_ms"]) <= 8


def commands():
    seconds = inference.commands()
    yield "`cuesearch --help`", "0.5 s", f"{seconds['help']:.2f} s", seconds["help"] <= 0.5
    yield "`fit` on Lee & Newell, whole process", "2 s", f"{seconds['fit']:.2f} s", seconds["fit"] <= 2


def sizes():
    for job, ratio in inference.ten_times().items():
        target = 11 if job.endswith("live") else 10
        yield f"{job}, against a tenth of that", f"{target}×", f"{ratio:.1f}×", ratio <= target


def crowd():
    seconds, megabytes, _ = groups.classify_crowd()
    found = f"{seconds:.0f} s, {megabytes:,.0f} MB"
    yield "`classify` on the logs of 1,000 people × 100 trials", "20 s", found, seconds <= 20


def group_fits():
    cost = groups.measure()
    assert cost["hierarchical_first"].printed == cost["hierarchical"].printed, "the cache changed a result"
    for measure, key, seconds, megabytes in [
        ("Toolbox comparison of 40 people", "comparison", 2, 1000),
        ("Group Bayes factor of 20 people", "bayes_factor", 10, 1000),
        ("Hierarchical fit of 40 people × 100 trials, first run", "hierarchical_first", 60, 2000),
        ("The same with its cache", "hierarchical", 10, 2000),
        ("The same with a within factor and a covariate", "effects", 58, 2000),
    ]:
        found = "{:.1f} s, {:,.0f} MB".format(*cost[key])
        holds = cost[key].seconds <= seconds and cost[key].megabytes <= megabytes
        yield measure, f"{seconds} s, {megabytes:,} MB", found, holds


PARTS = {
    part.__name__: part
    for part in (against_jags, live, booths, many_booths, restart, frames, commands, sizes, crowd, group_fits)
}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(PARTS):
        sys.exit(f"The parts are {', '.join(PARTS)}.")
    print(f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| Measure | Target | Measured | Holds |\n|---|---|---|---|")
    for name in sys.argv[1:] or PARTS:
        for measure, target, found, holds in PARTS[name]():
            print(f"| {measure} | {target} | {found} | {'yes' if holds else '**no**'} |", flush=True)
