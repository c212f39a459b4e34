"""Reading one condition's tables of cues and items into its `Protocol`."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from cuesearch_shared import limits
from cuesearch_shared.errors import InputError, Problem
from cuesearch_shared.loading.block_settings import PlannedBlock, TaskSettings, plan_blocks, section_with_key
from cuesearch_shared.loading.cue_tables.cue_direction import warn_of_reversed_cues
from cuesearch_shared.loading.cue_tables.cue_table import (
    UNUSED_NUMBERS,
    CueTable,
    read_cue_table,
    widen_ranges,
)
from cuesearch_shared.loading.cue_tables.item_table import read_items
from cuesearch_shared.loading.cue_tables.object_table import all_pairs
from cuesearch_shared.loading.design_sections import StudyStructure
from cuesearch_shared.loading.memory_section import DEFAULT_OBJECTS_FILE, means_all_pairs, read_memory_objects
from cuesearch_shared.loading.picture_files import PictureFiles
from cuesearch_shared.loading.settings_file import SettingsSection
from cuesearch_shared.protocol.gambles import has_probability_cues
from cuesearch_shared.protocol.memory import Memory, MemoryObject
from cuesearch_shared.protocol.schema import (
    Block,
    Board,
    Cue,
    Item,
    OptionsIn,
    Protocol,
    Reveal,
    Weights,
)
from cuesearch_shared.tables.cells import MAX_PROBLEMS
from cuesearch_shared.warnings import warn

# The items of each table, by the name that the protocol gives its file.
type _ItemsByFile = Mapping[str, tuple[Item, ...]]


def with_tables(
    protocol: Protocol,
    settings: TaskSettings,
    structure: StudyStructure,
    section: SettingsSection,
    pictures: PictureFiles,
    objects_file: str,
) -> Protocol:
    """Return a condition's protocol with its board, cues, blocks and any objects that are to be learned.

    A faulty table adds its problems to those of the settings file, and leaves the protocol without cues.
    Problems that concern several tables are reported in `section`. `objects_file` is empty if the protocol
    has no `[memory]`.
    """
    planned_blocks = plan_blocks(structure, settings)
    file = section.file
    is_from_memory = any(planned.board.reveal is Reveal.MEMORY for planned in planned_blocks)
    objects: tuple[MemoryObject, ...] = ()
    try:
        cue_table = read_cue_table(table_path(file.path.parent, settings.cues_file))
        if objects_file or is_from_memory or any(means_all_pairs(one.items_file) for one in planned_blocks):
            objects_path = table_path(file.path.parent, objects_file or DEFAULT_OBJECTS_FILE)
            objects = read_memory_objects(objects_path, cue_table, pictures)
    except InputError as error:
        file.problems.extend(error.problems)
        return replace(protocol, board=settings.board)
    items = _read_item_tables(planned_blocks, cue_table, objects, section, pictures, protocol.format)
    cues: tuple[Cue, ...] = ()
    if all(planned.items_file in items for planned in planned_blocks):
        main_files = dict.fromkeys(
            planned.items_file for planned in planned_blocks if not planned.block.practice
        )
        main_items = [item for name in main_files for item in items[name]]
        cues = _with_pictures(cue_table.resolve(main_items), cue_table, pictures)
        if objects:  # some may be in no item
            cues = widen_ranges(cues, all_pairs(objects))
        warn_of_reversed_cues(cue_table, main_items)
        for column in cue_table.columns_like_weights(main_items):
            warn(f"{cue_table.reader.table.path.name}, column {column}: {UNUSED_NUMBERS}.")
        _check_tables_alike(items, section)
        _check_right_answers(planned_blocks, items, section)
    file.problems.extend(cue_table.reader.problems)
    blocks = tuple(
        _with_items(planned.block, items.get(planned.items_file, ())) for planned in planned_blocks
    )
    memory = replace(protocol.memory or Memory(), objects=objects) if is_from_memory else None
    protocol = replace(protocol, board=settings.board, cues=cues, blocks=blocks, memory=memory)
    return _with_task_defaults(protocol, settings, planned_blocks) if cues else protocol


def _keys_needing_answers(planned: PlannedBlock, cue_table: CueTable) -> list[str]:
    """Return the keys that a block uses and that need its items to have right answers.

    Feedback is on by default. If it was not asked for and there are no validities, this may be a preference
    task, so it does not count.
    """
    rules = planned.block.rules
    has_validities = cue_table.stated[0].cue.validity is not None  # all cues have one, or none
    in_use = {
        "feedback": _tells_answers(planned.block) and ("feedback" in planned.given_keys or has_validities),
        "reward": rules.reward,
        "penalty": rules.penalty,
        "criterion": planned.block.criterion,
    }
    return [key for key, value in in_use.items() if value]


def _tells_answers(block: Block) -> bool:
    """Return whether a block's feedback is on right and wrong, and not on what a gamble paid."""
    return block.rules.feedback and not block.rules.play_gambles


def _with_items(block: Block, items: tuple[Item, ...]) -> Block:
    """Return a block with its items, and without feedback if there is nothing to tell."""
    rules = block.rules
    if items and not any(item.correct for item in items) and not rules.play_gambles:
        rules = replace(rules, feedback=False)
    return replace(block, items=items, rules=rules)


def _read_item_tables(
    planned_blocks: Sequence[PlannedBlock],
    cue_table: CueTable,
    objects: Sequence[MemoryObject],
    section: SettingsSection,
    pictures: PictureFiles,
    protocol_format: int,
) -> _ItemsByFile:
    """Read each table of items. A faulty one adds its problems to the settings file's, and is left out."""
    file = section.file
    items: dict[str, tuple[Item, ...]] = {}
    for name in dict.fromkeys(planned.items_file for planned in planned_blocks):
        blocks_using_it = [planned for planned in planned_blocks if planned.items_file == name]
        keys = {key for planned in blocks_using_it for key in _keys_needing_answers(planned, cue_table)}
        if means_all_pairs(name):
            items[name] = all_pairs(objects)
            for key in sorted(keys):
                change = "Set feedback = false" if key == "feedback" else f"Remove {key}"
                message = f"all-pairs has no right answers. {change}, or list the items with a column correct"
                (section_with_key(blocks_using_it[0].sections, key) or section).add_problem(key, message)
            continue
        try:
            items[name] = read_items(
                table_path(file.path.parent, name),
                cue_table,
                pictures,
                keys_needing_answers=sorted(keys),
                gives_feedback=any(_tells_answers(planned.block) for planned in blocks_using_it),
                is_played=any(planned.block.rules.play_gambles for planned in blocks_using_it),
                objects=objects,
                is_strict=protocol_format >= 3,
                from_memory=any(planned.board.reveal is Reveal.MEMORY for planned in blocks_using_it),
            )
        except InputError as error:
            file.problems.extend(error.problems)
        if sum(map(len, items.values())) > limits.MAX_TRIALS or len(file.problems) >= MAX_PROBLEMS:
            break  # the protocol is refused, whatever the other tables hold
    return items


def _with_pictures(cues: tuple[Cue, ...], table: CueTable, pictures: PictureFiles) -> tuple[Cue, ...]:
    """Load the pictures that the table of cues names, and return the cues with their digests."""
    reader = table.reader
    with_pictures = []
    for cue, stated in zip(cues, table.stated, strict=True):
        levels_are_files = not set(stated.level_pictures).isdisjoint(cue.levels)
        column = "levels" if levels_are_files else "level_pictures"
        if stated.level_pictures and not (cue.levels or cue.binary):
            reader.add_problem(
                "only a cue that has levels, or is no or yes, can have these", stated.row, column
            )
        level_pictures = tuple(
            pictures.load_from_table(reader, stated.row, column, name) for name in stated.level_pictures
        )
        picture = pictures.load_from_table(reader, stated.row, "picture", stated.picture)
        with_pictures.append(replace(cue, picture=picture, level_pictures=level_pictures))
    return tuple(with_pictures)


def _check_tables_alike(items: _ItemsByFile, section: SettingsSection) -> None:
    """Add a problem for each table that differs from the first in its number of options or use of weights.

    The items within a table are alike in both, so its first item stands for it.
    """
    first_name, *other_names = items
    first = items[first_name][0]
    for name in other_names:
        item = items[name][0]
        if len(item.options) != len(first.options):
            counts = f"{first_name} has {len(first.options)} options and {name} has {len(item.options)}"
            section.add_problem(
                None, f"{counts}. Conditions may differ in that, and one session's tables may not"
            )
        if (item.weights is None) != (first.weights is None):
            section.add_problem(
                None, f"only one of {first_name} and {name} has weight_<cue>. Give both, or neither"
            )


def _check_right_answers(
    planned_blocks: Sequence[PlannedBlock], items: _ItemsByFile, section: SettingsSection
) -> None:
    """Add a problem for each block with feedback whose table lacks right answers, if another table has them.

    The study is then no preference task, so the answers were forgotten.
    """
    files_with_answers = {name for name in items if any(item.correct for item in items[name])}
    if not files_with_answers:
        return
    for planned in planned_blocks:
        if _tells_answers(planned.block) and planned.items_file not in files_with_answers:
            message = (
                f"feedback needs the column 'correct' in {planned.items_file}. "
                "Add it, or set feedback = false"
            )
            section.add_problem(None, message)


def _with_task_defaults(
    protocol: Protocol, settings: TaskSettings, planned_blocks: Sequence[PlannedBlock]
) -> Protocol:
    """Return the protocol with its blocks' boards, and with the defaults that depend on its tables.

    If `[analysis]` names the default weights, they are cleared.
    """
    with_default_weights = replace(protocol, analysis=replace(protocol.analysis, weights=None))
    if protocol.weighting is with_default_weights.weighting:  # spelling it out must not change the version
        protocol = with_default_weights
    board = _with_shown_facts(settings.board, settings.given_keys, with_default_weights)
    blocks = []
    for block, planned in zip(protocol.blocks, planned_blocks, strict=True):
        block_board = _with_shown_facts(planned.board, planned.given_keys, with_default_weights)
        blocks.append(replace(block, board=None if block_board == board else block_board))
    return replace(protocol, board=board, blocks=tuple(blocks))


def _with_shown_facts(board: Board, given_keys: Collection[str], protocol: Protocol) -> Board:
    """Return a board with the defaults for what is shown beside each cue.

    `given_keys` are the keys that the author wrote, and `protocol` has the default weights.
    """
    if board.reveal is Reveal.MEMORY:
        board = replace(board, show_names=True, options_in=OptionsIn.COLUMNS)
    if protocol.cues[0].validity is None:  # then no cue has one
        show_discrimination = board.show_discrimination and "show_discrimination" in given_keys
        board = replace(board, show_validities=False, show_discrimination=show_discrimination)
    if "show_weights" not in given_keys:
        has_stated_weights = protocol.weighting is Weights.COLUMN and not board.importance_levels
        # Weights that are probability cues are on the board already.
        has_trial_weights = protocol.weighting is Weights.BY_TRIAL and not has_probability_cues(protocol.cues)
        board = replace(board, show_weights=has_stated_weights or has_trial_weights)
    return board


def table_path(folder: Path, name: str) -> Path:
    """Return the path of the table with this name in any letter case, or of the workbook saved in its place.

    If there is none, the path is returned as it was named, so that reading it reports that.
    """
    path = folder / name.replace("\\", "/").replace("\0", "")
    accepted_names = {path.name.casefold(), f"{path.stem.casefold()}.xlsx"}
    try:
        matches = sorted(other for other in path.parent.iterdir() if other.name.casefold() in accepted_names)
    except OSError:
        matches = []
    if len(matches) > 1:
        message = f"{matches[1].name} is here too, and only one can be meant. Move the other one away"
        raise InputError(Problem(matches[0], message))
    return matches[0] if matches else path
