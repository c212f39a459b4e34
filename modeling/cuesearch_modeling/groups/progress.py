"""A progress bar for whatever is sampled."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from cuesearch_modeling.groups.fit import ProgressCallback


@contextmanager
def progress_bar(*, shown: bool = True) -> Iterator[ProgressCallback]:
    """On standard error, where that is a terminal or a notebook."""
    console = Console(stderr=True)
    shown = shown and (console.is_terminal or console.is_jupyter)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=console, transient=True, disable=not shown)
    task = bar.add_task("", total=1)

    def watch(what: str, done: float) -> None:
        words = "".join(filter(str.isprintable, what))
        if done == 0:
            words += " (slower the first time)"
        bar.update(task, description=words, completed=min(done, 0.99))
        bar.start()

    try:
        yield watch
    finally:
        if bar.live.is_started:
            bar.stop()
