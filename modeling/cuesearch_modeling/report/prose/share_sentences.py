"""Which strategies people used, and whether that changed, in a psychologist's words.

Every comparison names the level first and the reference second, and its interval is of that difference.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from cuesearch_modeling.data.variables.lookup import declared_factors
from cuesearch_modeling.effects.design_notes import describe_unknown_order
from cuesearch_modeling.effects.on_shares.analysis import ShareEffect
from cuesearch_modeling.effects.on_shares.label_sets import LabelSet
from cuesearch_modeling.effects.variables import Variable, VariableValue
from cuesearch_modeling.report.formatting import (
    capitalized,
    format_count,
    format_decimal,
    format_share,
    join_words,
    name_groups,
)
from cuesearch_modeling.report.prose.levels import at_levels, at_value
from cuesearch_modeling.report.prose.sentences import on_ranges
from cuesearch_modeling.report.prose.share_findings import (
    MAX_SETS_NAMED,
    Conclusion,
    ShareFinding,
    Shares,
    overall_shares,
    shown_values,
    term_key,
    used_sets,
)
from cuesearch_modeling.report.prose.strategy_names import StrategyNames, best_known_first, plain_mention
from cuesearch_modeling.results.bounded_estimate import quote, quoted_values
from cuesearch_shared.tables.table import column_key
from cuesearch_shared.wire.classification import ParameterEstimate

_ALONG = {
    "condition": "between the conditions",
    "block": "from block to block",
    "position": "in the course of the session",
}


def headline_sentences(findings: Sequence[ShareFinding], *, name_group: bool = False) -> list[str]:
    """Return a sentence without numbers for each term, with the changes first.

    A term whose conclusion differs between groups has a sentence for each conclusion. `name_group` says
    that the study has other groups than these.
    """
    by_term: dict[frozenset[str], list[ShareFinding]] = defaultdict(list)
    for finding in findings:
        by_term[term_key(finding.term)].append(finding)
    ranked = []
    for term_findings in by_term.values():
        by_words: dict[str, list[ShareFinding]] = defaultdict(list)
        for finding in term_findings:
            by_words[_headline(finding)].append(finding)
        for words, alike in by_words.items():
            where = ""
            if name_group or len(by_words) > 1:
                where = f"in {name_groups([finding.group for finding in alike])}, "
            elif len(alike) > 1:
                where = "in each group, "
            ranked.append((alike[0].conclusion is not Conclusion.CHANGED, capitalized(f"{where}{words}.")))
    return [sentence for _, sentence in sorted(ranked, key=lambda entry: entry[0])]


def _headline(finding: ShareFinding) -> str:
    first, *others = [_noun(name) for name in finding.variable_names]
    if others:
        moderators = join_words(others) + (" together" if len(others) > 1 else "")
        claim = f"the effect of {first} depended on {moderators}"
        denial = f"the effect of {first} was not found to depend on {moderators}"
    else:
        along = _ALONG.get(finding.variable_names[0], f"with {first}")
        is_cause = _is_manipulated(finding) and not (
            finding.confounded_with_practice or finding.in_unknown_order
        )
        verb = "changed" if finding.term[0].within else "differed"
        claim = f"{first} changed how people decided" if is_cause else f"people's strategies {verb} {along}"
        denial = f"no change of strategy {along} was found"
    if finding.conclusion is Conclusion.CHANGED:
        return claim
    is_denied = finding.conclusion is Conclusion.NONE_FOUND
    words = denial if is_denied else f"these data cannot tell whether {claim}"
    if finding.moderators:  # opposite changes at their levels may cancel out
        return f"on average over {join_words([_noun(name) for name in finding.moderators])}, {words}"
    return words


def _noun(name: str) -> str:
    return f"the {name}" if name in _ALONG else name


def _is_manipulated(finding: ShareFinding) -> bool:
    """Return whether the protocol assigned the levels of a main effect. Only then is it called a cause."""
    [variable] = finding.term
    people = finding.analysis.design.people
    assigned = {column_key(factor.name) for factor in declared_factors(people)}
    if all(person.session for person in people):
        assigned.add("condition")
    return variable.is_factor and column_key(variable.name) in assigned


def finding_paragraph(finding: ShareFinding, names: StrategyNames, *, with_usage: bool) -> str:
    """Return a term's numbers: what changed or, without a change, how large a one the data still allow.

    `with_usage` says that the reader has not yet been told which strategies this group used.
    """
    if finding.conclusion is Conclusion.CHANGED:
        sentences = list(_describe_changes(finding, names, with_usage=with_usage))
        sentences[-1] += on_ranges(_shares_of(finding, finding.changed_sets[:MAX_SETS_NAMED]))
    else:
        sentences = [_describe_usage_by_level(finding, names)] if with_usage else []
        sentences.append(_describe_no_claim(finding))
    if finding.conclusion is Conclusion.CHANGED and finding.confounded_with_practice:
        sentences.append(
            f"Everybody had the levels of {join_words(finding.confounded_with_practice)} in the same order, "
            "so practice or tiredness could have made this difference."
        )
    if finding.conclusion is Conclusion.CHANGED and finding.in_unknown_order:
        sentences.append(describe_unknown_order(join_words(finding.in_unknown_order)))
    if finding.moderators:
        sentences.append(
            f"These are averages over {join_words(finding.moderators)}, on which the effect depends."
        )
    shown = used_sets(list(finding.shares.values()))
    return " ".join([*sentences, *describe_merged_sets(shown, is_compared=True)])


def usage_headline(shares: Shares, same_as: Mapping[LabelSet, Sequence[str]], people: int) -> str:
    """Return a clause that names the most used strategy, unless another's share lies within its interval."""
    labels, *others = sorted(shares, key=lambda key: -shares[key].mean)
    if others and max(quoted_values(shares[others[0]])) >= shares[labels].low:
        return "no strategy was clearly the most common"
    strategy = plain_mention([*labels, *same_as.get(labels, ())])
    if min(quoted_values(shares[labels])) > 0.5:
        return f"{subject_for(people).lower()} mostly used {strategy}"
    return f"no strategy had most of the trials, and {strategy} was the most common"


def usage_sentence(shares: Shares, names: StrategyNames, subject: str) -> str:
    """Return a sentence with the strategies in use. `subject` is who used them, such as "People"."""
    first, *others = used_sets([shares]) or [max(shares, key=lambda key: shares[key].mean)]
    clauses = [f"{names.mention(first)} on {_share(shares[first])} of trials"]
    clauses += [f"{names.mention(labels)} on {_share(shares[labels])}" for labels in others]
    return f"{subject} used {join_words(clauses)}." + on_ranges(shares[labels] for labels in (first, *others))


def _share(share: ParameterEstimate) -> str:
    return quote(share, format_share)


def describe_merged_sets(label_sets: Sequence[LabelSet], *, is_compared: bool) -> Iterator[str]:
    """Yield a sentence that says why some of these sets have several labels, if any has."""
    if any(len(labels) > 1 for labels in label_sets):
        words = "Strategies joined by “or” can look the same on these items, so they count as one."
        yield f"{words} A change between them would go unseen." if is_compared else words


def describe_stand_ins(
    shares_by_level: Sequence[Shares], same_as: Mapping[LabelSet, Sequence[str]], names: StrategyNames
) -> Iterator[str]:
    """Yield a sentence for each strategy in use that also stands for others."""
    for labels in used_sets(shares_by_level):
        if others := same_as.get(labels):
            strategy, stood_for = names.mention(labels), names.mention(best_known_first(others))
            yield (
                f"The share of {strategy} includes any use of {stood_for}, which can look the same on these "
                "items."
            )


def subject_for(people: int) -> str:
    return "This participant" if people == 1 else "People"


def _describe_changes(finding: ShareFinding, names: StrategyNames, *, with_usage: bool) -> Iterator[str]:
    """Yield a sentence for each strategy whose use changed.

    Further ones are on strategies whose use may have changed, and on a more common one that shows no change.
    """
    changed = finding.changed_sets
    most_used = used_sets(list(finding.shares.values()))
    named = changed[:MAX_SETS_NAMED]
    changes_by_set = {labels: _changes_from_one_level(finding, labels) for labels in named}
    # The two largest changes are often one strategy giving way to another, and then the rise comes first.
    named[:2] = sorted(named[:2], key=lambda labels: changes_by_set[labels][-1].effect.mean < 0)
    for labels in named:
        describe = _describe_interaction if len(finding.term) > 1 else _describe_main_effect
        yield describe(finding, changes_by_set[labels], names.mention(finding.labels_meant(labels)))
    if others := changed[MAX_SETS_NAMED:]:
        strategies = [plain_mention(finding.labels_meant(labels)) for labels in others]
        yield f"Their use of {join_words(strategies)} changed by less."
    possible_changes = [
        effect
        for effect in finding.effects
        if effect.is_change_before_correction and effect.labels in most_used and effect.labels not in changed
    ]
    if with_usage and most_used and most_used[0] not in changed:
        strategy = names.mention(finding.labels_meant(most_used[0]))
        usage = f"Most common was {strategy}, on {_over_levels(finding, most_used[0])} of trials"
        if any(effect.labels == most_used[0] for effect in possible_changes):
            yield f"{usage}."
        else:
            yield f"{usage}; any difference in that is not clear enough to count as a change."
    if possible_changes:
        yield _describe_possible_change(finding, possible_changes)


def _changes_from_one_level(finding: ShareFinding, labels: LabelSet) -> list[ShareEffect]:
    """Return a strategy's changes from the reference or, without any, from the first level that has some."""
    changes = [effect for effect in finding.effects if effect.labels == labels and effect.is_change]
    return [effect for effect in changes if effect.contrast.references == changes[0].contrast.references]


def _describe_main_effect(finding: ShareFinding, changes: Sequence[ShareEffect], strategy: str) -> str:
    """Return the sentence on one strategy.

    Among several levels, the numbers are those of the last with a change. The level is not picked by size,
    since the largest effect would be overstated.
    """
    [variable] = finding.term
    example = changes[-1]
    level, reference = _compared_values(variable, *example.contrast.levels, *example.contrast.references)
    if variable.is_factor:  # among the people who have both levels, as the interval is
        at_level, at_reference = example.compared
    else:
        at_level, at_reference = (finding.shares[value,][example.labels] for value in (level, reference))
    numbers = (
        f"on {_share(at_level)} of trials {at_value(variable, level)} and {_share(at_reference)} "
        f"{at_value(variable, reference, again=True)} ({_interval(finding, example)})"
    )
    if len(changes) == 1:
        return f"They used {strategy} {numbers}."
    levels_by_direction: dict[str, list[str]] = defaultdict(list)
    for effect in changes:
        levels_by_direction["more" if effect.effect.mean > 0 else "less"] += effect.contrast.levels
    clauses = [f"{word} {at_levels(variable.name, levels)}" for word, levels in levels_by_direction.items()]
    than = at_value(variable, reference, again=True)
    return f"They used {strategy} {' and '.join(clauses)} than {than}: {numbers}."


def _describe_interaction(finding: ShareFinding, changes: Sequence[ShareEffect], strategy: str) -> str:
    """Return the sentence on one strategy, with four shares if the interaction is of two variables."""
    example = changes[-1]
    if len(finding.term) > 2:
        return f"This interaction is in the use of {strategy} ({_interval(finding, example)})."
    first, second = finding.term
    (level, reference), moderator_values = map(
        _compared_values, finding.term, example.contrast.levels, example.contrast.references
    )
    [high, low], [other_high, other_low] = (
        [_share(finding.shares[value, moderator][example.labels]) for value in (level, reference)]
        for moderator in moderator_values
    )
    return (
        f"{capitalized(at_value(second, moderator_values[0]))}, they used {strategy} on {high} of trials "
        f"{at_value(first, level)} and {low} {at_value(first, reference, again=True)}. "
        f"{capitalized(at_value(second, moderator_values[1]))}, that was {other_high} and {other_low} "
        f"({_interval(finding, example)})."
    )


def _compared_values(variable: Variable, level: str, reference: str) -> tuple[VariableValue, VariableValue]:
    """Return the two levels of a contrast, or a covariate's highest and lowest value that is shown."""
    values = shown_values(variable)
    return level or values[-1], reference or values[0]


def _interval(finding: ShareFinding, effect: ShareEffect) -> str:
    """Return words such as "95% interval of the difference: 30 to 48 percentage points"."""
    low, high = (format_decimal(100 * end, 0) for end in (effect.effect.low, effect.effect.high))
    quantity = "interaction" if len(finding.term) > 1 else "difference"
    ends = f"{low} to {high} percentage points"
    return f"95% interval of the {quantity}{_unit(finding)}: {ends}{_sample(finding, effect)}"


def _unit(finding: ShareFinding) -> str:
    covariates = [variable.name for variable in finding.term if not variable.is_factor]
    return f" for each standard deviation of {join_words(covariates)}" if covariates else ""


def _sample(finding: ShareFinding, effect: ShareEffect) -> str:
    """Return words on whom an effect rests, if some people lack a level that it needs."""
    is_between = not any(variable.within for variable in finding.term)
    if is_between or effect.people == len(finding.analysis.design.people):
        return ""
    return f", in the {format_count(effect.people, 'participant')} who can be compared"


def _describe_usage_by_level(finding: ShareFinding, names: StrategyNames) -> str:
    """Return the most used strategies: at both levels if there are just two, and otherwise overall."""
    subject = subject_for(len(finding.analysis.design.people))
    used = used_sets(list(finding.shares.values()))[:MAX_SETS_NAMED]
    is_comparable = len(finding.shares) == 2 and finding.conclusion is not Conclusion.TOO_MANY_TIMEOUTS
    if not (finding.has_two_levels and is_comparable and used):
        shares = overall_shares(finding.analysis)
        return usage_sentence(shares, names, subject) if shares else "Nobody has trials at every level."
    [factor] = finding.term
    reference, level = factor.levels
    clauses: list[str] = []
    for labels in used:
        high, low = _at_both_levels(finding, labels)
        if not clauses:
            high += f" of trials {at_value(factor, level)}"
            low += f" {at_value(factor, reference, again=True)}"
        clauses.append(f"{names.mention(finding.labels_meant(labels))} on {high} and {low}")
    first, *others = clauses
    sample = _sample(finding, finding.effects[0]) if finding.effects else ""
    words = f"{subject} used {first}{sample}." + (f" They used {', and '.join(others)}." if others else "")
    return words + on_ranges(_shares_of(finding, used))


def _shares_of(finding: ShareFinding, label_sets: Sequence[LabelSet]) -> list[ParameterEstimate]:
    """Return these sets' shares at all of a term's levels."""
    return [shares[labels] for shares in finding.shares.values() for labels in label_sets]


def _at_both_levels(finding: ShareFinding, labels: LabelSet) -> list[str]:
    """Return a strategy's share at the second of two levels, and then at the reference."""
    return [_share(finding.shares[level,][labels]) for level in reversed(finding.term[0].levels)]


def _over_levels(finding: ShareFinding, labels: LabelSet) -> str:
    """Return a strategy's shares at two levels, or else their range: "58% to 82%"."""
    if finding.has_two_levels:
        return " and ".join(_at_both_levels(finding, labels))
    means = [value for shares in finding.shares.values() for value in quoted_values(shares[labels])]
    return " to ".join(dict.fromkeys(map(format_share, (min(means), max(means)))))


def _describe_possible_change(finding: ShareFinding, effects: Sequence[ShareEffect]) -> str:
    """Return the sentence on the largest rise and fall that only uncorrected intervals show."""
    example = max(effects, key=lambda each: (each.effect.mean > 0, abs(each.effect.mean)))
    strategy = plain_mention(finding.labels_meant(example.labels))
    if len(finding.term) > 1:
        claim = f"There may be an interaction in the use of {strategy}"
    else:
        [variable] = finding.term
        level, reference = _compared_values(variable, *example.contrast.levels, *example.contrast.references)
        direction = "more" if example.effect.mean > 0 else "less"
        claim = (
            f"They may have used {strategy} {direction} {at_value(variable, level)} than "
            f"{at_value(variable, reference, again=True)}"
        )
    claim += f" ({_interval(finding, example)})"
    falls = [each for each in effects if each.contrast == example.contrast and each.effect.mean < 0]
    if len(finding.term) == 1 and example.effect.mean > 0 and falls:
        fall = min(falls, key=lambda each: each.effect.mean)
        claim += f", and {plain_mention(finding.labels_meant(fall.labels))} less ({_interval(finding, fall)})"
    return (
        f"{claim}, but that is not clear enough to count as a change after the correction for the number of "
        "strategies and comparisons."
    )


def _describe_no_claim(finding: ShareFinding) -> str:
    """Return why the data cannot tell, or else how large a change they still allow."""
    if finding.conclusion is Conclusion.TOO_MANY_TIMEOUTS and finding.analysis.design.has_gaps:
        return (
            "Too many trials seem to be missing from the table to tell. If they timed out or were removed as "
            "slow, the rest can differ even if nobody changed. If they were only fillers or other tasks, or "
            "none were deleted, add --ignore-gaps."
        )
    if finding.conclusion is Conclusion.TOO_MANY_TIMEOUTS:
        return (
            f"Of all trials, {format_share(finding.timeout_share)} timed out, which is too many to tell. "
            "Slow strategies run out of time more often, so the finished trials can differ even if nobody "
            "changed."
        )
    if finding.conclusion is Conclusion.UNEQUAL_EXCLUSIONS:
        return (
            "The levels lost unequal shares of their people by exclusion or dropout, and that alone could "
            "have produced the difference between those who are left."
        )
    if finding.conclusion is Conclusion.THRESHOLD_MAY_DIFFER:
        return (
            "The difference could come from people who always search until one option is far enough ahead. "
            "Some of their trials look like another strategy's, and how many do depends on the lead that "
            "they ask for."
        )
    if finding.conclusion is Conclusion.TOO_FEW_PEOPLE:
        return "There are too few participants to tell a change from chance."
    if finding.conclusion is Conclusion.STRATEGIES_LOOK_ALIKE:
        return "At some level, the trials separate none of the strategies that people used."
    if possible_changes := [effect for effect in finding.effects if effect.is_change_before_correction]:
        return _describe_possible_change(finding, possible_changes)
    points = round(100 * finding.largest_allowed_change)
    quantity = "an interaction" if len(finding.term) > 1 else "a change"
    size = f"of up to {points} percentage points" if points < 100 else "of any size"
    allowed = (
        f"the 95% intervals still allow {quantity} {size}{_unit(finding)} in the share of a strategy that "
        "people used."
    )
    if finding.conclusion is Conclusion.NONE_FOUND:
        return capitalized(allowed)
    return f"No difference is clear enough to count as a change, but {allowed}"
