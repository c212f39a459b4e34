"""From a folder with `protocol.toml` and its tables to one resolved `Protocol` for each condition."""

import os
import unicodedata
from collections.abc import Collection
from importlib import resources
from pathlib import Path

import msgspec
from msgspec.structs import fields, replace

from cuesearch_shared import limits
from cuesearch_shared import protocol as schema
from cuesearch_shared.errors import CuesearchError, InputError, did_you_mean, quoted
from cuesearch_shared.fingerprint import fingerprint
from cuesearch_shared.notes import each_note_once
from cuesearch_shared.picture_files import PictureError, PictureFiles
from cuesearch_shared.placeholders import Sources, with_settings_filled_in
from cuesearch_shared.protocol import Protocol
from cuesearch_shared.protocol_tables import Settings, with_tables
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
    base = Settings().under(task)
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
        protocol = with_tables(protocol, settings, blocks, section, files)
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
    unweighted = not board.importance_levels and any(cue.weight is None for cue in protocol.cues)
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
