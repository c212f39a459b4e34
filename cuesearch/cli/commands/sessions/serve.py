"""`serve`: the service, with its monitor and its live table."""

import os
import socket
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cuesearch.cli import options
from cuesearch.cli.garbage_collection import shorten_collections
from cuesearch.cli.lab_network import addresses, host_names, key_for_token, lab_key, settings_folder
from cuesearch.cli.options import RUN
from cuesearch.cli.terminal.stopping import stop_signals
from cuesearch.terminal_messages import say
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.storage.default_folders import SERVICE_FOLDER
from cuesearch_shared.wire.messages import DEFAULT_PORT, endpoint

if TYPE_CHECKING:
    from cuesearch_modeling.data.classifier_setup import ClassifierSetup

app = typer.Typer()


@app.command(rich_help_panel=RUN)
def serve(
    out: Annotated[
        Path, typer.Option(help="The folder in which the service keeps its copies of the logs.")
    ] = SERVICE_FOLDER,
    port: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=65535,
            help="The port to which booths connect. With 0, any free port is used. If you leave it out and "
            "the environment variable CUESEARCH_SERVICE is set, that variable's port is used.",
            show_default=str(DEFAULT_PORT),
        ),
    ] = None,
    monitor_port: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=65535,
            help="The port of the monitor. With 0, any free port is used. If the service's port comes from "
            "CUESEARCH_SERVICE, the default is the next port.",
            show_default=str(DEFAULT_PORT + 1),
        ),
    ] = None,
    host: Annotated[
        str,
        typer.Option(
            help="Write 0.0.0.0 to admit booths on other computers. Connections are then encrypted, and "
            "booths need the lab key."
        ),
    ] = "127.0.0.1",
    monitor_names: options.MonitorNamesOption = None,
    blind: Annotated[
        bool,
        typer.Option("--blind", help="Hide each participant's condition and strategy from the experimenter."),
    ] = False,
    strategies: options.StrategiesOption = None,
    priors: options.PriorsOption = None,
    among: options.AmongOption = None,
    without: options.WithoutOption = None,
    opens: Annotated[bool, typer.Option("--open", help="Open the monitor in your browser.")] = False,
) -> None:
    """Start the service, which stores and classifies the booths' sessions, and its monitor."""
    with stop_signals() as stopped:
        from cuesearch_modeling.data.classifier_setup import load_setup

        host = "127.0.0.1" if host == "localhost" else host
        usual_port = _port_from_environment(host) if port is None else DEFAULT_PORT
        names = host_names(monitor_names)
        _serve(
            out,
            host,
            usual_port if port is None else port,
            _next_port(usual_port) if monitor_port is None else monitor_port,
            names,
            stopped,
            blind=blind,
            setup=load_setup(strategies, priors, among, without),
            open_monitor=opens,
        )


def _port_from_environment(host: str) -> int:
    """Return the port in CUESEARCH_SERVICE, at which booths look for the service, or else the default one.

    The variable never says where to listen, since only `--host` may open a service to the network.
    """
    address = os.environ.get("CUESEARCH_SERVICE")
    if not address:
        return DEFAULT_PORT
    try:
        named_host, _, port = endpoint(address).removeprefix("tcp://").rpartition(":")
    except CuesearchError as error:
        raise CuesearchError(f"Correct the environment variable CUESEARCH_SERVICE. {error}") from error
    if host == "127.0.0.1" and named_host.lower() not in (host, "localhost"):
        say(
            f"Only the port is taken from CUESEARCH_SERVICE, so this service is at {host}:{port} and not at "
            f"{named_host}. To admit booths on other computers, add --host 0.0.0.0."
        )
    return int(port)


def _next_port(port: int) -> int:
    """Return the port above this one or, above the highest, 0 for any free port."""
    return (port + 1) % 65536


def _serve(
    out: Path,
    host: str,
    port: int,
    monitor_port: int,
    monitor_names: list[str],
    stopped: Callable[[], bool],
    *,
    blind: bool,
    setup: "ClassifierSetup",
    open_monitor: bool,
) -> None:
    """Run the service and its monitor until `stopped` returns True, and say how to reach both."""
    from cuesearch.cli.terminal.desktop import open_in_browser
    from cuesearch.cli.terminal.live_table import show_live_table
    from cuesearch_modeling.data.setup_notes import describe_setup
    from cuesearch_modeling.monitor.live import running_monitor
    from cuesearch_modeling.monitor.web.certificate import load_or_create_certificate
    from cuesearch_modeling.service.service import is_loopback, running_service

    key = None if is_loopback(host) else lab_key()
    shorten_collections()
    # After each call to the network or the disk, the receiver waits this long for any thread that computes.
    sys.setswitchinterval(0.0001)
    reachable_addresses, computer = addresses(host), socket.gethostname().lower()
    names = list(monitor_names)  # by which a browser may ask for the monitor
    if key:  # other machines are admitted
        names += [*reachable_addresses, computer, f"{computer}.local"]
    certificate = load_or_create_certificate(settings_folder() / "monitor.pem", names) if key else None
    with (
        running_service(out, host=host, port=port, key=key, blind=blind, setup=setup) as service,
        running_monitor(
            service,
            blind=blind,
            host=host,
            port=monitor_port,
            names=names,
            key=key or key_for_token(),
            certificate=certificate,
        ) as monitor,
    ):
        if monitor_port not in (0, monitor.port):
            say(f"Port {monitor_port} cannot be used, so the monitor has another.")
        for address in [*reachable_addresses, *monitor_names]:
            say(f"The monitor is at {monitor.url(address)}")
        if certificate:
            say(
                "A browser warns of the monitor's own certificate. Go on only if it shows this SHA-256 "
                f"fingerprint:\n  {certificate.fingerprint}"
            )
        for sentence in describe_setup(setup):
            say(sentence)
        say(f"Storing sessions in {out}. Ctrl+C stops the service. Start a booth with:")
        for address in reachable_addresses:
            booth_options = f"--service {address}:{service.port}" + (f" --key {key.text}" if key else "")
            say(f"  cuesearch booth PROTOCOL {booth_options}")
        say(f"Or, for a single session:\n  cuesearch run PROTOCOL --participant ID {booth_options}")
        if open_monitor:
            open_in_browser(monitor.single_use_url(reachable_addresses[0]))
        show_live_table(service, blind=blind, until=stopped)
