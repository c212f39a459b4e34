"""A cue is said to point the wrong way only beyond chance."""

from random import Random

import pytest

import cuesearch
from support.commands import invoke


def wrong_way_notes(data):
    return [note for note in cuesearch.load(data).notes if "wrong way" in note]


def write(folder, wrong, right, people):
    """The cue x speaks for the `wrong` option on so many items. Every second person has the sides swapped."""
    lines = ["participant,trial,a_x,a_y,b_x,b_y,choice,correct"]
    for person in range(people):
        for item in range(wrong + right):
            options, is_a = [f"{item + 1},{item % 2}", f"0,{1 - item % 2}"], item >= wrong
            if person % 2:
                options, is_a = options[::-1], not is_a
            lines.append(f"p{person},{item},{','.join(options)},A,{'A' if is_a else 'B'}")
    (folder / "trials.csv").write_text("\n".join(lines))
    (folder / "cues.csv").write_text("cue\nx\ny\n")
    return folder


@pytest.mark.parametrize(("wrong", "right", "is_named"), [(58, 42, False), (55, 45, False), (65, 35, True)])
def test_the_same_items_for_more_people_are_no_more_evidence(tmp_path, wrong, right, is_named):
    """The binomial test gives p = .067, .18 and .002."""
    data = write(tmp_path, wrong, right, people=10)
    invoke("export", data, "--out", tmp_path / "export")
    assert [len(wrong_way_notes(each)) for each in (data / "trials.csv", tmp_path / "export")] == [
        is_named
    ] * 2


def test_noise_among_four_options_is_seldom_named(tmp_path):
    rng, alarms = Random(0), 0
    columns = [f"{option}_{cue}" for option in "abcd" for cue in "xyz"]
    (tmp_path / "cues.csv").write_text("cue\nx\ny\nz\n")
    for _ in range(60):
        rows = [[*(str(int(rng.random() < 0.25)) for _ in columns), rng.choice("ABCD")] for _ in range(60)]
        lines = [",".join(["p", "A", *row]) for row in rows]
        (tmp_path / "trials.csv").write_text(
            "\n".join([f"participant,choice,{','.join(columns)},correct", *lines])
        )
        alarms += bool(wrong_way_notes(tmp_path))
    assert alarms <= 4  # at a rate of 2.5%, more has a probability below 2%
