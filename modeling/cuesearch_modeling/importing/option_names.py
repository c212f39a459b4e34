"""What another program calls the options: letters, or the names that were given with `--options`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from cuesearch_shared.errors import CuesearchError, listed, quoted
from cuesearch_shared.protocol.schema import OPTIONS
from cuesearch_shared.tables.cells import word_key


@dataclass(frozen=True)
class OptionNaming:
    """The names that one column has for the options. `indexes` has each name's option, by its `word_key`."""

    indexes: Mapping[str, int]

    def get(self, name: str) -> int | None:
        return self.indexes.get(word_key(name))

    def has(self, name: str) -> bool:
        return word_key(name) in self.indexes

    def unknown_name_message(self, name: str) -> str:
        """Return why a name that is not among these is refused, and what to change."""
        if self is BY_LETTER:
            advice = "Say what the options are called, from A on, as in --options left,right"
        else:
            advice = (
                f"--options names {listed(self.indexes)}. If this is another name for one of them, give "
                "--options again with those names. If it stands for no answer, declare it with --missing. "
                "If the row is no trial, select the trials with --only"
            )
        return f"{quoted(name)} is no option. {advice}"


BY_LETTER = OptionNaming({letter.casefold(): option for option, letter in enumerate(OPTIONS)})


class OptionNamings:
    """Decides whether a column calls the options by letters or by the names of `--options`.

    No column mixes the two: among the keys f and j, the key a is a slip and not option A.

    Attributes:
        for_choices: the naming of the choices, which is by the given names if there are any.
    """

    def __init__(self, name_lists: Sequence[str]) -> None:
        """Each of the `name_lists` has the options' names from A on, joined by commas."""
        self.for_choices = OptionNaming(_parse_name_lists(name_lists)) if name_lists else BY_LETTER

    def has(self, name: str) -> bool:
        """Return whether some column could call an option this."""
        return self.for_choices.has(name) or BY_LETTER.has(name)

    def for_data(self, names: Iterable[str]) -> OptionNaming:
        """Return the naming of a data column with these names: the given one, unless only letters fit."""
        distinct_names = set(names)
        if all(map(self.for_choices.has, distinct_names)):
            return self.for_choices
        return self.for_lookup_table(distinct_names)

    def for_lookup_table(self, names: Iterable[str]) -> OptionNaming:
        """Return the naming of a column in the table of boxes or of items: letters, if all names are."""
        return BY_LETTER if all(map(BY_LETTER.has, set(names))) else self.for_choices

    def parse_order(self, names: Sequence[str]) -> tuple[int, ...]:
        """Return the options that these names from the data stand for, without any name that is unknown."""
        naming = self.for_data(names)
        return tuple(option for option in map(naming.get, names) if option is not None)


def _parse_name_lists(name_lists: Sequence[str]) -> dict[str, int]:
    indexes: dict[str, int] = {}
    for typed in name_lists:
        names = [name.strip() for name in typed.split(",")]
        if not 2 <= len(names) <= len(OPTIONS) or not all(names):
            raise CuesearchError(
                f"--options takes 2 to {len(OPTIONS)} names joined by commas, such as left,right, "
                f"and not {quoted(typed)}."
            )
        for option, name in enumerate(names):
            if indexes.setdefault(word_key(name), option) != option:
                raise CuesearchError(f"--options gives the name {quoted(name)} to two options.")
    return indexes
