"""Which column of a long table holds what, as the options of `import table` say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from cuesearch_shared.tables.cells import TableReader

_RESPONSE_TIME_UNITS = {"response_seconds": "s", "response_ms": "ms"}  # by a trials table's column


@dataclass(frozen=True, kw_only=True)
class LongTableColumns:
    """The columns of a long table, by their `column_key`. An empty name says that there is no such column.

    Attributes:
        trial: the columns that together tell a person's trials apart, such as a block and a trial in it.
        box: the name of what was opened, as in the table of boxes. Without it, `cue` and `option` say that.
        value: the text that the opened box showed.
        start, end, duration: the times of an opening.
        unit: "s" or "ms", for the times of openings.
        response_unit: the same for `response_time`. If empty, `unit` holds.
    """

    participant: str
    trial: tuple[str, ...]
    choice: str
    item: str
    box: str = ""
    option: str = ""
    cue: str = ""
    value: str = ""
    start: str = ""
    end: str = ""
    duration: str = ""
    response_time: str = ""
    unit: str = "s"
    response_unit: str = ""

    @property
    def opened(self) -> str:
        """The column that says what was opened. It is "" for data without clicks."""
        return self.box or self.cue

    @property
    def details(self) -> list[str]:
        """The columns that say more about each opening."""
        return [column for column in (self.option, self.value, self.start, self.end, self.duration) if column]

    @property
    def required(self) -> list[str]:
        """The columns that every file must have."""
        columns = [self.participant, *self.trial, self.choice, self.opened, *self.details, self.response_time]
        return [column for column in columns if column]

    @property
    def used(self) -> list[str]:
        """The columns that the trials table takes over. A column of blocks only tells trials apart."""
        block_columns = self.trial[:-1]
        return [column for column in (*self.required, "timed_out") if column not in block_columns]

    @property
    def coded(self) -> list[str]:
        """The columns to which a code for missing values applies if it is declared without a column."""
        times = [self.duration, self.response_time, *_RESPONSE_TIME_UNITS]
        return [self.opened, self.option or "option", *times]

    @property
    def has_choice_among_clicks(self) -> bool:
        """Whether the choice is a click on a button, in the same column as the openings."""
        return self.choice in (self.opened, self.option)

    def with_output_names(self, names: frozenset[str]) -> frozenset[str]:
        """Return the `names` of some columns, plus the trials table's names for those that hold times."""
        output_names = {self.response_time: "response_seconds", self.duration or self.end: "searched_seconds"}
        return names | {output_names[name] for name in names if name in output_names}

    def with_defaults(self, readers: Sequence[TableReader]) -> "LongTableColumns":
        """Return these columns, with the option's and the response time's filled in if they were not named.

        That happens only where a table has a column of the usual name, such as `option` or `response_ms`.
        """
        present = {column for reader in readers for column in reader.table.columns}
        columns = self
        if self.cue and not self.option and "option" in present:
            columns = replace(columns, option="option")
        for name, unit in _RESPONSE_TIME_UNITS.items():
            if not columns.response_time and name in present:
                columns = replace(columns, response_time=name, response_unit=self.response_unit or unit)
        return columns
