"""`simulate` and `send` as processes, and what they share with `run`."""

import re
import shlex
import signal
import sys
import threading
from collections import Counter
from contextlib import contextmanager
from itertools import count

import pytest
import zmq

from cuesearch_experiment.network import connection
from cuesearch_experiment.network.connection import ServiceAddress
from cuesearch_experiment.network.link import ServiceLink
from cuesearch_experiment.recording.booth import Booth
from cuesearch_experiment.simulation import participant
from cuesearch_experiment.simulation.simulated_session import run_simulated
from cuesearch_shared.errors import CuesearchError, StorageError
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.protocol.schema import Steering, Stopping
from cuesearch_shared.session.events import Ending
from cuesearch_shared.storage import log
from cuesearch_shared.storage.withdrawals import write_withdrawal
from cuesearch_shared.wire import messages
from cuesearch_shared.wire.lab_key import LabKey
from support.processes import cuesearch, running, service, serving, wait_until

CONDITIONS = '[[conditions]]\nname = "low"\n[[conditions]]\nname = "high"\ncue_cost = 5'


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "Büro's booth"


@pytest.fixture
def simulate(folder, nowhere):
    """The arguments that simulate participant 007."""

    def arguments(*more, address=nowhere, protocol="german-cities"):
        options = ["--strategy", "ttb+wadd", "--seed", 1, "--out", folder, "--service", address]
        return ["simulate", protocol, "--participant", "007", *options, *more]

    return arguments


@pytest.fixture
def server(tmp_path):
    with serving(tmp_path / "service") as running:
        yield running


@contextmanager
def listener(key=None):
    """The address of a socket that completes handshakes and answers nothing."""
    with zmq.Context() as context, context.socket(zmq.ROUTER) as router:
        router.linger = 0
        if key:
            key.secure_service(router)
        yield f"127.0.0.1:{router.bind_to_random_port('tcp://127.0.0.1')}", router


def only_log(folder):
    (path,) = log.find_logs(folder)
    return log.read_log(path)


def copy_of(found, service_folder):
    return (service_folder / log.log_name(found.session.started, service=True)).read_bytes()


def trials_done(folder):
    return len(only_log(folder).session.trials) if log.find_logs(folder) else 0


def clicks(session):
    return [(trial.slot, trial.searched, trial.choice) for trial in session.trials]


def test_without_a_service_the_session_ends_and_its_printed_command_delivers(
    simulate, folder, nowhere, server
):
    """pyzmq 102: exit hung on an absent peer."""
    printed = cuesearch(*simulate()).stderr
    found = only_log(folder)
    assert (found.session.started.participant, found.session.ended.ending) == ("007", Ending.COMPLETED)
    assert f"{len(found.lines)} of {len(found.lines)} events are undelivered" in printed
    command = shlex.split(printed.splitlines()[-1])
    assert command == ["cuesearch", "send", str(found.path), "--service", nowhere]
    assert "1 of 1 logs are undelivered" in cuesearch(*command[1:], succeeds=False).stderr

    (folder / "damaged.jsonl").write_text("{}\n")
    printed = cuesearch("send", folder, "--service", server.address, succeeds=False).stderr
    assert "damaged.jsonl, line 1" in printed
    assert copy_of(found, server.folder) == found.path.read_bytes()


def test_a_late_and_restarted_service_ends_with_the_same_log(study, folder, tmp_path, nowhere):
    """pyzmq 1934: the last messages never arrived."""
    shown, port, allowed = [], nowhere.rpartition(":")[2], threading.Semaphore(0)

    class SteppedBooth(Booth):
        def sleep(self, seconds):
            if seconds == 0.5:  # the step after a choice
                assert allowed.acquire(timeout=120)

    booth = SteppedBooth(folder=folder, service=ServiceAddress(nowhere), show_classification=shown.append)
    options = {"pace_seconds": 1, "seed": 1}
    player = threading.Thread(target=run_simulated, args=(booth, [study(6)], "p", "wadd"), kwargs=options)
    player.start()
    allowed.release(2)
    with serving(tmp_path / "service", port=int(port)):
        wait_until(lambda: len(shown) >= 2)
    allowed.release(2)
    with serving(tmp_path / "service", port=int(port)):
        wait_until(lambda: len(shown) >= 4)
        allowed.release(99)
        player.join()
    assert copy_of(only_log(folder), tmp_path / "service") == only_log(folder).path.read_bytes()
    assert [line.partition(":")[0] for line in shown] == [f"Trial {number}" for number in range(1, 7)]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("how", ["SIGKILL", "SIGTERM", "SIGINT"])
def test_a_session_cut_off_resumes_to_the_same_end(simulate, folder, tmp_path, server, how):
    """PsychoPy 1497: saving relied on shutdown code."""
    with running(tmp_path / "output.txt", *simulate("--pace", 0.2, address=server.address)) as process:
        wait_until(lambda: trials_done(folder) >= 6)
        process.send_signal(getattr(signal, how))
        process.wait(60)
    before = only_log(folder)
    assert (before.session.ended and before.session.ended.ending) == (
        None if how == "SIGKILL" else Ending.STOPPED
    )
    with before.path.open("ab") as file:
        file.write(b'{"format":1,"numb')
    printed = cuesearch(*simulate("--resume", address=server.address)).stdout
    after = only_log(folder)
    assert after.lines[: len(before.lines)] == before.lines
    assert clicks(after.session) == clicks(
        participant.simulate_session(after.session.protocol, "ttb+wadd", 1)
    )
    assert copy_of(after, server.folder) == after.path.read_bytes()
    assert re.findall(r"^Trial (\d+):", printed, re.MULTILINE) == [str(n) for n in range(1, 101)]


def test_a_resumed_booth_knows_its_log_before_the_service_can_answer(study, folder, server, monkeypatch):
    booth = Booth(folder=folder, service=ServiceAddress(server.address))
    run_simulated(booth, [study(3)], "quick", "ttb")
    starting, said = ServiceLink.__init__, []

    def slow_to_return(self, *arguments):
        starting(self, *arguments)
        wait_until(lambda: self.sender.heard_at > 0)

    monkeypatch.setattr(ServiceLink, "__init__", slow_to_return)
    run_simulated(Booth(folder=folder, service=booth.service, say=said.append), None, "quick", "ttb")
    assert "were delivered" in said[-1]


def test_an_adaptive_session_outlives_its_service(study, folder, tmp_path):
    shown = []
    protocol = study(12, board={"stopping": Stopping.AFTER_FIRST}, steering=Steering(adaptive_items=True))
    with service(tmp_path / "service") as server:

        class PatientBooth(Booth):
            def sleep(self, seconds):
                if seconds == 0.5 and server.poll() is None:  # the step after a choice
                    done = next(finished)
                    wait_until(lambda: len(shown) == done)
                    if done == 6:
                        server.kill()
                        server.wait()

        finished, booth = (
            count(1),
            PatientBooth(
                folder=folder, service=ServiceAddress(server.address), show_classification=shown.append
            ),
        )
        live = run_simulated(booth, [protocol], "p", "ttb", seed=1, pace_seconds=1).session
    replayed = only_log(folder).session
    assert clicks(replayed) == clicks(live)
    assert [trial.advised for trial in replayed.trials] == [False] + [True] * 6 + [False] * 5
    assert sorted(trial.slot for trial in replayed.trials) == list(range(12))


def test_an_exception_in_trial_7_leaves_six_whole(study, folder, nowhere, monkeypatch):
    """PsychoPy 1497: saving relied on shutdown code."""
    decide = participant.TrialPlayer.decide
    monkeypatch.setattr(
        participant.TrialPlayer, "decide", lambda *a: 1 / 0 if a[1].number == 7 else decide(*a)
    )
    with pytest.raises(ZeroDivisionError):
        run_simulated(Booth(folder=folder, service=ServiceAddress(nowhere)), [study(9)], "p", "ttb")
    session = only_log(folder).session
    assert (len(session.trials), session.ended.ending) == (6, Ending.FAILED)


@pytest.mark.parametrize("room", [100, 60_000])
def test_a_full_disk_stops_the_session_and_leaves_it_resumable(simulate, folder, room):
    resource = pytest.importorskip("resource")
    limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))}
    assert "Cannot write to" in cuesearch(*simulate("--pace", 0.01), succeeds=False, **limited).stderr
    if room == 100:
        assert log.find_logs(folder) == []
    else:
        assert 0 < trials_done(folder) < 100
        cuesearch(*simulate("--resume"))
        assert trials_done(folder) == 100


def test_nothing_is_sent_before_it_is_synced(study, folder, server, monkeypatch):
    def read_only(path, lines, **_):
        raise StorageError("Read-only file system.")

    monkeypatch.setattr(log, "append_lines", read_only)
    with pytest.raises(StorageError, match="Read-only"):
        run_simulated(Booth(folder=folder, service=ServiceAddress(server.address)), [study()], "p", "ttb")
    assert copy_of(only_log(folder), server.folder).count(b"\n") == 1


def test_a_stalled_disk_and_terminal_do_not_hold_up_the_session(study, folder, server, monkeypatch):
    played, append, play = threading.Event(), log.append_lines, participant.SimulatedParticipant.play
    waits = []

    def playing(self):
        yield from play(self)
        played.set()

    monkeypatch.setattr(participant.SimulatedParticipant, "play", playing)
    monkeypatch.setattr(log, "append_lines", lambda *a, **_: (waits.append(played.wait(20)), append(*a)))
    booth = Booth(
        folder=folder, service=ServiceAddress(server.address), say=lambda _: waits.append(played.wait(20))
    )
    run_simulated(booth, [study()], "stalled", "ttb")
    assert set(waits) == {True}
    assert trials_done(folder) == 6


def test_an_id_is_used_once(study, folder, server):
    said = []
    booth = Booth(folder=folder, service=ServiceAddress(server.address), say=said.append)
    before = run_simulated(booth, [study()], "007", "ttb").path.read_bytes()
    with pytest.raises(CuesearchError, match="--resume"):
        run_simulated(booth, [study()], " 007", "ttb")
    with pytest.raises(CuesearchError, match="no readable session of '7'"):
        run_simulated(booth, None, "7", "ttb")
    (folder / "007-copy.service.jsonl").write_bytes(before)
    assert run_simulated(booth, None, "007", "ttb").path.read_bytes() == before
    assert any("already finished" in message for message in said)
    write_withdrawal(folder, "8")
    with pytest.raises(CuesearchError, match="has withdrawn"):
        run_simulated(booth, [study()], "8", "ttb")


def test_an_open_session_cannot_be_resumed_beside_itself(simulate, folder, tmp_path):
    with running(tmp_path / "output.txt", *simulate("--pace", 60)):
        wait_until(lambda: log.find_logs(folder))
        assert "open in another booth" in cuesearch(*simulate("--resume"), succeeds=False).stderr


def test_conditions_are_balanced_across_booths(study_folder, tmp_path, server):
    protocols, said = load_protocol(study_folder(CONDITIONS, trials=1)), []
    booths = [
        Booth(folder=tmp_path / str(n), service=ServiceAddress(server.address), say=said.append)
        for n in range(8)
    ]
    logs = [run_simulated(booth, protocols, f"c{n}", "ttb", seed=1) for n, booth in enumerate(booths)]
    assert Counter(found.session.protocol.condition for found in logs) == {"low": 4, "high": 4}


def test_without_a_service_conditions_are_balanced_in_the_folder(study_folder, folder, nowhere):
    protocols, said = load_protocol(study_folder(CONDITIONS, trials=1)), []
    booth = Booth(folder=folder, service=ServiceAddress(nowhere), say=said.append)
    logs = [run_simulated(booth, protocols, str(n), "ttb", seed=1) for n in range(2)]
    assert {found.session.protocol.condition for found in logs} == {"low", "high"}
    assert "balanced within" in said[0]


@pytest.mark.parametrize(
    ("ours", "theirs", "words"),
    [
        (None, LabKey.generate(), "needs a lab key"),
        (LabKey.generate(), LabKey.generate(), "does not accept"),
        (LabKey.generate(), None, "does not accept"),
    ],
)
def test_a_wrong_or_missing_key_is_said_and_recording_goes_on(
    study, folder, ours, theirs, words, monkeypatch
):
    monkeypatch.setattr(
        "cuesearch_experiment.network.link._ABSENT_SECONDS", 60
    )  # only the handshake ends the wait
    monkeypatch.setattr(connection, "_RECONNECT_SECONDS", 0.01)
    said = []
    with listener(theirs) as (address, router):
        run_simulated(
            Booth(folder=folder, service=ServiceAddress(address, ours), say=said.append),
            [study()],
            "p",
            "ttb",
        )
        assert not router.poll(0)
    assert sum(words in message for message in said) == 1
    assert trials_done(folder) == 6


@pytest.mark.parametrize("key", [None, LabKey.generate()], ids=["open", "with a key"])
def test_a_services_greeting_tells_whether_it_wants_a_key(key):
    with listener(key) as (address, _):
        assert connection._service_requires_key(address) == (key is not None)


def test_the_right_key_gets_through():
    key, message = LabKey.generate(), messages.Deliver(session="a" * 32, first=0, lines=[], classified=0)
    with listener(key) as (address, router), connection.Connection(ServiceAddress(address, key)) as booth:
        booth.send(message)
        assert router.poll(60_000)
        assert messages.unpack_request(router.recv_multipart()[1]) == message


def test_without_a_key_no_socket_is_opened_to_another_machine(study, folder, monkeypatch):
    said, dialled = [], []
    monkeypatch.setattr(connection.Connection, "_connect", dialled.append)
    run_simulated(
        Booth(folder=folder, service=ServiceAddress("lab.invalid:5757"), say=said.append),
        [study()],
        "p",
        "ttb",
    )
    assert dialled == []
    assert any("needs the lab key" in message for message in said)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--strategy", "tbb"], "Did you mean"),
        (["--service", "*:1"], "not a service address"),
        (["--participant", ""], "cannot be an ID"),
        (["--condition", "low"], "no conditions"),
        (["--gamma", "nan"], "--gamma"),
    ],
)
def test_a_mistake_is_named_before_anything_is_recorded(simulate, folder, options, words):
    assert words in cuesearch(*simulate(*options), succeeds=False).stderr
    assert log.find_logs(folder) == []
