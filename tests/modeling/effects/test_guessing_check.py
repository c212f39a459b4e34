"""A strategy that is not listed is not reported as guessing, and guessing is."""

import itertools
import weakref

import numpy as np
import pandas as pd
import pytest

import cuesearch
from cuesearch_modeling.effects.on_shares import evidence
from cuesearch_modeling.results.guessing_check import GUESSING_REFUTED, doubted_guessers
from support.reports import report_of

VALIDITIES = {"w": 0.9, "x": 0.8, "y": 0.7, "z": 0.6}
ITEMS = [signs for signs in itertools.product((1, 0, -1), repeat=4) if any(signs)][::2]


def write_study(folder, takes_a):
    rows = [
        {"participant": person, "half": number % 2, "choice": "A" if takes_a(number, signs) else "B"}
        | {f"a_{cue}": int(sign > 0) for cue, sign in zip(VALIDITIES, signs, strict=True)}
        | {f"b_{cue}": int(sign < 0) for cue, sign in zip(VALIDITIES, signs, strict=True)}
        for person in range(12)
        for number, signs in enumerate(ITEMS)
    ]
    pd.DataFrame(rows).to_csv(folder / "trials.csv", index=False)
    pd.DataFrame(VALIDITIES.items(), columns=["cue", "validity"]).to_csv(folder / "cues.csv", index=False)
    return folder


def test_people_who_agree_by_an_unlisted_rule_are_not_just_called_guessers(tmp_path):
    rng = np.random.default_rng(0)
    liked = rng.random(len(ITEMS)) < 0.5
    data = write_study(tmp_path, lambda number, _: liked[number] != (rng.random() < 0.1))
    people = cuesearch.classify(data)
    assert GUESSING_REFUTED in people.attrs["notes"]
    assert "guessing" not in {*people["strategy"], *people["most_probable"], *people["now"]}
    assert people["report_as"].mode().item() == "none of these or guessing"
    assert np.allclose(people.filter(regex="^p_").sum(axis=1), 1)
    measures = set(cuesearch.measures(data, within="half", measures="used").effects["measure"])
    assert "used_guessing_or_none_of_these" in measures
    assert "used_guessing" not in measures
    report = report_of(data, tmp_path)
    assert "guessing or “none of these”" in report.select("h2")[0].text
    assert GUESSING_REFUTED in report.text
    assert "fell under the label guessing" not in report.text
    assert "none of these or guessing" in [cell.text for cell in report.select("td")]


def test_guessers_keep_their_verdict_where_only_another_condition_refutes_guessing(tmp_path):
    rng = np.random.default_rng(0)
    liked = rng.random(len(ITEMS)) < 0.5
    write_study(tmp_path, lambda number, _: liked[number] != (rng.random() < 0.1))
    trials = pd.read_csv(tmp_path / "trials.csv")
    is_random = trials["participant"] >= 8
    trials["condition"] = np.where(is_random, "random", "rule")
    trials.loc[is_random, "choice"] = rng.choice(["A", "B"], is_random.sum())
    trials.to_csv(tmp_path / "trials.csv", index=False)
    labels = cuesearch.classify(tmp_path).groupby("condition")["most_probable"].agg(set)
    assert "guessing" in labels["random"] - labels["rule"]
    assert "none of these" in labels["rule"] - labels["random"]


@pytest.mark.parametrize(("guessed", "share_of_a"), [(1, 0.5), (1, 0.9), (0.6, 0.5)])
def test_guessers_are_guessers_even_if_they_like_a_side_or_sometimes_use_the_cues(
    tmp_path, guessed, share_of_a
):
    rng = np.random.default_rng(0)

    def takes_a(_, signs):
        return rng.random() < share_of_a if rng.random() < guessed else next(filter(None, signs)) > 0

    people = cuesearch.load(write_study(tmp_path, takes_a)).participants
    assert not doubted_guessers(dict.fromkeys(people, guessed))


def test_a_study_that_is_scored_in_parts_holds_one_part_at_a_time(tmp_path, monkeypatch):
    score, scored, still_held = evidence.group_likelihoods, weakref.WeakSet(), []
    make_settings = evidence._personal_settings

    def count_and_make(*arguments):
        still_held.append(len(scored))
        return make_settings(*arguments)

    monkeypatch.setattr(evidence, "_TRIALS_AT_ONCE", 6 * len(ITEMS))
    monkeypatch.setattr(evidence, "_personal_settings", count_and_make)
    monkeypatch.setattr(evidence, "group_likelihoods", lambda people: scored.update(people) or score(people))
    cuesearch.measures(write_study(tmp_path, lambda _, signs: sum(signs) > 0), within="half", measures="used")
    assert still_held == [0] * 12
