"""What a page may change: a note on a session, the mark that it is paid, and that an alarm has been seen."""

from collections.abc import Callable

import msgspec
from msgspec import Struct
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from cuesearch_modeling.monitor.alarms import alarms
from cuesearch_modeling.monitor.cards import card_id, pay_due
from cuesearch_modeling.service.service import Booth, Service
from cuesearch_shared.errors import CuesearchError


class _Note(Struct):
    text: str


class _Paid(Struct):
    paid: bool


class _Seen(Struct):
    alarm: str


def change_routes(service: Service, *, blind: bool) -> list[Route]:
    """Each answers only once the change is on the disk."""

    def add_note(booth: Booth, note: _Note) -> None:
        service.add_note(booth.session.started.session, note.text)

    def mark_paid(booth: Booth, mark: _Paid) -> None:
        due = pay_due(booth.session)
        service.mark_paid(booth.session.started.session, mark.paid, due.words if due else "")

    def mark_seen(booth: Booth, seen: _Seen) -> None:
        for alarm in alarms(booth, blind=blind):
            if alarm.name == seen.alarm:
                service.dismiss(booth.session.started.session, alarm.mark)

    def route[T](name: str, shape: type[T], change: Callable[[Booth, T], None]) -> Route:
        def apply(card: str, wanted: T) -> None:
            for booth in service.booths():
                if card_id(booth.session, blind=blind) == card:
                    return change(booth, wanted)
            raise HTTPException(404, "This session is no longer here.")

        async def respond(request: Request) -> Response:
            try:
                wanted = msgspec.json.decode(await request.body(), type=shape)
                await run_in_threadpool(apply, request.path_params["card"], wanted)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, CuesearchError) as error:
                raise HTTPException(400, str(error)) from error
            return Response(status_code=204)

        return Route("/sessions/{card}/" + name, respond, methods=["POST"])

    return [route("note", _Note, add_note), route("paid", _Paid, mark_paid), route("seen", _Seen, mark_seen)]
