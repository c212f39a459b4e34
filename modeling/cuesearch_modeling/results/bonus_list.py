"""The list from which Prolific pays bonuses, and marking such a list as paid.

Prolific reads lines of `participant_id,amount` without a header, and pays a line as often as it is given.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Decimal
from itertools import product
from pathlib import Path

from cuesearch_modeling.data.logs.log_folder import read_log_folder
from cuesearch_modeling.results.payments import (
    PayFiles,
    list_pay_files,
    priced_account,
    reason_for_no_bonus,
    supplied_pay_rules,
)
from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError, InputError, Problem, listed, quoted
from cuesearch_shared.files.decoding import read_text
from cuesearch_shared.files.folder_contents import scan_folder
from cuesearch_shared.protocol.schema import Protocol
from cuesearch_shared.session.earnings import exact_decimal, with_money_decimals
from cuesearch_shared.session.events import SessionKind, SessionStarted
from cuesearch_shared.storage import log
from cuesearch_shared.storage.account import Account
from cuesearch_shared.storage.annotations import (
    AddPayment,
    Annotation,
    SessionAnnotations,
    annotation_path,
    new_annotation,
    read_annotations,
    write_annotation,
)
from cuesearch_shared.storage.default_folders import HOST_FOLDER, SERVICE_FOLDER
from cuesearch_shared.storage.private_table import PRIVATE_TABLE, find_panel_ids, nearby_host_folders
from cuesearch_shared.storage.transfers import home_folder
from cuesearch_shared.storage.withdrawals import has_withdrawn
from cuesearch_shared.tables.csv_rows import csv_rows
from cuesearch_shared.tables.numbers import parse_number

_CENT = Decimal("0.01")
_PROLIFIC_CURRENCIES = {"gbp", "£", "usd", "$", "us$"}
_AUTHOR = "bonus list"


@dataclass(frozen=True)
class Bonus:
    """The account of an online participant who has done the task. Everyone gets the `base` of the pay."""

    panel_id: str
    started: SessionStarted
    account: Account
    base: Decimal
    annotations: Sequence[Annotation]
    is_screened_out: bool

    def amount(self, *, with_base: bool) -> Decimal:
        """Return what is owed, rounded up to a cent."""
        owed = (self.account.owed or Decimal(0)) - (0 if with_base else self.base)
        return max(owed, Decimal(0)).quantize(_CENT, ROUND_CEILING)

    def is_settled_by(self, amount: Decimal) -> bool:
        """Return whether an amount is what is owed, with or without the base."""
        return amount in (self.amount(with_base=True), self.amount(with_base=False))

    @property
    def gets_only_the_base(self) -> bool:
        """Whether they completed the study with no more than its base, and have no payment marked yet."""
        has_no_bonus = self.base > 0 and not self.amount(with_base=False)
        return has_no_bonus and not self.is_screened_out and not self.account.payments


def bonus_lines(
    data: Path, protocol: Protocol | None, notes: list[str], *, with_base: bool | None
) -> list[str]:
    """Return a line for each real online participant who has done the task and is owed something.

    `protocol` prices the logs that have no `[pay]`. What the researcher should know is added to `notes`.
    `with_base` may be None only if there is no base, since nothing here shows whether Prolific pays that.
    """
    files = list_pay_files(data, notes)
    bonuses = _read_bonuses(data, files, _files_with_neighbours(files), protocol, notes)
    if with_base is None:
        _refuse_any_base(bonuses)
        with_base = True
    owed = [bonus for bonus in bonuses if bonus.amount(with_base=with_base)]
    base_only = [] if with_base else [bonus.panel_id for bonus in bonuses if bonus.gets_only_the_base]
    if base_only:
        how_to_mark = "`cuesearch pay --mark-paid` marks them too" if owed else "Mark them in the monitor"
        notes.append(
            "Left out, because they earned no more than the base, which Prolific pays in full: "
            f"{listed(base_only)}. {how_to_mark}."
        )
    if settled_count := len(bonuses) - len(owed) - len(base_only):
        notes.append(f"Left out, because they are marked as paid or are owed nothing: {settled_count}.")
    if not owed:
        notes.append("Nobody is owed a bonus.")
        return []
    if screened_out := [bonus.panel_id for bonus in owed if bonus.is_screened_out]:
        notes.append(
            f"On the list, although they were screened out after doing the task: {', '.join(screened_out)}. "
            "Check that Prolific has paid them the study's reward. Delete the line of anyone who is to get "
            "no bonus."
        )
    account = owed[0].account
    currency = account.earnings.currency
    if currency.casefold() not in _PROLIFIC_CURRENCIES:
        notes.append(
            f"The protocol's currency is {quoted(currency)}. Prolific takes these numbers as whole pounds or "
            "dollars, whichever the study is paid in."
        )
    total = sum((bonus.amount(with_base=with_base) for bonus in owed), Decimal(0))
    notes.append(
        f"The list pays {account.format_amount(total)} to {len(owed)} of the participants. Once it is paid, "
        "give its file to `cuesearch pay --mark-paid`, or the next list will have them again."
    )
    return [f"{bonus.panel_id},{bonus.amount(with_base=with_base)}" for bonus in owed]


def _refuse_any_base(bonuses: Sequence[Bonus]) -> None:
    """Ask who pays the base, if anyone who is owed money has one."""
    for bonus in bonuses:
        if bonus.base and bonus.account.owed:
            raise CuesearchError(
                f"The pay includes a base of {bonus.account.format_amount(bonus.base)}. Is "
                "that the reward that Prolific itself pays for the study?\n"
                "If it is, add --without-base, so that nobody gets it twice.\n"
                "If it comes on top of that reward, add --with-base."
            )


def mark_list_paid(data: Path, protocol: Protocol | None, list_path: Path) -> int:
    """Mark everyone on a bonus list as paid, and return how many were not marked already.

    A line for all that is owed settles the account, with or without the base, which Prolific then has paid.
    Someone who has withdrawn since is passed over. Any other line is refused, and nothing is marked.

    If the list leaves out the base, Prolific has also paid it to those who earned no bonus and so have no
    line. They are marked as having been paid the base.
    """
    rows = list(_list_rows(list_path))
    files = list_pay_files(data, [])
    all_files = _files_with_neighbours(files)
    bonuses = {one.panel_id.casefold(): one for one in _read_bonuses(data, files, all_files, protocol, [])}
    on_list: dict[str, Bonus] = {}
    hosts = nearby_host_folders(data, files.in_folder)
    problems = []
    leaves_out_base = False
    for row, panel_id, amount in rows:
        bonus = bonuses.get(panel_id.casefold())
        if bonus is None and any(has_withdrawn(host, panel_id.casefold()) for host in hosts):
            continue  # their account went with their logs
        if bonus is None:
            problems.append(Problem(list_path, f"{quoted(panel_id)} has no complete session here", row))
        elif bonus.panel_id in on_list:
            problems.append(Problem(list_path, f"{quoted(panel_id)} is on the list twice", row))
        elif bonus.account.owed and not bonus.is_settled_by(amount):
            owed = bonus.account.format_amount(bonus.account.owed)
            problems.append(Problem(list_path, f"{quoted(panel_id)} is owed {owed}, and not {amount}", row))
        else:
            on_list[bonus.panel_id] = bonus
            leaves_out_base |= amount < bonus.amount(with_base=True)
    if problems:
        raise InputError(*problems)

    folders_by_session = defaultdict(set)
    for path in log.logs_among(all_files):
        folders_by_session[log.read_owner(path).session].add(home_folder(path))
    # These come first, since a line no longer shows that it leaves out the base once it is marked.
    unlisted = [bonus for bonus in bonuses.values() if leaves_out_base and bonus.panel_id not in on_list]
    payments = [(bonus, bonus.base if bonus.gets_only_the_base else None) for bonus in unlisted]
    payments += [(bonus, bonus.account.owed) for bonus in on_list.values()]
    for bonus, paid in payments:
        _store_payment(bonus, paid, folders_by_session[bonus.started.session])
    return sum(bool(paid) for _, paid in payments)


def _store_payment(bonus: Bonus, amount: Decimal | None, folders: Collection[Path]) -> None:
    """Mark any amount as paid, and give each of the session's folders the annotations that it lacks.

    So a run that was interrupted between two folders is completed by the next, with the same payment.
    """
    account, annotations = bonus.account, list(bonus.annotations)
    if amount:
        payment = AddPayment(account.payment_text(amount), tuple(paid.id for paid in account.payments))
        new_payment = new_annotation(bonus.started, annotations, payment, by=_AUTHOR, blind=False)
        assert new_payment is not None
        annotations.append(new_payment)
    for folder, annotation in product(folders, annotations):
        if not annotation_path(folder, annotation).exists():
            write_annotation(folder, annotation)


def _list_rows(path: Path) -> Iterator[tuple[int, str, Decimal]]:
    """Yield each row of a bonus list with its ID and amount, also if a spreadsheet has saved it since."""
    text = read_text(path, limits.MAX_BONUS_LIST_BYTES)
    separator = next((mark for mark in ";\t" if mark in text), ",")
    for row, cells in csv_rows(path, text, separator):
        filled = [cell.strip() for cell in cells if cell.strip()]
        if not filled:
            continue
        try:
            panel_id, amount = filled
            yield row, panel_id, exact_decimal(parse_number(amount, "." if "." in amount else ","))
        except ValueError as error:
            message = "a bonus list has only lines such as 5f1a0c2e9b7d4e0012ab34cd,1.50"
            raise InputError(Problem(path, message, row)) from error


def _files_with_neighbours(files: PayFiles) -> list[Path]:
    """Return the files in the folder, and those of a host's and a service's default folders beside it.

    A payment may have been marked in either, and must not be missed because the other was named.
    """
    folder = files.folder.resolve()
    beside = [folder.parent / default.name for default in (HOST_FOLDER, SERVICE_FOLDER)]
    others = [other for other in beside if other != folder and other.is_dir()]
    return [*files.in_folder, *(path for other in others for path in scan_folder(other).files)]


def _read_bonuses(
    data: Path, files: PayFiles, all_files: Sequence[Path], protocol: Protocol | None, notes: list[str]
) -> list[Bonus]:
    """Return the bonus of each real online participant who has done the task, in the order of their start.

    Payments are looked for among `all_files`.
    """
    log_folder = read_log_folder(files.folder, files.named, notes)
    online = [
        versions
        for versions in log_folder.sessions
        if (started := versions.versions[0].session.started).online and started.kind is SessionKind.REAL
    ]
    if not online:
        raise CuesearchError("\n".join([f"{data} has no online session other than pilots.", *notes]))
    names = sorted({versions.versions[0].session.protocol.name for versions in online})
    if len(names) > 1:
        raise CuesearchError(
            f"A bonus list is for one study, and {data} has {listed(names)}. Name one's folder."
        )
    panel_ids = find_panel_ids(data, files.in_folder)
    if not panel_ids:
        raise CuesearchError(
            f"No panel's IDs were found. They are in {PRIVATE_TABLE} in the host's folder, if [online] has "
            "an id_parameter. Name that folder, or one above it."
        )

    sessions = [versions.counted.session for versions in online if versions.counted]
    rules = supplied_pay_rules(sessions, protocol, notes)
    if not any(map(log.is_service_log, all_files)):
        notes.append(
            "The service's folder is not here, so payments that were marked in the monitor are not seen."
        )
    annotations = read_annotations(all_files, notes)
    left_out = defaultdict[str, list[str]](list)  # by reason
    left_out["their logs conflict, until `cuesearch pick` is run"] += [
        versions.versions[0].session.started.participant for versions in online if not versions.counted
    ]
    bonuses: dict[str, Bonus] = {}
    for session in sorted(sessions, key=lambda session: session.started.started_utc):
        started = session.started
        pay = session.protocol.pay or rules.get(session.protocol.name)
        panel_id = panel_ids.get(started.participant)
        if reason := reason_for_no_bonus(session):
            left_out[reason].append(started.participant)
        elif panel_id is None:
            left_out["the private table has no ID for them"].append(started.participant)
        elif pay is None:
            left_out["their protocol had no [pay]; name one with --protocol"].append(started.participant)
        elif panel_id in bonuses:
            left_out["their ID has an earlier complete session"].append(started.participant)
        else:
            known = annotations.get(started.session, [])
            account = priced_account(
                session, rules, {started.session: SessionAnnotations.from_annotations(known)}
            )
            base = with_money_decimals(exact_decimal(pay.base), pay)
            bonuses[panel_id] = Bonus(panel_id, started, account, base, known, bool(session.screened_out_by))
    notes += [f"Left out, because {reason}: {listed(ids)}." for reason, ids in left_out.items() if ids]
    return list(bonuses.values())
