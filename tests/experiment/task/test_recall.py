"""Learning objects by recalling them, and choosing between their names."""

import msgspec
import pytest

from cuesearch_experiment.simulation.behaviour import behaviour_named
from cuesearch_experiment.simulation.participant import SimulatedParticipant, simulate_session
from cuesearch_experiment.task.screens import (
    Button,
    ChooseOption,
    RecallPage,
    RecallValue,
    TextPage,
)
from cuesearch_shared.errors import EventError
from cuesearch_shared.session import events as ev
from cuesearch_shared.session.session_state import Session
from support.players.controls_driver import ControlsDriver
from support.players.session_driver import SessionDriver
from support.studies.memory_study import TRUTH, memory_files


@pytest.fixture
def study(load):
    return lambda *arguments, **changes: load(**memory_files(*arguments, **changes))[0]


def recall_once(driver, wrong=()):
    """Go through one repeat, with these (object, label) wrong. Returns the names, and the next screen."""
    names = []
    while isinstance(page := driver.flow.screen, RecallPage):
        names.append(name := page.object.words)
        for row in page.rows:
            is_right = [answer.content.words == TRUTH[name][row.label.words] for answer in row.answers]
            driver.press(RecallValue(row.cue, is_right.index((name, row.label.words) not in wrong)))
        driver.press(Button.NEXT)
    return names, page


def test_learning_repeats_to_the_criterion_and_then_only_names_are_shown(study):
    driver = SessionDriver(study("criterion = 0.8"))
    driver.press(Button.NEXT, Button.NEXT)
    names, result = recall_once(driver, wrong={("Ada", "Hat"), ("Bo", "Age")})
    assert sorted(names) == ["Ada", "Bo", "Cy"]
    assert result.text.startswith("You got 4 of 6 right, and the aim is at least 5.")
    driver.press(Button.NEXT)
    assert recall_once(driver, wrong={("Cy", "Hat")})[1] == TextPage(
        "You got 5 of 6 right. The learning is over."
    )
    assert driver.to_board()[-1].endswith("Hat: cap (Validity 80%)\nAge: 20 years (Validity 60%)")
    board = driver.flow.screen.board
    assert (board.table.rows, board.facts, board.reminder) == ((), (), "")
    assert {option.words for option in board.table.options} < set(TRUTH)
    assert not any(words in msgspec.json.encode(board) for words in (b"cap", b"beret", b"years"))


def test_a_page_gives_nothing_away_until_an_answer_which_cannot_be_changed(study):
    driver = SessionDriver(study())
    page = driver.press(Button.NEXT, Button.NEXT)
    assert {answer.state for row in page.rows for answer in row.answers} == {"enabled"}
    row = next(row for row in page.rows if row.label.words == "Hat")
    right = [answer.content.words for answer in row.answers].index(TRUTH[page.object.words]["Hat"])
    wrong = RecallValue(row.cue, 1 - right)
    after = driver.press(
        RecallValue(row.cue, 7), RecallValue(9, 0), wrong, RecallValue(row.cue, right), Button.NEXT
    )
    (answered,) = [one for one in after.rows if one.message.words]
    assert (answered.answers[right].state, answered.answers[1 - right].state) == ("missed", "wrong")
    assert (after.object, len(driver.events(ev.ValueRecalled))) == (page.object, 1)


def test_learning_ends_at_its_most_and_the_final_test_has_no_feedback(study):
    driver = SessionDriver(study("criterion = 1\nmax_repeats = 2\nfinal_test = true"))
    driver.press(Button.NEXT)
    for _ in range(2):
        driver.press(Button.NEXT)
        recall_once(driver, wrong={("Ada", "Hat")})
    assert driver.session.met_criteria is False
    for _ in range(3):
        driver.to_board()
        driver.press(ChooseOption("A"))
    driver.wait()
    page = driver.press(Button.NEXT)
    row = driver.press(RecallValue(page.rows[0].cue, 0)).rows[0]
    assert (row.answers[0].state, row.answers[1].state, row.message.words) == ("chosen", "disabled", "")
    driver.flow.stop()
    assert driver.session.ended.ending is ev.Ending.STOPPED


def test_learning_comes_just_before_the_first_block_from_memory(study):
    blocks = '[[blocks]]\nname = "screen"\nreveal = "open"\n[[blocks]]\nname = "memory"'
    entries = []
    session = simulate_session(study(more=blocks), "ttb", 1, record=entries.append)
    kinds = [
        type(entry.event) for entry in entries if isinstance(entry.event, ev.ChoiceMade | ev.ValueRecalled)
    ]
    assert kinds == [ev.ChoiceMade] * 3 + [ev.ValueRecalled] * (len(kinds) - 6) + [ev.ChoiceMade] * 3
    assert [trial.recalled is not None for trial in session.trials] == [False] * 3 + [True] * 3


def test_a_session_that_is_cut_off_anywhere_resumes_to_the_same_answers(study):
    def answers(entries):
        return [entry.event for entry in entries if isinstance(entry.event, ev.ChoiceMade | ev.ValueRecalled)]

    whole = []
    simulate_session(study("final_test = true"), "ttb", 3, record=whole.append)
    for cut in range(1, len(whole)):
        entries = whole[:cut]
        session = Session.from_entries(entries)
        list(SimulatedParticipant(session, behaviour_named("ttb"), entries.append, resumed=True).play())
        assert (answers(entries), session.ended.ending) == (answers(whole), ev.Ending.COMPLETED)


@pytest.mark.parametrize(
    ("event", "message"),
    [
        (ev.TrialStarted(slot=0), "before the learning is over"),
        (ev.ValueRecalled(object="Ada", cue="hat", value=1), "recalled already"),
        (ev.ValueRecalled(object="Di", cue="hat", value=1), "no object 'Di'"),
        (ev.ValueRecalled(object="Bo", cue="age", value=21), "no object has the value 21"),
    ],
)
def test_a_log_that_breaks_the_rules_of_learning_is_refused(study, event, message):
    controller = SessionDriver(study()).flow.controller
    controller.log(ev.ValueRecalled(object="Ada", cue="hat", value=0), 1.0)
    with pytest.raises(EventError, match=message):
        controller.log(event, 2.0)


def test_the_window_takes_clicks_and_digits_and_no_widgets_overlap(study):
    def assert_apart(widgets):
        assert all(sum(one.rect.overlaps(other.rect) for other in widgets) == 1 for one in widgets)

    driver = ControlsDriver(study("max_repeats = 1", task="deadline_seconds = 9\nconfidence_slider = true"))
    assert_apart(driver.keys("enter enter"))
    driver.click(RecallValue(driver.flow.screen.rows[1].cue, 0))
    assert_apart(driver.keys("2"))
    driver.keys("enter 1 1 enter 1 1 enter")
    assert len(driver.events(ev.ValueRecalled)) == 6
    driver.to_board()
    assert_apart(driver.look())
    assert_apart(driver.keys("a"))
    assert len(driver.session.trials) == 1


GUIDE = "These values speak for an option:\n\nHat: cap (Validity 80%)\nAge: 20 years (Validity 60%)"
ON_SCREEN = '[[conditions]]\nname = "screen"\nreveal = "{}"\n[[conditions]]\nname = "memory"'


@pytest.mark.parametrize(
    "design",
    [
        ON_SCREEN.format("open"),
        ON_SCREEN.format("row"),
        '[[blocks]]\nname = "screen"\nreveal = "open"\n[[blocks]]\nname = "memory"',
    ],
)
def test_people_who_see_the_values_are_told_the_better_ones_too(study, design):
    assert SessionDriver(study(more=design)).to_board()[-1] == GUIDE


def test_a_session_that_began_without_that_page_does_not_get_it(study):
    protocol = msgspec.structs.replace(study(more=ON_SCREEN.format("open")), has_screen_guide=False)
    assert GUIDE not in SessionDriver(protocol).to_board()
