"""From the sections of `protocol.toml` that lay out a study to its conditions, blocks and orders."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Annotated

from msgspec import Meta

from cuesearch_shared import limits
from cuesearch_shared.errors import InputError, quoted
from cuesearch_shared.ids import loose_key, visible_text
from cuesearch_shared.loading.column_names import take_column_name
from cuesearch_shared.loading.settings_file import SettingsSection
from cuesearch_shared.protocol.design import (
    Design,
    Factor,
    Order,
    Ordering,
    counterbalanced_orders,
    design_cell_name,
)
from cuesearch_shared.protocol.schema import LEVEL_SEPARATOR

# Any number of crossed sections may have these: they are names, or pages that follow one another.
_SHARED_KEYS = {"factor", "level", "name", "introduction", "instructions", "instruction_pictures"}


@dataclass(frozen=True)
class Variant:
    """A condition or a block, with the sections that change its settings."""

    name: str
    levels: dict[str, str]
    sections: tuple[SettingsSection, ...]


@dataclass(frozen=True)
class StudyStructure:
    """Practice goes by the `practice` sections, which are no factor's level."""

    design: Design
    conditions: list[Variant]
    blocks: list[Variant]
    practice: tuple[SettingsSection, ...]


type _Levels = dict[str, dict[str, SettingsSection]]  # by factor, and then by level


def read_study_structure(top: SettingsSection) -> StudyStructure:
    """Problems are noted. One that leaves no design to go on with is raised, with those before it."""
    between = _factors(top.sections("between", limits.MAX_CONDITIONS))
    within = _factors(top.sections("within", limits.MAX_BLOCKS))
    for name in between.keys() & within.keys():
        _first(within[name]).add_problem("factor", f"{quoted(name)} is also a factor between people")
    conditions = _conditions(top, between)
    written = top.sections("blocks", limits.MAX_BLOCKS)
    stages = [Variant(each.take("name", str, str(each.index + 1)), {}, (each,)) for each in written]
    _refuse_over(top, "within", _size(within) * max(1, len(stages)), limits.MAX_BLOCKS, "blocks")
    _check_keys([*(list(levels.values()) for levels in within.values()), written])
    parts = _crossed(within)
    blocks = [_joined(pair) for pair in product(parts, stages)] if stages else parts
    if not within and not stages:
        blocks = [Variant("main", {}, ())]

    section = top.section("design")
    ordering = section.take("order", Ordering, Ordering.LATIN_SQUARE if within else Ordering.FIXED)
    if within or ordering is not Ordering.FIXED:
        _check_names(stages)
    ordered = [each.name for each in (parts if within else blocks)]
    design = Design(
        factors=tuple(
            Factor(name=name, levels=tuple(levels), within=is_within)
            for factors, is_within in ((between, False), (within, True))
            for name, levels in factors.items()
        ),
        ordering=ordering,
        conditions=tuple(each.name for each in conditions if each.name),
        orders=_orders(section, ordering, ordered, len(blocks) // len(ordered), len(conditions)),
        target_per_cell=section.take("target_per_cell", Annotated[int, Meta(ge=1, le=limits.MAX_SESSIONS)]),
    )
    cells = [design_cell_name(each.name, order) for each in conditions for order in design.order_names]
    for names in (cells, [block.name for block in blocks] if within else []):
        if len(set(names)) < len(names) and not top.file.problems:
            top.add_problem(None, f"two combinations are both called {quoted(max(names, key=names.count))}")
    return StudyStructure(design, conditions, blocks, tuple(written[:1]))


def _factors(sections: Sequence[SettingsSection]) -> _Levels:
    factors: _Levels = {}
    for section in sections:
        section.refuse("name", "a level goes by the keys factor and level")
        section.refuse("levels", f"write [[{section.name}]] once for each level, with the key level")
        if type(section.values.get("level")) is float:
            section.values["level"] = f"{section.values['level']:.15g}"
        name, level = take_column_name(section, "factor"), visible_text(section.take("level", str, ""))
        levels = factors.setdefault(name, {})
        if not level and not section.values.get("level"):
            section.add_problem("level", 'each level needs a name, such as level = "high"')
        elif not level.isprintable() or len(level) > limits.MAX_NAME_CHARACTERS:
            section.add_problem(
                "level", f"a name is one line of up to {limits.MAX_NAME_CHARACTERS} characters"
            )
        elif loose_key(level) in map(loose_key, levels):
            section.add_problem("level", f"the factor {quoted(name)} already has the level {quoted(level)}")
        levels[level] = section
    for name, levels in factors.items():
        if name and len(levels) == 1:
            header = f"[[{_first(levels).name}]]"
            advice = f"Write {header} once for each level, and spell the factor alike in all"
            _first(levels).add_problem("factor", f"{quoted(name)} has only one level. {advice}")
    return factors


def _first(levels: dict[str, SettingsSection]) -> SettingsSection:
    return next(iter(levels.values()))


def _size(factors: _Levels) -> int:
    return math.prod(map(len, factors.values()))


def _refuse_over(
    section: SettingsSection, key: str, count: int, limit: int, what: str, advice: str = ""
) -> None:
    if count > limit:
        many = f"{count:,}" if count < 10**9 else "far too many"
        section.add_problem(key, f"this makes {many} {what}, and the limit is {limit}{advice}")
        raise InputError(*section.file.problems)


def _conditions(top: SettingsSection, between: _Levels) -> list[Variant]:
    conditions: list[Variant] = []
    for section in top.sections("conditions", limits.MAX_CONDITIONS):
        name = section.take("name", str, "").strip()
        if name.casefold() in ["", *(other.name.casefold() for other in conditions)]:
            section.add_problem("name", "each condition needs a name of its own")
        conditions.append(Variant(name, {}, (section,)))
    if conditions and between:
        top.add_problem("conditions", "to cross these with [[between]], write them as a factor's levels too")
        raise InputError(*top.file.problems)
    _refuse_over(top, "between", _size(between), limits.MAX_CONDITIONS, "conditions")
    _check_keys([list(levels.values()) for levels in between.values()])
    return conditions or _crossed(between)


def _crossed(factors: _Levels) -> list[Variant]:
    """Every combination of levels. Without factors there is one, which has no name."""
    levels = [
        [Variant(level, {name: level}, (section,)) for level, section in its.items()]
        for name, its in factors.items()
    ]
    return [_joined(combination) for combination in product(*levels)]


def _joined(variants: Sequence[Variant]) -> Variant:
    return Variant(
        LEVEL_SEPARATOR.join(each.name for each in variants if each.sections),
        {factor: level for each in variants for factor, level in each.levels.items()},
        tuple(section for each in variants for section in each.sections),
    )


def _check_keys(crossed: Sequence[Sequence[SettingsSection]]) -> None:
    """Of two sections that are crossed, neither overrides the other."""
    for ones, others in combinations(crossed, 2):
        taken = {key: one for one in ones for key in one.values if key not in _SHARED_KEYS}
        for other in others:
            for key in other.values.keys() & taken.keys():
                factor = quoted(taken[key].values.get("factor", ""))
                other.add_problem(
                    key, f"the factor {factor} sets this too, and they are crossed. Keep one of them"
                )


def _check_names(blocks: Sequence[Variant]) -> None:
    for place, block in enumerate(blocks):
        if loose_key(block.name) in ["", *(loose_key(other.name) for other in blocks[:place])]:
            block.sections[0].add_problem("name", "in this design each block needs a name of its own")


def _orders(
    section: SettingsSection, ordering: Ordering, parts: Sequence[str], blocks_each: int, conditions: int
) -> tuple[Order, ...]:
    """The `parts` are what is put in order. Each is a run of `blocks_each` blocks, which stay together."""
    if ordering is Ordering.FIXED:
        return ()
    if len(parts) == 1:
        if "order" in section.values and not section.file.problems:
            section.add_problem(
                "order", "there is nothing to put in order. Add [[within]] levels, or [[blocks]]"
            )
        return ()
    if ordering is Ordering.INTERLEAVED:
        return (Order(name="", positions=tuple(range(1, blocks_each + 1)) * len(parts)),)
    if ordering is Ordering.ALL_ORDERS:
        cells = math.factorial(len(parts)) * conditions
        _refuse_over(
            section, "order", cells, limits.MAX_DESIGN_CELLS, "cells", '. "latin-square" needs fewer'
        )
    rows = counterbalanced_orders(ordering, len(parts))
    _refuse_over(section, "order", len(rows) * conditions, limits.MAX_DESIGN_CELLS, "cells")
    return tuple(
        Order(
            name=", ".join(parts[part] for part in row),
            positions=tuple(
                row.index(part) * blocks_each + block + 1
                for part in range(len(parts))
                for block in range(blocks_each)
            ),
        )
        for row in rows
    )
