"""Finding, checking and loading the picture files that a protocol names."""

import io
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from cuesearch_shared import limits
from cuesearch_shared.errors import InputError, closest_match, did_you_mean, quoted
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
    """A picture cannot be used. The message says why, and the caller adds where it was named."""


class PictureFiles:
    """Loads one condition's pictures, each once, and keeps them within the limits of number and size.

    Names are relative to the protocol's folder, in any letter case. `pictures` has those loaded so far, by
    digest.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._digest_by_name = {"": ""}
        self._total_bytes = 0
        self.pictures: dict[str, Picture] = {}

    def load(self, name: str) -> str:
        """Load the picture with this name and return its digest, or raise a `PictureError`.

        An empty name stands for no picture, and gives an empty digest.
        """
        if name not in self._digest_by_name:
            self._enforce_limits()
            picture = _read_picture(self._find(name), name)
            if picture.digest not in self.pictures:
                self.pictures[picture.digest] = picture
                self._total_bytes += len(picture.data)
                self._enforce_limits()
            self._digest_by_name[name] = picture.digest
        return self._digest_by_name[name]

    def load_from_table(self, reader: TableReader, row: int, column: str, name: str) -> str:
        """Load a picture that a table's cell names, and return its digest.

        A failure adds a problem at that cell, and gives an empty digest. Past the limits, the table's
        problems are raised, since every further picture would fail too.
        """
        try:
            return self.load(name)
        except PictureError as error:
            reader.add_problem(str(error), row, column)
            if self._is_over_limit:
                reader.raise_problems()
            return ""

    @property
    def _is_over_limit(self) -> bool:
        return len(self.pictures) > limits.MAX_PICTURES or self._total_bytes > limits.MAX_ALL_PICTURES_BYTES

    def _enforce_limits(self) -> None:
        if self._is_over_limit:
            raise PictureError(
                f"here the pictures pass the limit of {limits.MAX_PICTURES:,} files or "
                f"{limits.MAX_ALL_PICTURES_BYTES:,} bytes in all. Save them smaller"
            )

    def _find(self, name: str) -> Path:
        """Return the path of a picture whose name may have folders in it, with either kind of slash."""
        path = self._folder
        for part in Path(name.replace("\\", "/").replace("\0", "")).parts:
            path = _find_entry(path, part, name)
        return path


def _find_entry(folder: Path, part: str, name: str) -> Path:
    """Return the file or folder `part` within `folder`, in any letter case and form of accents.

    `name` is the picture's whole name, for the message of a `PictureError`.
    """
    try:
        if (folder / part).exists():
            return folder / part
        entries = sorted(folder.iterdir())
    except OSError:
        entries = []
    wanted = compose_accents(part).casefold()
    matches = [entry for entry in entries if compose_accents(entry.name).casefold() == wanted]
    if len(matches) > 1:
        raise PictureError(f"{quoted(name)} could be {quoted(matches[0].name)} or {quoted(matches[1].name)}")
    if not matches:
        names = [entry.name for entry in entries]
        advice = (
            did_you_mean(part, names) if closest_match(part, names) else "Name it from the protocol's folder."
        )
        raise PictureError(f"the picture {quoted(name)} is missing. {advice}")
    return matches[0]


def _read_picture(path: Path, name: str) -> Picture:
    """Return the picture in a file, or raise a `PictureError` if the booth could not show it."""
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
            problem = _why_unusable(image)
            media_type = _MEDIA_TYPES[str(image.format)]
    except Image.DecompressionBombError:
        problem = _TOO_LARGE
    except Exception:  # Pillow's decoders report damage with errors of many types
        problem = "cannot be read. Save it again as PNG, JPEG, GIF or WebP"
    if problem:
        raise PictureError(f"the picture {quoted(name)} {problem}")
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
    """Return whether damage hides a picture's orientation, or keeps Pillow from turning it upright."""
    from PIL import ExifTags, Image, ImageOps

    exif = Image.Exif()
    try:
        with warnings.catch_warnings(record=True, action="always") as unreadable_tags:
            exif.load(image.info.get("exif", b""))
        ImageOps.exif_transpose(image)
    except Exception:  # a tag of the wrong type fails wherever it is used
        return True
    return bool(unreadable_tags) and ExifTags.Base.Orientation not in exif
