"""Money: whatever happens at several booths and the monitor, no payment is lost or counted twice."""

import random
from collections import defaultdict
from contextlib import ExitStack
from decimal import Decimal

import pytest
from msgspec.structs import replace

from cuesearch_experiment.desk.accounts import SessionPay
from cuesearch_experiment.desk.controller import DeskController
from cuesearch_experiment.desk.roster import SessionRoster
from cuesearch_experiment.desk.screens import DeskButton, OpenAccount
from cuesearch_experiment.network import connection, link
from cuesearch_experiment.network.connection import ServiceAddress
from cuesearch_experiment.recording.booth import Booth
from cuesearch_experiment.simulation.simulated_session import run_simulated
from cuesearch_modeling.monitor.overview.accounts import session_account
from cuesearch_modeling.results.payments import payments_frame
from cuesearch_modeling.service import store, stored_session
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.protocol.schema import Pay
from cuesearch_shared.session.earnings import Earnings
from cuesearch_shared.storage.account import Account, parse_amount
from cuesearch_shared.storage.annotations import AddPayment, SessionAnnotations, TakeBack, annotations_in
from cuesearch_shared.storage.log import read_log
from support.processes import free_port, serving

FULL = load_protocol("cue-costs")[0]
PROTOCOL = replace(
    FULL,
    blocks=(replace(FULL.blocks[-1], items=FULL.blocks[-1].items[:24], repeats=1),),
    pay=Pay(currency="EUR", base=6, per_point=0.05),
)


class Lab:
    """One participant, three booths and a monitor.

    `cash_book` is what was handed over and not taken back, by the ID of the record that each payment left.
    """

    def __init__(self, root, stack):
        self.root, self._stack, self._port = root, stack, free_port()
        self.cash_book, self.service, self.at, self.log = {}, None, "a", None
        self.restart()
        self.play("a", steps=10)
        self.session = self.log.session.started.session

    def outage(self):
        self._stack.close()
        self.service = None

    def restart(self):
        self.outage()
        self.service = self._stack.enter_context(serving(self.root / "service", blind=True, port=self._port))

    def booth(self, name, kind=Booth):
        return kind(folder=self.root / name, service=ServiceAddress(f"127.0.0.1:{self._port}"), name=name)

    def play(self, name, steps):
        left = iter(range(steps))

        class Stopping(Booth):
            def sleep(self, seconds):
                if next(left, None) is None:
                    self.stop.set()

        self.log = run_simulated(
            self.booth(name, Stopping),
            None if self.log else [PROTOCOL],
            "p1",
            "ttb",
            seed=None if self.log else 1,
        )
        self.at = name

    def resume(self, name, steps):
        """At another booth only when the service has all that the last one recorded."""
        if read_log(self.log.path).session.ended.ending.is_resumable and (self.service or name == self.at):
            self.sync(self.at)
            self.play(name, steps)

    def sync(self, name):
        roster = SessionRoster(self.booth(name), [PROTOCOL])
        roster.refresh()
        roster.catch_up()

    def desk(self):
        """The roster and the desk of the booth that has the session, with its account open."""
        roster = SessionRoster(self.booth(self.at), [PROTOCOL])
        controller = DeskController("", roster.refresh())
        controller.pay = {
            name: SessionPay.from_session(read_log(path).session)
            for name, path in controller.logs_in_view().items()
        }
        controller.press(OpenAccount(self.session))
        return roster, controller

    def at_booth(self, button):
        roster, controller = self.desk()
        if order := controller.press(button):
            self._record(self.at, roster, order.change)

    def monitor(self):
        return session_account(self.service.session_statuses()[0])

    def pay_in_monitor(self):
        if self.service and not (account := self.monitor()).is_settled:
            seen = tuple(mark.id for mark in account.payments)
            self._record("service", self.service, AddPayment(f"{account.owed} EUR", seen))

    def take_back_in_monitor(self, rng):
        if self.service and self.monitor().payments:
            self._record("service", self.service, TakeBack(rng.choice(self.monitor().payments).id))

    def _record(self, folder, place, change):
        before = self._record_ids(folder)
        place.annotate(self.session, change)
        (added,) = self._record_ids(folder) - before
        if isinstance(change, TakeBack):
            self.cash_book.pop(change.annotation_id, None)
            return
        self.cash_book[added] = Decimal(change.amount.removesuffix(" EUR"))
        with pytest.raises(CuesearchError, match="just changed"):  # a request that is repeated
            place.annotate(self.session, change)

    def _record_ids(self, folder):
        return {
            record.id for record in defaultdict(list, annotations_in(self.root / folder, []))[self.session]
        }

    def paid_according_to(self, folder):
        (row,) = payments_frame(self.root / folder).itertuples()
        assert row.pay + row.overpaid == row.paid_total + row.owed
        return row.paid_total


@pytest.fixture
def lab(tmp_path, monkeypatch):
    for module in (stored_session, store):
        monkeypatch.setattr(module, "SILENT_SECONDS", 0.0)
    with ExitStack() as stack:
        lab = Lab(tmp_path, stack)
        outage, restart = lab.outage, lab.restart

        def wait_for_service(seconds):
            for module in (connection, link):
                monkeypatch.setattr(module, "_ABSENT_SECONDS", seconds)

        # Nobody need wait for a service that the test has stopped.
        lab.outage = lambda: (outage(), wait_for_service(0.0))
        lab.restart = lambda: (restart(), wait_for_service(30.0))
        yield lab


def test_a_take_back_cancels_only_the_payment_that_its_writer_saw(lab):
    lab.pay_in_monitor()
    lab.take_back_in_monitor(random.Random(0))
    lab.at_booth(DeskButton.CONFIRM)
    lab.sync("a")
    assert [mark.by for mark in lab.monitor().payments] == ["a"]
    assert (lab.monitor().status, lab.monitor().annotations.paid_twice) == ("paid", False)


@pytest.mark.parametrize("seed", range(6))
def test_no_payment_is_lost_or_counted_twice(lab, seed):
    rng = random.Random(seed)
    steps = {
        lambda: lab.at_booth(DeskButton.CONFIRM): 5,
        lambda: lab.at_booth(DeskButton.TAKE_BACK): 2,
        lab.pay_in_monitor: 4,
        lambda: lab.take_back_in_monitor(rng): 2,
        lambda: lab.resume(rng.choice("abc"), rng.randint(5, 20)): 5,
        lambda: lab.sync(rng.choice("abc")): 3,
        lab.outage: 1,
        lab.restart: 2,
    }
    ever_paid = set()
    for step in rng.choices(list(steps), list(steps.values()), k=30):
        step()
        ever_paid |= lab.cash_book.keys()
        assert lab.paid_according_to(".") == sum(lab.cash_book.values())
    assert len(ever_paid) >= 2

    lab.restart()
    for name in [*"abc", lab.at]:
        lab.sync(name)
    total = sum(lab.cash_book.values(), Decimal("0.00"))
    assert {mark.id for mark in lab.monitor().payments} == lab.cash_book.keys()
    assert lab.paid_according_to("service") == lab.paid_according_to(lab.at) == lab.monitor().paid == total
    assert (f"{total} EUR has been paid" if total else "Nothing has been paid") in lab.desk()[1].screen.text


@pytest.mark.parametrize(
    ("currency", "shown", "stored"),
    [("£", "£1.50", "1.50 £"), ("EUR", "1.50 EUR", "1.50 EUR"), ("", "1.50", "1.50")],
)
def test_a_sign_is_shown_before_the_amount_and_stored_after_it(currency, shown, stored):
    amount = Decimal("1.50")
    account = Account(Earnings(Decimal(0), amount, currency, (), is_final=True), SessionAnnotations())
    assert (account.format_amount(amount), account.payment_text(amount)) == (shown, stored)
    assert parse_amount(shown) == parse_amount(stored) == amount
