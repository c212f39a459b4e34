"""`recover`: how well a protocol tells simulated participants apart, or how often it finds an effect."""

import math
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cuesearch.cli import options
from cuesearch.cli.options import PREPARE, FormatOption, OutputFormat, ProtocolArgument
from cuesearch.cli.terminal.output import progress, show
from cuesearch.terminal_messages import say
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.wire.label_titles import label_title

if TYPE_CHECKING:
    import pandas as pd

    from cuesearch.studies.recovery import Recovery

app = typer.Typer()

_EVIDENCE_WORDS = {"clicks": "clicks and choices", "choices": "choices alone"}


@app.command(rich_help_panel=PREPARE)
def recover(
    protocol: ProtocolArgument,
    strategies: Annotated[
        list[str] | None,
        typer.Option(
            "--strategy",
            help="A strategy that the simulated people follow, such as ttb. Repeat the option for "
            "several. With an effect, name the two strategies that people mix, such as ttb+wadd.",
            show_default="the usual strategies for the protocol's board",
        ),
    ] = None,
    people: Annotated[
        list[int] | None,
        typer.Option(
            metavar="N",
            help="How many people to simulate for each strategy. With an effect, it is the number in the "
            "whole study, and you can repeat the option to compare several numbers.",
            show_default="20 or, with an effect, 20, 40 and 80",
        ),
    ] = None,
    effects: options.EffectOption = None,
    shifts: Annotated[
        list[str] | None,
        typer.Option(
            "--shift",
            metavar="TERM=SIZE",
            help="Like --effect, but the size is a difference in the share of trials: pressure=0.2 takes "
            "it from 50% to 70%. Write an interaction as pressure:price=0.2.",
        ),
    ] = None,
    measure: Annotated[
        str | None,
        typer.Option(
            help="With an effect: look for it in this measure, such as payne_index.",
            show_default="the first strategy's share",
        ),
    ] = None,
    share: options.ShareOption = 0.5,
    spread: options.SpreadOption = 0.7,
    effect_spread: options.EffectSpreadOption = 0.3,
    studies: Annotated[
        int | None,
        typer.Option(
            help="With an effect: how many studies to simulate.",
            show_default="200, or 100 with --model or --method pymc",
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            help="With an effect: look for it in this model's share of the first strategy, as `cuesearch "
            "group` would. This is much slower."
        ),
    ] = None,
    method: Annotated[
        Literal["auto", "pymc"],
        typer.Option(
            help="With an effect: how each study is analysed. With auto, it is as `cuesearch measures` "
            "would, unless you name a --model. With pymc, a model is always fitted as `cuesearch group` "
            "would, which is slow."
        ),
    ] = "auto",
    condition: Annotated[
        str | None, typer.Option(help="The condition to simulate.", show_default="the first")
    ] = None,
    trials: Annotated[
        int | None,
        typer.Option(min=1, help="End each simulated session after this many trials.", show_default="all"),
    ] = None,
    slip: Annotated[
        float | None,
        typer.Option(
            help="How often simulated people slip: the probability of a random click, and of a random "
            "decision to stop or go on. On a cell board, this probability is spread over the clicks on "
            "one cue's cells.",
            show_default="0.1, and less with over 9 cues",
        ),
    ] = None,
    gamma: Annotated[
        float,
        typer.Option(
            help="How often a simulated person's choice between two options follows their strategy."
        ),
    ] = 0.95,
    seed: Annotated[
        int,
        typer.Option(
            min=0, max=10**9, help="The seed of the random numbers. The same seed gives the same results."
        ),
    ] = 0,
    jobs: Annotated[
        int | None,
        typer.Option(
            min=1, help="How many processes to run at once.", show_default="one for each processor core"
        ),
    ] = None,
    own: options.StrategiesOption = None,
    priors: options.PriorsOption = None,
    among: options.AmongOption = None,
    without: options.WithoutOption = None,
    output: FormatOption = OutputFormat.TABLE,
) -> None:
    """Simulate participants, to see whether a study would find their strategies or an effect.

    It prints how often each strategy is recognised, what it is mistaken for, and how many trials are needed.

    With an effect, given by --effect or --shift, it prints the power for each number of people instead.
    """
    from cuesearch.studies import power, recovery
    from cuesearch_experiment.simulation.population import EFFECT_SPREAD, SHARE, SPREAD, USUAL_TOOLBOX

    simulating = partial(progress, description="Simulating")
    if effects or shifts:
        if condition or trials or len(strategies or ()) > 1:
            raise CuesearchError(
                "Power is for the whole design, so it takes no --condition or --trials, and one "
                f"--strategy such as {USUAL_TOOLBOX}. To try other numbers of trials, edit the protocol."
            )
        strategy = strategies[0] if strategies else USUAL_TOOLBOX
        frame = power.power(
            protocol,
            effects or (),
            people or power.DEFAULT_SAMPLE_SIZES,
            shifts=shifts or (),
            measure=measure or "",
            strategy=strategy,
            own=own,
            priors=priors,
            among=among or (),
            without=without or (),
            share=share,
            spread=spread,
            effect_spread=effect_spread,
            slip=slip,
            gamma=gamma,
            model=model or "",
            method=method,
            studies=studies,
            seed=seed,
            jobs=jobs or -1,
            progress=simulating,
        )
        _show_power(frame, output, with_probits=bool(effects))
        say(
            f"Simulated: people who mix {strategy.replace('+', ' with ')}.\n"
            f"They differ in their shares (--spread {spread:g}) and in the effect "
            f"(--effect-spread {effect_spread:g}).\n"
            "Nobody drops out or is excluded, so plan for more people."
        )
        return
    has_power_options = (share, spread, effect_spread, method) != (SHARE, SPREAD, EFFECT_SPREAD, "auto")
    if has_power_options or studies or model or measure or len(people or ()) > 1:
        raise CuesearchError(
            "--share, --spread, --effect-spread, --studies, --measure, --model, --method and several "
            "numbers of --people are for power. Add an --effect or a --shift."
        )
    people_per_strategy = people[0] if people else 20
    result = recovery.recover(
        protocol,
        strategies or (),
        own=own,
        priors=priors,
        among=among or (),
        without=without or (),
        people=people_per_strategy,
        condition=condition,
        trials=trials,
        slip=slip,
        gamma=gamma,
        seed=seed,
        jobs=jobs or -1,
        progress=simulating,
    )
    _show_recovery(result, output)
    slips = "the usual slips" if slip is None else f"slips of {slip:g}"
    say(
        f"trials_needed: from this trial on, {recovery.REQUIRED_ACCURACY:.0%} of the people have the right "
        "verdict. It is blank if they never do.\n"
        f"Simulated: {people_per_strategy} people of each strategy, with {slips}. {gamma:.0%} of their "
        "choices follow the strategy."
    )


def _show_power(frame: "pd.DataFrame", output: OutputFormat, *, with_probits: bool) -> None:
    """Print how often each effect would be found. `with_probits` adds its size as --effect takes it."""
    first = frame.iloc[0]  # for the settings, which are the same in every row
    has_claims = not math.isnan(first["claimed"])
    if output is OutputFormat.CSV:
        show(frame, output)
    else:
        rows = frame.to_dict("records")
        short = frame[["term", "effect"] if with_probits else ["term"]].assign(
            share=[
                f"{100 * row['shift']:+.0f} percentage points"
                if math.isnan(row["share_from"])
                else f"{row['share_from']:.0%} to {row['share_to']:.0%}"
                for row in rows
            ],
            people=frame["people"],
            found=[f"{row['found']:.0%} [{row['found_low']:.0%}, {row['found_high']:.0%}]" for row in rows],
        )
        if has_claims:
            short["claimed"] = [f"{row['claimed']:.0%}" for row in rows]
        show(short, output, title="How often the effect would be found")
    outcome = f"{first['parameter']} of {first['model']}" if first["model"] else first["parameter"]
    say(
        f"found: how often the effect on {outcome} was significant, in the right direction.\n"
        f"The brackets show how precise that is with {first['studies']:,} simulated studies."
    )
    if not (no_effect := frame[frame["meaning"] != "power"]).empty:
        terms = ", ".join(no_effect["term"].unique())
        say(f"There is no true effect of {terms}, so either sign counts, and each find is a false alarm.")
    if has_claims:
        say("claimed: how often the report, which tests all strategies at once, stated a change.")
    elif not first["model"]:
        say(
            "The design may move a measure by itself, as a deadline shortens times. That counts as found too."
        )
    if failures := frame["not_converged"].max():
        say(f"Up to {failures} of a row's fits did not converge, and count as finding nothing.")


def _verdict_titles(result: "Recovery", evidence: str) -> dict[str, str]:
    """Return the title of each final verdict from this evidence that stood for other labels too."""
    people = result.people.query("final and same_as != '' and verdict == most_probable")
    by_verdict = people[people["evidence"] == evidence].groupby("verdict")["same_as"].agg(";".join)
    same_as = {str(label): list(dict.fromkeys(others.split(";"))) for label, others in by_verdict.items()}
    return {label: label_title(label, same_as) for label in same_as}


def _show_recovery(result: "Recovery", output: OutputFormat) -> None:
    """Print the confusion matrices and the trials needed. As CSV they are one table."""
    if output is OutputFormat.CSV:
        counts = result.confusion.drop(columns=["evidence", "simulated"]).add_prefix("called ")
        joined = result.summary.join(counts)
        joined.attrs = result.summary.attrs
        show(joined, output)
    else:
        for evidence, matrix in result.confusion.groupby("evidence", sort=False):
            # A verdict that nobody got has no column.
            called = matrix.loc[:, (matrix != 0).any()].drop(columns="evidence")
            called = called.rename(columns=_verdict_titles(result, str(evidence)))
            words = _EVIDENCE_WORDS.get(str(evidence), str(evidence).replace(";", " and "))
            show(called, output, title=f"Final verdicts from {words}")
        title = "Proportion of the people whose verdict was right, and the trials needed"
        show(result.summary.drop(columns="truth"), output, title=title)
        if "same_as" in result.summary:
            say("same_as: labels that the design cannot always tell from the true one. They count as right.")
        if result.steered:
            show(result.cues, output, title="Cue statistics as stated, and as met under steering")
