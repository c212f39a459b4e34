"""The report on a measure in which everybody has the same value."""

import numpy as np
import pandas as pd
import pytest

from support.reports import findings, report_of


@pytest.mark.parametrize(
    ("people", "late", "expected"),
    [
        (
            8,
            "x;y",
            "higher when half was “late” than when it was “early”: 2.00 against 1.00 (difference 1.00, with",
        ),
        (3, "x;y", "cannot tell whether there is an effect of half on the number of cues opened"),
        (8, "x", "For everybody, and throughout, the number of cues opened was 1.00."),
    ],
)
def test_a_difference_that_everybody_shares_has_the_sign_test_and_no_interval(
    tmp_path, people, late, expected
):
    rows = [
        {"participant": person, "half": ["early", "late"][trial % 2], "searched": ["x", late][trial % 2]}
        for person, trial in np.ndindex(people, 4)
    ]
    trials = pd.DataFrame(rows).assign(a_x=1, a_y=0, b_x=0, b_y=1, choice="A", trial=range(1, len(rows) + 1))
    trials.to_csv(tmp_path / "trials.csv", index=False)
    (tmp_path / "cues.csv").write_text("cue,validity\nx,.9\ny,.7\n")
    assert expected in " ".join(findings(report_of(tmp_path, tmp_path, within="half")))
