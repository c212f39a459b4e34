"""The Procedure paragraph: the board, the way of opening, costs, deadlines and pay.

It has a sentence for each of the `TOPICS`. Where a topic's clause differs between blocks or conditions, the
sentence says where each one held.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from cuesearch_modeling.data.participant import Participant, protocol_name
from cuesearch_modeling.report.formatting import capitalized, in_quotes, join_words
from cuesearch_modeling.report.prose.levels import at_levels, name_levels
from cuesearch_modeling.report.prose.procedure_results import describe_results
from cuesearch_modeling.report.prose.procedure_topics import (
    STOPPING_CLAUSES,
    TOPICS,
    BlockInCondition,
    Topic,
    describe_options,
)
from cuesearch_shared.protocol.schema import (
    Protocol,
    Stopping,
)
from cuesearch_shared.session.session_state import Session


def procedure_paragraphs(people: Sequence[Participant]) -> Iterator[str]:
    """Yield a paragraph for each protocol. One from a table says what the table does not record."""
    by_protocol: dict[str, list[Participant]] = defaultdict(list)
    for person in people:
        by_protocol[protocol_name(person)].append(person)
    for name, members in by_protocol.items():
        sessions = [person.session for person in members if person.session]
        sentences = _describe_sessions(sessions) if sessions else _describe_table(members)
        heading = [f"In the protocol {in_quotes(name)}:"] if len(by_protocol) > 1 else []
        yield " ".join([*heading, *sentences])


def describe_manipulations(protocols: Sequence[Protocol]) -> Iterator[str]:
    """Yield what differs between levels, conditions or blocks, in one sentence for each of those."""
    settings = _settings(protocols)
    clauses_by_place: dict[str, list[str]] = defaultdict(list)
    by_version = []
    for topic in TOPICS:
        if len(set(map(topic, settings))) > 1:
            placed = _clause_by_place(topic, settings)
            for place, clause in placed.items():
                clauses_by_place[place].append(clause)
            if not placed:
                by_version.append(_sentence(topic, settings))
    for place, clauses in clauses_by_place.items():
        yield capitalized(f"{place}{':' if len(clauses) > 1 else ','} {'; '.join(clauses)}.")
    yield from by_version


def _describe_sessions(sessions: Sequence[Session]) -> Iterator[str]:
    settings = _settings([session.protocol for session in sessions])
    yield from filter(None, (_sentence(topic, settings) for topic in TOPICS))
    yield from describe_results(sessions)


def _settings(protocols: Sequence[Protocol]) -> list[BlockInCondition]:
    """Return the main blocks of each version and condition once, in the protocol's order."""
    in_order = sorted(
        protocols, key=lambda each: [*each.design.conditions, each.condition].index(each.condition)
    )
    distinct = {(protocol.version, protocol.condition): protocol for protocol in in_order}
    return [
        BlockInCondition(protocol, block) for protocol in distinct.values() for block in protocol.main_blocks
    ]


def _sentence(topic: Topic, settings: Sequence[BlockInCondition]) -> str:
    """Return the topic's clause or, if it has several, each with the levels at which it held."""
    clauses = list(map(topic, settings))
    if len(set(clauses)) == 1:
        return capitalized(f"{clauses[0]}.") if clauses[0] else ""
    if placed := _clause_by_place(topic, settings):
        return capitalized("; ".join(f"{place}, {clause}" for place, clause in placed.items()) + ".")
    alternatives = [clause or "this was not so" for clause in dict.fromkeys(clauses)]
    return f"Depending on the version of the protocol, {', or '.join(alternatives)}."


def _clause_by_place(topic: Topic, settings: Sequence[BlockInCondition]) -> dict[str, str]:
    """Return a topic's clauses by the words for where each held, or nothing if no levels say where."""
    clauses = list(map(topic, settings))
    names = list(dict.fromkeys(name for setting in settings for name in setting.levels))
    # The simplest explanation comes first: one factor, the condition or the block, and then the last two.
    for factors in [*([name] for name in names), ["condition", "block"]]:
        points = [tuple(setting.levels.get(name, "") for name in factors) for setting in settings]
        clause_by_point = dict(zip(points, clauses, strict=True))
        if all(map(all, points)) and [clause_by_point[point] for point in points] == clauses:
            return _name_places(factors, clause_by_point)
    return {}


def _name_places(factors: Sequence[str], clause_by_point: dict[tuple[str, ...], str]) -> dict[str, str]:
    """Return each clause once, by the words for all the levels at which it held."""
    points_by_clause = defaultdict(list)
    for point, clause in clause_by_point.items():
        if clause:
            points_by_clause[clause].append(point)
    placed = {}
    for clause, points in points_by_clause.items():
        if len(factors) == 1:
            where = at_levels(factors[0], [level for [level] in points])
        else:
            where = _in_blocks_of_conditions(points, {condition for condition, _ in clause_by_point})
        placed[where] = clause
    return placed


def _in_blocks_of_conditions(points: Sequence[tuple[str, ...]], all_conditions: Collection[str]) -> str:
    """Return words for some pairs of a condition and a block. Conditions with the same blocks go together."""
    blocks_by_condition = defaultdict(list)
    for condition, block in points:
        blocks_by_condition[condition].append(block)
    conditions_by_blocks = defaultdict(list)
    for condition, blocks in blocks_by_condition.items():
        conditions_by_blocks[tuple(sorted(blocks))].append(condition)
    places = []
    for conditions in conditions_by_blocks.values():
        where = at_levels("block", blocks_by_condition[conditions[0]])
        is_in_all = len(conditions) == len(all_conditions)
        places.append(where if is_in_all else f"{where} of {name_levels('condition', conditions)}")
    return join_words(places)


def _describe_table(people: Sequence[Participant]) -> Iterator[str]:
    """Yield what a table of trials shows of the procedure, and a gap to fill in with the rest."""
    tasks = [part for person in people for part in person.task.parts.values()]
    boards = dict.fromkeys(
        describe_options(task.n_options, task.cues.definitions, has_gambles=task.has_gambles)
        for task in tasks
    )
    yield f"On each trial, participants chose {', or '.join(boards)}."
    with_clicks = [task for task in tasks if task.has_clicks]
    if with_clicks:
        contents = {
            "one cue of one option" if task.is_cell_board else "one cue for all options"
            for task in with_clicks
        }
        yield f"Values were hidden in boxes, each of which held {' or '.join(sorted(contents))}."
    # A table that says nothing is read as free stopping, so only another regime is known.
    if any(task.stopping is not Stopping.FREE for task in tasks):
        yield capitalized(f"{', or '.join(sorted({STOPPING_CLAUSES[task.stopping] for task in tasks}))}.")
    if limits := sorted({task.max_openings for task in tasks if task.max_openings}):
        yield f"A trial allowed {' or '.join(map(str, limits))} openings at most."
    unknown = "how boxes opened" if with_clicks else "how the values were shown"
    if any(person.chose_from_memory for person in people):
        yield "Values had been learned beforehand, and were retrieved from memory."
        unknown = "how the values were learned"
    yield (
        f"[A trials table does not give the whole procedure. Say here {unknown}, and any costs, "
        "deadlines, feedback and pay.]"
    )
