"""Effects on a model's rates: on people who are simulated by the tests' own code, and on real ones."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import cuesearch
from cuesearch.cli.terminal.group_conclusions import conclude_effects
from cuesearch_shared.errors import CuesearchError
from support.commands import csv_of
from support.references.simulated_effects import Truth, collector, toolbox, write_study

TRUTHS = {"beta": Truth(0.0, pressure=1.0, group=-0.8, interaction=0.0, age=0.5), "gamma": Truth(1.3)}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("effects"), toolbox, TRUTHS, people=30, trials=80, seed=0)


def test_known_effects_are_found_and_the_levels_agree_with_them(study, tmp_path):
    result = cuesearch.group(study, "ttb+wadd", within="pressure=low", formula="pressure * group + age")
    effects = result.effects.set_index(["parameter", "term"])
    truths = {"pressure[high]": 1.0, "group[b]": -0.8, "age": 0.5, "pressure[high]:group[b]": 0.0}
    assert set(effects.index) == set(itertools.product(["beta", "gamma"], truths))
    for term, truth in truths.items():
        row = effects.loc["beta", term]
        assert row["effect_low"] < truth < row["effect_high"]
        assert (row["effect_low"] < 0 < row["effect_high"]) == (truth == 0)
    assert effects.loc[("beta", "pressure[high]"), "probability_above_0"] > 0.99
    assert effects.loc[("beta", "group[b]"), "probability_above_0"] < 0.025

    rates = result.levels.set_index(["parameter", "term"])["rate"]["beta"]
    probits = special.ndtri(rates)
    for term, (high, low) in {
        "pressure[high]": ("pressure[high]", "pressure[low]"),
        "age": ("age[+1 SD]", "age[mean]"),
    }.items():
        assert probits[high] - probits[low] == pytest.approx(effects.loc[("beta", term), "effect"], abs=0.03)

    import arviz as az

    result.save(tmp_path / "effects.nc")
    assert len(az.summary(az.from_netcdf(tmp_path / "effects.nc"))) >= len(effects)


def test_with_many_trials_an_effect_is_the_paired_difference_of_probits(tmp_path):
    """Each person's rates are then as good as known, so the interval is nearly that of a paired t test."""
    rng, trials, rows = np.random.default_rng(1), 300, []
    probits = rng.normal(0, 0.4, (20, 1)) + rng.normal(0.6, 0.5, (20, 1)) * [-0.5, 0.5]
    by_best_cue = np.rint(trials * special.ndtr(probits)).astype(int)
    for (person, level), count in np.ndenumerate(by_best_cue):
        rows += [
            (person, ["before", "later"][level], "A" if trial < count else "B") for trial in range(trials)
        ]
    conflict = {"a_x": 1, "a_y": 0, "a_z": 0, "b_x": 0, "b_y": 1, "b_z": 1}
    frame = pd.DataFrame(rows, columns=["participant", "time", "choice"]).assign(**conflict)
    frame.to_csv(tmp_path / "trials.csv", index=False)
    (tmp_path / "cues.csv").write_text("cue,validity,discrimination\nx,0.9,0.5\ny,0.8,0.5\nz,0.7,0.5\n")
    options = ["-m", "ttb+wadd", "--gamma", 0.9999, "--within", "time=later", "--show", "effects"]
    (row,) = csv_of("group", tmp_path, *options).itertuples()
    interval = stats.ttest_rel(*probits.T).confidence_interval()
    assert (row.parameter, row.term) == ("beta", "time[before]")
    assert [row.effect_low, row.effect_high] == pytest.approx(list(interval), abs=0.03)


def test_two_levels_on_either_side_of_the_reference_are_compared(tmp_path):
    rows = [
        (f"{mood}{person}", mood, "A" if trial < fewest + 2 * person else "B")
        for mood, fewest in {"control": 11, "happy": 16, "sad": 6}.items()
        for person in range(10)
        for trial in range(40)
    ]
    conflict = {"a_x": 1, "a_y": 0, "a_z": 0, "b_x": 0, "b_y": 1, "b_z": 1}
    frame = pd.DataFrame(rows, columns=["participant", "mood", "choice"]).assign(**conflict)
    frame.assign(trial=frame.index % 40 + 1).to_csv(tmp_path / "trials.csv", index=False)
    (tmp_path / "cues.csv").write_text("cue,validity,discrimination\nx,0.9,0.5\ny,0.8,0.5\nz,0.7,0.5\n")
    result = cuesearch.group(tmp_path, "ttb+wadd", between="mood", gamma=0.9999, progress=False)
    assert list(result.effects["minus"]) == ["control", "control"]
    [sentence] = conclude_effects(result)
    assert re.search("Compared with .*“happy”, .* was lower for .*“sad”", sentence)


def test_people_learn_the_strategy_that_pays_in_rieskamp_and_otto(published):
    result = cuesearch.group(published / "rieskamp_otto_2006", "ttb+wadd", blocks_of=24, within="block")
    last = result.effects.query("parameter == 'beta' and term == 'block[7]'").set_index("condition")
    assert last.loc["compensatory", "effect_high"] < -0.4
    assert last.loc["noncompensatory", "effect_low"] > 1
    rates = result.levels.query("parameter == 'beta'").pivot(index="term", columns="condition", values="rate")
    assert len(rates) == 7
    # Scheibehenne, Rieskamp & Wagenmakers (2013) fit the last two blocks together.
    assert list(rates.iloc[-2:].mean()) == pytest.approx([0.10, 0.71], abs=0.03)


@pytest.mark.parametrize(
    ("change", "question", "message"),
    [
        (lambda rows: rows.assign(site="here"), {"between": "site"}, "'site' has only one level"),
        (
            lambda rows: rows.assign(lab=rows["group"].str.upper()),
            {"formula": "group + lab"},
            "'group.*'lab'.* cannot be separated",
        ),
        (lambda rows: rows, {"within": "presure"}, "pressure"),
        (lambda rows: rows, {"within": "pressure=medium"}, "medium"),
        (lambda rows: rows, {"formula": "pressure + (1 | participant)"}, "own intercept"),
        (lambda rows: rows, {"formula": "pressure + np.log(age)"}, "not a column"),
        (lambda rows: rows, {"formula": "pressure +* ("}, "cannot be read"),
        (lambda rows: rows, {"formula": "(pressure * [age)"}, "cannot be read"),
        (lambda rows: rows, {"formula": "pressure %in% (-age)"}, "cannot be read"),
        (lambda rows: rows, {"formula": "C(age) * pressure * group"}, "limits are|cannot be separated"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused_by_name(study, tmp_path, change, question, message):
    change(pd.read_csv(study / "trials.csv")).to_csv(tmp_path / "trials.csv", index=False)
    with pytest.raises(CuesearchError, match=message):
        cuesearch.group(cuesearch.load(tmp_path, cues=study / "cues.csv"), "ttb+wadd", **question)


def test_the_order_in_which_three_tools_are_named_changes_nothing(published):
    study = cuesearch.load(published / "rieskamp_otto_2006", trials="145-168")
    columns = ["beta_ttb", "beta_wadd", "beta_tally", "beta_ttb_sigma"]
    first, other = (
        cuesearch.group(study, model, gamma=0.95).table[columns]
        for model in ("ttb+wadd+tally", "tally+ttb+wadd")
    )
    np.testing.assert_allclose(first, other, atol=0.025)


def test_ordered_errors_keep_their_order_and_effects_on_three_shares_are_log_ratios(tmp_path):
    truths = {"beta": Truth(0.0, group=2.0, spread=0.2, pressure_spread=0), "gamma": Truth(1.0)}
    study = write_study(tmp_path, toolbox, truths, people=10, trials=60, seed=0)
    result = cuesearch.group(study, "ttb+wadd+tally", errors="ordered", between="group")
    effects = result.effects.set_index("parameter")
    shares = effects.loc[["beta_ttb", "beta_wadd", "beta_tally"]]
    assert set(shares["scale"]) == {"log-ratio"}
    assert shares["effect"].sum() == pytest.approx(0, abs=1e-9)
    assert shares.loc["beta_ttb", "effect_low"] > 0
    rates = result.levels.pivot(index="term", columns="parameter", values="rate")
    assert (rates["gamma_ttb"] > rates["gamma_wadd"]).all()
    assert (rates["gamma_wadd"] > rates["gamma_tally"]).all()


@pytest.mark.parametrize(
    ("model", "level", "probit", "truth"),
    [("stop:count", "count", 0.0, 3), ("stop:threshold", "threshold", -0.6, 3.5 * special.ndtr(-0.6))],
)
def test_thresholds_and_fixed_numbers_have_group_versions(tmp_path, model, level, probit, truth):
    truths = {
        level: Truth(probit, spread=0.2, pressure_spread=0),
        "stop_slip": Truth(-1.3),
        "gamma": Truth(1.3),
    }
    data = write_study(tmp_path, collector, truths, people=12, trials=40, seed=0)
    rows = cuesearch.group(data, [model, "stop:first"]).table.set_index("model")
    assert rows.loc[model, "probability"] > 0.999
    assert rows.loc[model, f"{level}_low"] <= truth <= rows.loc[model, f"{level}_high"]
    assert rows.loc[model, f"{level}_high"] - rows.loc[model, f"{level}_low"] < 1.01
