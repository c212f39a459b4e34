"""Who counts when a condition is assigned, by the service or within a booth's folder."""

from collections import Counter
from random import Random

import pytest

from cuesearch_experiment.enrolment import claimed, rarest_condition
from cuesearch_modeling.service.store import Store
from cuesearch_shared import events, wire
from cuesearch_shared.events import Ending, Kind
from cuesearch_shared.protocol_folder import load_protocol
from logs import simulated_lines, write_log

PROTOCOLS = FIRST, SECOND = load_protocol("cue-costs")


def session_in(protocol, ending, participant="p"):
    """With no `ending`, the booth was killed or is still at work."""
    session, (start, *_) = simulated_lines(protocol=protocol, trials=1, participant=participant)
    end = [events.Entry(number=1, seconds=0, event=events.SessionEnded(ending=ending))] if ending else []
    return session, [start, *map(events.encode, end)]


def deliver(store, session, lines, now):
    store.handle(wire.Deliver(session=session, first=0, lines=lines, classified=0), now)


def ask(store, session, now):
    conditions = (FIRST.condition, SECOND.condition)
    request = wire.AskCondition(session=session, protocol=FIRST.name, kind="simulated", conditions=conditions)
    return store.handle(request, now).condition


@pytest.mark.parametrize("ending", [Ending.STOPPED, Ending.FAILED, Ending.DECLINED, None])
def test_abandoned_sessions_leave_their_places(tmp_path, ending):
    store = Store(tmp_path)
    for name in "ab":
        deliver(store, *session_in(FIRST, ending, name), now=0)
        write_log(tmp_path / "booth", session_in(FIRST, ending, name)[1])
    assigned = Counter(ask(store, f"{number:032x}", now=60) for number in range(4))
    assert assigned == {FIRST.condition: 2, SECOND.condition: 2}
    write_log(tmp_path / "booth", session_in(SECOND, Ending.COMPLETED)[1])
    assert rarest_condition(tmp_path / "booth", PROTOCOLS, Kind.SIMULATED, Random(0)) is FIRST


def test_sessions_that_are_complete_or_under_way_keep_theirs(tmp_path):
    store, booth = Store(tmp_path), tmp_path / "booth"
    sessions = [(FIRST, Ending.SURE, "a"), (FIRST, Ending.COMPLETED, "b"), (FIRST, None, "at work")]
    for session, lines in (session_in(*each) for each in sessions):
        deliver(store, session, lines, now=59)
        write_log(booth, lines)
    assert {ask(store, f"{number:032x}", now=60) for number in range(3)} == {SECOND.condition}
    for name in "cd":
        write_log(booth, session_in(SECOND, Ending.COMPLETED, name)[1])

    def rarest():
        return {
            rarest_condition(booth, PROTOCOLS, Kind.SIMULATED, Random(seed)).condition for seed in range(5)
        }

    with claimed(booth, "at work"):
        assert rarest() == {SECOND.condition}
    assert rarest() == {FIRST.condition, SECOND.condition}


def test_the_sessions_id_does_not_decide_its_condition_and_asking_twice_changes_nothing(tmp_path):
    answers = set()
    for _ in range(40):
        store = Store(tmp_path)
        answers.add((ask(store, "a" * 32, now=0), ask(store, "a" * 32, now=1)))
    assert answers == {(FIRST.condition,) * 2, (SECOND.condition,) * 2}
