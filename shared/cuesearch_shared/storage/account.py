"""A session's account: what was earned, each payment, and what is owed.

The booth window, the monitor and `pay` all show this one account.
"""

import re
from dataclasses import dataclass
from decimal import Decimal, localcontext
from enum import StrEnum

from cuesearch_shared.protocol.texts import Texts
from cuesearch_shared.session.earnings import EXACT_DIGITS, Earnings, format_money
from cuesearch_shared.storage.annotations import Annotation, SessionAnnotations

_AMOUNT = re.compile(r"[0-9]+([.,][0-9]+)?")  # with either decimal mark


class PayStatus(StrEnum):
    """How a session's payments compare with its earnings."""

    NOTHING_EARNED = "nothing earned"  # and no payment has been marked
    UNPAID = "unpaid"  # no payment has been marked
    PART_PAID = "part paid"
    PAID = "paid"
    OVERPAID = "overpaid"


@dataclass(frozen=True)
class Account:
    """A session's earnings, set against the payments among its `annotations`.

    `paid` is the sum of the payments. `owed` is what it falls short of the earnings by, and `overpaid` what
    it exceeds them by; neither is negative. All three are None where the protocol has no `[pay]`.
    """

    earnings: Earnings
    annotations: SessionAnnotations
    paid: Decimal | None = None
    owed: Decimal | None = None
    overpaid: Decimal | None = None

    @classmethod
    def from_earnings(cls, earnings: Earnings, annotations: SessionAnnotations) -> "Account":
        """Return the account. A payment that was marked without an amount counts as payment in full."""
        earned = earnings.pay
        if earned is None:
            return cls(earnings, annotations)
        amounts = [parse_amount(payment.text) for payment in annotations.payments]
        with localcontext(prec=EXACT_DIGITS):
            zero = earned - earned  # with as many decimals as the earnings
            paid = sum((amount for amount in amounts if amount is not None), start=zero)
            if None in amounts:
                paid = max(paid, earned)
            owed = max(zero, earned - paid)
            overpaid = max(zero, paid - earned)
        return cls(earnings, annotations, paid, owed, overpaid)

    @property
    def payments(self) -> tuple[Annotation, ...]:
        return self.annotations.payments

    @property
    def earned(self) -> Decimal | None:
        return self.earnings.pay

    @property
    def status(self) -> PayStatus:
        if not self.payments:
            return PayStatus.NOTHING_EARNED if self.earned == 0 else PayStatus.UNPAID
        if self.owed:
            return PayStatus.PART_PAID
        return PayStatus.OVERPAID if self.overpaid else PayStatus.PAID

    @property
    def is_settled(self) -> bool:
        """Whether it is marked as paid, and nothing more is owed."""
        return self.status in (PayStatus.PAID, PayStatus.OVERPAID)

    def format_amount(self, amount: Decimal | None, text: Texts | None = None) -> str:
        """Return an amount as `format_money` writes it. None gives an empty text."""
        if amount is None:
            return ""
        return format_money(amount, self.earnings.currency, text)

    def payment_text(self, amount: Decimal | None) -> str:
        """Return an amount as a payment stores it: first the number, where every release looks for it."""
        return self.format_amount(amount, Texts())


def parse_amount(text: str) -> Decimal | None:
    """Return the amount in a text such as "7,50 EUR" or "£7.50", or None if it has none."""
    match = _AMOUNT.search(text)
    return Decimal(match[0].replace(",", ".")) if match else None
