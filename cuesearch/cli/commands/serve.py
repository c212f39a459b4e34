"""`serve`: the service, with its monitor and its live table."""

import gc
import os
import re
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cuesearch.cli.options import RUN, SERVICE_FOLDER, StrategiesOption
from cuesearch.cli.terminal.output import say
from cuesearch.cli.terminal.stopping import stop_signals
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.wire.messages import DEFAULT_PORT

if TYPE_CHECKING:
    from cuesearch_shared.wire.lab_key import LabKey

app = typer.Typer()

MonitorNamesOption = Annotated[
    list[str] | None,
    typer.Option(
        "--monitor-name", metavar="NAME", help="A further name of this machine, by which to open the monitor."
    ),
]


@app.command(rich_help_panel=RUN)
def serve(
    out: Annotated[
        Path, typer.Option(help="The folder for the service's copies of the logs.")
    ] = SERVICE_FOLDER,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="For booths; 0 is any free one.")
    ] = DEFAULT_PORT,
    monitor_port: Annotated[
        int, typer.Option(min=0, max=65535, help="For the monitor; 0 is any free one.")
    ] = DEFAULT_PORT + 1,
    host: Annotated[
        str, typer.Option(help="0.0.0.0 admits other machines, and turns on encryption and the lab key.")
    ] = "127.0.0.1",
    monitor_names: MonitorNamesOption = None,
    blind: Annotated[bool, typer.Option("--blind", help="Show neither strategy nor condition.")] = False,
    strategies: StrategiesOption = None,
    opens: Annotated[bool, typer.Option("--open", help="Open the monitor in the browser.")] = False,
) -> None:
    """The service that stores and classifies sessions, and its monitor."""
    with stop_signals() as stopped:
        host = "127.0.0.1" if host == "localhost" else host
        names = host_names(monitor_names)
        _serve(out, host, port, monitor_port, names, stopped, blind=blind, strategies=strategies, opens=opens)


def _serve(
    out: Path,
    host: str,
    port: int,
    monitor_port: int,
    monitor_names: list[str],
    stopped: Callable[[], bool],
    *,
    blind: bool,
    strategies: Path | None,
    opens: bool,
) -> None:
    from cuesearch.cli.terminal.desktop import open_in_browser
    from cuesearch.cli.terminal.live_table import show_live_table
    from cuesearch_modeling.monitor.live import running_monitor
    from cuesearch_modeling.monitor.web.certificate import load_or_create_certificate
    from cuesearch_modeling.service.service import is_loopback, running_service
    from cuesearch_shared.strategies.user_strategies import load_user_strategies

    own = load_user_strategies(strategies)
    key = None if is_loopback(host) else lab_key()
    # A thread that wakes to answer a booth otherwise waits 5 ms for the one that classifies.
    sys.setswitchinterval(0.0005)
    # A full garbage collection would hold up every booth for a tenth of a second, mostly over libraries.
    gc.freeze()
    reachable, name = addresses(host), socket.gethostname().lower()
    names = [*monitor_names, *([*reachable, name, f"{name}.local"] if key else [])]
    certificate = load_or_create_certificate(settings_folder() / "monitor.pem", names) if key else None
    with (
        running_service(out, host=host, port=port, key=key, blind=blind, user_strategies=own) as service,
        running_monitor(
            service,
            blind=blind,
            host=host,
            port=monitor_port,
            names=names,
            key=key or _key_for_token(),
            certificate=certificate,
            strategies=strategies,
        ) as monitor,
    ):
        if monitor_port not in (0, monitor.port):
            say(f"Port {monitor_port} cannot be used, so the monitor has another.")
        for address in [*reachable, *monitor_names]:
            say(f"The monitor is at {monitor.url(address)}")
        if certificate:
            say(
                "A browser warns of the monitor's own certificate. Go on only if it shows this SHA-256 "
                f"fingerprint:\n  {certificate.fingerprint}"
            )
        if own.source:
            say(f"Classifying with your strategies too: {len(own.strategies)} from {own.source}.")
        say(f"Storing sessions in {out}. Ctrl+C stops the service. Start a booth with:")
        for address in reachable:
            where = f"--service {address}:{service.port}" + (f" --key {key.text}" if key else "")
            say(f"  cuesearch booth PROTOCOL {where}")
        say(f"Or, for a single session:\n  cuesearch run PROTOCOL --participant ID {where}")
        if opens:
            open_in_browser(monitor.single_use_url(reachable[0]))
        show_live_table(service, blind=blind, until=stopped)


def settings_folder() -> Path:
    return Path(typer.get_app_dir("cuesearch"))


def lab_key() -> "LabKey":
    """Return the lab key, and say where it is kept."""
    key = _kept_key()
    say(f"The lab key is in {_key_path()}. Delete that file to get a new one.")
    return key


def _key_for_token() -> "LabKey | None":
    """Return the key from which the monitor's token follows, for a service that asks booths for none."""
    try:
        return _kept_key()
    except (OSError, CuesearchError) as error:
        say(f"The monitor's address will change when the service restarts. {error}")
        return None


def _kept_key() -> "LabKey":
    """It is kept with the user's settings, so that it outlives a restart and shared data never holds it."""
    from cuesearch_shared.wire.lab_key import LabKey

    path = _key_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError), open(path, "x", opener=lambda p, flags: os.open(p, flags, 0o600)) as file:
        file.write(LabKey.generate().text)
    try:
        return LabKey(path.read_text("ascii", "replace"))
    except CuesearchError as error:
        raise CuesearchError(f"{path} holds no lab key. Delete that file to get a new one.") from error


def _key_path() -> Path:
    return settings_folder() / "lab-key"


def host_names(typed: list[str] | None) -> list[str]:
    """Return the values of --monitor-name as a browser sends them."""
    names = [name.strip().lower().removesuffix(".") for name in typed or ()]
    for name in names:
        if not re.fullmatch(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*", name):
            raise CuesearchError(
                f"{quoted(name)} is not a computer's name. Give --monitor-name the name alone, such as "
                "lab1.psych.example.edu, without https:// or a port."
            )
    return names


def addresses(host: str) -> list[str]:
    """Where other machines find this one."""
    import psutil

    if host != "0.0.0.0":
        return [host]
    found = [
        each.address
        for card in psutil.net_if_addrs().values()
        for each in card
        if each.family == socket.AF_INET
    ]
    return [address for address in found if not address.startswith(("127.", "169.254."))] or ["127.0.0.1"]
