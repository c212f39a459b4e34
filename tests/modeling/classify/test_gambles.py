"""People who choose between gambles get their strategy's label and their curvature, and nobody else does."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cuesearch
from cuesearch_experiment.simulation.participant import simulate_session
from cuesearch_modeling.classify.classifier import classify, trial_by_trial
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.monitor.participant.board import monitor_board
from cuesearch_modeling.monitor.participant.moment import TrialMoment
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.strategies.built_in import SATISFICING
from support.commands import invoke
from support.references.independent_gambles import Design, picks, write_study
from support.reports import report_of, save, table
from support.studies.gamble_studies import TABLES, gamble_protocol

(GAMBLES,) = load_protocol("gambles")


def simulated(strategy, seed=1, protocol=GAMBLES, trials=None):
    return Participant.from_session(simulate_session(protocol, strategy, seed, trials=trials), Path())


@pytest.mark.parametrize(
    "design",
    [
        Design(),
        Design(reveal="row"),
        Design(reveal="cell", is_sorted=True),
        Design(reveal="cell", is_sorted=True, sign=-1),
        Design("boxes", "cell", options=3, outcomes=3),
        Design("weights", options=3, outcomes=3),
    ],
    ids=str,
)
def test_people_who_are_simulated_by_other_code_get_their_labels(tmp_path, design):
    truths = write_study(tmp_path, design, 4)
    people = cuesearch.classify(tmp_path)
    truth = people["participant"].map(lambda person: truths[person][0])
    assert ((people["strategy"] == truth) | (people["strategy"] == "undecided")).all()
    assert (people["most_probable"] == truth).sum() >= 15
    assert (people["strategy"] == truth).sum() >= 14
    assert (people["curvature"].notna() == (truth == "expected value")).all()


@pytest.mark.parametrize("probabilities", ["weights", "boxes"])
def test_shared_probabilities_leave_the_usual_strategies_their_labels(tmp_path, probabilities):
    """Whoever adds up the outcomes, and leaves the boxes of probabilities closed, opens a fixed number."""
    design = Design(probabilities, "cell", options=3, outcomes=3)
    write_study(tmp_path, design, 2, labels=["take-the-best", "tallying"])
    of_outcomes_alone = "tallying" if probabilities == "weights" else "fixed number of cues"
    people = cuesearch.classify(tmp_path).set_index("participant").loc[["take0", "take1", "tall0", "tall1"]]
    expected = ["take-the-best", "take-the-best", of_outcomes_alone, "tallying"]
    assert people["most_probable"].tolist() == expected
    assert (people["probability"] > 0.8).all()


def test_a_shared_probability_is_no_miss_for_a_satisficer(tmp_path):
    """Of the first item only A meets both cutoffs, and of the second only B."""
    cues = "cue,probability_of,unit,cutoff\nwin,,€,5\np_win,win,,\nlose,,€,-5\np_lose,lose,,\n"
    task = simulated("guess", protocol=gamble_protocol(tmp_path, "boxes", cues=cues)).task
    assert task.predictions(SATISFICING) == ((1, 0), (0, 1))


def test_the_interval_of_a_curvature_holds_the_true_one(tmp_path):
    truths = write_study(tmp_path, Design(), 12)
    people = cuesearch.classify(tmp_path).dropna(subset="curvature")
    true = people["participant"].map(lambda person: truths[person][1])
    assert true.between(people["curvature_low"], people["curvature_high"]).sum() >= 11
    assert np.corrcoef(true, people["curvature"])[0, 1] > 0.8


def write_loss_averse_people(folder, chances):
    """Write people with a curvature of 1, who accept or reject gambles with a gain and a loss."""
    rng = np.random.default_rng(1)
    rows = []
    for loss_weight in (1.25, 3.2, 4):
        for trial in range(1, 101):
            gain, loss, chance = rng.integers(10, 61), rng.integers(5, 21), rng.choice(chances)
            accepts = chance * gain - (1 - chance) * loss_weight * loss + rng.logistic() > 0
            rows.append(
                [f"weight-{loss_weight}", trial, gain, chance, -loss, 0, 1, 0, "A" if accepts else "B"]
            )
    columns = ["participant", "trial", "a_x", "a_p", "a_y", "b_x", "b_p", "b_y", "choice"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "trials.csv", index=False)
    (folder / "cues.csv").write_text("cue,probability_of\nx,\np,x\ny,\n", encoding="utf-8")


def test_loss_aversion_is_not_taken_for_a_curvature(tmp_path):
    write_loss_averse_people(tmp_path, [0.4, 0.5, 0.6])
    people = cuesearch.classify(tmp_path)
    assert (people["curvature_low"] < 1).all()
    assert (people["curvature_high"] > 1).all()


def test_even_chances_of_a_gain_and_a_loss_give_no_curvature(tmp_path):
    write_loss_averse_people(tmp_path, [0.5])
    assert cuesearch.classify(tmp_path)["curvature"].isna().all()
    assert "cannot tell the curvature" in " ".join(invoke("classify", tmp_path).output.split())


def test_a_noisy_expected_value_does_not_stand_for_a_random_order(tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        {"participant": 1, "a_x": gain, "a_y": -loss, "a_p": 0.5, "b_x": 0, "b_y": 0, "b_p": 1}
        | {"choice": "A" if gain - 1.5 * loss + rng.logistic() > 0 else "B"}
        for gain in range(10, 41, 2)
        for loss in range(5, 21, 2)
    ]
    pd.DataFrame(rows).sample(frac=1, random_state=0).to_csv(tmp_path / "trials.csv", index=False)
    (tmp_path / "cues.csv").write_text("cue,probability_of\nx,\np,x\ny,\n", encoding="utf-8")
    assert cuesearch.classify(tmp_path)["report_as"].item() == "expected value"


@pytest.mark.parametrize(
    ("strategy", "label", "curvature"),
    [
        ("ev-averse", "expected value", 0.5),
        ("ev-seeking", "expected value", 2),
        ("priority", "priority heuristic", None),
        ("minimax", "minimax", None),
        ("maximax", "maximax", None),
        ("guess", "guessing", None),
        ("minimax-then-ev", "switched", None),
    ],
)
def test_the_built_in_protocol_tells_its_strategies_apart(strategy, label, curvature):
    result = classify(simulated(strategy))
    assert result.strategy.verdict == label
    if curvature:
        assert result.curvature.low < curvature < result.curvature.high


def test_molter_and_colleagues(published):
    people = cuesearch.classify(published / "molter_2022")
    assert people["surprise_choice"].mean() <= 0.80
    assert (people["most_probable"] == "expected value").sum() > len(people) / 2


def test_the_live_result_is_that_of_the_whole_session():
    person = simulated("ev", trials=20)
    *_, live = trial_by_trial(person)
    whole = classify(person)
    assert live.strategy.probabilities == pytest.approx(whole.strategy.probabilities)
    assert live.curvature == whole.curvature


def test_the_currency_changes_nothing(tmp_path):
    write_study(tmp_path, Design(), 1)
    in_euros = cuesearch.classify(tmp_path)
    trials = pd.read_csv(tmp_path / "trials.csv")
    trials[list(trials.filter(like="_x"))] *= 100
    trials.to_csv(tmp_path / "trials.csv", index=False)
    columns = ["probability", "curvature", "surprise_choice"]
    pd.testing.assert_frame_equal(cuesearch.classify(tmp_path)[columns], in_euros[columns], atol=1e-3)


def test_all_that_a_person_can_do_with_a_shared_box_has_the_probability_1(tmp_path):
    """Every search of the two boxes of probabilities and the four of outcomes, up to two clicks."""
    cues = "cue,probability_of,unit\nwin,,€\np_win,win,\nlose,,€\np_lose,lose,\n"
    cells = [f"{side}:{cue}" for side in "AB" for cue in ("win", "p_win", "lose", "p_lose")]
    searches = [[], *([cell] for cell in cells)]
    searches += [[one, other] for one in cells for other in cells if one != other]
    searches = [
        search
        for search in searches
        if not (len(search) == 2 and search[0][2:] == search[1][2:] and "p_" in search[0])
    ]
    lines = [
        "participant,reveal,max_openings,choice,searched,a_win,a_lose,b_win,b_lose,weight_win,weight_lose"
    ]
    for search in searches:
        lines += [f"p{len(lines)}{side},cell,2,{side},{';'.join(search)},9,2,5,4,0.3,0.7" for side in "AB"]
    (tmp_path / "cues.csv").write_text(cues, encoding="utf-8")
    (tmp_path / "trials.csv").write_text("\n".join(lines))
    surprises = cuesearch.classify(tmp_path)[["surprise_search", "surprise_stop", "surprise_choice"]]
    assert sum(math.exp(-nats) for nats in surprises.sum(axis=1)) == pytest.approx(1, abs=1e-3)


def test_a_study_of_something_else_knows_nothing_of_gambles(tmp_path):
    (cities,) = load_protocol("german-cities")
    save(tmp_path, cities, "p", "ttb", trials=5)
    assert not [column for column in cuesearch.classify(tmp_path) if "max" in column or "curvature" in column]
    with pytest.raises(CuesearchError, match="not gambles"):
        cuesearch.fit(tmp_path, ["minimax"])


def test_a_researchers_own_minimax_still_has_its_name(tmp_path):
    """It takes the best outcome, and so does the same as the built-in maximax."""
    write_study(tmp_path, Design(), 1, labels=["maximax"])
    own = cuesearch.Strategy("minimax", choose=lambda seen: int(seen.values[:, [0, 2]].max(axis=1).argmax()))
    assert cuesearch.fit(tmp_path, ["minimax"], strategies=[own])["gamma"].item() > 0.8
    assert cuesearch.classify(tmp_path, strategies=[own])["same_as"].item() == "minimax"


def test_an_export_of_all_kinds_of_probabilities_reads_back_alike(tmp_path):
    logs = tmp_path / "logs"
    logs.mkdir()
    settings = 'reveal = "cell"\nplay_gambles = true\n[[blocks]]\nname = "main"\nrepeats = 4'
    for kind in TABLES:
        save(logs, gamble_protocol(tmp_path / kind, kind, settings), kind, "ev", trials=6)
    invoke("export", logs, "--out", tmp_path / "export")
    logged, read = (cuesearch.load(folder).participants for folder in (logs, tmp_path / "export"))
    for one, other in zip(logged, read, strict=True):
        assert other.task.has_gambles
        assert other.task.items == one.task.items
        assert [trial.openings for trial in other.trials] == [trial.openings for trial in one.trials]
        assert [trial.searched for trial in other.trials] == [trial.searched for trial in one.trials]
        assert classify(other).strategy.probabilities == pytest.approx(classify(one).strategy.probabilities)
    (trials,) = (tmp_path / "export").rglob("*trials*.csv")
    outcomes = [trial.gamble_outcome for person in logged for trial in person.session.trials]
    assert sorted(pd.read_csv(trials)["gamble_outcome"]) == sorted(outcomes)


def test_the_report_describes_the_gambles_and_lists_curvatures(tmp_path):
    save(tmp_path, GAMBLES, "averse", "ev-averse")
    save(tmp_path, GAMBLES, "careful", "minimax")
    report = report_of(tmp_path, tmp_path)
    assert "between 2 gambles, each with 2 outcomes and its own probabilities" in report.text
    assert "played for points, and participants were told its outcome at once" in report.text
    assert "defined for this study" not in report.text
    assert "The priority heuristic: Making choices without trade-offs" in report.text
    assert [row[0].split()[0] for row in table(report, "Curvature of")] == ["averse"]


def test_the_replay_says_what_a_gamble_paid(tmp_path):
    items = "a_win,a_p_win,a_lose,a_p_lose,b_win,b_p_win,b_lose,b_p_lose\n9,0,-2.5,1,4,0,-2.5,1"
    person = simulated("guess", protocol=gamble_protocol(tmp_path, "own", "play_gambles = true", items=items))
    moment = TrialMoment.from_trial_state(person.session.trials[0], None)
    assert ", lost 2.5" in monitor_board(person, moment).outcome


def test_designed_items_add_up_and_separate_the_strategies(tmp_path):
    invoke("new", tmp_path / "study", "--from", "gambles")
    cues, items = tmp_path / "study" / "cues.csv", tmp_path / "study" / "items.csv"
    invoke("design", cues, "--items", 12, "--separate", "priority,minimax", "--out", items, "--replace")
    (protocol,) = load_protocol(tmp_path / "study")
    for item in protocol.main_items:
        gambles = [[(option[0], option[1] / 100), (option[2], option[3] / 100)] for option in item.options]
        assert picks("priority heuristic", gambles) != picks("minimax", gambles)
        low, high = sorted(sum(amount * chance for amount, chance in gamble) for gamble in gambles)
        assert high <= 2 * low


def test_no_gamble_has_the_same_outcome_twice(tmp_path):
    rows = [*(f"{name},€,0,20" for name in "uvwxy"), "z,€,0,0"]
    cues, items = tmp_path / "cues.csv", tmp_path / "items.csv"
    cues.write_text("\n".join(["cue,unit,minimum,maximum", *rows]), encoding="utf-8")
    invoke("design", cues, "--items", 12, "--shared-probabilities", "--no-statistics", "--out", items)
    for side in "ab":
        assert pd.read_csv(items).filter(regex=f"^{side}_").nunique(axis=1).tolist() == [6] * 12
    assert all(option[0] != option[2] for item in GAMBLES.main_items for option in item.options)


@pytest.mark.parametrize("has_boxes", [False, True])
def test_designed_items_may_share_their_probabilities(tmp_path, has_boxes):
    rows = [f"{name},,€,0,10" for name in "xyz"] + [f"p_{name},{name},%,," for name in "xyz" if has_boxes]
    cues, items = tmp_path / "cues.csv", tmp_path / "items.csv"
    cues.write_text("\n".join(["cue,probability_of,unit,minimum,maximum", *rows]), encoding="utf-8")
    invoke("design", cues, "--items", 8, "--shared-probabilities", "--separate", "ev,maximax", "--out", items)
    (tmp_path / "protocol.toml").write_text("format = 3\n[task]\nplay_gambles = true")
    assert len(load_protocol(tmp_path)[0].main_items) == 8
    for _, row in pd.read_csv(items).iterrows():
        gambles = [[(row[f"{side}_{name}"], row[f"weight_{name}"]) for name in "xyz"] for side in "ab"]
        assert picks("expected value", gambles) != picks("maximax", gambles)
