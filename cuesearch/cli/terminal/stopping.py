"""Ending a command that runs until it is told to stop."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def stop_signals() -> Iterator[Callable[[], bool]]:
    """Gives a function that says whether Ctrl+C or SIGTERM has come. A second Ctrl+C ends the process.

    An exception from a signal handler could land anywhere, also in the middle of closing down.
    """
    heard: list[int] = []

    def hear(number: int, _: object) -> None:
        heard.append(number)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    names = ("SIGINT", "SIGTERM", "SIGBREAK")  # the last is Windows's
    before = {number: signal.signal(number, hear) for number in signal.Signals if number.name in names}
    try:
        yield lambda: bool(heard)
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_IGN if heard and number != signal.SIGINT else handler)
