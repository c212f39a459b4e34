"""Takes the manual's pictures of the boards, the monitor, the replay and the report.

    uv run python doc_scripts/write_screenshots.py

It needs Chromium. Everybody in the pictures is simulated.
"""

import contextlib
import shlex
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from playwright.sync_api import expect, sync_playwright

from cuesearch.cli.main import app
from cuesearch_experiment.display.render.board_preview import blocks_to_picture, save_board_picture
from cuesearch_experiment.network.connection import ServiceAddress
from cuesearch_experiment.recording.booth import Booth
from cuesearch_experiment.simulation.simulated_session import run_simulated
from cuesearch_modeling.data.study import load_study
from cuesearch_modeling.monitor.live import running_monitor
from cuesearch_modeling.monitor.viewer import running_viewer
from cuesearch_modeling.service.service import running_service
from cuesearch_shared.loading.protocol_folder import load_protocol
from write_examples import ROOT, blocks

DOCS = ROOT / "docs"
IMAGES = DOCS / "images"
FINISHED = ("ttb", "wadd", "ttb", "ttb-then-wadd", "ttb+wadd", "ttb", "wadd", "ttb")
AT_WORK = ("ttb", "wadd", "guess", "ttb-own")


def run(command):
    app(shlex.split(command), standalone_mode=False)


def picture_boards():
    shutil.copytree(DOCS / "examples", Path("docs", "examples"))
    for example in blocks(DOCS / "tutorial.md", "console")[:2]:  # which copy the study and make its items
        run(example.splitlines()[0].removeprefix("$ cuesearch "))
    run("new cafes --from cue-costs")  # as in the recipes, since a copy has the latest format
    run("new flats --from apartments")
    run("new risk --from gambles")
    images = {
        "german-cities": "board.png",
        "rentals": "tutorial-board.png",
        "cafes": "cafes-board.png",
        "flats": "flats-board.png",
        "risk": "gambles-board.png",
    }
    for name, image in images.items():
        protocol = load_protocol(name)[0]
        save_board_picture(protocol, blocks_to_picture(protocol)[0], IMAGES / image)


def picture_monitor(page):
    """Picture a lab of four booths, at the moment when the monitor has noticed a guesser."""
    protocols = load_protocol("time-pressure")
    with (
        running_service(Path("service")) as service,
        running_monitor(service) as monitor,
        ThreadPoolExecutor() as pool,
    ):
        address = ServiceAddress(f"127.0.0.1:{service.port}")
        lab = Booth(
            folder=Path("booth"),
            service=address,
        )

        def take_part(number, strategy, pace_seconds):
            booth = replace(lab, name=f"Booth {(number - 1) % len(AT_WORK) + 1}")
            run_simulated(booth, protocols, f"{number:03}", strategy, seed=number, pace_seconds=pace_seconds)

        for number, strategy in enumerate(FINISHED, start=1):
            take_part(number, strategy, 0)
        page.goto(monitor.url())
        for number, strategy in enumerate(AT_WORK, start=len(FINISHED) + 1):
            pool.submit(take_part, number, strategy, 1)
        try:
            expect(page.locator("#alarms")).to_contain_text("guessing")
            expect(page.locator("#cards")).to_contain_text("25/80")
            page.screenshot(path=IMAGES / "monitor.png")
        finally:
            lab.stop.set()


def picture_replay(page, folder, participant, trial, image):
    study = load_study(Path(folder))
    people = tuple(person for person in study.participants if person.id == participant)
    with running_viewer(replace(study, participants=people)) as viewer:
        page.goto(viewer.url())
        expect(page.locator("#board h2")).to_be_visible()
        page.fill("#trial", str(trial))
        page.keyboard.press("Enter")
        expect(page.locator("#answers")).to_contain_text(f"after {trial} trials")
        page.screenshot(path=IMAGES / image, full_page=True)


def picture_replays(page):
    with patch("socket.gethostname", return_value="Booth 1"):  # a booth is named after its computer
        run("simulate german-cities --participant p1 --strategy ttb-then-wadd --seed 1 --out switcher")
        run("simulate learning --people 6 --strategy ttb,ttb-own,wadd --seed 1 --out learners")
    picture_replay(page, "switcher", "p1", 70, "monitor-replay.png")
    picture_replay(page, "learners", "sim-004", 110, "learning.png")


def picture_report(page):
    run("simulate time-pressure --people 20 --effect pressure=1.5 --share 0.25 --seed 1 --out logs")
    run("report logs --quick --out report.html")
    page.goto(Path("report.html").resolve().as_uri())
    page.screenshot(path=IMAGES / "report.png")


if __name__ == "__main__":
    expect.set_options(timeout=60_000)
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        page = browser.new_page(viewport={"width": 1280, "height": 800}, locale="en-GB")
        picture_boards()
        picture_monitor(page)
        picture_replays(page)
        picture_report(page)
