"""The options with which a study's data are read. Every command and Python function passes them as one."""

from dataclasses import dataclass
from pathlib import Path

from cuesearch_shared.protocol.schema import Stopping, Weights
from cuesearch_shared.tables.missing_codes import NO_CODES, MissingCodes


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a study. Each field is named as its command-line option.

    Attributes:
        cues: a trials table's cues, if they are not in cues.csv beside it.
        stopping, weights: overrule what the data say.
        trials: the trials to score, such as "121-168".
        participants: a table with further columns for each participant.
        id_column: the column of IDs in `participants` or, without that, in the table beside the trials.
        missing: the codes that stand for a missing value in tables.
        min_trials: how many trials a person needs to count in group results, in place of the protocol's rule.
        blocks_of: cuts the trials into blocks of this many.
        with_training: scores the trials of training blocks too.
        ignore_gaps: takes neither gaps in a table's trial numbers nor unequal counts for missing trials.
    """

    cues: Path | None = None
    stopping: Stopping | None = None
    weights: Weights | None = None
    trials: str | None = None
    participants: Path | None = None
    id_column: str | None = None
    missing: MissingCodes = NO_CODES
    min_trials: int | None = None
    blocks_of: int | None = None
    with_training: bool = False
    ignore_gaps: bool = False


DEFAULT_OPTIONS = ReadOptions()
