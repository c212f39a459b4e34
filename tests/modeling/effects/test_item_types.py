"""People who never change must not seem to, where the levels or conditions differ in their items."""

import itertools

import numpy as np
import pandas as pd
import pytest

import cuesearch
from cuesearch_modeling.effects.on_measures.analysis import analyse_measures
from cuesearch_modeling.effects.question import EffectsQuestion
from support.commands import invoke
from support.references.null_designs import NULL_DESIGNS, write_study

VALIDITIES = np.array([0.9, 0.8, 0.7, 0.6])
DIFFERENCES = [np.array(each) for each in itertools.product((-1, 0, 1), repeat=4) if any(each)]


def row(person, difference, evidence, rng, **columns):
    """Return a trial whose choice follows the evidence for A, but for 5% of errors."""
    chooses_a = (evidence + rng.normal(0, 1e-6) > 0) != (rng.random() < 0.05)
    values = {
        f"{side}_c{cue}": int(sign * value > 0)
        for side, sign in (("a", 1), ("b", -1))
        for cue, value in enumerate(difference)
    }
    return {"participant": person, "choice": "A" if chooses_a else "B"} | values | columns


def write(folder, rows, validities=VALIDITIES):
    pd.DataFrame(rows).to_csv(folder / "trials.csv", index=False)
    cues = pd.DataFrame({"cue": [f"c{cue}" for cue in range(4)], "validity": validities})
    cues.to_csv(folder / "cues.csv", index=False)


def effects_between(folder):
    question = EffectsQuestion(between=("level",))
    [comparison] = analyse_measures(cuesearch.load(folder), question, ["used"]).by_group.values()
    return comparison.shares.effects


def largest_effect(folder):
    return cuesearch.measures(folder, within="level", measures="used").effects["effect"].abs().max()


@pytest.mark.parametrize("people_change", [False, True])
def test_a_low_threshold_is_not_take_the_best_where_the_best_cue_discriminates(tmp_path, people_change):
    rng, rows = np.random.default_rng(0), []
    for person, index in itertools.product(range(8), range(40)):
        difference = DIFFERENCES[rng.integers(len(DIFFERENCES))]
        is_second = index % 2 if people_change else difference[0] == 0
        threshold = (
            0.01 if person < 3 or (people_change and not is_second) else 1.1 if people_change else 0.85
        )
        leads = np.cumsum(difference * VALIDITIES)
        last = next(iter(np.flatnonzero(np.abs(leads) >= threshold)), 3)
        searched = ";".join(f"c{cue}" for cue in range(last + 1))
        rows.append(row(person, difference, leads[last], rng, level="ab"[int(is_second)], searched=searched))
    write(tmp_path, rows)
    assert largest_effect(tmp_path) == pytest.approx(5 / 8 if people_change else 0, abs=0.1)


def test_guessers_do_not_change_strategy_with_the_type_of_item(tmp_path):
    rng, rows = np.random.default_rng(0), []
    types = np.array([[1, 0, 1, -1], [1, -1, 0, 0], [1, -1, -1, -1]])
    for person, index in itertools.product(range(16), range(90)):
        difference = types[index % 3] * rng.choice([-1, 1])
        evidence = [difference[0], difference @ VALIDITIES, difference.sum(), 0][person % 4]
        rows.append(row(person, difference, evidence, rng, level="abc"[index % 3]))
    write(tmp_path, rows)
    assert largest_effect(tmp_path) < 0.02


def test_group_concludes_nothing_from_weights_that_the_choices_refute(tmp_path):
    rng, validities = np.random.default_rng(0), np.array([0.92, 0.7, 0.63, 0.58])
    rows = [
        row(person, difference, difference @ (validities - 0.5), rng)
        for person, difference in itertools.product(range(10), DIFFERENCES)
    ]
    write(tmp_path, rows, validities)
    command = ("group", tmp_path, "--model", "ttb", "--model", "wadd", "--model", "ttb+wadd")
    printed = " ".join(invoke(*command).output.split())
    assert "Run the command again with --weights chance-corrected" in printed
    assert "best model" not in printed
    printed = " ".join(invoke(*command, "--weights", "chance-corrected").output.split())
    assert "the people follow wadd" in printed
    assert "wrong weights" not in printed


def test_only_the_rows_that_rest_on_refuted_weights_are_marked(tmp_path):
    rng, validities = np.random.default_rng(0), np.array([0.92, 0.7, 0.63, 0.58])
    weights = {"steep": validities - 0.5, "stated": validities}
    rows = [
        row(f"{condition}{person}", difference, difference @ weights[condition], rng, condition=condition)
        for condition, person, difference in itertools.product(weights, range(5), DIFFERENCES)
    ]
    write(tmp_path, rows, validities)
    models = ["ttb", "ttb+wadd"]
    groups = cuesearch.group(tmp_path, models)
    for frame in (cuesearch.fit(tmp_path, models), groups.table, groups.shares):
        assert list(frame["caution"] == "wrong weights") == list(frame["condition"] == "steep")
        assert any("--weights chance-corrected" in note for note in frame.attrs["notes"])
    assert set(groups.differences["caution"]) == {"wrong weights"}
    for command, marks in (("fit", 5 * 2 + 1), ("group", 2 + 3 + 2)):
        lines = invoke(command, tmp_path, "--model", "ttb", "--model", "ttb+wadd").output.splitlines()
        assert sum(line.rstrip().endswith("  wrong weights") for line in lines) == marks


@pytest.mark.parametrize("strategy", ["steep sum", "sum", "take-the-best"])
def test_counted_validities_refute_the_weights_only_of_those_who_weigh_more_steeply(tmp_path, strategy):
    rng, validities = np.random.default_rng(0), np.array([0.92, 0.7, 0.63, 0.58])
    weights = {"steep sum": validities - 0.5, "sum": validities, "take-the-best": [8, 4, 2, 1]}[strategy]
    log_odds = np.log(validities / (1 - validities))
    is_a_right = [rng.logistic() < difference @ log_odds for difference in DIFFERENCES]
    rows = [
        row(person, difference, difference @ weights, rng, correct="A" if is_right else "B")
        for person in range(10)
        for difference, is_right in zip(DIFFERENCES, is_a_right, strict=True)
    ]
    write(tmp_path, rows, validities=None)
    assert ("caution" in cuesearch.fit(tmp_path, "ttb+wadd")) == (strategy == "steep sum")


@pytest.mark.parametrize(
    ("name", "joined"),
    [
        ("unknown-weights", {"one reason, own order", "weighted additive"}),
        ("first-difference", {"take-the-best", "evidence threshold"}),
    ],
)
def test_labels_that_one_condition_makes_alike_are_joined(tmp_path, name, joined):
    write_study(tmp_path, NULL_DESIGNS[name], within=False, seed=0)
    effects = effects_between(tmp_path)
    assert any(joined <= set(effect.labels) for effect in effects)
    assert not any(effect.is_change for effect in effects)


def test_groups_with_the_same_items_keep_take_the_best_and_a_threshold_apart(tmp_path):
    rng, rows = np.random.default_rng(0), []
    for person, difference in itertools.product(range(8), DIFFERENCES[::2]):
        leads = np.cumsum(difference * VALIDITIES)
        last = next(iter(np.flatnonzero(np.abs(leads) >= (0.85 if person % 2 else 0.01))), 3)
        searched = ";".join(f"c{cue}" for cue in range(last + 1))
        rows.append(row(person, difference, leads[last], rng, level="ab"[person % 2], searched=searched))
    write(tmp_path, rows)
    effects = effects_between(tmp_path)
    changed = {effect.labels for effect in effects if effect.is_change}
    assert changed == {("take-the-best",), ("evidence threshold",)}
