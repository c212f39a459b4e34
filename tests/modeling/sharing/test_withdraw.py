"""Withdrawing removes every copy, and only that person's."""

import errno
import shutil
import zipfile
from pathlib import Path

import pytest

from cuesearch_experiment.recording.enrolment import lock_participant
from cuesearch_modeling.data.study import load_study
from cuesearch_modeling.sharing.export.dataset import write_dataset
from cuesearch_modeling.sharing.withdraw import find_participant_files, withdraw_participant
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.files import locks
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.storage.log import CACHE_FOLDER, read_owner
from cuesearch_shared.storage.withdrawals import has_withdrawn
from support.commands import invoke
from support.processes import cuesearch, service


@pytest.fixture
def data(tmp_path, write_log):
    """`007` and `7` in a booth's folder, and in the service's."""
    folder = tmp_path / "data"
    (folder / "service").mkdir(parents=True)
    for name in ("007", "7"):
        path = write_log(folder / "booth", load_protocol("cue-costs")[0], name, trials=2)
        shutil.copy(path, folder / "service" / path.with_suffix(".service.jsonl").name)
    return folder


def logs_in(folder):
    return sorted(path.name.partition("-")[0] for path in folder.rglob("*.jsonl*"))


def test_every_copy_goes_and_the_rest_is_named(data):
    (path,) = (data / "booth").glob("007-*")
    write_dataset(load_study(data), data / "shared")
    (data / "booth" / "renamed.jsonl").write_bytes(path.read_bytes()[:300])
    (data / "booth" / f".{path.name}.new").write_bytes(path.read_bytes()[:900])
    (data / path.name).write_bytes(b"\0" * 99)
    (data / "unknown.jsonl").write_bytes(b"\xff\n")
    said = cuesearch("withdraw", data, "--participant", " 007", input="y\n").stderr
    assert logs_in(data) == ["7", "7", "unknown.jsonl"]
    for words in ["Deleted 5 logs", "unknown.jsonl", f"{data / 'shared'}\n", "backups"]:
        assert words in said
    assert all(has_withdrawn(data / name, "007") for name in ("booth", "service"))
    assert not has_withdrawn(data / "booth", "7")
    assert "Deleted 0 logs" in cuesearch("withdraw", data, "--participant", "007", "--yes").stderr


@pytest.mark.parametrize("answer", ["n\n", ""])
def test_nothing_goes_without_a_yes(data, answer):
    cuesearch("withdraw", data, "--participant", "007", input=answer, succeeds=False)
    assert len(logs_in(data)) == 4
    assert not has_withdrawn(data / "booth", "007")


def test_a_mistyped_id_is_not_recorded_unless_asked(data):
    said = cuesearch("withdraw", data, "--participant", "0007", "--yes", succeeds=False).stderr
    assert "Did you mean '007'?" in said
    assert not has_withdrawn(data, "0007")
    cuesearch("withdraw", data, "--participant", "0007", "--yes", "--without-logs")
    assert has_withdrawn(data / "service", "0007")


def test_an_open_session_is_not_pulled_away(data):
    with lock_participant(data / "booth", "007"):
        said = cuesearch("withdraw", data, "--participant", "007", "--yes", succeeds=False).stderr
    assert "open in a booth" in said
    assert len(logs_in(data)) == 4


def test_a_running_service_and_the_booth_refuse_the_id_afterwards(data, tmp_path):
    elsewhere = shutil.copy(next((data / "booth").glob("007-*")), tmp_path)
    with service(data / "service") as running:
        cuesearch("withdraw", data, "--participant", "007", "--yes")
        sent = cuesearch("send", elsewhere, "--service", running.address, succeeds=False)
        again = ("simulate", "cue-costs", "--participant", "007", "--strategy", "ttb")
        started = cuesearch(*again, "--out", data / "booth", "--service", running.address, succeeds=False)
    assert "withdrawn" in sent.stderr
    assert "withdrawn" in started.stderr
    assert logs_in(data) == ["7", "7"]


def test_of_two_people_with_one_id_only_the_one_who_withdraws_goes(data, tmp_path, write_log):
    (leaver,) = (data / "booth").glob("007-*")
    stayer = write_log(data / "booth", load_protocol("cue-costs")[0], "007", "wadd", seed=2, trials=3)
    session, elsewhere = read_owner(leaver).short_session, shutil.copy(leaver, tmp_path)
    write_dataset(load_study(data), data / "shared")
    asked = cuesearch("withdraw", data, "--participant", "007", input="n\n", succeeds=False).stderr
    assert session in asked.partition("--session")[2]
    for wrong, words in [("", "names no session"), ("12", "names no session"), ("0" * 12, "no log of")]:
        command = ("withdraw", data, "--participant", "007", "--session", wrong, "--yes")
        assert words in cuesearch(*command, succeeds=False).stderr
    with service(data / "service") as running:
        cuesearch("withdraw", data, "--participant", "007", "--session", session.upper(), "--yes")
        refused = cuesearch("send", elsewhere, "--service", running.address, succeeds=False)
        cuesearch("send", stayer, "--service", running.address)
    assert "withdrawn" in refused.stderr
    assert logs_in(data) == ["007", "007", "7", "7"]
    assert not list(data.rglob(f"*{session}*"))
    shutil.copy(elsewhere, data / "booth")
    for source in (data, data / "shared"):
        assert [len(person.trials) for person in load_study(source).participants if person.id != "7"] == [3]
    as_results_name_them = f"007 [{session}]"
    assert (
        "Deleted 1 log" in cuesearch("withdraw", data, "--participant", as_results_name_them, "--yes").stderr
    )
    assert stayer.exists()


def test_what_the_service_caches_while_the_question_is_open_goes_too(data):
    copies = find_participant_files(data, "007")
    (data / "service" / CACHE_FOLDER).mkdir()
    (cached := data / "service" / CACHE_FOLDER / f"{read_owner(copies.logs[0]).session}.classified").touch()
    withdraw_participant(copies)
    assert not cached.exists()


def test_what_is_left_of_an_export_and_a_labs_own_tables_are_named(data):
    write_dataset(load_study(data), data / "shared")
    (data / "shared" / "data" / "description-trials_data.csv").unlink()
    shutil.copy(data / "shared" / "data" / "description-clicks_data.csv", data)
    (data / "participants.csv").write_text("participant,age\n007,30\n")
    (data / "booth" / "participants.csv").write_text("participant,age\n8,30\n")
    remaining = find_participant_files(data, "007").remaining_data()
    assert set(remaining.exports) == {data / "shared", data / "description-clicks_data.csv"}
    assert remaining.tables == [data / "participants.csv"]
    (resaved := data / "description-trials_data.sav").write_bytes(b"$FL2\0")
    assert resaved in find_participant_files(data, "007").remaining_data().exports


def withdraw(folder):
    return invoke("withdraw", folder, "--participant", "007", "--yes").stderr


def test_a_log_is_known_by_its_content_whatever_its_name(data):
    kept = set()
    for path in list((data / "booth").glob("*.jsonl")):
        whole, name = path.read_bytes(), path.name
        names = (f".syncthing.{name}.tmp", f".{name}.Ab3xYz", f"{name}.partial", f"{name}.txt")
        copies = dict.fromkeys([*names, f"notes {len(name)}"], whole)
        copies[f"notepad {len(name)}.txt"] = whole.decode().encode("utf-16")
        copies[f"~syncthing~{name}.tmp"] = bytes(5000) + whole[5000:]  # whose blocks come in any order
        for copy, content in copies.items():
            (data / copy).write_bytes(content)
        kept |= set(copies) if name.startswith("7") else set()
    assert "Deleted 9 logs" in withdraw(data)
    assert {path.name for path in data.iterdir() if path.is_file()} == kept


def test_files_that_also_hold_other_people_are_listed_and_kept(data):
    leaver, stayer = (next((data / "booth").glob(f"{name}-*")).read_bytes() for name in ("007", "7"))
    (data / "joined.txt").write_bytes(leaver + stayer)
    (data / "joined.jsonl").write_bytes(stayer + leaver)
    (data / "ours.jsonl").write_text('{"participant": "007", "age": 30}\n{"participant": "8", "age": 31}\n')
    invoke("pay", data / "booth", "--save", data / "pay list")
    invoke("replay", data / "booth", "--save", data / "replay.csv")
    (data / "panel.csv").write_text("age,code\n30,007\n")
    write_dataset(load_study(data / "booth"), data / "dataset")
    shutil.make_archive(data / "cuesearch-dataset", "zip", data, "dataset")
    shutil.rmtree(data / "dataset")
    shutil.make_archive(data / "backup", "zip", data, "booth")
    for name in ("report.html", "fit.nc", "broken.zip"):
        (data / name).write_bytes(b"PK\x03\x04" if name == "broken.zip" else b"results")
    listed = {path for path in data.iterdir() if path.is_file()}
    (data / "others.csv").write_text("participant,age\n8,007\n")
    (data / "README.txt").write_text("Each participant had 7 minutes.\n")
    with zipfile.ZipFile(data / "stayer.zip", "w") as archive:
        archive.writestr("7.jsonl", stayer)
    said = withdraw(data).partition("Deleted 2 logs")[2].partition("Copies may remain outside")[0]
    assert {Path(line.strip()) for line in said.splitlines() if line.startswith("  ")} == listed
    assert all(path.exists() for path in listed)


def test_an_export_that_is_made_again_is_no_longer_listed(data):
    shutil.rmtree(data / "service")
    withdraw(data)
    write_dataset(load_study(data), data / "dataset")
    shutil.make_archive(data / "cuesearch-dataset", "zip", data, "dataset")
    shutil.rmtree(data / "dataset")
    assert "cuesearch-dataset" not in withdraw(data)


@pytest.mark.parametrize("logs_make_room", [True, False])
def test_on_a_full_disk_the_logs_go_and_the_message_says_what_is_left(data, monkeypatch, logs_make_room):
    def when_there_is_room(operation):
        def attempt(*arguments, **options):
            if not logs_make_room or "007" in logs_in(data):
                raise OSError(errno.ENOSPC, "No space left on device")
            return operation(*arguments, **options)

        return attempt

    monkeypatch.setattr(Path, "mkdir", when_there_is_room(Path.mkdir))
    monkeypatch.setattr(locks, "_acquire_file_lock", when_there_is_room(locks._acquire_file_lock))
    if logs_make_room:
        withdraw(data)
    else:
        with pytest.raises(CuesearchError, match=r"(?s)The logs are deleted.*not recorded.*No space left"):
            withdraw(data)
    assert (logs_in(data), has_withdrawn(data / "booth", "007")) == (["7", "7"], logs_make_room)


def test_a_log_that_cannot_be_deleted_is_said_to_be_there(data, monkeypatch):
    def refuse(path, **_):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr("cuesearch_shared.files.atomic.delete_file", refuse)
    with pytest.raises(CuesearchError, match=r"still there:\n.*007-.*Read-only"):
        withdraw(data)
