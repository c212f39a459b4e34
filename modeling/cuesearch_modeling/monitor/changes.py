"""The routes by which a page changes a session: its notes, its payments, and which alarms have been seen."""

from collections.abc import Callable
from functools import partial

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
    """A page's request to end the alarm of this name."""

    alarm: str


def change_routes(service: RunningService, *, blind: bool) -> list[Route]:
    """Return the routes that change a session. Each answers only once the change is on the disk."""

    def route[T](
        name: str, body_type: type[T], to_change: Callable[[SessionStatus, T], AnnotationChange | None]
    ) -> Route:
        """Return a route that decodes a `body_type`, and stores what `to_change` makes of it, if anything."""

        def store_change(requested_id: str, body: T) -> None:
            status = _find_session(service, requested_id, blind=blind)
            if change := to_change(status, body):
                service.annotate(status.session.started.session, change)

        async def respond(request: Request) -> Response:
            try:
                body = msgspec.json.decode(await request.body(), type=body_type)
                await run_in_threadpool(store_change, request.path_params["card"], body)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, CuesearchError) as error:
                raise HTTPException(400, str(error)) from error
            return Response(status_code=204)

        return Route("/sessions/{card}/" + name, respond, methods=["POST"])

    return [
        route("note", AddNote, lambda _, note: note),
        route("payment", AddPayment, partial(_checked_payment, blind=blind)),
        route("take-back", TakeBack, lambda _, take_back: take_back),
        route("seen", _AlarmSeen, partial(_alarm_dismissal, blind=blind)),
    ]


def _find_session(service: RunningService, requested_id: str, *, blind: bool) -> SessionStatus:
    """Return the session whose card has this ID, or answer the request with 404."""
    for status in service.session_statuses():
        if card_id(status.session, blind=blind) == requested_id:
            return status
    raise HTTPException(404, "This session is no longer here.")


def _checked_payment(status: SessionStatus, confirmed: AddPayment, *, blind: bool) -> AddPayment:
    """Return the payment to store, or refuse it if nothing is owed or its amount is missing.

    Its amount is the one that the page confirmed. A blinded page has none, and pays what is owed.
    """
    account = session_account(status)
    page_knew_all_payments = len(confirmed.seen_payment_ids) == len(account.payments)
    if account.is_settled and page_knew_all_payments:
        raise CuesearchError("Nothing is owed for this session.")
    amount = account.owed if blind else parse_amount(confirmed.amount)
    if amount is None and not blind:
        raise CuesearchError("A payment needs its amount.")
    return AddPayment(account.payment_text(amount), confirmed.seen_payment_ids)


def _alarm_dismissal(status: SessionStatus, seen: _AlarmSeen, *, blind: bool) -> DismissAlarm | None:
    """Return the change that ends an alarm, or None if it has ended already."""
    for alarm in active_alarms(status, blind=blind):
        if alarm.name == seen.alarm:
            return DismissAlarm(alarm.dismissal_key)
    return None
