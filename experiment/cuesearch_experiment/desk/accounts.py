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

_MOST_PAYMENTS_LISTED = 5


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
        self._participant, self._text = participant, pay.text

    @property
    def earned(self) -> str:
        """Empty where the protocol has no `[pay]`."""
        return self._format_amount(self.account.earned)

    @property
    def owed(self) -> str:
        return self._format_amount(self.account.owed)

    def warning(self) -> DeskMessage | None:
        """Return what a row must say if the payments are not simply none or all that was earned."""
        account = self.account
        if account.status is PayStatus.OVERPAID:
            return DeskMessage(f"Overpaid by {self._format_amount(account.overpaid)}", MessageTone.BAD)
        if account.annotations.paid_twice:
            return DeskMessage("Marked as paid in two places", MessageTone.BAD)
        if account.status is PayStatus.PART_PAID:
            return DeskMessage(f"{self.owed} is still owed", MessageTone.BAD)
        return None

    def describe_balance(self) -> str:
        """Return a sentence on what has been paid, and what follows from that."""
        account, paid = self.account, self._format_amount(self.account.paid)
        if account.status is PayStatus.OVERPAID:
            return f"{paid} has been paid, which is {self._format_amount(account.overpaid)} too much."
        if account.status is PayStatus.PART_PAID:
            return f"{paid} has been paid, so {self.owed} is owed."
        return f"{paid} has been paid, so nothing is owed." if account.payments else "Nothing has been paid."

    def dialog(self, *, service_reached: bool) -> DeskDialog:
        """Return the screen that shows the whole account, and asks before a payment or a take-back."""
        account = self.account
        so_far = "" if account.earnings.is_final else " so far"
        lines = [f"{self._participant} has earned {self.earned}{so_far}.", self.describe_balance()]
        lines += map(self._payment_line, account.payments[-_MOST_PAYMENTS_LISTED:])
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

    def _payment_line(self, mark: Annotation) -> str:
        return f"Marked at {mark.by}, {format_local_time(mark.utc)}: {self._payment_amount(mark)}"

    def _payment_amount(self, mark: Annotation) -> str:
        return self._format_amount(parse_amount(mark.text)) or "the payment"

    def _format_amount(self, amount: Decimal | None) -> str:
        return self.account.format_amount(amount, self._text)


def format_local_time(utc: str) -> str:
    """Return a time such as "02 Mar, 14:30" in this computer's zone, or no words for what is no time."""
    try:
        return f"{datetime.fromisoformat(utc).astimezone():%d %b, %H:%M}"
    except (ValueError, OverflowError, OSError):
        return ""
