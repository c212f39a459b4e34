"""`check`: find a protocol's problems before anyone takes part."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cuesearch.cli.options import PREPARE, OutputFormat, ProtocolArgument, StrategiesOption
from cuesearch.cli.terminal.output import show
from cuesearch.terminal_messages import printable
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.protocol.schema import Protocol

if TYPE_CHECKING:
    from cuesearch_modeling.planning.check import ProtocolCheck
    from cuesearch_shared.strategies.strategy import Strategy

app = typer.Typer()


@app.command(rich_help_panel=PREPARE)
def check(
    protocol: ProtocolArgument,
    pictures: Annotated[Path, typer.Option(metavar="DIR", help="Where to save the board.")] = Path(),
    strategies: StrategiesOption = None,
) -> None:
    """Find a protocol's problems, show its design and what strategies do and earn, and picture its board."""
    from cuesearch_experiment.display.render.board_preview import save_board_picture
    from cuesearch_modeling.planning.check import check_protocol
    from cuesearch_modeling.planning.outline import design_warnings, outline_tables
    from cuesearch_shared.loading.protocol_folder import built_in_protocols, load_protocol
    from cuesearch_shared.strategies.user_strategies import load_user_strategies

    own = load_user_strategies(strategies).strategies
    conditions = load_protocol(protocol, user_strategies=own)
    if pictures.resolve() in [folder.resolve() for folder in built_in_protocols().values()]:
        raise CuesearchError("That folder holds a built-in protocol. Name another one with --pictures.")
    pictures.mkdir(parents=True, exist_ok=True)
    for title, table in outline_tables(conditions).items():
        show(table, OutputFormat.TABLE, title=title)
    warned = _warn(design_warnings(conditions))
    before: ProtocolCheck | None = None
    for number, each in enumerate(conditions, start=1):
        found = check_protocol(each, own)
        condition = f", condition {each.condition}" if each.condition else ""
        _print(f"{each.name} (version {each.version}){condition}: {found.trials} trials")
        if before and found.same_as(before):
            _print("The cues and items are as in the condition before.")
        else:
            show_check(found)
            warned += len(found.warnings)
        before = found
        warned += _show_earnings(each, list(found.strategies.get("strategy", [])), own)
        words = [each.name, "board", *([str(number), each.condition] if each.condition else [])]
        picture = pictures / ("-".join(re.sub(r"[^\w-]+", "_", word)[:30] for word in words) + ".png")
        save_board_picture(each, picture)
        _print(f"Saved the board as {picture}\n")
    _print(f"The protocol can be run. Warnings: {warned or 'none'}.")


def show_check(found: "ProtocolCheck") -> None:
    show(found.cues, OutputFormat.TABLE)
    show(found.strategies, OutputFormat.TABLE, title="Trials on which two strategies choose differently")
    for note in found.notes:
        _print(note)
    _warn(found.warnings)


def _show_earnings(protocol: Protocol, strategies: Sequence[str], own: "tuple[Strategy, ...]") -> int:
    """Gives the number of warnings."""
    from cuesearch_experiment.simulation.expected_points import sample_size, simulate_expected_points
    from cuesearch_modeling.planning.earnings import earnings_table, pay_warnings
    from cuesearch_shared.protocol.standard_texts import has_points
    from cuesearch_shared.strategies.built_in import strategies_by_name

    if not (has_points(protocol) or protocol.pay):
        return 0
    prospects = {
        name: simulate_expected_points(protocol, strategies_by_name(own)[name]) for name in strategies
    }
    title = "What each strategy earns on average, followed without error or hesitation"
    if size := sample_size(protocol):
        title += f" (estimated from {size} of the trials)"
    show(earnings_table(protocol, prospects), OutputFormat.TABLE, title=title)
    return _warn(pay_warnings(protocol, prospects))


def _warn(warnings: Iterable[str]) -> int:
    lines = [f"Warning: {warning}" for warning in warnings]
    for line in lines:
        _print(line)
    return len(lines)


def _print(line: str) -> None:
    print(printable(line))
