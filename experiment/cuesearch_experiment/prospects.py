"""The points that someone can expect who follows a strategy without error."""

from random import Random
from statistics import fmean

from cuesearch_experiment.behaviour import Behaviour, Errors
from cuesearch_experiment.decider import Decider
from cuesearch_experiment.plan import first_entries
from cuesearch_experiment.screens import trial_ahead
from cuesearch_shared.events import Kind
from cuesearch_shared.protocol import Protocol, Reveal
from cuesearch_shared.session import Session
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.trial import TrialState

_BOXES = 5_000  # on all the boards that one strategy is tried on, which take about a second
_FEWEST_TRIALS = 20


def sample_size(protocol: Protocol) -> int | None:
    """How many trials stand in for a session that would take too long to think through."""
    return _affordable(protocol) if _affordable(protocol) < protocol.main_trials else None


def _affordable(protocol: Protocol) -> int:
    boxes = len(protocol.cues) * (1 if protocol.board.reveal is Reveal.ROW else protocol.options)
    return max(_FEWEST_TRIALS, _BOXES // boxes)


def expected_points(protocol: Protocol, strategy: Strategy) -> float:
    """Those that count for pay. Guesses are averaged exactly, and a random search over several sessions."""
    session = Session.of(first_entries(protocol, "prospect", Kind.SIMULATED, seed=1))
    faultless = Behaviour(strategy.label, (strategy,), errors=Errors(order_slip=0, stop_slip=0, gamma=1))
    decider, rng = Decider(session, faultless, session.planned_trials), Random(1)
    trials = _sample(session, rng)
    passes: list[list[float]] = []
    for _ in range(_affordable(protocol) // len(trials)):
        passes.append([_expected(trial, decider, rng) for trial in trials])
        if len(passes) == 2 and passes[0] == passes[1]:
            break  # chance has no say
    drawn = protocol.pay.drawn_trials if protocol.pay else None
    counted = min(protocol.main_trials, drawn or protocol.main_trials)
    return protocol.board.starting_points + counted * fmean(map(fmean, passes))


def _sample(session: Session, rng: Random) -> list[TrialState]:
    """All main trials, or else each block's share of the sample."""
    plan = session.started.plan
    slots = [slot for slot, planned in enumerate(plan) if session.positions[planned.block]]
    slots.sort(key=lambda slot: (plan[slot].block, rng.random()))
    size = sample_size(session.protocol) or len(slots)
    return [trial_ahead(session, slots[place * len(slots) // size]).trial for place in range(size)]


def _expected(trial: TrialState, decider: Decider, rng: Random) -> float:
    """Only the delays of openings can make this person miss a deadline."""
    looks, chances = decider.consider(trial, rng)
    rules, spent, waited = trial.block.rules, 0.0, 0.0
    for _, cue in [] if trial.protocol.board.reveal is Reveal.OPEN else looks:
        spent, waited = spent + trial.cost(cue), waited + trial.delay_seconds(cue)
        if 0 < rules.deadline_seconds <= waited:
            return -spent
    if trial.item.correct is None:
        return -spent
    right = float(chances[trial.item.sides.index(trial.item.correct)] / chances.sum())
    return right * rules.reward - (1 - right) * rules.penalty - spent
