"""`new` and `check`."""

import re
from pathlib import Path

import pytest
from PIL import Image
from typer.testing import CliRunner

from cuesearch.cli.main import app
from cuesearch_modeling.planning.check import check_protocol
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.loading.protocol_folder import built_in_protocols, load_protocol

CUES = "cue,validity,discrimination\nx,0.75,1\ny,0.5,0.5\n"
ITEMS = "correct,a_x,a_y,b_x,b_y\nA,1,1,0,0\nA,1,0,0,1\nB,0,1,1,1\nB,1,0,0,0\n"


def invoke(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def warnings_of(folder, protocol="format = 1", cues=CUES, items=ITEMS):
    for name, text in {"protocol.toml": protocol, "cues.csv": cues, "items.csv": items}.items():
        (folder / name).write_text(text, encoding="utf-8")
    return "\n".join(check_protocol(load_protocol(folder)[0]).warnings)


@pytest.mark.parametrize("name", sorted(built_in_protocols()))
def test_the_built_in_protocols_give_no_warning(name):
    assert [warning for each in load_protocol(name) for warning in check_protocol(each).warnings] == []


def test_a_new_study_is_checked_and_pictured_and_never_overwritten(tmp_path):
    invoke("new", tmp_path / "Meine Studie")
    with pytest.raises(CuesearchError, match="not an empty folder"):
        invoke("new", tmp_path / "Meine Studie")
    printed = invoke("check", tmp_path / "Meine Studie", "--pictures", tmp_path).stdout
    assert re.search(r"Meine Studie \(version \w+\), condition high-cost: 80 trials", printed)
    pictures = [Image.open(path).tobytes() for path in tmp_path.glob("Meine_Studie-board-*.png")]
    assert len(set(pictures)) == 2


def test_a_copy_that_hides_a_built_in_protocol_is_that_protocol(tmp_path):
    invoke("new", tmp_path / "german-cities")
    assert load_protocol(tmp_path / "german-cities") == load_protocol("german-cities")


@pytest.mark.parametrize("name", sorted(built_in_protocols()))
def test_a_new_study_from_a_built_in_protocol_has_the_current_format(tmp_path, name):
    invoke("new", tmp_path / "study", "--from", name)
    assert load_protocol(tmp_path / "study")[0].format == 3


def test_a_copy_of_ones_own_protocol_keeps_its_format(tmp_path):
    invoke("new", tmp_path / "cue-costs")
    invoke("new", tmp_path / "copy", "--from", tmp_path / "cue-costs")
    assert "\nformat = 1" in (tmp_path / "copy" / "protocol.toml").read_text(encoding="utf-8")


def test_every_switched_off_line_of_the_template_works_and_shows_its_default(tmp_path):
    invoke("new", tmp_path / "study")
    path = tmp_path / "study" / "protocol.toml"
    text, before = path.read_text(encoding="utf-8"), load_protocol(path)
    path.write_text(re.sub(r"(?m)^# (\w+ = (?!.*such as))", r"\1", text), encoding="utf-8")
    assert path.read_text(encoding="utf-8").count("\nshuffle_rows") == 1
    assert load_protocol(path) == before
    path.write_text(re.sub(r"(?m)^# (\w+ = )", r"\1", text), encoding="utf-8")
    assert load_protocol(path)[0].exclude.min_trials == 80


def test_every_problem_is_listed_at_once(tmp_path):
    protocol = '[task]\nstoping = "free"\nreveal = "rows"\n[steering]\nbetween = ["TTB", "wad"]\nreward = 1\n'
    Path(tmp_path, "protocol.toml").write_text(protocol)
    Path(tmp_path, "cues.csv").write_text("cue,validity,directon\nx,high\ny,0.6\n")
    Path(tmp_path, "items.csv").write_text("correct,a_x,a_y,b_x,b_y\nC,1,1,0,0\n\nA,1,,0,1\n")
    with pytest.raises(CuesearchError) as raised:
        invoke("check", tmp_path)
    said = str(raised.value)
    for words in [
        "protocol.toml, line 2, key stoping: unknown key. Did you mean 'stopping'?",
        "line 3, key reveal: 'rows' does not fit. Did you mean 'row'?",
        "line 5, key between: 'wad' is no strategy. Did you mean 'wadd'?",
        "line 6, key reward: this key belongs under [task]",
        "cues.csv, row 1, column directon: unknown column. Did you mean 'direction'?",
        "cues.csv, row 2, column validity: 'high' is not a number",
        "items.csv, row 2, column correct",
        "items.csv, row 4, column a_y: this cell has no value",
    ]:
        assert words in said
    assert len(said.splitlines()) == 8


def test_stated_statistics_are_compared_with_the_items(tmp_path):
    assert "The cue" not in warnings_of(tmp_path)
    said = warnings_of(tmp_path, cues="cue,validity,discrimination,direction\nx,0.75,1,lower\ny,0.5,0.9\n")
    assert "'x' has a stated validity of 75.0%, but 25.0% in the items" in said
    assert "Is its direction right?" in said
    assert "'y' has a stated discrimination rate of 90.0%, but 50.0% in the items" in said


def test_strategies_that_the_items_cannot_separate_are_named(tmp_path):
    never, barely = warnings_of(tmp_path).splitlines()
    assert ("cannot separate" in never, "ttb from wadd" in never) == (True, True)
    assert ("barely" in barely, "ttb from tally" in barely) == (True, True)
    assert "ttb from tally" not in warnings_of(tmp_path, "[[blocks]]\nrepeats = 10")
    assert "wadd" not in warnings_of(tmp_path, '[task]\nstopping = "forced"')


@pytest.mark.parametrize(
    ("protocol", "words"),
    [
        ("[exclude]\nmin_trials = 5", "exclude everyone"),
        ("[steering]\nstop_when_sure = 0.9", "never shortens"),
        ('[steering]\nbetween = ["ttb", "wadd"]', "no effect"),
        ("[task]\nshow_names = true", "no name_a"),
        ("[task]\ndeadline_seconds = 1\nopening_delay_seconds = 2", "deadline passes"),
        ('[text]\nnext = "Weiter"', "English default: instructions, back, resumed, question"),
    ],
)
def test_settings_that_defeat_themselves(tmp_path, protocol, words):
    assert words in warnings_of(tmp_path, protocol)


@pytest.mark.parametrize(("weights", "is_warned"), [((5, 4, 4), True), ((20, 1, 1), False)])
def test_a_weighted_sum_that_chooses_as_equal_weights_do_is_warned_of(tmp_path, weights, is_warned):
    """A wins two cues narrowly. B wins the third by far, and so has the larger sum with equal weights."""
    rows = [f"{cue},{weight},0,100" for cue, weight in zip("xyz", weights, strict=True)]
    cues = "\n".join(["cue,weight,minimum,maximum", *rows])
    items = "a_x,a_y,a_z,b_x,b_y,b_z\n" + "".join(f"{60 + i},60,10,50,50,90\n" for i in range(6))
    assert ("with equal weights" in warnings_of(tmp_path, cues=cues, items=items)) == is_warned


@pytest.mark.parametrize("name", sorted(built_in_protocols()))
def test_a_new_study_has_tables_that_excel_reads_rightly(tmp_path, name):
    invoke("new", tmp_path / name)
    for content in map(Path.read_bytes, (tmp_path / name).glob("*.csv")):
        assert content.isascii() or content.startswith("\N{BYTE ORDER MARK}".encode())
