"""A TOML file of settings, read so that every fault is reported at once, with its line and key."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from pathlib import Path
from typing import Any, get_origin

import msgspec

from cuesearch_shared import limits
from cuesearch_shared.errors import InputError, Problem, did_you_mean, quoted
from cuesearch_shared.files.decoding import read_text
from cuesearch_shared.tables.cells import LIKELY_MILLISECONDS, MAX_PROBLEMS, YES_OR_NO, word_key
from cuesearch_shared.tables.table import column_key
from cuesearch_shared.warnings import warn

# The parser's time grows with the square of a dotted key's depth, so that is checked before it runs.
_DEEP_KEY = re.compile(
    rf"""(?<![\w-])(?:(?:[\w-]++|"[^"\n]{{0,200}}+"|'[^'\n]{{0,200}}+')[ \t]*+\.[ \t]*+)"""
    rf"{{{limits.MAX_PROTOCOL_NESTING}}}"
)
_HEADER = re.compile(r"\s*\[\[?([^\]]*)\]")
_BEFORE_A_VALUE = re.compile(r"^[ \t\xa0]*+[\w-]++[ \t\xa0]*+=[ \t\xa0]*+", re.MULTILINE)
_PLAIN_WORDS = {"`float`": "a number", "`int`": "a whole number", "`str`": "text in quotes"}
_PLAIN_WORDS |= {"`bool`": "true or false", "`array`": "a list in [ ]", "`object`": "a table"}


@dataclass
class SettingsSection:
    """One table of the file. Each key is taken once; `finish` reports those that nothing took."""

    file: "SettingsFile"
    name: str
    index: int  # among sections of this name
    values: dict[str, Any]
    known_keys: list[str] = field(default_factory=list)

    def add_problem(self, key: str | None, message: str) -> None:
        line = self.file.line_of(self.name, self.index, key)
        self.file.problems.append(Problem(self.file.path, message, line, key))
        if len(self.file.problems) >= MAX_PROBLEMS:
            raise InputError(*self.file.problems)

    def take(self, key: str, kind: Any, default: Any = None) -> Any:
        """The value of `key` as `kind`, or `default` where it is absent or faulty."""
        self.known_keys.append(key)
        if key not in self.values:
            return default
        value = self.values[key]
        if key.endswith("_seconds") and isinstance(value, int | float) and value >= LIKELY_MILLISECONDS:
            warn(f"{self.file.path.name} has {key} = {value:g}. That is in seconds, not milliseconds.")
        try:
            return msgspec.convert(_as_meant(value, kind), kind, strict=False)
        except msgspec.ValidationError as error:
            if isinstance(kind, type) and issubclass(kind, Enum):
                advice = did_you_mean(str(value), [member.value for member in kind])
            else:
                advice = re.sub(
                    r"`(\w+)( \| null)?`", lambda m: _PLAIN_WORDS.get(f"`{m[1]}`", m[1]), str(error)
                )
            self.add_problem(key, f"{quoted(value)} does not fit. {advice}")
            return default

    def refuse(self, key: str, reason: str) -> None:
        """A key that does not belong here, where there is more to say than that it is unknown."""
        if key in self.values and key not in self.known_keys:
            self.known_keys.append(key)
            self.add_problem(key, reason)

    def apply_to[S: msgspec.Struct](self, settings: S) -> S:
        """`settings` with the fields that this section sets."""
        fields = msgspec.structs.fields(settings)
        changes = {f.name: self.take(f.name, f.type, getattr(settings, f.name)) for f in fields}
        return msgspec.structs.replace(settings, **changes)

    def section(self, name: str) -> "SettingsSection":
        return self._child(name, 0, self.take(name, dict[str, Any], {}))

    def sections(self, name: str, at_most: int) -> list["SettingsSection"]:
        tables = self.take(name, list[dict[str, Any]], [])
        if len(tables) > at_most:
            self.add_problem(name, f"more than the limit of {at_most}")
        return [self._child(name, index, table) for index, table in enumerate(tables[:at_most])]

    def _child(self, name: str, index: int, table: Mapping[str, Any]) -> "SettingsSection":
        return self.file.add_section(name, index, table)

    def report_unknown_keys(self) -> None:
        for key in [key for key in self.values if key not in self.known_keys]:
            homes = [other.name for other in self.file.all_sections if key in other.known_keys]
            if homes:
                self.add_problem(
                    key, f"this key belongs {f'under [{homes[0]}]' if homes[0] else 'at the top'}"
                )
            else:
                self.add_problem(key, f"unknown key. {did_you_mean(key, dict.fromkeys(self.known_keys))}")


class SettingsFile:
    """Keys are matched whatever their letter case and word separator."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.problems: list[Problem] = []
        self.all_sections: list[SettingsSection] = []
        text = read_text(path, limits.MAX_PROTOCOL_BYTES)
        # Settings copied from a web page bring no-break spaces with them.
        text = _BEFORE_A_VALUE.sub(lambda start: start[0].replace("\xa0", " "), text)
        self._lines = text.split("\n")
        self.top = self.add_section("", 0, self._parse(text))

    def _parse(self, text: str) -> dict[str, Any]:
        too_deep = Problem(self.path, f"nested deeper than the limit of {limits.MAX_PROTOCOL_NESTING}")
        if _DEEP_KEY.search(text):
            raise InputError(too_deep)
        try:
            values = tomllib.loads(text)
        except RecursionError as error:
            raise InputError(too_deep) from error
        except ValueError as error:
            found = re.search(r"at line (\d+)", str(error))
            message = f"not valid TOML: {error}. Text needs straight quotes, and numbers a decimal point"
            raise InputError(Problem(self.path, message, int(found[1]) if found else None)) from error
        for depth, value in _walk(values, 0):
            if depth > limits.MAX_PROTOCOL_NESTING:
                raise InputError(too_deep)
            if isinstance(value, int) and abs(value) > limits.MAX_MAGNITUDE:
                raise InputError(
                    Problem(self.path, f"a number is beyond the limit of {limits.MAX_MAGNITUDE:g}")
                )
        return values

    def add_section(self, name: str, index: int, table: Mapping[str, Any]) -> SettingsSection:
        section = SettingsSection(self, name, index, {})
        for key, value in table.items():
            if column_key(key) in section.values:
                section.add_problem(column_key(key), "this key appears twice")
            section.values[column_key(key)] = value
        self.all_sections.append(section)
        return section

    def report_unknown_keys(self) -> None:
        for section in self.all_sections:
            section.report_unknown_keys()

    def line_of(self, section: str, index: int, key: str | None) -> int | None:
        """The line of a key or, failing that, of its section's header."""
        return self._places.get((section, index, key)) or self._places.get((section, index, None))

    @cached_property
    def _places(self) -> dict[tuple[str, int, str | None], int]:
        places: dict[tuple[str, int, str | None], int] = {}
        passed, section = Counter({"": 1}), ""
        for number, line in enumerate(self._lines, start=1):
            if header := _HEADER.match(line):
                section = column_key(header[1])
                passed[section] += 1
                places.setdefault(("", 0, section), number)
                places[section, passed[section] - 1, None] = number
            elif "=" in line:
                key = column_key(line.partition("=")[0].strip(" \t\"'"))
                places.setdefault((section, passed[section] - 1, key), number)
        return places


def _walk(value: Any, depth: int) -> Iterator[tuple[int, Any]]:
    yield depth, value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _walk(inner, depth + 1)


def _as_meant(value: Any, kind: Any) -> Any:
    """Forms that can mean only one thing: "Yes" for true, "Free" for "free", one page for a list of one."""
    if kind is str and type(value) is int:
        return str(value)
    if isinstance(value, dict) and get_origin(kind) is list:
        return [value]
    if isinstance(value, list):
        return [_as_meant(each, str) for each in value]
    if not isinstance(value, str):
        return value
    if kind is bool:
        return YES_OR_NO.get(word_key(value.strip()), value)
    if isinstance(kind, type) and issubclass(kind, Enum):
        return column_key(word_key(value)).replace("_", "-")
    return [value] if get_origin(kind) is tuple else value
