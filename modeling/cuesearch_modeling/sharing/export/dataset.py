"""A study as a Psych-DS dataset: tables under data/, and a description of every column beside them."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from cuesearch_modeling.csv_output import csv_bytes, csv_text
from cuesearch_modeling.data.logs import live_strategies
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.session_notes import session_notes
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.data.tables.files import DESCRIPTION_FILE, exported_name, find_exported_table
from cuesearch_modeling.sharing.export.carried import exported_source, with_source_columns
from cuesearch_modeling.sharing.export.codebook import build_codebook
from cuesearch_modeling.sharing.export.tables import ExportTables, as_frames, build_tables
from cuesearch_modeling.sharing.export.variable_columns import ROW_ID, VariableColumns, typed_answers
from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError, InputError, Problem, listed
from cuesearch_shared.files.decoding import read_text
from cuesearch_shared.files.folders import is_new_or_empty, write_folder
from cuesearch_shared.tables.table import column_key, escape_formula
from cuesearch_shared.warnings import warn

_OPENING = "Choices between options described by cues, exported by cuesearch."
_OUR_OPENING = re.compile(_OPENING.replace("options", "(two )?options"))
_IN_EXCEL = (
    "The tables are in UTF-8, with text that Excel garbles at a double click. Open them there with "
    "Data > From Text/CSV, and choose UTF-8."
)
_ROWS = {
    "trials": "a finished trial",
    "clicks": "an opening of a cue or a cell",
    "participants": "a participant",
    "cues": "a cue",
    "unplayed": "a planned trial that a session never reached",
    "variables": "a level of a factor or an answer, or one that has no levels",
    "text": "a typed answer",
    "notes": "an experimenter's note on a session",
}


def write_dataset(
    study: Study, folder: Path, *, keep: Sequence[str] = (), with_text: bool = False
) -> dict[str, int]:
    """Returns each table's number of rows. Nothing is ever overwritten, and nothing is left half made.

    `keep` names further columns that no protocol declares. What participants typed, and experimenters' notes,
    are written only `with_text`.
    """
    if not is_new_or_empty(folder):
        raise CuesearchError(f"{folder} exists and is not an empty folder. Choose another with --out.")
    if not any(person.history for person in study.participants):
        raise CuesearchError("Nobody has finished a trial, so there is nothing to export.")
    people = study.participants
    variables = VariableColumns(people, keep)
    records = with_source_columns(build_tables(people, variables), people, variables.columns)
    if ROW_ID in variables.columns:  # an earlier release wrote it under that heading, which was carried over
        for record in (*records["trials"], *records["participants"]):
            record.pop(ROW_ID, None)
    live = {
        person.id: live_strategies.SEPARATOR.join(study.live_strategy_sources(person)) for person in people
    }
    if any(live.values()):
        for record in records["participants"]:
            record[live_strategies.COLUMN] = live.get(record["participant"], "")
    tables = as_frames(records | _free_text(study, wanted=with_text))
    if left := _left_of_people(people, tables["participants"]) - variables.columns.keys():
        warn(f"These columns of the participants are not exported: {listed(sorted(left))}. --keep names any.")
    # Without a byte-order mark. The Psych-DS validator takes one for a part of the first column's name on the
    # command line and not in a browser, so no list of variables would satisfy both.
    files = {f"data/{exported_name(name)}": csv_text(frame).encode() for name, frame in tables.items()}
    if not all(content.isascii() for content in files.values()):
        warn(_IN_EXCEL)
    rows, columns = tables["trials"].shape
    size = len(files[f"data/{exported_name('trials')}"])
    if rows > limits.MAX_TABLE_ROWS or columns > limits.MAX_TABLE_COLUMNS or size > limits.MAX_TABLE_BYTES:
        raise CuesearchError(
            f"A trials table of {rows:,} rows, {columns} columns and {size:,} bytes is past the limits of "
            "what cuesearch reads back. Sort the logs into several folders, and export each."
        )
    if (width := len(tables["participants"].columns)) > limits.MAX_TABLE_COLUMNS:
        warn(
            f"The participants table has {width:,} columns, and cuesearch reads back at most "
            f"{limits.MAX_TABLE_COLUMNS}. Other programs can read this export; give cuesearch the logs."
        )
    earlier = _earlier_description(study)
    columns_described = build_codebook(tables, _meanings_in(earlier) | variables.meanings)
    description = _description(tables["participants"], columns_described, earlier)
    files["codebook.csv"] = csv_bytes(columns_described)
    files["README.md"] = "\n".join(_readme(tables)).encode()
    files[DESCRIPTION_FILE] = json.dumps(description, ensure_ascii=False, indent=2).encode() + b"\n"
    write_folder(folder, files)
    return {table: len(frame) for table, frame in tables.items()}


def _left_of_people(people: Sequence[Participant], written: pd.DataFrame) -> set[str]:
    """A lab's own `accuracy` is among them, although the export works out a column of that name."""
    values = [pair for person in people for pair in person.columns.items()]
    typed = set() if exported_source(people) else {name for name, value in values if value.source}
    return typed | ({name for name, _ in values} - set(written.columns))


def _free_text(study: Study, *, wanted: bool) -> ExportTables:
    """Return the tables that may name people, if they are `wanted`. A note says what is left out."""
    damaged: list[str] = []
    tables: ExportTables = {
        "text": list(typed_answers(study.participants)),
        "notes": [
            {"participant": note.participant, "experimenter_note": note.text}
            for note in session_notes(study, damaged)
        ],
    }
    for problem in damaged:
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


def _earlier_description(study: Study) -> dict[str, Any]:
    """That of the export which this one is made from: it may have gained authors and a licence."""
    source = exported_source(study.participants)
    path = source.resolve().parent.parent / DESCRIPTION_FILE if source else None
    if path is None or not path.is_file():
        return {}
    try:
        return dict(json.loads(read_text(path, limits.MAX_EVENT_BYTES)))
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(Problem(path, f"not a valid JSON object ({error})")) from error


def _meanings_in(description: Mapping[str, Any]) -> dict[str, str]:
    variables = description.get("variableMeasured")
    return {
        column_key(str(variable.get("name")).removeprefix("'")): str(variable.get("description", ""))
        for variable in (variables if isinstance(variables, list) else [])
        if isinstance(variable, dict)
    }


def _summary(people: pd.DataFrame) -> str:
    """Not the study's notes, which name files on this computer and people who did not consent."""
    kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(people["kind"]).items())
    versions = people["protocol"].nunique()
    words = f"{_OPENING} Participants: {kinds}. Marked as excluded: {sum(map(bool, people['excluded']))}."
    if versions > 1:
        words += f" The sessions ran under {versions} different protocols or versions of one."
    return words


def _description(people: pd.DataFrame, columns: pd.DataFrame, earlier: Mapping[str, Any]) -> dict[str, Any]:
    """The dataset's metadata. Its variables are exactly the tables' headings, as they are written."""
    meanings = dict(zip(map(escape_formula, columns["column"]), columns["description"], strict=True))
    is_own_words = not _OUR_OPENING.match(str(earlier.get("description", _OPENING)))
    return {
        "@context": "https://schema.org/",
        "@type": "Dataset",
        "name": ", ".join(sorted(set(people["protocol"]) - {""})) or "Cue search",
        **earlier,
        "description": earlier["description"] if is_own_words else _summary(people),
        "variableMeasured": [
            {"@type": "PropertyValue", "name": column, "description": words}
            for column, words in meanings.items()
        ],
    }


def _readme(tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    yield f"# Dataset\n\n{_summary(tables['participants'])} codebook.csv explains every column.\n"
    yield "| File | Rows | A row is |\n|---|---|---|"
    for name, frame in tables.items():
        yield f"| data/{exported_name(name)} | {len(frame)} | {_ROWS[name]} |"
    yield "\nEveryone is in the tables. Filter on the columns `excluded` and `kind` before you analyse.\n"
    yield "The tables are in UTF-8. In Excel, open them with Data > From Text/CSV, and choose UTF-8.\n"
