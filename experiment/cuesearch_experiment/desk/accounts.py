"""A session's account in the words of the booth window."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from cuesearch_experiment.desk.screens import Message, Query, Tone
from cuesearch_shared.protocol.texts import Texts
from cuesearch_shared.session.earnings import Payment, payment
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.storage.account import Account, PayStatus, amount_in
from cuesearch_shared.storage.annotations import Record, Remarks

_MOST_PAYMENTS_LISTED = 5


@dataclass(frozen=True)
class SessionPay:
    """What a session has earned, with the wording of its protocol, which has the decimal mark."""

    earnings: Payment
    text: Texts

    @classmethod
    def of(cls, session: Session) -> "SessionPay":
        return cls(payment(session), session.protocol.text)


class DeskAccount:
    """An account whose amounts are written as on the participant's last page."""

    def __init__(self, participant: str, pay: SessionPay, remarks: Remarks) -> None:
        self.account = Account.of(pay.earnings, remarks)
        self._participant, self._text = participant, pay.text

    @property
    def earned(self) -> str:
        """Empty where the protocol has no `[pay]`."""
        return self._money(self.account.earned)

    @property
    def owed(self) -> str:
        return self._money(self.account.owed)

    def warning(self) -> Message | None:
        """Return what a row must say if the payments are not simply none or all that was earned."""
        account = self.account
        if account.status is PayStatus.OVERPAID:
            return Message(f"Overpaid by {self._money(account.overpaid)}", Tone.BAD)
        if account.remarks.paid_twice:
            return Message("Marked as paid in two places", Tone.BAD)
        if account.status is PayStatus.PART_PAID:
            return Message(f"{self.owed} is still owed", Tone.BAD)
        return None

    def balance(self) -> str:
        """Return a sentence on what has been paid, and what follows from that."""
        account, paid = self.account, self._money(self.account.paid)
        if account.status is PayStatus.OVERPAID:
            return f"{paid} has been paid, which is {self._money(account.overpaid)} too much."
        if account.status is PayStatus.PART_PAID:
            return f"{paid} has been paid, so {self.owed} is owed."
        return f"{paid} has been paid, so nothing is owed." if account.payments else "Nothing has been paid."

    def query(self, *, service_reached: bool) -> Query:
        """Return the screen that shows the whole account, and asks before a payment or a take-back."""
        account = self.account
        so_far = "" if account.earnings.is_final else " so far"
        lines = [f"{self._participant} has earned {self.earned}{so_far}.", self.balance()]
        lines += map(self._payment_line, account.payments[-_MOST_PAYMENTS_LISTED:])
        if account.remarks.paid_twice:
            lines.append("Two places marked a payment. If the money was handed over once, take one back.")
        if not service_reached:
            lines.append("The service is not reached, so a payment that was marked elsewhere may be missing.")
        if not account.is_settled:
            lines += ["", f"Have you handed {self.owed} to {self._participant}?"]
        return Query(
            "\n".join(lines),
            yes="" if account.is_settled else f"Yes, {self.owed} is paid",
            no="Go back",
            take_back=f"Take back {self._amount(account.payments[-1])}" if account.payments else "",
        )

    def _payment_line(self, mark: Record) -> str:
        return f"Marked at {mark.by}, {local_time(mark.utc)}: {self._amount(mark)}"

    def _amount(self, mark: Record) -> str:
        return self._money(amount_in(mark.text)) or "the payment"

    def _money(self, amount: Decimal | None) -> str:
        return self.account.words(amount, self._text)


def local_time(utc: str) -> str:
    """Return a time such as "02 Mar, 14:30" in this computer's zone, or no words for what is no time."""
    try:
        return f"{datetime.fromisoformat(utc).astimezone():%d %b, %H:%M}"
    except (ValueError, OverflowError, OSError):
        return ""
