"""Costs, points, delays and hard items confound the measures that they move by themselves, and no others."""

import itertools

import pytest

import cuesearch
from support.commands import invoke
from support.studies.orders import counterbalanced

CUES = "cue,validity\nx,0.9\ny,0.7\n"
ITEMS = "item,a_x,a_y,b_x,b_y,correct\n1,1,0,0,1,A\n2,0,0,1,0,B\n3,1,1,1,0,A\n4,0,0,0,1,A\n"
PROTOCOL = """\
format = 3
[task]
reward = 10
[[within]]
factor = "level"
level = "plain"
[[within]]
factor = "level"
level = "other"
"""
MEASURES = ["earnings", "response_seconds", "accuracy", "n_searched", "depth"]


def confounds(data, measures=MEASURES, **question):
    effects = cuesearch.measures(data, measures=measures, **question).effects
    return effects.set_index("measure")["confounded_with"].dropna().to_dict()


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("cue_cost = 0.1", {"earnings": "the cost of a cue"}),
        ("reward = 20", {"earnings": "the points for a choice"}),
        ("penalty = 5", {"earnings": "the points for a choice"}),
        ("opening_delay_seconds = 1", {"response_seconds": "the delay of an opening"}),
    ],
)
def test_a_rule_confounds_only_what_it_moves_in_logs_and_in_their_export(tmp_path, setting, expected):
    study, logs, export = tmp_path / "study", tmp_path / "logs", tmp_path / "export"
    study.mkdir()
    for name, text in {"protocol.toml": PROTOCOL + setting, "cues.csv": CUES, "items.csv": ITEMS}.items():
        (study / name).write_text(text)
    invoke("simulate", study, "--people", 4, "--out", logs)
    invoke("export", logs, "--out", export)
    assert confounds(logs, within="level") == confounds(export, within="level") == expected


def write_table(folder, **by_level):
    """Write people who always take the option with x. Each keyword has a column's value at both levels."""
    rows = [
        {"participant": person, "level": level, "a_x": 1, "a_y": trial % 2, "b_x": 0, "b_y": 1}
        | {"choice": "A", "correct": "A", "points": person}
        | {column: values[level] for column, values in by_level.items()}
        for person in range(6)
        for level in (0, 1)
        for trial in range(4)
    ]
    counterbalanced(rows).to_csv(folder / "trials.csv", index=False)
    (folder / "cues.csv").write_text(CUES)


def test_costs_that_only_change_places_confound_earnings(tmp_path):
    write_table(tmp_path, cost_x=(1, 3), cost_y=(3, 1))
    assert confounds(tmp_path, ["earnings", "accuracy"], within="level") == {"earnings": "the cost of a cue"}


def test_easier_items_are_not_called_a_change_in_people(tmp_path):
    write_table(tmp_path, correct="BA")
    words = " ".join(
        invoke("measures", tmp_path, "--within", "level", "--measure", "accuracy").stdout.split()
    )
    assert "cannot tell whether people changed in the share of right choices (100% " in words
    assert "differ in the difficulty of the items" in words
    assert "was higher" not in words


@pytest.mark.parametrize(
    ("b_z", "expected"),
    [((0, 1), {"relative_accuracy": "how well the best cue does by itself"}), ((1, 1), {})],
)
def test_items_on_which_the_best_cue_misleads_confound_relative_accuracy(tmp_path, b_z, expected):
    write_table(tmp_path, a_z=(0, 0), b_z=b_z)
    (tmp_path / "cues.csv").write_text(CUES + "z,0.6\n")
    assert confounds(tmp_path, ["relative_accuracy"], within="level") == expected


@pytest.mark.parametrize(("opens_all", "is_confounded"), [(False, True), (True, False)])
def test_items_that_need_more_cues_confound_only_a_rise_in_search_that_they_can_explain(
    tmp_path, opens_all, is_confounded
):
    """At level 1 the best cue ties on half the items, so take-the-best needs 1.5 cues in place of 1."""
    rows = []
    for person, level, trial in itertools.product(range(6), (0, 1), range(8)):
        ties = level == 1 and trial % 2 == 0
        n_opened = 4 if opens_all and level == 1 else 1 + ties
        n_opened += (-1 if n_opened == 4 else 1) * (trial < person % 3 and level == 1)  # a few slips
        values = {f"{side}_{cue}": int(side == "a") for side in "ab" for cue in "wxyz"} | {"b_w": int(ties)}
        searched = ";".join("wxyz"[:n_opened])
        rows.append({"participant": person, "level": level, "choice": "A", "searched": searched} | values)
    counterbalanced(rows).to_csv(tmp_path / "trials.csv", index=False)
    (tmp_path / "cues.csv").write_text("cue,validity\nw,0.9\nx,0.8\ny,0.7\nz,0.6\n")
    expected = {"n_searched": "how many cues it takes to find one that differs"} if is_confounded else {}
    assert confounds(tmp_path, ["n_searched"], within="level") == expected
