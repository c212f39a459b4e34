"""What a trials table and the table of participants beside it say of each person."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

from cuesearch_modeling.data.table_files import is_exported, participants_beside, read_peoples_rows
from cuesearch_shared import limits
from cuesearch_shared.cells import NO_VALUE, YES_OR_NO, Cells, Row, word_key
from cuesearch_shared.errors import listed, quoted
from cuesearch_shared.events import Kind
from cuesearch_shared.names import as_printed, likeness, twins
from cuesearch_shared.notes import tell
from cuesearch_shared.protocol import Reveal, Stopping, Weights
from cuesearch_shared.table import NoHeaderError

_KINDS = {kind.value: kind for kind in Kind}
_REGIMES = {regime.value: regime for regime in Stopping}
_REVEALS = {reveal.value: reveal for reveal in Reveal}
_WEIGHTS = {weights.value: weights for weights in Weights}
_IS_EXCLUDED = {
    **YES_OR_NO,
    **dict.fromkeys(["none", "ok", "keep", "include", "included", "not excluded", "—"], False),
}
# Zero in any notation, and the missing values of Stata and SAS, which run from .a to .z.
_ZERO_OR_MISSING = re.compile(r"[+-]?0+([.,]0*)?(e[+-]?\d+| ?%)?|\.[a-z_]")
_CODE_FOR_MISSING = re.compile(r"-\d+|9{2,}|missing")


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

    @classmethod
    def of(cls, row: Row) -> "About":
        return cls(
            condition=_condition(row),
            kind=row.one_of("kind", _KINDS) or Kind.REAL,
            protocol=as_printed(row.wording("protocol")),
            excluded=_reasons(row),
            cue_set=likeness(row.wording("cue_set")),
            stopping=row.one_of("stopping", _REGIMES) or Stopping.FREE,
            weights=row.one_of("weights", _WEIGHTS),
            has_clicks=row.one_of("has_clicks", YES_OR_NO),
            screen_order=row.value("screen_order"),
            validities_shown=row.one_of("validities_shown", YES_OR_NO) is not False,
            reveal=row.one_of("reveal", _REVEALS),
            max_openings=row.count("max_openings") or None,
        )

    @property
    def group(self) -> tuple[str, str, Kind, str]:
        """The same for people whose rows may be pooled."""
        return self.protocol, self.condition, self.kind, self.cue_set


PERSON_COLUMNS = [field.name for field in fields(About)]


def read_people(rows: Mapping[str, Sequence[Row]], trials: Path) -> dict[str, About]:
    """`rows` are each participant's, from the table `trials` or from the tables of its folder."""
    people = {name: _about(name, own) for name, own in rows.items()}
    if marks := [name for name in people if name in NO_VALUE]:
        tell(f"The ID {listed(marks)} may stand for an empty cell. Its rows count as one person's.")
    if is_exported(trials):
        people = {
            name: _with_logged_condition(about, rows[name][0], people) for name, about in people.items()
        }
    people = _spelt_alike(people)
    for name, reasons in _excluded_beside(trials, people).items():
        people[name] = replace(people[name], excluded=tuple(dict.fromkeys(people[name].excluded + reasons)))
    return people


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
    return "" if condition.casefold() in {"n/a", "n.a."} else condition


def _reasons(row: Row) -> tuple[str, ...]:
    text = row.value("excluded") and as_printed(row.wording("excluded"))
    if word_key(text) in _IS_EXCLUDED:
        return ("marked in the table",) if _IS_EXCLUDED[word_key(text)] else ()
    if _ZERO_OR_MISSING.fullmatch(word_key(text)):
        return ()
    if _CODE_FOR_MISSING.fullmatch(word_key(text)):
        row.note("excluded", f"{quoted(text)} may be a code for a missing value. Write 0, 1 or a reason")
    return tuple(filter(None, (reason.strip() for reason in text.split(";"))))


def _with_logged_condition(about: About, row: Row, people: Mapping[str, About]) -> About:
    """A protocol names all of its conditions or has none, so NA beside EU is a name."""
    if about.condition or not about.protocol or not row.text("condition"):
        return about
    has_conditions = any(other.condition for other in people.values() if other.protocol == about.protocol)
    return replace(about, condition=row.text("condition")) if has_conditions else about


def _spelt_alike(people: Mapping[str, About]) -> dict[str, About]:
    """High and high are one condition, as are 1 and 1.0."""
    spellings: dict[tuple[str, str], list[str]] = defaultdict(list)
    for protocol, condition in dict.fromkeys((about.protocol, about.condition) for about in people.values()):
        spellings[protocol, likeness(condition)].append(condition)
    for alike in spellings.values():
        if len({condition.casefold() for condition in alike}) > 1:
            tell(f"The conditions {listed(alike)} are taken as one.")
    return {
        name: replace(about, condition=min(spellings[about.protocol, likeness(about.condition)], key=len))
        for name, about in people.items()
    }


def matched_ids(written: Iterable[str], ids: Collection[str]) -> dict[str, str]:
    """Whose each ID in another table is. A spreadsheet may have made 7 of 007 in one table alone."""
    matches = {name: name if name in ids else "" for name in written}
    spare: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for name in [name for name, match in matches.items() if not match]:
        spare[likeness(name)][0].append(name)
    for name in [name for name in ids if name not in matches]:
        spare[likeness(name)][1].append(name)
    matches |= {names[0]: people[0] for names, people in spare.values() if len(names) == len(people) == 1}
    return {name: match for name, match in matches.items() if match}


def has_no_trials(row: Row) -> bool:
    """An export has such people in its table of participants alone."""
    return word_key(row.text("trials")) == "0"


def _excluded_beside(trials: Path, people: Mapping[str, About]) -> dict[str, tuple[str, ...]]:
    cells = _participants_table(trials)
    if cells is None:
        return {}
    file = cells.table.path.name
    rows = [(row, as_printed(row.wording("participant") or row.text("participant"))) for row in cells]
    rows = [(row, written) for row, written in rows if not has_no_trials(row)]
    matches = matched_ids((written for _, written in rows), people)
    without_row = sorted(people.keys() - matches.values())
    first_rows: dict[str, Row] = {}
    for row, written in rows:
        name, reasons = matches.get(written), _reasons(row)
        if reasons and (others := twins(written, without_row)):
            advice = "Give each of them a row, with the ID as text"
            row.note("participant", f"{quoted(written)} could also be {listed(others)}. {advice}")
        elif reasons and name is None and without_row:
            nobody = f"{quoted(written)} is excluded here, and is nobody in the trials table"
            row.note("participant", f"{nobody}. No row is here for {listed(without_row)}")
        elif reasons and name is None:
            tell(f"{file} excludes {quoted(written)} in row {row.number}, who has no trials.")
        elif name and bool(_reasons(first := first_rows.setdefault(name, row))) != bool(reasons):
            row.note("excluded", f"differs from row {first.number} of the same participant, {quoted(name)}")
    _tell_unused(file, first_rows, people)
    cells.raise_problems()
    return {name: _reasons(row) for name, row in first_rows.items()}


def _participants_table(trials: Path) -> Cells | None:
    path = participants_beside(trials)
    if path is None:
        return None
    try:
        cells = read_peoples_rows(path)
    except NoHeaderError as error:
        if is_exported(trials) or "excluded" in error.headings:
            raise
        tell(f"{path.name} has no column 'participant', and is not used.")
        return None
    refuse_other_name_for_excluded(cells)
    if not cells.has("excluded"):
        tell(f"{path.name} has no column 'excluded', so it excludes nobody.")
    return cells


def refuse_other_name_for_excluded(cells: Cells) -> None:
    for heading in [] if cells.has("excluded") else cells.table.columns:
        if re.fullmatch(r"(is_|to_)?ex[ck]?l(u\w{0,5})?\??", heading):
            cells.note("unknown column. Did you mean 'excluded'?", cells.table.header_row, heading)


def _tell_unused(file: str, rows: Mapping[str, Row], people: Mapping[str, About]) -> None:
    """Only an exclusion is taken from the table of participants. No other edit may pass unseen."""
    for column in ("condition", "kind"):
        changed = [
            name
            for name, row in rows.items()
            if row.value(column) and likeness(row.wording(column)) != likeness(getattr(people[name], column))
        ]
        if changed:
            tell(f"{file} gives {listed(changed)} another {column} than the trials table, which counts.")
    if cleared := [
        n for n, row in rows.items() if people[n].excluded and row.value("excluded") and not _reasons(row)
    ]:
        tell(
            f"{file} includes {listed(cleared)}, whom the trials table excludes. Clear `excluded` there too."
        )
