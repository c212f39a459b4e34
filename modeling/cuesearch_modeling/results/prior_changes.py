"""What two sets of priors expect of people, side by side and in plain words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from cuesearch_modeling.classify.filter.courses import COURSES, CourseKind
from cuesearch_modeling.priors.record import BoardKind, BoardPriors, Priors
from cuesearch_shared.strategies.built_in import strategies_by_name
from cuesearch_shared.strategies.strategy import Strategy

_BOARD_WORDS = {
    BoardKind.ROWS: "a board that opens row by row",
    BoardKind.CELLS: "a board that opens cell by cell",
    BoardKind.NO_CLICKS: "a board without clicks",
}
_COURSE_WORDS = {
    CourseKind.STEADY: "keep to one strategy",
    CourseKind.MIXING: "mix strategies",
    CourseKind.SWITCHING: "change once",
}
_CHANGES_SHOWN = 5  # for each board
_SMALLEST_CHANGE = 0.01  # which whole percentages can show


class _Alternative(NamedTuple):
    """A first strategy or a course: its ID, its weight where priors give none, and the people who have it."""

    name: str
    weight: float
    words: str


def changes_frame(start: Priors, fitted: Priors, user_strategies: Sequence[Strategy]) -> pd.DataFrame:
    """Return the expected shares of people before and after a fit, on each board that it had people for."""
    first_strategies = [
        _Alternative(f"strategy/{strategy.name}", strategy.prior, f"begin with '{strategy.label}'")
        for strategy in strategies_by_name(user_strategies).values()
    ]
    courses = [
        _Alternative(course.trait.name, course.weight, _COURSE_WORDS[course.kind]) for course in COURSES
    ]
    rows = []
    for kind, board in fitted.boards.items():
        earlier = start.boards.get(kind, BoardPriors())
        if board is earlier:
            continue
        for alternatives in (first_strategies, courses):
            on_this_board = [alternative for alternative in alternatives if alternative.name in board.weights]
            before, after = _shares(on_this_board, earlier), _shares(on_this_board, board)
            rows += [(kind.value, board.people, words, before[words], after[words]) for words in after]
    return pd.DataFrame(rows, columns=["board", "people", "who", "before", "after"])


def _shares(alternatives: Sequence[_Alternative], board: BoardPriors) -> dict[str, float]:
    """Return the alternatives' prior probabilities by their words. Those with the same words are added up."""
    weights: dict[str, float] = defaultdict(float)
    for alternative in alternatives:
        weights[alternative.words] += board.weights.get(alternative.name, alternative.weight)
    total = sum(weights.values())
    return {words: weight / total for words, weight in weights.items()}


def describe_changes(changes: pd.DataFrame) -> Iterator[str]:
    """Yield for each board how many people had it, and the expectations that changed most."""
    for kind, words in _BOARD_WORDS.items():
        rows = changes[changes["board"] == kind.value]
        if rows.empty:
            yield f"Nobody had {words}, so those priors stay as they were."
            continue
        sizes = (rows["after"] - rows["before"]).abs()
        largest = rows.loc[sizes[sizes >= _SMALLEST_CHANGE].nlargest(_CHANGES_SHOWN).index]
        outcome = "Their priors hardly changed." if largest.empty else "What changed most:"
        yield f"{rows['people'].iloc[0]:,} of the participants had {words}. {outcome}"
        for row in largest.itertuples():
            yield f"  - {row.after:.0%} of people are expected to {row.who}, in place of {row.before:.0%}."
