"""Running a study from the monitor, in a browser."""

import asyncio
import itertools
import re
import threading
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from cuesearch_modeling.classify.live import LiveClassifier
from cuesearch_modeling.data.study import load_study
from cuesearch_modeling.monitor.overview.cards import SessionCard
from cuesearch_modeling.monitor.viewer import running_viewer
from cuesearch_modeling.monitor.web.site import running_site
from cuesearch_modeling.service import stored_session
from cuesearch_shared import limits
from cuesearch_shared.protocol.design import Factor
from cuesearch_shared.session import events
from cuesearch_shared.session.earnings import session_earnings
from cuesearch_shared.storage.annotations import AddNote, AddPayment, read_session_annotations
from support import processes
from support.processes import wait_until
from support.studies.monitor_studies import cells, row, store, watching


def counted(page):
    rows = page.locator("#counts tbody tr").all()
    return [
        [" ".join(text.split()) for text in table_row.locator("th, td").all_inner_texts()]
        for table_row in rows
    ]


@pytest.fixture
def forty(tmp_path):
    return [store(tmp_path, f"p{number}", protocol=cells()[number % 2]) for number in range(1, 41)]


def test_each_cell_is_counted_against_the_target_and_dropouts_are_in_no_n(page, booth, tmp_path):
    first, second = cells(items=3)
    for name in ("a", "b", "c"):
        store(tmp_path, name, protocol=first)
    excluded = store(tmp_path, "lazy", "fixed-side", first)
    store(tmp_path, "left", protocol=first, trials=2)
    store(tmp_path, "killed", protocol=first, trials=2, killed=True)
    store(tmp_path, "trying", protocol=first, kind=events.SessionKind.PILOT)
    with watching(page, tmp_path) as service:
        booth(service.port, "now", "ttb", second).play_to(1)
        expect(page.locator(".tally > span")).to_have_text(["pilot", "n = 1", "simulated", "n = 4"])
        expected = [
            ["pilot, time-pressure", "1", "0", "0", "0", "1 of 4"],
            ["low, high", "1", "0", "0", "0", "1 of 2"],
            ["high, low", "0", "0", "0", "0", "0 of 2"],
            ["simulated, time-pressure", "3", "1", "2", "1", "2 of 4"],
            ["low, high", "3", "0", "2", "1", "✓ 2 of 2"],
            ["high, low", "0", "1", "0", "0", "0 of 2"],
        ]
        # A service that has just started gives each unfinished session's booth a moment to answer.
        wait_until(lambda: counted(page) == expected)
        expect(row(page, excluded).locator(".alert").first).to_have_attribute(
            "title", "they chose before seeing a discriminating cue on more than 50% of the trials (100%)"
        )


def test_the_header_counts_all_and_an_old_session_that_is_resumed_and_killed_raises_the_alarm(
    page, booth, tmp_path, forty, monkeypatch
):
    monkeypatch.setattr(stored_session, "SILENT_SECONDS", 1.5)
    with watching(page, tmp_path) as service:
        expect(page.locator("#summary")).to_have_text("40 finished")
        old = booth(service.port, "old", "ttb", cells()[0], trials=1, started_utc="2020-01-01T10:00:00+00:00")
        old.send()
        expect(page.locator("#summary")).to_have_text("1 stopped40 finished")
        expect(page.locator("#alarms")).to_be_hidden()
        for _ in range(2):  # an alarm that was seen does not answer for the next
            old.resume()
            wait_until(lambda: service.session_statuses()[0].session.entry_count == len(old.entries))
            old.hang_up()
            expect(page.locator("#alarms li")).to_contain_text(re.compile("silent.*old.*Look at the booth"))
            expect(page.locator("#alarms li")).to_be_in_viewport()
            expect(page.locator(f'.card.has-alarm[data-id="{old.id}"]')).to_be_visible()
            page.click("#alarms >> text=Seen")
            expect(page.locator("#alarms")).to_be_hidden()


def test_while_the_service_rebuilds_states_are_true_and_a_killed_booth_raises_the_alarm(
    page, tmp_path, forty, monkeypatch
):
    store(tmp_path, "killed", killed=True, started_utc="2020-01-01T10:00:00+00:00")
    next_trial, go_on = LiveClassifier.next_trial, threading.Event()
    calls = itertools.count()
    monkeypatch.setattr(
        LiveClassifier, "next_trial", lambda f: (next(calls) and go_on.wait(60), next_trial(f))[1]
    )
    with watching(page, tmp_path) as service:
        try:
            wait_until(lambda: any(status.results.latest for status in service.session_statuses()))
            page.reload()
            expect(page.locator("#summary")).to_have_text("1 silent40 finished")
            expect(page.locator("#alarms .who")).to_have_text("killed")
            expect(page.locator("#sessions tbody tr:has-text('being classified')")).to_have_count(41)
            assert page.locator(".label, .tally").count() == 0
        finally:
            go_on.set()
        expect(page.locator(".tally")).to_contain_text("n = 40")


def test_a_guesser_and_a_clash_come_first_and_two_with_one_id_are_told_apart(page, booth, tmp_path):
    store(tmp_path, "p1", booth="Booth 1", started_utc="2026-03-02T09:05:00+00:00")
    store(tmp_path, "p1", booth="<b>Attic", started_utc="2026-03-02T13:30:00+00:00")
    with watching(page, tmp_path) as service:
        guesser = booth(service.port, "p2", "fixed-side", cells(items=8)[0])
        guesser.play_to(14)
        expect(page.locator("#alarms .alert")).to_have_text(["guessing", "ID clash", "ID clash"])
        expect(page.locator("#to-alarms")).to_have_text("! 3 alarms")
        where = [re.compile("<b>Attic · 2 Mar, 14:30"), re.compile("Booth 1 · 2 Mar, 10:05")]
        for selector in ("#alarms li:has-text('ID clash')", ".card:has-text('ID clash')"):
            expect(page.locator(f"{selector} .where")).to_have_text(where)
        assert page.locator("#overview > :visible").first.get_attribute("id") == "alarms"
        guesser.send()
        expect(row(page, guesser.session)).to_contain_text("16/16")
        page.locator("#alarms li").first.get_by_text("Seen").click()
        expect(page.locator("#alarms .alert")).to_have_text(["ID clash"] * 2)
        expect(row(page, guesser.session)).to_contain_text("guessing")


def test_search_sorting_and_the_scroll_position_outlast_news_a_visit_and_a_reload(
    page, booth, tmp_path, forty
):
    names = page.locator("#sessions .who")
    with watching(page, tmp_path) as service:
        expect(names).to_have_text([f"p{number}" for number in range(40, 0, -1)])
        page.click("th >> text=participant")
        expect(names).to_have_text([f"p{number}" for number in range(1, 41)])
        service.annotate(forty[6].started.session, AddNote("Müller came late"))
        service.annotate(forty[1].started.session, AddPayment(session_earnings(forty[1]).formatted_pay()))
        for typed, expected_ids in [
            ("MULLER late", ["p7"]),
            ("paid", ["p2"]),
            ("p40 unpaid", ["p40"]),
            ("(.*", []),
        ]:
            page.fill("#search", typed)
            expect(names).to_have_text(expected_ids)
            expect(page.locator("#found")).to_have_text(f"{len(expected_ids)} of 40 sessions")
        page.fill("#search", "")
        expect(page.locator(".tally")).to_contain_text("n = 40")

        read = row(page, forty[14])
        read.evaluate("row => row.scrollIntoView({block: 'center'})")
        position = pytest.approx(read.bounding_box()["y"], abs=1)
        booth(service.port, "p1", "ttb", cells()[0])  # two alarms, and a row above
        expect(page.locator("#alarms li")).to_have_count(2)
        assert read.bounding_box()["y"] == position
        read.locator("a").click()
        expect(page.locator("#board h2")).to_be_in_viewport()
        page.click("nav a")
        expect(read).to_be_visible()
        assert read.bounding_box()["y"] == position
        page.reload()
        expect(read).to_be_visible()
        assert read.bounding_box()["y"] == position


def test_a_note_stays_text_is_not_lost_when_refused_and_can_be_taken_back(page, tmp_path):
    session = store(tmp_path, "p1")
    session_row, typed = row(page, session), "<img src=x onerror=alert(1)>\n=1+1 价格 🙂"
    with watching(page, tmp_path):
        session_row.get_by_text("Add a note").click()
        too_long = "🙂" * (limits.MAX_NOTE_CHARACTERS + 1)
        page.fill("#note textarea", too_long)
        page.click("#save-note")
        expect(page.locator("#note p")).to_contain_text("Not saved. A note can have at most")
        page.keyboard.press("Escape")
        session_row.get_by_text("Add a note").click()
        expect(page.locator("#note textarea")).to_have_value(too_long)
        page.fill("#note textarea", typed)
        page.click("#save-note")
        expect(session_row.locator(".note bdi")).to_have_js_property("textContent", typed)
        assert page.locator("body img").count() == 0
        session_row.get_by_title("Take this note back").click()
        page.click("#question >> text=Take it back")
        expect(session_row.locator(".note")).to_have_count(0)
    assert read_session_annotations(tmp_path, [])[session.started.session].notes == ()


def test_a_note_that_was_typed_before_a_blinded_service_restarted_is_saved(page, tmp_path):
    session, folder = store(tmp_path / "data", "p1"), tmp_path / "data"
    with processes.service(folder, "--blind") as first:
        page.goto(first.monitor)
        page.click("text=Add a note")
        page.fill("#note textarea", "came late")
    expect(page.locator("#lost")).to_be_visible()
    with processes.service(folder, "--blind", "--monitor-port", urlsplit(first.monitor).port):
        expect(page.locator("#lost")).to_be_hidden()
        page.click("#save-note")
        expect(page.locator("#sessions .note bdi")).to_have_text("came late")
    assert [note.text for note in read_session_annotations(folder, [])[session.started.session].notes] == [
        "came late"
    ]


def test_an_exact_id_comes_first_and_a_state_is_a_filter(page, tmp_path):
    sessions = {name: store(tmp_path, name) for name in ("1", "001", "21", "7", "stopped")}
    store(tmp_path, "8", trials=1)
    with watching(page, tmp_path) as service:
        service.annotate(sessions["7"].started.session, AddNote("NOT paid, stopped for 1 minute"))
        service.annotate(sessions["21"].started.session, AddPayment("100.00 EUR"))
        for typed, expected_ids in [
            ("1", ["1", "001", "21"]),
            ("paid", ["21"]),
            ("overpaid", ["21"]),
            ("unpaid 1", ["1", "001"]),
            ("stopped", ["stopped", "8"]),
            ("1 minute", ["7"]),
            ("Mar", []),
        ]:
            page.fill("#search", typed)
            expect(page.locator("#sessions .who")).to_have_text(expected_ids)


@pytest.mark.parametrize("ids", [("P01", "p01"), ("12", "012")])
def test_ids_that_look_alike_raise_the_alarm(page, tmp_path, ids):
    for name in (*ids, "120"):
        store(tmp_path, name)
    with watching(page, tmp_path):
        expect(page.locator("#alarms li:has-text('ID clash') .who")).to_have_text(list(reversed(ids)))


def test_the_target_stays_while_booths_that_differ_take_turns_and_follows_an_edit(page, booth, tmp_path):
    def run(name, at, target):
        booth(service.port, name, "ttb", cells(target=target)[0], booth=at).send()
        wait_until(lambda: counted(page)[:1] and counted(page)[0][1] == name)
        return counted(page)[0][-1].partition(" of ")[2]

    with watching(page, tmp_path) as service:
        turns = [("1", "A", 20), ("2", "B", 30), ("3", "A", 20), ("4", "B", 30), ("5", "A", 20)]
        assert [run(*turn) for turn in turns] == ["40", "60", "60", "60", "60"]
        expect(page.locator("#disagreements")).to_contain_text(
            "Counted with target_per_cell = 30. Sessions at A were run with target_per_cell = 20."
        )
        assert run("6", "B", 20) == "40"


def test_cells_are_summed_by_condition(page, tmp_path):
    def cell(condition, order):
        protocol = cells()[order]
        return replace(protocol, condition=condition, design=replace(protocol.design, conditions=("x", "y")))

    for number, (condition, order) in enumerate([("x", 0), ("x", 0), ("x", 0), ("x", 1), ("y", 1)]):
        store(tmp_path, f"p{number}", protocol=cell(condition, order))
    with watching(page, tmp_path):
        assert wait_until(lambda: counted(page))[:3] == [
            ["simulated, time-pressure", "5", "0", "0", "0", "4 of 8"],
            ["x, in all", "4", "0", "0", "0", "3 of 4"],
            ["y, in all", "1", "0", "0", "0", "1 of 4"],
        ]


def test_without_the_service_both_views_stay_and_a_change_says_that_it_failed(page, tmp_path):
    first, second = (store(tmp_path, name) for name in ("p1", "p2"))
    with ExitStack() as stack:
        stack.enter_context(watching(page, tmp_path))
        expect(page.locator(".tally")).to_contain_text("n = 2")
        row(page, first).locator("a").click()
        expect(page.locator("#figures svg")).to_have_count(4)
        shown = page.inner_text("#participant")
    expect(page.locator("#lost")).to_be_visible()
    assert page.inner_text("#participant") == shown
    page.click("nav a")
    verdict = row(page, second).locator(".label").inner_text().strip()
    row(page, second).locator("a").click()
    expect(page.locator("#who .who")).to_have_text("p2")
    expect(page.locator("#answers .label")).to_have_text(verdict)
    expect(page.locator("#board")).to_have_text("Waiting for the service.")
    page.click("#annotations >> text=Mark as paid")
    page.click("#question [value=yes]")
    expect(page.locator("#refused")).to_contain_text("That was not done")


@pytest.mark.parametrize("blind", [False, True])
def test_the_bar_for_a_damaged_log_says_what_to_do(page, tmp_path, blind):
    (tmp_path / "broken.service.jsonl").write_text("<b>no log</b>\n")
    with watching(page, tmp_path, blind=blind):
        expect(page.locator("#problems")).to_contain_text(re.compile("broken.service.jsonl.*cuesearch send"))


def test_the_viewer_names_the_block_and_the_factors_of_a_trial(page, tmp_path):
    design = cells()[1].design
    design = replace(
        design, factors=(*design.factors, Factor(name="price", levels=("<i>free", "dear"), within=False))
    )
    store(tmp_path, "p1", protocol=replace(cells()[1], design=design, levels={"price": "<i>free"}))
    with running_viewer(load_study(tmp_path)) as viewer:
        page.goto(viewer.url() + "#1/trial-1")
        setting = page.locator("#board .setting")
        expect(setting).to_have_text("block: high · position: 1 · price: <i>free · pressure: high")
        page.click("#next-trial")
        expect(setting).to_have_text("block: low · position: 2 · price: <i>free · pressure: low")


def test_a_long_list_begins_with_200_and_is_counted_searched_and_sorted_whole(page):
    cards = [
        SessionCard(
            id=str(n),
            participant=f"p{n}",
            kind=events.SessionKind.REAL,
            state="finished",
            standing="complete",
            progress=1,
        )
        for n in range(1, 231)
    ]

    async def updates(_):
        yield {"mode": "live", "colours": []}
        yield {"cards": cards, "order": [card.id for card in cards]}
        await asyncio.Event().wait()

    with running_site(updates) as site:
        page.goto(site.url())
        names = page.locator("#sessions .who")
        expect(page.locator("#summary")).to_have_text("230 finished")
        expect(names.last).to_have_text("p200")
        page.click("#reverse")
        expect(names.first).to_have_text("p230")
        page.fill("#search", "p3")
        expect(names).to_have_count(11)
        page.fill("#search", "")
        page.click("text=Show the other 30")
        expect(names).to_have_count(230)
