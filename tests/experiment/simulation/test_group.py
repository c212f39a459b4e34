"""`simulate --people`."""

from collections import Counter

import pytest
from typer.testing import CliRunner

from cuesearch.cli.main import app
from cuesearch_experiment.recording.enrolment import conditions_named
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.storage import log
from support.commands import invoke
from support.logs import stored
from support.processes import serving

DESIGN = """
[[between]]
factor = "cost"
level = "low"
[[between]]
factor = "cost"
level = "high"
cue_cost = 5
[[within]]
factor = "pressure"
level = "low"
[[within]]
factor = "pressure"
level = "high"
reward = 2
"""


@pytest.fixture
def simulate(study_folder, tmp_path):
    protocol = study_folder(DESIGN, trials=4)

    def run(*words, out="booth"):
        words = ["simulate", protocol, "--out", tmp_path / out, *words]
        done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return [log.read_log(path).session for path in log.find_logs(tmp_path / out)]

    return run


def clicks(sessions):
    return [
        [(each.protocol.design_cell, t.slot, t.searched, t.choice) for t in each.trials] for each in sessions
    ]


def test_a_group_fills_the_cells_evenly_with_each_strategy_and_a_second_adds_to_it(simulate):
    group = simulate("--people", 8, "--strategy", "ttb, wadd", "--gamma", 0.9)
    pairs = Counter((each.protocol.design_cell, each.started.simulated_as.split()[0]) for each in group)
    assert (len(pairs), set(pairs.values())) == (8, {1})
    assert len({each.started.simulated_as for each in group}) == 8
    assert all(each.started.simulated_as.endswith("--gamma 0.9") for each in group)
    for people in (1, 3):
        group = simulate("--people", people)
    assert [each.started.participant for each in group] == [f"sim-{number:03}" for number in range(1, 13)]
    assert set(Counter(each.protocol.design_cell for each in group).values()) == {3}


def test_a_level_that_is_given_leaves_the_other_factors_to_be_balanced(study_folder):
    def between(factor, *levels):
        return "".join(f'[[between]]\nfactor = "{factor}"\nlevel = "{level}"\n' for level in levels)

    protocols = load_protocol(study_folder(between("age", "young", "low") + between("cost", "low", "high")))
    assert [each.condition for each in conditions_named(protocols, " Young")] == ["young+low", "young+high"]
    assert [each.condition for each in conditions_named(protocols, "low+high")] == ["low+high"]
    with pytest.raises(CuesearchError, match="a level of 'age' and 'cost'"):
        conditions_named(protocols, "low")


def test_a_seed_gives_the_same_group_and_the_service_gets_it(simulate, tmp_path):
    with serving(tmp_path / "service", blind=True) as service:
        first = simulate("--people", 3, "--seed", 1, "--service", service.address)
        later = simulate("--people", 1, "--service", service.address, out="other")
    assert later[0].started.participant == "sim-004"
    assert stored(tmp_path / "service") == stored(tmp_path / "booth") | stored(tmp_path / "other")
    assert clicks(first) == clicks(simulate("--people", 3, "--seed", 1, out="again"))
    assert clicks(first) != clicks(simulate("--people", 3, "--seed", 2, out="another"))


def test_an_effect_moves_people_between_the_strategies(simulate):
    exact = ["--stop-slip", 0, "--order-slip", 0, "--spread", 0, "--effect-spread", 0]
    group = simulate("--people", 4, "--effect", "pressure=5", "--share", 0.005, "--seed", 0, *exact)
    opened = Counter()
    for trial in (trial for each in group for trial in each.trials):
        opened[trial.levels["pressure"]] += len(trial.searched)
    assert opened["high"] < opened["low"] == sum(len(e.trials) * len(e.protocol.cues) for e in group) / 2
    assert "--effect pressure[high]=5" in group[0].started.simulated_as


def test_the_summary_says_who_has_which_strategy(tmp_path):
    words = ["--people", 4, "--strategy", "ttb,wadd", "--seed", 1, "--out", tmp_path]
    printed = invoke("simulate", "cue-costs", *words).stderr
    assert "  2 in the condition 'high-cost'\n" in printed
    assert "  ttb: 'sim-001' and 'sim-004'\n  wadd: 'sim-002' and 'sim-003'\n" in printed


def test_the_summary_has_the_true_shares(tmp_path):
    """Without spread, the shares are Φ(0) and Φ(1)."""
    words = ["--people", 2, "--effect", "pressure=1", "--spread", 0, "--effect-spread", 0, "--out", tmp_path]
    printed = invoke("simulate", "time-pressure", *words).stderr
    assert "  1 in the order of blocks 'high, low'\n" in printed
    assert "take-the-best in this sample:\n  84% where pressure is 'high'\n  50% where" in printed


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "--people N"),
        (["--people", 2, "--resume"], "not resumed"),
        (["--participant", "p", "--strategy", "ttb,wadd"], "need --people"),
        (["--people", 2, "--strategy", "ttb", "--effect", "pressure=1"], "name a pair"),
        (["--people", 2, "--participant", "x" * 99], "cannot be an ID"),
    ],
)
def test_a_mistake_is_named_before_anything_is_recorded(simulate, tmp_path, words, message):
    with pytest.raises(CuesearchError, match=message):
        simulate(*words)
    assert log.find_logs(tmp_path) == []


def test_a_small_group_has_every_strategy(simulate):
    group = simulate("--people", 5, "--strategy", "ttb,wadd,guess,tally,ttb-d")
    assert len({each.started.simulated_as.split()[0] for each in group}) == 5
