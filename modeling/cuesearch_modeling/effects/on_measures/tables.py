"""The tables that `measures` returns."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from cuesearch_modeling.data.study import Study
from cuesearch_modeling.effects.on_measures.comparison import GroupComparison
from cuesearch_modeling.effects.on_measures.share_rows import ShareRows
from cuesearch_modeling.effects.trial_measures import USED_PREFIX
from cuesearch_modeling.results.frames import (
    LEVELS_KEY,
    ResultRow,
    estimate_columns,
    frame_notes,
    result_column,
    results_frame,
)

_EFFECT_COLUMNS = [
    "group",
    "measure",
    "term",
    "effect",
    "effect_low",
    "effect_high",
    "t",
    "df",
    "p",
    "people",
    "minus",
    "capped_at",
    "confounded_with",
    "effect_least",
    "effect_most",
]
_RARE_SHARE = 0.05


@dataclass(frozen=True)
class MeasureTables:
    """What people did, as frames. Each also has the notes in its `attrs`.

    Attributes:
        people: a row for each measure, person and combination of levels.
        levels: a row for each measure and combination of levels, with the mean over people.
        effects: a row for each measure and each difference or slope, with its test.
    """

    people: pd.DataFrame
    levels: pd.DataFrame
    effects: pd.DataFrame
    notes: tuple[str, ...]

    @classmethod
    def from_comparisons(
        cls, by_group: Mapping[str, GroupComparison], study: Study, notes: Sequence[str]
    ) -> "MeasureTables":
        """Return the tables of all groups, with the study's notes followed by `notes`."""
        person_rows: list[ResultRow] = []
        level_rows: list[ResultRow] = []
        effect_rows: list[ResultRow] = []
        for group, comparison in by_group.items():
            if comparison.shares:
                share_rows = ShareRows(group, comparison, comparison.shares)
                person_rows += share_rows.people()
                level_rows += share_rows.levels()
                effect_rows += share_rows.effects()
            person_rows += _person_rows(group, comparison)
            level_rows += _level_rows(group, comparison)
            effect_rows += _effect_rows(group, comparison)
        effects = results_frame(effect_rows, study, notes).reindex(columns=_EFFECT_COLUMNS)
        return cls(
            people=results_frame(person_rows, study, notes),
            levels=results_frame(level_rows, study, notes),
            effects=effects,
            notes=tuple(frame_notes(effects)),
        )

    @property
    def rare_shares(self) -> list[str]:
        """The `used_` shares that stay under 5% at every level."""
        return [share for share, mean in self._highest_shares.items() if mean < _RARE_SHARE]

    @property
    def unused_shares(self) -> list[str]:
        """The `used_` shares that are 0 at every level."""
        return [share for share, mean in self._highest_shares.items() if mean == 0]

    @property
    def _highest_shares(self) -> dict[str, float]:
        """The highest mean at any level, of each `used_` share."""
        by_measure = self.levels.groupby(result_column(self.levels, "measure"), sort=False)
        highest_means = by_measure[result_column(self.levels, "mean")].max()
        return {str(name): mean for name, mean in highest_means.items() if str(name).startswith(USED_PREFIX)}


def effect_remark(capped_at: float, confounded_with: str | float | None) -> str:
    """Return those two columns of an effect as one entry for a reader. It is "" if both are empty."""
    remarks = [] if pd.isna(capped_at) else [f"capped at {capped_at:g} s"]
    if not pd.isna(confounded_with):
        remarks.append(f"confounded with {confounded_with}")
    return "; ".join(remarks)


def _person_rows(group: str, comparison: GroupComparison) -> Iterator[ResultRow]:
    for measure in comparison.scores:
        for mean in comparison.person_means(measure):
            yield {
                "participant": comparison.design.people[mean.person_index].id,
                "group": group,
                LEVELS_KEY: mean.levels,
                "measure": measure,
                "value": mean.value,
                "trials": mean.trial_count,
            }


def _level_rows(group: str, comparison: GroupComparison) -> Iterator[ResultRow]:
    for level in comparison.levels:
        assert level.test is not None
        yield {
            "group": group,
            LEVELS_KEY: level.point,
            "measure": level.outcome,
            **estimate_columns({"mean": level.value}),
            "people": level.test.people,
        }


def _effect_rows(group: str, comparison: GroupComparison) -> Iterator[ResultRow]:
    """Yield a row for each estimate. With too few people for a test, it still has the plain difference."""
    for estimate in comparison.effects:
        test = estimate.test
        assert test is not None
        yield {
            "group": group,
            "measure": estimate.outcome,
            "term": estimate.contrast.name,
            **estimate_columns({"effect": estimate.effect or test.estimate_with_interval()}),
            "t": float(test.t),
            "df": float(test.df),
            "p": float(test.p),
            "people": test.people,
            "minus": estimate.contrast.reference_name or None,
            "capped_at": estimate.cap or math.nan,
            "confounded_with": estimate.confound_list or None,
        }
