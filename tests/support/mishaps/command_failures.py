"""The commands that write files, each interrupted at one of its steps and then run again.

A command's writing takes milliseconds, so a kill at a random time would miss it. The kill, the power cut or
the full disk therefore comes just before a chosen change to the folder, or after the last.

A command that has reported success must have left its whole result, even after a power cut. One that was
interrupted must leave each file whole or not at all, and give that same result when it is run again.
"""

import shutil
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from cuesearch_modeling.data.logs.log_folder import read_log_folder
from cuesearch_modeling.data.study import list_data_files
from cuesearch_shared.storage import log
from cuesearch_shared.storage.annotations import read_session_annotations
from cuesearch_shared.storage.private_table import read_private_table
from cuesearch_shared.storage.withdrawals import has_withdrawn
from support.commands import invoke
from support.logs import simulated_lines, write_disagreeing_logs, write_log
from support.mishaps.machines import CAN_LOSE_POWER, KILLED, Fault, Machine
from support.players.hosting import running_host
from support.players.socket_page import SocketPage
from support.studies.designs import CUES
from support.studies.online_study import link, panel_id, panel_study

MISHAPS = ("command killed", "disk full", *["power cut"] * CAN_LOSE_POWER)
_NO_FAULT = Fault(step=-1)


def _online_study(folder):
    """A host's and a service's logs of two people who are owed a bonus, and the list of those."""
    protocol = panel_study(folder, more='[pay]\ncurrency = "GBP"\nbase = 2\n')
    with running_host(protocol, folder / "data" / "online") as host, ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda number: SocketPage(link(host, number)).begin().play(), (1, 2)))
    (folder / "data" / "service").mkdir()
    for path in log.find_logs(host.folder):
        shutil.copy(path, folder / "data" / "service" / path.with_suffix(log.SERVICE_SUFFIX).name)
    invoke("pay", folder / "data", "--format", "prolific", "--with-base", "--save", folder / "bonuses.csv")


def _simulated_logs(folder):
    for seed in range(2):
        write_log(folder / "data", simulated_lines(seed=seed, participant=f"p{seed}")[1])


def _raw_table(folder):
    (folder / "cues.csv").write_text(CUES)
    (folder / "items.csv").write_text("item,a_rain,a_sun,b_rain,b_sun\ni,1,0,0,1\n")
    (folder / "raw.csv").write_text("participant,trial,item,option,cue,choice\np,1,i,A,sun,A\n")


def _session(folder):
    (session,) = read_log_folder(*list_data_files(folder, []), []).sessions
    return session


def _counted_versions(folder):
    return [_session(folder / name).counted.code for name in ("", "a", "b")]


def _payments(folder):
    """The amounts that each of the folders has as paid, when it is read alone."""
    by_folder = [read_session_annotations(folder / "data" / name, []) for name in ("", "online", "service")]
    return [{key: [paid.text for paid in one.payments] for key, one in each.items()} for each in by_folder]


def _what_withdrawal_leaves(folder):
    data = folder / "data"
    pseudonyms = [
        row.pseudonym for row in read_private_table(folder.parents[1] / "start" / "data" / "online")
    ]
    places = [data / "online", data / "service"]
    return (
        [path.name for path in log.find_logs(data)],
        read_private_table(data / "online"),
        [has_withdrawn(place, name) for place in places for name in (*pseudonyms, panel_id(1))],
    )


def _visible_files(folder):
    """By name, the content of all files that are not hidden, or in a hidden folder."""
    paths = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    return {path: (folder / path).read_bytes() for path in paths if not any(p[0] == "." for p in path.parts)}


def _launchers(folder):
    """The icons and their saved commands. Each is written by itself, so a kill may leave only some."""
    return _visible_files(folder)


class Case(NamedTuple):
    """A command, in which `{folder}` is the folder that `prepare` has filled, and how to read its `result`.

    A command whose result is `_visible_files` must leave all of its files or none.
    """

    command: str
    prepare: Callable
    result: Callable = _visible_files


COMMANDS = {
    "pick": Case("pick {folder} --use {version}", write_disagreeing_logs, _counted_versions),
    "pay --mark-paid": Case("pay {folder}/data --mark-paid {folder}/bonuses.csv", _online_study, _payments),
    "withdraw": Case(
        f"withdraw {{folder}}/data --participant {panel_id(1)} --yes", _online_study, _what_withdrawal_leaves
    ),
    "priors": Case("priors {folder}/data --min-trials 5 --out {folder}/priors.json", _simulated_logs),
    "export": Case("export {folder}/data --out {folder}/dataset", _simulated_logs),
    "import": Case(
        "import table {folder}/raw.csv --items {folder}/items.csv --cues {folder}/cues.csv "
        "--out {folder}/new",
        _raw_table,
    ),
    "new": Case("new {folder}/studies/mine", lambda folder: None),
    "design": Case("design {folder}/cues.csv --items 2 --seed 1 --out {folder}/new.csv", _raw_table),
    "launchers": Case("launchers german-cities --desktop {folder}/desktop", lambda folder: None, _launchers),
    "--save": Case("pay {folder}/data --save {folder}/pay.csv", _simulated_logs),
}


class InterruptedCommand:
    """One of the `COMMANDS`, which has been run once undisturbed. It took `step_count` steps."""

    def __init__(self, name, root):
        self._name, self._case, self._root = name, COMMANDS[name], root
        (root / "start").mkdir()
        self._case.prepare(root / "start")
        machine = self._new_machine()
        version = _session(machine.folder).versions[0].code if name == "pick" else ""
        self._words = [w.format(folder=machine.folder, version=version) for w in self._case.command.split()]
        assert machine.run(*self._words, fault=_NO_FAULT) == 0, machine.printed
        self.step_count, self._expected = len(machine.journal().steps), self._case.result(machine.folder)

    def suffer(self, mishap, step, rng):
        """Run the command on a new copy of its folder, with a mishap before this step, and check it."""
        machine, what = self._new_machine(), f"{self._name}, {mishap} before step {step}"
        before = _visible_files(machine.folder)
        exit_code = machine.run(*self._words, fault=Fault(step, fills_disk=mishap == "disk full"))
        if mishap != "disk full":
            assert exit_code == (KILLED if step < self.step_count else 0), f"{what}\n{machine.printed}"
        machine.fill_disk(False)
        if mishap == "power cut":
            machine.cut_power(rng)
        after = _visible_files(machine.folder)
        if self._case.result is _visible_files:
            assert after in (before, self._expected), f"{what}: only a part is there"
        elif self._name != "withdraw":
            assert before.items() <= after.items(), f"{what}: a file was changed"
        if exit_code != 0:
            machine.run(*self._words)
        assert "Traceback" not in machine.printed, f"{what}\n{machine.printed}"
        assert self._case.result(machine.folder) == self._expected, f"{what}\n{machine.printed}"

    def _new_machine(self):
        computer = self._root / "computer"
        shutil.rmtree(computer, ignore_errors=True)
        machine = Machine(shutil.copytree(self._root / "start", computer / "folder"), computer / "aside")
        machine.sync()
        return machine


@contextmanager
def interrupted_command(name):
    with tempfile.TemporaryDirectory() as root:
        yield InterruptedCommand(name, Path(root).resolve())
