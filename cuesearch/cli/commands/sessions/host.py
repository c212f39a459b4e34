"""`host`: a study for participants in their own browsers. `relink`: a link for a changed device."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cuesearch.cli import options
from cuesearch.cli.booths import booth_at_terminal, load_conditions, service_at
from cuesearch.cli.garbage_collection import shorten_collections
from cuesearch.terminal_messages import say
from cuesearch_shared.errors import CuesearchError, did_you_mean, quoted
from cuesearch_shared.protocol.online import Online, is_address
from cuesearch_shared.storage.default_folders import HOST_FOLDER
from cuesearch_shared.wire.messages import DEFAULT_SERVICE

if TYPE_CHECKING:
    from cuesearch_experiment.online.server import RunningHost

app = typer.Typer()

_DEFAULT_PORT = 8750
_ADDRESS_FILE = Path("private", "address.txt")  # in a host's folder: where it last ran, for `relink`
# What each panel puts a participant's ID in place of, by the usual name of its parameter.
_PLACEHOLDERS = {"prolific_pid": "{{%PROLIFIC_PID%}}", "survey_code": "%SURVEY_CODE%"}

_FolderOption = Annotated[
    Path,
    typer.Option(
        metavar="DIR", help="The host's folder, which holds one online study's logs and its private table."
    ),
]


@app.command(rich_help_panel=options.RUN)
def host(
    protocol: options.ProtocolArgument,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port on which the host serves the participants' page.")
    ] = _DEFAULT_PORT,
    service: options.ServiceOption = DEFAULT_SERVICE,
    out: _FolderOption = HOST_FOLDER,
    address: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="The address at which participants reach the study, such as "
            "https://lab.example.org/study/. The links that the command prints begin with it.",
            show_default="this computer's own address",
        ),
    ] = None,
    listen: Annotated[
        str,
        typer.Option(
            metavar="IP",
            help="The network address on which the host accepts connections. Change it only if the HTTPS "
            "proxy runs on another computer.",
        ),
    ] = "127.0.0.1",
    proxy: Annotated[
        str,
        typer.Option(
            metavar="IP",
            help="The network address of the HTTPS proxy. The host trusts only this computer to say "
            "which address a visitor has.",
        ),
    ] = "127.0.0.1",
    condition: options.ConditionOption = None,
    seed: options.SeedOption = None,
    key: options.KeyOption = None,
    strategies: options.StrategiesOption = None,
) -> None:
    """Run a study online, in the participants' own browsers. Ctrl+C stops the host."""
    from cuesearch_experiment.online.host import OnlineStudy
    from cuesearch_experiment.online.server import running_host
    from cuesearch_shared.files.atomic import write_file
    from cuesearch_shared.loading.online_section import online_warnings
    from cuesearch_shared.loading.protocol_folder import load_online
    from cuesearch_shared.strategies.user_strategies import load_user_strategies

    protocols = load_conditions(protocol, condition, load_user_strategies(strategies))
    online = load_online(protocol)
    public_address = _public_address(address) if address else None
    for warning in online_warnings(protocols, online):
        say(f"Note: {warning}")
    if seed is not None:
        say("Note: with --seed, everyone gets the same order of trials, cues and options.")
    if listen != "127.0.0.1":
        say(f"Note: at {listen} the host speaks plain HTTP. Let only your HTTPS proxy reach it.")
    shorten_collections()
    with (
        booth_at_terminal(out, service_at(service, key), "online") as booth,
        running_host(
            booth, OnlineStudy(protocols, online, seed), port=port, listen=listen, proxy=proxy
        ) as running,
    ):
        public_address = public_address or running.address
        write_file(out / _ADDRESS_FILE, public_address.encode())
        say(_announcement(running, public_address, online, out))
        while not booth.stop.is_set() and not running.done.done():
            booth.sleep(0.2)


@app.command(rich_help_panel=options.RUN)
def relink(
    participant: Annotated[
        str, typer.Argument(metavar="ID", help="The participant's ID at the panel, or their pseudonym.")
    ],
    out: _FolderOption = HOST_FOLDER,
) -> None:
    """Print a link with which an online participant can go on in another browser."""
    from cuesearch_experiment.online.entry.links import LinkTokens
    from cuesearch_shared.storage.private_table import read_private_table

    rows = read_private_table(out)
    if not rows:
        raise CuesearchError(f"{out} has no online participants. Give the host's folder with --out.")
    by_id = {name.casefold(): row for row in rows for name in (row.panel_id, row.pseudonym) if name}
    row = by_id.get(participant.strip().casefold())
    if row is None:
        raise CuesearchError(
            f"Nobody with the ID {quoted(participant)} has begun. {did_you_mean(participant, by_id)}"
        )
    address_path = out / _ADDRESS_FILE
    address = address_path.read_text("utf-8") if address_path.exists() else ""
    say(f"Send this only to {row.panel_id or row.pseudonym}. It works once, and shuts out the old browser.")
    print(address + LinkTokens(out).device_query(row))


def _public_address(typed: str) -> str:
    """Return an address with one slash at its end, under which the page's relative addresses work."""
    address = typed.strip()
    if not is_address(address) or any(character in address for character in "?# "):
        raise CuesearchError(f"{quoted(typed)} is not an address such as https://lab.example.org/study/.")
    return address.rstrip("/") + "/"


def _announcement(running: "RunningHost", address: str, online: Online, folder: Path) -> str:
    name = online.id_parameter
    query = f"?{name}={_PLACEHOLDERS.get(name.casefold(), 'ID')}" if name else ""
    needs = running.device_needs
    pointer = ", and a mouse or a trackpad" if needs.needs_hover else ""
    return "\n".join(
        [
            f"The host listens at {running.address} and records in {folder}. Ctrl+C stops it.",
            f"Link for participants: {address}{query}",
            f"Pilot link, to keep to yourself: {address}{running.pilot_query}",
            f"Participants need a page of {needs.width_pixels} × {needs.height_pixels} pixels{pointer}.",
            f"So far {running.summary}.",
        ]
    )
