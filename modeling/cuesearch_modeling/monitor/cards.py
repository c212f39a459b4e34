"""The overview: a card for each session, and how many people follow each strategy."""

import hashlib
import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from cuesearch_modeling.figures.bands import Run, runs
from cuesearch_modeling.service.service import Booth, State
from cuesearch_shared.classification import Classification, Switch
from cuesearch_shared.events import Ending, Kind
from cuesearch_shared.headline import Headline, TrialLabel, headline, side_answer, sure_switch
from cuesearch_shared.session import Session

CARDS_IN_VIEW = 32
_BLINDING_KEY = secrets.token_bytes(32)


class Card(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """`progress` runs from 0 to 1. `alerts` are troubles of the set-up, and `flags` doubts about the data.

    `band` has the labels of the trials so far.
    """

    id: str
    participant: str
    kind: Kind
    state: str
    progress: float
    alerts: dict[str, str] = field(default_factory=dict)
    protocol: str = ""
    condition: str = ""
    trials: str = ""
    stage: str = ""
    accuracy: float | None = None
    strategy: Headline | None = None
    now: Headline | None = None
    band: tuple[Run, ...] = ()
    answers: dict[str, str] = field(default_factory=dict)
    switch: Switch | None = None
    flags: dict[str, str] = field(default_factory=dict)


class Tally(Struct, frozen=True):
    """How many of a group's people have each verdict now."""

    group: str
    counts: dict[str, int]


def booth_card(booth: Booth, *, blind: bool) -> Card:
    """The page and the terminal both show nothing but cards, so this is where they are blinded."""
    if blind:
        return _blind_card(booth)
    session, alerts = booth.session, _clash(booth)
    if failure := booth.results.failure:
        alerts["model error"] = f"The data are still being stored. {failure}"
    card = Card(
        id=session.started.session,
        participant=session.started.participant,
        kind=session.started.kind,
        state=booth.state.value,
        progress=len(session.trials) / max(session.planned_trials, 1),
        alerts=alerts,
        protocol=session.protocol.name,
        condition=session.protocol.condition,
        trials=f"{len(session.trials)}/{session.planned_trials}",
        stage=stage(session),
    )
    return with_result(card, booth.results.latest, booth.results.labels[:])


def _blind_card(booth: Booth) -> Card:
    """Everyone's card goes through the same values, whatever their condition and strategy.

    So progress is in quarters, of the trials that are done before a verdict can end the session. The
    session's ID stays behind, because it is the way to the log.
    """
    session, steering = booth.session, booth.session.protocol.steering
    certain = session.planned_trials
    if steering.stop_when_sure is not None:
        certain = min(certain, steering.minimum_trials)
    quarters = min(4 * len(session.trials) // max(certain, 4), 3)
    return Card(
        id=hashlib.blake2s(session.started.session.encode(), key=_BLINDING_KEY, digest_size=16).hexdigest(),
        participant=session.started.participant,
        kind=session.started.kind,
        state=booth.delivery.value,
        progress=1.0 if booth.delivery is State.FINISHED else quarters / 4,
        alerts=_clash(booth),
    )


def _clash(booth: Booth) -> dict[str, str]:
    return {"ID clash": "Another session has this participant's ID. Both are kept."} if booth.clash else {}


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
    if session.ended and session.ended.ending is Ending.DECLINED:
        return "did not consent"
    if session.latest is None:
        return "instructions"
    return "practice" if session.latest.block.practice else "first trial"


def in_view(cards: Sequence[Card]) -> set[str]:
    """Every booth at work, and as many of the latest other sessions as there is room for."""
    working = {card.id for card in cards if card.state in (State.LIVE, State.BEHIND)}
    others = [card.id for card in reversed(cards) if card.id not in working]
    return working | set(others[: max(CARDS_IN_VIEW - len(working), 0)])


def tallies(cards: Iterable[Card]) -> list[Tally]:
    """Protocols, conditions and kinds of session are all kept apart."""
    verdicts: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
    for card in cards:
        if card.strategy:
            kind = "" if card.kind is Kind.REAL else card.kind.value
            verdicts[kind, card.protocol, card.condition][card.strategy.verdict] += 1
    several = len({protocol for _, protocol, _ in verdicts}) > 1
    return [
        Tally(
            ", ".join(filter(None, [kind, protocol if several else "", condition])) or "all",
            dict(counts),
        )
        for (kind, protocol, condition), counts in sorted(verdicts.items())
    ]
