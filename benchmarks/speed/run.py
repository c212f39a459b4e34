"""Every speed and memory target, in one run of about half an hour. Use a machine that is otherwise idle.

    uv run python benchmarks/speed/run.py [PART ...] [--small]

It needs git, JAGS, Xvfb, Chromium, and the published data in ../shared/data. With --small each part is run on
little data, to see that it works, and no target is judged.
"""

import argparse
import os
import platform
import resource
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command line does
sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

import numpy as np

import against_release
import every_command
import groups
import inference
import lab
import online_load
import page_clock
from cuesearch_modeling.compiling.warm_up import warm_up
from measuring import cost_of
from release import COMMIT

COMPILE = [sys.executable, "-P", "-m", "cuesearch_modeling.compiling"]


class Row(NamedTuple):
    """A row of the table. One without a target only reports."""

    measure: str
    found: str
    target: str = ""
    holds: bool | None = None


def _median_and_p99_ms(seconds):
    return 1000 * np.percentile(seconds, [50, 99])


def against_jags(small):
    people = 2 if small else 20
    results = {
        "One-trial Search and Stop update, against a JAGS refit of 93 trials": inference.one_trial_update(),
        f"Lee & Newell's {people} people in process, against JAGS": inference.lee_and_newell(people),
    }
    for measure, result in results.items():
        times = f"{1000 * result['ours']:.2f} ms; JAGS {result['jags']:.1f} s"
        ratio = result["jags"] / result["ours"]
        yield Row(measure, f"{ratio:,.0f}× ({times}; `phi_a` within {result['difference']:.3f})")


def live(small):
    boards = {"german-cities": "9 cues in rows", "apartments": "4 options × 5 cues, in cells"}
    for protocol, board in boards.items():
        today, release = against_release.live(protocol, people=4 if small else 24)
        ratio = release.trial / today.trial
        found = f"{ratio:.1f}× ({1000 * today.trial:.2f} ms against {1000 * release.trial:.2f})"
        yield Row(
            f"Median live classification of a trial, {board}, against {COMMIT}", found, "5×", ratio >= 5
        )
        setups = f"the setup is {1000 * today.setup:.1f} ms against {1000 * release.setup:.1f}"
        yield Row(
            "The same for a whole session, with its setup",
            f"{release.session / today.session:.1f}× ({setups})",
        )


def late_trials(small):
    ratio = inference.late_against_early()
    yield Row(
        "A live trial near the 1,000th, against one near the 100th", f"{ratio:.2f}×", "1.1×", ratio <= 1.1
    )


def crowd(small):
    people = 8 if small else 1000
    measures = (
        f"`classify` on the logs of {people:,} people × 100 trials, whole process, against {COMMIT}",
        "The same with a user's strategies",
    )
    for measure, (today, release) in zip(measures, against_release.classify(people), strict=True):
        ratio = release.seconds / today.seconds
        found = (
            f"{ratio:.1f}× ({today.seconds:.1f} s against {release.seconds:.1f}), "
            f"{today.megabytes:,.0f} MB against {release.megabytes:,.0f}"
        )
        yield Row(measure, found, "6×, 1,000 MB", ratio >= 6 and today.megabytes <= 1000)


def _at_work(booths, trials, milliseconds, megabytes, *, monitor=False):
    load = lab.under_load(booths, trials, monitor=monitor)
    median, p99 = _median_and_p99_ms(load.timings.classification)
    _, lateness = _median_and_p99_ms(load.timings.lateness)
    return Row(
        f"Choice to classification, {booths} booths at a trial every 2 s" + ", monitor open" * monitor,
        f"{p99:,.0f} ms (median {median:,.1f}), {load.megabytes:.0f} MB; {1000 * load.cpu_seconds:.1f} ms of "
        f"CPU a trial; the generator's p99 of lateness is {lateness:.0f} ms",
        f"p99 {milliseconds} ms, {megabytes:,} MB",
        p99 <= milliseconds and load.megabytes <= megabytes,
    )


def booths(small):
    yield _at_work(32, 5 if small else 100, 16, 500, monitor=True)


def many_booths(small):
    for count, trials in [(64, 3)] if small else [(128, 30), (320, 100)]:
        yield _at_work(count, trials, 100, 1000)


def online(small):
    people = 10 if small else 300
    load = online_load.under_load(people, seconds=5 if small else 40)
    median, p99 = _median_and_p99_ms(load.answer_seconds)
    yield Row(
        f"Input to answer, {people} online participants at a trial every 5 s",
        f"{p99:,.0f} ms (median {median:,.1f}), {load.megabytes:.0f} MB, {load.cpu_share:.0%} of a core at "
        f"{load.trials_per_second:.0f} trials a second; the service has {load.service_megabytes:.0f} MB",
        "p99 50 ms, 1,000 MB",
        p99 <= 50 and load.megabytes <= 1000,
    )


def browser_times(small):
    trials = 2 if small else 20
    free, costly = (page_clock.on_a_slow_link(trials, cue_cost) for cue_cost in (0, 1))
    largest_error = max(free.errors + costly.errors)
    yield Row(
        "Logged times against the page's, with 150 ms of delay and 50 of jitter each way",
        f"at most {largest_error:.1f} ms apart, in {len(free.errors + costly.errors)} times",
        "20 ms",
        largest_error <= 20,
    )
    for kind, times in (("is sent ahead", free), ("has a cost", costly)):
        found = f"median {np.median(times.value_delays):.0f} ms, longest {max(times.value_delays):.0f}"
        yield Row(f"On that link, from a press to the frame with a value that {kind}", found)


def compiling(small):
    with lab.nothing_compiled():
        cost = cost_of(COMPILE)
    yield Row("Compiling, once for an installation", f"{cost.seconds:.0f} s, {cost.megabytes:.0f} MB")
    count = 4 if small else 32
    trials = max(2, round(cost.seconds / lab.TRIAL_SECONDS))  # so that the booths outlast the compiling

    def acknowledgements():
        seconds = lab.under_load(count, trials).timings.acknowledgement
        return "{:.1f} ms, p99 {:.0f}, longest {:.0f}".format(
            *_median_and_p99_ms(seconds), 1000 * max(seconds)
        )

    with lab.nothing_compiled():
        cold = acknowledgements()
    measure = f"Event to acknowledgement, {count} booths, at a service that compiles meanwhile"
    yield Row(measure, f"median {cold} (at any later start: {acknowledgements()})")


def restart(small):
    sessions = 4 if small else 100
    seconds = lab.restart(sessions)
    found = f"{seconds['with_cache']:.1f} s ({seconds['without_cache']:.0f} s with its cache deleted)"
    yield Row(
        f"A restarted service shows {sessions} finished sessions", found, "5 s", seconds["with_cache"] <= 5
    )


def frames(small):
    screen = ["xvfb-run", "-a", "-s", "-screen 0 1920x1080x24"]
    command = [*screen, sys.executable, Path(__file__).with_name("frame.py")]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    result = dict(line.split(": ", 1) for line in printed.splitlines() if ": " in line)
    found = f"{result['p99_ms']} ms (median {result['median_ms']})"
    measure = f"A frame of {result['board']} in pictures, software GL, {result['size']}"
    yield Row(measure, found, "p99 8 ms", float(result["p99_ms"]) <= 8)


def commands(small):
    seconds = inference.commands()
    yield Row("`cuesearch --help`", f"{seconds['help']:.2f} s", "0.5 s", seconds["help"] <= 0.5)
    yield Row("`fit` on Lee & Newell, whole process", f"{seconds['fit']:.2f} s", "2 s", seconds["fit"] <= 2)


def all_commands(small):
    counts = (10,) if small else (10, 200)
    costs_by_count = {people: every_command.costs(people) for people in counts}
    for command in costs_by_count[10]:
        costs = [by_command[command] for by_command in costs_by_count.values()]
        found = (
            f"{one.seconds:.1f} s ({one.cpu_seconds:.1f} of CPU), {one.megabytes:.0f} MB" for one in costs
        )
        yield Row(f"`{command}`, for {' and '.join(map(str, counts))} people", "; ".join(found))


def sizes(small):
    for job, ratio in inference.ten_times(people=4 if small else 40).items():
        target = 11 if job.endswith("live") else 10
        yield Row(f"{job}, against a tenth of that", f"{ratio:.1f}×", f"{target}×", ratio <= target)


def group_fits(small):
    people = 10 if small else 40
    cost = groups.measure(people)
    assert cost["hierarchical_first"].printed == cost["hierarchical"].printed, "the cache changed a result"
    for measure, key, seconds, megabytes in [
        ("Toolbox comparison of 40 people", "comparison", 2, 1000),
        ("Group Bayes factor of 20 people", "bayes_factor", 10, 1000),
        (f"Hierarchical fit of {people} people × 100 trials, first run", "hierarchical_first", 60, 2000),
        ("The same with its cache", "hierarchical", 10, 2000),
        ("The same with a within factor and a covariate", "effects", 58, 2000),
    ]:
        found = f"{cost[key].seconds:.1f} s, {cost[key].megabytes:,.0f} MB"
        holds = cost[key].seconds <= seconds and cost[key].megabytes <= megabytes
        yield Row(measure, found, f"{seconds} s, {megabytes:,} MB", holds)


PARTS = {
    part.__name__: part
    for part in (
        *(live, late_trials, crowd, sizes, against_jags),
        *(booths, many_booths, online, browser_times, restart, compiling),
        *(frames, commands, all_commands, group_fits),
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--small", action="store_true")
    arguments = parser.parse_args()
    if not set(arguments.parts) <= set(PARTS):
        parser.error(f"The parts are {', '.join(PARTS)}.")
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    cost_of(COMPILE)  # so that no figure includes compiling, or loading it into this process
    warm_up()
    print(f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| Measure | Target | Measured | Holds |\n|---|---|---|---|")
    for name in arguments.parts or PARTS:
        for row in PARTS[name](arguments.small):
            verdict = "" if row.holds is None or arguments.small else "yes" if row.holds else "**no**"
            print(f"| {row.measure} | {row.target} | {row.found} | {verdict} |", flush=True)
