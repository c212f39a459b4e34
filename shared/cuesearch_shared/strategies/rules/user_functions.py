"""A researcher's plain functions as rules. They see one moment at a time, and their answers are checked."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.protocol.schema import Item
from cuesearch_shared.strategies.board_states import View
from cuesearch_shared.strategies.cue_arrays import Array, Cues, Pair, Places
from cuesearch_shared.strategies.rules.rule import Choice, Rule, Search, Stop


class NotAPairError(CuesearchError):
    """A function of a pair has met more options."""


@dataclass(frozen=True)
class Seen:
    """One moment of a trial. docs/python.md describes the fields."""

    cues: Cues
    opened: list[int]
    closed: list[int]
    values: Array
    worth: Array
    votes: Places
    weights: Array
    rows: tuple[int, ...] | None

    @classmethod
    def of(cls, view: View, moment: int) -> "Seen":
        is_open = view.open[moment]
        cues = np.argsort(view.finished_at[moment], kind="stable").tolist()
        return cls(
            cues=view.cues,
            opened=[cue for cue in cues if view.complete[moment, cue]],
            closed=[cue for cue in view.cues.by_validity if not view.complete[moment, cue]],
            values=np.where(is_open, view.boards[moment], np.nan),
            worth=view.worth[moment].copy(),
            votes=(view.best[moment] & (view.differs[moment] & view.complete[moment])).sum(axis=1),
            weights=view.cues.weights if view.weights is None else view.weights[moment].copy(),
            rows=view.scene.rows,
        )


type Function = Callable[[Seen], Any]
type PairFunction = Callable[[Pair], float]


def as_search(name: str, function: Function) -> Rule:
    def at(seen: Seen) -> Array:
        if not seen.closed:
            return np.zeros(len(seen.cues))
        cue = _ask(name, function, seen) if len(seen.closed) > 1 else seen.closed[0]
        wanted = "a closed cue's position, or a weight for each cue"
        return _shares(name, cue, np.isin(range(len(seen.cues)), seen.closed), wanted)

    return _rule(Search, name, at)


def as_stop(name: str, function: Function) -> Rule:
    return _rule(
        Stop, name, lambda seen: _probability(name, _ask(name, function, seen), "the probability of stopping")
    )


def as_choice(name: str, function: Function) -> Rule:
    wanted = "an option's position, or a weight for each option"
    return _rule(
        Choice, name, lambda seen: _shares(name, _ask(name, function, seen), np.ones(len(seen.votes)), wanted)
    )


def as_choice_of_pair(name: str, function: PairFunction) -> Rule:
    """To the function, a closed cue has the middle of its range on both sides."""

    def at(seen: Seen) -> Array:
        if len(seen.values) != 2:
            raise NotAPairError(f"The strategy {name!r} is a function of a pair, so it needs two options.")
        middles = [(cue.minimum + cue.maximum) / 2 for cue in seen.cues.records]
        a, b = map(tuple, np.where(np.isnan(seen.values), middles, seen.values).tolist())
        pair = seen.cues.pair(Item(name="", options=(a, b)))
        if function not in pair.predictions:
            pair.predictions[function] = _probability(
                name, _ask(name, lambda _: function(pair), seen), "P(A)"
            )
        return np.array([pair.predictions[function], 1 - pair.predictions[function]])

    return _rule(Choice, name, at)


def _rule(kind: type[Rule], name: str, at: Callable[[Seen], Array | float]) -> Rule:
    return kind(name, lambda view: np.array([[at(Seen.of(view, each)) for each in range(len(view.clicks))]]))


def _ask(name: str, function: Function, seen: Seen) -> object:
    """Return the function's answer. However it fails, the error names the strategy and the board."""
    try:
        return function(seen)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # sys.exit() would end the service, or a command with no result
        options = zip("ABCDEFGH", seen.values.tolist(), strict=False)
        board = ", ".join(f"{option} = {tuple(values)}" for option, values in options)
        raise CuesearchError(f"The strategy {name!r} failed on {board}: {failure_words(error)}") from error


def failure_words(error: BaseException) -> str:
    """Return what went wrong in a researcher's code, for the end of a message."""
    if isinstance(error, SystemExit):
        return f"it called sys.exit({'' if error.code is None else repr(error.code)}). Remove that call."
    return repr(error)


def _probability(name: str, answer: object, wanted: str) -> float:
    if not isinstance(answer, Real | np.bool_) or not 0 <= round(float(answer), 12) <= 1:
        raise CuesearchError(
            f"The strategy {name!r} must return {wanted}, from 0 to 1, not {quoted(answer)}."
        )
    return round(float(answer), 12)


def _shares(name: str, answer: Any, allowed: np.ndarray, wanted: str) -> Array:
    is_position = isinstance(answer, int | np.integer) and not isinstance(answer, bool)
    given = np.arange(len(allowed)) == answer if is_position else answer
    if (
        isinstance(given, list | tuple | np.ndarray)
        and len(given) == len(allowed)
        and all(isinstance(each, Real | np.bool_) for each in given)
    ):
        weights = np.where(allowed, np.array(given, dtype=float), 0.0)
        if weights.min() >= 0 and 0 < weights.sum() < np.inf:
            return np.asarray(weights / weights.sum())
    raise CuesearchError(f"The strategy {name!r} must return {wanted}, not {quoted(answer)}.")
