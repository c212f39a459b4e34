"""What users stored in format 3 opens, whole, in every later release. Never edit the files in format_3*.

Simulated people made the lab's logs. A script made the two online ones, through a host.
"""

import hashlib
import json
from pathlib import Path

import pandas as pd
import pytest
from msgspec.structs import replace

import cuesearch
from cuesearch_experiment.simulation.behaviour import behaviour_named
from cuesearch_experiment.simulation.participant import SimulatedParticipant
from cuesearch_modeling.sharing.export.codebook import MEANINGS
from cuesearch_shared.loading.protocol_folder import load_online, load_protocol
from cuesearch_shared.session import events
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.storage.log import read_log
from formats.test_format_1 import holds
from support.commands import csv_of, invoke

FROZEN = Path(__file__).with_name("format_3")
LOGS = FROZEN / "logs"
EXPORT = FROZEN.with_name("format_3_export")  # of those logs
# Each log's protocol, by the first word of its name.
PROTOCOLS = {
    "phases": "phases",
    "memory": "memory",
    "own": "gambles",
    "shared": "gambles",
    "pilot": "online",
    "web": "online",
}


def frozen_log(name):
    (path,) = LOGS.glob(f"{name}*.jsonl")
    return read_log(path)


def test_the_files_are_as_they_were():
    files = [path for folder in (FROZEN, EXPORT) for path in folder.rglob("*") if path.is_file()]
    content = b"".join(path.read_bytes() for path in sorted(files, key=Path.as_posix))
    assert hashlib.sha256(content).hexdigest()[:16] == "dd62cd9401108c8f"


@pytest.mark.parametrize("name", PROTOCOLS)
def test_a_log_opens_whole(name):
    for line in frozen_log(name).lines:
        then = {key: value for key, value in json.loads(line).items() if key != "checksum"}
        assert holds(json.loads(events.encode(events.decode(line))), then | {"format": events.FORMAT})


@pytest.mark.parametrize("name", PROTOCOLS)
def test_a_protocol_still_means_what_its_log_says_it_did(name):
    logged = frozen_log(name).session.protocol
    assert replace(logged, order="") in load_protocol(FROZEN / "protocols" / PROTOCOLS[name])


def test_phases_keep_their_training_their_boards_and_their_items_columns():
    session = frozen_log("phases").session
    assert "".join(trial.choice for trial in session.trials) == "BBABABABBBBB"
    assert (session.block_progress[0].right_by_repeat, session.met_criteria) == ([2, 3], True)
    boards = [(trial.number, trial.board.reveal, trial.board.stopping) for trial in session.classified_trials]
    assert boards[::3] == [(7, "row", "forced"), (10, "cell", "free")]
    assert [trial.confidence for trial in session.trials[:3]] == [62, 53, 62]
    assert dict(session.trials[0].item.columns) == {"difficulty": "hard", "stakes": 2}


def test_memory_keeps_what_was_recalled():
    session = frozen_log("memory").session
    first = session.trials[0]
    assert (len(session.recall.learning_repeats), session.met_criteria) == (4, False)
    assert (first.item.names, first.item.options) == (("Ada", "Cy"), ((1, 0), (0, 0)))
    assert first.recalled == ((1, 0), (0, 1))


@pytest.mark.parametrize(("name", "outcomes"), [("own", [4, 5, 3]), ("shared", [6, 5, 0])])
def test_gambles_pay_what_they_paid(name, outcomes):
    assert [trial.gamble_outcome for trial in frozen_log(name).session.trials] == outcomes


def test_a_browsers_session_keeps_what_only_a_browser_knows():
    session = frozen_log("pilot").session
    flags = [(trial.lost_focus, trial.has_untrusted_time, trial.interrupted) for trial in session.trials]
    assert flags == [(True, False, False), (False, True, False), (False, False, True)]
    assert [trial.response_seconds for trial in session.trials] == [1.150435, None, None]
    assert (session.trials[0].waited_seconds, session.browser.width_pixels) == (0.210464, 1366)
    online = load_online(FROZEN / "protocols" / "online")
    assert (online.id_parameter, online.places_per_cell) == ("PROLIFIC_PID", 20)


def test_everyone_is_owed_the_same_and_a_panels_id_is_found():
    rows = csv_of("pay", LOGS).set_index("participant")
    assert rows["pay"].dropna().to_dict() == {
        "own": 4.2,
        "phases": 1.6,
        "pilot-wj5rtur4": 0.63,
        "shared": 4.1,
        "web-qsfx8jxt": 0,
    }
    assert rows.loc["web-qsfx8jxt", ["ending", "panel_id"]].tolist() == [
        "screened_out",
        "5f1a0c2e9b7d4e0012ab0002",
    ]


@pytest.mark.parametrize("name", ["phases", "memory", "shared"])
def test_an_unfinished_session_resumes(name):
    entries = [events.decode(line) for line in frozen_log(name).lines]
    for count in range(1, len(entries), 9):
        session, added = Session.from_entries(entries[:count]), []
        behaviour = behaviour_named(session.started.simulated_as)
        list(SimulatedParticipant(session, behaviour, added.append, resumed=True).play())
        assert Session.from_entries(entries[:count] + added).ended.ending == "completed"


def test_the_export_gives_the_results_of_its_logs():
    for options in ({}, {"with_training": True}):
        logged, read_back = (cuesearch.classify(data, **options) for data in (LOGS, EXPORT))
        pd.testing.assert_frame_equal(logged, read_back, atol=1e-6)
    assert logged["trials"].tolist() == [3, 3, 12, 3, 3]


def test_the_export_loses_nothing_when_it_is_exported_again(tmp_path):
    invoke("export", EXPORT, "--out", tmp_path / "again")
    for path in (EXPORT / "data").iterdir():
        then, now = pd.read_csv(path), pd.read_csv(tmp_path / "again" / "data" / path.name)
        pd.testing.assert_frame_equal(now[then.columns], then)


def test_the_codebook_explains_no_column_that_no_export_has(tmp_path):
    invoke("export", LOGS, "--out", tmp_path / "export")
    # These need a timeout, a penalty, a delay, typed answers, notes, options of the classifier or a table.
    assert MEANINGS.keys() - set(pd.read_csv(tmp_path / "export" / "codebook.csv")["column"]) == {
        "deadline_seconds",
        "block_penalty",
        "block_delay_seconds",
        "question",
        "typed_text",
        "experimenter_note",
        "live_strategies",
        "validities_counted",
        "discrimination_counted",
        "order_unknown",
        "among_strategies",
        "with_training",
    }
