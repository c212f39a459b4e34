"""Simulated people who share an effect: a factor changes how often they use the first of two strategies.

On the probit scale a person's share is the group's, plus an intercept of their own, plus the effects of the
trial's levels. That is the model that `group` fits, so a size here is what its column `effect` estimates.
"""

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from random import Random
from statistics import NormalDist, fmean

from cuesearch_experiment.simulation.behaviour import Behaviour
from cuesearch_shared.errors import CuesearchError, did_you_mean, listed, quoted
from cuesearch_shared.ids import loose_key
from cuesearch_shared.protocol.design import Factor
from cuesearch_shared.protocol.schema import Protocol
from cuesearch_shared.session.trial_state import TrialState
from cuesearch_shared.tables.numbers import parse_number

# The defaults of a `Population`.
USUAL_TOOLBOX = "ttb+wadd"
SHARE, SPREAD, EFFECT_SPREAD = 0.5, 0.7, 0.3
MAX_PROBITS = 5.0  # the largest effect or spread: it takes a share from a half to nearly 1


@dataclass(frozen=True)
class SimulatedEffect:
    """What is added to the probit of the share on trials that have some levels.

    Attributes:
        levels: one factor with a level other than its first or, for an interaction, several.
    """

    levels: tuple[tuple[Factor, str], ...]
    size: float

    @property
    def term(self) -> str:
        """The effect's name in results, such as `pressure[high]` or `pressure[high]:price[dear]`."""
        return ":".join(f"{factor.name}[{level}]" for factor, level in self.levels)

    def applies(self, levels: Mapping[str, str]) -> bool:
        """Return whether a trial with these levels, by factor, has the effect."""
        return all(levels.get(factor.name) == level for factor, level in self.levels)

    def difference(self, value_at: Callable[[Mapping[str, str]], float]) -> float:
        """Return a value at the level less that at the first. An interaction is a difference of those."""
        names = [factor.name for factor, _ in self.levels]
        choices = [((1, level), (-1, factor.levels[0])) for factor, level in self.levels]
        total = 0.0
        for choice in itertools.product(*choices):
            signs, levels = zip(*choice, strict=True)
            total += math.prod(signs) * value_at(dict(zip(names, levels, strict=True)))
        return total


@dataclass(frozen=True)
class Population:
    """People who mix two strategies, in shares that depend on the person and on the trial's levels.

    Attributes:
        toolbox: a behaviour with two tools.
        share: that of the first tool, for the median person at every factor's first level.
        spread: the standard deviation of people's intercepts, on the probit scale.
        effect_spread: that of their personal effects of a factor that varies within them.
    """

    toolbox: Behaviour
    effects: tuple[SimulatedEffect, ...]
    share: float = SHARE
    spread: float = SPREAD
    effect_spread: float = EFFECT_SPREAD

    def __post_init__(self) -> None:
        if len(self.toolbox.tools) != 2 or self.toolbox.after_switch:
            raise CuesearchError(
                f"An effect moves people between two strategies, so name a pair such as {USUAL_TOOLBOX}."
            )
        if not 0 < self.share < 1:
            raise CuesearchError("The share of the first strategy must lie between 0 and 1.")
        if not (0 <= self.spread <= MAX_PROBITS and 0 <= self.effect_spread <= MAX_PROBITS):
            raise CuesearchError(f"A spread is a standard deviation from 0 to {MAX_PROBITS:g}.")

    @property
    def level_spread(self) -> float:
        """The standard deviation of a person's departure from the group at one level of a factor.

        They depart at every level alike, so that no level is more varied than another. Otherwise an effect
        of 0 would still move the mean share.
        """
        return self.effect_spread / math.sqrt(2)

    @cached_property
    def factors(self) -> list[Factor]:
        """The factors that have an effect."""
        return list(dict.fromkeys(factor for effect in self.effects for factor, _ in effect.levels))

    @property
    def within_factors(self) -> list[Factor]:
        return [factor for factor in self.factors if factor.within]

    @property
    def _mean_share_scale(self) -> float:
        """What the median person's probit is divided by to give the probit of the mean share."""
        return math.sqrt(1 + self.spread**2 + len(self.within_factors) * self.level_spread**2)

    def probit(self, levels: Mapping[str, str]) -> float:
        """Return the median person's share on the probit scale, on a trial with these levels by factor."""
        sizes = [effect.size for effect in self.effects if effect.applies(levels)]
        return NormalDist().inv_cdf(self.share) + sum(sizes)

    def mean_share(self, levels: Mapping[str, str]) -> float:
        """Return the first tool's share over all people. Factors that are left out have their first level."""
        return NormalDist().cdf(self.probit(levels) / self._mean_share_scale)

    def averaged(self, value_at: Callable[[Mapping[str, str]], float], levels: Mapping[str, str]) -> float:
        """Return the mean of a value over the levels of the factors left out, as an analysis takes it."""
        names = [factor.name for factor in self.factors]
        combinations = itertools.product(*(factor.levels for factor in self.factors))
        return fmean(value_at({**dict(zip(names, each, strict=True)), **levels}) for each in combinations)

    def with_shifts(self, shifts: Sequence[SimulatedEffect]) -> "Population":
        """Return the population with further effects, whose sizes are given as differences in mean shares.

        Each holds where the other factors have their first level.
        """
        unmoved = [replace(shift, size=0.0) for shift in shifts]
        _refuse_repeated([*self.effects, *shifts])
        population = replace(self, effects=(*self.effects, *unmoved))
        by_index = enumerate(shifts, start=len(self.effects))
        # An interaction's size depends on those of its parts.
        for index, shift in sorted(by_index, key=lambda indexed: len(indexed[1].levels)):
            levels = {factor.name: level for factor, level in shift.levels}
            target = population.mean_share(levels) + shift.size - shift.difference(population.mean_share)
            if not 0 < target < 1:
                raise CuesearchError(
                    f"A shift of {shift.size:g} in {shift.term} would take the share to {target:.0%}. Give a "
                    "smaller shift, such as 0.2 for 20 percentage points, or another --share to start from."
                )
            size = NormalDist().inv_cdf(target) * population._mean_share_scale - population.probit(levels)
            effects = list(population.effects)
            effects[index] = replace(shift, size=round(size, 12))
            population = replace(population, effects=tuple(effects))
        return population

    def tool_shares(self, seed: int, trial: TrialState) -> tuple[float, float]:
        """Return the probabilities of the two tools on a trial, for the person with this seed."""
        levels = trial_levels(trial)
        departure = self.spread * _standard_normal(f"{seed} intercept")
        for factor in self.within_factors:
            departure += self.level_spread * _standard_normal(
                f"{seed} {factor.name} {levels.get(factor.name)}"
            )
        share = NormalDist().cdf(self.probit(levels) + departure)
        return share, 1 - share

    def personal_shares(self, seed: int, trials: Iterable[TrialState]) -> dict[tuple[str, ...], float]:
        """Return a person's mean probability of the first tool, by their trials' levels of `factors`."""
        shares = defaultdict(list)
        for trial in trials:
            levels = tuple(trial_levels(trial)[factor.name] for factor in self.factors)
            shares[levels].append(self.tool_shares(seed, trial)[0])
        return {levels: fmean(values) for levels, values in shares.items()}

    def make_behaviour(self, seed: int) -> Behaviour:
        """Return the behaviour of the person with this seed."""
        return replace(self.toolbox, shares=lambda _, trial: self.tool_shares(seed, trial))


@lru_cache  # a person's few draws are needed on each of their trials, and seeding is slow
def _standard_normal(seed: str) -> float:
    return Random(seed).gauss()


def trial_levels(trial: TrialState) -> dict[str, str]:
    """Return a trial's level of each factor, with its condition and its block as two more factors."""
    return {"condition": trial.protocol.condition, "block": trial.block.name} | trial.levels


def available_factors(conditions: Sequence[Protocol]) -> list[Factor]:
    """Return the factors that can have an effect: the design's, "condition" and "block", if they vary."""
    condition_names = [protocol.condition for protocol in conditions]
    block_names = [block.name for protocol in conditions for block in protocol.classified_blocks]
    factors = [
        Factor(name="condition", levels=tuple(dict.fromkeys(condition_names)), within=False),
        Factor(name="block", levels=tuple(dict.fromkeys(block_names)), within=True),
        *conditions[0].design.factors,
    ]
    by_name = {factor.name: factor for factor in factors}  # the design's replaces one of the same name
    return [factor for factor in by_name.values() if len(factor.levels) > 1]


def parse_effects(typed: Iterable[str], conditions: Sequence[Protocol]) -> tuple[SimulatedEffect, ...]:
    """Return the effects that were typed as `FACTOR[LEVEL]=SIZE` or, with two levels, as `FACTOR=SIZE`.

    An interaction has several factors, joined by colons.
    """
    effects = tuple(_parse_effect(text, available_factors(conditions)) for text in typed)
    _refuse_repeated(effects)
    return effects


def _refuse_repeated(effects: Sequence[SimulatedEffect]) -> None:
    counts = Counter(frozenset(effect.levels) for effect in effects)
    repeated = {effect.term for effect in effects if counts[frozenset(effect.levels)] > 1}
    if repeated:
        raise CuesearchError(f"The effect {listed(sorted(repeated))} is given more than once.")


def _parse_effect(text: str, factors: Sequence[Factor]) -> SimulatedEffect:
    if not factors:
        raise CuesearchError(
            "An effect needs a protocol with a factor, or with several conditions or blocks."
        )
    term, equals, size = text.rpartition("=")
    if not equals:
        example = f"{factors[-1].name}[{factors[-1].levels[1]}]=0.5"
        raise CuesearchError(f'An effect is written like "{example}", and not {quoted(text)}.')
    parts = re.split(r":(?![^\[]*\])", term)  # a colon within brackets belongs to a level's name
    levels = tuple(_parse_factor_level(part, factors) for part in parts)
    if len({factor for factor, _ in levels}) < len(levels):
        raise CuesearchError(f"An interaction is of different factors, and {quoted(term)} has one twice.")
    return SimulatedEffect(levels, _parse_size(size))


def _parse_factor_level(typed: str, factors: Sequence[Factor]) -> tuple[Factor, str]:
    name, _, level = typed.strip().removesuffix("]").partition("[")
    for factor in factors:
        if loose_key(factor.name) == loose_key(name.strip()):
            return factor, _parse_level(factor, level.strip())
    advice = did_you_mean(name, [factor.name for factor in factors])
    raise CuesearchError(f"The protocol has no factor {quoted(name)}. {advice}")


def _parse_level(factor: Factor, typed: str) -> str:
    """Return the level that was typed, which cannot be the first. The second of two may be left out."""
    first, *others = factor.levels
    if not typed and len(others) == 1:
        return others[0]
    for level in others:
        if loose_key(level) == loose_key(typed):
            return level
    raise CuesearchError(
        f"An effect of {quoted(factor.name)} sets a level against the first, {quoted(first)}. The others "
        f'are {listed(others)}: write it like "{factor.name}[{others[0]}]=0.5".'
    )


def _parse_size(typed: str) -> float:
    try:
        size = parse_number(typed.strip(), "." if "." in typed else ",")
    except ValueError as error:
        raise CuesearchError(f"The size of an effect is a number: {error}.") from error
    if abs(size) > MAX_PROBITS:
        raise CuesearchError(
            f"An effect is on the probit scale, from -{MAX_PROBITS:g} to {MAX_PROBITS:g}, and not {size:g}. "
            "0.5 takes a share from 50% to 69%. A shift is a difference in shares: 0.2 takes 50% to 70%."
        )
    return size
