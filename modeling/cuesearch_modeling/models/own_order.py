"""One personal order of the cues, uniform over all orders: `order:own` for clicks, `ttb-own` for choices.

Build an order by placing the best cue first. Each observation has candidate cues (those closed at a click,
or those that discriminate on a trial) and is settled by the first of them to be placed. What placing a cue
settles depends only on the set already placed, so the sum over K! orders is a sum over paths through the
2^K subsets, with 2^K·K/2 steps.
"""

import math
from abc import abstractmethod
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_modeling.inference.posterior import Rate, log_sum_exp
from cuesearch_modeling.inference.quadrature import Grid, GridPosterior, Quadrature
from cuesearch_modeling.models.fit import Fit, NotApplicableError, accuracy
from cuesearch_modeling.models.order import ORDER_SLIP, free_clicks
from cuesearch_shared.cues import Array

MAX_OWN_ORDER_CUES = 12


class _Steps:
    """Every way to place one more cue, from the empty set up. Sets are bit masks."""

    def __init__(self, cues: int) -> None:
        steps: list[tuple[int, int]] = []
        self.layers: list[slice] = []
        self._leaving: dict[int, range] = {}
        for size in range(cues):
            sets = [placed for placed in range(2**cues) if placed.bit_count() == size]
            free = [[(placed, cue) for cue in range(cues) if not placed >> cue & 1] for placed in sets]
            start = len(steps)
            # A layer runs through the sets once for each free cue, so that summing those is adding rows.
            steps += [step for row in zip(*free, strict=True) for step in row]
            self.layers.append(slice(start, len(steps)))
            self._leaving |= {p: range(start + place, len(steps), len(sets)) for place, p in enumerate(sets)}
        self.placed, self.cue = np.array(steps).T
        self.after = self.placed | 1 << self.cue

    def leaving(self, placed: int) -> NDArray[np.intp]:
        return np.array(self._leaving[placed])


_steps = lru_cache(maxsize=None)(_Steps)


class _Paths:
    """Log likelihoods at each node of the rate: `gain` of each step, `rest` from each set to the end."""

    def __init__(self, steps: _Steps, gain: Array) -> None:
        self.steps, self.gain = steps, gain
        self.rest = self._backward(best_only=False)

    def _backward(self, *, best_only: bool) -> Array:
        steps, cues = self.steps, len(self.steps.layers)
        rest = np.zeros((2**cues, self.gain.shape[1]))
        for size, layer in reversed(list(enumerate(steps.layers))):
            onward = rest.take(steps.after[layer], axis=0)
            onward += self.gain[layer]
            onward = onward.reshape(cues - size, -1, rest.shape[1])
            sets = steps.placed[layer][: onward.shape[1]]
            rest[sets] = onward.max(axis=0) if best_only else log_sum_exp(onward, axis=0)
        return rest

    @cached_property
    def best_rest(self) -> Array:
        return self._backward(best_only=True)


class OwnOrderFit(Fit[GridPosterior]):
    """Observations come in kinds, each with its probability for a hit and for a miss."""

    def __init__(self, task: Task, rate: Rate, kinds: int) -> None:
        if len(task.cues) > MAX_OWN_ORDER_CUES:
            raise NotApplicableError(f"own orders are summed for at most {MAX_OWN_ORDER_CUES} cues")
        self._cues = task.cues
        self._steps = _steps(len(task.cues))
        self._hits = np.zeros((len(self._steps.cue), kinds))
        self._observed = np.zeros(kinds)
        self._log_constant = -math.lgamma(len(task.cues) + 1)
        self._quadrature = Quadrature([rate])
        self._paths: _Paths

    @abstractmethod
    def _hit_and_miss(self, rate: Array) -> tuple[Array, Array]:
        """Each of shape (kind, node)."""

    def _count(self, kind: int, candidates: int, hits: int) -> None:
        self._observed[kind] += 1
        self._hits[:, kind] += ((self._steps.placed & candidates) == 0) & ((hits >> self._steps.cue & 1) == 1)

    def _posterior(self) -> GridPosterior:
        return self._quadrature.integrate([self._observed.sum()], self._on)

    def _on(self, grid: Grid) -> GridPosterior:
        hit, miss = (np.log(each) for each in self._hit_and_miss(grid.axes[0].values))
        self._paths = _Paths(self._steps, np.dot(self._hits, hit - miss))
        return GridPosterior.of(grid, self._paths.rest[0] + self._observed @ miss + self._log_constant)

    def _log_start(self) -> Array:
        """Adding a whole path's gains to this gives the log posterior of that order and each node."""
        log_mass = np.log(self.posterior().mass)
        start: Array = log_mass - self._paths.rest[0]
        return start

    def rank_probabilities(self) -> Array:
        """Shape (cue, rank): the posterior probability that a cue has each place in the order."""
        start, steps, paths, cues = self._log_start(), self._steps, self._paths, len(self._cues)
        reached = np.full_like(paths.rest, -np.inf)
        reached[0] = start
        ranks = np.zeros((cues, cues))
        for rank, layer in enumerate(steps.layers):
            taken = reached[steps.placed[layer]] + paths.gain[layer]
            np.logaddexp.at(reached, steps.after[layer], taken)
            through = np.exp(taken + paths.rest[steps.after[layer]]).sum(axis=1)
            ranks[:, rank] = np.bincount(steps.cue[layer], through, minlength=cues)
        return ranks

    def most_probable_order(self) -> tuple[tuple[int, ...], float]:
        """The order and its posterior probability, by branch and bound. Among equals, validity decides."""
        start, steps, paths = self._log_start(), self._steps, self._paths
        best: tuple[tuple[int, ...], float] = ((), -np.inf)

        def extend(order: tuple[int, ...], placed: int, log_mass: Array) -> None:
            nonlocal best
            if len(order) == len(self._cues):
                best = order, float(log_sum_exp(log_mass))
                return
            leaving = steps.leaving(placed)
            onward = log_mass + paths.gain[leaving]
            bounds = log_sum_exp(onward + paths.best_rest[steps.after[leaving]])
            validity_ranks = np.argsort(self._cues.by_validity)[steps.cue[leaving]]
            for option in np.lexsort((validity_ranks, np.round(bounds.max() - bounds, 7))):
                if bounds[option] > best[1] + 1e-7:
                    step = leaving[option]
                    extend((*order, int(steps.cue[step])), int(steps.after[step]), onward[option])

        extend((), 0, start)
        return best[0], math.exp(best[1])

    def details(self) -> dict[str, float | str]:
        order, probability = self.most_probable_order()
        return {"order": ";".join(self._cues.names[cue] for cue in order), "order_probability": probability}


class OwnSearchOrder(OwnOrderFit):
    """A click's kind is the number of cues that were open before it."""

    def __init__(self, task: Task) -> None:
        super().__init__(task, ORDER_SLIP, kinds=len(task.cues) - 1)

    def _observe(self, trial: Trial) -> None:
        closed = 2 ** len(self._cues) - 1
        for opened, cue in enumerate(free_clicks(trial.searched, len(self._cues))):
            self._count(opened, closed, 1 << cue)
            closed ^= 1 << cue

    def _hit_and_miss(self, rate: Array) -> tuple[Array, Array]:
        by_chance = rate / np.arange(len(self._cues), 1, -1)[:, None]
        return 1 - rate + by_chance, by_chance


class OwnTakeTheBest(OwnOrderFit):
    def __init__(self, task: Task, gamma: float | None = None) -> None:
        super().__init__(task, accuracy(gamma), kinds=1)

    def _observe(self, trial: Trial) -> None:
        if trial.choice is None:
            return
        pair = self._cues.pair(trial.item)
        if not pair.discriminates:
            self._log_constant += math.log(0.5)
            return
        bits, for_choice = 1 << np.arange(len(self._cues)), pair.signs * (1 if trial.choice == "A" else -1)
        self._count(0, int(bits @ (for_choice != 0)), int(bits @ (for_choice > 0)))

    def _hit_and_miss(self, rate: Array) -> tuple[Array, Array]:
        return rate[None], 1 - rate[None]
