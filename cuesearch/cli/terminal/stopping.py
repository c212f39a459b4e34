"""Ending a command that runs until it is told to stop."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def stop_signals() -> Iterator[Callable[[], bool]]:
    """Yield a function that says whether Ctrl+C or SIGTERM has come. A second Ctrl+C ends the process.

    An exception from a signal handler could land anywhere, also in the middle of closing down.
    """
    received: list[int] = []

    def note_signal(number: int, _: object) -> None:
        received.append(number)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    names = ("SIGINT", "SIGTERM", "SIGBREAK")  # the last is Windows's
    earlier_handlers = {
        number: signal.signal(number, note_signal) for number in signal.Signals if number.name in names
    }
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in earlier_handlers.items():
            # Once the process is closing down, only Ctrl+C may cut that short.
            is_ignored = bool(received) and number != signal.SIGINT
            signal.signal(number, signal.SIG_IGN if is_ignored else handler)
