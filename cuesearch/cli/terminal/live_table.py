"""The service's sessions in the terminal."""

import time
from collections.abc import Callable

from rich import box
from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from cuesearch.terminal_messages import printable
from cuesearch_modeling.monitor.overview.cards import CardCache, SessionCard
from cuesearch_modeling.service.service import ActivityState, RunningService
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.wire.headline import brief_probability

_REFRESH_SECONDS = 0.5


def show_live_table(
    service: RunningService, *, blind: bool = False, until: Callable[[], bool] = lambda: False
) -> None:
    """Show the service's sessions and problems until `until` returns True.

    A terminal gets a table that updates in place. A file or a pipe gets a line whenever a session changes.
    """
    console = Console()
    card_cache = CardCache(service, blind=blind)
    last_printed: dict[str, object] = {}
    known_problems: list[str] = []
    with Live(console=console, auto_refresh=False, transient=not console.is_terminal) as live:
        while True:
            is_last_round = until()
            service.raise_if_failed()
            problems = service.problems()
            for problem in problems:
                if problem not in known_problems:
                    console.print(Text(printable(problem)), soft_wrap=True)
            known_problems = problems
            cards = card_cache.current_cards()
            if console.is_terminal:
                max_rows = console.height - 8  # the rest is for the heading, the caption and messages
                live.update(_table([_row(card) for card in cards], max_rows), refresh=True)
            else:
                _print_changes(cards, last_printed)
            if is_last_round:
                return
            time.sleep(_REFRESH_SECONDS)


def _print_changes(cards: list[SessionCard], last_printed: dict[str, object]) -> None:
    """Print each session whose state, verdict or flags differ from `last_printed`, and update that."""
    for card in cards:
        row = _row(card)
        summary = (row["state"], card.strategy and card.strategy.verdict, row["flags"])
        if last_printed.get(card.id) != summary:
            last_printed[card.id] = summary
            if row["now"]:
                row["now"] = f"now {row['now']}"
            print(printable("  ".join(filter(None, row.values()))), flush=True)


def _row(card: SessionCard) -> dict[str, str]:
    """Return a session's text for each column."""
    headline = card.strategy
    return {
        "participant": card.participant + ("" if card.kind is SessionKind.REAL else f" ({card.kind})"),
        "condition": card.condition,
        "progress": card.trials or f"{card.progress:.0%}",
        "state": card.state,
        "strategy": str(headline or ""),
        "probability": brief_probability(headline.probability) if headline else "",
        "now": card.now.title if card.now else "",
        "flags": ", ".join([*card.alerts, *card.flags]),
    }


def _table(rows: list[dict[str, str]], max_rows: int) -> Table | Text:
    """Return a table of at most `max_rows`, without empty columns. Sessions that are over give way first."""
    if not rows:
        return Text("Waiting for a booth.")
    over = (ActivityState.FINISHED, ActivityState.DECLINED, ActivityState.SCREENED_OUT)
    over_first = sorted(rows, key=lambda row: row["state"] not in over)
    shown = over_first[-max(max_rows, 1) :]
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    hidden_count = len(rows) - len(shown)
    table = Table(*columns, box=box.SIMPLE_HEAD, caption=f"and {hidden_count} more" if hidden_count else None)
    for row in rows:  # in their original order
        if any(row is other for other in shown):
            table.add_row(*(Text(printable(row[column])) for column in columns))
    return table
