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
from cuesearch.studies.recovery import MAX_PEOPLE, in_process_classifier
from cuesearch_experiment.simulation.behaviour import Behaviour
from cuesearch_experiment.simulation.participant import simulate_session
from cuesearch_experiment.simulation.population import Population
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.effects.formula import EffectsQuestion
from cuesearch_modeling.effects.model_effects import analyse_effects
from cuesearch_modeling.models.catalog import ModelOptions, make_model
from cuesearch_modeling.models.fit import Model, NotApplicableError
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.protocol.design import Factor
from cuesearch_shared.protocol.schema import Protocol, Steering, design_cell_protocols
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.strategies.strategy import Strategy

type StepProgress = Callable[..., Iterable[Any]]

MAX_ESTIMATES = 50_000_000  # studies times people times their cells, at 8 bytes each
_PLAYED_TRIALS, _LEAST_PLAYED = 800, 8  # of each strategy in each condition, and sessions for that
# The hierarchical fit's intervals are wider than the quick analysis's. benchmarks/power.py measures this.
FIT_TO_SHORTCUT_RATIO = 0.9
_SHARES = ("phi_a", "beta", "phi_w")


@dataclass(frozen=True)
class StudyPlan:
    """A study as it would be run and analysed, but for its number of people."""

    conditions: Sequence[Protocol]
    population: Population
    model: str
    user_strategies: tuple[Strategy, ...] = ()

    @property
    def factors(self) -> list[Factor]:
        return list(dict.fromkeys(effect.factor for effect in self.population.effects))

    @cached_property
    def share_parameter(self) -> str:
        """The share on which the effect is looked for."""
        model = self.build_model(self.simulate_participant(0, self.population.make_behaviour(0), 0, trials=1))
        free = [rate.name for rate in model.parameters if not rate.is_fixed]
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

    def simulate_participant(
        self, place: int, behaviour: Behaviour, seed: int, trials: int | None = None
    ) -> Participant:
        """The person who comes at this place, with the conditions and then their orders taken in turn."""
        turn, condition = divmod(place, len(self.conditions))
        orders = design_cell_protocols([self.conditions[condition]])
        protocol = orders[turn % len(orders)]
        classify = (
            in_process_classifier([], self.user_strategies) if protocol.steering.changes_trials else None
        )
        session = simulate_session(
            protocol, behaviour, seed, trials=trials, classify=classify, participant=str(place)
        )
        return Participant.from_session(session, Path())

    def build_model(self, person: Participant) -> Model:
        try:
            model = make_model(self.model, person, ModelOptions(strategies=self.user_strategies))
        except NotApplicableError as reason:
            raise CuesearchError(f"{quoted(self.model)} cannot be fitted here: {reason}.") from reason
        if not isinstance(model, Model):
            raise CuesearchError(f"{quoted(self.model)} has no share of two strategies.")
        return model

    def score_session(self, person: Participant) -> shortcut.ScoredSession:
        errors = self.population.toolbox.errors.for_board(len(person.task.cues))
        return shortcut.ScoredSession.from_participant(
            person, self.build_model(person), self.share_parameter, errors
        )


def simulate_score_pools(
    plan: StudyPlan, seed: int, jobs: int, progress: StepProgress
) -> list[list[shortcut.ScorePool]]:
    """Each condition's cells, from sessions of either strategy alone."""
    toolbox, conditions = plan.population.toolbox, len(plan.conditions)
    trials = min(protocol.main_trial_count for protocol in plan.conditions)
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
    return [shortcut.score_pools(pair, plan.factors) for pair in batched(by_tool, 2)]


def _scored_session(plan: StudyPlan, place: int, behaviour: Behaviour, seed: int) -> shortcut.ScoredSession:
    return plan.score_session(plan.simulate_participant(place, behaviour, seed))


def detect_by_shortcut(
    plan: StudyPlan, sizes: Sequence[int], studies: int, seed: int, jobs: int, progress: StepProgress
) -> Array:
    """Shape (size, study, effect): 1 where the interval lies above 0, -1 where below, and else 0."""
    if any(each.steering.changes_trials for each in plan.conditions):
        raise CuesearchError("Steering gives everybody trials of their own, so it needs --method pymc.")
    if studies * sizes[-1] * math.prod(len(f.levels) for f in plan.factors if f.within) > MAX_ESTIMATES:
        raise CuesearchError(
            f"Studies times people times their levels may be {MAX_ESTIMATES:,} at most. Use fewer --studies."
        )
    cells, rng, people = (
        simulate_score_pools(plan, seed, jobs, progress),
        np.random.default_rng([seed, 1]),
        [],
    )
    for place in progress(range(sizes[-1]), total=sizes[-1]):
        own = cells[place % len(cells)]
        people.append((own, shortcut.simulate_estimated_shares(plan.population, own, studies, rng)))
    effects = plan.population.effects
    margins = [
        [shortcut.effect_in_half_widths(effect, plan.factors, people[:n]) for effect in effects]
        for n in sizes
    ]
    return np.asarray(np.sign(np.trunc(FIT_TO_SHORTCUT_RATIO * np.swapaxes(margins, 1, 2))))


def detect_by_sampling(
    plan: StudyPlan, sizes: Sequence[int], studies: int, seed: int, jobs: int, progress: StepProgress
) -> Array:
    """As `by_shortcut`, with NaN for a fit that did not converge."""
    unsteered = [with_fields(each, steering=Steering()) for each in plan.conditions]
    [[first, *_], *_] = simulate_score_pools(replace(plan, conditions=unsteered), seed, jobs, progress)
    results = joblib.Parallel(jobs, return_as="generator")(
        joblib.delayed(_one_study)(plan, sizes, (seed, study)) for study in range(studies)
    )
    return np.asarray(np.sign(first.separation) * np.swapaxes(list(progress(results, total=studies)), 0, 1))


def simulate_study(plan: StudyPlan, size: int, seed: Sequence[int]) -> list[Participant]:
    seeds = np.random.default_rng([2, *seed]).integers(2**31, size=size).tolist()
    return [
        plan.simulate_participant(place, plan.population.make_behaviour(own), own)
        for place, own in enumerate(seeds)
    ]


def sampled_effects(plan: StudyPlan, people: Sequence[Participant]) -> pd.DataFrame:
    """The rows of `group --show effects`, in the order of the plan's effects."""
    named = {factor: f"{factor.name}={factor.levels[0]}" for factor in plan.factors}
    question = EffectsQuestion(
        within=tuple(name for factor, name in named.items() if factor.within),
        between=tuple(name for factor, name in named.items() if not factor.within),
    )
    if not question.between:  # or else each condition would be fitted by itself
        people = [replace(person, condition="") for person in people]
    found = analyse_effects(
        Study(tuple(people)), [plan.model], question, ModelOptions(strategies=plan.user_strategies)
    ).effects
    rows = found[found["parameter"] == plan.share_parameter].set_index("term")
    return rows.loc[[effect.term for effect in plan.population.effects]]


def _one_study(plan: StudyPlan, sizes: Sequence[int], seed: Sequence[int]) -> list[Array]:
    people, sides = simulate_study(plan, sizes[-1], seed), list[Array]()
    for size in sizes:
        rows = sampled_effects(plan, people[:size])
        side = (rows["effect_low"] > 0).astype(float) - (rows["effect_high"] < 0)
        sides.append(np.where(rows["problem"].isna(), side, np.nan))
    return sides
