"""The replay viewer's controls, its address, and what it does when data or the viewer go away."""

import re
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from cuesearch_experiment.simulation.participant import simulate_session
from cuesearch_modeling.data.study import load_study
from cuesearch_modeling.monitor.viewer import running_viewer
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.session import events
from cuesearch_shared.storage.withdrawals import write_withdrawal
from support.players.browser import as_drawn


def save(folder, name, strategy, trials):
    entries, protocol = [], load_protocol("german-cities")[0]
    simulate_session(protocol, strategy, 1, trials=trials, participant=name, record=entries.append)
    (folder / f"{name}.jsonl").write_bytes(b"".join(map(events.encode, entries)))


def study_of(folder, cues, people=("p",), trials=1, **columns):
    """A table in which A is better on every cue, and is chosen."""
    (folder / "cues.csv").write_text(
        "cue,validity,discrimination\n" + "".join(f"{c},0.8,0.5\n" for c in cues)
    )
    cells = {f"{side}_{cue}": value for cue in cues for side, value in (("a", "1"), ("b", "0"))}
    cells |= {"choice": "A", **columns}
    rows = [[person, str(trial + 1), *cells.values()] for person in people for trial in range(trials)]
    (folder / "trials.csv").write_text("\n".join(map(",".join, [["participant", "trial", *cells], *rows])))
    return load_study(folder)


@pytest.fixture
def playing(page, tmp_path):
    """The page, playing a table of 40 trials. Closing the result stops the viewer."""
    with ExitStack() as stack:
        viewer = stack.enter_context(running_viewer(study_of(tmp_path, "xy", trials=40, searched="x")))
        page.goto(viewer.url())
        page.select_option("#speed", "4")
        page.click("#play")
        expect(page.locator("#answers")).to_contain_text("after")
        yield stack


def test_a_trial_typed_during_playback_stands_and_the_keys_work_after_every_control(page, playing):
    heading, play = page.locator("#board h2"), page.locator("#play")
    page.click("#trial")
    expect(play).to_have_text("Play")
    page.keyboard.type("30\n")
    expect(heading).to_have_text("Trial 30chose A")
    controls = ["#trial", "#speed", "#slider", "#previous", "#play", "nav a"]
    for trial, control in enumerate(controls, start=31):
        page.locator(control).first.focus()
        page.keyboard.press("Shift+ArrowRight")
        expect(heading).to_have_text(f"Trial {trial}chose A")
    expect(page.locator("#speed")).to_have_value("4")
    page.select_option("#speed", "0.5")
    for control in controls:
        page.locator(control).first.focus()
        for label in ("Pause", "Play"):
            page.keyboard.press("Space")
            expect(play).to_have_text(label)


def test_playback_stops_with_the_viewer_and_the_page_says_so(page, playing):
    playing.close()
    expect(page.locator("#lost")).to_contain_text("The viewer has stopped")
    expect(page.locator("#play")).to_have_text("Play")
    expect(page.locator("#play")).to_be_disabled()
    assert f"after {page.input_value('#trial')} trial" in page.inner_text("#answers")
    step = page.input_value("#slider")
    page.keyboard.press("ArrowRight")
    assert page.input_value("#slider") == step


def test_a_link_leads_to_the_switch_and_a_reload_keeps_the_step(page, tmp_path):
    save(tmp_path, "p", "ttb-then-wadd", 70)
    with running_viewer(load_study(tmp_path)) as viewer:
        page.goto(viewer.url())
        link, heading = page.locator("#to-switch"), page.locator("#board h2")
        expect(link).to_have_text(re.compile("switch near trial 3[456]"))
        trial = int(link.inner_text().split()[-1])
        link.click()
        expect(heading).to_contain_text(f"Trial {trial}chose")
        expect(page.locator("#answers .hindsight")).to_contain_text(
            f"As known at this trial. The whole session shows a switch at about trial {trial} (give or take"
        )
        expect(page.locator("#strategies svg text", has_text=re.compile("^switch$"))).to_have_count(1)
        page.click("#next")
        page.click("#next")
        expect(page.locator("#board .open")).to_have_count(2)
        expect(page).to_have_url(f"http://127.0.0.1:{viewer.port}/#1/{page.input_value('#slider')}")
        page.reload()
        expect(heading).to_have_text(f"Trial {trial + 1}deciding")
        expect(page.locator("#board .open")).to_have_count(2)
        link.click()
        expect(heading).to_contain_text(f"Trial {trial}chose")


def test_someone_who_withdraws_leaves_the_open_page(page, tmp_path):
    for name in ("leaver", "stayer"):
        save(tmp_path, name, "ttb", 3)
    with running_viewer(load_study(tmp_path)) as viewer:
        page.goto(viewer.url() + "#1/trial-2")
        expect(page.locator("#figures svg")).to_have_count(4)
        expect(page.locator("#who")).to_contain_text("leaver")
        write_withdrawal(tmp_path, "leaver")
        expect(page.locator("#who")).to_have_text("This session is not here.")
        assert page.locator("#figures svg, #board table, #answers h2").count() == 0
        assert "leaver" not in page.content()
        assert page.request.get(viewer.url(path="recordings/1/timeline")).status == 404
        page.click("nav a")
        expect(page.locator(".card .who")).to_have_text(["stayer"])
        expect(page.locator("#summary")).to_have_text("1 stopped")


def test_with_32_long_cues_the_verdict_is_in_view_and_names_are_told_apart(page, tmp_path):
    cues = [f"whether_the_flat_is_within_walking_distance_of_place_{number}" for number in range(32)]
    people = [f"decision-lab-basel-winter-term-wave-one-participant-{number}" for number in (1, 2)]
    with running_viewer(study_of(tmp_path, cues, people, searched=cues[0])) as viewer:
        page.goto(viewer.url())
        overflowing = "all => all.filter(e => e.scrollWidth > e.clientWidth).length"
        expect(page.locator(".card .who")).to_have_text(people)
        assert page.locator(".card .who").evaluate_all(overflowing) == 0
        page.goto(viewer.url() + "#1/trial-1")
        expect(page.locator("#figures svg")).to_have_count(4)
        assert page.locator("#board td:first-child").evaluate_all(overflowing) == 0
        drawn = page.locator("#clicks text").all_text_contents()
        assert len({label for label in drawn if "place_" in label}) == 32
        for width in (1280, 800):
            page.set_viewport_size({"width": width, "height": 720})
            expect(page.locator("#answers .questions")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize(
    ("columns", "note"), [({"n_searched": "1"}, "Cues opened: 1. Which"), ({}, "looked at is not known")]
)
def test_cues_that_may_not_have_been_opened_are_drawn_as_unknown(page, tmp_path, columns, note):
    with running_viewer(study_of(tmp_path, "xy", nudge="<b>on", block="2", **columns)) as viewer:
        page.goto(viewer.url() + "#1/trial-1")
        expect(page.locator("#board")).to_contain_text(note)
        expect(page.locator("#board .setting")).to_have_text("block: 2 · nudge: <b>on")
        expect(page.locator("#board .unknown")).to_have_count(4)
        expect(page.locator("#board .open")).to_have_count(0)


def test_right_to_left_names_stay_beside_their_own_numbers(page, tmp_path):
    columns = {"condition": "יקר", "מחיר": "זול", "רמה": "7"}
    with running_viewer(study_of(tmp_path, "xy", ["דני A"], searched="x", **columns)) as viewer:
        page.goto(viewer.url() + "#1/trial-1")
        expect(page.locator("#board .setting")).to_contain_text("זול")
        words = ["מחיר", "זול", "רמה", "7"]
        assert as_drawn(page.locator("#board .setting"), *words) == words
        assert as_drawn(page.locator("#who .quiet"), "יקר", "1/1") == ["יקר", "1/1"]
        assert as_drawn(page.locator("#who .who"), "דני", "A") == ["A", "דני"]


@pytest.mark.parametrize("width", [1280, 680])
def test_ids_of_63_characters_wrap_in_the_list_and_on_a_person_s_page(page, tmp_path, width):
    people = [("5f3a9c1e" * 8)[:62] + str(number) for number in range(2)]
    page.set_viewport_size({"width": width, "height": 720})
    with running_viewer(study_of(tmp_path, "xy", people, searched="x")) as viewer:
        for address, names in [("", "#sessions .who"), ("#1/trial-1", "#who .who")]:
            page.goto(viewer.url() + address)
            expect(page.locator(names).first).to_contain_text(people[0][:62])
            assert page.evaluate("document.documentElement.scrollWidth") <= width
