"""The steps of docs/tutorial.md, in their order, from the launchers on in the real window."""

import math
import os
import re
import shlex
import shutil
import signal
import subprocess
from contextlib import suppress

import pandas as pd
from typer.testing import CliRunner

import write_examples
from cuesearch.cli.main import app
from cuesearch_experiment.desk.screens import DeskButton, DeskMessage, MessageTone
from cuesearch_experiment.task.pages import closing_pages
from cuesearch_shared.session.earnings import session_earnings
from cuesearch_shared.storage.annotations import read_session_annotations
from support.commands import invoke
from support.paths import DOCS
from support.players.window_player import Assistant, WindowPlayer
from support.processes import wait_until
from write_examples import blocks

PAGE = DOCS / "tutorial.md"


def test_the_page_shows_the_example_files_as_they_are():
    settings = (DOCS / "examples/rentals/protocol.toml").read_text(encoding="utf-8")
    assert [part in settings for part in blocks(PAGE, "toml")] == [True] * 4
    typed = [
        row
        for path in DOCS.glob("examples/rentals/*.csv")
        for row in path.read_text(encoding="utf-8-sig").splitlines()
    ]
    shown = "".join(blocks(PAGE, "csv")).splitlines()
    assert len(shown) == 8
    assert set(shown) <= set(typed)


def test_the_german_version_has_no_english_left(tmp_path):
    study = shutil.copytree(DOCS / "examples/wohnungen", tmp_path / "wohnungen")
    objects = ["--objects", study / "wohnungen.csv", "--criterion", "anfragen"]
    invoke("design", study / "cues.csv", *objects, "--pairs", 30, "--out", study / "items.csv")
    assert invoke("check", study, "--pictures", tmp_path).stdout.endswith("Warnings: none.\n")


def with_stand_ins(environment, home):
    """For the desktop's terminal and browser. Each notes what it was given."""
    terminal = f'case $1 in -x|--) shift;; esac\necho $$ >"{home}/service.pid"\nexec "$@"'
    scripts = {
        "xdg-terminal-exec": terminal,
        "gnome-terminal": terminal,
        "browser": f'echo "$1" >"{home}/url"',
    }
    (home / "bin").mkdir()
    for name, script in scripts.items():
        (home / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (home / "bin" / name).chmod(0o755)
    return environment | {"PATH": f"{home / 'bin'}:{environment['PATH']}", "BROWSER": "browser"}


def a_day_of_testing(home, data, display):
    """Returns the pay that was handed over."""
    environment = with_stand_ins(display, home)
    try:
        for name in ("service", "booth"):
            icon = home / "Desktop" / f"rentals-{name}.desktop"
            subprocess.run(
                ["gio", "launch", icon], env=environment, cwd=home, stdin=subprocess.DEVNULL, check=True
            )
        assistant = Assistant(display)
        assistant.press(assistant.desk("001"), DeskButton.START)
        player = WindowPlayer(display, data / "booth", answers={"age": "34"})
        player.play()
        session, name = player.session, player.session.started.session
        assistant.come_back(closing_pages(session)[-1].text, player.typeface)
        pay = session_earnings(session).formatted_pay(session.protocol.text)
        news = (DeskMessage(f"001 has finished. Pay: {pay}", MessageTone.GOOD),)
        assistant.pay(assistant.desk("002", news=news, finished=[(name, "001", pay, False)]), name, pay)
        assistant.press(assistant.desk("002", finished=[(name, "001", pay, True)]), DeskButton.CLOSE)
        wait_until(lambda: not assistant.windows() and read_session_annotations(data / "service", []))
        assert (home / "url").read_text().startswith("http://127.0.0.1:")
        return pay
    finally:
        with suppress(FileNotFoundError, ProcessLookupError):
            os.kill(int((home / "service.pid").read_text()), signal.SIGKILL)


def test_the_walk_from_new_to_paid_participants(tmp_path, display, program, monkeypatch):
    """The service gets ports from the system, and the user a home of their own."""
    program("xdotool"), program("gio")
    home, checkout = tmp_path / "home", tmp_path / "cuesearch"
    checkout.mkdir()
    monkeypatch.chdir(checkout)
    monkeypatch.setenv("HOME", str(home))
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_DESKTOP_DIR"):
        monkeypatch.delenv(name, raising=False)
    outputs = write_examples.run_examples(PAGE, checkout)
    for output in outputs:
        assert output.is_current, f"Run doc_scripts/write_examples.py. The output is now:\n{output.printed}"
    assert not re.search("has a stated", "".join(output.printed for output in outputs))
    assert len(list(checkout.glob("rentals-board-*.png"))) == 2

    # The commands that need a participant, whose output the page does not show.
    printed = {}
    for line in "".join(blocks(PAGE, "sh")).splitlines():
        _, *arguments = shlex.split(line)
        ports = ["--monitor-port", "0"] if arguments[0] == "launchers" else []
        done = CliRunner().invoke(app, [*arguments, *ports], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        printed[arguments[0]] = done.stdout
        if arguments[0] == "launchers":
            pay = a_day_of_testing(home, checkout / "cuesearch-data", display)

    assert list(printed) == ["launchers", "classify", "pay", "report", "export"]
    assert re.search(r"001 .* take-the-best ", printed["classify"])
    assert "take-the-best" in (checkout / "report.html").read_text(encoding="utf-8")

    tables = {
        name: pd.read_csv(checkout / f"dataset/data/description-{name}_data.csv", dtype={"participant": str})
        for name in ("participants", "trials", "clicks", "cues")
    }
    (person,) = tables["participants"].itertuples()
    cost = {"expensive": 2, "cheap": 0.5}[person.condition]
    assert (person.participant, person.kind, person.trials, person.mean_after_first) == ("001", "real", 30, 0)
    assert person.earnings == 50 + 20 * tables["trials"].right.sum() - cost * len(tables["clicks"])
    euros = math.ceil((300 + person.earnings) / 50) / 2
    assert (pay, person.age) == (f"EUR {euros:.2f}", 34)
    assert re.search(rf"001 .* {euros:.2f} ", printed["pay"])
    assert "Walk to campus" in set(tables["cues"].label)
