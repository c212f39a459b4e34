"""Power: how often would a study of this design, with so many people, find an effect?"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from cuesearch.arguments import OneOrMoreNames, as_names
from cuesearch.studies.power_outcomes import (
    ModelOutcome,
    PowerOutcome,
    ShareOutcome,
    StudyResult,
    find_outcome,
)
from cuesearch.studies.power_studies import StudyPlan
from cuesearch.studies.recovery import check_error_rates
from cuesearch_experiment.simulation.behaviour import behaviour_named
from cuesearch_experiment.simulation.population import (
    EFFECT_SPREAD,
    SHARE,
    SPREAD,
    USUAL_TOOLBOX,
    Population,
    SimulatedEffect,
    parse_effects,
)
from cuesearch_modeling.compiling.ahead import ensure_compiled
from cuesearch_modeling.data.classifier_setup import load_setup
from cuesearch_modeling.parallel import parallel_map
from cuesearch_modeling.results.frames import set_notes
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.protocol.schema import Protocol
from cuesearch_shared.strategies.strategy import tidy_name
from cuesearch_shared.strategies.user_strategies import StrategySource
from cuesearch_shared.warnings import collect_warnings

# A function such as tqdm: it takes steps and their `total`, and yields them.
type StepProgress = Callable[..., Iterable[Any]]

DEFAULT_SAMPLE_SIZES = (20, 40, 80)
DEFAULT_STUDIES, DEFAULT_SAMPLED_STUDIES = 200, 100
MAX_STUDIES = 10_000
MAX_SESSIONS = 1_000_000  # studies times people


def power(
    protocol: str | Path | Sequence[Protocol],
    effects: OneOrMoreNames = (),
    people: int | Sequence[int] = DEFAULT_SAMPLE_SIZES,
    *,
    shifts: OneOrMoreNames = (),
    measure: str = "",
    strategy: str = USUAL_TOOLBOX,
    own: StrategySource = None,
    priors: str | Path | None = None,
    among: OneOrMoreNames = (),
    without: OneOrMoreNames = (),
    share: float = SHARE,
    spread: float = SPREAD,
    effect_spread: float = EFFECT_SPREAD,
    slip: float | None = None,
    gamma: float = 0.95,
    model: str = "",
    method: str = "auto",
    studies: int | None = None,
    seed: int = 0,
    jobs: int = -1,
    progress: StepProgress | None = None,
) -> pd.DataFrame:
    """Simulate studies with known effects, and return how often each is found with each number of people.

    The simulated people mix two strategies, and an effect changes the share of trials on which they use the
    first. Each study gets the analysis that real data would. Nobody drops out or is excluded, so plan for
    more people.

    Args:
        protocol: The folder of a protocol, or the name of a built-in one.
        effects: One or more effects on the probit scale. "pressure[high]=0.5" takes the median person's share
            from 50% at the reference level to 69% at the level high. If the factor has two levels,
            "pressure=0.5" is enough. "pressure:price=0.5" is an interaction, which is added where both
            factors have their second level.
        people: One or more numbers of people in the whole study. They are spread evenly over the design
            cells.
        shifts: Effects that are given as a difference in the share of all people's trials. "pressure=0.2"
            takes it from 50% to 70%.
        measure: The measure in which to look for the effects, such as "payne_index". By default it is the
            first strategy's share.
        strategy: The two strategies that people mix, such as "ttb+wadd".
        own: Strategies of your own, given in the same way as `strategies` for `fit`.
        priors, among, without: The settings of the classification, as for `classify`.
        share: The median person's share of the first strategy, at every factor's reference level.
        spread: How much people differ in that share, as a standard deviation on the probit scale.
        effect_spread: How much people differ in the effect of a factor within participants, on the same
            scale.
        slip, gamma: How often people err, as for `recover`.
        model: Looks for the effects in this model's share of the first strategy, as `group` would. Each study
            is then sampled, which takes some seconds.
        method: With "pymc", the studies are sampled even without a `model`. The model is then stop:mixed
            where there are clicks.
        studies: How many studies to simulate. By default it is 200, or 100 if each is sampled.
        seed, jobs, progress: How the simulation is run, as for `recover`.

    Columns:
        term, effect, shift: The effect that was simulated, and its size on the probit scale and as a
            difference in shares.
        share_from, share_to: The first strategy's share of all people's trials, without the effect and with
            it. They are empty for an interaction.
        model, parameter: The measure, or the model and its parameter, in which the effect was looked for.
        estimate: The mean of the simulated studies' estimates of the effect.
        found: The power, which is the share of the studies whose 95% interval lay wholly on the true side of
            0. For an effect of 0, either side counts, so this is the rate of false alarms.
        meaning: Whether `found` is the power or the rate of false alarms.
        wrong_sign: The share of the studies whose interval lay wholly on the wrong side of 0.
        claimed: For a strategy's share, how often the report would state that it changed. The report corrects
            for looking at all strategies, so it needs more evidence than `found` does.
        studies, not_converged: How many studies were simulated, and in how many the fit failed. Those count
            as finding nothing.
        method: "pymc" if the studies were analysed by sampling, and otherwise "auto".

    Example:
        >>> import cuesearch
        >>> table = cuesearch.power("time-pressure", shifts="pressure=0.4", people=12, studies=2, jobs=1)
        >>> table[["term", "parameter", "share_to", "found"]].round(2)
                     term           parameter  share_to  found
        0  pressure[high]  used_take_the_best       0.9    1.0
    """
    check_error_rates(slip, gamma)
    setup = load_setup(own, priors, among, without)
    user_strategies = setup.user_strategies.strategies
    with collect_warnings() as notes:
        if isinstance(protocol, str | Path):
            conditions = load_protocol(protocol, user_strategies=user_strategies)
        else:
            conditions = tuple(protocol)
    toolbox = behaviour_named(strategy, user_strategies=user_strategies)
    toolbox = toolbox.with_errors(order_slip=slip, stop_slip=slip, gamma=gamma)
    population = Population(
        toolbox, parse_effects(as_names(effects), conditions), share, spread, effect_spread
    )
    population = population.with_shifts(parse_effects(as_names(shifts), conditions))
    plan = StudyPlan(conditions, population, setup)
    sizes = [people] if isinstance(people, int) else sorted(set(people))
    plan.check(sizes)
    model = _sampled_model(conditions, strategy, model, method)
    if model and measure:
        raise CuesearchError("Effects are looked for in a --measure or in a sampled --model, not in both.")
    study_count = _study_count(studies, max(sizes), is_sampled=bool(model))
    outcome = find_outcome(plan, measure, model)

    calls = [(plan, outcome, sizes, (seed, study)) for study in range(study_count)]
    ensure_compiled()
    arriving = parallel_map(_run_study, calls, jobs)
    by_study = list(progress(arriving, total=study_count) if progress else arriving)
    rows = []
    for effect_index, effect in enumerate(population.effects):
        for size_index, size in enumerate(sizes):
            results = [study[size_index][effect_index] for study in by_study]
            found = _found_columns(results, _true_side(population, effect, outcome, results))
            rows.append({**_effect_columns(population, effect), "people": size, **found})
    frame = pd.DataFrame(rows).assign(model=model, parameter=outcome.name, method="pymc" if model else "auto")
    return set_notes(frame, notes)


def _sampled_model(conditions: Sequence[Protocol], strategy: str, model: str, method: str) -> str:
    """Return the name of the model with which each study is sampled, or "" if none is."""
    if method not in ("auto", "pymc"):
        raise CuesearchError(f"The method is auto or pymc, and not {quoted(method)}.")
    if model or method == "auto":
        return tidy_name(model)
    has_clicks = all(board.reveal.has_boxes for one in conditions for board in one.classified_boards)
    is_usual_pair = tidy_name(strategy) in ("ttb+wadd", "wadd+ttb")
    return "stop:mixed" if has_clicks and is_usual_pair else tidy_name(strategy)


def _study_count(studies: int | None, people: int, *, is_sampled: bool) -> int:
    """Return the number of studies to simulate, or refuse one that is out of range."""
    if studies is None:
        studies = DEFAULT_SAMPLED_STUDIES if is_sampled else DEFAULT_STUDIES
    if not 2 <= studies <= MAX_STUDIES:
        raise CuesearchError(f"Simulate 2 to {MAX_STUDIES:,} studies.")
    if studies * people > MAX_SESSIONS:
        raise CuesearchError(f"Studies times people may be {MAX_SESSIONS:,} at most. Use fewer --studies.")
    return studies


def _run_study(
    plan: StudyPlan, outcome: PowerOutcome, sizes: Sequence[int], seed: Sequence[int]
) -> list[list[StudyResult]]:
    """Return one study's results by size and effect. A smaller study has the first people of the largest."""
    people = plan.simulate_people(max(sizes), seed)
    return [outcome.analyse(plan, people[:size]) for size in sizes]


def _effect_columns(population: Population, effect: SimulatedEffect) -> dict[str, object]:
    """Return the columns that say what was simulated."""
    mean_share = partial(population.averaged, population.mean_share)
    share_from = share_to = math.nan
    if len(effect.levels) == 1:
        [(factor, level)] = effect.levels
        share_from, share_to = mean_share({factor.name: factor.levels[0]}), mean_share({factor.name: level})
    return {
        "term": effect.term,
        "effect": effect.size,
        "shift": round(effect.difference(mean_share), 12),
        "share_from": share_from,
        "share_to": share_to,
    }


def _true_side(
    population: Population, effect: SimulatedEffect, outcome: PowerOutcome, results: Sequence[StudyResult]
) -> int:
    """Return the sign of the effect on the outcome, which is 0 if no effect was simulated.

    Which way a measure or a model's parameter follows the first strategy is seen from all the studies.
    """
    scale = population.probit if isinstance(outcome, ModelOutcome) else population.mean_share
    side = int(np.sign(round(effect.difference(partial(population.averaged, scale)), 12)))
    if not side or outcome == ShareOutcome(population.toolbox.tools[0].label):
        return side
    return -1 if np.nansum([result.estimate for result in results]) < 0 else 1


def _found_columns(results: Sequence[StudyResult], true_side: int) -> dict[str, object]:
    """Return the columns that say how often the studies found an effect."""
    sides = np.array([result.side for result in results])
    is_found = sides == true_side if true_side else sides != 0
    is_claimed = np.array([result.is_claimed for result in results], dtype=float)  # None becomes NaN
    # Wilson's interval has a width even where every study finds the effect, or none does.
    interval = stats.binomtest(int(is_found.sum()), len(results)).proportion_ci(method="wilson")
    return {
        "meaning": "power" if true_side else "false alarms",
        "found": float(is_found.mean()),
        "found_low": float(interval.low),
        "found_high": float(interval.high),
        "wrong_sign": float(np.mean(sides == -true_side)) if true_side else math.nan,
        "claimed": float(np.mean(is_claimed * is_found)),
        "estimate": float(pd.Series([result.estimate for result in results]).mean()),
        "not_converged": sum(result.has_failed for result in results),
        "studies": len(results),
    }
