"""The sender's answers to each reply. test_booth_commands.py tests the link against a real service."""

import zlib

import pytest

from cuesearch_experiment.network.connection import ServiceAddress
from cuesearch_experiment.network.sender import Sender
from cuesearch_shared.wire import messages
from cuesearch_shared.wire.lab_key import LabKey

SESSION = "a" * 32
LINES = [b"%d\n" % number for number in range(300)]


def stored(events, lines=LINES):
    return messages.Stored(session=SESSION, events=events, checksum=zlib.crc32(b"".join(lines[:events])))


@pytest.fixture
def sender():
    """It has 300 lines, and has asked where the service stands."""
    sender = Sender(SESSION)
    sender.add(LINES)
    assert sender.next_message(0).lines == []
    return sender


def test_batches_go_on_from_where_the_service_stands_even_backwards(sender):
    for events, batch in [(0, LINES[:256]), (256, LINES[256:]), (10, LINES[10:266])]:
        sender.receive(stored(events), 0)
        message = sender.next_message(0)
        assert (message.first, message.lines) == (events, batch)
        assert sender.next_message(0) is None


def test_a_batch_is_repeated_after_a_silence_and_not_for_a_late_answer(sender):
    sender.receive(stored(100), 0)
    batch = sender.next_message(0)
    sender.receive(stored(100), 0.1)
    assert sender.next_message(0.1) is None
    assert sender.next_message(0.5).lines == []
    sender.receive(stored(100), 0.6)
    assert sender.next_message(0.6) == batch


@pytest.mark.parametrize(
    "reply",
    [
        stored(5, LINES[1:]),
        stored(301, [*LINES, b"x\n"]),
        messages.Refused(session=SESSION, reason="No", final=True),
    ],
)
def test_another_log_or_a_final_refusal_ends_the_sending(sender, reply):
    assert "will not take this session" in sender.receive(reply, 0)
    assert (sender.next_message(99), sender.undelivered, sender.is_finished(5)) == (None, 300, True)


def test_a_passing_refusal_is_said_once_and_retried(sender):
    refusal = messages.Refused(session=SESSION, reason="disk full", final=False)
    assert "disk full" in sender.receive(refusal, 0)
    assert sender.receive(refusal, 0.1) is None
    assert sender.next_message(0.5) is not None


def test_classifications_count_only_in_order_and_for_this_session(sender, classified):
    replies = [classified(2), classified(1, session="b" * 32), classified(1), classified(1), classified(2)]
    assert [sender.receive(reply, 0) is not None for reply in replies] == [False, False, True, False, True]
    sender.receive(stored(300), 0)
    assert (sender.next_message(1).classified, sender.is_finished(2), sender.is_finished(3)) == (
        2,
        True,
        False,
    )
    sender.receive(messages.CannotClassify(session=SESSION, reason="why"), 1)
    assert sender.is_finished(3)


@pytest.mark.parametrize(
    ("host", "local"),
    [
        ("127.0.0.1", True),
        ("localhost", True),
        ("[::1]", True),
        ("192.0.2.1", False),
        ("localhost.example", False),
    ],
)
def test_only_loopback_goes_without_a_key(host, local):
    assert ServiceAddress(f"{host}:5757").lacks_key != local
    assert not ServiceAddress(f"{host}:5757", LabKey.generate()).lacks_key
