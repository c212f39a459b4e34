"""Items as the table that a protocol reads."""

from collections.abc import Sequence

import pandas as pd

from cuesearch_modeling.tidy import exactly
from cuesearch_shared.protocol import Item
from cuesearch_shared.table import column_key


def items_frame(cue_names: Sequence[str], items: Sequence[Item]) -> pd.DataFrame:
    frame = pd.DataFrame({"item": [item.name for item in items]})
    if any(item.names for item in items):
        frame["name_a"], frame["name_b"] = ([item.name_of(place) for item in items] for place in (0, 1))
    if any(item.correct for item in items):
        frame["correct"] = [item.correct for item in items]
    return frame.join(value_columns(cue_names, items))


def value_columns(cue_names: Sequence[str], items: Sequence[Item]) -> pd.DataFrame:
    """The columns `a_<cue>` and `b_<cue>`."""
    columns = [f"{side}_{column_key(name)}" for side in "ab" for name in cue_names]
    return pd.DataFrame([list(map(exactly, item.a + item.b)) for item in items], columns=columns)
