"""A whole simulated group: IDs that are free, cells filled evenly, and people who differ."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from random import Random
from statistics import NormalDist

from cuesearch_experiment.network.requests import sessions_of
from cuesearch_experiment.recording import enrolment
from cuesearch_experiment.recording.booth import Booth
from cuesearch_experiment.recording.open_session import Seat, play_simulated, seated
from cuesearch_experiment.recording.starting import Start
from cuesearch_experiment.simulation.behaviour import Behaviour, Errors
from cuesearch_experiment.simulation.population import Population
from cuesearch_experiment.task import randomization
from cuesearch_shared.protocol.schema import Protocol
from cuesearch_shared.session.events import Kind
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.session.trial_state import TrialState
from cuesearch_shared.storage.withdrawals import has_withdrawn, marker_name
from cuesearch_shared.wire.cell_balance import by_cell, emptiest
from cuesearch_shared.wire.messages import Cell

_ERROR_SPREAD = 0.3  # between people, on the probit scale
_BOOTHS = 32  # at a pace, so many work at once


@dataclass(frozen=True)
class Sort:
    """A sort of simulated person. `words` are the options that make one, less the error `rates`."""

    words: str
    behaviour: Behaviour
    rates: Mapping[str, float] = field(default_factory=dict)
    population: Population | None = None

    @property
    def described(self) -> str:
        """For the log."""
        name, *options = self.words.split(" --")
        rates = [f"{rate.replace('_', '-')} {value}" for rate, value in self.rates.items()]
        return " --".join([name, *rates, *options])

    def person(self) -> Behaviour:
        """What is their own follows from the session's seed, so a resumed session has the same person."""

        def shares(session: Session, trial: TrialState) -> Sequence[float]:
            own = self.population.person(session.started.seed).shares if self.population else None
            assert own is not None
            return own(session, trial)

        behaviour = self.behaviour.with_errors(**self.rates)
        return replace(behaviour, shares=shares) if self.population else behaviour

    def with_own_rates(self, rng: Random, cues: int) -> "Sort":
        """Those that were not given vary around the usual ones for a board with so many cues."""
        normal = NormalDist()
        drawn = {
            name: round(normal.cdf(rng.gauss(normal.inv_cdf(usual), _ERROR_SPREAD)), 3)
            for name, usual in Errors().rates(cues).items()
        }
        return replace(self, rates={**drawn, **self.rates})


@dataclass(frozen=True)
class Member:
    participant: str
    sort: Sort
    cell: Cell
    seed: int


def members(
    booth: Booth,
    protocols: Sequence[Protocol],
    sorts: Sequence[Sort],
    people: int,
    prefix: str,
    seed: int | None,
) -> list[Member]:
    """The folder's simulated sessions count towards the cells. Each gets the sort that it, and then the
    group, has least of.
    """
    seed = randomization.new_seed() if seed is None else seed
    in_cells = by_cell(protocols)
    cells, rng = list(in_cells), Random(f"{seed} cells")
    filled = enrolment.filled_cells(booth.folder, protocols[0].name, Kind.SIMULATED)
    group: list[Member] = []
    in_cell, in_all = Counter[tuple[Cell, int]](), Counter[int]()
    for participant in itertools.islice(_free_ids(booth, prefix), people):
        cell, own = emptiest(cells, filled, rng), Random(f"{seed} {participant}")
        turn = min(range(len(sorts)), key=lambda each: (in_cell[cell, each], in_all[each]))
        sort = sorts[turn].with_own_rates(own, len(in_cells[cell].cues))
        group.append(Member(participant, sort, cell, own.getrandbits(31)))
        filled.append(cell)
        in_cell[cell, turn] += 1
        in_all[turn] += 1
    return group


def _free_ids(booth: Booth, prefix: str) -> Iterator[str]:
    roster = sessions_of(booth.service, None)
    taken = enrolment.ids_in(booth.folder) | {
        each.participant for each in (roster.sessions if roster else ())
    }
    for number in itertools.count(1):
        participant = enrolment.participant_id(f"{prefix}-{number:03}")
        has_left = has_withdrawn(booth.folder, participant) or (
            roster and marker_name(participant) in roster.withdrawn
        )
        if participant not in taken and not has_left:
            yield participant


def run_group(
    booth: Booth, protocols: Sequence[Protocol], group: Sequence[Member], pace_seconds: float
) -> Iterator[Seat]:
    """Each session as it is left. After `booth.stop`, or a failure, no further one starts."""

    def run(member: Member) -> Seat | None:
        if booth.stop.is_set():
            return None
        start = Start(Kind.SIMULATED, member.seed, member.sort.described, member.cell)
        with seated(booth, protocols, member.participant, start=start) as seat:
            play_simulated(seat, member.sort.person(), pace_seconds)
        return seat

    with ThreadPoolExecutor(_BOOTHS if pace_seconds else 2, "booth") as pool:
        try:
            yield from filter(None, pool.map(run, group))
        except BaseException:
            booth.stop.set()
            raise
