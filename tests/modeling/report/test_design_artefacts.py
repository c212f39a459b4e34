"""Conclusions about people who never change, where a board or a deadline changes what can be seen of them."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest

import cuesearch
from cuesearch_shared.wire.classification import StrategySwitch
from cuesearch_shared.wire.headline import describe_sides
from support.commands import invoke
from support.reports import findings, paper, report_of
from support.studies.orders import counterbalanced

VALIDITIES = {"w": 0.9, "x": 0.8, "y": 0.7, "z": 0.6}
# For each cue, 1 if it favours A and -1 if it favours B.
ITEMS = [signs for signs in itertools.product((1, 0, -1), repeat=4) if any(signs)][::3]
BY_TIMEOUTS = "because timeouts could have produced what was observed"


def trial(signs, *, stops_at_first, limit=4):
    first = np.flatnonzero(signs)[0] + 1
    count = min(first if stops_at_first else 4, limit)
    lead = np.dot(signs[:count], list(VALIDITIES.values())[:count])
    row = {"searched": ";".join(list(VALIDITIES)[:count]), "choice": "AB"[int(lead < 0)]}
    for cue, sign in zip(VALIDITIES, signs, strict=True):
        row |= {f"a_{cue}": int(sign > 0), f"b_{cue}": int(sign < 0)}
    return row


def write(folder, rows):
    counterbalanced(rows).to_csv(folder / "trials.csv", index=False)
    pd.DataFrame(VALIDITIES.items(), columns=["cue", "validity"]).to_csv(folder / "cues.csv", index=False)
    return folder


def printed(*words):
    return " ".join(invoke("measures", *words).stdout.split())


def test_a_limit_on_openings_in_one_condition_is_no_change_of_strategy(tmp_path):
    rows = [
        {"participant": f"{condition}{person}", "condition": condition, "max_openings": limit}
        | trial(signs, stops_at_first=person < 2, limit=limit)
        for condition, limit in (("free", 4), ("limited", 2))
        for person in range(8)
        for signs in ITEMS
    ]
    effects = cuesearch.measures(write(tmp_path, rows), between="condition", measures="used").effects
    assert effects["effect"].abs().max() < 0.05


def test_forced_stopping_cannot_show_that_nobody_changed(tmp_path):
    rows = [
        {"participant": person, "block": stopping, "stopping": stopping}
        | trial(signs, stops_at_first=person % 2 or stopping == "forced")
        for person in range(16)
        for stopping in ("free", "forced")
        for signs in ITEMS
    ]
    words = printed(write(tmp_path, rows), "--within", "block", "--measure", "used")
    assert "These data cannot tell whether people's strategies changed" in words
    assert "the trials separate none of the strategies that people used" in words


@pytest.mark.parametrize(
    ("slowing", "expected"), [(0, BY_TIMEOUTS), (2, "The time to choose was higher when")]
)
def test_a_time_that_timeouts_could_have_lowered_is_not_called_lower(tmp_path, slowing, expected):
    random, rows = np.random.default_rng(0), []
    for person, pressure, signs in itertools.product(range(8), ("low", "high"), ITEMS):
        seconds = random.uniform(1, 4) + slowing * (pressure == "high")
        row = {"participant": person, "pressure": pressure, "response_seconds": seconds, "timed_out": 0}
        row |= trial(signs, stops_at_first=True)
        if pressure == "high" and seconds > 3 + slowing:
            row |= {"choice": "", "timed_out": 1, "response_seconds": 3 + slowing}
        rows.append(row)
    words = printed(write(tmp_path, rows), "--within", "pressure", "--measure", "response_seconds")
    assert expected in words
    assert "was lower" not in words
    finished = pd.DataFrame(rows).query("timed_out == 0 and pressure == 'high'")
    assert f"high {finished.groupby('participant')['response_seconds'].mean().mean():.3f}" in words


def test_a_bare_majority_is_not_what_people_mostly_used_and_derived_factors_are_defined(tmp_path):
    rows = [
        {"participant": person} | trial(signs, stops_at_first=person % 2 == 0)
        for person in range(7)
        for signs in ITEMS
    ]
    report = report_of(write(tmp_path, rows), tmp_path, between="verdict", within="first_difference")
    assert report.select("h2")[0].text == "No strategy was clearly the most common."
    assert "The factor verdict was not assigned." in paper(report)
    assert "first_difference is the rank of the best cue" in paper(report)


def test_a_task_without_points_has_no_sentence_on_them(tmp_path):
    rows = [
        {"participant": person, "half": number % 2, "points": 0} | trial(signs, stops_at_first=True)
        for person in range(3)
        for number, signs in enumerate(ITEMS)
    ]
    words = printed(write(tmp_path, rows), "--within", "half")
    assert "the number of cues opened" in words.lower()
    assert "points per trial" not in words


@pytest.mark.parametrize(("timeouts", "is_stated"), [(13, False), (1, True)])
def test_an_accuracy_that_timeouts_could_have_raised_is_not_called_higher(tmp_path, timeouts, is_stated):
    rows = []
    for person, pressure in itertools.product(range(8), ("low", "high")):
        for number, signs in enumerate(ITEMS):
            row = {"participant": person, "pressure": pressure} | trial(signs, stops_at_first=True)
            is_wrong = number < 12 + person % 2 if pressure == "low" else number < timeouts
            row |= {
                "correct": row["choice"],
                "choice": "AB"[(row["choice"] == "B") != is_wrong],
                "timed_out": 0,
            }
            rows.append(row | {"choice": "", "timed_out": 1} if is_wrong and pressure == "high" else row)
    words = printed(write(tmp_path, rows), "--within", "pressure", "--measure", "accuracy")
    assert ("The share of right choices was higher when" in words) == is_stated
    assert (BY_TIMEOUTS in words) != is_stated


def test_a_difference_that_the_size_of_the_task_or_a_limit_makes_is_no_finding(tmp_path):
    third_option = {f"c_{cue}": 0 for cue in VALIDITIES}
    rows = [
        {"participant": f"{condition}{person}", "condition": condition, "max_openings": limit}
        | {"half": number % 2}
        | trial(signs, stops_at_first=False, limit=limit - number % 2 * (person % 4 > 0))
        | options
        for condition, limit, options in (("free", 4, {}), ("limited", 2, third_option))
        for person in range(8)
        for number, signs in enumerate(ITEMS[:10])
    ]
    data, causes = write(tmp_path, rows), "the number of options and the limit on openings"
    effects = cuesearch.measures(data, within="half", between="condition", measures="n_searched").effects
    assert list(effects["confounded_with"].fillna("")) == ["", causes, causes]
    sentence = (
        "These data cannot tell whether people changed in the number of cues opened (1.62 in condition "
        f"“limited” and 3.62 in condition “free”), because the levels of condition differ in {causes}"
    )
    words = printed(data, "--between", "condition", "--measure", "n_searched")
    assert f"16 confounded with {causes}" in words
    assert sentence in words
    report = report_of(data, tmp_path)
    assert sentence in report.select("body")[0].text
    assert not any("cues opened" in finding for finding in findings(report))


@pytest.mark.parametrize(("is_counterbalanced", "confound"), [(True, ""), (False, "the limit on openings")])
def test_a_limit_confounds_a_slope_unless_it_was_counterbalanced(tmp_path, is_counterbalanced, confound):
    rows = []
    for person, (number, signs) in itertools.product(range(7), enumerate(ITEMS[:10])):
        limit = 2 if (number < 5) != (is_counterbalanced and person % 2) else 4
        about = {"participant": person, "trial": number + 1, "block": number // 5, "max_openings": limit}
        rows.append(about | trial(signs, stops_at_first=False, limit=limit))
    effects = cuesearch.measures(write(tmp_path, rows), covariates="trial", measures="n_searched").effects
    assert effects["confounded_with"].fillna("").item() == confound


def test_more_openings_in_the_same_direction_confound_the_strategy_measure(tmp_path):
    by_cue = [f"{option}:{cue}" for cue in VALIDITIES for option in "AB"]
    rows = [
        {"participant": person, "stakes": stakes}
        | trial(signs, stops_at_first=True)
        | {"searched": ";".join(by_cue[: count + person % 2 * 2])}
        for person in range(6)
        for stakes, count in (("low", 2), ("high", 6))
        for signs in ITEMS[:3]
    ]
    names = ["strategy_measure", "payne_index"]
    effects = cuesearch.measures(write(tmp_path, rows), within="stakes", measures=names).effects
    assert list(effects["confounded_with"].fillna("")) == ["the number of openings", ""]


def test_an_interval_stays_within_what_the_board_allows(tmp_path):
    rows = [
        {"participant": person, "half": half} | trial(ITEMS[0], stops_at_first=False, limit=count)
        for person, counts in enumerate([(1, 4), (1, 4), (3, 3)])
        for half, count in enumerate(counts)
    ]
    found = cuesearch.measures(write(tmp_path, rows), within="half", measures="n_searched")
    assert (found.levels["mean_low"].min(), found.levels["mean_high"].max()) == (0, 4)
    assert found.effects["effect_high"].item() == 4


def test_opposite_changes_that_cancel_out_are_not_called_no_change(tmp_path):
    rows = [
        {"participant": person, "arm": "xy"[person % 2], "load": load}
        | trial(signs, stops_at_first=(person % 2 == (load == "high")) != (number <= person % 3))
        for person in range(16)
        for load in ("low", "high")
        for number, signs in enumerate(ITEMS)
    ]
    words = printed(write(tmp_path, rows), "--within", "load", "--between", "arm")
    assert "On average over arm, no change of strategy with load was found." in words
    assert "That is an average over arm, on which it depends." in words


@pytest.mark.parametrize(("lost_in_control", "is_stated"), [(0, False), (10, True)])
def test_a_change_that_unequal_exclusions_could_have_made_is_not_stated(tmp_path, lost_in_control, is_stated):
    """Half of each arm stop at the first cue. Under stress the others are excluded, in the control those."""
    rows = [
        {"participant": f"{arm}{person}", "arm": arm, "excluded": int(person in lost)}
        | trial(signs, stops_at_first=person < 10)
        for arm, lost in (("control", range(lost_in_control)), ("stress", range(10, 20)))
        for person in range(20)
        for signs in ITEMS[::3]
    ]
    words = report_of(write(tmp_path, rows), tmp_path, between="arm").select("body")[0].text
    assert ("People's strategies differed with arm" in words) == is_stated
    assert ("The number of cues opened was lower" in words) == is_stated
    for reason in (
        "lost unequal shares of their people by exclusion or dropout",
        "because unequal exclusions could have produced what was observed",
        "0 of 20 in 'control', 10 of 20 in 'stress'",
    ):
        assert (reason in words) != is_stated


def test_the_paper_gives_the_exclusions_of_each_condition(tmp_path):
    rows = [
        {"participant": f"{condition}{person}", "condition": condition, "excluded": int(person < lost)}
        | trial(signs, stops_at_first=person > 2)
        for condition, lost in (("control", 0), ("stress", 3))
        for person in range(5)
        for signs in ITEMS[:10]
    ]
    report = report_of(write(tmp_path, rows), tmp_path)
    assert "we lost 0 of 5 in condition “control” and 3 of 5 in" in paper(report)


def test_a_quick_report_does_not_point_to_a_model_that_it_left_out(tmp_path):
    rows = [
        {"participant": person, "half": number % 2} | trial(signs, stops_at_first=True)
        for person in range(3)
        for number, signs in enumerate(ITEMS)
    ]
    words = report_of(write(tmp_path, rows), tmp_path, within="half", model="ttb+wadd").select("body")[0].text
    assert "has the effects on its parameters" not in words
    assert "A quick report samples nothing" in words.partition("What people did")[0]


@pytest.mark.parametrize(("timeouts", "is_stated"), [(20, False), (1, True)])
def test_few_timeouts_cannot_explain_a_large_change_of_the_payne_index(tmp_path, timeouts, is_stated):
    by_option, by_cue = "A:w;A:x;B:x;B:y", "A:w;B:w;A:x;B:x"
    rows = []
    for person, pressure in itertools.product(range(8), ("low", "high")):
        for number, signs in enumerate(ITEMS):
            is_timeout = pressure == "high" and number < timeouts
            searched = by_cue if pressure == "high" or number < person % 3 else by_option
            row = {"participant": person, "pressure": pressure} | trial(signs, stops_at_first=True)
            row |= {"searched": searched, "timed_out": int(is_timeout)}
            rows.append(row | {"choice": ""} if is_timeout else row)
    words = printed(write(tmp_path, rows), "--within", "pressure", "--measure", "payne_index")
    assert ("The Payne index was lower when" in words) == is_stated
    assert (BY_TIMEOUTS in words) != is_stated


def test_an_effect_without_values_names_the_level_and_unused_strategies_take_one_line(tmp_path):
    rows = [
        {"participant": person, "half": ["early", "late"][number % 2], "rating": [person, None][number % 2]}
        | trial(signs, stops_at_first=True)
        for person in range(3)
        for number, signs in enumerate(ITEMS)
    ]
    result = invoke(
        "measures", write(tmp_path, rows), "--within", "half", "--measure", "rating", "--measure", "used"
    )
    assert "on 'rating' to show: nobody has a value at 'half[late]'" in result.stderr
    assert "used_take_the_best half[late] early" in " ".join(result.stdout.split())
    assert "used_tallying" not in result.stdout
    assert "used_tallying" in result.stderr.partition("These shares are 0 at every level")[2]


def test_people_who_weigh_are_not_said_to_tally_where_the_items_cannot_tell(tmp_path):
    without_ties = [signs for signs in ITEMS if sum(signs)]
    rows = [
        {"participant": person, "cost": cost} | trial(signs, stops_at_first=cost == "high")
        for person, cost, signs in itertools.product(range(8), ("low", "high"), without_ties)
    ]
    words = printed(write(tmp_path, rows), "--within", "cost", "--measure", "used_weighted_additive")
    assert "used_tallying_or_weighted_additive" in words
    assert "They used tallying (adding up all cues with equal weights), weighted additive" in words


def with_dropouts(blocks, stops_at_first):
    """Rows of 24 people, of whom those with even numbers miss the last block."""
    return [
        {"participant": person, "block": block} | trial(signs, stops_at_first=stops_at_first(person, block))
        for person in range(24)
        for block in range(1, blocks + person % 2)
        for signs in ITEMS
    ]


def test_the_overall_shares_count_those_who_missed_a_block(tmp_path):
    rows = with_dropouts(3, lambda person, _: person % 2)
    words = printed(write(tmp_path, rows), "--within", "block", "--measure", "used")
    assert re.search(r"No change .* take-the-best \([^)]*\) on (49|50|51)%", words)


def test_shares_at_two_levels_say_whom_they_leave_out(tmp_path):
    rows = with_dropouts(2, lambda person, _: person % 2)
    words = printed(write(tmp_path, rows), "--within", "block", "--measure", "used")
    assert "100% in block 1, in the 12 participants who can be compared." in words


def test_the_shares_beside_a_difference_are_those_of_the_same_people(tmp_path):
    rows = with_dropouts(3, lambda person, block: person % 2 == 0 or block == 3)
    words = printed(write(tmp_path, rows), "--within", "block", "--measure", "used")
    # These items cannot tell take-the-best from the weighted order, so the sentence names both.
    both = r"take-the-best \([^)]*\) or “one reason, weighted order” \([^)]*\)"
    assert re.search(both + " on (99|100)% of trials in block 3 and [01]% in", words)


def test_the_table_of_effects_claims_no_timeouts_and_no_absence_of_a_change(tmp_path):
    rows = [
        {"participant": person, "condition": "ab"[person % 2]} | trial(signs, stops_at_first=person < 3)
        for person in range(6)
        for signs in ITEMS
    ]
    page = report_of(write(tmp_path, rows), tmp_path).get_text()
    assert "not stated" in page
    assert "trials that timed out" not in page
    assert "trials without a recorded choice" not in page


@pytest.mark.parametrize("are_stated", [False, True])
def test_counted_validities_that_rank_the_cues_differently_make_no_change_of_order(tmp_path, are_stated):
    """Everybody searches from w to z. In one condition, the right answers happen to go by z."""
    rows = []
    for condition, person, signs in itertools.product(("one", "two"), range(8), ITEMS):
        deciding = np.flatnonzero(signs)[0 if condition == "one" else -1]
        rows.append(
            {"participant": f"{condition}{person}", "condition": condition}
            | {"correct": "AB"[signs[deciding] < 0]}
            | trial(signs, stops_at_first=True)
        )
    write(tmp_path, rows)
    if not are_stated:
        (tmp_path / "cues.csv").write_text("\n".join(["cue", *VALIDITIES]))
    invoke("export", tmp_path / "trials.csv", "--out", tmp_path / "export")
    for data in ("trials.csv", "export"):
        words = printed(tmp_path / data, "--between", "condition", "--measure", "used")
        assert "People's strategies differed" not in words
        assert ("used_take_the_best_or_one_reason" in words) != are_stated


def test_every_table_and_legend_of_people_says_that_tallying_stands_for_weighing(tmp_path):
    items = [signs for signs in ITEMS if sum(signs)] * 2
    rows = [
        {"participant": person} | trial(signs, stops_at_first=person == 0 and number >= len(items) / 2)
        for person in range(3)
        for number, signs in enumerate(items)
    ]
    data, title = write(tmp_path, rows), "tallying or weighted additive"
    report = report_of(data, tmp_path)
    texts = [element.text for tag in ("th", "td", "text") for element in report.select(tag)]
    assert sum(title in text for text in texts) >= 7
    assert texts.count("tallying") == 1  # in the table of meanings
    assert "mostly used tallying." not in report.text
    switch = StrategySwitch(probability=1, trial=9, trial_sd=1, before="tallying", after="guessing")
    sides = describe_sides(switch, {"tallying": ["weighted additive"]})
    assert sides == "from tallying or weighted additive? to guessing?"
