"""The labels whose shares are added up and compared as one, because the data cannot separate them.

There is one rule: labels are joined where the trials of one may belong to another. That can be so for six
reasons, which rest on different evidence, so that no single test finds them all:

- The labels act alike on the items. The design shows that, whatever people did.
- A flexible label can imitate a simple one. Only the likelihood of the trials shows that.
- A level's items make guessing look like a mixture of other labels, though like no single one.
- Seeming guessers follow an unlisted strategy. No label predicts it, so only their agreement shows it.
- Nothing says how the cues are weighted, so a tally or an order of the cues may be a weighted sum.
- The cues' ranking is in doubt. The labels then differ clearly, but may not mean the same at each level.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, compress, pairwise
from typing import NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.on_shares.evidence import CellLevels, TrialEvidence
from cuesearch_modeling.effects.on_shares.inseparable_pairs import InseparablePairs, inseparable_pairs
from cuesearch_modeling.effects.on_shares.mixture import MixtureFit
from cuesearch_modeling.results.guessing_check import GUESSING_REFUTED, doubted_guessers
from cuesearch_shared.errors import listed, quoted
from cuesearch_shared.loading.cue_tables.cue_table import cue_statistics
from cuesearch_shared.notes import caution
from cuesearch_shared.protocol.labels import NONE_OF_THESE
from cuesearch_shared.protocol.schema import Cue, Item, Weights
from cuesearch_shared.strategies.built_in import (
    GUESSING,
    RANDOM_ORDER,
    STRATEGIES,
    TAKE_THE_BEST,
    TALLYING,
    WEIGHTED_ADDITIVE,
)

# How common each strategy with a standard form is taken to be.
_STANDARD_PRIORS = {strategy.label: strategy.prior for strategy in STRATEGIES.values() if strategy.family}
_ONE_REASON_LABELS = {strategy.label for strategy in STRATEGIES.values() if strategy.is_one_reason}
# The labels that choose as a weighted sum with some fixed weights does.
_SPECIAL_SUMS = {TALLYING.label, *_ONE_REASON_LABELS} - {RANDOM_ORDER.label}

# One label, or several that some level cannot separate and that are therefore compared as their sum.
type LabelSet = tuple[str, ...]


@dataclass(frozen=True)
class LabelClasses:
    """The sets of labels that a design can compare, as in `ShareAnalysis`, with `notes` that say so."""

    label_sets: Sequence[LabelSet]
    same_as: Mapping[LabelSet, tuple[str, ...]]
    notes: Sequence[str]


class _Join(NamedTuple):
    """Labels that are to be compared as one, with the `reason` as a sentence for the reader."""

    labels: Sequence[str]
    reason: str


def label_classes(design: EffectsDesign, evidence: TrialEvidence, fit: MixtureFit) -> LabelClasses:
    """Return the design's sets of labels.

    A label that is neither in use nor joined counts as one from which it cannot be told. It never joins two
    others. If there is no such label, it is a set by itself.
    """
    in_use = list(compress(evidence.labels, evidence.is_in_use))
    pairs = inseparable_pairs(design, evidence, fit)
    joins = [
        *_unlisted_strategy(design, evidence, fit, in_use),
        *_ranking_in_doubt(design, evidence, in_use),
        *_weights_unknown(design, evidence, in_use),
        *_alike_on_items(in_use, pairs, evidence.labels),
        *_imitations(evidence, in_use),
        *_levels_are_item_types(design, evidence, in_use),
    ]
    notes: list[str] = [caution(join.reason) for join in joins]
    set_by_label = _joined_sets(
        [*([label] for label in in_use), *(join.labels for join in joins)], evidence.labels
    )

    # Some labels are not in the evidence at all, since every session counts them as a simpler one.
    with_own_set = list(set_by_label)
    same_as: dict[LabelSet, tuple[str, ...]] = defaultdict(tuple)
    for label in [*evidence.labels, *sorted(pairs.labels.difference(evidence.labels))]:
        if label in with_own_set:
            continue
        candidates = in_use if label in evidence.labels else list(set_by_label)
        if twins := [candidate for candidate in candidates if pairs.in_some_cell(label, candidate)]:
            same_as[set_by_label[twins[0]]] += (label,)
        elif label in evidence.labels:
            set_by_label[label] = (label,)
    label_sets = list(
        dict.fromkeys(set_by_label[label] for label in evidence.labels if label in set_by_label)
    )
    notes += [
        f"{pairs.describe_cells(labels + same_as[labels])} cannot separate {listed(same_as[labels])} from "
        f"{listed(labels)}, whose share includes any such trials."
        for labels in label_sets
        if labels in same_as and not set(labels).isdisjoint(in_use)
    ]

    for label, heir in evidence.replaced.items():
        if label not in in_use and set_by_label.get(label) == (label,):
            same_as[set_by_label[heir]] += (label,)
            notes.append(
                f"The share of {quoted(heir)} includes some trials that also fit {quoted(label)}. The two "
                "strategies explain those trials about equally well."
            )
    return LabelClasses(label_sets, dict(same_as), notes)


def _joined_sets(groups: Sequence[Sequence[str]], order: Sequence[str]) -> dict[str, LabelSet]:
    """Return the set of each label in these groups, where groups that share a label make one set.

    The labels come in this `order`, and any others after them.
    """
    members = [label for group in groups for label in group]
    labels = [label for label in dict.fromkeys([*order, *members]) if label in members]
    joined = DisjointSet(labels)
    for group in groups:
        for one, other in pairwise(group):
            joined.merge(one, other)
    return {label: tuple(each for each in labels if joined.connected(each, label)) for label in labels}


def _alike_on_items(in_use: Sequence[str], pairs: InseparablePairs, order: Sequence[str]) -> Iterator[_Join]:
    """Yield the labels in use that some design cell cannot separate, with any more common twin of theirs."""
    alike = [pair for pair in combinations(in_use, 2) if pairs.in_some_cell(*pair)]
    for labels in dict.fromkeys(_joined_sets([*alike, *_more_common_twins(in_use, pairs)], order).values()):
        items = pairs.describe_cells(labels)
        yield _Join(labels, f"{items} cannot separate {listed(labels)}, so they are compared together.")


def _more_common_twins(in_use: Sequence[str], pairs: InseparablePairs) -> Iterator[tuple[str, str]]:
    """Yield each label that is not in use, with a rarer one in use from which no design cell can tell it.

    Of two labels that act alike, the simpler gets the trials. That is no evidence against the other, so
    people who weigh all cues must not be said to tally.
    """
    for twin, prior in _STANDARD_PRIORS.items():
        rarer = [label for label in in_use if _STANDARD_PRIORS.get(label, math.inf) < prior]
        alike = [label for label in rarer if pairs.in_every_cell(twin, label)]
        if alike and twin not in in_use:
            yield twin, alike[0]


def _imitations(evidence: TrialEvidence, in_use: Sequence[str]) -> Iterator[_Join]:
    """Yield each label that was left out although it may have a good part of another's trials, with that."""
    for label, imitator in evidence.imitated.items():
        if label not in in_use:
            yield _Join(
                (label, imitator),
                f"These data cannot separate {quoted(label)} from {quoted(imitator)}, which can imitate it, "
                "so they are compared together.",
            )


def _levels_are_item_types(
    design: EffectsDesign, evidence: TrialEvidence, in_use: Sequence[str]
) -> Iterator[_Join]:
    """Yield all labels in use, if the design cells sort the items by whether the main strategies conflict.

    This holds for choices between two options, without clicks. Where take-the-best and the weighted sum
    always conflict, any rate of choosing either option is a mixture of the two, and so is a guess. Where they
    never do, the same people need other labels. So they would seem to change with the cell.
    """
    if _has_clicks(design, evidence) or any(person.task.n_options > 2 for person in design.people):
        return
    conflicts: dict[CellLevels, set[bool]] = defaultdict(set)
    for person, trials in zip(design.people, evidence.trials, strict=True):
        task = person.task
        by_best_cue, by_sum = task.predictions(TAKE_THE_BEST), task.predictions(WEIGHTED_ADDITIVE)
        for placed in trials:
            item = task.item_index(placed.trial.item)
            conflicts[placed.cell].add(abs(by_best_cue[item][0] - by_sum[item][0]) > 1 / 2)
    if len(in_use) > 1 and {True} in conflicts.values() and {False} in conflicts.values():
        yield _Join(
            in_use,
            "Take-the-best and weighted additive conflict on every item of one level, and on none of "
            f"another. The choices then cannot show a change between {listed(in_use)}, so they are compared "
            "together.",
        )


def _has_clicks(design: EffectsDesign, evidence: TrialEvidence) -> bool:
    return any(
        person.task.for_trial(placed.trial).has_clicks
        for person, trials in zip(design.people, evidence.trials, strict=True)
        for placed in trials
    )


def _weights_unknown(
    design: EffectsDesign, evidence: TrialEvidence, in_use: Sequence[str]
) -> Iterator[_Join]:
    """Yield the weighted sum with the labels in use that are special cases of it, if its weights are unknown.

    With equal weights a sum tallies, and with steep ones it chooses as any fixed order of the cues does. So
    from choices alone, a level that only changes the weights would seem to change the strategy.
    """
    cues = [person.task.cues for person in design.people]
    are_known = all(own.has_validities or own.weighting is not Weights.INFERRED for own in cues)
    if are_known or WEIGHTED_ADDITIVE.label not in evidence.labels or _has_clicks(design, evidence):
        return
    if sums := [label for label in in_use if label in _SPECIAL_SUMS]:
        yield _Join(
            [*sums, WEIGHTED_ADDITIVE.label],
            f"The cues have no validities or weights, so choices alone cannot separate {listed(sums)} from a "
            "weighted sum with weights of people's own. They are compared together.",
        )


def _unlisted_strategy(
    design: EffectsDesign, evidence: TrialEvidence, fit: MixtureFit, in_use: Sequence[str]
) -> Iterator[_Join]:
    """Yield guessing with "none of these", if the seeming guessers agree too often with the other people."""
    if GUESSING.label not in in_use or NONE_OF_THESE not in evidence.labels:
        return
    guessed = fit.posteriors[..., in_use.index(GUESSING.label)]
    guessed_shares = {
        person.with_trials(placed.trial for placed in trials): float(own[: len(trials)].mean())
        for person, trials, own in zip(design.people, evidence.trials, guessed, strict=True)
        if trials
    }
    if doubted_guessers(guessed_shares):
        yield _Join((GUESSING.label, NONE_OF_THESE), GUESSING_REFUTED)


def _ranking_in_doubt(
    design: EffectsDesign, evidence: TrialEvidence, in_use: Sequence[str]
) -> Iterator[_Join]:
    """Yield take-the-best and the other labels of one reason in use, if they may mean the same search.

    They are told apart by the cues' ranking. If that is counted, and depends on the design cell, someone who
    always begins with the cue that they know to be best would get another label in each cell.
    """
    used_orders = _ONE_REASON_LABELS.intersection(in_use)
    orders = [label for label in evidence.labels if label in used_orders or label == TAKE_THE_BEST.label]
    if len(orders) < 2:
        return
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
    if len(rankings) > 1:
        yield _Join(
            orders,
            "The validities were counted from the trials, and the levels' items rank the cues differently. "
            f"So {listed(orders)} are compared together. To separate them, give the validities in the table "
            "of cues.",
        )


def _counted_ranking(cues: Sequence[Cue], items: set[Item]) -> tuple[str, ...]:
    """Return the cues' names from the most valid on these items to the least."""
    validities = {
        cue.name: cue_statistics(cue, index, items).validity or 0.0 for index, cue in enumerate(cues)
    }
    return tuple(sorted(validities, key=lambda name: -validities[name]))
