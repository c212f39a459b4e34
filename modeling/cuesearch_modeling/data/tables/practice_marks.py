"""Recognising the practice trials in another program's table, so that they count as training."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from cuesearch_modeling.data.tables.rows import is_standard_column
from cuesearch_shared.errors import CuesearchError, did_you_mean, listed, quoted
from cuesearch_shared.ids import natural_sort_key
from cuesearch_shared.tables.cells import MISSING_LEVEL_MARKS, YES_OR_NO, TableReader, word_key
from cuesearch_shared.tables.table import column_key
from cuesearch_shared.warnings import warn

TRAINING_COLUMN = "training_trial"
# A heading or a value, as a `column_key`: practice, is_practice, practice_block_1, Übungsdurchgang, PracProc.
_PRACTICE = re.compile(
    r"(is_?)?(practi[cs]e|prac|warm_?up|(ü|ue)bungs?|oefen(ing)?|pr[aá]c?tica|pratique)"
    r"(_?(trials?|block|phase|round|durchgang|proc(edure)?|list|loop)){0,3}_?[0-9]*"
)
_LOOP_COUNTER = ".thisn"  # PsychoPy fills the column LOOP.thisN in the rows of that loop, and in no others

type PracticeMarks = Mapping[str, Collection[str]]  # the values that mark practice, by their column


def find_practice_marks(
    readers: Sequence[TableReader],
    participant_column: str,
    cue_keys: Collection[str],
    ignored: Collection[str] = (),
) -> PracticeMarks:
    """Return the words for practice in any column, and those for yes in a column that is headed practice.

    Any value is a mark in the counter of a PsychoPy loop that has such a word for its name.

    A column counts only if it marks a part of somebody's rows. Otherwise it describes people, as a condition
    does. A table that has the column `training_trial` says itself which trials count, and is not searched.
    """
    unmarked = [reader for reader in readers if not reader.has_column(TRAINING_COLUMN)]
    columns = dict.fromkeys(column for reader in unmarked for column in reader.table.columns)
    marks = {}
    for column in columns:
        has_other_meaning = is_standard_column(column, cue_keys) and column not in ("item", "trial")
        if has_other_meaning or column in (participant_column, *ignored):
            continue
        texts = _distinct_texts(unmarked, column)
        found = {text for text in texts if _PRACTICE.fullmatch(column_key(text))}
        is_yes_or_no = bool(_PRACTICE.fullmatch(column)) and all(
            word_key(text) in YES_OR_NO for text in texts
        )
        if is_yes_or_no:
            found = {text for text in texts if YES_OR_NO[word_key(text)]}
        elif _counts_a_practice_loop(column):
            found = texts
        if found and _marks_part_of_a_session(unmarked, participant_column, column, found):
            marks[column] = found
    return marks


def find_named_values(
    readers: Sequence[TableReader], named: Sequence[tuple[str, str]], option: str
) -> dict[str, set[str]]:
    """Return the values that an `option` names, each with its column, as the tables spell them."""
    marks: dict[str, set[str]] = defaultdict(set)
    for column, value in named:
        texts = _distinct_texts(readers, column)
        found = {text for text in texts if word_key(text) == word_key(value)}
        if not found:
            columns = dict.fromkeys(column for reader in readers for column in reader.table.columns)
            if column not in columns:
                advice = did_you_mean(column, columns)
            else:
                advice = did_you_mean(value, sorted(texts)) if texts else "That column is empty."
            raise CuesearchError(f"{option}: no row has {quoted(value)} in {quoted(column)}. {advice}")
        marks[column] |= found
    return marks


def with_practice_as_training(readers: Sequence[TableReader], marks: PracticeMarks) -> list[TableReader]:
    """Return readers of the same tables with 1 in `training_trial` where a row has a mark, and warn of it."""
    if not marks:
        return list(readers)
    described = " or ".join(
        f"{listed(sorted(texts, key=natural_sort_key))} in {column}" for column, texts in marks.items()
    )
    warn(
        f"Trials with {described} count as practice. Analyses leave them out, unless you add --with-training."
    )
    return [_with_training_column(reader, marks) for reader in readers]


def _counts_a_practice_loop(column: str) -> bool:
    return column.endswith(_LOOP_COUNTER) and bool(_PRACTICE.fullmatch(column.removesuffix(_LOOP_COUNTER)))


def _distinct_texts(readers: Sequence[TableReader], column: str) -> set[str]:
    texts = set()
    for reader in readers:
        if (index := reader.table.columns.get(column)) is not None:
            texts |= {cells[index] for _, cells in reader.table.rows if index < len(cells)}
    return texts - MISSING_LEVEL_MARKS


def _marks_part_of_a_session(
    readers: Sequence[TableReader], participant_column: str, column: str, marks: Collection[str]
) -> bool:
    """Return whether somebody has rows with one of the `marks` in a column, and rows without."""
    ids_by_marked: dict[bool, set[str]] = {True: set(), False: set()}
    for reader in readers:
        columns = reader.table.columns
        for _, cells in reader.table.rows:
            person_id = _cell(cells, columns.get(participant_column))
            ids_by_marked[_cell(cells, columns.get(column)) in marks].add(person_id)
    return bool(ids_by_marked[True] & ids_by_marked[False] - {""})


def _cell(cells: Sequence[str], index: int | None) -> str:
    return cells[index] if index is not None and index < len(cells) else ""


def _with_training_column(reader: TableReader, marks: PracticeMarks) -> TableReader:
    """Return a reader in whose table the marked rows are training. The two share their list of problems."""
    table = reader.table
    width = max([max(table.columns.values()) + 1, *(len(cells) for _, cells in table.rows)])
    index = table.columns.get(TRAINING_COLUMN, width)
    rows: list[tuple[int, Sequence[str]]] = []
    for number, cells in table.rows:
        if any(_cell(cells, table.columns.get(column)) in texts for column, texts in marks.items()):
            padded = [*cells, *[""] * (index + 1 - len(cells))]
            padded[index] = "1"
            rows.append((number, padded))
        else:
            rows.append((number, cells))
    marked = TableReader(replace(table, columns=table.columns | {TRAINING_COLUMN: index}, rows=rows))
    marked.problems = reader.problems
    return marked
