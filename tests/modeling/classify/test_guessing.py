"""The signs of guessing, on which the monitor's alarm rests."""

import random
import statistics
from dataclasses import replace

import pytest

import cuesearch
from cuesearch_experiment.simulation.behaviour import behaviour_named
from cuesearch_modeling.classify.classifier import classify, trial_by_trial
from cuesearch_shared.wire.headline import trial_label
from support.studies.simulations import simulated


def alarming_trials(person):
    return [result.trials for result in trial_by_trial(person) if trial_label(result).seemed_to_guess]


def test_the_alarm_goes_by_the_filters_probability_that_the_latest_trial_was_a_guess():
    """test_filter.py checks that probability against the sum over every sequence of strategies."""
    results = list(trial_by_trial(simulated(behaviour_named("ttb-then-guess", switch_trial=15), 30, 45)))
    guessing_now = [result.guessing_now for result in results]
    assert guessing_now == pytest.approx([result.now.probabilities["guessing"] for result in results])
    assert statistics.median(guessing_now[5:14]) < 0.5 < min(guessing_now[-5:])


@pytest.mark.parametrize(
    ("name", "switch_trial", "seed"), [("guess", None, 25), ("guess", None, 6), ("ttb-then-guess", 15, 30)]
)
def test_a_guesser_who_clicks_in_an_orderly_way_is_found_within_30_trials(name, switch_trial, seed):
    start = switch_trial or 1
    person = simulated(behaviour_named(name, switch_trial=switch_trial), seed)
    assert start < alarming_trials(person.after_trials(start + 30))[0]


@pytest.mark.parametrize("seed", [1006, 1007, 1017])
def test_whoever_starts_to_guess_in_a_new_order_is_not_given_the_strategy_that_has_that_order(seed):
    result = classify(simulated(behaviour_named("wadd-then-guess", switch_trial=15), seed))
    assert result.used["guessing"] > 0.5


def test_a_side_of_a_switch_is_undecided_until_it_has_enough_trials_of_its_own():
    """A few short searches show a change, but a few coin tosses look much like a rule with errors."""
    results = list(trial_by_trial(simulated(behaviour_named("wadd-then-guess"), 5)))
    flagged = [result for result in results if "switch" in result.flags]
    is_unsure = [result.switch.after_probability < 0.9 for result in flagged]
    assert any(is_unsure)
    assert ["? at about" in result.flags["switch"] for result in flagged] == is_unsure
    assert "from all cues to guessing at" in results[-1].flags["switch"]


@pytest.mark.parametrize("seed", range(3))
def test_stopping_at_a_threshold_gives_no_label_to_someone_who_then_chooses_at_random(seed):
    person, rng = simulated("threshold", seed), random.Random(seed)
    trials = tuple(replace(trial, choice=rng.choice("AB")) for trial in person.trials)
    assert classify(replace(person, trials=trials)).strategy.best == "guessing"


@pytest.mark.parametrize("name", ["ttb", "wadd", "ttb-random", "random-depth", "contrarian"])
def test_whoever_goes_by_the_cues_that_they_open_shows_no_sign(name):
    assert alarming_trials(simulated(name, 0, 60)) == []


def test_the_real_people_of_heck_and_colleagues_are_seldom_taken_for_guessers(published):
    people = cuesearch.load(published / "heck_2017").participants[:20]
    assert sum(bool(alarming_trials(person.after_trials(60))) for person in people) <= 1
