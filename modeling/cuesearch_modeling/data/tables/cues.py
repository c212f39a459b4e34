"""Each participant's cues, where the table of cues leaves validities or ranges to be counted.

They are counted for each group from its own members' trials, so that nobody outside a group moves its result.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cuesearch_modeling.data.tables.people import GroupKey, ParticipantColumns
from cuesearch_shared.errors import listed, quoted
from cuesearch_shared.loading.cue_tables.cue_direction import warn_of_reversed_cues
from cuesearch_shared.loading.cue_tables.cue_table import CueTable, widen_ranges
from cuesearch_shared.protocol.schema import OPTIONS, Cue, Item
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.warnings import warn


class ResolvedCues(NamedTuple):
    """A person's complete cues. `items_counted` is that of `CueArrays`."""

    cues: tuple[Cue, ...]
    items_counted: tuple[int, ...] | None


def resolve_cues(
    cue_table: CueTable, people: Mapping[str, ParticipantColumns], items: Mapping[str, Sequence[Item]]
) -> dict[str, ResolvedCues]:
    """Return the complete cues of each of the `people` whom a table of cues applies to, by ID.

    `items` has each person's items, by ID. An excluded person gets their group's cues, with ranges widened to
    fit. This raises the problems of the table of cues, and warns of cues that are doubtful.
    """
    ids_by_group: dict[GroupKey, list[str]] = defaultdict(list)
    for person_id, person in people.items():
        ids_by_group[person.group].append(person_id)
    all_items = [item for person_id in people for item in items[person_id]]
    has_right_answers = any(item.correct for item in all_items)
    cues_by_person: dict[str, ResolvedCues] = {}
    distinct_cues = set()
    for group, ids in ids_by_group.items():
        included_ids = [person_id for person_id in ids if not people[person_id].excluded]
        counted_items = [item for person_id in included_ids or ids for item in items[person_id]]
        scope = _describe_group(group) if len(ids_by_group) > 1 else ""
        # A pilot of a few trials must not keep the study from being read.
        has_included_real_people = included_ids and group.kind is SessionKind.REAL
        if has_right_answers and not has_included_real_people and not cue_table.can_resolve(counted_items):
            warn(f"There are too few trials to count validities{scope}, so these come from the whole table.")
            counted_items = all_items
        cues = cue_table.resolve(counted_items, scope)
        warn_of_reversed_cues(cue_table, counted_items, scope)
        distinct_cues.add(cues)
        are_counted = cues[0].validity is not None and (
            "validity" in cue_table.stated[0].blank or any(people[one].validities_counted for one in ids)
        )
        items_counted = _items_counted(cues, counted_items) if are_counted else None
        for person_id in ids:
            own_cues = widen_ranges(cues, items[person_id]) if people[person_id].excluded else cues
            cues_by_person[person_id] = ResolvedCues(own_cues, items_counted)
    cue_table.reader.raise_problems()
    file_name = cue_table.reader.table.path.name
    if not (has_right_answers or cue_table.reader.has_column("direction") or cue_table.has_probabilities):
        _warn_of_assumed_direction(file_name, [cue for cues in distinct_cues for cue in cues])
    if len(distinct_cues) > 1:
        warn(
            f"The validities, discrimination rates or ranges that {file_name} leaves empty "
            "were counted for each group apart, and differ between groups."
        )
    return cues_by_person


def _items_counted(cues: Sequence[Cue], items: Sequence[Item]) -> tuple[int, ...]:
    """Return on how many items with a right answer each cue discriminates.

    An item counts once, however often it was shown and on whichever sides.
    """
    distinct = {
        (frozenset(item.options), item.options[OPTIONS.index(item.correct)]): item
        for item in items
        if item.correct
    }
    return tuple(
        sum(cue.discriminates(item.values(index)) for item in distinct.values())
        for index, cue in enumerate(cues)
    )


def _warn_of_assumed_direction(file_name: str, cues: Sequence[Cue]) -> None:
    """Name the numeric cues. Without right answers, nothing shows that a price points the wrong way."""
    numeric = {cue.name for cue in cues if not cue.binary and not cue.levels and cue.validity is None}
    if numeric:
        warn(
            f"{file_name} has no column direction, so more counts as better for "
            f"{listed(sorted(numeric))}. Where less is better, as with a price, set direction to lower."
        )
    between_0_and_1 = {cue.name for cue in cues if cue.minimum >= 0 and cue.maximum <= 1} & numeric
    if between_0_and_1 and between_0_and_1 != numeric:
        warn(
            f"If the options are gambles, with probabilities in {listed(sorted(between_0_and_1))}, add the "
            f"column probability_of to {file_name}. Without it, expected value and the priority heuristic "
            "are not considered, and the strategies that are found can be wrong."
        )


def _describe_group(group: GroupKey) -> str:
    """Return words to add to a sentence, such as " for pilot sessions in condition 'high'"."""
    kind = f" for {group.kind.value} sessions" if group.kind is not SessionKind.REAL else ""
    condition = f" in condition {quoted(group.condition)}" if group.condition else ""
    protocol = f" of {quoted(group.protocol)}" if group.protocol else ""
    return kind + condition + protocol
