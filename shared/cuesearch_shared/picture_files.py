"""The picture files that a protocol names."""

import io
import warnings
from pathlib import Path

from cuesearch_shared import limits
from cuesearch_shared.cells import Cells
from cuesearch_shared.errors import InputError, did_you_mean, quoted
from cuesearch_shared.pictures import MediaType, Picture, digest_of
from cuesearch_shared.text_file import composed, read_bytes

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_MEDIA_TYPES: dict[str, MediaType] = {
    "PNG": "image/png",
    "JPEG": "image/jpeg",
    "MPO": "image/jpeg",  # a camera's JPEG, with a preview behind it
    "GIF": "image/gif",
    "WEBP": "image/webp",
}
_SHRINK = "Save it at the size at which it is shown"


class PictureError(ValueError):
    """Why a picture cannot be used. The caller knows where it was named."""


class PictureFiles:
    """One condition's pictures. Names are relative to the protocol's folder, in any letter case."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._digests = {"": ""}
        self._bytes = 0
        self.pictures: dict[str, Picture] = {}

    def digest(self, name: str) -> str:
        """Empty for an empty name. Raises a `PictureError`."""
        if name not in self._digests:
            self._require_room()
            picture = _read(self._find(name), name)
            if picture.digest not in self.pictures:
                self.pictures[picture.digest] = picture
                self._bytes += len(picture.data)
                self._require_room()
            self._digests[name] = picture.digest
        return self._digests[name]

    def named_in(self, cells: Cells, row: int, column: str, name: str) -> str:
        """As `digest`, with any problem noted at that cell of a table."""
        try:
            return self.digest(name)
        except PictureError as error:
            cells.note(str(error), row, column)
            if self._is_full:
                cells.raise_problems()
            return ""

    @property
    def _is_full(self) -> bool:
        return len(self.pictures) > limits.MAX_PICTURES or self._bytes > limits.MAX_ALL_PICTURES_BYTES

    def _require_room(self) -> None:
        if self._is_full:
            raise PictureError(
                f"here the pictures pass the limit of {limits.MAX_PICTURES:,} files or "
                f"{limits.MAX_ALL_PICTURES_BYTES:,} bytes in all. Save them smaller"
            )

    def _find(self, name: str) -> Path:
        path = self._folder
        for part in Path(name.replace("\\", "/").replace("\0", "")).parts:
            path = _inside(path, part, name)
        return path


def _inside(folder: Path, part: str, name: str) -> Path:
    try:
        if (folder / part).exists():
            return folder / part
        others = sorted(folder.iterdir())
    except OSError:
        others = []
    alike = [other for other in others if composed(other.name).casefold() == composed(part).casefold()]
    if len(alike) > 1:
        raise PictureError(f"{quoted(name)} could be {quoted(alike[0].name)} or {quoted(alike[1].name)}")
    if not alike:
        advice = did_you_mean(part, [other.name for other in others])
        advice = advice if advice.startswith("Did") else "Name it from the protocol's folder."
        raise PictureError(f"the picture {quoted(name)} is missing. {advice}")
    return alike[0]


def _read(path: Path, name: str) -> Picture:
    from PIL import Image  # slow to import, and few protocols have pictures

    try:
        data = read_bytes(path, limits.MAX_PICTURE_BYTES)
    except InputError as error:
        raise PictureError(f"the picture {quoted(name)}: {error.problems[0].message}") from error
    too_large = f"the picture {quoted(name)} has more than the limit of {limits.MAX_PICTURE_PIXELS:,} pixels"
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "GIF", "WEBP"]) as image,
        ):
            if image.width * image.height > limits.MAX_PICTURE_PIXELS:
                raise Image.DecompressionBombError
            image.load()
            return Picture(digest=digest_of(data), media_type=_MEDIA_TYPES[str(image.format)], data=data)
    except Image.DecompressionBombError as error:
        raise PictureError(f"{too_large}. {_SHRINK}") from error
    except (OSError, SyntaxError, ValueError) as error:  # Pillow reports damage in all three ways
        raise PictureError(
            f"the picture {quoted(name)} cannot be read. Save it again as PNG, JPEG, GIF or WebP"
        ) from error
