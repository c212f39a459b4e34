"""`recover`: how well a protocol tells simulated participants apart."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from cuesearch.cli.options import PREPARE, Format, FormatOption, ProtocolArgument
from cuesearch.cli.output import progress, say, show

app = typer.Typer()


@app.command(rich_help_panel=PREPARE)
def recover(
    protocol: ProtocolArgument,
    strategies: Annotated[
        list[str] | None,
        typer.Option(
            "--strategy", help="Whom to simulate; repeat it.", show_default="those that suit the board"
        ),
    ] = None,
    people: Annotated[int, typer.Option(help="How many of each strategy.")] = 20,
    condition: Annotated[str | None, typer.Option(show_default="the first")] = None,
    trials: Annotated[
        int | None, typer.Option(min=1, help="End each session here.", show_default="all")
    ] = None,
    slip: Annotated[float, typer.Option(help="How often a click or a stop is at random.")] = 0.1,
    gamma: Annotated[float, typer.Option(help="How often a choice follows the strategy.")] = 0.95,
    seed: Annotated[int, typer.Option(min=0, max=10**9)] = 0,
    jobs: Annotated[int | None, typer.Option(min=1, help="Processes.", show_default="one a core")] = None,
    own: Annotated[
        Path | None, typer.Option("--strategies", help="A Python file with strategies of your own.")
    ] = None,
    output: FormatOption = Format.TABLE,
) -> None:
    """Simulate a protocol: the confusion matrix, and the trials needed."""
    from cuesearch import recovery

    result = recovery.recover(
        protocol,
        strategies or (),
        own=own,
        people=people,
        condition=condition,
        trials=trials,
        slip=slip,
        gamma=gamma,
        seed=seed,
        jobs=jobs or -1,
        progress=partial(progress, description="Simulating"),
    )
    if output is Format.CSV:
        counts = result.confusion.iloc[:, 2:].add_prefix("called ")
        joined = result.summary.join(counts)
        joined.attrs = result.summary.attrs
        show(joined, output)
    else:
        for evidence, matrix in result.confusion.groupby("evidence", sort=False):
            called = matrix.loc[:, (matrix != 0).any()].drop(columns="evidence")
            show(called, output, title=f"Final verdicts from {evidence}")
        show(result.summary, output, title="Error rates and trials needed")
        if result.steered:
            show(result.cues, output, title="Cue statistics as stated, and as met under steering")
    say(
        f"{people} simulated people of each strategy, with slips of {slip:g} and gamma {gamma:g}.\n"
        f"trials_needed: from then on {recovery.ENOUGH:.0%} have the right verdict. Blank: never."
    )
