"""From a folder with `protocol.toml` and its tables to one resolved `Protocol` for each condition."""

import os
import unicodedata
from collections.abc import Collection, Sequence
from functools import reduce
from importlib import resources
from pathlib import Path

import msgspec
from msgspec.structs import fields, replace

from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError, InputError, did_you_mean, quoted
from cuesearch_shared.loading.design_sections import read_study_structure
from cuesearch_shared.loading.picture_files import PictureError, PictureFiles
from cuesearch_shared.loading.placeholders import TextSources, with_settings_filled_in
from cuesearch_shared.loading.protocol_tables import TaskSettings, with_tables
from cuesearch_shared.loading.questionnaire_sections import check_question_schedule, read_question
from cuesearch_shared.loading.settings_file import SettingsFile, SettingsSection
from cuesearch_shared.protocol import schema
from cuesearch_shared.protocol.fingerprint import fingerprint
from cuesearch_shared.protocol.schema import Protocol, block_names
from cuesearch_shared.protocol.texts import Texts
from cuesearch_shared.session.start_check import missing_weights_message
from cuesearch_shared.strategies.built_in import strategies_by_name, verdict_words
from cuesearch_shared.strategies.strategy import Strategy, tidy_name
from cuesearch_shared.warnings import deduplicate_warnings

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


@deduplicate_warnings()
def load_protocol(name: str | Path, *, user_strategies: Collection[Strategy] = ()) -> tuple[Protocol, ...]:
    """One protocol for each condition. Raises an `InputError` with every problem in the files.

    It may name the researcher's `own` strategies beside the built-in ones.
    """
    file = SettingsFile(find_protocol(name))
    top = file.top
    if (version := top.take("format", int, PROTOCOL_FORMAT)) not in range(1, PROTOCOL_FORMAT + 1):
        top.add_problem(
            "format",
            f"this cuesearch reads protocol formats up to {PROTOCOL_FORMAT}, not {version}. Upgrade it",
        )
        raise InputError(*file.problems)
    text, questions = top.section("text"), top.sections("questions", limits.MAX_QUESTIONS)
    layout, asked = read_study_structure(top), top.sections("questionnaire", limits.MAX_QUESTIONS)
    called = [name for block in layout.blocks for name in block_names(block.name, block.levels)]
    common = Protocol(
        name=top.take("name", str, "").strip() or _folder_name(file.path),
        note=top.take("note", str, ""),
        cues=(),
        blocks=(),
        text=text.apply_to(Texts()),
        questions=tuple(map(_question, questions)),
        exclude=top.section("exclude").apply_to(schema.Exclusion()),
        steering=_steering(
            top.section("steering"), [n for n, s in strategies_by_name(user_strategies).items() if s.is_model]
        ),
        analysis=top.section("analysis").apply_to(schema.Analysis()),
        design=layout.design,
        questionnaire=tuple(read_question(section, called) for section in asked),
        pay=_pay(top),
    )
    text.known_keys.append("instruction_pictures")  # even where every condition has its own
    task = top.section("task")
    base = TaskSettings().updated_from(task)
    protocols: list[Protocol] = []
    for condition in layout.conditions:
        settings, section = (
            reduce(TaskSettings.updated_from, condition.sections, base),
            (task, *condition.sections)[-1],
        )
        files = PictureFiles(file.path.parent)
        protocol = replace(common, condition=condition.name, levels=condition.levels)
        protocol, pages = _with_instructions(protocol, text, condition.sections, files)
        protocol = with_tables(protocol, settings, layout, section, files)
        sources = TextSources(
            section, text, pages, questions, asked, [block.sections for block in layout.blocks]
        )
        protocol = with_settings_filled_in(protocol, sources)
        _check_settings(protocol, section)
        protocols.append(replace(protocol, pictures=tuple(files.pictures.values())))
    check_question_schedule(protocols[0], asked)
    labels = verdict_words(user_strategies)
    for label in sorted({label for each in protocols for label in each.text.strategies} - labels.keys()):
        text.add_problem("strategies", f"{quoted(label)} is no label. {did_you_mean(label, labels)}")
    file.report_unknown_keys()
    if file.problems:
        raise InputError(*sorted(file.problems, key=lambda problem: (problem.file, problem.row or 0)))
    study_version = fingerprint(protocols)
    return tuple(replace(protocol, version=study_version) for protocol in protocols)


def _folder_name(path: Path) -> str:
    """The same on every system: macOS takes accents apart, and Linux allows bytes that are no text."""
    return unicodedata.normalize("NFC", os.fsencode(path.resolve().parent.name).decode(errors="replace"))


def _with_instructions(
    protocol: Protocol, text: SettingsSection, sections: Sequence[SettingsSection], files: PictureFiles
) -> tuple[Protocol, list[SettingsSection]]:
    """Also gives the section of each of the condition's own pages, which come level after level."""
    own = [(section, section.take("instructions", tuple[str, ...], ())) for section in sections]
    pictured = [section for section in sections if "instruction_pictures" in section.values]
    parts = [(section, pages) for section, pages in own if pages]
    parts = parts or [((pictured or [text])[0], protocol.text.instructions)]
    for section in sections:
        section.known_keys.append("instruction_pictures")
    for section in [section for section in pictured if all(section is not owner for owner, _ in parts)]:
        section.add_problem("instruction_pictures", "put these beside the instructions that they belong to")
    digests = [digest for section, pages in parts for digest in _page_pictures(section, len(pages), files)]
    texts = replace(protocol.text, instructions=tuple(page for _, pages in parts for page in pages))
    protocol = replace(protocol, text=texts, instruction_pictures=tuple(digests) if any(digests) else ())
    return protocol, [section for section, pages in own for _ in pages]


def _page_pictures(section: SettingsSection, pages: int, files: PictureFiles) -> list[str]:
    names = section.take("instruction_pictures", tuple[str, ...], ())
    if len(names) > pages:
        section.add_problem("instruction_pictures", f"there are {len(names)} pictures for {pages} pages")
    digests = [""] * pages
    for page, name in enumerate(names[:pages]):
        try:
            digests[page] = files.load(name.strip())
        except PictureError as error:
            section.add_problem("instruction_pictures", str(error))
    return digests


def _check_settings(protocol: Protocol, section: SettingsSection) -> None:
    board = protocol.board
    trials = sum(block.trial_count for block in protocol.blocks)
    if trials > limits.MAX_TRIALS:
        section.add_problem(
            None, f"a session would have {trials:,} trials, and the limit is {limits.MAX_TRIALS:,}"
        )
    elif len(msgspec.json.encode(protocol)) > limits.MAX_EVENT_BYTES - 500_000:
        section.add_problem(None, f"the protocol with its items exceeds {limits.MAX_EVENT_BYTES:,} bytes")
    for index, cue in enumerate(protocol.cues):
        practised = {value for item in protocol.blocks[0].items for value in item.values(index)}
        if cue.binary and not practised <= {0, 1}:
            section.add_problem(
                "practice", f"the cue {quoted(cue.name)} is yes or no, except in the practice items"
            )
    if board.reveal is schema.Reveal.OPEN and board.stopping is not schema.Stopping.FREE:
        section.add_problem("stopping", 'an open board has no search to stop. Set stopping = "free"')
    if board.reveal is schema.Reveal.OPEN and board.opening.closes:
        section.add_problem("opening", 'an open board has no boxes to open. Set reveal = "cell" or "row"')
    if board.reveal is schema.Reveal.OPEN and board.max_openings:
        section.add_problem(
            "max_openings", 'an open board has no boxes to open. Set reveal = "cell" or "row"'
        )
    for scale in ("confidence_levels", "importance_levels"):
        if getattr(board, scale) == 1:
            section.add_problem(scale, "a scale needs at least 2 levels; 0 asks for no rating")
    unweighted = not board.importance_levels and any(cue.weight is None for cue in protocol.cues)
    if board.show_weights and unweighted and not protocol.main_items[0].weights:
        section.add_problem("show_weights", "neither the table of cues nor the items have weights to show")
    if lack := missing_weights_message(protocol):
        section.add_problem(None, lack)


def _pay(top: SettingsSection) -> schema.Pay | None:
    """An empty section, as in a protocol whose keys are all switched off, pays nothing."""
    section = top.section("pay")
    pay = section.apply_to(schema.Pay())
    if pay.maximum is not None and pay.maximum < pay.minimum:
        section.add_problem("maximum", "this is below the minimum")
    if not pay.currency.isprintable() or len(pay.currency) > limits.MAX_NAME_CHARACTERS:
        section.add_problem("currency", 'write a short name or sign, such as "EUR" or "€"')
    return replace(pay, currency=pay.currency.strip()) if section.values else None


def _steering(section: SettingsSection, strategies: Collection[str]) -> schema.Steering:
    steering = section.apply_to(schema.Steering())
    between = tuple(dict.fromkeys(map(tidy_name, steering.between)))
    for name in between:
        if name not in strategies:
            section.add_problem("between", f"{quoted(name)} is no strategy. {did_you_mean(name, strategies)}")
    if len(between) == 1:
        section.add_problem("between", "name two strategies or more, or leave the key out")
    return replace(steering, between=between)


def _question(section: SettingsSection) -> schema.Question:
    values = {field.name: section.take(field.name, field.type) for field in fields(schema.Question)}
    for key in [key for key in values if section.values.get(key, "") == ""]:
        section.add_problem(None, f"this question has no {key!r}")
    question = schema.Question(**values)
    if question.answers and question.correct is not None and question.correct not in question.answers:
        section.add_problem(
            "correct", f"not one of the answers. {did_you_mean(question.correct, question.answers)}"
        )
    if question.answers and len(set(question.answers) - {""}) < len(question.answers):
        section.add_problem("answers", "each answer needs a wording of its own")
    return question
