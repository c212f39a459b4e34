"""A lab's own script as a booth."""

import re
import shutil
import subprocess
import sys
import threading

import pytest

import cuesearch
from cuesearch_modeling.service.service import running_service
from cuesearch_shared.errors import CuesearchError, StorageError
from cuesearch_shared.loading.protocol_folder import built_in_protocols, load_protocol
from cuesearch_shared.session import events
from cuesearch_shared.storage import log
from cuesearch_shared.wire.lab_key import LabKey
from support.logs import stored
from support.processes import wait_until

ITEMS = "item,a_rent,a_size,b_rent,b_size,c_rent,c_size\n1,650,40,700,62,500,30\n2,900,81,820,55,950,90\n"


@pytest.fixture(autouse=True)
def flats(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flats").mkdir()
    (tmp_path / "flats" / "cues.csv").write_text("cue,direction\nrent,lower\nsize,higher\n")
    (tmp_path / "flats" / "items.csv").write_text(ITEMS)
    settings = tmp_path / "flats" / "protocol.toml"
    settings.write_text('[task]\nreveal = "cell"\nopening = "hover"\n')
    return settings


def play(client, item):
    client.start_trial(item)
    for option in "ABC":
        client.opened("rent", option)
    client.chose("B")


def test_what_the_script_reports_is_what_the_analysis_reads():
    with cuesearch.Client("flats", "007", places={2: "CAB"}, rows=["Size", "rent"]) as client:
        client.start_trial(2.0)
        assert [client.opened("rent", "b") for _frame in range(3)] == [True, False, False]
        client.closed()
        assert client.opened("rent", "B")
        assert client.chose("A")
        client.start_trial("1")
        client.timed_out()
    (person,) = cuesearch.load("cuesearch-data").participants
    first, second = person.trials
    assert (person.id, person.task.screen_order, person.session.ended.ending) == ("007", (1, 0), "completed")
    assert (first.item.options, first.choice) == (((950, 90), (900, 81), (820, 55)), "A")
    assert [(each.option, each.cue) for each in first.openings] == [(1, 0), (1, 0)]
    assert (second.item.options[0], second.choice, client.classification) == ((650, 40), None, None)
    assert b"click_ignored" not in client.path.read_bytes()


@pytest.mark.parametrize("key", [None, LabKey.generate()], ids=["without a key", "with a key"])
def test_the_service_gets_the_log_and_the_script_the_classifications(tmp_path, key):
    with running_service(tmp_path / "service", key=key) as service:
        where = {"service": f"127.0.0.1:{service.port}", "key": key and key.text}
        with cuesearch.Client("cue-costs", "p1", out="booth", **where) as client:
            with pytest.raises(CuesearchError, match="practice trials first"):
                client.start_trial(1)
            for place, item in enumerate((1, 2, 3, 30, 2, 11)):
                client.start_trial(item, practice=place < 3)
                client.opened("location")
                client.chose("A")
            wait_until(lambda: client.classification and client.classification.trials == 3)
    assert stored(tmp_path / "booth") == stored(tmp_path / "service")
    (offline,) = cuesearch.classify("booth")["probability"]
    assert client.classification.strategy.probability == pytest.approx(offline)


def test_a_script_can_let_the_protocol_steer(tmp_path):
    shutil.copytree(built_in_protocols()["german-cities"], "cities")
    (tmp_path / "cities" / "protocol.toml").write_text(
        "[steering]\nadaptive_items = true\nstop_when_sure = 0.9\nminimum_trials = 3\n"
    )
    (protocol,) = load_protocol("cities")
    items = {item.name: item for item in protocol.main_items}
    by_validity = sorted(enumerate(protocol.cues), key=lambda each: -each[1].validity)
    with (
        running_service(tmp_path / "service") as service,
        cuesearch.Client("cities", "p1", service=f"127.0.0.1:{service.port}") as client,
    ):
        for count, name in enumerate(iter(client.next_item, None), start=1):
            client.start_trial(name, practice=client.in_practice)
            for index, cue in by_validity:
                client.opened(cue.name)
                if favours := cue.favours(*items[name].values(index)):
                    break
            client.chose("A" if favours >= 0 else "B")
            wait_until(lambda n=count: client.classification and client.classification.trials == n)
    session = log.read_log(client.path).session
    assert (session.ended.ending, session.sure_reached.strategy) == ("sure", "take-the-best")
    assert [trial.advised for trial in session.trials[:3]] == [False, True, True]


def test_no_report_waits_for_the_disk(monkeypatch):
    freed, append = threading.Event(), log.append_lines
    monkeypatch.setattr(log, "append_lines", lambda *arguments, **_: freed.wait() and append(*arguments))
    with cuesearch.Client("flats", "p1") as client:
        play(client, 1)
        play(client, 2)
        before = log.read_log(client.path).session.entry_count
        freed.set()
    assert (before, len(log.read_log(client.path).session.trials)) == (1, 2)


def test_a_log_that_cannot_be_written_stops_the_next_trial(monkeypatch):
    def full(*_, **__):
        raise StorageError("The disk is full.")

    client = cuesearch.Client("flats", "p1")
    monkeypatch.setattr(log, "append_lines", full)
    play(client, 1)
    wait_until(lambda: client._recording.recorder.failure)
    with pytest.raises(StorageError, match="Then run the script with resume=True"):
        client.start_trial(2)


def test_a_script_that_quits_without_closing_ends_its_log_and_can_be_resumed():
    script = """
import sys, cuesearch
client = cuesearch.Client("flats", "p1")
client.start_trial(2)
client.opened("size", "C")
print(*{"psychopy", "pyglet", "pymc", "pandas"} & set(sys.modules))
sys.exit(0)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (0, "\n"), done.stderr
    assert "run the script with resume=True" in done.stderr
    with pytest.raises(CuesearchError, match="Pass resume=True"):
        cuesearch.Client("flats", "p1")
    with cuesearch.Client("flats", "p1", resume=True) as client:
        assert client.remaining == ["2", "1"]
        with pytest.raises(CuesearchError, match="Show it again first"):
            client.start_trial(1)
        while item := client.next_item():
            play(client, item)
    trials = log.read_log(client.path).session.trials
    assert [(trial.interrupted, len(trial.openings)) for trial in trials] == [(True, 4), (False, 3)]
    with pytest.raises(CuesearchError, match="has finished"):
        cuesearch.Client("flats", "p1", resume=True)


def test_what_the_rules_forbid_is_logged_and_told_and_ratings_are_kept(flats, capsys):
    flats.write_text(
        '[task]\nreveal = "cell"\nstopping = "after-first"\nimportance_levels = 5\nconfidence_levels = 3\n'
    )
    with cuesearch.Client("flats", "p1") as client:
        client.rated_importance("rent", 5.0)
        client.rated_importance("size", 2)
        client.start_trial(1)
        assert not client.chose("A")
        assert [client.opened("rent", option) for option in "ABAC"] == [True, True, False, True]
        assert client.chose("A")
        client.rated_confidence(3)
    session = log.read_log(client.path).session
    assert (session.importance_ratings, session.trials[0].confidence) == ({0: 5, 1: 2}, 3)
    assert client.path.read_bytes().count(b"click_ignored") == 2
    assert "did not allow 2 of the script's reports" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda client: client.opened("rant", "A"), "Did you mean 'rent'?"),
        (lambda client: client.opened("rent"), 'needs reveal = "row"'),
        (lambda client: client.chose(0), "they are A, B, C"),
        (lambda client: client.start_trial(2), "Call chose() or timed_out() first"),
        (lambda client: client.chose("A") and client.start_trial(1), "which still has '2'"),
        (lambda client: client.rated_confidence(1), "no level of this scale"),
    ],
)
def test_a_mistake_in_the_script_is_named_and_the_log_says_that_it_failed(mistake, message):
    client = cuesearch.Client("flats", "p1")
    client.start_trial(1)
    with pytest.raises(CuesearchError, match=re.escape(message)), client:
        mistake(client)
    assert log.read_ending(client.path) is events.Ending.FAILED


@pytest.mark.parametrize(
    "screen", [{"places": {"3": "ABC"}}, {"places": {"1": "AB"}}, {"places": {"1": []}}, {"rows": ["rent"]}]
)
def test_a_screen_that_does_not_fit_leaves_the_id_unused(screen, tmp_path):
    with pytest.raises(CuesearchError, match=next(iter(screen))):
        cuesearch.Client("flats", "p1", **screen)
    assert log.find_logs(tmp_path) == []
    cuesearch.Client("flats", "p1").close()
