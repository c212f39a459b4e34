"""A study's design and questionnaire as `check` shows them, and what may be amiss in the design."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

import pandas as pd
from msgspec.structs import asdict, replace

from cuesearch_shared.errors import quoted
from cuesearch_shared.protocol.design import Factor, Ordering
from cuesearch_shared.protocol.question_schedule import scheduled_questions
from cuesearch_shared.protocol.schema import Block, Protocol, design_cell_protocols
from cuesearch_shared.protocol.texts import Texts

_ORDERINGS = {
    Ordering.FIXED: "as written",
    Ordering.LATIN_SQUARE: "in a balanced Latin square",
    Ordering.ALL_ORDERS: "in all orders",
    Ordering.INTERLEAVED: "interleaved",
}


def outline_tables(conditions: Sequence[Protocol]) -> dict[str, pd.DataFrame]:
    """Tables by their titles. Those that a simple study has no use for are left out."""
    first, cells = conditions[0], design_cell_protocols(conditions)
    design, tables = first.design, {}
    if design.factors:
        tables["Factors"] = pd.DataFrame(map(_factor_row, design.factors))
    has_blocks = sum(not block.practice for block in first.blocks) > 1
    if has_blocks:
        rows = [row for protocol in conditions for row in _block_rows(protocol)]
        tables["Blocks"] = pd.DataFrame(rows).dropna(axis="columns", how="all")
    if has_blocks or len(cells) > 1 or design.target_per_cell:
        title = f"Design: {len(cells)} {'cell' if len(cells) == 1 else 'cells'}"
        if has_blocks:
            title += f", with the blocks {_ORDERINGS[design.ordering]}"
        if target := design.target_per_cell:
            title += f". The target is {target} people a cell, {target * len(cells)} in all"
        tables[title] = pd.DataFrame(map(_cell_row, cells))
    if first.questionnaire:
        tables["Questionnaire"] = pd.DataFrame(_question_rows(design_cell_protocols([first])))
    return tables


def _factor_row(factor: Factor) -> dict[str, str]:
    varies = "within people" if factor.within else "between people"
    return {"factor": factor.name, "varies": varies, "levels": ", ".join(factor.levels)}


def _block_rows(protocol: Protocol) -> Iterator[dict[str, object]]:
    """With the settings in which blocks differ."""
    blocks = [block for block in protocol.blocks if not block.practice]
    rules = [asdict(block.rules) for block in blocks]
    varied = [key for key in rules[0] if len({each[key] for each in rules}) > 1]
    for block, its in zip(blocks, rules, strict=True):
        settings: dict[str, object] = {key: _as_typed(its[key]) for key in varied}
        yield {
            "condition": protocol.condition or None,
            "block": block.name,
            "trials": block.trial_count,
        } | settings


def _as_typed(value: float) -> str:
    return str(value).lower() if isinstance(value, bool) else Texts().format_number(value)


def _cell_row(cell: Protocol) -> dict[str, str]:
    names = defaultdict(list)
    for block, position in zip(cell.blocks, cell.positions, strict=True):
        names[position].append(block.name)
    order = ", then ".join(" mixed with ".join(names[position]) for position in sorted(names))
    return {"cell": cell.design_cell or "everyone", **cell.levels, "order": order}


def _question_rows(cells: Sequence[Protocol]) -> Iterator[dict[str, str]]:
    columns: dict[str, dict[str, None]] = defaultdict(dict)
    for cell in cells:
        for asking in scheduled_questions(cell):
            columns[asking.question.name][asking.name] = None
    for question in cells[0].questionnaire:
        yield {
            "when": question.when.value,
            "type": str(question.__struct_config__.tag),
            "required": "yes" if question.required else "no",
            "in the data": ", ".join(columns[question.name]),
        }


def design_warnings(conditions: Sequence[Protocol]) -> Iterator[str]:
    design = conditions[0].design
    for factor in design.factors:
        if factor.within and design.ordering is Ordering.FIXED:
            yield (
                f"Everyone gets the levels of {quoted(factor.name)} in one order, so its effect cannot be "
                "told from that of practice."
            )
        met = {level: _met(conditions, factor, level) for level in factor.levels}
        for one, other in combinations(factor.levels, 2):
            if met[one] == met[other]:
                levels = f"{quoted(one)} and {quoted(other)} of {quoted(factor.name)}"
                yield f"The levels {levels} look the same to a participant."
                break


def _met(conditions: Sequence[Protocol], factor: Factor, level: str) -> Sequence[Protocol | Block]:
    """What people meet at that level, without its names."""
    if factor.within:
        blocks = [block for each in conditions for block in each.blocks]
        return [replace(each, name="", levels={}) for each in blocks if each.levels.get(factor.name) == level]
    return [
        replace(each, condition="", levels={}) for each in conditions if each.levels[factor.name] == level
    ]
