"""A session's account, which is its earnings and payments, as the page shows it."""

from msgspec import Struct

from cuesearch_modeling.service.service import ActivityState, SessionStatus
from cuesearch_shared.session.earnings import session_earnings
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.storage.account import Account, PayStatus, parse_amount

FETCH_ADVICE = "To fetch that, open its booth window, or run `cuesearch send` on its folder."


class PaymentView(Struct, frozen=True, omit_defaults=True):
    """One payment, as it is sent to the page.

    Attributes:
        id: the ID of its annotation, by which it can be taken back.
        by: where it was marked as paid.
        utc: when it was marked.
        amount: with its currency. It is empty for a blinded page.
    """

    id: str
    by: str
    utc: str
    amount: str = ""


class AccountView(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An account in words, as it is sent to the page.

    A blinded page gets no amounts, since they follow from costs and clicks.

    Attributes:
        can_be_marked: whether the page offers to mark a payment.
        caution: a warning while the session is unfinished, when the earnings are only those so far.
        owed, overpaid: empty unless there is such a sum.
        number: the earnings as a number, to sort by.
    """

    status: PayStatus
    can_be_marked: bool
    payments: tuple[PaymentView, ...] = ()
    caution: str = ""
    earned: str = ""
    owed: str = ""
    overpaid: str = ""
    number: float | None = None


def session_account(status: SessionStatus) -> Account:
    return Account.from_earnings(session_earnings(status.session), status.annotations)


def account_view(status: SessionStatus, *, blind: bool) -> AccountView | None:
    """Return a session's account, or None if it pays nothing, is under way, or has no version that counts."""
    if status.delivery.is_at_work or status.needs_pick:
        return None
    account = session_account(status)
    is_replay = status.session.started.kind is SessionKind.REPLAY
    pay_status = account.status
    if blind and pay_status is PayStatus.NOTHING_EARNED and not status.session.lacks_consent:
        pay_status = PayStatus.UNPAID  # zero is an amount too
    can_be_marked = pay_status in (PayStatus.UNPAID, PayStatus.PART_PAID) and not is_replay
    caution = "" if account.earnings.is_final else _unfinished_caution(status)
    if blind:
        return AccountView(
            status=pay_status,
            # Nobody at a blinded page could see that a silent session's amount is less than its booth showed.
            can_be_marked=can_be_marked and status.delivery is not ActivityState.SILENT,
            payments=tuple(PaymentView(payment.id, payment.by, payment.utc) for payment in account.payments),
            caution=caution,
        )
    if account.earned is None:
        return None
    payments = tuple(
        PaymentView(payment.id, payment.by, payment.utc, account.format_amount(parse_amount(payment.text)))
        for payment in account.payments
    )
    return AccountView(
        status=pay_status,
        can_be_marked=can_be_marked,
        payments=payments,
        caution=caution,
        earned=account.format_amount(account.earned),
        owed="" if account.is_settled else account.format_amount(account.owed),
        overpaid=account.format_amount(account.overpaid) if account.overpaid else "",
        number=float(account.earned),
    )


def _unfinished_caution(status: SessionStatus) -> str:
    """Return the warning that an unfinished session may have earned more than the service knows of."""
    if status.delivery is ActivityState.SILENT:
        return f"The booth may hold more of this session than has arrived here. {FETCH_ADVICE}"
    return f"If this session was resumed while the service was away, the booth holds more. {FETCH_ADVICE}"
