"""What the live classification may change in a session. Nothing here waits for it."""

from cuesearch_shared.events import SureReached, TrialStarted
from cuesearch_shared.session import Session
from cuesearch_shared.wire import Classified


def next_trial(session: Session, advice: Classified | None) -> TrialStarted:
    """The advised trial where the advice is fresh and keeps to the block, and else the next planned one."""
    planned, plan = next(iter(session.remaining)), session.started.plan
    if (
        session.protocol.steering.adaptive_items
        and advice is not None
        and advice.classification.trials == len(session.trials)
        and advice.next_slot is not None
        and advice.next_slot in session.remaining
        and plan[advice.next_slot].block == plan[planned].block
    ):
        return TrialStarted(slot=advice.next_slot, advised=True)
    return TrialStarted(slot=planned)


def sure_enough(session: Session, advice: Classified | None) -> SureReached | None:
    steering = session.protocol.steering
    if steering.stop_when_sure is None or advice is None:
        return None
    trials, strategy = advice.classification.trials, advice.classification.strategy
    if (
        trials < steering.minimum_trials
        or not strategy.decided
        or strategy.probability < steering.stop_when_sure
    ):
        return None
    return SureReached(strategy=strategy.verdict, probability=min(strategy.probability, 1.0), trials=trials)
