"""What another program's names for boxes, options and cues stand for."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cuesearch_modeling.importing.option_names import BY_LETTER, OptionNames, OptionNaming
from cuesearch_shared.errors import did_you_mean, listed, quoted
from cuesearch_shared.loading.cue_tables.cue_table import read_cue_table
from cuesearch_shared.protocol.schema import OPTIONS
from cuesearch_shared.tables.cells import TableReader, TableRow, word_key
from cuesearch_shared.tables.table import column_key, read_table
from cuesearch_shared.warnings import warn


@dataclass(frozen=True, slots=True)
class Box:
    """A cell of the board or, without an option, a cue's whole row."""

    option: int | None
    cue: int


class BoardNames:
    """Looks up the names in the data. One that is not known is noted in the first row that has it.

    Attributes:
        boxes: each box of the table of boxes, by the `word_key` of its name. None if it shows no value.
        box_rows: its row in that table.
    """

    def __init__(self, cues: Path, boxes: Path | None, option_names: Sequence[str]) -> None:
        self.cues = read_cue_table(cues)
        self.cues.reader.raise_problems()
        self.option_names = OptionNames(option_names)
        self.boxes_path = boxes
        self.boxes: dict[str, Box | None] = {}
        self.box_rows: dict[str, TableRow] = {}
        self._cues = {column_key(each.cue.label): cue for cue, each in enumerate(self.cues.stated)}
        self._cues |= {key: cue for cue, key in enumerate(self.cues.keys)}
        self._reported: set[tuple[str, str]] = set()
        if boxes:
            self._read_boxes(boxes)
        self._options_with_boxes = {box.option for box in self.boxes.values() if box} - {None}

    def is_box(self, name: str) -> bool:
        """Whether this is a box that shows a value."""
        return self.boxes.get(word_key(name)) is not None

    def is_button(self, name: str) -> bool:
        """Whether a name among the boxes or cues is that of an option's button."""
        naming = self.option_names.choice_naming
        option = naming.get(name)
        if option is None or self.is_box(name):
            return False
        if naming is BY_LETTER and self._options_with_boxes:
            return option in self._options_with_boxes
        return self.boxes_path is not None or self.find_cue(name) is None

    def is_known(self, name: str) -> bool:
        """Whether this names a box, a button or, where there is no table of boxes, a cue."""
        is_listed = word_key(name) in self.boxes if self.boxes_path else self.find_cue(name) is not None
        return is_listed or self.is_button(name)

    def find_cue(self, name: str) -> int | None:
        """The cue with this name or label."""
        return self._cues.get(column_key(name))

    def read_option(self, row: TableRow, column: str, name: str, naming: OptionNaming) -> int | None:
        option = naming.get(name)
        if option is None and self._is_first_fault(column, name):
            row.add_problem(column, naming.unknown_name_message(name))
        return option

    def read_cue(self, row: TableRow, column: str, name: str) -> int | None:
        cue = self.find_cue(name)
        if cue is None and self._is_first_fault(column, name):
            advice = did_you_mean(column_key(name), self.cues.keys)
            row.add_problem(
                column, f"{quoted(name)} is no cue in {self.cues.reader.table.path.name}. {advice}"
            )
        return cue

    def read_box(self, row: TableRow, column: str, name: str) -> Box | None:
        """The box with this name. None also for what shows no value, such as a heading or a button."""
        if not self.is_known(name) and self._is_first_fault(column, name):
            file = self.boxes_path.name if self.boxes_path else "the table of boxes"
            advice = "Add it there: with its option and cue, or with neither if it shows no value"
            row.add_problem(column, f"{quoted(name)} is not in {file}. {advice}")
        return self.boxes.get(word_key(name))

    def _is_first_fault(self, column: str, name: str) -> bool:
        is_first = (column, name) not in self._reported
        self._reported.add((column, name))
        return is_first

    def _read_boxes(self, path: Path) -> None:
        cells = TableReader(read_table(path, ["box", "cue"]))
        cells.refuse_misspelt_columns(["option"])
        options = {row.value("option") for row in cells} - {""}
        naming = self.option_names.naming_for_lookup_table(options)
        for row in cells:
            name, option, cue = row.name("box"), row.value("option"), row.wording("cue")
            key = word_key(name)
            if name and key in self.boxes:
                row.add_problem("box", f"{quoted(name)} appears twice")
            self.boxes[key], self.box_rows[key] = None, row
            if options and bool(option) != bool(cue):
                row.add_problem(
                    "cue" if option else "option", "a box has both an option and a cue, or neither"
                )
            elif cue and (index := self.read_cue(row, "cue", cue)) is not None:
                self.boxes[key] = Box(
                    self.read_option(row, "option", option, naming) if option else None, index
                )
        cells.raise_problems()
        boxes = [box for box in self.boxes.values() if box]
        if not boxes:
            cells.add_problem("no box has a cue")
        elif options and len({box.option for box in boxes}) == 1:
            cells.add_problem(f"all boxes belong to one option, and a choice takes 2 to {len(OPTIONS)}")
        cells.raise_problems()
        with_box = {box.cue for box in boxes}
        if without := [each.cue.name for cue, each in enumerate(self.cues.stated) if cue not in with_box]:
            warn(f"These cues have no box in {path.name}, and count as never seen: {listed(without)}.")
