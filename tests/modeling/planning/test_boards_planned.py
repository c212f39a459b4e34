"""`check` and `design` for preference tasks, cell boards and more options."""

import csv
from collections import Counter

import pytest
from PIL import Image
from typer.testing import CliRunner

from cuesearch.cli.main import app
from cuesearch_modeling.planning.check import check_protocol
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.loading.cue_tables.cue_table import cue_statistics
from cuesearch_shared.loading.protocol_folder import load_protocol

CUES = "cue,weight,cutoff\nx,2,5\ny,1,5\n"
# Lexicographic: A. Weighted sum: C. Only B passes both cutoffs.
ITEMS = "a_x,a_y,b_x,b_y,c_x,c_y\n10,0,5,5,9,4\n0,10,0,10,0,10\n"


def run(*words):
    done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0, done.output


def checked(folder, task='reveal = "cell"', cues=CUES, items=ITEMS):
    for name, text in {"protocol.toml": f"[task]\n{task}", "cues.csv": cues, "items.csv": items}.items():
        (folder / name).write_text(text, encoding="utf-8")
    return check_protocol(load_protocol(folder)[0])


def test_every_option_counts_and_cutoff_strategies_need_cells(tmp_path):
    found = checked(tmp_path)
    apart = found.strategies.set_index("strategy")
    assert apart.loc["ttb", ["wadd", "eba", "guess"]].tolist() == ["1", "1", "0.7"]
    assert {"satisficing", "good-enough"} < set(apart.index)
    assert ("validity" in found.cues, found.cues["cutoff"].tolist()) == (False, ["5", "5"])
    assert found.notes == ["Left out, since the task has no validities: ttb-d, ttb-weighted."]
    assert checked(tmp_path, 'reveal = "row"').strategies["strategy"].tolist() == [
        "ttb",
        "tally",
        "wadd",
        "guess",
    ]


@pytest.mark.parametrize(("task", "words"), [("", "only inferred"), ("importance_levels = 5", "ratings")])
def test_weights_that_are_not_known_yet_predict_nothing(tmp_path, task, words):
    found = checked(tmp_path, task, cues="cue\nx\ny\n")
    assert found.strategies["strategy"].tolist() == ["tally", "guess"]
    assert words in found.notes[0]


def test_boards_that_defeat_a_strategy_are_warned_of(tmp_path):
    assert "nobody can open all 6 boxes" in str(
        checked(tmp_path, 'reveal = "cell"\nmax_openings = 5').warnings
    )
    assert "Every option passes the cutoff of 'y'" in str(
        checked(tmp_path, cues=CUES.replace("1,5", "1,0")).warnings
    )
    tied = checked(tmp_path, 'stopping = "forced"', items=ITEMS.replace("9,4", "10,4"))
    assert "On 1 trials forced stopping" in str(tied.warnings)


def test_a_copy_of_a_study_has_its_pictures(tmp_path):
    (tmp_path / "old" / "photos").mkdir(parents=True)
    Image.new("RGB", (4, 4)).save(tmp_path / "old" / "photos" / "x.png")
    checked(tmp_path / "old", cues="cue,picture\nx,photos/x.png\ny,\n")
    run("new", tmp_path / "copy", "--from", tmp_path / "old")
    assert len(load_protocol(tmp_path / "copy")[0].pictures) == 1


def designed(folder, cues, options):
    (folder / "protocol.toml").write_text("format = 1")
    (folder / "cues.csv").write_text(cues)
    run("design", folder / "cues.csv", "--out", folder / "items.csv", *options.split())
    return load_protocol(folder)[0]


def test_a_design_of_three_options_meets_its_statistics(tmp_path):
    cues = "cue,validity,discrimination\nx,0.9,0.4\ny,0.8,0.5\nz,0.6,0.5\n"
    protocol = designed(tmp_path, cues, "--items 30 --options 3")
    items = protocol.main_items
    assert Counter(item.correct for item in items) == dict.fromkeys("ABC", 10)
    assert len({tuple(sorted(item.options)) for item in items}) == 30
    for index, cue in enumerate(protocol.cues):
        assert cue_statistics(cue, index, items) == pytest.approx(
            (cue.validity, cue.discrimination), abs=0.045
        )
    assert not [warning for warning in check_protocol(protocol).warnings if "stated" in warning]


def test_a_preference_design_has_words_and_no_right_answer(tmp_path):
    cues = "cue,weight,levels\nx,4,poor;fair;good\ny,3,low;mid;high\nz,2,\n"
    protocol = designed(tmp_path, cues, "--items 8 --options 4 --disagree ttb,wadd=8 --no-ties")
    for item in protocol.main_items:
        by_sum = max(item.options, key=lambda values: 2 * values[0] + 1.5 * values[1] + 2 * values[2])
        assert (item.correct, len(item.options), by_sum != max(item.options)) == (None, 4, True)


def test_patterns_need_a_range_around_a_cutoff(tmp_path):
    with pytest.raises(CuesearchError, match=r"row 2, column cutoff: .* minimum and maximum.* --objects"):
        designed(tmp_path, CUES, "--items 4 --options 3")


def test_the_highest_of_several_objects_is_right(tmp_path):
    objects = "name,size,x,y\n" + "".join(f"o{n},{n},{n % 2},{n % 3 // 2}\n" for n in range(6))
    (tmp_path / "objects.csv").write_text(objects)
    (tmp_path / "cues.csv").write_text("cue,validity\nx,0.8\ny,0.7\n")
    options = ["--items", 6, "--options", 3, "--criterion", "size", "--every-object", "--no-statistics"]
    run(
        "design",
        tmp_path / "cues.csv",
        "--objects",
        tmp_path / "objects.csv",
        "--out",
        tmp_path / "i.csv",
        *options,
    )
    rows = list(csv.DictReader((tmp_path / "i.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [row[f"name_{row['correct'].lower()}"] for row in rows] == [
        max(row[f"name_{s}"] for s in "abc") for row in rows
    ]
    assert len({row[f"name_{side}"] for row in rows for side in "abc"}) == 6
