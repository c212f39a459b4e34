"""A protocol that is not in format 3 keeps its version, and looks to its participants as it always did.

The versions and the digests of the screens are those of the release with log format 2. Never change them.
"""

import hashlib

import pytest

from cuesearch_experiment.task.screens import Button, ChooseOption, OpenBox, TrialScreen
from cuesearch_shared.loading.protocol_folder import load_protocol
from support.players.controls_driver import ControlsDriver

CUES = "cue,validity,direction,unit\nrent,0.85,lower,€\nsize,0.7,higher,m²\nbalcony,0.6,,\n"
ITEMS = (
    "item,correct,a_rent,a_size,a_balcony,b_rent,b_size,b_balcony,remark\n"
    "one,A,950,54.5,1,1250,60,0,easy\ntwo,B,700,40,0,680,42.25,1,hard\n"
)
PREFERENCE = {
    "cues.csv": "cue,weight,unit\nprize,2,$\ntime,1,\n",
    "items.csv": "a_prize,a_time,b_prize,b_time,c_prize,c_time\n1,2.5,30,4,1500,6\n6,5,4,3,2,1\n",
}
BLOCKS = """
[task]
practice = "items.csv"
reward = 2
[[blocks]]
deadline_seconds = 20
introduction = "Hurry."
[[blocks]]
cue_cost = 0.5
[pay]
currency = "€"
per_point = 0.5
"""
# By name: the settings, the tables that differ from those above, the version, and the digest of the screens.
STUDIES = {
    "defaults": ("", {}, "eab690cb", "86daec4a"),
    "deadline": ("[task]\ndeadline_seconds = 30\nconfidence_levels = 5", {}, "778ab2b3", "3dbf871e"),
    "cells": (
        '[task]\nreveal = "cell"\nopening = "click-close"\nmax_openings = 4',
        {},
        "3b08a7a4",
        "46112357",
    ),
    "open": ('[task]\nreveal = "open"\noptions_in = "rows"\nfeedback = false', {}, "d50881e5", "b4be0396"),
    "forced": ('[task]\nstopping = "forced"\n[text]\ndecimal_mark = ","', {}, "378de077", "09a96142"),
    "preference": ('[task]\nreveal = "cell"', PREFERENCE, "0521f055", "4f087877"),
    "blocks": (BLOCKS, {}, "e72dcd68", "d63bff01"),
}
BUILT_IN_VERSIONS = {
    "apartments": "9d9dfe35",
    "cue-costs": "25f4c1b3",
    "german-cities": "ba76e23b",
    "german-cities-forced": "bd594bfe",
    "strategy-learning": "d0d1cf9a",
    "time-pressure": "8410da45",
}


def load_study(folder, name, format_line):
    settings, tables, _, _ = STUDIES[name]
    files = {"protocol.toml": f'{format_line}\nname = "study"\n{settings}', "cues.csv": CUES}
    for file, text in (files | {"items.csv": ITEMS} | tables).items():
        (folder / file).write_text(text, "utf-8")
    (protocol,) = load_protocol(folder)
    return protocol


def digest_of_screens(protocol):
    """The digest of each text and its place, for someone who opens a trial's boxes and then chooses B."""
    driver, seen = ControlsDriver(protocol), []
    while driver.flow.screen is not None:
        widgets = driver.look()
        seen.append(sorted((tuple(widget.rect), widget.text) for widget in widgets if widget.text))
        targets = [widget.target for widget in widgets if widget.target not in (None, Button.BACK)]
        trial = driver.session.current_trial
        if isinstance(driver.flow.screen, TrialScreen) and trial:
            boxes = [box for box in targets if isinstance(box, OpenBox) and trial.may_open(box.cue, box.side)]
            targets = boxes[:1] or [ChooseOption("B")]
        if targets:
            driver.press(targets[-1])
    return hashlib.sha256(repr(seen).encode()).hexdigest()[:8]


@pytest.mark.parametrize("name", STUDIES)
def test_a_protocol_keeps_its_version_and_its_screens(tmp_path, name):
    _, _, version, screens = STUDIES[name]
    first, *others = (load_study(tmp_path, name, line) for line in ("", "format = 1", "format = 2"))
    assert others == [first, first]
    assert (first.version, digest_of_screens(first)) == (version, screens)


@pytest.mark.parametrize(("name", "version"), BUILT_IN_VERSIONS.items())
def test_a_built_in_protocol_keeps_its_version(name, version):
    assert {protocol.version for protocol in load_protocol(name)} == {version}


def test_format_3_brings_its_defaults_and_another_version(tmp_path):
    earlier, current = (load_study(tmp_path, "defaults", line) for line in ("", "format = 3"))
    assert (earlier.has_format_3_defaults, current.has_format_3_defaults) == (False, True)
    assert earlier.version != current.version


@pytest.mark.parametrize(
    ("protocol_format", "rounds", "words"),
    [(3, 1, "one round"), (3, 2, "a few rounds"), (2, 1, "a few rounds")],
)
def test_format_3_announces_a_single_round_of_practice_as_one(tmp_path, protocol_format, rounds, words):
    files = {
        "protocol.toml": f'format = {protocol_format}\n[task]\npractice = "practice.csv"',
        "cues.csv": CUES,
        "items.csv": ITEMS,
        "practice.csv": "\n".join(ITEMS.splitlines()[: 1 + rounds]),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    assert load_protocol(tmp_path)[0].text.practice_start.startswith(f"First, {words} of practice.")
