"""Means, differences and slopes agree with SciPy's tests, and with what was published."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cuesearch
from cuesearch_modeling.effects.question import EffectsQuestion
from cuesearch_modeling.effects.study_designs import build_designs
from cuesearch_shared.errors import CuesearchError
from support.commands import csv_of, invoke

TIME = "response_seconds"


@pytest.fixture(scope="module")
def trials():
    """Eleven simulated people in groups of unequal size and spread, with unequal numbers of trials."""
    rng, rows = np.random.default_rng(1), []
    for person in range(11):
        team, age = "ab"[person > 3], rng.integers(18, 60)
        for number in range(8 + person):
            pressure, cost = ["low", "high"][number % 2], number // 2 % 2
            seconds = 20 + age / 10 + cost * (number % 2) + rng.normal(0, 1 + (team == "b"))
            rows.append((person, number + 1, team, age, pressure, cost, round(seconds, 4)))
    columns = ["participant", "trial", "team", "age", "pressure", "cost", TIME]
    return pd.DataFrame(rows, columns=columns).assign(a_x=1, a_y=0, b_x=0, b_y=1, choice="A", searched="x")


@pytest.fixture
def saved(tmp_path):
    def save(trials):
        (tmp_path / "cues.csv").write_text("cue,validity\nx,.9\ny,.7\n")
        trials.to_csv(tmp_path / "trials.csv", index=False)
        return tmp_path

    return save


def effects(data, **question):
    return cuesearch.measures(data, measures=TIME, **question).effects.set_index("term")


def means(trials, *columns):
    return trials.pivot_table(TIME, "participant", list(columns))


def assert_is(row, test):
    interval = test.confidence_interval()
    expected = [np.mean(interval), *interval, test.statistic, test.df, test.pvalue]
    assert list(row[["effect", "effect_low", "effect_high", "t", "df", "p"]]) == pytest.approx(expected)


def assert_is_slope(row, x, y):
    """HC3's variance is the sum of the squared changes in the slope when each person is left out."""
    x, y = np.array(stats.zscore(x, ddof=1)), np.array(y)
    slope = stats.linregress(x, y).slope
    changes = [stats.linregress(np.delete(x, at), np.delete(y, at)).slope - slope for at in range(len(x))]
    error = np.linalg.norm(changes)
    assert [row.effect, row.t] == pytest.approx([slope, slope / error])
    assert row.effect_high == pytest.approx(slope + stats.t.ppf(0.975, row.df) * error)


def test_within_people_it_is_the_paired_t(trials, saved):
    found, own = (
        cuesearch.measures(saved(trials), within="pressure", measures=TIME),
        means(trials, "pressure"),
    )
    assert_is(found.effects.set_index("term").loc["pressure[high]"], stats.ttest_rel(own.high, own.low))
    low = found.levels.iloc[0]
    assert (low.pressure, low.people) == ("low", 11)
    assert [low.mean_low, low.mean_high] == pytest.approx(stats.ttest_1samp(own.low, 0).confidence_interval())
    assert list(found.people.query("pressure == 'high'").value) == pytest.approx(list(own.high))


def test_between_people_it_is_welchs_t_and_a_covariate_has_the_regression_slope(trials, saved):
    own = trials.groupby("participant")[[TIME, "age"]].mean()
    welch = stats.ttest_ind(own[TIME][4:], own[TIME][:4], equal_var=False)
    assert_is(effects(saved(trials), between="team", ignore_gaps=True).loc["team[b]"], welch)
    assert_is_slope(effects(saved(trials), covariates="age", ignore_gaps=True).loc["age"], own.age, own[TIME])
    as_conditions = saved(trials.rename(columns={"team": "condition"}))
    assert_is(effects(as_conditions, ignore_gaps=True).loc["condition[b]"], welch)


def test_crossed_factors_have_main_effects_and_interactions(trials, saved):
    own = means(trials, "pressure", "cost")
    found = effects(saved(trials), within=["pressure", "cost"])
    assert_is(found.loc["pressure[high]"], stats.ttest_rel(own.high.mean(axis=1), own.low.mean(axis=1)))
    gain = own.high - own.low
    assert_is(found.loc["pressure[high]:cost[1]"], stats.ttest_rel(gain[1], gain[0]))
    own = means(trials, "pressure")
    gain, found = own.high - own.low, effects(saved(trials), within="pressure", between="team")
    assert_is(found.loc["pressure[high]:team[b]"], stats.ttest_ind(gain[4:], gain[:4], equal_var=False))
    assert found.effect["pressure[high]"] == pytest.approx((gain[4:].mean() + gain[:4].mean()) / 2)
    found = effects(saved(trials), within="pressure", covariates="age")
    assert_is_slope(found.loc["pressure[high]:age"], trials.groupby("participant").age.first(), gain)


def test_a_group_difference_is_adjusted_for_a_covariate(trials, saved):
    own = trials.groupby("participant")[[TIME, "age"]].mean()
    design = np.column_stack([np.ones(11), own.index > 3, stats.zscore(own.age, ddof=1)])
    found = effects(saved(trials), between="team", covariates="age")
    assert list(found.effect[["team[b]", "age"]]) == pytest.approx(np.linalg.lstsq(design, own[TIME])[0][1:])


def test_a_covariate_within_people_has_the_mean_of_their_own_slopes(trials, saved):
    slopes = [stats.linregress(own.trial, own[TIME]).slope for _, own in trials.groupby("participant")]
    found = cuesearch.measures(saved(trials), covariates="trial")
    row = found.effects.set_index(["measure", "term"]).loc[TIME, "trial"]
    assert_is(row, stats.ttest_1samp(np.array(slopes) * trials.trial.std(), 0))


def test_whoever_lacks_a_level_or_is_excluded_is_in_no_difference(trials, saved):
    kept = trials.query("participant != 0 or pressure == 'low'").assign(excluded=lambda t: t.participant == 1)
    found, own = (
        cuesearch.measures(saved(kept), within="pressure", measures=TIME),
        means(trials, "pressure")[2:],
    )
    assert_is(found.effects.iloc[0], stats.ttest_rel(own.high, own.low))
    assert (list(found.levels.people), found.effects.people.item()) == ([10, 9], 9)
    assert any("Not every level has a value for '0'" in note for note in found.notes)


def test_kinds_are_never_pooled_and_one_person_has_no_interval(trials, saved):
    data = saved(trials.assign(kind=np.where(trials.participant == 0, "pilot", "real")))
    found = effects(data, within="pressure").set_index("group")
    assert found.people.to_dict() == {"all": 10, "all (pilot)": 1}
    assert found.effect_low.isna().tolist() == [False, True]
    assert list(effects(data, between="team").people) == [10]


def test_a_measure_that_never_varies_has_no_interval_and_no_test(trials, saved):
    found = cuesearch.measures(saved(trials), within="pressure", measures="depth")
    assert (found.effects.effect.item(), list(found.levels["mean"])) == (0, [0.5, 0.5])
    assert found.effects[["effect_low", "effect_high", "t", "p"]].isna().all(axis=None)
    assert found.levels[["mean_low", "mean_high"]].isna().all(axis=None)
    assert any("all have the same value" in note for note in found.notes)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"between": ["team", "side"]}, r"'team' and 'side' cannot be separated: nobody has team\[a\] with"),
        ({"within": ["pressure", "hurry"]}, "'pressure' and 'hurry' cannot be separated"),
        ({"covariates": ["age", "months"]}, "'age' and 'months' cannot be separated"),
        ({"between": "team", "covariates": "side"}, "'team' and 'side' cannot be separated"),
        ({"within": "pressure", "covariates": "hurry"}, "'pressure' and 'hurry' cannot be separated"),
        ({"within": "cost", "covariates": "Cost"}, "'Cost' is named twice"),
        ({"within": ["trial", "age", "cost"]}, "combinations of levels, and the limit is 256"),
        ({"measures": "accuracy"}, "no measure 'accuracy'. They have depth"),
    ],
)
def test_a_question_that_the_data_cannot_answer_is_refused_by_name(trials, saved, question, message):
    more = {"side": (trials.team == "a") * 1, "hurry": trials.trial % 2, "months": trials.age * 12}
    with pytest.raises(CuesearchError, match=message):
        cuesearch.measures(saved(trials.assign(**more)), **{"measures": TIME, **question})


def test_the_command_shows_levels_and_effects_whatever_the_factor_is_called(trials, saved):
    data = saved(trials.rename(columns={"team": "group", "pressure": "measure"}))
    question = ["measures", data, "--within", "measure", "--between", "group", "--measure", TIME]
    assert "measure[high]:group[b]" in invoke(*question).stdout
    levels = csv_of(*question, "--show", "levels")
    assert (list(levels.group), set(levels.result_measure)) == (list("aabb"), {TIME})
    assert list(csv_of(*question).term) == ["measure[high]", "group[b]", "measure[high]:group[b]"]


def test_highlighting_draws_openings_in_callaway_hardy_and_griffiths(published):
    data = published / "callaway_2023_highlighting"
    found = cuesearch.measures(data, within="nudge", measures="openings_target_cue")
    assert found.levels.set_index("nudge")["mean"].round(2).to_dict() == {"control": 1.89, "highlight": 3.20}
    raw = pd.read_csv(data / "trials.csv").query("excluded.isna()").fillna({"searched": ""})
    raw["opened"] = [cells.count(cue) for cells, cue in zip(raw.searched, raw.target_cue, strict=True)]
    own = raw.pivot_table("opened", "participant", "nudge")
    assert len(own) == found.effects.people.item() == 88
    assert_is(found.effects.iloc[0], stats.ttest_rel(own.highlight, own.control))


def test_people_learn_over_seven_blocks_in_rieskamp_and_otto(published):
    data = published / "rieskamp_otto_2006"
    study = cuesearch.load(data, blocks_of=24)
    found = cuesearch.measures(study, within="block", measures="accuracy").effects.set_index(
        ["group", "term"]
    )
    raw = pd.read_csv(data / "trials.csv").assign(block=lambda t: (t.trial - 1) // 24 + 1)
    for condition, trials in raw.groupby("condition"):
        own = trials.pivot_table("correct", "participant", "block")
        for block in range(2, 8):
            assert_is(found.loc[condition, f"block[{block}]"], stats.ttest_rel(own[block], own[1]))
        assert found.effect_low[condition, "block[7]"] > 0
    gain = cuesearch.measures(study, within="block", measures="used").effects.query("term == 'block[7]'")
    gain = gain.set_index(["group", "measure"])
    assert gain.effect_low["noncompensatory", "used_take_the_best"] > 0.1
    assert gain.effect_high["noncompensatory", "used_weighted_additive"] < 0
    assert gain.effect_low["compensatory", "used_weighted_additive"] > 0


def test_timeouts_are_a_caution_for_choices_but_not_for_clicks(tmp_path):
    """Slow strategies time out, so the choices that are left overstate the fast ones."""
    invoke("simulate", "time-pressure", "--people", 2, "--strategy", "wadd", "--seed", 1, "--out", tmp_path)
    study = cuesearch.load(tmp_path)

    def cautions(notes):
        return any("A deadline alone can then look like an effect" in note for note in notes)

    assert len(study.included) == 2
    assert cautions(cuesearch.fit(study, "ttb+wadd").attrs["notes"])
    assert not cautions(cuesearch.fit(study, "stop:mixed").attrs["notes"])
    assert not cautions(cuesearch.group(study, "clicks:search-only", progress=False).notes)
    assert not cautions(cuesearch.measures(study, measures="depth").notes)

    trials = [trial for person in study.included for trial in person.trials]
    share = sum(trial.choice is None for trial in trials) / len(trials)
    invoke("simulate", "cue-costs", "--people", 1, "--strategy", "wadd", "--seed", 1, "--out", tmp_path)
    notes = " ".join(cuesearch.fit(tmp_path, "ttb+wadd").attrs["notes"])
    assert f"{share:.0%} of the trials of time-pressure timed out." in notes


def test_a_likely_code_is_refused_and_an_export_keeps_it_if_it_is_real(trials, saved, tmp_path):
    folder = saved(trials.assign(bid=np.resize([10, 20, 30, 99], len(trials))))
    with pytest.raises(CuesearchError, match="'99' may be a code"):
        cuesearch.measures(folder, within="pressure", measures="bid")
    invoke("export", folder, "--out", tmp_path / "export", "--keep", "bid", "--missing", "bid=")
    exported = pd.read_csv(next((tmp_path / "export" / "data").glob("*trials*")))
    assert (exported.bid == 99).sum() == len(trials) // 4


def test_pilots_neither_block_nor_regroup_the_real_people(trials, saved):
    real = trials.assign(kind="real", condition=trials.team)
    pilots = real[real.participant.isin([3, 4])].assign(kind="pilot", condition="a", age=None)
    both = pd.concat([real, pilots.assign(participant=pilots.participant + 100)])
    for question in ({"between": "team"}, {"covariates": "age"}):
        alone, beside = (effects(saved(each), **question) for each in (real, both))
        pd.testing.assert_frame_equal(beside[~beside.group.str.contains("pilot")], alone)


def test_a_covariate_that_changes_only_with_the_level_is_named(trials, saved):
    asked_once_a_level = trials.assign(hurry=trials.participant % 3 * (trials.pressure == "high"))
    with pytest.raises(CuesearchError, match=r"'pressure'.* 'hurry' cannot be separated: within each person"):
        effects(saved(asked_once_a_level), within="pressure", covariates="hurry")


def test_whoever_an_effect_leaves_out_is_named(trials, saved):
    varied = trials.assign(sure=np.where(trials.participant == 2, 7, trials.trial % 3))
    varied.loc[(trials.participant == 5) & (trials.pressure == "high"), TIME] = None
    found = cuesearch.measures(saved(varied), within="pressure", covariates="sure", measures=TIME)
    assert found.effects.set_index("term").people["pressure[high]"] == 9
    assert any(note.endswith("'sure' does not vary enough: '2' and '5'.") for note in found.notes)


def test_a_code_among_the_times_is_left_out(trials, saved):
    coded = trials.assign(**{TIME: trials[TIME].mask(trials.trial == 2, 999)})
    found = cuesearch.measures(saved(coded), within="pressure", measures=TIME, missing=999)
    own = means(trials[trials.trial != 2], "pressure")
    assert_is(found.effects.iloc[0], stats.ttest_rel(own.high, own.low))


def test_a_column_that_has_a_measures_name_and_other_numbers_is_not_passed_over(trials, saved):
    data = saved(trials.assign(depth=0.5, earnings=10, points=10 * trials.trial))
    assert set(cuesearch.measures(data, within="pressure", measures="depth").levels["mean"]) == {0.5}
    with pytest.raises(CuesearchError, match="column earnings holds something else, as in trial 2 of '0'"):
        cuesearch.measures(data, within="pressure", measures="earnings")


@pytest.mark.parametrize(("column", "role", "slip"), [("age", "covariates", 61), ("team", "between", "b")])
def test_one_mistyped_cell_does_not_make_a_column_vary_within_people(trials, saved, column, role, slip):
    mistyped = trials.copy()
    mistyped.loc[4, column] = slip
    with pytest.raises(CuesearchError, match=f"except for '0'. In trials.csv, '0' has '{slip}' in trial 5"):
        effects(saved(mistyped), **{role: column})


def test_each_protocol_is_compared_by_the_factors_that_it_has(trials, saved):
    is_first = trials.team == "b"
    data = saved(trials.assign(protocol=trials.team, pressure=trials.pressure.where(is_first)))
    found, own = (
        cuesearch.measures(data, within="pressure", measures=TIME),
        means(trials[is_first], "pressure"),
    )
    assert list(found.effects.group) == ["all (b)"]
    assert_is(found.effects.iloc[0], stats.ttest_rel(own.high, own.low))
    assert any("The protocol 'a' is left out" in note for note in found.notes)
    data = saved(trials.assign(protocol=trials.team, condition=(trials.participant % 2).where(is_first)))
    levels = cuesearch.measures(data, measures=TIME).levels
    assert list(zip(levels.group, levels.people, strict=True)) == [
        ("all (a)", 4),
        ("all (b)", 4),
        ("all (b)", 3),
    ]


def test_a_factor_may_vary_within_few_people(trials, saved):
    moved = trials.assign(team=trials.team.mask((trials.participant < 2) & (trials.trial > 4), "b"))
    assert effects(saved(moved), within="team").people["team[b]"] == 2


def test_a_factor_may_be_within_people_in_one_condition_and_between_them_in_another(trials, saved):
    own_level = trials.participant.map(lambda person: ["low", "high"][person % 2])
    data = saved(
        trials.assign(condition=trials.team, pressure=trials.pressure.where(trials.team == "a", own_level))
    )
    designs = build_designs(cuesearch.load(data), EffectsQuestion(within=("pressure",)))
    assert {group: design.variables[0].within for group, design in designs.by_group.items()} == {
        "a": True,
        "b": False,
    }
    assert "In 'b', 'pressure' varies only between people." in designs.notes
    notes = cuesearch.measures(data, within="pressure", measures=TIME).notes
    assert any(note.startswith("b: Here 'pressure' varies only between people") for note in notes)


def test_a_bad_cell_is_refused_though_another_protocol_could_answer(trials, saved):
    data = saved(trials.assign(protocol=trials.team))
    notes = cuesearch.measures(data, covariates="age", measures=TIME).notes
    assert sum(note.startswith(("all (a): A standard dev", "all (b): A standard dev")) for note in notes) == 2
    ages = trials.age.astype(str).mask(trials.participant == 2, "twenty")
    data = saved(trials.assign(protocol=trials.team, age=ages))
    with pytest.raises(CuesearchError, match="twenty"):
        effects(data, covariates="age")
    with pytest.raises(CuesearchError, match="twenty"):
        build_designs(cuesearch.load(data), EffectsQuestion(covariates=("age",)))


def test_people_who_lack_a_covariate_are_left_out_as_if_excluded(trials, saved):
    lacks_age = trials.participant == 2
    question = {"within": "pressure", "between": "team", "covariates": "age"}
    expected = effects(saved(trials.assign(excluded=lacks_age.astype(int))), **question)
    data = saved(trials.assign(age=trials.age.mask(lacks_age)))
    pd.testing.assert_frame_equal(effects(data, **question), expected)
    designs = build_designs(cuesearch.load(data), EffectsQuestion(covariates=("age",)))
    assert [person.id for person in designs.by_group["all"].left_out] == ["2"]
    assert "'age' is missing for 1 of" in designs.notes[0]


def test_a_measure_that_never_varies_has_no_slope(trials, saved):
    found = cuesearch.measures(saved(trials), within="pressure", covariates="trial", measures="depth")
    assert list(found.effects.effect) == [0, 0]
    assert found.effects[["effect_low", "effect_high", "t", "p"]].isna().all(axis=None)


def test_the_share_of_trials_with_a_value_leaves_out_those_without_any(trials, saved):
    roles = np.random.default_rng(2).choice(
        ["Target", "decoy", "rival", ""], len(trials), p=[0.4, 0.3, 0.25, 0.05]
    )
    data = saved(trials.assign(role=roles))
    found = cuesearch.measures(data, within="pressure", measures="role=target").effects
    filled = trials.assign(share=roles == "Target")[roles != ""]
    own = filled.pivot_table("share", "participant", "pressure")
    assert found.measure.item() == "role=Target"
    assert_is(found.iloc[0], stats.ttest_rel(own.high, own.low))
    with pytest.raises(CuesearchError, match='give --measure "role=Target"'):
        cuesearch.measures(data, measures="role")
    with pytest.raises(CuesearchError, match="Did you mean 'decoy'"):
        cuesearch.measures(data, measures="role=decoi")
