"""What another program's names for boxes, options and cues stand for."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cuesearch_modeling.importing.option_names import BY_LETTER, OptionNaming, OptionNamings
from cuesearch_shared.errors import did_you_mean, listed, quoted
from cuesearch_shared.loading.cue_tables.cue_table import read_cue_table
from cuesearch_shared.protocol.schema import OPTIONS
from cuesearch_shared.tables.cells import TableReader, TableRow, word_key
from cuesearch_shared.tables.table import column_key, read_table
from cuesearch_shared.warnings import warn


@dataclass(frozen=True, slots=True)
class Box:
    """What can be opened, by indexes: a cell of the board or, without an option, a cue's whole row."""

    option: int | None
    cue: int


class BoardNames:
    """Looks up the data's names for boxes, options and cues in the tables and options that the user gave.

    The `read_` methods add a problem for a name that is not known, in the first row that has it.

    Attributes:
        cue_names: each cue's name, by its index.
        boxes: each box of the table of boxes, by the `word_key` of its name. None if it shows no value.
        box_rows: each box's row in that table, by the same key.
    """

    def __init__(self, cues_path: Path, boxes_path: Path | None, option_names: Sequence[str]) -> None:
        self.cue_table = read_cue_table(cues_path)
        self.cue_table.reader.raise_problems()
        self.cue_names = [stated.cue.name for stated in self.cue_table.stated]
        self.option_namings = OptionNamings(option_names)
        self.boxes: dict[str, Box | None] = {}
        self.box_rows: dict[str, TableRow] = {}
        self._boxes_path = boxes_path
        by_label = {column_key(stated.cue.label): cue for cue, stated in enumerate(self.cue_table.stated)}
        self._cue_indexes = by_label | {key: cue for cue, key in enumerate(self.cue_table.keys)}
        self._reported: set[tuple[str, str]] = set()  # the unknown names so far, each with its column
        if boxes_path:
            self._read_boxes(boxes_path)
        self._options_with_boxes = {box.option for box in self.boxes.values() if box} - {None}

    def is_box(self, name: str) -> bool:
        """Return whether this names a box that shows a value."""
        return self.boxes.get(word_key(name)) is not None

    def is_button(self, name: str) -> bool:
        """Return whether a name among the boxes or cues is that of an option's button."""
        naming = self.option_namings.for_choices
        option = naming.get(name)
        if option is None or self.is_box(name):
            return False
        if naming is BY_LETTER and self._options_with_boxes:  # a letter counts only if its option has boxes
            return option in self._options_with_boxes
        # Without a table of boxes the data name cues, and a cue goes before an option of the same name.
        return self._boxes_path is not None or self.find_cue(name) is None

    def is_known(self, name: str) -> bool:
        """Return whether this names a box, a button or, where there is no table of boxes, a cue."""
        is_listed = word_key(name) in self.boxes if self._boxes_path else self.find_cue(name) is not None
        return is_listed or self.is_button(name)

    def find_cue(self, name: str) -> int | None:
        """Return the index of the cue with this name or label, if there is one."""
        return self._cue_indexes.get(column_key(name))

    def read_option(self, row: TableRow, column: str, name: str, naming: OptionNaming) -> int | None:
        """Return the index of the option with this name. An unknown name gives None, and adds a problem."""
        option = naming.get(name)
        if option is None and self._is_first_report(column, name):
            row.add_problem(column, naming.unknown_name_message(name))
        return option

    def read_cue(self, row: TableRow, column: str, name: str) -> int | None:
        """Return the index of the cue with this name. An unknown name gives None, and adds a problem."""
        cue = self.find_cue(name)
        if cue is None and self._is_first_report(column, name):
            file_name = self.cue_table.reader.table.path.name
            advice = did_you_mean(column_key(name), self.cue_table.keys)
            row.add_problem(column, f"{quoted(name)} is no cue in {file_name}. {advice}")
        return cue

    def read_box(self, row: TableRow, column: str, name: str) -> Box | None:
        """Return the box with this name, or None for what shows no value, such as a heading or a button.

        An unknown name gives None too, and adds a problem.
        """
        if not self.is_known(name) and self._is_first_report(column, name):
            file_name = self._boxes_path.name if self._boxes_path else "the table of boxes"
            advice = "Add it there: with its option and cue, or with neither if it shows no value"
            row.add_problem(column, f"{quoted(name)} is not in {file_name}. {advice}")
        return self.boxes.get(word_key(name))

    def _is_first_report(self, column: str, name: str) -> bool:
        """Return whether an unknown name has yet to be reported, and count it as reported from here on."""
        is_first = (column, name) not in self._reported
        self._reported.add((column, name))
        return is_first

    def _read_boxes(self, path: Path) -> None:
        """Fill `boxes` and `box_rows` from the table of boxes. If it names no options, each box is a row."""
        reader = TableReader(read_table(path, ["box", "cue"]))
        reader.refuse_misspelt_columns(["option"])
        option_names = {row.value("option") for row in reader} - {""}
        naming = self.option_namings.for_lookup_table(option_names)
        for row in reader:
            name = row.name("box")
            key = word_key(name)
            if name and key in self.boxes:
                row.add_problem("box", f"{quoted(name)} appears twice")
            self.boxes[key] = self._read_box_row(row, naming, has_options=bool(option_names))
            self.box_rows[key] = row
        reader.raise_problems()
        boxes = [box for box in self.boxes.values() if box]
        if not boxes:
            reader.add_problem("no box has a cue")
        elif option_names and len({box.option for box in boxes}) == 1:
            reader.add_problem(f"all boxes belong to one option, and a choice takes 2 to {len(OPTIONS)}")
        reader.raise_problems()
        cues_with_box = {box.cue for box in boxes}
        without_box = [name for cue, name in enumerate(self.cue_names) if cue not in cues_with_box]
        if without_box:
            warn(f"These cues have no box in {path.name}, and count as never seen: {listed(without_box)}.")

    def _read_box_row(self, row: TableRow, naming: OptionNaming, *, has_options: bool) -> Box | None:
        """Return the box in a row of the table of boxes, or None if it shows no value or is faulty."""
        option_name, cue_name = row.value("option"), row.wording("cue")
        if has_options and bool(option_name) != bool(cue_name):
            empty_column = "cue" if option_name else "option"
            row.add_problem(empty_column, "a box has both an option and a cue, or neither")
            return None
        cue = self.read_cue(row, "cue", cue_name) if cue_name else None
        if cue is None:
            return None
        option = self.read_option(row, "option", option_name, naming) if option_name else None
        return Box(option, cue)
