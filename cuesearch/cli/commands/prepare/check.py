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
from cuesearch_shared.tables.numbers import format_number

if TYPE_CHECKING:
    import pandas as pd

    from cuesearch_modeling.planning.check import ProtocolCheck
    from cuesearch_shared.strategies.strategy import Strategy

app = typer.Typer()


@app.command(rich_help_panel=PREPARE)
def check(
    protocol: ProtocolArgument,
    pictures: Annotated[
        Path,
        typer.Option(
            metavar="DIR",
            help="The folder in which to save the pictures of the board.",
            show_default="the current folder",
        ),
    ] = Path(),
    strategies: StrategiesOption = None,
) -> None:
    """Check a protocol for mistakes before anyone takes part, and save a picture of its board.

    It also prints the design, how well the items tell strategies apart, and what each strategy would earn.
    """
    from cuesearch_experiment.display.render.board_preview import blocks_to_picture, save_board_picture
    from cuesearch_modeling.data.setup_notes import among_note
    from cuesearch_modeling.planning.check import check_protocol
    from cuesearch_modeling.planning.outline import design_warnings, outline_tables
    from cuesearch_shared.loading.online_section import online_warnings
    from cuesearch_shared.loading.protocol_folder import built_in_protocols, load_online, load_protocol
    from cuesearch_shared.protocol.online import Online
    from cuesearch_shared.strategies.user_strategies import load_user_strategies

    user_strategies = load_user_strategies(strategies).strategies
    conditions = load_protocol(protocol, user_strategies=user_strategies)
    if pictures.resolve() in [folder.resolve() for folder in built_in_protocols().values()]:
        raise CuesearchError("That folder holds a built-in protocol. Name another one with --pictures.")
    pictures.mkdir(parents=True, exist_ok=True)
    for title, table in outline_tables(conditions).items():
        show(table, OutputFormat.TABLE, title=title)
    warning_count = _print_warnings(design_warnings(conditions))
    if (online := load_online(protocol)) != Online():
        warning_count += _print_warnings(online_warnings(conditions, online))
    previous: ProtocolCheck | None = None
    for number, variant in enumerate(conditions, start=1):
        result = check_protocol(variant, user_strategies)
        condition = f", condition {variant.condition}" if variant.condition else ""
        _print(f"{variant.name} (version {variant.version}){condition}: {result.trials} trials")
        if previous and result.same_as(previous):
            _print("The cues and items are as in the condition before.")
        else:
            show_check(result, variant.analysis.among)
            warning_count += len(result.warnings)
        previous = result
        strategy_names = list(result.strategies.get("strategy", []))
        warning_count += _show_earnings(variant, strategy_names, user_strategies)
        blocks = blocks_to_picture(variant)
        for board_number, block in enumerate(blocks, start=1):
            suffix = [str(board_number), block.name] if len(blocks) > 1 else []
            picture = pictures / _picture_name(variant, number, suffix)
            save_board_picture(variant, block, picture)
            _print(f"Saved the board as {picture}")
        _print("")
    if among := conditions[0].analysis.among:
        _print(among_note(among))
    _print(f"The protocol can be run. Warnings: {warning_count or 'none'}.")


def _picture_name(protocol: Protocol, number: int, suffix: Sequence[str]) -> str:
    """Return the file name for the picture of a condition's board. `number` counts conditions from 1."""
    words = [protocol.name, "board"]
    if protocol.condition:
        words += [str(number), protocol.condition]
    return "-".join(re.sub(r"[^\w-]+", "_", word)[:30] for word in [*words, *suffix]) + ".png"


def show_check(result: "ProtocolCheck", among: Sequence[str] = ()) -> None:
    """Print the statistics of the cues, how well the items separate strategies, and the warnings.

    `among` names the only strategies that people will be classified as, if not all.
    """
    show(_without_repeated_statistics(result.cues), OutputFormat.TABLE)
    if not result.blocks.empty:
        show(result.blocks, OutputFormat.TABLE, title="Validities in each block's items")
    if not result.strategies.empty:
        _show_disagreements(result.strategies, among)
    for note in result.notes:
        _print(note)
    _print_warnings(result.warnings)


def _without_repeated_statistics(cues: "pd.DataFrame") -> "pd.DataFrame":
    """Return the table of cues without the counted statistics that only repeat the stated ones."""
    repeated = [
        counted
        for stated, counted in (
            ("validity", "validity\nin items"),
            ("discrimination", "discrimination\nin items"),
        )
        if stated in cues and counted in cues and cues[stated].round(3).equals(cues[counted].round(3))
    ]
    return cues.drop(columns=repeated)


def _show_disagreements(table: "pd.DataFrame", among: Sequence[str]) -> None:
    """Print on how many trials each two strategies differ, with each built-in strategy's label."""
    from cuesearch_shared.strategies.built_in import strategies_by_name

    left_out = [name for name in table["strategy"] if among and name not in among]
    shown = table[~table["strategy"].isin(left_out)].drop(columns=left_out)
    labels = {name: each.label for name, each in strategies_by_name(()).items() if each.label != name}
    names = [f"{name} ({labels[name]})" if name in labels else name for name in shown["strategy"]]
    title = "Trials on which two strategies choose differently"
    show(shown.assign(strategy=names), OutputFormat.TABLE, title=title)
    if "right" in shown:
        _print("right: how often the strategy chooses the right option.")
    _print("Where a strategy guesses or varies its order of search, the numbers of trials are averages.")
    _print("A trial on which both strategies just guess counts as no difference.")


def _show_earnings(
    protocol: Protocol, strategies: Sequence[str], user_strategies: "tuple[Strategy, ...]"
) -> int:
    """Print what each strategy earns, or else the flat fee. Return the number of warnings."""
    from cuesearch_experiment.simulation.expected_points import sample_size, simulate_expected_points
    from cuesearch_modeling.planning.earnings import earnings_table, flat_fee, pay_warnings
    from cuesearch_shared.protocol.standard_texts import has_points
    from cuesearch_shared.strategies.built_in import strategies_by_name

    if not has_points(protocol):
        warning_count = _print_warnings(pay_warnings(protocol, {}))
        if protocol.pay and not warning_count:
            _print(f"Everybody is paid {flat_fee(protocol.pay)}.")
        return warning_count
    expected_points = {
        name: simulate_expected_points(protocol, strategies_by_name(user_strategies)[name])
        for name in strategies
    }
    title = "What each strategy earns on average, followed without error or hesitation"
    if size := sample_size(protocol):
        title += f" (estimated from {size} of the trials)"
    show(earnings_table(protocol, expected_points), OutputFormat.TABLE, title=title)
    if starting_points := protocol.board.starting_points:
        _print(f"The points include the {format_number(starting_points)} that people start with.")
    if protocol.pay and protocol.pay.round_up_to:
        _print("Each person's pay is rounded up. An average over lucky and unlucky people need not be round.")
    return _print_warnings(pay_warnings(protocol, expected_points))


def _print_warnings(warnings: Iterable[str]) -> int:
    """Print warnings, and return how many there were."""
    lines = [f"Warning: {warning}" for warning in warnings]
    for line in lines:
        _print(line)
    return len(lines)


def _print(line: str) -> None:
    print(printable(line))
