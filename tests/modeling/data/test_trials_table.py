"""Trials tables from other labs."""

import re

import pandas as pd
import pytest

from cuesearch_modeling.data.read_options import ReadOptions
from cuesearch_modeling.data.study import load_study
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.protocol.schema import Stopping, Weights
from cuesearch_shared.warnings import collect_warnings
from support.commands import invoke

CUES = "cue,validity\nx,0.9\ny,0.6\n"
TRIALS = """participant,trial,condition,a_x,a_y,b_x,b_y,choice,correct,searched,response_seconds
007,2,high,1,0,1,1,B,A,x;y,1.250
007,1,high,1,0,0,1,A,A,x,2.125
7,1,high,0,0,1,1,A,B,,3.000
"""


@pytest.fixture
def read(tmp_path):
    def read(trials=TRIALS, cues=CUES, **options):
        (tmp_path / "trials.csv").write_text(trials, encoding="utf-8")
        (tmp_path / "cues.csv").write_text(cues, encoding="utf-8")
        return load_study(tmp_path, ReadOptions(**options)).participants

    return read


def with_column(name, *cells):
    return "\n".join(f"{line},{cell}" for line, cell in zip(TRIALS.splitlines(), [name, *cells], strict=True))


def test_the_clean_table(read):
    bond, seven = read()
    assert (bond.id, seven.id, bond.condition) == ("007", "7", "high")
    assert [(t.number, t.choice, t.right, t.searched, t.response_seconds) for t in bond.trials] == [
        (1, "A", True, (0,), 2.125),
        (2, "B", False, (0, 1), 1.25),
    ]
    assert seven.trials[0].searched == ()
    assert list(bond.task.cues.discrimination) == pytest.approx([2 / 3, 1])


@pytest.mark.parametrize(
    "variant",
    [
        TRIALS.replace("x;y", "X; y;"),
        TRIALS.replace("B,A,", "b,0,").replace("A,A,", "a,TRUE,").replace("A,B,,", "A,no,,"),
        TRIALS.replace("7,1,high,0", "7,1.0,High,0"),
        TRIALS.replace("x;y", '"x;y"').replace(",", ";").replace(".", ","),
        with_column("excluded", 0, 0, "NA"),
    ],
)
def test_variants_give_the_same_people(read, variant):
    def people(text):
        return [(person.id, person.condition, person.excluded, person.trials) for person in read(text)]

    assert people(variant) == people(TRIALS)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (TRIALS.replace("007,2", "007,1"), "row 3, column trial: participant '007' has trial 1 in row 2 too"),
        (TRIALS.replace("2,high", "2,low"), "row 3, column condition: differs from row 2"),
        (TRIALS.replace("\n7,", "\n,"), "row 4, column participant: this cell is empty"),
        (TRIALS.replace("B,A,", ",A,"), "row 2, column choice: this cell has no value. For a timeout"),
        (TRIALS.replace("B,A,", "2,A,"), "row 2, column choice: '2' is not understood"),
        (TRIALS.replace("x;y", "x y"), "several are joined by semicolons"),
        (TRIALS.replace("searched", "serched"), "Did you mean 'searched'?"),
        (with_column("n_searched", 2, 1, 2), "row 4, column searched: empty, but n_searched is not 0"),
        (with_column("timed_out", 1, 0, 0), "a trial with a choice did not time out"),
        (with_column("predict_mine", "A", 0.5, 2), "row 4, column predict_mine"),
        (TRIALS.partition("\n")[0], "has no trials"),
    ],
)
def test_faults_are_named_by_row_and_column(read, table, words):
    with pytest.raises(CuesearchError, match=re.escape(words)):
        read(table)


def test_clicks_that_nobody_recorded_are_not_blind_choices(read):
    people = read(TRIALS.replace("x;y", "").replace(",x,", ",NA,"))
    assert [person.task.has_clicks for person in people] == [False, False]


def test_a_search_that_the_regime_forbids(read):
    with pytest.raises(CuesearchError, match="row 4, column searched: this search is impossible"):
        read(stopping=Stopping.AFTER_FIRST)


def test_each_participant_may_have_a_set_of_cues(read):
    cues = "cue_set,cue,validity\none,x,0.9\none,y,0.6\ntwo,y,0.8\ntwo,x,0.7\n"
    bond, seven = read(with_column("cue_set", "one", "one", "two"), cues)
    assert (list(bond.task.cues.validity), list(seven.task.cues.validity)) == ([0.9, 0.6], [0.8, 0.7])
    with pytest.raises(CuesearchError, match="row 2, column cue_set"):
        read(TRIALS, cues)


@pytest.mark.parametrize(
    "cues",
    [
        "cue,Importance\nx,3\ny,1\n",
        "cue;importance;weight\nx;0,9;\ny;0,6;\n",
        "cue,importance\nx,90%\ny,60 %\n",
    ],
)
def test_numbers_that_may_be_the_weights_are_not_silently_left_unused(read, cues):
    with pytest.raises(CuesearchError, match=r"row 1, column importance: .*'validity' or 'weight'.*'note'"):
        read(cues=cues)
    assert read(cues=cues, weights=Weights.INFERRED)[0].task.cues.weighting is Weights.INFERRED


@pytest.mark.parametrize(
    "cues",
    ["cue,Note validity\nx,3\ny,1\n", "cue,validity,row\nx,0.9,1\ny,0.6,2\n", "cue,source\nx,2014\ny,ours\n"],
)
def test_remarks_and_numbers_beside_stated_validities_are_ignored(read, cues):
    assert list(read(cues=cues)[0].task.cues.names) == ["x", "y"]


def test_an_import_stops_at_such_numbers_and_a_protocol_warns_of_them(tmp_path):
    (cues := tmp_path / "cues.csv").write_text("cue,importance\nx,3\ny,1\n")
    (items := tmp_path / "items.csv").write_text("item,a_x,a_y,b_x,b_y\ni,1,0,0,1\n")
    (raw := tmp_path / "raw.csv").write_text("participant,trial,item,option,cue,choice\np,1,i,A,x,A\n")
    with pytest.raises(CuesearchError, match=r"cues\.csv, row 1, column importance"):
        invoke("import", "table", raw, "--items", items, "--cues", cues, "--out", tmp_path / "new")
    assert not (tmp_path / "new").exists()
    (tmp_path / "protocol.toml").write_text("[task]\nfeedback = false\n")
    with collect_warnings() as said:
        load_protocol(tmp_path)
    assert any(note.startswith("cues.csv, column importance:") for note in said)


@pytest.mark.parametrize(
    ("heading", "expected"), [("x,y", [None, None]), ("feedback,validities_shown", [1, 1])]
)
def test_an_export_states_feedback_and_shown_validities_only_if_the_table_did(
    tmp_path_factory, heading, expected
):
    folder = tmp_path_factory.mktemp("study")
    (folder / "cues.csv").write_text("cue,validity\nx,.9\ny,.7\n")
    (folder / "trials.csv").write_text(
        f"participant,a_x,a_y,b_x,b_y,choice,correct,{heading}\np,1,0,0,1,A,A,1,1"
    )
    out = tmp_path_factory.mktemp("export") / "dataset"
    invoke("export", folder, "--out", out)
    first = pd.read_csv(out / "data" / "description-trials_data.csv").iloc[0]
    assert [None if pd.isna(cell) else cell for cell in first[["feedback", "validities_shown"]]] == expected
    [person] = load_study(out).participants
    assert person.task.has_feedback
    assert person.task.validities_shown
