"""One moment of a trial, from a log or from a row of a trials table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from cuesearch_modeling.data.participant import Trial
from cuesearch_shared.protocol.schema import OPTIONS, Item, Reveal, Side
from cuesearch_shared.session.trial_state import BoxOpening, TrialState

_COLUMNS_SHOWN = 8  # a table does not say which of its further columns are factors


@dataclass(frozen=True, kw_only=True)
class TrialMoment:
    """`openings` are all the trial's, or None where everything is open, and `clicks` of them are done.

    While `looking`, the last of those still lasts. `seconds` is since the board appeared, where known.
    `setting` has the trial's block and its level of each factor, by name.
    """

    title: str
    setting: Mapping[str, str]
    item: Item
    costs: tuple[float, ...] | None
    openings: tuple[BoxOpening, ...] | None
    clicks: int
    looking: bool
    finished: bool
    choice: Side | None
    seconds: float | None
    n_searched: int | None = None

    @classmethod
    def from_trial_state(cls, trial: TrialState) -> "TrialMoment":
        openings = tuple(trial.openings)
        return cls(
            title=f"{'Practice' if trial.block.practice else 'Trial'} {trial.number}",
            setting=_block(trial) | trial.levels,
            item=trial.item,
            costs=tuple(map(trial.cost, range(len(trial.protocol.cues)))),
            openings=None if trial.protocol.board.reveal is Reveal.OPEN else openings,
            clicks=len(openings),
            looking=bool(openings) and openings[-1].duration_seconds is None and not trial.finished,
            finished=trial.finished,
            choice=trial.choice,
            seconds=trial.response_seconds,
        )

    @classmethod
    def from_table_trial(cls, trial: Trial) -> "TrialMoment":
        openings = tuple(_openings(trial))
        further = sorted(trial.columns.items(), key=lambda column: column[0] != "block")
        return cls(
            title=f"Trial {trial.number}",
            setting={name: value.text for name, value in further[:_COLUMNS_SHOWN]},
            item=trial.item,
            costs=trial.item.costs,
            openings=None if trial.searched is None else openings,
            clicks=len(openings),
            looking=False,
            finished=True,
            choice=trial.choice,
            seconds=trial.response_seconds,
            n_searched=trial.n_searched,
        )

    def replay_steps(self) -> Iterator["TrialMoment"]:
        """The trial up to this moment: as it began, after each click, and as it ended."""
        start = replace(self, clicks=0, looking=False, finished=False, choice=None, seconds=0.0)
        yield start
        for clicks, opening in enumerate(self.openings or (), start=1):
            yield replace(start, clicks=clicks, looking=True, seconds=opening.seconds)
        if self.finished:
            yield self


def _block(trial: TrialState) -> dict[str, str]:
    main = sum(not block.practice for block in trial.protocol.blocks)
    if trial.block.practice or main == 1:
        return {}
    return {"block": trial.block.name, "position": str(trial.block_position)}


def _openings(trial: Trial) -> Iterator[BoxOpening]:
    """A table has no onsets, so each look is taken to begin as the one before it ends."""
    looks: list[tuple[int, Side | None, float | None]]
    if trial.openings is not None:
        looks = [(each.cue, OPTIONS[each.option], each.seconds) for each in trial.openings]
    elif trial.row_openings is not None:
        looks = [(each.cue, None, each.seconds) for each in trial.row_openings]
    else:
        looks = [(cue, None, None) for cue in trial.searched or ()]
    onset: float | None = 0.0
    for cue, side, duration in looks:
        yield BoxOpening(cue, side, onset, 0.0, duration)
        onset = None if onset is None or duration is None else onset + duration
