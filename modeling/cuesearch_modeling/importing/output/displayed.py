"""Cue values from the text that opened boxes displayed, such as "<b>850 euro</b>"."""

import html
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from cuesearch_modeling.importing.board_names import BoardNames, Box
from cuesearch_modeling.importing.sources import SourceTrial, TableCell
from cuesearch_shared import limits
from cuesearch_shared.errors import InputError, quoted
from cuesearch_shared.loading.cue_tables.item_columns import LETTERS
from cuesearch_shared.protocol.schema import OPTIONS

_HTML_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_NUMBER = re.compile(r"([-−+]?(?:[0-9]+(?:[.,'’][0-9]+)*|(?<!\w)[.,][0-9]+))")
_ENDS_IN_DASH = re.compile(r"[-−–]\W*$")


def displayed_values(
    trials: Sequence[SourceTrial], item_names: Sequence[str], board: BoardNames
) -> list[dict[str, TableCell]]:
    """Return all of each trial's values, by columns such as a_price.

    A box that stayed closed has its text from another trial of the same item, unless that item's texts vary.
    """
    cells_by_item: dict[str, dict[Box, TableCell]] = defaultdict(dict)
    varying_items = {""}  # trials that name no item have nothing in common
    for trial, item in zip(trials, item_names, strict=True):
        for box, cell in trial.displayed.items():
            if cells_by_item[item].setdefault(box, cell).text != cell.text:
                varying_items.add(item)
    values = _values_by_cue_and_text(trials)
    known_boxes = [*filter(None, board.boxes.values()), *(box for trial in trials for box in trial.displayed)]
    last_option = max(box.option or 0 for box in known_boxes)
    n_options = max(limits.MIN_OPTIONS, last_option + 1)
    cells_by_trial = []
    for trial, item in zip(trials, item_names, strict=True):
        displayed = trial.displayed if item in varying_items else cells_by_item[item]
        cells = {}
        for option in range(n_options):
            for cue, key in enumerate(board.cue_table.keys):
                if Box(option, cue) not in displayed:
                    raise _unopened_error(trial, f"{OPTIONS[option]}:{board.cue_names[cue]}")
                cell = displayed[Box(option, cue)]
                cells[f"{LETTERS[option]}_{key}"] = replace(cell, text=values[cue][cell.text])
        cells_by_trial.append(cells)
    return cells_by_trial


def opened_values(trials: Sequence[SourceTrial], board: BoardNames) -> list[dict[str, TableCell]]:
    """Return the values of only the cells that each trial opened, by columns such as a_price."""
    values = _values_by_cue_and_text(trials)
    keys = board.cue_table.keys
    return [
        {
            f"{LETTERS[box.option]}_{keys[box.cue]}": replace(cell, text=values[box.cue][cell.text])
            for box, cell in trial.displayed.items()
            if box.option is not None
        }
        for trial in trials
    ]


def _values_by_cue_and_text(trials: Sequence[SourceTrial]) -> dict[int, dict[str, str]]:
    texts_by_cue: dict[int, set[str]] = defaultdict(set)
    for trial in trials:
        for box, cell in trial.displayed.items():
            texts_by_cue[box.cue].add(cell.text)
    return {cue: _extract_values(texts) for cue, texts in texts_by_cue.items()}


def _unopened_error(trial: SourceTrial, box_name: str) -> InputError:
    message = (
        f"{quoted(box_name)} stayed closed in {trial}, so its value is not known. List each item's values in "
        "a table for --items, and name the column that tells the items apart with --item"
    )
    return InputError(trial.problem(message))


def _extract_values(texts: Collection[str]) -> dict[str, str]:
    """Return the value in each of one cue's texts: its number, or else all its words without HTML.

    Numbers are taken out only if the texts differ in nothing else, since 2 km is not less than 500 m.
    """
    plain = {text: _without_html(text) for text in texts}
    if any(map(_HTML_TAG.search, plain.values())):  # a tag is left, as of a picture
        return plain
    # Each text is split into words and numbers in turn, so the numbers have the odd indexes.
    parts = {text: _NUMBER.split(words) for text, words in plain.items()}
    if len(set(map(len, parts.values()))) > 1:
        return plain
    # The number to take out is the one part in which the texts differ.
    variants_by_index = [set(part) for part in zip(*parts.values(), strict=True)]
    candidate_indexes = [index for index, variant in enumerate(variants_by_index) if len(variant) > 1]
    if not candidate_indexes:  # all texts are the same, so each number is a candidate
        candidate_indexes = list(range(1, len(variants_by_index), 2))
    is_one_number = len(candidate_indexes) == 1 and candidate_indexes[0] % 2 == 1
    if not is_one_number:
        return plain
    number_index = candidate_indexes[0]
    (words_before,) = variants_by_index[number_index - 1]
    if _ENDS_IN_DASH.search(words_before):  # which may be a minus sign, as in -$5
        return plain
    return {text: text_parts[number_index] for text, text_parts in parts.items()}


def _without_html(text: str) -> str:
    """Return a text without its tags, or as it is if it has nothing else, such as a picture."""
    return " ".join(html.unescape(_HTML_TAG.sub(" ", text)).split()) or text
