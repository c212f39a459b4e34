"""The command that a launcher runs, as it is kept with the user's settings."""

from pathlib import Path

import msgspec

from cuesearch_shared.files.atomic import write_file


class SavedCommand(msgspec.Struct, frozen=True):
    folder: str  # in which the command runs
    arguments: list[str]
    key: str = ""

    def save(self, path: Path) -> None:
        """In a folder that only this user can open."""
        path.parent.mkdir(parents=True, exist_ok=True)
        path.parent.chmod(0o700)
        write_file(path, msgspec.json.format(msgspec.json.encode(self)))
        path.chmod(0o600)
