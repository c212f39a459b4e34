"""A study as a Psych-DS dataset: tables under data/, and a description of every column beside them."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from cuesearch_modeling.csv_output import csv_bytes, csv_text
from cuesearch_modeling.data import live_setups
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.session_notes import session_notes
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.data.tables.files import DESCRIPTION_FILE, exported_name, find_exported_table
from cuesearch_modeling.sharing.export.carried import exported_source, with_source_columns
from cuesearch_modeling.sharing.export.codebook import build_codebook
from cuesearch_modeling.sharing.export.pseudonyms import with_pseudonyms
from cuesearch_modeling.sharing.export.tables import ExportTables, as_frames, build_tables, screened_out_rows
from cuesearch_modeling.sharing.export.variable_columns import ROW_ID, VariableColumns, typed_answers
from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError, InputError, Problem, listed
from cuesearch_shared.files.atomic import is_new_or_empty, write_folder
from cuesearch_shared.files.decoding import read_text
from cuesearch_shared.tables.table import column_key, cue_column_headings, escape_formula
from cuesearch_shared.warnings import warn

_FIRST_SENTENCE = "Choices between options described by cues, exported by cuesearch."
# An export's description may also speak of "two options".
_GENERATED_DESCRIPTION = re.compile(_FIRST_SENTENCE.replace("options", "(two )?options"))
_EXCEL_WARNING = (
    "The tables are in UTF-8, with text that Excel garbles at a double click. Open them there with "
    "Data > From Text/CSV, and choose UTF-8."
)
_ROW_MEANINGS = {
    "trials": "a finished trial",
    "clicks": "an opening of a cue or a cell",
    "participants": "a participant",
    "cues": "a cue",
    "unplayed": "a planned trial that a session never reached",
    "practice": "a practice trial with feedback, where validities were learned from that",
    "recall": "an object's value as someone recalled it, while learning or in the final test",
    "variables": "a level of a factor or an answer, or one that has no levels",
    "text": "a typed answer",
    "notes": "an experimenter's note on a session",
}


def write_dataset(
    study: Study, folder: Path, *, keep: Sequence[str] = (), with_text: bool = False, with_ids: bool = False
) -> dict[str, int]:
    """Export a study, and return each table's number of rows. Nothing is overwritten or left half made.

    `keep` names further columns that no protocol declares. What participants typed, and experimenters' notes,
    are written only `with_text`. A table's IDs that could identify people are written only `with_ids`.
    """
    if not is_new_or_empty(folder):
        raise CuesearchError(f"{folder} exists and is not an empty folder. Choose another with --out.")
    if not any(person.all_trials for person in study.participants):
        raise CuesearchError("Nobody has finished a trial, so there is nothing to export.")
    variables = VariableColumns(study.participants, keep)
    tables = _data_tables(study, variables) | _free_text_tables(study, wanted=with_text)
    frames = as_frames(tables if with_ids else with_pseudonyms(tables, study.participants))
    _warn_of_lost_participant_columns(study.participants, frames["participants"], variables)
    cue_names = set(frames["cues"]["cue"])
    frames = {
        table: frame.rename(columns=cue_column_headings(frame.columns, cue_names))
        for table, frame in frames.items()
    }
    # Without a byte-order mark. The Psych-DS validator takes one for a part of the first column's name on the
    # command line and not in a browser, so no list of variables would satisfy both.
    files = {_path_in_export(table): csv_text(frame).encode() for table, frame in frames.items()}
    if not all(content.isascii() for content in files.values()):
        warn(_EXCEL_WARNING)
    _check_limits(frames, trials_bytes=len(files[_path_in_export("trials")]))
    source_metadata = _read_source_metadata(study)
    codebook = build_codebook(frames, _column_meanings(source_metadata) | variables.meanings)
    metadata = _build_metadata(frames["participants"], codebook, source_metadata)
    files["codebook.csv"] = csv_bytes(codebook)
    files["README.md"] = "\n".join(_readme_lines(frames)).encode()
    files[DESCRIPTION_FILE] = json.dumps(metadata, ensure_ascii=False, indent=2).encode() + b"\n"
    write_folder(folder, files)
    return {table: len(frame) for table, frame in frames.items()}


def _path_in_export(table: str) -> str:
    return f"data/{exported_name(table)}"


def _data_tables(study: Study, variables: VariableColumns) -> ExportTables:
    """Return all the tables but those of free text."""
    people = study.participants
    tables = with_source_columns(build_tables(people, variables), people, variables.columns)
    if not exported_source(people):  # whose rows of such people have been carried over
        tables["participants"] += screened_out_rows(study.lost, variables)
    if ROW_ID in variables.columns:  # a source export may have it under that heading, which was carried over
        for row in (*tables["trials"], *tables["participants"]):
            row.pop(ROW_ID, None)
    setups = {
        person.id: live_setups.SEPARATOR.join(record.line for record in study.live_setups(person))
        for person in people
    }
    if any(setups.values()):
        for row in tables["participants"]:
            row[live_setups.COLUMN] = setups.get(row["participant"], "")
    return tables


def _free_text_tables(study: Study, *, wanted: bool) -> ExportTables:
    """Return the tables that may name people, if they are `wanted`. A warning says what is left out."""
    problems: list[str] = []
    tables: ExportTables = {
        "text": list(typed_answers(study.participants)),
        "notes": [
            {"participant": note.participant, "experimenter_note": note.text}
            for note in session_notes(study, problems)
        ],
    }
    for problem in problems:
        warn(problem)
    source = exported_source(study.participants)
    for table, contents in {"text": "typed answers", "notes": "experimenters' notes"}.items():
        if source and find_exported_table(source, table):
            warn(f"The {contents} of that export are not carried over. Export the logs again for those.")
        elif tables[table] and not wanted:
            count = len(tables[table])
            warn(f"{count:,} {contents} are left out, since they may name people. --with-text adds them.")
    if wanted and not source and not any(tables.values()):
        warn("Nobody has typed an answer or a note.")
    return tables if wanted else {}


def _warn_of_lost_participant_columns(
    people: Sequence[Participant], participants_frame: pd.DataFrame, variables: VariableColumns
) -> None:
    """Name the participants' further columns that are not exported.

    A lab's column `accuracy` is among them, although the export works out a column of that name.
    """
    is_from_export = exported_source(people) is not None
    written = set(participants_frame.columns)
    lost = set()
    for person in people:
        for name, value in person.columns.items():
            is_from_lab_table = value.source is not None and not is_from_export
            if name not in variables.columns and (is_from_lab_table or name not in written):
                lost.add(name)
    if lost:
        warn(f"These columns of the participants are not exported: {listed(sorted(lost))}. --keep names any.")


def _check_limits(frames: Mapping[str, pd.DataFrame], trials_bytes: int) -> None:
    """Refuse a trials table that cuesearch could not read back, and warn of such a table of participants."""
    n_rows, n_columns = frames["trials"].shape
    if (
        n_rows > limits.MAX_TABLE_ROWS
        or n_columns > limits.MAX_TABLE_COLUMNS
        or trials_bytes > limits.MAX_TABLE_BYTES
    ):
        raise CuesearchError(
            f"A trials table of {n_rows:,} rows, {n_columns} columns and {trials_bytes:,} bytes is past the "
            "limits of what cuesearch reads back. Sort the logs into several folders, and export each."
        )
    width = len(frames["participants"].columns)
    if width > limits.MAX_TABLE_COLUMNS:
        warn(
            f"The participants table has {width:,} columns, and cuesearch reads back at most "
            f"{limits.MAX_TABLE_COLUMNS}. Other programs can read this export; give cuesearch the logs."
        )


def _read_source_metadata(study: Study) -> dict[str, Any]:
    """Return the metadata of the source export, if there is one. It may have gained authors and a licence."""
    source = exported_source(study.participants)
    if source is None:
        return {}
    path = source.resolve().parent.parent / DESCRIPTION_FILE
    if not path.is_file():
        return {}
    try:
        return dict(json.loads(read_text(path, limits.MAX_EVENT_BYTES)))
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(Problem(path, f"not a valid JSON object ({error})")) from error


def _column_meanings(metadata: Mapping[str, Any]) -> dict[str, str]:
    """Return what a dataset's metadata says of each column. People edit it, so it may have any shape."""
    variables = metadata.get("variableMeasured")
    if not isinstance(variables, list):
        return {}
    return {
        # An apostrophe was put before a heading that a spreadsheet would run as a formula.
        column_key(str(variable.get("name")).removeprefix("'")): str(variable.get("description", ""))
        for variable in variables
        if isinstance(variable, dict)
    }


def _summarise(people: pd.DataFrame) -> str:
    """Return a few sentences on the dataset.

    They leave out the study's notes, which name files on this computer and people who did not consent.
    """
    kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(people["kind"]).items())
    n_excluded = sum(map(bool, people["excluded"]))
    summary = f"{_FIRST_SENTENCE} Participants: {kinds}. Marked as excluded: {n_excluded}."
    n_protocols = people["protocol"].nunique()
    if n_protocols > 1:
        summary += f" The sessions ran under {n_protocols} different protocols or versions of one."
    return summary


def _build_metadata(
    people: pd.DataFrame, codebook: pd.DataFrame, source_metadata: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the dataset's metadata. Its variables are exactly the tables' headings, as they are written."""
    meanings = dict(zip(map(escape_formula, codebook["column"]), codebook["description"], strict=True))
    description = source_metadata.get("description", _FIRST_SENTENCE)
    if _GENERATED_DESCRIPTION.match(str(description)):  # one that the authors wrote stays
        description = _summarise(people)
    return {
        "@context": "https://schema.org/",
        "@type": "Dataset",
        "name": ", ".join(sorted(set(people["protocol"]) - {""})) or "Cue search",
        **source_metadata,
        "description": description,
        "variableMeasured": [
            {"@type": "PropertyValue", "name": column, "description": meaning}
            for column, meaning in meanings.items()
        ],
    }


def _readme_lines(frames: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    yield f"# Dataset\n\n{_summarise(frames['participants'])} codebook.csv explains every column.\n"
    yield "| File | Rows | A row is |\n|---|---|---|"
    for table, frame in frames.items():
        yield f"| {_path_in_export(table)} | {len(frame)} | {_ROW_MEANINGS[table]} |"
    yield "\nEveryone is in the tables. Filter on the columns `excluded` and `kind` before you analyse.\n"
    yield "The tables are in UTF-8. In Excel, open them with Data > From Text/CSV, and choose UTF-8.\n"
