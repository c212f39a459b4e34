"""The service's answers to each message, without a socket."""

import errno
import os
import threading
import zlib

import msgspec
import pytest

from cuesearch_modeling.service.request_handler import RequestHandler
from cuesearch_modeling.service.store import SessionStore
from cuesearch_shared import limits
from cuesearch_shared.session import events
from cuesearch_shared.storage.withdrawals import write_withdrawal
from cuesearch_shared.wire import messages
from support.logs import simulated_lines, stored

SESSION, LINES = simulated_lines()


def delivery(first, lines, session=SESSION):
    return messages.Deliver(session=session, first=first, lines=lines, classified=0)


def deliver(store, first, lines, session=SESSION):
    return RequestHandler(store).handle([delivery(first, lines, session)], now=0)[0]


def holds(count, session=SESSION):
    return messages.Stored(session=session, events=count, checksum=zlib.crc32(b"".join(LINES[:count])))


@pytest.fixture
def store(tmp_path):
    store = SessionStore(tmp_path)
    assert deliver(store, 0, LINES[:10]) == holds(10)
    return store


def on_disk(store):
    return list(stored(store.folder).values())


def test_sessions_hold_an_equal_protocol_once_and_also_after_a_restart(store):
    session, lines = simulated_lines(participant="p2", seed=1)
    deliver(store, 0, lines, session)
    for each in (store, SessionStore(store.folder)):
        assert each.sessions[SESSION].session.protocol is each.sessions[session].session.protocol


def test_repeats_and_gaps_change_nothing(store):
    assert (
        deliver(store, 3, LINES[3:8])
        == deliver(store, 12, LINES[12:15])
        == deliver(store, 0, [])
        == holds(10)
    )
    assert deliver(store, 8, LINES[8:]) == holds(len(LINES))
    assert on_disk(store) == [b"".join(LINES)]


@pytest.mark.parametrize(
    ("first", "line", "reason"),
    [
        (5, LINES[5].replace(b'"seconds":', b'"seconds":1'), "differs from"),
        (10, LINES[11], "found event 11 where 10 belongs"),
        (10, LINES[10][:-1], "exactly one line"),
        (10, LINES[10] + LINES[11], "exactly one line"),
        (10, b"\xff\n", "not a cuesearch event"),
        (10, LINES[10].replace(b'"format":3', b'"format":4'), "Upgrade"),
        (10, LINES[10].replace(b'"seconds":', b'"seconds":1'), "checksum"),
        (10, events.encode(events.Entry(number=10, seconds=0, event=events.CueOpened(cue="x"))), "event 10"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_event_is_refused_and_harms_nothing(store, first, line, reason):
    refusal = deliver(store, first, [line])
    assert (refusal.final, reason in refusal.reason) == (True, True), refusal
    assert on_disk(store) == [b"".join(LINES[:10])]
    assert deliver(store, 10, LINES[10:]) == holds(len(LINES))


def test_a_log_cannot_be_filed_under_another_session(store):
    assert "another session" in deliver(store, 0, LINES[:2], session="f" * 32).reason


def test_what_a_full_disk_did_not_take_is_neither_acknowledged_nor_classified(store, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        for refusal in (deliver(store, 10, LINES[10:]), deliver(store, 10, [])):
            assert (refusal.final, "No space left" in refusal.reason) == (False, True)
    assert on_disk(store) == [b"".join(LINES[:10])]
    assert (store.sessions[SESSION].synced_trials, len(store.problems())) == (0, 1)
    assert deliver(store, 10, []) == holds(len(LINES))
    assert (store.sessions[SESSION].synced_trials, store.problems()) == (5, [])


def test_waiting_deliveries_are_synced_together_and_each_reply_is_true_of_its_own_log(store, monkeypatch):
    others = [simulated_lines(participant=f"q{number}") for number in range(3)]
    for session, lines in others:
        deliver(store, 0, lines[:1], session)
    unlucky = store.sessions[SESSION].path.stat()
    all_at_once, fsync = threading.Barrier(4, timeout=30), os.fsync

    def full_for_one(descriptor):
        all_at_once.wait()
        if os.path.samestat(os.fstat(descriptor), unlucky):
            raise OSError(errno.ENOSPC, "No space left on device")
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", full_for_one)
    requests = [delivery(1, lines[1:], session) for session, lines in others]
    *replies, refusal = RequestHandler(store).handle([*requests, delivery(10, LINES[10:])], now=0)
    assert [reply.events for reply in replies] == [len(lines) for _, lines in others]
    assert (refusal.session, refusal.final, len(store.problems())) == (SESSION, False, 1)
    assert sorted(on_disk(store)) == sorted([b"".join(LINES[:10]), *(b"".join(lines) for _, lines in others)])


def test_requests_of_one_session_that_wait_together_are_answered_in_their_order(store):
    fetch = messages.Fetch(session=SESSION, first=10)
    requests = [delivery(10, LINES[10:12]), fetch, delivery(10, LINES[10:15]), delivery(15, [])]
    first, fetched, *later = RequestHandler(store).handle(requests, now=0)
    assert (first, fetched.lines, later) == (holds(12), LINES[10:12], [holds(15), holds(15)])
    assert on_disk(store) == [b"".join(LINES[:15])]


def test_a_damaged_copy_is_named_and_kept_and_the_booths_is_taken_beside_it(store):
    path = store.sessions[SESSION].path
    damaged = path.read_bytes().replace(LINES[4], b"?\n")
    path.write_bytes(damaged)
    restarted = SessionStore(store.folder)
    assert "line 5" in " ".join(restarted.problems())
    assert deliver(restarted, 10, []) == holds(0)
    assert deliver(restarted, 0, LINES) == holds(len(LINES))
    assert sorted(on_disk(restarted), key=len) == [damaged, b"".join(LINES)]


def test_a_withdrawn_participant_is_forgotten_and_refused(store):
    write_withdrawal(store.folder, "p1")
    store.sessions[SESSION].path.unlink()
    store.sweep()
    assert not store.sessions
    assert "withdrawn" in deliver(store, 0, LINES).reason
    assert on_disk(store) == []


@pytest.mark.parametrize("name", ["../../outside", "CON", "a/b\\c:*?", "..", "李", "P1", "p1"])
def test_any_id_is_a_safe_file_of_its_own(store, name):
    session, lines = simulated_lines(participant=name)
    assert deliver(store, 0, lines, session).events == len(lines)
    assert sorted(on_disk(store), key=len) == [b"".join(LINES[:10]), b"".join(lines)]
    assert store.sessions[session].path.name.isascii()


def test_a_replay_never_reaches_the_folder_and_makes_room_for_a_real_session(tmp_path, monkeypatch):
    first = events.decode(LINES[0])
    started = msgspec.structs.replace(first.event, kind=events.SessionKind.REPLAY)
    lines = [events.encode(msgspec.structs.replace(first, event=started)), *LINES[1:]]
    store = SessionStore(tmp_path)
    assert deliver(store, 0, lines).events == len(LINES)
    assert not list(tmp_path.iterdir())
    monkeypatch.setattr(limits, "MAX_SESSIONS", 1)
    session, real = simulated_lines()
    assert deliver(store, 0, real, session).events == len(real)


def test_the_limits_are_refusals(store, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SESSIONS", 1)
    monkeypatch.setattr(limits, "MAX_LOG_BYTES", len(b"".join(LINES[:12])))
    session, lines = simulated_lines()
    assert "limit of 1 sessions" in deliver(store, 0, lines, session).reason
    assert "limit" in deliver(store, 10, LINES[10:]).reason
    assert on_disk(store) == [b"".join(LINES[:12])]
