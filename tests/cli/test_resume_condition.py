"""A resumed simulation keeps its condition."""

import pytest

from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.loading.protocol_folder import load_protocol
from support.commands import invoke
from support.logs import simulated_lines, write_log


def test_another_condition_than_the_logs_is_refused(tmp_path):
    began_in, other = load_protocol("cue-costs")[:2]
    path = write_log(tmp_path, simulated_lines(protocol=began_in, trials=2)[1])
    before = path.read_bytes()
    resume = ["cue-costs", "--participant", "p1", "--strategy", "ttb", "--resume", "--out", tmp_path]
    with pytest.raises(CuesearchError, match="did not begin in the condition"):
        invoke("simulate", *resume, "--condition", other.condition)
    assert path.read_bytes() == before
