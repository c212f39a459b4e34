"""Adapters that turn a researcher's plain functions into rules.

A rule answers for many moments at once, and a researcher's function for one. So an adapter calls the function
at each moment in turn, and checks what it returns.
"""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.protocol.schema import OPTIONS, Item
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.cue_arrays import Array, CueArrays, IndexArray, Mask, Pair
from cuesearch_shared.strategies.rules.rule import ChoiceRule, Rule, SearchRule, StopRule


class NotAPairError(CuesearchError):
    """A function of a pair was asked about a board with more than two options."""


@dataclass(frozen=True)
class Seen:
    """What a participant can see at one moment of a trial. A rule of your own is given this as `seen`.

    Cues are numbered from 0 in the order of the cues table, and options from 0 for A.

    Args:
        cues: what is known of the cues: `.names`, `.validity`, `.discrimination` and `.weights` have an entry
            for each, and `.by_validity` lists them from the most valid down.
        opened: the cues that are open for all options, in the order of the clicks.
        closed: the other cues, from the most valid down.
        values: an array of options by cues, with NaN where closed.
        worth: the same, scaled from 0 for a cue's worst value to 1 for its best, and with the cue's mean
            where closed.
        votes: for each option, how many of the `opened` cues speak for it.
        weights: the cues' weights on this trial.
        rows: the cues from the top of the screen down, or None where that is not known.

    Example:
        A stop rule that opens cues until one option is two votes ahead:

        >>> from cuesearch import Strategy, rules
        >>> def two_ahead(seen):
        ...     second, first = sorted(seen.votes)[-2:]
        ...     return first - second >= 2
        >>> Strategy("two-ahead", stop=two_ahead, choose=rules.BY_MAJORITY).label
        'two-ahead'
    """

    cues: CueArrays
    opened: list[int]
    closed: list[int]
    values: Array
    worth: Array
    votes: IndexArray
    weights: Array
    rows: tuple[int, ...] | None

    @classmethod
    def from_states(cls, states: BoardStates, moment: int) -> "Seen":
        """Return what can be seen at one of the moments of `states`."""
        is_complete = states.is_complete[moment]
        in_click_order = np.argsort(states.last_click_on_cue[moment], kind="stable").tolist()
        has_a_vote = states.discriminates[moment] & is_complete
        return cls(
            cues=states.cues,
            opened=[cue for cue in in_click_order if is_complete[cue]],
            closed=[cue for cue in states.cues.by_validity if not is_complete[cue]],
            values=np.where(states.is_open[moment], states.values[moment], np.nan),
            worth=states.normalized_values[moment].copy(),
            votes=(states.is_best[moment] & has_a_vote).sum(axis=1),
            weights=states.cues.weights if states.weights is None else states.weights[moment].copy(),
            rows=states.task_info.rows,
        )


type RuleFunction = Callable[[Seen], Any]
type PairFunction = Callable[[Pair], float]  # returns the probability of choosing A


def search_rule_from(name: str, function: RuleFunction) -> Rule:
    """Return the search rule of the strategy `name`. The function is not asked about the last closed cue."""

    def next_cue_probabilities(seen: Seen) -> Array:
        if not seen.closed:
            return np.zeros(len(seen.cues))
        answer = _call_user_function(name, function, seen) if len(seen.closed) > 1 else seen.closed[0]
        is_closed = np.isin(range(len(seen.cues)), seen.closed)
        expected = "a closed cue's position, or a weight for each cue"
        return _checked_distribution(name, answer, is_closed, expected)

    return SearchRule(name, _at_every_moment(next_cue_probabilities))


def stop_rule_from(name: str, function: RuleFunction) -> Rule:
    """Return the stop rule of the strategy `name`."""

    def stop_probability(seen: Seen) -> float:
        answer = _call_user_function(name, function, seen)
        return _checked_probability(name, answer, "the probability of stopping")

    return StopRule(name, _at_every_moment(stop_probability))


def choice_rule_from(name: str, function: RuleFunction) -> Rule:
    """Return the choice rule of the strategy `name`."""

    def choice_probabilities(seen: Seen) -> Array:
        answer = _call_user_function(name, function, seen)
        all_options = np.ones(len(seen.votes), dtype=bool)
        expected = "an option's position, or a weight for each option"
        return _checked_distribution(name, answer, all_options, expected)

    return ChoiceRule(name, _at_every_moment(choice_probabilities))


def choice_rule_from_pair_function(name: str, function: PairFunction) -> Rule:
    """Return the choice rule of the strategy `name`, which is a function of a pair of options."""
    return ChoiceRule(name, _at_every_moment(_PairChoice(name, function)))


class _PairChoice:
    """Gives the probabilities of A and B at one moment, and asks the function only once about each pair.

    To the function, a closed cue has the middle of its range on both sides.
    """

    def __init__(self, name: str, function: PairFunction) -> None:
        self._name = name
        self._function = function
        self._probability_of_a: dict[Pair, float] = {}

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle without the remembered answers, since another process has other `Pair` objects."""
        return _PairChoice, (self._name, self._function)

    def __call__(self, seen: Seen) -> Array:
        """Return the probabilities of choosing A and B, or raise an error if there are more options."""
        option_count = len(seen.values)
        if option_count != 2:
            raise NotAPairError(
                f"The strategy {self._name!r} is a function of a pair, so it needs two options."
            )
        middles = [(cue.minimum + cue.maximum) / 2 for cue in seen.cues.definitions]
        is_closed = np.isnan(seen.values)  # NaN marks a closed cell
        a, b = np.where(is_closed, middles, seen.values).tolist()
        pair = seen.cues.pair(Item(name="", options=(tuple(a), tuple(b))))
        if pair not in self._probability_of_a:
            answer = _call_user_function(self._name, lambda _: self._function(pair), seen)
            self._probability_of_a[pair] = _checked_probability(self._name, answer, "P(A)")
        probability_of_a = self._probability_of_a[pair]
        return np.array([probability_of_a, 1 - probability_of_a])


def _at_every_moment(at_one_moment: Callable[[Seen], Array | float]) -> Callable[[BoardStates], Array]:
    """Return the `apply` of a rule with one setting, given what that rule does at a single moment."""

    def apply(states: BoardStates) -> Array:
        moments = range(len(states.values))
        return np.array([[at_one_moment(Seen.from_states(states, moment)) for moment in moments]])

    return apply


def _call_user_function(name: str, function: RuleFunction, seen: Seen) -> object:
    """Return the function's answer. However it fails, the error names the strategy and the board."""
    try:
        return function(seen)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # sys.exit() would end the service, or a command with no result
        options = zip(OPTIONS, seen.values.tolist(), strict=False)
        board = ", ".join(f"{option} = {tuple(values)}" for option, values in options)
        raise CuesearchError(f"The strategy {name!r} failed on {board}: {describe_failure(error)}") from error


def describe_failure(error: BaseException) -> str:
    """Return what went wrong in a researcher's code, for the end of a message."""
    if isinstance(error, SystemExit):
        return f"it called sys.exit({'' if error.code is None else repr(error.code)}). Remove that call."
    return repr(error)


def _checked_probability(name: str, answer: object, expected: str) -> float:
    """Return a function's answer as a probability, or raise an error that says what was `expected`."""
    if isinstance(answer, Real | np.bool_):
        probability = round(float(answer), 12)
        if 0 <= probability <= 1:
            return probability
    raise CuesearchError(f"The strategy {name!r} must return {expected}, from 0 to 1, not {quoted(answer)}.")


def _checked_distribution(name: str, answer: Any, allowed: Mask, expected: str) -> Array:
    """Return a function's answer as probabilities, or raise an error that says what was `expected`.

    The answer is either the index of one cue or option, or a weight for each of them. Those that are not
    `allowed` get the probability 0.
    """
    is_index = isinstance(answer, int | np.integer) and not isinstance(answer, bool)
    # An index becomes a weight of 1 at that place, and of 0 elsewhere.
    given = (np.arange(len(allowed)) == answer) if is_index else answer
    if (
        isinstance(given, list | tuple | np.ndarray)
        and len(given) == len(allowed)
        and all(isinstance(weight, Real | np.bool_) for weight in given)
    ):
        weights = np.where(allowed, np.array(given, dtype=float), 0.0)
        if weights.min() >= 0 and 0 < weights.sum() < np.inf:
            return np.asarray(weights / weights.sum())
    raise CuesearchError(f"The strategy {name!r} must return {expected}, not {quoted(answer)}.")
