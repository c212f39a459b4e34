"""What a trials table and the table of participants beside it say of each person.

Columns:
    condition, protocol, kind: the group. A kind is `real`, `pilot`, `simulated` or `replay`.
    excluded: 1 or a reason.
    min_trials: someone with fewer trials is excluded.
    stopping, weights, max_openings, reveal: as in a protocol.
    has_clicks, validities_shown: 0 if `searched` is unknown, or validities were hidden.
    screen_order: all cues from the top, joined by `;`.
    cue_set: which rows of the cues table apply, if that has this column too.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path

from cuesearch_modeling.data.columns import Columns, Variables
from cuesearch_modeling.data.read_options import ReadOptions
from cuesearch_modeling.data.tables.exclusions import reasons_in
from cuesearch_modeling.data.tables.files import is_exported, participants_beside, read_peoples_rows
from cuesearch_modeling.data.tables.participants_file import (
    NO_TABLE_FOR_ID_COLUMN,
    Listing,
    conditions_in,
    id_column_advice,
    id_column_in,
    listings_in,
    read_listings,
)
from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError, InputError, Problem, listed, quoted
from cuesearch_shared.ids import as_printed, likeness
from cuesearch_shared.protocol.schema import Reveal, Stopping, Weights
from cuesearch_shared.session.events import Ending, Kind
from cuesearch_shared.tables.cells import NO_LEVEL, YES_OR_NO, Row
from cuesearch_shared.tables.missing_codes import likely_code_message, likely_codes
from cuesearch_shared.tables.numbers import parse_number
from cuesearch_shared.tables.table import NoHeaderError
from cuesearch_shared.warnings import tell

_ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d\d")
_KINDS = {kind.value: kind for kind in Kind}
_REGIMES = {regime.value: regime for regime in Stopping}
_REVEALS = {reveal.value: reveal for reveal in Reveal}
_WEIGHTS = {weights.value: weights for weights in Weights}


@dataclass(frozen=True)
class About:
    """The columns that are the same in all of a participant's rows. Each field is named as its column."""

    condition: str
    kind: Kind
    protocol: str
    excluded: tuple[str, ...]
    cue_set: str
    stopping: Stopping
    weights: Weights | None
    has_clicks: bool | None
    screen_order: str
    validities_shown: bool
    reveal: Reveal | None
    max_openings: int | None
    min_trials: int | None

    @classmethod
    def of(cls, row: Row) -> "About":
        return cls(
            condition=_condition(row),
            kind=row.one_of("kind", _KINDS) or Kind.REAL,
            protocol=as_printed(row.wording("protocol")),
            excluded=reasons_in(row),
            cue_set=likeness(row.wording("cue_set")),
            stopping=row.one_of("stopping", _REGIMES) or Stopping.FREE,
            weights=row.one_of("weights", _WEIGHTS),
            has_clicks=row.one_of("has_clicks", YES_OR_NO),
            screen_order=row.value("screen_order"),
            validities_shown=row.one_of("validities_shown", YES_OR_NO) is not False,
            reveal=row.one_of("reveal", _REVEALS),
            max_openings=row.count("max_openings") or None,
            min_trials=row.count("min_trials"),
        )

    @property
    def group(self) -> tuple[str, str, Kind, str]:
        """The same for people whose rows may be pooled."""
        return self.protocol, self.condition, self.kind, self.cue_set


PERSON_COLUMNS = [field.name for field in fields(About)]
_SETTINGS = ("kind", "stopping", "weights", "has_clicks", "validities_shown", "max_openings", "min_trials")
_COMMON_WORDS = ("kind", "weights")  # a lab may mean a kind of school


def read_people(
    rows: Mapping[str, Sequence[Row]], trials: Path, options: ReadOptions, variables: Variables
) -> tuple[dict[str, About], dict[str, Columns]]:
    """`rows` are each participant's, from the table `trials` or from the tables of its folder.

    Also gives their further columns from the table beside it. Of the file `--participants`, this takes only
    what the trials are read by.
    """
    people = {name: _about(name, own) for name, own in rows.items()}
    if is_exported(trials):
        people = {
            name: _with_logged_condition(about, rows[name][0], people) for name, about in people.items()
        }
    else:
        _refuse_likely_codes(people, rows, options)
    # A spreadsheet would have left an export one spelling of 1.1 and 1.10, so two are two conditions.
    people = _spelt_alike(people, str.casefold if is_exported(trials) else likeness)
    beside = _listings_beside(trials, people, options, variables)
    if not any(about.condition for about in people.values()):
        people |= {name: replace(people[name], condition=c) for name, c in conditions_in(beside).items()}
    if beside:
        file = next(iter(beside.values())).row.owner.table.path.name
        _tell_unused(file, {name: listing.row for name, listing in beside.items()}, people)
    named = read_listings(options.participants, people, options) if options.participants else {}
    for name, condition in conditions_in(named).items():
        people[name] = replace(people[name], condition=people[name].condition or condition)
    for listings in (beside, named):
        people = _with_settings(people, listings, rows)
    for name, listing in [*beside.items(), *named.items()]:
        reasons = tuple(dict.fromkeys(people[name].excluded + listing.excluded))
        people[name] = replace(people[name], excluded=reasons)
    return people, {
        name: {column: value for column, value in listing.columns.items() if column != "condition"}
        for name, listing in beside.items()
    }


def _refuse_likely_codes(
    people: Mapping[str, About], rows: Mapping[str, Sequence[Row]], options: ReadOptions
) -> None:
    """Rows without an ID must not become one person, nor people without a condition one group."""
    if "participant" not in options.missing.real:
        for name in filter(None, people):
            if name in NO_LEVEL:
                doubt = "may stand for a missing ID"
            elif _ROUNDED_ID.fullmatch(name):
                doubt = "looks like a long ID that a spreadsheet has rounded"
            else:
                continue
            rows[name][0].note(
                "participant",
                f"{quoted(name)} {doubt}, so these rows may be several people's. Put in the original IDs, "
                "as text. If it is one person's, add --missing participant= with nothing after the =",
            )
    if "condition" not in options.missing.real:
        numbers: dict[float, str] = {}  # each with a person who has it
        for name, about in people.items():
            with suppress(ValueError):
                numbers.setdefault(parse_number(about.condition, None), name)
        has_words = len({about.condition for about in people.values()} - {""}) > len(numbers)
        for code in likely_codes(numbers, among_words=has_words):
            name = numbers[code]
            rows[name][0].note("condition", likely_code_message(people[name].condition, "condition"))


def broke_off(columns: Columns) -> bool:
    """Whether a person's columns in an export's table of participants say that they left trials undone."""
    ending, done, planned = (columns.get(key) for key in ("ending", "trials", "planned_trials"))
    if not (ending and done and planned) or any(each.complete and each == ending.text for each in Ending):
        return False
    return (done.number or 0) < (planned.number or 0)


def _with_settings(
    people: Mapping[str, About], listings: Mapping[str, Listing], trials: Mapping[str, Sequence[Row]]
) -> dict[str, About]:
    """A table of participants may state what the trials table has no column for."""
    amended = dict(people)
    if not listings:
        return amended
    cells = next(iter(listings.values())).row.owner
    with cells.set_aside() as faults:
        stated = {name: About.of(listing.row) for name, listing in listings.items()}
    for column in _SETTINGS:
        filled = [name for name, listing in listings.items() if listing.row.value(column)]
        unreadable = [fault for fault in faults if fault.column == column]
        if column in _COMMON_WORDS and 2 * len(unreadable) > len(filled):
            tell(f"The column {column} of {cells.table.path.name} holds something else than a setting.")
            continue
        if unreadable:
            raise InputError(*unreadable)
        overruled = []
        for name in filled:
            if not trials[name][0].owner.has(column):
                amended[name] = replace(amended[name], **{column: getattr(stated[name], column)})
            elif getattr(stated[name], column) != getattr(people[name], column):
                overruled.append(name)
        _tell_overruled(cells.table.path.name, overruled, column)
    return amended


def _tell_overruled(file: str, names: Sequence[str], column: str) -> None:
    if names:
        tell(f"{file} gives {listed(names)} another {column} than the trials table, which counts.")


def _about(name: str, rows: Sequence[Row]) -> About:
    first, about = rows[0], About.of(rows[0])
    # Where two sessions claimed one ID, an export has added the sessions' own.
    if len(name.rpartition(" [")[0] or name) > limits.MAX_ID_CHARACTERS:
        first.note("participant", f"an ID has at most {limits.MAX_ID_CHARACTERS} characters")
    tables = {row.owner for row in rows}
    columns = [column for column in PERSON_COLUMNS if any(table.has(column) for table in tables)]
    texts = [first.text(column) for column in columns]
    for row in rows:
        if [row.text(column) for column in columns] != texts:
            for column in _differences(about, About.of(row)):
                row.note(
                    column, f"differs from {first.seen_from(row)} of the same participant, {quoted(name)}"
                )
    return about


def _differences(one: About, other: About) -> list[str]:
    return [c for c in PERSON_COLUMNS if likeness(str(getattr(one, c))) != likeness(str(getattr(other, c)))]


def _condition(row: Row) -> str:
    """N/A can be a label on the board, and is no group's name."""
    condition = as_printed(row.wording("condition"))
    return "" if condition in NO_LEVEL else condition


def _with_logged_condition(about: About, row: Row, people: Mapping[str, About]) -> About:
    """A protocol names all of its conditions or has none, so NA beside EU is a name."""
    if about.condition or not about.protocol or not row.text("condition"):
        return about
    has_conditions = any(other.condition for other in people.values() if other.protocol == about.protocol)
    return replace(about, condition=row.text("condition")) if has_conditions else about


def _spelt_alike(people: Mapping[str, About], key: Callable[[str], str]) -> dict[str, About]:
    """High and high are one condition, as are 1 and 1.0."""
    spellings: dict[tuple[str, str], list[str]] = defaultdict(list)
    for protocol, condition in dict.fromkeys((about.protocol, about.condition) for about in people.values()):
        spellings[protocol, key(condition)].append(condition)
    for alike in spellings.values():
        if len({condition.casefold() for condition in alike}) > 1:
            tell(f"The conditions {listed(alike)} are taken as one.")
    return {
        name: replace(about, condition=min(spellings[about.protocol, key(about.condition)], key=len))
        for name, about in people.items()
    }


def _listings_beside(
    trials: Path, people: Mapping[str, About], options: ReadOptions, variables: Variables
) -> dict[str, Listing]:
    """What the table of participants beside the trials says of each person, if there is one."""
    path, named = participants_beside(trials), options.participants
    if path is None:
        if options.id_column and not named:
            raise CuesearchError(NO_TABLE_FOR_ID_COLUMN)
        return {}
    is_meant = named is None or named.resolve() == path.resolve()
    id_column = id_column_in(options) if is_meant else "participant"
    try:
        cells = read_peoples_rows(path, id_column)
    except NoHeaderError as error:
        absent = f"no column {quoted(id_column)}"
        advice = id_column_advice(path, error.headings, people) if is_meant else "Rename its column of IDs."
        if is_exported(trials) or "excluded" in error.headings or (is_meant and options.id_column):
            raise InputError(Problem(path, f"there is {absent}. {advice}")) from error
        tell(f"{path.name} has {absent}, and is not used. {advice}")
        return {}
    if not cells.has("excluded"):
        tell(f"{path.name} has no column 'excluded', so it excludes nobody.")
    unused = [column for column in PERSON_COLUMNS if column != "condition"]
    return listings_in(cells, id_column, people, options.missing, unused, variables)


def _tell_unused(file: str, rows: Mapping[str, Row], people: Mapping[str, About]) -> None:
    """The trials table counts where the two disagree. No such edit may pass unseen."""
    for column in ("condition", "protocol", "screen_order"):
        changed = [
            name
            for name, row in rows.items()
            if row.value(column) and likeness(row.wording(column)) != likeness(getattr(people[name], column))
        ]
        _tell_overruled(file, changed, column)
    if cleared := [
        n for n, row in rows.items() if people[n].excluded and row.value("excluded") and not reasons_in(row)
    ]:
        tell(
            f"{file} includes {listed(cleared)}, whom the trials table excludes. Clear `excluded` there too."
        )
