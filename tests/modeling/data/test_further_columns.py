"""Further columns and files of participants, as people save them, become factors and covariates."""

import openpyxl
import pandas as pd
import pytest

import cuesearch
from cuesearch_modeling.data.variables.lookup import (
    Covariate,
    StudyFactor,
    find_covariate,
    find_factor,
    find_variable,
    split_by_levels,
)
from cuesearch_modeling.results import classified
from cuesearch_shared.errors import CuesearchError
from support.commands import csv_of, invoke

IDS = ["007", "008", "P9", "Zoë"]
CLEAN = "participant,age\n007,20.5\n008,31\nP9,25\nZoë,40\n"


def write_trials(folder, columns, rows):
    """Each row starts with its participant."""
    (folder / "cues.csv").write_text("cue,validity,discrimination\nx,.9,.5\ny,.7,.6\n")
    lines = [f"a_x;a_y;b_x;b_y;choice;participant;{columns}"]
    lines += [f"1;0;0;1;{'AAB'[index % 3]};{row}" for index, row in enumerate(rows)]
    (folder / "trials.csv").write_text("\n".join(lines), encoding="utf-8")
    return folder


def with_column(folder, *cells, name="level"):
    return cuesearch.load(write_trials(folder, name, [f"p;{cell}" for cell in cells])).included


@pytest.fixture
def load(tmp_path):
    write_trials(tmp_path, "pressure", [f"{name};{level}" for name in IDS for level in ("high", "low")])

    def load(text):
        (tmp_path / "people.csv").write_text(text, encoding="utf-8")
        return cuesearch.load(tmp_path, participants=tmp_path / "people.csv")

    return load


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["High", "low", " high", "MEDIUM"], ("low", "MEDIUM", "high")),
        (["alcohol", "control", "Alcohol"], ("control", "alcohol")),
        (["10", "2,5", "2", "2,0", "010", "-2"], ("-2", "2", "2.5", "10")),
        (["b10", "b9", "a"], ("a", "b9", "b10")),
        (["post", "pre", "NA", "", ".", "undefined", "null", "DATA_EXPIRED"], ("pre", "post")),
        (["+", "-"], ("+", "-")),
        (["nat", "art"], ("art", "nat")),
        (["-1", "0", "1"], ("-1", "0", "1")),
    ],
)
def test_levels_have_one_spelling_and_an_order_that_no_sorting_of_rows_changes(tmp_path, cells, levels):
    assert find_factor(with_column(tmp_path, *cells), "level").levels == levels
    assert find_factor(with_column(tmp_path, *reversed(cells)), "level").levels == levels


def test_a_name_may_be_typed_in_any_case_and_choose_its_reference(tmp_path):
    people = with_column(tmp_path, "low", "high", "", "low", name="Time Pressure")
    factor = find_factor(people, "time-pressure=HIGH")
    assert (factor.name, factor.levels, factor.within) == ("time-pressure", ("high", "low"), True)
    assert factor.notes == (
        "The factor 'time-pressure' is empty on 1 of the trials, and those are left out.",
    )
    parts = {
        cell: [trial.number for trial in part.trials]
        for cell, part in split_by_levels(people[0], factor).items()
    }
    assert list(parts.items()) == [(("high",), [2]), (("low",), [1, 4])]


@pytest.mark.parametrize(
    ("resolve", "name", "cells", "message"),
    [
        (find_factor, "level", ["a", "A"], "The factor 'level' has only one level, 'a'"),
        (
            find_factor,
            "levle",
            ["a", "b"],
            "No column 'levle'.* Did you mean 'level'.* named: .*level.*trial",
        ),
        (find_factor, "block", ["a", "b"], "--blocks-of"),
        (find_factor, "level=c", ["a", "b"], "has no level 'c'"),
        (find_factor, "level", range(101), "101 levels, and the limit is 100"),
        (find_factor, "level", ["a", "#DIV/0!"], "row 3, column level: '#DIV/0!' is a spreadsheet's error"),
        (find_covariate, "level", ["a", "b"], "has words and no numbers: 'a' and 'b'"),
        (
            find_covariate,
            "level",
            ["3", "4 years"],
            "trials.csv, row 3, column level: '4 years' is not a number",
        ),
        (find_covariate, "level", ["950", "1.250"], "row 3, column level: '1.250' could have decimals"),
        (find_covariate, "level", ["3", "3,0"], "'level' is 3 throughout"),
    ],
)
def test_a_name_that_cannot_be_used_gets_the_reason_and_only_when_it_is_named(
    tmp_path, resolve, name, cells, message
):
    people = with_column(tmp_path, *cells)
    with pytest.raises(CuesearchError, match=message):
        resolve(people, name)


def test_a_name_with_no_role_is_a_covariate_if_it_holds_numbers(tmp_path):
    assert isinstance(find_variable(with_column(tmp_path, 1, 2), "level"), Covariate)
    assert isinstance(find_variable(with_column(tmp_path, "a", "b"), "level"), StudyFactor)


def test_a_persons_value_may_stand_in_their_first_row_alone(tmp_path):
    people = cuesearch.load(write_trials(tmp_path, "age", ["p;20", "p;", "q;", "q;30"])).included
    age = find_covariate(people, "age")
    assert [age.value_for(person, trial) for person in people for trial in person.trials] == [20, 20, 30, 30]
    assert not age.within


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "Demographics\n\n Participant ; AGE \nZOË;40,0\n7;20,5\n8,0;31\np9;25\n",
        CLEAN + "007,20.50\n8,NA\n",
        CLEAN + "dropped out,-99\n,\n",
    ],
)
def test_a_file_of_participants_however_it_was_typed(load, text):
    people = load(text).included
    assert list(map(find_covariate(people, "Age").value_for, people)) == [20.5, 31, 25, 40]


def test_a_workbook_of_participants_whose_dates_matter_only_when_named(load, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["participant", "age", "tested"])
    for name, age in zip([7, 8, "P9", "Zoë"], [20.5, 31, 25, 40], strict=True):
        book.active.append([name, age, pd.Timestamp("2020-01-02")])
    book.save(tmp_path / "people.xlsx")
    people = cuesearch.load(tmp_path, participants=tmp_path / "people.xlsx").included
    assert list(map(find_covariate(people, "age").value_for, people)) == [20.5, 31, 25, 40]
    with pytest.raises(CuesearchError, match="row 2, column tested"):
        find_factor(people, "tested")


@pytest.mark.parametrize("mark", ["", "NA", ".", "n/a", "-", "na", "undefined", "CONSENT_REVOKED", ".a", "?"])
def test_a_covariate_that_is_missing_names_the_people(load, mark):
    people = load(CLEAN.replace("31", mark)).included
    [note] = find_covariate(people, "age").notes
    assert note.startswith("The covariate 'age' is missing for 1 of 4 people: '008'. They are left out")


def test_99_is_a_value_among_scores_and_the_excluded_need_none(load):
    people = load("participant,score,excluded\n007,5,\n008,99,0\nP9,80,\nZoë,,no answer\n").included
    assert list(map(find_covariate(people, "score").value_for, people)) == [5, 99, 80]


def test_people_who_are_in_only_the_file_or_the_data_are_named(load):
    assert load(CLEAN.replace("P9", "P90")).notes == (
        "people.csv has no row for 'P9'.",
        "people.csv has rows of 'P90', who are not in the data.",
    )
    with pytest.raises(CuesearchError, match=r"nobody here is in the data.*'s1'.*'007'"):
        load("participant,age\ns1,20\n")
    with pytest.raises(CuesearchError, match=r"column 'participant'.*--id-column .subject"):
        load("subject,age\n007,20\n")


def test_rows_or_tables_that_disagree_are_refused(load):
    with pytest.raises(CuesearchError, match=r"row 6, column age: differs from row 2 .* '007'"):
        find_covariate(load(CLEAN + "7,21\n").included, "age")
    with pytest.raises(CuesearchError, match="'low' for the participant '007', and 'high' in their trial 1"):
        find_factor(load("participant,pressure\n007,low\n").included, "pressure")


def test_one_row_is_not_given_to_two_people_whose_ids_look_alike(tmp_path):
    write_trials(tmp_path, "x", ["07;1", "007;1", "8;1", "9;1"])
    (tmp_path / "people.csv").write_text("participant,age\n7,20\n8,30\n9,40\n")
    people = cuesearch.load(tmp_path, participants=tmp_path / "people.csv").included
    assert "missing for 2 of 4 people: '07' and '007'" in find_covariate(people, "age").notes[0]


def test_the_table_beside_the_trials_supplies_columns_and_a_named_file_corrects_them(load, tmp_path):
    beside = "participant,age,condition\n7,1,Old\n8,2,old\nP9,3,young\nZoë,4,young\n"
    (tmp_path / "participants.csv").write_text(beside, encoding="utf-8")
    study = load("participant,age\n008,22\n")
    assert list(map(find_covariate(study.included, "age").value_for, study.included)) == [1, 22, 3, 4]
    note = "people.csv and the data differ in the age of '008'. The values in people.csv are used."
    assert note in study.notes
    assert {name: len(people) for name, people in study.groups().items()} == {"old": 2, "young": 2}


@pytest.mark.parametrize(
    ("numbers", "blocks"),
    [
        ([1, 2, 3, 4, 5], "11223"),
        ([0, 1, 2, 3], "1122"),
        ([1, 3, 4, 5, 6], "12233"),
        ([101, 102, 201, 202], "1122"),
    ],
)
def test_blocks_of_so_many_trials(tmp_path, numbers, blocks):
    write_trials(tmp_path, "trial", [f"p;{number}" for number in numbers])
    study = cuesearch.load(tmp_path, blocks_of=2)
    (person,) = study.included
    assert (
        "".join(find_factor([person], "block").value_for(person, trial) for trial in person.trials) == blocks
    )
    assert ("Not every block has 2 trials." in study.notes) == (len(numbers) == 5)


@pytest.mark.parametrize("other", ["pilot;0", "real;1"])
def test_blocks_are_set_by_those_who_count_and_keep_the_gaps_of_one_who_missed_many(tmp_path, other):
    rows = [f"p;{number};real;0" for number in range(1, 7)] + [f"q;{number};real;0" for number in (3, 6)]
    write_trials(tmp_path, "trial;kind;excluded", [*rows, *(f"r;{number};{other}" for number in range(6))])
    people = cuesearch.load(tmp_path, blocks_of=3).participants
    blocks = {person.id: "".join(trial.columns["block"].text for trial in person.trials) for person in people}
    assert blocks == {"p": "111222", "q": "12", "r": "111222"}


def test_trial_numbers_that_run_on_from_person_to_person_give_each_the_same_blocks(tmp_path):
    write_trials(tmp_path, "trial", [f"{'pq'[number // 6]};{number}" for number in range(12)])
    frame = cuesearch.classify(tmp_path, by="block", blocks_of=4)
    assert frame[["block", "trials"]].to_numpy().tolist() == [[1, 4], [2, 2]] * 2


def test_a_level_is_classified_as_if_its_trials_were_all_there_is(tmp_path):
    write_trials(tmp_path, "side;trial", [f"p;{side};{number}" for number, side in enumerate("abbabbabb", 1)])
    in_time = cuesearch.classify(tmp_path, by="block", blocks_of=3)
    alone = cuesearch.classify(cuesearch.load(tmp_path, trials="4-6"))
    pd.testing.assert_frame_equal(in_time.drop(columns="block").iloc[[1]].reset_index(drop=True), alone)
    interleaved = csv_of("classify", tmp_path, "--by", "side")
    assert interleaved.iloc[:, :3].to_numpy().tolist() == [["p", "a", 3], ["p", "b", 6]]
    assert interleaved.used_guessing[0] < interleaved.used_guessing[1]  # only b has choices against the cues
    fits = csv_of("fit", tmp_path, "-m", "ttb", "-m", "ttb+guess", "--by", "side", "--show", "sensitivity")
    assert fits.groupby("side").probability.sum().tolist() == pytest.approx([1, 1])


def test_a_factor_keeps_its_name_where_a_result_has_it_too(tmp_path):
    write_trials(tmp_path, "strategy;condition", ["p;told;1", "p;free;1", "q;told;2"])
    frame = cuesearch.classify(tmp_path, by=["strategy", "condition"])
    assert frame[["strategy", "condition"]].to_numpy().tolist() == [["free", 1], ["told", 1], ["told", 2]]
    assert set(frame.result_strategy) == {"undecided"}
    assert "result_condition" not in frame
    shown = invoke("classify", tmp_path, "--by", "strategy", "--by", "condition")
    assert shown.stdout.split()[:5] == ["participant", "strategy", "condition", "trials", "result_strategy"]
    assert shown.stderr.count("the result strategy is in result_strategy") == 1


def test_workers_give_the_results_of_one_process(load, tmp_path, monkeypatch):
    alone = cuesearch.classify(tmp_path)
    monkeypatch.setattr(classified, "TRIALS_WORTH_WORKERS", 1)
    pd.testing.assert_frame_equal(cuesearch.classify(tmp_path), alone, check_exact=True)
