"""What the booth window is told, IDs across booths, and the notes and marks beside the logs."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from cuesearch_experiment.desk.roster import SessionRoster
from cuesearch_experiment.network.connection import ServiceAddress
from cuesearch_experiment.recording.booth import Booth
from cuesearch_experiment.recording.open_session import open_session
from cuesearch_experiment.recording.starting import IdInUseError
from cuesearch_experiment.recording.upload import send_logs
from cuesearch_modeling.service import stored_session
from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.session import events
from cuesearch_shared.storage import annotations, log
from cuesearch_shared.storage.annotations import AddNote, AddPayment, TakeBack, read_session_annotations
from cuesearch_shared.storage.withdrawals import write_withdrawal
from shared.storage import test_versions
from support.logs import rewritten, write_log
from support.processes import free_port, serving, wait_until

PROTOCOLS = load_protocol("cue-costs")


@pytest.fixture
def service(tmp_path, monkeypatch):
    monkeypatch.setattr(stored_session, "SILENT_SECONDS", 0.0)
    with serving(tmp_path / "service") as running:
        yield running


@pytest.fixture
def booths(tmp_path, service):
    return [
        Booth(folder=tmp_path / name, service=ServiceAddress(service.address), name=name) for name in "ab"
    ]


def away(booth):
    return replace(booth, service=ServiceAddress(f"127.0.0.1:{free_port()}"))


def sit(booth, participant, ending=events.Ending.COMPLETED, protocols=PROTOCOLS, **options):
    with open_session(booth, protocols, participant, **options) as opened:
        if ending:
            event = events.SessionEnded(ending=ending)
            opened.recording.recorder.record(
                events.Entry(number=opened.log.session.entry_count, seconds=0, event=event)
            )
    return opened.log.session.started.session


def synced(roster):
    roster.refresh()
    roster.catch_up()
    return roster.refresh()


def test_an_id_of_another_booth_or_a_withdrawn_one_is_refused_before_anything_opens(booths, service):
    sit(booths[0], "007")
    with pytest.raises(IdInUseError, match="already has a session, at 'a'") as refusal:
        sit(booths[1], "007", prepare=lambda *_: 1 / 0)
    assert "--resume" not in refusal.value.fact
    said = []
    sit(replace(booths[0], folder=booths[0].folder / "c", say=said.append), "7")
    assert "already has '007'" in said[0]
    write_withdrawal(service.folder, "008")
    with pytest.raises(CuesearchError, match="has withdrawn"):
        sit(booths[1], "008")
    assert log.find_logs(booths[1].folder) == []


def test_of_booths_that_ask_for_one_id_at_once_one_gets_it(booths, tmp_path):
    together = threading.Barrier(6)

    def start(number):
        booth = replace(booths[0], folder=tmp_path / str(number))
        return sit(booth, "007", prepare=lambda *_: together.wait(60))

    with ThreadPoolExecutor(6) as pool:
        failures = [each.exception() for each in [pool.submit(start, number) for number in range(6)]]
    assert sorted(type(failure).__name__ for failure in failures) == ["IdInUseError"] * 5 + ["NoneType"]
    assert len(log.find_logs(tmp_path)) == 2


def test_the_next_id_follows_the_last_and_passes_over_those_in_use(booths, service):
    first, second = (SessionRoster(booth, PROTOCOLS) for booth in booths)
    assert (first.refresh().next_id, first.refresh().next_pilot_id) == ("001", "pilot-1")
    sit(booths[0], "P08b")
    sit(booths[0], "test 5", pilot=True)
    assert first.refresh().next_id == second.refresh().next_id == "P09b"
    assert (second.refresh().ids, second.refresh().next_pilot_id) == ({"P08b", "test 5"}, "test 6")
    sit(booths[1], "p09B")
    write_withdrawal(service.folder, "P10b")
    wait_until(lambda: first.refresh().next_id == "P11b")


def test_the_list_has_what_can_be_resumed_here_or_from_elsewhere(booths):
    a, b = booths
    sit(a, "done")
    sit(a, "stopped", events.Ending.STOPPED)
    sit(b, "crashed", None)
    sit(b, "other study", None, load_protocol("german-cities"))
    view = SessionRoster(a, PROTOCOLS).refresh()
    assert {(e.participant, e.booth, e.is_here) for e in view.resumable} == {
        ("stopped", "a", True),
        ("crashed", "b", False),
    }
    assert {each.participant for each in view.finished} == {"done", "stopped"}
    assert not any(protocol.condition in repr(view) for protocol in PROTOCOLS)
    alone = SessionRoster(away(a), PROTOCOLS).refresh()
    assert (view.service_reached, alone.service_reached, [e.participant for e in alone.resumable]) == (
        True,
        False,
        ["stopped"],
    )


def test_a_missing_key_is_named(booths):
    view = SessionRoster(replace(booths[0], service=ServiceAddress("lab.invalid:1")), PROTOCOLS).refresh()
    assert (view.service_reached, "needs the lab key" in view.connection_problem) == (False, True)


def test_what_was_done_while_the_service_was_away_reaches_it_unasked(booths, service):
    booth = booths[0]
    session = sit(away(booth), "007")
    sit(away(booth), "last year", protocols=load_protocol("german-cities"))
    offline = SessionRoster(away(booth), PROTOCOLS)
    offline.annotate(session, AddPayment("12.50 EUR"))
    with pytest.raises(CuesearchError, match="have just changed"):  # the same request again
        offline.annotate(session, AddPayment("12.50 EUR"))
    roster = SessionRoster(booth, PROTOCOLS)
    assert roster.refresh().undelivered == 1
    synced(roster)
    assert synced(roster).undelivered == 0
    (held,) = service.session_statuses()
    assert [(mark.text, mark.by) for mark in held.annotations.payments] == [("12.50 EUR", "a")]
    for folder in (booth.folder, service.folder, booth.folder.parent):
        assert read_session_annotations(folder, []) == {session: held.annotations}


def test_the_window_hands_in_late_events_and_lists_the_session_as_elsewhere(booths, service):
    a, b = booths
    sit(a, "007", None)
    sit(away(a), "007", events.Ending.STOPPED, None)
    sit(b, "007", None, None)
    view = synced(SessionRoster(a, PROTOCOLS))
    assert [(each.booth, each.is_here) for each in view.resumable] == [("b", False)]
    assert (view.finished, view.undelivered, "kept apart" in view.notices[0]) == ((), 0, True)
    assert service.session_statuses()[0].late_events == 1


def test_a_log_that_the_service_refuses_is_named(booths, service):
    sit(booths[0], "007", None)
    (path,) = log.find_logs(booths[0].folder)
    before = path.read_bytes()
    sit(booths[0], "007", events.Ending.STOPPED, None)
    end = events.Entry(number=1, seconds=0, event=events.SessionEnded(ending=events.Ending.FAILED))
    path.write_bytes(before + events.encode(end))
    view = synced(SessionRoster(booths[0], PROTOCOLS))
    assert (view.undelivered, "does not take" in view.notices[0]) == (1, True)


def test_marks_go_both_ways_and_keep_their_order_when_the_clock_is_wrong(booths, service, monkeypatch):
    session, roster = sit(booths[0], "007"), SessionRoster(booths[0], PROTOCOLS)
    service.annotate(session, AddPayment("5.00 EUR"))
    service.annotate(session, AddNote("looks like a guesser"))
    (finished,) = synced(roster).finished
    (mark,) = finished.annotations.payments
    assert (mark.by, finished.annotations.notes) == ("monitor", ())

    class Behind(annotations.datetime):
        @classmethod
        def now(cls, zone):
            return cls(2001, 1, 1, tzinfo=zone)

    monkeypatch.setattr(annotations, "datetime", Behind)
    roster.annotate(session, TakeBack(mark.id))
    synced(roster)
    assert service.session_statuses()[0].annotations.payments == ()
    roster.annotate(session, AddPayment("5.00 EUR"))
    service.annotate(session, AddPayment("5.00 EUR"))
    send_logs(booths[0].folder, booths[0].service, print)
    assert service.session_statuses()[0].annotations.paid_twice


def test_annotations_outlast_a_restart_or_deletion_and_a_damaged_one_is_named(booths, service, tmp_path):
    session = sit(booths[0], "007")
    service.annotate(session, AddNote("first"))
    service.annotate(session, AddNote("second"))
    with pytest.raises(CuesearchError, match="at most 2,000 characters"):
        service.annotate(session, AddNote("x" * (limits.MAX_NOTE_CHARACTERS + 1)))
    shutil.rmtree(service.folder / "records")
    wait_until(lambda: len(list(service.folder.glob("records/[!.]*"))) == 2)
    shutil.copytree(service.folder, tmp_path / "again", ignore=shutil.ignore_patterns(".locks"))
    (tmp_path / "again" / "records" / f"{session[:12]}-{'0' * 32}.json").write_bytes(b"{")
    with serving(tmp_path / "again") as again:
        assert [note.text for note in again.session_statuses()[0].annotations.notes] == ["first", "second"]
        assert "damaged note" in again.problems()[0]
        next((tmp_path / "again" / "records").glob("*-00000000*")).unlink()
        wait_until(lambda: not again.problems())


@pytest.mark.parametrize(("trials_at_b", "trials_paid"), [(2, 10), (3, None)])
def test_both_desks_pay_by_the_version_that_counts_or_not_at_all(booths, service, trials_at_b, trials_paid):
    """Booth a lost its network after 2 trials and finished all 10. Booth b resumed, and stopped."""
    logs = [test_versions.WHOLE, test_versions.resumed(trials_at_b)]
    for booth, lines in reversed(list(zip(booths, logs, strict=True))):
        write_log(booth.folder, [rewritten(lines[0], b'"kind":"simulated"', b'"kind":"real"'), *lines[1:]])
        send_logs(booth.folder, booth.service, print)
    for booth in booths:
        view = synced(SessionRoster(booth, [test_versions.PROTOCOL]))
        paths = {each.path for each in (*view.finished, *view.resumable)} - {None}
        if trials_paid:
            assert ([len(log.read_log(path).session.trials) for path in paths], view.resumable) == ([10], ())
        else:
            assert (paths, "two logs that disagree" in view.notices[0]) == (set(), True)
