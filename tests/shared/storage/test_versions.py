"""Sessions whose logs disagree: which version counts, in every folder and at the service."""

import itertools
import shutil

import pytest
from msgspec.structs import replace

from cuesearch_experiment.network.connection import ServiceAddress
from cuesearch_experiment.network.link import ServiceLink
from cuesearch_experiment.network.sender import Sender
from cuesearch_experiment.recording.booth import Booth
from cuesearch_experiment.recording.enrolment import filled_design_cells
from cuesearch_experiment.recording.upload import deliver_batches, send_logs
from cuesearch_experiment.simulation.simulated_session import run_simulated
from cuesearch_modeling.data.logs.log_folder import read_log_folder
from cuesearch_modeling.data.study import list_data_files, load_study
from cuesearch_modeling.service import stored_session
from cuesearch_modeling.service.store import SessionStore
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.protocol.schema import Pay
from cuesearch_shared.session import events
from cuesearch_shared.storage import log
from support.commands import csv_of, invoke
from support.logs import simulated_lines, write_log
from support.processes import serving, wait_until

CITIES = load_protocol("german-cities")[0]
MAIN = CITIES.blocks[-1]
PROTOCOL = replace(CITIES, blocks=(replace(MAIN, items=MAIN.items[:10], repeats=1),), pay=Pay(base=4))
SESSION, WHOLE = simulated_lines(protocol=PROTOCOL, trials=None)
AFTER_TRIAL = [None] + [number + 1 for number, line in enumerate(WHOLE) if b'"choice_made"' in line]
PARTING = AFTER_TRIAL[2]


def unfinished(trials):
    """The first booth's log, if it crashed after so many trials."""
    return WHOLE[: AFTER_TRIAL[trials]]


def resumed(trials, *, moved=True, booth="b"):
    """A log that was resumed after trial 2, and has so many in all. With fewer than 10 it was stopped."""
    move = [events.SessionMoved(booth=booth, moved_utc="", token=booth)] if moved else []
    resume = events.SessionResumed(resumed_utc=booth, software={}, interrupted_slot=None)
    later = [events.decode(line).event for line in (WHOLE if trials == 10 else unfinished(trials))[PARTING:]]
    stop = [] if trials == 10 else [events.SessionEnded(ending=events.Ending.STOPPED)]
    added = enumerate([*move, resume, *later, *stop], start=PARTING)
    lines = [events.encode(events.Entry(number=n, seconds=float(n), event=event)) for n, event in added]
    return [*WHOLE[:PARTING], *lines]


def versions_of(folder):
    (session,) = read_log_folder(*list_data_files(folder, []), []).sessions
    return session


def counted_lines(folder):
    counted = versions_of(folder).counted
    return counted and log.read_log(counted.path).lines


def pick(folder, lines):
    (code,) = (each.code for each in versions_of(folder).versions if log.read_log(each.path).lines == lines)
    invoke("pick", folder, "--use", code)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("logs", "counts"),
    [
        pytest.param([WHOLE, resumed(2)], 0, id="the second booth added no trial"),
        pytest.param([unfinished(6), resumed(2)], 0, id="the same, and the first did not finish"),
        pytest.param([WHOLE[: PARTING + 1], resumed(2)], 1, id="neither added one"),
        pytest.param([WHOLE[: PARTING + 1], resumed(5)], 1, id="the first added none"),
        pytest.param([unfinished(5), resumed(10)], 1, id="finished elsewhere after a crash"),
        pytest.param([WHOLE, resumed(3)], None, id="both added trials"),
        pytest.param([WHOLE, resumed(10)], None, id="both are complete"),
        pytest.param([unfinished(9), resumed(3)], None, id="neither is complete"),
        pytest.param([WHOLE, resumed(2, moved=False)], 0, id="a copied folder with no new trial"),
        pytest.param([WHOLE, resumed(3, moved=False)], None, id="a copied folder with one"),
        pytest.param([WHOLE, resumed(2), resumed(2, moved=False)], 0, id="three versions"),
        pytest.param([WHOLE, resumed(2), resumed(3, moved=False)], None, id="a third with a trial"),
    ],
)
def test_which_version_counts_does_not_depend_on_the_order_of_folders(tmp_path, logs, counts):
    for number, order in enumerate(itertools.permutations(logs)):
        for name, lines in zip("xyz", order, strict=False):
            write_log(tmp_path / str(number) / name, lines)
        assert counted_lines(tmp_path / str(number)) == (None if counts is None else logs[counts])


def test_closing_questions_that_were_answered_twice_and_differently_need_a_pick(tmp_path):
    asking = load_protocol("time-pressure")[0]
    lines = simulated_lines(protocol=asking, trials=None)[1]
    last = max(number for number, line in enumerate(lines) if b'"responded"' in line)
    answer, *rest = (events.decode(line).event for line in lines[last:])
    write_log(tmp_path / "a", lines)
    for response, counted in [(answer.response, "b"), ("In other words", None)]:
        move = events.SessionMoved(booth="b", moved_utc="", token="")
        added = enumerate([move, replace(answer, response=response), *rest], start=last)
        again = [events.encode(events.Entry(number=n, seconds=0.0, event=event)) for n, event in added]
        write_log(tmp_path / "b", [*lines[:last], *again])
        version = versions_of(tmp_path).counted
        assert (version and version.session.booth) == counted


class TestPicking:
    STOPPED = resumed(3, moved=False)

    @pytest.fixture
    def data(self, tmp_path):
        write_log(tmp_path / "booth", WHOLE)
        write_log(tmp_path / "copy", self.STOPPED)
        return tmp_path

    def test_the_list_has_each_version_and_changes_nothing(self, data):
        before = contents(data)
        rows = [line.split()[2:8] for line in invoke("pick", data).stdout.splitlines() if "p1" in line]
        assert rows == [
            ["10", "of", "10", "completed", "not", "picked"],
            ["3", "of", "10", "stopped", "not", "picked"],
        ]
        assert contents(data) == before

    def test_a_pick_holds_in_each_folder_deletes_nothing_and_can_be_changed(self, data):
        before = contents(data)
        for chosen in (WHOLE, self.STOPPED, WHOLE):
            pick(data, chosen)
            assert [counted_lines(data / name) for name in ("booth", "copy", ".")] == [chosen] * 3
        assert before.items() <= contents(data).items()
        assert "as was picked" in " ".join(load_study(data).notes)

    def test_the_picked_version_may_go_on_but_new_trials_in_another_need_a_new_pick(self, data):
        pick(data, self.STOPPED)
        write_log(data / "copy", goes_on := self._with_a_fourth_trial())
        assert counted_lines(data) == goes_on
        write_log(data / "copy", self.STOPPED)
        pick(data, WHOLE)
        write_log(data / "copy", goes_on)
        assert counted_lines(data) is None

    def _with_a_fourth_trial(self):
        later = [events.decode(line).event for line in WHOLE[AFTER_TRIAL[3] : AFTER_TRIAL[4]]]
        added = enumerate(
            [events.SessionResumed(resumed_utc="", software={}, interrupted_slot=None), *later],
            len(self.STOPPED),
        )
        return self.STOPPED + [events.encode(events.Entry(number=n, seconds=0.0, event=e)) for n, e in added]

    def test_two_people_who_pick_differently_leave_it_undecided(self, data, tmp_path_factory):
        other = shutil.copytree(data, tmp_path_factory.mktemp("other") / "data")
        pick(data, WHOLE)
        pick(other, self.STOPPED)
        shutil.copytree(other, data / "other")
        assert counted_lines(data) is None

    def test_a_rejected_version_does_not_count_for_lack_of_the_picked_one(self, data):
        pick(data, WHOLE)
        (copy,) = (data / "copy" / "versions").glob("*.version")
        copy.unlink()
        with pytest.raises(CuesearchError, match="was picked, and its log is not here"):
            load_study(data / "copy")

    def test_a_damaged_pick_is_named(self, data):
        pick(data, WHOLE)
        for path in data.rglob("*.pick.json"):
            path.write_text("{")
        with pytest.raises(CuesearchError, match=r"pick\.json is damaged"):
            load_study(data)

    def test_an_unknown_version_is_refused(self, data):
        with pytest.raises(CuesearchError, match="names no single version"):
            invoke("pick", data, "--use", "2")

    def test_the_service_counts_a_picked_version_that_it_never_received(self, data):
        path = write_log(data / "service", self.STOPPED)
        path.rename(path.with_suffix(".service.jsonl"))
        store = SessionStore(data / "service")
        pick(data, WHOLE)
        store.sweep()
        assert len(store.sessions[SESSION].counted_session(now=0).session.trials) == 10


class Lab:
    """Booth a lost its network after 2 trials and finished all 10. Booth b resumed, and stopped."""

    def __init__(self, root, service, trials_at_b):
        self.root, self.service, self.said = root, service, []
        write_log(root / "a", WHOLE)
        write_log(root / "b", resumed(trials_at_b))
        self.send("b")
        self.send("a")

    def send(self, name):
        send_logs(self.root / name, ServiceAddress(self.service.address), self.said.append)

    def shown(self):
        (booth,) = self.service.session_statuses()
        return booth.delivery.value, booth.balance_status.value, len(booth.session.trials), booth.needs_pick


@pytest.fixture
def service(tmp_path, monkeypatch):
    monkeypatch.setattr(stored_session, "SILENT_SECONDS", 0.0)
    with serving(tmp_path / "service", blind=True) as running:
        yield running


def test_a_complete_log_counts_everywhere_if_the_second_booth_added_no_trial(tmp_path, service):
    lab = Lab(tmp_path, service, trials_at_b=2)
    assert lab.shown() == ("finished", "complete", 10, False)
    assert wait_until(lambda: service.session_statuses()[0].verdict).trials == 10
    lab.send("b")
    for name in ("a", "b", "service", "."):
        assert counted_lines(tmp_path / name) == WHOLE
        assert len(load_study(tmp_path / name).participants[0].trials) == 10
        assert list(csv_of("pay", tmp_path / name)["ending"]) == ["completed"]
        assert len(filled_design_cells(tmp_path / name, PROTOCOL.name, events.SessionKind.SIMULATED)) == 1
    assert SessionStore(tmp_path / "service").sessions[SESSION].balance_status(now=0) == "complete"


@pytest.mark.parametrize("name", ["a", "b"])
def test_that_session_cannot_be_resumed_again(tmp_path, service, name):
    lab = Lab(tmp_path, service, trials_at_b=2)
    booth = Booth(
        folder=tmp_path / name, service=ServiceAddress(service.address), name=name, say=lab.said.append
    )
    assert run_simulated(booth, None, "p1", "ttb").lines == WHOLE
    assert "already finished" in " ".join(lab.said)


def test_the_first_booth_goes_on_when_its_network_is_back_if_the_second_added_no_trial(tmp_path):
    with serving(tmp_path / "service") as service:
        deliver_batches(ServiceAddress(service.address), SESSION, [resumed(2)], print)
        told, sender = [], Sender(SESSION)
        sender.add(unfinished(6))
        link = ServiceLink(ServiceAddress(service.address), sender, told.append)
        try:
            wait_until(lambda: sender.classified == 6)
            (booth,) = service.session_statuses()
            assert (booth.delivery, booth.balance_status, len(booth.session.trials)) == (
                "running",
                "running",
                6,
            )
            link.add(WHOLE[AFTER_TRIAL[6] :])
        finally:
            link.close(trials=10)
    assert (sender.transfer_line, sender.classified, [news for news in told if isinstance(news, str)]) == (
        None,
        10,
        [],
    )
    assert counted_lines(tmp_path / "service") == WHOLE


@pytest.mark.parametrize(
    ("first_booth_had", "keeps_its_log"), [(unfinished(6), True), (WHOLE[: PARTING + 1], False)]
)
def test_a_resume_at_the_first_booth_repeats_no_trial(tmp_path, service, first_booth_had, keeps_its_log):
    write_log(tmp_path / "a", first_booth_had)
    deliver_batches(ServiceAddress(service.address), SESSION, [resumed(2)], print)
    booth = Booth(folder=tmp_path / "a", service=ServiceAddress(service.address), name="a")
    done = run_simulated(booth, None, "p1", "ttb")
    assert (done.lines[: len(first_booth_had)] == first_booth_had) == keeps_its_log
    assert len(done.session.trials) == 10
    assert (
        counted_lines(tmp_path / "a") == counted_lines(tmp_path / "service") == log.read_log(done.path).lines
    )


def test_a_third_booth_is_told_that_it_has_finished(tmp_path, service):
    Lab(tmp_path, service, trials_at_b=2)
    with pytest.raises(CuesearchError, match="has finished"):
        run_simulated(
            Booth(folder=tmp_path / "c", service=ServiceAddress(service.address), name="c"), None, "p1", "ttb"
        )


@pytest.mark.parametrize("picked_in", ["service", "a"])
def test_where_both_added_trials_a_pick_in_one_folder_reaches_all(tmp_path, service, picked_in):
    lab = Lab(tmp_path, service, trials_at_b=3)
    assert lab.shown() == ("stopped", "dropped", 3, True)
    assert counted_lines(tmp_path) is None
    pick(tmp_path / picked_in, WHOLE)
    if picked_in == "a":
        lab.send("a")
    wait_until(lambda: lab.shown() == ("finished", "complete", 10, False))
    lab.send("a")
    lab.send("b")
    assert [counted_lines(tmp_path / name) for name in ("a", "b", "service", ".")] == [WHOLE] * 4


def test_a_late_log_counts_at_the_service_only_while_it_is_in_the_folder(tmp_path, service):
    lab = Lab(tmp_path, service, trials_at_b=2)
    away = (tmp_path / "service" / "late").rename(tmp_path / "away")
    wait_until(lambda: lab.shown() == ("stopped", "dropped", 2, False))
    away.rename(tmp_path / "service" / "late")
    wait_until(lambda: lab.shown() == ("finished", "complete", 10, False))


@pytest.mark.parametrize("name", ["{stem}.service.jsonl", "{stem} copy.service.jsonl"])
def test_a_finished_log_that_is_moved_out_and_back_is_classified(tmp_path, service, name):
    deliver_batches(ServiceAddress(service.address), SESSION, [WHOLE], print)
    (path,) = log.find_logs(service.folder)
    away = path.rename(tmp_path / "away")
    wait_until(lambda: not service.session_statuses())
    away.rename(service.folder / name.format(stem=path.name.partition(".")[0]))
    (booth,) = wait_until(lambda: [booth for booth in service.session_statuses() if booth.verdict])
    assert (booth.verdict.trials, service.problems()) == (10, [])


def test_a_log_that_is_still_being_copied_in_is_left_alone(tmp_path):
    store, whole = SessionStore(tmp_path), b"".join(WHOLE)
    with (tmp_path / "p1.service.jsonl").open("wb", buffering=0) as file:
        for part in (whole[:-30], whole[-30:]):
            file.write(part)
            store.sweep()
    store.sweep()
    assert list(store.sessions[SESSION].lines()) == WHOLE
