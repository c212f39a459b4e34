"""Two populations of simulated people who drift, each person with the true label of every trial.

The first is the prior as docs/method.md states it, and the second drifts in ways that it does not know.
Like `independent`, this shares no code with the product.
"""

import itertools
import math
import operator
import random
import statistics
from functools import cache

from support import independent as ind

DESIGN = ind.design_of([0.92, 0.8, 0.72, 0.65, 0.58], 40)
DRIFTS = {0: 0.88, 0.01: 0.04, 0.04: 0.03, 0.15: 0.02, 0.4: 0.015, 1: 0.015}
ORDERS = {
    "validity": 0.15,
    "discrimination": 0.04,
    "weighted": 0.04,
    "screen": 0.04,
    "own": 0.11,
    "random": 0.02,
}
ONE_REASON = {
    "validity": "take-the-best",
    "discrimination": "one reason, by discrimination",
    **{order: f"one reason, {order} order" for order in ("weighted", "screen", "own", "random")},
}
ERRORS = {0.002: 0.2, 0.02: 0.2, 0.06: 0.2, 0.15: 0.2, 0.3: 0.15, 0.55: 0.05}
SLOPES = {math.inf: 5, 32: 1, 16: 1, 8: 1, 4: 1, 2: 1}


def draw(rng, weights):
    return rng.choices(list(weights), list(weights.values()))[0]


def mixed(*parts):
    """Each part is a weight and the weights of its settings."""
    together = {}
    for weight, settings in parts:
        for setting, share in settings.items():
            together[setting] = together.get(setting, 0) + weight * share / sum(settings.values())
    return together


def _stop_rules(design):
    """By name and simplest first, each with its settings' weights."""
    count, v = len(design.cues), design.validity
    patience = {math.inf: 0.6, **dict.fromkeys(range(1, count), 0.4 / (count - 1))}
    leads = [(level * max(v), v) for level in (0.3, 0.6, 0.9, 1.2, 1.5, 1.9, 2.4, 3.2, math.inf)]
    leads += [(votes, [1] * count) for votes in (2, 3, 4)]
    ends = {
        (False, math.inf): 4,
        (True, math.inf): 2,
        (False, round(2 * count / 3)): 1,
        (True, round(2 * count / 3)): 1,
    }
    numbers = {}
    for number, (more, weight) in itertools.product(range(2, count), [(0, 2), (1, 1), (count, 1)]):
        numbers[rule := ind.fixed_number(number, more)] = weight
        rule.number = number
    return {
        "first": {ind.first_difference(most): weight for most, weight in patience.items()},
        "all": {ind.never: 1},
        "at once": {ind.at_once: 1},
        "count": numbers,
        "threshold": {
            ind.at_lead(*lead, v, safe=safe, patience=most): weight
            for lead, ((safe, most), weight) in itertools.product(leads, ends.items())
        },
        "no rule": {lambda seen, _: bool(seen) / (count + 1 - len(seen)): 3}
        | {lambda seen, _, hazard=hazard: bool(seen) * hazard: 1 for hazard in (0.15, 0.3, 0.5)},
    }


def _without_twins(design, rules):
    """Leave out each setting that searches as a simpler rule does on 80% of the items, in three orders, and a
    threshold that does on 90% in the first. A count keeps a twentieth, unless it differs on 2 at most.
    """
    cues = list(design.cues)

    def depths(stop):
        return [
            [next((n for n in cues if stop(order[:n], delta) == 1), len(cues)) for delta in design.deltas]
            for order in (cues, cues[::-1], cues[1::2] + cues[::2])
        ]

    def left_of(name, stop):
        ours, items = depths(stop), len(design.items)
        differing = [[sum(map(operator.ne, *pair)) for pair in zip(ours, d, strict=True)] for d in simpler]
        fewest = min(map(statistics.mean, differing), default=items)
        if name == "threshold" and any(10 * by_order[0] <= items for by_order in differing):
            return 0
        if 5 * fewest > items:
            return 1
        return 0.05 if name == "count" and fewest > 2 else 0

    simpler = []
    for name in [name for name in rules if name != "no rule"]:
        rules[name] = {stop: w * left for stop, w in rules[name].items() if (left := left_of(name, stop))}
        simpler += map(depths, rules[name])
    return rules


def _is_distinct(design, choose, simpler):
    def divergence(other, error):
        total = 0
        for delta in design.deltas:
            p, q = (
                0.05 + 0.9 * choose(design.cues, delta),
                error / 2 + (1 - error) * other(design.cues, delta),
            )
            total += p * math.log(p / q) + (1 - p) * math.log((1 - p) / (1 - q))
        return total

    is_soft = any(choose(design.cues, delta) not in (0, 0.5, 1) for delta in design.deltas)
    limit = min(2, 0.04 * len(design.items)) * (3 if is_soft else 1)
    return all(divergence(other, error) > limit for other in simpler for error in (*ERRORS, 0.1))


class PersonalWeights:
    def __init__(self, slope):
        self.slope = slope

    def drawn(self, design, rng):
        """Around the validities, and clearly unequal."""
        while True:
            weights = [max(rng.gauss(v / statistics.mean(design.validity), 0.7), 0) for v in design.validity]
            if statistics.pstdev(weights) > 0.4 * statistics.mean(weights):
                return ind.by_sum(weights, self.slope)


def _chooser(design, rng, prior):
    chooser = draw(rng, prior)
    return chooser.drawn(design, rng) if isinstance(chooser, PersonalWeights) else chooser


@cache
def endings(design):
    """The prior of each (label, stop rule), and each label's prior over ways of choosing."""
    v, odds = design.validity, design.log_odds
    schemes = [(v, 5.1), ([x - 0.5 for x in v], 1), (odds, 1), ([x * x for x in odds], 1)]
    sums = {ind.by_sum(w, slope): a * b for w, a in schemes for slope, b in SLOPES.items()}
    personal = {PersonalWeights(slope): 0.1 * weight for slope, weight in SLOPES.items()}
    majority = {ind.by_sum([1] * len(v), slope): 15 if slope == math.inf else 1 for slope in SLOPES}
    first, best = {ind.by_first_cue: 1}, {ind.by_best_cue: 1}
    distinct = {s: w for s, w in sums.items() if _is_distinct(design, s, [*majority, *best])} | personal
    sums |= personal
    weighing = mixed((3, sums), (1, majority), (1, best))
    contrary = {lambda *at, rule=rule: 1 - rule(*at): 1 for rule in (ind.by_first_cue, ind.by_sum(v))}
    last = {ind.by_one_cue(reversed): 1, ind.by_one_cue(lambda seen: sorted(seen)[::-1]): 1}
    whole = _stop_rules(design)
    stops = _without_twins(design, dict(whole))
    left = {name: sum(stops[name].values()) / sum(whole[name].values()) for name in whole}
    guessing = {"at once": 5, "first": 2, "all": 1, "count": 1, "no rule": 1}
    table = {
        "one reason": (0.4, {"first": 1}, mixed((3, first), (1, best), (1, sums))),
        "tallying": (0.05, {"all": 1}, majority),
        "all cues, one reason": (0.03, {"all": 1}, mixed((3, best), (1, first))),
        "weighted additive": (0.2 * sum(distinct.values()) / sum(sums.values()), {"all": 1}, distinct),
        "fixed number of cues": (0.1 * left["count"], {"count": 1}, weighing),
        "evidence threshold": (0.08 * left["threshold"], {"threshold": 1}, weighing),
        "no stopping rule": (0.02, {"no rule": 1}, weighing),
        "guessing": (0.1, guessing, {ind.coin: 1}),
        "contrarian": (0.01, {"first": 2, "all": 1, "count": 1}, contrary),
        "last cue": (0.01, {"all": 1}, last),
    }
    parts = []
    for label, (prior, rules, _) in table.items():
        settings = mixed(*((weight * left[name], stops[name]) for name, weight in rules.items()))
        parts.append((prior, {(label, stop): weight for stop, weight in settings.items()}))
    return mixed(*parts), {label: choices for label, (_, _, choices) in table.items()}


def drifting(rng, prior, drift):
    """A rule for each trial. A new one is an earlier trial's, or from the prior, which counts for two."""
    past = [draw(rng, prior)]
    while True:
        yield past[-1]
        anew = draw(rng, prior) if rng.random() < 2 / (2 + len(past)) else rng.choice(past)
        past.append(anew if rng.random() < drift else past[-1])


class Habit:
    def __init__(self, design, memory):
        self.memory, self.trials = memory, 0
        self.before = dict.fromkeys(itertools.product(design.cues, repeat=2), 0.0)
        self.ever = dict(self.before)

    def __call__(self, closed, rng):
        def ahead(i, j):
            return (self.before[i, j] + 0.05) / (self.before[i, j] + self.before[j, i] + 0.1)

        return draw(rng, {i: math.prod(ahead(i, j) for j in closed) for i in closed})

    def note(self, seen):
        self.trials += 1
        for i, j in self.before:
            first = i in seen and j not in seen[: seen.index(i) + 1]
            self.before[i, j] = self.memory * self.before[i, j] + first
            self.ever[i, j] += first

    def follows(self, scores, depth):
        """Searches seldom need more than `depth` cues."""
        for i, j in self.before:
            if scores[i] <= scores[j]:
                continue
            met = self.ever[i, j] + self.ever[j, i]
            is_usual = sum(score > scores[i] for score in scores) < depth
            if is_usual and not met and self.trials <= 15:
                return False
            matters = met * (25 if is_usual else 3) > self.trials
            if matters and self.before[j, i] > self.before[i, j]:
                return False
        return True


def _usual_depth(design):
    """Nine in ten of the pairs differ within this many of the most valid cues."""
    depths = sorted(next(cue + 1 for cue in design.cues if delta[cue]) for delta in design.deltas)
    return depths[math.ceil(0.9 * (len(depths) - 1))]


def _rankings(design):
    screen = [-design.rows.index(cue) for cue in design.cues]
    return {"validity": design.validity, "discrimination": design.discrimination, "screen": screen}


def from_the_prior(seed, design=DESIGN):
    rng, rankings, depth = random.Random(seed), _rankings(design), _usual_depth(design)
    ending_prior, choice_priors = endings(design)
    choosers = {
        label: (_chooser(design, rng, prior), draw(rng, ERRORS)) for label, prior in choice_priors.items()
    }
    habits = [Habit(design, memory) for memory in (0.95, 0.7, 0.3)]
    settings = {"weighted": (0, 0.3, 0.6), "own": habits}
    search_prior = mixed(*((p, {(o, s): 1 for s in settings.get(o, [None])}) for o, p in ORDERS.items()))
    searches = drifting(rng, search_prior, draw(rng, dict(list(DRIFTS.items())[:4])))
    drift = draw(rng, DRIFTS)
    ends = drifting(rng, ending_prior, drift)
    slips = [
        rng.choice([0.002, 0.01, 0.03, 0.08, 0.2, 0.4]),
        *rng.choices([0.002, 0.015, 0.05, 0.15, 0.35], k=2),
    ]
    acts, labels, lately = [], [], dict.fromkeys(range(1, len(design.cues) + 2), 0.0)
    for delta, (order, setting), (label, stop) in zip(design.deltas, searches, ends, strict=False):
        search = ind.blend(design, setting, rng) if order == "weighted" else setting or ind.at_random
        search = ind.ranked(rankings[order]) if order in rankings else search
        seen, choice = ind.Way(search, stop, choosers[label][0], *slips, choosers[label][1]).act(delta, rng)
        for habit in habits if seen else ():
            habit.note(seen)
        if order == "own":
            followed = [name for name, by in rankings.items() if setting.follows(by, depth)]
            order = [*followed, order][0]
        lately = {n: 0.9 * used + (getattr(stop, "number", 0) == n) for n, used in lately.items()}
        usual = max(design.cues[2:], key=lambda n: lately[n - 1] + lately[n] + lately[n + 1])
        if label == "fixed number of cues" and abs(stop.number - usual) > 1:
            label = "no stopping rule"
        named = {"one reason": ONE_REASON[order], "contrarian": "none of these", "last cue": "none of these"}
        acts.append((seen, choice))
        labels.append(named.get(label, label) if seen else "guessing")
    return ind.participant_of(design, acts), labels


def drifting_otherwise(seed, design=DESIGN):
    """Whole strategies with fixed orders take turns in blocks, or one slowly gives way to another, or one
    has lapses into the others. Slips and errors are off the grids, and grow over the session.
    """
    rng, v = random.Random(seed), design.validity
    own = v
    while _first_three(own) in map(_first_three, _rankings(design).values()):
        own = rng.sample(range(5), 5)
    by_validity, weigh = ind.ranked(v), ind.by_sum(rng.choice([v, design.log_odds]))
    strategies = {
        "take-the-best": (by_validity, ind.first_difference(rng.choice([3, 4, 5])), ind.by_first_cue),
        "one reason, own order": (ind.ranked(own), ind.first_difference(), ind.by_first_cue),
        "weighted additive": (by_validity, ind.never, weigh),
        "tallying": (by_validity, ind.never, ind.by_sum([1] * 5)),
        "fixed number of cues": (by_validity, ind.fixed_number(rng.choice([2, 3])), weigh),
        "evidence threshold": (by_validity, ind.at_lead(rng.uniform(1, 1.5), v, v), weigh),
        "guessing": (ind.at_random, rng.choice([ind.at_once, ind.first_difference()]), ind.coin),
    }
    # Weights that choose as the best cue does have that label.
    counts_as = (
        {}
        if _is_distinct(design, weigh, [ind.by_best_cue])
        else {"weighted additive": "all cues, one reason"}
    )
    one, other = rng.sample(list(strategies), 2)
    kind, middle, width = rng.choice(["blocks", "ramp", "lapses"]), rng.uniform(-10, 50), rng.uniform(2, 8)
    lengths, lapses = (rng.randint(4, 30), rng.randint(2, 12)), rng.uniform(0, 0.4)
    rates = [rng.uniform(0, most) for most in (0.2, 0.08, 0.08, 0.2)]
    acts, labels = [], []
    for trial, delta in enumerate(design.deltas):
        if kind == "lapses":
            label = rng.choice(list(strategies)) if rng.random() < lapses else one
        elif kind == "blocks":
            label = one if trial % sum(lengths) < lengths[0] else other
        else:
            label = one if rng.random() < 1 / (1 + math.exp((trial - middle) / width)) else other
        tired = [rate * (0.5 + trial / len(design.items)) for rate in rates]
        acts.append(ind.Way(*strategies[label], *tired).act(delta, rng))
        labels.append(counts_as.get(label, label) if acts[-1][0] else "guessing")
    return ind.participant_of(design, acts), labels


def _first_three(scores):
    return sorted(range(len(scores)), key=scores.__getitem__)[-3:]


def governing(labels):
    return next((label for label in set(labels) if 3 * labels.count(label) >= 2 * len(labels)), "mixture")
