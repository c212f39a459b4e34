"""A session's account as the page shows it."""

from msgspec import Struct

from cuesearch_modeling.service.service import ActivityState, SessionStatus
from cuesearch_shared.session.earnings import session_earnings
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.storage.account import Account, PayStatus, parse_amount

FETCH_ADVICE = "To fetch that, open its booth window, or run `cuesearch send` on its folder."


class PaymentView(Struct, frozen=True, omit_defaults=True):
    """One payment: the ID of its record, and where and when it was marked."""

    id: str
    by: str
    utc: str
    amount: str = ""


class AccountView(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An account in words. A blinded page gets no amounts, since they follow from costs and clicks.

    `owed` and `overpaid` are empty unless there is such a sum. `number` is the earnings, to sort by. There is
    a `caution` while the session is unfinished, when the earnings are those so far.
    """

    status: PayStatus
    can_be_marked: bool
    payments: tuple[PaymentView, ...] = ()
    caution: str = ""
    earned: str = ""
    owed: str = ""
    overpaid: str = ""
    number: float | None = None


def session_account(booth: SessionStatus) -> Account:
    return Account.from_earnings(session_earnings(booth.session), booth.annotations)


def account_view(booth: SessionStatus, *, blind: bool) -> AccountView | None:
    """Return a session's account, or None if it pays nothing, is under way, or has no version that counts."""
    if booth.delivery.is_at_work or booth.needs_pick:
        return None
    account, is_replay = session_account(booth), booth.session.started.kind is SessionKind.REPLAY
    can_be_marked = not account.is_settled and not is_replay
    caution = "" if account.earnings.is_final else _caution(booth)
    if blind:
        return AccountView(
            status=account.status,
            # Nobody here could see that a silent session's amount is less than its booth has shown.
            can_be_marked=can_be_marked and booth.delivery is not ActivityState.SILENT,
            payments=tuple(PaymentView(each.id, each.by, each.utc) for each in account.payments),
            caution=caution,
        )
    if account.earned is None:
        return None
    return AccountView(
        status=account.status,
        can_be_marked=can_be_marked,
        payments=tuple(
            PaymentView(each.id, each.by, each.utc, account.format_amount(parse_amount(each.text)))
            for each in account.payments
        ),
        caution=caution,
        earned=account.format_amount(account.earned),
        owed="" if account.is_settled else account.format_amount(account.owed),
        overpaid=account.format_amount(account.overpaid or None),
        number=float(account.earned),
    )


def _caution(booth: SessionStatus) -> str:
    if booth.delivery is ActivityState.SILENT:
        return f"The booth may hold more of this session than has arrived here. {FETCH_ADVICE}"
    return f"If this session was resumed while the service was away, the booth holds more. {FETCH_ADVICE}"
