"""The first section: which strategies people used and whether that changed, each beside its figure."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.effects.on_shares.analysis import SMALLEST_CHANGE
from cuesearch_modeling.effects.on_shares.label_sets import LabelSet
from cuesearch_modeling.report.classified_people import ClassificationByPerson, report_palette
from cuesearch_modeling.report.descriptions import GroupUsage
from cuesearch_modeling.report.formatting import capitalized, format_count, join_words, name_groups
from cuesearch_modeling.report.parts import Figure, Finding, Headline, ReportPart, SideBySide
from cuesearch_modeling.report.prose.share_findings import (
    Conclusion,
    ShareFinding,
    Shares,
    term_key,
    used_sets,
)
from cuesearch_modeling.report.prose.share_sentences import (
    describe_merged_sets,
    describe_stand_ins,
    finding_paragraph,
    headline_sentences,
    subject_for,
    usage_headline,
    usage_sentence,
)
from cuesearch_modeling.report.prose.strategy_names import StrategyNames
from cuesearch_modeling.report.sections.share_plots import SharePlot, plot_findings, plot_usage
from cuesearch_shared.protocol.labels import MIXTURE, NONE_OF_THESE, SWITCHED, UNDECIDED
from cuesearch_shared.strategies.built_in import GUESSING
from cuesearch_shared.wire.label_titles import joint_same_as

_VERDICT_PHRASES = {
    SWITCHED: "switched from one strategy to another",
    MIXTURE: "went back and forth between strategies",
    NONE_OF_THESE: "fitted no listed strategy",
    UNDECIDED: "could not be classified with confidence",
}
_VERDICT_PHRASES_WITHOUT_ORDER = _VERDICT_PHRASES | {MIXTURE: "used more than one strategy"}
_MAX_VERDICTS_NAMED = 5  # of those that are strategies
_RULE = (
    f"A change of strategy is stated only if it is clearly larger than {100 * SMALLEST_CHANGE:g} percentage "
    "points, after a correction for the number of strategies and comparisons."
)


def answer_section(
    study: Study,
    findings: Sequence[ShareFinding],
    usages: Sequence[GroupUsage],
    results: ClassificationByPerson,
    cautions: Sequence[str],
    figure_numbers: Iterator[int],
) -> Iterator[ReportPart]:
    """Yield the headline, and then each term's paragraphs beside its figure.

    `usages` are of the groups in which nothing was compared. Real people come before pilots and simulations,
    and only they are in the headline. Terms with a change come first, and `cautions` go with the first.
    """
    primary = set(study.primary_participants)
    writer = _AnswerWriter(results, cautions, figure_numbers, is_one_group=_is_one_group(findings, usages))
    has_headline = False
    for is_primary in (True, False):
        their_findings = [
            each for each in findings if (each.analysis.design.people[0] in primary) is is_primary
        ]
        their_usages = [usage for usage in usages if (usage.people[0] in primary) is is_primary]
        if their_findings:
            terms = _by_term(their_findings)
            name_group = not is_primary or bool(their_usages)
            headlines = [headline_sentences(alike, name_group=name_group) for alike in terms]
            for alike, (heading, *_) in zip(terms, headlines, strict=True):
                if has_headline:
                    yield writer.term_block(alike, findings, heading=heading)
                else:
                    yield Headline(heading)
                    others = [words for sentences in headlines for words in sentences if words != heading]
                    yield writer.term_block(alike, findings, in_brief=" ".join(others))
                has_headline = True
        elif their_usages and not has_headline:
            yield Headline(_usage_headline(their_usages))
        if their_usages:
            yield writer.usage_block(their_usages)
        has_headline |= bool(their_findings or their_usages)
    if findings:
        yield _RULE


def _is_one_group(findings: Sequence[ShareFinding], usages: Sequence[GroupUsage]) -> bool:
    return len({finding.group for finding in findings} | {usage.group for usage in usages}) == 1


def _by_term(findings: Sequence[ShareFinding]) -> list[list[ShareFinding]]:
    """Return each term's findings. Changes come first, and then what is about all conditions together."""
    by_term = defaultdict(list)
    for finding in sorted(
        findings,
        key=lambda each: (not each.changed_sets, not each.changed_sets and _is_of_part(each, findings)),
    ):
        by_term[term_key(finding.term)].append(finding)
    return list(by_term.values())


def _is_of_part(finding: ShareFinding, findings: Sequence[ShareFinding]) -> bool:
    """Return whether a finding is about one condition, which another finding compares with the others."""
    people = set(finding.analysis.design.people)
    return any(people < set(other.analysis.design.people) for other in findings)


def _usage_headline(usages: Sequence[GroupUsage]) -> str:
    """Return the most used strategy, with the groups' names if they do not agree."""
    groups_by_words = defaultdict(list)
    for usage in usages:
        groups_by_words[usage_headline(usage.shares, usage.same_as, len(usage.people))].append(usage.group)
    if len(groups_by_words) == 1:
        return capitalized(f"{next(iter(groups_by_words))}.")
    return " ".join(f"In {name_groups(groups)}, {words}." for words, groups in groups_by_words.items())


class _AnswerWriter:
    """Writes the answers in the order in which they are read, so that nothing is introduced twice."""

    def __init__(
        self,
        results: ClassificationByPerson,
        cautions: Sequence[str],
        figure_numbers: Iterator[int],
        *,
        is_one_group: bool,
    ) -> None:
        self._results = results
        self._unsaid_cautions = list(cautions)
        self._stand_ins: list[tuple[LabelSet, Sequence[str]]] = []
        self._palette = report_palette(results)
        self._figure_numbers = figure_numbers
        self._is_one_group = is_one_group
        self._names = StrategyNames()
        self._introduced_groups: set[str] = set()

    def term_block(
        self,
        findings: Sequence[ShareFinding],
        everything: Sequence[ShareFinding],
        *,
        heading: str = "",
        in_brief: str = "",
    ) -> SideBySide:
        """Return one term's paragraph in each group, beside their figure.

        A condition's shares over all trials are left to the comparison of conditions, if `everything` has
        one. That is another fit, and would give the same quantity a second number.
        """
        paragraphs = []
        for finding in findings:
            may_give_shares = finding.conclusion is Conclusion.CHANGED or not _is_of_part(finding, everything)
            is_new = finding.group not in self._introduced_groups and may_give_shares
            self._introduced_groups.add(finding.group)
            words = finding_paragraph(finding, self._names, with_usage=is_new)
            if len(findings) > 1 and finding.conclusion is Conclusion.NONE_FOUND:
                words = f"No change was found. {words}"
            paragraphs.append(self._paragraph(finding.group, words))
        for finding in findings:
            self._note_stand_ins(list(finding.shares.values()), finding.analysis.same_as)
        block = self._block(paragraphs, plot_findings(findings, self._palette))
        return replace(block, heading=heading, in_brief=in_brief)

    def usage_block(self, usages: Sequence[GroupUsage]) -> SideBySide:
        """Return what each group used over all trials, and person by person, beside their figure."""
        paragraphs = []
        for usage in usages:
            sentences = [
                usage_sentence(usage.shares, self._names, subject_for(len(usage.people))),
                *describe_merged_sets(used_sets([usage.shares]), is_compared=False),
            ]
            verdicts = self._describe_verdicts(usage.people)
            paragraphs += [self._paragraph(usage.group, words) for words in (" ".join(sentences), verdicts)]
        for usage in usages:
            self._note_stand_ins([usage.shares], usage.same_as)
        shares_by_group = {usage.group: usage.shares for usage in usages}
        return self._block(paragraphs, plot_usage(shares_by_group, self._palette))

    def _describe_verdicts(self, people: Sequence[Participant]) -> str:
        """Return how many people kept to each strategy. Shares of trials do not say whether anybody mixed."""
        results = [self._results[person] for person in people]
        counts = Counter(result.strategy.verdict for result in results)
        strategies = [verdict for verdict, _ in counts.most_common() if verdict not in _VERDICT_PHRASES]
        named, others = strategies[:_MAX_VERDICTS_NAMED], strategies[_MAX_VERDICTS_NAMED:]
        phrases = []
        same_as = joint_same_as(results)
        for label in named:
            # A strategy that is not listed gets the verdict "guessing" too.
            verb = "fell under the label" if label == GUESSING.label else "kept to"
            phrases.append((counts[label], f"{verb} {self._names.mention([label, *same_as.get(label, ())])}"))
        phrases.append((sum(counts[label] for label in others), "kept to another strategy"))
        is_order_known = all(person.task.is_order_known for person in people)
        verdict_phrases = _VERDICT_PHRASES if is_order_known else _VERDICT_PHRASES_WITHOUT_ORDER
        phrases += [(counts[verdict], phrase) for verdict, phrase in verdict_phrases.items()]
        if len(results) == 1:
            [phrase] = [phrase for count, phrase in phrases if count]
            return f"Over the whole session, they {phrase}."
        clauses = [f"{count:,} {phrase}" for count, phrase in phrases if count]
        return f"Of the {format_count(len(results), 'participant')}, {join_words(clauses)}."

    def _note_stand_ins(self, shares: Sequence[Shares], same_as: Mapping[LabelSet, Sequence[str]]) -> None:
        """Add a caution for each strategy that stands for others, unless that has been said."""
        new = {
            labels: others for labels, others in same_as.items() if (labels, others) not in self._stand_ins
        }
        self._unsaid_cautions += describe_stand_ins(shares, new, self._names)
        self._stand_ins += new.items()

    def _paragraph(self, group: str, words: str) -> Finding:
        return Finding("" if self._is_one_group else group, words)

    def _block(self, paragraphs: Sequence[Finding], plot: SharePlot | None) -> SideBySide:
        cautions, self._unsaid_cautions = self._unsaid_cautions, []
        return SideBySide(paragraphs, self._figure(plot) if plot else None, cautions)

    def _figure(self, plot: SharePlot) -> Figure:
        note = " ".join([plot.note, *self._names.explain_new(plot.label_sets)])
        return Figure(f"strategies-{next(self._figure_numbers)}", plot.title, plot.draw, note)
