"""Warnings: doubts about a file that do not stop a command, such as an encoding that had to be guessed.

Users know them as notes. A warning cannot get lost: unless a caller collects it, to put it beside a result,
it goes to standard error.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# The list of the innermost `collect_warnings` block, or None outside any.
_collected: ContextVar[list[str] | None] = ContextVar("collected_warnings", default=None)


def warn(message: str) -> None:
    """Add a warning to those that are being collected or, if nobody collects them, print it."""
    collected = _collected.get()
    if collected is None:
        logging.getLogger("cuesearch").warning("Note: %s", message)
    elif message not in collected:
        collected.append(message)


@contextmanager
def collect_warnings() -> Iterator[list[str]]:
    """Yield a list that receives the warnings given inside the block, without duplicates.

    If the block raises an error, the warnings are passed on, since one of them may explain it.
    """
    collected: list[str] = []
    token = _collected.set(collected)
    try:
        yield collected
    except BaseException:
        _collected.reset(token)
        for message in collected:
            warn(message)
        raise
    _collected.reset(token)


@contextmanager
def deduplicate_warnings() -> Iterator[None]:
    """Hold back the warnings given inside the block, and pass each on once at its end.

    This is for work that reads the same file several times. It also serves as a decorator.
    """
    with collect_warnings() as collected:
        yield
    for message in collected:
        warn(message)
