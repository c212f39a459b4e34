"""The manual is true: its examples run, its links lead somewhere, and its limits are the code's."""

import re
import shlex

import pytest

import write_examples
import write_reference
from cuesearch_modeling.data.tables.people import PERSON_COLUMNS
from cuesearch_shared import limits
from cuesearch_shared.loading.cue_tables.cue_table import CUE_COLUMNS
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.loading.settings_file import SettingsSection
from cuesearch_shared.protocol.design import Ordering
from cuesearch_shared.protocol.questionnaire import QuestionTiming
from cuesearch_shared.protocol.schema import Reveal, Stopping, Weights
from support.commands import csv_of, invoke
from support.paths import ROOT
from write_examples import PAGES, RUNNABLE_PAGES, blocks

RUN_ELSEWHERE = "tutorial.md"  # its own test goes on into the window


@pytest.mark.parametrize(
    "page",
    [p for p in RUNNABLE_PAGES if p.name != RUN_ELSEWHERE and blocks(p, "console") + blocks(p, "python")],
    ids=lambda page: page.name,
)
def test_the_examples_run_and_print_what_the_page_shows(page, tmp_path, request):
    if write_examples.published_studies(page):
        request.getfixturevalue("published")
    for output in write_examples.run_examples(page, tmp_path):
        assert output.is_current, f"Run doc_scripts/write_examples.py. The output is now:\n{output.printed}"


def test_a_changed_number_in_an_output_is_noticed_and_rewritten(tmp_path):
    page = tmp_path / "page.md"
    example = "```python\nprint(1 + 1, 'a', 'b\\nc\\nd')\n```\n\n```text\n{}\n...\n```\n"
    page.write_text(example.format("2 ... b"))
    assert write_examples.write_outputs(page) == 0
    page.write_text(example.format("3 a b"))
    assert write_examples.write_outputs(page) == 1
    assert page.read_text() == example.format("2 a b")


def test_the_commands_that_need_a_person_or_a_lab_have_the_options_shown():
    import typer.main

    from cuesearch.cli.main import app

    commands = typer.main.get_command(app).commands
    shown = [
        shlex.split(line.removeprefix("uv run "), comments=True)
        for page in PAGES
        for block in blocks(page, "sh")
        for line in block.splitlines()
        if line.removeprefix("uv run ").startswith("cuesearch ")
    ]
    assert shown
    for _, name, *arguments in shown:
        command = commands[name].commands[arguments[0]] if name == "import" else commands[name]
        known = {
            option for parameter in command.params for option in parameter.opts + parameter.secondary_opts
        }
        assert {word for word in arguments if word.startswith("--")} <= known


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text("utf-8")):
        name, _, anchor = target.partition("#")
        path = page.parent / name if name else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], target


def test_every_limit_is_stated():
    stated = re.findall(r"\d[\d,]*\d|\d", (ROOT / "docs" / "reference" / "limits.md").read_text("utf-8"))
    assert {f"{value:,.0f}" for name, value in vars(limits).items() if name.isupper()} <= set(stated)


@pytest.mark.parametrize("template", write_reference.TEMPLATES, ids=lambda template: template.name)
def test_the_reference_is_that_of_the_code(template):
    written = (write_reference.FOLDER / template.name).read_text("utf-8")
    assert written == write_reference.page(template), "Run doc_scripts/write_reference.py."


def test_the_reference_has_every_key_that_a_protocol_is_asked_for_and_each_value(tmp_path, monkeypatch):
    invoke("new", tmp_path / "study", "--from", "time-pressure")
    with (tmp_path / "study" / "protocol.toml").open("a", encoding="utf-8") as file:
        file.write('\n[[conditions]]\nname = "a"\n[[blocks]]\nname = "b"\n')
    words = set()
    monkeypatch.setattr(SettingsSection, "report_unknown_keys", lambda one: words.update(one.known_keys))
    load_protocol(tmp_path / "study")
    assert {"format", "practice", "place", "factor", "target_per_cell", "instruction_pictures"} <= words
    kinds = (Stopping, Reveal, Weights, Ordering, QuestionTiming)
    words |= {each.value for kind in kinds for each in kind}
    page = (write_reference.FOLDER / "protocol-keys.md").read_text("utf-8")
    assert words - set(re.findall(r'`[\["]*([\w-]+)', page)) == set()


def described(source):
    """A pattern for the columns that a docstring describes. A word in <brackets> stands for any."""
    names = [name for names, _ in write_reference.entries(source, "Columns") for name in names]
    return "|".join(re.sub(r"<\w+>", r"\\w+", name) for name in names)


def test_the_reference_has_the_columns_of_cues_and_of_people():
    assert set(described(write_reference.COLUMNS["cues"]).split("|")) == set(CUE_COLUMNS)
    assert set(described(write_reference.people).split("|")) == set(PERSON_COLUMNS)


def test_the_reference_has_the_columns_of_results(tmp_path):
    invoke("simulate", "time-pressure", "--people", 2, "--strategy", "ttb", "--seed", 1, "--out", tmp_path)
    labels = ["participant", "condition", "group", "kind", "protocol", "excluded", "model", "weights"]
    labels += ["trials", "people", "participants", "cannot_tell"]
    for title in ("classify", "correspondence", "measures", "pay"):
        known = "|".join([described(write_reference.COLUMNS[title]), *labels])
        pattern = f"({known})(_low|_high|_most_probable|_probability)?"
        assert [name for name in csv_of(title, tmp_path) if not re.fullmatch(pattern, name)] == []
