"""A picture as a protocol and a log hold it: the bytes of its file, named by their SHA-256 digest."""

import hashlib
from typing import Literal
from weakref import WeakValueDictionary

from msgspec import Struct

MediaType = Literal["image/png", "image/jpeg", "image/gif", "image/webp"]


class Picture(Struct, frozen=True, kw_only=True, weakref=True):
    """A picture file's bytes, with their SHA-256 `digest`, by which cues and items refer to it."""

    digest: str
    media_type: MediaType
    data: bytes


# The pictures that some session in memory still refers to, by digest.
_IN_USE: WeakValueDictionary[str, Picture] = WeakValueDictionary()


def picture_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def intern_picture(picture: Picture) -> Picture | None:
    """Return the one object for this picture that all sessions in memory share.

    Returns None if the picture's bytes do not match its digest.
    """
    known = _IN_USE.get(picture.digest)
    if known == picture:
        return known
    if picture_digest(picture.data) != picture.digest:
        return None
    _IN_USE[picture.digest] = picture
    return picture
