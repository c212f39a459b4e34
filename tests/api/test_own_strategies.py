"""A researcher's file of strategies, with the manual's example in it, through every command."""

import dataclasses
import doctest
import hashlib
import re
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from msgspec.structs import replace
from typer.testing import CliRunner

import cuesearch
from cuesearch.cli.main import app
from cuesearch.studies.recovery import in_process_classifier
from cuesearch_experiment.simulation.behaviour import behaviour_named
from cuesearch_experiment.simulation.participant import simulate_session
from cuesearch_experiment.task.pages import closing_pages
from cuesearch_modeling.classify.classifier import classify
from cuesearch_modeling.data.classifier_setup import load_setup
from cuesearch_modeling.data.participant import Participant
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.loading.protocol_folder import built_in_protocols, load_protocol
from cuesearch_shared.protocol.schema import Steering, Weights
from cuesearch_shared.strategies import built_in
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.cue_arrays import cached_cue_arrays
from cuesearch_shared.strategies.rules.user_functions import seen_at_each_moment
from cuesearch_shared.strategies.user_strategies import load_user_strategies
from support import processes
from support.paths import DOCS
from support.studies.simulations import simulated
from support.studies.small_cases import cues_with

MANUAL = (DOCS / "reference" / "python.md").read_text("utf-8")
CLIMBER = re.search(r'```python title="mine.py"\n(.*?)```', MANUAL, re.DOTALL)[1]
LAST_WORD = "\n\ndef last_word(pair):\n    return (pair.signs[pair.cues.by_validity[-1]] + 1) / 2\n"


def run(*words):
    done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def csv_of(*words):
    return pd.read_csv(StringIO(run(*words, "--format", "csv").stdout))


def saved(folder, source):
    (folder / "mine.py").write_bytes(source.encode())
    return folder / "mine.py"


def classified_with(user_strategies, person):
    task = dataclasses.replace(person.task, user_strategies=tuple(user_strategies))
    return classify(dataclasses.replace(person, task=task))


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("own"), CLIMBER + LAST_WORD)


@pytest.fixture(scope="module")
def served(mine):
    """The service's folder after a simulated climber, and what the booth and the service printed."""
    folder = mine.parent / "service"
    with processes.service(folder, "--strategies", mine) as service:
        booth = processes.cuesearch(
            *("simulate", "cue-costs", "--participant", "p", "--strategy", "climber", "--seed", 1),
            *("--strategies", mine, "--service", service.address, "--out", mine.parent / "booth"),
        )
    return folder, booth.stdout, service.output.read_text("utf-8")


def test_the_service_classifies_with_the_file_and_a_replay_needs_it_for_the_same_numbers(mine, served):
    folder, booth, service = served
    source = f"mine.py (SHA-256 {hashlib.sha256(mine.read_bytes()).hexdigest()})"
    assert "Trial 80: climber (" in booth
    assert source in service
    same = run("replay", folder, "--strategies", mine, "--format", "csv")
    assert "differ from the live" not in same.stderr
    assert pd.read_csv(StringIO(same.stdout))["strategy"].iloc[-1] == "climber"
    other = run("replay", folder, "--format", "csv")
    assert f"differ from the live ones, for which the service used {source}" in other.stderr
    assert "climber" not in other.stdout


def test_an_edited_file_is_another_file(served, tmp_path):
    edited = saved(tmp_path, CLIMBER.replace(">= 2", ">= 3"))
    assert "differ from the live" in " ".join(cuesearch.classify(served[0], strategies=edited).attrs["notes"])


def test_classify_and_the_report_have_its_labels(mine, served, tmp_path):
    (person,) = csv_of("classify", served[0], "--strategies", mine).to_dict("records")
    assert (person["strategy"], person["now"]) == ("climber", "climber")
    assert person["used_climber"] > 0.9 > 0.1 > person["used_last_word"]
    run("report", served[0], "--strategies", mine, "--out", tmp_path / "report.html")
    report = BeautifulSoup((tmp_path / "report.html").read_text("utf-8"), "html.parser")
    for figure in ("classifications", "trials", "shares-used"):
        assert "climber" in report.select_one(f"#{figure} .legend").text
    assert "mine.py (SHA-256" in report.text


def test_recover_simulates_it_and_finds_it_again(mine):
    options = ("--strategies", mine, "--strategy", "climber", "--people", 2, "--trials", 40, "--jobs", 1)
    assert csv_of("recover", "german-cities", *options)["called climber"].iloc[0] == 2


def test_check_and_design_know_it_and_the_protocol_keeps_its_version(mine, tmp_path):
    checked = run("check", "german-cities", "--strategies", mine, "--pictures", tmp_path).stdout
    assert f"(version {load_protocol('german-cities')[0].version})" in checked
    assert "climber" in checked
    assert "last-word" in checked
    (tmp_path / "cues.csv").write_text("cue,validity,discrimination\nx,0.9,0.5\ny,0.8,0.5\nz,0.7,0.5\n")
    targets = ("--pairs", 6, "--no-statistics", "--no-ties", "--disagree", "ttb,last-word=6")
    run("design", tmp_path / "cues.csv", "--out", tmp_path / "items.csv", "--strategies", mine, *targets)
    items = pd.read_csv(tmp_path / "items.csv")
    first = (items["a_x"] - items["b_x"]).where(items["a_x"] != items["b_x"], items["a_y"] - items["b_y"])
    assert list(first * (items["a_z"] - items["b_z"])) == [-1] * 6


def test_no_fingerprint_changes(mine):
    user_strategies = load_user_strategies(mine).strategies
    for name in built_in_protocols():
        assert (
            load_protocol(name, user_strategies=user_strategies)[0].version == load_protocol(name)[0].version
        )


def test_the_closing_page_has_its_words(mine):
    user_strategies, advice = load_user_strategies(mine).strategies, []
    protocol = load_protocol("cue-costs")[0]
    classify = in_process_classifier([], load_setup(user_strategies))
    session = simulate_session(
        replace(protocol, steering=Steering(show_strategy=True)),
        behaviour_named("climber", user_strategies=user_strategies),
        1,
        classify=lambda session: advice.append(classify(session)) or advice[-1],
    )
    assert "You worked upward until one had two cues" in closing_pages(session, advice[-1])[0].text


def test_each_strategy_is_one_and_so_is_each_public_function_that_none_uses(tmp_path):
    source = """
from statistics import mean
from cuesearch import Strategy, rules

def enough(seen): return len(seen.opened) >= limit()
def limit(): return 2
def after(count): return lambda seen: len(seen.opened) >= count
def always_a(pair): return 1.0
def _private(pair): return 0.0

two = again = Strategy("two", stop=enough, choose=rules.BY_MAJORITY)
three = Strategy("Three Cues", stop=after(3), choose=rules.BY_MAJORITY)
"""
    names = [each.name for each in load_user_strategies(saved(tmp_path, source)).strategies]
    assert names == ["two", "three-cues", "always-a"]


IMPORT = "from cuesearch import Strategy\n"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def broken(:\n", r"mine\.py.*SyntaxError.*line 1"),
        ("x = 1\nimport no_such_module\n", r"mine\.py.*line 2.*no_such_module"),
        ("x = 1\n", r"mine\.py.*no Strategy"),
        ("def ttb(pair): return 1\n", "a name of its own, not .ttb"),
        (IMPORT + "s = Strategy('s', prior=0)", "line 2: The prior of s"),
        (
            IMPORT + "from cuesearch import rules\ns = Strategy('s', stop=rules.BY_MAJORITY)",
            "`stop` of s must be",
        ),
        (IMPORT + "s = Strategy('s', stop=lambda seen: 1 / 0)", "'s' failed on A = .*ZeroDivisionError"),
        (IMPORT + "s = Strategy('s', stop=lambda seen: 'yes')", "'s' must return the probability of stop"),
        (IMPORT + "s = Strategy('s', choose=lambda seen: 'A')", "'s' must return an option's position"),
        (IMPORT + "s = Strategy('s', search=lambda seen: 0)", "'s' must return a closed cue's position"),
    ],
)
def test_a_bad_file_gets_a_clear_error(served, tmp_path, source, message):
    with pytest.raises(CuesearchError, match=message):
        cuesearch.classify(served[0], strategies=saved(tmp_path, source))


def test_a_function_may_be_named_like_a_label(tmp_path):
    (strategy,) = load_user_strategies(saved(tmp_path, "def satisficing(pair):\n    return 0.5\n")).strategies
    assert (strategy.name, strategy.label) == ("satisficing", "own satisficing")


def test_the_example_of_a_built_in_strategy_is_recovered_and_takes_nobody_from_the_others():
    names = dict(vars(built_in))
    exec(doctest.script_from_examples(built_in.__doc__), names)
    people = ["confirming", "ttb", "threshold"]
    found = cuesearch.recover("german-cities", people, own=[names["CONFIRMING"]], people=2, trials=60, jobs=1)
    assert list(found.summary.query("evidence == 'clicks'")["right"]) == [1, 1, 1]


@pytest.mark.parametrize(
    "rule",
    [
        "largest(total)",
        "partial(largest_of, total)",
        "partial(largest_of, score=total)",
        "Pick()",
        "Pick().__call__",
        "Held(total)",
        "lambda seen, score=total: score(seen).argmax()",
        "lambda seen: SCORES['sum'](seen).argmax()",
    ],
)
def test_a_helper_is_no_strategy_however_it_is_handed_over_and_one_in_a_dict_is_found(tmp_path, rule):
    (tmp_path / "own.py").write_text(
        "from functools import partial\n"
        "from cuesearch import Strategy\n"
        "def total(seen): return seen.worth.sum(axis=1)\n"
        "def unused(pair): return 0.5\n"
        "def _largest_of(score=None, seen=None): return score(seen).argmax()\n"
        "def _largest(score): return lambda seen: score(seen).argmax()\n"
        "SCORES = {'sum': total}\n"
        "class Pick:\n"
        "    def __call__(self, seen): return total(seen).argmax()\n"
        "class Held:\n"
        "    def __init__(self, score): self.score = score\n"
        "    def __call__(self, seen): return self.score(seen).argmax()\n"
        f"MINE = {{'x': Strategy('summer', choose={rule.replace('largest', '_largest')})}}\n"
    )
    assert [each.name for each in load_user_strategies(tmp_path / "own.py").strategies] == [
        "summer",
        "unused",
    ]


SPELT_OUT = """
from cuesearch import Strategy, rules

def upward(seen): return max(seen.closed, key=seen.rows.index) if seen.rows else seen.closed[-1]
def by_validity(seen): return seen.closed[0]
def differs(seen): return seen.votes.max() > seen.votes.min()
def two_ahead(seen): return seen.votes.max() - seen.votes.min() >= 2
def most(seen): return seen.votes == seen.votes.max()

bottom = Strategy("bottom", search=upward, stop=differs, choose=most)
confirming = Strategy("confirming", search=by_validity, stop=two_ahead, choose=most)
by_rules = Strategy("by-rules", search=upward, stop=rules.AT_FIRST_DIFFERENCE, choose=rules.BY_FIRST_CUE)
"""


@pytest.mark.parametrize(
    ("simulated", "offered", "label"),
    [
        ("confirming", "climber", "evidence threshold"),
        ("confirming", "confirming", "confirming"),
        ("ttb", "bottom", "take-the-best"),
        ("bottom", "bottom", "bottom"),
    ],
)
def test_a_label_needs_its_search_and_takes_nobody_from_a_built_in_twin(tmp_path, simulated, offered, label):
    user_strategies = load_user_strategies(
        saved(tmp_path, CLIMBER.replace("upward", "up") + SPELT_OUT)
    ).strategies
    session = simulate_session(
        load_protocol("german-cities")[0], behaviour_named(simulated, user_strategies=user_strategies), 1
    )
    result = classified_with(
        [each for each in user_strategies if each.name == offered],
        Participant.from_session(session, tmp_path),
    )
    assert result.strategy.verdict == label


SHARING_RULES = """
from cuesearch import Strategy

def worst(seen): return seen.closed[-1]
def two_differ(seen): return (seen.values[0, seen.opened] != seen.values[1, seen.opened]).sum() >= 2
def most(seen): return seen.votes == seen.votes.max()

upward = Strategy("upward", search=worst, stop=two_differ, choose=most)
downward = Strategy("downward", stop=lambda seen: two_differ(seen), choose=most)
backward = Strategy("backward", search=worst, stop=lambda seen: len(seen.opened) == 3, choose=most)
counter = Strategy("counter", choose=most)
"""


@pytest.mark.parametrize("simulated", ["upward", "downward", "backward", "counter"])
def test_strategies_that_share_a_rule_do_not_share_their_users(tmp_path, simulated):
    user_strategies = load_user_strategies(saved(tmp_path, SHARING_RULES)).strategies
    session = simulate_session(
        load_protocol("german-cities")[0], behaviour_named(simulated, user_strategies=user_strategies), 1
    )
    result = classified_with(user_strategies, Participant.from_session(session, tmp_path))
    assert result.strategy.verdict == ("tallying" if simulated == "counter" else simulated)
    assert [note for note in result.notes if "counts as" in note] == [
        "On these items counter does the same as tallying, and counts as that."
    ]


def test_on_a_cell_board_a_cue_has_a_vote_only_once_it_is_open_for_all():
    board = BoardStates.from_values(
        cached_cue_arrays(tuple(cues_with([0.9, 0.8])), Weights.VALIDITY), np.array([[[1.0, 1], [0, 0]]])
    )
    states = board.as_cell_boards().replay_clicks([0, 2, 1, 3])
    assert [seen.votes[0] for seen in seen_at_each_moment(states)] == [0, 0, 1, 1, 2]


def test_a_copy_of_the_weighted_sum_counts_as_that_from_choices_too(tmp_path):
    source = IMPORT + "mine = Strategy('mine', choose=lambda seen: _best(seen.worth @ seen.weights))\n"
    source += "def _best(sums): return sums > sums.max() - 1e-9\n"
    person = simulated("wadd", 1)
    result = classified_with(load_user_strategies(saved(tmp_path, source)).strategies, person)
    assert result.choices_only.probabilities.keys() == classify(person).choices_only.probabilities.keys()
    assert result.strategy.verdict == "weighted additive"
    assert "mine" in result.same_as


def test_recovery_does_not_depend_on_the_number_of_jobs(tmp_path):
    user_strategies = load_user_strategies(saved(tmp_path, SPELT_OUT)).strategies[-1:]
    options = {"strategies": ["by-rules"], "own": user_strategies, "people": 2, "trials": 40, "jobs": 2}
    assert cuesearch.recover("cue-costs", **options).confusion["by-rules"].iloc[0] == 2


def test_an_export_knows_which_strategies_the_service_used(mine, served, tmp_path):
    run("export", served[0], "--out", tmp_path / "first")
    run("export", tmp_path / "first", "--out", tmp_path / "second")
    assert "the service used mine.py (SHA-256" in run("classify", tmp_path / "second").stderr
    assert "differ from the live" not in run("classify", tmp_path / "second", "--strategies", mine).stderr
