"""Reading a file's bytes, or its text in whatever encoding it was saved, with clear errors."""

import io
import re
import unicodedata
from pathlib import Path

from cuesearch_shared.errors import InputError, Problem, listed
from cuesearch_shared.notes import caution
from cuesearch_shared.warnings import warn

# The encodings that labs' computers save in. Each further one adds to the risk of misreading a short text.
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
_MAX_WORD_CHARACTERS = 30  # of a word that a warning shows, on either side of its unusual character


def read_bytes(path: Path, max_bytes: int) -> bytes:
    """Return a file's content, or raise an `InputError` if it is too large or cannot be read."""
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(Problem(path, f"larger than the limit of {max_bytes:,} bytes"))
        if not path.is_file():
            raise InputError(Problem(path, "this is not a file"))
        return path.read_bytes()
    except OSError as error:
        raise InputError(Problem(path, f"cannot be read ({error.strerror})")) from error


def read_text(path: Path, max_bytes: int) -> str:
    """Return a file's text, with plain line ends and composed accents, or raise an `InputError`.

    No file says which code page it is in. So if one was guessed, a warning shows words as they were read.
    """
    import chardet

    content = read_bytes(path, max_bytes)
    if not content:
        raise InputError(Problem(path, "the file is empty"))
    not_text = Problem(path, "this is not a text file. Save it as UTF-8 text, or a table as .xlsx")
    detected = chardet.detect(
        content, max_bytes=len(content), include_encodings=[*_UNICODE, *_CODE_PAGES], compat_names=False
    )
    encoding = detected["encoding"]
    if encoding is None:
        raise InputError(not_text)
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        if b"\0" in content:
            raise InputError(not_text) from error
        message = "a character here is damaged, or in another encoding than the rest. Type it again"
        row = content.count(b"\n", 0, error.start) + 1
        raise InputError(Problem(path, message, row)) from error
    if "\0" in text:
        raise InputError(not_text)
    if encoding in _CODE_PAGES and not text.isascii():
        safe_format = "UTF-8" if path.suffix == ".toml" else "CSV UTF-8"
        warn(
            caution(
                f"{path.name} is not in UTF-8, so its encoding was guessed. {_CODE_PAGES[encoding]} gives "
                f"{listed(_words_beyond_ascii(text))}. If any letter is wrong, save it as {safe_format}."
            )
        )
    return compose_accents(io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True))


def _words_beyond_ascii(text: str) -> list[str]:
    """Return, for each different character beyond ASCII, the first word that has it.

    One word would not do: code pages share some letters, so a wrong one may get é right and è wrong.
    """
    first_indexes: dict[str, int] = {}
    for match in re.finditer(r"[^\x00-\x7f]", text):
        first_indexes.setdefault(match[0], match.start())
    words = []
    for character, index in first_indexes.items():
        nearby = text[max(index - _MAX_WORD_CHARACTERS, 0) : index + 1 + _MAX_WORD_CHARACTERS]
        words.append(next(word for word in re.split(r'[ \t\r\n,;|"]', nearby) if character in word))
    return list(dict.fromkeys(words))


def compose_accents(text: str) -> str:
    """Return text with each accented letter as one character, which is Unicode's form NFC.

    macOS may store ü as u and two dots, which looks the same and compares as different.
    """
    return unicodedata.normalize("NFC", text)
