"""`launchers`: icons on the desktop that start a booth and the service."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from cuesearch.cli import lab_network, options
from cuesearch.cli.booths import service_at
from cuesearch.cli.launchers.files import file_stem, launcher_file
from cuesearch.cli.launchers.saved_command import SavedCommand
from cuesearch.terminal_messages import say
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.files.atomic import make_folder, write_file
from cuesearch_shared.storage.default_folders import DATA_FOLDER
from cuesearch_shared.wire.messages import DEFAULT_PORT, DEFAULT_SERVICE

app = typer.Typer()

_MODULE = "cuesearch.cli.launched"
_MOST_NAME_CHARACTERS = 50


@app.command(rich_help_panel=options.RUN)
def launchers(
    protocol: options.ProtocolArgument,
    service: options.ServiceOption = DEFAULT_SERVICE,
    key: options.KeyOption = None,
    name: options.BoothNameOption = None,
    data: Annotated[
        Path,
        typer.Option(
            metavar="DIR", help="The data folder. The logs go into its subfolders booth and service."
        ),
    ] = DATA_FOLDER,
    windowed: Annotated[
        bool,
        typer.Option("--windowed", help="Let the booth use an ordinary window, and not the full screen."),
    ] = False,
    host: Annotated[
        str | None,
        typer.Option(help="Write 0.0.0.0 if this computer runs the service for booths on other computers."),
    ] = None,
    monitor_port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port of the monitor.")
    ] = DEFAULT_PORT + 1,
    monitor_names: options.MonitorNamesOption = None,
    blind: Annotated[
        bool,
        typer.Option(
            "--blind",
            help="Let the service hide each participant's condition and strategy from the experimenter.",
        ),
    ] = False,
    strategies: options.StrategiesOption = None,
    priors: options.PriorsOption = None,
    among: options.AmongOption = None,
    without: options.WithoutOption = None,
    desktop: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder in which to put the icons.", show_default="the desktop"),
    ] = None,
) -> None:
    """Put icons on the desktop that start the booth and, if it runs on this computer, the service."""
    from cuesearch_experiment.display.booth_day import legible_typefaces
    from cuesearch_experiment.network.connection import ServiceAddress
    from cuesearch_modeling.data.classifier_setup import load_setup
    from cuesearch_modeling.service.service import is_loopback
    from cuesearch_shared.loading.protocol_folder import load_protocol

    setup = load_setup(strategies, priors, among, without)
    protocols = load_protocol(protocol, user_strategies=setup.user_strategies.strategies)
    legible_typefaces(protocols)  # so that it is the researcher who hears of a problem, not the assistant
    study_name = protocols[0].name[:_MOST_NAME_CHARACTERS]
    service_address = service_at(service, key)
    port = service.strip().rpartition(":")[2]
    service_is_local = not ServiceAddress(service).lacks_key  # only one on another machine needs a key
    serves_here = host is not None or service_is_local
    admits_other_machines = host is not None and host != "localhost" and not is_loopback(host)
    if host is not None and admits_other_machines:
        service_address = ServiceAddress(
            f"{'127.0.0.1' if host == '0.0.0.0' else host}:{port}", lab_network.lab_key()
        )
    if service_address.lacks_key:
        raise CuesearchError(
            "A service on another machine needs the lab key. Add --key, as `cuesearch serve` prints it."
        )
    if blind and not serves_here:
        raise CuesearchError("--blind is for the machine that runs the service. Its booths follow it.")
    if (priors or among or without) and not serves_here:
        raise CuesearchError("--priors, --among and --without are for the machine that runs the service.")
    further_names = lab_network.host_names(monitor_names)
    if further_names and not serves_here:
        raise CuesearchError("--monitor-name is for the machine that runs the service.")

    strategies_option = [f"--strategies={strategies}"] if strategies else []
    booth_arguments = [f"--service={service_address.address}", f"--out={data / 'booth'}", *strategies_option]
    booth_arguments += [f"--booth={name}"] if name else []
    booth_arguments += ["--windowed"] if windowed else []
    _make_launcher(
        f"{study_name} booth",
        "booth",
        [*booth_arguments, "--", protocol],
        key=service_address.key.text if service_address.key else "",
        desktop=desktop,
    )
    if serves_here:
        service_arguments = [
            f"--out={data / 'service'}",
            f"--port={port}",
            f"--monitor-port={monitor_port}",
            *setup.command_line,
        ]
        service_arguments += [f"--host={host}"] if host else []
        service_arguments += [f"--monitor-name={further_name}" for further_name in further_names]
        service_arguments += ["--blind"] if blind else []
        _make_launcher(
            f"{study_name} service", "serve", [*service_arguments, "--open"], key="", desktop=desktop
        )
    say(f"Logs go to {data.absolute()}. Run this command again if you move that, the study or cuesearch.")
    if host is not None and admits_other_machines and service_address.key:
        say("On each other booth, run this once:")
        for address in lab_network.addresses(host):
            say(f"  cuesearch launchers PROTOCOL --service {address}:{port} --key {service_address.key.text}")


def _make_launcher(title: str, command: str, arguments: list[str], key: str, desktop: Path | None) -> None:
    """Save a command with the user's settings, and write the icons that run it."""
    saved_path = lab_network.settings_folder() / "launchers" / f"{file_stem(title)}.json"
    # Without -P, a folder named cuesearch in the launcher's own would be taken for the program.
    command_line = [sys.executable, "-P", "-m", _MODULE, command, str(saved_path)]
    file = launcher_file(sys.platform, title, command_line, terminal=command == "serve")
    paths = [folder / file.name for folder in ([desktop] if desktop else _usual_folders())]
    for path in paths:
        if path.exists() and _MODULE.encode() not in path.read_bytes():
            raise CuesearchError(
                f"{path} is there already, and is not a launcher of cuesearch. Move it away."
            )
    SavedCommand(str(Path.cwd()), arguments, key).save(saved_path)
    for path in paths:
        make_folder(path.parent)
        write_file(path, file.content)
        path.chmod(0o755)
        say(f"Made {path}")


def _usual_folders() -> list[Path]:
    """Return where launchers go: the desktop and, since some Linux desktops show no icons, the menu."""
    import platformdirs

    menu = [platformdirs.user_data_path() / "applications"] if sys.platform == "linux" else []
    return [platformdirs.user_desktop_path(), *menu]
