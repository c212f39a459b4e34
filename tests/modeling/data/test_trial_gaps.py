"""Which gaps in a table's trial numbers are missing trials."""

import pytest

import cuesearch
from cuesearch_modeling.data.trial_gaps import count_missing


@pytest.mark.parametrize(
    ("sessions", "expected"),
    [
        pytest.param([[4, 7, 10, 13], [5, 8, 11, 14]], [0, 0], id="one more page of instructions"),
        pytest.param([[2, 4, 7, 9], [2, 5, 8, 10]], [0, 0], id="a screen of feedback after errors"),
        pytest.param([[4, 7, 10, 13], [4, 10, 13]], [0, 1], id="steps of three, and one deleted"),
        pytest.param([[1, 2, 4, 5], [1, 3, 4, 5]], [1, 1], id="everyone's slowest trial deleted"),
    ],
)
def test_a_count_of_screens_has_no_missing_trials(tmp_path, sessions, expected):
    (tmp_path / "cues.csv").write_text("cue,validity\nx,.9\ny,.7\n")
    rows = [f"p{person},{number},1,0,0,1,A" for person, own in enumerate(sessions) for number in own]
    (tmp_path / "trials.csv").write_text("\n".join(["participant,trial,a_x,a_y,b_x,b_y,choice", *rows]))
    assert [count_missing(person.trials) for person in cuesearch.load(tmp_path).participants] == expected
