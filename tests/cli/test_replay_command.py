"""`cuesearch replay` in a terminal, and into a service."""

from io import StringIO

import pandas as pd
import pytest
from typer.testing import CliRunner

from cuesearch.cli.main import app
from cuesearch_experiment.simulation.participant import simulate_session
from cuesearch_modeling.service.service import running_service
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.session import events


def replay(*words):
    done = CliRunner().invoke(app, ["replay", *map(str, words)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    for name, strategy, trials in [("007", "ttb", 12), ("8", "wadd", 5), ("none", "ttb", 0)]:
        entries = []
        protocol = load_protocol("german-cities")[0]
        simulate_session(protocol, strategy, 1, trials=trials, participant=name, record=entries.append)
        (folder / f"{name}.jsonl").write_bytes(b"".join(map(events.encode, entries)))
    return folder


def test_a_replay_fed_to_a_service_gives_the_printed_numbers_and_is_not_stored(logs, tmp_path):
    printed = pd.read_csv(StringIO(replay(logs, "--participant", "007", "--format", "csv")))
    assert list(printed["trial"]) == list(range(1, 13))
    with running_service(tmp_path) as service:
        for _ in range(2):
            replay(logs, "--service", f"127.0.0.1:{service.port}", "--pace", 0.01)
        booths = service.session_statuses()
    assert [(each.session.started.kind, each.has_id_clash) for each in booths] == [
        (events.SessionKind.REPLAY, False)
    ] * 6
    assert not list(tmp_path.rglob("*.jsonl"))
    fed = next(each for each in booths if each.session.started.participant == "007").results.history()
    assert [each.strategy.probability for each in fed] == pytest.approx(
        list(printed["probability"]), abs=1e-12
    )


def test_without_a_terminal_it_prints_a_table(logs):
    assert "take-the-best" in replay(logs / "007.jsonl")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--participant", "07"], "Did you mean '007'"),
        (["--participant", "none"], "no finished trial"),
        (["--viewer", "--format", "csv"], "cannot go with --viewer"),
        (["--pace", "1"], "goes with --service"),
    ],
)
def test_mistakes_are_explained(logs, options, message):
    with pytest.raises(CuesearchError, match=message):
        replay(logs, *options)
