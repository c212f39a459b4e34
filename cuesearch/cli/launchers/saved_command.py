"""The command that a launcher runs, as it is kept with the user's settings."""

from pathlib import Path

import msgspec

from cuesearch_shared.files.atomic import make_folder, write_file


class SavedCommand(msgspec.Struct, frozen=True):
    """A command's arguments, the folder in which it runs, and the lab key if it needs one."""

    folder: str
    arguments: list[str]
    key: str = ""

    def save(self, path: Path) -> None:
        """Write it to a file that only this user can read, in a folder that only they can open."""
        make_folder(path.parent)
        path.parent.chmod(0o700)
        write_file(path, msgspec.json.format(msgspec.json.encode(self)))
        path.chmod(0o600)
