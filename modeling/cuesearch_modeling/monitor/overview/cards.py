"""What the page and the terminal are told of each session. Both show only cards, so blinding is done here."""

import hashlib
from collections.abc import Iterable

from msgspec import Struct, field
from msgspec.structs import replace

from cuesearch_modeling.figures.bands import LabelRun, label_runs
from cuesearch_modeling.monitor.overview.accounts import AccountView, account_view
from cuesearch_modeling.monitor.overview.alarms import ID_CLASH_MESSAGE, NEEDS_PICK_MESSAGE, active_alarms
from cuesearch_modeling.service.service import ActivityState, RunningService, SessionStatus
from cuesearch_modeling.service.stored_session import BalanceStatus
from cuesearch_shared.session.events import Ending, SessionKind
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.wire.classification import Classification, StrategySwitch
from cuesearch_shared.wire.headline import (
    Headline,
    TrialLabel,
    component_headline,
    decisive_switch,
    signs_of_guessing,
    strategy_headline,
)


class NoteView(Struct, frozen=True):
    id: str
    utc: str
    text: str


class SessionCard(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """`progress` runs from 0 to 1, and `band` has the labels of the trials so far.

    `alarms` need a person now, `alerts` are troubles that stay, and `flags` are doubts about the data.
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
    answers: dict[str, str] = field(default_factory=dict)
    switch: StrategySwitch | None = None
    flags: dict[str, str] = field(default_factory=dict)


class CardCache:
    """A service's cards, for one thread. Of hundreds, only those of the few at work are made again."""

    def __init__(self, service: RunningService, *, blind: bool) -> None:
        self._service, self._blind = service, blind
        self._made: dict[str, tuple[object, SessionCard]] = {}

    def current_cards(self) -> list[SessionCard]:
        return self.cards_for(self._service.session_statuses())

    def cards_for(self, booths: Iterable[SessionStatus]) -> list[SessionCard]:
        earlier, self._made = self._made, {}
        for booth in booths:
            session, sources = booth.session.started.session, _sources(booth)
            made = earlier.get(session)
            if made is None or made[0] != sources:
                made = sources, session_card(booth, blind=self._blind)
            self._made[session] = made
        return [card for _, card in self._made.values()]


def _sources(booth: SessionStatus) -> object:
    """Changes whenever the card may. What grows on other threads is here by its length."""
    states = (
        booth.state,
        booth.delivery,
        booth.balance_status,
        booth.has_id_clash,
        booth.late_events,
        booth.needs_pick,
    )
    models = booth.verdict, booth.backlog, len(booth.results.labels), booth.results.failure
    session = booth.session
    if booth.delivery.is_at_work:  # no click shows on such a card
        return (
            len(session.trials),
            stage_before_trials(session),
            session.booth,
            states,
            models,
            booth.annotations,
        )
    return id(session), session.entry_count, states, models, booth.annotations


def card_id(session: Session, *, blind: bool) -> str:
    """Return the name by which a page asks for a session. It is the same after a restart.

    A blinded page gets a hash in place of the session's ID, which is the way to its log.
    """
    if not blind:
        return session.started.session
    return hashlib.blake2s(session.started.session.encode(), digest_size=16).hexdigest()


def session_card(booth: SessionStatus, *, blind: bool) -> SessionCard:
    if blind:
        return _blind_card(booth)
    session, remarks = booth.session, booth.annotations
    card = SessionCard(
        id=card_id(session, blind=False),
        participant=session.started.participant,
        kind=session.started.kind,
        state=booth.state.value,
        standing=booth.balance_status,
        progress=len(session.trials) / max(session.planned_trials, 1),
        booth=session.booth,
        started_utc=session.started.started_utc,
        alarms={alarm.name: alarm.advice for alarm in active_alarms(booth, blind=False)},
        alerts=_clash(booth) | _troubles(booth),
        notes=tuple(NoteView(note.id, note.utc, note.text) for note in remarks.notes),
        account=account_view(booth, blind=False),
        protocol=session.protocol.name,
        condition=session.protocol.condition,
        cell=session.protocol.design_cell,
        trials=f"{len(session.trials)}/{session.planned_trials}",
        stage="being classified" if booth.verdict is None and booth.backlog else stage_before_trials(session),
    )
    return add_classification(card, booth.verdict, booth.results.labels[:])


def _blind_card(booth: SessionStatus) -> SessionCard:
    """Everyone's card goes through the same values, whatever their cell and strategy.

    So progress is in quarters, of the trials that are done before a verdict can end the session. Pay follows
    from costs and clicks, an exclusion may mean a guesser, and an unblinded note may say anything.
    Whether a booth falls behind depends on how much was clicked.
    """
    session, steering, remarks = booth.session, booth.session.protocol.steering, booth.annotations
    certain = session.planned_trials
    if steering.stop_when_sure is not None:
        certain = min(certain, steering.minimum_trials)
    quarters = min(4 * len(session.trials) // max(certain, 4), 3)
    standing = (
        BalanceStatus.COMPLETE if booth.balance_status is BalanceStatus.EXCLUDED else booth.balance_status
    )
    return SessionCard(
        id=card_id(session, blind=True),
        participant=session.started.participant,
        kind=session.started.kind,
        state=(ActivityState.LIVE if booth.delivery.is_at_work else booth.delivery).value,
        standing=standing,
        progress=1.0 if standing is BalanceStatus.COMPLETE else quarters / 4,
        booth=session.booth,
        started_utc=session.started.started_utc,
        alarms={alarm.name: alarm.advice for alarm in active_alarms(booth, blind=True)},
        alerts=_clash(booth),
        notes=tuple(NoteView(note.id, note.utc, note.text) for note in remarks.blinded().notes),
        account=account_view(booth, blind=True),
    )


def _clash(booth: SessionStatus) -> dict[str, str]:
    return {"ID clash": ID_CLASH_MESSAGE} if booth.has_id_clash else {}


def _troubles(booth: SessionStatus) -> dict[str, str]:
    troubles = {}
    if booth.balance_status is BalanceStatus.EXCLUDED:
        troubles["excluded"] = "; ".join(booth.broken_rules)
    if booth.verdict and (signs := signs_of_guessing(booth.verdict)):
        troubles["guessing"] = " ".join(signs)
    if failure := booth.results.failure:
        troubles["model error"] = f"The data are still being stored. {failure}"
    if booth.needs_pick:
        troubles["two versions"] = NEEDS_PICK_MESSAGE
    elif booth.late_events:
        troubles["late events"] = (
            "An earlier booth recorded more after the session had moved. `cuesearch pick` lists the "
            "versions, and says which counts."
        )
    return troubles


def add_classification(
    card: SessionCard, result: Classification | None, labels: Iterable[TrialLabel]
) -> SessionCard:
    """`labels` has one for each trial."""
    if result is None:
        return card
    asked = {"search": result.search, "stopping": result.stopping, "choices alone": result.choices_only}
    switch = decisive_switch(result)
    answers = {
        question: component_headline(answer, switch).verdict
        for question, answer in asked.items()
        if answer and result.from_clicks
    }
    return replace(
        card,
        accuracy=result.accuracy,
        strategy=strategy_headline(result.strategy, switch),
        now=result.now and Headline(result.now.best, "", result.now.probability),
        band=label_runs(labels),
        answers=answers,
        switch=switch,
        flags=result.flags,
    )


def stage_before_trials(session: Session) -> str:
    """Where a participant is who has not finished a trial that counts."""
    if session.trials:
        return ""
    if session.ended and session.ended.ending is Ending.DECLINED:
        return "did not consent"
    if session.latest_trial is None:
        return "instructions"
    return "practice" if session.latest_trial.block.practice else "first trial"
