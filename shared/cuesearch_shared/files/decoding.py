"""A file's bytes, and its text in whatever encoding it was saved."""

import io
import re
import unicodedata
from pathlib import Path

from cuesearch_shared.errors import InputError, Problem, listed
from cuesearch_shared.warnings import warn

# What labs' computers save in. Each further candidate would be one more way to misread a short text.
_UNICODE = ("utf-8", "utf-16", "utf-16-le")
_CODE_PAGES = {
    "cp1252": "Windows-1252 (Western Europe)",
    "mac-roman": "Mac Roman",
    "cp1250": "Windows-1250 (Central Europe)",
    "cp1251": "Windows-1251 (Cyrillic)",
    "cp1253": "Windows-1253 (Greek)",
    "cp1255": "Windows-1255 (Hebrew)",
    "cp1256": "Windows-1256 (Arabic)",
    "gb18030": "GBK (Chinese)",
    "cp932": "Shift-JIS (Japanese)",
    "cp949": "Windows-949 (Korean)",
}
_LONGEST_WORD = 30  # characters


def read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(Problem(path, f"larger than the limit of {max_bytes:,} bytes"))
        if not path.is_file():
            raise InputError(Problem(path, "this is not a file"))
        return path.read_bytes()
    except OSError as error:
        raise InputError(Problem(path, f"cannot be read ({error.strerror})")) from error


def read_text(path: Path, max_bytes: int) -> str:
    """A file's text, with plain line ends.

    No file says which code page it is in, so a note shows words as they were read.
    """
    import chardet

    raw = read_bytes(path, max_bytes)
    if not raw:
        raise InputError(Problem(path, "the file is empty"))
    not_text = "this is not a text file. Save it as UTF-8 text, or a table as .xlsx"
    found = chardet.detect(
        raw, max_bytes=len(raw), include_encodings=[*_UNICODE, *_CODE_PAGES], compat_names=False
    )
    encoding = found["encoding"]
    if encoding is None:
        raise InputError(Problem(path, not_text))
    try:
        text = raw.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        message = "a character here is damaged, or in another encoding than the rest. Type it again"
        row = raw.count(b"\n", 0, error.start) + 1
        raise InputError(Problem(path, not_text) if b"\0" in raw else Problem(path, message, row)) from error
    if "\0" in text:
        raise InputError(Problem(path, not_text))
    if encoding in _CODE_PAGES and (words := _words_beyond_ascii(text)):
        better = "UTF-8" if path.suffix == ".toml" else "CSV UTF-8"
        warn(
            f"{path.name} is not in UTF-8, and was read as {_CODE_PAGES[encoding]}, which gives "
            f"{listed(words)}. To be sure of such text, save it as {better}."
        )
    return compose_accents(io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True))


def _words_beyond_ascii(text: str) -> list[str]:
    """The first word with each character beyond ASCII.

    One word would not do: code pages share some letters, so a wrong one may get é right and è wrong.
    """
    first_places: dict[str, int] = {}
    for found in re.finditer(r"[^\x00-\x7f]", text):
        first_places.setdefault(found[0], found.start())
    words = []
    for character, place in first_places.items():
        nearby = text[max(place - _LONGEST_WORD, 0) : place + 1 + _LONGEST_WORD]
        words.append(next(word for word in re.split(r'[ \t\r\n,;|"]', nearby) if character in word))
    return list(dict.fromkeys(words))


def compose_accents(text: str) -> str:
    """macOS may store ü as u and two dots, which looks the same and compares as different."""
    return unicodedata.normalize("NFC", text)
