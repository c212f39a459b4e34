"""Validities that are counted from the items are uncertain, and results say no more than they settle."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import cuesearch
from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_modeling.models.order import decided_clicks
from cuesearch_shared.protocol.schema import Cue, Item, Weights
from cuesearch_shared.strategies.counted_validities import settled_precedence
from cuesearch_shared.strategies.cue_arrays import CueArrays

CUES = "wxyz"
TOLD = np.array([0.9, 0.8, 0.75, 0.55])
SIGNS = [np.array(signs) for signs in itertools.product((1, 0, -1), repeat=4) if signs > (0, 0, 0, 0)]
# The right answers go by these weights, so that the count ranks x just above w, and z far below both.
BEHIND_THE_ANSWERS = np.array([0.9, 1.0, 0.5, -0.35])


def write(folder, ways):
    """Write a study without validities. `ways` has each person's function from signs to search and lead."""
    rows = []
    for (person, way), (number, signs) in itertools.product(ways.items(), enumerate(SIGNS, start=1)):
        signs = signs * (-1) ** (number + len(person))
        searched, lead = way(signs)
        row = {"participant": person, "trial": number, "choice": "AB"[int(lead < 0)]}
        row["correct"] = "AB"[int(signs @ BEHIND_THE_ANSWERS < 0)]
        row["searched"] = ";".join(CUES[cue] for cue in searched)
        for cue, sign in zip(CUES, signs, strict=True):
            row |= {f"a_{cue}": int(sign > 0), f"b_{cue}": int(sign < 0)}
        rows.append(row)
    pd.DataFrame(rows).to_csv(folder / "trials.csv", index=False)
    (folder / "cues.csv").write_text("\n".join(["cue", *CUES]))
    return folder


def one_reason(order):
    def way(signs):
        depth = np.flatnonzero(signs[order])[0]
        return order[: depth + 1], signs[order[depth]]

    return way


def weighs(signs):
    return range(4), signs @ TOLD


def test_pairs_are_settled_as_their_beta_posteriors_say():
    right, counted = [38, 33, 20, 4], [40, 40, 40, 40]
    cues = tuple(
        Cue(name=name, label="", validity=k / n, discrimination=0.5)
        for name, k, n in zip("zwyx", right, counted, strict=True)
    )
    posteriors = [stats.beta(k + 1, n - k + 1) for k, n in zip(right, counted, strict=True)]

    def is_settled(one, other):
        return integrate.quad(lambda v: one.pdf(v) * other.cdf(v), 0, 1)[0] > 1 - 0.05 / 6

    expected = [[is_settled(one, other) for other in posteriors] for one in posteriors]
    assert np.sum(expected) == 5
    assert settled_precedence(CueArrays(cues, Weights.VALIDITY, tuple(counted))).tolist() == expected


def test_an_item_counts_once_however_often_and_on_whichever_side_it_is_shown(tmp_path):
    study = cuesearch.load(write(tmp_path, {"a": weighs, "bb": weighs}))
    assert study.participants[0].task.cues.items_counted == (27, 27, 27, 27)


def test_only_an_order_that_the_count_rules_out_is_called_a_persons_own(tmp_path):
    write(tmp_path, {"told": one_reason([0, 1, 2, 3]), "reversed": one_reason([3, 2, 1, 0])})
    assert cuesearch.load(tmp_path).participants[0].task.cues.by_validity == (1, 0, 2, 3)
    people = cuesearch.classify(tmp_path).set_index("participant")
    assert people["strategy"]["told"] in ("take-the-best", "undecided")
    assert people["strategy"]["reversed"] == "one reason, own order"


def test_models_leave_out_the_choices_that_a_miscount_would_turn_into_errors(tmp_path):
    fits = cuesearch.fit(write(tmp_path, {"weighs": weighs}), ["wadd", "tally"])
    evidence = fits.set_index("model")["log_evidence"]
    assert evidence["wadd"] >= evidence["tally"]
    assert any("Models of the choices leave out" in note for note in fits.attrs["notes"])


@pytest.mark.parametrize("are_counted", [True, False])
def test_stated_validities_leave_nothing_open(tmp_path, are_counted):
    write(tmp_path, {"weighs": weighs})
    if not are_counted:
        pd.DataFrame({"cue": list(CUES), "validity": TOLD}).to_csv(tmp_path / "cues.csv", index=False)
    [person] = cuesearch.load(tmp_path).participants
    assert all(map(person.task.can_fit_choice, person.trials)) != are_counted


def test_a_miscounted_best_cue_is_not_taken_for_slips(tmp_path):
    write(tmp_path, {"told": one_reason([0, 1, 2, 3])})
    fits = cuesearch.fit(tmp_path, ["order:validity", "order:weighted", "order:own", "order:random", "ttb"])
    assert fits["model"].tolist() == ["ttb"]
    assert any("settle which cue is the best" in note for note in fits.attrs["notes"])


def test_clicks_count_for_as_long_as_the_next_cue_is_settled():
    cues = tuple(
        Cue(name=name, label="", validity=validity, discrimination=0.5)
        for name, validity in zip(CUES, [0.95, 0.7, 0.69, 0.5], strict=True)
    )
    item = Item(name="", options=((1.0, 1.0, 1.0, 1.0), (0.0, 0.0, 0.0, 0.0)))

    def kept(searched, counted):
        task = Task(CueArrays(cues, Weights.VALIDITY, counted), (item,), has_clicks=True)
        return decided_clicks(task, Trial(1, item, "A", searched, len(searched)))

    assert kept((0, 2, 1, 3), None) == (0, 2, 1)
    assert kept((0, 2, 1, 3), (200,) * 4) == (0,)
    assert kept((2, 0, 1, 3), (200,) * 4) == (2, 0, 1)


def test_a_miscount_costs_no_match_and_no_accuracy(tmp_path):
    write(tmp_path, {"weighs": weighs, "told": one_reason([0, 1, 2, 3])})
    matches = cuesearch.correspondence(tmp_path, by_participant=True).set_index(["participant", "model"])
    assert matches.loc[("told", "ttb"), "choice"] == 1
    assert matches.loc[("told", "ttb"), ["search", "stop"]].isna().all()
    fits = cuesearch.fit(tmp_path, ["stop:all", "wadd"]).query("participant == 'weighs'")
    assert fits["gamma"].iloc[0] == pytest.approx(fits["gamma"].iloc[1], abs=0.002)
