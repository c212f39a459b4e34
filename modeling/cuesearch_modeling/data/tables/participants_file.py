"""A table with a row for each participant: the one beside a trials table, or `--participants FILE`."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from cuesearch_modeling.data.columns import ColumnValue, ColumnValues
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.read_options import ReadOptions
from cuesearch_modeling.data.tables.exclusions import (
    read_exclusion_reasons,
    refuse_list_without_excluded,
    refuse_misspelt_excluded,
)
from cuesearch_modeling.data.tables.files import has_no_trials, read_participant_rows, without_session_suffix
from cuesearch_modeling.data.tables.further_columns import (
    NO_VARIABLES,
    ExportedVariables,
    FurtherColumnReader,
)
from cuesearch_modeling.data.tables.panel_rows import under_pseudonyms
from cuesearch_modeling.data.variables.levels import level_key
from cuesearch_modeling.data.variables.lookup import long_questionnaire_advice
from cuesearch_shared.errors import InputError, Problem, listed, quoted
from cuesearch_shared.ids import lookalike_ids, loose_key, match_ids, visible_text
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.tables.cells import TableReader, TableRow
from cuesearch_shared.tables.missing_codes import MissingCodes, without_codes
from cuesearch_shared.tables.table import NoHeaderError, column_key, read_lookup_table
from cuesearch_shared.warnings import collect_warnings, warn

NO_TABLE_FOR_ID_COLUMN = "--id-column names a column of a table of participants. Add --participants FILE."


@dataclass(frozen=True)
class ParticipantEntry:
    """What a table of participants says of one person.

    Attributes:
        row: the first of their rows.
        excluded: the reasons for exclusion.
        columns: the further columns, and any condition.
    """

    row: TableRow
    excluded: tuple[str, ...]
    columns: ColumnValues

    @property
    def further_columns(self) -> dict[str, ColumnValue]:
        """The columns without the condition."""
        return {column: value for column, value in self.columns.items() if column != "condition"}


type ParticipantEntries = Mapping[str, ParticipantEntry]  # of one table, by the ID in the data


def entries_reader(entries: ParticipantEntries) -> TableReader:
    """Return the reader of the table that these entries are from. There must be one entry at least."""
    return next(iter(entries.values())).row.reader


def read_participants_file(
    path: Path, ids: Collection[str], options: ReadOptions, panel_ids: Mapping[str, str] | None = None
) -> ParticipantEntries:
    """Read the file of `--participants`. A warning names whoever is only in it, or only among the `ids`.

    The file may name online participants by their `panel_ids`, which are given by pseudonym.
    """
    id_column = id_column_key(options)
    try:
        reader = read_participant_rows(path, id_column)
    except NoHeaderError as error:
        if not error.headings:
            raise
        advice = id_column_advice(path, error.headings, ids, panel_ids)
        raise InputError(Problem(path, f"there is no column {quoted(id_column)}. {advice}")) from error
    if panel_ids:
        reader = TableReader(under_pseudonyms(reader.table, id_column, ids, panel_ids))
    refuse_list_without_excluded(reader, id_column)
    written_ids = {row.text(id_column) for row in reader}
    # Two sessions that claimed one ID share its row, unless the file tells them apart.
    id_in_file = {
        person_id: person_id if person_id in written_ids else without_session_suffix(person_id)
        for person_id in ids
    }
    entries = read_entries(reader, id_column, set(id_in_file.values()), options.missing)
    if not written_ids:
        raise InputError(Problem(path, "the table has no rows"))
    filled_ids = sorted(written_ids - {""})
    if not entries:
        in_file = listed(filled_ids) or "no IDs"
        nobody = f"nobody here is in the data. It has {in_file}; they have {listed(ids)}"
        raise InputError(Problem(path, f"{nobody}. {id_column_advice(path, [id_column], ids, panel_ids)}"))
    only_in_data = [person_id for person_id in ids if id_in_file[person_id] not in entries]
    if only_in_data:
        warn(f"{path.name} has no row for {listed(only_in_data)}.")
    matched_keys = set(map(loose_key, entries))
    only_in_file = [written for written in filled_ids if loose_key(written) not in matched_keys]
    if only_in_file:
        warn(f"{path.name} has rows of {listed(only_in_file)}, who are not in the data.")
    return {
        person_id: entries[id_in_file[person_id]] for person_id in ids if id_in_file[person_id] in entries
    }


def read_entries(
    reader: TableReader,
    id_column: str,
    ids: Collection[str],
    codes: MissingCodes,
    ignored_columns: Collection[str] = (),
    variables: ExportedVariables = NO_VARIABLES,
) -> ParticipantEntries:
    """Return what a table says of each of the people with these `ids`.

    A row that excludes somebody is refused where it is not clear whom it means.
    """
    refuse_misspelt_excluded(reader)
    if advice := long_questionnaire_advice(reader.table.columns):
        warn(advice)
    not_further = (id_column, "participant", "excluded", *ignored_columns)
    further_columns = [column for column in reader.table.columns if column not in not_further]
    reader = without_codes(
        reader, codes, ["excluded", *variables.columns_that_may_hold_codes(further_columns)]
    )
    further_reader = FurtherColumnReader(reader, further_columns, variables, codes)
    rows_with_ids = [(row, visible_text(row.wording(id_column) or row.text(id_column))) for row in reader]
    rows_with_ids = [(row, written_id) for row, written_id in rows_with_ids if not has_no_trials(row)]
    matches = _match_written_ids([written_id for _, written_id in rows_with_ids], ids)
    ids_without_row = sorted(set(ids) - set(matches.values()))
    entries: dict[str, ParticipantEntry] = {}
    for row, written_id in rows_with_ids:
        person_id = matches.get(written_id)
        reasons = read_exclusion_reasons(row)
        lookalikes = lookalike_ids(written_id, ids_without_row) if reasons else []
        if lookalikes:
            advice = "Give each of them a row, with the ID as text"
            row.add_problem(id_column, f"{quoted(written_id)} could also be {listed(lookalikes)}. {advice}")
        elif reasons and person_id is None and ids_without_row:
            nobody = f"{quoted(written_id)} is excluded here, and is nobody in the trials table"
            row.add_problem(id_column, f"{nobody}. No row is here for {listed(ids_without_row)}")
        elif reasons and person_id is None:
            file_name = reader.table.path.name
            warn(f"{file_name} excludes {quoted(written_id)} in row {row.number}, who has no trials.")
        elif person_id:
            entry = ParticipantEntry(row, reasons, further_reader.read(row))
            if person_id in entries:
                entry = _merge_entries(person_id, entries[person_id], entry)
            entries[person_id] = entry
    reader.raise_problems()
    return entries


def _match_written_ids(written_ids: Sequence[str], ids: Collection[str]) -> dict[str, str]:
    """Return the data's ID for each one in the table that has a match.

    A second row may spell an ID differently. It is that person's if it can be nobody else's.
    """
    matches = match_ids(written_ids, ids)
    for written in written_ids:
        if written not in matches:
            lookalikes = lookalike_ids(written, ids)
            if len(lookalikes) == 1:
                matches[written] = lookalikes[0]
    return matches


def _merge_entries(person_id: str, first: ParticipantEntry, second: ParticipantEntry) -> ParticipantEntry:
    """Return one entry for two rows of one person. They fill each other's gaps, and must otherwise agree.

    Disagreement on the exclusion adds a problem. In another column, it is kept as the value's fault.
    """
    differs = f"differs from row {first.row.number} of the same participant, {quoted(person_id)}"
    if bool(first.excluded) != bool(second.excluded):
        second.row.add_problem("excluded", differs)
    columns = dict(first.columns)
    for column, value in second.columns.items():
        earlier = columns.setdefault(column, value)
        if level_key(earlier) != level_key(value):
            fault = Problem(second.row.reader.table.path, differs, second.row.number, column)
            columns[column] = structs.replace(earlier, fault=fault)
    return replace(first, columns=columns)


def id_column_key(options: ReadOptions) -> str:
    """Return the key of the column of IDs in a table of participants."""
    return column_key(options.id_column or "participant")


def id_column_advice(
    path: Path, headings: Sequence[str], ids: Collection[str], panel_ids: Mapping[str, str] | None = None
) -> str:
    """Return a sentence that suggests `--id-column`, with the columns that hold the most of the data's IDs.

    The choice stays the user's, since a row counter can match IDs such as 1, 2, 3 too.
    """
    id_keys = {loose_key(without_session_suffix(person_id)) for person_id in ids}
    panel_keys = {loose_key(panel_id) for name, panel_id in (panel_ids or {}).items() if name in ids}
    counts: dict[str, int] = {}
    with suppress(InputError), collect_warnings():
        table = read_lookup_table(path, headings[0])
        for column, index in table.columns.items():
            texts = {cells[index] for _, cells in table.rows if index < len(cells)}
            counts[column] = len((id_keys | panel_keys).intersection(map(loose_key, texts)))
    most = max(counts.values(), default=0)
    if not most:
        examples = listed(list(ids)[:3])
        return f"Name the column of IDs with --id-column. None has the data's, such as {examples}."
    choices = " or ".join(f'--id-column "{column}"' for column, count in counts.items() if count == most)
    return f"Add {choices}, which has {most} of the data's {len(id_keys)} IDs."


def apply_entries(people: Sequence[Participant], entries: ParticipantEntries) -> list[Participant]:
    """Return the people with the columns and exclusions of `--participants`, and warn of disagreements.

    The file's values replace a person's earlier ones, as corrections. Its condition only fills a gap.
    """
    conditions = stated_conditions(entries)
    corrected_ids: dict[str, list[str]] = defaultdict(list)  # by column
    amended = []
    for person in people:
        if entry := entries.get(person.id):
            for column, value in entry.further_columns.items():
                if column in person.columns and level_key(person.columns[column]) != level_key(value):
                    corrected_ids[column].append(person.id)
            person = replace(
                person,
                columns={**person.columns, **entry.further_columns},
                excluded=tuple(dict.fromkeys(person.excluded + entry.excluded)),
                condition=person.condition or conditions.get(person.id, ""),
            )
        amended.append(person)
    file_name = entries_reader(entries).table.path.name
    for column, ids in corrected_ids.items():
        warn(
            f"{file_name} and the data differ in the {column} of {listed(ids)}. "
            f"The values in {file_name} are used."
        )
    with_other_condition = [
        person.id
        for person in amended
        if person.id in conditions and loose_key(conditions[person.id]) != loose_key(person.condition)
    ]
    if with_other_condition:
        warn(
            f"{file_name} gives {listed(with_other_condition)} another condition than the data, which count."
        )
    _warn_of_other_kinds(file_name, amended, entries)
    return amended


def _warn_of_other_kinds(file_name: str, people: Sequence[Participant], entries: ParticipantEntries) -> None:
    """Warn where the file gives a logged session another kind, such as pilot. It cannot change that."""
    for kind in SessionKind:
        marked = {
            person_id for person_id, entry in entries.items() if loose_key(entry.row.text("kind")) == kind
        }
        ids = [
            person.id
            for person in people
            if person.session and person.id in marked and person.kind is not kind
        ]
        if ids:
            warn(
                f"{file_name} calls {listed(ids)} {kind}, but their logs count. "
                "To leave them out, exclude them."
            )


def stated_conditions(entries: ParticipantEntries) -> dict[str, str]:
    """Return the condition of each person who has one in the table, with one spelling for High and high.

    A condition that has a fault is refused.
    """
    conditions = {
        person_id: entry.columns["condition"]
        for person_id, entry in entries.items()
        if "condition" in entry.columns
    }
    faults = [value.fault for value in conditions.values() if value.fault]
    if faults:
        raise InputError(*faults)
    in_order = sorted(conditions.values(), key=lambda value: value.text)
    spellings = {level_key(value): value.text for value in in_order}
    return {person_id: spellings[level_key(value)] for person_id, value in conditions.items()}
