"""The built-in strategies, simplest first.

To add one:

1. Take its three rules from the ends of `rules/search.py`, `rules/stop.py` and `rules/choose.py`. Write a
   rule that is missing in that file; `rules/rule.py` shows how.

   >>> AT_TWO_VOTES = stop.StopRule("two votes", lambda states: (states.votes.max(axis=1) >= 2)[None] * 1.0)

2. Define a `Strategy` constant after the others, just above `STRATEGIES`, which collects them all.
   `Strategy` describes every argument.

   >>> CONFIRMING = Strategy(
   ...     "confirming",
   ...     label="two confirming cues",
   ...     words="You went on until two cues spoke for the same option.",
   ...     search=search.BY_VALIDITY,
   ...     stop=AT_TWO_VOTES,
   ...     choose=choose.BY_MAJORITY,
   ...     prior=0.05,
   ... )

   It is then a label in every classification, a simulated participant and a model, and no protocol's version
   changes. Add a few words on what its label means to report/prose/strategy_names.py, for the report.

3. In a scratch folder, since it saves a picture, run `cuesearch check` on german-cities, time-pressure and
   cue-costs. A test requires that they give no warning. If one says that choices cannot or barely separate
   the new strategy from another, set `needs_clicks=True` and `is_model=False`, as `ALL_CUES_ONE_REASON` does.
   The strategy is then told by its clicks alone, and `fit` and `check` leave it out. Different choice rules
   often agree: a weighted sum of two cues that are opened by validity follows the first.

   Then run `cuesearch recover german-cities --strategy NAME --strategy ttb`, and the same on time-pressure.
   A strategy that resembles another leaves more people undecided, or gives its users the other's label.

4. Fit the priors again with benchmarks/fit_priors.py, since the new strategy takes people from the others.

5. Run doc_scripts/write_reference.py, and write the frozen results again, as tests/api/test_frozen_results.py
   says. Then run tests/modeling/classify/test_labels.py and tests/modeling/planning/test_check.py.

A prior is a judgement of how common a strategy is, which the fitted priors replace where they have seen it.
The colours that are met most are from Okabe and Ito's set for colour-blind readers, and the others stay apart
from those.
"""

from collections.abc import Iterable

from cuesearch_shared.protocol.labels import NONE_OF_THESE
from cuesearch_shared.protocol.texts import VERDICT_WORDS
from cuesearch_shared.strategies.rules import choose, cutoffs, gambles, priority, scans, search, stop
from cuesearch_shared.strategies.rules.rule import Rule
from cuesearch_shared.strategies.strategy import Strategy, label_column_name

# Choice rules with their prior weights. Whoever opens more than they meant to may well weigh it, and a few
# cues can be combined in any way.
_ONE_REASON_CHOICES = {choose.BY_FIRST_CUE: 3.0, choose.BY_BEST_CUE: 1.0, choose.BY_WEIGHTED_SUM: 1.0}
_WEIGHING_CHOICES = {
    choose.BY_WEIGHTED_SUM: 3.0,
    choose.BY_MAJORITY: 0.5,
    choose.BY_EQUAL_WEIGHTS: 0.5,
    choose.BY_BEST_CUE: 1.0,
}
# The orders that depend on neither the screen nor the person, and so can be models of `fit`.
_ORDERS_FIXED_BY_THE_CUES = (search.BY_VALIDITY, search.BY_DISCRIMINATION, search.BY_BLEND)


def _one_reason_strategy(
    name: str, *, label: str, search_words: str, order: search.OrderRule, prior: float, colour: str
) -> Strategy:
    """Return the strategy that searches in this order, and lets the first cue that discriminates decide."""
    return Strategy(
        name,
        label=label,
        words=f"You {search_words}, and let the first difference decide.",
        search=order,
        stop=stop.AT_FIRST_DIFFERENCE,
        choose=_ONE_REASON_CHOICES,
        prior=prior,
        colour=colour,
        family="one reason",
        is_model=order in _ORDERS_FIXED_BY_THE_CUES,  # whether `fit` and `check` offer it as a model
        scan=scans.AMONG_THE_TIED,
        any_order=False,
    )


TAKE_THE_BEST = _one_reason_strategy(  # Gigerenzer & Goldstein (1996)
    "ttb",
    label="take-the-best",
    search_words="started with the most valid cue",
    order=search.BY_VALIDITY,
    prior=0.15,
    colour="#0072b2",
)
DISCRIMINATION_ORDER = _one_reason_strategy(
    "ttb-d",
    label="one reason, by discrimination",
    search_words="started with the cues that differ most often",
    order=search.BY_DISCRIMINATION,
    prior=0.04,
    colour="#cc79a7",
)
WEIGHTED_ORDER = _one_reason_strategy(  # van Ravenzwaaij, Moore, Lee & Newell (2014)
    "ttb-weighted",
    label="one reason, weighted order",
    search_words="picked cues by both validity and discrimination rate",
    order=search.BY_BLEND,
    prior=0.04,
    colour="#56b4e9",
)
SCREEN_ORDER = _one_reason_strategy(
    "ttb-screen",
    label="one reason, screen order",
    search_words="worked down from the top",
    order=search.BY_SCREEN,
    prior=0.04,
    colour="#117733",
)
PERSONAL_ORDER = _one_reason_strategy(
    "ttb-own",
    label="one reason, own order",
    search_words="kept to an order of your own",
    order=search.BY_HABIT,
    prior=0.11,
    colour="#332288",
)
RANDOM_ORDER = _one_reason_strategy(
    "ttb-random",
    label="one reason, random order",
    search_words="varied the order of the cues",
    order=search.AT_RANDOM,
    prior=0.02,
    colour="#b9ac70",
)
TALLYING = Strategy(  # Dawes (1979)
    "tally",
    label="tallying",
    words="You counted the cues in favour of each option and went with the majority.",
    choose={choose.BY_MAJORITY: 1.0, choose.BY_EQUAL_WEIGHTS: 1.0},
    prior=0.05,
    colour="#d55e00",
    family="all cues",
)
ALL_CUES_ONE_REASON = Strategy(
    "all-best",
    label="all cues, one reason",
    words="You looked at all the cues, and let the best one that differed decide.",
    choose={choose.BY_BEST_CUE: 3.0, choose.BY_FIRST_CUE: 1.0, choose.BY_OWN_BEST_CUE: 2.0},
    prior=0.03,
    colour="#eedd88",
    family="all cues",
    needs_clicks=True,
    is_model=False,
)
WEIGHTED_ADDITIVE = Strategy(
    "wadd",
    label="weighted additive",
    words="You took all the cues into account and weighed them against each other.",
    choose=choose.BY_WEIGHTED_SUM,
    prior=0.2,
    colour="#e69f00",
    family="all cues",
    flexible=True,
)
# The usual ways to weigh by validities, by their traits' names. Items may make one of them act as a simpler
# strategy while the others do not. `same_as` then lists it under this name, which is nobody's verdict.
USUAL_WEIGHTINGS = {
    name: f"{WEIGHTED_ADDITIVE.label} by {name}"
    for name in ("validities", "validities above chance", "log-odds")
}
FIXED_NUMBER = Strategy(
    "count",
    label="fixed number of cues",
    words="You opened about the same number of cues each time and weighed those.",
    stop={stop.AT_A_COUNT: 1.0, stop.AT_A_COUNT_OF_CELLS: 1.0},
    choose=_WEIGHING_CHOICES,
    prior=0.1,
    colour="#a96b59",
    is_model=False,
    flexible=True,
)
THRESHOLD = Strategy(
    "threshold",
    label="evidence threshold",
    words="You kept opening cues until one option was far enough ahead.",
    stop={stop.AT_A_LEAD: 1.0, stop.AT_A_FALLING_LEAD: 1.0},
    choose=_WEIGHING_CHOICES,
    prior=0.08,
    colour="#663300",
    is_model=False,
    flexible=True,
)
ELIMINATION = Strategy(  # Tversky (1972)
    "eba",
    label="elimination by aspects",
    words="You went cue by cue, and dropped the options that were not good enough.",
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
    label="satisficing",
    words="You went option by option, and took the first that was good enough in every way.",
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
    label="one cue, good enough",
    words="You went along the best cue, and took the first option that was good enough on it.",
    stop=cutoffs.WHEN_ONE_IS_GOOD,
    choose=cutoffs.FIRST_GOOD_ENOUGH,
    prior=0.06,
    colour="#99eecc",
    flexible=True,
    needs_cells=True,
    is_model=False,
    scan=scans.ALONG_A_CUE,
)
NO_STOPPING_RULE = Strategy(
    "random-depth",
    label="no stopping rule",
    words="How long you searched did not seem to depend on what you found.",
    search=search.AT_RANDOM,
    any_order=True,
    stop=stop.AT_RANDOM_DEPTH,
    choose=_WEIGHING_CHOICES,
    prior=0.02,
    colour="#880066",
    needs_clicks=True,
    is_model=False,
)
GUESSING = Strategy(
    "guess",
    label="guessing",
    words="We found no pattern in your choices. You may have guessed, or decided in a way that we do not "
    "look for.",
    search=search.AT_RANDOM,
    any_order=True,
    stop={  # any way of stopping, so that stopping alone cannot show that a choice depends on the cues
        stop.AT_ONCE: 5.0,
        stop.AT_FIRST_DIFFERENCE: 2,
        stop.NEVER: 1,
        stop.AT_A_COUNT: 1,
        stop.AT_RANDOM_DEPTH: 1,
        stop.AT_A_LEAD: 0.5,
        stop.AT_A_FALLING_LEAD: 0.5,
    },
    choose={choose.BY_A_COIN: 9.0, choose.BY_POSITION: 1.0},
    colour="#222222",
)


def _gamble_strategy(
    name: str,
    *,
    label: str,
    words: str,
    order: Rule,
    stops: dict[Rule, float],
    choice: Rule,
    prior: float,
    colour: str,
    scan: scans.Scan = scans.BY_CUE,
) -> Strategy:
    """Return a strategy for gambles. Its label does not depend on the order in which the cells are read."""
    return Strategy(
        name,
        label=label,
        words=words,
        search=order,
        any_order=True,
        stop=stops,
        choose=choice,
        prior=prior,
        colour=colour,
        family=label,
        scan=scan,
        needs_gambles=True,
    )


# Many people read a whole gamble whatever they go by, so each of these may also open everything.
# Where there are gambles, the four together are twice as likely as all the others.
MINIMAX = _gamble_strategy(
    "minimax",
    label="minimax",
    words="You chose the gamble whose worst outcome was best.",
    order=gambles.WORST_OUTCOMES_FIRST,
    stops={gambles.AT_THE_WORST_OUTCOMES: 2.0, stop.NEVER: 1.0},
    choice=gambles.BY_WORST_OUTCOME,
    prior=0.3,
    colour="#664444",
)
MAXIMAX = _gamble_strategy(
    "maximax",
    label="maximax",
    words="You chose the gamble whose best outcome was best.",
    order=gambles.BEST_OUTCOMES_FIRST,
    stops={gambles.AT_THE_BEST_OUTCOMES: 2.0, stop.NEVER: 1.0},
    choice=gambles.BY_BEST_OUTCOME,
    prior=0.3,
    colour="#88aa44",
)
PRIORITY_HEURISTIC = _gamble_strategy(  # Brandstätter, Gigerenzer & Hertwig (2006)
    "priority",
    label="priority heuristic",
    words="You compared the smallest outcomes, then their chances, then the largest outcomes, and let the "
    "first clear difference decide.",
    order=priority.REASON_BY_REASON,
    stops={priority.AT_THE_DECIDING_REASON: 2.0, stop.NEVER: 1.0},
    choice=priority.BY_THE_DECIDING_REASON,
    prior=0.3,
    colour="#aa66ee",
)
EXPECTED_VALUE = _gamble_strategy(
    "ev",
    label="expected value",
    words="You weighed what each outcome was worth to you by how likely it was.",
    order=search.BY_VALIDITY,
    stops={stop.NEVER: 3.0, gambles.WHEN_ALL_IS_KNOWN: 1.0},
    choice=gambles.BY_EXPECTED_UTILITY,
    prior=1.0,
    colour="#0000ee",
    scan=scans.BY_OPTION,
)
# These two absorb behaviour that no named strategy explains, so that it is not given a wrong label.
CONTRARIAN = Strategy(
    "contrarian",
    label=NONE_OF_THESE,
    stop={stop.AT_FIRST_DIFFERENCE: 2.0, stop.NEVER: 1.0, stop.AT_A_COUNT: 1.0},
    choose=choose.CONTRARY,
    prior=0.01,
    is_model=False,
)
LAST_CUE = Strategy(
    "last-cue",
    label=NONE_OF_THESE,
    choose={choose.BY_LAST_CUE: 1.0, choose.BY_WORST_CUE: 1.0},
    prior=0.01,
    is_model=False,
)

# Every strategy above by its name, in the order of their definitions.
STRATEGIES = {value.name: value for value in list(globals().values()) if isinstance(value, Strategy)}


def is_user_strategy(strategy: Strategy) -> bool:
    """Return whether a strategy is a researcher's, and not built in."""
    return strategy not in STRATEGIES.values()


def strategies_by_name(
    user_strategies: Iterable[Strategy], *, for_gambles: bool = True
) -> dict[str, Strategy]:
    """Return the built-in strategies and then a researcher's, by name.

    If a researcher's strategy has a built-in one's name, the built-in one is listed as "NAME (built in)".
    But it replaces a strategy for gambles that has its name or its label, so that a lab's own minimax stays
    what it is. Unless they are `for_gambles`, those that need gambles are left out.
    """
    by_user = {strategy.name: strategy for strategy in user_strategies}
    user_columns = {label_column_name(strategy.label) for strategy in by_user.values()}
    built_in = {}
    for name, strategy in STRATEGIES.items():
        if strategy.needs_gambles and (name in by_user or label_column_name(strategy.label) in user_columns):
            continue
        built_in[f"{name} (built in)" if name in by_user else name] = strategy
    strategies = built_in | by_user
    return {name: one for name, one in strategies.items() if for_gambles or not one.needs_gambles}


def verdict_words(user_strategies: Iterable[Strategy] = (), *, for_gambles: bool = True) -> dict[str, str]:
    """Return every verdict, in the order of tables and legends, with what a participant may be told of it."""
    strategies = strategies_by_name(user_strategies, for_gambles=for_gambles).values()
    words = {strategy.label: strategy.words for strategy in strategies if strategy.label not in VERDICT_WORDS}
    return words | dict(VERDICT_WORDS)
