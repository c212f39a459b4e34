"""Simulated studies with timeouts or exclusions, in which the truth is known. Nothing comes from the product.

A trial is first played to its end, and only then cut off by any deadline. People differ in how much they
search, and long searches are slow and more often wrong, so timeouts and exclusions select on all measures.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

CUES = ["w", "x", "y", "z"]


def _trial(random, thoroughness, slowness, deadline):
    count = 1 + random.binomial(len(CUES) - 1, expit(thoroughness))
    ends = np.cumsum(np.exp(slowness) * random.gamma(4, 0.25, count + 1))  # of each opening, and the choice
    row = {
        "a_w": 1,
        "b_w": 0,
        **{f"{option}_{cue}": 0 for option in "ab" for cue in CUES[1:]},
        "correct": "A",
    }
    if deadline and ends[-1] > deadline:
        opened = CUES[: np.count_nonzero(ends[:-1] <= deadline)]
        return row | {
            "searched": ";".join(opened),
            "choice": "",
            "timed_out": 1,
            "response_seconds": deadline,
        }
    choice = "AB"[int(random.random() < 0.1 * count)]
    seconds = round(ends[-1], 3)
    return row | {
        "searched": ";".join(CUES[:count]),
        "choice": choice,
        "timed_out": 0,
        "response_seconds": seconds,
    }


def _write(folder, rows):
    pd.DataFrame(rows).to_csv(folder / "trials.csv", index=False)
    pd.DataFrame({"cue": CUES, "validity": [0.9, 0.8, 0.7, 0.6]}).to_csv(folder / "cues.csv", index=False)
    return folder


def write_deadline_study(folder, seed, *, deadline, effect=0.0, people=24, trials=20):
    """Write a study whose level b of `level`, within people, has a deadline.

    `effect` lowers the log-odds of opening a further cue at that level. People of the `arm` y and those with
    a high `score` are slower at both levels, so they time out more often, but they do not search more.
    """
    random, rows = np.random.default_rng(seed), []
    for person in range(people):
        thoroughness, score = random.normal(0.5, 0.7), round(random.normal(), 2)
        slowness = 0.2 * score + 0.4 * (person % 2 - 0.5)
        for level in "ab" * trials:
            is_limited = level == "b"
            trial = _trial(random, thoroughness - effect * is_limited, slowness, deadline * is_limited)
            rows.append(
                {"participant": person, "arm": "xy"[person % 2], "score": score, "level": level} | trial
            )
    return _write(folder, rows)


def write_exclusion_study(folder, seed, *, at_random=0.0, selected=0.0, effect=0.0, people=30, trials=10):
    """Write a study with `people` at each of the levels a and b of `level`.

    Anybody is excluded with the probability `at_random`. At level b, so is on average the share `selected`
    of the people, who are those who search most. `effect` is as in `write_deadline_study`.
    """
    random, rows = np.random.default_rng(seed), []
    for person, level in enumerate("ab" * people):
        rank = random.random()
        is_excluded = random.random() < at_random or (level == "b" and rank > 1 - selected)
        thoroughness = 3 * (rank - 0.5) - effect * (level == "b")
        about = {"participant": person, "level": level, "excluded": int(is_excluded)}
        rows += [about | _trial(random, thoroughness, slowness=0, deadline=0) for _ in range(trials)]
    return _write(folder, rows)
