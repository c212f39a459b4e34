"""The threads that serve an open session.

They are daemon threads, and whoever opens the session waits for them on closing it. Python waits for all
other threads, those of a `ThreadPoolExecutor` included, before it runs `atexit`. A script that leaves the
closing of its `Client` to `atexit` would then never end.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from threading import Thread


def run_in_background(work: Callable[[], None], name: str) -> Future[None]:
    """Start `work` on a daemon thread, and return a future that is done when it is, with any error."""
    done = Future[None]()

    def run() -> None:
        try:
            work()
        except BaseException as error:
            done.set_exception(error)
        else:
            done.set_result(None)

    Thread(target=run, name=name, daemon=True).start()
    return done


@contextmanager
def printing_in_background() -> Iterator[Callable[[Callable[[], None]], None]]:
    """Yield a function that queues a call which prints. On leaving the `with` block, wait for all of them.

    A terminal can block, for example while text is selected in it, and a session must not wait for that.
    """
    calls = SimpleQueue[Callable[[], None] | None]()  # None ends the thread

    def print_all() -> None:
        for call in iter(calls.get, None):
            with suppress(Exception):  # a terminal that has gone is no reason to stop a session
                call()

    done = run_in_background(print_all, "terminal")
    try:
        yield calls.put
    finally:
        calls.put(None)
        done.result()
