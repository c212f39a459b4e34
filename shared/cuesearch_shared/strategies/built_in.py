"""The built-in strategies, simplest first. One that is added here joins every classification.

A prior is a judgement of how common a strategy is. The colours that are met most are from
Okabe and Ito's set for colour-blind readers, and the others stay apart from those.
"""

from collections.abc import Iterable

from cuesearch_shared.protocol.texts import VERDICT_WORDS
from cuesearch_shared.strategies.rules import choose, cutoffs, scans, search, stop
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.wire.classification import NONE_OF_THESE

# Whoever opens more than they meant to may well weigh it, and a few cues can be combined in any way.
_ONE_REASON_CHOICES = {choose.BY_FIRST_CUE: 3.0, choose.BY_BEST_CUE: 1.0, choose.BY_WEIGHTED_SUM: 1.0}
_WEIGHING_CHOICES = {
    choose.BY_WEIGHTED_SUM: 3.0,
    choose.BY_MAJORITY: 0.5,
    choose.BY_EQUAL_WEIGHTS: 0.5,
    choose.BY_BEST_CUE: 1.0,
}
_ORDERS_OF_MODELS = (search.BY_VALIDITY, search.BY_DISCRIMINATION, search.BY_BLEND)


def _one_reason_strategy(
    name: str, label: str, order: search.OrderRule, prior: float, colour: str, how: str
) -> Strategy:
    return Strategy(
        name,
        label,
        f"You {how}, and let the first difference decide.",
        search=order,
        stop=stop.AT_FIRST_DIFFERENCE,
        choose=_ONE_REASON_CHOICES,
        prior=prior,
        colour=colour,
        family="one reason",
        is_model=order in _ORDERS_OF_MODELS,
        scan=scans.AMONG_THE_TIED,
    )


TAKE_THE_BEST = _one_reason_strategy(  # Gigerenzer & Goldstein (1996)
    "ttb", "take-the-best", search.BY_VALIDITY, 0.15, "#0072b2", "started with the most valid cue"
)
DISCRIMINATION_ORDER = _one_reason_strategy(
    "ttb-d",
    "one reason, by discrimination",
    search.BY_DISCRIMINATION,
    0.04,
    "#cc79a7",
    "started with the cues that differ most often",
)
WEIGHTED_ORDER = _one_reason_strategy(  # van Ravenzwaaij, Moore, Lee & Newell (2014)
    "ttb-weighted",
    "one reason, weighted order",
    search.BY_BLEND,
    0.04,
    "#56b4e9",
    "picked cues by both validity and discrimination rate",
)
SCREEN_ORDER = _one_reason_strategy(
    "ttb-screen", "one reason, screen order", search.BY_SCREEN, 0.04, "#117733", "worked down from the top"
)
PERSONAL_ORDER = _one_reason_strategy(
    "ttb-own", "one reason, own order", search.BY_HABIT, 0.11, "#332288", "kept to an order of your own"
)
RANDOM_ORDER = _one_reason_strategy(
    "ttb-random",
    "one reason, random order",
    search.AT_RANDOM,
    0.02,
    "#b9ac70",
    "varied the order of the cues",
)
TALLYING = Strategy(  # Dawes (1979)
    "tally",
    "tallying",
    "You counted the cues in favour of each option and went with the majority.",
    choose={choose.BY_MAJORITY: 1.0, choose.BY_EQUAL_WEIGHTS: 1.0},
    prior=0.05,
    colour="#d55e00",
    family="all cues",
)
ALL_CUES_ONE_REASON = Strategy(
    "all-best",
    "all cues, one reason",
    "You looked at all the cues, and let the best one that differed decide.",
    choose={choose.BY_BEST_CUE: 3.0, choose.BY_FIRST_CUE: 1.0},
    prior=0.03,
    colour="#eedd88",
    family="all cues",
    needs_clicks=True,
    is_model=False,
)
WEIGHTED_ADDITIVE = Strategy(
    "wadd",
    "weighted additive",
    "You took all the cues into account and weighed them against each other.",
    choose=choose.BY_WEIGHTED_SUM,
    prior=0.2,
    colour="#e69f00",
    family="all cues",
    flexible=True,
)
FIXED_NUMBER = Strategy(
    "count",
    "fixed number of cues",
    "You opened about the same number of cues each time and weighed those.",
    stop={stop.AT_A_COUNT: 1.0, stop.AT_A_COUNT_OF_CELLS: 1.0},
    choose=_WEIGHING_CHOICES,
    prior=0.1,
    colour="#a96b59",
    is_model=False,
    flexible=True,
)
THRESHOLD = Strategy(
    "threshold",
    "evidence threshold",
    "You kept opening cues until one option was far enough ahead.",
    stop=stop.AT_A_LEAD,
    choose=_WEIGHING_CHOICES,
    prior=0.08,
    colour="#663300",
    is_model=False,
    flexible=True,
)
ELIMINATION = Strategy(  # Tversky (1972)
    "eba",
    "elimination by aspects",
    "You went cue by cue, and dropped the options that were not good enough.",
    stop=cutoffs.WHEN_ONE_IS_LEFT,
    choose=cutoffs.A_SURVIVOR,
    prior=0.08,
    colour="#cc1133",
    flexible=True,
    needs_cells=True,
    is_model=False,
    scan=scans.AMONG_THE_PASSING,
)
SATISFICING = Strategy(  # Simon (1955)
    "satisficing",
    "satisficing",
    "You went option by option, and took the first that was good enough in every way.",
    stop=cutoffs.WHEN_ONE_PASSES,
    choose=cutoffs.FIRST_TO_PASS,
    prior=0.06,
    colour="#88dd44",
    flexible=True,
    needs_cells=True,
    is_model=False,
    scan=scans.UNTIL_A_MISS,
)
GOOD_ENOUGH = Strategy(
    "good-enough",
    "one cue, good enough",
    "You went along the best cue, and took the first option that was good enough on it.",
    stop=cutoffs.WHEN_ONE_IS_GOOD,
    choose=cutoffs.FIRST_GOOD_ENOUGH,
    prior=0.06,
    colour="#99eecc",
    flexible=True,
    needs_cells=True,
    is_model=False,
)
NO_STOPPING_RULE = Strategy(
    "random-depth",
    "no stopping rule",
    "How long you searched did not seem to depend on what you found.",
    search.AT_RANDOM,
    stop.AT_RANDOM_DEPTH,
    _WEIGHING_CHOICES,
    prior=0.02,
    colour="#880066",
    needs_clicks=True,
    is_model=False,
)
GUESSING = Strategy(
    "guess",
    "guessing",
    "Your choices did not seem to depend on the cues.",
    search.AT_RANDOM,
    {
        stop.AT_ONCE: 5.0,
        stop.AT_FIRST_DIFFERENCE: 2,
        stop.NEVER: 1,
        stop.AT_A_COUNT: 1,
        stop.AT_RANDOM_DEPTH: 1,
    },
    {choose.BY_A_COIN: 9.0, choose.BY_POSITION: 1.0},
    colour="#222222",
)
# These two are here so that whoever follows them gets no label.
CONTRARIAN = Strategy(
    "contrarian",
    NONE_OF_THESE,
    stop={stop.AT_FIRST_DIFFERENCE: 2.0, stop.NEVER: 1.0, stop.AT_A_COUNT: 1.0},
    choose=choose.CONTRARY,
    prior=0.01,
    is_model=False,
)
LAST_CUE = Strategy(
    "last-cue",
    NONE_OF_THESE,
    choose={choose.BY_LAST_CUE: 1.0, choose.BY_WORST_CUE: 1.0},
    prior=0.01,
    is_model=False,
)

STRATEGIES = {each.name: each for each in list(globals().values()) if isinstance(each, Strategy)}


def is_user_strategy(strategy: Strategy) -> bool:
    """Whether it is a researcher's, and not built in."""
    return strategy not in STRATEGIES.values()


def verdict_words(user_strategies: Iterable[Strategy] = ()) -> dict[str, str]:
    """Every verdict, in the order of tables and legends, with what a participant may be told of it."""
    labelled = [
        each for each in strategies_by_name(user_strategies).values() if each.label not in VERDICT_WORDS
    ]
    return {each.label: each.words for each in labelled} | dict(VERDICT_WORDS)


def strategies_by_name(user_strategies: Iterable[Strategy]) -> dict[str, Strategy]:
    """Built-in strategies and a researcher's own, by name. A name that both have means their own."""
    named = {strategy.name: strategy for strategy in user_strategies}
    built_in = {f"{name} (built in)" if name in named else name: each for name, each in STRATEGIES.items()}
    return built_in | named
