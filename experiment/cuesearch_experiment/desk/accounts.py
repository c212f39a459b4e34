"""A session's account in the words of the booth window."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from cuesearch_experiment.desk.screens import DeskDialog, DeskMessage, MessageTone
from cuesearch_shared.protocol.texts import Texts
from cuesearch_shared.session.earnings import Earnings, session_earnings
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.storage.account import Account, PayStatus, parse_amount
from cuesearch_shared.storage.annotations import Annotation, SessionAnnotations

_MAX_PAYMENTS_LISTED = 5


@dataclass(frozen=True)
class SessionPay:
    """What a session has earned, with the wording of its protocol, which has the decimal mark."""

    earnings: Earnings
    text: Texts

    @classmethod
    def from_session(cls, session: Session) -> "SessionPay":
        return cls(session_earnings(session), session.protocol.text)


class DeskAccount:
    """An account whose amounts are written as on the participant's last page."""

    def __init__(self, participant: str, pay: SessionPay, annotations: SessionAnnotations) -> None:
        self.account = Account.from_earnings(pay.earnings, annotations)
        self._participant = participant
        self._text = pay.text

    @property
    def earned(self) -> str:
        """The earnings, such as "7.50 EUR", or nothing where the protocol has no `[pay]`."""
        return self._format_amount(self.account.earned)

    @property
    def owed(self) -> str:
        """What is still to be handed over, in the same form as `earned`."""
        return self._format_amount(self.account.owed)

    @property
    def is_empty(self) -> bool:
        """Whether nothing was earned and nothing was paid, so that there is nothing to mark or take back."""
        return self.account.status is PayStatus.NOTHING_EARNED

    def warning(self) -> DeskMessage | None:
        """Return what the session's row must say if it is overpaid, paid twice or paid in part."""
        account = self.account
        if account.status is PayStatus.OVERPAID:
            return DeskMessage(f"Overpaid by {self._format_amount(account.overpaid)}", MessageTone.BAD)
        if account.annotations.paid_twice:
            return DeskMessage("Marked as paid in two places", MessageTone.BAD)
        if account.status is PayStatus.PART_PAID:
            return DeskMessage(f"{self.owed} is still owed", MessageTone.BAD)
        return None

    def describe_balance(self) -> str:
        """Return a sentence on what has been paid, and what is owed or was too much."""
        paid = self._format_amount(self.account.paid)
        match self.account.status:
            case PayStatus.NOTHING_EARNED | PayStatus.UNPAID:
                return "Nothing has been paid."
            case PayStatus.PART_PAID:
                return f"{paid} has been paid, so {self.owed} is owed."
            case PayStatus.PAID:
                return f"{paid} has been paid, so nothing is owed."
            case PayStatus.OVERPAID:
                return (
                    f"{paid} has been paid, which is {self._format_amount(self.account.overpaid)} too much."
                )

    def dialog(self, *, service_reached: bool) -> DeskDialog:
        """Return the dialog that shows the whole account, and asks before a payment or a take-back."""
        account = self.account
        so_far = "" if account.earnings.is_final else " so far"
        lines = [f"{self._participant} has earned {self.earned}{so_far}.", self.describe_balance()]
        lines += [self._describe_payment(payment) for payment in account.payments[-_MAX_PAYMENTS_LISTED:]]
        if account.annotations.paid_twice:
            lines.append("Two places marked a payment. If the money was handed over once, take one back.")
        if not service_reached:
            lines.append("The service is not reached, so a payment that was marked elsewhere may be missing.")
        if not account.is_settled:
            lines += ["", f"Have you handed {self.owed} to {self._participant}?"]
        return DeskDialog(
            "\n".join(lines),
            yes="" if account.is_settled else f"Yes, {self.owed} is paid",
            no="Go back",
            take_back=f"Take back {self._payment_amount(account.payments[-1])}" if account.payments else "",
        )

    def _describe_payment(self, payment: Annotation) -> str:
        return f"Marked at {payment.by}, {format_local_time(payment.utc)}: {self._payment_amount(payment)}"

    def _payment_amount(self, payment: Annotation) -> str:
        """Return a payment's amount, or the words "the payment" if it was marked without one."""
        return self._format_amount(parse_amount(payment.text)) or "the payment"

    def _format_amount(self, amount: Decimal | None) -> str:
        return self.account.format_amount(amount, self._text)


def format_local_time(utc: str) -> str:
    """Return an ISO time as "02 Mar, 14:30" in this computer's zone, or nothing if it is no valid time."""
    try:
        return f"{datetime.fromisoformat(utc).astimezone():%d %b, %H:%M}"
    except (ValueError, OverflowError, OSError):
        return ""
