"""What the methods say of who took part."""

import pytest
from msgspec.structs import replace

import cuesearch
from cuesearch_modeling.report.prose.sample import describe_participants
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.protocol.schema import Exclusion
from support.commands import invoke
from support.reports import save


@pytest.fixture
def logs(tmp_path):
    rules = Exclusion(min_trials=3, min_accuracy=0.0, max_timeout_share=0.5)
    protocol = replace(load_protocol("german-cities")[0], exclude=rules)
    (folder := tmp_path / "logs").mkdir()
    for name, trials in {"a": 3, "b": 3, "c": 3, "short": 2}.items():
        save(folder, protocol, name, "ttb", trials=trials)
    return folder


def words(logs, **options):
    return " ".join(describe_participants(cuesearch.load(logs, **options)))


@pytest.mark.parametrize(
    ("ages", "sentence"),
    [
        ("20,24,28", "Their ages ranged from 20 to 28 (M = 24.0, SD = 4.0)."),
        ("20,,22", "Their ages ranged from 20 to 22 (M = 21.0, SD = 1.4); for 1, the age is not known."),
        ("under 30,under 30,older", "Their ages were “under 30” (2) and “older” (1)."),
        ("20,-99,22", "[Some values of"),
    ],
)
def test_the_ages_are_those_of_the_people_who_were_analysed(logs, tmp_path, ages, sentence):
    rows = [f"{name},{age}" for name, age in zip("abc", ages.split(","), strict=True)]
    (table := tmp_path / "people.csv").write_text("\n".join(["participant,Age", *rows, "short,70"]))
    assert sentence in words(logs, participants=table)


@pytest.mark.parametrize(
    ("ages", "sentence"),
    [
        ("20,20,,24,999,999", "from 20 to 24 (M = 22.0, SD = 2.8); for 1, the age is not known."),
        ("3,8,3,8,3,8", None),  # of the items
    ],
)
def test_the_ages_may_stand_in_the_rows_of_a_trials_table(tmp_path, ages, sentence):
    rows = [f"{name},1,0,0,1,A,{age}" for name, age in zip("aabbcc", ages.split(","), strict=True)]
    rows = [f"{number},{row}" for number, row in enumerate(rows, 1)]
    (tmp_path / "trials.csv").write_text("\n".join(["trial,participant,a_x,a_y,b_x,b_y,choice,Age", *rows]))
    (tmp_path / "cues.csv").write_text("cue,validity\nx,0.8\ny,0.7")
    text = words(tmp_path, missing=["age=999"])
    assert sentence in text if sentence else "Their age" not in text


def test_rules_that_excluded_nobody_are_named(logs):
    assert (
        "We excluded 1 participant who finished fewer than 3 trials. The rules for exclusion also covered "
        "anyone who made the right choice on less than 0% of the trials, or who ran out of time on more than "
        "50% of the trials. That applied to nobody."
    ) in words(logs)


def test_someone_who_has_withdrawn_counts_once_although_each_folder_marks_it(logs):
    assert "withdrew" not in words(logs)
    for name in ("a", "b"):
        invoke("withdraw", logs.parent, "--participant", name, "--yes")
    assert "We deleted the data of 2 further people who withdrew." in words(logs.parent)
