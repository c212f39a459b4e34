"""Arguments and options that several commands share, and the headings of `--help`."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

from cuesearch_shared.protocol.schema import Stopping, Weights

PREPARE = "Prepare a study"
RUN = "Run sessions"
ANALYSE = "Analyse"
SHARE = "Share"


class OutputFormat(StrEnum):
    """How a result is printed: as a table to read, or as CSV with every column."""

    TABLE = "table"
    CSV = "csv"


class PayFormat(StrEnum):
    """How `pay` prints: in an `OutputFormat`, or as the list from which Prolific pays bonuses."""

    TABLE = "table"
    CSV = "csv"
    PROLIFIC = "prolific"


@dataclass(frozen=True)
class OmittedOptions:
    """Marks a command's `ReadOptions` parameter with the options that would have no effect on it."""

    names: tuple[str, ...]


ProtocolArgument = Annotated[
    str,
    typer.Argument(
        metavar="PROTOCOL",
        help="The folder of a protocol, or the name of a built-in one, such as german-cities.",
    ),
]
DataArgument = Annotated[
    Path,
    typer.Argument(
        metavar="DATA",
        help="The data to read: a session's log, a folder of logs, a trials table or an export.",
    ),
]
FormatOption = Annotated[
    OutputFormat,
    typer.Option(
        "--format",
        case_sensitive=False,
        help="How to print the result: table has the main columns for reading, and csv has all columns.",
    ),
]
WeightsOption = Annotated[
    Weights | None,
    typer.Option(
        case_sensitive=False,
        help="Where the weighted sum gets the cues' weights: validity, log-odds, chance-corrected, "
        "weight, by-trial or inferred. They mean the same as the key weights in a protocol.",
        show_default="the study's own",
    ),
]
MissingOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="CODE",
        help="A code that stands for a missing value in your tables, such as -99. Write age=99 for a "
        "code in the column age alone, or age= to say that all values of age are real. Repeat "
        "the option for several codes.",
    ),
]
# The option for each field of `ReadOptions`. A command gets them all by having a parameter of that type.
READ_OPTIONS: dict[str, object] = {
    "cues": Annotated[
        Path | None,
        typer.Option(
            help="The table of cues that belongs to a trials table.",
            show_default="cues.csv beside the trials table",
        ),
    ],
    "stopping": Annotated[
        Stopping | None,
        typer.Option(
            case_sensitive=False,
            help="When the people in a trials table were allowed to choose: free, after-first or forced. "
            "These mean the same as the key stopping in a protocol.",
            show_default="free",
        ),
    ],
    "weights": WeightsOption,
    "trials": Annotated[
        str | None, typer.Option(help="Analyse only these trials of each session, such as 121-168.")
    ],
    "participants": Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A table with a row for each participant, whose columns, such as age, are added to the "
            "data.",
        ),
    ],
    "id_column": Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The column of the table of participants that holds their IDs.",
            show_default="participant",
        ),
    ],
    "missing": MissingOption,
    "min_trials": Annotated[
        int | None,
        typer.Option(
            min=1,
            help="Count everyone with at least this many trials in group results, whether or not they "
            "finished, and exclude the others.",
            show_default="the protocol's min_trials or, without one, only finished sessions count",
        ),
    ],
    "blocks_of": Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            help="Divide each person's trials into blocks of N trials. You can then name block as a factor.",
        ),
    ],
    "with_training": Annotated[
        bool, typer.Option("--with-training", help="Analyse the trials of training blocks too.")
    ],
    "ignore_gaps": Annotated[
        bool,
        typer.Option(
            "--ignore-gaps",
            help="Assume that no trials were lost from a table, although its trial numbers have gaps or "
            "people have unequal numbers of trials. Without this option, intervals are widened to allow for "
            "lost trials.",
        ),
    ],
}
ByOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME",
        help="Analyse each level of this factor separately, such as each block. Repeat the option to "
        "cross several factors.",
    ),
]
WithinOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME",
        help="A factor that varies within participants. Write NAME=LEVEL to make that level the "
        "reference level. Repeat the option for several factors.",
    ),
]
BetweenOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME",
        help='A factor that varies between participants, such as condition. Write "verdict" to '
        "compare people by their classification. Repeat the option for several factors.",
    ),
]
CovariateOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME",
        help="A column of numbers to relate to the results, such as age. Repeat the option for several.",
    ),
]
FormulaOption = Annotated[
    str | None,
    typer.Option(
        help="A formula that names factors and covariates with their interactions, such as "
        '"condition * block".'
    ),
]
ServiceOption = Annotated[
    str,
    typer.Option(
        metavar="HOST:PORT",
        envvar="CUESEARCH_SERVICE",
        help="The address of the service, as `cuesearch serve` prints it.",
    ),
]
KeyOption = Annotated[
    str | None,
    typer.Option(
        envvar="CUESEARCH_KEY",
        help="The lab key, which `cuesearch serve` prints. It is needed only if the service runs on "
        "another computer.",
    ),
]
ModelsOption = Annotated[
    list[str],
    typer.Option(
        "--model",
        "-m",
        help="A model to fit, such as ttb, wadd, ttb+wadd or search-and-stop. Repeat the option to "
        "compare several models.",
    ),
]
GammaOption = Annotated[
    float | None,
    typer.Option(
        help="Fix gamma at this value, from 0.5 to 1. Gamma is how often a choice between two "
        "options follows the strategy.",
        show_default="estimated",
    ),
]
StrategiesOption = Annotated[
    Path | None,
    typer.Option(
        "--strategies",
        help="A Python file that defines strategies of your own, which are added to the built-in ones.",
    ),
]
PriorsOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="Classify with the priors in this file, which `cuesearch priors` has made.",
        show_default="the built-in priors",
    ),
]
AmongOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAMES",
        help="Classify people only among these strategies, such as ttb,wadd,guess. Someone with another "
        'strategy gets the most similar of them or, if none fits, "none of these". Write "all" to consider '
        "every strategy, even if the protocol lists only some.",
        show_default="the protocol's list, or else all strategies",
    ),
]
WithoutOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="EVIDENCE",
        help="Leave evidence out of the classification: times or confidence. They are used only "
        "where there are no clicks. Repeat the option to leave out both.",
    ),
]
ErrorsOption = Annotated[
    Literal["shared", "each", "ordered"],
    typer.Option(
        help='How the strategies of a toolbox err: "shared" gives them all the same error rate, and "each" '
        'gives every strategy its own. With "ordered", a strategy errs more than the one named before it.'
    ),
]
SamplingSeedOption = Annotated[
    int, typer.Option(min=0, help="The seed of the random numbers. The same seed gives the same results.")
]

# The options of a booth.
WindowedOption = Annotated[
    bool, typer.Option("--windowed", help="Use an ordinary window, and not the full screen.")
]
BoothFolderOption = Annotated[
    Path, typer.Option(metavar="DIR", help="The folder in which to save the sessions' logs.")
]
ResumeOption = Annotated[
    bool,
    typer.Option(
        "--resume",
        help="Go on with this participant's interrupted session, even if it began at another booth.",
    ),
]
SessionOption = Annotated[
    str,
    typer.Option(
        "--session",
        metavar="ID",
        help="With --resume: the ID of the session, if the participant has several.",
        show_default=False,
    ),
]
BoothNameOption = Annotated[
    str | None,
    typer.Option(
        "--booth",
        metavar="NAME",
        envvar="CUESEARCH_BOOTH",
        help="The name under which the monitor shows this booth.",
        show_default="the computer's name",
    ),
]
ConditionOption = Annotated[
    str | None,
    typer.Option(
        help="Put the participant in this condition, or at this level of a factor.",
        show_default="people are spread evenly over the conditions",
    ),
]
SeedOption = Annotated[
    int | None,
    typer.Option(
        min=0,
        max=2**53,
        help="The seed of the random numbers. The same seed gives the same order of trials, cues and "
        "options.",
        show_default="a new seed for each session",
    ),
]
MonitorNamesOption = Annotated[
    list[str] | None,
    typer.Option(
        "--monitor-name",
        metavar="NAME",
        help="A further network name of this computer, such as lab3.example.org, under which the "
        "monitor may be opened.",
    ),
]

# The options that give simulated people an effect.
EffectOption = Annotated[
    list[str] | None,
    typer.Option(
        "--effect",
        metavar="TERM=SIZE",
        help="Give the simulated people an effect, such as pressure=0.5. They mix two strategies, "
        "and the factor changes their share of the first. The size is on the probit scale, "
        "where 0.5 takes a share from 50% to 69%. Repeat the option for several effects.",
    ),
]
ShareOption = Annotated[
    float,
    typer.Option(
        help="With an effect: the share of trials on which the median person uses the first "
        "strategy, at the reference level."
    ),
]
SpreadOption = Annotated[
    float,
    typer.Option(
        help="With an effect: how much people differ in that share, as a standard deviation on the "
        "probit scale."
    ),
]
EffectSpreadOption = Annotated[
    float,
    typer.Option(
        help="With an effect within participants: how much people differ in its size, as a standard "
        "deviation on the probit scale."
    ),
]
