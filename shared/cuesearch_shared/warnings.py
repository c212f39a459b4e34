"""Doubts about a file that do not stop a command, such as an encoding that had to be guessed.

A note cannot get lost: unless a caller gathers it, to put it beside a result, it goes to standard error.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_gathered: ContextVar[list[str] | None] = ContextVar("gathered", default=None)


def warn(note: str) -> None:
    notes = _gathered.get()
    if notes is None:
        logging.getLogger("cuesearch").warning("Note: %s", note)
    elif note not in notes:
        notes.append(note)


@contextmanager
def collect_warnings() -> Iterator[list[str]]:
    """The notes that are told inside, each once. After an error they are passed on: one may explain it."""
    notes: list[str] = []
    before = _gathered.set(notes)
    try:
        yield notes
    except BaseException:
        _gathered.reset(before)
        for note in notes:
            warn(note)
        raise
    _gathered.reset(before)


@contextmanager
def deduplicate_warnings() -> Iterator[None]:
    """For work that reads the same file several times. It also serves as a decorator."""
    with collect_warnings() as notes:
        yield
    for note in notes:
        warn(note)
