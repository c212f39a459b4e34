"""What each command that ends by itself costs, as a whole process, for a study of any size.

The study is used by no other benchmark, and no code is tuned to it. People choose one of three shops by
opening the cells of seven cues. They do 30 items twice, once with free cues and once with costly ones.
"""

import csv
import itertools
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np

from cuesearch_shared.storage.log import find_logs, read_log
from cuesearch_shared.storage.private_table import PrivateRow, change_private_table, make_private_folder
from measuring import cost_of
from support.processes import CUESEARCH, free_port, service

VALIDITIES = {
    "street": 0.9,
    "park": 0.85,
    "window": 0.8,
    "staff": 0.75,
    "hours": 0.7,
    "web": 0.65,
    "sale": 0.6,
}
OPTIONS = "ABC"
ITEMS = 30
PROTOCOL = """\
format = 3

[task]
reveal = "cell"
reward = 10

[[within]]
factor = "price"
level = "free"

[[within]]
factor = "price"
level = "costly"
cue_cost = 0.2

[pay]
currency = "EUR"
base = 4
per_point = 0.01
"""
MODELS = "--model ttb --model wadd --model ttb+wadd"
BOARD_TABLES = "--boxes boxes.csv --cues shops/cues.csv --items shops/items.csv"


def _write_table(path, columns, rows):
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows([columns, *rows])


def _write_protocol():
    """Write the protocol `shops`. Its items are random, and the highest weighted sum is right."""
    Path("shops").mkdir()
    Path("shops/protocol.toml").write_text(PROTOCOL)
    _write_table("shops/cues.csv", ["cue", "validity"], VALIDITIES.items())
    items = np.random.default_rng(0).integers(0, 2, (ITEMS, len(OPTIONS), len(VALIDITIES)))
    right_options = (items @ list(VALIDITIES.values())).argmax(axis=1)
    _write_table(
        "shops/items.csv",
        ["item", *(f"{option.lower()}_{cue}" for option in OPTIONS for cue in VALIDITIES), "correct"],
        ([number + 1, *items[number].flat, OPTIONS[right_options[number]]] for number in range(ITEMS)),
    )


def _write_other_programs_data():
    """Write the simulated people's clicks again: as a table of openings, and as MouselabWEB's events."""
    cues, trial_ids, openings, events = list(VALIDITIES), itertools.count(1), [], []
    for path in find_logs(Path("logs")):
        session = read_log(path).session
        for trial in session.trials:
            of_trial = [next(trial_ids), session.started.participant, trial.item.name, trial.choice]
            for opening in trial.openings:
                box = f"{opening.side}_{cues[opening.cue]}"
                start_ms, duration_ms = int(1000 * opening.seconds), int(1000 * opening.duration_seconds)
                openings.append([*of_trial, box, duration_ms])
                events.append([*of_trial, "mouseover", box, "", start_ms])
                events.append([*of_trial, "mouseout", box, "", start_ms + duration_ms])
    _write_table("openings.csv", ["trial", "participant", "item", "choice", "box", "ms"], openings)
    event_columns = ["id", "subject", "expname", "choice", "event", "name", "value", "time"]
    _write_table("events.csv", event_columns, events)
    boxes = ([f"{option}_{cue}", option, cue] for option in OPTIONS for cue in cues)
    _write_table("boxes.csv", ["box", "option", "cue"], boxes)


def _write_host_folder(people):
    rows = [PrivateRow(f"online-{number}", f"panel-{number}", "") for number in range(people)]
    make_private_folder(Path("host"))
    change_private_table(Path("host"), lambda _: rows)


def _cost(command):
    return cost_of([CUESEARCH, *command.split()])


def _costs_in_this_folder(people):
    no_service = f"--service 127.0.0.1:{free_port()}"
    _write_protocol()
    yield "new", _cost("new copy --from shops")
    yield "check", _cost("check shops")
    yield "launchers", _cost(f"launchers shops --desktop . {no_service}")
    picking = f"--options {len(OPTIONS)} --separate ttb,wadd --no-statistics --seed 1"
    yield "design", _cost(f"design shops/cues.csv --items {people} {picking} --out picked.csv")
    yield "recover", _cost(f"recover shops --strategy ttb --strategy wadd --people {people // 2} --seed 1")
    effect = "--effect price=0.5 --seed 1"
    yield "recover --effect", _cost(f"recover shops {effect} --people {people // 2} --studies 2")

    yield "simulate", _cost(f"simulate shops {effect} --people {people} --out logs {no_service}")
    with service(Path("service").absolute()) as running:
        yield "send", _cost(f"send logs --service {running.address}")
    yield "pay", _cost("pay logs")
    yield "pick", _cost("pick logs")
    _write_host_folder(people)
    yield "relink", _cost("relink panel-1 --out host")

    yield "classify", _cost("classify logs")
    yield "fit", _cost(f"fit logs {MODELS}")
    yield "correspondence", _cost("correspondence logs")
    yield "measures", _cost("measures logs")
    yield "group", _cost(f"group logs {MODELS} --seed 1")
    yield "replay", _cost("replay logs --format csv")
    yield "report --quick", _cost("report logs --quick --seed 1")
    yield "priors", _cost("priors logs --out priors.json")

    _write_other_programs_data()
    yield "import table", _cost(f"import table openings.csv {BOARD_TABLES} --duration ms --unit ms --out a")
    yield "import mouselabweb", _cost(f"import mouselabweb events.csv {BOARD_TABLES} --out b")
    yield "export", _cost("export logs --out dataset")
    yield "classify dataset", _cost("classify dataset")
    yield "withdraw", _cost("withdraw logs --participant sim-001 --yes")


def costs(people):
    """Return each command's `Cost` for a study of so many people.

    `design` picks as many items. `recover` simulates as many people in all, for two strategies or studies.
    """
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        return dict(_costs_in_this_folder(people))
