"""What holds for every command, so that none can forget it: numbers, reading options, `--save`, `--help`."""

import inspect
import io
from collections.abc import Callable
from contextlib import redirect_stdout
from copy import copy
from functools import partial, wraps
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, get_args, get_origin

import typer
from typer.core import TyperCommand, TyperGroup
from typer.models import CommandInfo, OptionInfo

from cuesearch.cli.options import READ_OPTIONS, OutputFormat
from cuesearch.cli.terminal.output import BYTE_ORDER_MARK
from cuesearch.terminal_messages import say
from cuesearch_modeling.data.read_options import ReadOptions
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.files.atomic import write_file
from cuesearch_shared.tables.missing_codes import MissingCodes
from cuesearch_shared.tables.numbers import parse_number

_METAVARS: dict[object, str] = {int: "N", float: "NUMBER", Path: "PATH", str: "TEXT", list[str]: "TEXT"}
_SAVE = inspect.Parameter(
    "save",
    inspect.Parameter.KEYWORD_ONLY,
    default=None,
    annotation=Annotated[Path | None, typer.Option(metavar="FILE", help="Write the CSV to this new file.")],
)


class CliCommand(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


class CliGroup(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


def _with_bare_flags(parameters: list[Any]) -> list[Any]:
    """Typer would print `--help <bool>`, as if a flag took a value."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


def with_conventions(command: CommandInfo) -> CommandInfo:
    """The same command with its options rewritten. Typer reads them from the function's signature."""
    function = command.callback
    assert function is not None
    declared = inspect.signature(function).parameters.values()
    reading = next((each for each in declared if _kind(each) is ReadOptions), None)
    read_options = _read_options(reading) if reading else []
    parameters = [_rewritten(each) for each in (*declared, *read_options) if each is not reading]
    format_name = next((each.name for each in parameters if _kind(each) is OutputFormat), None)

    @wraps(function)
    def run(*, save: Path | None = None, **values: Any) -> None:
        if reading:
            given = {each.name: values.pop(each.name) for each in read_options}
            given["missing"] = MissingCodes.parse(given["missing"] or ())
            values[reading.name] = ReadOptions(**given)
        if save is None or format_name is None:
            function(**values)
        else:
            _save_output(partial(function, **values | {format_name: OutputFormat.CSV}), save)

    parameters += [_SAVE] if format_name else []
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    command = copy(command)
    command.callback, command.cls = run, CliCommand
    return command


def _read_options(reading: inspect.Parameter) -> list[inspect.Parameter]:
    """The options that stand for a parameter of the type `ReadOptions`, less those that it is `Without`."""
    omitted = [name for without in get_args(reading.annotation)[1:] for name in without.names]
    return [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in READ_OPTIONS.items()
        if name not in omitted
    ]


def _kind(parameter: inspect.Parameter) -> object:
    """The type of a parameter's value, when one is given."""
    kind = parameter.annotation
    kind = get_args(kind)[0] if get_origin(kind) is Annotated else kind
    kinds = get_args(kind) if isinstance(kind, UnionType) else (kind,)
    return next(each for each in kinds if each is not NoneType)


def _rewritten(parameter: inspect.Parameter) -> inspect.Parameter:
    kind = _kind(parameter)
    declared = get_args(parameter.annotation) if get_origin(parameter.annotation) is Annotated else ()
    if kind not in _METAVARS or not declared or not isinstance(declared[1], OptionInfo):
        return parameter
    option = copy(declared[1])
    option.metavar = option.metavar or _METAVARS[kind]
    if kind in (int, float):
        option.parser = partial(_number, whole=kind is int, least=option.min, most=option.max)
        option.min = option.max = None
    return parameter.replace(annotation=Annotated[declared[0], option])


def _number(typed: object, *, whole: bool, least: float | None, most: float | None) -> float:
    """With a decimal point or a decimal comma."""
    text = str(typed).strip()
    try:
        # A seed may have more digits than a float keeps.
        number = int(text) if whole and text.isdecimal() else parse_number(text, _mark(text, whole))
    except ValueError as error:
        raise typer.BadParameter(f"{error}.") from error
    if whole and number != int(number):
        raise typer.BadParameter(f"{quoted(text)} is not a whole number.")
    if least is not None and number < least:
        raise typer.BadParameter(f"{quoted(text)} is too low. The least is {least}.")
    if most is not None and number > most:
        raise typer.BadParameter(f"{quoted(text)} is too high. The most is {most}.")
    return int(number) if whole else number


def _mark(text: str, whole: bool) -> str | None:
    """1.250 seconds are one and a quarter, but 1.000 pairs are hardly one, and 1,250 is either."""
    return "." if "." in text and not whole else None


def _save_output(run: Callable[[], object], path: Path) -> None:
    """Windows PowerShell's `>` turns whatever a program prints into UTF-16, which R and pandas refuse."""
    if path.exists():
        raise CuesearchError(f"{path} exists. Choose another name for --save, or delete that file.")
    if path.suffix.lower() in {".xlsx", ".xls", ".ods", ".sav"}:
        raise CuesearchError(f"--save writes CSV, so name the file {path.with_suffix('.csv')}.")
    if not path.parent.is_dir():
        raise CuesearchError(f"There is no folder {path.parent} to save in.")
    with redirect_stdout(io.StringIO()) as printed:
        run()
    text = printed.getvalue().removeprefix(BYTE_ORDER_MARK)
    write_file(path, text.encode("utf-8" if text.isascii() else "utf-8-sig"))  # the mark is for Excel
    say(f"Wrote {path}.")
