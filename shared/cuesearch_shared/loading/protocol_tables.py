"""One condition's tables, read into its cues and blocks."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from cuesearch_shared import limits
from cuesearch_shared.errors import InputError, Problem
from cuesearch_shared.loading.cue_tables.cue_direction import warn_of_reversed_cues
from cuesearch_shared.loading.cue_tables.cue_table import CueTable, read_cue_table
from cuesearch_shared.loading.cue_tables.item_table import read_items
from cuesearch_shared.loading.design_sections import StudyStructure, Variant
from cuesearch_shared.loading.picture_files import PictureFiles
from cuesearch_shared.loading.settings_file import SettingsSection
from cuesearch_shared.protocol import schema
from cuesearch_shared.protocol.schema import Block, Board, Cue, Item, Protocol, TrialRules
from cuesearch_shared.tables.cells import MAX_PROBLEMS


@dataclass(frozen=True)
class TaskSettings:
    """What `[task]` sets and a condition may change. `given` are the keys that either has."""

    board: Board = Board()  # noqa: RUF009  (frozen)
    rules: TrialRules = TrialRules()  # noqa: RUF009
    cues: str = "cues.csv"
    items: str = "items.csv"
    practice: str = ""
    given: frozenset[str] = frozenset()

    def updated_from(self, section: SettingsSection) -> "TaskSettings":
        return TaskSettings(
            board=section.apply_to(self.board),
            rules=section.apply_to(self.rules),
            cues=section.take("cues", str, self.cues),
            items=section.take("items", str, self.items),
            practice=section.take("practice", str, self.practice),
            given=self.given.union(section.values),
        )


def with_tables(
    protocol: Protocol,
    settings: TaskSettings,
    layout: StudyStructure,
    owner: SettingsSection,
    files: PictureFiles,
) -> Protocol:
    """One condition's protocol. Where a table is faulty its problems are noted and it stays empty."""
    planned = [_block(variant, settings) for variant in layout.blocks]
    if settings.practice:
        first = _block(Variant("practice", {}, layout.practice), settings)
        practice = replace(first.block, repeats=1, practice=True)
        planned.insert(0, _Planned(settings.practice, practice, first.given))
    folder, problems = owner.file.path.parent, owner.file.problems
    try:
        cue_table = read_cue_table(table_path(folder, settings.cues))
    except InputError as error:
        problems.extend(error.problems)
        return replace(protocol, board=settings.board)
    items: dict[str, tuple[Item, ...]] = {}
    for name in dict.fromkeys(each.table for each in planned):
        users = [each for each in planned if each.table == name]
        try:
            items[name] = read_items(
                table_path(folder, name),
                cue_table,
                files,
                keys_needing_answers=sorted(
                    {key for each in users for key in each.needing_answers(cue_table)}
                ),
                gives_feedback=any(each.block.rules.feedback for each in users),
            )
        except InputError as error:
            problems.extend(error.problems)
        if sum(map(len, items.values())) > limits.MAX_TRIALS or len(problems) >= MAX_PROBLEMS:
            break  # the protocol is refused, whatever the other tables hold
    cues: tuple[Cue, ...] = ()
    if all(each.table in items for each in planned):
        main = dict.fromkeys(each.table for each in planned if not each.block.practice)
        main_items = [item for name in main for item in items[name]]
        cues = _with_pictures(cue_table.resolve(main_items), cue_table, files)
        warn_of_reversed_cues(cue_table, main_items)
        _check_tables_alike(items, owner)
        _check_answers(planned, items, owner)
    problems.extend(cue_table.reader.problems)
    blocks = tuple(each.filled(items.get(each.table, ())) for each in planned)
    protocol = replace(protocol, board=settings.board, cues=cues, blocks=blocks)
    return _with_defaults_for_its_task(protocol, settings.given) if cues else protocol


@dataclass(frozen=True)
class _Planned:
    """A block before its `table` of items is read. `given` are the keys that were set for it."""

    table: str
    block: Block
    given: frozenset[str]

    def needing_answers(self, cue_table: CueTable) -> list[str]:
        """The keys that need right answers. With no validities, and no feedback asked for, it may be a
        preference task.
        """
        rules = self.block.rules
        is_meant = "feedback" in self.given or cue_table.stated[0].cue.validity is not None
        in_use = {"feedback": rules.feedback and is_meant, "reward": rules.reward, "penalty": rules.penalty}
        return [key for key, value in in_use.items() if value]

    def filled(self, items: tuple[Item, ...]) -> Block:
        rules = self.block.rules
        if items and not any(item.correct for item in items):
            rules = replace(rules, feedback=False)
        return replace(self.block, items=items, rules=rules)


def _block(variant: Variant, settings: TaskSettings) -> _Planned:
    """Without its introduction, which is read once the settings that it may name are known."""
    table, rules, repeats, given = settings.items, settings.rules, 1, settings.given
    for section in variant.sections:
        section.known_keys.append("introduction")
        for key in Board.__struct_fields__:
            section.refuse(
                key, "this holds for a whole session. Put it under [task], or vary it between people"
            )
        table, rules = section.take("items", str, table), section.apply_to(rules)
        repeats, given = section.take("repeats", schema.Count, repeats), given.union(section.values)
    block = Block(name=variant.name, items=(), rules=rules, repeats=repeats, levels=variant.levels)
    return _Planned(table, block, given)


def _with_pictures(cues: tuple[Cue, ...], table: CueTable, files: PictureFiles) -> tuple[Cue, ...]:
    pictured = []
    for cue, stated in zip(cues, table.stated, strict=True):
        digest = partial(files.load_from_table, table.reader, stated.row)
        column = "levels" if set(stated.level_pictures) & set(cue.levels) else "level_pictures"
        if stated.level_pictures and not (cue.levels or cue.binary):
            table.reader.add_problem(
                "only a cue that has levels, or is no or yes, can have these", stated.row, column
            )
        levels = tuple(digest(column, name) for name in stated.level_pictures)
        pictured.append(replace(cue, picture=digest("picture", stated.picture), level_pictures=levels))
    return tuple(pictured)


def _check_tables_alike(items: Mapping[str, tuple[Item, ...]], section: SettingsSection) -> None:
    (first_name, (first, *_)), *others = items.items()
    for name, (item, *_) in others:
        if len(item.options) != len(first.options):
            counts = f"{first_name} has {len(first.options)} options and {name} has {len(item.options)}"
            section.add_problem(
                None, f"{counts}. Conditions may differ in that, and one session's tables may not"
            )
        if (item.weights is None) != (first.weights is None):
            section.add_problem(
                None, f"only one of {first_name} and {name} has weight_<cue>. Give both, or neither"
            )


def _check_answers(
    planned: list[_Planned], items: Mapping[str, tuple[Item, ...]], section: SettingsSection
) -> None:
    """Where one table has right answers, it is no preference task, and another has forgotten them."""
    answered = {name for name, its in items.items() if any(item.correct for item in its)}
    for each in planned:
        if answered and each.block.rules.feedback and each.table not in answered:
            message = f"feedback needs the column 'correct' in {each.table}. Add it, or set feedback = false"
            section.add_problem(None, message)


def _with_defaults_for_its_task(protocol: Protocol, given: Collection[str]) -> Protocol:
    """What the board shows beside each cue, unless that is set, follows from what is known of the cues."""
    board, unchosen = protocol.board, replace(protocol, analysis=schema.Analysis())
    if protocol.cues[0].validity is None:
        shown = board.show_discrimination and "show_discrimination" in given
        board = replace(board, show_validities=False, show_discrimination=shown)
    if "show_weights" not in given:
        is_stated = unchosen.weighting is schema.Weights.COLUMN and not board.importance_levels
        board = replace(board, show_weights=is_stated or unchosen.weighting is schema.Weights.BY_TRIAL)
    # Spelling out the default does not make another version of the study.
    return replace(unchosen if unchosen.weighting is protocol.weighting else protocol, board=board)


def table_path(folder: Path, name: str) -> Path:
    """The table of that name, whatever its letter case, or the workbook that was saved in its place."""
    path = folder / name.replace("\\", "/").replace("\0", "")
    names = {path.name.casefold(), f"{path.stem.casefold()}.xlsx"}
    try:
        found = sorted(other for other in path.parent.iterdir() if other.name.casefold() in names)
    except OSError:
        found = []
    if len(found) > 1:
        message = f"{found[1].name} is here too, and only one can be meant. Move the other one away"
        raise InputError(Problem(found[0], message))
    return found[0] if found else path
