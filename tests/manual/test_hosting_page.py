"""The host starts with the words that the page on online studies shows."""

import re
import shutil

from support.paths import ROOT
from support.players.hosting import host_process
from support.processes import free_port, wait_until
from write_examples import blocks

PAGE = ROOT / "docs" / "online" / "hosting.md"


def without_port_and_secret(text):
    return re.sub(r"(?<=127\.0\.0\.1:)\d+|(?<=pilot=)[0-9a-f]{32}", "…", text)


def test_the_host_prints_what_the_page_shows(tmp_path):
    study = shutil.copytree(ROOT / "protocols" / "german-cities", tmp_path / "my-study")
    with (study / "protocol.toml").open("a", encoding="utf-8") as file:
        file.write(f"\n{blocks(PAGE, 'toml')[0]}")
    options = ("--address", "https://lab.example.org/study/", "--service", f"127.0.0.1:{free_port()}")
    with host_process(study, tmp_path / "online", *options) as host:
        wait_until(lambda: "places." in host.output.read_text("utf-8"))
        printed = host.output.read_text("utf-8").replace(str(host.folder), "cuesearch-data/my-study")
    assert without_port_and_secret(blocks(PAGE, "text")[0]) in without_port_and_secret(printed)
