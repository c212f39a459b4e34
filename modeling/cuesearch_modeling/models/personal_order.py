"""One personal order of the cues, uniform over all orders: `order:own` for clicks, `ttb-own` for choices.

The sum over the K! orders is done by dynamic programming. Think of building an order by ranking one cue
after another, from the best down. Each observation is a small state machine that reads these cues until it
is settled, as a hit (the order explains it) or as a miss. A click is settled by the first of the then closed
cues to be ranked, and a choice once the cues have dropped the chosen option or all its rivals.

Beginnings of orders that have ranked the same cues, and leave the observations in the same states, have the
same future. They are one node of a graph, in which an edge ranks one more cue and an order is a path. For
clicks, and for choices between two options, the nodes are the 2^K subsets of the cues.

An order's log likelihood is what it would be if every observation were a miss, plus a gain of
log p(hit) − log p(miss) for each hit along its path. Hits come in kinds, which differ in these probabilities.
"""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_modeling.inference.posterior import Parameter, log_sum_exp
from cuesearch_modeling.inference.quadrature import AdaptiveQuadrature, GridPosterior, ParameterGrid
from cuesearch_modeling.models.fit import Fit, NotApplicableError, accuracy_parameter, probability_with_errors
from cuesearch_modeling.models.order import ORDER_SLIP, decided_clicks, require_settled_best_cue
from cuesearch_modeling.models.tools import surviving_options
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray

MAX_PERSONAL_ORDER_CUES = 12
_MAX_EDGES = 110_000  # enough for 8 cues even where no two beginnings are alike

# An entry in a table of transitions is the next state if it is above 0. Otherwise it settles the observation.
_SETTLED = 0  # as a miss. It is also the state of all settled observations, which never leave it.
_FIRST_KIND_OF_HIT = -1  # further kinds count down from here


class _StateMachine(NamedTuple):
    """One observation: its first state, and its table of transitions, shape (state, cue), flattened."""

    start: int
    transitions: tuple[int, ...]


class _Layer(NamedTuple):
    """The edges that rank one more cue, from all the nodes that have ranked equally many.

    Attributes:
        cues: the cue that each edge ranks, shape (node, edge).
        targets: the node of the next layer to which it leads, shape (node, edge).
        hits: how many observations it settles as hits, shape (node, edge, kind).
    """

    cues: IndexArray
    targets: IndexArray
    hits: Array


def _build_layers(
    start_states: NDArray[np.int16], transitions: NDArray[np.int16], counts: IndexArray, n_kinds: int
) -> list[_Layer]:
    """Return the graph of all orders, with a layer for each rank.

    A node stands for the beginnings of orders that leave the same cues unranked and the observations in the
    same states, and an edge ranks one more cue. `start_states` and `counts` have an entry for each distinct
    observation, and `transitions` has the shape (observation, state, cue).
    """
    n_observations, _, n_cues = transitions.shape
    layers = []
    total_edges = 0
    # These two describe the present layer's nodes. The first layer has one, which has ranked nothing.
    is_unranked = np.ones((1, n_cues), dtype=bool)  # (node, cue)
    states: NDArray[np.integer] = start_states[None]  # (node, observation)
    for n_unranked in range(n_cues, 0, -1):
        edge_nodes, edge_cues = np.nonzero(is_unranked)
        n_edges = len(edge_nodes)
        total_edges += n_edges
        if total_edges > _MAX_EDGES:
            raise NotApplicableError("with so many cues and ties between options, too many orders differ")
        # Each observation's next state, or how it is settled, along each edge. Shape (edge, observation).
        outcomes = transitions[np.arange(n_observations), states[edge_nodes], edge_cues[:, None]]

        hit_edges, hit_observations = np.nonzero(outcomes <= _FIRST_KIND_OF_HIT)
        hit_kinds = _FIRST_KIND_OF_HIT - outcomes[hit_edges, hit_observations]
        edge_and_kind = hit_edges * n_kinds + hit_kinds  # a flat index into the shape (edge, kind)
        hits = np.bincount(edge_and_kind, weights=counts[hit_observations], minlength=n_edges * n_kinds)

        # Edges that leave the same cues and the same states lead to one node. Rows are compared as
        # strings of bytes, which is far faster than `np.unique` along an axis.
        stays_unranked = is_unranked[edge_nodes] & (np.arange(n_cues) != edge_cues[:, None])
        futures = np.hstack([stays_unranked, outcomes.clip(min=_SETTLED)]).astype(np.uint8)
        as_bytes = futures.view(f"V{futures.shape[1]}")
        _, first_edges, targets = np.unique(as_bytes, return_index=True, return_inverse=True)

        shape = (-1, n_unranked)
        layers.append(_Layer(edge_cues.reshape(shape), targets.reshape(shape), hits.reshape(*shape, n_kinds)))
        # The next layer's nodes: the two parts of each distinct row of `futures`.
        is_unranked = futures[first_edges, :n_cues] > 0
        states = futures[first_edges, n_cues:]
    return layers


class PersonalOrderFit(Fit[GridPosterior]):
    """The fit of a personal order together with one parameter, which says how well the order is followed.

    A subclass turns trials into state machines, and gives the probabilities of a hit and of a miss. In the
    shapes here, "value" is the axis of the parameter's quadrature nodes.
    """

    def __init__(self, task: Task, parameter: Parameter, n_states: int, n_kinds: int) -> None:
        if len(task.cues) > MAX_PERSONAL_ORDER_CUES:
            raise NotApplicableError(f"own orders are summed for at most {MAX_PERSONAL_ORDER_CUES} cues")
        self._task = task
        self._cues = task.cues
        self._n_states = n_states
        self._quadrature = AdaptiveQuadrature([parameter])
        self._observation_counts: Counter[_StateMachine] = Counter()
        self._possible_misses = np.zeros(n_kinds)  # by kind, if every observation were a miss
        # An order's prior of 1/K!, and the probabilities of observations on which no order bears.
        self._log_constant = -math.lgamma(len(task.cues) + 1)
        # These are set when the posterior is computed, and have an entry for each layer.
        self._layers: list[_Layer] = []
        self._gains: list[Array] = []  # of each edge, shape (node, edge, value)
        self._gains_to_go: list[Array] = []  # see `_backward_pass`

    def _add_trials(self, trials: Sequence[Trial]) -> None:
        for trial in trials:
            self._add_trial(trial)

    @abstractmethod
    def _add_trial(self, trial: Trial) -> None: ...

    @abstractmethod
    def _hit_and_miss_probabilities(self, values: Array) -> tuple[Array, Array]:
        """Return an observation's probability if it is a hit and if it is a miss, each (kind, value)."""

    def _compute_posterior(self) -> GridPosterior:
        observations = self._observation_counts
        start_states = np.array([machine.start for machine in observations], dtype=np.int16)
        transitions = np.array([machine.transitions for machine in observations], dtype=np.int16)
        transitions = transitions.reshape(len(observations), self._n_states, len(self._cues))
        counts = np.fromiter(observations.values(), int)
        self._layers = _build_layers(start_states, transitions, counts, n_kinds=len(self._possible_misses))
        n_observations = self._possible_misses.sum()  # which is the likelihood's degree
        return self._quadrature.integrate([n_observations], self._posterior_on)

    def _posterior_on(self, grid: ParameterGrid) -> GridPosterior:
        """Return the parameter's posterior with the order summed out, and keep the gains on this grid."""
        hit, miss = self._hit_and_miss_probabilities(grid.axes[0].values)
        log_hit, log_miss = np.log(hit), np.log(miss)
        # An edge's gain is what its hits add to the log likelihood, compared with as many misses.
        self._gains = [np.tensordot(layer.hits, log_hit - log_miss, 1) for layer in self._layers]
        self._gains_to_go = self._backward_pass(best_only=False)
        over_all_orders = self._gains_to_go[0][0]  # from the first layer's one node
        log_likelihood = over_all_orders + self._possible_misses @ log_miss + self._log_constant
        return GridPosterior.from_log_likelihood(grid, log_likelihood)

    def _backward_pass(self, *, best_only: bool) -> list[Array]:
        """Return the gain from each node to the end: log Σ exp(gain) over all paths, or the best path's.

        There is an array of the shape (node, value) for each layer, and a last one of zeros for the end.
        """
        n_values = self._gains[0].shape[2]
        gains_to_go = [np.zeros((1, n_values))]
        for layer, gains in zip(reversed(self._layers), reversed(self._gains), strict=True):
            from_next_layer = gains_to_go[0]
            by_edge = gains + from_next_layer[layer.targets]  # (node, edge, value)
            gains_to_go.insert(0, by_edge.max(axis=1) if best_only else log_sum_exp(by_edge, axis=1))
        return gains_to_go

    def _log_mass_at_start(self) -> Array:
        """Return the log mass at the first layer's one node, shape (1, value).

        Adding the gains along a whole path gives the log posterior of that order and each value.
        """
        log_posterior = np.log(self.posterior().mass)  # first, since it brings the gains up to date
        return np.asarray(log_posterior - self._gains_to_go[0])

    def rank_probabilities(self) -> Array:
        """Return the posterior probability that a cue has each rank in the order, shape (cue, rank)."""
        log_forward = self._log_mass_at_start()  # of all paths to each node, shape (node, value)
        by_rank = []
        for layer, gains, to_go in zip(self._layers, self._gains, self._gains_to_go[1:], strict=True):
            log_forward_by_edge = log_forward[:, None] + gains
            edge_probabilities = np.exp(log_forward_by_edge + to_go[layer.targets]).sum(axis=2)
            by_rank.append(np.bincount(layer.cues.ravel(), weights=edge_probabilities.ravel()))
            # Each node of the next layer collects the mass of the edges that lead to it.
            log_forward = np.full_like(to_go, -np.inf)
            np.logaddexp.at(log_forward, layer.targets, log_forward_by_edge)
        return np.array(by_rank).T

    def most_probable_order(self) -> tuple[tuple[int, ...], float]:
        """Return the most probable order of the cues' indexes, and its posterior probability.

        It is found by branch and bound. Among orders that are equally probable, validity decides.
        """
        log_mass_at_start = self._log_mass_at_start()[0]
        best_gains_to_go = self._backward_pass(best_only=True)
        validity_ranks = np.argsort(self._cues.by_validity)
        best_order: tuple[int, ...] = ()
        best_log_probability = -np.inf

        def try_completions(order: tuple[int, ...], node: int, log_mass: Array) -> None:
            """Search the orders that begin with `order`, which leads to `node`, and keep the best so far."""
            nonlocal best_order, best_log_probability
            rank = len(order)
            if rank == len(self._cues):
                best_order, best_log_probability = order, float(log_sum_exp(log_mass))
                return
            cues, targets = self._layers[rank].cues[node], self._layers[rank].targets[node]
            log_mass_by_edge = log_mass + self._gains[rank][node]
            # No order beats taking the best completion at each value of the parameter.
            upper_bounds = log_sum_exp(log_mass_by_edge + best_gains_to_go[rank + 1][targets])
            # Try the highest bound first, and by validity among bounds that are equal but for rounding.
            shortfalls = np.round(upper_bounds.max() - upper_bounds, 7)
            for edge in np.lexsort((validity_ranks[cues], shortfalls)):
                if upper_bounds[edge] > best_log_probability + 1e-7:
                    try_completions((*order, int(cues[edge])), targets[edge], log_mass_by_edge[edge])

        try_completions((), 0, log_mass_at_start)
        return best_order, math.exp(best_log_probability)

    def details(self) -> dict[str, float | str]:
        order, probability = self.most_probable_order()
        return {"order": ";".join(self._cues.names[cue] for cue in order), "order_probability": probability}


class PersonalSearchOrder(PersonalOrderFit):
    """The fit of `order:own`, in which an observation is a click.

    A click's only state, until it is settled, is 1. Its kind is the number of cues that were open before it.
    """

    _UNSETTLED = 1

    def __init__(self, task: Task) -> None:
        require_settled_best_cue(task)
        super().__init__(task, ORDER_SLIP, n_states=2, n_kinds=len(task.cues) - 1)

    def _add_trial(self, trial: Trial) -> None:
        """Count a state machine for each of the `decided_clicks`."""
        n_cues, searched = len(self._cues), decided_clicks(self._task, trial)
        from_settled = [_SETTLED] * n_cues
        for n_open, clicked in enumerate(searched):
            # The rank of a cue that was open does not matter. Of the closed ones, the first decides.
            open_cues = searched[:n_open]
            from_unsettled = [self._UNSETTLED if cue in open_cues else _SETTLED for cue in range(n_cues)]
            from_unsettled[clicked] = _FIRST_KIND_OF_HIT - n_open
            self._observation_counts[_StateMachine(self._UNSETTLED, (*from_settled, *from_unsettled))] += 1
            self._possible_misses[n_open] += 1

    def _hit_and_miss_probabilities(self, values: Array) -> tuple[Array, Array]:
        # `values` are those of `order_slip`. A click's kind is the number of cues that were open before it.
        n_closed = np.arange(len(self._cues), 1, -1)[:, None]
        by_slip = values / n_closed
        return 1 - values + by_slip, by_slip


class PersonalTakeTheBest(PersonalOrderFit):
    """The fit of `ttb-own`, in which an observation is a choice.

    A choice's state is the set of options that are still in the running, as a bit mask. A hit's kind is the
    number of rivals that tie with the chosen option to the end. All misses are equally probable, and count
    as the first kind.
    """

    def __init__(self, task: Task, gamma: float | None = None) -> None:
        super().__init__(task, accuracy_parameter(gamma), n_states=2**task.n_options, n_kinds=task.n_options)

    def _add_trial(self, trial: Trial) -> None:
        """Count the choice's state machine, whose states are the sets of options left, as bit masks."""
        if trial.choice_index is None or not self._task.can_fit_choice(trial):
            return
        survivors = surviving_options(self._cues, trial.item.options)  # (set, cue)
        sets = np.arange(len(survivors))
        all_options = len(survivors) - 1
        is_final = (survivors == sets[:, None]).all(axis=1)  # no cue drops any option of the set
        if is_final[all_options]:  # the options are alike, so every order guesses
            self._log_constant += math.log(self._task.chance)
            return
        n_rivals = np.bitwise_count(survivors).astype(int) - 1
        chosen_survives = (survivors >> trial.choice_index) & 1
        if_it_survives = np.where(is_final[survivors], _FIRST_KIND_OF_HIT - n_rivals, survivors)
        transitions = np.where(chosen_survives, if_it_survives, _SETTLED)
        self._observation_counts[_StateMachine(all_options, tuple(transitions.ravel().tolist()))] += 1
        self._possible_misses[0] += 1  # all misses count as the first kind

    def _hit_and_miss_probabilities(self, values: Array) -> tuple[Array, Array]:
        # `values` are those of `gamma`. A hit's kind is the number of rivals that tie with the choice.
        n_tied = np.arange(1, self._task.n_options + 1)[:, None]
        hit = probability_with_errors(values, 1 / n_tied, self._task.chance)
        miss = probability_with_errors(values, np.zeros(n_tied.shape), self._task.chance)
        return hit, miss
