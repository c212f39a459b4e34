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
            5000,
            inference.one_trial_update(),
        ),
        ("Lee & Newell's 20 people in process, against JAGS", 1000, inference.lee_and_newell()),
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


def booths():
    usual = lab.measure(booths=32, trials=100)
    found = f"{1000 * usual['p99']:.0f} ms (median {1000 * usual['median']:.0f})"
    yield (
        "Choice to classification, 32 booths at a trial every 2 s, monitor open",
        "p99 50 ms",
        found,
        usual["p99"] <= 0.05,
    )
    yield (
        "The service's memory in that run",
        "500 MB",
        f"{usual['megabytes']:.0f} MB",
        usual["megabytes"] < 500,
    )


def many_booths():
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    few, many = (lab.measure(booths, trials=6, trial_seconds=10, monitor=False) for booths in (32, 320))
    time, memory = 10 * many["cpu_a_trial"] / few["cpu_a_trial"], many["megabytes"] / few["megabytes"]
    found = f"CPU {time:.1f}×, memory {memory:.1f}× ({many['megabytes']:.0f} MB)"
    found += f"; median wait {1000 * many['median']:.0f} ms"
    yield "320 booths against 32, at a trial every 10 s", "10×", found, max(time, memory) <= 10


def frames():
    for size in ("1024x768", "1920x1080"):
        command = [
            "xvfb-run",
            "-a",
            "-s",
            f"-screen 0 {size}x24",
            sys.executable,
            Path(__file__).with_name("frame.py"),
        ]
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        result = dict(line.split(": ", 1) for line in printed.splitlines() if ": " in line)
        found = f"{result['p99_ms']} ms (median {result['median_ms']})"
        yield f"Drawing one frame, software GL, {size}", "p99 8 ms", found, float(result["p99_ms"]) <= 8


def commands():
    seconds = inference.commands()
    yield "`cuesearch --help`", "0.5 s", f"{seconds['help']:.2f} s", seconds["help"] <= 0.5
    yield "`fit` on Lee & Newell, whole process", "2 s", f"{seconds['fit']:.2f} s", seconds["fit"] <= 2


def sizes():
    for job, ratio in inference.ten_times().items():
        yield f"{job}, against a tenth of that", "10×", f"{ratio:.1f}×", ratio <= 10


def toolboxes():
    result = groups.measure()
    for measure, key, target, unit in [
        ("Toolbox comparison of 40 people, whole process", "comparison_of_40_people_seconds", 2, "s"),
        (
            "Group Bayes factor of 20 people, whole process",
            "group_bayes_factor_of_20_people_seconds",
            10,
            "s",
        ),
        ("Its memory", "group_bayes_factor_of_20_people_mb", 1000, "MB"),
        (
            "Hierarchical fit of 40 people × 100 trials, first run",
            "hierarchical_40_by_100_cold_seconds",
            60,
            "s",
        ),
        ("The same with its compile cache", "hierarchical_40_by_100_warm_seconds", 60, "s"),
    ]:
        yield measure, f"{target:,} {unit}", f"{result[key]:.3g} {unit}", result[key] < target


PARTS = {
    part.__name__: part
    for part in (against_jags, live, booths, many_booths, frames, commands, sizes, toolboxes)
}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(PARTS):
        sys.exit(f"The parts are {', '.join(PARTS)}.")
    print(f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| Measure | Target | Measured | Holds |\n|---|---|---|---|")
    for name in sys.argv[1:] or PARTS:
        for measure, target, found, holds in PARTS[name]():
            print(f"| {measure} | {target} | {found} | {'yes' if holds else '**no**'} |", flush=True)
