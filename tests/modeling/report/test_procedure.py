"""The Procedure paragraph says what the protocol did, and marks what the data do not record."""

import pytest
from msgspec.structs import replace

import cuesearch
from cuesearch_modeling.report.prose.procedure import describe_manipulations, procedure_paragraphs
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.protocol.schema import design_cell_protocols
from support.reports import save
from support.studies.memory_study import memory_files


def procedure_of(folder, settings, cues="cue,validity\nx,0.9\ny,0.6\n"):
    (folder / "protocol.toml").write_text(f"format = 2\n{settings}")
    (folder / "cues.csv").write_text(cues)
    (folder / "items.csv").write_text("correct,a_x,a_y,b_x,b_y\nA,1,0,0,1\nB,0,0,0,1\nA,1,1,0,1\n")
    (logs := folder / "logs").mkdir()
    for number, cell in enumerate(design_cell_protocols(load_protocol(folder))):
        save(logs, cell, f"p{number}", "wadd", trials=None)
    [paragraph] = procedure_paragraphs(cuesearch.load(logs).included)
    return paragraph


def level(role, factor, name, setting=""):
    return f'[[{role}]]\nfactor = "{factor}"\nlevel = "{name}"\n{setting}\n'


@pytest.mark.parametrize(
    ("settings", "said", "unsaid"),
    [
        (
            '[task]\nreveal = "cell"\nopening = "hover"\nhover_seconds = 0.2\n'
            'max_openings = 3\noptions_in = "rows"',
            [
                "a row for each option",
                "one cue of one option",
                "rested on it for 0.2 s",
                "3 openings at most",
            ],
            "click",
        ),
        (
            '[task]\nreveal = "open"\nfeedback = false',
            [
                "All values were visible from the start.",
                "There was no feedback.",
                "Say here how participants",
            ],
            "box",
        ),
        (
            '[pay]\ncurrency = "GBP"\nbase = 3\nper_point = 0.005\ndrawn_trials = 2\nmaximum = 9',
            ["3.00 GBP plus 0.005 GBP for each point from 2 trials drawn at random, and at most 9.00 GBP"],
            "Say here",
        ),
        (
            "[task]\nstarting_points = 50\n[pay]\nper_point = 0.1\ndrawn_trials = 2",
            ["for each starting point and each point from 2 trials drawn at random"],
            "Say here",
        ),
        (
            '[[conditions]]\nname = "a"\n[[conditions]]\nname = "b"\nopening = "hover"\n'
            '[[blocks]]\nname = "first"\nreveal = "open"\nfeedback = false\n'
            '[[blocks]]\nname = "low"\n[[blocks]]\nname = "high"',
            [
                "In block “first”, all values were visible",
                "in blocks “low” and “high” of condition “b”, values were hidden",
                "in blocks “low” and “high”, participants were told",
            ],
            "block “low” and",
        ),
        (
            level("within", "pace", "calm")
            + level("within", "pace", "rushed", "deadline_seconds = 9")
            + level("between", "price", "free")
            + level("between", "price", "dear", "cue_cost = 1"),
            [
                "When pace was “calm”, there was no deadline; when pace was “rushed”, the deadline was 9 s",
                "When price was “free”, opening a box cost no points; when price was “dear”, each opening "
                "cost 1 point.",
            ],
            "version",
        ),
    ],
)
def test_the_paragraph_follows_the_protocol(tmp_path, settings, said, unsaid):
    paragraph = procedure_of(tmp_path, settings)
    assert [words for words in said if words not in paragraph] == []
    assert unsaid not in paragraph


def test_a_cue_s_own_cost_adds_to_the_block_s(tmp_path):
    paragraph = procedure_of(tmp_path, "[task]\ncue_cost = 1", "cue,validity,cost\nx,0.9,4\ny,0.6,0\n")
    assert "An opening cost 1 to 5 points, depending on the cue." in paragraph


def test_of_a_table_nothing_is_claimed_that_it_does_not_record(tmp_path):
    (tmp_path / "cues.csv").write_text("cue,validity\nx,0.9\ny,0.6\n")
    (tmp_path / "trials.csv").write_text(
        "participant,a_x,a_y,b_x,b_y,choice,correct,searched\np,1,0,0,1,A,A,x\n"
    )
    [paragraph] = procedure_paragraphs(cuesearch.load(tmp_path).included)
    known, gap = paragraph.split("[")
    assert known.endswith("2 cues. Values were hidden in boxes, each of which held one cue for all options. ")
    assert "any costs, deadlines, feedback and pay" in gap


def test_each_condition_of_a_memory_study_is_named_once_and_has_its_page_of_better_values(load):
    conditions = '[[conditions]]\nname = "memory"\n[[conditions]]\nname = "screen"\nreveal = "open"'
    protocols = load(**memory_files(more=conditions))
    memory, screen = describe_manipulations(protocols)
    assert (memory.count("condition"), screen.count("condition")) == (1, 1)
    assert memory.startswith("In condition “memory”: before choosing from memory")
    assert "; the values had to be retrieved from memory" in memory
    page = "a page before each block stated each cue's better value and validity"
    assert f"; {page};" in memory
    assert f"; {page}, and on the board each cue was shown with its validity;" in screen
    _, earlier_screen = describe_manipulations([replace(one, has_screen_guide=False) for one in protocols])
    assert "a page" not in earlier_screen
