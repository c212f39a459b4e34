"""One personal order of the cues, uniform over all orders: `order:own` for clicks, `ttb-own` for choices.

Build an order by placing the best cue first. A click is settled by the first closed cue to be placed, and a
choice once the cues have dropped the chosen option or all its rivals. Beginnings of orders that have placed
the same cues, and leave the observations in the same states, have the same future and are one node. So the
sum over K! orders is a sum over paths. For clicks, and for choices between two options, the nodes are the
2^K subsets.
"""

import math
from abc import abstractmethod
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_modeling.inference.posterior import Parameter, log_sum_exp
from cuesearch_modeling.inference.quadrature import AdaptiveQuadrature, GridPosterior, ParameterGrid
from cuesearch_modeling.models.fit import Fit, NotApplicableError, accuracy_parameter, probability_with_errors
from cuesearch_modeling.models.order import ORDER_SLIP
from cuesearch_modeling.models.tools import surviving_options
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray

MAX_PERSONAL_ORDER_CUES = 12
_MAX_STEPS = 110_000  # enough for 8 cues even where no two beginnings are alike
# Placing a cue moves an observation to its next state, or settles it: as a miss, or as a hit of some kind.
_SETTLED, _FIRST_KIND_OF_HIT = 0, -1  # further kinds count down from the first


class _Layer(NamedTuple):
    """Every way to place one more cue. Each has the shape (node, free cue), and `hits` also (kind,)."""

    cue: IndexArray
    after: IndexArray
    hits: Array


def _layers(start: NDArray[Any], moves: NDArray[Any], counts: IndexArray, kinds: int) -> list[_Layer]:
    """`start` is each observation's first state, and `moves` is (observation, state, cue)."""
    cues, layers, steps = moves.shape[2], [], 0
    free, states = np.ones((1, cues), dtype=bool), start[None]
    for size in range(cues, 0, -1):
        node, cue = np.nonzero(free)
        if (steps := steps + len(node)) > _MAX_STEPS:
            raise NotApplicableError("with so many cues and ties between options, too many orders differ")
        moved = moves[np.arange(len(start)), states[node], cue[:, None]]
        step, seen = np.nonzero(moved <= _FIRST_KIND_OF_HIT)
        kind = _FIRST_KIND_OF_HIT - moved[step, seen]
        hits = np.bincount(step * kinds + kind, counts[seen], len(node) * kinds)
        still_free = free[node] & (np.arange(cues) != cue[:, None])
        onward = np.hstack([still_free, moved.clip(_SETTLED)]).astype(np.uint8)
        _, first, after = np.unique(onward.view(f"V{onward.shape[1]}"), True, True)
        layers.append(_Layer(cue.reshape(-1, size), after.reshape(-1, size), hits.reshape(-1, size, kinds)))
        free, states = onward[first, :cues] > 0, onward[first, cues:]
    return layers


class PersonalOrderFit(Fit[GridPosterior]):
    """`_seen` counts observations, each as its first state and its table of moves."""

    def __init__(self, task: Task, rate: Parameter, states: int, kinds: int) -> None:
        if len(task.cues) > MAX_PERSONAL_ORDER_CUES:
            raise NotApplicableError(f"own orders are summed for at most {MAX_PERSONAL_ORDER_CUES} cues")
        self._task, self._cues, self._states = task, task.cues, states
        self._seen: Counter[tuple[int, ...]] = Counter()
        self._misses = np.zeros(kinds)  # by kind, if every observation were one
        self._log_constant = -math.lgamma(len(task.cues) + 1)
        self._quadrature = AdaptiveQuadrature([rate])

    @abstractmethod
    def _hit_and_miss(self, rate: Array) -> tuple[Array, Array]:
        """Their probabilities, each of shape (kind, value of the rate)."""

    def _posterior(self) -> GridPosterior:
        shape = (len(self._seen), self._states, len(self._cues))
        seen = np.array(list(self._seen), dtype=np.int16).reshape(shape[0], 1 + shape[1] * shape[2])
        counts = np.fromiter(self._seen.values(), int)
        self._layers = _layers(seen[:, 0], seen[:, 1:].reshape(shape), counts, len(self._misses))
        return self._quadrature.integrate([self._misses.sum()], self._on)

    def _on(self, grid: ParameterGrid) -> GridPosterior:
        """Log likelihoods at each value of the rate: each step's gain, and the rest from each node on."""
        hit, miss = (np.log(each) for each in self._hit_and_miss(grid.axes[0].values))
        self._gains = [np.tensordot(layer.hits, hit - miss, 1) for layer in self._layers]
        self._rests = self._backward(best_only=False)
        return GridPosterior.from_log_likelihood(
            grid, self._rests[0][0] + self._misses @ miss + self._log_constant
        )

    def _backward(self, *, best_only: bool) -> list[Array]:
        rests = [np.zeros((1, self._gains[0].shape[2]))]
        for layer, gain in zip(self._layers[::-1], self._gains[::-1], strict=True):
            onward = gain + rests[0][layer.after]
            rests.insert(0, onward.max(axis=1) if best_only else log_sum_exp(onward, axis=1))
        return rests

    def _log_start(self) -> Array:
        """Adding a whole path's gains to this gives the log posterior of that order and each value."""
        return np.asarray(np.log(self.posterior().mass) - self._rests[0])

    def rank_probabilities(self) -> Array:
        """Shape (cue, rank): the posterior probability that a cue has each place in the order."""
        reached, ranks = self._log_start(), []
        for layer, gain, rest in zip(self._layers, self._gains, self._rests[1:], strict=True):
            taken, reached = reached[:, None] + gain, np.full_like(rest, -np.inf)
            np.logaddexp.at(reached, layer.after, taken)
            ranks.append(np.bincount(layer.cue.ravel(), np.exp(taken + rest[layer.after]).sum(2).ravel()))
        return np.array(ranks).T

    def most_probable_order(self) -> tuple[tuple[int, ...], float]:
        """The order and its posterior probability, by branch and bound. Among equals, validity decides."""
        start, best_rests = self._log_start(), self._backward(best_only=True)
        best: tuple[tuple[int, ...], float] = ((), -np.inf)

        def extend(order: tuple[int, ...], node: int, log_mass: Array) -> None:
            nonlocal best
            if len(order) == len(self._cues):
                best = order, float(log_sum_exp(log_mass))
                return
            cues, after, _ = (each[node] for each in self._layers[len(order)])
            onward = log_mass + self._gains[len(order)][node]
            bounds = log_sum_exp(onward + best_rests[len(order) + 1][after])
            validity_ranks = np.argsort(self._cues.by_validity)[cues]
            for step in np.lexsort((validity_ranks, np.round(bounds.max() - bounds, 7))):
                if bounds[step] > best[1] + 1e-7:
                    extend((*order, int(cues[step])), after[step], onward[step])

        extend((), 0, start[0])
        return best[0], math.exp(best[1])

    def details(self) -> dict[str, float | str]:
        order, probability = self.most_probable_order()
        return {"order": ";".join(self._cues.names[cue] for cue in order), "order_probability": probability}


class PersonalSearchOrder(PersonalOrderFit):
    """A click's state is 1 until it is settled, and its kind the number of cues that were open before it."""

    def __init__(self, task: Task) -> None:
        super().__init__(task, ORDER_SLIP, states=2, kinds=len(task.cues) - 1)

    def _observe(self, trial: Trial) -> None:
        cues, searched = range(len(self._cues)), trial.searched or ()
        for kind, clicked in enumerate(searched[: len(cues) - 1]):
            moves = [1 if cue in searched[:kind] else _SETTLED for cue in cues]
            moves[clicked] = _FIRST_KIND_OF_HIT - kind
            self._seen[1, *[_SETTLED] * len(cues), *moves] += 1
            self._misses[kind] += 1

    def _hit_and_miss(self, rate: Array) -> tuple[Array, Array]:
        by_chance = rate / np.arange(len(self._cues), 1, -1)[:, None]
        return 1 - rate + by_chance, by_chance


class PersonalTakeTheBest(PersonalOrderFit):
    """A choice's state is the set of options in the running, and its kind the number of rivals left."""

    def __init__(self, task: Task, gamma: float | None = None) -> None:
        super().__init__(task, accuracy_parameter(gamma), states=2**task.n_options, kinds=task.n_options)

    def _observe(self, trial: Trial) -> None:
        if trial.choice_index is None:
            return
        kept = surviving_options(self._cues, trial.item.options)
        is_final = (kept == np.arange(len(kept))[:, None]).all(axis=1)
        if is_final[-1]:
            self._log_constant += math.log(self._task.chance)
            return
        rivals, keeps_the_choice = np.bitwise_count(kept).astype(int) - 1, kept >> trial.choice_index & 1
        moves = np.where(is_final[kept], _FIRST_KIND_OF_HIT - rivals, kept)
        moves = np.where(keeps_the_choice, moves, _SETTLED)
        self._seen[len(kept) - 1, *moves.ravel().tolist()] += 1
        self._misses[0] += 1

    def _hit_and_miss(self, rate: Array) -> tuple[Array, Array]:
        shares, chance = 1 / np.arange(1, self._task.n_options + 1)[:, None], self._task.chance
        return probability_with_errors(rate, shares, chance), probability_with_errors(
            rate, 0 * shares, chance
        )
