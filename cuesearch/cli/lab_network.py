"""What `serve` and `launchers` need in order to admit other machines: the lab key, names and addresses."""

import os
import re
import socket
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from cuesearch.terminal_messages import say
from cuesearch_shared.errors import CuesearchError, quoted

if TYPE_CHECKING:
    from cuesearch_shared.wire.lab_key import LabKey


def settings_folder() -> Path:
    """Return the folder of this user's settings, which holds the lab key and the launchers' commands."""
    return Path(typer.get_app_dir("cuesearch"))


def lab_key() -> "LabKey":
    """Return the lab key, which is made on first use, and say where it is kept."""
    key = _load_or_create_key()
    say(f"The lab key is in {_key_path()}. Delete that file to get a new one.")
    return key


def key_for_token() -> "LabKey | None":
    """Return the lab key, only so that the monitor's token outlasts a restart, or None if it is unusable.

    This is for a service that asks booths for no key.
    """
    try:
        return _load_or_create_key()
    except (OSError, CuesearchError) as error:
        say(f"The monitor's address will change when the service restarts. {error}")
        return None


def _load_or_create_key() -> "LabKey":
    """Return the lab key, which is made on first use.

    It is kept with the user's settings, so that it outlives a restart and shared data never holds it.
    """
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
    """Return the addresses at which other machines find this one, when it listens on `host`."""
    import psutil

    if host != "0.0.0.0":
        return [host]
    all_addresses = [
        entry.address
        for interface in psutil.net_if_addrs().values()
        for entry in interface
        if entry.family == socket.AF_INET
    ]
    # Loopback and link-local addresses are left out.
    reachable = [address for address in all_addresses if not address.startswith(("127.", "169.254."))]
    return reachable or ["127.0.0.1"]
