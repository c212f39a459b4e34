"""Who is in a study, and in which group."""

import pandas as pd
import pytest

import cuesearch
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.storage.withdrawals import has_withdrawn
from support.commands import invoke
from support.logs import simulated_lines, write_log


def write_table(folder, columns, *rows):
    (folder / "cues.csv").write_text("cue,validity,discrimination\nx,.9,.5\ny,.7,.6\n")
    lines = [f"a_x,a_y,b_x,b_y,participant,choice,{columns}", *(f"1,0,0,1,{row}" for row in rows)]
    (folder / "trials.csv").write_text("\n".join(lines))
    return folder


def test_a_withdrawal_holds_for_folders_that_do_not_exist_yet_and_for_logs_that_come_back(tmp_path):
    invoke("withdraw", tmp_path, "--participant", "007", "--without-logs", "--yes")
    assert has_withdrawn(tmp_path / "booth", "007")
    for name in ("007", "008"):
        write_log(tmp_path / "from a stick", simulated_lines(participant=name)[1])
    study = cuesearch.load(tmp_path)
    assert [person.id for person in study.participants] == ["008"]
    assert any("has withdrawn" in note for note in study.notes)


def test_a_stray_log_does_not_hide_a_table(tmp_path):
    write_log(write_table(tmp_path, "trial", "p,A,1") / "old", simulated_lines()[1])
    with pytest.raises(CuesearchError, match="Name the table or the logs"):
        cuesearch.load(tmp_path)


def test_protocols_are_kept_apart_and_their_versions_are_not(tmp_path):
    rows = ["p,A,Experiment 1", "q,A,Experiment 2", "r,A,own 0123abcd", "s,A,own 89abcdef"]
    groups = cuesearch.load(write_table(tmp_path, "protocol", *rows)).groups()
    assert [[person.id for person in people] for people in groups.values()] == [["p"], ["q"], ["r", "s"]]


def test_na_among_clicks_is_refused_unless_the_count_settles_it(tmp_path):
    with pytest.raises(CuesearchError, match="row 3, column searched: 'NA' can mean two things"):
        cuesearch.load(write_table(tmp_path, "searched", "p,A,x", "q,A,NA"))
    study = cuesearch.load(write_table(tmp_path, "searched,n_searched", "p,A,x,1", "p,A,NA,0"))
    assert [trial.searched for trial in study.participants[0].trials] == [(0,), ()]


def test_a_timeout_teaches_nothing(tmp_path):
    (person,) = cuesearch.load(write_table(tmp_path, "timed_out,correct", "p,,1,A", "p,A,0,A")).participants
    assert [trial.feedback for trial in person.trials] == [False, True]


def test_clicks_under_another_name_are_not_lost_without_a_word(tmp_path):
    (note,) = cuesearch.load(write_table(tmp_path, "Clicks,condition", "p,A,x,low")).notes
    assert note.startswith("The table has no column searched. ")
    assert note.endswith("rename it: clicks.")


@pytest.mark.parametrize("text", ["participant\np\n", "participant,Reason\np,fell asleep\n"])
def test_a_list_of_people_that_excludes_nobody_is_refused(tmp_path, text):
    (file := tmp_path / "left_out.csv").write_text(text)
    with pytest.raises(CuesearchError, match="row 1: this table excludes nobody"):
        cuesearch.load(write_table(tmp_path, "searched", "p,A,x", "q,B,y"), participants=file)


def test_a_factor_is_not_taken_for_the_clicks(tmp_path):
    (note,) = cuesearch.load(write_table(tmp_path, "pressure,path,steps", "p,A,high,A:y,1;3;2")).notes
    assert note.endswith("rename it: path, steps.")


def test_only_a_column_that_divides_people_is_offered_as_the_conditions_and_only_unasked(tmp_path):
    rows = [
        f"p{person},A,{'xy'[person % 2]},{20 + person},{trial}" for person in range(4) for trial in (1, 2)
    ]
    data = write_table(tmp_path, "arm,age,rating", *rows)
    assert any(note.endswith("name it with --between: arm.") for note in cuesearch.load(data).notes)
    notes = cuesearch.measures(data, between="arm", measures="rating").notes
    assert not any("no column condition" in note for note in notes)


def test_an_export_keeps_its_warnings_and_takes_exclusions_in_its_table_of_participants(tmp_path):
    write_log(tmp_path / "logs", simulated_lines()[1])
    invoke("export", tmp_path / "logs", "--out", tmp_path / "dataset")
    path = tmp_path / "dataset" / "data" / "description-participants_data.csv"
    pd.read_csv(path).assign(excluded="phone rang").to_csv(path, index=False)
    study = cuesearch.load(tmp_path / "dataset")
    assert (study.participants[0].excluded, study.groups()) == (("unfinished session", "phone rang"), {})
    assert "'p1' did 5 of 100 planned trials." in study.notes


def test_withdrawing_from_the_booths_folder_names_the_services_copy(tmp_path):
    lines = simulated_lines()[1]
    _, remaining = (write_log(tmp_path / side, lines) for side in ("booth", "service"))
    assert str(remaining) in invoke("withdraw", tmp_path / "booth", "--participant", "p1", "--yes").stderr


def test_real_and_simulated_groups_are_never_subtracted(tmp_path):
    rows = ["p,A,low,real", "q,B,high,real", "r,A,low,simulated"]
    differences = cuesearch.group(write_table(tmp_path, "condition,kind", *rows), "ttb").differences
    assert differences[["condition", "minus"]].to_numpy().tolist() == [["high", "low"]]
