"""The screens of a session, on a clock that the test moves."""

from collections import Counter

import pytest
from msgspec.structs import replace

from cuesearch_experiment.simulation.participant import simulate_session
from cuesearch_experiment.task.randomization import first_entries
from cuesearch_experiment.task.screens import (
    BlankScreen,
    Button,
    ChooseOption,
    OpenBox,
    PickAnswer,
    RateConfidence,
    SetTypedText,
    TrialStage,
)
from cuesearch_shared.protocol.questionnaire import TypedText
from cuesearch_shared.protocol.schema import Question, Reveal, Steering, Stopping
from cuesearch_shared.protocol.texts import Texts
from cuesearch_shared.session import events as ev
from cuesearch_shared.session.board_model import BoxState
from cuesearch_shared.strategies.built_in import verdict_words
from cuesearch_shared.wire.messages import Classified
from support.classifications import classification
from support.players.session_driver import SessionDriver

THIRD_DIFFERS = [([1, 0, 1, 1], [1, 0, 0, 0])] * 3
FIXED = {"shuffle_sides": False}


def shown_points(screen):
    return float(screen.board.points.removeprefix("Points: ").replace("−", "-"))


def waiting_cues(screen):
    return [row.cue for row in screen.board.table.rows if row.cells[0].state is BoxState.WAITING]


def test_the_plan_is_seeded_and_balanced_within_each_repeat(study):
    protocol = study(10, repeats=3, practice=2)
    plans = [
        first_entries(protocol, "p", ev.SessionKind.REAL, seed)[0].event for seed in (1, 1, *range(2, 200))
    ]
    assert (plans[0].plan, plans[0].rows) == (plans[1].plan, plans[1].rows)
    assert len({started.plan for started in plans}) == 199
    assert len(Counter(started.rows for started in plans)) == 24
    plan = plans[0].plan
    assert [slot.block for slot in plan] == [0] * 2 + [1] * 30
    for start in (2, 12, 22):
        assert sorted(slot.item for slot in plan[start : start + 10]) == list(range(10))
        assert sum(slot.order == (1, 0) for slot in plan[start : start + 10]) == 5


def test_nothing_is_shuffled_where_the_protocol_says_so(study):
    board = {"shuffle_rows": False, "shuffle_trials": False, "shuffle_sides": False}
    started = first_entries(study(5, board=board), "p", ev.SessionKind.REAL, 1)[0].event
    assert started.rows == ("c0", "c1", "c2", "c3")
    assert started.plan == tuple(ev.Slot(0, item, (0, 1)) for item in range(5))


def test_consent_instructions_and_questions_come_first(study):
    question = Question(text="Q?", answers=("no", "yes"), correct="yes")
    driver = SessionDriver(
        study(text=Texts(consent="May we?", instructions=("1", "2")), questions=(question,))
    )
    assert driver.press(Button.NEXT).text == "May we?"
    assert driver.press(Button.AGREE, Button.NEXT, Button.BACK).text == "1"
    assert driver.press(Button.NEXT, Button.NEXT).notice == ""
    assert driver.press(PickAnswer(0)).notice == Texts().try_again
    assert driver.press(PickAnswer(1)) == BlankScreen()
    assert [given.answer for given in driver.session.comprehension_answers] == ["no", "yes"]


def test_a_wrong_answer_opens_the_way_back_to_the_instructions(study):
    questions = tuple(Question(text=text, answers=("no", "yes"), correct="yes") for text in ("P?", "Q?"))
    driver = SessionDriver(study(text=Texts(instructions=("1", "2")), questions=questions))
    assert driver.press(Button.NEXT, Button.NEXT, PickAnswer(1), Button.BACK).text == "Q?"
    assert driver.press(PickAnswer(0), Button.BACK).text == "2"
    assert driver.press(PickAnswer(1), Button.BACK).text == "1"
    assert SessionDriver(entries=driver.entries).flow.screen.text == "Q?"
    assert driver.press(Button.NEXT, Button.NEXT).text == "Q?"
    assert driver.press(PickAnswer(1)) == BlankScreen()
    assert (driver.session.wrong_answers, len(driver.events(ev.InstructionsRead))) == (1, 2)


def test_declining_ends_the_log_at_once(study):
    driver = SessionDriver(study(text=Texts(consent="May we?")))
    assert driver.press(Button.DECLINE).text == Texts().declined
    assert driver.session.ended.ending is ev.Ending.DECLINED
    assert driver.press(Button.FINISH) is None


def test_a_double_click_turns_one_page_and_gives_no_rating(study):
    """PsychoPy 5164: one press reached the next screen."""
    driver = SessionDriver(study(text=Texts(instructions=("1", "2", "3")), board={"confidence_levels": 3}))
    assert driver.press(Button.NEXT, Button.NEXT, after=0.15).text == "2"
    driver.to_board()
    driver.press(ChooseOption("A"), RateConfidence(1), after=0.15)
    assert driver.session.latest_trial.confidence is None


def test_blocks_open_with_their_pages(study):
    protocol, text = study(2, practice=1, rules={"reward": 3}, board=FIXED), Texts()
    second = replace(protocol.blocks[1], name="second", introduction="Now this.")
    driver = SessionDriver(replace(protocol, blocks=(*protocol.blocks, second)))
    read, progress = [], []
    for _ in range(5):
        read.append(driver.to_board())
        screen = driver.flow.screen
        progress.append((screen.board.trials_done + 1, screen.board.trial_count, shown_points(screen)))
        driver.press(ChooseOption("A"))
    assert read == [
        [*text.instructions, text.practice_start],
        [text.practice_end],
        [],
        [text.rest, "Now this."],
        [],
    ]
    assert progress == [(1, 1, 0), (1, 4, 0), (2, 4, 3), (3, 4, 6), (4, 4, 9)]
    assert driver.to_board() == [f"{text.goodbye}\n\nPoints: 12"]
    assert driver.session.ended.ending is ev.Ending.COMPLETED


@pytest.mark.parametrize(
    ("stopping", "opened", "ignored"),
    [(Stopping.FORCED, [0, 2], ["choose B", "open c3"]), (Stopping.AFTER_FIRST, [0, 2, 3], ["choose B"])],
)
def test_the_stopping_regime_is_enforced(study, stopping, opened, ignored):
    driver = SessionDriver(study(THIRD_DIFFERS, board={"stopping": stopping}))
    driver.to_board()
    driver.press(OpenBox(0), ChooseOption("B"), OpenBox(2), OpenBox(3), ChooseOption("A"))
    assert (driver.session.latest_trial.searched, driver.session.latest_trial.choice) == (opened, "A")
    assert [event.target for event in driver.events(ev.ClickIgnored)] == ignored


@pytest.mark.parametrize("stopping", Stopping)
@pytest.mark.parametrize("reveal", [Reveal.ROW, Reveal.CELL])
def test_a_pair_with_no_discriminating_cue_traps_nobody(study, stopping, reveal):
    driver = SessionDriver(
        study([([1, 0, 1, 0], [1, 0, 1, 0])], board={"stopping": stopping, "reveal": reveal})
    )
    driver.to_board()
    sides = "AB" if reveal is Reveal.CELL else [None]
    driver.press(*(OpenBox(cue, side) for cue in range(4) for side in sides), ChooseOption("B"))
    assert driver.session.latest_trial.choice == "B"


def test_an_opening_delay_holds_the_board_and_a_timeout_keeps_its_clicks(study):
    rules = {"opening_delay_seconds": 2, "deadline_seconds": 5, "cue_cost": 1, "feedback": False}
    driver = SessionDriver(study(rules=rules))
    driver.to_board()
    screen = driver.press(OpenBox(0), OpenBox(1), ChooseOption("A"))
    assert (waiting_cues(screen), shown_points(screen)) == ([0], -1)
    assert screen.board.time_left == Texts().time_left.format(seconds=4)
    assert waiting_cues(driver.wait(1)) == []
    driver.press(OpenBox(1), after=1)
    screen = driver.press(ChooseOption("A"), after=1.5)
    assert (screen.stage, waiting_cues(screen)) == (TrialStage.FEEDBACK, [1])
    trial = driver.session.latest_trial
    assert (trial.timed_out, trial.choice, trial.searched) == (True, None, [0, 1])
    assert [event.cue for event in driver.events(ev.Shown)] == [None, "c0", None]
    assert driver.wait(1) == BlankScreen()


def test_the_score_does_not_give_the_answer_away(study):
    driver = SessionDriver(study(rules={"reward": 5}, board={"confidence_levels": 3, **FIXED}))
    driver.to_board()
    screen = driver.press(ChooseOption("A"))
    assert (screen.stage, shown_points(screen)) == (TrialStage.CONFIDENCE, 0)
    screen = driver.press(RateConfidence(2))
    assert (screen.stage, shown_points(screen), driver.session.latest_trial.confidence) == (
        TrialStage.FEEDBACK,
        5,
        2,
    )

    silent = SessionDriver(study(rules={"reward": 5, "feedback": False}, board=FIXED))
    silent.to_board()
    assert silent.press(ChooseOption("A")) == BlankScreen()
    assert (shown_points(silent.wait()), silent.session.points) == (0, 5)


def test_resume_asks_for_a_rating_that_was_cut_off(study):
    driver = SessionDriver(study(board={"confidence_levels": 3}))
    driver.to_board()
    driver.press(ChooseOption("A"))
    driver.flow.stop()
    resumed = SessionDriver(entries=driver.entries)
    assert resumed.flow.screen.text == Texts().resumed
    assert resumed.press(Button.NEXT).stage is TrialStage.CONFIDENCE


def test_a_stop_after_the_last_choice_is_a_completed_session(study):
    driver = SessionDriver(study(1))
    driver.to_board()
    driver.press(ChooseOption("A"))
    driver.flow.stop()
    assert driver.session.ended.ending is ev.Ending.COMPLETED


@pytest.mark.parametrize(
    ("adaptive", "trials", "slot", "started"),
    [
        (True, 1, 2, (2, True)),
        (False, 1, 2, (1, False)),
        (True, 0, 2, (1, False)),  # late
        (True, 1, 0, (1, False)),  # already shown
        (True, 1, 4, (1, False)),  # of the next block
        (True, 1, 999, (1, False)),
        (True, 1, None, (1, False)),
    ],
)
def test_only_fresh_advice_within_the_block_is_taken(study, classified, adaptive, trials, slot, started):
    protocol = study(3, steering=Steering(adaptive_items=adaptive))
    driver = SessionDriver(replace(protocol, blocks=protocol.blocks * 2))
    driver.to_board()
    driver.press(ChooseOption("A"))
    driver.flow.controller.advice = classified(trials, next_slot=slot)
    driver.to_board()
    assert (driver.session.current_trial.slot, driver.session.current_trial.advised) == started


@pytest.mark.parametrize(
    ("verdict", "probability", "trials"),
    [
        ("take-the-best", 0.95, 4),
        ("take-the-best", 0.94, 8),
        ("undecided", 0.99, 8),
        ("none of these", 0.99, 8),
        ("switched", 0.99, 8),
        ("mixture", 0.99, 8),
        ("guessing", 0.99, 4),
    ],
)
def test_stop_when_sure_needs_the_minimum_and_a_real_verdict(study, classified, verdict, probability, trials):
    protocol = study(8, steering=Steering(stop_when_sure=0.95, minimum_trials=4, show_strategy=True))
    session = simulate_session(
        protocol, "ttb", 1, classify=lambda session: classified(len(session.trials), verdict, probability)
    )
    assert (len(session.trials), session.strategy_shown) == (trials, verdict)
    assert session.ended.ending is (ev.Ending.SURE if trials == 4 else ev.Ending.COMPLETED)
    assert (session.sure_reached is not None) == (trials == 4)


@pytest.mark.parametrize(
    ("show", "advised", "label"), [(1, 1, "take-the-best"), (1, 0, "undecided"), (0, 1, None)]
)
def test_the_participant_sees_a_strategy_only_where_the_protocol_asks(
    study, classified, show, advised, label
):
    driver = SessionDriver(study(1, steering=Steering(show_strategy=bool(show))))
    driver.to_board()
    driver.press(ChooseOption("A"))
    driver.flow.controller.advice = classified(1) if advised else None
    read = "".join(driver.to_board())
    assert [name for name, words in verdict_words().items() if words in read] == ([label] if label else [])
    assert driver.session.strategy_shown == label


@pytest.mark.parametrize("from_clicks", [True, False])
def test_a_label_that_stands_for_several_is_not_told_to_the_participant(study, from_clicks):
    result = classification({"take-the-best": 1}, same_as=("weighted additive",), from_clicks=from_clicks)
    advice = Classified(session="a" * 32, classification=result)
    protocol = study(1, steering=Steering(show_strategy=True))
    assert simulate_session(protocol, "ttb", 1, classify=lambda _: advice).strategy_shown == "undecided"


def test_a_stop_once_the_classification_is_sure_and_all_is_answered_is_complete(study, classified):
    why = TypedText(name="why", text="Why?")
    driver = SessionDriver(
        study(3, steering=Steering(stop_when_sure=0.9, minimum_trials=1), questionnaire=(why,))
    )
    driver.to_board()
    driver.press(ChooseOption("A"))
    driver.flow.controller.advice = classified(1, "take-the-best", 0.99)
    driver.wait(5)
    assert driver.wait(5).name == "why"
    driver.press(SetTypedText("Because."), Button.NEXT)
    driver.flow.stop()
    assert driver.session.ended.ending is ev.Ending.SURE
