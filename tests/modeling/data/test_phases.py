"""Sessions with training and with a board for each block, from their logs to results and to an export."""

import math
from itertools import product
from pathlib import Path
from random import Random

import pandas as pd
import pytest

import cuesearch
from cuesearch.studies.recovery import in_process_classifier
from cuesearch_experiment.simulation.participant import simulate_session
from cuesearch_experiment.task.screens import ChooseOption, OpenBox
from cuesearch_modeling.classify.classifier import classify, trial_by_trial
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.monitor.viewer import ReplayedSession
from cuesearch_modeling.planning.check import check_protocol
from cuesearch_shared.errors import InputError
from cuesearch_shared.loading.protocol_folder import load_protocol
from support.commands import invoke
from support.players.session_driver import SessionDriver
from support.reports import report_of

VALIDITIES = (0.9, 0.8, 0.7, 0.65)
TRAINING = """
[exclude]
missed_criterion = true
[[blocks]]
name = "train"
place = "before"
items = "training.csv"
training = true
reveal = "open"
criterion = 1
max_repeats = 3
"""
BOARDS = {
    "rows": "",
    "forced": 'stopping = "forced"',
    "cells": 'reveal = "cell"',
    "open": 'reveal = "open"',
    "limited": "max_openings = 2",
}


def protocol_with(folder, *boards, more=""):
    """A protocol with a block for each board. Its 24 items tell the best cue, the sum and a tally apart."""
    pairs = list(product(product((0, 1), repeat=4), repeat=2))
    Random(1).shuffle(pairs)
    pairs = [(a, b) for a, b in pairs if a > b]
    against = [pair for pair in pairs if weighted_lead(*pair, range(4)) < 0][:9]
    along = [pair for pair in pairs if weighted_lead(*pair, range(4)) > 0 and sum(pair[0]) == sum(pair[1])][
        :15
    ]
    header = ",".join(["correct", *(f"{side}_c{cue}" for side in "ab" for cue in range(4))])
    rows = [",".join(map(str, ["A", *a, *b])) for a, b in along + against]
    files = {
        "protocol.toml": more + "".join(f'[[blocks]]\nname = "{name}"\n{BOARDS[name]}\n' for name in boards),
        "cues.csv": "cue,validity\n" + "".join(f"c{cue},{v}\n" for cue, v in enumerate(VALIDITIES)),
        "items.csv": "\n".join([header, *rows]),
        "training.csv": "\n".join([header, *rows[:6]]),
    }
    (folder / "protocol").mkdir(parents=True)
    for name, text in files.items():
        (folder / "protocol" / name).write_text(text)
    return load_protocol(folder / "protocol")[0]


def weighted_lead(a, b, cues):
    return sum(VALIDITIES[cue] * (a[cue] - b[cue]) for cue in cues)


def played(protocol, opens_all):
    """A person who adds up all that they may open, or else takes the best cue. `opens_all` is by block."""
    driver, rng = SessionDriver(protocol), Random(1)
    while driver.to_board() is not None and (trial := driver.session.current_trial):
        a, b = trial.item.options
        adds_up, seen = opens_all(trial.block.name), []
        for cue in driver.session.screen_order if adds_up else range(4):
            for side in "AB" if trial.board.reveal == "cell" else [None]:
                if trial.may_open(cue, side):
                    driver.press(OpenBox(cue, side))
            if trial.was_opened(cue, "B"):
                seen.append(cue)
            if a[cue] != b[cue] and not adds_up:
                break
        lead = weighted_lead(a, b, seen)
        choice = "A" if lead > 0 else "B" if lead < 0 else rng.choice("AB")
        driver.press(ChooseOption(choice), after=rng.uniform(1, 2))
    return Participant.from_session(driver.session, Path())


@pytest.mark.parametrize(
    "boards", [("rows", "forced"), ("limited", "rows"), ("cells", "rows"), ("open", "rows")]
)
@pytest.mark.parametrize(("opens_all", "label"), [(True, "weighted additive"), (False, "take-the-best")])
def test_a_change_of_board_is_no_change_of_strategy(tmp_path, boards, opens_all, label):
    result = classify(played(protocol_with(tmp_path, *boards), lambda _: opens_all))
    assert result.strategy.best == label
    assert result.switch.probability < 0.1


def test_a_change_of_strategy_shows_across_boards(tmp_path):
    result = classify(played(protocol_with(tmp_path, "cells", "rows"), lambda block: block == "cells"))
    assert (result.strategy.verdict, result.switch.trial) == ("switched", pytest.approx(25, abs=3))


def test_models_count_only_the_stops_and_choices_that_a_block_left_free(tmp_path):
    person = played(protocol_with(tmp_path, "forced", "open", "rows"), lambda _: True)
    study = Study((person,), ())
    whole = cuesearch.fit(study, ["stop:all", "wadd"], gamma=0.99)["log_evidence"]
    # The slip is uniform. Each of 24 free searches passes 4 stop points, and 48 choices follow the open cues.
    points = 24 * 4
    passing = 2 * (1 - 0.5 ** (points + 1)) / (points + 1)
    assert whole.tolist() == pytest.approx([math.log(passing * 0.99**48), 48 * math.log(0.99)], abs=1e-3)


def test_live_classification_skips_training_and_equals_the_replay(tmp_path):
    protocol = protocol_with(tmp_path, "rows", "open", more=f"[steering]\nadaptive_items = true\n{TRAINING}")
    live = []
    session = simulate_session(protocol, "ttb", 1, classify=in_process_classifier(live))
    person = Participant.from_session(session, Path())
    assert live == list(trial_by_trial(person))
    assert {trial.block.name for trial in session.trials if trial.advised} == {"rows", "open"}
    replay = ReplayedSession(person)
    training_steps = [step for step in replay.steps if "training" in step.moment.title]
    assert {step.trials_classified for step in training_steps} == {0}
    assert replay.steps[-1].trials_classified == len(live) == 48


@pytest.fixture(scope="module")
def logs(tmp_path_factory, write_log):
    folder = tmp_path_factory.mktemp("phases")
    more = f'[design]\norder = "latin-square"\n{TRAINING}'
    protocol = protocol_with(folder, "forced", "cells", more=more)
    for seed, strategy in enumerate(["ttb", "wadd", "ttb", "wadd", "guess"]):
        write_log(folder / "logs", protocol, f"p{seed}", strategy, seed=seed)
    write_log(folder / "logs", protocol, "stopped", "ttb", seed=9, trials=5)
    return folder / "logs"


def test_training_is_scored_only_if_asked_and_a_missed_criterion_excludes(logs):
    *_, guesser, _ = cuesearch.load(logs).participants
    assert (len(guesser.training), len(guesser.trials), guesser.trials[0].number) == (18, 48, 19)
    assert (guesser.excluded, guesser.columns["criterion_repeats"].number) == (("missed the criterion",), 3)
    *_, guesser, _ = cuesearch.load(logs, with_training=True).participants
    assert (len(guesser.training), len(guesser.trials)) == (0, 66)


def test_blocks_of_one_length_begin_after_training_of_any_length(logs):
    for person in cuesearch.load(logs, blocks_of=24).participants[:5]:
        assert [trial.columns["block"].number for trial in person.trials] == [1] * 24 + [2] * 24


def test_an_export_has_the_training_and_gives_the_same_results(logs, tmp_path):
    invoke("export", logs, "--out", tmp_path / "export")
    trials = pd.read_csv(tmp_path / "export" / "data" / "description-trials_data.csv")
    settings = trials[["block", "training_trial", "reveal", "stopping"]].drop_duplicates()
    assert sorted(settings.to_numpy().tolist()) == [
        ["cells", 0, "cell", "free"],
        ["forced", 0, "row", "forced"],
        ["train", 1, "open", "free"],
    ]
    for options in ({}, {"with_training": True, "by": "block"}):
        logged, read_back = (cuesearch.classify(data, **options) for data in (logs, tmp_path / "export"))
        pd.testing.assert_frame_equal(logged, read_back, atol=1e-6)
    invoke("export", tmp_path / "export", "--out", tmp_path / "again")
    again = pd.read_csv(tmp_path / "again" / "data" / "description-trials_data.csv")
    pd.testing.assert_frame_equal(trials, again, check_like=True)


def test_a_tables_board_may_differ_between_blocks_and_not_within_one(tmp_path):
    (tmp_path / "cues.csv").write_text("cue,validity\nx,0.9\ny,0.6\n")
    header = "participant,block,stopping,searched,choice,a_x,a_y,b_x,b_y\n"

    def load(*rows):
        (tmp_path / "trials.csv").write_text(header + "".join(f"p,{row},A,1,0,0,1\n" for row in rows))
        return cuesearch.load(tmp_path / "trials.csv")

    (person,) = load("1,forced,x", "2,free,A:x").participants
    assert [tuple(board) for board in person.task.parts] == [("row", "forced", None), ("cell", "free", None)]
    with pytest.raises(InputError, match=r"row 3, column stopping: .* only between the values of a column"):
        load("1,forced,x", "1,free,x;y")
    with pytest.raises(InputError, match=r"row 3, column searched: this search is impossible"):
        load("1,free,x;y", "2,forced,x;y")


def test_the_report_describes_the_phases_and_compares_the_blocks(logs, tmp_path):
    text = " ".join(report_of(logs, tmp_path, within="block").text.split())
    assert "the trials were training, and the 6 items were shown up to 3 times, until at least 6" in text
    assert "participants had to choose at the first discriminating cue" in text
    assert "4 of 4 met the criterion of block “train”" in text
    assert "The choices and clicks of the training trials were not analysed." in text
    # A row is two cells, so the openings of these blocks cannot be compared.
    assert "We compared the share of the board that was opened," in text
    assert "the time of an opening" not in text


def test_a_difference_that_the_boards_make_is_pointed_out_only_where_boards_are_compared(logs):
    def confounds(**question):
        return " ".join(cuesearch.measures(logs, **question).effects["confounded_with"].dropna())

    assert confounds(within="block", measures="depth") == "when one must or may stop opening"
    assert "what there is to click" in confounds(within="block", measures="response_seconds")
    assert "what there is to click" not in confounds(within="block", measures="accuracy")
    assert confounds(within="first_difference", measures="depth") == ""


def test_check_pictures_each_board(tmp_path):
    protocol_with(tmp_path, "rows", "cells", more=TRAINING)
    invoke("check", tmp_path / "protocol", "--pictures", tmp_path)
    pictures = {path.name: path.read_bytes() for path in sorted(tmp_path.glob("*.png"))}
    assert list(pictures) == [f"protocol-board-{name}.png" for name in ("1-rows", "2-cells", "3-train")]
    assert len(set(pictures.values())) == 3


def test_check_warns_of_a_criterion_that_guessing_meets(tmp_path):
    protocol = protocol_with(tmp_path, "rows", more=TRAINING.replace("criterion = 1", "criterion = 0.8"))
    by_guessing = 1 - (1 - 7 / 64) ** 3  # five or six of six, in one of three repeats
    expected = f"Someone who guesses meets the criterion of 'train' in {by_guessing:.0%} of the sessions."
    assert expected in check_protocol(protocol).warnings
