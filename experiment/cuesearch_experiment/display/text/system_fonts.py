"""Finding fonts on this machine, by their name or by the characters that they have."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata

import freetype

from cuesearch_shared.errors import CuesearchError, did_you_mean, quoted

_REGULAR_STYLES = {"Regular", "Book", "Roman", "Normal"}


@dataclass(frozen=True)
class FontFace:
    """One style of one font family. `index` says which face it is in a file that has several."""

    path: str
    index: int
    family: str
    style: str

    def missing_characters(self, characters: frozenset[str]) -> frozenset[str]:
        """Return those of the characters for which the face has no glyph."""
        face = freetype.Face(self.path, self.index)
        return frozenset(character for character in characters if not face.get_char_index(ord(character)))


def find_family(family: str) -> tuple[FontFace, FontFace]:
    """Return a family's regular and bold faces. Without a name, it is the Noto Sans that PsychoPy brings."""
    if not family:
        return _bundled_face("Regular"), _bundled_face("Bold")
    faces = [face for face in _installed_faces() if face.family.casefold() == family.strip().casefold()]
    if not faces:
        known = sorted({face.family for face in _installed_faces()})
        raise CuesearchError(
            f"The font {quoted(family)} is not installed here. {did_you_mean(family, known)}"
        )
    regular = min(faces, key=_plainest_first)
    bold = next((face for face in faces if face.style == "Bold"), regular)
    return regular, bold


def find_fallback(characters: frozenset[str], preferred_suffix: str) -> tuple[FontFace, FontFace] | None:
    """Return the regular and bold faces that have the most of these characters, or None if none has any.

    Among equals the plainest is taken, and then a family whose name ends in `preferred_suffix`.
    """

    def best_first(face: FontFace) -> tuple[int, ...]:
        is_preferred = face.family.endswith(preferred_suffix)
        return len(face.missing_characters(characters)), *_plainest_first(face), not is_preferred

    regular = min(_installed_faces(), key=best_first)
    missing = regular.missing_characters(characters)
    if missing == characters:
        return None
    _, bold = find_family(regular.family)
    bold_has_as_many = bold.missing_characters(characters) <= missing
    return regular, (bold if bold_has_as_many else regular)


def _bundled_face(style: str) -> FontFace:
    # Found without importing PsychoPy, which needs a display.
    path = metadata.distribution("psychopy-lib").locate_file(f"psychopy/assets/fonts/NotoSans-{style}.ttf")
    return FontFace(str(path), 0, "Noto Sans", style)


@cache
def _installed_faces() -> list[FontFace]:
    """Return the bundled faces, and then every scalable face on this machine."""
    from matplotlib.font_manager import findSystemFonts

    faces = [_bundled_face("Regular"), _bundled_face("Bold")]
    for path in sorted(findSystemFonts()):
        with suppress(freetype.FT_Exception, OSError):  # one broken font file is no reason to stop
            for index in range(freetype.Face(path).num_faces):
                face = freetype.Face(path, index)
                family = (face.family_name or b"").decode("latin-1")
                style = (face.style_name or b"").decode("latin-1")
                # macOS has a font of placeholders that claims every character.
                if face.is_scalable and family and "LastResort" not in family:
                    faces.append(FontFace(path, index, family, style))
    return faces


def _plainest_first(face: FontFace) -> tuple[bool, ...]:
    """Return a key that sorts a regular, upright sans-serif face first."""
    return face.style not in _REGULAR_STYLES, "Serif" in face.family, "Mono" in face.family
