"""The report holds for any names: right-to-left ones, long ones, and ones that are ordinary words."""

import re

import pytest

from cuesearch_modeling.figures.pdf import svg_as_pdf
from cuesearch_modeling.figures.study import stacked_strategies_figure
from cuesearch_modeling.figures.style import strategy_palette
from cuesearch_modeling.figures.text_direction import HtmlIsolator
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.protocol.schema import design_cell_protocols
from support.players.browser import as_drawn, chromium, watched_page
from support.reports import findings, paper, report_of, save, table

CHEAP, DEAR = "זול", "יקר"
A4_LESS_MARGINS_PX = 680
PROTOCOL = """
format = 2
[[within]]
factor = "limit"
level = "none"
[[within]]
factor = "limit"
level = "15s"
deadline_seconds = 15
[design]
order = "latin-square"
"""


@pytest.fixture(scope="module")
def browser(program):
    with chromium(program("chromium")) as launched:
        yield launched


@pytest.fixture
def page(browser):
    with watched_page(browser, (1280, 720)) as opened:
        yield opened


def write_study(folder, conditions):
    """A table of people by ID and condition. Everyone's times differ, and rise with their index."""
    rows = ["participant,condition,trial,a_x,a_y,a_z,b_x,b_y,b_z,choice,correct,searched,response_seconds"]
    for index, (name, condition) in enumerate(conditions.items()):
        for trial in range(1, 9):
            choice, seconds = "BA"[trial % 2], 2 + index + trial / 10
            rows.append(f"{name},{condition},{trial},{trial % 2},0,0,0,1,1,{choice},A,x;y,{seconds}")
    (folder / "trials.csv").write_text("\n".join(rows), encoding="utf-8")
    (folder / "cues.csv").write_text("cue,validity\nx,.8\ny,.7\nz,.6\n")


def test_with_hebrew_conditions_numbers_and_differences_stand_in_the_order_of_the_text(page, tmp_path):
    write_study(tmp_path, {f"p{number}": CHEAP if number < 4 else DEAR for number in range(8)})
    report = report_of(tmp_path, tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    page.add_style_tag(content="* { white-space: nowrap !important }")
    finding = page.locator(".finding", has_text="time to choose was")
    assert as_drawn(finding, DEAR, CHEAP, "7.95", "3.95") == [DEAR, CHEAP, "7.95", "3.95"]
    first, second = table(report, "Differences between groups")[0][2].split(" − ")
    difference = page.locator("td", has_text=f"{first} − {second}").first
    assert as_drawn(difference, first, second) == [first, second]


@pytest.mark.parametrize(
    ("names", "sentence", "isolated"),
    [
        ([], "<b> & 2 − 1", []),
        ([], "'תנאי 2', 'مرتفع': 3 of 4", ["תנאי 2", "مرتفع"]),
        (["יקר (A)", "יקר"], "יקר (A) − יקר", ["יקר (A)", "יקר"]),
        (["א"], "אב, א", ["אב", "א"]),
        (["<א>"], "<א>: 1", ["&lt;א&gt;"]),
    ],
)
def test_a_name_is_isolated_whole_and_other_text_by_phrases(names, sentence, isolated):
    html = HtmlIsolator(names).to_html(sentence)
    assert re.findall("<bdi>(.*?)</bdi>", html) == isolated
    assert html.striptags() == sentence


def test_an_override_in_a_name_does_not_turn_the_rest_of_the_sentence():
    assert HtmlIsolator([]).to_html("p\u202e1 had 12") == "p1 had 12"


def test_a_figure_s_label_runs_in_its_own_direction(page):
    svg = stacked_strategies_figure({"גיל B": {"תנאי A": {"guessing": 1.0}}}, "", strategy_palette()).to_svg()
    page.set_content(svg)
    for hebrew, latin in [("תנאי", "A"), ("גיל", "B")]:
        assert as_drawn(page.locator("text", has_text=hebrew), hebrew, latin) == [latin, hebrew]
    assert svg_as_pdf(svg).startswith(b"%PDF")


@pytest.mark.parametrize(("media", "width"), [("screen", 1280), ("print", A4_LESS_MARGINS_PX)])
def test_long_ids_and_conditions_push_no_column_off_the_page(page, tmp_path, media, width):
    write_study(tmp_path, {f"{'5f3a9c1e' * 8}"[:62] + str(n): f"{'condition_' * 6}{n % 2}" for n in range(4)})
    report_of(tmp_path, tmp_path)
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 720})
    page.goto((tmp_path / "report.html").as_uri())
    too_wide = "all => all.filter(e => e.scrollWidth > e.clientWidth).map(e => e.innerText.slice(0, 60))"
    assert page.locator("html, figure").evaluate_all(too_wide) == []


def methods_of(folder, orders):
    """The methods paragraph for one simulated person in each of these orders of the blocks."""
    (folder / "protocol.toml").write_text(PROTOCOL)
    (folder / "cues.csv").write_text("cue,validity\nx,0.9\ny,0.6\n")
    (folder / "items.csv").write_text("correct,a_x,a_y,b_x,b_y\nA,1,0,0,1\nB,0,0,0,1\nA,1,1,0,1\n")
    cells, logs = design_cell_protocols(load_protocol(folder)), folder / "logs"
    logs.mkdir()
    for number, order in enumerate(orders):
        save(logs, cells[order], f"p{number}", "ttb", trials=None)
    return paper(report_of(logs, folder))


def test_the_methods_for_one_person_claim_no_interval_and_no_counterbalancing(tmp_path):
    words = methods_of(tmp_path, [0])
    assert (
        "When limit was “none”, there was no deadline; when limit was “15s”, the deadline was 15 s" in words
    )
    assert "1 of the 2 planned orders" in words
    assert not re.search("t intervals|sign test|We compared|Latin square|[Ee]ach participant|Each had", words)


def test_the_methods_for_several_people_name_the_intervals_and_the_counterbalancing(tmp_path):
    words = methods_of(tmp_path, [0, 1, 0, 1])
    assert re.search("We compared .*the time to choose.* by paired differences, with 95% t intervals", words)
    assert "counterbalanced with a balanced Latin square" in words


def test_the_methods_count_only_the_comparisons_that_they_list(tmp_path):
    rows = [
        f"p{person},{load},{trial},1,0,0,1,A,A,{'x' if trial % (person + 2) else 'x;y'},{1 + person * trial}"
        for person in range(4)
        for trial, load in enumerate(sorted(["low", "high"] * 5, reverse=person % 2 == 0), start=1)
    ]
    header = "participant,load,trial,a_x,a_y,b_x,b_y,choice,correct,searched,response_seconds"
    (tmp_path / "trials.csv").write_text("\n".join([header, *rows]))
    (tmp_path / "cues.csv").write_text("cue,validity\nx,0.9\ny,0.6\n")
    words = paper(report_of(tmp_path, tmp_path, within="load"))  # everybody is always right
    assert "We compared the number of cues opened and the time to choose with" in words
    assert "Of these 2 comparisons" in words


def test_numbered_levels_are_counted_one_by_one(tmp_path):
    write_study(tmp_path, {f"p{number}": number % 3 + 1 for number in range(7)})
    words = paper(report_of(tmp_path, tmp_path))
    assert "(1 to 3) varied between participants. Level 1 had 3 participants, level 2 had 2 and" in words


def test_a_condition_named_all_keeps_its_name_beside_its_findings(tmp_path):
    write_study(tmp_path, {f"p{number}": "all" if number < 3 else "some" for number in range(6)})
    report = report_of(tmp_path, tmp_path, blocks_of=4, within="block")
    assert [finding.partition(":")[0] for finding in findings(report) if re.match(r"\w+:", finding)] == [
        "all",
        "some",
    ]
