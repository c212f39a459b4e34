"""Reading a cue's values as people type them: numbers, yes and no, or ordered words."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from cuesearch_shared import limits
from cuesearch_shared.errors import did_you_mean, quoted
from cuesearch_shared.loading.picture_files import PICTURE_SUFFIXES
from cuesearch_shared.protocol.schema import Cue
from cuesearch_shared.tables.cells import YES_OR_NO, TableRow, column_texts, word_key

_NUMBER = re.compile(r"-?[\d.,]+")


class CueLevels(NamedTuple):
    """A cue's ordered words, and the name of each value's picture file. Either may be empty."""

    words: tuple[str, ...]
    picture_files: tuple[str, ...]


def read_levels(row: TableRow) -> CueLevels:
    """Read the columns `levels` and `level_pictures` in a row of the table of cues."""
    words = _read_list(row, "levels")
    files = _read_list(row, "level_pictures")
    if words and not 2 <= len(words) <= limits.MAX_LEVELS:
        row.add_problem(
            "levels", f"list 2 to {limits.MAX_LEVELS} words from least to most, as in poor;fair;good"
        )
        row.reader.raise_problems()  # or else every item would be refused too
    has_blank_or_repeated_word = len(set(map(word_key, words)) - {""}) < len(words)
    if has_blank_or_repeated_word:
        row.add_problem("levels", "each level needs a wording of its own")
    for column in ("minimum", "maximum", "unit", "label_0", "label_1"):
        if words and row.value(column):
            row.add_problem(
                column, "a cue with levels takes its range and its words from them. Leave this empty"
            )
    value_count = len(words) if words else 2  # no and yes
    if files and len(files) != value_count:
        row.add_problem("level_pictures", "name a picture for each level, or two for a cue that is no or yes")
        return CueLevels(words, ())
    if not files and any(map(_is_picture_file, words)):
        files = tuple(word if _is_picture_file(word) else "" for word in words)
    return CueLevels(words, files)


def _read_list(row: TableRow, column: str) -> tuple[str, ...]:
    """Return the parts of a cell that lists them with semicolons."""
    text = row.wording(column).removesuffix(";")
    return tuple(part.strip() for part in text.split(";")) if text else ()


def _is_picture_file(text: str) -> bool:
    return text.lower().endswith(PICTURE_SUFFIXES)


def read_cue_value(row: TableRow, column: str, cue: Cue, *, required: bool = False) -> float | None:
    """Return the value of a cue in one cell, or None if it is missing or faulty.

    One of the cue's levels gives its index, a word for no or yes gives 0 or 1, and a number gives itself.
    """
    text = row.text(column)
    if cue.levels:
        level_keys = list(map(word_key, cue.levels))
        if word_key(text) in level_keys:
            return float(level_keys.index(word_key(text)))
        if row.value(column, required=required):
            row.add_problem(
                column, f"{quoted(text)} is none of the cue's levels. {did_you_mean(text, cue.levels)}"
            )
        return None
    binary_value = _binary_words(cue).get(text.casefold())
    if binary_value is not None:
        return binary_value
    has_digits = any(character.isnumeric() for character in text)
    if _is_picture_file(text) or (row.value(column) and not has_digits):
        choices = f"{cue.label_1 or 'yes'} or {cue.label_0 or 'no'}"
        advice = "For words or pictures, list them in order in a column levels of the table of cues"
        row.add_problem(column, f"{quoted(text)} is not a number, and not {choices}. {advice}")
        return None
    return row.read_number(column, required=required)


def read_cue_columns(
    rows: Sequence[TableRow], columns: Sequence[str], cue: Cue, is_in_range: Callable[[float], bool]
) -> list[list[float]]:
    """Return one cue's values, by column and then by row. A faulty cell adds a problem, and reads as 0."""
    binary_words = {} if cue.levels else _binary_words(cue)
    value_by_text: dict[str, float] = {}  # a large table repeats few values, so each is read only once
    first_binary_word: tuple[TableRow, str] | None = None  # its row and column
    texts = {column: column_texts(rows, column) for column in columns}
    for column in columns:
        for row, text in zip(rows, texts[column], strict=True):
            if text in value_by_text:
                continue
            row.reader.units[column] = cue.unit
            if first_binary_word is None and text.casefold() in binary_words:
                first_binary_word = row, column
            value = read_cue_value(row, column, cue, required=True)
            if value is None:
                continue
            if is_in_range(value):
                value_by_text[text] = value
            else:
                row.add_problem(column, f"{value:g} is outside the cue's minimum and maximum")
    is_binary = set(value_by_text.values()) <= {0.0, 1.0}
    if first_binary_word and not is_binary:
        # Most likely a dash for "unknown", which must not become a rent of 0.
        row, column = first_binary_word
        row.add_problem(column, f"{quoted(row.text(column))} stands among numbers. Write a number here too")
    return [[value_by_text.get(text, 0.0) for text in texts[column]] for column in columns]


@lru_cache(maxsize=limits.MAX_CUES)
def _binary_words(cue: Cue) -> dict[str, float]:
    """Return the value of each word for no or yes, and of the cue's two labels.

    Numbers are left out, since a number always stands for itself, whatever the labels.
    """
    words = {word: float(is_yes) for word, is_yes in YES_OR_NO.items()}
    words |= {cue.label_0.casefold(): 0.0, cue.label_1.casefold(): 1.0}
    return {word: value for word, value in words.items() if word and not _NUMBER.fullmatch(word)}
