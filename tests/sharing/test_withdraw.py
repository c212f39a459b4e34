"""Withdrawing removes every copy, and only that person's."""

import shutil

import pytest

from cuesearch_experiment.enrolment import claimed
from cuesearch_modeling.data.study import load_study
from cuesearch_modeling.sharing.dataset import write_dataset
from cuesearch_modeling.sharing.withdraw import find_copies, remove
from cuesearch_shared.log import CACHE_FOLDER, read_owner
from cuesearch_shared.protocol_folder import load_protocol
from cuesearch_shared.withdrawals import has_withdrawn
from processes import cuesearch, service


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
    with claimed(data / "booth", "007"):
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
        assert [len(each.trials) for each in load_study(source).participants if each.id != "7"] == [3]
    as_results_name_them = f"007 [{session}]"
    assert (
        "Deleted 1 log" in cuesearch("withdraw", data, "--participant", as_results_name_them, "--yes").stderr
    )
    assert stayer.exists()


def test_what_the_service_caches_while_the_question_is_open_goes_too(data):
    copies = find_copies(data, "007")
    (data / "service" / CACHE_FOLDER).mkdir()
    (cached := data / "service" / CACHE_FOLDER / f"{read_owner(copies.logs[0]).session}.classified").touch()
    remove(copies)
    assert not cached.exists()


def test_what_is_left_of_an_export_and_a_labs_own_tables_are_named(data):
    write_dataset(load_study(data), data / "shared")
    (data / "shared" / "data" / "description-trials_data.csv").unlink()
    shutil.copy(data / "shared" / "data" / "description-clicks_data.csv", data)
    (data / "participants.csv").write_text("participant,age\n007,30\n")
    (data / "booth" / "participants.csv").write_text("participant,age\n8,30\n")
    copies = find_copies(data, "007")
    assert set(copies.exports) == {data / "shared", data / "description-clicks_data.csv"}
    assert copies.tables == [data / "participants.csv"]
    (resaved := data / "description-trials_data.sav").write_bytes(b"$FL2\0")
    assert resaved in find_copies(data, "007").exports
