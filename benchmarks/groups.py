"""How long toolbox comparisons and group fits take. Run it alone with `python groups.py`.

Every figure is a whole `cuesearch` process, from its start to its exit. The first two use Rieskamp & Otto's
data in ../shared/data. The hierarchical fit is Search and Stop from the clicks of simulated people: first
cold, with an empty compile cache, and then warm, with the cache that the cold run left. The fit of effects
adds a factor within people and a covariate to the same data.
"""

import os
import sysconfig
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from subprocess import DEVNULL

import numpy as np
import psutil
from scipy.special import ndtr

from cuesearch_experiment.behaviour import Behaviour, Errors
from cuesearch_experiment.simulated import simulate_session
from cuesearch_shared import events
from cuesearch_shared.protocol_folder import load_protocol
from cuesearch_shared.strategies.built_in import TAKE_THE_BEST, WEIGHTED_ADDITIVE
from cuesearch_shared.strategies.search import BY_BLEND, BY_VALIDITY

CUESEARCH = Path(sysconfig.get_path("scripts")) / "cuesearch"
RIESKAMP_OTTO = Path(__file__).resolve().parents[2] / "shared" / "data" / "rieskamp_otto_2006"
COMPARISON = ["--trials", "121-168", "--model", "ttb", "--model", "wadd", "--model", "ttb+wadd"]


def timed(*arguments: object, **environment: str) -> tuple[float, float]:
    """Seconds, and the largest resident size in MB at any look. A fit that did not converge fails."""
    command = [str(CUESEARCH), *map(str, arguments), "--format", "csv"]
    start, largest = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=DEVNULL, stderr=DEVNULL, env=os.environ | environment)
    while process.poll() is None:
        largest = max(largest, process.memory_info().rss)
        time.sleep(0.01)
    if process.returncode:
        raise RuntimeError(f"{' '.join(command)} failed")
    return time.perf_counter() - start, largest / 1e6


def one_condition(folder: Path) -> Path:
    header, *rows = (RIESKAMP_OTTO / "trials.csv").read_text().splitlines(keepends=True)
    path = folder / "trials.csv"
    path.write_text("".join([header, *(row for row in rows if ",compensatory," in row)]))
    return path


def simulated_logs(folder: Path, people: int = 40) -> Path:
    """Each person does the 100 trials of german-cities, with rates of their own."""
    folder.mkdir()
    protocol, rng = load_protocol("german-cities")[0], np.random.default_rng(0)
    for person in range(people):
        phi_w, phi_a, order_slip, stop_slip, error = ndtr(
            rng.normal([0.5, 0.3, -1.3, -1.3, -1.3], 0.6)
        ).tolist()
        one_reason, all_cues = (
            [replace(strategy, search=BY_VALIDITY if each < 20 * phi_w else BY_BLEND) for each in range(20)]
            for strategy in (TAKE_THE_BEST, WEIGHTED_ADDITIVE)
        )
        tools = tuple(one_reason * round(20 * phi_a) + all_cues * round(20 - 20 * phi_a))
        behaviour = Behaviour("mixture", tools, errors=Errors(order_slip, stop_slip, 1 - error / 2))
        entries: list[events.Entry] = []
        simulate_session(protocol, behaviour, person, participant=f"p{person}", record=entries.append)
        (folder / f"p{person}.jsonl").write_bytes(b"".join(map(events.encode, entries)))
    return folder


def measure() -> dict:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        comparison, _ = timed("fit", RIESKAMP_OTTO, *COMPARISON)
        factor = timed("group", one_condition(folder), "--cues", RIESKAMP_OTTO / "cues.csv", *COMPARISON)
        hierarchical = ["group", simulated_logs(folder / "logs"), "--model", "clicks:search-and-stop"]
        cache = {
            "PYTENSOR_FLAGS": f"base_compiledir={folder / 'cache'}",
            "NUMBA_CACHE_DIR": str(folder / "numba"),
        }
        (cold, _), (warm, _) = timed(*hierarchical, **cache), timed(*hierarchical, **cache)
        ages = folder / "ages.csv"
        ages.write_text("participant,age\n" + "".join(f"p{n},{20 + 17 * n % 45}\n" for n in range(40)))
        effects = [
            *hierarchical,
            "--blocks-of",
            50,
            "--within",
            "block",
            "--participants",
            ages,
            "--covariate",
            "age",
        ]
        first, again = timed(*effects, **cache), timed(*effects, **cache)
    return {
        "comparison_of_40_people_seconds": comparison,
        "group_bayes_factor_of_20_people_seconds": factor[0],
        "group_bayes_factor_of_20_people_mb": factor[1],
        "hierarchical_40_by_100_cold_seconds": cold,
        "hierarchical_40_by_100_warm_seconds": warm,
        "effects_40_by_100_first_seconds": first[0],
        "effects_40_by_100_warm_seconds": again[0],
        "effects_40_by_100_mb": max(first[1], again[1]),
    }


if __name__ == "__main__":
    for measured, value in measure().items():
        print(f"{measured}: {value:.1f}")
