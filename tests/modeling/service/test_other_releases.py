"""What the service says to a booth that runs another release of cuesearch."""

from pathlib import Path

import msgspec
import pytest
import zmq

from cuesearch_modeling.service.service import running_service
from cuesearch_shared.storage.log import read_log
from support.logs import stored

FORMAT_1 = read_log(Path(__file__).parents[2] / "formats" / "format_1_unfinished.jsonl")
SESSION = FORMAT_1.session.started.session
ASK_CONDITION = {"type": "ask_condition", "protocol": "p", "kind": "real", "conditions": ["a", "b"]}


@pytest.fixture
def exchange(tmp_path):
    """Sends a hand-made frame to a running service, and returns the first reply as a dictionary."""
    with running_service(tmp_path) as service, zmq.Context() as context, context.socket(zmq.DEALER) as booth:
        booth.linger, booth.rcvtimeo = 0, 30_000
        booth.connect(f"tcp://127.0.0.1:{service.port}")

        def send(fields):
            booth.send(msgspec.msgpack.encode({"wire": 1, "session": SESSION, **fields}))
            return msgspec.msgpack.decode(booth.recv())

        yield send


def test_an_unknown_message_is_refused_with_the_advice_to_upgrade(exchange):
    reply = exchange(ASK_CONDITION)
    assert (reply["type"], reply["final"], reply["session"]) == ("refused", True, "0" * 32)
    assert "'ask_condition'" in reply["reason"]
    assert "upgrade" in reply["reason"]


def test_a_booth_whose_message_was_refused_can_still_deliver_its_log(exchange, tmp_path):
    exchange(ASK_CONDITION)
    reply = exchange({"type": "deliver", "first": 0, "lines": FORMAT_1.lines, "classified": 0})
    assert (reply["type"], reply["events"]) == ("stored", len(FORMAT_1.lines))
    assert list(stored(tmp_path).values()) == [b"".join(FORMAT_1.lines)]
