"""`fit` and its relatives with more options, on cells, and without validities."""

import math
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import cuesearch
from cuesearch.cli.main import app
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.models.predictive_check import predictive_p
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.protocol.schema import Stopping, Weights
from cuesearch_shared.strategies.built_in import STRATEGIES
from support.studies.small_cases import erratic

HEADER = "participant,a_x,a_y,b_x,b_y,c_x,c_y,choice"
# The first cue leaves A and C, and the second picks C. The weighted sum has B ahead.
BOARD = "p,1,0,0.9,1,1,0.1"


def table(folder, columns, *rows):
    (folder / "cues.csv").write_text("cue,weight,minimum,maximum\nx,2,0,1\ny,1,0,1\n")
    (folder / "trials.csv").write_text(
        "\n".join([f"{HEADER},{columns}", *(f"{BOARD},{row}" for row in rows)])
    )
    return folder / "trials.csv"


def likelihoods(data, models):
    return np.exp(cuesearch.fit(data, models, gamma=0.85)["log_evidence"]).tolist()


def test_an_error_is_a_draw_among_all_options(tmp_path):
    assert likelihoods(table(tmp_path, "trial", "C,1"), ["ttb", "wadd", "guess"]) == pytest.approx(
        [0.8, 0.1, 1 / 3]
    )


@pytest.mark.parametrize(("last_cell", "rows"), [("B:y", "x"), ("C:y", "x;y")])
def test_a_cue_counts_when_the_last_cell_of_the_tied_options_opens(tmp_path, last_cell, rows):
    models = ["order:validity", "stop:first", "stop:all"]
    by_cells = likelihoods(table(tmp_path, "searched", f"C,A:y;A:x;B:x;A:x;C:x;{last_cell}"), models)
    assert by_cells == pytest.approx(likelihoods(table(tmp_path, "searched", f"C,{rows}"), models))
    assert by_cells[0] == pytest.approx(0.75)


def test_predictions_name_options_or_give_their_probabilities_and_survive_an_export(tmp_path):
    data = table(tmp_path, "predict_one,predict_tie,predict_odds", "C,c,A;C,0.2;0.2;0.6")
    expected = pytest.approx([0.8, 0.45, 0.52])
    assert likelihoods(data, ["one", "tie", "odds"]) == expected
    CliRunner().invoke(app, ["export", str(data), "--out", str(tmp_path / "out")], catch_exceptions=False)
    assert likelihoods(tmp_path / "out", ["one", "tie", "odds"]) == expected


@pytest.mark.parametrize(
    "prediction", ["D", "0.5", "0.5;0.5", "0.5;0.5;0.5", "1;1;-1", "nan;0;1", "A;0.5", ""]
)
def test_a_prediction_that_does_not_fit_the_options_is_refused(tmp_path, prediction):
    with pytest.raises(
        CuesearchError, match="row 2, column predict_mine: a prediction is an option from A to C"
    ):
        cuesearch.load(table(tmp_path, "predict_mine", f"C,{prediction}"))


def test_models_of_pairs_are_left_out_by_name():
    study = Study((erratic(0, options=3),))
    fits = cuesearch.fit(
        study, ["ttb", "exemplar", "mine", "ttb+mine"], strategies={"mine": lambda pair: 1.0}
    )
    assert fits["model"].tolist() == ["ttb"]
    assert [note.split()[0] for note in fits.attrs["notes"] if "two options" in note] == [
        "exemplar",
        "mine",
        "ttb+mine",
    ]


def test_without_weights_only_what_needs_none_has_a_number():
    study = Study((erratic(0, weights=Weights.INFERRED, options=3),))
    able = ["tally", "ttb-own", "order:own", "stop:first", "stop:guess"]
    unable = ["ttb", "wadd", "search-and-stop", "ttb+tally", "order:weighted", "stop:mixed", "stop:count"]
    fits = cuesearch.fit(study, able + unable, check=True)
    assert fits["model"].tolist() == able
    assert [note.split()[0] for note in fits.attrs["notes"] if "only inferred" in note] == unable
    assert cuesearch.classify(study)[["phi_a", "choices_phi_a"]].isna().all(axis=None)
    assert cuesearch.correspondence(study)["model"].tolist() == ["chance", "participants"]
    with pytest.raises(CuesearchError, match="stop:mixed has no classes for p"):
        cuesearch.trial_classes(study)


@pytest.mark.parametrize("weights", [Weights.VALIDITY, Weights.COLUMN, Weights.BY_TRIAL])
def test_the_live_mixtures_are_those_of_fit(weights):
    study = Study((erratic(1, weights=weights, trials=12, options=4),))
    live = cuesearch.replay(study).iloc[-1]
    fits = cuesearch.fit(study, ["order:weighted", "stop:mixed", "search-and-stop"])
    assert [live["order_slip"], live["phi_a"], live["choices_phi_a"]] == pytest.approx(
        [fits["order_slip"][0], fits["phi_a"][1], fits["phi_a"][2]], abs=5e-4
    )
    assert math.isnan(live["phi_w"]) == (weights is not Weights.VALIDITY)
    classes = cuesearch.trial_classes(study, "search-and-stop").query("in_shares")
    assert classes["p_ttb"].mean() == pytest.approx(fits["share_ttb"][2], abs=1e-5)


def test_the_predictive_check_tells_the_right_model_from_a_wrong_one():
    person = erratic(2, trials=80, options=4)
    best = np.argmax(person.task.predictions(STRATEGIES["ttb"]), axis=1)
    trials = tuple(replace(t, choice="ABCD"[option]) for t, option in zip(person.trials, best, strict=True))
    fits = cuesearch.fit(Study((replace(person, trials=trials),)), ["ttb", "guess"], check=True)
    assert fits["predictive_match"][1] == pytest.approx(1 / 4)
    assert fits["predictive_p"][0] > 0.05 > 1e-6 > fits["predictive_p"][1]


def test_the_predictive_p_of_one_cell_is_a_binomial_deviance():
    rule, model = np.tile([0, 0.5, 0.5], (1, 10, 1)), np.tile([0.2, 0.5, 0.3], (1, 10, 1))
    deviance = 2 * (6 * math.log(6 / 8) + 4 * math.log(4 / 2))
    p_value = predictive_p(rule, model, np.array([0] * 4 + [1] * 3 + [2] * 3))
    assert p_value == pytest.approx(math.erfc(math.sqrt(deviance / 2)))


def test_forced_stopping_among_more_options_ends_at_the_first_difference(tmp_path):
    rows = cuesearch.correspondence(
        cuesearch.load(table(tmp_path, "searched", "C,x"), stopping=Stopping.FORCED)
    )
    assert rows.set_index("model").loc[["ttb", "chance"], ["choice", "search"]].to_numpy() == pytest.approx(
        np.array([[1, 1], [1 / 3, 1 / 2]])
    )


def test_a_group_among_four_options():
    people = tuple(
        replace(erratic(seed, weights=Weights.BY_TRIAL, options=4), id=str(seed)) for seed in range(3)
    )
    rows = cuesearch.group(Study(people), ["guess", "ttb", "ttb-d"], progress=False).table.set_index("model")
    choices = sum(trial.choice is not None for person in people for trial in person.trials)
    assert rows.loc["guess", "log_evidence"] == pytest.approx(-choices * math.log(4))
    assert 0.5 < rows.loc["ttb", "gamma"] < 0.7
    assert rows.loc["ttb-d", "problem"] == "not fitted: the task has no validities"


def test_too_many_personal_orders_are_refused_by_name(monkeypatch):
    monkeypatch.setattr("cuesearch_modeling.models.personal_order._MAX_EDGES", 4 * 2**3)
    assert len(cuesearch.fit(Study((erratic(0, trials=30),)), "ttb-own")) == 1  # the subsets suffice
    with pytest.raises(CuesearchError, match=r"ttb-own is left out: .* too many orders"):
        cuesearch.fit(Study((erratic(0, trials=30, options=4),)), "ttb-own")
