"""The `used_` rows of the tables that `measures` returns."""

import math
from collections.abc import Iterator

from cuesearch_modeling.effects.on_measures.coding import CellMeansCoding
from cuesearch_modeling.effects.on_measures.comparison import GroupComparison, contrasts_in_table_order
from cuesearch_modeling.effects.on_shares.analysis import ShareAnalysis
from cuesearch_modeling.effects.trial_measures import share_measure_name
from cuesearch_modeling.results.frames import LEVELS_KEY, ResultRow, estimate_columns


class ShareRows:
    """Makes one group's rows for each set of labels of which any was selected."""

    def __init__(self, group: str, comparison: GroupComparison, analysis: ShareAnalysis) -> None:
        self._group = group
        self._analysis = analysis
        self._trial_counts = comparison.trial_counts
        self._names = {
            labels: share_measure_name(*labels)
            for labels in analysis.label_sets
            if any(
                share_measure_name(label) in comparison.share_names
                for label in labels + analysis.same_as.get(labels, ())
            )
        }
        within = CellMeansCoding.from_variables(analysis.design.within_variables)
        between = CellMeansCoding.from_variables(analysis.design.between_variables)
        self._within = within
        points = [outer | inner for outer in between.design_cells for inner in within.design_cells]
        self._shares_by_point = [(point, analysis.shares_at(point)) for point in points]

    def people(self) -> Iterator[ResultRow]:
        """Yield each person's share in each of their design cells."""
        design = self._analysis.design
        for labels, name in self._names.items():
            for index, person_point in enumerate(design.person_points()):
                for point, shares in self._shares_by_point:
                    is_theirs = all(
                        person_point.get(factor, level) == level for factor, level in point.items()
                    )
                    if is_theirs and shares and not math.isnan(shares[labels].by_person[index]):
                        yield {
                            "participant": design.people[index].id,
                            "group": self._group,
                            LEVELS_KEY: point,
                            "measure": name,
                            "value": float(shares[labels].by_person[index]),
                            "trials": int(self._trial_counts[index, self._within.design_cell_index(point)]),
                        }

    def levels(self) -> Iterator[ResultRow]:
        """Yield the mean over people in each design cell where anybody has trials."""
        for labels, name in self._names.items():
            for point, shares in self._shares_by_point:
                if shares:
                    yield {
                        "group": self._group,
                        LEVELS_KEY: point,
                        "measure": name,
                        **estimate_columns({"mean": shares[labels].value}),
                        "people": shares[labels].people,
                    }

    def effects(self) -> Iterator[ResultRow]:
        """Yield each contrast. It comes from no t-test, so `t` and `df` are empty."""
        effects = {(effect.labels, effect.contrast): effect for effect in self._analysis.effects}
        contrasts = contrasts_in_table_order(self._analysis.design)
        for labels, name in self._names.items():
            for contrast in contrasts:
                if effect := effects.get((labels, contrast)):
                    yield {
                        "group": self._group,
                        "measure": name,
                        "term": contrast.name,
                        **estimate_columns({"effect": effect.effect}),
                        "t": math.nan,
                        "df": math.nan,
                        "p": effect.p_value,
                        "people": effect.people,
                        "minus": contrast.reference_name or None,
                    }
