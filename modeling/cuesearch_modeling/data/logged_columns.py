"""The further columns that a log supplies."""

from collections.abc import Iterator

from cuesearch_modeling.data.columns import Columns, Value
from cuesearch_shared.session import Session


def trial_columns(session: Session) -> Iterator[Columns]:
    """For each finished trial. `position` is the place of its block in this person's session."""
    positions: dict[int, int] = {}
    for trial in session.trials:
        block = session.started.plan[trial.slot].block
        yield {
            "block": Value.of(trial.block.name, rank=block),
            "position": Value.of(positions.setdefault(block, len(positions) + 1)),
            "points": Value.of(round(trial.points, 9)),
        }
