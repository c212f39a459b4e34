"""Times, deadlines and values that are sent ahead, in Chromium on a slow link."""

import re
import time

import pytest
from playwright.sync_api import expect

from cuesearch_modeling.data.study import load_study
from cuesearch_modeling.report.prose.sample import describe_participants
from cuesearch_shared.protocol.schema import Exclusion, OpeningMode, Reveal
from cuesearch_shared.protocol.texts import Texts
from cuesearch_shared.session import events as ev
from support.commands import csv_of
from support.players.browser_player import CODE
from support.players.page_times import logged_milliseconds, start_stopwatch, timed_trial
from support.processes import wait_until

ONE_PAGE, NO_PAGES = Texts(instructions=("Ready?",)), Texts(instructions=())
ITEMS = [([1, 0, 1, 1], [1, 0, 0, 0])] * 20
# How many cells are open in the first frame after the next press.
OPEN_IN_NEXT_FRAME = """() => {
  const count = () => (window.openCells = document.querySelectorAll(".box.open").length);
  addEventListener("pointerdown", () => requestAnimationFrame(count), { once: true, capture: true });
}"""


@pytest.mark.parametrize("cue_cost", [0, 1])
def test_logged_times_are_the_pages_with_150_ms_of_delay_and_50_of_jitter(begin, study, cue_cost):
    player = begin(study(ITEMS, rules={"cue_cost": cue_cost, "feedback": False}, text=ONE_PAGE))
    start_stopwatch(player)
    player.link.delay, player.link.jitter = 0.15, 0.05
    compared = 0
    while compared < 2:
        times = timed_trial(player)
        player.look()
        trial = player.session.trials[-1]
        if trial.has_untrusted_time:  # as it may on a machine that stalls
            continue
        compared += 1
        start, end = times.board_frame
        for logged, pressed_at in zip(logged_milliseconds(trial), times.presses, strict=True):
            assert pressed_at - end - 1 <= logged <= pressed_at - start + 1
        assert trial.waited_seconds >= 0.4 if cue_cost else trial.waited_seconds == 0


@pytest.mark.parametrize(("cue_cost", "open_cells"), [(0, 2), (1, 0)])
def test_a_free_value_shows_in_the_next_frame_and_another_waits_for_the_host(
    begin, study, cue_cost, open_cells
):
    player = begin(study(ITEMS, rules={"cue_cost": cue_cost}))
    player.reach("board")
    player.page.evaluate(OPEN_IN_NEXT_FRAME)
    with player.link.stalled():
        player.press(".reveal")
        assert player.wait_for("() => 'openCells' in window && [openCells]") == [open_cells]
    player.look()
    assert len(player.texts(".box.open")) == 2


def test_no_value_shows_after_a_choice_that_the_host_has_yet_to_answer(begin, study):
    player = begin(study(ITEMS))
    player.reach("board")
    with player.link.stalled():
        player.press(".choice")
        player.press(".reveal")
        assert player.texts(".box.open") == []
        expect(player.page.get_by_role("status").first).to_have_text("Waiting for the connection…")
    (trial,) = wait_until(lambda: player.session.trials)
    assert (trial.openings, trial.choice) == ([], "A")


def test_a_deadline_passes_without_any_press(begin, study):
    player = begin(study(ITEMS[:1], rules={"deadline_seconds": 0.5, "feedback_seconds": 60}, text=NO_PAGES))
    expect(player.page.locator(".message")).to_have_text("Time is up.")
    assert player.session.trials[0].timed_out


def test_the_countdown_stands_still_during_a_wait_and_goes_on_after_a_reload(begin, study):
    player = begin(study(ITEMS, rules={"deadline_seconds": 600, "cue_cost": 1}))
    player.reach("board")
    timer = player.page.get_by_role("timer")
    expect(timer).to_have_text(re.compile(r"^5\d\d s left"))
    with player.link.stalled():
        player.press(".reveal")
        before = timer.inner_text()
        expect(player.page.locator("#banner")).not_to_be_empty()  # which takes more than a second
        assert timer.inner_text() == before
    player.look()
    player.page.reload()
    player.look()
    assert int(timer.inner_text().split()[0]) <= int(before.split()[0])


def test_hovering_opens_a_box_at_once_and_leaving_closes_it(begin, study):
    player = begin(
        study(ITEMS, board={"reveal": Reveal.CELL, "opening": OpeningMode.HOVER, "shuffle_rows": False})
    )
    player.reach("board")
    boxes, open_boxes = player.page.locator(".box"), player.page.locator(".box.open")
    with player.link.stalled():
        for index in (0, 5):
            boxes.nth(index).hover()
            expect(boxes.nth(index)).to_contain_class("open")
            expect(open_boxes).to_have_count(1)
        player.page.get_by_role("heading").hover()
        expect(open_boxes).to_have_count(0)
    player.look()
    assert [(one.cue, one.side) for one in player.session.current_trial.openings] == [(0, "A"), (2, "B")]
    assert len(player.events(ev.CueClosed)) == 2

    boxes.first.hover()
    player.type("a")
    wait_until(lambda: player.session.trials)
    player.reach("board")  # under a pointer that lies still
    time.sleep(0.3)
    player.type("a")
    assert wait_until(lambda: player.session.trials[1:])[0].openings == []


def test_a_reload_interrupts_the_trial_and_is_no_turn_to_another_program(begin, study, tmp_path):
    player = begin(study(ITEMS[:2], rules={"feedback": False}))
    player.reach("board")
    player.page.reload()
    assert player.finish() == CODE
    assert player.events(ev.FocusChanged) == []
    assert [trial.interrupted for trial in player.session.trials] == [True, False]
    methods = " ".join(describe_participants(load_study(tmp_path / "online")))
    assert "No response time was kept for 1 trial during which the page was loaded again" in methods


def test_a_turn_to_another_program_is_logged_and_can_exclude_someone(begin, study, tmp_path):
    player = begin(study(ITEMS[:2], rules={"feedback": False}, exclude=Exclusion(max_focus_losses=0)))
    player.reach("board")
    player.page.evaluate("dispatchEvent(new Event('blur'))")  # Playwright's pages never lose the focus
    assert player.finish() == CODE
    assert [event.has_focus for event in player.events(ev.FocusChanged)] == [False, True]
    assert [trial.lost_focus for trial in player.session.trials] == [True, False]
    assert csv_of("classify", tmp_path / "online").at[0, "excluded"] == "focus losses 1 above 0"
