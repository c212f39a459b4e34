"""A researcher's strategies go to worker processes, and give there what they give in this one."""

import importlib
import os
import pickle
import runpy
import sys

import cloudpickle
import joblib
import numpy as np
import pandas as pd
import pytest

import cuesearch
from cuesearch import Strategy, rules
from cuesearch_modeling.parallel import parallel_map
from cuesearch_modeling.results import classified
from cuesearch_shared.strategies.built_in import STRATEGIES, is_user_strategy
from support.logs import simulated_lines, write_log

# Each call of `counter` leaves a file that is named for its process.
STRATEGIES_FILE = """
import os
from pathlib import Path
from cuesearch import Strategy, rules

CALLERS = Path(__file__).with_name("callers")

def upward(seen): return seen.closed[-1]

def counter(pair):
    (CALLERS / str(os.getpid())).touch()
    return (1 + max(min(pair.signs[:3].sum(), 1), -1)) / 2

by_rules = Strategy("by-rules", search=upward, stop=rules.AT_FIRST_DIFFERENCE, choose=rules.BY_FIRST_CUE)
"""


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "callers").mkdir()
    (tmp_path / "mine.py").write_text(STRATEGIES_FILE)
    return tmp_path / "mine.py"


def ran_in_a_worker(mine):
    return bool({file.name for file in mine.with_name("callers").iterdir()} - {str(os.getpid())})


@pytest.fixture
def imported(tmp_path, monkeypatch):
    """Return a function that imports source code as the researcher's module `lab_rules`."""

    def import_source(source):
        (tmp_path / "lab_rules.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)
        return importlib.import_module("lab_rules")

    yield import_source
    sys.modules.pop("lab_rules", None)


@pytest.mark.parametrize("strategy", STRATEGIES.values(), ids=STRATEGIES)
def test_a_built_in_strategy_and_its_parts_unpickle_as_themselves(strategy):
    parts = [strategy, strategy.scan, strategy.search_rule, *strategy.stop_rules, *strategy.choice_rules]
    for part in parts:
        assert pickle.loads(pickle.dumps(part)) is part


def test_a_strategy_that_is_named_like_a_built_in_one_stays_the_researchers():
    copy = pickle.loads(cloudpickle.dumps(Strategy("count", stop=rules.AT_ONCE, choose=lambda seen: 0)))
    assert is_user_strategy(copy)
    assert copy.stop is rules.AT_ONCE


@pytest.mark.parametrize("source", ["file", "objects"])
def test_recovery_uses_workers_and_gives_the_same_for_any_jobs(mine, source):
    names = runpy.run_path(str(mine))
    own = mine if source == "file" else [names["by_rules"], names["counter"]]
    options = {"strategies": ["by-rules", "counter"], "own": own, "people": 1, "trials": 8}
    alone = cuesearch.recover("cue-costs", **options, jobs=1)
    assert not ran_in_a_worker(mine)
    shared = cuesearch.recover("cue-costs", **options, jobs=2)
    assert ran_in_a_worker(mine)
    pd.testing.assert_frame_equal(shared.people, alone.people, check_exact=True)


def test_a_large_study_is_classified_in_workers_with_the_same_results(mine, tmp_path, monkeypatch):
    log = write_log(tmp_path, simulated_lines()[1])
    alone = cuesearch.classify(log, strategies=mine)
    monkeypatch.setattr(classified, "TRIALS_WORTH_WORKERS", 1)
    pd.testing.assert_frame_equal(cuesearch.classify(log, strategies=mine), alone, check_exact=True)
    assert ran_in_a_worker(mine) == (joblib.cpu_count() > 1)


def test_workers_run_a_module_as_it_is_here_and_not_as_it_is_on_disk(imported):
    module = imported("import os\nLIMIT = 1\ndef limit(): return LIMIT, os.getpid()\n")
    for limit in (2, 3):
        module.LIMIT = limit
        [(used, process)] = parallel_map(module.limit, [()], jobs=2)
        assert used == limit
        assert process != os.getpid()


@pytest.mark.parametrize(
    "source",
    [
        "import threading\nLOCK = threading.Lock()\ndef limit():\n    with LOCK: return LIMIT\n",
        "import functools\n@functools.cache\ndef _limit(): return LIMIT\ndef limit(): return _limit()\n",
    ],
    ids=["lock", "cache"],
)
def test_a_function_that_cannot_be_copied_still_runs(imported, source):
    module = imported("LIMIT = 1\n" + source)
    module.LIMIT = 2
    assert list(parallel_map(module.limit, [(), ()], jobs=2)) == [2, 2]


def test_results_keep_the_order_of_the_arguments():
    assert list(parallel_map(np.multiply, [(number, 2) for number in range(20)], jobs=2)) == [
        *range(0, 40, 2)
    ]
