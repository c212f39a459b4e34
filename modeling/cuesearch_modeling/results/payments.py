"""Every session's account as a table: what it has earned, what has been paid, and what is owed."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from cuesearch_modeling.data.logs.log_folder import read_log_folder
from cuesearch_modeling.data.study import list_data_files
from cuesearch_modeling.results.frames import ResultRow
from cuesearch_shared.errors import CuesearchError, listed, quoted
from cuesearch_shared.files.folder_contents import scan_folder
from cuesearch_shared.ids import id_warnings, natural_sort_key
from cuesearch_shared.protocol.schema import Pay, Protocol
from cuesearch_shared.session.earnings import session_earnings
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.storage.account import Account, PayStatus, parse_amount
from cuesearch_shared.storage.annotations import SessionAnnotations, read_session_annotations
from cuesearch_shared.storage.log import SHORT_ID_LENGTH, LogOwner, logs_among
from cuesearch_shared.storage.private_table import find_panel_ids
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


class PayFiles(NamedTuple):
    """The files from which pay is worked out.

    Attributes:
        folder: the folder that was named, or that of the log that was named.
        named: that log, or every file below that folder.
        in_folder: every file below the folder. Among them are the payments and any private table.
    """

    folder: Path
    named: Sequence[Path]
    in_folder: Sequence[Path]


def list_pay_files(data: Path, notes: list[str]) -> PayFiles:
    """Search a folder, or that of a log, once. What cannot be read is added to `notes`."""
    folder, named = list_data_files(data, notes)
    return PayFiles(folder, named, named if data.is_dir() else scan_folder(folder).files)


def payments_frame(data: Path, protocol: Protocol | None = None) -> pd.DataFrame:
    """Return a row for every session, whatever its kind and ending. Points and money are exact decimals.

    The `[pay]` of `protocol` is for the logs that have none of their own.

    Columns:
        session, started_utc: The session's ID, and the time at which it began, in UTC.
        ending: How the session ended, such as `completed` or `stopped`. It is `none` while the log has no
            end.
        points: The points that count towards pay.
        drawn_trials: The numbers of the trials that were drawn for pay, if the protocol draws any.
        pay, currency: The amount that the session has earned.
        paid: 1 if the session is marked as paid and nothing more is owed, and otherwise 0.
        paid_amount, paid_total: The amount of each payment, joined by `;`, and their sum.
        owed, overpaid: What is still to be paid, and what was paid beyond `pay`.
        problem: Says if the session's logs disagree or cannot be read. `pay` is empty until one log counts.
        notes: The experimenters' notes on the session.
        panel_id: An online participant's ID at the panel, from the host's private table.
    """
    notes: list[str] = []
    files = list_pay_files(data, notes)
    if not logs_among(files.named):
        raise CuesearchError(
            "\n".join([f"Pay is worked out from session logs, and {data} has none.", *notes])
        )
    log_folder = read_log_folder(files.folder, files.named, notes)
    sessions = log_folder.sessions
    unreadable = [owner for owner in log_folder.unreadable if owner.session]
    if not (sessions or unreadable):
        raise CuesearchError("\n".join(["There is no session to pay.", *notes]))
    annotations = defaultdict(SessionAnnotations, read_session_annotations(data, notes, files.in_folder))
    supplied_rules = supplied_pay_rules(
        [session.versions[0].session for session in sessions], protocol, notes
    )

    accounts, conflict_rows = [], []
    for session in sessions:
        if session.counted is None:
            conflict_rows.append(_conflict_row(session, supplied_rules, annotations))
        else:
            account = priced_account(session.counted.session, supplied_rules, annotations)
            accounts.append(_SessionAccount(session.counted, session.versions, account))
    accounts.sort(key=lambda account: natural_sort_key(account.participant))
    rows = [
        *(account.row() for account in accounts),
        *conflict_rows,
        *(_unreadable_row(owner, annotations) for owner in unreadable),
    ]
    rows.sort(key=lambda row: (natural_sort_key(str(row["participant"])), row["started_utc"]))
    frame = pd.DataFrame(rows, columns=_COLUMNS, dtype=object).astype({"paid": int})
    panel_ids = frame["participant"].map(find_panel_ids(data, files.in_folder))
    if panel_ids.notna().any():
        frame["panel_id"] = panel_ids
    frame.attrs["notes"] = [
        *notes,
        *_notes_on_rows(rows),
        *_notes_on_accounts(accounts),
        *_notes_on_totals(accounts),
    ]
    return frame


def supplied_pay_rules(
    sessions: Sequence[Session], protocol: Protocol | None, notes: list[str]
) -> dict[str, Pay]:
    """Return the rules that `--protocol` gives to logs without any, by the name of the protocol in the logs.

    Where some of those logs are of that very protocol, the others are of another study, and get none. What
    the user should know of this is appended to `notes`.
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


def priced_account(
    session: Session, supplied_rules: Mapping[str, Pay], annotations: Mapping[str, SessionAnnotations]
) -> Account:
    """Return a session's account, priced by its protocol's rules or else by those that were supplied."""
    rules = session.protocol.pay or supplied_rules.get(session.protocol.name)
    return Account.from_earnings(session_earnings(session, rules), annotations[session.started.session])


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

    def row(self) -> ResultRow:
        account, ended = self.account, self.session.ended
        return _common_columns(self.session, account.annotations) | {
            "ending": ended.ending.value if ended else "none",
            "points": account.earnings.points,
            "pay": account.earned,
            "currency": account.earnings.currency,
            "drawn_trials": ";".join(map(str, account.earnings.drawn_trials)),
            "paid": int(account.is_settled),
            "paid_total": account.paid,
            "owed": account.owed,
            "overpaid": account.overpaid,
            "problem": self._conflict_note(),
        }

    def _conflict_note(self) -> str:
        """Return which of several versions counts, or "" if there is only one."""
        others = "; ".join(version.summary for version in self.versions if version is not self.counted)
        if not others:
            return ""
        return f"Its logs conflict. This row counts ({self.counted.summary}), and not ({others})."


def _common_columns(session: Session, annotations: SessionAnnotations) -> ResultRow:
    """Return the columns of a row that are the same whichever version of the session counts."""
    started = session.started
    return {
        "participant": started.participant,
        "kind": started.kind.value,
        "started_utc": started.started_utc,
        "session": started.session[:SHORT_ID_LENGTH],
    } | _annotation_columns(annotations)


def _annotation_columns(annotations: SessionAnnotations) -> ResultRow:
    """Return the columns of a row that follow from its payments and notes alone."""
    amounts = [parse_amount(payment.text) for payment in annotations.payments]
    return {
        "paid_amount": ";".join(payment.text for payment in annotations.payments),
        "paid_total": sum(filter(None, amounts), Decimal(0)),
        "notes": "\n".join(note.text for note in annotations.notes),
    }


def _conflict_row(
    session: SessionVersions, supplied_rules: Mapping[str, Pay], annotations: Mapping[str, SessionAnnotations]
) -> ResultRow:
    """Return the row of a session whose versions disagree. It says what each would pay."""
    accounts = [priced_account(version.session, supplied_rules, annotations) for version in session.versions]
    versions = [
        ": ".join(filter(None, [version.summary, account.earnings.formatted_pay()]))
        for version, account in zip(session.versions, accounts, strict=True)
    ]
    return _common_columns(session.versions[0].session, accounts[0].annotations) | {
        "ending": "conflict",
        "currency": accounts[0].earnings.currency,
        "paid": int(all(account.is_settled for account in accounts)),
        "problem": f"Its logs conflict ({'; '.join(versions)}). Say which counts with `cuesearch pick`.",
    }


def _unreadable_row(owner: LogOwner, annotations: Mapping[str, SessionAnnotations]) -> ResultRow:
    """Return the row of a session of which no log can be read."""
    # A file's name has only the beginning of the session's ID.
    matching = (annotations[session_id] for session_id in annotations if session_id.startswith(owner.session))
    session_annotations = next(matching, SessionAnnotations())
    return _annotation_columns(session_annotations) | {
        "participant": owner.participant or owner.participant_in_name,
        "ending": "unreadable",
        "started_utc": "",
        "session": owner.short_session,
        "paid": int(bool(session_annotations.payments)),
        "problem": "No log of it can be read. To restore one, run `cuesearch send` on its booth's folder.",
    }


def _notes_on_rows(rows: Sequence[Mapping[str, object]]) -> Iterator[str]:
    """Yield the notes on IDs that are repeated or alike, on unknown pay, and on what experimenters wrote."""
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


def _notes_on_accounts(sessions: Sequence[_SessionAccount]) -> Iterator[str]:
    """Yield a note on each account that has no price, is not final, or was not paid exactly."""
    priced = [session for session in sessions if session.account.earned is not None]
    unpriced = [session.participant for session in sessions if session.account.earned is None]
    unfinished = [session for session in priced if not session.account.earnings.is_final]
    paid_twice = [session.participant for session in sessions if session.account.annotations.paid_twice]
    if unpriced:
        whose = listed(unpriced) if priced else "these sessions"
        yield f"There was no [pay] in the protocol of {whose}. Add it, and name the protocol with --protocol."
    if unfinished:
        names = listed([session.participant for session in unfinished])
        note = f"Unfinished, so the pay is for the trials so far: {names}."
        if not all(one.session.started.online for one in unfinished):
            note += (
                " A booth that was cut off from the service may hold more. To fetch that, run "
                "`cuesearch send` on the booth's folder."
            )
        yield note
    if paid_twice:
        yield (
            f"Marked as paid in two places, so perhaps paid twice: {listed(paid_twice)}. Both marks count. "
            "If the money was handed over once, take one back in the monitor or the booth window."
        )
    for session in priced:
        account = session.account
        earned = account.format_amount(account.earned)
        paid = f"{quoted(session.participant)} was paid {account.format_amount(account.paid)} of {earned}"
        if account.status is PayStatus.PART_PAID:
            yield f"{paid}, and is still owed {account.format_amount(account.owed)}."
        elif account.status is PayStatus.OVERPAID:
            yield f"{paid}, and so is overpaid by {account.format_amount(account.overpaid)}."


def _notes_on_totals(sessions: Sequence[_SessionAccount]) -> Iterator[str]:
    """Yield a sentence for each currency, for real sessions and then for pilots.

    One person's overpayment settles nobody else's account.
    """
    by_kind_and_currency: dict[tuple[SessionKind, str], list[_SessionAccount]] = defaultdict(list)
    for kind in (SessionKind.REAL, SessionKind.PILOT):
        for one in sessions:
            if one.account.earned is not None and one.session.started.kind is kind:
                by_kind_and_currency[kind, one.account.earnings.currency].append(one)
    for (kind, _), in_currency in by_kind_and_currency.items():
        accounts = [one.account for one in in_currency]
        amounts = [(account.earned, account.paid, account.owed, account.overpaid) for account in accounts]
        earned, paid, owed, overpaid = (sum(column, Decimal(0)) for column in zip(*amounts, strict=True))
        format_amount = accounts[0].format_amount
        overpayment = f", of which {format_amount(overpaid)} is overpaid" if overpaid else ""
        yield (
            f"{kind.value.capitalize()} sessions have earned {format_amount(earned)}. "
            f"{format_amount(paid)} has been paid{overpayment}, and {format_amount(owed)} is owed."
        )
        online = [one for one in in_currency if one.session.started.online and kind is SessionKind.REAL]
        left_out = [one.account for one in online if reason_for_no_bonus(one.session)]
        if unlisted := sum((account.owed or Decimal(0) for account in left_out), Decimal(0)):
            yield (
                f"Of what is owed, {format_amount(unlisted)} is for online participants who were screened "
                "out before the task or have not finished. That includes their base pay. The list of bonuses "
                "for Prolific leaves them out, so check what the panel has paid them."
            )


def reason_for_no_bonus(session: Session) -> str:
    """Return why an online session belongs on no list of bonuses, or "" if it belongs there.

    Someone who was screened out after the task has done the work, and so belongs there.
    """
    ending = session.ended.ending if session.ended else None
    if session.lacks_consent:
        return "they did not consent"
    if session.screened_out_by:
        return "" if session.trials else "they were screened out before the task"
    return "" if ending and ending.is_complete else "they have not completed the study"
