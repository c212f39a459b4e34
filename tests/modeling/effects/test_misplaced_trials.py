"""The trials of a threshold are not given to its extremes, nor those of a rare strategy to guessing."""

import itertools

import numpy as np
import pandas as pd
import pytest

import cuesearch
from cuesearch_modeling.effects.on_measures.analysis import analyse_measures
from cuesearch_modeling.effects.question import EffectsQuestion
from support.commands import invoke

VALIDITIES = np.array([0.85, 0.78, 0.7, 0.64, 0.58])
LOG_ODDS = np.log(VALIDITIES / (1 - VALIDITIES))
CUES = list("vwxyz")
AT_FIRST_DIFFERENCE, NEVER = 0.01, np.inf


def trial(rng, threshold, order=range(5)):
    """Return a trial of someone who stops at this lead in the log-odds, and then takes the leader."""
    values = rng.integers(2, size=(2, 5))
    lead, searched = 0.0, []
    for cue in order:
        if abs(lead) < threshold:
            lead += (values[0, cue] - values[1, cue]) * LOG_ODDS[cue]
            searched.append(CUES[cue])
    columns = {f"{side}_{cue}": values[i, j] for i, side in enumerate("ab") for j, cue in enumerate(CUES)}
    return columns | {
        "searched": ";".join(searched),
        "choice": "A" if lead + rng.normal(0, 1e-6) > 0 else "B",
    }


def write(folder, rows):
    pd.DataFrame(rows).to_csv(folder / "trials.csv", index=False)
    pd.DataFrame({"cue": CUES, "validity": VALIDITIES}).to_csv(folder / "cues.csv", index=False)


def simulated_effects(folder, threshold_of, people=12):
    """Write a study in which `threshold_of(rng, person, level)` gives each trial's, and analyse it."""
    rng = np.random.default_rng(0)
    rows = [
        trial(rng, threshold_of(rng, person, level)) | {"participant": person, "level": level}
        for person, _, level in itertools.product(range(people), range(30), "ab")
    ]
    write(folder, rows)
    return effects_within(folder)


def effects_within(folder):
    question = EffectsQuestion(within=("level",))
    [comparison] = analyse_measures(cuesearch.load(folder), question, ["used"]).by_group.values()
    return {effect.labels: effect for effect in comparison.shares.effects}


def test_a_threshold_that_differs_between_levels_stays_a_threshold(tmp_path):
    effects = simulated_effects(tmp_path, lambda rng, person, level: {"a": 2.9, "b": 1.4}[level])
    assert min(share.mean for share in effects["evidence threshold",].compared) > 0.9
    assert not any(effect.is_change for effect in effects.values())


def test_a_threshold_that_fits_no_setting_gives_no_change_of_strategy(tmp_path):
    def threshold_of(rng, person, level):
        return rng.choice([0.5, 1.4], p=[0.4, 0.6]) if level == "a" else 2.9

    effects = simulated_effects(tmp_path, threshold_of, people=20)
    assert any(effect.thresholds_decide for effect in effects.values())
    assert all(effect.effect.low <= 0 <= effect.effect.high for effect in effects.values())
    printed = " ".join(invoke("measures", tmp_path, "--within", "level", "--measure", "used").output.split())
    assert "cannot tell" in printed
    assert "could come from people who always search until one option is far enough ahead" in printed


def test_a_shift_between_the_extremes_is_found_beside_people_with_a_threshold(tmp_path):
    def threshold_of(rng, person, level):
        if person < 4:
            return 2.2
        return AT_FIRST_DIFFERENCE if rng.random() < {"a": 0.2, "b": 0.8}[level] else NEVER

    effects = simulated_effects(tmp_path, threshold_of)
    assert effects["take-the-best",].effect.mean == pytest.approx(0.6 * 8 / 12, abs=0.07)
    changed = {label for labels, effect in effects.items() if effect.is_change for label in labels}
    assert {"take-the-best", "weighted additive"} <= changed
    assert "evidence threshold" not in changed


@pytest.mark.parametrize(("count", "order"), [(12, range(4, -1, -1)), (5, range(5))])
def test_a_few_trials_of_weighing_all_cues_are_not_guesses(tmp_path, count, order):
    rng, rows = np.random.default_rng(0), []
    for person, index in itertools.product(range(5), range(60)):
        weighs = person == 1 and index < count
        row = trial(rng, NEVER, order) if weighs else trial(rng, AT_FIRST_DIFFERENCE)
        if person == 0:
            row = trial(rng, threshold=0) | {"choice": rng.choice(["A", "B"])}
        rows.append(row | {"participant": person, "level": "a" if index < 30 else "b"})
    write(tmp_path, rows)
    guessing = effects_within(tmp_path)["guessing",]
    assert [share.mean for share in guessing.compared] == pytest.approx([0.2, 0.2], abs=0.015)
