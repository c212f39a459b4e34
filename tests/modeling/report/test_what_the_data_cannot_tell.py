"""Results say no more than the items, the trials and the people who remained can show."""

import itertools

import numpy as np
import pandas as pd

import cuesearch
from cuesearch_modeling.classify.summary.mixture_parts import describe_mixture
from cuesearch_modeling.figures.effects import EffectAxis, EffectPanel, EffectSeries, effect_figure
from cuesearch_modeling.results.bounded_estimate import BoundedEstimate
from support.reports import answer, paper, report_of

ITEMS = np.array([signs for signs in itertools.product((1, 0, -1), repeat=4) if any(signs)])
STEEP, FLAT = np.array([0.95, 0.8, 0.66, 0.58]), np.array([0.8, 0.75, 0.7, 0.65])
BY_LOG_ODDS = "weighted additive by log-odds"


def write_study(folder, validities, takes_a, trial_counts):
    rows = [
        {"participant": person, "third": number // 20, "choice": "A" if takes_a(signs) else "B"}
        | {f"a_{cue}": int(sign > 0) for cue, sign in zip("wxyz", signs, strict=True)}
        | {f"b_{cue}": int(sign < 0) for cue, sign in zip("wxyz", signs, strict=True)}
        | {"response_seconds": 1 + person + number % 7}
        for person, count in enumerate(trial_counts)
        for number, signs in enumerate(np.random.default_rng(person).permutation(ITEMS)[:count])
    ]
    pd.DataFrame(rows).to_csv(folder / "trials.csv", index=False)
    pd.DataFrame({"cue": list("wxyz"), "validity": validities}).to_csv(folder / "cues.csv", index=False)
    return folder


def takes_the_best(signs):
    return next(filter(None, signs)) > 0


def test_log_odds_that_always_choose_as_take_the_best_are_named_beside_it(tmp_path):
    assert all((signs @ np.log(STEEP / (1 - STEEP)) > 0) == takes_the_best(signs) for signs in ITEMS)
    data = write_study(tmp_path, STEEP, takes_the_best, [60] * 3)
    for without in ([], ["times"]):
        people = cuesearch.classify(data, without=without)
        assert set(people["most_probable"]) == {"take-the-best"}
        assert all(BY_LOG_ODDS in same_as.split(";") for same_as in people["same_as"])
    notes = cuesearch.measures(data, within="third", measures="used").notes
    assert any(BY_LOG_ODDS in note and "take-the-best" in note for note in notes)


def test_log_odds_that_the_items_separate_are_not_named(tmp_path):
    people = cuesearch.classify(write_study(tmp_path, FLAT, takes_the_best, [60]))
    assert BY_LOG_ODDS not in people["same_as"][0]


def test_the_report_does_not_say_that_users_of_an_unlisted_rule_guessed(tmp_path):
    data = write_study(tmp_path, FLAT, lambda signs: signs.sum() % 2, [80] * 4)
    report = report_of(data, tmp_path, without=["times"])
    assert "4 fell under the label guessing" in " ".join(answer(report))
    assert "guessing (making choices that look random)" in " ".join(answer(report))
    assert "It does not show that they were random." in paper(report)


def test_means_of_different_people_are_called_that(tmp_path):
    data = write_study(tmp_path, FLAT, takes_the_best, [60, 60, 60, 40, 40])
    assert any("different people" in note for note in cuesearch.measures(data, within="third").notes)
    figures = report_of(data, tmp_path, within=["third"])
    for name in ("strategies-1", "effect-1"):
        assert "different people (3 to 5 at a level)" in figures.select_one(f"#{name}").text


def test_a_line_plot_draws_a_range_and_not_the_mean_within_it():
    def drawn(mean, least, most):
        estimates = {x: BoundedEstimate(mean, 0.1, 0.9, least, most) for x in (0, 1)}
        panel = EffectPanel("share", {"": EffectSeries(estimates)}, (0, 1), is_share=True)
        return effect_figure(EffectAxis("block", ("1", "2")), [panel]).to_svg()

    assert drawn(0.3, 0.2, 0.8) == drawn(0.7, 0.2, 0.8) != drawn(0.7, 0.25, 0.75)
    assert drawn(0.49, 0.48, 0.52) != drawn(0.51, 0.48, 0.52)


def test_a_part_of_a_mixture_is_named_only_if_it_is_decisive():
    used = {"best": 0.6, "tally": 0.24, "sum": 0.15, "coin": 0.01}
    assert describe_mixture({"best": 1, "tally": 0.95, "sum": 0.05, "coin": 0}, used, {}) == (
        "The mixture is mostly “best” (60%) and “tally” (24%)."
    )
    assert describe_mixture({"best": 1, "tally": 0.6, "sum": 0.39, "coin": 0.01}, used, {}) == (
        "One part of the mixture is “best” (60%). These trials cannot tell the other. Likeliest: "
        "“tally” (probability 0.60), “sum” (probability 0.39)."
    )
    unsure = describe_mixture({"best": 0.8, "tally": 0.6, "sum": 0.6, "coin": 0}, used, {})
    assert unsure.startswith("These trials cannot tell the parts")
