"""The points that someone can expect who follows a strategy without error."""

from random import Random
from typing import NamedTuple

import numpy as np

from cuesearch_experiment.simulation.behaviour import Behaviour, ErrorRates
from cuesearch_experiment.simulation.trial_player import TrialPlayer
from cuesearch_experiment.task.randomization import first_entries
from cuesearch_shared.protocol.schema import Protocol, Reveal
from cuesearch_shared.session.earnings import ExpectedPoints
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.session.trial_state import TrialState
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.strategies.strategy import Strategy

_BOX_BUDGET = 5_000  # on all the boards that one strategy is tried on, which take about a second
_MIN_TRIALS = 20
_SESSIONS = 500


class _Gamble(NamedTuple):
    """One trial once its search is over: the chance of a right choice, and the points if so and if not."""

    chance: float
    if_right: float
    if_wrong: float


def sample_size(protocol: Protocol) -> int | None:
    """How many trials stand in for a session that would take too long to think through."""
    return _trial_budget(protocol) if _trial_budget(protocol) < protocol.main_trial_count else None


def _trial_budget(protocol: Protocol) -> int:
    boxes = len(protocol.cues) * (1 if protocol.board.reveal is Reveal.ROW else protocol.option_count)
    return max(_MIN_TRIALS, _BOX_BUDGET // boxes)


def simulate_expected_points(protocol: Protocol, strategy: Strategy) -> ExpectedPoints:
    """Of the points that count. Guesses are averaged exactly, and a random search over several sessions."""
    session = Session.from_entries(first_entries(protocol, "prospect", SessionKind.SIMULATED, seed=1))
    faultless = Behaviour(strategy.label, (strategy,), errors=ErrorRates(order_slip=0, stop_slip=0, gamma=1))
    decider, rng = TrialPlayer(session, faultless, session.planned_trials), Random(1)
    trials = _sample_trials(session, rng)
    passes: list[list[_Gamble]] = []
    for _ in range(_trial_budget(protocol) // len(trials)):
        passes.append([_play_trial(trial, decider, rng) for trial in trials])
        if len(passes) == 2 and passes[0] == passes[1]:
            break  # chance has no say
    drawn = protocol.pay.drawn_trials if protocol.pay else None
    counted = min(protocol.main_trial_count, drawn or protocol.main_trial_count)
    gambles, start = np.array(passes), protocol.board.starting_points
    chance, if_right, if_wrong = gambles.T
    mean = float(np.mean(chance * if_right + (1 - chance) * if_wrong))
    sessions = _simulate_session_points(gambles, protocol.main_trial_count, counted)
    return ExpectedPoints(start + counted * mean, [start + points for points in sessions])


def _simulate_session_points(gambles: Array, trials: int, counted: int) -> list[float]:
    """The points of many sessions. `gambles` is (pass, trial, 3), and its trials may stand in for more."""
    rng, (passes, sampled, _), sessions = np.random.default_rng(1), gambles.shape, []
    for _ in range(_SESSIONS):
        places = rng.choice(trials, counted, replace=False) * sampled // trials
        chance, if_right, if_wrong = gambles[rng.integers(passes, size=counted), places].T
        sessions.append(float(np.where(rng.random(counted) < chance, if_right, if_wrong).sum()))
    return sessions


def _sample_trials(session: Session, rng: Random) -> list[TrialState]:
    """All main trials, or else each block's share of the sample."""
    plan = session.started.plan
    slots = [slot for slot, planned in enumerate(plan) if session.block_positions[planned.block]]
    slots.sort(key=lambda slot: (plan[slot].block, rng.random()))
    size = sample_size(session.protocol) or len(slots)
    return [session.new_trial(slots[place * len(slots) // size]) for place in range(size)]


def _play_trial(trial: TrialState, decider: TrialPlayer, rng: Random) -> _Gamble:
    """Only the delays of openings can make this person miss a deadline."""
    looks, chances = decider.search(trial, rng)
    rules, spent, waited = trial.block.rules, 0.0, 0.0
    for _, cue in [] if trial.protocol.board.reveal is Reveal.OPEN else looks:
        spent, waited = spent + trial.cost(cue), waited + trial.delay_seconds(cue)
        if 0 < rules.deadline_seconds <= waited:
            return _Gamble(0, -spent, -spent)
    if trial.item.correct is None:
        return _Gamble(0, -spent, -spent)
    right = float(chances[trial.item.sides.index(trial.item.correct)] / chances.sum())
    return _Gamble(right, rules.reward - spent, -rules.penalty - spent)
