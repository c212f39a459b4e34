"""`simulate`: one simulated participant, or a whole group."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from cuesearch.cli import options
from cuesearch.cli.booths import booth_at_terminal, load_conditions, service_at
from cuesearch.cli.terminal.output import progress
from cuesearch.terminal_messages import say
from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.protocol.schema import Protocol
from cuesearch_shared.storage.default_folders import BOOTH_FOLDER
from cuesearch_shared.wire.messages import DEFAULT_SERVICE

if TYPE_CHECKING:
    from cuesearch_experiment.recording.booth import Booth
    from cuesearch_experiment.simulation.group import SimulatedPerson

app = typer.Typer()

_USUAL_SLIP = "0.1, and less with over 9 cues"


def _probability_option(help_text: str, shown_default: str) -> object:
    return typer.Option(min=0, max=1, help=help_text, show_default=shown_default)


@app.command(rich_help_panel=options.RUN)
def simulate(
    protocol: options.ProtocolArgument,
    participant: Annotated[
        str | None,
        typer.Option(
            metavar="ID",
            help="The simulated participant's ID. With --people, it is the beginning of everybody's ID.",
            show_default="sim",
        ),
    ] = None,
    strategy: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The strategy to simulate, such as ttb, wadd or guess. ttb+wadd mixes two strategies, "
            "and ttb-then-wadd switches from one to the other. With --people you can list several, "
            "as in ttb,wadd.",
            show_default="ttb+wadd",
        ),
    ] = None,
    people: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=limits.MAX_SESSIONS,
            help="Simulate this many people, spread evenly over the design cells.",
        ),
    ] = None,
    effect: options.EffectOption = None,
    share: options.ShareOption = 0.5,
    spread: options.SpreadOption = 0.7,
    effect_spread: options.EffectSpreadOption = 0.3,
    seed: options.SeedOption = None,
    pace: Annotated[
        float,
        typer.Option(
            min=0,
            max=3600,
            metavar="SECONDS",
            help="Take this many seconds for each trial, so that you can watch it in the monitor.",
        ),
    ] = 0.0,
    service: options.ServiceOption = DEFAULT_SERVICE,
    out: options.BoothFolderOption = BOOTH_FOLDER,
    resume: options.ResumeOption = False,
    condition: options.ConditionOption = None,
    switch_trial: Annotated[
        int | None,
        typer.Option(
            min=2,
            help="For a strategy such as ttb-then-wadd: the first trial after the switch.",
            show_default="halfway",
        ),
    ] = None,
    order_slip: Annotated[
        float | None,
        _probability_option(
            "The probability that a click goes to a random cue, and not where the strategy says. On a cell "
            "board, this probability is spread over the clicks on one cue's cells.",
            _USUAL_SLIP,
        ),
    ] = None,
    stop_slip: Annotated[
        float | None,
        _probability_option(
            "The probability that a decision to stop or go on is made at random. On a cell board, this "
            "probability is spread over the clicks on one cue's cells.",
            _USUAL_SLIP,
        ),
    ] = None,
    gamma: Annotated[
        float | None,
        _probability_option("How often a choice between two options follows the strategy.", "0.95"),
    ] = None,
    key: options.KeyOption = None,
    strategies: options.StrategiesOption = None,
    name: options.BoothNameOption = None,
    session: options.SessionOption = "",
) -> None:
    """Run a session with a simulated participant, or sessions for a whole simulated group."""
    from cuesearch_experiment.simulation import group, population
    from cuesearch_experiment.simulation.behaviour import behaviour_named
    from cuesearch_experiment.simulation.simulated_session import run_simulated
    from cuesearch_shared.strategies.user_strategies import load_user_strategies

    if people is None and participant is None:
        raise CuesearchError("Give --participant ID for one session, or --people N for a group.")
    if people and resume:
        raise CuesearchError(
            "A group is not resumed. Run it again with the number of people that is missing."
        )
    typed_names = population.USUAL_TOOLBOX if strategy is None else strategy
    names = [typed.strip().lower() for typed in typed_names.split(",")]
    if len(names) > 1 and not people:
        raise CuesearchError(
            "Several strategies need --people. For one person who uses both, write ttb+wadd."
        )
    user_strategies = load_user_strategies(strategies)
    protocols = None if resume else load_conditions(protocol, condition, user_strategies)
    effects = (
        population.parse_effects(effect, load_conditions(protocol, None, user_strategies)) if effect else ()
    )
    error_rates = {"order_slip": order_slip, "stop_slip": stop_slip, "gamma": gamma}
    defaults = (population.SHARE, population.SPREAD, population.EFFECT_SPREAD)
    has_population_options = bool(effects) or (share, spread, effect_spread) != defaults
    agent_types = []
    for strategy_name in names:
        behaviour = behaviour_named(
            strategy_name, switch_trial=switch_trial, user_strategies=user_strategies.strategies
        )
        for variant in protocols or ():
            behaviour.check(variant)
        # The log records these options, and a resumed session must give the same.
        logged_options = strategy_name + (f" --switch-trial {switch_trial}" if switch_trial else "")
        agent_type = group.AgentType(
            logged_options,
            behaviour,
            {rate: value for rate, value in error_rates.items() if value is not None},
        )
        mixes_two_strategies = len(behaviour.tools) == 2 and not behaviour.after_switch
        if has_population_options or (people and mixes_two_strategies):
            logged_options += "".join(f" --effect {given.term}={given.size:g}" for given in effects)
            logged_options += f" --share {share:g} --spread {spread:g} --effect-spread {effect_spread:g}"
            varying_people = population.Population(behaviour, effects, share, spread, effect_spread)
            agent_type = replace(agent_type, options=logged_options, population=varying_people)
        agent_types.append(agent_type)
    if protocols and not pace and protocols[0].steering.needs_classification:
        say("This protocol steers by the classification, which needs time to arrive. Add --pace 0.2.")
    with booth_at_terminal(out, service_at(service, key), name) as booth:
        if people and protocols:
            members = group.plan_group(
                booth, protocols, agent_types, people, (participant or "sim").strip(), seed
            )
            _run_group(booth, protocols, members, pace)
        else:
            run_simulated(
                booth,
                protocols,
                participant or "",
                agent_types[0].description,
                behaviour=agent_types[0].make_behaviour(),
                seed=seed,
                pace_seconds=pace,
                session=session,
                condition=condition,
            )


def _run_group(
    booth: "Booth", protocols: Sequence[Protocol], group: Sequence["SimulatedPerson"], pace: float
) -> None:
    """Run a simulated group's sessions, and say who was simulated."""
    from cuesearch.cli.terminal.simulated_group import GroupSummary
    from cuesearch_experiment.recording.terminal_text import send_command
    from cuesearch_experiment.simulation.group import run_group

    quiet_booth = booth.silenced()
    summary = GroupSummary(group)
    undelivered = 0
    for opened in progress(run_group(quiet_booth, protocols, group, pace), "Simulating", len(group)):
        summary.add(opened.log.session)
        undelivered += opened.has_undelivered_events
    say("\n".join(summary.lines(booth.folder)))
    if undelivered == len(group):
        say("You can analyse that folder now. No service was reached, so no monitor shows these people.")
    elif undelivered:
        command = send_command(booth.service, booth.folder)
        say(f"The service did not get {undelivered} of them. To deliver them:\n  {command}")
