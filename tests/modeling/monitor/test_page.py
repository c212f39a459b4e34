"""The monitor and the viewer in a browser."""

import operator
import re
import signal
from contextlib import ExitStack

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from cuesearch import Strategy
from cuesearch_experiment.simulation.behaviour import behaviour_named
from cuesearch_modeling.classify.live import LiveClassifier
from cuesearch_modeling.data.classifier_setup import load_setup
from cuesearch_modeling.data.study import load_study
from cuesearch_modeling.monitor.live import running_monitor
from cuesearch_modeling.monitor.viewer import running_viewer
from cuesearch_modeling.service.service import running_service
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.storage.withdrawals import write_withdrawal
from cuesearch_shared.strategies.user_strategies import load_user_strategies
from cuesearch_shared.wire.lab_key import LabKey
from support import processes
from support.studies.simulations import ALL_CUES, OPEN_CITIES


@pytest.fixture
def lab(tmp_path):
    with running_service(tmp_path / "data") as service, running_monitor(service) as monitor:
        yield service.port, monitor.url()


def card(page, booth):
    return page.locator(f'.card[data-id="{booth.id}"]')


def findings_after(page, trials):
    """Every word, number and drawn shape of the answers and the figures, less a replay's hindsight."""
    expect(page.locator("#figures")).to_have_attribute("data-trials", str(trials))
    expect(page.locator("#figures svg")).to_have_count(4)
    without_switch_line = page.locator("#figures path:not([stroke-dasharray='6 3'])")
    shapes = without_switch_line.evaluate_all("paths => paths.map(path => path.getAttribute('d'))")
    words = "\n".join(page.locator("#answers > :not(.hindsight)").all_inner_texts())
    labels = [label for label in page.locator("#figures text").all_text_contents() if label != "switch"]
    return words, labels, shapes


def test_booths_appear_change_label_go_silent_and_finish_and_the_replay_agrees(page, booth, tmp_path):
    with running_service(tmp_path / "data") as service, running_monitor(service) as monitor:
        page.goto(monitor.url())
        expect(page.locator("#empty")).to_be_visible()
        steady, switching = booth(service.port, "007", "ttb"), booth(service.port, "p2", "ttb-then-wadd")
        expect(page.locator(".card")).to_have_count(2)
        expect(card(page, steady)).to_contain_text(re.compile("007.*simulated.*running.*0/100.*instructions"))

        switching.play_to(1)
        expect(card(page, switching).locator(".label")).to_contain_text("undecided")
        switching.play_to(7)
        card(page, switching).click()
        live = findings_after(page, 7)
        live_board = page.inner_text("#board")
        assert "Trial 7" in live_board
        switching.click()
        first_cue = switching.session.protocol.cues[switching.session.trials[7].searched[0]]
        expect(page.locator("#board tr:has(.open) .cue")).to_have_text([first_cue.label])
        expect(page.locator("#board h2")).to_have_text("Trial 8deciding")
        page.click("nav a")

        switching.play_to(40)
        expect(card(page, switching).locator(".label")).to_have_text("take-the-best")
        switching.send()
        expect(card(page, switching).locator(".state")).to_have_text("finished")
        expect(card(page, switching).locator(".label")).to_have_text("switched")
        expect(card(page, switching).locator(".flag").first).to_have_text(
            re.compile("switch near trial 5[012]")
        )

        expect(card(page, switching).locator(".detail")).to_have_text("from one reason to all cues")
        runs = card(page, switching).locator(".band i")
        expect(runs.first).to_have_attribute("data-label", "take-the-best")
        all_cues = "|".join(ALL_CUES)  # fifty trials of these items need not separate those three
        expect(runs.last).to_have_attribute("data-label", re.compile(all_cues))
        card(page, switching).click()
        words, drawn, _ = findings_after(page, 100)
        assert re.search(rf"Now\s+({all_cues})", words)
        assert {"take-the-best", "weighted additive", "switched"} <= set(drawn)
        assert re.search(r"from one reason to all cues\s+switched\s+>?0\.9", words)
        page.click("nav a")

        steady.play_to(15)
        expect(card(page, steady).locator(".label")).to_have_text("take-the-best")
        steady.hang_up()
        expect(card(page, steady).locator(".state")).to_have_text("silent")
        assert all(url.startswith(f"http://127.0.0.1:{monitor.port}/") for url in page.requested_urls)

    output = tmp_path / "viewer.txt"
    with processes.running(output, "replay", tmp_path / "data", "--viewer") as viewer:
        page.goto(processes.wait_until(lambda: re.search(r"(http://\S+) ", output.read_text()))[1])
        page.click(".card:has-text('p2')")
        trials = [*switching.session.practice_trials, *switching.session.trials[:7]]
        page.locator("#slider").fill(str(sum(len(trial.openings) + 2 for trial in trials) - 1))
        assert findings_after(page, 7) == live
        assert page.inner_text("#board") == live_board
        viewer.send_signal(signal.SIGTERM)
        assert viewer.wait(20) == 0


def test_the_page_says_when_the_service_is_lost_and_recovers_by_itself(page, booth, tmp_path):
    key = LabKey.generate()
    with running_service(tmp_path / "data") as service, running_monitor(service, key=key) as monitor:
        before = booth(service.port, "p1", "ttb")
        before.play_to(15)
        page.goto(monitor.url())
        expect(card(page, before).locator(".label")).to_have_text("take-the-best")
        before.hang_up()
    expect(page.locator("#lost")).to_contain_text("not answering")
    (tmp_path / "data" / "broken.service.jsonl").write_text("<b>no log</b>\n")
    with running_service(tmp_path / "data") as service, running_monitor(service, port=monitor.port, key=key):
        expect(page.locator("#lost")).to_be_hidden()
        expect(page.locator("#problems")).to_contain_text("broken.service.jsonl, line 1")
        expect(card(page, before)).to_contain_text(re.compile("silent.*15/100.*take-the-best"))


def test_32_booths_fit_the_screen_with_their_troubles_and_kinds_apart(page, lab, booth, monkeypatch):
    port, url = lab
    monkeypatch.setattr(
        "cuesearch_modeling.service.stored_session.SILENT_SECONDS", 600.0
    )  # all share one interpreter
    next_trial = LiveClassifier.next_trial
    monkeypatch.setattr(
        LiveClassifier,
        "next_trial",
        lambda f: 1 / 0 if f._session.started.participant == "p0" else next_trial(f),
    )
    kinds = (
        [SessionKind.REAL] * 26 + [SessionKind.PILOT] * 3 + [SessionKind.SIMULATED] * 2 + [SessionKind.REPLAY]
    )
    booths = [
        booth(port, f"p{1 if n == 2 else n}", "ttb", kind=kind, trials=2) for n, kind in enumerate(kinds)
    ]
    for paced_booth in booths:
        paced_booth.play_to(1)
    page.goto(url)
    expect(page.locator(".tally > span")).to_have_text(
        ["all", "n = 25", "pilot", "n = 3", "replay", "n = 1", "simulated", "n = 2"]
    )
    expect(card(page, booths[0]).locator(".alert")).to_have_text("model error")
    expect(page.locator(".card:has-text('ID clash') .who")).to_have_text(["p1", "p1"])
    expect(page.locator("#cards .card")).to_have_count(32)
    for seen in range(3):
        expect(page.locator("#alarms li")).to_have_count(3 - seen)
        page.click("#alarms >> text=Seen")
    expect(page.locator("#cards")).to_be_in_viewport(ratio=1)


def test_the_bar_of_verdicts_says_where_a_label_stands_for_others(page, lab, booth):
    port, url = lab
    (block,) = [block for block in OPEN_CITIES.blocks if not block.practice]
    clear = [item for item in block.items if item.a != item.b and all(map(operator.ge, item.a, item.b))]
    protocol = replace(OPEN_CITIES, blocks=(replace(block, items=tuple(clear[:30])),))
    protocol = replace(protocol, analysis=replace(protocol.analysis, among=("guess", "tally", "wadd")))
    booth(port, "p1", "wadd", protocol).play_to(25)
    page.goto(url)
    expect(page.locator(".tally p")).to_contain_text(
        "1 of these verdicts is ambiguous: tallying or weighted additive"
    )
    expect(page.locator(".card .verdict .label")).to_have_text("tallying or weighted additive")
    expect(page.locator("#legend")).to_contain_text("tallying or weighted additive")

    # On all the items tallying can be told apart, so a second person's verdict is not ambiguous.
    booth(port, "p2", "tally", replace(OPEN_CITIES, analysis=protocol.analysis)).play_to(100)
    expect(page.locator(".card .verdict .label").get_by_text("tallying", exact=True)).to_be_visible()
    expect(page.locator(".tally")).to_contain_text("n = 2")
    expect(page.locator(".tally p")).to_contain_text("1 of these verdicts is ambiguous")


def test_users_text_stays_text(page, lab, booth):
    port, url = lab
    texts = [
        "<img src=x onerror=alert(1)>",
        "a.b[0]",
        "'+datum.x+\"",
        "__proto__",
        "constructor",
        "Größe 价格",
    ]
    protocol = load_protocol("german-cities")[0]
    labels = [*texts, "same", "same", "</svg>"]
    cues = tuple(
        replace(c, label=label, label_1="<b>") for c, label in zip(protocol.cues, labels, strict=True)
    )
    name = "../<script>alert(1)</script>"
    hostile = booth(port, name, "wadd", replace(protocol, cues=cues, condition="<i>__proto__"), trials=4)
    hostile.play_to(3)
    page.goto(url)
    expect(card(page, hostile).locator(".who")).to_have_text(name)
    expect(page.locator(".tally")).to_contain_text("<i>__proto__")
    card(page, hostile).click()
    drawn = findings_after(page, 3)[1]
    assert set(labels[1:]) <= set(drawn)
    assert drawn.count("same") == 2
    assert sorted(page.locator("#board td:first-child").all_text_contents()) == sorted(labels)
    assert page.locator("body img, body script, #board b").count() == 0


def test_a_user_strategy_has_its_colour_and_its_label_stays_text(page, booth, tmp_path):
    label = "<b>__proto__</b>"
    mine = Strategy("mine", label, choose=lambda seen: 1, colour="#aa0000")
    user_strategies = load_user_strategies([mine])
    with (
        running_service(tmp_path, setup=load_setup(user_strategies)) as service,
        running_monitor(service) as monitor,
    ):
        follower = booth(
            service.port, "p", behaviour_named("mine", user_strategies=user_strategies.strategies), trials=30
        )
        follower.send()
        page.goto(monitor.url())
        expect(card(page, follower).locator(".progress")).to_have_text("30/100")
        expect(card(page, follower).locator(".label")).to_have_text(label)
        expect(page.locator("#legend")).to_contain_text(label)
        expect(page.locator(".band i").last).to_have_css("background-color", "rgb(170, 0, 0)")
        card(page, follower).click()
        assert findings_after(page, 30)[1].count(label) == 2
        assert page.locator('#strategies path[fill="#aa0000"]').count() == 2  # the legend and the band
        assert page.locator("#answers b, #figures b").count() == 0


def test_a_page_with_a_token_hides_it_and_outlives_a_restart(page, tmp_path):
    key = LabKey.generate()
    with running_service(tmp_path) as service, ExitStack() as monitors:
        first = monitors.enter_context(running_monitor(service, key=key))
        page.goto(first.url())
        expect(page.locator("#empty")).to_be_visible()
        assert first.token not in page.url
        monitors.close()
        expect(page.locator("#lost")).to_be_visible()
        monitors.enter_context(running_monitor(service, key=key, port=first.port))
        expect(page.locator("#lost")).to_be_hidden()
        assert page.reload().ok
        expect(page.locator("#empty")).to_be_visible()


def test_the_viewer_steps_and_plays_through_a_trials_table(page, tmp_path):
    (tmp_path / "cues.csv").write_text("cue,validity,discrimination\nx,0.9,0.5\ny,0.7,0.5\n")
    rows = [f"p,{trial},1,1,1,0,A,x;y" for trial in (11, 12, 13)]
    (tmp_path / "trials.csv").write_text(
        "\n".join(["participant,trial,a_x,b_x,a_y,b_y,choice,searched", *rows])
    )
    with running_viewer(load_study(tmp_path)) as viewer:
        page.goto(viewer.url())
        heading, opened = page.locator("#board h2"), page.locator("#board .open")
        expect(heading).to_have_text("Trial 11deciding")
        for cells in (2, 4):
            page.click("#next")
            expect(opened).to_have_count(cells)
        expect(page.locator("#answers")).to_contain_text("No trial has been classified")
        page.keyboard.press("ArrowRight")
        expect(heading).to_have_text("Trial 11chose A")
        assert "this design cannot tell" in findings_after(page, 1)[1]
        page.click("#next-trial")
        expect(heading).to_have_text("Trial 12chose A")
        page.click("#previous-trial")
        expect(heading).to_have_text("Trial 11chose A")
        page.select_option("#speed", "16")
        page.click("#play")
        expect(heading).to_have_text("Trial 13chose A")
        expect(page.locator("#play")).to_have_text("Play")
        page.fill("#trial", "12")
        page.press("#trial", "Enter")
        expect(page.locator("#answers")).to_contain_text("after 2 trials")
        page.clock.install()
        page.locator("#play").evaluate("button => { button.click(); button.click(); }")
        page.clock.run_for(1000)  # at this speed, long enough to reach the end
        expect(page.locator("#trial")).to_have_value("12")


def test_someone_who_withdraws_leaves_the_open_monitor(page, lab, booth, tmp_path):
    port, url = lab
    leaver, stayer = (booth(port, name, "ttb", trials=4) for name in ("leaver", "stayer"))
    leaver.play_to(2)
    page.goto(f"{url}#{leaver.id}")
    findings_after(page, 2)
    write_withdrawal(tmp_path / "data", "leaver")
    expect(page.locator("#who")).to_have_text("This session is not here.")
    assert page.locator("#figures svg, #board table, #answers h2").count() == 0
    assert "leaver" not in page.content()
    page.click("nav a")
    expect(page.locator(".card")).to_have_count(1)
    expect(card(page, stayer)).to_be_visible()
