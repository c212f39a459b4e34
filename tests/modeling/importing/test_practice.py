"""Practice trials in another lab's files are kept, and are in no analysis."""

import pytest

import cuesearch
from support.commands import invoke

PLAIN = "table raw.csv --items items.csv"


def save_clicks(importer, heading, marks, trials=(1, 2, 3), cue="rent"):
    """The first trial has two rows, so there are four marks."""
    numbers = [trials[0], *trials]
    rows = [f"p,{number},flats,{cue},A,{mark}" for number, mark in zip(numbers, marks, strict=True)]
    importer.save(raw="\n".join([f"participant,trial,item,cue,choice,{heading}", *rows]))


def analysed(folder, **options):
    return [[trial.number for trial in one.trials] for one in cuesearch.load(folder, **options).participants]


@pytest.mark.parametrize(
    ("heading", "marks", "typed"),
    [
        ("Phase", ["Übung", "Übung", "Test", "Test"], ""),
        ("block", ["Practice 1", "", "main", "main"], ""),
        ("Procedure[Block]", ["PracProc", "PracProc", "BlockProc", "BlockProc"], ""),
        ("Running", ["PracticeTrialList", "PracticeTrialList", "TrialList", "TrialList"], ""),
        ("practice_loop.thisN", [0, 0, "", ""], ""),
        ("isPractice", ["TRUE", "TRUE", "FALSE", "FALSE"], ""),
        ("practice", [1, 1, "", "NA"], ""),
        ("training_trial", [1, 1, 0, 0], ""),
        ("Probe", ["ja", "ja", "nein", "nein"], "--rename Probe=training_trial"),
        ("Block", ["0.0", 0, 1, 2], "--practice Block=0"),
    ],
)
def test_imported_practice_is_analysed_only_on_request(importer, heading, marks, typed):
    save_clicks(importer, heading, marks)
    assert len(importer.imports(f"{PLAIN} {typed}")) == 3
    assert analysed("out") == [[2, 3]]
    assert analysed("out", with_training=True) == [[1, 2, 3]]


def test_practice_with_numbers_of_its_own_is_named_in_a_note(importer):
    save_clicks(importer, "phase", ["practice", "practice", "test", "test"], trials=(1, 1, 2))
    importer.imports(f"{PLAIN} --trial phase --trial trial")
    assert importer.said.count("Trials with 'practice' in phase count as practice") == 1
    assert analysed("out") == [[2, 3]]


@pytest.mark.parametrize(
    ("heading", "marks"),
    [("condition", ["practice"] * 4), ("condition", ["practice", "", "", ""]), ("practice", [1, 1, 2, 3])],
)
def test_a_condition_or_an_amount_of_practice_marks_no_trial(importer, heading, marks):
    save_clicks(importer, heading, marks)
    importer.imports(PLAIN)
    assert analysed("out") == [[1, 2, 3]]


def test_a_practice_loop_that_has_no_trial_numbers_is_named_as_practice(importer):
    importer.save(
        raw="participant,practice.thisN,trials.thisN,item,cue,choice\np,0,,flats,rent,A\np,,0,lofts,rent,B"
    )
    assert len(importer.imports(f"{PLAIN} --trial trials.thisN")) == 1
    assert "no value for --trial are not imported at all: 1." in " ".join(importer.said.split())


def test_a_cue_that_is_called_practice_marks_no_trial(importer):
    importer.save(
        cues="cue\npractice\nsize\n",
        items="item,a_practice,a_size,b_practice,b_size\nx,1,0,0,1\n",
        raw="participant,trial,item,cue,choice\np,1,x,practice,A\np,2,x,size,B\n",
    )
    importer.imports(PLAIN)
    assert analysed("out") == [[1, 2]]


def test_an_option_that_is_called_practice_marks_no_trial(importer):
    save_clicks(importer, "name_a,name_b", ["Practice,Clinic"] * 2 + ["Hospital,Clinic"] * 2)
    importer.imports(PLAIN)
    assert analysed("out") == [[1, 2, 3]]


def test_a_mark_that_no_row_has_is_refused(importer):
    save_clicks(importer, "block", [0, 0, 1, 1])
    assert "no row has '9' in 'block'" in importer.refuses(f"{PLAIN} --practice block=9")
    assert "takes COLUMN=VALUE" in importer.refuses(f"{PLAIN} --practice block")


def write_trials(folder, heading, cells):
    (folder / "cues.csv").write_text("cue,validity\nx,.9\ny,.7\n")
    rows = [f"p,{number},1,0,0,1,A,A,{cell}" for number, cell in enumerate(cells, start=1)]
    header = f"participant,trial,a_x,a_y,b_x,b_y,choice,correct,{heading}"
    (folder / "trials.csv").write_text("\n".join([header, *rows]))
    return folder


def test_a_trials_tables_practice_stays_out_after_an_export(tmp_path_factory):
    folder = write_trials(tmp_path_factory.mktemp("study"), "phase", ["practice", "test", "test"])
    out = tmp_path_factory.mktemp("export") / "dataset"
    invoke("export", folder, "--out", out)
    assert analysed(folder) == analysed(out) == [[2, 3]]


def test_the_column_training_trial_overrules_the_words(tmp_path):
    assert analysed(write_trials(tmp_path, "phase,training_trial", ["practice,0", "test,0"])) == [[1, 2]]


def test_mouselabwebs_practice_pages_are_analysed_only_on_request(importer):
    events = [
        "onload,body,body,10",
        "mouseover,a0,,1000",
        "mouseout,a0,,1500",
        "submit,submit,succeeded,2000",
    ]
    pages = [
        f"{page},{item},p,A,{page // 2},{event}"
        for page, item in [(1, "flats"), (2, "lofts")]
        for event in events
    ]
    importer.save(raw="\n".join(["id,expname,subject,choice,part,event,name,value,time", *pages]))
    importer.imports("mouselabweb raw.csv --boxes boxes.csv --items items.csv --practice part=0")
    assert analysed("out") == [[2]]
    assert analysed("out", with_training=True) == [[1, 2]]


@pytest.mark.parametrize(
    ("phases", "trials", "is_known"),
    [
        (["practice", "practice", "test", "test"], (1, 1, 2), True),
        (["practice", "practice", "test", "test"], (1, 2, 1), False),
        (["practice", "practice", "easy", "hard"], (1, 1, 2), False),
        (["main", "main", "main", "practice"], (1, 2, 1), False),
    ],
)
def test_a_name_for_the_practice_leaves_the_order_known(importer, phases, trials, is_known):
    save_clicks(importer, "phase", phases, trials=trials)
    importer.imports(f"{PLAIN} --trial phase --trial trial")
    assert cuesearch.load("out").participants[0].task.is_order_known is is_known
