"""What is worked out from a task's items. People who were shown the same share it."""

from dataclasses import replace
from functools import cached_property, lru_cache

from cuesearch_shared.protocol.schema import Item
from cuesearch_shared.strategies.board_states import View
from cuesearch_shared.strategies.cue_arrays import Cues
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.strategies.unobserved_search import run_on

type Predictions = tuple[tuple[float, ...], ...]  # for each item, each option's probability


class Boards:
    """`whole` has the items with every row open."""

    def __init__(
        self, cues: Cues, items: tuple[Item, ...], rows: tuple[int, ...] | None, places_matter: bool
    ) -> None:
        whole = View.of(cues, items, rows)
        self.whole = replace(whole, scene=replace(whole.scene, places_matter=places_matter))
        self._places = {(item.options, item.weights, item.costs): at for at, item in enumerate(items)}
        self._predictions: dict[Strategy, Predictions] = {}

    @cached_property
    def in_cells(self) -> View:
        return self.whole.in_cells()

    def place_of(self, item: Item) -> int:
        return self._places[item.options, item.weights, item.costs]

    def predictions(self, strategy: Strategy) -> Predictions:
        if strategy not in self._predictions:
            plain = run_on(self.whole, strategy).plain.round(12)
            self._predictions[strategy] = tuple(map(tuple, plain.tolist()))
        return self._predictions[strategy]


boards_of = lru_cache(maxsize=2)(Boards)
