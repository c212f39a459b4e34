"""Simulated studies of one design, and on which side of 0 each of them finds each effect."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from msgspec.structs import replace as with_fields

from cuesearch.studies import power_shortcut as shortcut
from cuesearch.studies.recovery import MAX_PEOPLE, in_process
from cuesearch_experiment.simulation.behaviour import Behaviour
from cuesearch_experiment.simulation.participant import simulate_session
from cuesearch_experiment.simulation.population import Population
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.effects.formula import Question
from cuesearch_modeling.effects.model_effects import analyse_effects
from cuesearch_modeling.models.catalog import Options, make_model
from cuesearch_modeling.models.fit import Model, NotApplicableError
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.protocol.design import Factor
from cuesearch_shared.protocol.schema import Protocol, Steering, cells_of
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.strategies.strategy import Strategy

type Progress = Callable[..., Iterable[Any]]

MAX_ESTIMATES = 50_000_000  # studies times people times their cells, at 8 bytes each
_PLAYED_TRIALS, _LEAST_PLAYED = 800, 8  # of each strategy in each condition, and sessions for that
# The hierarchical fit's intervals are wider than the quick analysis's. benchmarks/power.py measures this.
FIT_OVER_QUICK = 0.9
_SHARES = ("phi_a", "beta", "phi_w")


@dataclass(frozen=True)
class Plan:
    """A study as it would be run and analysed, but for its number of people."""

    conditions: Sequence[Protocol]
    population: Population
    model: str
    own: tuple[Strategy, ...] = ()

    @property
    def factors(self) -> list[Factor]:
        return list(dict.fromkeys(effect.factor for effect in self.population.effects))

    @cached_property
    def rate(self) -> str:
        """The share on which the effect is looked for."""
        model = self.model_of(self.play(0, self.population.person(0), 0, trials=1))
        free = [rate.name for rate in model.rates if not rate.fixed]
        if shares := [name for name in _SHARES if name in free]:
            return shares[0]
        raise CuesearchError(
            f"{quoted(self.model)} has no share of two strategies. Give --model a toolbox of two, "
            "stop:mixed or order:weighted."
        )

    def check(self, sizes: Sequence[int]) -> None:
        least = 2 * len(self.conditions) + 1
        if not self.population.effects:
            raise CuesearchError("Name at least one effect.")
        if not sizes or not least <= sizes[0] <= sizes[-1] <= MAX_PEOPLE:
            raise CuesearchError(f"A study of this design takes {least} to {MAX_PEOPLE:,} people in all.")
        for protocol in self.conditions:
            self.population.toolbox.check(protocol)

    def play(self, place: int, behaviour: Behaviour, seed: int, trials: int | None = None) -> Participant:
        """The person who comes at this place, with the conditions and then their orders taken in turn."""
        turn, condition = divmod(place, len(self.conditions))
        orders = cells_of([self.conditions[condition]])
        protocol = orders[turn % len(orders)]
        classify = in_process([], self.own) if protocol.steering.changes_trials else None
        session = simulate_session(
            protocol, behaviour, seed, trials=trials, classify=classify, participant=str(place)
        )
        return Participant.of(session, Path())

    def model_of(self, person: Participant) -> Model:
        try:
            model = make_model(self.model, person, Options(strategies=self.own))
        except NotApplicableError as reason:
            raise CuesearchError(f"{quoted(self.model)} cannot be fitted here: {reason}.") from reason
        if not isinstance(model, Model):
            raise CuesearchError(f"{quoted(self.model)} has no share of two strategies.")
        return model

    def scored(self, person: Participant) -> shortcut.Scored:
        errors = self.population.toolbox.errors.rates(len(person.task.cues))
        return shortcut.Scored.of(person, self.model_of(person), self.rate, errors)


def played_cells(plan: Plan, seed: int, jobs: int, progress: Progress) -> list[list[shortcut.Cell]]:
    """Each condition's cells, from sessions of either strategy alone."""
    toolbox, conditions = plan.population.toolbox, len(plan.conditions)
    trials = min(protocol.main_trials for protocol in plan.conditions)
    sessions = max(_LEAST_PLAYED, math.ceil(_PLAYED_TRIALS / trials))
    cases = [
        (turn * conditions + condition, replace(toolbox, tools=(tool,)))
        for condition in range(conditions)
        for tool in toolbox.tools
        for turn in range(sessions)
    ]
    seeds = np.random.default_rng([seed, 0]).integers(2**31, size=len(cases)).tolist()
    results = joblib.Parallel(jobs, return_as="generator")(
        joblib.delayed(_scored_session)(plan, *case, own) for case, own in zip(cases, seeds, strict=True)
    )
    by_tool = list(batched(progress(results, total=len(cases)), sessions))
    return [shortcut.cells_from(pair, plan.factors) for pair in batched(by_tool, 2)]


def _scored_session(plan: Plan, place: int, behaviour: Behaviour, seed: int) -> shortcut.Scored:
    return plan.scored(plan.play(place, behaviour, seed))


def by_shortcut(
    plan: Plan, sizes: Sequence[int], studies: int, seed: int, jobs: int, progress: Progress
) -> Array:
    """Shape (size, study, effect): 1 where the interval lies above 0, -1 where below, and else 0."""
    if any(each.steering.changes_trials for each in plan.conditions):
        raise CuesearchError("Steering gives everybody trials of their own, so it needs --method pymc.")
    if studies * sizes[-1] * math.prod(len(f.levels) for f in plan.factors if f.within) > MAX_ESTIMATES:
        raise CuesearchError(
            f"Studies times people times their levels may be {MAX_ESTIMATES:,} at most. Use fewer --studies."
        )
    cells, rng, people = played_cells(plan, seed, jobs, progress), np.random.default_rng([seed, 1]), []
    for place in progress(range(sizes[-1]), total=sizes[-1]):
        own = cells[place % len(cells)]
        people.append((own, shortcut.new_person(plan.population, own, studies, rng)))
    effects = plan.population.effects
    margins = [[shortcut.margins(effect, plan.factors, people[:n]) for effect in effects] for n in sizes]
    return np.asarray(np.sign(np.trunc(FIT_OVER_QUICK * np.swapaxes(margins, 1, 2))))


def by_sampling(
    plan: Plan, sizes: Sequence[int], studies: int, seed: int, jobs: int, progress: Progress
) -> Array:
    """As `by_shortcut`, with NaN for a fit that did not converge."""
    unsteered = [with_fields(each, steering=Steering()) for each in plan.conditions]
    [[first, *_], *_] = played_cells(replace(plan, conditions=unsteered), seed, jobs, progress)
    results = joblib.Parallel(jobs, return_as="generator")(
        joblib.delayed(_one_study)(plan, sizes, (seed, study)) for study in range(studies)
    )
    return np.asarray(np.sign(first.gap) * np.swapaxes(list(progress(results, total=studies)), 0, 1))


def simulated_study(plan: Plan, size: int, seed: Sequence[int]) -> list[Participant]:
    seeds = np.random.default_rng([2, *seed]).integers(2**31, size=size).tolist()
    return [plan.play(place, plan.population.person(own), own) for place, own in enumerate(seeds)]


def sampled_effects(plan: Plan, people: Sequence[Participant]) -> pd.DataFrame:
    """The rows of `group --show effects`, in the order of the plan's effects."""
    named = {factor: f"{factor.name}={factor.levels[0]}" for factor in plan.factors}
    question = Question(
        within=tuple(name for factor, name in named.items() if factor.within),
        between=tuple(name for factor, name in named.items() if not factor.within),
    )
    if not question.between:  # or else each condition would be fitted by itself
        people = [replace(person, condition="") for person in people]
    found = analyse_effects(
        Study(tuple(people)), [plan.model], question, Options(strategies=plan.own)
    ).effects
    rows = found[found["parameter"] == plan.rate].set_index("term")
    return rows.loc[[effect.term for effect in plan.population.effects]]


def _one_study(plan: Plan, sizes: Sequence[int], seed: Sequence[int]) -> list[Array]:
    people, sides = simulated_study(plan, sizes[-1], seed), list[Array]()
    for size in sizes:
        rows = sampled_effects(plan, people[:size])
        side = (rows["effect_low"] > 0).astype(float) - (rows["effect_high"] < 0)
        sides.append(np.where(rows["problem"].isna(), side, np.nan))
    return sides
