"""Effects allow for timeouts and unequal exclusions: bounds worked out by hand, and simulated studies."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cuesearch
from support.references.missing_data import write_deadline_study, write_exclusion_study

CUES = "wxyz"
TIME = "response_seconds"


@pytest.fixture
def saved(tmp_path):
    def save(trials):
        values = {f"{option}_{cue}": int(option + cue == "aw") for option in "ab" for cue in CUES}
        pd.DataFrame({"choice": "A", "correct": "A"} | values | dict(trials)).to_csv(
            tmp_path / "trials.csv", index=False
        )
        (tmp_path / "cues.csv").write_text("cue,validity\nw,.9\nx,.8\ny,.7\nz,.6\n")
        return tmp_path

    return save


def timed_trials(deadline):
    """Ten people, whose trials at level b time out at the deadline. `count` is the number of cues opened."""
    random = np.random.default_rng(0)
    trials = pd.DataFrame(np.ndindex(10, 2, 12), columns=["participant", "level", "step"])
    trials["level"] = trials.level.map({0: "a", 1: "b"})
    trials["arm"] = np.where(trials.participant < 5, "x", "y")
    trials["count"] = random.integers(1, 5, len(trials))
    seconds = (random.gamma(4, 1, len(trials)) + 4 * (trials.level == "a")).round(3)
    is_timeout = (trials.level == "b") & (seconds > deadline)
    return trials.assign(
        searched=[";".join(CUES[:count]) for count in trials["count"]],
        choice=np.where(is_timeout, "", random.choice(["A", "A", "B"], len(trials))),
        timed_out=is_timeout.astype(int),
        response_seconds=seconds.mask(is_timeout, deadline),
    )


def gains(trials, values):
    means = trials.assign(value=values).pivot_table("value", "participant", "level")
    return means.b - means.a


def effect(data, measure, term, **question):
    return cuesearch.measures(data, measures=measure, **question).effects.set_index("term").loc[term]


def assert_spans(row, lowest, highest):
    expected = [lowest.confidence_interval().low, highest.confidence_interval().high]
    assert [row.effect_low, row.effect_high] == pytest.approx(expected)


def test_an_interval_runs_from_the_worst_end_of_the_timeouts_to_the_best(saved):
    trials = timed_trials(deadline=5)
    is_timeout, is_right = trials.timed_out == 1, (trials.choice == "A") * 1.0
    for measure, least, most in [
        ("n_searched", trials["count"], trials["count"].mask(is_timeout, 4)),
        ("accuracy", is_right, is_right.mask(is_timeout, 1)),
    ]:
        row = effect(saved(trials), measure, "level[b]", within="level")
        assert_spans(row, *(stats.ttest_1samp(gains(trials, each), 0) for each in (least, most)))
    assert row.effect == pytest.approx(gains(trials, is_right.mask(is_timeout)).mean())  # as observed
    assert row.p == 1


def test_in_an_interaction_the_timeouts_of_the_two_arms_end_in_opposite_ways(saved):
    trials = timed_trials(deadline=5)
    least, most = (
        gains(trials, trials[TIME].mask(trials.timed_out == 1, end)) for end in (5, 2 * trials[TIME].max())
    )
    row = effect(saved(trials), TIME, "level[b]:arm[y]", within="level", between="arm")
    lowest, highest = (
        stats.ttest_ind(y[5:], x[:5], equal_var=False) for y, x in ((least, most), (most, least))
    )
    assert_spans(row, lowest, highest)
    assert np.isnan(row.capped_at)


def test_in_a_slope_early_and_late_timeouts_end_in_opposite_ways(saved):
    trials = timed_trials(deadline=5)
    is_late, is_timeout = trials.step > trials.step.mean(), trials.timed_out == 1

    def slopes(is_raised):
        values = trials.assign(value=trials["count"].mask(is_timeout & is_raised, 4)).groupby("participant")
        own = [stats.linregress(each.step, each.value).slope * trials.step.std() for _, each in values]
        return stats.ttest_1samp(own, 0)

    assert_spans(
        effect(saved(trials), "n_searched", "step", covariates="step"), slopes(~is_late), slopes(is_late)
    )


def test_with_many_timeouts_times_are_capped_at_the_deadline_at_all_levels(saved):
    trials = timed_trials(deadline=5)
    found = cuesearch.measures(saved(trials), within="level", measures=TIME)
    row, capped = found.effects.iloc[0], stats.ttest_1samp(gains(trials, trials[TIME].clip(upper=5)), 0)
    assert_spans(row, capped, capped)
    assert [row.capped_at, row.t, row.p] == pytest.approx([5, capped.statistic, capped.pvalue])
    finished = trials.query("timed_out == 0").pivot_table(TIME, "participant", "level")
    assert list(found.levels["mean"]) == pytest.approx(list(finished.mean()))


def test_one_stray_timeout_caps_nothing_and_hides_nothing(saved):
    trials = timed_trials(deadline=100)
    trials.loc[12, ["choice", "timed_out", TIME]] = ["", 1, 2]
    row = effect(saved(trials), TIME, "level[b]", within="level")
    assert np.isnan(row.capped_at)
    assert -5 < row.effect_low < -4 < row.effect_high < -2.5


def test_what_a_timeout_won_is_what_it_is(saved):
    trials = timed_trials(deadline=5).assign(points=lambda t: 10 * (t.choice == "A"))
    plain = stats.ttest_1samp(gains(trials, trials.points), 0)
    assert_spans(effect(saved(trials), "earnings", "level[b]", within="level"), plain, plain)


def people_with_times(excluded):
    """Ten people at each level, with one trial each. Person `i` takes `i + 1` seconds."""
    people = pd.DataFrame({"participant": range(20), "level": ["a"] * 10 + ["b"] * 10})
    return people.assign(
        response_seconds=people.participant + 1, excluded=people.participant.isin(excluded) * 1
    )


def test_the_level_that_lost_fewer_people_is_trimmed_by_the_excess(saved):
    row = effect(saved(people_with_times(excluded=[18, 19])), TIME, "level[b]", between="level")
    at_b = np.arange(11, 19)
    for end, sign, kept in [(row.effect_low, -1, np.arange(3, 11)), (row.effect_high, 1, np.arange(1, 9))]:
        winsorized = np.arange(1, 11).clip(kept.min(), kept.max()) / 0.8
        variance = winsorized.var(ddof=1) / 10 + at_b.var(ddof=1) / 8
        variance += 3.5**2 * 0.2 / 8  # the share to trim is an estimate, and the cutoff is 3.5 from the mean
        df = stats.ttest_ind(winsorized, at_b, equal_var=False).df
        assert end == pytest.approx(at_b.mean() - kept.mean() + sign * stats.t.ppf(0.975, df) * variance**0.5)
    assert row.effect == pytest.approx(9)


def test_equal_exclusions_change_nothing_and_neither_do_those_by_another_factor(saved):
    people = people_with_times(excluded=[0, 10]).assign(arm=["x", "y"] * 10)
    for between in (["level"], ["level", "arm"]):
        with_excluded, without = (
            effect(saved(each), TIME, "level[b]", between=between)
            for each in (people, people.query("excluded == 0"))
        )
        pd.testing.assert_series_equal(with_excluded, without)


def test_someone_who_left_before_the_first_analysed_trial_counts_as_lost(saved):
    people = people_with_times(excluded=[18, 19]).rename(columns={"level": "condition"})
    by_exclusion = effect(saved(people), TIME, "condition[b]")
    trials = pd.concat([people.assign(trial=1), people.query("excluded == 0").assign(trial=2)])
    by_dropout = effect(cuesearch.load(saved(trials.assign(excluded=0)), trials="2"), TIME, "condition[b]")
    pd.testing.assert_series_equal(by_dropout, by_exclusion)


@pytest.mark.parametrize(
    ("write", "role", "null", "real"),
    [
        (write_deadline_study, "within", {"deadline": 4.5}, {"deadline": 4, "effect": 1.5}),
        (write_exclusion_study, "between", {"selected": 0.5}, {"at_random": 0.1, "effect": 2}),
    ],
)
def test_selection_alone_is_no_effect_and_a_real_one_is_found(tmp_path, write, role, null, real):
    def effects(seed, settings):
        data = write(tmp_path, seed, **settings)
        return cuesearch.measures(data, measures=["n_searched", TIME], **{role: "level"}).effects

    without_effect = pd.concat(effects(seed, null) for seed in range(4))
    assert (without_effect.p > 0.05).all()
    assert (without_effect.query("measure == 'n_searched'").effect < 0).all()  # as selection makes it seem
    assert (pd.concat(effects(seed, real) for seed in range(2)).effect_high < 0).all()
