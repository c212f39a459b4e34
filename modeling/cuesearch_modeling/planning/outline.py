"""A study's design and questionnaire as `check` shows them, and warnings about the design."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

import pandas as pd
from msgspec.structs import asdict, replace

from cuesearch_shared.errors import quoted
from cuesearch_shared.protocol.design import Factor, Ordering
from cuesearch_shared.protocol.item_variables import item_variable_names
from cuesearch_shared.protocol.memory import Memory
from cuesearch_shared.protocol.question_schedule import scheduled_questions
from cuesearch_shared.protocol.schema import BLOCK_BOARD_KEYS, Block, Protocol, design_cell_protocols
from cuesearch_shared.protocol.standard_texts import has_costs
from cuesearch_shared.protocol.texts import Texts

type _Setting = float | str | None

_MAX_VALUES_LISTED = 8
_CUES_COST_POINTS = re.compile(r"Each cue that you \w+ costs points")  # as built-in protocols put it
_ORDERING_WORDS = {
    Ordering.FIXED: "as written",
    Ordering.LATIN_SQUARE: "counterbalanced by a Latin square",
    Ordering.ALL_ORDERS: "in all orders",
    Ordering.INTERLEAVED: "interleaved",
}


def outline_tables(conditions: Sequence[Protocol]) -> dict[str, pd.DataFrame]:
    """Return tables of a study's factors, blocks, design cells and questionnaire, by their titles.

    Those that a simple study has no use for are left out.
    """
    first = conditions[0]
    design = first.design
    design_cells = design_cell_protocols(conditions)
    has_several_blocks = len(first.main_blocks) > 1
    tables = {}
    if design.factors:
        tables["Factors"] = pd.DataFrame(map(_factor_row, design.factors))
    if learning_rows := [_learning_row(one, one.memory) for one in conditions if one.memory]:
        tables["Learning"] = pd.DataFrame(learning_rows).dropna(axis="columns", how="all")
    if has_several_blocks:
        rows = [row for protocol in conditions for row in _block_rows(protocol)]
        tables["Blocks"] = pd.DataFrame(rows).dropna(axis="columns", how="all")
    cell_count, target = len(design_cells), design.target_per_cell
    if has_several_blocks or cell_count > 1 or target:
        title = f"{cell_count} design {'cell' if cell_count == 1 else 'cells'}"
        if has_several_blocks:
            title += f", with the blocks {_ORDERING_WORDS[design.ordering]}"
        if target:
            title += f". The target is {target} people in each, {target * cell_count} in all"
        tables[title] = pd.DataFrame(map(_design_cell_row, design_cells))
    if item_rows := list(_item_column_rows(conditions)):
        tables["Further columns of the items"] = pd.DataFrame(item_rows)
    if first.questionnaire:
        tables["Questionnaire"] = pd.DataFrame(_question_rows(first))
    return tables


def _factor_row(factor: Factor) -> dict[str, str]:
    varies = "within people" if factor.within else "between people"
    return {"factor": factor.name, "varies": varies, "levels": ", ".join(factor.levels)}


def _learning_row(protocol: Protocol, memory: Memory) -> dict[str, object]:
    return {
        "condition": protocol.condition or None,
        "objects": len(memory.objects),
        "criterion": f"{memory.right_values_needed} of {memory.value_count} values",
        "repeats at most": memory.max_repeats,
        "final test": "yes" if memory.final_test else "no",
    }


def _block_rows(protocol: Protocol) -> Iterator[dict[str, object]]:
    """Yield a row for each of a condition's blocks but practice, with the settings in which they differ."""
    blocks = protocol.main_blocks
    block_settings = [_block_settings(protocol, block) for block in blocks]
    varying_keys = [
        key for key in block_settings[0] if len({settings[key] for settings in block_settings}) > 1
    ]
    for block, settings in zip(blocks, block_settings, strict=True):
        yield {
            "condition": protocol.condition or None,
            "block": block.name,
            "trials": _trial_range(block),
            **{key: _format_setting(settings[key]) for key in varying_keys},
        }


def _block_settings(protocol: Protocol, block: Block) -> dict[str, _Setting]:
    """Return the value of each key that a block may set."""
    board = {key: getattr(protocol.board_of(block), key) for key in BLOCK_BOARD_KEYS}
    return {"training": block.training, "criterion": block.criterion, **board, **asdict(block.rules)}


def _trial_range(block: Block) -> int | str:
    least = len(block.items) * block.repeats
    return least if least == block.trial_count else f"{least} to {block.trial_count}"


def _format_setting(value: _Setting) -> str:
    """Return a setting as it is written in `protocol.toml`, or "none" if it is not set."""
    if value is None or isinstance(value, str):
        return str(value or "none")
    return str(value).lower() if isinstance(value, bool) else Texts().format_number(value)


def _design_cell_row(protocol: Protocol) -> dict[str, str]:
    """Return the row of one design cell's protocol: the cell's name, its levels, and its order of blocks."""
    names_by_position = defaultdict(list)
    for block, position in zip(protocol.blocks, protocol.positions, strict=True):
        names_by_position[position].append(block.name)
    stages = [" mixed with ".join(names_by_position[position]) for position in sorted(names_by_position)]
    name = protocol.design_cell or "everyone"
    return {"design cell": name, **protocol.levels, "order": ", then ".join(stages)}


def _item_column_rows(conditions: Sequence[Protocol]) -> Iterator[dict[str, str]]:
    """Yield a row for each further column of the items, with its name in the data and its values."""
    names = {
        column: name for protocol in conditions for column, name in item_variable_names(protocol).items()
    }
    items = [item for protocol in conditions for item in protocol.main_items]
    for column, name in names.items():
        values = dict.fromkeys(value for item in items for key, value in item.columns if key == column)
        numbers = sorted(value for value in values if not isinstance(value, str))
        words = [*map(_format_setting, numbers), *(value for value in values if isinstance(value, str))]
        if len(words) > _MAX_VALUES_LISTED:
            words = [
                f"{words[0]} to {words[-1]}" if len(numbers) == len(words) else f"{len(words)} different ones"
            ]
        yield {"column": column, "in the data": name, "values": ", ".join(words)}


def _question_rows(protocol: Protocol) -> Iterator[dict[str, str]]:
    """Yield a row for each question, with the columns that its answers get in any order of the blocks."""
    answer_names: dict[str, list[str]] = defaultdict(list)
    for ordered in design_cell_protocols([protocol]):
        for scheduled in scheduled_questions(ordered):
            answer_names[scheduled.question.name].append(scheduled.name)
    has_screening = any(question.can_screen_out for question in protocol.questionnaire)
    for question in protocol.questionnaire:
        yield {
            "when": question.when.value,
            "type": str(question.__struct_config__.tag),
            "required": "yes" if question.required else "no",
            "in the data": ", ".join(dict.fromkeys(answer_names[question.name])),
            **({"screens out": question.screening_text()} if has_screening else {}),
        }


def design_warnings(conditions: Sequence[Protocol]) -> Iterator[str]:
    """Yield warnings about factors that are confounded with practice or have two identical levels.

    Others are for `missed_criterion`, if no condition has a criterion, and for instructions that say that
    free cues cost points.
    """
    for protocol in conditions:
        claim = _CUES_COST_POINTS.search(" ".join(protocol.text.instructions))
        if claim and not has_costs(protocol):
            where = f" in the condition {quoted(protocol.condition)}" if protocol.condition else ""
            yield f"Cues are free{where}, but the instructions say {quoted(claim[0])}. Reword them."
    has_criterion = any(
        protocol.memory or any(block.criterion is not None for block in protocol.blocks)
        for protocol in conditions
    )
    if any(protocol.exclude.missed_criterion for protocol in conditions) and not has_criterion:
        yield "missed_criterion excludes nobody, because there is no criterion to miss."
    design = conditions[0].design
    for factor in design.factors:
        if factor.within and design.ordering is Ordering.FIXED:
            yield (
                f"Everyone gets the levels of {quoted(factor.name)} in one order, so its effect cannot be "
                "told from that of practice."
            )
        treatments = {level: _treatments(conditions, factor, level) for level in factor.levels}
        for first, second in combinations(factor.levels, 2):
            if treatments[first] == treatments[second]:
                levels = f"{quoted(first)} and {quoted(second)} of {quoted(factor.name)}"
                yield f"The levels {levels} look the same to a participant."
                break


def _treatments(conditions: Sequence[Protocol], factor: Factor, level: str) -> Sequence[Protocol | Block]:
    """Return the blocks or conditions with this level, without their names, which participants never see."""
    if factor.within:
        return [
            replace(block, name="", levels={})
            for protocol in conditions
            for block in protocol.blocks
            if block.levels.get(factor.name) == level
        ]
    return [
        replace(protocol, condition="", levels={})
        for protocol in conditions
        if protocol.levels[factor.name] == level
    ]
