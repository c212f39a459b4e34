"""Further columns of the items, the first difference and the verdict as factors, and Payne's measures."""

import math

import pandas as pd
import pytest

import cuesearch
from cuesearch_modeling.data.payne_measures import PAYNE_MEASURES
from cuesearch_modeling.planning.outline import outline_tables
from cuesearch_shared.errors import CuesearchError, InputError
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.warnings import collect_warnings
from support.commands import invoke
from support.reports import report_of

CUES = "cue,validity\nz,0.6\nx,0.9\ny,0.75\n"
# The first difference has the ranks 1, 1, 2, 2, 3 and none. The last three columns are further ones.
ITEMS = """item;correct;a_x;a_y;a_z;b_x;b_y;b_z;Set;Stakes;block
i1;A;1;0;0;0;1;1;hard;0,5;u
i2;A;1;1;0;0;0;1;easy;1,5;u
i3;A;0;1;0;0;0;1;hard;2;v
i4;B;1;0;0;1;1;1;easy;NA;v
i5;B;1;1;0;1;1;1;easy;4;v
i6;A;1;0;1;1;0;1;hard;5;v
"""


def protocol_in(folder, settings="format = 2", items=ITEMS):
    folder.mkdir(exist_ok=True)
    for name, text in {"protocol.toml": settings, "cues.csv": CUES, "items.csv": items}.items():
        (folder / name).write_text(text)
    return load_protocol(folder)[0]


@pytest.fixture(scope="module")
def logs(tmp_path_factory, write_log):
    folder = tmp_path_factory.mktemp("items")
    protocol = protocol_in(folder / "protocol", '[task]\nreveal = "cell"\n[[blocks]]\nrepeats = 6')
    for seed, strategy in enumerate(["ttb", "wadd"] * 3):
        write_log(folder / "logs", protocol, f"p{seed}", strategy, seed=seed)
    return folder / "logs"


def test_further_columns_are_read_as_words_or_numbers_and_change_no_version(tmp_path):
    protocol = protocol_in(tmp_path)
    assert protocol.main_items[0].columns == (("block", "u"), ("set", "hard"), ("stakes", 0.5))
    assert protocol.main_items[3].columns == (("block", "v"), ("set", "easy"))
    without = "\n".join(line.rsplit(";", 3)[0] for line in ITEMS.splitlines())
    assert protocol_in(tmp_path, items=without).version == protocol.version
    assert outline_tables([protocol])["Further columns of the items"].to_numpy().tolist() == [
        ["block", "item_block", "u, v"],
        ["set", "set", "hard, easy"],
        ["stakes", "stakes", "0.5, 1.5, 2, 4, 5"],
    ]


@pytest.mark.parametrize(
    ("cell", "reason"), [("#REF!", "spreadsheet's error"), ("x" * 201, "200 characters")]
)
def test_a_column_that_cannot_be_read_is_named_and_refused_from_format_3_on(tmp_path, cell, reason):
    with collect_warnings() as warnings:
        protocol = protocol_in(tmp_path, items=ITEMS.replace("easy;4", f"{cell};4"))
    (warning,) = (warning for warning in warnings if "items.csv, row 6, column set: " in warning)
    assert reason in warning
    assert [name for name, _ in protocol.main_items[0].columns] == ["block", "stakes"]
    with pytest.raises(InputError, match=f"items.csv, row 6, column set: .*{reason}"):
        protocol_in(tmp_path, "format = 3", ITEMS.replace("easy;4", f"{cell};4"))


@pytest.mark.parametrize(
    ("cell", "value", "words"),
    [("4x", "4x", "only if all are"), ("-99", -99, "empty the cell"), ("-", None, "")],
)
def test_what_would_spoil_a_covariate_is_named_before_the_study_runs(tmp_path, cell, value, words):
    with collect_warnings() as warnings:
        protocol = protocol_in(tmp_path, items=ITEMS.replace("easy;4", f"easy;{cell}"))
    assert [dict(item.columns).get("stakes") for item in protocol.main_items] == [0.5, 1.5, 2, None, value, 5]
    named = [warning for warning in warnings if "row 6, column stakes: " in warning]
    assert [words in warning for warning in named] == ([True] if words else [])


def test_the_export_has_the_columns_and_the_first_difference(logs, tmp_path):
    invoke("export", logs, "--out", tmp_path / "export")
    trials = pd.read_csv(tmp_path / "export" / "data" / "description-trials_data.csv")
    by_item = trials[["item", "set", "stakes", "item_block", "first_difference"]].drop_duplicates()
    assert by_item.fillna(0).sort_values("item").to_numpy().tolist() == [
        ["i1", "hard", 0.5, "u", 1],
        ["i2", "easy", 1.5, "u", 1],
        ["i3", "hard", 2, "v", 2],
        ["i4", "easy", 0, "v", 2],
        ["i5", "easy", 4, "v", 3],
        ["i6", "hard", 5, "v", 0],
    ]
    for question in ({"within": "set"}, {"within": "first_difference"}, {"covariates": "stakes"}):
        logged, read_back = (
            cuesearch.measures(data, measures=list(PAYNE_MEASURES), **question).effects
            for data in (logs, tmp_path / "export")
        )
        pd.testing.assert_frame_equal(logged, read_back)
    means = trials.groupby(["set", "participant"])["seconds_per_opening"].mean().groupby("set").mean()
    effect = cuesearch.measures(logs, within="set", measures="seconds_per_opening").effects["effect"].item()
    assert effect == pytest.approx(means["hard"] - means["easy"])


def test_only_users_of_one_reason_search_further_for_a_later_difference(logs):
    tables = cuesearch.measures(logs, within="first_difference", between="verdict", among="ttb,wadd")
    depth = tables.levels.query("measure == 'n_searched'").set_index(["verdict", "first_difference"])["mean"]
    assert depth["take-the-best"].tolist() == pytest.approx([1, 2, 3], abs=0.45)
    assert depth["weighted additive"].tolist() == pytest.approx([3, 3, 3], abs=0.45)
    assert any(note.startswith("An effect of 'first_difference' compares items") for note in tables.notes)
    assert any("bound to differ in search" in note for note in tables.notes)
    assert not tables.levels["measure"].str.startswith("used_").any()
    with pytest.raises(CuesearchError, match="cannot be compared by it"):
        cuesearch.measures(logs, between="verdict", measures="used")


def test_times_have_no_part_in_the_verdict_that_is_a_factor(tmp_path, write_log):
    protocol = protocol_in(tmp_path / "protocol", '[task]\nreveal = "open"\n[[blocks]]\nrepeats = 12')
    for seed, strategy in enumerate(["ttb", "wadd"] * 3):
        write_log(tmp_path / "logs", protocol, f"p{seed}", strategy, seed=seed)
    study = cuesearch.load(tmp_path / "logs")
    people = cuesearch.measures(study, between="verdict", measures="response_seconds").people
    with_times, without = (cuesearch.classify(study, without=left_out) for left_out in ((), "times"))
    assert people.sort_values("participant")["verdict"].tolist() == without["report_as"].tolist()
    assert with_times["strategy"].tolist() != without["report_as"].tolist()


def test_the_report_compares_verdicts_in_what_people_did_and_not_in_their_strategies(logs, tmp_path):
    text = report_of(logs, tmp_path, within="set", between="verdict", among="ttb,wadd").text
    assert "the variance of time over the cues" in text.lower()
    assert "so those cannot be compared by it" in text
    assert "The items are also described by “item_block” and “stakes”" in text


def test_a_column_with_a_measures_name_describes_the_items_and_leaves_the_measure(tmp_path, write_log):
    protocol = protocol_in(tmp_path / "protocol", items=ITEMS.replace("Stakes", "accuracy"))
    for seed in range(2):
        write_log(tmp_path / "logs", protocol, f"p{seed}", "ttb", seed=seed)
    invoke("export", tmp_path / "logs", "--out", tmp_path / "export")
    trials = pd.read_csv(tmp_path / "export" / "data" / "description-trials_data.csv")
    for data in ("logs", "export"):
        levels = cuesearch.measures(tmp_path / data, covariates="accuracy", measures="accuracy").levels
        assert levels["mean"].item() == pytest.approx(trials.dropna(subset="item_accuracy")["right"].mean())


def test_validities_that_change_rank_as_the_person_experienced_them(tmp_path, write_log):
    write_log(tmp_path / "logs", load_protocol("learning")[0], "p", "ttb", seed=1)
    invoke("export", tmp_path / "logs", "--out", tmp_path / "export")
    trials = pd.read_csv(tmp_path / "export" / "data" / "description-trials_data.csv")[1:]
    experienced = trials.filter(regex="^experienced_")
    cues = [column.removeprefix("experienced_") for column in experienced]
    differs = (
        trials[[f"a_{cue}" for cue in cues]].to_numpy() != trials[[f"b_{cue}" for cue in cues]].to_numpy()
    )
    expected = experienced.rank(axis=1, method="min", ascending=False).where(differs).min(axis=1)
    is_ranked = experienced.nunique(axis=1) > 1
    assert trials["first_difference"].fillna(0).tolist() == expected.where(is_ranked).fillna(0).tolist()


def trial_from_table(folder, cues, header, row):
    (folder / "cues.csv").write_text(cues)
    (folder / "trials.csv").write_text(f"participant,choice,searched,searched_seconds,{header}\np,{row}\n")
    (person,) = cuesearch.load(folder / "trials.csv").participants
    return {name: measure(person.task, person.trials[0]) for name, measure in PAYNE_MEASURES.items()}


def test_paynes_measures_of_a_trial_that_was_worked_by_hand(tmp_path):
    # The expected values are 26, 42 and 16. The second outcome is the most probable.
    header = "weight_x,weight_y,a_x,a_y,b_x,b_y,c_x,c_y"
    row = "A,A:y;B:y;A:x;A:y,1;2;1;4,0.2,0.8,90,10,10,50,0,20"
    assert trial_from_table(tmp_path, "cue,unit\nx,$\ny,$\n", header, row) == pytest.approx(
        {
            "seconds_per_opening": 2,
            "best_cue_time_share": 7 / 8,
            "cue_time_variance": (3 / 8) ** 2,
            "option_time_variance": ((3 / 4) ** 2 + (1 / 4) ** 2) / 3 - 1 / 9,
            "relative_accuracy": (26 - 28) / (42 - 28),
        }
    )


def test_what_a_trial_cannot_show_has_no_value(tmp_path):
    # One duration is not known, and nothing says which cue matters most.
    measures = trial_from_table(tmp_path, "cue\nx\ny\n", "a_x,a_y,b_x,b_y", "A,x;y,1;NA,1,0,0,1")
    assert set(measures.values()) == {None}
    measures = trial_from_table(tmp_path, "cue\nx\ny\n", "a_x,a_y,b_x,b_y", "A,x;y,1;3,1,0,0,1")
    known = {name: value for name, value in measures.items() if value is not None}
    assert known == {"seconds_per_opening": 2, "cue_time_variance": math.pow(1 / 4, 2)}
