"""`fit`, `group` and `correspondence` give what version 0.1.0 gave. Never edit the files of results."""

import pandas as pd
import pytest

from support.frozen_numbers import CALLS, FOLDER


@pytest.mark.parametrize("name", CALLS)
def test_the_numbers_have_not_moved(name):
    frozen = pd.read_csv(FOLDER / f"{name}.csv")
    numbers = frozen.select_dtypes("number").columns
    now = CALLS[name]()
    assert now["model"].tolist() == frozen["model"].tolist()
    pd.testing.assert_frame_equal(now[numbers].astype(float), frozen[numbers].astype(float), atol=1e-6)
