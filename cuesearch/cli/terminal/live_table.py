"""The service's booths in the terminal."""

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

_REFRESH_SECONDS = 0.5


def show_live_table(
    service: RunningService, *, blind: bool = False, until: Callable[[], bool] = lambda: False
) -> None:
    """A table that updates in place. Into a file or a pipe, a line whenever a booth's news changes."""
    console, maker = Console(), CardCache(service, blind=blind)
    told: dict[str, object] = {}
    problems: list[str] = []
    with Live(console=console, auto_refresh=False, transient=not console.is_terminal) as live:
        while True:
            done = until()
            service.raise_if_failed()
            problems, earlier = service.problems(), problems
            for problem in problems:
                if problem not in earlier:
                    console.print(Text(printable(problem)), soft_wrap=True)
            cards = maker.current_cards()
            rows = {card.id: _row(card) for card in cards}
            verdicts = {card.id: card.strategy and card.strategy.verdict for card in cards}
            if console.is_terminal:
                live.update(_table(list(rows.values()), console.height - 8), refresh=True)
            for session, row in {} if console.is_terminal else rows.items():
                news = (row["state"], verdicts[session], row["flags"])
                if told.get(session) != news:
                    told[session] = news
                    line = row | {"now": row["now"] and f"now {row['now']}"}
                    print(printable("  ".join(filter(None, line.values()))), flush=True)
            if done:
                return
            time.sleep(_REFRESH_SECONDS)


def _row(card: SessionCard) -> dict[str, str]:
    answer = card.strategy
    return {
        "participant": card.participant + ("" if card.kind is SessionKind.REAL else f" ({card.kind})"),
        "condition": card.condition,
        "progress": card.trials or f"{card.progress:.0%}",
        "state": card.state,
        "strategy": str(answer or ""),
        "probability": f"{answer.probability:.2f}" if answer and answer.probability else "",
        "now": card.now.verdict if card.now else "",
        "flags": ", ".join([*card.alerts, *card.flags]),
    }


def _table(rows: list[dict[str, str]], room: int) -> Table | Text:
    if not rows:
        return Text("Waiting for a booth.")
    over = (ActivityState.FINISHED, ActivityState.DECLINED)
    shown = sorted(rows, key=lambda row: row["state"] not in over)[-max(room, 1) :]
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    hidden = len(rows) - len(shown)
    table = Table(*columns, box=box.SIMPLE_HEAD, caption=f"and {hidden} more" if hidden else None)
    for row in rows:
        if any(row is other for other in shown):
            table.add_row(*(Text(printable(row[column])) for column in columns))
    return table
