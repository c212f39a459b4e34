"""The section on each participant's toolbox, with the figures of Scheibehenne et al. (2013)."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, partial

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.figures.study import bayes_factor_figure
from cuesearch_modeling.figures.style import EXEMPLAR
from cuesearch_modeling.models.catalog import ModelOptions, fit_model
from cuesearch_modeling.models.fit import NotApplicableError
from cuesearch_modeling.report.classified_people import (
    TWO_BARS_NOTE,
    ClassificationByPerson,
    group_by_person,
    split_at_switch,
)
from cuesearch_modeling.report.formatting import in_quotes, not_drawn_note
from cuesearch_modeling.report.parts import Figure, LeftOut, ReportPart
from cuesearch_modeling.report.sections.search_and_stop import FORCED_STOPPING_NOTE
from cuesearch_modeling.results.frames import Progress
from cuesearch_modeling.results.weights_check import BetterWeights, marked_name, weights_cautions
from cuesearch_shared.protocol.labels import MIXTURE
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies import built_in

TOOLBOX = "ttb+wadd"
TOOLBOX_PAPER = "Scheibehenne et al. (2013)"

# The label whose colour each model has in the figures.
_COLOUR_LABELS = {
    TOOLBOX: MIXTURE,
    "ttb": built_in.TAKE_THE_BEST.label,
    "wadd": built_in.WEIGHTED_ADDITIVE.label,
    "ttb+wadd+tally": built_in.TALLYING.label,
    "exemplar": EXEMPLAR,
}


@dataclass(frozen=True)
class _ModelPair:
    """The toolbox and a rival, as the Bayes factor of `numerator` over `denominator`."""

    numerator: str
    denominator: str
    figure_in_paper: int

    @property
    def rival(self) -> str:
        return self.denominator if self.numerator == TOOLBOX else self.numerator


_MODEL_PAIRS = (
    _ModelPair("ttb", TOOLBOX, 4),
    _ModelPair("wadd", TOOLBOX, 4),
    _ModelPair(TOOLBOX, "ttb+wadd+tally", 8),
    _ModelPair("exemplar", TOOLBOX, 9),
)


@dataclass(frozen=True)
class _PairBayesFactors:
    """Everyone's log10 Bayes factor for a pair of models, by group and ID, and the IDs that have none."""

    by_group: dict[str, dict[str, float]] = field(default_factory=lambda: defaultdict(dict))
    unfitted_by_reason: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))


def toolboxes_section(
    study: Study, results: ClassificationByPerson, better: BetterWeights, progress: Progress
) -> Iterator[ReportPart]:
    """Yield a figure of everyone's Bayes factors for each rival of the toolbox."""
    group_by_part: dict[Participant, str] = {}  # someone who switched is here as two parts
    forced_ids = []
    for person, group in group_by_person(study).items():
        if person.task.stopping is Stopping.FORCED:
            forced_ids.append(person.id)
        else:
            name = marked_name(group, group in better)
            group_by_part |= dict.fromkeys(split_at_switch(person, results[person]), name)
    if not group_by_part:
        yield LeftOut("Toolboxes", f"{FORCED_STOPPING_NOTE} These models need all the cues.")
        return
    yield (
        f"The toolbox {TOOLBOX} picks take-the-best (ttb) or the weighted sum (wadd) anew on each trial, "
        "and a larger one adds tallying. The exemplar model goes by similar pairs met before. These models "
        "see choices alone, and take every cue as known to the participant, whether or not it was opened."
    )
    yield from weights_cautions(better)
    # `results` has only whole sessions, so what is not in it is the half before or after a switch.
    split_ids = {part.id for part in group_by_part if part not in results}
    for pair, factors in _compute_bayes_factors(group_by_part, progress).items():
        yield _pair_figure(pair, factors, split_ids, forced_ids)


def _compute_bayes_factors(
    groups: Mapping[Participant, str], progress: Progress
) -> dict[_ModelPair, _PairBayesFactors]:
    """Return everyone's log10 Bayes factors for each pair of models. `groups` has each person's group."""

    @cache  # since the toolbox is in every pair
    def log10_evidence(model: str, person: Participant) -> float:
        return float(fit_model(model, person, ModelOptions()).posterior().log_evidence) / math.log(10)

    factors = {pair: _PairBayesFactors() for pair in _MODEL_PAIRS}
    for person in progress(list(groups)):
        for pair in _MODEL_PAIRS:
            try:
                for_rival = log10_evidence(pair.rival, person) - log10_evidence(TOOLBOX, person)
            except NotApplicableError as reason:
                factors[pair].unfitted_by_reason[f"It cannot be fitted: {reason}."].append(person.id)
            else:
                factor = for_rival if pair.numerator == pair.rival else -for_rival
                factors[pair].by_group[groups[person]][person.id] = factor
    return factors


def _pair_figure(
    pair: _ModelPair, factors: _PairBayesFactors, split_ids: Collection[str], forced_ids: list[str]
) -> Figure | LeftOut:
    """Return the figure of one pair of models.

    `split_ids` name the two parts of each session with a switch, which are drawn but not counted.
    `forced_ids` are those who were not fitted because their stopping was forced.
    """
    title = f"Bayes factors of {pair.numerator} over {pair.denominator}"
    source = f"Figure {pair.figure_in_paper} of {TOOLBOX_PAPER}"
    if not factors.by_group:
        return LeftOut(f"{title} ({source})", " ".join(factors.unfitted_by_reason))
    counts = []
    for group, factor_by_id in factors.by_group.items():
        counted = [factor for person_id, factor in factor_by_id.items() if person_id not in split_ids]
        for_numerator = sum(factor > math.log10(3) for factor in counted)
        for_denominator = sum(factor < -math.log10(3) for factor in counted)
        counts.append(
            f"{in_quotes(group)}: {for_numerator} of {len(counted)} favour {pair.numerator} and "
            f"{for_denominator} {pair.denominator}"
        )
    note = (
        f"After {source}, in order of size. By more than 3 to 1, in {'; in '.join(counts)}. "
        "The axis is compressed away from 0."
    )
    if split_ids:
        note += f" {TWO_BARS_NOTE} Those are not counted."
    note += not_drawn_note({FORCED_STOPPING_NOTE: forced_ids, **factors.unfitted_by_reason})
    draw = partial(
        bayes_factor_figure,
        factors.by_group,
        above=(pair.numerator, _COLOUR_LABELS[pair.numerator]),
        below=(pair.denominator, _COLOUR_LABELS[pair.denominator]),
    )
    return Figure(f"bayes-factors-{pair.rival.replace('+', '-')}", title, draw, note)
