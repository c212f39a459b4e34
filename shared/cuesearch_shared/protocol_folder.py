"""From a folder with `protocol.toml` and its tables to one resolved `Protocol` for each condition."""

import os
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import msgspec
from msgspec.structs import fields, replace

from cuesearch_shared import limits
from cuesearch_shared import protocol as schema
from cuesearch_shared.cells import MAX_PROBLEMS, SIDE_WORDS, Cells
from cuesearch_shared.cue_table import CueTable, read_cue_table, require_value_columns
from cuesearch_shared.errors import CuesearchError, InputError, Problem, did_you_mean, quoted
from cuesearch_shared.fingerprint import fingerprint
from cuesearch_shared.notes import each_note_once
from cuesearch_shared.placeholders import Sources, with_settings_filled_in
from cuesearch_shared.protocol import Block, Board, Cue, Item, Protocol, TrialRules
from cuesearch_shared.settings_file import Section, SettingsFile
from cuesearch_shared.strategies.built_in import verdict_words, with_own
from cuesearch_shared.strategies.strategy import Strategy, tidy_name
from cuesearch_shared.table import read_table
from cuesearch_shared.texts import Texts

PROTOCOL_FILE = "protocol.toml"
PROTOCOL_FORMAT = 1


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
    if (version := top.take("format", int, PROTOCOL_FORMAT)) != PROTOCOL_FORMAT:
        top.note(
            "format", f"this cuesearch reads protocol format {PROTOCOL_FORMAT}, not {version}. Upgrade it"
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
        protocol = _resolve(replace(common, condition=condition, text=texts), settings, blocks, section)
        sources = Sources(section, text, section if own_pages else text, questions, blocks)
        protocols.append(with_settings_filled_in(protocol, sources))
        _check_settings(protocols[-1], section)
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
    """What `[task]` sets and a condition may change."""

    board: Board = Board()  # noqa: RUF009  (frozen)
    rules: TrialRules = TrialRules()  # noqa: RUF009
    cues: str = "cues.csv"
    items: str = "items.csv"
    practice: str = ""

    def under(self, section: Section) -> "_Settings":
        return _Settings(
            board=section.update(self.board),
            rules=section.update(self.rules),
            cues=section.take("cues", str, self.cues),
            items=section.take("items", str, self.items),
            practice=section.take("practice", str, self.practice),
        )


def _resolve(protocol: Protocol, settings: _Settings, sections: list[Section], owner: Section) -> Protocol:
    """One condition's protocol. Where a table is faulty its problems are noted and it stays empty."""
    planned = [(settings.items, Block(name="main", items=(), rules=settings.rules))]
    if sections:
        planned = [_block(section, settings) for section in sections]
    if settings.practice:
        practice = Block(name="practice", items=(), rules=planned[0][1].rules, practice=True)
        planned.insert(0, (settings.practice, practice))
    folder, problems = owner.file.path.parent, owner.file.problems
    try:
        cue_table = read_cue_table(table_path(folder, settings.cues))
    except InputError as error:
        problems.extend(error.problems)
        return replace(protocol, board=settings.board)
    items: dict[str, tuple[Item, ...]] = {}
    for name in dict.fromkeys(name for name, _ in planned):
        scored = any(_needs_answers(block.rules) for other, block in planned if other == name)
        try:
            items[name] = read_items(table_path(folder, name), cue_table, needs_answers=scored)
        except InputError as error:
            problems.extend(error.problems)
        if sum(map(len, items.values())) > limits.MAX_TRIALS or len(problems) >= MAX_PROBLEMS:
            break  # the protocol is refused, whatever the other tables hold
    cues: tuple[Cue, ...] = ()
    if all(name in items for name, _ in planned):
        main = dict.fromkeys(name for name, block in planned if not block.practice)
        main_items = [item for name in main for item in items[name]]
        cues = cue_table.resolve(main_items)
        cue_table.tell_wrong_way(main_items)
    problems.extend(cue_table.cells.problems)
    blocks = tuple(replace(block, items=items.get(name, ())) for name, block in planned)
    return replace(protocol, board=settings.board, cues=cues, blocks=blocks)


def _block(section: Section, settings: _Settings) -> tuple[str, Block]:
    block = Block(
        name=section.take("name", str, str(section.index + 1)),
        items=(),
        rules=section.update(settings.rules),
        repeats=section.take("repeats", schema.Count, 1),
        introduction=section.take("introduction", str, ""),
    )
    return section.take("items", str, settings.items), block


def _needs_answers(rules: TrialRules) -> bool:
    return rules.feedback or rules.reward > 0 or rules.penalty > 0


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


def read_items(path: Path, cue_table: CueTable, *, needs_answers: bool) -> tuple[Item, ...]:
    cells = Cells(read_table(path, [f"a_{cue_table.keys[0]}"], limits.MAX_ITEMS))
    if not cells.table.rows:
        cells.note("the table has no items")
    require_value_columns(cells, [cue_table])
    cells.refuse_misspelt(["correct"])
    if needs_answers and not cells.has("correct"):
        message = "feedback and rewards need the column 'correct'. Add it, or set feedback = false"
        cells.note(message, cells.table.header_row)
    rows = list(cells)
    a_values, b_values = cue_table.values(rows, ("a_", "b_"))
    items: dict[str, Item] = {}
    for place, (row, a, b) in enumerate(zip(rows, a_values, b_values, strict=True), start=1):
        name = row.wording("item", required=cells.has("item")) or str(place)
        if name in items:
            row.note("item", f"{quoted(name)} appears twice. Use `repeats` in a block to repeat items")
        items[name] = Item(
            name=name,
            a=a,
            b=b,
            correct=row.one_of("correct", SIDE_WORDS, required=needs_answers and cells.has("correct")),
            name_a=row.wording("name_a"),
            name_b=row.wording("name_b"),
        )
    cells.raise_problems()
    return tuple(items.values())


def _check_settings(protocol: Protocol, section: Section) -> None:
    board = protocol.board
    trials = sum(len(block.items) * block.repeats for block in protocol.blocks)
    if trials > limits.MAX_TRIALS:
        section.note(None, f"a session would have {trials:,} trials, and the limit is {limits.MAX_TRIALS:,}")
    elif len(msgspec.json.encode(protocol)) > limits.MAX_EVENT_BYTES - 500_000:
        section.note(None, f"the protocol with its items exceeds {limits.MAX_EVENT_BYTES:,} bytes")
    for index, cue in enumerate(protocol.cues):
        practised = {side[index] for item in protocol.blocks[0].items for side in (item.a, item.b)}
        if cue.binary and not practised <= {0, 1}:
            section.note("practice", f"the cue {quoted(cue.name)} is yes or no, except in the practice items")
    if board.reveal is schema.Reveal.OPEN and board.stopping is not schema.Stopping.FREE:
        section.note("stopping", 'an open board has no search to stop. Set stopping = "free"')
    if board.confidence_levels == 1:
        section.note("confidence_levels", "a scale needs at least 2 levels; 0 asks for no rating")
    if protocol.analysis.weights is schema.Weights.COLUMN and any(c.weight is None for c in protocol.cues):
        section.note(None, 'weights = "weight" needs a weight column in the table of cues')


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
