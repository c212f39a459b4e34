"""Simulated people: who follows which strategies, with what errors, and the names for the usual ones."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cuesearch_shared.errors import CuesearchError, did_you_mean, quoted
from cuesearch_shared.protocol.labels import MIXTURE, NONE_OF_THESE, SWITCHED
from cuesearch_shared.protocol.schema import Protocol, Reveal
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.session.trial_state import TrialState
from cuesearch_shared.strategies import built_in
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.strategies.rules.choose import BY_EQUAL_WEIGHTS
from cuesearch_shared.strategies.rules.scans import BY_OPTION
from cuesearch_shared.strategies.rules.search import BY_BLEND, BY_SCREEN
from cuesearch_shared.strategies.strategy import Strategy, tidy_name

_SIMILARITY = 0.2  # the exemplar model's s
_USUAL_SLIP, _USUAL_CUES = 0.1, 9  # as for the German cities, on which recovery is measured


@dataclass(frozen=True)
class ErrorRates:
    """How often a click goes to any cue, stopping is left to a coin, and a choice of two follows the rule.

    The slips are for each cue, like the models' parameters of these names. None stands for the usual one.
    """

    order_slip: float | None = None
    stop_slip: float | None = None
    gamma: float = 0.95

    def for_board(self, cues: int) -> dict[str, float]:
        """The three rates by name, on a board with so many cues.

        The usual slip is smaller on a long board. Otherwise nearly every search there would end in one.
        """
        usual = probability_per_step(_USUAL_SLIP, max(cues / _USUAL_CUES, 1))
        return {
            "order_slip": usual if self.order_slip is None else self.order_slip,
            "stop_slip": usual if self.stop_slip is None else self.stop_slip,
            "gamma": self.gamma,
        }


def probability_per_step(chance: float, steps: float) -> float:
    """The chance of a slip at each of so many steps that gives this `chance` of any slip among them."""
    return chance if steps == 1 else 1 - math.pow(1 - chance, 1 / steps)


@dataclass(frozen=True)
class Behaviour:
    """Each trial follows one of the `tools`: all equally often, or by `shares`. `label` is the true one.

    `chooses` replaces a strategy's choice, and its errors, by something that is no rule of the board. With
    `then`, that behaviour takes over at main trial `switch_trial` (default: halfway).
    """

    label: str
    tools: tuple["Strategy | Behaviour", ...]
    custom_choice: Callable[[Session, BoardStates], Array] | None = None
    errors: ErrorRates = ErrorRates()
    after_switch: "Behaviour | None" = None
    switch_trial: int | None = None
    shares: Callable[[Session, TrialState], Sequence[float]] | None = None

    def with_errors(
        self, order_slip: float | None = None, stop_slip: float | None = None, gamma: float = ErrorRates.gamma
    ) -> "Behaviour":
        return replace(self, errors=ErrorRates(order_slip, stop_slip, gamma))

    def check(self, protocol: Protocol) -> None:
        """Refuse a board on which nobody could behave so."""
        if self.custom_choice is _exemplar_votes and protocol.option_count > 2:
            raise CuesearchError("The exemplar model is about pairs, so it needs two options.")
        for tool in (*self.tools, *filter(None, [self.after_switch])):
            if isinstance(tool, Behaviour):
                tool.check(protocol)
            elif tool.needs_cells and protocol.board.reveal is Reveal.ROW:
                raise CuesearchError(f'{tool.name} needs a board with reveal = "cell" or "open".')


def _exemplar_votes(session: Session, view: BoardStates) -> Array:
    """Each remembered answer, and its mirror image, votes by how like the open cues its pair is."""
    told = [each.item for each in session.trials if each.block.rules.feedback and each.is_correct is not None]
    pairs = [*told, *(item.reordered((1, 0)) for item in told)]
    unlike = ((view.cues.item_values(pairs) != view.values[0]).any(axis=1) & view.is_complete[0]).sum(axis=1)
    votes = np.bincount([int(pair.correct == "B") for pair in pairs], _SIMILARITY**unlike, minlength=2)
    return votes if votes.any() else np.ones(2)


def _single_strategy(strategy: Strategy) -> Behaviour:
    return Behaviour(strategy.label, (strategy,))


_ONE_REASON = (built_in.TAKE_THE_BEST, built_in.WEIGHTED_ORDER)
_ALL_CUES = (built_in.WEIGHTED_ADDITIVE, replace(built_in.WEIGHTED_ADDITIVE, search=BY_BLEND))
_NAMED_BEHAVIOURS = {
    "search-only": Behaviour(built_in.WEIGHTED_ORDER.label, _ONE_REASON),
    "search-and-stop": Behaviour(MIXTURE, _ONE_REASON + _ALL_CUES),
    "lexicographic": _single_strategy(built_in.TAKE_THE_BEST),
    "equal-weights": _single_strategy(replace(built_in.TALLYING, choose=BY_EQUAL_WEIGHTS, scan=BY_OPTION)),
    "wadd-by-option": _single_strategy(replace(built_in.WEIGHTED_ADDITIVE, scan=BY_OPTION)),
    "exemplar": Behaviour(NONE_OF_THESE, (Strategy("exemplar", search=BY_SCREEN),), _exemplar_votes),
    "fixed-side": Behaviour(
        built_in.GUESSING.label,
        (replace(built_in.GUESSING, search=BY_SCREEN),),
        lambda _, view: np.eye(view.values.shape[1])[0],
    ),
}


def behaviours_by_name(user_strategies: Iterable[Strategy] = ()) -> dict[str, Behaviour]:
    return _NAMED_BEHAVIOURS | {
        name: _single_strategy(each) for name, each in built_in.strategies_by_name(user_strategies).items()
    }


def behaviour_named(
    name: str, *, switch_trial: int | None = None, user_strategies: Iterable[Strategy] = ()
) -> Behaviour:
    """One of the `behaviours`, a toolbox such as `ttb+wadd`, or a switcher such as `ttb-then-guess`."""
    known = behaviours_by_name(user_strategies)
    before, switches, after = tidy_name(name).partition("-then-")
    if not switches:
        if switch_trial is not None:
            raise CuesearchError("A switch trial needs a strategy that switches, such as ttb-then-wadd.")
        return _toolbox_named(before, known)
    first, then = _toolbox_named(before, known), _toolbox_named(after, known)
    label = first.label if first.label == then.label else SWITCHED
    return replace(first, label=label, after_switch=then, switch_trial=switch_trial)


def _toolbox_named(name: str, known: dict[str, Behaviour]) -> Behaviour:
    for part in name.split("+"):
        if part not in known:
            raise CuesearchError(
                f"There is no simulated strategy {quoted(part)}. {did_you_mean(part, known)}"
            )
    tools = tuple(known[part] for part in name.split("+"))
    labels = [tool.label for tool in tools]
    governing = [label for label in labels if 3 * labels.count(label) >= 2 * len(labels)]
    return tools[0] if len(tools) == 1 else Behaviour(governing[0] if governing else MIXTURE, tools)
