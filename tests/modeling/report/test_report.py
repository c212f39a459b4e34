"""The report, on published data and on the awkward studies that labs really have."""

import re
import subprocess
import sys
from xml.etree import ElementTree

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from msgspec.structs import replace

import cuesearch
from cuesearch.cli.terminal.readable import readable_classifications
from cuesearch_modeling.figures.style import strategy_palette
from cuesearch_modeling.sharing.export.dataset import write_dataset
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.protocol.schema import Exclusion
from cuesearch_shared.session.events import SessionKind
from support import processes
from support.players.browser import chromium, watched_page
from support.reports import answer, figures, first_of, left_out, report_of, save, table


def test_newell_and_shanks_opens_offline_with_labelled_figures_in_one_set_of_colours(
    published, program, tmp_path
):
    data, out = published / "newell_shanks_2003", tmp_path / "new" / "report.html"
    options = ["--quick", "--trials", "61-80", "--figures", tmp_path / "pdf", "--figure-format", "pdf"]
    processes.cuesearch("report", data, "--out", out, *options)
    with chromium(program("chromium")) as browser, watched_page(browser) as page:
        page.goto(out.as_uri(), wait_until="networkidle")
        assert page.requested_urls == [out.as_uri()]
        assert all(node.bounding_box()["height"] > 150 for node in page.locator("svg").all())
    report = BeautifulSoup(out.read_text(encoding="utf-8"), "html.parser")
    assert {"classifications", "shares-search-and-stop", "bayes-factors-exemplar", "group-shares"} <= set(
        figures(report)
    )
    for figure in report.select("figure.drawn"):
        assert (tmp_path / "pdf" / f"{figure['id']}.pdf").read_bytes().startswith(b"%PDF")
        for label in figure.select(".legend text"):
            swatch = label.find_previous_sibling("path")
            name = max(
                (one for one in strategy_palette() if one in label.text[: len(one) + 1]), key=len, default=""
            )
            assert label.text.startswith("favours") or swatch["fill"] == strategy_palette()[name]
        titles = {node.text for node in figure.select('text[font-size="12"][font-weight="normal"]')}
        assert len(titles) >= 2 or figure["id"] in ("strategies-1", "effect-1")  # which have headings instead
    # All four discrimination rates are equal, so the paper's Figure 4 could show nothing but the prior.
    assert "Figure 4 of van Ravenzwaaij" in left_out(report)
    assert len(table(report, "Classification of each")) == 16
    assert str(published) not in str(report)


def test_rieskamp_and_otto_give_the_published_figures(published, tmp_path):
    report = report_of(cuesearch.load(published / "rieskamp_otto_2006", trials="121-168"), tmp_path)
    toolboxes = [row for row in table(report, "Hierarchical models") if row[1] == "ttb+wadd"]
    assert [row[5] for row in toolboxes] == ["0.10 [0.04, 0.17]", "0.71 [0.59, 0.81]"]

    def bars(figure, label):
        panels = report.select(f"#{figure} .plot")
        return [len(panel.select(f'path[fill="{strategy_palette()[label]}"]')) for panel in panels]

    assert bars("bayes-factors-ttb", "mixture") == [20, 16]
    assert bars("bayes-factors-wadd", "weighted additive") == [14, 1]
    assert "Only trials 121 to 168" in report.text


def test_kinds_and_exclusions_are_marked_and_never_pooled(tmp_path):
    protocol = replace(load_protocol("german-cities")[0], exclude=Exclusion(min_trials=10))
    for name, kind in [
        ("a", SessionKind.REAL),
        ("b", SessionKind.REAL),
        ("c", SessionKind.PILOT),
        ("d", SessionKind.SIMULATED),
    ]:
        save(tmp_path, protocol, name, "ttb", kind=kind)
    save(tmp_path, protocol, "short", "ttb", trials=3, kind=SessionKind.REAL)
    save(tmp_path, protocol, "none", "ttb", trials=0, kind=SessionKind.REAL)
    (tmp_path / "torn.jsonl").write_text("nonsense\n")
    report = report_of(cuesearch.load(tmp_path, weights="log-odds"), tmp_path, gamma=0.9999)
    assert "1 pilot session and 1 simulated session" in report.select_one(".marked").text
    assert table(report, "Participants by strategy") == [
        ["all", "2", "2"],
        ["all (pilot)", "1", "1"],
        ["all (simulated)", "1", "1"],
    ]
    assert ["short (excluded)", "excluded", "They finished fewer than 10 trials (3)."] in table(
        report, "Flags and exclusions"
    )
    assert {row[2] for row in table(report, "Hierarchical models")} == {"2"}
    assert not any("short" in svg.text for svg in report.select("svg"))
    assert {"shares-search-only", "shares-search-and-stop", "shares-clicks"} <= set(figures(report))
    for words in ("torn.jsonl", "log-odds of their validities", "fixed at 0.9999", "recorded with cuesearch"):
        assert words in report.text
    expected = cuesearch.correspondence(cuesearch.load(tmp_path, weights="log-odds"), gamma=0.9999).iloc[0]
    columns = ["choice", "search", "stop", "choice_ahead", "search_ahead", "stop_ahead"]
    assert table(report, "Correspondence")[0] == [
        "all",
        "Search Only",
        *(f"{100 * expected[c]:.1f}" for c in columns),
    ]


def test_a_switcher_is_one_thing_and_then_another(tmp_path):
    save(tmp_path, load_protocol("german-cities")[0], "p", "ttb-then-wadd", trials=60)
    report = report_of(tmp_path, tmp_path)
    (row,) = table(report, "Classification of each")
    assert row[2] == "switched (from one reason to all cues)"
    assert answer(report)[-1] == "Over the whole session, they switched from one strategy to another."
    starts = {
        path.text: float(re.match(r"M(\S+)", path["d"])[1])
        for path in report.select("#trials .plot path:has(title)")
    }
    assert starts["p: take-the-best"] < starts["p: weighted additive"]
    trial = table(report, "Changes of strategy")[0][3]
    for figure in ("shares-clicks", "bayes-factors-ttb"):
        hints = {node.text.partition(":")[0] for node in report.select(f"#{figure} title")}
        assert hints == {f"p before trial {trial}", f"p from trial {trial}"}
    assert f"p before trial {trial}: favours ttb" in [node.text for node in report.select("title")]
    assert [row[0] for row in table(report, "Parameters of each")] == [
        f"p {when} trial {trial} (simulated)" for when in ("before", "from")
    ]
    for frame in (cuesearch.classify(tmp_path), cuesearch.replay(tmp_path).tail(25)):
        assert "mix" not in " ".join(readable_classifications(frame)["strategy"])


def test_no_hierarchical_toolbox_has_a_switcher_in_it(tmp_path):
    for name, strategy in {"a": "ttb", "b": "ttb", "s": "ttb-then-wadd"}.items():
        save(tmp_path, load_protocol("german-cities")[0], name, strategy, trials=60 if name == "s" else 15)
    report = report_of(tmp_path, tmp_path)
    steady = cuesearch.group(first_of(cuesearch.load(tmp_path), 2), "ttb+wadd").table.iloc[0]
    (toolbox,) = [row for row in table(report, "Hierarchical models") if row[1] == "ttb+wadd"]
    assert toolbox[2:4] == ["2", f"{steady['log_evidence']:.1f}".replace("-", "−")]
    assert "(n = 2, from clicks)" in table(report, "two published models")[0][0]
    assert "left out of this section: s in “all (simulated)”" in report.text
    assert "without the 1 participant who switched" in report.text


def test_under_forced_stopping_nothing_that_needs_all_cues_is_offered(tmp_path):
    for name in "ab":
        save(tmp_path, load_protocol("german-cities-forced")[0], name, "search-only")
    report = report_of(tmp_path, tmp_path)
    assert figures(report) == [
        "strategies-1",
        "classifications",
        "trials",
        "shares-used",
        "shares-search-only",
        "shares-clicks",
    ]
    assert "forced stopping" in left_out(report)
    shown = " ".join(node.text for node in report.select("table, svg"))
    assert not re.search("wadd|(?<!take-the-best, weighted )(?<!take-the-best or weighted )additive", shown)


def test_one_person_with_choices_only_and_no_feedback(tmp_path):
    (tmp_path / "cues.csv").write_text("cue,validity,discrimination\nx,0.9,0.2\ny,0.7,0.5\nz,0.6,0.6\n")
    cells = {"a_x": 1, "b_x": 0, "a_y": 0, "b_y": 1, "a_z": 0, "b_z": 1}
    pd.DataFrame([{"participant": "007", "choice": "A", **cells}] * 12).to_csv(
        tmp_path / "trials.csv", index=False
    )
    report = report_of(tmp_path, tmp_path)
    for reason in (
        "learns from being told the right answer",
        "which option was right",
        "at least two participants",
    ):
        assert reason in left_out(report)
    assert "bayes-factors-wadd" in figures(report)
    assert not re.search(r"\bnan\b|None\b(?! of these)", report.body.text)


def test_openings_count_every_fixation_and_models_that_do_not_apply_say_so(published, tmp_path):
    data = published / "schulte_mecklenbeck_2017"
    report = report_of(first_of(cuesearch.load(data), 2), tmp_path)
    rows = pd.read_csv(data / "trials.csv").query("participant == 1")
    cells, seconds = (rows[column].str.split(";") for column in ("searched", "searched_seconds"))
    assert table(report, "Openings of each")[0][:5] == [
        "1",
        f"{cells.map(len).mean():.1f}",
        f"{100 * cells.map(set).map(len).mean() / 8:.1f}",
        f"{100 - 100 * cells.map(set).map(len).sum() / cells.map(len).sum():.1f}",
        f"{seconds.explode().astype(float).mean():.2f}",
    ]
    # Nothing ranks these cues, so none of the papers' models applies, and the methods claim none.
    assert left_out(report).count("only inferred") == 1
    assert all(node.select("tr") for node in report.select("tbody"))
    assert not re.search(
        "forced stopping|Toolboxes were|hierarchical models of|fitted hierarchically|quadrature", report.text
    )
    assert not re.search(r"\bnan\b|None\b(?! of these)", report.body.text)


def test_a_study_without_a_single_trial(tmp_path):
    save(tmp_path, load_protocol("german-cities")[0], "p", "ttb", trials=0)
    assert "Nobody has finished a trial" in left_out(report_of(tmp_path, tmp_path))


def test_users_text_stays_text_in_the_page_and_in_the_figures(tmp_path):
    protocol = load_protocol("german-cities")[0]
    cues = (replace(protocol.cues[0], label="</svg>&\x07"), *protocol.cues[1:])
    protocol = replace(protocol, cues=cues, name="<script>x</script>", condition="<img src=x>{{ 7*7 }}")
    names = ["<b>&amp;", "'+datum.x+\"", "constructor", "价格"]
    for name, strategy in zip(names, ["ttb-then-wadd", "ttb", "ttb", "wadd"], strict=True):
        save(tmp_path, protocol, name, strategy, trials=70 if "then" in strategy else 12)
    report = report_of(tmp_path, tmp_path, figures=tmp_path / "figures")
    assert not report.select("script, img, td b")
    assert {row[0] for row in table(report, "Classification of each")} == {
        f"{name} (simulated)" for name in names
    }
    drawn = {
        file.stem: list(ElementTree.parse(file).getroot().itertext())
        for file in (tmp_path / "figures").iterdir()
    }
    assert {*names, "<img src=x>{{ 7*7 }} (simulated)"} <= set(drawn["shares-used"])
    assert "</svg>&" in map(str.strip, drawn["switch-1"])


def test_no_data_file_is_ever_overwritten(tmp_path):
    save(tmp_path, load_protocol("german-cities")[0], "p", "ttb", trials=1)
    log = tmp_path / "0.jsonl"
    before = log.read_bytes()
    (tmp_path / "link.html").symlink_to(log)
    for out in (log, tmp_path / "link.html", tmp_path / "cues.csv", tmp_path):
        with pytest.raises(CuesearchError, match=r"such as report\.html"):
            cuesearch.report(tmp_path, out)
    assert log.read_bytes() == before


def test_a_folder_used_before_has_only_this_report_s_figures_and_the_researcher_s_files(tmp_path):
    save(tmp_path, load_protocol("german-cities-forced")[0], "p", "search-only", trials=5)
    folder = tmp_path / "figures"
    folder.mkdir()
    for name in (
        "switch-3.svg",
        "effect-12.pdf",
        "classifications.pdf",
        "shares-clicks-edited.svg",
        "notes.txt",
    ):
        (folder / name).write_text("earlier")
    drawn = figures(report_of(tmp_path, tmp_path, figures=folder))
    assert {file.name for file in folder.iterdir()} == {
        *(f"{name}.svg" for name in drawn),
        *("shares-clicks-edited.svg", "notes.txt"),
    }


def test_an_exported_dataset_is_titled_after_its_study_and_everyone_is_drawn_or_named(tmp_path):
    for name, protocol in [("free", "german-cities"), ("forced", "german-cities-forced")]:
        for number in "12":
            save(tmp_path, load_protocol(protocol)[0], name + number, "ttb", trials=12)
    write_dataset(cuesearch.load(tmp_path), tmp_path / "shared")
    report = report_of(tmp_path / "shared", tmp_path)
    assert report.h1.text == "Decision strategies in german-cities and german-cities-forced"
    for figure in report.select("figure.drawn:not(#group-shares, #strategies-1)"):
        named = "".join(figure.select_one(".note").text.split("Not drawn:")[1:])
        for name in ("free1", "free2", "forced1", "forced2"):
            assert (name in figure.svg.text) != (name in named), (figure["id"], name)
    assert "Not drawn: forced1 and forced2. Under forced" in report.select_one("#shares-search-and-stop").text
    assert "Not drawn: all (german-cities-forced, simulated)" in report.select_one("#group-shares").text


def test_a_table_in_a_folder_called_data_is_titled_after_the_folder_above(tmp_path):
    folder = tmp_path / "flats" / "data"
    folder.mkdir(parents=True)
    (folder / "cues.csv").write_text("cue,validity,discrimination\nx,0.9,0.2\ny,0.7,0.5\n")
    (folder / "trials.csv").write_text("participant,a_x,b_x,a_y,b_y,choice\np,1,0,0,1,A\n")
    assert report_of(folder, tmp_path).h1.text == "Decision strategies in flats"


def test_pdf_figures_with_emoji_are_made_within_a_cluster_s_limit_on_address_space(program, tmp_path):
    for name in ("🦊" * 30, "a" + "🧪" * 30):
        save(tmp_path, load_protocol("german-cities-forced")[0], name, "ttb", trials=5)
    report = "cuesearch.report('.', quick=True, figures='pdf', figure_format='pdf')"
    limited = ["-c", 'ulimit -v 6000000; "$@"', "bash", sys.executable, "-c", f"import cuesearch; {report}"]
    subprocess.run([program("bash"), *limited], cwd=tmp_path, check=True)
    pdf = (tmp_path / "pdf" / "classifications.pdf").read_bytes()
    assert pdf.startswith(b"%PDF")
    # With a colour font installed, the conversion fails unless these labels are pictures.
    assert b"/Subtype /Image" in pdf
