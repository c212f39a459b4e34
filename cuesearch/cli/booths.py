"""What the commands that act as a booth have in common."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from cuesearch.terminal_messages import printable, say
from cuesearch_shared.protocol.schema import Protocol

if TYPE_CHECKING:
    from cuesearch_experiment.network.connection import ServiceAddress
    from cuesearch_experiment.recording.booth import Booth
    from cuesearch_shared.strategies.user_strategies import UserStrategies


@contextmanager
def booth_at_terminal(folder: Path, service: "ServiceAddress", name: str | None = None) -> Iterator["Booth"]:
    """Yield a booth that prints its messages, and stops in good order on Ctrl+C, a hang-up or SIGTERM."""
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
    earlier_handlers = {
        number: signal.signal(number, stop) for number in signal.Signals if number.name in names
    }
    try:
        yield booth
    finally:
        for number, handler in earlier_handlers.items():
            signal.signal(number, handler)


def load_conditions(
    protocol: str, condition: str | None, user_strategies: "UserStrategies"
) -> tuple[Protocol, ...]:
    """Return a protocol's conditions, or only those that `--condition` names."""
    from cuesearch_experiment.recording.enrolment import conditions_named
    from cuesearch_shared.loading.protocol_folder import load_protocol

    protocols = load_protocol(protocol, user_strategies=user_strategies.strategies)
    return protocols if condition is None else conditions_named(protocols, condition)


def service_at(address: str, key: str | None) -> "ServiceAddress":
    """Return the service that `--service` and `--key` name."""
    from cuesearch_experiment.network.connection import ServiceAddress
    from cuesearch_shared.wire.lab_key import LabKey

    return ServiceAddress(address, LabKey(key) if key else None)
