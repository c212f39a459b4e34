"""Unequal exclusions make no effect on a model's parameters."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import cuesearch
from cuesearch.cli.terminal.group_conclusions import conclude_effects
from cuesearch_modeling.groups.trimming import LevelTrimming

VALIDITIES = {"x": 0.8, "y": 0.75, "z": 0.7}
DISAGREEING = {"a_x": 1, "a_y": 0, "a_z": 0, "b_x": 0, "b_y": 1, "b_z": 1}  # take-the-best takes A
AGREEING = {"a_x": 1, "a_y": 1, "a_z": 0, "b_x": 0, "b_y": 0, "b_z": 0}


def write_study(folder, factor, *, keeps_excluded):
    """Both arms have the same people. Under stress, the half who use take-the-best least are excluded."""
    rows = [
        {"participant": f"{arm}{person}", factor: arm, "excluded": int(arm == "stress" and person < 8)}
        | item
        | {"choice": "A" if item is AGREEING or trial < 2 + person else "B"}
        for arm in ("control", "stress")
        for person in range(16)
        for item in (DISAGREEING, AGREEING)
        for trial in range(20)
    ]
    trials = pd.DataFrame(rows)
    (trials if keeps_excluded else trials.query("excluded == 0")).to_csv(folder / "trials.csv", index=False)
    pd.DataFrame(VALIDITIES.items(), columns=["cue", "validity"]).to_csv(folder / "cues.csv", index=False)
    return folder


def test_trimming_moves_a_normal_mean_as_far_as_truncation_does():
    scores = np.random.default_rng(1).permutation(norm.ppf((np.arange(2001) + 0.5) / 2001))[None, None]
    moves = (LevelTrimming(kept=0.8, other_size=10**9).weight_changes(scores) * scores).sum(axis=-1).ravel()
    distance = norm.pdf(norm.ppf(0.8)) / 0.8
    assert moves == pytest.approx([-distance, distance], abs=0.002)


def test_scores_for_a_test_have_the_trimmed_mean():
    scores, _ = LevelTrimming(kept=0.7, other_size=10).without_highest(np.array([9.0, 1, 4, 2, 6]))
    assert scores.mean() == pytest.approx((1 + 2 + 4 + 6 / 2) / 3.5)


def test_a_difference_between_conditions_allows_for_who_was_excluded(tmp_path):
    unaware, aware = (
        cuesearch.group(write_study(tmp_path, "condition", keeps_excluded=keeps), "ttb+wadd", progress=False)
        .differences.set_index("parameter")
        .loc["beta"]
        for keeps in (False, True)
    )
    assert unaware.difference_high < 0 < aware.difference_high
    assert aware.difference == pytest.approx(unaware.difference)
    assert aware.probability_above_0 > 0.2  # the upper bound is the truth, which is no difference


def test_an_effect_allows_for_who_was_excluded(tmp_path):
    data = write_study(tmp_path, "arm", keeps_excluded=True)
    result = cuesearch.group(data, "ttb+wadd", between="arm", progress=False)
    [fit] = result.fits.values()
    beta = next(estimate for estimate in fit.effects if estimate.outcome == "beta")
    assert beta.effect.low < 0 < np.quantile(beta.draws, 0.025)
    assert beta.probability_above_0 < 0.8
    [sentence] = conclude_effects(result)
    assert "cannot tell" in sentence
    assert "allowing for unequal exclusions" in sentence
