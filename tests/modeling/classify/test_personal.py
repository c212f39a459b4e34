"""People with personal weights and orders, simulated without error by code in this file."""

import itertools
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cuesearch
from cuesearch_modeling.classify.classifier import Classifier
from cuesearch_modeling.classify.learning.weights import PersonalWeights
from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_shared.protocol.schema import Cue, Item, Weights
from cuesearch_shared.strategies.cue_arrays import cached_cue_arrays
from support.studies.small_cases import cues_with

NAMES, PEOPLE = list("pqrst"), 5
STATED = {"weight": [5, 4, 3, 2, 1]}


def classified(folder, decide, *, options, levels=101, trials=60, cues=STATED, **more):
    """`decide` takes a board, (option, cue), and gives what is searched and the options that are left."""
    rng, rows = np.random.default_rng(0), []
    for person in range(PEOPLE):
        for trial in range(1, trials + 1):
            board = rng.integers(levels, size=(options, len(NAMES))) / (levels - 1)
            searched, left = decide(board)
            values = {f"{'abcde'[option]}_{NAMES[cue]}": v for (option, cue), v in np.ndenumerate(board)}
            clicks = {} if searched is None else {"searched": ";".join(searched)}
            choice = "ABCDE"[rng.choice(left)]
            rows.append({"participant": person, "trial": trial, "choice": choice, **clicks, **values})
    pd.DataFrame(rows).assign(**more).to_csv(folder / "trials.csv", index=False)
    pd.DataFrame({"cue": NAMES, "direction": "higher", **cues}).to_csv(folder / "cues.csv", index=False)
    return cuesearch.classify(folder)


def assert_found(frame, label):
    verdicts = Counter(frame.strategy)
    assert verdicts[label] >= PEOPLE - 1
    assert set(verdicts) <= {label, "undecided"}


def best(scores):
    return np.flatnonzero(scores > scores.max() - 1e-9)


@pytest.mark.parametrize(
    "cues", [STATED, {"validity": [0.9, 0.8, 0.7, 0.65, 0.6]}, {}], ids=["weights", "validities", "none"]
)
@pytest.mark.parametrize(
    ("weights", "label"), [([2, 1, 5, 1, 4.5], "weighted additive"), ([1, 1, 1, 1, 1], "tallying")]
)
def test_personal_weights_are_weighted_additive_unless_they_are_equal(tmp_path, cues, weights, label):
    frame = classified(tmp_path, lambda board: (NAMES, best(board @ weights)), options=3, cues=cues)
    assert_found(frame, label)


@pytest.mark.parametrize(
    ("cues", "is_said"), [({"weight": [1] * 5}, True), (STATED, False), ({}, False)], ids=str
)
def test_same_as_says_where_the_studys_weights_choose_as_tallying_does(tmp_path, cues, is_said):
    frame = classified(
        tmp_path, lambda board: (NAMES, best(board.sum(axis=1))), options=2, levels=2, cues=cues
    )
    assert_found(frame, "tallying")
    assert frame.same_as.str.contains("weighted additive").any() == is_said


def test_same_as_is_not_about_a_rule_that_the_weights_differ_from(tmp_path):
    def first_cue(board):
        return NAMES, best(board @ [16, 8, 4, 2, 1])

    frame = classified(tmp_path, first_cue, options=2, levels=2, cues={"validity": [0.7] * 5})
    assert_found(frame, "all cues, one reason")
    assert not frame.same_as.str.contains("weighted additive").any()


@pytest.mark.parametrize(
    ("order", "label"),
    [
        ([0, 1, 2, 3, 4], "take-the-best"),
        ([2, 1, 0, 4, 3], "take-the-best"),
        ([3, 1, 0, 4, 2], "one reason, own order"),
    ],
    ids=str,
)
def test_a_fixed_order_among_equally_valid_cues_is_still_the_order_of_validity(tmp_path, order, label):
    def one_reason(board):
        return None, best(board[:, order] @ [16, 8, 4, 2, 1])

    cues = {"validity": [0.8, 0.8, 0.8, 0.6, 0.6]}
    assert_found(classified(tmp_path, one_reason, options=2, levels=2, cues=cues), label)


def test_one_choice_moves_the_weights_to_their_posterior_mean():
    weights = PersonalWeights(cached_cue_arrays(tuple(cues_with([0.9, 0.6, 0.1])), Weights.VALIDITY))
    draws = np.random.default_rng(0).normal(weights.mean, 0.7, size=(400_000, 3))
    worth = np.array([[0.0, 0.2, 1], [0.1, 1, 0]])
    likelihood = 0.05 + 0.9 * stats.norm.cdf(draws @ (worth[1] - worth[0]), scale=0.2)
    weights.learn(worth[None], np.array([1]))
    assert weights.mean == pytest.approx(np.average(draws, axis=0, weights=likelihood), abs=0.005)


def test_adaptive_items_are_chosen_by_what_the_personal_weights_forecast():
    unranked = tuple(Cue(name=name, label="", validity=None, discrimination=0.5) for name in NAMES)
    boards = np.random.default_rng(0).integers(2, size=(120, 2, len(NAMES))).astype(float)
    items = tuple(Item(name="", options=tuple(map(tuple, board))) for board in boards.tolist())
    task = Task(cached_cue_arrays(unranked, Weights.INFERRED), items, has_clicks=True)
    classifier, sums = Classifier(task), boards @ [1, 2, 8, 5, 0.5]
    for at in range(60):
        classifier.observe(Trial(at + 1, items[at], "AB"[sums[at].argmax()], tuple(range(5)), 5))
    by_index = np.tensordot(*classifier.main.forecast(), 1)
    by_option = by_index[[task.item_index(item) for item in items]].reshape(120, -1, 2).sum(axis=1)
    unseen = [at for at in range(60, 120) if np.ptp(sums[at])]
    assert np.mean([by_option[at, sums[at].argmax()] > 0.55 for at in unseen]) > 0.8


@pytest.mark.parametrize("order", [[4, 3, 2, 1, 0], [2, 0, 4, 1, 3]], ids=str)
@pytest.mark.parametrize("stopping", ["free", "forced"])
def test_where_nothing_ranks_the_cues_every_order_is_a_personal_order(tmp_path, order, stopping):
    def one_reason(board):
        return None, best(board[:, order] @ [16, 8, 4, 2, 1])

    frame = classified(tmp_path, one_reason, options=3, levels=2, trials=200, cues={}, stopping=stopping)
    # From choices alone, steep weights of their own are the other explanation.
    assert set(frame.strategy) <= {"one reason, own order", "undecided"}
    assert (frame.most_probable == "one reason, own order").sum() >= PEOPLE - 1


def test_one_reason_on_values_that_never_tie_is_not_a_good_enough_cue(tmp_path):
    frame = classified(tmp_path, lambda board: (None, best(board[:, 2])), options=3, levels=1001, cues={})
    assert_found(frame, "one reason, own order")


@pytest.mark.parametrize("cue", [1, 3])
def test_an_own_order_of_one_cue_is_found_from_choices_alone(tmp_path, cue):
    """Where their cue ties, they guess."""
    cues = {"validity": [0.9, 0.8, 0.7, 0.65, 0.6]}
    frame = classified(
        tmp_path, lambda board: (None, best(board[:, cue])), options=2, levels=2, trials=100, cues=cues
    )
    assert_found(frame, "one reason, own order")


def test_always_two_cues_is_a_fixed_number_though_one_reason_would_seldom_stop_sooner(tmp_path):
    def two_cues(board):
        return NAMES[:2], best(board[:, :2] @ [5, 4])

    frame = classified(tmp_path, two_cues, options=5, levels=2)
    assert_found(frame, "fixed number of cues")


def cells(options, cue):
    return [f"{'ABCD'[option]}:{NAMES[cue]}" for option in options]


def eliminate(board, cutoffs=(0.6, 0.4, 0.3, 0.5, 0.2)):
    searched, left = [], range(4)
    for cue, cutoff in enumerate(cutoffs):
        searched += cells(left, cue)
        left = [option for option in left if board[option, cue] >= cutoff] or left
        if len(left) == 1:
            break
    return searched, left


def test_an_eliminators_cutoffs_are_found_though_they_differ_and_dead_ends_are_skipped(tmp_path):
    assert_found(classified(tmp_path, eliminate, options=4, trials=30), "elimination by aspects")


def test_choices_alone_tell_an_eliminator_where_nothing_ranks_the_cues(tmp_path):
    """Choices alone do not give the exact cutoffs, so some look like a sum's, and the verdict may wait."""
    frame = classified(tmp_path, lambda board: (None, eliminate(board, [0.5] * 5)[1]), options=4, cues={})
    assert set(frame.strategy) - {"undecided"} == {"elimination by aspects"}
    assert (frame.most_probable == "elimination by aspects").sum() >= PEOPLE - 1
    assert (frame.used_elimination_by_aspects > 0.5).all()


def test_take_the_best_may_open_each_cue_for_every_option_of_a_cell_board(tmp_path):
    def whole_cues(board):
        for depth in range(1, 6):
            if len(left := best(board[:, :depth] @ [16, 8, 4, 2, 1][:depth])) == 1:
                break
        return [cell for cue in range(depth) for cell in cells(range(3), cue)], left

    assert_found(classified(tmp_path, whole_cues, options=3, levels=2, trials=40), "take-the-best")


def test_a_fixed_number_may_be_most_of_the_cells(tmp_path):
    def eighteen(board):
        seen = np.where(np.arange(20).reshape(5, 4).T < 18, board, 0.5)
        return [cell for cue in range(5) for cell in cells(range(4), cue)][:18], best(seen @ STATED["weight"])

    assert_found(classified(tmp_path, eighteen, options=4, levels=5, trials=30), "fixed number of cues")


def test_from_choices_alone_giving_up_is_no_other_strategy(tmp_path):
    def after_four(board):
        return None, best(board[:, :4] @ [8, 4, 2, 1])

    frame = classified(tmp_path, after_four, options=2, levels=2, trials=300)
    assert_found(frame, "take-the-best")


def test_going_from_the_first_difference_to_a_lead_of_two_is_a_switch(tmp_path):
    numbers = itertools.cycle(range(80))

    def at_a_lead(board):
        leads, needed = np.cumsum(board[0] - board[1]), 1 if next(numbers) < 40 else 2
        depth = min([*np.flatnonzero(np.abs(leads) >= needed) + 1, 5])
        return NAMES[:depth], best(board[:, :depth].sum(axis=1))

    frame = classified(tmp_path, at_a_lead, options=2, levels=2, trials=80)
    assert list(frame.strategy) == ["switched"] * PEOPLE
    assert frame.switch_trial.between(37, 45).all()


def test_someone_who_opens_nothing_has_no_surprise_at_their_search(tmp_path):
    frame = classified(tmp_path, lambda _: ([], [0, 1]), options=2, trials=4, has_clicks=1)
    assert list(frame.surprise_search) == [0] * PEOPLE


def test_whether_choices_follow_the_cues_takes_choices_to_tell(tmp_path):
    classified(tmp_path, lambda _: (NAMES, [0]), options=2, trials=12)
    trials = pd.read_csv(tmp_path / "trials.csv").assign(choice="", timed_out=1)
    trials.to_csv(tmp_path / "trials.csv", index=False)
    assert set(cuesearch.classify(tmp_path).choice) == {"cannot tell"}


def test_someone_who_opens_all_and_always_takes_a_slightly_larger_amount_goes_by_one_reason(tmp_path):
    """The larger amount comes much later, so every sum with moderate weights favours the sooner one."""
    rng, rows = np.random.default_rng(0), []
    for trial in range(24):
        amount = rng.uniform(15, 70)
        sooner, later = {"amount": amount, "delay": 0}, {"amount": amount * 1.05, "delay": 2 + trial % 3}
        a, b = (sooner, later) if trial % 2 else (later, sooner)
        values = {f"{side}_{cue}": option[cue] for side, option in (("a", a), ("b", b)) for cue in option}
        searched = "delay;amount" if trial % 4 < 2 else "amount;delay"
        rows.append({"participant": 1, "choice": "B" if trial % 2 else "A", "searched": searched, **values})
    pd.DataFrame(rows).to_csv(tmp_path / "trials.csv", index=False)
    (tmp_path / "cues.csv").write_text("cue,direction\namount,higher\ndelay,lower\n")
    assert cuesearch.classify(tmp_path)["strategy"].tolist() == ["all cues, one reason"]
