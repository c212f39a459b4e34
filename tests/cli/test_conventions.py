"""What every command has in common."""

import sys
from importlib import metadata

import pandas as pd
import pytest
import typer.main
from typer.testing import CliRunner

from cuesearch.cli.main import app, main
from cuesearch.cli.options import OutputFormat
from cuesearch.cli.terminal.output import show
from cuesearch_shared.errors import CuesearchError, quoted
from support.paths import FORMATS

COMMANDS = dict(typer.main.get_command(app).commands)
COMMANDS |= {f"import {name}": command for name, command in COMMANDS.pop("import").commands.items()}
LOG = FORMATS / "format_1" / "simulated.jsonl"


def invoke(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def read(command, option, typed):
    """The value that the command would be called with."""
    (parameter,) = [each for each in COMMANDS[command].params if option in each.opts]
    return parameter.process_value(typer.Context(COMMANDS[command]), typed)


def test_the_version():
    assert invoke("--version").stdout == f"cuesearch {metadata.version('cuesearch')}\n"


@pytest.mark.parametrize("command", [[], ["import"], *(name.split() for name in COMMANDS)], ids=str)
def test_help_shows_no_value_for_a_flag_and_no_python_type_for_an_option(command):
    shown = invoke(*command, "--help").stdout.partition("Options")[2]
    assert "--help" in shown
    assert [word for word in ("<bool", "<int", "<float", "<str", "<list", "<path") if word in shown] == []


def test_every_option_for_a_fraction_takes_a_decimal_comma():
    fractions = [
        (name, f"--{option.replace('_', '-')}")
        for name, command in COMMANDS.items()
        for option, kind in command.callback.__wrapped__.__annotations__.items()
        if getattr(kind, "__origin__", None) in (float, float | None)
    ]
    assert {("fit", "--gamma"), ("simulate", "--pace"), ("recover", "--slip")} <= set(fractions)
    assert {read(*option, typed) for option in fractions for typed in ("0,95", "0.95", ",950")} == {0.95}


def test_numbers_keep_their_meaning_and_their_digits():
    assert read("simulate", "--pace", "1.250") == 1.25
    assert read("simulate", "--seed", str(2**53 - 1)) == 2**53 - 1


@pytest.mark.parametrize(
    ("option", "typed", "words"),
    [
        ("--pace", "1,250", "Write it as 1250 or as 1,2500"),
        ("--seed", "1.000", "thousands separator"),
        ("--seed", "2,5", "not a whole number"),
        ("--seed", "-1", "The least is 0"),
        ("--gamma", "95", "The most is 1"),
        ("--pace", "nan", "not a number"),
    ],
)
def test_a_number_that_does_not_fit_is_refused_with_the_reason(option, typed, words):
    with pytest.raises(typer.BadParameter, match=words):
        read("simulate", option, typed)


def test_save_writes_the_csv_without_the_shell_and_overwrites_nothing(tmp_path):
    fit, saved = ["fit", LOG, "-m", "ttb", "--gamma", "0,9"], tmp_path / "fits.csv"
    assert invoke(*fit, "--save", saved).stdout == ""
    assert saved.read_text("utf-8-sig") == invoke(*fit, "--format", "csv").stdout
    assert pd.read_csv(saved, dtype=str)["participant"].tolist() == ["007"]
    with pytest.raises(CuesearchError, match="exists"):
        invoke(*fit, "--save", saved)
    with pytest.raises(CuesearchError, match=r"writes CSV, so name the file .*fits\.csv"):
        invoke(*fit, "--save", saved.with_suffix(".xlsx"))


@pytest.mark.parametrize(
    ("system", "name", "mark"), [("win32", "Zoë", "\ufeff"), ("win32", "Zoe", ""), ("linux", "Zoë", "")]
)
def test_redirected_csv_tells_powershell_its_encoding(system, name, mark, monkeypatch, capsys):
    frame = pd.DataFrame({"participant": [name]})
    monkeypatch.setattr(sys, "platform", system)
    show(frame, OutputFormat.CSV)
    assert capsys.readouterr().out == f"{mark}participant\n{name}\n"


def test_new_takes_a_folder_that_only_a_file_manager_has_written_in(tmp_path):
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    assert invoke("new", tmp_path).exit_code == 0
    assert {"protocol.toml", "cues.csv", ".DS_Store"} <= {path.name for path in tmp_path.iterdir()}
    with pytest.raises(CuesearchError, match="not an empty folder"):
        invoke("new", tmp_path)


def test_pytensor_is_told_to_seek_no_compiler(monkeypatch):
    environment = {"PYTENSOR_FLAGS": "floatX=float64"}
    monkeypatch.setattr("os.environ", environment)
    monkeypatch.setattr(sys, "argv", ["cuesearch", "--version"])
    with pytest.raises(SystemExit):
        main()
    assert environment["PYTENSOR_FLAGS"] == "cxx=,floatX=float64"


def test_messages_keep_the_longest_ids_apart():
    assert quoted("x" * 99 + "1") != quoted("x" * 99 + "2")
