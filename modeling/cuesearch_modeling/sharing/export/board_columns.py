"""An item as the columns of an exported table."""

from collections.abc import Sequence

from cuesearch_modeling.csv_output import exact_decimal
from cuesearch_modeling.data.participant import Task
from cuesearch_shared.loading.cue_tables.item_columns import LETTERS
from cuesearch_shared.protocol.schema import Cue, Item
from cuesearch_shared.tables.table import column_key


def cue_value_as_typed(cue: Cue, value: float) -> object:
    return cue.levels[int(value)] if cue.levels else exact_decimal(value)


class ItemColumns:
    """Every cue gets the columns of the widest task, so that the table reads back whatever the mix."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        items = [item for task in tasks for item in task.items]
        self._letters = LETTERS[: max((task.n_options for task in tasks), default=0)]
        self._starts = list(self._letters)
        if any(item.weights for item in items):
            self._starts.append("weight")
        if any(item.costs for item in items):
            self._starts.append("cost")
        self._keys = {name: column_key(name) for task in tasks for name in task.cues.names}

    def names(self, item: Item) -> dict[str, object]:
        named = dict(zip(self._letters, item.names, strict=False))
        return {f"name_{letter}": named.get(letter, "") for letter in self._letters}

    def values(self, task: Task, item: Item) -> dict[str, object]:
        cues = task.cues.definitions
        typed = {
            letter: list(map(cue_value_as_typed, cues, option))
            for letter, option in zip(LETTERS, item.options, strict=False)
        }
        for start, numbers in (("weight", item.weights), ("cost", item.costs)):
            if numbers:
                typed[start] = list(map(exact_decimal, numbers))
        return {
            f"{start}_{self._keys[cue.name]}": typed[start][index] if start in typed else None
            for start in self._starts
            for index, cue in enumerate(cues)
        }
