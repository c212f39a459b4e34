"""What another program calls the options: letters, or the names that were given with `--options`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from cuesearch_shared.errors import CuesearchError, listed, quoted
from cuesearch_shared.protocol.schema import OPTIONS
from cuesearch_shared.tables.cells import word_key


@dataclass(frozen=True)
class OptionNaming:
    """The names that one column has for the options. `options` has each name's index, by its `word_key`."""

    options: Mapping[str, int]

    def get(self, name: str) -> int | None:
        return self.options.get(word_key(name))

    def has(self, name: str) -> bool:
        return word_key(name) in self.options

    def unknown_name_message(self, name: str) -> str:
        """Why a name that is not among these is refused, and what to change."""
        if self is BY_LETTER:
            advice = "Say what the options are called, from A on, as in --options left,right"
        else:
            advice = (
                f"--options names {listed(self.options)}. If this is another name for one of them, give "
                "--options again with those names. If it stands for no answer, declare it with --missing"
            )
        return f"{quoted(name)} is no option. {advice}"


BY_LETTER = OptionNaming({letter.casefold(): option for option, letter in enumerate(OPTIONS)})


class OptionNames:
    """Decides which naming a column uses. Each of `lists` has names from A on, joined by commas.

    No column mixes letters with given names: among the keys f and j, the key a is a slip and not option A.
    """

    def __init__(self, lists: Sequence[str]) -> None:
        self.choice_naming = OptionNaming(_parse_name_lists(lists)) if lists else BY_LETTER

    def has(self, name: str) -> bool:
        """Whether some column could call an option this."""
        return self.choice_naming.has(name) or BY_LETTER.has(name)

    def naming_for_data(self, names: Iterable[str]) -> OptionNaming:
        """The naming of a column of the data with these names: the given one, unless only letters fit."""
        keys = set(map(word_key, names))
        return (
            self.choice_naming
            if keys <= self.choice_naming.options.keys()
            else self.naming_for_lookup_table(keys)
        )

    def naming_for_lookup_table(self, names: Iterable[str]) -> OptionNaming:
        """The same for the tables of boxes and items, where letters go first."""
        return BY_LETTER if set(map(word_key, names)) <= BY_LETTER.options.keys() else self.choice_naming


def _parse_name_lists(lists: Sequence[str]) -> dict[str, int]:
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
