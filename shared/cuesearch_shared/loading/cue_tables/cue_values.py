"""A cue's values as people type them: numbers, yes and no, or ordered words."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from cuesearch_shared import limits
from cuesearch_shared.errors import did_you_mean, quoted
from cuesearch_shared.loading.picture_files import PICTURE_SUFFIXES
from cuesearch_shared.protocol.schema import Cue
from cuesearch_shared.tables.cells import YES_OR_NO, TableRow, column_texts, word_key


def read_levels(row: TableRow) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The ordered words in a row of the table of cues, and the file of each value's picture."""
    levels, files = _listed(row, "levels"), _listed(row, "level_pictures")
    if levels and not 2 <= len(levels) <= limits.MAX_LEVELS:
        row.add_problem(
            "levels", f"list 2 to {limits.MAX_LEVELS} words from least to most, as in poor;fair;good"
        )
        row.reader.raise_problems()  # or else every item would be refused too
    if len(set(map(word_key, levels)) - {""}) < len(levels):
        row.add_problem("levels", "each level needs a wording of its own")
    for column in ("minimum", "maximum", "unit", "label_0", "label_1"):
        if levels and row.value(column):
            row.add_problem(
                column, "a cue with levels takes its range and its words from them. Leave this empty"
            )
    if files and len(files) != (len(levels) or 2):
        row.add_problem("level_pictures", "name a picture for each level, or two for a cue that is no or yes")
        return levels, ()
    if not files and any(map(_is_file, levels)):
        files = tuple(level if _is_file(level) else "" for level in levels)
    return levels, files


def _listed(row: TableRow, column: str) -> tuple[str, ...]:
    text = row.wording(column).removesuffix(";")
    return tuple(part.strip() for part in text.split(";")) if text else ()


def _is_file(text: str) -> bool:
    return text.lower().endswith(PICTURE_SUFFIXES)


def read_cue_value(row: TableRow, column: str, cue: Cue, *, required: bool = False) -> float | None:
    text = row.text(column)
    if cue.levels:
        keys = list(map(word_key, cue.levels))
        if word_key(text) in keys:
            return float(keys.index(word_key(text)))
        if row.value(column, required=required):
            row.add_problem(
                column, f"{quoted(text)} is none of the cue's levels. {did_you_mean(text, cue.levels)}"
            )
        return None
    if (value := _binary_words(cue).get(text.casefold())) is not None:
        return value
    if _is_file(text) or (row.value(column) and not any(map(str.isnumeric, text))):
        choices = f"{cue.label_1 or 'yes'} or {cue.label_0 or 'no'}"
        advice = "For words or pictures, list them in order in a column levels of the table of cues"
        row.add_problem(column, f"{quoted(text)} is not a number, and not {choices}. {advice}")
        return None
    return row.read_number(column, required=required)


def read_cue_columns(
    rows: Sequence[TableRow], columns: Sequence[str], cue: Cue, allows: Callable[[float], bool]
) -> list[list[float]]:
    """One cue's values in each of `columns`. A faulty cell is noted, and reads as 0."""
    words = {} if cue.levels else _binary_words(cue)
    known: dict[str, float] = {}
    first_word: tuple[TableRow, str] | None = None
    texts = {column: column_texts(rows, column) for column in columns}
    for column in columns:
        for row, text in zip(rows, texts[column], strict=True):
            if text in known:
                continue
            row.reader.units[column] = cue.unit
            if text.casefold() in words:
                first_word = first_word or (row, column)
            value = read_cue_value(row, column, cue, required=True)
            if value is not None and not allows(value):
                row.add_problem(column, f"{value:g} is outside the cue's minimum and maximum")
            elif value is not None:
                known[text] = value
    if first_word and not set(known.values()) <= {0.0, 1.0}:
        # Most likely a dash for "unknown", which must not become a rent of 0.
        row, column = first_word
        row.add_problem(column, f"{quoted(row.text(column))} stands among numbers. Write a number here too")
    return [[known.get(text, 0.0) for text in texts[column]] for column in columns]


@lru_cache(maxsize=limits.MAX_CUES)
def _binary_words(cue: Cue) -> dict[str, float]:
    """The words for a binary cue's values. A number always stands for itself, whatever the labels."""
    words = {word: float(yes) for word, yes in YES_OR_NO.items()}
    words |= {cue.label_0.casefold(): 0.0, cue.label_1.casefold(): 1.0}
    return {word: value for word, value in words.items() if word and not re.fullmatch(r"-?[\d.,]+", word)}
