"""`fit`, `group` and `correspondence` give what version 0.1.0 gave. Never edit the files of results."""

import pandas as pd
import pytest

from support.frozen_numbers import CALLS, FOLDER

WIDENED_LOWS, WIDENED_HIGHS = ["gamma_low", "beta_low"], ["gamma_high", "beta_high"]


@pytest.mark.parametrize("name", CALLS)
def test_the_numbers_have_not_moved(name):
    frozen = pd.read_csv(FOLDER / f"{name}.csv")
    numbers = frozen.select_dtypes("number").columns
    now = CALLS[name]()
    assert now["model"].tolist() == frozen["model"].tolist()
    if name == "group":
        assert_widened_a_little(now, frozen)
        numbers = numbers.drop(WIDENED_LOWS + WIDENED_HIGHS)
    pd.testing.assert_frame_equal(now[numbers].astype(float), frozen[numbers].astype(float), atol=1e-6)


def assert_widened_a_little(now, frozen):
    """The intervals of `group` also cover what might have happened on the few trials that timed out."""
    timeout_share = pd.read_csv(FOLDER / "trials.csv")["choice"].isna().mean()
    falls, rises = frozen[WIDENED_LOWS] - now[WIDENED_LOWS], now[WIDENED_HIGHS] - frozen[WIDENED_HIGHS]
    assert pd.concat([falls, rises], axis=1).stack().dropna().between(0, timeout_share).all()
