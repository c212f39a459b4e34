"""Times and confidence as evidence, for people who were simulated by code of their own."""

from collections import Counter
from dataclasses import replace

import pandas as pd
import pytest

import cuesearch
from cuesearch_modeling.classify.classifier import classify
from support.references import independent as ind
from support.references.independent_times import VALIDITY, choosing_alike, rated, timed

AMONG = ("guess", "ttb", "wadd")
LABELS = {"ttb": "take-the-best", "wadd": "weighted additive"}
ALIKE = choosing_alike()


def verdicts(people):
    return Counter(classify(person).strategy.verdict for person in people)


@pytest.mark.parametrize("strategy", LABELS)
def test_times_tell_strategies_apart_that_always_choose_alike(strategy):
    found = verdicts(timed(ALIKE, strategy, seed, among=AMONG) for seed in range(20))
    assert found[LABELS[strategy]] >= 16
    assert found[LABELS[strategy]] + found["undecided"] >= 19


def test_times_that_are_unrelated_to_the_items_give_neither_label():
    found = verdicts(timed(ALIKE, "unrelated", seed, among=AMONG) for seed in range(20))
    assert sum(found[label] for label in LABELS.values()) <= 2


@pytest.mark.parametrize("factor", [0.25, 4])
def test_a_jump_in_the_level_of_times_is_no_evidence(factor):
    """The items that take-the-best needs longest for come last, so the jump goes with its effort."""
    depths = [next(cue for cue in ALIKE.cues if delta[cue]) for delta in ALIKE.deltas]
    design = replace(ALIKE, items=tuple(item for _, item in sorted(zip(depths, ALIKE.items, strict=True))))

    def with_a_jump(person):
        before, after = person.trials[: depths.count(0)], person.trials[depths.count(0) :]
        after = [replace(trial, response_seconds=factor * trial.response_seconds) for trial in after]
        return ind.with_trials(person, [*before, *after])

    found = verdicts(with_a_jump(timed(design, "unrelated", seed, among=AMONG)) for seed in range(10))
    assert found["undecided"] >= 9, found


@pytest.mark.parametrize("among", [AMONG, ()], ids=["listed", "all"])
def test_times_do_not_overrule_clear_choices(among):
    """These people choose by the sum, against the best cue on a quarter of the items, with its times."""
    weigh, cues = ind.by_sum(VALIDITY), range(len(VALIDITY))
    wanted = [lambda delta: weigh(cues, delta) != ind.by_best_cue(cues, delta), *[lambda delta: True] * 3]
    design = ind.design_of(VALIDITY, 80, wanted)
    for seed in range(5):
        result = classify(timed(design, "ttb", seed, among=among))
        assert result.strategy.probabilities["take-the-best"] < 0.01
        assert result.strategy.best == result.choices_only.best


def as_table(folder, people):
    rows = [
        {
            "participant": number,
            "choice": trial.choice,
            "confidence": round(trial.confidence, 2),
            **{f"a_c{cue}": value for cue, value in enumerate(trial.item.a)},
            **{f"b_c{cue}": value for cue, value in enumerate(trial.item.b)},
        }
        for number, person in enumerate(people)
        for trial in person.trials
    ]
    pd.DataFrame(rows).to_csv(folder / "trials.csv", index=False)
    cues = {"cue": [f"c{cue}" for cue in ALIKE.cues], "validity": VALIDITY}
    pd.DataFrame(cues).to_csv(folder / "cues.csv", index=False)
    return folder


@pytest.mark.parametrize("strategy", LABELS)
@pytest.mark.parametrize("scale", [(1, 7, 1), (0, 1, 0.1), (0, 1, 0.01)], ids=str)
def test_confidence_tells_them_apart_on_any_scale(tmp_path, strategy, scale):
    people = [rated(ALIKE, strategy, seed, *scale) for seed in range(5)]
    frame = cuesearch.classify(as_table(tmp_path, people), among=AMONG)
    assert (frame["most_probable"] == LABELS[strategy]).sum() >= 4
    assert set(frame["strategy"]) <= {LABELS[strategy], "undecided"}
    assert (frame["surprise_confidence"] > 0).all()
