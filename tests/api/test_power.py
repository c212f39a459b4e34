"""Power and false alarms, against what theory gives and against the hierarchical fit."""

import numpy as np
import pytest
from msgspec.structs import replace
from scipy import stats

import cuesearch
from cuesearch.studies import power_studies
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.protocol.schema import Steering
from support.commands import csv_of
from support.reports import shortened

PRESSURE = shortened(load_protocol("time-pressure"), 20)
COSTS = shortened(load_protocol("cue-costs"), 20)


@pytest.fixture(autouse=True)
def _few_played_sessions(monkeypatch):
    monkeypatch.setattr(power_studies, "_MIN_PLAYED_TRIALS", 1)
    monkeypatch.setattr(power_studies, "_MIN_PLAYED_SESSIONS", 3)


def power(*arguments, **options):
    return cuesearch.power(*arguments, jobs=1, **options)


def of_t_test(shift, freedom):
    """With the interval widened by a ninth, as docs/validation.md says of the hierarchical fit's."""
    return stats.nct.sf(stats.t.ppf(0.975, freedom) * 10 / 9, freedom, shift)


def discriminating_items(protocol):
    """The items of a block on which take-the-best stops before the last cue."""
    best_first = sorted(range(4), key=lambda cue: -protocol.cues[cue].validity)
    return sum(any(item.a[cue] != item.b[cue] for cue in best_first[:3]) for item in protocol.blocks[0].items)


def test_people_who_are_alike_and_never_slip_have_the_power_of_a_t_test_of_binomial_shares():
    exact = {"spread": 0, "effect_spread": 0, "slip": 0, "gamma": 1}
    after = stats.norm.cdf(0.25)
    error = np.sqrt((0.25 + after * (1 - after)) / discriminating_items(PRESSURE[0]))
    within = power(PRESSURE, "pressure=0.25", [30, 12], **exact)
    expected = [of_t_test((after - 0.5) / error * np.sqrt(n), n - 1) for n in (12, 30)]
    assert within["found"].tolist() == pytest.approx(expected, abs=0.035)
    assert within["share_to"].tolist() == pytest.approx([after] * 2)
    error = np.sqrt((0.25 + after * (1 - after)) / (2 * discriminating_items(COSTS[0])))  # in two blocks
    between = power(COSTS, "condition=-0.25", 40, **exact).iloc[0]
    assert between["found"] == pytest.approx(of_t_test((after - 0.5) / error * np.sqrt(20), 38), abs=0.035)


def test_a_null_effect_gives_the_false_alarm_rate_with_its_error():
    frame = power(COSTS, "condition=0", 200, share=0.8, studies=1000)
    row = frame.iloc[0]
    assert row["meaning"] == "false alarms"
    assert 0.01 < row["found"] <= 0.05  # what a 95% interval promises
    interval = stats.binomtest(round(1000 * row["found"]), 1000).proportion_ci(method="wilson")
    assert [row["found_low"], row["found_high"]] == pytest.approx(list(interval))


def test_the_hierarchical_fit_finds_a_large_effect_on_its_side_whichever_strategy_is_named_first():
    options = {"strategy": "wadd+ttb", "share": 0.1, "spread": 0.2, "method": "pymc", "studies": 2}
    row = power(shortened(PRESSURE, 12), "pressure=2.5", 5, **options).iloc[0]
    assert row[["found", "wrong_sign", "not_converged", "parameter"]].tolist() == [1, 0, 0, "phi_a"]


def test_the_command_prints_a_row_for_each_number_of_people():
    options = ["--effect", "pressure=0,4", "--people", 10, "--people", 40, "--jobs", 1]
    frame = csv_of("recover", "time-pressure", *options)
    assert frame[["term", "people"]].to_numpy().tolist() == [["pressure[high]", 10], ["pressure[high]", 40]]
    assert frame["found_high"][0] < frame["found_low"][1]


@pytest.mark.parametrize(
    ("conditions", "options", "message"),
    [
        (PRESSURE, {"people": 2}, "3 to 10,000 people"),
        (PRESSURE, {"people": 10_000, "studies": 10_000}, "fewer --studies"),
        (PRESSURE, {"model": "ttb"}, "no share of two strategies"),
        (PRESSURE, {"strategy": "ttb+ttb-d", "gamma": 0.5}, "cannot tell the two strategies apart"),
        ([replace(PRESSURE[0], steering=Steering(adaptive_items=True))], {}, "--method pymc"),
    ],
)
def test_what_cannot_be_simulated_is_refused(conditions, options, message):
    with pytest.raises(CuesearchError, match=message):
        power(conditions, "pressure=1", **options)
