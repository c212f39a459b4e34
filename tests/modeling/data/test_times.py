"""The times of a trials table: their units, codes among them, and rows that repeat."""

from random import Random

import pytest

import cuesearch
from cuesearch_shared.errors import CuesearchError


@pytest.fixture
def load(tmp_path):
    """Loads rows of a participant, an item's number and the further `columns`."""

    def load(columns, rows, **reading):
        lines = [f"participant,a_x,{columns},a_y,b_x,b_y,choice"]
        lines += [",".join(map(str, [*row, 0, 0, 1, "A"])) for row in rows]
        (tmp_path / "trials.csv").write_text("\n".join(lines))
        (tmp_path / "cues.csv").write_text("cue,validity\nx,0.9\ny,0.6\n")
        return cuesearch.load(tmp_path, **reading)

    return load


def times(study):
    return [trial.response_seconds for person in study.participants for trial in person.trials]


def test_milliseconds_are_refused_until_the_unit_is_stated(load):
    rows = [("p", 1, 1879), ("p", 2, 950)]
    with pytest.raises(CuesearchError, match=r"row 2, column response_seconds: .* rename .* to response_ms"):
        load("response_seconds", rows)
    assert times(load("response_ms", rows)) == [1.879, 0.95]
    assert times(load("response_seconds", rows, missing="response_seconds=")) == [1879, 950]
    with pytest.raises(CuesearchError, match=r"times of 'p' look like milliseconds.* divide those by 1000"):
        load("response_seconds", [("slow", 1, 95), *rows])


def test_durations_in_milliseconds(load):
    rows = [("p", 1, "x;y", "400;99"), ("p", 2, "x;y", "420;-1")]
    with pytest.raises(CuesearchError, match="rename the column to searched_ms"):
        load("searched,searched_seconds", rows, missing=-1)
    (person,) = load("searched,searched_ms", rows, missing=-1).participants
    assert [opening.seconds for trial in person.trials for opening in trial.row_openings] == [
        0.4,
        0.099,
        0.42,
        None,
    ]


@pytest.mark.parametrize("code", [999, 99, -1, -99])
def test_a_code_among_times_is_refused_until_it_is_declared(load, code):
    rows = [("p", 1, 1.5), ("p", 2, code), ("p", 3, 2.5)]
    with pytest.raises(CuesearchError, match=f"row 3, .* add --missing response_seconds={code}"):
        load("response_seconds", rows)
    assert times(load("response_seconds", rows, missing=code)) == [1.5, None, 2.5]


def timed(count, *, items, digits=3, who="p"):
    rng = Random(1)
    return [(who, n % items, round(rng.uniform(1, 4), digits)) for n in range(count)]


@pytest.mark.parametrize(
    ("items", "again", "row_ranges"),
    [
        (4, lambda original: original * 2, "14–25"),
        (12, lambda original: original * 3, "14–37"),
        (12, lambda original: original[:8] + original[1:], "10–16"),
        (12, lambda original: original[:1] + original, "3"),
    ],
)
def test_rows_that_repeat_whole_with_their_time_or_number_are_left_out(load, items, again, row_ranges):
    original = timed(12, items=items)
    numbered = [(who, item, number) for number, (who, item, _) in enumerate(original)]
    for column, rows in [("response_seconds", original), ("trial", numbered)]:
        clean, loaded = load(column, rows), load(column, again(rows))
        assert loaded.participants[0].trials == clean.participants[0].trials
        assert any(f"the rows {row_ranges} (of 'p') are copies" in note for note in loaded.notes)


@pytest.mark.parametrize(
    "rows",
    [
        [("p", item, "") for item in range(40)] * 2,
        sorted([("p", item, "") for item in range(40)] * 2),
        timed(40, items=40, digits=0) * 2,
        timed(12, items=4) + timed(6, items=4),
    ],
)
def test_likely_copies_without_proof_are_refused(load, rows):
    with pytest.raises(CuesearchError, match=r"repeats row 2.* appended to itself.* column 'trial'"):
        load("response_seconds", rows)
    numbered = [(*row, number) for number, row in enumerate(rows)]
    assert len(times(load("response_seconds,trial", numbered))) == len(rows)


@pytest.mark.parametrize(
    "rows",
    [
        timed(400, items=4, digits=0),
        timed(400, items=4),  # some repeat to the millisecond by chance
        [("p", 1, 1), ("p", 2, 2)] * 4,
        [*timed(9, items=9, digits=1), *timed(6, items=9, digits=1)],
        [("p", item, "") for item in range(6)] * 2 + [("q", item, "") for item in range(12)],
    ],
)
def test_rows_that_only_look_like_copies_count(load, rows):
    assert len(set(rows)) < len(rows) == len(times(load("response_seconds", rows)))


def test_rows_that_differ_in_a_further_column_are_no_copies(load):
    rows = [(*row, block) for block in (1, 2) for row in timed(12, items=12)]
    assert len(times(load("response_seconds,block", rows))) == 24
    with pytest.raises(CuesearchError, match="has trial 1 in row 2 too"):
        load("response_seconds,trial,block", [("p", 1, 1.234, 1, block) for block in (1, 2)])
