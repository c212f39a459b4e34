"""Making a folder or a file whole or not at all, so that a full disk leaves nothing in the retry's way."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.files import atomic

_DRAFT = ".cuesearch-draft"
# What a file manager leaves in a folder that someone has only looked at, and a killed run's draft.
_LITTER = {".ds_store", ".localized", "icon\r", "thumbs.db", "desktop.ini", ".directory", _DRAFT}


def is_new_or_empty(folder: Path) -> bool:
    """Whether its user would see nothing in it."""
    if not folder.is_dir():
        return not folder.exists()
    return all(path.name.casefold() in _LITTER or path.name.startswith("._") for path in folder.iterdir())


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Fill a folder that `is_new_or_empty`. The names in `files` may have subfolders."""
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    draft, moved = folder / _DRAFT, []
    try:
        shutil.rmtree(draft, ignore_errors=True)
        for name, content in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            atomic.write_synced(draft / name, [content])
        for name in dict.fromkeys(Path(name).parts[0] for name in files):
            moved.append(atomic.retry_while_held(partial((draft / name).rename, folder / name)))
    except BaseException as error:
        for path in [*moved, draft]:
            shutil.rmtree(path, ignore_errors=True)
            with suppress(OSError):
                path.unlink()
        for each in made:
            with suppress(OSError):
                each.rmdir()
        if isinstance(error, OSError):
            raise CuesearchError(
                f"{folder} cannot be written ({error.strerror}). Nothing was kept. {atomic.write_advice(error)}"
            ) from error
        raise
    with suppress(OSError):  # all files are in place, and an empty draft is in nobody's way
        atomic.retry_while_held(draft.rmdir)


def write_file(path: Path, content: bytes) -> None:
    """Create or replace a file atomically. Raises a `CuesearchError`."""
    try:
        atomic.write_atomically(path, [content])
    except OSError as error:
        raise CuesearchError(
            f"{path} cannot be written ({error.strerror}). Nothing was changed. {atomic.write_advice(error)}"
        ) from error
