"""Finding a protocol's folder, and loading its `protocol.toml` and tables as one `Protocol` per condition."""

import os
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from importlib import resources
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError, InputError, did_you_mean, quoted
from cuesearch_shared.loading.block_settings import TaskSettings, section_with_key
from cuesearch_shared.loading.design_sections import StudyStructure, Variant, read_study_structure
from cuesearch_shared.loading.memory_section import (
    check_memory_is_used,
    objects_file,
    read_memory_settings,
    with_screen_guides,
)
from cuesearch_shared.loading.online_section import read_online
from cuesearch_shared.loading.picture_files import PictureError, PictureFiles
from cuesearch_shared.loading.placeholders import TextSources, with_settings_filled_in
from cuesearch_shared.loading.protocol_tables import with_tables
from cuesearch_shared.loading.questionnaire_sections import (
    check_question_schedule,
    read_comprehension_question,
    read_questionnaire_item,
)
from cuesearch_shared.loading.response_settings import (
    check_confidence,
    check_number_wording,
    with_choice_keys,
    with_number_formats,
)
from cuesearch_shared.loading.settings_file import SettingsFile, SettingsSection
from cuesearch_shared.protocol.fingerprint import fingerprint
from cuesearch_shared.protocol.online import Online
from cuesearch_shared.protocol.schema import (
    Analysis,
    Board,
    Exclusion,
    Pay,
    Protocol,
    Reveal,
    Steering,
    Stopping,
    block_names,
)
from cuesearch_shared.protocol.texts import Texts
from cuesearch_shared.session.start_check import gamble_problems, missing_weights_message
from cuesearch_shared.strategies.among import parse_among
from cuesearch_shared.strategies.built_in import strategies_by_name, verdict_words
from cuesearch_shared.strategies.strategy import Strategy, tidy_name
from cuesearch_shared.warnings import deduplicate_warnings

PROTOCOL_FILE = "protocol.toml"
PROTOCOL_FORMAT = 3
_FIRST_EVENT_RESERVE_BYTES = 500_000  # for what a log's first event holds besides the protocol


def built_in_protocols() -> dict[str, Path]:
    """Return the folder of each protocol that comes with cuesearch, by its name."""
    root = resources.files("cuesearch_protocols")
    folders = sorted(Path(str(folder)) for folder in root.iterdir())
    return {folder.name: folder for folder in folders if (folder / PROTOCOL_FILE).is_file()}


def find_protocol(name: str | Path) -> Path:
    """Return the settings file of a protocol given as a folder, as that file, or by a built-in name."""
    path = Path(name)
    built_in = built_in_protocols()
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


class _StudySections(NamedTuple):
    """The sections of `protocol.toml` that every condition reads again, or reports its problems in."""

    task: SettingsSection
    text: SettingsSection
    questions: list[SettingsSection]
    questionnaire: list[SettingsSection]
    memory: SettingsSection


@deduplicate_warnings()
def load_protocol(name: str | Path, *, user_strategies: Collection[Strategy] = ()) -> tuple[Protocol, ...]:
    """Return one protocol for each condition, or raise an `InputError` with every problem in the files.

    The protocol may name the researcher's `user_strategies` as well as the built-in ones.
    """
    file = SettingsFile(find_protocol(name))
    top = file.top
    protocol_format = _read_format(top)
    text_section = top.section("text")
    question_sections = top.sections("questions", limits.MAX_QUESTIONS)
    structure = read_study_structure(top)
    questionnaire_sections = top.sections("questionnaire", limits.MAX_QUESTIONS)
    names_of_blocks = [name for block in structure.blocks for name in block_names(block.name, block.levels)]
    memory_section = top.section("memory")
    analysis = _read_analysis(top.section("analysis"), user_strategies)
    online = read_online(top.section("online"))
    # What is the same in all conditions. Each then gets its board, cues and blocks.
    common = Protocol(
        name=top.take("name", str, "").strip() or _folder_name(file.path),
        format=protocol_format,
        note=top.take("note", str, ""),
        cues=(),
        blocks=(),
        text=text_section.apply_to(Texts()),
        questions=tuple(map(read_comprehension_question, question_sections)),
        exclude=top.section("exclude").apply_to(Exclusion()),
        steering=_read_steering(top.section("steering"), user_strategies, analysis.among),
        analysis=analysis,
        design=structure.design,
        questionnaire=tuple(
            read_questionnaire_item(section, names_of_blocks) for section in questionnaire_sections
        ),
        pay=_read_pay(top.section("pay"), has_panel=online.has_panel),
        memory=read_memory_settings(memory_section),
    )
    text_section.known_keys.append("instruction_pictures")  # even if every condition has other instructions
    sections = _StudySections(
        top.section("task"), text_section, question_sections, questionnaire_sections, memory_section
    )
    task_settings = TaskSettings().updated_from(sections.task)
    protocols = [
        _load_condition(common, condition, task_settings, structure, sections)
        for condition in structure.conditions
    ]

    check_question_schedule(protocols[0], questionnaire_sections)
    check_number_wording(protocols[0], text_section)
    check_memory_is_used(protocols, memory_section)
    _check_reworded_labels(common.text, text_section, user_strategies)
    file.report_unknown_keys()
    if file.problems:
        raise InputError(*sorted(file.problems, key=lambda problem: (problem.file, problem.row or 0)))
    protocols = with_screen_guides(protocols)
    version = fingerprint(protocols)
    return tuple(replace(protocol, version=version) for protocol in protocols)


def _read_format(top: SettingsSection) -> Literal[2, 3]:
    """Return `Protocol.format`, or raise an `InputError` for a format that this cuesearch does not know."""
    version = top.take("format", int, 2)
    if not 1 <= version <= PROTOCOL_FORMAT:
        message = f"this cuesearch reads protocol formats up to {PROTOCOL_FORMAT}, not {version}. Upgrade it"
        top.add_problem("format", message)
        raise InputError(*top.file.problems)
    return 3 if version == 3 else 2


def load_online(name: str | Path) -> Online:
    """Return the section `[online]` of a protocol that `load_protocol` has accepted."""
    return read_online(SettingsFile(find_protocol(name)).top.section("online"))


def _folder_name(path: Path) -> str:
    """Return the name of a file's folder, in a form that is the same on every system.

    macOS takes accented letters apart, and Linux allows bytes that are not text.
    """
    name = os.fsencode(path.resolve().parent.name).decode(errors="replace")
    return unicodedata.normalize("NFC", name)


def _load_condition(
    common: Protocol,
    condition: Variant,
    settings: TaskSettings,
    structure: StudyStructure,
    sections: _StudySections,
) -> Protocol:
    """Return one condition's protocol: the `common` one with its settings, tables, pictures and wording."""
    for section in condition.sections:
        settings = settings.updated_from(section)
    # Problems with the condition as a whole are reported in the last section that shapes it.
    last_section = condition.sections[-1] if condition.sections else sections.task
    pictures = PictureFiles(last_section.file.path.parent)

    protocol = replace(common, condition=condition.name, levels=condition.levels)
    condition_pages = _read_condition_pages(condition.sections)
    protocol = _with_instructions(protocol, condition_pages, condition.sections, sections.text, pictures)
    protocol = with_tables(
        protocol, settings, structure, last_section, pictures, objects_file(sections.memory)
    )
    protocol = with_number_formats(with_choice_keys(protocol, last_section))
    sources = TextSources(
        task=last_section,
        text=sections.text,
        instructions=[section for section, pages in condition_pages for _ in pages],
        questions=sections.questions,
        questionnaire=sections.questionnaire,
        blocks=[block.sections for block in structure.blocks],
    )
    protocol = with_settings_filled_in(protocol, sources)
    _check_size(protocol, last_section)
    _check_settings(protocol, structure, last_section)
    check_confidence(protocol, last_section)
    return replace(protocol, pictures=tuple(pictures.pictures.values()))


class _InstructionPages(NamedTuple):
    """Pages of instructions, with the section in which their `instruction_pictures` are named."""

    section: SettingsSection
    pages: tuple[str, ...]


def _read_condition_pages(sections: Sequence[SettingsSection]) -> list[_InstructionPages]:
    """Return the instructions of those of a condition's sections that have any, level after level."""
    parts = [
        _InstructionPages(section, section.take("instructions", tuple[str, ...], ())) for section in sections
    ]
    return [part for part in parts if part.pages]


def _with_instructions(
    protocol: Protocol,
    condition_pages: list[_InstructionPages],
    condition_sections: Sequence[SettingsSection],
    text_section: SettingsSection,
    pictures: PictureFiles,
) -> Protocol:
    """Return the protocol with a condition's instructions and their pictures.

    A condition without pages gets those of `[text]`, for which it may still name other pictures.
    """
    for section in condition_sections:
        section.known_keys.append("instruction_pictures")
    naming_pictures = [section for section in condition_sections if "instruction_pictures" in section.values]
    parts = condition_pages
    if not parts:
        picture_section = naming_pictures[0] if naming_pictures else text_section
        parts = [_InstructionPages(picture_section, protocol.text.instructions)]
    for section in naming_pictures:
        if not any(section is part.section for part in parts):
            section.add_problem(
                "instruction_pictures", "put these beside the instructions that they belong to"
            )
    pages = tuple(page for part in parts for page in part.pages)
    digests = tuple(digest for part in parts for digest in _load_page_pictures(part, pictures))
    return replace(
        protocol,
        text=replace(protocol.text, instructions=pages),
        instruction_pictures=digests if any(digests) else (),
    )


def _load_page_pictures(part: _InstructionPages, pictures: PictureFiles) -> list[str]:
    """Return the digest of each page's picture, which is empty for a page that has none."""
    section, page_count = part.section, len(part.pages)
    names = section.take("instruction_pictures", tuple[str, ...], ())
    if len(names) > page_count:
        section.add_problem("instruction_pictures", f"there are {len(names)} pictures for {page_count} pages")
    digests = [""] * page_count
    for page, name in enumerate(names[:page_count]):
        try:
            digests[page] = pictures.load(name.strip())
        except PictureError as error:
            section.add_problem("instruction_pictures", str(error))
    return digests


def _check_size(protocol: Protocol, section: SettingsSection) -> None:
    """Add a problem if a session would have too many trials, or the protocol would not fit into an event."""
    trials = sum(block.trial_count for block in protocol.blocks)
    if trials > limits.MAX_TRIALS:
        section.add_problem(
            None, f"a session would have {trials:,} trials, and the limit is {limits.MAX_TRIALS:,}"
        )
    elif len(msgspec.json.encode(protocol)) > limits.MAX_EVENT_BYTES - _FIRST_EVENT_RESERVE_BYTES:
        section.add_problem(None, f"the protocol with its items exceeds {limits.MAX_EVENT_BYTES:,} bytes")


def _check_settings(protocol: Protocol, structure: StudyStructure, section: SettingsSection) -> None:
    """Add a problem for each setting that contradicts another one, or the tables."""
    board = protocol.board
    for index, cue in enumerate(protocol.cues):
        # A cue's range comes from the main items, and practice, if there is any, is the first block.
        practice_values = {value for item in protocol.blocks[0].items for value in item.values(index)}
        if cue.binary and not practice_values <= {0, 1}:
            message = f"the cue {quoted(cue.name)} is yes or no, except in the practice items"
            section.add_problem("practice", message)
    for key in ("confidence_levels", "importance_levels"):
        if getattr(board, key) == 1:
            section.add_problem(key, "a scale needs at least 2 levels; 0 asks for no rating")
    if not protocol.classified_blocks and protocol.blocks:
        with_training = section_with_key(structure.blocks[-1].sections, "training") or section
        message = "every block is training, so nothing would be classified. Add another block"
        with_training.add_problem("training", message)
    for block, variant in zip(protocol.main_blocks, structure.blocks, strict=False):
        for key, message in _board_problems(protocol.board_of(block), protocol):
            (section_with_key(variant.sections, key) or section).add_problem(key, message)
    if protocol.cues:
        for key, message in gamble_problems(protocol):
            section.add_problem(key, message)
    if message := missing_weights_message(protocol):
        section.add_problem(None, message)


def _board_problems(board: Board, protocol: Protocol) -> Iterator[tuple[str, str]]:
    """Yield each key of one of a protocol's boards that cannot hold, with the reason."""
    if not board.reveal.has_boxes:
        kind = "an open board" if board.reveal is Reveal.OPEN else "a board from memory"
        no_boxes = f'{kind} has no boxes to open. Set reveal = "cell" or "row"'
        if board.stopping is not Stopping.FREE:
            yield "stopping", f'{kind} has no search to stop. Set stopping = "free"'
        if board.opening.closes:
            yield "opening", no_boxes
        if board.max_openings:
            yield "max_openings", no_boxes
    cues_lack_weights = not board.importance_levels and any(cue.weight is None for cue in protocol.cues)
    if board.show_weights and cues_lack_weights and not protocol.main_items[0].weights:
        yield "show_weights", "neither the table of cues nor the items have weights to show"


def _check_reworded_labels(
    text: Texts, section: SettingsSection, user_strategies: Collection[Strategy]
) -> None:
    """Add a problem for each key of `[text.strategies]` that is neither a strategy nor another verdict."""
    labels = verdict_words(user_strategies)
    for label in sorted(text.strategies.keys() - labels.keys()):
        section.add_problem("strategies", f"{quoted(label)} is no label. {did_you_mean(label, labels)}")


def _read_pay(section: SettingsSection, *, has_panel: bool) -> Pay | None:
    """Read `[pay]`. A section that is absent or empty, as when all its keys are commented out, gives None.

    A panel pays the base in full, so there the base is also the minimum. Each log then holds that rule.
    """
    pay = section.apply_to(Pay())
    if pay.maximum is not None and pay.maximum < pay.minimum:
        section.add_problem("maximum", "this is below the minimum")
    if has_panel:
        for key, bound in (("minimum", pay.minimum), ("maximum", pay.maximum)):
            if key in section.values and bound is not None and bound < pay.base:
                message = (
                    "this is below the base, which a panel such as Prolific always pays in full. Remove it, "
                    "or lower the base and give people starting_points under [task] that they can lose"
                )
                section.add_problem(key, message)
        pay = replace(pay, minimum=max(pay.minimum, pay.base))
    if not pay.currency.isprintable() or len(pay.currency) > limits.MAX_NAME_CHARACTERS:
        section.add_problem("currency", 'write a short name or sign, such as "EUR" or "€"')
    return replace(pay, currency=pay.currency.strip()) if section.values else None


def _read_analysis(section: SettingsSection, user_strategies: Collection[Strategy]) -> Analysis:
    """Read `[analysis]`, with the strategies under `among` checked, sorted and spelt as cuesearch does."""
    analysis = section.apply_to(Analysis())
    try:
        among = parse_among(analysis.among, user_strategies) if analysis.among else ()
    except CuesearchError as error:
        section.add_problem("among", str(error))
        among = ()
    return replace(analysis, among=among)


def _read_steering(
    section: SettingsSection, user_strategies: Collection[Strategy], among: Collection[str]
) -> Steering:
    """Read `[steering]`, with the strategies under `between` checked and spelt as cuesearch does."""
    known = [name for name, strategy in strategies_by_name(user_strategies).items() if strategy.is_model]
    steering = section.apply_to(Steering())
    between = tuple(dict.fromkeys(map(tidy_name, steering.between)))
    for name in between:
        if name not in known:
            section.add_problem("between", f"{quoted(name)} is no strategy. {did_you_mean(name, known)}")
        elif among and name not in among:
            section.add_problem("between", f"{quoted(name)} is not listed under `among` in [analysis]")
    if len(between) == 1:
        section.add_problem("between", "name two strategies or more, or leave the key out")
    return replace(steering, between=between)
