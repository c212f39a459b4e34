"""The errors that a user can act on. The command line prints them without a traceback."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

_PROBLEMS_SHOWN = 50
_VALUES_SHOWN = 10
_CHARACTERS_SHOWN = 120  # enough for the longest ID with its session's, so that no two read alike


class CuesearchError(Exception):
    """Something is wrong with a request or a file, and the message says what to do."""


@dataclass(frozen=True)
class Problem:
    """One fault in a file. `row` counts from 1, as a spreadsheet or a text editor does."""

    file: Path
    message: str
    row: int | None = None
    column: str | None = None

    def __str__(self) -> str:
        is_text = self.file.suffix.lower() in {".toml", ".jsonl"}
        row_word, column_word = ("line", "key") if is_text else ("row", "column")
        place = [str(self.file)]
        if self.row is not None:
            place.append(f"{row_word} {self.row}")
        if self.column is not None:
            place.append(f"{column_word} {self.column}")
        return f"{', '.join(place)}: {self.message}"


class InputError(CuesearchError):
    """Every problem found in the files that were read."""

    def __init__(self, *problems: Problem) -> None:
        self.problems: Sequence[Problem] = tuple(dict.fromkeys(problems))
        super().__init__(*self.problems)

    def __str__(self) -> str:
        lines = [str(problem) for problem in self.problems[:_PROBLEMS_SHOWN]]
        if len(self.problems) > _PROBLEMS_SHOWN:
            lines.append(f"... and {len(self.problems) - _PROBLEMS_SHOWN} more")
        return "\n".join(lines)


class EventError(CuesearchError):
    """An event is malformed, or cannot follow the events before it."""


class StorageError(CuesearchError):
    """A log cannot be written."""


def quoted(text: object) -> str:
    """A user's value as it appears in a message: short, and without control characters."""
    text = str(text)
    return repr(text if len(text) <= _CHARACTERS_SHOWN else text[: _CHARACTERS_SHOWN - 3] + "...")


def listed(values: Iterable[object]) -> str:
    """A user's values as they appear in a message: the first few, and how many more there are."""
    values = list(values)
    shown = [quoted(value) for value in values[:_VALUES_SHOWN]]
    if len(values) > _VALUES_SHOWN:
        shown.append(f"{len(values) - _VALUES_SHOWN:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that suggests the closest known word or, failing that, lists them."""
    known = list(known)
    close = difflib.get_close_matches(word[:100], known, n=1)
    return f"Did you mean {quoted(close[0])}?" if close else f"Known: {', '.join(known[:40])}."
