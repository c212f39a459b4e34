"""A whole simulated group: IDs that are free, cells filled evenly, and people who differ."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from random import Random
from statistics import NormalDist

from cuesearch_experiment.network.requests import fetch_roster
from cuesearch_experiment.recording import enrolment
from cuesearch_experiment.recording.booth import Booth
from cuesearch_experiment.recording.open_session import OpenSession, open_session
from cuesearch_experiment.recording.starting import StartOptions
from cuesearch_experiment.simulation.behaviour import Behaviour, ErrorRates
from cuesearch_experiment.simulation.population import Population
from cuesearch_experiment.simulation.simulated_session import play_simulated
from cuesearch_experiment.task import randomization
from cuesearch_shared.protocol.schema import Protocol
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.session.trial_state import TrialState
from cuesearch_shared.storage.withdrawals import has_withdrawn, marker_name
from cuesearch_shared.wire.cell_balance import emptiest_design_cell, protocols_by_design_cell
from cuesearch_shared.wire.messages import DesignCell

_ERROR_SPREAD = 0.3  # between people, on the probit scale
_PACED_BOOTHS = 32  # at a pace, so many work at once


@dataclass(frozen=True)
class AgentType:
    """A sort of simulated person. `words` are the options that make one, less the error `rates`."""

    options: str
    behaviour: Behaviour
    error_rates: Mapping[str, float] = field(default_factory=dict)
    population: Population | None = None

    @property
    def description(self) -> str:
        """For the log."""
        name, *options = self.options.split(" --")
        rates = [f"{rate.replace('_', '-')} {value}" for rate, value in self.error_rates.items()]
        return " --".join([name, *rates, *options])

    def make_behaviour(self) -> Behaviour:
        """What is their own follows from the session's seed, so a resumed session has the same person."""

        def shares(session: Session, trial: TrialState) -> Sequence[float]:
            own = self.population.make_behaviour(session.started.seed).shares if self.population else None
            assert own is not None
            return own(session, trial)

        behaviour = self.behaviour.with_errors(**self.error_rates)
        return replace(behaviour, shares=shares) if self.population else behaviour

    def with_personal_error_rates(self, rng: Random, cues: int) -> "AgentType":
        """Those that were not given vary around the usual ones for a board with so many cues."""
        normal = NormalDist()
        drawn = {
            name: round(normal.cdf(rng.gauss(normal.inv_cdf(usual), _ERROR_SPREAD)), 3)
            for name, usual in ErrorRates().for_board(cues).items()
        }
        return replace(self, error_rates={**drawn, **self.error_rates})


@dataclass(frozen=True)
class SimulatedPerson:
    participant: str
    agent_type: AgentType
    design_cell: DesignCell
    seed: int


def plan_group(
    booth: Booth,
    protocols: Sequence[Protocol],
    agent_types: Sequence[AgentType],
    people: int,
    prefix: str,
    seed: int | None,
) -> list[SimulatedPerson]:
    """The folder's simulated sessions count towards the cells. Each gets the sort that it, and then the
    group, has least of.
    """
    seed = randomization.new_seed() if seed is None else seed
    in_cells = protocols_by_design_cell(protocols)
    cells, rng = list(in_cells), Random(f"{seed} cells")
    filled = enrolment.filled_design_cells(booth.folder, protocols[0].name, SessionKind.SIMULATED)
    group: list[SimulatedPerson] = []
    in_cell, in_all = Counter[tuple[DesignCell, int]](), Counter[int]()
    for participant in itertools.islice(_free_ids(booth, prefix), people):
        cell, own = emptiest_design_cell(cells, filled, rng), Random(f"{seed} {participant}")
        turn = min(range(len(agent_types)), key=lambda each: (in_cell[cell, each], in_all[each]))
        sort = agent_types[turn].with_personal_error_rates(own, len(in_cells[cell].cues))
        group.append(SimulatedPerson(participant, sort, cell, own.getrandbits(31)))
        filled.append(cell)
        in_cell[cell, turn] += 1
        in_all[turn] += 1
    return group


def _free_ids(booth: Booth, prefix: str) -> Iterator[str]:
    roster = fetch_roster(booth.service, None)
    taken = enrolment.participant_ids_in(booth.folder) | {
        each.participant for each in (roster.sessions if roster else ())
    }
    for number in itertools.count(1):
        participant = enrolment.normalize_participant_id(f"{prefix}-{number:03}")
        has_left = has_withdrawn(booth.folder, participant) or (
            roster and marker_name(participant) in roster.withdrawn
        )
        if participant not in taken and not has_left:
            yield participant


def run_group(
    booth: Booth, protocols: Sequence[Protocol], group: Sequence[SimulatedPerson], pace_seconds: float
) -> Iterator[OpenSession]:
    """Each session as it is left. After `booth.stop`, or a failure, no further one starts."""

    def run(member: SimulatedPerson) -> OpenSession | None:
        if booth.stop.is_set():
            return None
        start = StartOptions(
            SessionKind.SIMULATED, member.seed, member.agent_type.description, member.design_cell
        )
        with open_session(booth, protocols, member.participant, start=start) as seat:
            play_simulated(seat, member.agent_type.make_behaviour(), pace_seconds)
        return seat

    with ThreadPoolExecutor(_PACED_BOOTHS if pace_seconds else 2, "booth") as pool:
        try:
            yield from filter(None, pool.map(run, group))
        except BaseException:
            booth.stop.set()
            raise
