"""The options that give simulated people an effect."""

from typing import Annotated

import typer

EffectOption = Annotated[
    list[str] | None,
    typer.Option(
        "--effect",
        metavar="TERM=SIZE",
        help='Such as "pressure=0.5": how far it moves the first strategy\'s share of trials, on the probit '
        "scale. 0.5 is from 50% to 69%. Repeat it.",
    ),
]
ShareOption = Annotated[
    float, typer.Option(help="With --effect: the first strategy's share of trials at the first level.")
]
SpreadOption = Annotated[
    float, typer.Option(help="With --effect: the standard deviation of people's shares, on the probit scale.")
]
EffectSpreadOption = Annotated[
    float, typer.Option(help="With --effect: the standard deviation of people's own within-person effects.")
]
