"""What simulated and real people are called, and when the classification declines to say."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace as with_fields

import cuesearch
from cuesearch_experiment.simulation.behaviour import behaviour_named
from cuesearch_modeling.classify.classifier import AT_RANDOM, FOLLOWS, classify
from cuesearch_modeling.data.participant import Trial
from cuesearch_modeling.data.study import Study
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.protocol.labels import NONE_OF_THESE, SWITCHED, UNDECIDED
from cuesearch_shared.protocol.schema import Item, Stopping
from cuesearch_shared.strategies.built_in import verdict_words
from cuesearch_shared.wire.headline import strategy_headline
from support.commands import csv_of_people
from support.studies.simulations import CITIES, OPEN_CITIES, right_at_trial_10, simulated
from support.studies.small_cases import cues_with, erratic, participant

(FORCED,) = load_protocol("german-cities-forced")
FREE = with_fields(CITIES, board=with_fields(CITIES.board, stopping=Stopping.FREE))
FOUR_CUES = load_protocol("cue-costs")[0]
ONE_REASON = {
    "ttb": "take-the-best",
    "ttb-d": "one reason, by discrimination",
    "ttb-weighted": "one reason, weighted order",
    "ttb-screen": "one reason, screen order",
    "ttb-own": "one reason, own order",
    "ttb-random": "one reason, random order",
}
LABELS = ONE_REASON | {
    "wadd": "weighted additive",
    "search-and-stop": "mixture",
    "threshold": "evidence threshold",
    "count": "fixed number of cues",
    "random-depth": "no stopping rule",
    "guess": "guessing",
}


@pytest.mark.parametrize("name", ["ttb", "wadd"])
def test_ten_trials_find_ttb_and_wadd(name):
    assert right_at_trial_10(name, people=40) >= 0.95


@pytest.mark.parametrize("protocol", [CITIES, FREE], ids=["after-first", "free"])
@pytest.mark.parametrize("name", LABELS)
def test_overlapping_models_do_not_split_a_clear_case(name, protocol):
    # With seed 1, this mixer weighs all cues on nearly two thirds of the trials, which is no clear case.
    result = classify(simulated(name, 2 if name == "search-and-stop" else 1, protocol=protocol))
    assert result.strategy.verdict == LABELS[name]
    assert sum(result.strategy.probabilities.values()) == pytest.approx(1)
    assert result.choice.verdict == (AT_RANDOM if name == "guess" else FOLLOWS)
    assert (result.guessing_log_bayes_factor > 0) == (name == "guess")


def test_a_mixture_is_going_back_and_forth_and_one_change_is_no_mixture():
    mixes = classify(simulated("search-and-stop", 0)).strategy
    changes = classify(simulated(behaviour_named("ttb-then-wadd", switch_trial=51), 0)).strategy
    assert (mixes.verdict, changes.verdict) == ("mixture", SWITCHED)
    assert changes.probabilities["mixture"] < 0.01


def test_with_four_cues_the_validity_order_collects_its_mass_from_the_personal_orders():
    # One own order in 24 is the validity order, which would hold the probability below 0.96.
    result = classify(simulated("ttb", 0, protocol=FOUR_CUES))
    assert result.search.probabilities["validity"] > 0.99


@pytest.mark.parametrize("name", [*ONE_REASON, "wadd", "threshold"])
def test_forced_stopping_offers_only_what_could_have_been_used(name):
    result = classify(simulated(name, 2, protocol=FORCED))
    for answer in (result.strategy, result.choices_only):
        possible = ("take-the-best", "one reason", "guessing", "mixture", "switched", "none")
        impossible = [label for label in answer.probabilities if not label.startswith(possible)]
        assert impossible == []
    assert result.strategy.verdict == ONE_REASON.get(name, "take-the-best")
    assert result.stopping is None
    assert result.estimates["phi_a"] is None
    assert result.estimates["stop_slip"] is None


@pytest.mark.parametrize("trials", [0, 1, 2])
def test_thin_evidence_is_undecided(trials):
    person = simulated("ttb", 0).after_trials(trials)
    assert classify(person).strategy.verdict == classify(person).choices_only.verdict == UNDECIDED


@pytest.mark.parametrize(
    ("name", "protocol"), [("contrarian", CITIES), ("contrarian", OPEN_CITIES), ("last-cue", FREE)]
)
def test_someone_who_follows_no_model_is_none_of_these(name, protocol):
    result = classify(simulated(name, 0, protocol=protocol))
    assert (result.strategy.verdict, "bad fit" in result.flags) == (NONE_OF_THESE, True)


@pytest.mark.parametrize(("name", "label"), [("ttb-own", "own order"), ("ttb-d", "by discrimination")])
def test_with_equal_validities_nobody_takes_the_best(name, label):
    cues = tuple(with_fields(cue, validity=0.7) for cue in CITIES.cues)
    result = classify(simulated(name, 0, protocol=with_fields(CITIES, cues=cues)))
    assert "take-the-best" not in result.strategy.probabilities | result.choices_only.probabilities
    assert result.strategy.verdict == result.choices_only.best == f"one reason, {label}"


def test_a_screen_in_validity_order_is_said_to_be_inseparable():
    unshuffled = with_fields(CITIES, board=with_fields(CITIES.board, shuffle_rows=False))
    result = classify(simulated("ttb-screen", 0, protocol=unshuffled))
    assert result.strategy.verdict == "take-the-best"
    assert any("“screen” and “validity” open the same cues" in note for note in result.notes)
    assert not classify(simulated("ttb", 0)).notes


def test_a_personal_order_with_hidden_validities_may_be_learned():
    hidden = with_fields(CITIES, board=with_fields(CITIES.board, show_validities=False))
    assert any("experience" in note for note in classify(simulated("ttb-own", 0, protocol=hidden)).notes)


def test_a_habit_has_no_limit_of_cues_and_the_sum_over_orders_has():
    many = erratic(0, cues=32)
    assert "own" in classify(many).search.probabilities
    fits = cuesearch.fit(Study((many,)), ["ttb", "ttb-own"])
    assert fits["model"].tolist() == ["ttb"]
    assert any("ttb-own is left out" in note for note in fits.attrs["notes"])


def test_items_on_which_ttb_and_wadd_agree_give_one_answer_for_both():
    item = Item(name="", options=((1.0, 1.0, 0.0), (0.0, 0.0, 0.0)))
    result = classify(participant(cues_with([0.9, 0.8, 0.7]), [Trial(n, item, "A") for n in range(50)]))
    assert result.strategy.verdict == "take-the-best"
    assert {"weighted additive", "tallying"} <= set(result.same_as)
    assert str(strategy_headline(result)).startswith("take-the-best, weighted additive or one of ")
    assert result.estimates["phi_a"] is None
    assert "one side" not in result.flags  # A is the better option every time


def test_quality_flags():
    honest = simulated("ttb", 0)
    assert classify(honest).flags == {}
    assert "one side" in classify(simulated("fixed-side", 0)).flags
    assert "blind" in classify(simulated("guess", 0, protocol=FREE)).flags
    hasty = replace(honest, trials=tuple(replace(trial, response_seconds=0.25) for trial in honest.trials))
    assert list(classify(hasty).flags) == ["fast"]
    slow = tuple(replace(trial, choice=None) if trial.number % 4 == 0 else trial for trial in honest.trials)
    assert list(classify(replace(honest, trials=slow)).flags) == ["timeouts"]


def test_the_few_hasty_choices_that_beat_a_deadline_raise_no_alarm():
    careful = simulated("wadd", 0, 60)
    trials = tuple(
        replace(trial, searched=(), n_searched=0, response_seconds=0.2)
        if trial.number % 5 == 0
        else replace(trial, choice=None)
        for trial in careful.trials
    )
    result = classify(replace(careful, trials=trials))
    assert result.blind_share == pytest.approx(0.2, abs=0.03)  # on a few items no cue discriminates
    assert {"blind", "fast", "timeouts"} & set(result.flags) == {"timeouts"}


def test_opening_everything_does_not_make_a_weighted_sum_of_one_reason():
    person = simulated(behaviour_named("ttb").with_errors(gamma=1, order_slip=0, stop_slip=0), 0)
    result = classify(
        replace(person, trials=tuple(replace(t, searched=tuple(range(9))) for t in person.trials))
    )
    assert (result.strategy.verdict, result.flags) == ("all cues, one reason", {})


def test_a_disagreement_between_clicks_and_choices_is_pointed_out():
    person = simulated(
        behaviour_named("ttb-d").with_errors(gamma=1, order_slip=0, stop_slip=0), 0, protocol=FREE
    )
    result = classify(replace(person, trials=tuple(replace(t, searched=()) for t in person.trials)))
    assert (result.strategy.verdict, result.choices_only.verdict) == (
        "guessing",
        "one reason, by discrimination",
    )
    assert "disagreement" in result.flags


def test_every_verdict_has_words_for_the_closing_screen():
    words = verdict_words()
    assert all(words[label] for label in (*LABELS.values(), UNDECIDED, NONE_OF_THESE, SWITCHED))


def test_a_table_names_its_stopping_regime(tmp_path):
    (tmp_path / "cues.csv").write_text("cue,validity,discrimination\nx,.9,.5\ny,.7,.6\n")
    rows = "participant,a_x,a_y,b_x,b_y,choice,searched\n" + "007,1,0,0,1,A,x\n" * 30
    (tmp_path / "trials.csv").write_text(rows)
    assert csv_of_people("classify", tmp_path).loc[0, ["participant", "stopping"]].tolist() == [
        "007",
        "first",
    ]
    assert csv_of_people("classify", tmp_path, "--stopping", "forced").loc[0, "stopping"] == "cannot tell"


def test_an_undecided_verdict_names_the_two_labels_between_which_it_lies():
    results = [classify(simulated("wadd", seed, 40)) for seed in range(8)]
    note = "It is probably “tallying” or “weighted additive”, but these trials cannot tell which."
    named = [result.strategy for result in results if note in result.notes]
    assert 0 < len(named) < len(results)
    for answer in named:
        assert answer.verdict == "undecided"
        assert answer.probabilities["tallying"] + answer.probabilities["weighted additive"] >= 0.9


def test_a_threshold_that_only_the_best_cue_reaches_is_found_where_the_second_is_nearly_as_good(tmp_path):
    rng, validities, rows = np.random.default_rng(0), np.array([0.85, 0.8, 0.76, 0.7, 0.6]), []
    for _ in range(60):
        a, b = rng.integers(2, size=(2, 5))
        leads = np.cumsum((a - b) * validities)
        last = next(iter(np.flatnonzero(np.abs(leads) >= 0.84)), 4)
        row = {"participant": "p", "choice": "A" if leads[last] > 0 else "B"}
        row["searched"] = ";".join(f"c{cue}" for cue in range(last + 1))
        rows.append(
            row | {f"a_c{cue}": a[cue] for cue in range(5)} | {f"b_c{cue}": b[cue] for cue in range(5)}
        )
    pd.DataFrame(rows).to_csv(tmp_path / "trials.csv", index=False)
    cues = pd.DataFrame({"cue": [f"c{cue}" for cue in range(5)], "validity": validities})
    cues.to_csv(tmp_path / "cues.csv", index=False)
    assert list(cuesearch.classify(tmp_path)["strategy"]) == ["evidence threshold"]
