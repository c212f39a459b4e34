"""What another program's names for boxes, options and cues stand for."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cuesearch_shared.cells import Cells, Row, word_key
from cuesearch_shared.cue_table import read_cue_table
from cuesearch_shared.errors import CuesearchError, did_you_mean, quoted
from cuesearch_shared.protocol import OPTIONS
from cuesearch_shared.table import column_key, read_table

_LETTERS = {letter.casefold(): option for option, letter in enumerate(OPTIONS)}


@dataclass(frozen=True)
class Box:
    """A cell of the board or, without an option, a cue's whole row."""

    option: int | None
    cue: int


class Layout:
    """Each of `option_names` lists the options' names from A on, joined by commas.

    A name that is not known is noted in its table, where it first comes, and gives None.
    """

    def __init__(self, cues: Path, boxes: Path | None, option_names: Sequence[str]) -> None:
        self.cues = read_cue_table(cues)
        self.cues.cells.raise_problems()
        self.boxes_path = boxes
        self._options = _named_options(option_names)
        self._cues = {column_key(each.cue.label): cue for cue, each in enumerate(self.cues.stated)}
        self._cues |= {key: cue for cue, key in enumerate(self.cues.keys)}
        self._noted: set[tuple[str, str]] = set()
        self.boxes = self._read_boxes(boxes) if boxes else {}

    def is_option(self, name: str) -> bool:
        return word_key(name) in self._options or word_key(name) in _LETTERS

    def is_box(self, name: str) -> bool:
        return self.boxes.get(word_key(name)) is not None

    def option(self, row: Row, column: str, name: str) -> int | None:
        if not self.is_option(name):
            advice = "Say what the options are called, from A on, as in --options left,right"
            self._note(row, column, name, f"is no option. {advice}")
        return self._options.get(word_key(name), _LETTERS.get(word_key(name)))

    def cue(self, row: Row, column: str, name: str) -> int | None:
        if column_key(name) not in self._cues:
            advice = did_you_mean(column_key(name), self.cues.keys)
            self._note(row, column, name, f"is no cue in {self.cues.cells.table.path.name}. {advice}")
        return self._cues.get(column_key(name))

    def box(self, row: Row, column: str, name: str) -> Box | None:
        """None too for what is not on the board, such as a heading or an option's button."""
        if word_key(name) not in self.boxes and not self.is_option(name):
            file = self.boxes_path.name if self.boxes_path else "the table of boxes"
            advice = "Add it there: with its option and cue, or with neither if it shows no value"
            self._note(row, column, name, f"is not in {file}. {advice}")
        return self.boxes.get(word_key(name))

    def _note(self, row: Row, column: str, name: str, fault: str) -> None:
        if (column, name) not in self._noted:
            self._noted.add((column, name))
            row.note(column, f"{quoted(name)} {fault}")

    def _read_boxes(self, path: Path) -> dict[str, Box | None]:
        cells = Cells(read_table(path, ["box", "cue"]))
        cells.refuse_misspelt(["option"])
        boxes: dict[str, Box | None] = {}
        by_cell = any(row.value("option") for row in cells)
        for row in cells:
            name, option, cue = row.name("box"), row.value("option"), row.wording("cue")
            if name and word_key(name) in boxes:
                row.note("box", f"{quoted(name)} appears twice")
            boxes[word_key(name)] = None
            if by_cell and bool(option) != bool(cue):
                row.note("cue" if option else "option", "a box has both an option and a cue, or neither")
            elif cue and (index := self.cue(row, "cue", cue)) is not None:
                place = _LETTERS.get(word_key(option))
                if option and place is None:
                    place = self.option(row, "option", option)
                boxes[word_key(name)] = Box(place, index)
        cells.raise_problems()
        options = {box.option for box in boxes.values() if box}
        if not options:
            cells.note("no box has a cue")
        elif by_cell and len(options) == 1:
            cells.note(f"all boxes belong to one option, and a choice takes 2 to {len(OPTIONS)}")
        cells.raise_problems()
        return boxes


def _named_options(lists: Sequence[str]) -> dict[str, int]:
    options: dict[str, int] = {}
    for typed in lists:
        names = [name.strip() for name in typed.split(",")]
        if not 2 <= len(names) <= len(OPTIONS) or not all(names):
            raise CuesearchError(
                f"--options takes 2 to {len(OPTIONS)} names joined by commas, such as left,right, "
                f"and not {quoted(typed)}."
            )
        for option, name in enumerate(names):
            if options.setdefault(word_key(name), option) != option:
                raise CuesearchError(f"--options gives the name {quoted(name)} to two options.")
    return options
