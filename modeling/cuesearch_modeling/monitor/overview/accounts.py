"""A session's account as the page shows it."""

from msgspec import Struct

from cuesearch_modeling.service.service import Booth, State
from cuesearch_shared.session.earnings import payment
from cuesearch_shared.session.events import Kind
from cuesearch_shared.storage.account import Account, PayStatus, amount_in

FETCH_THE_REST = "To fetch that, open its booth window, or run `cuesearch send` on its folder."


class ShownPayment(Struct, frozen=True, omit_defaults=True):
    """One payment: the ID of its record, and where and when it was marked."""

    id: str
    by: str
    utc: str
    amount: str = ""


class ShownAccount(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An account in words. A blinded page gets no amounts, since they follow from costs and clicks.

    `owed` and `overpaid` are empty unless there is such a sum. `number` is the earnings, to sort by. There is
    a `caution` while the session is unfinished, when the earnings are those so far.
    """

    status: PayStatus
    can_be_marked: bool
    payments: tuple[ShownPayment, ...] = ()
    caution: str = ""
    earned: str = ""
    owed: str = ""
    overpaid: str = ""
    number: float | None = None


def account_of(booth: Booth) -> Account:
    return Account.of(payment(booth.session), booth.remarks)


def shown_account(booth: Booth, *, blind: bool) -> ShownAccount | None:
    """Return a session's account, or None if it pays nothing, is under way, or has no version that counts."""
    if booth.delivery.is_at_work or booth.needs_pick:
        return None
    account, is_replay = account_of(booth), booth.session.started.kind is Kind.REPLAY
    can_be_marked = not account.is_settled and not is_replay
    caution = "" if account.earnings.is_final else _caution(booth)
    if blind:
        return ShownAccount(
            status=account.status,
            # Nobody here could see that a silent session's amount is less than its booth has shown.
            can_be_marked=can_be_marked and booth.delivery is not State.SILENT,
            payments=tuple(ShownPayment(each.id, each.by, each.utc) for each in account.payments),
            caution=caution,
        )
    if account.earned is None:
        return None
    return ShownAccount(
        status=account.status,
        can_be_marked=can_be_marked,
        payments=tuple(
            ShownPayment(each.id, each.by, each.utc, account.words(amount_in(each.text)))
            for each in account.payments
        ),
        caution=caution,
        earned=account.words(account.earned),
        owed="" if account.is_settled else account.words(account.owed),
        overpaid=account.words(account.overpaid or None),
        number=float(account.earned),
    )


def _caution(booth: Booth) -> str:
    if booth.delivery is State.SILENT:
        return f"The booth may hold more of this session than has arrived here. {FETCH_THE_REST}"
    return f"If this session was resumed while the service was away, the booth holds more. {FETCH_THE_REST}"
