"""The picture files that a protocol names."""

import io
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from cuesearch_shared import limits
from cuesearch_shared.errors import InputError, did_you_mean, quoted
from cuesearch_shared.files.decoding import compose_accents, read_bytes
from cuesearch_shared.protocol.pictures import MediaType, Picture, picture_digest
from cuesearch_shared.tables.cells import TableReader

if TYPE_CHECKING:
    from PIL.Image import Image

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_MEDIA_TYPES: dict[str, MediaType] = {
    "PNG": "image/png",
    "JPEG": "image/jpeg",
    "MPO": "image/jpeg",  # a camera's JPEG, with a preview behind it
    "GIF": "image/gif",
    "WEBP": "image/webp",
}
_TOO_LARGE = (
    f"has more than the limit of {limits.MAX_PICTURE_PIXELS:,} pixels. "
    "Save it at the size at which it is shown"
)


class PictureError(ValueError):
    """Why a picture cannot be used. The caller knows where it was named."""


class PictureFiles:
    """One condition's pictures. Names are relative to the protocol's folder, in any letter case."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._digests = {"": ""}
        self._bytes = 0
        self.pictures: dict[str, Picture] = {}

    def load(self, name: str) -> str:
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

    def load_from_table(self, cells: TableReader, row: int, column: str, name: str) -> str:
        """As `digest`, with any problem noted at that cell of a table."""
        try:
            return self.load(name)
        except PictureError as error:
            cells.add_problem(str(error), row, column)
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
    alike = [
        other
        for other in others
        if compose_accents(other.name).casefold() == compose_accents(part).casefold()
    ]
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
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "GIF", "WEBP"]) as image,
        ):
            fault = _why_unusable(image)
            media_type = _MEDIA_TYPES[str(image.format)]
    except Image.DecompressionBombError:
        fault = _TOO_LARGE
    except Exception:  # Pillow's decoders report damage with errors of many types
        fault = "cannot be read. Save it again as PNG, JPEG, GIF or WebP"
    if fault:
        raise PictureError(f"the picture {quoted(name)} {fault}")
    return Picture(digest=picture_digest(data), media_type=media_type, data=data)


def _why_unusable(image: "Image") -> str | None:
    """Decode a picture, and return why the booth would not show it as a viewer does, if there is a reason."""
    if image.width * image.height > limits.MAX_PICTURE_PIXELS:
        return _TOO_LARGE
    image.load()
    if image.format != "MPO" and getattr(image, "is_animated", False):
        return "is animated, and only its first frame would be shown. Save one frame as a still picture"
    if _has_damaged_exif(image):
        return (
            "has damaged EXIF data, which is where a camera notes which way is up. "
            "Open it in an image editor, and export it without metadata"
        )
    return None


def _has_damaged_exif(image: "Image") -> bool:
    """Whether damage hides a picture's orientation, or keeps Pillow from turning it upright."""
    from PIL import ExifTags, Image, ImageOps

    exif = Image.Exif()
    try:
        with warnings.catch_warnings(record=True, action="always") as unreadable_tags:
            exif.load(image.info.get("exif", b""))
        ImageOps.exif_transpose(image)
    except Exception:  # a tag of the wrong type fails wherever it is used
        return True
    return bool(unreadable_tags) and ExifTags.Base.Orientation not in exif
