"""Does the quick analysis of `recover --effect` find what the hierarchical fit finds?

Each simulated study is played in full and analysed both ways. Run: python benchmarks/power.py [STUDIES]
"""

import sys
from collections.abc import Iterable, Sequence

import joblib
import numpy as np
import pandas as pd
from msgspec.structs import replace

from cuesearch.studies import power_shortcut as shortcut
from cuesearch.studies.power_studies import (
    FIT_TO_SHORTCUT_RATIO,
    StudyPlan,
    detect_by_shortcut,
    sampled_effects,
    simulate_score_pools,
    simulate_study,
)
from cuesearch_experiment.simulation.behaviour import behaviour_named
from cuesearch_experiment.simulation.population import Population, parse_effects
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.protocol.schema import Protocol, Reveal

PEOPLE = 20


def _plan(conditions: Sequence[Protocol], effect: str, model: str) -> StudyPlan:
    return StudyPlan(
        conditions, Population(behaviour_named("ttb+wadd"), parse_effects([effect], conditions)), model
    )


def cases() -> dict[str, StudyPlan]:
    pressure, costs = load_protocol("time-pressure"), load_protocol("cue-costs")
    in_view = [replace(each, board=replace(each.board, reveal=Reveal.OPEN)) for each in pressure]
    return {
        "within, clicks": _plan(pressure, "pressure=0.25", "stop:mixed"),
        "within, clicks, no effect": _plan(pressure, "pressure=0", "stop:mixed"),
        "between, clicks": _plan(costs, "condition=0.7", "stop:mixed"),
        "within, choices": _plan(in_view, "pressure=0.7", "ttb+wadd"),
    }


def _silently[T](steps: Iterable[T], total: int) -> Iterable[T]:
    return steps


def _estimated_shares(
    session: shortcut.ScoredSession, pools: Sequence[shortcut.ScorePool]
) -> shortcut.EstimatedShares:
    """Return the shortcut's estimates for a session that was played in full."""
    trials = list(zip(session.levels, session.scores, strict=True))
    shares = []
    for pool in pools:
        scores = [score for levels, score in trials if pool.levels.items() <= levels.items()]
        shares.append(pool.estimate_shares(np.array([scores])))
    return shortcut.EstimatedShares(pools, np.array(shares))


def both_analyses(
    plan: StudyPlan, pools_by_condition: Sequence[Sequence[shortcut.ScorePool]], study: int
) -> tuple[float, float]:
    """Return the estimate in half-widths of its interval, by the hierarchical fit and by the shortcut."""
    people = simulate_study(plan, PEOPLE, (0, study))
    shares = [
        _estimated_shares(plan.score_session(person), pools_by_condition[index % len(pools_by_condition)])
        for index, person in enumerate(people)
    ]
    row = sampled_effects(plan, people).iloc[0]
    toward_zero = row["effect_low"] if row["effect"] > 0 else row["effect_high"]
    quick = shortcut.effect_in_half_widths(plan.population.effects[0], plan.factors, shares)
    return row["effect"] / abs(row["effect"] - toward_zero), float(quick[0])


def large_score_pools(plan: StudyPlan, jobs: int) -> list[list[shortcut.ScorePool]]:
    """Return pools from many played sessions. Luck in a few would shift the analysis of all others."""
    by_seed = [simulate_score_pools(plan, seed, jobs, _silently) for seed in range(20)]
    return [
        [
            shortcut.ScorePool(same[0].levels, np.concatenate([pool.scores for pool in same], axis=1))
            for same in zip(*of_condition, strict=True)
        ]
        for of_condition in zip(*by_seed, strict=True)
    ]


def agreement(plan: StudyPlan, studies: int, jobs: int = -1) -> dict[str, float]:
    pools = large_score_pools(plan, jobs)
    pairs = joblib.Parallel(jobs)(
        joblib.delayed(both_analyses)(plan, pools, study) for study in range(studies)
    )
    sampled, quick = np.array([pair for pair in pairs if not np.isnan(pair[0])]).T
    return {
        "converged": len(sampled),
        "found by the fit": np.mean(np.abs(sampled) > 1),
        "same verdict": np.mean((np.abs(sampled) > 1) == (FIT_TO_SHORTCUT_RATIO * np.abs(quick) > 1)),
        "correlation": np.corrcoef(sampled, quick)[0, 1],
        "fit over quick": sampled @ quick / (quick @ quick),
        "recover says": np.abs(detect_by_shortcut(plan, [PEOPLE], 2000, 0, jobs, _silently)).mean(),
    }


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 50
    table = pd.DataFrame({name: agreement(plan, count) for name, plan in cases().items()})
    print(f"{count} simulated studies of {PEOPLE} people each\n{table.T.round(2).to_string()}")
