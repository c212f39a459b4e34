"""Simulated studies whose two levels differ in everything but strategy. Nothing here comes from the product.

A study has a factor `level`, with the levels a and b, within people or between them. Its seed picks who takes
part: people who all weigh, people who mix two strategies, or people of several kinds. It also picks whether
there are clicks, unless the design says. People err more on close items, which the likelihoods barely know.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import logit, ndtr, ndtri

VALIDITIES = np.array([0.9, 0.84, 0.77, 0.69, 0.56])
CUES = [f"c{index}" for index in range(len(VALIDITIES))]
OUTCOMES = [f"o{index}" for index in range(4)]
OPTIONS = "ABCD"
SPREAD, LEVEL_SPREAD = 0.7, 0.2  # of people who mix, on the probit scale
POPULATIONS = ("weighing", "mixing", "varied")


def leaning(strategy, differences, weights=VALIDITIES):
    """Return how far a strategy favours A, given A's values less B's."""
    if strategy == "ttb":
        return next((each for each in differences if each), 0)
    return differences.sum() if strategy == "tally" else weights[: len(differences)] @ differences


PATTERNS = np.array([each for each in itertools.product((-1, 0, 1), repeat=len(CUES)) if any(each)])
_SIGNS = np.sign([[leaning(strategy, each) for strategy in ("ttb", "wadd", "tally")] for each in PATTERNS])
IS_TELLING = _SIGNS[:, 0] != _SIGNS[:, 1]
IS_UNANIMOUS = (_SIGNS[:, :1] == _SIGNS).all(axis=1)


@dataclass(frozen=True)
class Level:
    """What the trials of a level are like.

    Attributes:
        telling: the share of pairs on which take-the-best and the weighted sum disagree.
        decisive: if it is set, the share of pairs on which the best cue discriminates, in place of `telling`.
        weights: if they are set, what everybody weighs the cues by. The table then states no validities.
        lead: if it is set, everybody stops at about this lead in the summed log-odds of the validities.
        dispersion, stakes: of gambles on a cell board: the largest probability, and the largest payoff.
        carelessness: what people's rates of wrong choices and, on rows, of wrong stops are multiplied by.
        misreading: the share of a pair's values that are read as their opposite.
        timeouts: the share of trials that a deadline cuts off.
        dropout: the share of people who leave before its end.
        unrecorded: the number of trials that go before it, between people.
        shift: how far the share of take-the-best lies above a half, among people who mix.
    """

    trials: int = 30
    telling: float = 0.5
    dispersion: float = 0.5
    stakes: float = 10.0
    carelessness: float = 1.0
    misreading: float = 0.0
    timeouts: float = 0.0
    dropout: float = 0.0
    unrecorded: int = 0
    shift: float = 0.0
    decisive: float | None = None
    weights: tuple[float, ...] = ()
    lead: float = 0.0


@dataclass(frozen=True)
class Design:
    """Two levels on one board, which is "rows", "open", "cells", or "" for rows and open in turn.

    With `own_weights`, everybody weighs the cues all session, by steep weights of their own. People
    who mix draw one of the `mixed` strategies, and a shift is towards the first. With `steps`, `level` is a
    number such as an age, along which carelessness goes from a's to b's in so many steps. With `thresholds`,
    half of the people stop at a lead of their own, which a good cue may reach by itself.
    """

    a: Level
    b: Level
    board: str = ""
    drifts: bool = False
    own_weights: bool = False
    mixed: tuple[str, str] = ("ttb", "wadd")
    steps: int = 0
    thresholds: bool = False

    def question(self, within):
        """Return the arguments that ask for the effect of `level`."""
        return {"covariates" if self.steps else "within" if within else "between": ("level",)}


NULL_DESIGNS = {
    "telling-items": Design(Level(telling=0.6), Level(telling=0.1)),
    "carelessness": Design(Level(), Level(carelessness=2.5)),
    "misreading": Design(Level(40, misreading=0.02), Level(40, misreading=0.12), "open"),
    "dispersion": Design(Level(20, dispersion=0.28), Level(20, dispersion=0.7), "cells"),
    "stakes": Design(Level(20, stakes=9.99), Level(20, stakes=0.25, carelessness=2), "cells"),
    "number-of-trials": Design(Level(trials=60), Level(trials=10)),
    "deadline-with-clicks": Design(Level(), Level(timeouts=0.5), "rows"),
    "deadline-without-clicks": Design(Level(), Level(timeouts=0.5), "open"),
    "place-in-session": Design(Level(), Level(unrecorded=30), drifts=True),
    "own-weights": Design(Level(trials=12), Level(trials=48), own_weights=True),
    "unknown-weights": Design(
        Level(50, weights=(1.3, 1.15, 1.0, 0.85, 0.7)), Level(50, weights=(2.1, 1.0, 0.65, 0.4, 0.2)), "open"
    ),
    "first-difference": Design(Level(decisive=0.8), Level(decisive=0.5), "rows", thresholds=True),
    "height-of-threshold": Design(Level(50, lead=3.2), Level(50, lead=1.9), "rows"),
    "dropout": Design(Level(), Level(dropout=0.5)),
    # Errors bring choices nearer to half and half, so that only lopsided shares can seem to change.
    "errors-along-a-covariate": Design(
        Level(shift=0.35, carelessness=0.5), Level(shift=0.35, carelessness=4), steps=10
    ),
}
SHIFT = 0.25
SHIFTED_DESIGNS = {
    "shift-with-clicks": Design(Level(40), Level(40, shift=SHIFT), "rows"),
    "shift-without-clicks": Design(Level(40), Level(40, shift=SHIFT), "open"),
    "shift-from-tallying": Design(Level(40), Level(40, shift=SHIFT), "open", mixed=("ttb", "tally")),
}


@dataclass(frozen=True)
class Person:
    """`draw` gives the strategy of the next trial. `noise` is that of a sum, as a share of the stakes."""

    draw: Callable[[Level], str]
    error: float
    slip: float
    noise: float
    pace: float
    weights: tuple[float, ...] = tuple(VALIDITIES)
    threshold: float = np.inf


def draw_person(rng, population, drifts, mixed=Design.mixed):
    kind = {"weighing": "wadd", "mixing": "mix", "accumulating": "threshold"}.get(population)
    if population == "stopping":
        kind = rng.choice(["ttb", "threshold", "wadd"], p=[0.25, 0.5, 0.25])
    kind = kind or rng.choice(["ttb", "wadd", "tally", "mix"], p=[0.35, 0.35, 0.1, 0.2])
    intercept, own_effects, last = rng.normal(0, SPREAD), {}, []

    def draw(level):
        if drifts and last and rng.random() > 0.08:  # spells of a dozen trials, without a direction
            return last[0]
        if drifts:
            last[:] = [rng.choice(["ttb", "wadd"]) if kind == "mix" or rng.random() < 0.3 else kind]
            return last[0]
        if kind != "mix":
            return kind
        moved = ndtri(0.5 + level.shift) * np.sqrt(1 + SPREAD**2 + LEVEL_SPREAD**2)
        own = own_effects.setdefault(id(level), rng.normal(0, LEVEL_SPREAD))
        return mixed[0] if rng.random() < ndtr(intercept + moved + own) else mixed[1]

    noise = rng.choice([0, 0.04])
    return Person(draw, rng.uniform(0.02, 0.2), rng.uniform(0, 0.08), noise, rng.lognormal(0, 0.15))


def draw_pairs(rng, level):
    """Return values of shape (item, option, cue). Of the items that do not tell, half leave tallying tied."""
    telling = round(level.telling * level.trials)
    unanimous = level.trials - telling - min(telling, level.trials - telling) // 2
    kinds = {"telling": IS_TELLING, "unanimous": IS_UNANIMOUS, "tied": ~IS_TELLING & ~IS_UNANIMOUS}
    counts = [telling, unanimous, level.trials - telling - unanimous]
    if level.decisive is not None:
        kinds = {"decisive": PATTERNS[:, 0] != 0, "tied": PATTERNS[:, 0] == 0}
        counts = [decisive := round(level.decisive * level.trials), level.trials - decisive]
    patterns = np.vstack(
        [rng.choice(PATTERNS[is_kind], n) for is_kind, n in zip(kinds.values(), counts, strict=True)]
    )
    shared = rng.integers(2, size=patterns.shape)
    return [
        {"values": np.where(each == 0, both, [each > 0, each < 0])}
        for each, both in zip(patterns, shared, strict=True)
    ]


def draw_gambles(rng, level):
    gambles = []
    for _ in range(level.trials):
        others = (1 - level.dispersion) * rng.dirichlet([20] * (len(OUTCOMES) - 1))
        weights = rng.permutation([level.dispersion, *others]).round(3)
        values = rng.uniform(0, level.stakes, (len(OPTIONS), len(OUTCOMES))).round(2)
        gambles.append({"values": values, "weights": weights})
    return gambles


def misread(rng, item, rate):
    """Return a pair in which each value has turned into its opposite with this probability."""
    return {"values": item["values"] ^ (rng.random(item["values"].shape) < rate)}


def play_pair(rng, person, strategy, item, has_clicks):
    """Return the clicks, the choice, and the seconds that each of them takes."""
    differences, depth = item["values"][0] - item["values"][1], 0
    while depth < len(CUES):
        stops = strategy == "ttb" and differences[:depth].any()
        if strategy == "threshold":
            stops = abs(leaning(strategy, differences[:depth], person.weights)) >= person.threshold
        if rng.random() < 0.5 if has_clicks and depth and rng.random() < person.slip else stops:
            break
        depth += 1
    lean = leaning(strategy, differences[:depth], person.weights)
    if strategy == "wadd":
        lean += rng.normal(0, person.noise * VALIDITIES.sum())
    if not lean or rng.random() < person.error:
        lean = rng.choice([-1, 1])
    thinking = 0.8 if strategy == "ttb" else 1.6  # so timeouts are not missing at random, even given clicks
    seconds = person.pace * np.array([0.6] * depth + [thinking]) * rng.lognormal(0, 0.3, depth + 1)
    return CUES[:depth], "A" if lean > 0 else "B", seconds


def play_gamble(rng, person, strategy, item, stakes):
    values, weights = item["values"], item["weights"]
    options, outcomes = range(len(OPTIONS)), range(len(OUTCOMES))
    if strategy == "ttb":
        cells, scores = [(option, weights.argmax()) for option in options], values[:, weights.argmax()]
    else:
        cells = [cell for cell in itertools.product(options, outcomes) if rng.random() > person.slip / 4]
        is_seen = np.array([[(option, outcome) in cells for outcome in outcomes] for option in options])
        scores = np.where(is_seen, values, stakes / 2) @ (weights if strategy == "wadd" else np.full(4, 0.25))
        scores = scores + rng.normal(0, person.noise * stakes, len(OPTIONS))
    choice = rng.integers(len(OPTIONS)) if rng.random() < person.error else scores.argmax()
    clicks = [f"{OPTIONS[option]}:{OUTCOMES[outcome]}" for option, outcome in cells]
    return clicks, OPTIONS[choice], np.full(len(clicks) + 1, 0.6)


def play_level(rng, person, level, items, board):
    """Return a row for each trial. `seconds` has the time of each click, and last that of the choice."""
    person = replace(person, error=person.error * level.carelessness)
    if level.weights:
        person = replace(person, weights=level.weights)
    if level.lead:
        lead = level.lead * rng.lognormal(0, 0.1)
        person = replace(person, weights=tuple(logit(VALIDITIES)), threshold=lead)
    if board == "rows":
        person = replace(person, slip=person.slip * level.carelessness)
    rows = []
    for index in rng.permutation(len(items)):
        item, strategy = items[index], person.draw(level)
        if board == "cells":
            clicks, choice, seconds = play_gamble(rng, person, strategy, item, level.stakes)
        else:
            read = misread(rng, item, level.misreading) if level.misreading else item
            clicks, choice, seconds = play_pair(rng, person, strategy, read, board == "rows")
        names = OUTCOMES if board == "cells" else CUES
        row = {"strategy": strategy, "clicks": clicks, "choice": choice, "seconds": seconds.cumsum()}
        for option, values in zip(OPTIONS.lower(), item["values"], strict=False):
            row |= {f"{option}_{name}": value for name, value in zip(names, values, strict=True)}
        if board == "cells":
            row |= {f"weight_{name}": weight for name, weight in zip(names, item["weights"], strict=True)}
        rows.append(row)
    return rows[: rng.integers(len(rows))] if rng.random() < level.dropout else rows


def finish(rows, level, board):
    """Cut off the slowest trials of a level, and turn the rest of each row into a table's columns."""
    deadline = np.quantile([row["seconds"][-1] for row in rows], 1 - level.timeouts)
    for row in rows:
        clicks, seconds = row.pop("clicks"), row.pop("seconds")
        timed_out = bool(seconds[-1] > deadline)
        row |= {"timed_out": int(timed_out), "response_seconds": round(min(seconds[-1], deadline), 3)}
        if timed_out:
            row["choice"], clicks = "", clicks[: np.searchsorted(seconds, deadline)]
        if board != "open":
            row["searched"] = ";".join(clicks)


def variant(design, seed):
    """Return a study's population and its board."""
    all_weigh = design.own_weights or design.a.weights
    populations = ["mixing"] if design.b.shift else ["weighing"] if all_weigh else POPULATIONS
    if design.thresholds:
        populations = ["stopping"]
    if design.a.lead:
        populations = ["accumulating"]
    return populations[seed % len(populations)], design.board or ("rows", "open")[seed % 2]


def levels_of(design, within):
    """Return the levels by name. Within people, all steps together have the trials of two levels."""
    if not design.steps:
        return {"a": replace(design.a), "b": replace(design.b)}
    trials = 2 * design.a.trials // design.steps if within else design.a.trials
    factors = np.linspace(design.a.carelessness, design.b.carelessness, design.steps)
    return {step: replace(design.a, trials=trials, carelessness=each) for step, each in enumerate(factors)}


def write_study(folder, design, *, within, seed, people=30):
    """Write a trials table with its cues, and return the trials together with their true `strategy`."""
    rng = np.random.default_rng([seed, within])
    population, board = variant(design, seed)
    levels = levels_of(design, within)
    draw_items = draw_gambles if board == "cells" else draw_pairs
    items = {name: draw_items(rng, level) for name, level in levels.items()}
    rows = []
    for index in range(people):
        person, own_rows = draw_person(rng, population, design.drifts, design.mixed), []
        if design.own_weights:
            weights = 0.65 ** np.arange(len(CUES)) * rng.lognormal(0, 0.6, len(CUES))
            person = replace(person, weights=tuple(weights * VALIDITIES.sum() / weights.sum()))
        if design.thresholds:
            person = replace(person, threshold=rng.uniform(0.6, 1.2))
        # Where people drift, leave or have weights to be learned, b is the later level.
        names = list(levels)
        order = names if design.drifts or design.b.dropout or design.own_weights or index % 2 else names[::-1]
        for name in order if within else [names[index % len(names)]]:
            for _ in range(0 if within else levels[name].unrecorded):
                person.draw(levels[name])
            own_rows += [
                row | {"level": name} for row in play_level(rng, person, levels[name], items[name], board)
            ]
        rows += [row | {"participant": f"p{index}", "trial": trial} for trial, row in enumerate(own_rows, 1)]
    for name, level in levels.items():
        finish([row for row in rows if row["level"] == name], level, board)

    trials = pd.DataFrame(rows)
    folder.mkdir(exist_ok=True)
    trials.drop(columns="strategy").to_csv(folder / "trials.csv", index=False)
    cues = {"cue": OUTCOMES, "unit": "$"} if board == "cells" else {"cue": CUES, "validity": VALIDITIES}
    if design.a.weights:
        del cues["validity"]
    pd.DataFrame(cues).to_csv(folder / "cues.csv", index=False)
    return trials
