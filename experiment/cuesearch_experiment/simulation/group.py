"""Planning and running a whole simulated group, with free IDs, balanced cells and people who differ."""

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

_ERROR_RATE_SD = 0.3  # between people, on the probit scale
# How many sessions run at once. Those that keep to a pace mostly wait, so there can be many.
_PACED_BOOTHS, _UNPACED_BOOTHS = 32, 2


@dataclass(frozen=True)
class AgentType:
    """A kind of simulated person, as the `simulate` command describes it.

    Attributes:
        options: the strategy's name and the command's options that make one, without the error rates.
        error_rates: those that are set, by their names in `ErrorRates`.
        population: where an effect is simulated, what gives each person their shares of the strategies.
    """

    options: str
    behaviour: Behaviour
    error_rates: Mapping[str, float] = field(default_factory=dict)
    population: Population | None = None

    @property
    def strategy(self) -> str:
        """The strategy's name, without the options."""
        return self.options.partition(" --")[0]

    @property
    def description(self) -> str:
        """The strategy's name with all the options, error rates first, as the log states it."""
        _, *options = self.options.split(" --")
        error_options = [f"{name.replace('_', '-')} {rate}" for name, rate in self.error_rates.items()]
        return " --".join([self.strategy, *error_options, *options])

    def make_behaviour(self) -> Behaviour:
        """Return the behaviour of a person of this kind.

        Their shares of the strategies follow from the session's seed, so a resumed session has the same.
        """
        behaviour = self.behaviour.with_errors(**self.error_rates)
        population = self.population
        if population is None:
            return behaviour

        def shares(session: Session, trial: TrialState) -> Sequence[float]:
            return population.tool_shares(session.started.seed, trial)

        return replace(behaviour, shares=shares)

    def with_personal_error_rates(self, rng: Random, n_cues: int) -> "AgentType":
        """Return a copy whose unset error rates are drawn around the defaults for a board of so many cues."""
        normal = NormalDist()
        drawn = {}
        for name, default in ErrorRates().for_board(n_cues).items():
            probit = rng.gauss(normal.inv_cdf(default), _ERROR_RATE_SD)
            drawn[name] = round(normal.cdf(probit), 3)
        return replace(self, error_rates={**drawn, **self.error_rates})


@dataclass(frozen=True)
class SimulatedPerson:
    """One member of a planned group. `participant` is their ID, and `seed` that of their session."""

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
    """Return so many simulated people, with free IDs that begin with `prefix`.

    Each goes to the emptiest design cell, counting the simulated sessions that are already in the folder.
    They get the agent type that is rarest in that cell, and among several the one rarest in the group.
    """
    seed = randomization.new_seed() if seed is None else seed
    protocol_by_cell = protocols_by_design_cell(protocols)
    filled = enrolment.filled_design_cells(booth.folder, protocols[0].name, SessionKind.SIMULATED)
    cell_rng = Random(f"{seed} cells")
    # How many people have each agent type so far, by its index.
    count_in_cell: Counter[tuple[DesignCell, int]] = Counter()
    count_in_group: Counter[int] = Counter()
    group = []
    for participant in itertools.islice(_free_ids(booth, prefix), people):
        design_cell = emptiest_design_cell(list(protocol_by_cell), filled, cell_rng)
        rarest_index = min(
            range(len(agent_types)),
            key=lambda index: (count_in_cell[design_cell, index], count_in_group[index]),
        )
        person_rng = Random(f"{seed} {participant}")
        n_cues = len(protocol_by_cell[design_cell].cues)
        agent_type = agent_types[rarest_index].with_personal_error_rates(person_rng, n_cues)
        group.append(SimulatedPerson(participant, agent_type, design_cell, seed=person_rng.getrandbits(31)))
        filled.append(design_cell)
        count_in_cell[design_cell, rarest_index] += 1
        count_in_group[rarest_index] += 1
    return group


def _free_ids(booth: Booth, prefix: str) -> Iterator[str]:
    """Yield the numbered IDs that are neither in use nor withdrawn, at this booth or at the service."""
    roster = fetch_roster(booth.service, None)
    taken = set(enrolment.participant_ids_in(booth.folder))
    if roster:
        taken.update(session.participant for session in roster.sessions)
    for number in itertools.count(1):
        participant = enrolment.normalize_participant_id(f"{prefix}-{number:03}")
        if participant in taken or has_withdrawn(booth.folder, participant):
            continue
        if roster and marker_name(participant) in roster.withdrawn:
            continue
        yield participant


def run_group(
    booth: Booth, protocols: Sequence[Protocol], group: Sequence[SimulatedPerson], pace_seconds: float
) -> Iterator[OpenSession]:
    """Run the group's sessions, several at once, and yield each in order once it has been closed.

    After `booth.stop` is set, or a session fails, no further one starts.
    """

    def run(person: SimulatedPerson) -> OpenSession | None:
        if booth.stop.is_set():
            return None
        start = StartOptions(
            SessionKind.SIMULATED, person.seed, person.agent_type.description, person.design_cell
        )
        with open_session(booth, protocols, person.participant, start=start) as opened:
            play_simulated(opened, person.agent_type.make_behaviour(), pace_seconds)
        return opened

    with ThreadPoolExecutor(_PACED_BOOTHS if pace_seconds else _UNPACED_BOOTHS, "booth") as pool:
        try:
            yield from (opened for opened in pool.map(run, group) if opened is not None)
        except BaseException:
            booth.stop.set()
            raise
