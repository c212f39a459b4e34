"""What the page and the terminal are told of each session. Both show only cards, so blinding is done here."""

import hashlib
from collections.abc import Iterable

from msgspec import Struct, field
from msgspec.structs import replace

from cuesearch_modeling.figures.bands import Run, runs
from cuesearch_modeling.monitor.overview.accounts import ShownAccount, shown_account
from cuesearch_modeling.monitor.overview.alarms import ID_CLASH, NEEDS_PICK, alarms
from cuesearch_modeling.service.service import Booth, Service, State
from cuesearch_modeling.service.stored_session import Standing
from cuesearch_shared.session.events import Ending, Kind
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.wire.classification import Classification, Switch
from cuesearch_shared.wire.headline import (
    Headline,
    TrialLabel,
    headline,
    side_answer,
    signs_of_guessing,
    sure_switch,
)


class Note(Struct, frozen=True):
    id: str
    utc: str
    text: str


class Card(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """`progress` runs from 0 to 1, and `band` has the labels of the trials so far.

    `alarms` need a person now, `alerts` are troubles that stay, and `flags` are doubts about the data.
    """

    id: str
    participant: str
    kind: Kind
    state: str
    standing: Standing
    progress: float
    booth: str = ""
    started_utc: str = ""
    alarms: dict[str, str] = field(default_factory=dict)
    alerts: dict[str, str] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    account: ShownAccount | None = None
    protocol: str = ""
    condition: str = ""
    cell: str = ""
    trials: str = ""
    stage: str = ""
    accuracy: float | None = None
    strategy: Headline | None = None
    now: Headline | None = None
    band: tuple[Run, ...] = ()
    answers: dict[str, str] = field(default_factory=dict)
    switch: Switch | None = None
    flags: dict[str, str] = field(default_factory=dict)


class Cards:
    """A service's cards, for one thread. Of hundreds, only those of the few at work are made again."""

    def __init__(self, service: Service, *, blind: bool) -> None:
        self._service, self._blind = service, blind
        self._made: dict[str, tuple[object, Card]] = {}

    def now(self) -> list[Card]:
        return self.of(self._service.booths())

    def of(self, booths: Iterable[Booth]) -> list[Card]:
        earlier, self._made = self._made, {}
        for booth in booths:
            session, sources = booth.session.started.session, _sources(booth)
            made = earlier.get(session)
            if made is None or made[0] != sources:
                made = sources, booth_card(booth, blind=self._blind)
            self._made[session] = made
        return [card for _, card in self._made.values()]


def _sources(booth: Booth) -> object:
    """Changes whenever the card may. What grows on other threads is here by its length."""
    states = booth.state, booth.delivery, booth.standing, booth.clash, booth.late_events, booth.needs_pick
    models = booth.verdict, booth.backlog, len(booth.results.labels), booth.results.failure
    session = booth.session
    if booth.delivery.is_at_work:  # no click shows on such a card
        return len(session.trials), stage(session), session.booth, states, models, booth.remarks
    return id(session), session.entries, states, models, booth.remarks


def card_id(session: Session, *, blind: bool) -> str:
    """Return the name by which a page asks for a session. It is the same after a restart.

    A blinded page gets a hash in place of the session's ID, which is the way to its log.
    """
    if not blind:
        return session.started.session
    return hashlib.blake2s(session.started.session.encode(), digest_size=16).hexdigest()


def booth_card(booth: Booth, *, blind: bool) -> Card:
    if blind:
        return _blind_card(booth)
    session, remarks = booth.session, booth.remarks
    card = Card(
        id=card_id(session, blind=False),
        participant=session.started.participant,
        kind=session.started.kind,
        state=booth.state.value,
        standing=booth.standing,
        progress=len(session.trials) / max(session.planned_trials, 1),
        booth=session.booth,
        started_utc=session.started.started_utc,
        alarms={alarm.name: alarm.advice for alarm in alarms(booth, blind=False)},
        alerts=_clash(booth) | _troubles(booth),
        notes=tuple(Note(note.id, note.utc, note.text) for note in remarks.notes),
        account=shown_account(booth, blind=False),
        protocol=session.protocol.name,
        condition=session.protocol.condition,
        cell=session.protocol.cell,
        trials=f"{len(session.trials)}/{session.planned_trials}",
        stage="being classified" if booth.verdict is None and booth.backlog else stage(session),
    )
    return with_result(card, booth.verdict, booth.results.labels[:])


def _blind_card(booth: Booth) -> Card:
    """Everyone's card goes through the same values, whatever their cell and strategy.

    So progress is in quarters, of the trials that are done before a verdict can end the session. Pay follows
    from costs and clicks, an exclusion may mean a guesser, and an unblinded note may say anything.
    Whether a booth falls behind depends on how much was clicked.
    """
    session, steering, remarks = booth.session, booth.session.protocol.steering, booth.remarks
    certain = session.planned_trials
    if steering.stop_when_sure is not None:
        certain = min(certain, steering.minimum_trials)
    quarters = min(4 * len(session.trials) // max(certain, 4), 3)
    standing = Standing.COMPLETE if booth.standing is Standing.EXCLUDED else booth.standing
    return Card(
        id=card_id(session, blind=True),
        participant=session.started.participant,
        kind=session.started.kind,
        state=(State.LIVE if booth.delivery.is_at_work else booth.delivery).value,
        standing=standing,
        progress=1.0 if standing is Standing.COMPLETE else quarters / 4,
        booth=session.booth,
        started_utc=session.started.started_utc,
        alarms={alarm.name: alarm.advice for alarm in alarms(booth, blind=True)},
        alerts=_clash(booth),
        notes=tuple(Note(note.id, note.utc, note.text) for note in remarks.blinded().notes),
        account=shown_account(booth, blind=True),
    )


def _clash(booth: Booth) -> dict[str, str]:
    return {"ID clash": ID_CLASH} if booth.clash else {}


def _troubles(booth: Booth) -> dict[str, str]:
    troubles = {}
    if booth.standing is Standing.EXCLUDED:
        troubles["excluded"] = "; ".join(booth.broken_rules)
    if booth.verdict and (signs := signs_of_guessing(booth.verdict)):
        troubles["guessing"] = " ".join(signs)
    if failure := booth.results.failure:
        troubles["model error"] = f"The data are still being stored. {failure}"
    if booth.needs_pick:
        troubles["two versions"] = NEEDS_PICK
    elif booth.late_events:
        troubles["late events"] = (
            "An earlier booth recorded more after the session had moved. `cuesearch pick` lists the "
            "versions, and says which counts."
        )
    return troubles


def with_result(card: Card, result: Classification | None, labels: Iterable[TrialLabel]) -> Card:
    """`labels` has one for each trial."""
    if result is None:
        return card
    asked = {"search": result.search, "stopping": result.stopping, "choices alone": result.choices_only}
    switch = sure_switch(result)
    answers = {
        question: side_answer(answer, switch).verdict
        for question, answer in asked.items()
        if answer and result.from_clicks
    }
    return replace(
        card,
        accuracy=result.accuracy,
        strategy=headline(result.strategy, switch),
        now=result.now and Headline(result.now.best, "", result.now.probability),
        band=runs(labels),
        answers=answers,
        switch=switch,
        flags=result.flags,
    )


def stage(session: Session) -> str:
    """Where a participant is who has not finished a trial that counts."""
    if session.trials:
        return ""
    if session.ended and session.ended.ending is Ending.DECLINED:
        return "did not consent"
    if session.latest is None:
        return "instructions"
    return "practice" if session.latest.block.practice else "first trial"
