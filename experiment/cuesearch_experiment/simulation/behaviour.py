"""Simulated people: who follows which strategies, with what errors, and the names for the usual ones."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cuesearch_shared.errors import CuesearchError, did_you_mean, quoted
from cuesearch_shared.protocol.schema import Protocol, Reveal
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.session.trial_state import TrialState
from cuesearch_shared.strategies import built_in
from cuesearch_shared.strategies.board_states import View
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.strategies.rules.choose import BY_EQUAL_WEIGHTS
from cuesearch_shared.strategies.rules.scans import BY_OPTION
from cuesearch_shared.strategies.rules.search import BY_BLEND, BY_SCREEN
from cuesearch_shared.strategies.strategy import Strategy, tidy_name
from cuesearch_shared.wire.classification import MIXTURE, NONE_OF_THESE, SWITCHED

_SIMILARITY = 0.2  # the exemplar model's s
_USUAL_SLIP, _USUAL_CUES = 0.1, 9  # as for the German cities, on which recovery is measured


@dataclass(frozen=True)
class Errors:
    """How often a click goes to any cue, stopping is left to a coin, and a choice of two follows the rule.

    The slips are for each cue, like the models' parameters of these names. None stands for the usual one.
    """

    order_slip: float | None = None
    stop_slip: float | None = None
    gamma: float = 0.95

    def rates(self, cues: int) -> dict[str, float]:
        """The three rates by name, on a board with so many cues.

        The usual slip is smaller on a long board. Otherwise nearly every search there would end in one.
        """
        usual = spread_over(_USUAL_SLIP, max(cues / _USUAL_CUES, 1))
        return {
            "order_slip": usual if self.order_slip is None else self.order_slip,
            "stop_slip": usual if self.stop_slip is None else self.stop_slip,
            "gamma": self.gamma,
        }


def spread_over(chance: float, steps: float) -> float:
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
    chooses: Callable[[Session, View], Array] | None = None
    errors: Errors = Errors()
    then: "Behaviour | None" = None
    switch_trial: int | None = None
    shares: Callable[[Session, TrialState], Sequence[float]] | None = None

    def with_errors(
        self, order_slip: float | None = None, stop_slip: float | None = None, gamma: float = Errors.gamma
    ) -> "Behaviour":
        return replace(self, errors=Errors(order_slip, stop_slip, gamma))

    def check(self, protocol: Protocol) -> None:
        """Refuse a board on which nobody could behave so."""
        if self.chooses is _recall and protocol.options > 2:
            raise CuesearchError("The exemplar model is about pairs, so it needs two options.")
        for tool in (*self.tools, *filter(None, [self.then])):
            if isinstance(tool, Behaviour):
                tool.check(protocol)
            elif tool.needs_cells and protocol.board.reveal is Reveal.ROW:
                raise CuesearchError(f'{tool.name} needs a board with reveal = "cell" or "open".')


def _recall(session: Session, view: View) -> Array:
    """Each remembered answer, and its mirror image, votes by how like the open cues its pair is."""
    told = [each.item for each in session.trials if each.block.rules.feedback and each.right is not None]
    pairs = [*told, *(item.in_order((1, 0)) for item in told)]
    unlike = ((view.cues.boards(pairs) != view.boards[0]).any(axis=1) & view.complete[0]).sum(axis=1)
    votes = np.bincount([int(pair.correct == "B") for pair in pairs], _SIMILARITY**unlike, minlength=2)
    return votes if votes.any() else np.ones(2)


def _as(strategy: Strategy) -> Behaviour:
    return Behaviour(strategy.label, (strategy,))


_ONE_REASON = (built_in.TAKE_THE_BEST, built_in.WEIGHTED_ORDER)
_ALL_CUES = (built_in.WEIGHTED_ADDITIVE, replace(built_in.WEIGHTED_ADDITIVE, search=BY_BLEND))
_OTHERS = {
    "search-only": Behaviour(built_in.WEIGHTED_ORDER.label, _ONE_REASON),
    "search-and-stop": Behaviour(MIXTURE, _ONE_REASON + _ALL_CUES),
    "lexicographic": _as(built_in.TAKE_THE_BEST),
    "equal-weights": _as(replace(built_in.TALLYING, choose=BY_EQUAL_WEIGHTS, scan=BY_OPTION)),
    "wadd-by-option": _as(replace(built_in.WEIGHTED_ADDITIVE, scan=BY_OPTION)),
    "exemplar": Behaviour(NONE_OF_THESE, (Strategy("exemplar", search=BY_SCREEN),), _recall),
    "fixed-side": Behaviour(
        built_in.GUESSING.label,
        (replace(built_in.GUESSING, search=BY_SCREEN),),
        lambda _, view: np.eye(view.boards.shape[1])[0],
    ),
}


def behaviours(own: Iterable[Strategy] = ()) -> dict[str, Behaviour]:
    return _OTHERS | {name: _as(each) for name, each in built_in.with_own(own).items()}


def behaviour_named(name: str, *, switch_trial: int | None = None, own: Iterable[Strategy] = ()) -> Behaviour:
    """One of the `behaviours`, a toolbox such as `ttb+wadd`, or a switcher such as `ttb-then-guess`."""
    known = behaviours(own)
    before, switches, after = tidy_name(name).partition("-then-")
    if not switches:
        if switch_trial is not None:
            raise CuesearchError("A switch trial needs a strategy that switches, such as ttb-then-wadd.")
        return _toolbox(before, known)
    first, then = _toolbox(before, known), _toolbox(after, known)
    label = first.label if first.label == then.label else SWITCHED
    return replace(first, label=label, then=then, switch_trial=switch_trial)


def _toolbox(name: str, known: dict[str, Behaviour]) -> Behaviour:
    for part in name.split("+"):
        if part not in known:
            raise CuesearchError(
                f"There is no simulated strategy {quoted(part)}. {did_you_mean(part, known)}"
            )
    tools = tuple(known[part] for part in name.split("+"))
    labels = [tool.label for tool in tools]
    governing = [label for label in labels if 3 * labels.count(label) >= 2 * len(labels)]
    return tools[0] if len(tools) == 1 else Behaviour(governing[0] if governing else MIXTURE, tools)
