"""`run` and `send`, and the options of every booth."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cuesearch.cli import options
from cuesearch.cli.terminal.output import printable, say
from cuesearch_shared.protocol.schema import Protocol
from cuesearch_shared.wire.messages import DEFAULT_SERVICE

if TYPE_CHECKING:
    from cuesearch_experiment.network.connection import ServiceAddress
    from cuesearch_experiment.recording.booth import Booth
    from cuesearch_shared.strategies.user_strategies import UserStrategies

app = typer.Typer()


BoothFolderOption = Annotated[Path, typer.Option(metavar="DIR", help="The folder for session logs.")]
ResumeOption = Annotated[
    bool, typer.Option("--resume", help="Continue this participant's session, from any booth.")
]
SessionOption = Annotated[
    str, typer.Option("--session", metavar="ID", help="With --resume: which of several.", show_default=False)
]
BoothNameOption = Annotated[
    str | None,
    typer.Option(
        "--booth",
        metavar="NAME",
        envvar="CUESEARCH_BOOTH",
        help="This booth's name in the monitor.",
        show_default="the computer's",
    ),
]
ConditionOption = Annotated[
    str | None,
    typer.Option(help="Use this condition, or this level of a factor.", show_default="assigned in balance"),
]
SeedOption = Annotated[
    int | None,
    typer.Option(min=0, max=2**53, help="Fixes everything left to chance.", show_default="a new one"),
]


@app.command(rich_help_panel=options.RUN)
def run(
    protocol: options.ProtocolArgument,
    participant: Annotated[
        str | None, typer.Option(metavar="ID", help="The participant's ID.", show_default="asked for")
    ] = None,
    service: options.ServiceOption = DEFAULT_SERVICE,
    out: BoothFolderOption = options.BOOTH_FOLDER,
    windowed: Annotated[bool, typer.Option("--windowed", help="Do not fill the screen.")] = False,
    resume: ResumeOption = False,
    pilot: Annotated[bool, typer.Option("--pilot", help="Mark the session as a trial run.")] = False,
    condition: ConditionOption = None,
    seed: SeedOption = None,
    key: options.KeyOption = None,
    strategies: options.StrategiesOption = None,
    name: BoothNameOption = None,
    session: SessionOption = "",
) -> None:
    """Run one participant's session in a window. Shift+Esc stops it."""
    from cuesearch_experiment.recording.open_session import run_in_window
    from cuesearch_shared.strategies.user_strategies import load_user_strategies

    own = load_user_strategies(strategies)
    protocols, where = None if resume else load_conditions(protocol, condition, own), service_at(service, key)
    participant = typer.prompt("Participant ID", err=True) if participant is None else participant
    with booth_at_terminal(out, where, name) as booth:
        run_in_window(
            booth,
            protocols,
            participant,
            pilot=pilot,
            windowed=windowed,
            seed=seed,
            session=session,
            condition=condition,
        )


@app.command(rich_help_panel=options.RUN)
def send(
    logs: Annotated[
        Path, typer.Argument(metavar="LOG_OR_FOLDER", help="A booth's log, or a folder of them.")
    ],
    service: options.ServiceOption = DEFAULT_SERVICE,
    key: options.KeyOption = None,
) -> None:
    """Deliver logs that the service does not have yet."""
    from cuesearch_experiment.recording.upload import send_logs

    send_logs(logs, service_at(service, key), say)


@contextmanager
def booth_at_terminal(folder: Path, service: "ServiceAddress", name: str | None = None) -> Iterator["Booth"]:
    """A booth that prints, and stops in good order on Ctrl+C, a closed terminal or SIGTERM."""
    from cuesearch_experiment.recording.booth import Booth, computer_name

    booth = Booth(
        folder=folder,
        service=service,
        name=(name or "").strip() or computer_name(),
        say=say,
        show_classification=lambda line: print(printable(line), flush=True),
    )

    def stop(number: int, _: object) -> None:
        if booth.stop.is_set() and number == signal.SIGINT:
            raise KeyboardInterrupt  # a second Ctrl+C gives up waiting for the service
        booth.stop.set()

    names = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")  # each system has three of them
    before = {number: signal.signal(number, stop) for number in signal.Signals if number.name in names}
    try:
        yield booth
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def load_conditions(protocol: str, condition: str | None, own: "UserStrategies") -> tuple[Protocol, ...]:
    from cuesearch_experiment.recording.enrolment import conditions_named
    from cuesearch_shared.loading.protocol_folder import load_protocol

    protocols = load_protocol(protocol, user_strategies=own.strategies)
    return protocols if condition is None else conditions_named(protocols, condition)


def service_at(address: str, key: str | None) -> "ServiceAddress":
    from cuesearch_experiment.network.connection import ServiceAddress
    from cuesearch_shared.wire.lab_key import LabKey

    return ServiceAddress(address, LabKey(key) if key else None)
