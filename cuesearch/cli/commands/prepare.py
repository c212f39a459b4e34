"""`new`, `check` and `design`."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cuesearch.cli.options import PREPARE, OutputFormat, ProtocolArgument, StrategiesOption
from cuesearch.cli.terminal.output import printable, say, show
from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.files import folders
from cuesearch_shared.protocol.schema import Protocol, Weights

if TYPE_CHECKING:
    from cuesearch_modeling.planning.check import ProtocolCheck
    from cuesearch_shared.strategies.strategy import Strategy

TEMPLATE = "cue-costs"

app = typer.Typer()


@app.command(rich_help_panel=PREPARE)
def new(
    folder: Annotated[Path, typer.Argument(help="A new folder. Its name becomes the study's.")],
    source: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="PROTOCOL", help="A built-in name or a folder.", show_default=TEMPLATE
        ),
    ] = None,
) -> None:
    """Start a study from a copy of a commented protocol."""
    from cuesearch_shared.loading.picture_files import PICTURE_SUFFIXES
    from cuesearch_shared.loading.protocol_folder import PROTOCOL_FILE, built_in_protocols, find_protocol

    # A folder hides the built-in protocol of its name, so it must not start as a copy of another.
    source = source or (folder.name if folder.name in built_in_protocols() else TEMPLATE)
    settings = find_protocol(source)
    tables = [path for path in settings.parent.iterdir() if path.suffix.lower() in {".csv", ".tsv", ".xlsx"}]
    if not folders.is_new_or_empty(folder):
        raise CuesearchError(f"{folder} exists and is not an empty folder. Choose another name.")
    files = {PROTOCOL_FILE: settings.read_bytes()} | {table.name: table.read_bytes() for table in tables}
    pictures = [path for path in settings.parent.rglob("*.*") if path.suffix.lower() in PICTURE_SUFFIXES]
    files |= {path.relative_to(settings.parent).as_posix(): path.read_bytes() for path in pictures}
    folders.write_folder(folder, files)
    say(f"Made {folder}: {', '.join([PROTOCOL_FILE, *sorted(table.name for table in tables)])}.")
    say("Edit the files, and then run `cuesearch check` on the folder.")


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
            _report(found)
            warned += len(found.warnings)
        before = found
        warned += _show_earnings(each, list(found.strategies.get("strategy", [])), own)
        words = [each.name, "board", *([str(number), each.condition] if each.condition else [])]
        picture = pictures / ("-".join(re.sub(r"[^\w-]+", "_", word)[:30] for word in words) + ".png")
        save_board_picture(each, picture)
        _print(f"Saved the board as {picture}\n")
    _print(f"The protocol can be run. Warnings: {warned or 'none'}.")


def _report(found: "ProtocolCheck") -> None:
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


@app.command(rich_help_panel=PREPARE)
def design(
    cues: Annotated[Path, typer.Argument(help="The table of cues, with the statistics to meet.")],
    out: Annotated[Path, typer.Option(help="The table of items to write, as CSV.")],
    items: Annotated[
        int, typer.Option("--items", "--pairs", min=1, max=limits.MAX_DESIGN_PAIRS, help="How many to pick.")
    ],
    options: Annotated[
        int,
        typer.Option(min=limits.MIN_OPTIONS, max=limits.MAX_OPTIONS, help="How many options an item has."),
    ] = 2,
    objects: Annotated[
        Path | None, typer.Option(help="A table of objects to choose among.", show_default="all cue patterns")
    ] = None,
    criterion: Annotated[
        str | None, typer.Option(help="The objects' column in which the right answer is highest.")
    ] = None,
    every_object: Annotated[bool, typer.Option("--every-object", help="Use each at least once.")] = False,
    statistics: Annotated[bool, typer.Option(help="Meet the validities and discrimination rates.")] = True,
    slack: Annotated[
        int,
        typer.Option(min=0, max=limits.MAX_DESIGN_PAIRS, help="Miss each of those by up to this many items."),
    ] = 0,
    separate: Annotated[
        str | None, typer.Option(metavar="S,S,...", help="Tell these strategies apart as well as possible.")
    ] = None,
    right: Annotated[
        list[str] | None, typer.Option(metavar="S=N", help="This strategy is right on N items. Repeatable.")
    ] = None,
    disagree: Annotated[
        list[str] | None, typer.Option(metavar="S,S=N", help="These two disagree on N items. Repeatable.")
    ] = None,
    alike: Annotated[int | None, typer.Option(min=0, help="No cue discriminates on this many items.")] = None,
    ties: Annotated[bool, typer.Option(help="Allow other items on which a named strategy guesses.")] = True,
    weights: Annotated[Weights | None, typer.Option(case_sensitive=False, help="For wadd.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Repeats the items on this installation.")] = 0,
    seconds: Annotated[int, typer.Option(min=0, max=3600, help="How long to search at most.")] = 60,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite the table of items.")] = False,
    strategies: StrategiesOption = None,
) -> None:
    """Pick items that meet target statistics or tell strategies apart."""
    import numpy as np

    from cuesearch_modeling.csv_output import csv_bytes
    from cuesearch_modeling.planning.candidates import candidates_from_objects, candidates_from_patterns
    from cuesearch_modeling.planning.check import check_item_selection
    from cuesearch_modeling.planning.design import SelectionTargets, pick_items
    from cuesearch_modeling.planning.items_table import items_frame
    from cuesearch_shared.loading.cue_tables.cue_table import read_cue_table
    from cuesearch_shared.strategies.user_strategies import load_user_strategies

    own = load_user_strategies(strategies).strategies
    if out.suffix.lower() != ".csv":
        raise CuesearchError("The items are written as CSV, so --out has to end in .csv.")
    if out.exists() and not replace:
        raise CuesearchError(f"{out} exists. Choose another name, or add --replace.")
    if out.resolve() in [path.resolve() for path in (cues, objects) if path]:
        raise CuesearchError(f"{out} is one of the tables to read. Choose another name for --out.")
    if objects is None and (criterion or every_object):
        raise CuesearchError("--criterion and --every-object need --objects.")
    if objects and right and not criterion:
        raise CuesearchError("--right needs --criterion, which says which object is the right answer.")
    targets = SelectionTargets(
        items=items,
        statistics=statistics,
        slack=slack,
        alike=alike,
        right={names[0]: count for names, count in _counts(right, own, 1, "--right ttb=79")},
        disagree={
            (two[0], two[1]): count for two, count in _counts(disagree, own, 2, "--disagree ttb,wadd=8")
        },
        separate=_strategies(separate, own) if separate else (),
        ties=ties,
        every_object=every_object,
        weights=weights,
        user_strategies=own,
    )
    if len(targets.separate) == 1:
        raise CuesearchError("--separate takes two strategies or more, as in --separate ttb,wadd.")
    table, rng = read_cue_table(cues), np.random.default_rng(seed)
    table.reader.raise_problems()
    if objects:
        candidates = candidates_from_objects(objects, table, criterion, options, rng)
    else:
        has_validities = any("validity" not in stated.blank for stated in table.stated)
        candidates = candidates_from_patterns(
            table, items, options, rng, has_answers=(statistics and has_validities) or bool(right)
        )
    picked = pick_items(table, candidates, targets, rng, seconds)
    frame = items_frame([stated.cue for stated in table.stated], picked.items)
    folders.write_file(out, csv_bytes(frame))
    _report(check_item_selection(table, picked.items, weights, targets.strategies, own))
    say(f"Wrote {len(picked.items)} {candidates.noun} to {out}.")
    if not picked.optimal:
        say("Note: the time ran out. They meet every target, but more --seconds may separate better.")


def _strategies(typed: str, own: "tuple[Strategy, ...]") -> tuple[str, ...]:
    from cuesearch_modeling.planning.separation import parse_strategy_name

    return tuple(dict.fromkeys(parse_strategy_name(name, own) for name in typed.split(",")))


def _counts(
    typed: list[str] | None, own: "tuple[Strategy, ...]", size: int, example: str
) -> list[tuple[tuple[str, ...], int]]:
    counts = []
    for text in typed or []:
        names, _, count = (part.strip() for part in text.partition("="))
        if not (count.isdecimal() and len(count) < 10 and len(_strategies(names, own)) == size):
            raise CuesearchError(f"{quoted(text)} is not understood. Write it like {example}.")
        counts.append((_strategies(names, own), int(count)))
    return counts
