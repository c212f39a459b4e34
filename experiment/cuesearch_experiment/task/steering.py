"""What the live classification may change in a session. Nothing here waits for it."""

from collections import Counter

from cuesearch_shared.protocol.schema import Block
from cuesearch_shared.session.events import SureReached, TrialStarted
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.wire.messages import Classified


def next_trial(session: Session, advice: Classified | None) -> TrialStarted:
    """The advised trial where the advice is fresh and keeps to the block, and else the next planned one."""
    planned, plan = session.next_slot, session.started.plan
    if (
        session.protocol.steering.adaptive_items
        and advice is not None
        and advice.classification.trials == len(session.trials)
        and advice.next_slot is not None
        and advice.next_slot in session.remaining_slots
        and plan[advice.next_slot].block == plan[planned].block
    ):
        return TrialStarted(slot=advice.next_slot, advised=True)
    return TrialStarted(slot=planned)


def sure_reached_event(session: Session, advice: Classified | None) -> SureReached | None:
    steering = session.protocol.steering
    if steering.stop_when_sure is None or advice is None:
        return None
    trials, strategy = advice.classification.trials, advice.classification.strategy
    if (
        trials < steering.minimum_trials
        or not strategy.decided
        or strategy.probability < steering.stop_when_sure
        or not _has_met_every_level(session)
    ):
        return None
    return SureReached(strategy=strategy.verdict, probability=min(strategy.probability, 1.0), trials=trials)


def _has_met_every_level(session: Session) -> bool:
    """Where blocks are compared within people, each level needs the fewest trials, or all that it has."""
    protocol = session.protocol
    if not protocol.design.orders and not protocol.blocks[-1].levels:
        return True
    planned = Counter[object]()
    for block in protocol.blocks:
        planned[_compared(block)] += 0 if block.practice else block.trial_count
    played = Counter(_compared(trial.block) for trial in session.trials)
    return all(
        played[each] >= min(trials, protocol.steering.minimum_trials) for each, trials in planned.items()
    )


def _compared(block: Block) -> object:
    return tuple(block.levels.values()) or block.name
