"""A progress bar for whatever is sampled."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from cuesearch_modeling.groups.fit import ProgressCallback


@contextmanager
def progress_bar(*, shown: bool = True) -> Iterator[ProgressCallback]:
    """Yield a callback that draws a bar on standard error, if that is a terminal or a notebook.

    The bar appears at the first call, and is erased at the end.
    """
    console = Console(stderr=True)
    is_visible = shown and (console.is_terminal or console.is_jupyter)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=console, transient=True, disable=not is_visible)
    task = bar.add_task("", total=1)

    def show_progress(description: str, share_done: float) -> None:
        printable = "".join(filter(str.isprintable, description))
        if share_done == 0:  # the model is being compiled
            printable += " (slower the first time)"
        bar.update(task, description=printable, completed=min(share_done, 0.99))
        bar.start()

    try:
        yield show_progress
    finally:
        if bar.live.is_started:
            bar.stop()
