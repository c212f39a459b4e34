"""A question that was edited in mid-study."""

import pandas as pd
import pytest

import cuesearch
from cuesearch_modeling.data.variables.lookup import find_variable
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.loading.protocol_folder import load_protocol
from support.commands import invoke

SCALE = 'type = "scale"\nlabels = ["low", "high"]'
SINGLE = 'type = "single"\nanswers = ["x", "y"]'
NUMBER = 'type = "number"\nminimum = 0\nmaximum = 24'


def question_toml(keys, when="after", text="Trust?"):
    return f'[[questionnaire]]\nname = "trust"\nwhen = "{when}"\ntext = "{text}"\n{keys}'


@pytest.fixture
def run(tmp_path, write_log):
    """Runs three people on each version of a protocol, and returns the logs and their export."""

    def run(*versions):
        (tmp_path / "cues.csv").write_text("cue,validity\nx,0.9\ny,0.7\n")
        (tmp_path / "items.csv").write_text("a_x,a_y,b_x,b_y,correct\n1,0,0,1,A\n0,0,1,1,B\n")
        for version, text in zip("ab", versions, strict=True):
            (tmp_path / "protocol.toml").write_text(f'format = 2\nname = "study"\n{text}')
            for number in range(3):
                write_log(tmp_path / "logs", load_protocol(tmp_path)[0], f"{version}{number}", seed=number)
        invoke("export", tmp_path / "logs", "--out", tmp_path / "export")
        return tmp_path / "logs", tmp_path / "export"

    return run


def exported(folder, table):
    return pd.read_csv(folder / f"data/description-{table}_data.csv")


@pytest.mark.parametrize(
    ("before", "after", "name", "table"),
    [
        (
            question_toml(SCALE),
            question_toml('type = "scale"\nmaximum = 5\nlabels = ["high", "low"]'),
            "trust",
            "participants",
        ),
        (
            question_toml(SCALE),
            question_toml('type = "scale"\nlabels = ["high", "low"]'),
            "trust",
            "participants",
        ),
        (question_toml(SCALE), question_toml(NUMBER), "trust", "participants"),
        (question_toml(NUMBER), question_toml(NUMBER.replace("24", "1440")), "trust", "participants"),
        (question_toml(SINGLE), question_toml(SINGLE.replace('"y"', '"y", "z"')), "trust", "participants"),
        (
            question_toml('type = "multiple"\nanswers = ["x", "y"]'),
            question_toml('type = "multiple"\nanswers = ["x", "z"]'),
            "trust_x",
            "participants",
        ),
        (
            question_toml(SCALE, "after-each-block"),
            question_toml(NUMBER, "after-each-block"),
            "trust",
            "trials",
        ),
        ("[task]\nconfidence_levels = 7", "[task]\nconfidence_levels = 5", "confidence", "trials"),
    ],
)
def test_versions_are_kept_apart_and_refused_as_one(run, before, after, name, table):
    logs, export = run(before, after)
    for data in (logs, export):
        with pytest.raises(
            CuesearchError, match=rf"kept apart: {name}\.v1 for '.0', .*; {name}\.v2 for '.0'"
        ):
            cuesearch.measures(data, covariates=name)
    rows = exported(export, table)
    assert name not in rows
    answered = [set(rows.dropna(subset=f"{name}.v{number}").participant) for number in (1, 2)]
    assert sorted(map(sorted, answered)) == [["a0", "a1", "a2"], ["b0", "b1", "b2"]]


def test_the_name_serves_where_those_who_count_had_one_version(run, tmp_path):
    logs, export = run(question_toml(SCALE), question_toml(NUMBER))
    (tmp_path / "pilots.csv").write_text("participant,excluded\na0,1\na1,1\na2,1\n")
    for data in (logs, export):
        people = cuesearch.load(data, participants=tmp_path / "pilots.csv").included
        answers = [person.session.responses["trust"] for person in cuesearch.load(logs).participants[3:]]
        assert list(map(find_variable(people, "trust").value_for, people)) == answers


def test_another_wording_or_order_of_answers_is_pooled_with_a_note(run):
    logs, export = run(
        question_toml(SINGLE), question_toml('type = "single"\nanswers = ["y", "x"]', text="Your trust?")
    )
    assert exported(export, "participants").trust.count() == 6
    assert any(
        "'trust' differs between sessions in its wording" in note for note in cuesearch.load(logs).notes
    )
