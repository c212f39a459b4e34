"""Power: how often would a study of this design, with so many people, find an effect?"""

import math
from collections.abc import Sequence
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pandas as pd

from cuesearch.arguments import as_names
from cuesearch.studies.power_studies import StepProgress, StudyPlan, detect_by_sampling, detect_by_shortcut
from cuesearch.studies.recovery import check_error_rates
from cuesearch_experiment.simulation import population as usual
from cuesearch_experiment.simulation.behaviour import behaviour_named
from cuesearch_experiment.simulation.population import Population, SimulatedEffect, parse_effects
from cuesearch_modeling.models.catalog import tidy_name
from cuesearch_modeling.report.question import default_model
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.protocol.schema import Protocol, Reveal, Stopping
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.strategies.user_strategies import StrategySource, load_user_strategies
from cuesearch_shared.warnings import collect_warnings

DEFAULT_SAMPLE_SIZES = (20, 40, 80)
DEFAULT_STUDIES = {"auto": 2000, "pymc": 100}
MAX_STUDIES = 10_000


def power(
    protocol: str | Path | Sequence[Protocol],
    effects: str | Sequence[str],
    people: int | Sequence[int] = DEFAULT_SAMPLE_SIZES,
    *,
    strategy: str = usual.USUAL_TOOLBOX,
    own: StrategySource = None,
    share: float = usual.SHARE,
    spread: float = usual.SPREAD,
    effect_spread: float = usual.EFFECT_SPREAD,
    slip: float | None = None,
    gamma: float = 0.95,
    model: str = "",
    method: str = "auto",
    studies: int | None = None,
    seed: int = 0,
    jobs: int = -1,
    progress: StepProgress | None = None,
) -> pd.DataFrame:
    """A row for each effect and number of people.

    Args:
        effects: such as "pressure[high]=0.5", on the share of the first of the two tools of `strategy`.
        people: in the whole study, dealt evenly to the cells of its design.
        model: the one that `group` would be given, in place of the one that a report takes.
        method: "auto" takes seconds. "pymc" plays every session and samples every study as `group` does.

    Columns:
        term, effect, share_from, share_to, parameter: what was simulated.
        found, wrong_sign, meaning: how often the 95% interval lay on the true side of 0, and on the other.
            For an effect of 0, `found` counts false alarms.
        studies, not_converged, method: a fit that failed has found nothing.
    """
    check_error_rates(slip, gamma)
    if method not in DEFAULT_STUDIES:
        raise CuesearchError(f"The method is auto or pymc, and not {quoted(method)}.")
    studies = DEFAULT_STUDIES[method] if studies is None else studies
    if not 2 <= studies <= MAX_STUDIES:
        raise CuesearchError(f"Simulate 2 to {MAX_STUDIES:,} studies.")
    yours = load_user_strategies(own).strategies
    with collect_warnings() as notes:
        conditions = (
            load_protocol(protocol, user_strategies=yours)
            if isinstance(protocol, str | Path)
            else list(protocol)
        )
    toolbox = behaviour_named(strategy, user_strategies=yours).with_errors(
        order_slip=slip, stop_slip=slip, gamma=gamma
    )
    population = Population(
        toolbox, parse_effects(as_names(effects), conditions), share, spread, effect_spread
    )
    plan = StudyPlan(conditions, population, tidy_name(model or _model_for(conditions, strategy)), yours)
    sizes = sorted({people} if isinstance(people, int) else set(people))
    plan.check(sizes)
    count = detect_by_sampling if method == "pymc" else detect_by_shortcut
    jobs = 1 if yours else jobs  # as in `recover`
    sides = count(plan, sizes, studies, seed, jobs, progress or (lambda steps, total: steps))
    frame = pd.DataFrame(
        _row(plan, effect, size, sides[at, :, place])
        for place, effect in enumerate(population.effects)
        for at, size in enumerate(sizes)
    ).assign(model=plan.model, parameter=plan.share_parameter, method=method)
    frame.attrs["notes"] = notes
    return frame


def _model_for(conditions: Sequence[Protocol], strategy: str) -> str:
    if tidy_name(strategy) not in ("ttb+wadd", "wadd+ttb"):
        return strategy
    if any(each.board.stopping is Stopping.FORCED for each in conditions):
        raise CuesearchError(
            "Under forced stopping nobody can open all cues. Name another pair of strategies, and its model: "
            "--strategy ttb+ttb-weighted --model order:weighted."
        )
    return default_model(
        clicks=all(each.board.reveal is not Reveal.OPEN for each in conditions), forced=False
    )


def _row(plan: StudyPlan, effect: SimulatedEffect, people: int, sides: Array) -> dict[str, object]:
    """A fit that did not converge has found nothing."""
    direction = np.sign(effect.size)
    found = float(np.mean(sides == direction if direction else np.abs(sides) == 1))
    low, high = _wilson(found, len(sides))
    before = plan.population.probit({})
    return {
        "term": effect.term,
        "effect": effect.size,
        "share_from": NormalDist().cdf(before),
        "share_to": NormalDist().cdf(before + effect.size),
        "people": people,
        "meaning": "power" if direction else "false alarms",
        "found": found,
        "found_low": low,
        "found_high": high,
        "wrong_sign": float(np.mean(sides == -direction)) if direction else math.nan,
        "not_converged": int(np.isnan(sides).sum()),
        "studies": len(sides),
    }


def _wilson(share: float, count: int) -> tuple[float, float]:
    """The 95% interval of a simulated share, which has a width even at 0 and at 1."""
    extra = NormalDist().inv_cdf(0.975) ** 2
    centre = (share * count + extra / 2) / (count + extra)
    half = math.sqrt(extra * (count * share * (1 - share) + extra / 4)) / (count + extra)
    return max(centre - half, 0.0), min(centre + half, 1.0)
