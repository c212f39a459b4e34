"""The replay viewer: the monitor's page over recorded data, which it steps through click by click."""

import asyncio
import itertools
import threading
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from cuesearch_modeling.classify.classifier import trial_by_trial
from cuesearch_modeling.data.exclusion_reasons import explain_reasons
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.figures.style import strategy_palette
from cuesearch_modeling.monitor.overview.cards import SessionCard, add_classification, stage_before_trials
from cuesearch_modeling.monitor.overview.counts import tally_verdicts
from cuesearch_modeling.monitor.participant.board import MonitorBoard, monitor_board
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

_UNTIMED_STEP_SECONDS = 0.6  # for a step whose duration the data do not give
_MAX_STEP_SECONDS = 5.0
_CACHED_REPLAYS = 4
_TICK_SECONDS = 0.25  # between signs of life to a page
_TICKS_BETWEEN_WITHDRAWAL_CHECKS = 4


class ReplayStep(NamedTuple):
    """A moment of a session, with the number of trials that had been classified by then."""

    moment: TrialMoment
    trials_classified: int


class ReplayedSession:
    """One participant's data, prepared for replay.

    Attributes:
        history: the classification after each trial.
        steps: each board's appearance, each click and each choice, in practice and training too.
    """

    def __init__(self, person: Participant) -> None:
        self.person = person
        self.history: list[Classification] = list(trial_by_trial(person))
        self.steps: list[ReplayStep] = []
        trials_classified = 0
        for last_moment, is_classified in _recorded_trials(person):
            for moment in last_moment.replay_steps():
                if moment.finished and is_classified:
                    trials_classified += 1
                self.steps.append(ReplayStep(moment, trials_classified))

    def timeline(self) -> dict[str, object]:
        """Return what the page's player needs to know of the whole session.

        `seen` has the number of trials classified at each step. `seconds` says how long each step but the
        last stays on the screen at the participant's speed. `numbers` has each classified trial's number.
        """
        moments = [step.moment for step in self.steps]
        return {
            "seen": [step.trials_classified for step in self.steps],
            "seconds": [
                _step_seconds(moment, following) for moment, following in itertools.pairwise(moments)
            ],
            "numbers": [trial.number for trial in self.person.trials],
        }

    def board_at(self, step: int) -> MonitorBoard | None:
        """Return the board at a step, or None if there is no such step."""
        return monitor_board(self.person, self.steps[step].moment) if step < len(self.steps) else None

    def findings_after(self, trial_count: int) -> ParticipantFindings:
        final = self.history[-1] if self.history else None
        return participant_findings(self.person, self.history[:trial_count], final=final)


def _recorded_trials(person: Participant) -> list[tuple[TrialMoment, bool]]:
    """Return the last moment of each trial, an unfinished one too, and whether the trial is classified."""
    session, numbers = person.session, {trial.number for trial in person.trials}
    if session is None:
        return [(TrialMoment.from_table_trial(trial), trial.number in numbers) for trial in person.all_trials]
    experience = person.task.experience_in(session)
    states = [*session.practice_trials, *session.trials]
    if session.current_trial:
        states.append(session.current_trial)
    return [
        (
            TrialMoment.from_trial_state(state, experience),
            not state.block.practice and state.number in numbers,
        )
        for state in states
    ]


def _step_seconds(moment: TrialMoment, following: TrialMoment) -> float:
    """Return how long a moment stays on the screen before the following one."""
    if moment.finished or moment.seconds is None or following.seconds is None:
        return _UNTIMED_STEP_SECONDS
    seconds = following.seconds - moment.seconds
    return min(seconds, _MAX_STEP_SECONDS) if seconds > 0 else _UNTIMED_STEP_SECONDS


def running_viewer(study: Study, progress: Progress = iter) -> AbstractContextManager[Site]:
    """Classify everyone, and return a context in which the viewer is served, to this machine only.

    Someone who withdraws meanwhile is no longer shown.
    """
    viewer = _StudyViewer(study, progress)
    routes = [
        picture_route(viewer.find_picture),
        Route("/recordings/{card}/timeline", viewer.timeline_response),
        Route("/recordings/{card}/board/{step:int}", viewer.board_response),
        Route("/recordings/{card}/findings/{trial_count:int}", viewer.findings_response),
    ]
    return running_site(viewer.page_updates, routes)


class _StudyViewer:
    """Answers the page's requests about a recorded study. A card's ID is the participant's number, from 1."""

    def __init__(self, study: Study, progress: Progress) -> None:
        self._notes = [str(note) for note in study.notes]  # msgspec encodes no subclass of str
        self._people: dict[str, Participant] = {}  # by the ID of their card
        self._cards: list[SessionCard] = []
        for number, person in enumerate(progress(study.participants), start=1):
            self._people[str(number)] = person
            self._cards.append(_recorded_card(str(number), person))
        user_strategies = study.participants[0].task.user_strategies if study.participants else ()
        self._palette = strategy_palette(user_strategies)
        self._cached_replay = lru_cache(_CACHED_REPLAYS)(ReplayedSession)
        self._replay_lock = threading.Lock()  # so that requests that come together prepare a replay once

    async def page_updates(self, _card_id: str) -> AsyncIterator[object]:
        """Yield the messages for one open page: the overview at first, and again after each withdrawal."""
        yield {"mode": "replay", "colours": list(self._palette.items())}
        shown_cards = await asyncio.to_thread(self._remaining_cards)
        yield {"cards": shown_cards, **self._overview_fields(shown_cards)}
        while True:
            for _ in range(_TICKS_BETWEEN_WITHDRAWAL_CHECKS):
                await asyncio.sleep(_TICK_SECONDS)
                yield None
            remaining_cards = await asyncio.to_thread(self._remaining_cards)
            if len(remaining_cards) < len(shown_cards):
                shown_cards = remaining_cards
                self._cached_replay.cache_clear()
                yield self._overview_fields(shown_cards)

    def timeline_response(self, request: Request) -> Response:
        return json_response(self._requested_replay(request).timeline())

    def board_response(self, request: Request) -> Response:
        return json_response(self._requested_replay(request).board_at(request.path_params["step"]))

    def findings_response(self, request: Request) -> Response:
        replay = self._requested_replay(request)
        return json_response(replay.findings_after(request.path_params["trial_count"]))

    def find_picture(self, digest: str) -> Picture | None:
        for person in self._people.values():
            if person.session and digest in person.session.pictures and not _has_withdrawn(person):
                return person.session.pictures[digest]
        return None

    def _requested_replay(self, request: Request) -> ReplayedSession:
        """Return the replay that a request's path names, or answer it with 404."""
        person = self._people.get(request.path_params["card"])
        if person is None or _has_withdrawn(person):
            raise HTTPException(404)
        with self._replay_lock:
            return self._cached_replay(person)

    def _remaining_cards(self) -> list[SessionCard]:
        return [card for card in self._cards if not _has_withdrawn(self._people[card.id])]

    def _overview_fields(self, shown_cards: Sequence[SessionCard]) -> dict[str, object]:
        """Return the overview of these cards, without any note that names someone who has withdrawn."""
        shown_ids = {card.id for card in shown_cards}
        withdrawn_names = set()
        for card_id, person in self._people.items():
            if person.session and card_id not in shown_ids:
                logged_id = person.session.started.participant
                withdrawn_names |= {quoted(person.id), quoted(logged_id), person.source.name}
        return {
            "order": [card.id for card in shown_cards],
            "tallies": tally_verdicts(shown_cards),
            "notes": [note for note in self._notes if not any(name in note for name in withdrawn_names)],
        }


def _has_withdrawn(person: Participant) -> bool:
    """Return whether the folder of the participant's log says by now that they have withdrawn."""
    if person.session is None:
        return False
    started = person.session.started
    return has_withdrawn(person.source.parent, started.participant, started.session)


def _recorded_card(card_id: str, person: Participant) -> SessionCard:
    """Classify a participant, who comes from a log or from a table, and return their card."""
    session, trials_done = person.session, len(person.trials)
    trials_planned = trials_done
    if session:  # training counts in the progress of a session
        trials_done, trials_planned = len(session.trials), session.planned_trials
    is_unfinished = session is not None and (session.ended is None or session.ended.ending.is_resumable)
    if is_unfinished and (person.excluded or trials_done == 0):
        standing = BalanceStatus.DROPPED
    elif person.excluded:
        standing = BalanceStatus.EXCLUDED
    else:
        standing = BalanceStatus.COMPLETE
    card = SessionCard(
        id=card_id,
        participant=person.id,
        kind=person.kind,
        state="stopped" if is_unfinished else "finished",
        standing=standing,
        booth=session.booth if session else "",
        started_utc=session.started.started_utc if session else "",
        cell=session.protocol.design_cell if session else person.condition,
        progress=trials_done / max(trials_planned, 1),
        alerts={"excluded": explain_reasons(person.excluded)} if person.excluded else {},
        protocol=session.protocol.name if session else person.protocol,
        condition=person.condition,
        trials=f"{trials_done}/{trials_planned}",
        stage=stage_before_trials(session) if session else "",
    )
    final = None
    trial_labels = []
    for result in trial_by_trial(person):
        trial_labels.append(trial_label(result))
        final = result
    card = add_classification(card, final, trial_labels)
    return card if person.task.is_order_known else replace(card, now=None, band=())
