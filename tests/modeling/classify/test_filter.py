"""The parts of the classification, against enumeration and closed forms."""

import copy
import itertools
import math
from collections import defaultdict

import numpy as np
import pytest
from msgspec.structs import astuple

from cuesearch_modeling.classify.evidence.from_choices import ChoiceEvidence
from cuesearch_modeling.classify.evidence.from_clicks import ClickEvidence
from cuesearch_modeling.classify.filter import change_point
from cuesearch_modeling.classify.filter.forward import ForwardFilter
from cuesearch_modeling.classify.filter.occupancy import OccupancyMoments
from cuesearch_shared.protocol.schema import Stopping, Weights
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.built_in import STRATEGIES
from cuesearch_shared.strategies.cue_arrays import cached_cue_arrays
from cuesearch_shared.strategies.decisions import TrialDecisions
from cuesearch_shared.strategies.rules.rule import default_rule
from cuesearch_shared.strategies.unobserved_search import choices_over_search_paths, predict_choices
from support.small_cases import cues_with

# As docs/method.md states them.
DRIFTS = np.array([0, 0.01, 0.04, 0.15, 0.4, 1])
DRIFT_PRIOR = np.array([0.88, 0.04, 0.03, 0.02, 0.015, 0.015])
MIXTURE_PRIOR, LAPSE_RATE = 0.25, 0.002
PAIR_SHARES, LEARNED_TRIALS = (0.5, 0.75), 3

CUES = cached_cue_arrays(tuple(cues_with([0.9, 0.7, 0.7], [0.3, 0.6, 0.5])), Weights.VALIDITY)
ALL = list(STRATEGIES.values())


def random_boards(options, boards=12, cues=CUES):
    values = np.random.default_rng(options).choice([0, 0.5, 1], (boards, options, len(cues)))
    return BoardStates.from_values(cues, values, tuple(reversed(range(len(cues)))))


def everything_possible(board, stopping):
    """Each search that the regime allows, with each choice."""
    cues, lines = len(board.cues), board.click_numbers.shape[1]

    def found(boxes):
        return any(
            np.ptp(board.values[0, :, c]) and [box % cues for box in boxes].count(c) == lines
            for c in range(cues)
        )

    for depth in range(board.n_boxes + 1):
        for searched in itertools.permutations(range(board.n_boxes), depth):
            may_choose = stopping.may_choose(discriminated=found(searched), all_open=depth == board.n_boxes)
            if may_choose and stopping.may_open(discriminated=found(searched[:-1])):
                yield from (
                    TrialDecisions.from_clicks(board, stopping, searched, c)
                    for c in range(board.values.shape[1])
                )


@pytest.mark.parametrize("options", [2, 3, "cells"])
@pytest.mark.parametrize("stopping", Stopping)
def test_everything_that_a_person_could_do_in_a_trial_has_a_probability_of_one(options, stopping):
    two_cues = cached_cue_arrays(CUES.definitions[:2], Weights.VALIDITY)
    all_boards = (
        random_boards(2, cues=two_cues).as_cell_boards() if options == "cells" else random_boards(options)
    )
    model, rng = ClickEvidence(all_boards, stopping, ALL), np.random.default_rng(0)
    for index in range(5):
        possible = list(everything_possible(all_boards.select(slice(index, index + 1)), stopping))
        if index == 4:
            rules = {id(rule): rule for s in ALL for rule in (s.search_rule, *s.stop_rules, *s.choice_rules)}
            surprises = [copy.deepcopy(model, dict(rules)).observe(trial) for trial in possible]
            total = sum(math.exp(-sum(filter(None, astuple(surprise)))) for surprise in surprises)
            assert total == pytest.approx(1, abs=1e-9)
        model.observe(possible[rng.integers(len(possible))])


@pytest.mark.parametrize("options", [2, 4])
def test_so_has_every_choice_where_there_are_no_clicks(options):
    def surprise(last):
        model = ChoiceEvidence(random_boards(options), [s for s in ALL if not s.needs_clicks], is_main=True)
        return [model.observe(board, choice) for board, choice in enumerate([0, 1, None, 1, last])][-1]

    assert sum(math.exp(-surprise(last).choice) for last in range(options)) == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("options", [2, 3, 5])
@pytest.mark.parametrize("name", ["ttb", "ttb-d", "ttb-weighted", "ttb-screen", "ttb-random"])
def test_one_reason_is_the_same_whether_or_not_each_cue_is_gone_through(name, options):
    strategy, all_boards = STRATEGIES[name], random_boards(options, 40)
    walked = choices_over_search_paths(
        strategy.search_rule,
        default_rule(strategy.stop_rules),
        default_rule(strategy.choice_rules),
        all_boards,
    )
    assert predict_choices(all_boards, strategy).default_choices == pytest.approx(walked[0])


def test_with_more_options_take_the_best_is_the_lexicographic_rule():
    all_boards = random_boards(5, 60, cached_cue_arrays(tuple(cues_with([0.9, 0.8, 0.7])), Weights.VALIDITY))
    for board, probabilities in zip(
        all_boards.values.tolist(),
        predict_choices(all_boards, STRATEGIES["ttb"]).default_choices,
        strict=True,
    ):
        assert probabilities == pytest.approx(
            [(option == max(board)) / board.count(max(board)) for option in board]
        )


def test_the_forward_filter_is_exact_where_each_trial_shows_its_rule():
    """Then the repertoire is known, and so is the probability of the sequence under each drift."""
    prior, shown = np.array([0.5, 0.3, 0.2]), [0, 0, 1, 1, 1, 0, 2, 0]
    forward, occupancy, evidence = ForwardFilter(prior, np.arange(3)), OccupancyMoments(3), 1.0
    for rule in shown:
        step = forward.update(np.eye(3)[[rule]] + 1e-30)
        occupancy.add(step, np.eye(3))
        evidence *= step.likelihood
    exact = prior[0] * DRIFT_PRIOR
    for trial, rule in list(enumerate(shown))[1:]:
        drawn = (2 * prior[rule] + shown[:trial].count(rule)) / (2 + trial)
        exact *= (1 - DRIFTS) * (rule == shown[trial - 1]) + DRIFTS * drawn
    assert evidence == pytest.approx(exact.sum())
    assert forward.drift == pytest.approx(exact / exact.sum(), abs=1e-9)
    assert occupancy.mean_shares() == pytest.approx([4 / 8, 3 / 8, 1 / 8])
    assert occupancy.probability_at_least(np.array([0.5, 0.51])) == pytest.approx(
        np.array([[1, 0, 0], [0, 0, 0]]), abs=1e-6
    )


def test_a_steady_person_is_bayes_rule_over_rules_and_slips():
    prior, likelihoods = np.array([0.6, 0.3, 0.1]), np.random.default_rng(0).random((9, 2, 3))
    forward = ForwardFilter(prior, np.arange(3), slips=2, drifts=1)
    steps = [forward.update(likelihood) for likelihood in likelihoods]
    joint = likelihoods.prod(axis=0).mean(axis=0) * prior
    assert math.prod(step.likelihood for step in steps) == pytest.approx(joint.sum())
    assert steps[-1].group[0] == pytest.approx(joint / joint.sum())


@pytest.mark.parametrize("seed", range(3))
def test_a_switch_is_summed_over_every_trial_and_pair_of_regimes(seed):
    prior, trials = np.array([0.5, 0.3, 0.2]), np.random.default_rng(seed).random((7, 2, 3)) ** 3
    always, keeps = ((1 - LAPSE_RATE) * trials + LAPSE_RATE * (trials @ prior)[:, :, None]).swapaxes(0, 1)
    shares, starts, counts = [], [], LEARNED_TRIALS * prior
    for trial in keeps:
        shares.append(counts / counts.sum())
        others = [np.average(np.delete(trial, old), weights=np.delete(counts, old)) for old in range(3)]
        starts.append((trial + others) / 2)
        counts += counts * trial / (counts @ trial)
    pairs = list(itertools.product(itertools.permutations(range(3), 2), PAIR_SHARES))
    by_pair = [np.cumprod(share * keeps[:, a] + (1 - share) * keeps[:, b]) for (a, b), share in pairs]
    paired = np.average(by_pair, axis=0, weights=[prior[a] * prior[b] for (a, b), _ in pairs])
    spells = [
        sum(
            math.prod(
                (0.7 * (label == path[at - 1]) + 0.3 * shares[at][label] if at else prior[label])
                * keeps[at, label]
                for at, label in enumerate(path)
            )
            for path in itertools.product(range(3), repeat=length)
        )
        for length in range(1, 8)
    ]
    mixed = 0.3 * np.cumprod((shares * keeps).sum(axis=1)) + 0.02 * np.array(spells) + 0.68 * paired
    by_regime = np.column_stack([always, mixed / np.append(1, mixed[:-1])])
    regime_prior = np.append((1 - MIXTURE_PRIOR) * prior, MIXTURE_PRIOR)
    by_change_point, by_transition = np.zeros(7), defaultdict(float)
    for (before, after), index in itertools.product(itertools.permutations(range(4), 2), range(1, 7)):
        later = np.array(starts)[index:, before] if after == 3 else keeps[index:, after]
        mass = (
            regime_prior[before]
            * regime_prior[after]
            / (1 - regime_prior[before])
            * by_regime[:index, before].prod()
            * later.prod()
        )
        by_change_point[index] += 0.1 * mass / 6
        by_transition["abc"[before : before + 1] or "mixture", "abc"[after : after + 1] or "mixture"] += mass

    change_filter = change_point.ChangePointFilter("abc", prior)
    for trial in trials:
        change_filter.observe(trial)
    change, mean = change_filter.estimate(), np.average(range(7), weights=by_change_point)
    assert change.probability == pytest.approx(
        1 / (1 + 0.9 * regime_prior @ by_regime.prod(axis=0) / by_change_point.sum())
    )
    assert change.trials_before == pytest.approx(mean)
    assert change.trials_before_sd**2 == pytest.approx(
        np.average((np.arange(7) - mean) ** 2, weights=by_change_point)
    )
    assert (change.before, change.after) == max(by_transition, key=by_transition.get)
