"""Who may read the monitor, and what leaves it."""

import asyncio
import http.client
import socket
import ssl
import sys
import threading
from contextlib import ExitStack
from datetime import timedelta
from urllib.request import urlopen

import pytest
from msgspec.structs import replace
from starlette.routing import Route

import processes
from cuesearch_experiment.simulated import simulate_session
from cuesearch_modeling.monitor import certificate
from cuesearch_modeling.monitor.cards import Card, booth_card, in_view
from cuesearch_modeling.monitor.live import running_monitor
from cuesearch_modeling.monitor.site import running_site
from cuesearch_modeling.service.analyst import Results
from cuesearch_modeling.service.service import Booth, State, running_service
from cuesearch_modeling.sharing.withdraw import find_copies, remove
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.events import Kind
from cuesearch_shared.lab_key import LabKey
from cuesearch_shared.protocol import Steering
from cuesearch_shared.protocol_folder import load_protocol
from cuesearch_shared.session import Session


@pytest.fixture
def service(tmp_path):
    with running_service(tmp_path / "data") as running:
        yield running


def get(site, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", site.port, timeout=60)
    try:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        response.close()
        return response
    finally:
        connection.close()


def test_foreign_host_headers_are_refused(service):
    with running_monitor(service, names=["desk"]) as site:
        for path in ("/", "/events"):
            for host in ("lab.example", "127.0.0.1.lab.example", f"localhost.example:{site.port}", ""):
                assert get(site, path, Host=host).status == 400
            for host in ("localhost", "127.0.0.1", "desk"):
                assert get(site, path, Host=f"{host}:{site.port}").status == 200
        assert "default-src 'none'" in (policy := get(site, "/").getheader("Content-Security-Policy"))
        assert "unsafe" not in policy
        assert get(site, "/../site.py").status == get(site, "/%2e%2e/site.py").status == 404


def test_with_a_lab_key_nothing_is_served_without_the_token(service):
    key = LabKey.new()
    with running_monitor(service, key=key) as site, running_monitor(service, key=LabKey.new()) as other:
        for path in ("/", "/events", "/main.js"):
            for query in ("", "?token=", "?token=%C3%A4", f"?token={other.token}", f"?token={key.text}"):
                refused = get(site, path + query)
                assert (refused.status, refused.getheader("Set-Cookie")) == (403, None)
        admitted = get(site, f"/?token={site.token}")
        assert admitted.getheader("Referrer-Policy") == "no-referrer"
        assert get(site, "/events", Cookie=admitted.getheader("Set-Cookie").split(";")[0]).status == 200


def test_there_is_no_monitor_beyond_loopback_without_a_key(service):
    for key in (None, LabKey.new()):
        with (
            pytest.raises(CuesearchError, match="needs a lab key and a certificate"),
            running_monitor(service, host="0.0.0.0", key=key),
        ):
            pass


def test_with_a_certificate_only_tls_is_spoken(service, tmp_path):
    kept = certificate.kept_certificate(tmp_path / "monitor.pem", ["Büro", "desk"])
    with running_monitor(service, key=LabKey.new(), certificate=kept) as site:
        assert site.url().startswith("https://")
        with pytest.raises(ConnectionError):
            get(site, f"/?token={site.token}")
        trusting = ssl.create_default_context(cafile=kept.path)
        with urlopen(site.url(), context=trusting, timeout=60) as page:
            assert "Secure" in page.headers["Set-Cookie"]


def test_the_certificate_is_kept_until_it_is_damaged_or_about_to_expire(tmp_path, monkeypatch):
    path = tmp_path / "settings" / "monitor.pem"
    first = certificate.kept_certificate(path, ["192.0.2.1"])
    assert certificate.kept_certificate(path, ["192.0.2.9"]) == first
    assert sys.platform == "win32" or path.stat().st_mode & 0o077 == 0
    path.write_bytes(path.read_bytes()[100:])
    monkeypatch.setattr(certificate, "_LIFETIME", timedelta(days=30))
    assert len({first, certificate.kept_certificate(path, []), certificate.kept_certificate(path, [])}) == 3


def test_the_site_stops_without_a_word_in_the_middle_of_its_requests(capfd, caplog, pushed):
    asked, loops = threading.Event(), []

    async def updates(_):
        yield {"mode": "live"}
        await asyncio.Event().wait()

    async def endless(_):
        loops.append(asyncio.get_running_loop())
        asked.set()
        await asyncio.Event().wait()

    with ExitStack() as pages, running_site(updates, [Route("/endless", endless)]) as site:
        next(pages.enter_context(pushed(site.url() + "events")))
        waiting = pages.enter_context(socket.create_connection(("127.0.0.1", site.port)))
        waiting.sendall(b"GET /endless HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert asked.wait(60)
    assert (capfd.readouterr().err, caplog.text) == ("", "")
    assert isinstance(loops[0], asyncio.SelectorEventLoop)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_sigterm_stops_a_service_in_use_however_often_it_comes(tmp_path, booth, pushed):
    with processes.service(tmp_path / "data") as serving:
        playing = booth(serving.port, "p1", "ttb")
        playing.play_to(3)
        with pushed(f"{serving.monitor}events?session={playing.id}") as messages:
            next(message for message in messages if message.get("board"))
            processes.wait_until(lambda: serving.terminate() or serving.poll() is not None)
    assert serving.returncode == 0
    assert "Traceback" not in serving.output.read_text()
    with running_service(tmp_path / "data") as again:
        assert len(again.booths()) == 1


def test_someone_who_withdraws_leaves_an_open_page(service, tmp_path, booth, pushed):
    leaving, staying = (booth(service.port, name, "ttb", trials=2) for name in ("p1", "p2"))
    for each in (leaving, staying):
        each.send()
        each.hang_up()
    with running_monitor(service) as site, pushed(f"{site.url()}events?session={leaving.id}") as messages:
        assert next(message for message in messages if "order" in message)["order"] == [
            leaving.id,
            staying.id,
        ]
        remove(find_copies(tmp_path, "p1"))
        news = next(message for message in messages if "order" in message)
    assert news["order"] == [staying.id]
    assert sum(news["tallies"][0]["counts"].values()) == 1
    assert service.problems() == []


def test_blind_cards_go_through_the_same_values_whatever_the_trials_and_the_models_do():
    (cities,) = load_protocol("german-cities")
    short = replace(cities, blocks=(replace(cities.blocks[1], items=cities.blocks[1].items[:7]),))
    steered = replace(cities, steering=Steering(stop_when_sure=0.9))

    def cards(protocol, trials, results, backlog):
        entries, seen = [], []
        simulate_session(protocol, "ttb", 0, trials=trials, record=entries.append)
        session = Session(entries[0])
        for entry in entries[1:]:
            session.apply(entry)
            card = replace(booth_card(Booth(session, results, State.LIVE, backlog, False), blind=True), id="")
            seen += [card] * (card not in seen)
        return seen

    usual = cards(cities, None, Results(), 0)
    assert [card.progress for card in usual] == [0, 0.25, 0.5, 0.75]
    assert cards(short, None, Results(), 5) == cards(steered, 10, Results(failure="ttb failed"), 0) == usual


def test_a_taken_port_is_replaced_and_that_is_said(tmp_path, pushed):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with processes.service(tmp_path / "data", "--monitor-port", port) as serving:
            assert f"Port {port} cannot be used" in serving.output.read_text()
            with pushed(serving.monitor + "events") as messages:
                assert next(messages)["mode"] == "live"


def test_blinded_a_guesser_and_a_careful_person_in_other_conditions_look_alike(tmp_path, booth, pushed):
    high, low = load_protocol("cue-costs")
    with processes.service(tmp_path / "data", "--blind") as serving:
        booths = [
            booth(serving.port, "p1", "fixed-side", high),
            booth(serving.port, "p2", "ttb-then-wadd", low),
        ]
        for each in booths:
            each.send()
        cards, rest = {}, []
        with pushed(f"{serving.monitor}events?session={booths[1].id}") as messages:
            for message in messages:
                cards |= {card.pop("id"): card for card in message.pop("cards", [])}
                assert {key for card in cards.values() for key in card} <= {
                    "participant",
                    "kind",
                    "state",
                    "progress",
                }
                rest += [(key, part) for key, part in message.items() if part and key != "order"]
                if [card["state"] for card in cards.values()] == ["finished"] * 2:
                    break
        assert rest == [("mode", "blind")]
        assert not {each.id for each in booths} & set(cards)
        for card, name in zip(sorted(cards.values(), key=str), ("p1", "p2"), strict=True):
            assert card == {
                "participant": name,
                "kind": "simulated",
                "state": "finished",
                "progress": 1,
            }
        processes.wait_until(lambda: serving.output.read_text().count("finished") == 2)
        lines = [line for line in serving.output.read_text().splitlines() if line.startswith("p")]
        assert {len(line.split()) for line in lines} == {4}  # ID, kind, progress and state


def test_old_sessions_make_room_but_a_working_booth_never_does():
    def card(number, state):
        return Card(id=str(number), participant="p", kind=Kind.REAL, state=state, progress=0)

    cards = [card(0, State.LIVE), *(card(number, State.FINISHED) for number in range(1, 100))]
    assert in_view(cards) == {"0", *map(str, range(69, 100))}
    assert len(in_view([card(number, State.LIVE) for number in range(40)])) == 40
