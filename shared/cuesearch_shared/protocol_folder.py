"""From a folder with `protocol.toml` and its tables to one resolved `Protocol` for each condition."""

import os
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import resources
from pathlib import Path

import msgspec
from msgspec.structs import fields, replace

from cuesearch_shared import limits
from cuesearch_shared import protocol as schema
from cuesearch_shared.cells import MAX_PROBLEMS
from cuesearch_shared.cue_table import CueTable, read_cue_table
from cuesearch_shared.errors import CuesearchError, InputError, Problem, did_you_mean, quoted
from cuesearch_shared.fingerprint import fingerprint
from cuesearch_shared.item_table import read_items
from cuesearch_shared.notes import each_note_once
from cuesearch_shared.picture_files import PictureError, PictureFiles
from cuesearch_shared.placeholders import Sources, with_settings_filled_in
from cuesearch_shared.protocol import Block, Board, Cue, Item, Protocol, TrialRules
from cuesearch_shared.settings_file import Section, SettingsFile
from cuesearch_shared.start_check import weights_lack
from cuesearch_shared.strategies.built_in import verdict_words, with_own
from cuesearch_shared.strategies.strategy import Strategy, tidy_name
from cuesearch_shared.texts import Texts

PROTOCOL_FILE = "protocol.toml"
PROTOCOL_FORMAT = 2  # which only adds to format 1


def built_in_protocols() -> dict[str, Path]:
    root = resources.files("cuesearch_protocols")
    folders = sorted(Path(str(folder)) for folder in root.iterdir())
    return {folder.name: folder for folder in folders if (folder / PROTOCOL_FILE).is_file()}


def find_protocol(name: str | Path) -> Path:
    """The settings file of a protocol given as a folder, as that file, or by a built-in name."""
    path, built_in = Path(name), built_in_protocols()
    if path.is_file() and path.suffix.lower() in (".csv", ".xlsx"):
        raise CuesearchError(f"{path} is one table of a protocol. Name its folder, {path.parent}.")
    if path.is_file():
        return path
    if (path / PROTOCOL_FILE).is_file():
        return path / PROTOCOL_FILE
    if str(name).lower() in built_in:
        return built_in[str(name).lower()] / PROTOCOL_FILE
    if path.is_dir():
        raise CuesearchError(f"The folder {path} has no {PROTOCOL_FILE}.")
    raise CuesearchError(
        f"{quoted(name)} is neither a folder nor a built-in protocol. {did_you_mean(str(name), built_in)}"
    )


@each_note_once()
def load_protocol(name: str | Path, *, own: Collection[Strategy] = ()) -> tuple[Protocol, ...]:
    """One protocol for each condition. Raises an `InputError` with every problem in the files.

    It may name the researcher's `own` strategies beside the built-in ones.
    """
    file = SettingsFile(find_protocol(name))
    top = file.top
    if (version := top.take("format", int, PROTOCOL_FORMAT)) not in range(1, PROTOCOL_FORMAT + 1):
        top.note(
            "format",
            f"this cuesearch reads protocol formats up to {PROTOCOL_FORMAT}, not {version}. Upgrade it",
        )
        raise InputError(*file.problems)
    text, questions = top.section("text"), top.sections("questions", limits.MAX_QUESTIONS)
    common = Protocol(
        name=top.take("name", str, "").strip() or _folder_name(file.path),
        note=top.take("note", str, ""),
        cues=(),
        blocks=(),
        text=text.update(Texts()),
        questions=tuple(map(_question, questions)),
        exclude=top.section("exclude").update(schema.Exclusion()),
        steering=_steering(top.section("steering"), [n for n, s in with_own(own).items() if s.is_model]),
        analysis=top.section("analysis").update(schema.Analysis()),
    )
    text.known.append("instruction_pictures")  # even where every condition has its own
    task = top.section("task")
    base = _Settings().under(task)
    blocks = top.sections("blocks", limits.MAX_BLOCKS)
    conditions = top.sections("conditions", limits.MAX_CONDITIONS)
    protocols: list[Protocol] = []
    for section in conditions or [task]:
        condition = section.take("name", str, "").strip() if conditions else ""
        if conditions and condition.casefold() in ["", *(other.condition.casefold() for other in protocols)]:
            section.note("name", "each condition needs a name of its own")
        settings = base.under(section)
        own_pages = section.take("instructions", tuple[str, ...], None) if conditions else None
        texts = replace(common.text, instructions=own_pages or common.text.instructions)
        files = PictureFiles(file.path.parent)
        has_own = conditions and (own_pages or "instruction_pictures" in section.values)
        pictures = _instruction_pictures(section if has_own else text, len(texts.instructions), files)
        protocol = replace(common, condition=condition, text=texts, instruction_pictures=pictures)
        protocol = _resolve(protocol, settings, blocks, section, files)
        sources = Sources(section, text, section if own_pages else text, questions, blocks)
        protocol = with_settings_filled_in(protocol, sources)
        _check_settings(protocol, section)
        protocols.append(replace(protocol, pictures=tuple(files.pictures.values())))
    labels = verdict_words(own)
    for label in sorted({label for each in protocols for label in each.text.strategies} - labels.keys()):
        text.note("strategies", f"{quoted(label)} is no label. {did_you_mean(label, labels)}")
    file.finish()
    if file.problems:
        raise InputError(*sorted(file.problems, key=lambda problem: (problem.file, problem.row or 0)))
    study_version = fingerprint(protocols)
    return tuple(replace(protocol, version=study_version) for protocol in protocols)


def _folder_name(path: Path) -> str:
    """The same on every system: macOS takes accents apart, and Linux allows bytes that are no text."""
    return unicodedata.normalize("NFC", os.fsencode(path.resolve().parent.name).decode(errors="replace"))


@dataclass(frozen=True)
class _Settings:
    """What `[task]` sets and a condition may change. `given` are the keys that either has."""

    board: Board = Board()  # noqa: RUF009  (frozen)
    rules: TrialRules = TrialRules()  # noqa: RUF009
    cues: str = "cues.csv"
    items: str = "items.csv"
    practice: str = ""
    given: frozenset[str] = frozenset()

    def under(self, section: Section) -> "_Settings":
        return _Settings(
            board=section.update(self.board),
            rules=section.update(self.rules),
            cues=section.take("cues", str, self.cues),
            items=section.take("items", str, self.items),
            practice=section.take("practice", str, self.practice),
            given=self.given.union(section.values),
        )


def _resolve(
    protocol: Protocol, settings: _Settings, sections: list[Section], owner: Section, files: PictureFiles
) -> Protocol:
    """One condition's protocol. Where a table is faulty its problems are noted and it stays empty."""
    planned = [_Planned(settings.items, Block(name="main", items=(), rules=settings.rules), settings.given)]
    if sections:
        planned = [_block(section, settings) for section in sections]
    if settings.practice:
        practice = Block(name="practice", items=(), rules=planned[0].block.rules, practice=True)
        planned.insert(0, _Planned(settings.practice, practice, planned[0].given))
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
                needs_answers=any(each.needs_answers(cue_table) for each in users),
                would_tell=any(each.block.rules.feedback for each in users),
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
        cue_table.tell_wrong_way(main_items)
        _check_tables_alike(items, owner)
    problems.extend(cue_table.cells.problems)
    blocks = tuple(each.filled(items.get(each.table, ())) for each in planned)
    protocol = replace(protocol, board=settings.board, cues=cues, blocks=blocks)
    return _with_defaults_for_its_task(protocol, settings.given) if cues else protocol


@dataclass(frozen=True)
class _Planned:
    """A block before its `table` of items is read. `given` are the keys that were set for it."""

    table: str
    block: Block
    given: frozenset[str]

    def needs_answers(self, cue_table: CueTable) -> bool:
        """With no validities, and no feedback asked for, it may be a preference task."""
        rules = self.block.rules
        is_meant = "feedback" in self.given or cue_table.stated[0].cue.validity is not None
        return (rules.feedback and is_meant) or rules.reward > 0 or rules.penalty > 0

    def filled(self, items: tuple[Item, ...]) -> Block:
        rules = self.block.rules
        if items and not any(item.correct for item in items):
            rules = replace(rules, feedback=False)
        return replace(self.block, items=items, rules=rules)


def _block(section: Section, settings: _Settings) -> _Planned:
    block = Block(
        name=section.take("name", str, str(section.index + 1)),
        items=(),
        rules=section.update(settings.rules),
        repeats=section.take("repeats", schema.Count, 1),
        introduction=section.take("introduction", str, ""),
    )
    return _Planned(section.take("items", str, settings.items), block, settings.given.union(section.values))


def _with_pictures(cues: tuple[Cue, ...], table: CueTable, files: PictureFiles) -> tuple[Cue, ...]:
    pictured = []
    for cue, stated in zip(cues, table.stated, strict=True):
        digest = partial(files.named_in, table.cells, stated.row)
        column = "levels" if set(stated.level_pictures) & set(cue.levels) else "level_pictures"
        if stated.level_pictures and not (cue.levels or cue.binary):
            table.cells.note(
                "only a cue that has levels, or is no or yes, can have these", stated.row, column
            )
        levels = tuple(digest(column, name) for name in stated.level_pictures)
        pictured.append(replace(cue, picture=digest("picture", stated.picture), level_pictures=levels))
    return tuple(pictured)


def _check_tables_alike(items: Mapping[str, tuple[Item, ...]], section: Section) -> None:
    (first_name, (first, *_)), *others = items.items()
    for name, (item, *_) in others:
        if len(item.options) != len(first.options):
            counts = f"{first_name} has {len(first.options)} options and {name} has {len(item.options)}"
            section.note(None, f"{counts}. Conditions may differ in that, and one session's tables may not")
        if (item.weights is None) != (first.weights is None):
            section.note(None, f"only one of {first_name} and {name} has weight_<cue>. Give both, or neither")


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


def _instruction_pictures(section: Section, pages: int, files: PictureFiles) -> tuple[str, ...]:
    names = section.take("instruction_pictures", tuple[str, ...], ())
    if len(names) > pages:
        section.note("instruction_pictures", f"there are {len(names)} pictures for {pages} pages")
    digests = [""] * pages
    for page, name in enumerate(names[:pages]):
        try:
            digests[page] = files.digest(name.strip())
        except PictureError as error:
            section.note("instruction_pictures", str(error))
    return tuple(digests) if any(digests) else ()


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


def _check_settings(protocol: Protocol, section: Section) -> None:
    board = protocol.board
    trials = sum(len(block.items) * block.repeats for block in protocol.blocks)
    if trials > limits.MAX_TRIALS:
        section.note(None, f"a session would have {trials:,} trials, and the limit is {limits.MAX_TRIALS:,}")
    elif len(msgspec.json.encode(protocol)) > limits.MAX_EVENT_BYTES - 500_000:
        section.note(None, f"the protocol with its items exceeds {limits.MAX_EVENT_BYTES:,} bytes")
    for index, cue in enumerate(protocol.cues):
        practised = {value for item in protocol.blocks[0].items for value in item.values(index)}
        if cue.binary and not practised <= {0, 1}:
            section.note("practice", f"the cue {quoted(cue.name)} is yes or no, except in the practice items")
    if board.reveal is schema.Reveal.OPEN and board.stopping is not schema.Stopping.FREE:
        section.note("stopping", 'an open board has no search to stop. Set stopping = "free"')
    if board.reveal is schema.Reveal.OPEN and board.opening.closes:
        section.note("opening", 'an open board has no boxes to open. Set reveal = "cell" or "row"')
    if board.reveal is schema.Reveal.OPEN and board.max_openings:
        section.note("max_openings", 'an open board has no boxes to open. Set reveal = "cell" or "row"')
    for scale in ("confidence_levels", "importance_levels"):
        if getattr(board, scale) == 1:
            section.note(scale, "a scale needs at least 2 levels; 0 asks for no rating")
    unweighted = any(cue.weight is None for cue in protocol.cues)
    if board.show_weights and unweighted and not protocol.main_items[0].weights:
        section.note("show_weights", "neither the table of cues nor the items have weights to show")
    if lack := weights_lack(protocol):
        section.note(None, lack)


def _steering(section: Section, strategies: Collection[str]) -> schema.Steering:
    steering = section.update(schema.Steering())
    between = tuple(dict.fromkeys(map(tidy_name, steering.between)))
    for name in between:
        if name not in strategies:
            section.note("between", f"{quoted(name)} is no strategy. {did_you_mean(name, strategies)}")
    if len(between) == 1:
        section.note("between", "name two strategies or more, or leave the key out")
    return replace(steering, between=between)


def _question(section: Section) -> schema.Question:
    values = {field.name: section.take(field.name, field.type) for field in fields(schema.Question)}
    for key in [key for key in values if section.values.get(key, "") == ""]:
        section.note(None, f"this question has no {key!r}")
    question = schema.Question(**values)
    if question.answers and question.correct is not None and question.correct not in question.answers:
        section.note("correct", f"not one of the answers. {did_you_mean(question.correct, question.answers)}")
    if question.answers and len(set(question.answers) - {""}) < len(question.answers):
        section.note("answers", "each answer needs a wording of its own")
    return question
