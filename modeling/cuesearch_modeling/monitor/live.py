"""The monitor of a running service. Each open page is told what has changed, and nothing else."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from msgspec import structs

from cuesearch_modeling.data.participant import Participant, Task
from cuesearch_modeling.data.study import natural_order
from cuesearch_modeling.figures.style import palette
from cuesearch_modeling.monitor.board import board
from cuesearch_modeling.monitor.cards import Card, booth_card, in_view, tallies
from cuesearch_modeling.monitor.certificate import Certificate
from cuesearch_modeling.monitor.findings import Findings, findings
from cuesearch_modeling.monitor.moment import Moment
from cuesearch_modeling.monitor.site import Site, picture_route, running_site
from cuesearch_modeling.service.service import Booth, Service
from cuesearch_shared.lab_key import LabKey
from cuesearch_shared.limits import MAX_SESSIONS
from cuesearch_shared.pictures import Picture
from cuesearch_shared.strategies.strategy import Strategy

_TICK_SECONDS = 0.25
# A page's findings take at most this share of the service's time, however long the session has grown.
_SHARE_OF_TIME = 0.1
_sort_key = lru_cache(MAX_SESSIONS)(natural_order)


def running_monitor(
    service: Service,
    *,
    blind: bool = False,
    host: str = "127.0.0.1",
    port: int = 0,
    names: Sequence[str] = (),
    key: LabKey | None = None,
    certificate: Certificate | None = None,
) -> AbstractContextManager[Site]:
    updates = partial(_updates, service, blind)
    routes = [] if blind else [picture_route(partial(_picture, service))]
    return running_site(updates, routes, host=host, port=port, names=names, key=key, certificate=certificate)


def _picture(service: Service, digest: str) -> Picture | None:
    return next(filter(None, (booth.session.pictures.get(digest) for booth in service.booths())), None)


async def _updates(service: Service, blind: bool, session: str) -> AsyncIterator[object]:
    colours = {} if blind else palette(service.own.strategies)
    yield {"mode": "blind" if blind else "live", "colours": list(colours.items())}
    sent: dict[str, object] = {}
    sent_cards: dict[str, Card] = {}
    watcher = _Watcher(service.own.strategies)
    while True:
        booths = service.booths()
        cards = [booth_card(booth, blind=blind) for booth in booths]
        shown, by_name = in_view(cards), sorted(cards, key=lambda card: _sort_key(card.participant))
        now: dict[str, object] = {
            "order": [card.id for card in by_name if card.id in shown],
            "earlier": [card.id for card in by_name if card.id not in shown],
            "tallies": tallies(cards),
            "problems": service.problems(),
        }
        for booth, card in zip(booths, cards, strict=True):
            if card.id == session and not blind:
                now |= await watcher.look_at(booth)
        news = {name: part for name, part in now.items() if name not in sent or sent[name] != part}
        if changed := [card for card in cards if sent_cards.get(card.id) != card]:
            news["cards"] = changed
        sent, sent_cards = now, {card.id: card for card in cards}
        yield news or None
        await asyncio.sleep(_TICK_SECONDS)


class _Watcher:
    """Follows the one participant whom a page shows."""

    def __init__(self, own: tuple[Strategy, ...]) -> None:
        self._own = own
        self._person: Participant | None = None
        self._findings = Findings(None, {})
        self._rest_until = 0.0

    async def look_at(self, booth: Booth) -> dict[str, object]:
        session = booth.session
        if booth.results.latest != self._findings.result and time.monotonic() >= self._rest_until:
            await asyncio.to_thread(self._catch_up, booth)
        trial = session.latest
        if trial is None:
            return {"board": None, "findings": self._findings}
        if self._person is None:  # only now, because ratings come before the first trial
            self._person = Participant("", Task.of(session), (), (), Path(), session=session)
        return {"board": board(self._person, Moment.of_state(trial)), "findings": self._findings}

    def _catch_up(self, booth: Booth) -> None:
        began = time.thread_time()
        history = booth.results.history()  # first, so that the session has a trial for each
        try:
            person = Participant.of(booth.session, Path())
            person = replace(person, task=replace(person.task, own_strategies=self._own))
            self._findings = findings(person, history)
        except Exception as error:  # a model's trouble with one session must not take the page down
            self._findings = structs.replace(
                Findings.in_words(history[-1]), notes=(f"The figures failed: {error!r}",)
            )
        self._rest_until = time.monotonic() + (time.thread_time() - began) / _SHARE_OF_TIME
