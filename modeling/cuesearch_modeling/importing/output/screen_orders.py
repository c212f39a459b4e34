"""Settling the order in which an imported trial's options and cues stood on the screen."""

import re
from collections import defaultdict
from collections.abc import Sequence

from cuesearch_modeling.importing.board_names import BoardNames
from cuesearch_modeling.importing.output.items import TrialItem
from cuesearch_modeling.importing.sources import SourceTrial, source_tables, trial_wide_cell_or_empty
from cuesearch_shared.errors import InputError, listed, quoted
from cuesearch_shared.protocol.schema import OPTIONS
from cuesearch_shared.warnings import warn


def read_option_orders(trials: Sequence[SourceTrial], board: BoardNames, column: str) -> None:
    """Set each trial's order of options from the `column`. One that cannot be read stays empty."""
    for reader in source_tables(trials):
        reader.require_columns([column])
        reader.raise_problems()
    for trial in trials:
        names = split_option_order(trial_wide_cell_or_empty(trial.rows, column).text)
        order = board.option_namings.parse_order(names)
        trial.option_order = order if sorted(order) == list(range(len(names))) else ()


def split_option_order(text: str) -> list[str]:
    """Return the names in a text such as B-A, BA or ['right', 'left']."""
    names = [name.strip(" '\"") for name in re.split(r"[-,;/|]", text.strip("[]"))]
    if len(names) == 1:
        return text.split() if " " in text else list(text)
    return names


def check_option_orders(trials: Sequence[SourceTrial], items: Sequence[TrialItem], column: str) -> None:
    """Check each trial's order of options against its item. `column` is where it was read from, if any."""
    for trial, item in zip(trials, items, strict=True):
        n_options = len(item.item.options)
        if column and len(trial.option_order) != n_options:
            cell = trial_wide_cell_or_empty(trial.rows, column)
            cell.add_problem(
                f"{quoted(cell.text)} does not name each of the {n_options} options once, as B-A does for two"
            )
            trial.option_order = ()
        last_option = max(trial.option_order, default=0)
        if last_option >= n_options:
            shown = f"{trial} showed the option {OPTIONS[last_option]}"
            raise InputError(trial.problem(f"{shown}, and there are values for {n_options} options"))
    if any(trial.has_moved_options for trial in trials):
        warn(
            "The options changed places between trials. In the new table, A is always the option that was "
            "shown first, so its choices can have other letters than yours. The column option_order has your "
            "letters: B-A means that your B is now A."
        )


def drop_varying_cue_orders(trials: Sequence[SourceTrial]) -> None:
    """Clear the order of cues of anyone for whom it changed, since a trials table has one for each person."""
    orders_by_person = defaultdict(set)
    for trial in trials:
        orders_by_person[trial.participant].add(trial.cue_order)
    for trial in trials:
        if len(orders_by_person[trial.participant]) > 1:
            trial.cue_order = ()
    ids = [person_id for person_id, orders in orders_by_person.items() if len(orders) > 1]
    if ids:
        warn(f"The cues changed places between the trials of {listed(ids)}, who have no screen_order.")
