"""The monitor of a running service. Each open page is told what has changed, and nothing else."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from msgspec import structs

from cuesearch_modeling.data.participant import Participant, Task
from cuesearch_modeling.figures.style import strategy_palette
from cuesearch_modeling.monitor.changes import change_routes
from cuesearch_modeling.monitor.downloads import Download, available_downloads, download_routes
from cuesearch_modeling.monitor.overview.cards import CardCache, SessionCard
from cuesearch_modeling.monitor.overview.counts import count_sessions, tally_verdicts
from cuesearch_modeling.monitor.participant.board import monitor_board
from cuesearch_modeling.monitor.participant.findings import ParticipantFindings, participant_findings
from cuesearch_modeling.monitor.participant.moment import TrialMoment
from cuesearch_modeling.monitor.web.certificate import Certificate
from cuesearch_modeling.monitor.web.site import Site, picture_route, running_site
from cuesearch_modeling.service.service import RunningService, SessionStatus
from cuesearch_shared.protocol.pictures import Picture
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.wire.lab_key import LabKey

_TICK_SECONDS = 0.25
# A page's findings take at most this share of the service's time, however long the session has grown.
_SHARE_OF_TIME = 0.1


@contextmanager
def running_monitor(
    service: RunningService,
    *,
    blind: bool = False,
    strategies: Path | None = None,
    host: str = "127.0.0.1",
    port: int = 0,
    names: Sequence[str] = (),
    key: LabKey | None = None,
    certificate: Certificate | None = None,
) -> Iterator[Site]:
    """`strategies` is the file that the service's own strategies came from."""
    with ExitStack() as stack:
        downloads = {} if blind else stack.enter_context(available_downloads(service, strategies))
        routes = [*change_routes(service, blind=blind), *download_routes(downloads)]
        if not blind:
            routes.append(picture_route(partial(_picture, service)))
        updates = partial(_updates, _SharedOverview(service, downloads, blind=blind))
        yield stack.enter_context(
            running_site(updates, routes, host=host, port=port, names=names, key=key, certificate=certificate)
        )


def _picture(service: RunningService, digest: str) -> Picture | None:
    return next(
        filter(None, (booth.session.pictures.get(digest) for booth in service.session_statuses())), None
    )


class _SharedOverview:
    """What all open pages share. It is worked out once a tick, however many there are."""

    def __init__(self, service: RunningService, downloads: Mapping[str, Download], *, blind: bool) -> None:
        self.service, self.blind, self._downloads = service, blind, downloads
        self._maker = CardCache(service, blind=blind)
        self._fresh_until = 0.0
        self.booths: list[SessionStatus] = []
        self.cards: list[SessionCard] = []
        self.parts: dict[str, object] = {"order": [], "counts": [], "tallies": []}

    def refresh(self) -> None:
        if time.monotonic() < self._fresh_until:
            return
        self._fresh_until = time.monotonic() + _TICK_SECONDS / 2
        self.booths = self.service.session_statuses()
        earlier, self.cards = self.cards, self._maker.cards_for(self.booths)
        if self.cards != earlier:
            protocols = (booth.session.protocol for booth in self.booths)
            self.parts["order"] = [card.id for card in self.cards]
            self.parts["counts"] = count_sessions(zip(self.cards, protocols, strict=True), blind=self.blind)
            self.parts["tallies"] = tally_verdicts(self.cards)
        self.parts["problems"] = self.service.problems()
        self.parts["downloads"] = {name: download.status for name, download in self._downloads.items()}


async def _updates(overview: _SharedOverview, session: str) -> AsyncIterator[object]:
    own = overview.service.user_strategies.strategies
    colours = {} if overview.blind else strategy_palette(own)
    yield {"mode": "blind" if overview.blind else "live", "colours": list(colours.items())}
    sent: dict[str, object] = {}
    sent_cards: dict[str, SessionCard] = {}
    watcher = _ParticipantWatcher(own)
    while True:
        overview.refresh()
        cards, now = overview.cards, overview.parts.copy()
        for booth in overview.booths if session and not overview.blind else ():
            if booth.session.started.session == session:
                now |= await watcher.look_at(booth)
        news = {name: part for name, part in now.items() if name not in sent or sent[name] != part}
        if changed := [card for card in cards if sent_cards.get(card.id) != card]:
            news["cards"] = changed
        sent, sent_cards = now, {card.id: card for card in cards}
        yield news or None
        await asyncio.sleep(_TICK_SECONDS)


class _ParticipantWatcher:
    """Follows the one participant whom a page shows."""

    def __init__(self, own: tuple[Strategy, ...]) -> None:
        self._own = own
        self._person: Participant | None = None
        self._findings = ParticipantFindings(None, {})
        self._rest_until = 0.0

    async def look_at(self, booth: SessionStatus) -> dict[str, object]:
        session = booth.session
        if booth.verdict is None:
            notes = ("The trials are being classified.",) if booth.backlog else ()
            self._findings = ParticipantFindings(None, {}, notes)
        elif booth.verdict != self._findings.result and time.monotonic() >= self._rest_until:
            await asyncio.to_thread(self._catch_up, booth)
        trial = session.latest_trial
        if trial is None:
            return {"board": None, "findings": self._findings}
        if self._person is None:  # only now, because ratings come before the first trial
            self._person = Participant("", Task.from_session(session), (), (), Path(), session=session)
        return {
            "board": monitor_board(self._person, TrialMoment.from_trial_state(trial)),
            "findings": self._findings,
        }

    def _catch_up(self, booth: SessionStatus) -> None:
        began = time.thread_time()
        history = booth.results.history()  # first, so that the session has a trial for each
        try:
            person = Participant.from_session(booth.session, Path())
            person = replace(person, task=replace(person.task, user_strategies=self._own))
            self._findings = participant_findings(person, history)
        except Exception as error:  # a model's trouble with one session must not take the page down
            self._findings = structs.replace(
                ParticipantFindings.from_classification(history[-1]),
                notes=(f"The figures failed: {error!r}",),
            )
        self._rest_until = time.monotonic() + (time.thread_time() - began) / _SHARE_OF_TIME
