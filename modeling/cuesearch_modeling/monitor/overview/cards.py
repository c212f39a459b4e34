"""A session's card: all that the overview on the page and the table in the terminal are told about it.

Both show only what is on the cards, so blinding is done here.
"""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from cuesearch_modeling.data.exclusion_reasons import explain_reasons
from cuesearch_modeling.figures.bands import LabelRun, label_runs
from cuesearch_modeling.monitor.overview.accounts import AccountView, account_view
from cuesearch_modeling.monitor.overview.alarms import ID_CLASH_MESSAGE, NEEDS_PICK_MESSAGE, active_alarms
from cuesearch_modeling.service.service import ActivityState, RunningService, SessionStatus
from cuesearch_modeling.service.stored_session import BalanceStatus
from cuesearch_shared.session.events import Ending, SessionKind
from cuesearch_shared.session.recall_progress import RecallProgress
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.wire.classification import Classification, StrategySwitch
from cuesearch_shared.wire.headline import (
    Headline,
    TrialLabel,
    choices_only_headline,
    decisive_switch,
    latest_trial_headline,
    signs_of_guessing,
    strategy_headline,
)
from cuesearch_shared.wire.label_titles import label_title


class NoteView(Struct, frozen=True):
    """An experimenter's note, with the ID of its annotation and the time at which it was written."""

    id: str
    utc: str
    text: str


class SessionCard(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A summary of one session. It is sent to the page as JSON, without the fields that are empty.

    Attributes:
        id: the name by which the page asks for the session.
        state: the value of an `ActivityState`.
        standing: how the session counts toward its design cell's target.
        progress: from 0 to 1.
        alarms: what needs a person now, as advice by the alarm's name.
        alerts: troubles that last, as explanations by name.
        cell: the name of the design cell.
        trials: the trials done and planned, such as "12/60".
        stage: what the participant is doing, while there is no classification to show.
        accuracy: the share of right choices.
        strategy: the verdict on the session so far.
        now: the most probable strategy of the latest trial.
        band: the labels of the trials so far.
        titles: for each label in the band that stands for others too, the title of its set.
        answers: the verdicts on search, on stopping and from choices alone, by those names.
        switch: a decisive change of strategy.
        flags: doubts about the data, as explanations by name.
    """

    id: str
    participant: str
    kind: SessionKind
    state: str
    standing: BalanceStatus
    progress: float
    booth: str = ""
    started_utc: str = ""
    alarms: dict[str, str] = field(default_factory=dict)
    alerts: dict[str, str] = field(default_factory=dict)
    notes: tuple[NoteView, ...] = ()
    account: AccountView | None = None
    protocol: str = ""
    condition: str = ""
    cell: str = ""
    trials: str = ""
    stage: str = ""
    accuracy: float | None = None
    strategy: Headline | None = None
    now: Headline | None = None
    band: tuple[LabelRun, ...] = ()
    titles: dict[str, str] = field(default_factory=dict)
    answers: dict[str, str] = field(default_factory=dict)
    switch: StrategySwitch | None = None
    flags: dict[str, str] = field(default_factory=dict)


class _CachedCard(NamedTuple):
    cache_key: object
    card: SessionCard


class CardCache:
    """Makes a service's cards, and makes one again only if its session has changed. For use by one thread.

    A service may have hundreds of sessions, of which only a few are at work.
    """

    def __init__(self, service: RunningService, *, blind: bool) -> None:
        self._service, self._blind = service, blind
        self._cached: dict[str, _CachedCard] = {}  # by session ID

    def current_cards(self) -> list[SessionCard]:
        return self.cards_for(self._service.session_statuses())

    def cards_for(self, statuses: Iterable[SessionStatus]) -> list[SessionCard]:
        """Return the cards of these sessions, in their order, and forget those of all others."""
        previous, self._cached = self._cached, {}
        for status in statuses:
            session_id, cache_key = status.session.started.session, _cache_key(status)
            cached = previous.get(session_id)
            if cached is None or cached.cache_key != cache_key:
                cached = _CachedCard(cache_key, session_card(status, blind=self._blind))
            self._cached[session_id] = cached
        return [cached.card for cached in self._cached.values()]


def _cache_key(status: SessionStatus) -> object:
    """Return a value that changes whenever the session's card may.

    A list that grows on another thread is in it by its length.
    """
    session = status.session
    session_key: object
    if status.delivery.is_at_work:  # such a card shows no account, so single clicks do not change it
        session_key = len(session.trials), stage_before_trials(session), session.booth
    else:
        session_key = id(session), session.entry_count
    service_key = (
        status.state,
        status.delivery,
        status.balance_status,
        status.has_id_clash,
        status.late_events,
        status.needs_pick,
    )
    models_key = status.verdict, status.backlog, len(status.results.labels), status.results.failure
    return session_key, service_key, models_key, status.annotations


def card_id(session: Session, *, blind: bool) -> str:
    """Return the name by which a page asks for a session. It is the same after a restart.

    A blinded page gets a hash in place of the session's ID, which would lead to its log.
    """
    if not blind:
        return session.started.session
    return hashlib.blake2s(session.started.session.encode(), digest_size=16).hexdigest()


def session_card(status: SessionStatus, *, blind: bool) -> SessionCard:
    """Return the card of one of a running service's sessions."""
    if blind:
        return _blind_card(status)
    session = status.session
    is_being_classified = status.verdict is None and status.backlog > 0
    card = SessionCard(
        id=card_id(session, blind=False),
        participant=session.started.participant,
        kind=session.started.kind,
        state=status.state.value,
        standing=status.balance_status,
        progress=len(session.trials) / max(session.planned_trials, 1),
        booth=session.booth,
        started_utc=session.started.started_utc,
        alarms={alarm.name: alarm.advice for alarm in active_alarms(status, blind=False)},
        alerts=_id_clash_alert(status) | _unblinded_alerts(status),
        notes=tuple(NoteView(note.id, note.utc, note.text) for note in status.annotations.notes),
        account=account_view(status, blind=False),
        protocol=session.protocol.name,
        condition=session.protocol.condition,
        cell=session.protocol.design_cell,
        trials=f"{len(session.trials)}/{session.planned_trials}",
        stage="being classified" if is_being_classified else stage_before_trials(session),
    )
    return add_classification(card, status.verdict, status.results.labels[:])


def _blind_card(status: SessionStatus) -> SessionCard:
    """Return a card that goes through the same values for everyone, whatever their design cell and strategy.

    It hides these, too:
    - the amounts of pay, which follow from costs and clicks;
    - an exclusion, which may mean a guesser;
    - notes from an unblinded page, which may say anything;
    - whether a booth falls behind, which depends on how much was clicked.
    """
    session = status.session
    standing = status.balance_status
    if standing is BalanceStatus.EXCLUDED:
        standing = BalanceStatus.COMPLETE
    state = ActivityState.RUNNING if status.delivery.is_at_work else status.delivery
    return SessionCard(
        id=card_id(session, blind=True),
        participant=session.started.participant,
        kind=session.started.kind,
        state=state.value,
        standing=standing,
        progress=1.0 if standing is BalanceStatus.COMPLETE else _blind_progress(session),
        booth=session.booth,
        started_utc=session.started.started_utc,
        alarms={alarm.name: alarm.advice for alarm in active_alarms(status, blind=True)},
        alerts=_id_clash_alert(status),
        notes=tuple(NoteView(note.id, note.utc, note.text) for note in status.annotations.blinded().notes),
        account=account_view(status, blind=True),
    )


def _blind_progress(session: Session) -> float:
    """Return an unfinished session's progress as 0, 0.25, 0.5 or 0.75.

    These are quarters of the trials that everyone does, which are those before a verdict can end the session.
    """
    steering = session.protocol.steering
    certain_trials = session.planned_trials
    if steering.stop_when_sure is not None:
        training_trials = session.planned_trials - session.planned_classified_trials
        certain_trials = min(certain_trials, training_trials + steering.minimum_trials)
    quarters_done = 4 * len(session.trials) // max(certain_trials, 4)
    return min(quarters_done, 3) / 4


def _id_clash_alert(status: SessionStatus) -> dict[str, str]:
    return {"ID clash": ID_CLASH_MESSAGE} if status.has_id_clash else {}


def _unblinded_alerts(status: SessionStatus) -> dict[str, str]:
    """Return the alerts that only an unblinded card has, as explanations by name."""
    alerts = {}
    if status.balance_status is BalanceStatus.EXCLUDED:
        alerts["excluded"] = explain_reasons(status.broken_rules)
    signs = signs_of_guessing(status.verdict) if status.verdict else []
    if signs:
        alerts["guessing"] = " ".join(signs)
    if failure := status.results.failure:
        alerts["model error"] = f"The data are still being stored. {failure}"
    if status.needs_pick:
        alerts["two versions"] = NEEDS_PICK_MESSAGE
    elif status.late_events:
        alerts["late events"] = (
            "An earlier booth recorded more after the session had moved. `cuesearch pick` lists the "
            "versions, and says which counts."
        )
    return alerts


def add_classification(
    card: SessionCard, result: Classification | None, trial_labels: Iterable[TrialLabel]
) -> SessionCard:
    """Return the card with the session's latest classification, if it has one, and each trial's label."""
    if result is None:
        return card
    components = {"search": result.search, "stopping": result.stopping}
    answers = {name: posterior.verdict for name, posterior in components.items() if posterior}
    if result.goes_beyond_choices:
        by_choices = choices_only_headline(result)
        answers["choices alone"] = str(by_choices) if result.choices_only.decided else by_choices.verdict
    band, same_as = label_runs(trial_labels), result.same_as_by_label
    return replace(
        card,
        accuracy=result.accuracy,
        strategy=strategy_headline(result),
        now=latest_trial_headline(result),
        band=band,
        titles={run.label: label_title(run.label, same_as) for run in band if run.label in same_as},
        answers=answers,
        switch=decisive_switch(result),
        flags=result.flags,
    )


def stage_before_trials(session: Session) -> str:
    """Return how far a participant has come who has no classified trial yet, and "" for anyone who has."""
    if session.classified_trials:
        return ""
    if session.ended and session.ended.ending is Ending.DECLINED:
        return "did not consent"
    if session.screened_out_by:
        return "screened out"
    if session.recall and session.recall.repeats and not session.recall.is_learning_over:
        return _learning_stage(session.recall)
    if session.latest_trial is None:
        return "instructions"
    if session.latest_trial.block.training:
        return "training"
    return "practice" if session.latest_trial.block.practice else "first trial"


def _learning_stage(recall: RecallProgress) -> str:
    """Return the repeat that is under way, with the result of the one before it."""
    finished = recall.learning_repeats
    stage = f"learning, repeat {len(finished) + 1}"
    return f"{stage}, after {finished[-1].accuracy:.0%} right" if finished else stage
