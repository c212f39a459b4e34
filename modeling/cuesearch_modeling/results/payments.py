"""Every session's account as a table: what it has earned, what has been paid, and what is owed."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import pandas as pd

from cuesearch_modeling.data.logs.log_folder import read_log_folder
from cuesearch_modeling.data.study import list_data_files
from cuesearch_shared.errors import CuesearchError, listed, quoted
from cuesearch_shared.ids import id_warnings, natural_sort_key
from cuesearch_shared.protocol.schema import Pay, Protocol
from cuesearch_shared.session.earnings import session_earnings
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.storage.account import Account, PayStatus, parse_amount
from cuesearch_shared.storage.annotations import SessionAnnotations, read_session_annotations
from cuesearch_shared.storage.log import SHORT_ID_LENGTH, LogOwner, logs_among
from cuesearch_shared.storage.versions import LogVersion, SessionVersions

_COLUMNS = [
    "participant",
    "kind",
    "ending",
    "points",
    "pay",
    "currency",
    "paid",
    "paid_amount",
    "drawn_trials",
    "started_utc",
    "session",
    "paid_total",
    "owed",
    "overpaid",
    "problem",
    "notes",
]


def payments_frame(data: Path, protocol: Protocol | None = None) -> pd.DataFrame:
    """Return a row for every session, whatever its kind and ending. Points and money are exact decimals.

    The `[pay]` of `protocol` is for the logs that have none of their own.

    Columns:
        session, started_utc, ending, points, drawn_trials, pay, currency: what each session earned.
        paid: 1 if it is marked as paid and nothing more is owed.
        paid_amount, paid_total: each payment, with `;` between them, and their sum.
        owed, overpaid: what is still to be handed over, or was handed over beyond `pay`.
        problem: names logs of the session that conflict or cannot be read. `pay` is empty unless one counts.
        notes: the experimenters' notes from the monitor.
    """
    notes: list[str] = []
    folder, files = list_data_files(data, notes)
    if not logs_among(files):
        raise CuesearchError(
            "\n".join([f"Pay is worked out from session logs, and {data} has none.", *notes])
        )
    found = read_log_folder(folder, files, notes)
    sessions, unreadable = found.sessions, [owner for owner in found.unreadable if owner.session]
    if not (sessions or unreadable):
        raise CuesearchError("\n".join(["There is no session to pay.", *notes]))
    remarks = defaultdict(SessionAnnotations, read_session_annotations(data, notes))
    supplied = _supplied_rules([each.versions[0].session for each in sessions], protocol, notes)
    accounts = [
        _SessionAccount(each.counted, each.versions, _account(each.counted.session, supplied, remarks))
        for each in sessions
        if each.counted
    ]
    accounts.sort(key=lambda each: natural_sort_key(each.participant))
    conflicts = [_conflict_row(each, supplied, remarks) for each in sessions if each.counted is None]
    rows = [
        *(each.row() for each in accounts),
        *conflicts,
        *(_unreadable_row(each, remarks) for each in unreadable),
    ]
    rows.sort(key=lambda row: (natural_sort_key(str(row["participant"])), row["started_utc"]))
    frame = pd.DataFrame(rows, columns=_COLUMNS, dtype=object).astype({"paid": int})
    frame.attrs["notes"] = [*notes, *_notes_on_rows(rows), *_notes_on_accounts(accounts), *_totals(accounts)]
    return frame


def _supplied_rules(
    sessions: Sequence[Session], protocol: Protocol | None, notes: list[str]
) -> dict[str, Pay]:
    """Return the rules that `--protocol` gives to logs without any, by the name of the protocol in the logs.

    Where some of those logs are of that very protocol, the others are of another study, and get none.
    """
    if protocol is None or protocol.pay is None:
        return {}
    names = sorted({session.protocol.name for session in sessions if session.protocol.pay is None})
    if protocol.name in names:
        names = [protocol.name]
    if names:
        notes.append(
            f"The [pay] of {quoted(protocol.name)} prices the logs of {listed(names)} that have none."
        )
    if any(session.protocol.pay for session in sessions):
        notes.append("Logs that have a [pay] of their own keep it, whatever --protocol says.")
    return dict.fromkeys(names, protocol.pay)


def _account(
    session: Session, supplied: Mapping[str, Pay], remarks: Mapping[str, SessionAnnotations]
) -> Account:
    rules = session.protocol.pay or supplied.get(session.protocol.name)
    return Account.from_earnings(session_earnings(session, rules), remarks[session.started.session])


@dataclass(frozen=True)
class _SessionAccount:
    """The account of the version of a session that is `counted`, among all its `versions`."""

    counted: LogVersion
    versions: Sequence[LogVersion]
    account: Account

    @property
    def session(self) -> Session:
        return self.counted.session

    @property
    def participant(self) -> str:
        return self.session.started.participant

    def row(self) -> dict[str, object]:
        account, ended = self.account, self.session.ended
        return _recorded_cells(self.session, account.annotations) | {
            "ending": ended.ending.value if ended else "none",
            "points": account.earnings.points,
            "pay": account.earned,
            "currency": account.earnings.currency,
            "drawn_trials": ";".join(map(str, account.earnings.drawn_trials)),
            "paid": int(account.is_settled),
            "paid_total": account.paid,
            "owed": account.owed,
            "overpaid": account.overpaid,
            "problem": self._settled_conflict(),
        }

    def _settled_conflict(self) -> str:
        others = "; ".join(version.summary for version in self.versions if version is not self.counted)
        return others and f"Its logs conflict. This row counts ({self.counted.summary}), and not ({others})."


def _recorded_cells(session: Session, remarks: SessionAnnotations) -> dict[str, object]:
    """Return the cells of a row that are the same whichever version of the session counts."""
    started = session.started
    return {
        "participant": started.participant,
        "kind": started.kind.value,
        "started_utc": started.started_utc,
        "session": started.session[:SHORT_ID_LENGTH],
    } | _remark_cells(remarks)


def _remark_cells(remarks: SessionAnnotations) -> dict[str, object]:
    """Return the cells of a row that follow from its payments and notes alone."""
    amounts = [parse_amount(mark.text) for mark in remarks.payments]
    return {
        "paid_amount": ";".join(mark.text for mark in remarks.payments),
        "paid_total": sum(filter(None, amounts), Decimal(0)),
        "notes": "\n".join(note.text for note in remarks.notes),
    }


def _conflict_row(
    session: SessionVersions, supplied: Mapping[str, Pay], remarks: Mapping[str, SessionAnnotations]
) -> dict[str, object]:
    """Return the row of a session whose versions disagree. It says what each would pay."""
    accounts = [_account(version.session, supplied, remarks) for version in session.versions]
    versions = [
        ": ".join(filter(None, [version.summary, account.earnings.formatted_pay()]))
        for version, account in zip(session.versions, accounts, strict=True)
    ]
    return _recorded_cells(session.versions[0].session, accounts[0].annotations) | {
        "ending": "conflict",
        "currency": accounts[0].earnings.currency,
        "paid": int(all(account.is_settled for account in accounts)),
        "problem": f"Its logs conflict ({'; '.join(versions)}). Say which counts with `cuesearch pick`.",
    }


def _unreadable_row(owner: LogOwner, remarks: Mapping[str, SessionAnnotations]) -> dict[str, object]:
    """Return the row of a session of which no log can be read."""
    its = next(
        (each for session, each in remarks.items() if session.startswith(owner.session)), SessionAnnotations()
    )
    return _remark_cells(its) | {
        "participant": owner.participant or owner.participant_in_name,
        "ending": "unreadable",
        "started_utc": "",
        "session": owner.short_session,
        "paid": int(bool(its.payments)),
        "problem": "No log of it can be read. To restore one, run `cuesearch send` on its booth's folder.",
    }


def _notes_on_rows(rows: Sequence[Mapping[str, object]]) -> Iterator[str]:
    ids = [str(row["participant"]) for row in rows]
    for name, count in Counter(ids).items():
        if count > 1:
            yield f"{count} sessions have the ID {quoted(name)}. Each has a row."
    yield from id_warnings(ids)
    for name, row in zip(ids, rows, strict=True):
        if row.get("problem") and "pay" not in row:
            yield f"The pay of {quoted(name)} is not known, and is in no total. {row['problem']}"
        if written := row.get("notes"):
            yield f"Experimenters wrote of {quoted(name)}: {written}"


def _notes_on_accounts(accounts: Sequence[_SessionAccount]) -> Iterator[str]:
    priced = [each for each in accounts if each.account.earned is not None]
    if without := [each.participant for each in accounts if each.account.earned is None]:
        whose = listed(without) if priced else "these sessions"
        yield f"There was no [pay] in the protocol of {whose}. Add it, and name the protocol with --protocol."
    if unfinished := [each.participant for each in priced if not each.account.earnings.is_final]:
        yield (
            f"Unfinished, so the pay is for the trials so far: {listed(unfinished)}. A booth that was cut "
            "off from the service may hold more. To fetch that, run `cuesearch send` on the booth's folder."
        )
    if twice := [each.participant for each in accounts if each.account.annotations.paid_twice]:
        yield (
            f"Marked as paid in two places, so perhaps paid twice: {listed(twice)}. Both marks count. If the "
            "money was handed over once, take one back in the monitor or the booth window."
        )
    for each in priced:
        account = each.account
        paid = (
            f"{quoted(each.participant)} was paid {account.paid} of {account.format_amount(account.earned)}"
        )
        if account.status is PayStatus.PART_PAID:
            yield f"{paid}, and is still owed {account.format_amount(account.owed)}."
        elif account.status is PayStatus.OVERPAID:
            yield f"{paid}, and so is overpaid by {account.format_amount(account.overpaid)}."


def _totals(accounts: Sequence[_SessionAccount]) -> Iterator[str]:
    """Yield a sentence for each currency. One person's overpayment settles nobody else's account."""
    by_currency: dict[str, list[Account]] = defaultdict(list)
    for each in accounts:
        if each.account.earned is not None and each.session.started.kind is SessionKind.REAL:
            by_currency[each.account.earnings.currency].append(each.account)
    for its in by_currency.values():
        sums = [(account.earned, account.paid, account.owed, account.overpaid) for account in its]
        earned, paid, owed, overpaid = (sum(column, Decimal(0)) for column in zip(*sums, strict=True))
        format_amount = its[0].format_amount
        too_much = f", of which {format_amount(overpaid)} is overpaid" if overpaid else ""
        yield (
            f"Real sessions have earned {format_amount(earned)}. {format_amount(paid)} has been paid{too_much}, and "
            f"{format_amount(owed)} is owed."
        )
