"""Cue values from the text that opened boxes displayed, such as "<b>850 euro</b>"."""

import html
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from cuesearch_modeling.importing.layout import BoardNames, Box
from cuesearch_modeling.importing.sources import SourceTrial, TableCell
from cuesearch_shared.errors import InputError, Problem, quoted
from cuesearch_shared.loading.cue_tables.item_columns import LETTERS
from cuesearch_shared.protocol.schema import OPTIONS

_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_NUMBER = re.compile(r"([-−+]?(?:[0-9]+(?:[.,'’][0-9]+)*|(?<!\w)[.,][0-9]+))")


def displayed_values(
    trials: Sequence[SourceTrial], items: Sequence[str], layout: BoardNames
) -> list[dict[str, TableCell]]:
    """Each trial's values by column. A box that stayed closed has its text from the same item elsewhere."""
    seen: dict[str, dict[Box, TableCell]] = defaultdict(dict)
    varying = {""}  # trials that name no item have nothing in common
    for trial, item in zip(trials, items, strict=True):
        for box, cell in trial.displayed.items():
            if seen[item].setdefault(box, cell).text != cell.text:
                varying.add(item)
    plain = _values_by_cue_and_text(trials)
    known = [*filter(None, layout.boxes.values()), *(box for trial in trials for box in trial.displayed)]
    options = max(2, *((box.option or 0) + 1 for box in known))
    values = []
    for trial, item in zip(trials, items, strict=True):
        cells, own = trial.displayed if item in varying else seen[item], {}
        for option in range(options):
            for cue, key in enumerate(layout.cues.keys):
                if Box(option, cue) not in cells:
                    raise _unopened_error(trial, f"{OPTIONS[option]}:{layout.cues.stated[cue].cue.name}")
                cell = cells[Box(option, cue)]
                own[f"{LETTERS[option]}_{key}"] = replace(cell, text=plain[cue][cell.text])
        values.append(own)
    return values


def opened_values(trials: Sequence[SourceTrial], layout: BoardNames) -> list[dict[str, TableCell]]:
    """The same, of only the cells that each trial opened."""
    plain, keys = _values_by_cue_and_text(trials), layout.cues.keys
    return [
        {
            f"{LETTERS[box.option]}_{keys[box.cue]}": replace(cell, text=plain[box.cue][cell.text])
            for box, cell in trial.displayed.items()
            if box.option is not None
        }
        for trial in trials
    ]


def _values_by_cue_and_text(trials: Sequence[SourceTrial]) -> dict[int, dict[str, str]]:
    texts: dict[int, set[str]] = defaultdict(set)
    for trial in trials:
        for box, cell in trial.displayed.items():
            texts[box.cue].add(cell.text)
    return {cue: _extract_values(own) for cue, own in texts.items()}


def _unopened_error(trial: SourceTrial, cell: str) -> InputError:
    message = (
        f"{quoted(cell)} stayed closed in {trial}, so its value is not known. List each item's values in a "
        "table for --items, and name the column that tells the items apart with --item"
    )
    return InputError(Problem(trial.rows[0].reader.table.path, message, trial.rows[0].number))


def _extract_values(texts: Collection[str]) -> dict[str, str]:
    """The number in each of one cue's texts, if they differ in nothing else: 2 km is not less than 500 m."""
    plain = {text: " ".join(html.unescape(_TAG.sub(" ", text)).split()) or text for text in texts}
    parts = {text: _NUMBER.split(words) for text, words in plain.items()}
    if len({len(each) for each in parts.values()}) > 1 or any(map(_TAG.search, plain.values())):
        return plain
    columns = list(zip(*parts.values(), strict=True))
    varying = [place for place, column in enumerate(columns) if len(set(column)) > 1]
    varying = varying or list(range(1, len(columns), 2))
    if len(varying) != 1 or varying[0] % 2 == 0 or re.search(r"[-−–]\W*$", columns[varying[0] - 1][0]):
        return plain
    return {text: each[varying[0]] for text, each in parts.items()}
