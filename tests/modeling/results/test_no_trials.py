"""Someone who finished no trial has no result, since it would be the prior."""

import pytest

import cuesearch
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.loading.protocol_folder import load_protocol
from support.commands import invoke
from support.reports import save


@pytest.fixture
def logs(tmp_path):
    (protocol,) = load_protocol("german-cities")
    save(tmp_path, protocol, "nobody", "ttb", trials=0)
    save(tmp_path, protocol, "somebody", "ttb", trials=8)
    return tmp_path


def test_the_row_has_no_guess_and_no_number_that_a_mean_would_take_in(logs):
    frame = cuesearch.classify(logs).set_index("participant")
    row = frame.loc["nobody"]
    assert (row["strategy"], row["trials"]) == ("no trials", 0)
    filled = set(row.index[row.notna() & (row != "")])
    assert filled == {"strategy", "report_as", "trials", "weights", "kind", "protocol"}
    assert frame["p_take_the_best"].mean() == frame.at["somebody", "p_take_the_best"]


@pytest.mark.parametrize("data", ["", "0.jsonl"])
def test_the_terminal_shows_no_guess(logs, data):
    (line,) = [line for line in invoke("classify", logs / data).stdout.splitlines() if "nobody" in line]
    assert line.split() == ["nobody", "simulated", "0", "no", "trials"]


def test_no_model_is_fitted(logs):
    for frame in (cuesearch.fit(logs, ["ttb", "wadd"]), cuesearch.cue_ranks(logs, "order:own")):
        assert set(frame["participant"]) == {"somebody"}
        assert "Left out, with no trials: 'nobody'." in frame.attrs["notes"]
    with pytest.raises(CuesearchError, match="Nobody has finished a trial"):
        cuesearch.fit(logs / "0.jsonl", "ttb")
