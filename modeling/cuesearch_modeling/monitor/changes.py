"""What a page may change: a session's notes and payments, and that an alarm has been seen."""

from collections.abc import Callable

import msgspec
from msgspec import Struct
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from cuesearch_modeling.monitor.overview.accounts import session_account
from cuesearch_modeling.monitor.overview.alarms import active_alarms
from cuesearch_modeling.monitor.overview.cards import card_id
from cuesearch_modeling.service.service import RunningService, SessionStatus
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.storage.account import parse_amount
from cuesearch_shared.storage.annotations import AddNote, AddPayment, AnnotationChange, DismissAlarm, TakeBack


class _AlarmSeen(Struct):
    alarm: str


def change_routes(service: RunningService, *, blind: bool) -> list[Route]:
    """Return the routes that change a session. Each answers only once the change is on the disk."""

    def payment(booth: SessionStatus, confirmed: AddPayment) -> AddPayment:
        """Return the payment as the page confirmed it. A blinded page, with no amount, pays what is owed."""
        account = session_account(booth)
        if account.is_settled and len(confirmed.seen_payment_ids) == len(account.payments):
            raise CuesearchError("Nothing is owed for this session.")
        amount = account.owed if blind else parse_amount(confirmed.amount)
        if amount is None and not blind:
            raise CuesearchError("A payment needs its amount.")
        return AddPayment(account.format_amount(amount), confirmed.seen_payment_ids)

    def dismissal(booth: SessionStatus, seen: _AlarmSeen) -> DismissAlarm | None:
        raised = [alarm for alarm in active_alarms(booth, blind=blind) if alarm.name == seen.alarm]
        return DismissAlarm(raised[0].dismissal_key) if raised else None

    def route[T](
        name: str, shape: type[T], change_for: Callable[[SessionStatus, T], AnnotationChange | None]
    ) -> Route:
        def apply(card: str, request: T) -> None:
            booths = [
                booth for booth in service.session_statuses() if card_id(booth.session, blind=blind) == card
            ]
            if not booths:
                raise HTTPException(404, "This session is no longer here.")
            if change := change_for(booths[0], request):
                service.annotate(booths[0].session.started.session, change)

        async def respond(request: Request) -> Response:
            try:
                wanted = msgspec.json.decode(await request.body(), type=shape)
                await run_in_threadpool(apply, request.path_params["card"], wanted)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, CuesearchError) as error:
                raise HTTPException(400, str(error)) from error
            return Response(status_code=204)

        return Route("/sessions/{card}/" + name, respond, methods=["POST"])

    return [
        route("note", AddNote, lambda _, note: note),
        route("payment", AddPayment, payment),
        route("take-back", TakeBack, lambda _, take_back: take_back),
        route("seen", _AlarmSeen, dismissal),
    ]
