"""What each session has earned, and whether it has been paid."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import pandas as pd

from cuesearch_modeling.data.log_folder import read_sessions
from cuesearch_modeling.data.study import files_of
from cuesearch_shared.errors import CuesearchError, listed, quoted
from cuesearch_shared.events import Kind
from cuesearch_shared.log import SHORT_ID, logs_among
from cuesearch_shared.names import natural_order
from cuesearch_shared.pay import Payment, payment
from cuesearch_shared.protocol import Pay
from cuesearch_shared.records import Remarks, read_remarks
from cuesearch_shared.session import Session


def payments_frame(data: Path, rules: Pay | None = None) -> pd.DataFrame:
    """A row for every session, whatever its kind and ending. `rules` replace those in the logs.

    Points and pay are exact decimals.

    Columns:
        session, started_utc, ending, points, drawn_trials, pay, currency: what each session earned.
        paid, paid_amount: whether it is marked as paid, and with what.
    """
    notes: list[str] = []
    folder, files = files_of(data, notes)
    if not logs_among(files):
        raise CuesearchError(
            "\n".join([f"Pay is worked out from session logs, and {data} has none.", *notes])
        )
    sessions = [log.session for log in read_sessions(folder, files, notes)]
    if not sessions:
        raise CuesearchError("\n".join(["There is no session to pay.", *notes]))
    sessions.sort(key=lambda each: (natural_order(each.started.participant), each.started.started_utc))
    remarks = read_remarks(data, notes)
    dues = [
        _Due(each, payment(each, rules), remarks.get(each.started.session, Remarks())) for each in sessions
    ]
    frame = pd.DataFrame([due.row() for due in dues])
    frame.attrs["notes"] = [*notes, *_doubts(dues), *_totals(dues)]
    return frame


@dataclass(frozen=True)
class _Due:
    session: Session
    payment: Payment
    remarks: Remarks

    @property
    def participant(self) -> str:
        return self.session.started.participant

    def row(self) -> dict[str, object]:
        started, ended, paid = self.session.started, self.session.ended, self.remarks.paid
        return {
            "participant": self.participant,
            "kind": started.kind.value,
            "ending": ended.ending.value if ended else "none",
            "points": self.payment.points,
            "pay": self.payment.pay,
            "currency": self.payment.currency,
            "paid": int(paid is not None),
            "paid_amount": paid.text if paid else "",
            "drawn_trials": ";".join(map(str, self.payment.drawn)),
            "started_utc": started.started_utc,
            "session": started.session[:SHORT_ID],
        }

    @property
    def paid_otherwise(self) -> Decimal | None:
        """What was paid, where that is not what is due. A mark has it as shown, with either decimal mark."""
        shown = self.remarks.paid.text.partition(" ")[0] if self.remarks.paid else ""
        if not re.fullmatch(r"-?[0-9]+([.,][0-9]+)?", shown) or self.payment.pay is None:
            return None
        paid = Decimal(shown.replace(",", "."))
        return None if paid == self.payment.pay else paid


def _doubts(dues: Sequence[_Due]) -> Iterator[str]:
    for name, count in Counter(due.participant for due in dues).items():
        if count > 1:
            yield f"{count} sessions have the ID {quoted(name)}. Each has a row."
    if without := [due.participant for due in dues if due.payment.pay is None]:
        whose = "these sessions" if len(without) == len(dues) else listed(without)
        yield f"There was no [pay] in the protocol of {whose}. Add it, and name the protocol with --protocol."
    if open_ := [due.participant for due in dues if due.payment.pay is not None and not due.payment.is_final]:
        yield f"Unfinished, so the pay is for the trials so far: {listed(open_)}."
    if twice := [due.participant for due in dues if due.remarks.paid_twice]:
        yield f"Marked as paid in two places, so perhaps paid twice: {listed(twice)}."
    for due in [due for due in dues if due.paid_otherwise is not None]:
        amounts = f"was paid {due.paid_otherwise}, and is due {due.payment.pay}"
        yield f"Marked as paid with another amount than is due now: {quoted(due.participant)} {amounts}."


def _totals(dues: Sequence[_Due]) -> Iterator[str]:
    amounts: dict[str, list[tuple[Decimal, bool]]] = defaultdict(list)
    for due in dues:
        if due.payment.pay is not None and due.session.started.kind is Kind.REAL:
            amounts[due.payment.currency].append((due.payment.pay, due.remarks.paid is None))
    for currency, own in amounts.items():
        total, unpaid = sum(pay for pay, _ in own), sum(pay for pay, is_open in own if is_open)
        yield f"Real sessions have earned {total} {currency}, of which {unpaid} is not marked as paid."
