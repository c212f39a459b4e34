"""What `check` says of a design, and of what strategies would earn."""

import re
import shutil

import pytest
from typer.testing import CliRunner

from cuesearch.cli.main import app
from cuesearch_experiment.simulation.expected_points import sample_size, simulate_expected_points
from cuesearch_modeling.planning.earnings import mean_pay, pay_warnings
from cuesearch_modeling.planning.outline import design_warnings
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.session.earnings import ExpectedPoints
from cuesearch_shared.strategies.built_in import strategies_by_name
from support.paths import ROOT
from support.studies.designs import HASTE, factor, study

STAKES = "[task]\nstarting_points = 100\nreward = 10\npenalty = 4\ncue_cost = 1\n"


def test_check_prints_the_design_the_questions_and_the_pay_of_a_copied_protocol(tmp_path):
    folder = str(tmp_path / "haste")
    CliRunner().invoke(app, ["new", folder, "--from", "time-pressure"], catch_exceptions=False)
    printed = CliRunner().invoke(app, ["check", folder, "--pictures", folder], catch_exceptions=False).stdout
    printed = re.sub(" +", " ", printed)
    for words in [
        "pressure within people low, high",
        "high 40 5",
        "2 design cells, with the blocks counterbalanced by a Latin square. "
        "The target is 20 people in each, 40 in all",
        "high, low practice, then high, then low",
        "after-each-block scale yes hurried_low, hurried_high",
        "guess 400.0 8.2",  # steps of 0.1 are rounded up to 0.5, which adds 0.2 on average
        "Warnings: none",
    ]:
        assert words in printed


def test_the_switched_off_lines_of_the_designed_protocol_work(tmp_path):
    CliRunner().invoke(app, ["new", str(tmp_path), "--from", "time-pressure"], catch_exceptions=False)
    path = tmp_path / "protocol.toml"
    path.write_text(re.sub(r"(?m)^# (\w+ = |\[\[)", r"\1", path.read_text("utf-8")), "utf-8")
    protocol, _ = load_protocol(path)
    assert (len(protocol.design_cells), protocol.pay.drawn_trials) == (4, 5)


@pytest.mark.parametrize(
    ("settings", "strategy", "points"),
    [
        ("", "ttb", 100 + (10 - 1) + (-4 - 2)),
        ("", "wadd", 100 + (10 - 2) + (-4 - 2)),
        ("", "tally", 100 + (3 - 2) + (-4 - 2)),
        ("", "guess", 100 + 3 + 3),
        ('reveal = "cell"', "ttb", 100 + (10 - 2) + (-4 - 4)),
        ('reveal = "open"', "ttb", 100 + 10 - 4),
        ("max_openings = 1", "ttb", 100 + (10 - 1) + (3 - 1)),
        ("deadline_seconds = 3\nopening_delay_seconds = 2", "ttb", 100 + (10 - 1) - 2),
        ('practice = "items.csv"\n[pay]\ndrawn_trials = 1', "ttb", 100 + (9 - 6) / 2),
    ],
)
def test_expected_points_are_those_worked_out_by_hand(tmp_path, settings, strategy, points):
    (protocol,) = study(tmp_path, STAKES + settings)
    assert simulate_expected_points(protocol, strategies_by_name(())[strategy]).mean == pytest.approx(points)


@pytest.mark.parametrize(
    ("pay", "mean", "within"),
    [
        ("", 10, 0),
        ("minimum = 5\ndrawn_trials = 1", (5 + 10) / 2, 0),
        ("maximum = 12", (0 + 10 + 10 + 12) / 4, 0.2),
        ("round_up_to = 7", (0 + 14 + 14 + 21) / 4, 0.2),
    ],
)
def test_a_guessers_mean_pay_is_over_the_sessions_that_luck_can_give(tmp_path, pay, mean, within):
    (protocol,) = study(tmp_path, f"[task]\nreward = 10\n[pay]\nper_point = 1\n{pay}")
    found = mean_pay(simulate_expected_points(protocol, strategies_by_name(())["guess"]), protocol.pay)
    assert abs(float(found) - mean) <= within


def test_a_long_session_is_estimated_from_trials_of_every_block(tmp_path, monkeypatch):
    monkeypatch.setattr("cuesearch_experiment.simulation.expected_points._BOX_BUDGET", 40)
    (protocol,) = study(
        tmp_path, "[[blocks]]\nrepeats = 150\nreward = 2\n[[blocks]]\nrepeats = 50\nreward = 10"
    )
    assert sample_size(protocol) == 20
    assert simulate_expected_points(protocol, strategies_by_name(())["guess"]).mean == pytest.approx(
        300 * 1 + 100 * 5
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (HASTE + '[design]\norder = "fixed"', "cannot be told from that of practice"),
        (factor("within", "f", a="", b=""), "'a' and 'b' of 'f' look the same"),
        (factor("between", "f", a="reward = 1", b="reward = 2") + "[[blocks]]\nreward = 3", "look the same"),
        ("[pay]\nper_point = 1", "There are no points"),
        (STAKES + "[pay]\nper_point = 1\nmaximum = 10", "Every strategy is paid the same"),
        (STAKES + '[pay]\ncurrency = "EUR"', "worth nothing"),
        (STAKES + "[pay]\nper_point = 1\ndrawn_trials = 2", "draws all 2 trials"),
        (STAKES + "[pay]\nper_point = 1\n[steering]\nstop_when_sure = 0.9", "fewer trials to earn in"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_design_or_pay_that_defeats_itself(tmp_path, text, words):
    conditions = study(tmp_path, text)
    expected = {"ttb": ExpectedPoints(103.0, [103.0]), "guess": ExpectedPoints(106.0, [106.0])}
    (warning,) = [*design_warnings(conditions), *pay_warnings(conditions[0], expected)]
    assert words in warning


def test_missed_criterion_is_idle_only_if_no_condition_has_a_criterion(tmp_path):
    folder = shutil.copytree(ROOT / "protocols" / "memory", tmp_path / "study")
    with (folder / "protocol.toml").open("a", encoding="utf-8") as file:
        file.write('[[conditions]]\nname = "memory"\n[[conditions]]\nname = "screen"\nreveal = "open"\n')
    memory, screen = load_protocol(folder)
    warning = "missed_criterion excludes nobody, because there is no criterion to miss."
    assert warning not in design_warnings([memory, screen])
    assert warning in design_warnings([screen, screen])


def test_copied_instructions_that_put_a_price_on_free_cues_are_warned_of(tmp_path):
    folder = shutil.copytree(ROOT / "protocols/cue-costs", tmp_path / "cafes")
    assert not list(design_warnings(load_protocol(folder)))
    settings = folder / "protocol.toml"
    settings.write_text(settings.read_text("utf-8").replace("cue_cost = 0.5", "cue_cost = 0"), "utf-8")
    [warning] = design_warnings(load_protocol(folder))
    assert warning.startswith("Cues are free in the condition 'low-cost', but the instructions say")
