"""The fonts on this machine."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata

import freetype

from cuesearch_shared.errors import CuesearchError, did_you_mean, quoted


@dataclass(frozen=True)
class FontFace:
    path: str
    index: int
    family: str
    style: str

    def missing_characters(self, characters: frozenset[str]) -> frozenset[str]:
        face = freetype.Face(self.path, self.index)
        return frozenset(character for character in characters if not face.get_char_index(ord(character)))


def find_family(family: str) -> tuple[FontFace, FontFace]:
    """A family's regular and bold faces. With no name, those of the Noto Sans that PsychoPy brings."""
    if not family:
        return _bundled("Regular"), _bundled("Bold")
    faces = [face for face in _installed() if face.family.casefold() == family.strip().casefold()]
    if not faces:
        known = sorted({face.family for face in _installed()})
        raise CuesearchError(
            f"The font {quoted(family)} is not installed here. {did_you_mean(family, known)}"
        )
    regular = min(faces, key=_oddness)
    return regular, next((face for face in faces if face.style == "Bold"), regular)


def find_fallback(characters: frozenset[str], region: str) -> tuple[FontFace, FontFace] | None:
    """The regular and bold faces that have most of the characters, if any. `region` ends a preferred name."""
    face = min(
        _installed(), key=lambda face: (len(face.missing_characters(characters)), *_oddness(face, region))
    )
    lacking = face.missing_characters(characters)
    if lacking == characters:
        return None
    bold = find_family(face.family)[1]
    return face, bold if bold.missing_characters(characters) <= lacking else face


def _bundled(style: str) -> FontFace:
    # Found without importing PsychoPy, which needs a display.
    path = metadata.distribution("psychopy-lib").locate_file(f"psychopy/assets/fonts/NotoSans-{style}.ttf")
    return FontFace(str(path), 0, "Noto Sans", style)


@cache
def _installed() -> list[FontFace]:
    from matplotlib.font_manager import findSystemFonts

    faces = [_bundled("Regular"), _bundled("Bold")]
    for path in sorted(findSystemFonts()):
        with suppress(freetype.FT_Exception, OSError):  # one broken font file is no reason to stop
            for index in range(freetype.Face(path).num_faces):
                face = freetype.Face(path, index)
                # macOS has a font of placeholders that claims every character.
                if face.is_scalable and face.family_name and b"LastResort" not in face.family_name:
                    family, style = (
                        name.decode("latin-1") for name in (face.family_name, face.style_name or b"")
                    )
                    faces.append(FontFace(path, index, family, style))
    return faces


def _oddness(face: FontFace, region: str = "") -> tuple[bool, ...]:
    """Sorts a plain, upright sans-serif face first."""
    plain = face.style in {"Regular", "Book", "Roman", "Normal"}
    return not plain, "Serif" in face.family, "Mono" in face.family, not face.family.endswith(region)
