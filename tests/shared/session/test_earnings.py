"""From points to money: the sum, the drawn trials, and the last page."""

from collections import Counter
from decimal import Decimal

import pytest

from cuesearch_experiment.task.pages import closing_pages
from cuesearch_experiment.task.screens import Button, PickAnswer
from cuesearch_shared.errors import InputError
from cuesearch_shared.protocol.schema import Pay
from cuesearch_shared.protocol.standard_texts import untranslated_keys
from cuesearch_shared.session import events as ev
from cuesearch_shared.session.earnings import pay_for_points, round_to_cent, session_earnings
from cuesearch_shared.session.session_state import Session
from support.paths import ROOT
from support.players.session_driver import SessionDriver
from support.studies.boards import Hand
from support.studies.designs import question, study

TASK = "[task]\nshuffle_trials = false\nshuffle_sides = false\n"
PAY = '[pay]\ncurrency = "EUR"\nbase = 5\nper_point = 0.05\n'


@pytest.mark.parametrize(
    ("points", "rules", "paid"),
    [
        ("3", Pay(per_point=0.1, round_up_to=0.1), "0.30"),
        ("110", Pay(per_point=0.01, round_up_to=0.1), "1.10"),
        ("110.001", Pay(per_point=0.01, round_up_to=0.1), "1.20"),
        ("7", Pay(base=5, per_point=0.003), "5.03"),
        ("7", Pay(base=5, per_point=0.003, round_up_to=0), "5.021"),
        ("-30", Pay(base=5, per_point=0.02, round_up_to=0.5), "4.50"),
        ("-900", Pay(base=5, per_point=0.02), "0.00"),
        ("-1", Pay(per_point=0.001), "0.00"),
        ("1", Pay(per_point=1, minimum=3.2, round_up_to=0.5), "3.20"),
        ("9.1", Pay(per_point=1, maximum=9.2, round_up_to=0.5), "9.20"),
        ("123", Pay(base=500, per_point=3.5, round_up_to=100), "1000"),
        ("1", Pay(base=1e15, per_point=5e-324, round_up_to=1), "1000000000000001"),
    ],
)
def test_pay_is_rounded_up_exactly_and_then_held_between_its_bounds(points, rules, paid):
    assert str(pay_for_points(Decimal(points), rules)) == paid


def test_points_are_exact_and_leave_out_practice_and_a_trial_under_way(tmp_path):
    task = 'starting_points = 1\ncue_cost = 0.1\nreward = 0.7\npenalty = 0.2\npractice = "items.csv"\n'
    hand = Hand(
        study(tmp_path, f"{TASK}{task}[pay]\nper_point = 1\nround_up_to = 0.1\n[[blocks]]\nrepeats = 2")[0]
    )
    hand.play("rain A", "rain B", "rain sun A", "rain A", "rain")
    hand.log(ev.TimedOut())
    hand.play("rain sun")
    earned = session_earnings(hand.session)
    assert (str(earned.points), str(earned.pay), earned.is_final) == ("1.1", "1.10", False)
    hand.log(ev.SessionEnded(ending=ev.Ending.STOPPED))
    assert session_earnings(Session.from_entries(map(ev.decode, hand.lines))) == earned


def test_a_session_without_rules_has_points_and_can_be_paid_by_later_ones(tmp_path):
    session = Hand(study(tmp_path, TASK + "reward = 10\n[pay]")[0]).play("A", "B").session
    assert (
        session_earnings(session).points,
        session_earnings(session).pay,
        session_earnings(session).formatted_pay(),
    ) == (20, None, "")
    assert session_earnings(session, Pay(currency="CHF", per_point=0.5)).formatted_pay() == "10.00 CHF"


def test_drawn_trials_are_the_same_for_a_seed_and_each_is_as_likely(tmp_path):
    (protocol,) = study(
        tmp_path, f"{TASK}reward = 10\nstarting_points = 3\n{PAY}drawn_trials = 2\n[[blocks]]\nrepeats = 3"
    )
    drawn = Counter()
    for seed in range(300):
        earned = session_earnings(Hand(protocol, seed=seed).play(*"AAAAAA").session)
        assert earned.points == 3 + 10 * sum(number % 2 for number in earned.drawn_trials)
        drawn.update(earned.drawn_trials)
    assert drawn.total() == 600
    assert all(75 < drawn[number] < 125 for number in range(1, 7))
    session = Hand(protocol, seed=1).play(*"AAAAAA").session
    assert session_earnings(session).drawn_trials == (
        4,
        5,
    )  # pay that was handed out must come out the same for ever
    assert "Drawn at random for your pay:\nRound " in closing_pages(session)[-2].text
    assert session_earnings(Hand(protocol).play("A").session).drawn_trials == (1,)


@pytest.mark.parametrize(
    ("text", "page"),
    [
        ('goodbye = "Bye."', "Bye.\n\nPoints: 20\n\nYour pay: 6.00 EUR"),
        ('goodbye = "{points} make {pay}."', "20 make 6.00 EUR."),
        (
            'goodbye = "Danke."\npoints = "Punkte: {points}"\ndecimal_mark = ","',
            "Danke.\n\nPunkte: 20\n\n6,00 EUR",
        ),
    ],
)
def test_the_last_page_shows_the_pay_in_the_protocols_language(tmp_path, text, page):
    (protocol,) = study(tmp_path, f"{TASK}reward = 10\n{PAY}[text]\n{text}")
    assert closing_pages(Hand(protocol).play("A", "B").session)[-1].text == page


@pytest.mark.parametrize("text", ["", 'next = "Weiter"'])
def test_adding_pay_changes_no_version_and_asks_for_no_text(tmp_path, text):
    (before,), (after,) = (
        study(tmp_path, f"[text]\n{text}\n{pay}") for pay in ("", PAY + "drawn_trials = 1")
    )
    assert (before.version, untranslated_keys(before)) == (after.version, untranslated_keys(after))


def test_pay_that_the_instructions_promise_is_part_of_the_version(tmp_path):
    text = '[text]\ninstructions = "{base_pay} and {per_point} a point."\n'
    (one,), (other,) = (study(tmp_path, text + PAY.replace("0.05", rate)) for rate in ("0.05", "0.005"))
    assert other.text.instructions == ("5.00 EUR and 0.005 EUR a point.",)
    assert one.version != other.version


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[pay]\nminimum = 5\nmaximum = 4", "line 3, key maximum: this is below the minimum"),
        ("[pay]\nper_point = -1", "key per_point"),
        ("[pay]\nbase = inf", "key base"),
        ('[pay]\nbase = "5 €"', "Expected a number"),
        ("[pay]\nround_up = 1", "Did you mean 'round_up_to'?"),
        ('[text]\ngoodbye = "{pay}"', "{pay} has no value here"),
    ],
)
def test_rules_that_cannot_be_paid_by_are_refused(tmp_path, text, words):
    with pytest.raises(InputError) as raised:
        study(tmp_path, text)
    assert words in str(raised.value)


@pytest.mark.parametrize(("amount", "rounded"), [("2.775", "2.78"), ("2.765", "2.77"), ("2.7749", "2.77")])
def test_half_a_cent_is_rounded_up(amount, rounded):
    assert str(round_to_cent(Decimal(amount))) == rounded


@pytest.mark.parametrize(
    ("more", "paid"),
    [
        ("", "3.00"),
        ("[online]\nplaces_per_cell = 5", "3.00"),
        ('[online]\nid_parameter = "PID"', "5.00"),
        ('[online]\ncompleted = "C0DE"', "5.00"),
        ('minimum = 6\n[online]\nid_parameter = "PID"', "6.00"),
    ],
)
def test_losses_come_off_the_base_unless_a_panel_pays_it(tmp_path, more, paid):
    (protocol,) = study(tmp_path, f"{TASK}penalty = 20\n{PAY}{more}")
    assert str(session_earnings(Hand(protocol).play("B", "A").session).pay) == paid


@pytest.mark.parametrize("key", ["minimum", "maximum"])
def test_a_bound_below_the_base_that_a_panel_pays_is_refused(tmp_path, key):
    with pytest.raises(InputError, match=f"line 5, key {key}: this is below the base.*starting_points"):
        study(tmp_path, f'{PAY}{key} = 4\n[online]\nid_parameter = "PID"')


def test_starting_points_are_paid_only_to_someone_who_got_to_the_task(tmp_path):
    screening = question("q", "single", "before", 'answers = ["a", "b"]\nscreen_out = "b"')
    (protocol,) = study(tmp_path, f"{TASK}starting_points = 40\n{PAY}{screening}")
    screened_out, admitted = SessionDriver(protocol), SessionDriver(protocol)
    screened_out.press(PickAnswer(1), Button.NEXT)
    admitted.press(PickAnswer(0), Button.NEXT)
    admitted.to_board()
    assert [str(session_earnings(each.session).pay) for each in (screened_out, admitted)] == ["5.00", "7.00"]


def test_a_released_session_that_stopped_at_once_keeps_its_starting_points():
    logs = sorted((ROOT / "tests/formats/format_2").rglob("*.jsonl"))
    session = Session(ev.decode(logs[0].read_bytes().splitlines(keepends=True)[0]))
    assert session_earnings(session).points == 20
