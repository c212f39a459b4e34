"""The section on who took part, and what varied."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from enum import Enum
from statistics import fmean, stdev
from typing import NamedTuple

from cuesearch_modeling.data.columns import ColumnRole
from cuesearch_modeling.data.cue_importance import FIRST_DIFFERENCE
from cuesearch_modeling.data.lost_participant import LostParticipant
from cuesearch_modeling.data.participant import Participant, item_key, protocol_name
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.variables import Variable
from cuesearch_modeling.effects.verdicts import compares_verdicts
from cuesearch_modeling.report.analyses import PlannedAnalysis
from cuesearch_modeling.report.formatting import (
    collapse_number_runs,
    format_count,
    format_range,
    in_quotes,
    join_words,
)
from cuesearch_modeling.report.parts import ReportPart, ReportTable
from cuesearch_modeling.report.prose.procedure import describe_manipulations
from cuesearch_modeling.report.prose.sample import describe_participants
from cuesearch_shared.protocol.design import Ordering
from cuesearch_shared.protocol.schema import Protocol
from cuesearch_shared.tables.table import column_key

_ORDERING_SENTENCES = {
    Ordering.LATIN_SQUARE: "The order of the blocks was counterbalanced with a balanced Latin square.",
    Ordering.ALL_ORDERS: "The order of the blocks was counterbalanced over all orders.",
    Ordering.INTERLEAVED: "The trials of the blocks were interleaved.",
    Ordering.FIXED: "The blocks came in one fixed order, so their effects include those of practice.",
}
_MAX_LEVELS_LISTED = 8


class _VariableUse(NamedTuple):
    """A variable as it is in one design. Each group and each analysis has its own, under the same name."""

    variable: Variable
    design: EffectsDesign


class _Status(Enum):
    """What became of someone who began. A value is the heading of its column."""

    ANALYSED = "Analysed"
    EXCLUDED = "Excluded"
    WITHOUT_TRIALS = "Without a trial"
    SCREENED_OUT = "Screened out after trials"


class _HeadCount(NamedTuple):
    """The number of people in one group with one order of the blocks, which is "" if there is none."""

    group: str
    order: str
    people: Counter[_Status]


def design_section(study: Study, plans: Sequence[PlannedAnalysis]) -> Iterator[ReportPart]:
    """Yield a paragraph on the people and the variables, and a table of the design cells' sizes."""
    sentences = [*describe_participants(study), *describe_variables(study, plans)]
    protocols = [person.session.protocol for person in study.primary_participants if person.session]
    if len({protocol.name for protocol in protocols}) == 1:
        sentences += describe_manipulations(protocols)
    sentences += _describe_item_columns(study, plans)
    yield " ".join(sentences)
    head_counts = _head_counts(study)
    if len(head_counts) > 1:
        yield _head_count_table(head_counts)


def _describe_item_columns(study: Study, plans: Sequence[PlannedAnalysis]) -> Iterator[str]:
    """Yield a sentence on the further columns of the items that no analysis has compared."""
    designs = [design for plan in plans for design in plan.designs.values()]
    compared = {column_key(variable.name) for design in designs for variable in design.variables}
    names = {
        name: None
        for person in study.primary_participants
        for name, declared in person.declared.items()
        if declared.role is ColumnRole.ITEM and name not in compared
    }
    if names:
        listed = join_words([f"“{name}”" for name in names])
        yield f"The items are also described by {listed}, which --within or --covariate can name."


def describe_variables(study: Study, plans: Sequence[PlannedAnalysis]) -> Iterator[str]:
    """Yield sentences on the factors, the covariates and the order of blocks, protocol by protocol.

    Beside real people, pilots and simulations are not described.
    """
    primary_people = study.primary_participants
    designs_by_protocol: dict[str, list[EffectsDesign]] = defaultdict(list)
    for plan in plans:
        for design in plan.designs.values():
            if design.people[0] in primary_people:
                designs_by_protocol[protocol_name(design.people[0])].append(design)
    for name, designs in designs_by_protocol.items():
        people = [person for person in primary_people if protocol_name(person) == name]
        if len(people) < len(primary_people):
            yield f"In the protocol “{name}”, with {format_count(len(people), 'participant')}:"
        protocols = [person.session.protocol for person in people if person.session]
        for uses in _uses_by_variable(designs):
            if any(use.variable.is_factor for use in uses):
                yield from _describe_factor(uses)
                yield from _describe_items_by_level(uses)
            else:
                yield _describe_covariate(uses)
                yield from _describe_missing_covariate(uses)
            yield from _define_derived_variable(uses[0])
        yield from _describe_block_orders(protocols)


def _define_derived_variable(use: _VariableUse) -> Iterator[str]:
    """Yield what a variable means, if cuesearch worked it out and the researcher did not supply it."""
    people = use.design.people
    has_own_column = any(FIRST_DIFFERENCE in person.trial_column_names for person in people)
    if column_key(use.variable.name) == FIRST_DIFFERENCE and not has_own_column:
        yield "An item's first_difference is the rank of the best cue on which its options differed."
    if compares_verdicts([use.variable], people):
        yield (
            "The factor verdict was not assigned. It is each participant's classification from their choices "
            "and any clicks, without response times or confidence."
        )


def _uses_by_variable(designs: Sequence[EffectsDesign]) -> list[list[_VariableUse]]:
    """Return a list for each variable, with its use in every design that has it.

    A variable that is within people in some designs, and between people in others, gets two lists.
    """
    uses: dict[tuple[str, bool], list[_VariableUse]] = defaultdict(list)
    for design in designs:
        for variable in design.variables:
            uses[variable.name, variable.within].append(_VariableUse(variable, design))
    return list(uses.values())


def _uses_of_first_kind(uses: Sequence[_VariableUse]) -> list[_VariableUse]:
    """Return the uses whose people are of the same kind (real, pilot or simulated) as the first use's."""
    kind = uses[0].design.people[0].kind
    return [use for use in uses if use.design.people[0].kind is kind]


def _describe_factor(uses: Sequence[_VariableUse]) -> Iterator[str]:
    """Yield sentences on a factor's levels and their sizes."""
    factor = uses[0].variable
    levels = list(dict.fromkeys(level for use in uses for level in use.variable.levels))
    shown = collapse_number_runs([in_quotes(level) for level in levels])
    if len(shown) > _MAX_LEVELS_LISTED:
        shown = [*shown[:2], "…", shown[-1]]
    subject = f"The factor {factor.name} ({', '.join(shown)})"
    if factor.within:
        trials = format_range(_trial_counts_per_level(uses))
        yield f"{subject} varied within participants, with {trials} trials at each level."
    else:
        yield f"{subject} varied between participants."
        if len(levels) <= _MAX_LEVELS_LISTED:
            yield _describe_level_sizes(uses, levels)


def _describe_items_by_level(uses: Sequence[_VariableUse]) -> Iterator[str]:
    """Yield a sentence if a factor's levels did not have the same items, unless it describes the items."""
    items_by_level: dict[Hashable, set[Hashable]] = defaultdict(set)
    for factor, design in _uses_of_first_kind(uses):
        if design.describes_items(factor):
            return
        for group in design.trial_groups:
            items_by_level[group.point[factor.name]].update(item_key(trial.item) for trial in group.trials)
    first, *others = items_by_level.values()
    shared, everything = first.intersection(*others), first.union(*others)
    if shared != everything:
        yield (
            f"The levels had different items: of the {len(everything):,} in all, {len(shared) or 'none'} "
            "occurred at every level."
        )


def _trial_counts_per_level(uses: Sequence[_VariableUse]) -> list[int]:
    """Return the number of trials that each person had at each level of a factor."""
    counts = []
    for factor, design in uses:
        for person in design.people:
            count_by_level = Counter(factor.observed_values([person]))
            counts += [count_by_level[level] for level in factor.levels]
    return counts


def _describe_level_sizes(uses: Sequence[_VariableUse], levels: Sequence[str]) -> str:
    """Return a sentence with the number of people at each level of a factor between people.

    Whoever lacks only a covariate counts too, as in the size of the whole sample.
    """
    level_by_id = {
        person.id: factor.value_for(person)
        for factor, design in _uses_of_first_kind(uses)
        for person in (*design.people, *design.left_out)
        if person.trials and not person.excluded
    }
    counts = Counter(level_by_id.values())
    first, *others = levels
    clauses = [f"Level {in_quotes(first)} had {format_count(counts[first], 'participant')}"]
    clauses += [f"level {in_quotes(level)} had {counts[level]:,}" for level in others]
    return f"{join_words(clauses)}."


def _describe_covariate(uses: Sequence[_VariableUse]) -> str:
    """Return a sentence with a covariate's statistics, which are over trials if it varies within people."""
    numbers = [
        float(value)
        for variable, design in _uses_of_first_kind(uses)
        for value in variable.observed_values(design.people)
    ]
    statistics = (
        f"M = {fmean(numbers):.4g}, SD = {stdev(numbers):.3g}, from {min(numbers):g} to {max(numbers):g}"
    )
    covariate = uses[0].variable
    role = "within" if covariate.within else "between"
    return f"The covariate {covariate.name} ({statistics}) varied {role} participants."


def _describe_missing_covariate(uses: Sequence[_VariableUse]) -> Iterator[str]:
    """Yield a sentence with the number of people who are not excluded, and lack a covariate."""
    lacking = {
        person
        for covariate, design in _uses_of_first_kind(uses)
        for person in design.left_out
        if person.trials and not person.excluded and not covariate.observed_values([person])
    }
    if lacking:
        who = format_count(len(lacking), "participant")
        yield f"It was missing for {who}, whom we left out of the analyses that include it."


def _describe_block_orders(protocols: Sequence[Protocol]) -> Iterator[str]:
    """Yield how the blocks were ordered. Orders are only counterbalanced if each was given to somebody."""
    by_ordering: dict[Ordering, list[Protocol]] = defaultdict(list)
    for protocol in protocols:
        if protocol.design.orders or any(factor.within for factor in protocol.design.factors):
            by_ordering[protocol.design.ordering].append(protocol)
    for ordering, ordered_protocols in by_ordering.items():
        planned = {name for protocol in ordered_protocols for name in protocol.design.order_names}
        given = {protocol.order for protocol in ordered_protocols}
        if given < planned:  # a proper subset
            yield (
                f"The data have {len(given):,} of the {len(planned):,} planned orders of the blocks, so the "
                "order is not counterbalanced."
            )
        else:
            yield _ORDERING_SENTENCES[ordering]


def _head_counts(study: Study) -> list[_HeadCount]:
    """Return who began in each design cell, also in one whose order nobody has had yet."""
    head_counts = []
    everybody: list[Participant | LostParticipant] = [*study.participants, *study.lost]
    for group, people in study.in_groups(everybody).items():
        sessions = [person.session for person in people if isinstance(person, Participant) and person.session]
        planned_orders = [name for session in sessions for name in session.protocol.design.order_names]
        statuses: dict[str, Counter[_Status]] = {order: Counter() for order in planned_orders}
        for person in people:
            order = _block_order(person) if sessions else ""
            statuses.setdefault(order, Counter())[_status(person)] += 1
        head_counts += [_HeadCount(group, order, counts) for order, counts in statuses.items()]
    return head_counts


def _status(person: Participant | LostParticipant) -> _Status:
    if isinstance(person, LostParticipant):
        return _Status.SCREENED_OUT if person.is_screened_out else _Status.WITHOUT_TRIALS
    if person.excluded:
        return _Status.EXCLUDED
    return _Status.ANALYSED if person.trials else _Status.WITHOUT_TRIALS


def _block_order(person: Participant | LostParticipant) -> str:
    """Return the name of the person's order of the blocks, or "" if they have none."""
    if isinstance(person, LostParticipant):
        return person.columns["order"].text if "order" in person.columns else ""
    return person.session.protocol.order if person.session else ""


def _head_count_table(head_counts: Sequence[_HeadCount]) -> ReportTable:
    """Return the table of the design cells. The order and the rarer statuses have a column only if needed."""
    has_orders = any(count.order for count in head_counts)
    text_headings = ["Group", "Order"] if has_orders else ["Group"]
    shown = {_Status.ANALYSED, _Status.EXCLUDED}.union(*(count.people for count in head_counts))
    statuses = [status for status in _Status if status in shown]
    rows = []
    for count in head_counts:
        texts = [count.group, count.order] if has_orders else [count.group]
        rows.append([*texts, *(str(count.people[status]) for status in statuses)])
    headings = [*text_headings, *(status.value for status in statuses)]
    return ReportTable("Participants in each design cell", headings, rows, text_columns=len(text_headings))
