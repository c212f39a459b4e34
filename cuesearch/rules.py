"""The parts of a strategy of your own. docs/python.md has an example."""

from cuesearch_shared.strategies.rules.choose import (
    BY_A_COIN,
    BY_BEST_CUE,
    BY_FIRST_CUE,
    BY_MAJORITY,
    BY_WEIGHTED_SUM,
)
from cuesearch_shared.strategies.rules.search import AT_RANDOM, BY_DISCRIMINATION, BY_SCREEN, BY_VALIDITY
from cuesearch_shared.strategies.rules.stop import AT_FIRST_DIFFERENCE, AT_ONCE, NEVER
from cuesearch_shared.strategies.strategy import Strategy

__all__ = [
    "AT_FIRST_DIFFERENCE",
    "AT_ONCE",
    "AT_RANDOM",
    "BY_A_COIN",
    "BY_BEST_CUE",
    "BY_DISCRIMINATION",
    "BY_FIRST_CUE",
    "BY_MAJORITY",
    "BY_SCREEN",
    "BY_VALIDITY",
    "BY_WEIGHTED_SUM",
    "NEVER",
    "Strategy",
]
