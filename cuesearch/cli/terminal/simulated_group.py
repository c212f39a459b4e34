"""What `simulate --people` says about the group that it has simulated."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

from cuesearch_experiment.simulation.group import SimulatedPerson
from cuesearch_shared.errors import listed, quoted
from cuesearch_shared.protocol.schema import Protocol
from cuesearch_shared.session.session_state import Session


class GroupSummary:
    """Describes a simulated group, so that an analysis can be compared with the truth.

    Call `add` with each session that has been run, and then `lines`.
    """

    def __init__(self, group: Sequence[SimulatedPerson]) -> None:
        self._agent_types = {person.participant: person.agent_type for person in group}
        self._complete_by_cell: Counter[str] = Counter()
        self._people_by_strategy: dict[str, list[str]] = defaultdict(list)
        # Each person's share of their first strategy: by that strategy's label, and then by the levels.
        self._shares: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def add(self, session: Session) -> None:
        """Count a session of one of the group's people."""
        is_complete = bool(session.ended and session.ended.ending.is_complete)
        self._complete_by_cell[_cell_in_words(session.protocol)] += is_complete
        agent_type = self._agent_types[session.started.participant]
        self._people_by_strategy[agent_type.strategy].append(session.started.participant)
        population = agent_type.population
        if population and population.effects:
            shares = population.personal_shares(session.started.seed, session.classified_trials)
            for levels, share in shares.items():
                named = zip(population.factors, levels, strict=True)
                where = " and ".join(f"{factor.name} is {quoted(level)}" for factor, level in named)
                self._shares[population.toolbox.tools[0].label][where].append(share)

    def lines(self, folder: Path) -> Iterator[str]:
        """Yield the lines that say how many are complete, who has which strategy, and the true shares."""
        ids, complete = list(self._agent_types), self._complete_by_cell.total()
        yield f"{complete} of {len(ids)} simulated people, {ids[0]} to {ids[-1]}, are complete in {folder}."
        if len(self._complete_by_cell) > 1:
            for cell, count in sorted(self._complete_by_cell.items()):
                yield f"  {count} in {cell}"
        if len(self._people_by_strategy) > 1:
            yield "Their true strategies:"
            for strategy, people in self._people_by_strategy.items():
                yield f"  {strategy}: {listed(people)}"
        for label, shares_by_levels in self._shares.items():
            yield f"The true share of {label} in this sample:"
            for where, shares in sorted(shares_by_levels.items()):
                yield f"  {fmean(shares):.0%} where {where}"


def _cell_in_words(protocol: Protocol) -> str:
    """Return words such as "the condition 'cheap' and the order of blocks 'high, low'"."""
    condition = [f"the condition {quoted(protocol.condition)}"] if protocol.condition else []
    order = [f"the order of blocks {quoted(protocol.order)}"] if protocol.order else []
    return " and ".join(condition + order)
