"""What an export makes of the IDs, the practice and the gaps in another program's table."""

import pandas as pd

import cuesearch
from support.commands import invoke

IDENTIFYING = ["5f3c9a1be2d04c0017aB34cd", "A2X9QK7TB41LMZ", "jo@example.org"]
HARMLESS = ["007", "anon-2", "R_1kXb7Qw9ZpLm3Ns"]


def export(folder, ids, *options, out="out"):
    """Return what the command printed. Each person has a practice trial, and a number that others lack."""
    (folder / "cues.csv").write_text("cue,validity\nx,.9\ny,.7\n")
    rows = [
        f"{name},{number},{phase},1,0,0,1,A,{searched},{index + 1}"
        for index, name in enumerate(ids)
        for number, phase, searched in [
            (1, "practice", "x;y"),
            (2, "test", "x"),
            (3 + index, "test", "x"),
            (20, "test", "x"),
        ]
    ]
    header = "participant,trial,phase,a_x,a_y,b_x,b_y,choice,searched,response_seconds"
    (folder / "trials.csv").write_text("\n".join([header, *rows]))
    return invoke("export", str(folder / "trials.csv"), "--out", str(folder / out), *options).output


def table(folder, name):
    return pd.read_csv(folder / f"data/description-{name}_data.csv", dtype={"participant": str})


def test_ids_that_identify_people_are_in_no_file(tmp_path):
    assert "--with-ids" in export(tmp_path, IDENTIFYING + HARMLESS)
    written = "".join(path.read_text("utf-8") for path in (tmp_path / "out").rglob("*.*"))
    assert not [name for name in IDENTIFYING if name in written]
    ids = {person.id for person in cuesearch.load(tmp_path / "out").participants}
    assert ids == {*HARMLESS, "anon-1", "anon-3", "anon-4"}

    export(tmp_path, IDENTIFYING + HARMLESS, "--with-ids", out="own")
    pairs = set()
    for name in ("trials", "clicks", "participants"):
        shared, own = table(tmp_path / "out", name), table(tmp_path / "own", name)
        pairs |= set(zip(own.pop("participant"), shared.pop("participant"), strict=True))
        assert shared.equals(own)
    assert sorted(name for name, _ in pairs) == sorted(IDENTIFYING + HARMLESS)


def test_the_clicks_of_practice_are_marked(tmp_path):
    export(tmp_path, ["p"])
    assert list(table(tmp_path / "out", "clicks").training_trial) == [1, 1, 0, 0, 0]


def test_an_export_does_not_advise_an_option_that_it_lacks(tmp_path):
    assert "--ignore-gaps" not in export(tmp_path, HARMLESS)
    assert "--ignore-gaps" in " ".join(cuesearch.load(tmp_path / "out").notes)
