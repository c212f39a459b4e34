"""What is worked out from a task's items. People who were shown the same share it."""

from dataclasses import replace
from functools import cached_property, lru_cache

from cuesearch_shared.protocol.schema import Item
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.cue_arrays import CueArrays
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.strategies.unobserved_search import predict_choices

type ItemPredictions = tuple[tuple[float, ...], ...]  # for each item, each option's probability


class ItemBoards:
    """`whole` has the items with every row open."""

    def __init__(
        self, cues: CueArrays, items: tuple[Item, ...], rows: tuple[int, ...] | None, places_matter: bool
    ) -> None:
        whole = BoardStates.from_items(cues, items, rows)
        self.all_open = replace(whole, task_info=replace(whole.task_info, positions_matter=places_matter))
        self._indexes = {(item.options, item.weights, item.costs): at for at, item in enumerate(items)}
        self._predictions: dict[Strategy, ItemPredictions] = {}

    @cached_property
    def as_cells(self) -> BoardStates:
        return self.all_open.as_cell_boards()

    def item_index(self, item: Item) -> int:
        return self._indexes[item.options, item.weights, item.costs]

    def predictions(self, strategy: Strategy) -> ItemPredictions:
        if strategy not in self._predictions:
            plain = predict_choices(self.all_open, strategy).default_choices.round(12)
            self._predictions[strategy] = tuple(map(tuple, plain.tolist()))
        return self._predictions[strategy]


shared_boards = lru_cache(maxsize=2)(ItemBoards)
