"""A session that goes on at another booth, and the first booth's late events."""

import shutil
import threading

import pytest
from msgspec.structs import replace

from cuesearch import Client
from cuesearch_experiment.network.connection import ServiceAddress
from cuesearch_experiment.network.link import ServiceLink
from cuesearch_experiment.network.requests import ask
from cuesearch_experiment.recording import resuming
from cuesearch_experiment.recording.booth import Booth
from cuesearch_experiment.recording.open_session import open_session
from cuesearch_experiment.recording.starting import StartOptions
from cuesearch_experiment.recording.upload import deliver_batches, send_logs
from cuesearch_experiment.simulation.simulated_session import run_simulated
from cuesearch_modeling.data.study import load_study
from cuesearch_modeling.service import stored_session
from cuesearch_modeling.sharing.withdraw import find_participant_files, withdraw_participant
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.session import events
from cuesearch_shared.storage import log
from cuesearch_shared.storage.annotations import AddNote, AddPayment
from cuesearch_shared.storage.transfers import missed_transfer
from cuesearch_shared.wire import messages
from support.logs import simulated_lines, write_log
from support.processes import free_port, serving, wait_until

FULL = load_protocol("cue-costs")[0]
PROTOCOL = replace(FULL, blocks=(replace(FULL.blocks[-1], items=FULL.blocks[-1].items[:24], repeats=1),))
SESSION, WHOLE = simulated_lines(protocol=PROTOCOL, trials=None)
CHOICES = [number for number, line in enumerate(WHOLE) if b'"choice_made"' in line]
# The service has got half of a trial, and the booth has finished that one and two more.
DELIVERED, RECORDED = CHOICES[9] - 1, CHOICES[11] + 2


class Lab:
    """Booth `a` has crashed, ahead of the service."""

    def __init__(self, root, service):
        self.root, self.service, self.said = root, service, []
        self.path = write_log(root / "a", WHOLE[:RECORDED])
        deliver_batches(ServiceAddress(service.address), SESSION, [WHOLE[:DELIVERED]], print)

    def booth(self, name, kind=Booth, *, away=False):
        address = f"127.0.0.1:{free_port()}" if away else self.service.address
        return kind(folder=self.root / name, service=ServiceAddress(address), name=name, say=self.said.append)

    def resume(self, name, *, steps=None, away=False):
        """To the end, or for so many steps."""
        left = iter(range(steps or 10**9))

        class Stopping(Booth):
            def sleep(self, seconds):
                if next(left, None) is None:
                    self.stop.set()

        return run_simulated(self.booth(name, Stopping, away=away), None, "p1", "ttb")

    def send(self, name):
        send_logs(self.root / name, ServiceAddress(self.service.address), self.said.append)

    def session_in(self, name):
        study = load_study(self.root / name)
        (person,) = study.participants
        slots = [trial.slot for trial in person.session.trials]
        assert len(slots) == len(set(slots))
        return log.read_log(person.source).lines, " ".join(study.notes)

    def late(self, name):
        return [path.read_bytes() for path in sorted((self.root / name / "late").glob("*"))]

    def is_consistent(self, *names):
        lines, _ = self.session_in("service")
        assert events.decode(lines[-1]).event.ending == "completed"
        return all(self.session_in(name)[0] == lines for name in (*names, "."))


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """Blind, so that no booth waits for classifications."""
    monkeypatch.setattr(stored_session, "SILENT_SECONDS", 0.0)
    with serving(tmp_path / "service", blind=True) as service:
        yield Lab(tmp_path, service)


@pytest.mark.parametrize("comes_back_with", ["send", "resume"])
def test_late_events_are_kept_and_count_nowhere(lab, comes_back_with):
    done = lab.resume("b")
    assert done.lines[:DELIVERED] == WHOLE[:DELIVERED]
    assert (done.session.booth, len(done.session.trials)) == ("b", done.session.planned_trials)
    assert lab.is_consistent("b")  # with the first booth's folder as the crash left it
    assert "finished trials: 3" in lab.session_in(".")[1]
    for _ in range(2):
        lab.send("a") if comes_back_with == "send" else lab.resume("a")
    assert lab.late("a") == lab.late("service") == [b"".join(WHOLE[:RECORDED])]
    assert lab.is_consistent("a", "b")
    for name in ("a", "service", "."):
        assert lab.session_in(name)[1].count(f"events: {RECORDED - DELIVERED}, finished trials: 3") == 1
    assert any("has gone on at 'b'" in message for message in lab.said)
    (booth,) = lab.service.session_statuses()
    assert (booth.late_events, booth.has_id_clash) == (RECORDED - DELIVERED, False)


def test_a_first_booth_with_nothing_late_only_lets_go(lab):
    lab.send("a")
    lab.resume("b")
    send_logs(lab.path, ServiceAddress(lab.service.address), print)
    send_logs(lab.path, ServiceAddress(lab.service.address), print)
    assert lab.late("a") == lab.late("service") == []
    assert lab.is_consistent("a", "b")
    assert lab.session_in(".")[0][:RECORDED] == WHOLE[:RECORDED]


def test_a_session_can_be_transferred_on_and_back(lab):
    lab.resume("b", steps=20)
    lab.resume("b", steps=20, away=True)
    lab.resume("c", steps=20)
    lab.resume("a")
    for name in "bc":
        lab.send(name)
    assert lab.is_consistent("a", "b", "c")
    assert sorted(lab.late("service")) == sorted([*lab.late("a"), *lab.late("b")])
    assert (len(lab.late("service")), lab.late("c")) == (2, [])


def test_a_booth_that_knows_of_the_transfer_cannot_go_on_without_the_service(lab):
    lab.resume("b", steps=20)
    with pytest.raises(CuesearchError, match="has gone on at 'b'"):  # from the service's folder next door
        lab.resume("a", away=True)
    lab.send("a")
    shutil.move(lab.root / "a", lab.root / "far" / "a")
    with pytest.raises(CuesearchError, match="has gone on at 'b'"):
        run_simulated(
            Booth(folder=lab.root / "far/a", service=lab.booth("a", away=True).service), None, "p1", "ttb"
        )


def test_a_booth_whose_network_comes_back_stops_at_once(lab, monkeypatch):
    held, add = [], ServiceLink.add

    class Cut(Booth):
        steps = iter(range(10**6))

        def sleep(self, seconds):
            if next(self.steps) == 30:
                monkeypatch.setattr(ServiceLink, "add", add)
                wait_until(lambda: lab.service.session_statuses()[0].session.entry_count == RECORDED)
                lab.resume("b")
                wait_until(lambda: held and held[0][0].transferred_to)
                for link, lines in held:
                    add(link, lines)

    monkeypatch.setattr(ServiceLink, "add", lambda link, lines: held.append((link, lines)))
    first = run_simulated(lab.booth("a", Cut), None, "p1", "ttb").session
    assert (first.ended.ending, first.ended.detail) == ("stopped", "taken over by another booth")
    assert lab.late("a") == lab.late("service") != []
    assert lab.is_consistent("a", "b")


def test_a_script_is_told_that_its_session_was_transferred(lab):
    with Client("cue-costs", "s", out=lab.root / "a", service=lab.service.address) as client:
        wait_until(lambda: len(lab.service.session_statuses()) == 2)
        with open_session(lab.booth("b"), None, "s"):
            wait_until(lambda: client._recording.link.transferred_to)
        with pytest.raises(CuesearchError, match="has gone on at 'b'"):
            client.start_trial(client.remaining[0], practice=client.in_practice)


def test_a_session_that_is_running_is_not_taken_away(lab, monkeypatch):
    monkeypatch.setattr(stored_session, "SILENT_SECONDS", 600.0)
    monkeypatch.setattr(resuming, "_PATIENCE_SECONDS", 0.0)
    with pytest.raises(CuesearchError, match="is running at"):
        lab.resume("b")
    move = events.SessionMoved(booth="b", moved_utc="", token="")
    line = events.encode(events.Entry(number=DELIVERED, seconds=0, event=move))
    assert ask(lab.booth("b").service, messages.TakeOver(session=SESSION, line=line), messages.Stored).final
    assert log.find_logs(lab.root / "b") == []


def test_of_two_booths_that_resume_at_once_one_gets_the_session(lab):
    both, outcomes = threading.Barrier(2), []

    def resume(name):
        start = StartOptions(events.SessionKind.SIMULATED, simulated_as="ttb")
        try:
            with open_session(lab.booth(name), None, "p1", start=start, prepare=lambda *_: both.wait(60)):
                outcomes.append("seated")
        except CuesearchError as error:
            outcomes.append(str(error))

    threads = [threading.Thread(target=resume, args=[name]) for name in "bc"]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    refused, accepted = sorted(outcomes)
    assert (accepted, "has just gone on at" in refused) == ("seated", True)
    assert len(log.find_logs(lab.root / "b") + log.find_logs(lab.root / "c")) == 1


def test_a_failure_before_the_start_leaves_the_session_where_it_was(lab):
    with pytest.raises(CuesearchError, match="began with --strategy ttb"):
        run_simulated(lab.booth("b"), None, "p1", "wadd")
    assert lab.resume("a").session.transfer_entry_numbers == []


@pytest.mark.parametrize("order", ["ab", "ba"])
@pytest.mark.parametrize("was_told", [False, True])
def test_a_service_that_lost_its_folder_sorts_the_logs_out_in_any_order(lab, order, was_told):
    lab.resume("b")
    if was_told:
        lab.send("a")
    shutil.rmtree((lab.root / "service").rename(lab.root / "bin"))
    for name in order + order:
        lab.send(name)
    assert lab.late("service") == [b"".join(WHOLE[:RECORDED])]
    assert lab.is_consistent("a", "b")


def test_a_booth_that_does_not_read_move_delivers_its_late_events_and_is_told(lab):
    lab.resume("b")
    message = messages.Deliver(
        session=SESSION, first=DELIVERED, lines=WHOLE[DELIVERED:RECORDED], classified=0
    )
    told = ask(lab.booth("a").service, message, messages.CannotClassify)
    assert "gone on at another booth" in told.reason
    assert lab.late("service") == [b"".join(WHOLE[:RECORDED])]


def test_a_late_log_that_is_damaged_at_either_end_is_made_whole(lab):
    lab.resume("b")
    lab.path.write_bytes(lab.path.read_bytes().replace(WHOLE[20], b"?\n"))
    lab.send("a")
    (path,) = (lab.root / "service" / "late").glob("*")
    path.write_bytes(b"?\n")
    lab.send("a")
    assert path.read_bytes() == b"".join(WHOLE[:RECORDED])
    assert lab.is_consistent("a", "b")


def test_in_a_folder_that_booths_share_nothing_is_late_and_the_name_follows(lab):
    run_simulated(stopped := lab.booth("a"), None, "p1", "ttb")
    stopped.stop.set()
    run_simulated(stopped, [PROTOCOL], "p2", "ttb")
    other = Booth(folder=stopped.folder, service=stopped.service, name="b")
    done = run_simulated(other, None, "p2", "ttb")
    assert (done.session.started.booth, done.session.booth, lab.late("a")) == ("a", "b", [])


def test_two_sessions_with_one_id_are_told_apart(lab):
    other, lines = simulated_lines(protocol=PROTOCOL)
    deliver_batches(ServiceAddress(lab.service.address), other, [lines], print)
    with pytest.raises(CuesearchError, match=f"(?s)2 sessions.*{other[:12]}"):
        lab.resume("b")
    done = run_simulated(lab.booth("b"), None, "p1", "ttb", session=other[:12])
    assert done.session.started.session == other


def test_a_finished_session_is_not_fetched(lab):
    lab.resume("a")
    with pytest.raises(CuesearchError, match="has finished"):
        lab.resume("b")
    assert log.find_logs(lab.root / "b") == []


def test_withdrawing_leaves_nothing_of_the_session(lab):
    lab.service.annotate(SESSION, AddNote("p1 felt unwell"))
    lab.service.annotate(SESSION, AddPayment(""))
    lab.resume("b")
    lab.send("a")
    wait_until(lambda: list((lab.root / "service" / log.CACHE_FOLDER).glob("*")))
    assert len(list(lab.root.glob("*/records/*"))) == 4
    withdraw_participant(find_participant_files(lab.root, "p1"))
    wait_until(lambda: not lab.service.session_statuses())
    left = {path.parent.name for path in lab.root.rglob("*") if path.is_file()}
    assert left == {".locks", "withdrawn"}


@pytest.mark.parametrize(
    ("ours", "theirs", "missed"),
    [([], [], None), ([], [4], 4), ([4], [], None), ([4], [4, 9], 9), ([4, 12], [4, 9], 9), ([4], [9], None)],
)
def test_the_earliest_transfer_decides(ours, theirs, missed):
    assert missed_transfer(ours, theirs) == missed
