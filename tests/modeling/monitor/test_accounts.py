"""Marking payments in the monitor, in a browser."""

import re

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from cuesearch_modeling.monitor.overview.accounts import account_view
from cuesearch_shared.protocol.schema import Pay
from cuesearch_shared.storage.annotations import AddPayment, read_session_annotations
from support.studies.monitor_studies import cells, row, store, watching


def paying(amount):
    return replace(cells()[0], pay=Pay(currency="EUR", base=amount))


def payments(folder):
    """The amounts that are stored, by participant."""
    paid_sessions = [
        annotations for annotations in read_session_annotations(folder, []).values() if annotations.payments
    ]
    return {
        annotations.payments[0].participant: [mark.text for mark in annotations.payments]
        for annotations in paid_sessions
    }


@pytest.mark.parametrize("selector", [".card", "#sessions tr"])
def test_the_button_under_the_pointer_stays_while_booths_start(page, booth, tmp_path, selector):
    for number in range(2, 9):
        store(tmp_path, f"p{number}", protocol=paying(number))
    with watching(page, tmp_path) as service:
        expect(page.locator(".tally")).to_contain_text("n = 7")
        button = page.locator(f"{selector}:has(.who:has-text('p3'))").get_by_text("Mark as paid")
        button.hover()
        box = button.bounding_box()
        for name in ("p1", "p2", *(f"a longer name {number}" for number in range(8))):  # one is a clash
            booth(service.port, name, "ttb", cells()[0])
        expect(page.locator("#found")).to_have_text("17 sessions")
        assert button.bounding_box() == pytest.approx(box, abs=1)
        page.mouse.down()
        page.mouse.up()
        expect(page.locator("#question h2")).to_contain_text(re.compile("handed 3.00 EUR to .p3"))
        assert payments(tmp_path) == {}
        page.click("text=Yes, 3.00 EUR is paid")
        expect(page.locator("#sessions tr:has-text('✓ paid') .who")).to_have_text("p3")
        expect(page.locator("#cards")).to_have_class("medium")
    assert payments(tmp_path) == {"p3": ["3.00 EUR"]}


def test_the_rest_is_owed_and_marked_and_each_payment_is_taken_back_alone(page, tmp_path):
    session = store(tmp_path, "p1", protocol=paying(14))
    account = row(page, session).locator(".pay")
    with watching(page, tmp_path) as service:
        service.annotate(session.started.session, AddPayment("6,00 EUR"))
        page.fill("#search", "unpaid")
        expect(account).to_have_text("14.00 EUR✓ 6.00 EUR paid8.00 EUR owedMark as paid")
        page.fill("#search", "")
        account.get_by_text("Mark as paid").dblclick()
        page.click("text=Yes, 8.00 EUR is paid")
        expect(account).to_have_text("14.00 EUR✓ 6.00 EUR paid✓ 8.00 EUR paid")
        account.get_by_text("6.00 EUR paid").click()
        page.click("#question >> text=Cancel")
        account.get_by_text("6.00 EUR paid").click()
        page.click("#question >> text=Take it back")
        expect(account).to_contain_text("6.00 EUR owed")
    assert payments(tmp_path) == {"p1": ["8.00 EUR"]}


def test_a_payment_that_was_marked_elsewhere_while_the_question_was_open_is_not_doubled(page, tmp_path):
    session = store(tmp_path, "p1", protocol=paying(6))
    with watching(page, tmp_path) as service:
        row(page, session).get_by_text("Mark as paid").click()
        service.annotate(session.started.session, AddPayment("6.00 EUR"))
        page.click("text=Yes, 6.00 EUR is paid")
        expect(page.locator("#refused")).to_contain_text("have just changed")
    assert payments(tmp_path) == {"p1": ["6.00 EUR"]}


def test_a_silent_session_says_that_its_booth_may_hold_more_and_how_to_fetch_that(page, tmp_path):
    session, how = store(tmp_path, "p1", trials=1, killed=True), re.compile("may hold more.*cuesearch send")
    with watching(page, tmp_path):
        expect(page.locator("#alarms")).to_contain_text(how)
        expect(row(page, session)).to_contain_text("the booth may hold more")
        row(page, session).get_by_text("Mark as paid").click()
        expect(page.locator("#question")).to_contain_text(how)


def test_a_blinded_page_says_that_more_is_owed_and_marks_no_silent_session(page, tmp_path):
    session = store(tmp_path, "p1", protocol=paying(14))
    store(tmp_path, "p2", trials=1, killed=True)
    with watching(page, tmp_path, blind=True) as service:
        service.annotate(session.started.session, AddPayment("6.00 EUR"))
        expect(page.locator("#sessions .pay")).to_have_text(
            ["the booth may hold more", "✓ paidmore owedMark as paid"]
        )
        page.click("#sessions >> text=Mark as paid")
        page.click("text=Yes, it is paid")
        expect(page.locator("#sessions .pay").last).to_have_text("✓ paid✓ paid")
    assert payments(tmp_path) == {"p1": ["6.00 EUR", "8.00 EUR"]}


def test_someone_who_earned_nothing_is_not_offered_a_payment_nor_found_as_unpaid(page, tmp_path):
    nothing, _ = store(tmp_path, "p1", protocol=paying(0)), store(tmp_path, "p2", protocol=paying(3))
    with watching(page, tmp_path) as service:
        expect(row(page, nothing).locator(".pay")).to_have_text("0.00 EUR")
        page.fill("#search", "unpaid")
        expect(page.locator("#sessions tr .who")).to_have_text(["p2"])
        blinded = [account_view(status, blind=True) for status in service.session_statuses()]
    assert blinded[0] == blinded[1]
