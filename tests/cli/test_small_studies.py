"""A study with a flat fee and a consent form, and an import whose headings follow a pattern."""

import pandas as pd

from cuesearch_modeling.report.prose.procedure_topics import TOPICS, BlockInCondition
from cuesearch_shared.loading.protocol_folder import load_protocol
from support.commands import invoke

CUES = "cue,validity\nx,0.9\ny,0.7\n"


def test_a_flat_fee_is_one_line_and_the_method_mentions_consent(tmp_path):
    (tmp_path / "cues.csv").write_text(CUES)
    (tmp_path / "items.csv").write_text("item,a_x,a_y,b_x,b_y\n1,1,0,0,1\n2,0,0,1,0\n3,1,1,1,0\n")
    (tmp_path / "protocol.toml").write_text(
        'format = 3\n[task]\nfeedback = false\n[text]\nconsent = "May we?"\n'
        '[pay]\nbase = 1.5\ncurrency = "GBP"\n'
    )
    printed = invoke("check", tmp_path, "--pictures", tmp_path / "pictures").stdout
    assert "Everybody is paid 1.50 GBP." in printed
    assert "earns on average" not in printed
    [protocol] = load_protocol(str(tmp_path))
    assert any("consent form" in topic(BlockInCondition(protocol, protocol.blocks[0])) for topic in TOPICS)


def test_one_rename_serves_all_cues(tmp_path):
    (tmp_path / "cues.csv").write_text(CUES)
    (tmp_path / "raw.csv").write_text("participant,trial,choice,h1_x,h1_y,h2_x,h2_y\np,1,A,1,0,0,1\n")
    options = ["--cues", tmp_path / "cues.csv", "--out", tmp_path / "out", "--no-clicks"]
    renames = ["--rename", "h1_CUE=a_CUE", "--rename", "h2_CUE=b_CUE"]
    invoke("import", "table", tmp_path / "raw.csv", *options, *renames)
    trials = pd.read_csv(tmp_path / "out" / "trials.csv")
    assert trials.loc[0, ["a_x", "a_y", "b_x", "b_y"]].tolist() == [1, 0, 0, 1]
