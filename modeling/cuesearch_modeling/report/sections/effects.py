"""The section that answers the study's question: a figure and sentences for each effect."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from cuesearch_modeling.data.conduct import timeout_warnings
from cuesearch_modeling.data.participant import Participant, protocol_name
from cuesearch_modeling.effects.variables import Term, VariableValue
from cuesearch_modeling.figures.effects import EffectAxis, EffectPanel, EffectSeries, effect_figure
from cuesearch_modeling.report.answers import DESIGN_EFFECTS_TITLE, AnalysisResult
from cuesearch_modeling.report.parts import (
    Figure,
    Finding,
    Heading,
    LeftOut,
    ReportPart,
    format_count,
    in_quotes,
    join_words,
)
from cuesearch_modeling.report.prose.outcomes import Unit
from cuesearch_modeling.report.prose.readings import LevelValues, TermSummary
from cuesearch_modeling.report.prose.sentences import (
    ALPHA,
    EvidenceStrength,
    effect_sentence,
    inconclusive_sentence,
    strongest_evidence,
)
from cuesearch_modeling.report.question import any_forced_stopping, default_model
from cuesearch_modeling.report.sections.people import ClassificationByPerson
from cuesearch_modeling.results.fits import CHOICES_UNDER_A_DEADLINE
from cuesearch_shared.strategies.built_in import STRATEGIES
from cuesearch_shared.wire.classification import ParameterEstimate

_MOSTLY_OTHER = 1 / 3  # of the trials: from here on, a model of two ways to decide gets a caution
_NO_QUESTION = (
    "These data have one condition and no declared factor. Name what varied with --within, --between, "
    "--covariate or --formula; --blocks-of N --within block shows a change over time."
)


@dataclass(frozen=True)
class ComparisonCounts:
    """How many comparisons are put into words: of the model's rates, and of measures."""

    rates: int
    measures: int

    @classmethod
    def from_results(cls, answers: Sequence[AnalysisResult]) -> "ComparisonCounts":
        scales = [
            reading.scale
            for answer in answers
            for reading in answer.summaries
            for comparison in reading.contrasts
            if comparison.effect
        ]
        return cls(len(scales) - scales.count(""), scales.count(""))

    def like(self, reading: TermSummary) -> int:
        return max(self.rates if reading.scale else self.measures, 1)

    def __str__(self) -> str:
        kinds = {"of the model's rates": self.rates, "of what people did": self.measures}
        return join_words([f"{format_count(n, 'comparison')} {kind}" for kind, n in kinds.items() if n])


def effects_section(
    answers: Sequence[AnalysisResult], unasked: Sequence[LeftOut], results: ClassificationByPerson
) -> Iterator[ReportPart]:
    yield from unasked
    if not answers and not any(each.what == DESIGN_EFFECTS_TITLE for each in unasked):
        yield LeftOut("Effects", _NO_QUESTION)
    yield from dict.fromkeys(part for answer in answers for part in answer.left_out)
    counts, numbers = ComparisonCounts.from_results(answers), itertools.count(1)
    for answer in answers:
        by_term = defaultdict(list)
        for reading in answer.summaries:
            by_term[_names(reading.term)].append(reading)
        for names, readings in by_term.items():
            title = f"{'Interaction' if names[1:] else 'Effect'} of {join_words(names)}"
            findings = list(_findings(readings, answer, counts))
            has_lead = any(each.leads for each in findings)
            yield Heading(title)
            yield from (each for each in findings if each.leads or not has_lead)
            if panels := _panels(readings):
                drawing = effect_figure(_across(readings), panels)
                yield Figure(f"effect-{next(numbers)}", title, drawing, _figure_note(readings, answer))
            yield from (each for each in findings if has_lead and not each.leads)
    fitted = [answer.plan for answer in answers if any(reading.scale for reading in answer.summaries)]
    for model in dict.fromkeys(asked.model for asked in fitted):
        designs = [design for asked in fitted if asked.model == model for design in asked.designs.values()]
        people = list(dict.fromkeys(person for design in designs for person in design.people))
        yield " ".join(_cautions(model, people, results))
    if counts.rates or counts.measures:
        yield (
            f"This section makes {counts}. An effect is stated only where its interval would still exclude "
            "0 if it were widened for all the comparisons of its kind. “May” means that only the plain 95% "
            "interval excludes 0, which one in twenty does by chance. “Cannot tell” is no evidence that "
            "there is no effect."
        )


def _names(term: Term) -> tuple[str, ...]:
    return tuple(each.name for each in term)


def _short(group: str, people: Sequence[Participant]) -> str:
    """Return a group's name without the "all" that stands for everybody, as in "all (simulated)"."""
    if all(person.condition == "all" for person in people):  # then it is the researcher's own word
        return group
    return re.sub(r"^all( \((.*)\))?$", r"\2", group)


def _findings(
    readings: Sequence[TermSummary], answer: AnalysisResult, counts: ComparisonCounts
) -> Iterator[Finding]:
    for group, design in answer.plan.designs.items():
        name, unclear = _short(group, design.people), []
        for reading in [each for each in readings if each.group == group]:
            if (
                reading.scale
                or strongest_evidence(reading, counts.like(reading)) is not EvidenceStrength.INCONCLUSIVE
            ):
                words = effect_sentence(reading, counts.like(reading)) + _dependence(reading, answer, counts)
                yield Finding(name, words, leads=bool(reading.scale))
            else:
                unclear.append(reading)
        if unclear:
            yield Finding(name, inconclusive_sentence(unclear))


def _dependence(reading: TermSummary, answer: AnalysisResult, counts: ComparisonCounts) -> str:
    """An average effect misleads where the effect differs."""
    others = [
        name
        for each in answer.summaries
        if (each.group, each.outcome) == (reading.group, reading.outcome)
        if set(each.term) > set(reading.term)
        and strongest_evidence(each, counts.like(each)) is EvidenceStrength.CLEAR
        for name in _names(each.term)
        if name not in _names(reading.term)
    ]
    others += [name for name, p in reading.interactions.items() if p < ALPHA / counts.like(reading)]
    if not others:
        return ""
    return f" That is an average over {join_words(list(dict.fromkeys(others)))}, on which it depends."


def _cautions(model: str, people: Sequence[Participant], results: ClassificationByPerson) -> Iterator[str]:
    protocols = list(dict.fromkeys(map(protocol_name, people)))
    has_others = bool(set(map(protocol_name, results)) - set(protocols))
    where = f" in {join_words([in_quotes(each) for each in protocols])}" if has_others else ""
    yield (
        f"The model is {model}{where}. Its shares count trials: they include those who switched, and "
        "do not say that anybody mixed strategies."
    )
    if ":" not in model:
        yield from timeout_warnings(people, CHOICES_UNDER_A_DEADLINE)
    known = [each.label for each in STRATEGIES.values() if each.family]
    other = 1 - fmean(sum(results[person].used.get(label, 0.0) for label in known) for person in people)
    usual = [default_model(clicks=clicks, forced=False) for clicks in (True, False)]
    if model in usual and not any_forced_stopping(people) and other >= _MOSTLY_OTHER:
        yield (
            f"It knows only one reason and all cues, while the classification finds something else on "
            f"{other:.0%} of the trials. So read its share together with what people did."
        )


def _along(term: Term) -> int:
    """Which variable goes on the horizontal axis: a covariate, or else the one with the most levels."""
    return max(range(len(term)), key=lambda at: (not term[at].levels, len(term[at].levels), term[at].within))


def _across(readings: Sequence[TermSummary]) -> EffectAxis:
    variables = [reading.term[_along(readings[0].term)] for reading in readings]
    fullest = max(variables, key=lambda each: len(each.levels))
    levels = tuple(dict.fromkeys(level for each in (fullest, *variables) for level in each.levels))
    return EffectAxis(
        fullest.name, levels, is_connected=fullest.within or not levels or len(readings[0].term) > 1
    )


def _panels(readings: Sequence[TermSummary]) -> list[EffectPanel]:
    across, along = _across(readings), _along(readings[0].term)
    alone = {reading.group for reading in readings} == {"all"}
    panels: dict[str, EffectPanel] = {}
    for reading in [each for each in readings if each.means]:
        outcome = reading.outcome
        series: dict[str, EffectSeries] = {}
        for others in dict.fromkeys(_without(at, along) for at in reading.means):
            named = [
                f"{v.name} {_words(at)}" for v, at in zip(_without(reading.term, along), others, strict=True)
            ]
            series[", ".join(named if alone else [reading.group, *named])] = _series(
                reading, others, along, across
            )
        before = panels[outcome.name].series if outcome.name in panels else {}
        is_share = outcome.unit is Unit.SHARE
        panels[outcome.name] = EffectPanel(outcome.title, {**before, **series}, outcome.axis_range, is_share)
    return list(panels.values())


def _series(reading: TermSummary, others: LevelValues, along: int, across: EffectAxis) -> EffectSeries:
    def place(at: LevelValues) -> float:
        return across.levels.index(str(at[along])) if across.levels else float(at[along])

    return EffectSeries(
        {place(at): _drawn(mean) for at, mean in reading.means.items() if _without(at, along) == others},
        [
            {place(at): value for at, value in own.items() if _without(at, along) == others}
            for own in reading.people
        ],
    )


def _drawn(mean: ParameterEstimate) -> ParameterEstimate:
    """One person has no interval."""
    return ParameterEstimate(mean.mean, mean.mean, mean.mean) if math.isnan(mean.low) else mean


def _without[T](values: tuple[T, ...], place: int) -> tuple[T, ...]:
    return values[:place] + values[place + 1 :]


def _words(value: VariableValue) -> str:
    return value if isinstance(value, str) else f"{value:.3g}"


def _figure_note(readings: Sequence[TermSummary], answer: AnalysisResult) -> str:
    term = readings[0].term
    drawn = [reading for reading in readings if reading.means]
    with_intervals = [each for each in drawn if any(not math.isnan(m.low) for m in each.means.values())]
    sentences = []
    if any(reading.scale for reading in drawn):
        sentences.append(f"Model: the median person's rate under {answer.plan.model}, with its 95% interval.")
    if not term[_along(term)].levels:
        sentences.append("Lines run from one standard deviation below the mean to one above.")
        if any(not reading.scale for reading in drawn):
            sentences.append("What people did: the slope with its 95% interval. Dots are people.")
    elif any(not reading.scale for reading in with_intervals):
        sentences.append("What people did: means over people with 95% intervals. Faint marks are people.")
    elif any(not reading.scale for reading in drawn):
        sentences.append("What people did: means, which have no interval without spread among people.")
    if with_intervals and any(each.within and each.levels for each in term):
        sentences.append("Two levels' intervals may overlap although the change within people is clear.")
    if any(reading.outcome.name == "timed_out" for reading in drawn):
        sentences.append("Times and right choices are of the trials that did not time out.")
    if any(len(design.variables) > len(term) for design in answer.plan.designs.values()):
        sentences.append("Other factors are averaged over, with every level counting alike.")
    if covariates := dict.fromkeys(name for reading in drawn for name in reading.adjusted_for):
        sentences.append(f"The means of what people did are not adjusted for {join_words(list(covariates))}.")
    return " ".join(sentences)
