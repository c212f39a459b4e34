"""The first section: who took part, and what varied."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean, stdev

from msgspec.structs import asdict

from cuesearch_modeling.data.conduct import without_measured_value
from cuesearch_modeling.data.participant import Participant, protocol_name
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.variables import Variable
from cuesearch_modeling.report.answers import PlannedAnalysis
from cuesearch_modeling.report.parts import (
    ReportPart,
    Table,
    collapse_number_runs,
    format_count,
    in_quotes,
    join_words,
)
from cuesearch_shared.protocol.design import Ordering
from cuesearch_shared.protocol.schema import OpeningMode, Protocol
from cuesearch_shared.tables.table import column_key

_SETTINGS = {
    "deadline_seconds": "deadline",
    "opening_delay_seconds": "opening delay",
    "cue_cost": "cue cost",
    "starting_points": "number of points at the start",
    "reward": "reward",
    "penalty": "penalty",
    "feedback": "feedback",
    "stopping": "stopping",
    "opening": "way of opening",
    "hover_seconds": "least duration of hovering",
    "max_openings": "limit on openings",
    "show_validities": "display of validities",
    "show_weights": "display of weights",
}
_OFF_AT_ZERO = ("deadline_seconds", "opening_delay_seconds", "max_openings")
_ORDERINGS = {
    Ordering.LATIN_SQUARE: "The order of the blocks was counterbalanced with a balanced Latin square.",
    Ordering.ALL_ORDERS: "The order of the blocks was counterbalanced over all orders.",
    Ordering.INTERLEAVED: "The trials of the blocks were interleaved.",
    Ordering.FIXED: "The blocks came in one fixed order, so their effects include those of practice.",
}
_LEVELS_LISTED = 8


def design_section(study: Study, questions: Sequence[PlannedAnalysis]) -> Iterator[ReportPart]:
    yield " ".join([*describe_participants(study), *describe_variables(study, questions)])
    if len(rows := _cells(study)) > 1:
        has_orders = any(order for _, order, *_ in rows)
        yield Table(
            "Participants in each cell",
            ["Group", "Order", "Analysed", "Excluded"] if has_orders else ["Group", "Analysed", "Excluded"],
            [row if has_orders else [row[0], *row[2:]] for row in rows],
            words=2 if has_orders else 1,
        )
    if study.notes:
        yield f"“About these data”, below, has {format_count(len(study.notes), 'note')} to read as well."


def describe_participants(study: Study) -> Iterator[str]:
    people, everybody = study.included, study.participants
    if not people:
        yield "Every participant is excluded or has no trial."
        return
    kinds = Counter(person.kind.value for person in people)
    who = join_words(
        [format_count(n, f"{kind} participant".removeprefix("real ")) for kind, n in kinds.items()]
    )
    reasons = Counter("excluded" if p.excluded else "without a trial" for p in everybody if p not in people)
    others = join_words([f"{count:,} {reason}" for reason, count in reasons.items()])
    yield f"We analysed the data of {who}" + (f", leaving out {others}." if others else ".")
    options, cues = _span([p.task.n_options for p in people]), _span([len(p.task.cues) for p in people])
    trials = _span([len(person.trials) for person in people])
    noun = "trial" if trials == "1" else "trials"
    subject = "Each" if len(people) > 1 else "That participant"
    yield f"{subject} had {trials} {noun} with {options} options and {cues} cues."
    if any(len(person.trials) < len(person.history) for person in people):
        numbers = [trial.number for person in people for trial in person.trials]
        yield f"Only trials {min(numbers)} to {max(numbers)} were scored."
    rules = Counter(without_measured_value(reason) for person in everybody for reason in person.excluded)
    if rules:
        yield f"The reasons for exclusion were {join_words([f'“{rule}” ({n:,})' for rule, n in rules.items()])}."


def describe_variables(study: Study, questions: Sequence[PlannedAnalysis]) -> Iterator[str]:
    """Each protocol by itself. Beside real people, pilots and simulations are not described."""
    main, by_protocol = set(study.primary_participants), defaultdict[str, list[EffectsDesign]](list)
    for design in (design for asked in questions for design in asked.designs.values()):
        if design.people[0] in main:
            by_protocol[protocol_name(design.people[0])].append(design)
    for name, designs in by_protocol.items():
        people = [person for person in study.primary_participants if protocol_name(person) == name]
        if len(people) < len(main):
            yield f"In the protocol “{name}”, with {format_count(len(people), 'participant')}:"
        yield from _varied_among(people, designs)


def _varied_among(people: Sequence[Participant], analysed: Sequence[EffectsDesign]) -> Iterator[str]:
    seen: dict[tuple[str, bool], list[tuple[Variable, EffectsDesign]]] = {}
    for design in analysed:
        for variable in design.variables:
            seen.setdefault((variable.name, variable.within), []).append((variable, design))
    for (name, is_within), uses in seen.items():
        how = "within" if is_within else "between"
        if levels := list(dict.fromkeys(level for variable, _ in uses for level in variable.levels)):
            runs = collapse_number_runs([in_quotes(level) for level in levels])
            shown = runs if len(runs) <= _LEVELS_LISTED else [*runs[:2], "…", runs[-1]]
            each = f", with {_span(_trials_a_level(uses))} trials at each level" if how == "within" else ""
            yield f"The factor {name} ({', '.join(shown)}) varied {how} participants{each}."
            if len(levels) <= _LEVELS_LISTED:
                yield from _people_a_level(uses, levels) if how == "between" else ()
                yield from _settings_by_level(people, name, levels)
        else:
            yield f"The covariate {name} ({_summary(uses)}) varied {how} participants."
    yield from _block_orders(people)


def _block_orders(people: Sequence[Participant]) -> Iterator[str]:
    """Yield how the blocks were ordered. Orders are only counterbalanced if each was given to somebody."""
    protocols: dict[Ordering, list[Protocol]] = defaultdict(list)
    for protocol in [person.session.protocol for person in people if person.session]:
        if protocol.design.orders or any(factor.within for factor in protocol.design.factors):
            protocols[protocol.design.ordering].append(protocol)
    for ordering, own in protocols.items():
        planned = {name for protocol in own for name in protocol.design.order_names}
        given = {protocol.order for protocol in own}
        if given < planned:
            yield (
                f"The data have {len(given):,} of the {len(planned):,} planned orders of the blocks, so the "
                "order is not counterbalanced."
            )
        else:
            yield _ORDERINGS[ordering]


def _people_a_level(uses: Sequence[tuple[Variable, EffectsDesign]], levels: Sequence[str]) -> Iterator[str]:
    """Those of another kind than the first are left out."""
    kind = uses[0][1].people[0].kind
    level_of = {p.id: factor.value_for(p) for factor, design in uses for p in design.people if p.kind is kind}
    counts = Counter(level_of.values())
    first, *others = levels
    sizes = [f"Level {in_quotes(first)} had {format_count(counts[first], 'participant')}"]
    sizes += [f"level {in_quotes(level)} had {counts[level]:,}" for level in others]
    yield f"{join_words(sizes)}."


def _settings_by_level(people: Sequence[Participant], factor: str, levels: Sequence[str]) -> Iterator[str]:
    """The protocol's settings that had one value at each level, and not the same at all."""
    values: dict[str, dict[str | None, set[object]]] = defaultdict(lambda: defaultdict(set))
    for protocol in [person.session.protocol for person in people if person.session]:
        for block in [block for block in protocol.blocks if not block.practice]:
            at = {"condition": protocol.condition, "block": block.name} | protocol.levels | block.levels
            for setting, value in (asdict(protocol.board) | asdict(block.rules)).items():
                if setting != "hover_seconds" or protocol.board.opening is OpeningMode.HOVER:
                    values[setting][at.get(column_key(factor))].add(value)
    for setting, by_level in values.items():
        own = [by_level[level] for level in levels]
        if all(len(each) == 1 for each in own) and len(set().union(*own)) > 1:
            clauses = [
                f"level {in_quotes(level)} {_setting_clause(setting, value)}"
                for level, [value] in zip(levels, own, strict=True)
            ]
            yield f"At {'; at '.join(clauses)}."


def _setting_clause(setting: str, value: object) -> str:
    """Return a clause such as "the deadline was 15 s" or "there was no deadline"."""
    noun = _SETTINGS.get(setting, f"setting {setting}")
    if setting in _OFF_AT_ZERO and not value:
        return f"there was no {noun}"
    return f"the {noun} was {_in_words(setting, value)}"


def _in_words(setting: str, value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if value == "":
        return "not set"
    if isinstance(value, float):
        return f"{value:g} s" if setting.endswith("_seconds") else f"{value:g}"
    return str(value)


def _trials_a_level(uses: Sequence[tuple[Variable, EffectsDesign]]) -> list[int]:
    counts = []
    for factor, design in uses:
        for person in design.people:
            own = Counter(factor.value_for(person, trial) for trial in person.trials)
            counts += [own[level] for level in factor.levels]
    return counts


def _summary(uses: Sequence[tuple[Variable, EffectsDesign]]) -> str:
    """Over trials if it varies within people. Those of another kind than the first are left out."""
    kind = uses[0][1].people[0].kind
    numbers = [
        float(value)
        for covariate, design in uses
        for person in design.people
        if person.kind is kind
        for trial in (person.trials if covariate.within else [None])
        if (value := covariate.value_for(person, trial)) is not None
    ]
    return f"M = {fmean(numbers):.4g}, SD = {stdev(numbers):.3g}, from {min(numbers):g} to {max(numbers):g}"


def _span(counts: Sequence[int]) -> str:
    return " to ".join(dict.fromkeys(f"{count:,}" for count in (min(counts), max(counts))))


def _cells(study: Study) -> list[list[str]]:
    """An order that nobody has had yet has a row too."""
    included, rows = {person.id for person in study.included}, []
    readmitted = tuple(replace(person, excluded=()) for person in study.participants)
    for group, people in Study(readmitted).groups().items():
        designs = [person.session.protocol.design for person in people if person.session]
        planned = [name for each in designs for name in each.order_names]
        for order in dict.fromkeys([*planned, *map(_order, people)]):
            counts = Counter(person.id in included for person in people if _order(person) == order)
            rows.append([group, order, str(counts[True]), str(counts[False])])
    return rows


def _order(person: Participant) -> str:
    return person.session.protocol.order if person.session else ""
