"""Prints results on standard output, and notes and progress on standard error."""

import math
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, zip_longest
from typing import TYPE_CHECKING, TextIO

from cuesearch.cli.options import OutputFormat
from cuesearch.terminal_messages import printable, say
from cuesearch_shared.notes import group_notes

if TYPE_CHECKING:
    import pandas as pd

BYTE_ORDER_MARK = "\ufeff"
_GAP = "  "
_MAX_TEXT_COLUMNS = 110  # longer lines of prose are hard to follow


def progress[T](steps: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield `steps`, with a progress bar and the time that is left, where standard error is a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    # By default the pace is that of the last 30 seconds, so steps that take longer would give no estimate.
    with Progress(
        *Progress.get_default_columns(),
        "left",
        console=console,
        transient=True,
        speed_estimate_period=math.inf,
        disable=not console.is_terminal,
    ) as bar:
        yield from bar.track(steps, total=total, description=description)


def show(frame: "pd.DataFrame", output: OutputFormat, title: str = "") -> None:
    """Print a result, and the notes in its `attrs`."""
    from cuesearch_modeling.csv_output import csv_text
    from cuesearch_modeling.results.frames import frame_notes

    if output is OutputFormat.CSV:
        print(_marked_for_windows(csv_text(frame)), end="", flush=True)
    else:
        show_table(frame, title)
    show_notes(frame_notes(frame))


def show_notes(notes: Iterable[str]) -> None:
    """Print notes on standard error, each once, under the headings of their kinds."""
    for kind, kind_notes in group_notes(notes).items():
        lines = [_wrapped(note, sys.stderr, first_indent="  - ") for note in kind_notes]
        say("\n".join([f"{kind.value}:", *lines, ""]))


def show_conclusion(sentences: Iterable[str]) -> None:
    """Print the sentences with which a command ends, each on a line of its own."""
    for sentence in sentences:
        print(_wrapped(printable(sentence), sys.stdout), flush=True)


def _wrapped(text: str, stream: TextIO, first_indent: str = "") -> str:
    """Return text broken between words at the terminal's width. For a file or a pipe it stays whole."""
    if not stream.isatty():
        return first_indent + text
    return textwrap.fill(
        text,
        min(shutil.get_terminal_size().columns - 1, _MAX_TEXT_COLUMNS),
        initial_indent=first_indent,
        subsequent_indent=" " * len(first_indent),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _marked_for_windows(text: str) -> str:
    """Return CSV with a byte-order mark where Windows needs one.

    Without it, Windows PowerShell takes redirected UTF-8 for the console's code page.
    """
    if sys.platform == "win32" and not sys.stdout.isatty() and not text.isascii():
        return BYTE_ORDER_MARK + text
    return text


def show_table(frame: "pd.DataFrame", title: str = "") -> None:
    """Print a frame in aligned columns, without its notes.

    No value is ever wrapped or cut. Columns that a narrow terminal has no room for go below their row.
    """
    import pandas as pd
    from rich.cells import cell_len

    headings = [printable(str(name)) for name in frame.columns]
    rows = [
        ["" if pd.isna(value) else _formatted(value) for value in row]
        for row in frame.itertuples(index=False)
    ]
    columns = zip(headings, *rows, strict=True)
    widths = [max(cell_len(line) for cell in column for line in cell.split("\n")) for column in columns]
    numeric = [pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes]
    terminal_width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    right_edges = [end - len(_GAP) for end in accumulate(width + len(_GAP) for width in widths)]
    n_fitting = max(1, sum(edge < terminal_width for edge in right_edges))

    def print_row(cells: Sequence[str]) -> None:
        """Print the columns that fit. A value may have several lines."""
        for parts in zip_longest(*(cell.split("\n") for cell in cells[:n_fitting]), fillvalue=""):
            padded = [
                _padded(part, width, to_the_right=right)
                for part, width, right in zip(parts, widths, numeric, strict=False)
            ]
            print(_GAP.join(padded).rstrip())

    print(f"\n{title}\n" if title else "")
    print_row(headings)
    print_row(["─" * width for width in widths])
    for row in rows:
        print_row(row)
        overflow = [
            f"{name}: {', '.join(cell.splitlines())}"
            for name, cell in zip(headings[n_fitting:], row[n_fitting:], strict=True)
            if cell
        ]
        if overflow:
            print(
                textwrap.fill(
                    " | ".join(overflow),
                    terminal_width - 1,
                    initial_indent=_GAP * 2,
                    subsequent_indent=_GAP * 2,
                )
            )
    print(flush=True)


def _formatted(value: object) -> str:
    """Return a value as the table shows it."""
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) < 1e6 else f"{value:.3g}"
    return printable(str(value))


def _padded(text: str, width: int, *, to_the_right: bool) -> str:
    """Return text filled with spaces to a width in terminal columns, of which some characters take two."""
    from rich.cells import cell_len

    spaces = " " * (width - cell_len(text))
    return spaces + text if to_the_right else text + spaces
