"""Keeps users' right-to-left text from reordering what stands around it.

Unicode's bidirectional algorithm joins neighbouring Hebrew or Arabic words, with the numbers and signs
between them, into one run that is drawn from the right. "A − B" then shows as "B − A", and a mean moves to
the other condition. Text that is isolated takes no part in that.

Everything that cuesearch writes itself runs from the left, so right-to-left text is always a user's. The
monitor's page does the same in `page/common/direction.js`.
"""

import re
from collections.abc import Iterable

from markupsafe import Markup

_FIRST_STRONG_ISOLATE, _POP_ISOLATE = "\u2068", "\u2069"
# Embeddings, overrides and isolates. One that a user left open would reach past the end of their text.
_DIRECTION_CONTROLS = re.compile("[\u202a-\u202e\u2066-\u2069]")
# The blocks that Unicode reserves for right-to-left scripts, and the right-to-left mark.
_RTL_RANGES = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefe\U00010800-\U00010fff\U0001e800-\U0001efff\u200f"
_RTL_LETTER = re.compile(f"[{_RTL_RANGES}]")
# Words and digits with at most one joining character between them. A comma, a bracket or a spaced sign
# ends a phrase, since those are what cuesearch puts between two names.
_RTL_PHRASE = f"[{_RTL_RANGES}](?:[ _'\"./\u200c\u200d-]?[{_RTL_RANGES}0-9])*"


def isolate_text(text: str) -> str:
    """Return a user's text, between invisible isolating characters if it has right-to-left letters."""
    text = _DIRECTION_CONTROLS.sub("", text)
    return f"{_FIRST_STRONG_ISOLATE}{text}{_POP_ISOLATE}" if _RTL_LETTER.search(text) else text


class HtmlIsolator:
    """Escapes sentences for HTML, with users' right-to-left text in <bdi> elements.

    Each of `names` stays one unit, whatever punctuation or Latin letters it has. Other right-to-left text,
    such as a file's name in a note, is isolated phrase by phrase.
    """

    def __init__(self, names: Iterable[str]) -> None:
        rtl_names = {_DIRECTION_CONTROLS.sub("", name) for name in names if _RTL_LETTER.search(name)}
        longest_first = sorted(rtl_names, key=len, reverse=True)
        # A name matches only where no letter or digit stands directly before or after it.
        name_patterns = [rf"(?<![^\W_]){re.escape(name)}(?![^\W_])" for name in longest_first]
        self._rtl_text = re.compile(f"({'|'.join([*name_patterns, _RTL_PHRASE])})")

    def to_html(self, sentence: str) -> Markup:
        """Return the sentence escaped, with each right-to-left name or phrase in a <bdi> element."""
        sentence = _DIRECTION_CONTROLS.sub("", sentence)
        fragments = self._rtl_text.split(sentence) if _RTL_LETTER.search(sentence) else [sentence]
        # A split puts what the pattern matched at the odd indexes. Both `format` and `join` escape.
        return Markup().join(
            Markup("<bdi>{}</bdi>").format(fragment) if index % 2 else fragment
            for index, fragment in enumerate(fragments)
        )
