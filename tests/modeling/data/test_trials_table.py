"""Trials tables from other labs."""

import re

import pytest

from cuesearch_modeling.data.read_options import ReadOptions
from cuesearch_modeling.data.study import load_study
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.protocol.schema import Stopping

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
