"""The forward filter and the verdict's probabilities, against a sum over every sequence of strategies."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats

from cuesearch_modeling.classify.filter.change_point import change_point
from cuesearch_modeling.classify.filter.courses import PHASES
from cuesearch_modeling.classify.filter.forward import ChannelGrids, ForwardFilter, StrategyPrior
from cuesearch_modeling.classify.filter.occupancy import (
    answer_probabilities,
    expected_shares,
    occupancy,
)
from cuesearch_modeling.classify.filter.prior import CERTAIN, Prior, SettingGrid
from cuesearch_modeling.priors.record import BoardPriors
from support.references.exact_filter import ExactFilter
from support.references.independent_priors import COURSES

FIRST, SECOND, LAPSES = np.array([[0.5, 0.3, 0.2], [0.2, 0.3, 0.5], [0.25, 0.15, 0.6]])
PAIRING = np.array([[0, 0.1, 1], [0.1, 0, 1], [1, 1, 0]])  # the first two strategies are of one family
PAIRS = FIRST[:, None] * PAIRING * SECOND / (PAIRING @ SECOND)[:, None]
EVERY_COURSE = {course: 1 + index % 5 for index, course in enumerate(COURSES)}
APART, TWO_AS_ONE = (0, 1, 2), (0, 0, 1)  # the strategies' labels


def prior_of(probabilities):
    return Prior([()] * len(probabilities), np.array(probabilities))


def both_filters(likelihoods, courses=EVERY_COURSE):
    """Return the product's filter, each trial's probability by it, and the exact filter."""
    prior = StrategyPrior(prior_of(FIRST), prior_of(SECOND), np.eye(3), PAIRING, LAPSES)
    weights = {f"course/{course.name}": courses.get(course, 1e-30) for course in COURSES}
    forward = ForwardFilter(prior, [ChannelGrids.without_settings("only", 3)], BoardPriors(weights=weights))
    evidence = forward.update(likelihoods)[:, -1].sum(axis=1)
    return forward, evidence, ExactFilter(courses, PAIRS, LAPSES, likelihoods)


def showing(used, odds, seed=0):
    """Return likelihoods that favour the strategies in `used` by about these odds, with some noise."""
    shown = np.eye(3)[[int(strategy) for strategy in used]]
    return (shown + (1 - shown) / odds) * np.random.default_rng(seed).uniform(0.5, 1, shown.shape)


def verdict(forward, labels):
    return answer_probabilities(occupancy(forward), np.eye(max(labels) + 1)[list(labels)])


@pytest.mark.parametrize("trials", [1, 2, 12])
@pytest.mark.parametrize("seed", range(2))
def test_the_evidence_and_the_shares_are_exact(trials, seed):
    forward, evidence, exact = both_filters(np.random.default_rng(seed).random((trials, 3)) ** 3)
    assert evidence == pytest.approx(exact.evidence, rel=1e-9)
    assert forward.now == pytest.approx(exact.now, rel=1e-9)
    assert expected_shares(forward) == pytest.approx(exact.expected_counts() / trials, abs=1e-6)


@pytest.mark.parametrize("labels", [APART, TWO_AS_ONE])
@pytest.mark.parametrize("used", ["000000222222", "000011111111", "021021021021"])
def test_the_probability_and_the_time_of_a_switch_are_exact(used, labels):
    forward, _, exact = both_filters(showing(used, odds=4))
    found, by_trials = (
        change_point(forward, np.array(labels), max(labels) + 1),
        exact.trials_after_a_switch(labels),
    )
    after = stats.rv_discrete(values=(range(len(by_trials)), by_trials / by_trials.sum()))
    assert (found.probability, found.trials_after, found.trials_after_sd) == pytest.approx(
        (by_trials.sum(), after.mean(), after.std()), rel=1e-6
    )


@pytest.mark.parametrize("used", ["000000222222", "000000202020"])
def test_the_sides_of_a_switch_are_exact(used):
    forward, _, exact = both_filters(showing(used, odds=4))
    mixture, by_sides = 3, np.zeros((4, 4))
    for (course, _, first, second), mass in exact.masses.items():
        if len(mass) > 1:
            sides = [mixture if share == 0.5 else second if share > 0.5 else first for share in course.shares]
            by_sides[*sides] += mass.sum()
    found = change_point(forward, np.array(APART), mixture)
    assert found.by_sides == pytest.approx(by_sides / by_sides.sum(), abs=1e-9)


def test_a_count_is_taken_as_normal_with_its_exact_mean_and_variance():
    courses = {course: 1 for course in COURSES if len(course.shares) == 1 or course.spell_ends}
    forward, _, exact = both_filters(showing("000100200001100", odds=3), courses)
    governs = np.zeros(3)
    for (_, _, *pair), mass in exact.masses.items():
        for strategy in pair:
            mean, mean_square = (np.average(exact.counts[strategy] ** k, weights=mass[0]) for k in (1, 2))
            governs[strategy] += mass.sum() * stats.norm.sf(9.5, mean, math.sqrt(mean_square - mean**2))
    assert verdict(forward, APART)[:3] == pytest.approx(governs, abs=1e-6)


SESSIONS = {
    "steady": "0" * 24,
    "a switch in the middle": "0" * 12 + "2" * 12,
    "a switch that has just held": "0" * 14 + "2" * 10,
    "a switch that has not yet held": "0" * 15 + "2" * 9,
    "a switch too early to have held": "2" * 7 + "0" * 17,
    "a switch within a family": "0" * 12 + "1" * 12,
    "starts to mix": "0" * 12 + "20" * 6,
    "just two thirds": "002" * 8,
    "just short of two thirds": "002" * 7 + "202",
    "a spell": "0" * 8 + "2" * 9 + "0" * 7,
    "with lapses": "0002000100020" + "0" * 11,
}


@pytest.mark.parametrize(("odds", "error"), [(3, 0.15), (1e6, 0.03)], ids=["faint", "plain"])
@pytest.mark.parametrize("session", SESSIONS)
def test_the_verdicts_probabilities_are_within_the_error_of_the_normal_approximation(session, odds, error):
    """The error is largest where a faint switch lies near a limit, since its time is far from normal."""
    forward, _, exact = both_filters(showing(SESSIONS[session], odds))
    for labels in (APART, TWO_AS_ONE):
        assert verdict(forward, labels) == pytest.approx(exact.verdict(labels), abs=error)
        assert sum(verdict(forward, labels)) == pytest.approx(1)


def test_whoever_keeps_two_thirds_though_they_start_to_mix_is_no_mixture():
    forward, _, _ = both_filters(showing(SESSIONS["starts to mix"], odds=1e6))
    assert verdict(forward, APART)[3] < 1e-4


def test_equal_shares_of_three_strategies_are_a_mixture():
    forward, _, exact = both_filters(showing("012" * 8, odds=1e6))
    assert verdict(forward, APART) == pytest.approx(exact.verdict(APART), abs=0.02)
    assert exact.verdict(APART)[3] > 0.99


@pytest.mark.parametrize("used", ["0" * 12 + "1" * 12, "01" * 12])
def test_moving_between_strategies_with_one_label_is_no_switch_and_no_mixture(used):
    forward, _, _ = both_filters(showing(used, odds=1e6))
    assert sum(verdict(forward, APART)[-2:]) > 0.999
    assert verdict(forward, TWO_AS_ONE)[0] > 0.999


@pytest.mark.parametrize("course", ["mixes evenly", "steady"])
@pytest.mark.parametrize(("has_lapses", "error"), [(False, 1e-9), (True, 0.02)])
def test_a_lone_strategys_settings_are_summed_over_every_sequence_of_redraws(
    monkeypatch, course, has_lapses, error
):
    """The few lapses have a posterior of their own, which makes a small difference."""
    if not has_lapses:
        regular = PHASES.shares * [1, 1, 0]
        without_lapses = PHASES._replace(shares=regular / regular.sum(axis=1, keepdims=True))
        monkeypatch.setattr("cuesearch_modeling.classify.filter.forward.PHASES", without_lapses)
    settings, noise = [0.7, 0.3], [0.4, 0.6]
    states = np.outer(settings, noise).ravel()
    likelihoods = np.random.default_rng(0).random((5, 4)) ** 4
    channel = ChannelGrids("only", [SettingGrid(prior_of(settings), prior_of(noise))], [0])
    prior = StrategyPrior(CERTAIN, CERTAIN, np.eye(1), np.zeros((1, 1)), np.ones(1))
    evidence = ForwardFilter(prior, [channel], BoardPriors(weights={f"course/{course}": 1e30})).update(
        likelihoods
    )[:, -1, 0]
    exact = sum(
        states[path[0]]
        * math.prod(0.99 * (old == new) + 0.01 * states[new] for old, new in itertools.pairwise(path))
        * likelihoods[range(5), path].prod()
        for path in itertools.product(range(4), repeat=5)
    )
    assert evidence.prod() == pytest.approx(exact, rel=error)
