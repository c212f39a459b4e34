"""Folders of logs as lab computers leave them."""

import shutil

import pytest

import cuesearch
from cuesearch.cli.commands.share.withdraw import withdraw
from cuesearch_modeling.sharing.export.dataset import write_dataset
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.storage import log
from cuesearch_shared.storage.withdrawals import write_withdrawal
from support.commands import csv_of
from support.logs import rewritten, simulated_lines, write_log


def add(folder, participant):
    return write_log(folder, simulated_lines(participant=participant, trials=1)[1])


def read(folder):
    """The IDs and the notes, which may never hold a path of this machine."""
    study = cuesearch.load(folder)
    notes = "\n".join(study.notes)
    assert str(folder.parent) not in notes
    return [person.id for person in study.participants], notes


@pytest.fixture
def data(tmp_path):
    add(tmp_path / "data" / "booth", "p1")
    return tmp_path / "data"


def test_links_are_followed_once_and_never_upwards(data, tmp_path):
    add(tmp_path / "room 2", "p2")
    add(tmp_path / "another study", "p3")
    for name, target in {"a": "room 2", "b": "room 2", "booth/loop": "data", "up": "", "gone": "x"}.items():
        (data / name).symlink_to(tmp_path / target, target_is_directory=True)
    people, notes = read(data)
    assert people == ["p1", "p2"]
    assert "gone is a broken link" in notes


@pytest.mark.parametrize(
    "location", [".Trash-1000/files", ".Trashes/501", "$RECYCLE.BIN/S-1", "booth/#recycle"]
)
def test_deleted_logs_are_left_out(data, location):
    add(data / location, "p2")
    people, notes = read(data)
    assert people == ["p1"]
    assert f"Left out: the logs in {location}" in notes


def test_a_log_that_is_only_in_icloud_is_named(data):
    (data / "booth" / ".p2-0123456789ab.jsonl.icloud").touch()
    assert "booth/p2-0123456789ab.jsonl is in iCloud" in read(data)[1]


def test_a_damaged_log_is_named_by_its_name_alone(data):
    path = add(data / "booth", "p2")
    path.write_bytes(path.read_bytes() + b"\n?\n")
    people, notes = read(data)
    assert (people, f"cannot be read: {path.name}, line" in notes) == (["p1"], True)


@pytest.mark.parametrize("damage", [lambda whole: whole + b"?\n", lambda whole: bytes(len(whole))])
def test_someone_whose_only_log_is_damaged_has_a_row_in_pay(data, damage):
    path = add(data / "booth", "p2")
    path.write_bytes(damage(path.read_bytes()))
    for source, people in [(data, ["p1", "p2"]), (path, ["p2"])]:
        table = csv_of("pay", source)
        assert (list(table["participant"]), table["ending"].iloc[-1]) == (people, "unreadable")


def test_a_blank_line_is_not_damage(data):
    (path,) = log.find_logs(data)
    shutil.copy(path, data)
    path.write_bytes(path.read_bytes() + b"\n")
    assert read(data)[0] == ["p1"]
    assert "left out" not in read(data)[1].lower()


def test_copies_that_disagree_leave_out_that_session_alone(data):
    lines = simulated_lines(participant="p2")[1]
    write_log(data / "backup", lines[:5])
    write_log(data / "booth", lines)
    edited = rewritten(lines[7], b'"seconds":', b'"seconds":1')
    name = write_log(data / "service", [*lines[:7], edited, *lines[8:]]).name
    people, notes = read(data)
    assert people == ["p1"]
    assert "'p2' is left out" in notes
    assert f"booth/{name}" in notes
    assert f"service/{name}" in notes


@pytest.mark.parametrize("location", ["", "data"])
def test_a_stray_log_does_not_hide_an_export(data, tmp_path, location):
    write_dataset(cuesearch.load(data), tmp_path / "dataset")
    add(tmp_path / "dataset" / location, "stray")
    with pytest.raises(CuesearchError, match=r"Both .*trials_data\.csv and logs such as .*stray"):
        cuesearch.load(tmp_path / "dataset")


def test_a_stray_log_does_not_hide_a_table_for_each_participant(data):
    (data / "cues.csv").write_text("cue,validity,discrimination\nx,.9,.5\ny,.7,.6\n")
    (data / "q.csv").write_text("participant,a_x,a_y,b_x,b_y,choice\nq,1,0,0,1,A\n")
    assert "trials tables beside cues.csv are not" in read(data)[1]


def test_ids_that_look_alike_are_named_in_results_and_by_withdraw(data, capsys):
    twin = add(data / "booth", "P1")
    assert "'P1' and 'p1' look alike" in read(data)[1]
    withdraw("p1", data, yes=True)
    said = capsys.readouterr().err
    assert "The ID 'P1' looks like 'p1'" in said
    assert str(twin) in said
    assert log.find_logs(data) == [twin]


def test_withdrawing_in_the_services_folder_holds_for_the_folder_above(data):
    path = add(data / "booth", "leaver")
    (data / "service").mkdir()
    shutil.copy(path, data / "service")
    withdraw("leaver", data / "service", yes=True)
    people, notes = read(data)
    assert (people, "has withdrawn" in notes, "leaver" in notes) == (["p1"], True, False)


def test_a_withdrawal_that_lists_no_session_holds_for_all_beside_it(data):
    add(data / "booth", "p2")
    (data / "service").mkdir()
    write_withdrawal(data / "service", "p2")
    assert read(data)[0] == ["p1"]


def test_a_withdrawal_does_not_take_the_same_id_out_of_another_study(data):
    add(data / "study 2", "p1")
    withdraw("p1", data / "study 2", yes=True)
    people, notes = read(data)
    assert (people, "withdrawn in study 2" in notes) == (["p1"], True)


def test_an_export_that_is_older_than_a_withdrawal_leaves_the_person_out(data):
    add(data / "booth", "p2")
    write_dataset(cuesearch.load(data), data / "dataset")
    withdraw("p2", data, yes=True)
    people, notes = read(data / "dataset")
    assert (people, "have withdrawn" in notes) == (["p1"], True)


def test_withdraw_reaches_links_bins_placeholders_and_kept_damage(data, tmp_path):
    path = add(tmp_path / "room 2", "p2")
    (data / "linked").symlink_to(path.parent, target_is_directory=True)
    (data / "link.jsonl").symlink_to(shutil.copy(path, tmp_path))
    shutil.copytree(path.parent, data / ".Trash-1000" / "files")
    log.back_up_damaged(path)
    log.back_up_damaged(path)
    (data / f".{path.name}.icloud").touch()
    withdraw("p2", data, yes=True)
    assert [path.name[:2] for path in tmp_path.rglob("*.jsonl*")] == ["p1"]
