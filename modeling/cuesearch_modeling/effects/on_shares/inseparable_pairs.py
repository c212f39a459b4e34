"""The pairs of labels that act alike on the items of each design cell."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, compress

from cuesearch_modeling.classify.trial_likelihoods import inseparable_labels, labels_confused_by_limit
from cuesearch_modeling.data.participant import Task, TrialBoard, item_key
from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.on_shares.evidence import CellLevels, TrialEvidence
from cuesearch_modeling.effects.on_shares.hidden_thresholds import cells_that_hide_thresholds
from cuesearch_modeling.effects.on_shares.mixture import MixtureFit
from cuesearch_shared.errors import listed
from cuesearch_shared.protocol.schema import Item
from cuesearch_shared.strategies.built_in import TAKE_THE_BEST, THRESHOLD

_ENOUGH_ITEMS = 200  # of a level, to judge which labels it separates

type _Pair = frozenset[str]


@dataclass(frozen=True)
class InseparablePairs:
    """The pairs of labels that each design cell cannot separate."""

    by_cell: Mapping[CellLevels, set[_Pair]]

    def in_some_cell(self, one: str, other: str) -> bool:
        return any({one, other} in pairs for pairs in self.by_cell.values())

    def in_every_cell(self, one: str, other: str) -> bool:
        return all({one, other} in pairs for pairs in self.by_cell.values())

    @property
    def labels(self) -> set[str]:
        """The labels that are in any pair."""
        return {label for pairs in self.by_cell.values() for pair in pairs for label in pair}

    def describe_cells(self, labels: Sequence[str]) -> str:
        """Return the start of a sentence about the design cells that cannot separate some of these labels."""
        confused = {
            cell: {pair for pair in pairs if pair <= set(labels)} for cell, pairs in self.by_cell.items()
        }
        if len(set(map(frozenset, confused.values()))) == 1:
            return "These items"
        in_every_cell = set.intersection(*confused.values())
        cells = sorted(cell for cell, pairs in confused.items() if pairs != in_every_cell)
        names = [" with ".join(f"{factor} {level}" for factor, level in cell) for cell in cells]
        return f"The trials of {listed(names)}"


def inseparable_pairs(design: EffectsDesign, evidence: TrialEvidence, fit: MixtureFit) -> InseparablePairs:
    """Return the pairs that each design cell cannot separate, by its items or by who has the trials."""
    everywhere = set(_pairs_confused_by_users(evidence, fit))
    by_cell = {cell: own | everywhere for cell, own in _pairs_by_cell(design, evidence)}
    pair = frozenset((TAKE_THE_BEST.label, THRESHOLD.label))
    if pair <= set(compress(evidence.labels, evidence.is_in_use)):
        for cell in cells_that_hide_thresholds(design, evidence):
            by_cell[cell].add(pair)
    return InseparablePairs(by_cell)


def _pairs_by_cell(design: EffectsDesign, evidence: TrialEvidence) -> Iterator[tuple[CellLevels, set[_Pair]]]:
    """Yield each design cell with the pairs of labels that it cannot separate.

    Those are the pairs that most of its people's whole sessions cannot, and those that its own items cannot.
    Where the cells differ in their limit on openings, they are also the pairs that its limit confuses.
    """
    people_by_cell: dict[CellLevels, dict[int, None]] = defaultdict(dict)
    items_by_cell: dict[CellLevels, dict[object, Item]] = defaultdict(dict)
    tasks_by_cell: dict[CellLevels, dict[TrialBoard, Task]] = defaultdict(dict)  # its first on each board
    limits_differ = design.levels_differ_in(lambda board: board.max_openings)
    for index, trials in enumerate(evidence.trials):
        task = design.people[index].task
        for cell, _, _, trial in trials:
            tasks_by_cell[cell].setdefault(task.board_of(trial), task.for_trial(trial))
            people_by_cell[cell][index] = None
            if len(items_by_cell[cell]) < _ENOUGH_ITEMS:
                items_by_cell[cell].setdefault(item_key(trial.item), trial.item)
    has_several_cells = any(variable.is_factor for variable in design.within_variables)
    for cell, indexes in people_by_cell.items():
        counts = Counter(pair for index in indexes for pair in _pairs(evidence.same_as[index]))
        pairs = {pair for pair, count in counts.items() if 2 * count > len(indexes)}
        # One person's board stands for all, apart from what is peculiar to it, such as its order of rows.
        first, items = next(iter(indexes)), list(items_by_cell[cell].values())
        for task in tasks_by_cell[cell].values():
            if has_several_cells:
                pairs |= _pairs(inseparable_labels(task, items)) - _pairs(evidence.same_as[first])
            if limits_differ:
                confused = labels_confused_by_limit(task, items)
                pairs |= {pair for pair in confused if pair <= set(evidence.labels)}
        yield cell, pairs


def _pairs_confused_by_users(evidence: TrialEvidence, fit: MixtureFit) -> Iterator[_Pair]:
    """Yield the pairs in use of which one has most of its trials from sessions that cannot separate the two.

    Such a session counts both as the simpler label. Where people have different items, that label could
    otherwise get a share from those sessions alone, although nobody uses it.
    """
    in_use = list(compress(evidence.labels, evidence.is_in_use))
    trials_by_label: dict[str, float] = defaultdict(float)
    trials_in_doubt: dict[tuple[str, str], float] = defaultdict(float)
    for trials, posteriors, same_as in zip(evidence.trials, fit.posteriors, evidence.same_as, strict=True):
        for label, count in zip(in_use, posteriors[: len(trials)].sum(axis=0).tolist(), strict=True):
            trials_by_label[label] += count
            for twin in same_as.get(label, ()):
                trials_in_doubt[label, twin] += count
    for (label, twin), count in trials_in_doubt.items():
        if twin in in_use and 2 * count > trials_by_label[label]:
            yield frozenset((label, twin))


def _pairs(same_as: Mapping[str, tuple[str, ...]]) -> set[_Pair]:
    return {
        frozenset(pair) for label, others in same_as.items() for pair in combinations((label, *others), 2)
    }
