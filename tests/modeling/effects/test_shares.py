"""Effects on the shares of the strategies: none where only the design differs, and a true one at its size."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cuesearch
from cuesearch_modeling.classify.trial_likelihoods import state_likelihoods
from cuesearch_modeling.effects.on_measures.analysis import analyse_measures
from cuesearch_modeling.effects.on_shares import evidence
from cuesearch_modeling.effects.question import EffectsQuestion
from support.commands import invoke
from support.references.null_designs import NULL_DESIGNS, SHIFT, SHIFTED_DESIGNS, Design, Level, write_study

TTB = "take-the-best"
WEIGHING, MIXING, VARIED = 3, 1, 5  # seeds of each population, without clicks unless the design has them


def shares_of(folder, **question):
    question = EffectsQuestion(**question) if question else EffectsQuestion(within=("level",))
    [comparison] = analyse_measures(cuesearch.load(folder), question, ["used"]).by_group.values()
    return comparison.shares


def effect_on(shares, label):
    [effect] = [effect for effect in shares.effects if effect.labels == shares.set_with(label)]
    return effect


def width(effect):
    return effect.effect.high - effect.effect.low


def edit_trials(folder, edit):
    trials = pd.read_csv(folder / "trials.csv")
    edit(trials).to_csv(folder / "trials.csv", index=False)


@pytest.mark.parametrize("name", NULL_DESIGNS)
@pytest.mark.parametrize(("within", "seed"), [(True, WEIGHING), (False, VARIED)])
def test_no_design_makes_a_change(tmp_path, name, within, seed):
    write_study(tmp_path, NULL_DESIGNS[name], within=within, seed=seed, people=20)
    shares = shares_of(tmp_path, **NULL_DESIGNS[name].question(within))
    assert shares.effects
    assert not [effect.labels for effect in shares.effects if effect.is_change]


@pytest.mark.parametrize("name", SHIFTED_DESIGNS)
def test_a_shift_is_found_at_its_size(tmp_path, name):
    seed = 1 if name == "shift-from-tallying" else 0  # its seed 0 is one of the few studies that cannot tell
    write_study(tmp_path, SHIFTED_DESIGNS[name], within=True, seed=seed)
    effect = effect_on(shares_of(tmp_path), TTB)
    assert effect.is_change
    assert effect.effect.low < SHIFT < effect.effect.high
    at_b, at_a = effect.compared
    assert at_b.mean - at_a.mean == pytest.approx(effect.effect.mean)


def test_where_clicks_show_every_trials_strategy_the_effect_is_a_paired_t_tests(tmp_path):
    trials = write_study(tmp_path, NULL_DESIGNS["place-in-session"], within=True, seed=4)
    own = trials.assign(ttb=trials.strategy == "ttb").pivot_table("ttb", "participant", "level")
    expected = stats.ttest_rel(own["b"], own["a"]).confidence_interval()
    effect = effect_on(shares_of(tmp_path), TTB).effect
    assert [effect.low, effect.high] == pytest.approx(list(expected), abs=0.015)


def test_a_level_that_tells_little_widens_the_interval_and_leaves_the_estimate(tmp_path):
    effects = []
    for telling in (0.6, 0.1):
        write_study(tmp_path, Design(Level(telling=0.6), Level(telling=telling)), within=True, seed=WEIGHING)
        effects.append(effect_on(shares_of(tmp_path), TTB))
    assert [effect.effect.mean for effect in effects] == pytest.approx([0, 0], abs=0.02)
    assert 0.05 < width(effects[0]) < 0.8 * width(effects[1])


def test_a_flexible_strategy_does_not_stand_in_for_a_simple_one_that_people_use(tmp_path):
    trials = write_study(tmp_path, NULL_DESIGNS["deadline-without-clicks"], within=True, seed=17)
    truth = (trials.query("level == 'a'").strategy == "ttb").mean()
    assert shares_of(tmp_path).shares_at({"level": "a"})[TTB,].value.mean == pytest.approx(truth, abs=0.1)


def test_talliers_whom_a_noisy_sum_can_imitate_share_its_row(tmp_path):
    trials = write_study(tmp_path, SHIFTED_DESIGNS["shift-from-tallying"], within=True, seed=0)
    truth = (trials.strategy == "tally").groupby(trials.level).mean()
    shares = shares_of(tmp_path)
    tallying = effect_on(shares, "tallying")
    assert tallying.labels == ("tallying", "weighted additive")
    assert tallying.effect.low < truth["b"] - truth["a"] < tallying.effect.high < 0
    assert any("cannot separate 'tallying' from 'weighted additive'" in note for note in shares.notes)


def test_people_who_all_weigh_are_not_suspected_of_tallying(tmp_path):
    write_study(tmp_path, Design(Level(), Level(), "open"), within=True, seed=WEIGHING)
    assert shares_of(tmp_path).set_with("weighted additive") == ("weighted additive",)


def test_errors_that_grow_along_a_covariate_make_no_slope(tmp_path):
    design = replace(NULL_DESIGNS["errors-along-a-covariate"], board="open")
    design = replace(design, b=replace(design.b, carelessness=2.75))
    write_study(tmp_path, design, within=True, seed=4, people=60)
    effect = effect_on(shares_of(tmp_path, covariates=("level",)), TTB).effect
    assert effect.low < 0 < effect.high


def test_weighers_who_often_time_out_are_not_given_a_threshold(tmp_path):
    invoke("simulate", "time-pressure", "--people", 8, "--strategy", "wadd", "--seed", 1, "--out", tmp_path)
    shares = shares_of(tmp_path, within=("pressure",))
    assert shares.shares_at({})[shares.set_with("weighted additive")].value.mean > 0.85


def test_labels_that_a_level_cannot_separate_are_compared_together(tmp_path):
    write_study(tmp_path, Design(Level(telling=0.6), Level(telling=0)), within=True, seed=VARIED)
    tables = cuesearch.measures(tmp_path, within="level", measures="used_take_the_best")
    [row] = tables.effects.to_dict("records")
    assert row["measure"].startswith("used_take_the_best_or_")
    assert row["measure"].endswith("weighted_additive")
    assert np.isnan([row["t"], row["df"]]).all()
    assert any("'level b'" in note and "compared together" in note for note in tables.notes)


def test_timeouts_that_could_explain_a_difference_are_named_as_that(tmp_path):
    write_study(tmp_path, NULL_DESIGNS["deadline-without-clicks"], within=True, seed=MIXING)
    shares = shares_of(tmp_path)
    effect = effect_on(shares, TTB)
    assert effect.effect.low < 0 < 0.2 < effect.effect.mean  # the slow weighers' choices are missing
    assert effect.timeouts_decide
    assert effect.p_value > 0.05
    assert any("timed out could explain that" in note for note in shares.notes)


def test_with_clicks_a_shift_is_found_though_a_quarter_of_the_trials_time_out(tmp_path):
    design = SHIFTED_DESIGNS["shift-with-clicks"]
    write_study(tmp_path, replace(design, b=replace(design.b, timeouts=0.25)), within=True, seed=0)
    effect = effect_on(shares_of(tmp_path), TTB)
    assert effect.effect.low < SHIFT < effect.effect.high
    assert effect.effect.low > 0


def test_a_covariate_of_single_trials_has_the_mean_of_peoples_slopes(tmp_path):
    trials = write_study(tmp_path, SHIFTED_DESIGNS["shift-with-clicks"], within=True, seed=0, people=12)
    load = (trials.level == "b") + np.random.default_rng(0).normal(0, 0.3, len(trials)).round(3)
    edit_trials(tmp_path, lambda table: table.assign(load=load))
    by_person = trials.assign(load=load / load.std(), ttb=trials.strategy == "ttb").groupby("participant")
    slopes = [stats.linregress(own.load, own.ttb).slope for _, own in by_person]
    effect = effect_on(shares_of(tmp_path, covariates=("load",)), TTB)
    assert effect.effect.mean == pytest.approx(np.mean(slopes), abs=0.01)


def test_a_covariate_leaves_each_level_its_own_people(tmp_path):
    trials = write_study(tmp_path, SHIFTED_DESIGNS["shift-with-clicks"], within=True, seed=0, people=8)
    index = pd.factorize(trials.participant)[0]
    ages = np.array([20, 30, 40, 20, 25, 30, 40, 60])  # the second has no weight in the slope
    edit_trials(tmp_path, lambda table: table.assign(team=np.where(index < 3, "x", "y"), age=ages[index]))
    tables = cuesearch.measures(tmp_path, between="team", covariates="age", measures="used_take_the_best")
    assert tables.levels.people.tolist() == [3, 5]
    assert tables.effects.people.tolist() == [8, 8]
    assert len(tables.people) == 8


def test_a_widened_interval_ends_at_what_is_possible(tmp_path):
    write_study(tmp_path, SHIFTED_DESIGNS["shift-with-clicks"], within=True, seed=0, people=2)
    assert effect_on(shares_of(tmp_path), TTB).joint_interval == (-1, 1)


def test_an_interaction_is_a_difference_of_differences(tmp_path):
    trials = write_study(tmp_path, SHIFTED_DESIGNS["shift-with-clicks"], within=True, seed=0, people=16)
    is_second = trials.participant.str[1:].astype(int) >= 7
    swapped = trials.level.where(~is_second, trials.level.map({"a": "b", "b": "a"}))
    trials = trials.assign(level=swapped, team=is_second.map({False: "x", True: "y"}))
    edit_trials(tmp_path, lambda table: table.assign(level=trials.level, team=trials.team))
    means = trials.assign(ttb=trials.strategy == "ttb").pivot_table("ttb", "team", "level")
    tables = cuesearch.measures(tmp_path, within="level", between="team", measures="used_take_the_best")
    found = tables.effects.set_index("term").effect["level[b]:team[y]"]
    assert found == pytest.approx(np.diff(means.b - means.a).item(), abs=0.02)
    by_cell = tables.people.pivot_table("value", "team", "level")
    assert by_cell.to_numpy().ravel() == pytest.approx(tables.levels["mean"].to_numpy())


def test_a_large_study_is_scored_in_parts_with_the_same_result(tmp_path, monkeypatch):
    write_study(tmp_path, SHIFTED_DESIGNS["shift-with-clicks"], within=True, seed=0, people=12)
    at_once = effect_on(shares_of(tmp_path), TTB).effect
    monkeypatch.setattr(evidence, "_TRIALS_AT_ONCE", 400)
    assert effect_on(shares_of(tmp_path), TTB).effect.mean == pytest.approx(at_once.mean, abs=0.01)


def test_a_design_with_too_many_levels_keeps_its_other_measures(tmp_path):
    write_study(tmp_path, Design(Level(35), Level(35), "rows"), within=True, seed=0, people=3)
    tables = cuesearch.measures(tmp_path, within="block", blocks_of=1, measures=["used", "depth"])
    assert set(tables.effects.measure) == {"depth"}
    assert any(note.startswith("There are no shares of the strategies") for note in tables.notes)


def test_a_persons_weights_fit_no_better_late_in_a_session(tmp_path):
    write_study(tmp_path, replace(NULL_DESIGNS["own-weights"], board="rows"), within=True, seed=1)
    assert max(abs(effect.effect.mean) for effect in shares_of(tmp_path).effects) < 0.1


def test_a_long_session_is_learned_from_in_runs_as_short_as_the_other_levels_sessions(tmp_path):
    write_study(tmp_path, replace(NULL_DESIGNS["own-weights"], board="rows"), within=False, seed=1, people=4)
    person = next(each for each in cuesearch.load(tmp_path).included if len(each.trials) == 48)
    alone = np.vstack([state_likelihoods(person.task, [trial], 1, 0).by_state for trial in person.trials])
    in_runs = state_likelihoods(person.task, person.trials, run_length=12, seed=0).by_state
    assert np.isclose(in_runs, alone).all(axis=1).sum() == 4  # the first trial of each run


def test_people_who_learn_take_the_best_are_not_given_an_order_of_their_own(published):
    shares = shares_of(published / "rieskamp_otto_2006", between=("condition",))
    where_it_pays = shares.shares_at({"condition": "noncompensatory"})
    assert where_it_pays[TTB,].value.mean > where_it_pays["one reason, own order",].value.mean
    assert effect_on(shares, TTB).is_change


@pytest.mark.parametrize("options", ["ab", "abc"])
def test_people_who_open_everything_and_toss_a_coin_are_guessing(tmp_path, options):
    rng, cues, count = np.random.default_rng(1), list("pqrst"), 12 * 60
    trials = pd.DataFrame({f"{option}_{cue}": rng.random(count) for option in options for cue in cues})
    trials.assign(
        participant=np.arange(count) // 60,
        searched=";".join(cues),
        choice=rng.choice(list(options.upper()), count),
    ).to_csv(tmp_path / "trials.csv", index=False)
    pd.DataFrame({"cue": cues, "weight": [5, 4, 3, 2, 1]}).to_csv(tmp_path / "cues.csv", index=False)
    shares = cuesearch.measures(tmp_path, measures="used").levels.set_index("measure")["mean"]
    assert shares["used_guessing"] > 0.85


def write_full_searches(folder, random_shares):
    """Write a person for each pair in `random_shares`: their shares of random choices at a and at b.

    Everybody opens all cues, and otherwise chooses by their weighted sum.
    """
    rng, cues, weights = np.random.default_rng(1), list("pqrst"), [5, 4, 3, 2, 1]
    random_share = np.repeat(random_shares, 60)
    index = np.arange(len(random_share))
    values = rng.integers(2, size=(2, len(index), len(cues)))
    lead = (values[0] - values[1]) @ weights
    is_random = (rng.random(len(index)) < random_share) | (lead == 0)
    trials = pd.DataFrame(np.hstack(values), columns=[f"{option}_{cue}" for option in "ab" for cue in cues])
    trials.assign(
        participant=index // 120,
        level=np.where(index // 60 % 2, "b", "a"),
        searched=";".join(cues),
        choice=np.where(is_random, rng.choice(["A", "B"], len(index)), np.where(lead > 0, "A", "B")),
    ).to_csv(folder / "trials.csv", index=False)
    pd.DataFrame({"cue": cues, "weight": weights}).to_csv(folder / "cues.csv", index=False)


def test_a_lone_guesser_who_searches_as_the_others_do_is_guessing(tmp_path):
    write_full_searches(tmp_path, [(0.1, 0.1)] * 4 + [(1, 1)])
    assert shares_of(tmp_path).shares_at({})["guessing",].value.mean == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize(("random_at_b", "is_guessing"), [([1, 1, 0.1], True), ([0.5, 0.5, 0.5], False)])
def test_guessing_after_a_full_search_is_told_from_carelessness(tmp_path, random_at_b, is_guessing):
    write_full_searches(tmp_path, [(0.1, share) for share in random_at_b * 7])
    effect = effect_on(shares_of(tmp_path), "guessing")
    assert effect.is_change == is_guessing
    assert (effect.effect.low > 0) == is_guessing  # the size is underestimated, as the manual says
