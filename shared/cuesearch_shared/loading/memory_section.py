"""Reading `[memory]` and its table of objects."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from cuesearch_shared import limits
from cuesearch_shared.errors import quoted
from cuesearch_shared.ids import loose_key
from cuesearch_shared.loading.cue_tables.cue_table import CueTable
from cuesearch_shared.loading.cue_tables.object_table import read_objects
from cuesearch_shared.loading.picture_files import PictureFiles
from cuesearch_shared.loading.settings_file import SettingsSection
from cuesearch_shared.protocol.memory import Memory, MemoryObject
from cuesearch_shared.protocol.schema import Protocol, Reveal
from cuesearch_shared.tables.cells import hyphenated_key

DEFAULT_OBJECTS_FILE = "objects.csv"


def objects_file(section: SettingsSection) -> str:
    """Return the name of the table of objects, or "" if the protocol has nothing under `[memory]`."""
    return str(section.take("objects", str, DEFAULT_OBJECTS_FILE if section.values else ""))


def read_memory_settings(section: SettingsSection) -> Memory:
    """Return what `[memory]` sets, without the objects."""
    return section.apply_to(Memory(), only=("criterion", "max_repeats", "final_test"))


def means_all_pairs(items_file: str) -> bool:
    """Return whether the key `items` asks for every pair of the objects, and names no table."""
    return hyphenated_key(items_file) == "all-pairs"


def read_memory_objects(path: Path, cue_table: CueTable, pictures: PictureFiles) -> tuple[MemoryObject, ...]:
    """Return the objects that are to be learned, by name, or raise the table's problems."""
    in_table = read_objects(
        path, cue_table, fewest=limits.MIN_OPTIONS, most=limits.MAX_MEMORY_OBJECTS, name_column="name"
    )
    reader = next(iter(in_table.values())).row.reader
    reader.refuse_misspelt_columns(["picture"])
    objects: dict[str, MemoryObject] = {}
    for name, one in in_table.items():
        if other := objects.get(loose_key(name)):
            reader.add_problem(
                f"{quoted(name)} looks too much like {quoted(other.name)}", one.row.number, "name"
            )
        picture = pictures.load_from_table(reader, one.row.number, "picture", one.row.wording("picture"))
        objects[loose_key(name)] = MemoryObject(name, one.cue_values, picture)
    for cue, key in enumerate(cue_table.keys):
        count = len({one.cue_values[cue] for one in in_table.values()})
        if not 2 <= count <= limits.MAX_RECALL_ANSWERS:
            message = (
                f"a cue's value is recalled by picking one of 2 to {limits.MAX_RECALL_ANSWERS} different "
                f"values, and this column has {count}"
            )
            reader.add_problem(message, reader.table.header_row, key)
    reader.raise_problems()
    return tuple(sorted(objects.values(), key=lambda one: one.name))


def check_memory_is_used(protocols: Sequence[Protocol], section: SettingsSection) -> None:
    """Add a problem if `[memory]` is set, and nobody would learn anything."""
    is_loaded = all(protocol.cues for protocol in protocols)
    if section.values and is_loaded and not any(protocol.memory for protocol in protocols):
        section.add_problem(None, 'no block is done from memory. Set reveal = "memory", or remove [memory]')


def with_screen_guides(protocols: Sequence[Protocol]) -> list[Protocol]:
    """Return a study's conditions, with `has_screen_guide` set in those that need it.

    People who choose from memory are told each cue's better value. Unless the others are told too, memory
    is confounded with knowing what the values mean.
    """
    if not any(protocol.memory for protocol in protocols):
        return list(protocols)
    return [
        replace(one, has_screen_guide=any(board.reveal is not Reveal.MEMORY for board in one.boards))
        for one in protocols
    ]
