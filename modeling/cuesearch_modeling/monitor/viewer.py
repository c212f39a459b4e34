"""The monitor's page over recorded data, which it steps through click by click."""

import asyncio
import itertools
import threading
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from cuesearch_modeling.classify.classifier import trial_by_trial
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.figures.style import strategy_palette
from cuesearch_modeling.monitor.overview.cards import SessionCard, add_classification, stage_before_trials
from cuesearch_modeling.monitor.overview.counts import tally_verdicts
from cuesearch_modeling.monitor.participant.board import monitor_board
from cuesearch_modeling.monitor.participant.findings import ParticipantFindings, participant_findings
from cuesearch_modeling.monitor.participant.moment import TrialMoment
from cuesearch_modeling.monitor.web.site import Site, json_response, picture_route, running_site
from cuesearch_modeling.results.frames import Progress
from cuesearch_modeling.service.stored_session import BalanceStatus
from cuesearch_shared.errors import quoted
from cuesearch_shared.protocol.pictures import Picture
from cuesearch_shared.storage.withdrawals import has_withdrawn
from cuesearch_shared.wire.classification import Classification
from cuesearch_shared.wire.headline import trial_label

_UNTIMED_SECONDS = 0.6  # for a step whose time the data do not give
_LONGEST_SECONDS = 5.0
_KEPT_PEOPLE = 4
_TICK_SECONDS = 0.25
_TICKS_BETWEEN_CHECKS = 4  # for withdrawals


class ReplayedSession:
    """`steps` has each moment of a session, with the number of trials that the models had seen by then."""

    def __init__(self, person: Participant) -> None:
        self.person = person
        self.history: list[Classification] = list(trial_by_trial(person))
        if session := person.session:
            states = [*session.practice_trials, *session.trials, *filter(None, [session.current_trial])]
            trials = [(TrialMoment.from_trial_state(state), not state.block.practice) for state in states]
        else:
            trials = [(TrialMoment.from_table_trial(trial), True) for trial in person.trials]
        self.steps: list[tuple[TrialMoment, int]] = []
        seen = 0
        for trial, counts in trials:
            for moment in trial.replay_steps():
                seen += counts and moment.finished
                self.steps.append((moment, seen))

    def timeline(self) -> dict[str, object]:
        """`seconds` is how long each step stays on the screen at the participant's own speed."""
        seconds = [
            _UNTIMED_SECONDS
            if now.finished or now.seconds is None or then.seconds is None or then.seconds <= now.seconds
            else min(then.seconds - now.seconds, _LONGEST_SECONDS)
            for (now, _), (then, _) in itertools.pairwise(self.steps)
        ]
        return {
            "seen": [seen for _, seen in self.steps],
            "seconds": seconds,
            "numbers": [trial.number for trial in self.person.trials],
        }


def running_viewer(study: Study, progress: Progress = iter) -> AbstractContextManager[Site]:
    """On loopback only. Someone who withdraws meanwhile is no longer shown."""
    people = {str(place): person for place, person in enumerate(study.participants, start=1)}
    cards = [_card(place, person) for place, person in zip(people, progress(study.participants), strict=True)]
    colours = strategy_palette(study.participants[0].task.user_strategies if study.participants else ())
    recording_of, one_at_a_time = lru_cache(_KEPT_PEOPLE)(ReplayedSession), threading.Lock()

    def remaining() -> list[SessionCard]:
        return [card for card in cards if not _has_withdrawn(people[card.id])]

    async def updates(_session: str) -> AsyncIterator[object]:
        yield {"mode": "replay", "colours": list(colours.items())}
        shown = await asyncio.to_thread(remaining)
        yield {"cards": shown, **_overview(shown, people, study.notes)}
        while True:
            for _ in range(_TICKS_BETWEEN_CHECKS):
                await asyncio.sleep(_TICK_SECONDS)
                yield None
            still = await asyncio.to_thread(remaining)
            if len(still) < len(shown):
                shown = still
                recording_of.cache_clear()
                yield _overview(shown, people, study.notes)

    def route(path: str, answer: Callable[[ReplayedSession, int], object]) -> Route:
        def respond(request: Request) -> Response:
            person = people.get(request.path_params["session"])
            if person is None or _has_withdrawn(person):
                raise HTTPException(404)
            with one_at_a_time:
                recording = recording_of(person)
            return json_response(answer(recording, request.path_params.get("place", 0)))

        return Route("/recordings/{session}/" + path, respond)

    def picture(digest: str) -> Picture | None:
        for person in people.values():
            if person.session and digest in person.session.pictures and not _has_withdrawn(person):
                return person.session.pictures[digest]
        return None

    routes = [
        picture_route(picture),
        route("timeline", lambda recording, _: recording.timeline()),
        route("board/{place:int}", _board_at),
        route("findings/{place:int}", _findings_after),
    ]
    return running_site(updates, routes)


def _has_withdrawn(person: Participant) -> bool:
    started = person.session.started if person.session else None
    return started is not None and has_withdrawn(person.source.parent, started.participant, started.session)


def _overview(
    shown: Sequence[SessionCard], people: Mapping[str, Participant], notes: Sequence[str]
) -> dict[str, object]:
    places = dict.fromkeys(card.id for card in shown)
    names_gone = set()
    for place, person in people.items():
        if person.session and place not in places:
            names_gone |= {quoted(person.id), quoted(person.session.started.participant), person.source.name}
    return {
        "order": list(places),
        "tallies": tally_verdicts(shown),
        "notes": [note for note in notes if not any(name in note for name in names_gone)],
    }


def _findings_after(recording: ReplayedSession, trials: int) -> ParticipantFindings:
    history = recording.history
    return participant_findings(recording.person, history[:trials], final=history[-1] if history else None)


def _board_at(recording: ReplayedSession, step: int) -> object:
    return monitor_board(recording.person, recording.steps[step][0]) if step < len(recording.steps) else None


def _card(place: str, person: Participant) -> SessionCard:
    session, done = person.session, len(person.trials)
    planned = session.planned_trials if session else done
    unfinished = session and (session.ended is None or session.ended.ending.is_resumable)
    whole = BalanceStatus.EXCLUDED if person.excluded else BalanceStatus.COMPLETE
    card = SessionCard(
        id=place,
        participant=person.id,
        kind=person.kind,
        state="stopped" if unfinished else "finished",
        standing=BalanceStatus.DROPPED if unfinished and (person.excluded or not done) else whole,
        booth=session.booth if session else "",
        started_utc=session.started.started_utc if session else "",
        cell=session.protocol.design_cell if session else person.condition,
        progress=done / max(planned, 1),
        alerts={"excluded": "; ".join(person.excluded)} if person.excluded else {},
        protocol=session.protocol.name if session else person.protocol,
        condition=person.condition,
        trials=f"{done}/{planned}",
        stage=stage_before_trials(session) if session else "",
    )
    result, labels = None, []
    for result in trial_by_trial(person):
        labels.append(trial_label(result))
    return add_classification(card, result, labels)
