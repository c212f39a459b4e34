"""Resuming and sending logs that are too short, damaged or saved by an editor, and a network that drops."""

import socket
import threading
from contextlib import contextmanager, suppress

import pytest

from cuesearch_experiment.network import connection
from cuesearch_experiment.network.connection import ServiceAddress
from cuesearch_experiment.network.requests import ask
from cuesearch_experiment.recording.booth import Booth
from cuesearch_experiment.recording.open_session import open_session
from cuesearch_experiment.recording.starting import StartOptions
from cuesearch_experiment.recording.upload import deliver_batches, send_logs
from cuesearch_experiment.simulation.simulated_session import run_simulated
from cuesearch_modeling.service.service import running_service
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.storage import log
from cuesearch_shared.wire import messages
from cuesearch_shared.wire.lab_key import LabKey
from support.logs import rewritten, simulated_lines, stored, write_log
from support.processes import free_port

PROTOCOL = load_protocol("cue-costs")[0]
DAMAGE = {
    "garbled": lambda lines: [*lines[:50], b"\0\0\0\n", *lines[51:]],
    "missing": lambda lines: lines[:50] + lines[51:],
    "doubled": lambda lines: lines[:51] + lines[50:],
    "joined": lambda lines: [*lines[:50], lines[50][:9], *lines[51:]],
    "renumbered": lambda lines: [*lines[:50], lines[50].replace(b":50,", b":950,"), *lines[51:]],
    "first line": lambda lines: [lines[0][:600] + b"\n", *lines[1:]],
}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Blind, so that no booth waits for classifications."""
    folder = tmp_path_factory.mktemp("mending")
    with running_service(folder, blind=True) as running:
        running.folder, running.address = folder, f"127.0.0.1:{running.port}"
        yield running


class Lab:
    """An unfinished session, long enough for two batches, and its booth."""

    def __init__(self, folder, service):
        self.id, lines = simulated_lines(protocol=PROTOCOL, trials=None)
        self.lines, self.said, self._service = lines[:280], [], service
        self.booth = Booth(folder=folder, service=ServiceAddress(service.address), say=self.said.append)
        self.path = write_log(folder, self.lines)
        self.copy = service.folder / f"{self.path.stem}.service.jsonl"

    def deliver(self, count=None):
        deliver_batches(self.booth.service, self.id, [self.lines[:count]], print)

    def save(self, lines):
        self.path.write_bytes(b"".join(lines))

    def resume(self):
        """Go on to the end, and check that nothing was lost or done twice."""
        done = log.read_log(run_simulated(self.booth, None, "p1", "ttb").path)
        assert done.lines[: len(self.lines)] == self.lines
        assert len(done.session.trials) == done.session.planned_trials
        assert self.copy.read_bytes() == self.path.read_bytes()

    def send(self):
        send_logs(self.booth.folder, self.booth.service, self.said.append)


@pytest.fixture
def lab(tmp_path, service):
    return Lab(tmp_path / "booth", service)


def test_a_short_log_goes_on_from_the_services_copy(lab):
    lab.deliver()
    lab.save(lab.lines[:20])
    lab.send()
    assert "already has all" in lab.said[-1]
    lab.resume()


def test_the_open_session_has_what_was_said_of_the_log_for_a_window_to_show(lab):
    lab.deliver()
    lab.save(lab.lines[:20])
    with open_session(
        lab.booth, None, "p1", start=StartOptions(SessionKind.SIMULATED, simulated_as="ttb")
    ) as opened:
        (note,) = opened.notes
    assert "lacked its last events" in note
    assert note in lab.said


def test_a_short_log_goes_on_from_the_folder_of_a_service_that_is_not_running(lab, tmp_path):
    write_log(tmp_path / "service", lab.lines)
    lab.save(lab.lines[:20])
    lab.resume()


def test_a_service_that_is_ahead_and_cannot_send_its_copy_stops_the_fork(lab, monkeypatch):
    unpack = messages.unpack_request

    def unable_to_fetch(frame):
        if isinstance(request := unpack(frame), messages.Fetch):
            raise messages.WireError("not a cuesearch message")
        return request

    monkeypatch.setattr(messages, "unpack_request", unable_to_fetch)
    lab.deliver()
    lab.save(lab.lines[:20])
    with pytest.raises(CuesearchError, match="beside the log"):
        lab.resume()
    assert log.read_log(lab.path).lines == lab.lines[:20]
    (lab.booth.folder / lab.copy.name).write_bytes(lab.copy.read_bytes())
    lab.resume()


@pytest.mark.parametrize("how", DAMAGE)
@pytest.mark.parametrize("delivered", [60, None])
def test_send_restores_a_damaged_log_and_keeps_the_old_file(lab, how, delivered):
    lab.deliver(delivered)
    lab.save(damaged := DAMAGE[how](lab.lines))
    lab.send()
    assert lab.path.read_bytes() == lab.copy.read_bytes() == b"".join(lab.lines)
    assert lab.path.with_suffix(".jsonl.damaged").read_bytes() == b"".join(damaged)


def test_resuming_restores_a_damaged_log(lab):
    lab.deliver(60)
    lab.save(DAMAGE["garbled"](lab.lines))
    lab.resume()


@pytest.mark.parametrize("copy", ["too short", "forked"])
def test_a_copy_that_would_lose_or_mix_events_restores_nothing(lab, copy):
    lab.deliver(40 if copy == "too short" else None)
    later = [rewritten(line, b'"seconds":', b'"seconds":1') for line in lab.lines[45:]]
    lab.save(damaged := DAMAGE["garbled"](lab.lines[:45] + later))
    with pytest.raises(CuesearchError, match=r"line 51.*\n.*put the service's copy"):
        lab.resume()
    assert list(stored(lab.booth.folder).values()) == [b"".join(damaged)]


@pytest.mark.parametrize("booths_own", [None, bytes(5000) + b"\n"])
def test_the_services_copy_can_be_swapped_in(lab, booths_own):
    lab.path.rename(lab.booth.folder / lab.copy.name)
    if booths_own:
        lab.save([booths_own])
    lab.send()
    assert lab.copy.read_bytes() == b"".join(lab.lines)
    lab.resume()


def test_a_log_saved_by_an_editor_is_the_same_log(lab):
    lab.deliver(60)
    lab.save([b"\xef\xbb\xbf", *(line[:-1] + b"\r\n" for line in lab.lines), b"\r\n", b" \n"])
    assert log.read_log(lab.path).lines == lab.lines
    lab.resume()


def test_an_id_whose_log_is_damaged_or_in_icloud_is_not_given_out_again(lab):
    lab.save([bytes(5000)])
    for _ in range(2):
        with pytest.raises(CuesearchError, match="already has a session"):
            run_simulated(lab.booth, [PROTOCOL], "p1", "ttb")
        if lab.path.exists():
            lab.path.rename(lab.path.with_name(f".{lab.path.name}.icloud"))
    with pytest.raises(CuesearchError, match="is in iCloud"):
        lab.resume()
    with pytest.raises(CuesearchError, match="1 of 1 logs"):
        lab.send()


def test_the_booth_names_an_id_that_looks_alike(lab):
    with pytest.raises(CuesearchError, match="Did you mean 'p1'"):
        run_simulated(lab.booth, None, "P1", "ttb")
    run_simulated(lab.booth, [PROTOCOL], "P1", "ttb")
    assert "already has 'p1'" in lab.said[0]


@contextmanager
def dropping(port, count):
    """An address that drops its first `count` connections, and passes the others on to `port`."""

    def carry(source, target):
        with suppress(OSError), source:
            while data := source.recv(65536):
                target.sendall(data)

    def accept():
        with suppress(OSError):
            for _ in range(count):
                listener.accept()[0].close()
            while ends := (listener.accept()[0], socket.create_connection(("127.0.0.1", port))):
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=carry, args=pair, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"


@pytest.mark.parametrize("key", [None, LabKey.generate()])
def test_dropped_connections_are_tried_again(tmp_path, key):
    said, question = [], messages.AskRoster(session="a" * 32)
    write_log(tmp_path / "booth", simulated_lines()[1])
    with running_service(tmp_path / "service", key=key) as running:
        with dropping(running.port, 4) as address:
            send_logs(tmp_path / "booth", ServiceAddress(address, key), said.append)
        with dropping(running.port, 2) as address:
            assert len(ask(ServiceAddress(address, key), question, messages.Roster).sessions) == 1
    assert stored(tmp_path / "service") == stored(tmp_path / "booth")
    assert not any("lab key" in message for message in said)


def test_a_network_that_drops_every_connection_gets_the_blame(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "_RECONNECT_SECONDS", 0.01)
    said, path = [], write_log(tmp_path, simulated_lines()[1])
    with dropping(free_port(), 10**6) as address, pytest.raises(CuesearchError, match="Check the network"):
        send_logs(path, ServiceAddress(address), said.append)
    assert any("The network drops" in message for message in said)
    assert not any("lab key" in message for message in said)
