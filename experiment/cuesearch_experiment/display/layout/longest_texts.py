"""Picking out the few texts that are worth measuring, from what may be thousands."""

import heapq
from collections.abc import Collection

from cuesearch_shared.protocol.schema import Protocol

_MEASURED_COUNT = 20


def longest_texts(texts: Collection[str]) -> list[str]:
    """Return the texts that are hardest to fit: those with the longest word, and the longest."""
    with_longest_word = heapq.nlargest(_MEASURED_COUNT, texts, key=_longest_word_length)
    longest = heapq.nlargest(_MEASURED_COUNT, texts, key=len)
    return list(dict.fromkeys([*with_longest_word, *longest]))


def longest_values(protocol: Protocol, cue: int) -> list[float]:
    """Return those of a cue's values, in all items, whose words are hardest to fit."""
    values = {option[cue] for block in protocol.blocks for item in block.items for option in item.options}
    values_by_text = {protocol.cues[cue].value_text(value, protocol.text): value for value in sorted(values)}
    return [values_by_text[text] for text in longest_texts(values_by_text)]


def _longest_word_length(text: str) -> int:
    return max(map(len, text.split()), default=0)
