"""What the report, the export and the messages make of the tables of other programs."""

import pandas as pd
import pytest

import cuesearch
from cuesearch_modeling.report.prose.sample import describe_participants
from cuesearch_modeling.report.prose.table_data import describe_counted_cues
from cuesearch_shared.errors import CuesearchError
from support.commands import invoke
from support.reports import left_out, paper, report_of

STATED = "cue,validity,discrimination\nx,0.8,0.5\ny,0.7,0.5"
AGES = "Their ages ranged from 20 to 24 (M = 22.0, SD = 2.8)."


def write(folder, cues=STATED, **columns):
    """Two people with three trials each. The cue x is wrong on the first, and right on the others."""
    items = {"a_x": [0, 1, 1], "b_x": [1, 0, 0], "a_y": [1, 1, 0], "b_y": [0, 0, 0], "trial": [1, 2, 3]}
    rows = pd.concat(pd.DataFrame(items).assign(participant=name) for name in "pq")
    rows.assign(**{"choice": "A", "correct": "A", **columns}).to_csv(folder / "trials.csv", index=False)
    (folder / "cues.csv").write_text(cues)


def test_the_methods_say_that_practice_is_in_the_count(tmp_path):
    write(tmp_path, "cue\nx\ny", training_trial=[1, 0, 0] * 2)
    assert cuesearch.load(tmp_path).participants[0].task.cues.definitions[0].validity == pytest.approx(2 / 3)
    report = report_of(tmp_path, tmp_path)
    assert (
        "The cues' validities and discrimination rates were counted from the trials of the participants "
        "analysed. That count includes the training trials"
    ) in paper(report)
    assert "The choices and clicks of the training trials were not analysed." in report.text


@pytest.mark.parametrize(("cues", "n_sentences"), [(STATED, 0), ("cue,validity\nx,0.8\ny,0.7", 1)])
def test_what_was_stated_is_not_said_to_be_counted(tmp_path, cues, n_sentences):
    write(tmp_path, cues)
    sentences = list(describe_counted_cues(cuesearch.load(tmp_path).participants))
    assert len(sentences) == n_sentences
    assert "validities" not in " ".join(sentences)


@pytest.mark.parametrize("cues", [STATED, "cue,validity\nx,0.8\ny,0.7", "cue\nx\ny"])
def test_an_export_says_what_was_counted_as_its_source_does(tmp_path_factory, cues):
    source, exports = tmp_path_factory.mktemp("study"), tmp_path_factory.mktemp("exports")
    write(source, cues)
    invoke("export", source, "--out", exports / "first")
    invoke("export", exports / "first", "--out", exports / "second")
    original, first, second = (
        list(describe_counted_cues(cuesearch.load(folder).participants))
        for folder in (source, exports / "first", exports / "second")
    )
    assert original == first == second


@pytest.mark.parametrize(
    ("columns", "reason"),
    [({"feedback": 0}, "no trial had feedback"), ({"correct": ""}, "no trial has one (the column")],
)
def test_the_exemplar_model_is_left_out_for_the_true_reason(tmp_path, columns, reason):
    write(tmp_path, **columns)
    assert reason in left_out(report_of(tmp_path, tmp_path))


def test_the_long_questionnaire_of_gorilla_is_recognised(tmp_path):
    write(tmp_path)
    (answers := tmp_path / "gorilla.csv").write_text(
        "participant,Question Key,Response\np,age,20\np,gender,f\nq,age,24\nq,gender,m"
    )
    assert "in short form" in " ".join(cuesearch.load(tmp_path, participants=answers).notes)
    with pytest.raises(CuesearchError, match=r"a row for each answer.*in short form"):
        cuesearch.measures(tmp_path, participants=answers, covariates=["age"])


def test_the_wide_file_of_otree_gives_the_ages(tmp_path):
    write(tmp_path)
    (wide := tmp_path / "wide.csv").write_text("participant,app.1.player.age,app.2.player.age\np,,20\nq,,24")
    assert AGES in describe_participants(cuesearch.load(tmp_path, participants=wide))


def test_an_age_in_the_last_round_reaches_the_methods_and_the_exported_participants(tmp_path):
    write(tmp_path, **{"player.age": ["", "", 20, "", "", 24], "slow": [1, "", "", "", 1, ""]})
    assert AGES in describe_participants(cuesearch.load(tmp_path))
    first, second = tmp_path / "first", tmp_path / "second"
    invoke("export", tmp_path / "trials.csv", "--out", first, "--keep", "player.age", "--keep", "slow")
    invoke("export", first, "--out", second)
    for export in (first, second):
        people = pd.read_csv(export / "data" / "description-participants_data.csv")
        assert list(people["player.age"]) == [20, 24]
        assert "slow" not in people
        assert pd.read_csv(export / "data" / "description-trials_data.csv")["player.age"].count() == 2
