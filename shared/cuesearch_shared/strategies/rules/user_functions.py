"""A researcher's plain functions as rules. They see one moment at a time, and their answers are checked."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.protocol.schema import Item
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.cue_arrays import Array, CueArrays, IndexArray, Pair
from cuesearch_shared.strategies.rules.rule import ChoiceRule, Rule, SearchRule, StopRule


class NotAPairError(CuesearchError):
    """A function of a pair has met more options."""


@dataclass(frozen=True)
class Seen:
    """One moment of a trial. docs/python.md describes the fields."""

    cues: CueArrays
    opened: list[int]
    closed: list[int]
    values: Array
    worth: Array
    votes: IndexArray
    weights: Array
    rows: tuple[int, ...] | None

    @classmethod
    def from_states(cls, view: BoardStates, moment: int) -> "Seen":
        is_open = view.is_open[moment]
        cues = np.argsort(view.last_click_on_cue[moment], kind="stable").tolist()
        return cls(
            cues=view.cues,
            opened=[cue for cue in cues if view.is_complete[moment, cue]],
            closed=[cue for cue in view.cues.by_validity if not view.is_complete[moment, cue]],
            values=np.where(is_open, view.values[moment], np.nan),
            worth=view.normalized_values[moment].copy(),
            votes=(view.is_best[moment] & (view.discriminates[moment] & view.is_complete[moment])).sum(
                axis=1
            ),
            weights=view.cues.weights if view.weights is None else view.weights[moment].copy(),
            rows=view.task_info.rows,
        )


type RuleFunction = Callable[[Seen], Any]
type PairFunction = Callable[[Pair], float]


def search_rule_from(name: str, function: RuleFunction) -> Rule:
    def at(seen: Seen) -> Array:
        if not seen.closed:
            return np.zeros(len(seen.cues))
        cue = _call_user_function(name, function, seen) if len(seen.closed) > 1 else seen.closed[0]
        wanted = "a closed cue's position, or a weight for each cue"
        return _checked_distribution(name, cue, np.isin(range(len(seen.cues)), seen.closed), wanted)

    return _rule(SearchRule, name, at)


def stop_rule_from(name: str, function: RuleFunction) -> Rule:
    return _rule(
        StopRule,
        name,
        lambda seen: _checked_probability(
            name, _call_user_function(name, function, seen), "the probability of stopping"
        ),
    )


def choice_rule_from(name: str, function: RuleFunction) -> Rule:
    wanted = "an option's position, or a weight for each option"
    return _rule(
        ChoiceRule,
        name,
        lambda seen: _checked_distribution(
            name, _call_user_function(name, function, seen), np.ones(len(seen.votes)), wanted
        ),
    )


def choice_rule_from_pair_function(name: str, function: PairFunction) -> Rule:
    """To the function, a closed cue has the middle of its range on both sides."""

    def at(seen: Seen) -> Array:
        if len(seen.values) != 2:
            raise NotAPairError(f"The strategy {name!r} is a function of a pair, so it needs two options.")
        middles = [(cue.minimum + cue.maximum) / 2 for cue in seen.cues.definitions]
        a, b = map(tuple, np.where(np.isnan(seen.values), middles, seen.values).tolist())
        pair = seen.cues.pair(Item(name="", options=(a, b)))
        if function not in pair.predictions:
            pair.predictions[function] = _checked_probability(
                name, _call_user_function(name, lambda _: function(pair), seen), "P(A)"
            )
        return np.array([pair.predictions[function], 1 - pair.predictions[function]])

    return _rule(ChoiceRule, name, at)


def _rule(kind: type[Rule], name: str, at: Callable[[Seen], Array | float]) -> Rule:
    return kind(
        name,
        lambda view: np.array(
            [[at(Seen.from_states(view, each)) for each in range(len(view.click_numbers))]]
        ),
    )


def _call_user_function(name: str, function: RuleFunction, seen: Seen) -> object:
    """Return the function's answer. However it fails, the error names the strategy and the board."""
    try:
        return function(seen)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # sys.exit() would end the service, or a command with no result
        options = zip("ABCDEFGH", seen.values.tolist(), strict=False)
        board = ", ".join(f"{option} = {tuple(values)}" for option, values in options)
        raise CuesearchError(f"The strategy {name!r} failed on {board}: {describe_failure(error)}") from error


def describe_failure(error: BaseException) -> str:
    """Return what went wrong in a researcher's code, for the end of a message."""
    if isinstance(error, SystemExit):
        return f"it called sys.exit({'' if error.code is None else repr(error.code)}). Remove that call."
    return repr(error)


def _checked_probability(name: str, answer: object, wanted: str) -> float:
    if not isinstance(answer, Real | np.bool_) or not 0 <= round(float(answer), 12) <= 1:
        raise CuesearchError(
            f"The strategy {name!r} must return {wanted}, from 0 to 1, not {quoted(answer)}."
        )
    return round(float(answer), 12)


def _checked_distribution(name: str, answer: Any, allowed: np.ndarray, wanted: str) -> Array:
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
