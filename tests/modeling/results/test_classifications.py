"""The one verdict rule, as the tables of `classify`, `replay` and `recover` carry it."""

import numpy as np
import pytest

import cuesearch
from cuesearch.cli.terminal.readable import readable_classifications
from cuesearch_modeling.results.frames import frame_notes
from cuesearch_shared.protocol.schema import Reveal
from cuesearch_shared.strategies.strategy import label_column_name
from support.studies.monitor_studies import store
from support.studies.simulations import CITIES

TTB, WADD = "take-the-best", "weighted additive"
# Only one cue differs in each pair, so every way of following the cues chooses alike.
ALIKE = [(np.eye(4, dtype=int)[cue].tolist(), [0, 0, 0, 0]) for cue in range(4)]


@pytest.fixture(scope="module")
def cities(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cities")
    for name in ("ttb", "ttb+wadd", "ttb-then-wadd", "contrarian"):
        store(folder, name.replace("+", "-and-"), name, CITIES, trials=60)
    return folder


def test_on_every_trial_the_answers_sum_to_one_and_the_largest_is_the_verdict_if_it_is_decisive(cities):
    frame = cuesearch.replay(cities)
    answers = frame.filter(regex="^p_")
    assert np.allclose(answers.sum(axis=1), 1)
    assert np.allclose(answers.max(axis=1), frame["probability"])
    for row in frame.to_dict("records"):
        assert row[f"p_{label_column_name(row['most_probable'])}"] == row["probability"]
        assert row["strategy"] == (row["most_probable"] if row["probability"] >= 0.9 else "undecided")
    assert (frame["p_switched"] <= frame["switch_probability"].fillna(0) + 1e-9).all()
    assert {TTB, "mixture", "switched", "none of these", "undecided"} <= set(frame["strategy"])


def test_the_terminal_has_the_probability_of_having_switched_beside_that_verdict(cities):
    frame = cuesearch.replay(cities)
    is_switched = frame["strategy"] == "switched"
    short = readable_classifications(frame)[is_switched]
    assert short["strategy"].str.fullmatch(r"switched \(from .+ to .+\)").all()
    assert short["probability"].tolist() == frame.loc[is_switched, "p_switched"].round(3).tolist()


def test_with_among_only_those_labels_have_columns(cities):
    frame = cuesearch.classify(cities, among=["ttb", "guess"])
    labels = {"take_the_best", "guessing", "none_of_these"}
    assert set(frame.filter(regex="^used_")) == {f"used_{label}" for label in labels}
    assert set(frame.filter(regex="^p_")) == {f"p_{answer}" for answer in {*labels, "mixture", "switched"}}
    assert np.allclose(frame.filter(regex="^p_").sum(axis=1), 1)


def test_labels_that_the_items_cannot_tell_apart_are_named_beside_the_verdict(study, tmp_path):
    store(tmp_path, "p", "wadd", study(ALIKE, repeats=10, board={"reveal": Reveal.OPEN}))
    frame = cuesearch.classify(tmp_path, among=["ttb", "wadd", "guess"], without="times")
    assert frame[["strategy", "same_as", "evidence"]].to_numpy().tolist() == [[TTB, WADD, "choices"]]
    assert readable_classifications(frame)["strategy"].tolist() == [f"{TTB} or {WADD}"]
    assert frame[["report_as", "now_report_as"]].to_numpy().tolist() == [[f"{TTB} or {WADD}"] * 2]
    assert any(f"cannot tell “{TTB}” from “{WADD}”" in note for note in frame_notes(frame))


def test_times_and_confidence_are_evidence_on_an_open_board_only(study, tmp_path):
    for reveal in (Reveal.OPEN, Reveal.ROW):
        store(tmp_path / reveal, "p", "wadd", study(20, board={"reveal": reveal, "confidence_levels": 5}))
    (on_open,), (on_rows,) = (cuesearch.classify(tmp_path / name).itertuples() for name in ("open", "row"))
    assert (on_open.evidence, on_rows.evidence) == ("choices;times;confidence", "clicks")
    assert np.isfinite([on_open.surprise_time, on_open.surprise_confidence]).all()
    assert np.isnan([on_rows.surprise_time, on_rows.surprise_confidence]).all()


def test_recover_counts_a_verdict_as_right_if_it_stands_for_the_true_label(study):
    protocol = study(ALIKE, repeats=10, board={"reveal": Reveal.OPEN})
    among = ["ttb", "wadd", "guess"]
    recovery = cuesearch.recover(protocol, ["wadd", "ttb+wadd"], among=among, people=2, gamma=1, jobs=1)
    assert set(recovery.summary["evidence"]) == {"choices;times", "choices"}
    by_choices = recovery.summary.query("evidence == 'choices'")
    assert by_choices[["right", "same_as"]].to_numpy().tolist() == [[1, TTB], [1, f"{TTB};{WADD}"]]
