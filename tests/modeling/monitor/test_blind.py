"""Blinded, nothing that is sent depends on a cell or a strategy."""

import re
from urllib.request import urlopen

from msgspec.structs import replace

from cuesearch_experiment.simulation.participant import simulate_session
from cuesearch_modeling.monitor.live import running_monitor
from cuesearch_modeling.monitor.overview.cards import card_id, session_card
from cuesearch_modeling.service.classifier_worker import LiveResults
from cuesearch_modeling.service.service import ActivityState, SessionStatus, running_service
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.protocol.schema import Steering
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.storage.annotations import AddNote, read_session_annotations
from support.players.monitor_requests import ask, post
from support.processes import wait_until
from support.studies.monitor_studies import cells, store


def test_two_studies_that_differ_in_every_secret_send_the_same_bytes(tmp_path, booth, monkeypatch):
    monkeypatch.setattr("cuesearch_modeling.service.store.SILENT_SECONDS", 0.0)
    first, second = cells(items=8)

    def sent(folder, strategy, protocols, remark):
        starts = [{"session": str(n) * 32, "started_utc": f"2026-03-02T10:0{n}:00+00:00"} for n in range(4)]
        for number in (0, 1):
            store(folder, f"p{number}", strategy, protocols[number], **starts[number])
        store(folder, "p2", strategy, protocols[0], trials=5, killed=True, **starts[2])
        with running_service(folder) as service:
            if remark:
                service.annotate("0" * 32, AddNote(remark))
        with running_service(folder, blind=True) as service, running_monitor(service, blind=True) as site:
            booth(service.port, "p3", strategy, protocols[1], **starts[3]).play_to(14)
            wait_until(
                lambda: (
                    [status.verdict and status.verdict.trials for status in service.session_statuses()]
                    == [16, 16, 5, 14]
                )
            )
            done, _, _, running = (
                card_id(status.session, blind=True) for status in service.session_statuses()
            )
            answers = [
                post(site, f"/sessions/{done}/payment", {"amount": ""}),
                post(site, f"/sessions/{done}/note", {"text": "came late"}),
                post(site, f"/sessions/{running}/seen", {"alarm": "guessing"}),
                post(site, f"/sessions/{'0' * 32}/take-back", {"annotation_id": ""}),
                post(site, "/downloads/report", {}),
                ask(site, "/downloads/export"),
            ]
            with urlopen(site.url(path=f"events?session={'0' * 32}"), timeout=60) as stream:
                messages = [
                    re.sub(rb'"id":"\w+",("by":"monitor",)?"utc":"[^"]+"', b"RECORD", stream.readline())
                    for _ in range(6)
                ]
            in_sight = [session_card(status, blind=False) for status in service.session_statuses()]
        return answers, messages, in_sight

    *careful, careful_cards = sent(tmp_path / "one", "wadd", [first, first], None)
    *lazy, lazy_cards = sent(tmp_path / "other", "fixed-side", [second, first], "a guesser, in haste")
    assert careful == lazy
    answers, messages = lazy
    assert [status for status, _ in answers] == [204, 204, 204, 404, 405, 404]
    assert all(
        words in messages[2] for words in (b"came late", b'"status":"paid"', b'"target":4', b'"silent":')
    )
    assert b"0" * 32 not in messages[2]
    for secret in ("cell", "account", "standing", "strategy", "notes"):
        assert getattr(careful_cards[0], secret) != getattr(lazy_cards[0], secret)
    assert (list(careful_cards[3].alarms), list(lazy_cards[3].alarms)) == ([], ["guessing"])
    assert (
        read_session_annotations(tmp_path / "other", [])["0" * 32].payments[0].text
        == lazy_cards[0].account.earned
    )


def test_blind_cards_go_through_the_same_values_whatever_the_trials_and_the_models_do():
    (cities,) = load_protocol("german-cities")
    short = replace(cities, blocks=(replace(cities.blocks[1], items=cities.blocks[1].items[:7]),))
    steered = replace(cities, steering=Steering(stop_when_sure=0.9))

    def cards(protocol, trials, results, backlog, state=ActivityState.RUNNING):
        entries, seen = [], []
        simulate_session(protocol, "ttb", 0, trials=trials, record=entries.append)
        session = Session(entries[0])
        for entry in entries[1:]:
            session.apply(entry)
            card = replace(
                session_card(SessionStatus(session, results, state, backlog, False), blind=True),
                id="",
                started_utc="",
            )
            seen += [card] * (card not in seen)
        return seen

    usual = cards(cities, None, LiveResults(), 0)
    assert [card.progress for card in usual] == [0, 0.25, 0.5, 0.75]
    assert (
        cards(short, None, LiveResults(), 5, ActivityState.BEHIND)
        == cards(steered, 10, LiveResults(failure="ttb failed"), 0)
        == usual
    )
