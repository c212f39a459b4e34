"""Candidates for a study of gambles: sets of random gambles with round numbers."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from cuesearch_modeling.planning.candidates import Candidates
from cuesearch_shared.loading.cue_tables.cue_table import CueTable, StatedCue
from cuesearch_shared.protocol.gambles import (
    Outcome,
    are_amounts_of_one_thing,
    certainty,
    gamble_outcomes,
    outcome_cues,
)
from cuesearch_shared.protocol.schema import Item
from cuesearch_shared.strategies.cue_arrays import Array

_MIN_DRAWS, _DRAWS_PER_ITEM = 4_096, 20
_PROBABILITY_STEPS = 20  # every probability is a multiple of 5%, or of 1% with more outcomes than this allows
_MIN_AMOUNT_STEPS = 20  # amounts are multiples of the largest power of ten that leaves so many in their range


def candidates_from_gambles(
    table: CueTable, item_count: int, option_count: int, rng: np.random.Generator, *, are_shared: bool
) -> Candidates:
    """Return sets of `option_count` gambles, among which the choice is not obvious.

    If the probabilities `are_shared`, they are the items' weights.
    """
    _require_gambles(table, are_shared=are_shared)
    cues = [stated.cue for stated in table.stated]
    outcomes = outcome_cues(cues)
    n_draws = max(_MIN_DRAWS, _DRAWS_PER_ITEM * item_count)
    # A single outcome has nothing as its alternative.
    percents = _draw_percents((n_draws, 1 if are_shared else option_count), max(len(outcomes), 2), rng)
    values, weights = np.empty((n_draws, option_count, len(cues))), np.zeros((n_draws, len(cues)))
    possible_amounts = [_round_amounts(table.stated[outcome.amount]) for outcome in outcomes]
    amounts = _draw_amounts((n_draws, option_count), possible_amounts, rng)
    for index, (amount, probability) in enumerate(outcomes):
        values[:, :, amount] = amounts[:, :, index]
        stated = percents[:, :, index] * (1 if probability is None else certainty(cues[probability])) / 100
        weights[:, amount] = stated[:, 0]
        if probability is not None:
            values[:, :, probability] = stated

    is_obvious = _has_outcomewise_dominance if are_shared else _is_easy
    items: dict[object, Item] = {}
    for drawn, by_cue in zip(values.tolist(), weights.tolist(), strict=True):
        item = Item(name="", options=tuple(map(tuple, drawn)), weights=tuple(by_cue) if are_shared else None)
        gambles = [gamble_outcomes(cues, item, option) for option in range(option_count)]
        is_in_range = all(
            stated.is_in_range(value)
            for option in drawn
            for stated, value in zip(table.stated, option, strict=True)
        )
        if is_in_range and not is_obvious(gambles):
            items.setdefault(tuple(sorted(item.options)), item)
    return Candidates(list(items.values()), complete=False)


def _require_gambles(table: CueTable, *, are_shared: bool) -> None:
    """Raise an `InputError` unless gambles of this kind can be drawn for the cues."""
    cues = [stated.cue for stated in table.stated]
    outcomes = outcome_cues(cues)
    for outcome in outcomes:
        stated = table.stated[outcome.amount]
        if not stated.blank.isdisjoint({"minimum", "maximum"}):
            message = "outcomes are drawn between their minimum and their maximum. State both"
            table.reader.add_problem(
                message, stated.row, "minimum" if "minimum" in stated.blank else "maximum"
            )
        if are_shared and table.has_probabilities and outcome.probability is None:
            message = "shared probabilities need a cue with probability_of for every outcome, or for none"
            table.reader.add_problem(message, stated.row, "cue")
    first_row = table.stated[0].row
    if are_shared and len(outcomes) < 2:
        table.reader.add_problem("shared probabilities need two outcomes or more", first_row, "cue")
    if not table.has_probabilities and not are_amounts_of_one_thing(cues):
        message = "a gamble's outcomes are amounts of one thing. Give them all the same unit and direction"
        table.reader.add_problem(message, first_row, "unit")
    table.reader.raise_problems()


def _draw_percents(shape: tuple[int, int], n_outcomes: int, rng: np.random.Generator) -> Array:
    """Return round percentages above 0 that add up to 100, shape (*shape, outcome)."""
    n_steps = _PROBABILITY_STEPS if n_outcomes < _PROBABILITY_STEPS else 100
    # Cutting the steps at distinct places gives each outcome at least one.
    cuts = np.sort(rng.random((*shape, n_steps - 1)).argsort(axis=2)[:, :, : n_outcomes - 1]) + 1
    return np.diff(cuts, prepend=0, append=n_steps) * (100 / n_steps)


def _draw_amounts(shape: tuple[int, int], possible: Sequence[Array], rng: np.random.Generator) -> Array:
    """Return one of its `possible` amounts for each outcome, shape (*shape, outcome).

    A gamble's amounts all differ, unless an outcome has too few to choose from.
    """
    amounts = np.full((*shape, len(possible)), np.nan)
    fewest_first = sorted(range(len(possible)), key=lambda outcome: len(possible[outcome]))
    for n_drawn, outcome in enumerate(fewest_first):
        drawn = rng.choice(possible[outcome], shape)
        can_differ = len(possible[outcome]) > n_drawn
        while can_differ and (is_repeat := (amounts == drawn[:, :, None]).any(axis=2)).any():
            drawn[is_repeat] = rng.choice(possible[outcome], is_repeat.sum())
        amounts[:, :, outcome] = drawn
    return amounts


def _round_amounts(stated: StatedCue) -> Array:
    """Return the values that an outcome may take."""
    low, high = stated.cue.minimum, stated.cue.maximum
    if low == high:
        return np.array([low])
    decimals = -math.floor(math.log10((high - low) / _MIN_AMOUNT_STEPS))
    step = 10.0**-decimals
    return np.round(np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step, decimals)


def _has_outcomewise_dominance(gambles: Sequence[list[Outcome]]) -> bool:
    """Return whether one gamble pays at least as much as another, whichever outcome comes up."""
    return any(
        all(ours.amount >= theirs.amount for ours, theirs in zip(gamble, other, strict=True))
        for gamble, other in itertools.permutations(gambles, 2)
    )


def _is_easy(gambles: Sequence[list[Outcome]]) -> bool:
    """Return whether one gamble dominates another, or is worth more than twice as much as the next best.

    The priority heuristic is a theory of the other choices. With both gains and losses, the lead in expected
    value is compared with the largest expected size of an outcome.
    """
    *_, second, best = sorted(sum(amount * chance for amount, chance in gamble) for gamble in gambles)
    size = max(sum(abs(amount) * chance for amount, chance in gamble) for gamble in gambles)
    return best - second > size / 2 or any(_dominates(*pair) for pair in itertools.permutations(gambles, 2))


def _dominates(gamble: list[Outcome], other: list[Outcome]) -> bool:
    """Return whether a gamble is at least as likely as another to reach any amount."""

    def chance_of_reaching(outcomes: list[Outcome], target: float) -> float:
        return sum(probability for amount, probability in outcomes if amount >= target)

    return all(
        chance_of_reaching(gamble, amount) >= chance_of_reaching(other, amount) - 1e-9 for amount, _ in other
    )
