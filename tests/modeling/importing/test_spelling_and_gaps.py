"""A cue's spelling in the headings that cuesearch writes, and a setting that only some rows state."""

from pathlib import Path

import pytest

import cuesearch
from cuesearch_shared.errors import CuesearchError
from support.commands import invoke


def test_headings_keep_a_sharp_s_through_import_and_exports(importer):
    importer.save(
        cues="cue\nGröße\nrent\n",
        items="item,a_GRÖSSE,a_rent,b_Größe,b_rent\nx,1,0,0,1\n",
        raw="participant,trial,item,cue,choice\np,1,x,Größe,A\np,2,x,rent,B\n",
    )
    assert importer.imports("table raw.csv --items items.csv")[0]["a_größe"] == "1"
    invoke("export", "out", "--out", "first")
    invoke("export", "first", "--out", "second")
    first, second = (
        Path(name, "data/description-trials_data.csv").read_text("utf-8") for name in ("first", "second")
    )
    assert ",a_größe," in first
    assert first == second
    assert "a_größe,The value of the cue größe" in Path("second/codebook.csv").read_text("utf-8-sig")


def load_with(folder, cells):
    (folder / "cues.csv").write_text("cue,validity\nx,.9\ny,.7\n")
    rows = [f"p,{number},1,0,0,1,A,{cell}" for number, cell in enumerate(cells, start=1)]
    header = "participant,trial,a_x,a_y,b_x,b_y,choice,validities_shown"
    (folder / "trials.csv").write_text("\n".join([header, *rows]))
    return cuesearch.load(folder).participants[0]


@pytest.mark.parametrize(
    ("cells", "is_shown"), [([1, "", 1], True), (["", "yes", 1], True), (["", 0, "NA"], False)]
)
def test_an_empty_validities_shown_says_nothing(tmp_path, cells, is_shown):
    assert load_with(tmp_path, cells).task.validities_shown is is_shown


@pytest.mark.parametrize(
    ("cells", "message"), [(["", 1, 0], "differs from row 3"), ([1, "x"], "not understood")]
)
def test_validities_shown_that_is_unclear_is_refused(tmp_path, cells, message):
    with pytest.raises(CuesearchError, match=message):
        load_with(tmp_path, cells)
