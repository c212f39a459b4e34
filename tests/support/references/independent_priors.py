"""The shipped priors for two options and binary cues on rows, in plain Python and from the manual.

Like `independent`, this shares no code with the product. The fitted weights are read from the shipped file.
Each is given here with its starting value, which holds where the file has none.
"""

import itertools
import json
import math
import statistics
from collections import Counter
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from support.references import independent as ind

SHIPPED = Path(__file__).parents[3] / "modeling/cuesearch_modeling/priors/shipped.json"


class Course(NamedTuple):
    """`shares` has the second strategy's share in each phase. With two phases and no spells, it switches."""

    name: str
    lapses: float
    shares: tuple
    spell_ends: tuple = ()


COURSES = (
    Course("steady", 0.002, (0,)),
    Course("steady, with a few lapses", 0.04, (0,)),
    Course("steady, with many lapses", 0.15, (0,)),
    Course("mixes a quarter", 0.03, (0.25,)),
    Course("mixes evenly", 0.03, (0.5,)),
    Course("mixes evenly, with many lapses", 0.35, (0.5,)),
    Course("even spells", 0.03, (0, 1), (0.15, 0.15)),
    Course("short spells", 0.03, (0, 1), (0.04, 0.15)),
    Course("switches", 0.01, (0, 1)),
    Course("switches, with many lapses", 0.12, (0, 1)),
    Course("switches gradually", 0.03, (0.15, 0.85)),
    Course("starts to mix", 0.03, (0, 0.5)),
    Course("stops mixing", 0.03, (0.5, 0)),
)
# The one-reason strategies, each with the search rule that it requires.
ORDER_OF = {
    "ttb": "validity",
    "ttb-d": "discrimination",
    "ttb-weighted": "weighted",
    "ttb-screen": "screen",
    "ttb-own": "own",
    "ttb-random": "random",
}
LABELS = {
    "ttb": "take-the-best",
    "ttb-d": "one reason, by discrimination",
    **{name: f"one reason, {ORDER_OF[name]} order" for name in list(ORDER_OF)[2:]},
    "tally": "tallying",
    "all-best": "all cues, one reason",
    "wadd": "weighted additive",
    "count": "fixed number of cues",
    "threshold": "evidence threshold",
    "random-depth": "no stopping rule",
    "guess": "guessing",
    "contrarian": "none of these",
    "last-cue": "none of these",
}
FAMILIES = dict.fromkeys(ORDER_OF, "one reason") | dict.fromkeys(["tally", "all-best", "wadd"], "all cues")
CAN_MIMIC = ("wadd", "count", "threshold")
SCREEN_WEIGHT = 0.04  # no study that was fitted has an order of the screen apart from validity
SLOPES = (math.inf, 32, 16, 8, 4, 2)


@cache
def shipped_weights(board="rows"):
    return json.loads(SHIPPED.read_text(encoding="utf-8"))["boards"][board]["weights"]


def normalized(weights):
    total = sum(weights.values())
    return {key: weight / total for key, weight in weights.items()}


@dataclass(frozen=True, eq=False)
class Sum:
    """A choice by a sum. `weights` is None for a person's own."""

    weights: tuple | None
    slope: float

    def __call__(self, seen, delta):
        # Own weights are compared with other rules for someone whose weights are the study's in reverse.
        weights = self.weights or [1.5**cue for cue in range(len(delta))]
        return ind.by_sum(weights, self.slope)(seen, delta)


@dataclass(frozen=True, eq=False)
class OwnBestCue:
    """A choice by the open cue with the largest of a person's own `weights`, which are None until drawn."""

    weights: tuple | None

    def __call__(self, seen, delta):
        weights = self.weights or range(len(delta))
        return ind.by_first_cue(sorted(seen, key=weights.__getitem__, reverse=True), delta)


def falling_lead(level, weights):
    def stop(seen, delta):
        lead = abs(sum(weights[cue] * delta[cue] for cue in seen)) / max(weights)
        if len(seen) < 2 or not ind.sign(lead) or not sum(delta[cue] for cue in seen):
            return 0
        return 1 / (1 + math.exp(level - 1.5 * lead / 1.2 - 4 * (len(seen) - 2) / len(delta)))

    return stop


class RowPriors:
    """The priors of everything that a person has, on one design.

    Attributes:
        stops, choices: each one's settings with their weights, by strategy. All one-reason strategies have
            those of "ttb".
        first, second: the strategies' probabilities, with those of the settings that count as theirs.
    """

    def __init__(self, design, weights):
        self.design, self.weights = design, weights
        self.courses = {course: weights[f"course/{course.name}"] for course in COURSES}
        self.orders = {order: weights.get(f"order/{order}", SCREEN_WEIGHT) for order in ORDER_OF.values()}
        self.order_slips = self._levels("order slip", (0.002, 0.01, 0.03, 0.08, 0.2, 0.4, 0.65))
        self.early = self._levels("stops early", (0.002, 0.015, 0.05, 0.15, 0.35))
        self.late = self._levels("stops late", (0.002, 0.015, 0.05, 0.15, 0.35))
        self.errors = self._levels("choice error", (0.002, 0.02, 0.06, 0.15, 0.3, 0.55))
        self.stops, self.choices = self._stops(), self._choices()
        moved = self._leave_out_overlaps()
        self.first, self.second = (self._strategies(role, moved) for role in ("strategy", "second strategy"))

    def _levels(self, name, levels):
        return {level: self.weights[f"{name}/{level}"] for level in levels}

    def _fitted(self, prefix, starts):
        """Return one parameter's weights, on the scale on which their starting values add up to 1."""
        total = sum(starts.values())
        return {name: self.weights.get(f"{prefix}/{name}", start) / total for name, start in starts.items()}

    def _rules(self, kind, strategy, rules):
        """Return the settings of several rules. Each is given as its name, its start and its settings."""
        together = {}
        for name, start, settings in rules:
            weight = self.weights.get(f"{kind} of {strategy}/{name}", start)
            together |= {setting: weight * share for setting, share in settings.items()}
        return normalized(together)

    def _stops(self):
        """Return the stop settings of each strategy, from the simplest strategy on."""
        n, v = len(self.design.cues), self.design.validity
        patience = self._fitted("stop/first", {"never gives up": 0.6, "gives up": 0.4})
        first = {ind.first_difference(): patience["never gives up"]}
        first |= {ind.first_difference(most): patience["gives up"] / (n - 1) for most in range(1, n)}

        extra = {"no more on a tie": 0, "one more on a tie": 1, "any more on a tie": n}
        ties = self._fitted("stop/count", dict(zip(extra, (2, 1, 1), strict=True)))
        each_count = self._fitted("stop/count", {"some cues": 1})["some cues"] / (n - 2)
        count = {ind.fixed_number(k, extra[tie]): each_count * ties[tie] for k in range(2, n) for tie in ties}

        levels = {f"lead {x}": (x * max(v), v) for x in (1.2, 0.3, 0.6, 0.9, 1, 1.5, 1.9, 2.4, 3.2, math.inf)}
        levels |= {f"{votes} votes": (votes, [1] * n) for votes in (2, 3, 4)}
        ends = {
            "only at the lead": {},
            "or when settled": {"safe": True},
            "or gives up": {"patience": round(2 * n / 3)},
            "or when settled, or gives up": {"safe": True, "patience": round(2 * n / 3)},
        }
        by_level = self._fitted("stop/threshold", dict.fromkeys(levels, 1))
        by_end = self._fitted("stop/threshold", dict(zip(ends, (4, 2, 1, 1), strict=True)))
        lead = {
            ind.at_lead(*levels[level], v, **ends[end]): by_level[level] * by_end[end]
            for end, level in itertools.product(ends, levels)
        }
        by_start = self._fitted("stop/threshold", {f"falling from {level}": 1 for level in range(4)})
        falling = {falling_lead(level, v): weight for level, weight in enumerate(by_start.values())}

        hazards = {f"hazard {hazard}": hazard for hazard in (0.15, 0.3, 0.5)}
        by_hazard = self._fitted("stop/no rule", {"any depth": 3} | dict.fromkeys(hazards, 1))
        no_rule = {lambda seen, _: bool(seen) / (n + 1 - len(seen)): by_hazard["any depth"]}
        no_rule |= {lambda seen, _, p=p: bool(seen) * p: by_hazard[name] for name, p in hazards.items()}

        never = {ind.never: 1}
        rules = {
            "guess": [
                ("at once", 0.5, {ind.at_once: 1}),
                ("first", 0.2, first),
                ("all", 0.1, never),
                ("count", 0.1, count),
                ("no rule", 0.1, no_rule),
            ],
            "ttb": [("first", 1, first)],
            **{name: [("all", 1, never)] for name in ("tally", "all-best", "wadd")},
            "count": [("count", 1, count)],
            "threshold": [("threshold", 0.5, lead), ("threshold", 0.5, falling)],
            "random-depth": [("no rule", 1, no_rule)],
            "contrarian": [("first", 0.5, first), ("all", 0.25, never), ("count", 0.25, count)],
            "last-cue": [("all", 1, never)],
        }
        return {name: self._rules("stop", name, of_strategy) for name, of_strategy in rules.items()}

    def _sums(self, rule, weightings, leader):
        """Return each of the weightings, which have their prior weights, with each slope."""
        slopes = self._fitted(
            f"choice/{rule}", {"the leader": leader} | {f"slope {s}": 1 for s in SLOPES[1:]}
        )
        return {
            Sum(weights, slope): weight * slope_weight
            for weights, weight in weightings
            for slope, slope_weight in zip(SLOPES, slopes.values(), strict=True)
        }

    def _choices(self):
        v, odds = self.design.validity, self.design.log_odds
        weightings = {
            "stated weights": v,
            "validities": v,
            "validities above chance": tuple(x - 0.5 for x in v),
            "log-odds": tuple(odds),
            "squared log-odds": tuple(x * x for x in odds),
            "own weights": None,
        }
        starts = dict.fromkeys(weightings, 0.2) | {"stated weights": 1, "own weights": 0.02}
        fitted = self._fitted("choice/weighted sum", starts)
        sums = self._sums("weighted sum", [(weightings[name], fitted[name]) for name in weightings], 5)
        majority, equal = (
            self._sums(rule, [((1,) * len(v), 1)], 15) for rule in ("majority", "equal weights")
        )
        first, best = {ind.by_first_cue: 1}, {ind.by_best_cue: 1}
        own_best = {OwnBestCue(None): self._fitted("choice/own best cue", {"learned": 1})["learned"]}
        contrary = {lambda *at, rule=rule: 1 - rule(*at): 0.5 for rule in (ind.by_first_cue, ind.by_sum(v))}
        weighing = [
            ("weighted sum", 0.6, sums),
            ("majority", 0.1, majority),
            ("equal weights", 0.1, equal),
            ("best cue", 0.2, best),
        ]
        rules = {
            "guess": [("coin", 1, {ind.coin: 1})],
            "ttb": [("first cue", 0.6, first), ("best cue", 0.2, best), ("weighted sum", 0.2, sums)],
            "tally": [("majority", 0.5, majority), ("equal weights", 0.5, equal)],
            "all-best": [
                ("best cue", 1 / 2, best),
                ("first cue", 1 / 6, first),
                ("own best cue", 1 / 3, own_best),
            ],
            "wadd": [("weighted sum", 1, sums)],
            **dict.fromkeys(["count", "threshold", "random-depth"], weighing),
            "contrarian": [("contrary", 1, contrary)],
            "last-cue": [
                ("last cue", 0.5, {ind.by_one_cue(reversed): 1}),
                ("worst cue", 0.5, {ind.by_one_cue(lambda seen: sorted(seen, reverse=True)): 1}),
            ],
        }
        return {name: self._rules("choice", name, of_strategy) for name, of_strategy in rules.items()}

    def _leave_out_overlaps(self):
        """Drop the settings that do the same as a simpler one, and return where their prior went."""
        moved = {name: Counter() for name in self.stops}
        for index, name in enumerate(self.stops):
            stops, choices = self.stops[name], self.choices[name]
            has_several_stops = len(stops) > 1
            for simpler in list(self.stops)[:index]:
                if has_several_stops:
                    same = partial(self.does_the_same, name, compares_stops=True)
                    lost = [stop for stop in stops if same(stop, next(iter(choices)), simpler)]
                    moved[name][simpler] += sum(stops.pop(stop) for stop in lost)
                else:
                    lost = [rule for rule in choices if self.does_the_same(name, *stops, rule, simpler)]
                    sharp = [rule.weights for rule in lost if getattr(rule, "slope", 0) == math.inf]
                    lost = {*lost, *(rule for rule in choices if getattr(rule, "weights", 0) in sharp)}
                    moved[name][simpler] += sum(choices.pop(rule) for rule in choices.copy() if rule in lost)
        return moved

    def does_the_same(self, strategy, stop, choose, simpler, *, compares_stops=False):
        """Return whether a setting of a strategy counts as one of a simpler strategy's."""
        cues = tuple(self.design.cues)
        orders = [cues] if strategy in CAN_MIMIC else [cues, cues[::-1], cues[1::2] + cues[::2]]
        searches = [(order, tuple(delta)) for order in orders for delta in self.design.deltas]
        is_soft = getattr(choose, "slope", math.inf) < math.inf
        usual_stop = next(iter(self.stops[simpler]))

        def least(other_stop):
            is_lenient = compares_stops and other_stop is usual_stop
            may_differ = 0.1 if is_lenient else min(0.1, 1 / len(self.design.items))
            return 1 - may_differ * (3 if is_soft else 1) + 1e-9

        def agreement(other_stop, other_choose=None):
            return statistics.fmean(
                _agreement(stop, choose, other_stop, other_choose, *at) for at in searches
            )

        return any(
            agreement(other_stop, other_choose) > least(other_stop)
            for other_stop in self.stops[simpler]
            if agreement(other_stop) > least(other_stop)
            for other_choose in self.choices[simpler]
            if getattr(other_choose, "weights", ()) is not None
        )

    def _strategies(self, role, moved):
        weights = Counter({name: self.weights.get(f"{role}/{name}", SCREEN_WEIGHT) for name in LABELS})
        for name, weight in weights.copy().items():
            for simpler, share in moved["ttb" if name in ORDER_OF else name].items():
                weights[name] -= weight * share
                weights[simpler] += weight * share
        return normalized(weights)


@cache
def _depths(stop, order, delta):
    """Return the probability of stopping with each number of cues open."""
    depths, going_on = [], 1
    for depth in range(len(order)):
        depths.append(going_on * stop(order[:depth], delta))
        going_on -= depths[-1]
    return [*depths, going_on]


def _agreement(stop, choose, other_stop, other_choose, order, delta):
    """Return Σ √(p·q) over one search's depths and, given `other_choose`, its choices."""
    total = 0
    for depth, (p, q) in enumerate(
        zip(_depths(stop, order, delta), _depths(other_stop, order, delta), strict=True)
    ):
        if p * q and other_choose:
            a, b = choose(order[:depth], delta), other_choose(order[:depth], delta)
            total += math.sqrt(p * q) * (math.sqrt(a * b) + math.sqrt((1 - a) * (1 - b)))
        else:
            total += math.sqrt(p * q)
    return total


@cache
def shipped_row_priors(design):
    return RowPriors(design, shipped_weights())
