"""Whoever follows the advice of `check` on pay ends with no warning."""

import pytest

from cuesearch_shared.errors import CuesearchError
from support.commands import invoke

PREFERENCES = "a_x,a_y,b_x,b_y\n1,0,0,1\n0,1,1,0\n1,1,0,1\n"
WITH_ANSWERS = "correct,a_x,a_y,b_x,b_y\nA,1,0,0,1\nB,0,1,1,0\nA,1,1,0,1\n"
PER_POINT = "base = 5\nper_point = 0.1"


@pytest.fixture
def on_pay(tmp_path):
    """Checks a protocol, and returns the warnings that follow those on its items."""

    def check(task="", pay=PER_POINT, items=PREFERENCES):
        (tmp_path / "protocol.toml").write_text(f"format = 2\n[task]\n{task}\n[pay]\n{pay}\n")
        (tmp_path / "cues.csv").write_text("cue,weight\nx,2\ny,1\n")
        (tmp_path / "items.csv").write_text(items)
        printed = invoke("check", tmp_path, "--pictures", tmp_path).stdout
        after_items = printed.rpartition("run `cuesearch recover`.")[2]
        return " ".join(line for line in after_items.splitlines() if line.startswith("Warning"))

    return check


def test_a_preference_task_is_offered_a_flat_fee_or_costly_search(on_pay):
    advice = on_pay()
    assert "reward" not in advice
    assert "For a flat fee, remove per_point under [pay]." in advice
    assert not on_pay(pay="base = 5")
    assert "set starting_points and cue_cost under [task]." in advice
    assert not on_pay(task="starting_points = 20\ncue_cost = 1")


def test_a_flat_fee_is_reached_in_one_step(on_pay):
    assert "remove per_point and remove drawn_trials and set base" in on_pay(
        pay="per_point = 1\ndrawn_trials = 1"
    )


def test_an_open_board_is_not_offered_a_cost_of_search(on_pay):
    assert on_pay(task='reveal = "open"').endswith("remove per_point under [pay].")


def test_a_reward_is_offered_where_there_are_right_answers(on_pay):
    assert "set reward under [task]." in on_pay(items=WITH_ANSWERS)
    assert not on_pay(task="reward = 1", items=WITH_ANSWERS)


@pytest.mark.parametrize(
    ("task", "advice", "followed"),
    [
        ("reward = 1", "wrong, remove reward in", ""),
        ("penalty = 1\nfeedback = false", "wrong, remove penalty in", "feedback = false"),
        (
            "reward = 1\nfeedback = true",
            "wrong, set feedback = false and remove reward in",
            "feedback = false",
        ),
    ],
)
def test_the_settings_that_need_right_answers_are_named_together(on_pay, task, advice, followed):
    with pytest.raises(CuesearchError, match=advice):
        on_pay(task, "base = 5")
    assert not on_pay(followed, "base = 5")


def test_a_flat_fee_has_no_averages(on_pay, tmp_path):
    on_pay(pay='currency = "GBP"\nbase = 1.5')
    assert "lucky" not in invoke("check", tmp_path, "--pictures", tmp_path).stdout
    invoke("simulate", tmp_path, "--people", 2, "--out", tmp_path / "logs")
    invoke("report", tmp_path / "logs", "--quick", "--out", tmp_path / "report.html")
    assert "Those analysed each earned 1.50 GBP." in (tmp_path / "report.html").read_text(encoding="utf-8")
