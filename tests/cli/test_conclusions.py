"""`fit` marks and counts the best models, and `group` ends in a sentence."""

import re

import pytest

from support.commands import csv_of, invoke

# What a person opens and chooses where the best cue speaks for A, and the other two for B.
HABITS = {"ttb": "x,A", "wadd": "x;y;z,B"}
PEOPLE = {"calm": ["wadd"] * 8 + ["ttb"], "hurried": ["ttb"] * 8}


@pytest.fixture
def study(tmp_path):
    rows = ["participant,condition,excluded,a_x,a_y,a_z,b_x,b_y,b_z,searched,choice"]
    for condition, habits in PEOPLE.items():
        for number, habit in enumerate(habits):
            rows += [f"{condition}{number},{condition},,1,0,0,0,1,1,{HABITS[habit]}"] * 12
            rows += [f"{condition}{number},{condition},,1,1,1,0,0,0,{HABITS[habit][:-1]}A"] * 12
    rows += ["tied,calm,,1,1,1,0,0,0,x,A"] * 24 + ["asleep,calm,slept,1,0,0,0,1,1,x,A"] * 24
    numbers = ["trial", *(index % 24 + 1 for index in range(len(rows) - 1))]
    numbered = [f"{number},{row}" for number, row in zip(numbers, rows, strict=True)]
    (tmp_path / "trials.csv").write_text("\n".join(numbered))
    (tmp_path / "cues.csv").write_text("cue,validity,discrimination\nx,0.9,0.5\ny,0.8,0.5\nz,0.7,0.5\n")
    return tmp_path


def tables(printed):
    """By title, the cells of the heading and of each row that begins a line."""
    found = re.findall(r"^(\S.*)\n\n(.*)\n─.*\n((?:.+\n)*)", printed, re.MULTILINE)
    return {
        title: [re.split(r"\s{2,}", line) for line in [heading, *rows.splitlines()] if line[0] != " "]
        for title, heading, rows in found
    }


def test_fit_marks_each_person_s_best_model_and_counts_those_who_are_included(study):
    printed = tables(invoke("fit", study, "-m", "ttb", "-m", "wadd").stdout)
    marks = {(row[0], row[2]): row[5] for row in printed["Models of the choices"][1:] if len(row) == 7}
    assert marks[("calm0", "wadd")] == marks[("calm8", "ttb")] == marks[("asleep", "ttb")] == "best"
    assert marks[("tied", "ttb")] == marks[("tied", "wadd")] == "tied"
    assert len(marks) == 18 + 2
    assert printed["People for whom each model of the choices is best"] == [
        ["condition", "ttb", "wadd", "tied", "people"],
        ["calm", "1 (1)", "8 (8)", "1", "10"],
        ["hurried", "8 (8)", "0", "0", "8"],
    ]


def test_with_by_the_counts_are_of_each_level(study):
    printed = tables(
        invoke("fit", study, "-m", "ttb", "-m", "wadd", "--blocks-of", 12, "--by", "block").stdout
    )
    counts = printed["People for whom each model of the choices is best"]
    assert [row for row in counts if row[0] == "hurried"] == [
        ["hurried", "1", "8 (8)", "0", "0", "8"],
        ["hurried", "2", "0", "0", "8", "8"],
    ]


@pytest.mark.parametrize("command", ["fit", "group"])
def test_models_of_different_data_share_no_table_and_a_lone_model_has_no_probability(study, command):
    models = ["-m", "ttb", "-m", "stop:first", "-m", "stop:all"]
    printed = tables(invoke(command, study, *models).stdout)
    of_choices, of_stopping = (rows for title, rows in printed.items() if title.startswith("Models of"))
    assert {row[of_choices[0].index("model")] for row in of_choices[1:]} == {"ttb"}
    assert ("probability" in of_choices[0], "probability" in of_stopping[0]) == (False, True)
    assert set(csv_of(command, study, *models).dropna(subset="probability")["model"]) == set(models[1::2])


def test_group_ends_with_the_best_model_and_then_the_difference_between_conditions(study):
    *_, calm, hurried, difference = invoke("group", study, "-m", "wadd", "-m", "ttb+wadd").stdout.splitlines()
    assert calm.startswith("In “calm”, ttb+wadd is the best model of the choices")
    assert "of the people follow ttb+wadd" in hurried
    beta = csv_of("group", study, "-m", "ttb+wadd").set_index("condition")["beta"]
    assert difference.endswith(
        f"lower in “calm” than in “hurried”: {beta['calm']:.0%} against {beta['hurried']:.0%} for the median "
        "person."
    )


def test_group_picks_neither_of_two_models_that_predict_alike(study):
    printed = invoke("group", study, "-m", "ttb", "-m", "ttb-weighted").stdout
    assert "In “hurried”, the data do not decide between ttb and ttb-weighted" in printed
    assert " best " not in printed.partition("parameters\n─")[2]
