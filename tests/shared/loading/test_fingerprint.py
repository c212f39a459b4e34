"""A protocol's version follows its author's edits, and nothing else."""

import msgspec
import pytest
from msgspec.structs import asdict, replace

from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.protocol.fingerprint import fingerprint
from support.paths import FORMATS

FROZEN = FORMATS / "format_1" / "protocol"


def test_an_unchanged_protocol_keeps_its_version_from_release_to_release():
    assert [protocol.version for protocol in load_protocol(FROZEN)] == ["4cebbbb2"] * 2


@pytest.mark.parametrize("section", ["text", "board", "steering"])
def test_a_setting_that_is_added_later_counts_only_once_it_is_set(section):
    protocol, _ = load_protocol(FROZEN)
    before = getattr(protocol, section)
    later = msgspec.defstruct("Later", [("new", str, "default")], bases=(type(before),), kw_only=True)
    unset, changed = (later(**asdict(before), new=words) for words in ("default", "own"))
    assert fingerprint([replace(protocol, **{section: unset})]) == fingerprint([protocol])
    assert fingerprint([replace(protocol, **{section: changed})]) != fingerprint([protocol])


def test_only_the_authors_own_words_for_strategies_are_kept(load):
    lines = ['tallying = "Gezählt."', 'guessing = "Geraten."']
    (plain,) = load(protocol_toml="[text]")
    (own,), (reordered,) = (
        load(protocol_toml="\n".join(["[text.strategies]", *order])) for order in (lines, lines[::-1])
    )
    assert (plain.text.strategies, len(own.text.strategies)) == ({}, 2)
    assert plain.version != own.version == reordered.version
