"""Each participant's cues, where the table of cues leaves validities or ranges to be counted.

They are counted for each group from its own members' trials, so that nobody outside a group moves its result.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from cuesearch_modeling.data.tables.people import ParticipantColumns
from cuesearch_shared.errors import listed, quoted
from cuesearch_shared.loading.cue_tables.cue_direction import warn_of_reversed_cues
from cuesearch_shared.loading.cue_tables.cue_table import CueTable, widen_ranges
from cuesearch_shared.protocol.schema import Cue, Item
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.warnings import warn


def resolve_cues(
    table: CueTable, people: Mapping[str, ParticipantColumns], items: Mapping[str, Sequence[Item]]
) -> dict[str, tuple[Cue, ...]]:
    """`people` are those whom `table` applies to. The excluded get their group's cues, widened to fit."""
    groups: dict[object, list[str]] = defaultdict(list)
    for name, about in people.items():
        groups[about.group].append(name)
    cues: dict[str, tuple[Cue, ...]] = {}
    counted = set()
    has_answers = any(item.correct for name in people for item in items[name])
    for names in groups.values():
        about = people[names[0]]
        included = [name for name in names if not people[name].excluded]
        pool = [item for name in included or names for item in items[name]]
        whose = _whose(about) if len(groups) > 1 else ""
        # A pilot of a few trials must not keep the study from being read.
        if has_answers and not (included and about.kind is SessionKind.REAL) and not table.can_resolve(pool):
            warn(f"There are too few trials to count validities{whose}, so these come from the whole table.")
            pool = [item for name in people for item in items[name]]
        common = table.resolve(pool, whose)
        warn_of_reversed_cues(table, pool, whose)
        counted.add(common)
        cues |= {
            name: widen_ranges(common, items[name]) if people[name].excluded else common for name in names
        }
    table.reader.raise_problems()
    if not has_answers and not table.reader.has_column("direction"):
        _tell_assumed_direction(table, [cue for common in counted for cue in common])
    if len(counted) > 1:
        warn(
            f"The validities, discrimination rates or ranges that {table.reader.table.path.name} leaves empty "
            "were counted for each group apart, and differ between groups."
        )
    return cues


def _tell_assumed_direction(table: CueTable, cues: Sequence[Cue]) -> None:
    """Without right answers nothing shows that a cue such as a price points the wrong way."""
    numeric = {cue.name for cue in cues if not cue.binary and not cue.levels and cue.validity is None}
    if numeric:
        warn(
            f"{table.reader.table.path.name} has no column direction, so more counts as better for "
            f"{listed(sorted(numeric))}. Where less is better, as with a price, set direction to lower."
        )


def _whose(about: ParticipantColumns) -> str:
    kind = f" for {about.kind.value} sessions" if about.kind is not SessionKind.REAL else ""
    condition = f" in condition {quoted(about.condition)}" if about.condition else ""
    protocol = f" of {quoted(about.protocol)}" if about.protocol else ""
    return kind + condition + protocol
