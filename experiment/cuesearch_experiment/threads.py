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
    """Start `work` on a daemon thread. The result says when it is done, and has its error if it failed."""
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
    """Give a function that queues a call which prints. On the way out, wait for all of those calls.

    A terminal can block, for one while text is selected in it, and a session must not wait for that.
    """
    calls = SimpleQueue[Callable[[], None] | None]()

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
