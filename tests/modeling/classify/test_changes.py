"""Changes that a rule which learns could explain away, and steady people whom it could take for mixers."""

import math
import random
from collections import Counter
from dataclasses import replace

import pytest

from cuesearch_modeling.classify.classifier import classify, trial_by_trial
from support.references import independent as ind

VALIDITY = [0.9, 0.83, 0.76, 0.7, 0.64, 0.58]
SIX_CUES = ind.design_of(VALIDITY, 100)


def one_reason(scores, early=0):
    return ind.Way(ind.ranked(scores), ind.first_difference(), ind.by_first_cue, 0, early, 0)


def switcher(design, before, after, trials_before, seed, clicks=True):
    rng = random.Random(seed)
    acts = [(before if at < trials_before else after).act(d, rng) for at, d in enumerate(design.deltas)]
    return ind.participant_of(design, acts, clicks=clicks)


@pytest.mark.parametrize("seed", range(5))
def test_from_the_screen_to_validity_where_they_differ_only_in_the_last_two_cues(seed):
    design = ind.design_of([0.8, 0.72, 0.65], 60)
    person = switcher(design, one_reason([3, 1, 2]), one_reason(design.validity), 30, seed)
    result = classify(replace(person, task=replace(person.task, screen_order=(0, 2, 1))))
    # An own order that changed is the other explanation.
    assert result.strategy.probabilities["switched"] > 0.8
    assert (result.switch.before, result.switch.after) == ("one reason, screen order", "take-the-best")
    assert result.switch.trial == pytest.approx(31, abs=2)


@pytest.mark.parametrize("ends_opening_all", [True, False])
def test_someone_who_starts_to_toss_a_coin_and_goes_on_searching_is_given_no_other_label(ends_opening_all):
    """Guessers usually open nothing, so guessing must learn its settings while it is still improbable."""
    opens_all = ind.Way(ind.ranked(VALIDITY), ind.never, ind.by_sum(VALIDITY), 0, 0, 0)
    ways = [one_reason(VALIDITY), opens_all]
    before, after = ways if ends_opening_all else reversed(ways)
    people = [switcher(SIX_CUES, before, replace(after, error=1), 30, seed) for seed in range(8)]
    sides = [classify(person).switch.sides[1] for person in people]
    named = [side.best for side in sides if side.probability >= 0.9]
    assert set(named) == {"guessing"}
    assert len(named) >= 5


@pytest.mark.parametrize("seed", range(3))
def test_a_personal_order_shows_from_the_trials_on_which_it_begins(seed):
    person = switcher(SIX_CUES, one_reason(VALIDITY), one_reason([5, 6, 4, 3, 2, 1]), 80, seed)
    results = list(trial_by_trial(person))
    assert {each.now.best for each in results[20:80]} == {"take-the-best"}
    assert {each.now.best for each in results[84:]} == {"one reason, own order"}
    # The trial is a posterior mean, and an own order can begin as the earlier one, so it may be early.
    switch = results[-1].switch
    assert 81 - switch.trial_sd <= switch.trial <= 81
    assert switch.trial_sd < 6
    assert results[-1].used["take-the-best"] == pytest.approx(0.8, abs=0.05)


def test_from_choices_alone_steep_weights_do_not_cover_for_an_earlier_take_the_best():
    """A change of weights is the other explanation, and leaves both the verdict and the trial unsure."""
    weigh = ind.by_sum([math.log(v / (1 - v)) for v in VALIDITY])
    wanted = [lambda delta: True, lambda delta: weigh(range(6), delta) != ind.by_best_cue(range(6), delta)]
    design = ind.design_of(VALIDITY, 100, wanted)
    before, after = (ind.Way(ind.ranked(VALIDITY), ind.never, by, 0, 0, 0) for by in (ind.by_best_cue, weigh))
    results = [classify(switcher(design, before, after, 50, seed, clicks=False)) for seed in range(5)]
    assert {result.strategy.verdict for result in results} <= {"switched", "undecided"}
    assert sum(result.strategy.best == "switched" for result in results) >= 4
    assert all(abs(result.switch.trial - 51) < 2 * result.switch.trial_sd for result in results)


@pytest.mark.parametrize(("scores", "trials"), [([5, 4, 3, 1, 2], 100), ([4, 3, 1, 2], 20)], ids=str)
def test_swapping_two_cues_that_are_seldom_reached_is_one_label_all_session(scores, trials):
    """Where the swap happens to show only late, it looks like a switch. A verdict may err once in ten."""
    verdicts = Counter()
    for seed in range(20):
        design = ind.design_of(VALIDITY[: len(scores)], trials, seed=seed)
        verdicts[classify(ind.steady(design, one_reason(scores, early=0.05), seed)).strategy.verdict] += 1
    assert set(verdicts) <= {"take-the-best", "one reason, own order", "undecided", "switched"}
    assert verdicts["switched"] <= 0.1 * (20 - verdicts["undecided"]), verdicts
