"""The assistant's desk by mouse and keyboard, without a window."""

from dataclasses import replace
from decimal import Decimal
from itertools import combinations
from pathlib import Path

import pytest

from cuesearch_experiment.desk.accounts import SessionPay
from cuesearch_experiment.desk.controller import BeginSession, ChangePayment, CloseDesk, DeskController
from cuesearch_experiment.desk.roster import DeskOverview, FinishedSession, UnfinishedSession
from cuesearch_experiment.display.input.desk_controls import DeskControls
from cuesearch_experiment.display.text.editing import EditCommand
from cuesearch_experiment.display.text.typeface import Typeface
from cuesearch_experiment.simulation.participant import simulate_session
from cuesearch_experiment.task.screens import ChooseOption
from cuesearch_shared.protocol.schema import Pay
from cuesearch_shared.protocol.texts import Texts
from cuesearch_shared.session.earnings import Earnings
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.storage.annotations import (
    AddPayment,
    Annotation,
    AnnotationKind,
    SessionAnnotations,
    TakeBack,
)
from support.players.session_driver import SessionDriver

WHEN = "2026-03-01T09:30:00+00:00"
TYPEFACE = Typeface("")


def finished(participant, **annotations):
    return FinishedSession(
        participant=participant,
        session=f"s{participant}",
        started_utc=WHEN,
        path=Path(participant),
        annotations=SessionAnnotations(**annotations),
    )


def unfinished(participant, *, here=True, running=False):
    return UnfinishedSession(
        participant=participant,
        session=f"s{participant}",
        booth="Room 2",
        started_utc=WHEN,
        kind=SessionKind.REAL,
        is_here=here,
        is_running=running,
        path=Path(participant) if here else None,
        annotations=SessionAnnotations(),
    )


def earned(amount, **text):
    return SessionPay(Earnings(Decimal(0), Decimal(amount), "EUR", (), is_final=True), Texts(**text))


def marked(amount, name="a", **more):
    return Annotation(
        id=name,
        session="s1",
        participant="1",
        what=AnnotationKind.PAID,
        text=amount,
        by="monitor",
        utc=WHEN,
        step=1,
        **more,
    )


class Desk:
    def __init__(self, size=(1024, 768), **overview):
        usual = {
            "service_reached": True,
            "connection_problem": "",
            "next_id": "002",
            "next_pilot_id": "pilot-1",
        }
        empty = {"ids": frozenset(), "resumable": (), "finished": (), "undelivered": 0, "notices": ()}
        self.now, self.controller = 0.0, DeskController("study", DeskOverview(**usual | empty | overview))
        self.controls = DeskControls(self.controller, lambda: self.now, size, TYPEFACE)
        self.draw()

    def draw(self, seconds=0.5):
        self.now += seconds
        self.controls.widgets = self.controls.next_widgets() or self.controls.widgets
        return self.controls.widgets

    def words(self):
        return " | ".join(widget.typed.text if widget.typed else widget.text for widget in self.draw())

    def request(self):
        request, self.controls.request = self.controls.request, None
        return request

    def click(self, label, after=0.5):
        box = next(widget.rect for widget in self.draw(after) if widget.text == label)
        self.controls.click(box.left + 5, box.top + 5)
        return self.request()

    def keys(self, names):
        for name in names.split():
            self.draw()
            self.controls.press_key(name)
        return self.request()


def test_the_id_on_offer_follows_the_lab_until_one_is_typed():
    desk = Desk()
    desk.controller.overview = replace(desk.controller.overview, next_id="003")
    assert desk.keys("enter") == BeginSession("003")
    desk.controls.type_text("Zoë 7x")
    desk.controls.edit(EditCommand.BACKSPACE)
    desk.controller.overview = replace(desk.controller.overview, next_id="004")
    assert desk.keys("enter") == BeginSession("Zoë 7")
    desk.controls.escape()
    desk.click("Pilot session")
    assert desk.click("Start session") == BeginSession("pilot-1", pilot=True)


@pytest.mark.parametrize(
    ("typed", "why"), [(" 001", "001 has been used"), (" ", "Type an ID"), ("a\u200b", "visible")]
)
def test_an_id_that_cannot_be_used_starts_nothing(typed, why):
    desk = Desk(ids=frozenset(["001"]))
    desk.controls.type_text(typed)
    assert (desk.keys("enter"), desk.click("Start session")) == (None, None)
    assert why in desk.words()


def test_a_look_alike_id_is_asked_about():
    desk = Desk(ids=frozenset(["P01"]))
    desk.controls.type_text("p01")
    assert desk.keys("enter") is None
    assert "There is already 'P01'" in desk.words()
    assert desk.click("Go back") is None
    assert desk.keys("enter enter") == BeginSession("p01")


def test_without_the_service_a_session_starts_with_a_warning():
    desk = Desk(service_reached=False, connection_problem="The key is wrong.")
    assert all(words in desk.words() for words in ("not reached", "The key is wrong.", "no other booth has"))
    assert desk.keys("enter") == BeginSession("002")


def test_any_session_is_reached_by_keys_or_by_its_id_but_none_that_is_running():
    sessions = (unfinished("busy", here=False, running=True), *(unfinished(str(n)) for n in range(1, 9)))
    desk = Desk(resumable=sessions)
    assert "busy" not in desk.words()
    assert desk.keys("down enter down enter") == BeginSession("4", session="s4")
    desk = Desk(resumable=sessions)
    desk.controls.type_text("7")
    assert desk.click("Resume") == BeginSession("7", session="s7")
    assert desk.keys("up right right enter") == CloseDesk()


def test_a_session_that_went_on_elsewhere_meanwhile_is_not_resumed():
    desk = Desk(resumable=(unfinished("1", here=False),))
    desk.controller.overview = replace(desk.controller.overview, resumable=())
    box = next(widget.rect for widget in desk.controls.widgets if widget.text == "Resume")
    desk.controls.click(box.left + 5, box.top + 5)
    assert (desk.request(), "just gone on" in desk.words()) == (None, True)


def test_a_payment_is_marked_only_once_whom_and_how_much_are_confirmed():
    desk = Desk(finished=(finished("1"),))
    desk.controller.pay["s1"] = earned("7.50")
    assert desk.click("Mark as paid") is None
    assert desk.click("Yes, 7.50 EUR is paid", after=0.1) is None  # the second of a double click
    assert "Have you handed 7.50 EUR to 1?" in desk.words()
    assert desk.click("Go back") is None
    desk.click("Mark as paid")
    assert desk.keys("enter") == ChangePayment("s1", AddPayment("7.50 EUR"))


def test_someone_who_earned_nothing_is_not_offered_a_payment():
    desk = Desk(finished=(finished("1"),))
    desk.controller.pay["s1"] = earned("0.00")
    assert ("0.00 EUR" in desk.words(), "paid" in desk.words().lower()) == (True, False)


def test_a_payment_is_taken_back_by_its_own_button_and_never_by_enter():
    desk = Desk(finished=(finished("1", payments=(marked("7.50 EUR"),)),))
    desk.controller.pay["s1"] = earned("7.50")
    assert (desk.click("Paid"), desk.keys("enter")) == (None, None)
    assert desk.click("Take back 7.50 EUR") == ChangePayment("s1", TakeBack("a"))


def test_someone_who_was_paid_and_then_went_on_is_paid_the_rest():
    desk = Desk(finished=(finished("1", payments=(marked("6.00 EUR"),)),))
    desk.controller.pay["s1"] = earned("14.00", decimal_mark=",")
    assert "8,00 EUR is still owed" in desk.words()
    desk.click("Mark as paid")
    assert desk.click("Yes, 8,00 EUR is paid") == ChangePayment(
        "s1", AddPayment("8.00 EUR", seen_payment_ids=("a",))
    )


@pytest.mark.parametrize(
    ("follows", "pay", "words"),
    [(("a",), "11.00", "Overpaid by 1.00 EUR"), ((), "14.00", "Marked as paid in two places")],
)
def test_a_row_names_an_overpayment_and_marks_that_may_be_of_one_payment(follows, pay, words):
    payments = (marked("6.00 EUR"), marked("6,00 EUR", "b", follows=follows))
    desk = Desk(finished=(finished("1", payments=payments),))
    desk.controller.pay["s1"] = earned(pay)
    assert words in desk.words()


def test_the_news_of_a_finished_session_says_what_is_left_to_pay(study):
    session = simulate_session(study(pay=Pay(currency="EUR", base=14)), "ttb", 1, participant="1")
    desk = Desk(
        finished=(replace(finished("1", payments=(marked("6 EUR"),)), session=session.started.session),)
    )
    desk.controller.show_session_end(session, attended=True)
    assert "Pay: 14.00 EUR in all. 6.00 EUR has been paid, so 8.00 EUR is owed." in desk.words()


def test_the_news_of_a_finished_session_takes_in_a_payment_that_arrives_after_it(study):
    session = simulate_session(study(pay=Pay(currency="EUR", base=14)), "ttb", 1, participant="1")
    entry = replace(finished("1"), session=session.started.session)
    desk = Desk(finished=(entry,))
    desk.controller.show_session_end(session, attended=True)
    assert "1 has finished. Pay: 14.00 EUR |" in desk.words()
    entry = replace(entry, annotations=SessionAnnotations(payments=(marked("6 EUR"),)))
    desk.controller.overview = replace(desk.controller.overview, finished=(entry,))
    assert "Pay: 14.00 EUR in all. 6.00 EUR has been paid, so 8.00 EUR is owed." in desk.words()


def test_what_other_booths_do_moves_none_of_this_booths_buttons():
    desk = Desk(resumable=(unfinished("1"), unfinished("2")))
    (_, box) = [widget.rect for widget in desk.draw() if widget.text == "Resume"]
    newer = (unfinished("4", here=False), unfinished("3", here=False))
    desk.controller.overview = replace(desk.controller.overview, resumable=(*newer, unfinished("2")))
    assert "no longer at this booth" in desk.words()
    desk.controls.click(box.left + 5, box.top + 5)
    assert desk.request() == BeginSession("2", session="s2")


def test_a_session_that_turns_out_to_be_finished_while_the_window_is_open_can_be_paid():
    desk = Desk(resumable=(unfinished("1"),))
    desk.controller.overview = replace(desk.controller.overview, resumable=(), finished=(finished("1"),))
    desk.controller.pay["s1"] = earned("14.00")
    desk.click("Mark as paid")
    assert desk.click("Yes, 14.00 EUR is paid") == ChangePayment("s1", AddPayment("14.00 EUR"))


def test_a_participant_who_is_left_alone_sees_only_their_last_page_and_can_do_nothing(study):
    driver = SessionDriver(study(1, condition="secret", pay=Pay(currency="EUR", base=5)))
    driver.to_board()
    driver.press(ChooseOption("A"))
    driver.to_board()
    desk = Desk(finished=tuple(map(finished, ["someone else", *"12345", "p"])))
    desk.click("Pilot session")
    desk.controller.show_session_end(driver.session, attended=False)
    desk.draw()
    desk.controls.escape()
    desk.controls.ask_to_close()
    assert desk.keys("enter tab enter space") is None
    assert ("Your pay: 5.00 EUR" in desk.words(), "someone else" in desk.words()) == (True, False)
    desk.controls.shift_escape()
    assert "p has finished. Pay: 5.00 EUR" in desk.words()
    assert "| p |" in desk.words()
    assert "secret" not in desk.words()
    assert desk.keys("enter") == BeginSession("002", pilot=False)


@pytest.mark.parametrize(
    ("how", "words"),
    [
        ({}, "stopped early"),
        ({"failure": "No room."}, "p: No room."),
        ({"transferred_to": "Room 2"}, "on at Room 2"),
    ],
)
def test_the_desk_says_why_a_session_ended_early_and_the_participant_is_not_told(study, how, words):
    driver, desk = SessionDriver(study()), Desk()
    driver.flow.stop()
    desk.controller.show_session_end(driver.session, **how, attended=False)
    assert ("Please call the experimenter" in desk.words(), words in desk.words()) == (True, False)
    desk.controller.show_session_end(driver.session, **how, attended=True)
    desk.controller.show_notes(["The log was restored."])
    desk.controls.shift_escape()
    assert words in desk.words().partition("The log was restored.")[0] != desk.words()


@pytest.mark.parametrize("size", [(1024, 768), (1280, 800), (1200, 1920)])
def test_a_full_desk_fits_and_stays_legible(size):
    names = [f"{n} {'long-name-' * 6}" for n in range(9)]
    notices = tuple(f"Notice {n}. " + "It goes on and on. " * 9 for n in range(9))
    desk = Desk(
        size,
        resumable=tuple(map(unfinished, names)),
        finished=tuple(map(finished, "123456")),
        notices=notices,
    )
    desk.controller.pay = dict.fromkeys(desk.controller.logs_in_view(), earned("12000.50"))
    desk.controller.show_failure("Something went wrong in a folder with a long name. " * 5)
    widgets = desk.draw()
    boxes = [widget.rect for widget in widgets]
    assert all(x >= 0 and y >= 0 and x + w <= size[0] and y + h <= size[1] for x, y, w, h in boxes)
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert (
        min(
            TYPEFACE.fitting_size(widget.text, widget.font_size, *widget.text_area, widget.style.bold)
            for widget in widgets
            if widget.text
        )
        >= 10
    )
