"""The labels that are compared together, because some level's items or the trials cannot separate them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, compress, pairwise

from scipy.cluster.hierarchy import DisjointSet

from cuesearch_modeling.classify.trial_likelihoods import inseparable_labels, labels_confused_by_limit
from cuesearch_modeling.data.participant import Task, TrialBoard
from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.on_shares.evidence import CellLevels, TrialEvidence
from cuesearch_modeling.effects.on_shares.mixture import MixtureFit
from cuesearch_modeling.results.guessing_check import GUESSING_REFUTED, is_guessing_refuted
from cuesearch_shared.errors import listed, quoted
from cuesearch_shared.loading.cue_tables.cue_table import cue_statistics
from cuesearch_shared.notes import caution
from cuesearch_shared.protocol.labels import NONE_OF_THESE
from cuesearch_shared.protocol.schema import Cue, Item, Stopping
from cuesearch_shared.strategies.built_in import GUESSING, STRATEGIES, TAKE_THE_BEST

_ENOUGH_ITEMS = 200  # of a level, to judge which labels it separates
# How common each strategy with a standard form is taken to be.
_STANDARD_PRIORS = {strategy.label: strategy.prior for strategy in STRATEGIES.values() if strategy.family}
_ONE_REASON_LABELS = {strategy.label for strategy in STRATEGIES.values() if strategy.is_one_reason}

# One label, or several that some level cannot separate and that are therefore compared as their sum.
type LabelSet = tuple[str, ...]
type _Pair = frozenset[str]


@dataclass(frozen=True)
class LabelClasses:
    """The sets of labels that a design can compare, as in `ShareAnalysis`, with `notes` that say so."""

    label_sets: Sequence[LabelSet]
    same_as: Mapping[LabelSet, tuple[str, ...]]
    notes: Sequence[str]


def label_classes(design: EffectsDesign, evidence: TrialEvidence, fit: MixtureFit) -> LabelClasses:
    """Return the design's sets of labels.

    Labels in use are joined if any design cell cannot separate them. A label that nobody needs counts as one
    from which it cannot be told, but never joins two others. A label that was left out, although it may have
    a good part of another's trials, is joined with that. So is "none of these" with guessing, where the
    choices show that guessing stands for more than itself, and so is a more common label that no design cell
    can tell from one in use. The orders of one reason are joined where the cues' ranking is in doubt.
    """
    confused_by_users = set(_pairs_confused_by_users(evidence, fit))
    pairs_by_cell = {cell: own | confused_by_users for cell, own in _inseparable_pairs(design, evidence)}
    pairs = set().union(*pairs_by_cell.values())
    in_use = list(compress(evidence.labels, evidence.is_in_use))
    imitated = {label: by for label, by in evidence.imitated.items() if label not in in_use}
    has_unlisted_strategy = _is_guessing_refuted(design, evidence, fit)
    imitators = imitated | ({NONE_OF_THESE: GUESSING.label} if has_unlisted_strategy else {})
    rivals = _more_common_twins(in_use, set.intersection(*pairs_by_cell.values()))
    if all(board.stopping is Stopping.FORCED for boards in design.boards_by_cell for board in boards):
        # Nobody could go on to open all cues, however common that is on other boards.
        rivals = {twin: label for twin, label in rivals.items() if twin in _ONE_REASON_LABELS}
    orders = _orders_in_doubt(design, evidence)
    named = [
        label
        for label in dict.fromkeys([*evidence.labels, *rivals])
        if label in in_use or label in imitators or label in rivals or label in orders
    ]
    joined = DisjointSet(named)
    for one, other in combinations(in_use, 2):
        if {one, other} in pairs:
            joined.merge(one, other)
    for label, other in [*imitators.items(), *rivals.items(), *pairwise(orders)]:
        joined.merge(label, other)
    set_by_label = {label: tuple(each for each in named if joined.connected(each, label)) for label in named}

    # Some labels are nobody's own, since every session counts them as a simpler one.
    only_as_twins = sorted(set().union(*pairs).difference(evidence.labels, named))
    same_as: dict[LabelSet, tuple[str, ...]] = defaultdict(tuple)
    for label in [*(label for label in evidence.labels if label not in named), *only_as_twins]:
        candidates = list(set_by_label) if label in only_as_twins else in_use
        if twins := [candidate for candidate in candidates if {label, candidate} in pairs]:
            same_as[set_by_label[twins[0]]] += (label,)
        elif label in evidence.labels:
            set_by_label[label] = (label,)

    label_sets = list(
        dict.fromkeys(set_by_label[label] for label in evidence.labels if label in set_by_label)
    )
    notes: list[str] = [caution(GUESSING_REFUTED)] if has_unlisted_strategy else []
    if orders:
        notes.append(
            caution(
                "The validities were counted from the trials, and the levels' items rank the cues "
                f"differently. So {listed(orders)} are compared together. To separate them, give the "
                "validities in the table of cues."
            )
        )
    for labels in label_sets:
        used = [label for label in labels if label in in_use or label in rivals]
        notes += _notes_on_items(labels, used, same_as.get(labels, ()), pairs_by_cell)
    for label, imitator in imitated.items():
        notes.append(
            caution(
                f"These data cannot separate {quoted(label)} from {quoted(imitator)}, which can imitate it, "
                "so they are compared together."
            )
        )
    for label, heir in evidence.replaced.items():
        if label not in in_use and set_by_label.get(label) == (label,):
            same_as[set_by_label[heir]] += (label,)
            notes.append(
                f"The share of {quoted(heir)} includes some trials that also fit {quoted(label)}. The two "
                "strategies explain those trials about equally well."
            )
    return LabelClasses(label_sets, dict(same_as), notes)


def _notes_on_items(
    labels: LabelSet, used: Sequence[str], same_as: LabelSet, pairs_by_cell: Mapping[CellLevels, set[_Pair]]
) -> Iterator[str]:
    """Yield notes on the items that cannot separate a set's `used` labels, or the set from its `same_as`."""
    pairs = set().union(*pairs_by_cell.values())
    if any({one, other} in pairs for one, other in combinations(used, 2)):
        items = _items_that_confuse(used, pairs_by_cell)
        yield caution(f"{items} cannot separate {listed(used)}, so they are compared together.")
    if same_as and used:
        items = _items_that_confuse(labels + same_as, pairs_by_cell)
        yield (
            f"{items} cannot separate {listed(same_as)} from {listed(labels)}, whose share "
            "includes any such trials."
        )


def _is_guessing_refuted(design: EffectsDesign, evidence: TrialEvidence, fit: MixtureFit) -> bool:
    """Return whether the people to whom the fit gives most guesses agree too often with the others."""
    in_use = list(compress(evidence.labels, evidence.is_in_use))
    if GUESSING.label not in in_use or NONE_OF_THESE not in evidence.labels:
        return False
    guessed = fit.posteriors[..., in_use.index(GUESSING.label)]
    return is_guessing_refuted(
        {
            person.with_trials(placed.trial for placed in trials): float(own[: len(trials)].mean())
            for person, trials, own in zip(design.people, evidence.trials, guessed, strict=True)
            if trials
        }
    )


def _orders_in_doubt(design: EffectsDesign, evidence: TrialEvidence) -> list[str]:
    """Return take-the-best and the other labels of one reason in use, if they may mean the same search.

    They are told apart by the cues' ranking. If that is counted, and depends on the design cell, someone who
    always begins with the cue that they know to be best would get another label in each cell.
    """
    used_orders = _ONE_REASON_LABELS.intersection(compress(evidence.labels, evidence.is_in_use))
    orders = [label for label in evidence.labels if label in used_orders or label == TAKE_THE_BEST.label]
    if len(orders) < 2:
        return []
    items_by_cell: dict[CellLevels, dict[tuple[Cue, ...], set[Item]]] = defaultdict(lambda: defaultdict(set))
    for person, trials in zip(design.people, evidence.trials, strict=True):
        task = person.task
        if task.has_counted_validities and task.cues.ranks_by_validity and not task.learns_validities:
            for placed in trials:
                items_by_cell[placed.cell][task.cues.definitions].add(placed.trial.item)
    rankings = {
        frozenset(_counted_ranking(cues, items) for cues, items in items_by_cues.items())
        for items_by_cues in items_by_cell.values()
    }
    return orders if len(rankings) > 1 else []


def _counted_ranking(cues: Sequence[Cue], items: set[Item]) -> tuple[str, ...]:
    """Return the cues' names from the most valid on these items to the least."""
    validities = {
        cue.name: cue_statistics(cue, index, items).validity or 0.0 for index, cue in enumerate(cues)
    }
    return tuple(sorted(validities, key=lambda name: -validities[name]))


def _more_common_twins(in_use: Sequence[str], pairs: set[_Pair]) -> dict[str, str]:
    """Return the labels that are not in use but are paired with a rarer one that is, each with that one.

    Of two labels that act alike, the simpler gets the trials. That is no evidence against the other, so
    people who weigh all cues must not be said to tally.
    """
    return {
        twin: label
        for twin, prior in _STANDARD_PRIORS.items()
        for label in reversed(in_use)
        if twin not in in_use and {twin, label} in pairs and prior > _STANDARD_PRIORS.get(label, math.inf)
    }


def _inseparable_pairs(
    design: EffectsDesign, evidence: TrialEvidence
) -> Iterator[tuple[CellLevels, set[_Pair]]]:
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
                item = trial.item
                items_by_cell[cell].setdefault((frozenset(item.options), item.weights), item)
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


def _items_that_confuse(labels: Sequence[str], pairs_by_cell: Mapping[CellLevels, set[_Pair]]) -> str:
    """Return the start of a sentence about the design cells that cannot separate some of these labels."""
    confused = {
        cell: {pair for pair in pairs if pair <= set(labels)} for cell, pairs in pairs_by_cell.items()
    }
    if len(set(map(frozenset, confused.values()))) == 1:
        return "These items"
    in_every_cell = set.intersection(*confused.values())
    cells = sorted(cell for cell, pairs in confused.items() if pairs != in_every_cell)
    names = [" with ".join(f"{factor} {level}" for factor, level in cell) for cell in cells]
    return f"The trials of {listed(names)}"
