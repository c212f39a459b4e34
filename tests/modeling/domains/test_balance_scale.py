import numpy as np
import pandas as pd
import pytest
from scipy import integrate

from cuesearch import domains
from cuesearch_modeling.domains.balance_scale import MODELS
from cuesearch_shared.errors import CuesearchError

ARMS = ["left_weight", "left_distance", "right_weight", "right_distance"]
# An item of each type, and the answers of rules 1 to 4 as in Siegler's table. "?" is a guess.
ITEMS = {
    "B": ((3, 2, 3, 2), "balance balance balance balance"),
    "W": ((1, 4, 3, 4), "right right right right"),
    "D": ((2, 4, 2, 1), "balance left left left"),
    "CW": ((2, 3, 4, 2), "right right ? right"),
    "CD": ((3, 2, 2, 4), "left left ? right"),
    "CB": ((2, 3, 3, 2), "right right ? balance"),
}
ANSWERS = ["left", "balance", "right"]


def chance_of(answer, item, rule):
    given = ITEMS[item][1].split()[int(rule[-1]) - 1]
    return 1 / 3 if given == "?" else float(given == answer)


def brute_force(model, trials):
    """`trials` pair an item type with the answers that may have been given."""
    first, second = [*model.split("+"), model][:2]
    chances = np.array(
        [[sum(chance_of(a, item, r) for a in given) for item, given in trials] for r in (first, second)]
    )
    sizes = np.array([len(given) for _, given in trials])

    def likelihood(beta, epsilon):
        return np.prod((1 - epsilon) * (beta * chances[0] + (1 - beta) * chances[1]) + epsilon * sizes / 3)

    return np.log(integrate.dblquad(likelihood, 0, 1, 0, 1, epsabs=0, epsrel=1e-7)[0])


def frame_of(trials, participant="simulated"):
    rows = [(*ITEMS[item][0], answer) for item, answer in trials]
    return pd.DataFrame(rows, columns=[*ARMS, "response"]).assign(participant=participant)


def test_full_responses_equal_brute_force():
    rng = np.random.default_rng(0)
    trials = [(item, rng.choice([ITEMS[item][1].split()[1], *ANSWERS])) for item in [*ITEMS] * 4]
    result = domains.balance_scale(frame_of(trials))
    assert list(result["model"]) == list(MODELS)
    exact = [brute_force(model, [(item, [answer]) for item, answer in trials]) for model in MODELS]
    assert list(result["log_evidence"]) == pytest.approx(exact, abs=1e-5)
    assert list(result["probability"]) == pytest.approx(np.exp(exact) / np.exp(exact).sum(), abs=1e-5)


def test_right_or_wrong_equals_brute_force_and_skips_empty_cells():
    scores = {"B1": 1, "W1": 1, "W2": 0, "D1": 1, "D2": 0, "CW1": 1, "CW2": 0, "CD1": 0, "CB1": 1, "CB2": 0}
    trials = []
    for column, right in scores.items():
        correct = ITEMS[column[:-1]][1].split()[3]
        trials.append((column[:-1], [answer for answer in ANSWERS if (answer == correct) == right]))
    result = domains.balance_scale(pd.DataFrame([{"participant": "007", "age": 9, **scores, "CD2": np.nan}]))
    assert set(result["participant"]) == {"007"}
    assert list(result["log_evidence"]) == pytest.approx([brute_force(m, trials) for m in MODELS], abs=1e-5)


@pytest.mark.parametrize("model", MODELS)
def test_a_simulated_child_is_recovered(model):
    rng = np.random.default_rng(1)
    rules = model.split("+")
    trials = [
        (
            item,
            rng.choice(ANSWERS, p=[chance_of(answer, item, rules[turn % len(rules)]) for answer in ANSWERS]),
        )
        for turn in range(30)
        for item in ITEMS
    ]
    assert domains.balance_scale(frame_of(trials)).set_index("model")["probability"].idxmax() == model


def test_torques_that_differ_only_by_rounding_balance():
    def evidence(*arms):
        frame = pd.DataFrame([("p", *arms, "balance")], columns=["participant", *ARMS, "response"])
        return list(domains.balance_scale(frame)["log_evidence"])

    assert evidence(3, 0.1, 1, 0.3) == evidence(3, 1, 1, 3)


def test_van_maanen(published):
    result = domains.balance_scale(published / "van_maanen_1989" / "responses.csv")
    best = result.loc[result.groupby("participant")["probability"].idxmax()].set_index("participant")
    # By eye: child 13 solves just the items that weight decides, and child 8 the distance items too.
    assert list(best.loc[["13", "8"], "model"]) == ["rule1", "rule2"]
    assert [(best["model"] == model).sum() for model in MODELS] == [103, 51, 148, 1, 32, 61, 88]
    assert best["probability"].max() < 0.9


def test_a_file_as_a_spreadsheet_saves_it_equals_the_frame(tmp_path):
    frame = frame_of([(item, "left") for item in ITEMS])
    saved = frame.assign(response=" Left").rename(columns=lambda name: name.replace("_", " ").title())
    saved.to_csv(tmp_path / "scale.csv", sep=";", index=False, encoding="utf-8-sig")
    pd.testing.assert_frame_equal(domains.balance_scale(tmp_path / "scale.csv"), domains.balance_scale(frame))


def test_bad_input_is_named_by_row_and_column():
    frame = frame_of([("W", "left"), ("D", "lefft")])
    with pytest.raises(CuesearchError, match=r"row 2, column response: 'lefft'.*Did you mean 'left'"):
        domains.balance_scale(frame)
    with pytest.raises(CuesearchError, match="'left_weight' is missing"):
        domains.balance_scale(frame.drop(columns="left_weight"))
    with pytest.raises(CuesearchError, match="nobody to fit"):
        domains.balance_scale(frame[:0])


def test_shares_of_clear_cases_follow_the_dirichlet():
    evidence = [("a", "one", 0), ("a", "two", -99), ("b", "one", 0), ("b", "two", -99)]
    comparison = pd.DataFrame(evidence, columns=["participant", "model", "log_evidence"])
    assert list(domains.shares(comparison)["share"]) == pytest.approx([3 / 4, 1 / 4])
    with pytest.raises(CuesearchError, match="every model's evidence"):
        domains.shares(comparison[1:])
