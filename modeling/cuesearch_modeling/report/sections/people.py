"""The sections on who took part, and how each of them decided."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from msgspec.structs import astuple

from cuesearch_modeling.classify.classifier import trial_by_trial
from cuesearch_modeling.classify.exact_models import ExactModels
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.process_measures import cells_opened
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.figures import participant as figures
from cuesearch_modeling.figures.bands import SessionBand, bands_figure
from cuesearch_modeling.figures.study import stacked_strategies_figure
from cuesearch_modeling.figures.style import Palette, select_colours, strategy_palette
from cuesearch_modeling.report.parts import (
    MAX_SWITCH_FIGURES,
    MISSING_MARK,
    Figure,
    LeftOut,
    ReportPart,
    Table,
    format_decimal,
    format_percentage,
    format_probability,
    format_with_interval,
    join_words,
)
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.wire.classification import (
    CANNOT_TELL,
    DECISIVE,
    NONE_OF_THESE,
    SWITCHED,
    Classification,
    ParameterEstimate,
)
from cuesearch_shared.wire.headline import (
    TrialLabel,
    component_headline,
    decisive_switch,
    label_probabilities,
    strategy_headline,
)

type ClassificationByPerson = Mapping[Participant, Classification]  # of everyone with a trial


TWO_BARS_NOTE = "Someone who switched has two bars, for the trials before and after."


def report_palette(results: ClassificationByPerson) -> Palette:
    return strategy_palette(next(iter(results)).task.user_strategies)


def split_at_switch(person: Participant, result: Classification) -> list[Participant]:
    """Someone who switched, before and after. A model of all their trials would take them for a mixture."""
    if not (switch := decisive_switch(result)):
        return [person]
    cut = [trial.number for trial in person.trials].index(switch.trial)
    return [
        replace(person, id=f"{person.id}, before trial {switch.trial}", trials=person.trials[:cut]),
        replace(person, id=f"{person.id}, from trial {switch.trial}", trials=person.trials[cut:]),
    ]


def display_name(person: Participant) -> str:
    marks = [] if person.kind is SessionKind.REAL else [person.kind.value]
    if person.excluded:
        marks.append("excluded")
    return person.id + (f" ({', '.join(marks)})" if marks else "")


def _mean_opened(person: Participant) -> str:
    """Such as "2.4 cues" or, where a click opens one cell, "9.8 cells"."""
    counts = [
        cells_opened(trial) if person.task.is_cell_board else trial.n_searched for trial in person.trials
    ]
    known = [count for count in counts if count is not None]
    if not known:
        return MISSING_MARK
    return f"{format_decimal(sum(known) / len(known), 1)} {'cells' if person.task.is_cell_board else 'cues'}"


def participants_section(study: Study, results: ClassificationByPerson) -> Iterator[ReportPart]:
    group_of = {person: group for group, people in study.groups().items() for person in people}
    rows, doubts = [], []
    for person in study.participants:
        result = results.get(person)
        flags = result.flags if result else {}
        rows.append(
            [
                display_name(person),
                group_of.get(person, person.condition or MISSING_MARK),
                ", ".join(flags) if result else "no trials",
                str(len(person.trials)),
                format_percentage(result.accuracy if result else None),
                _mean_opened(person),
                format_percentage(result.blind_share if result else None),
                format_decimal(result.guessing_log_bayes_factor / math.log(10) if result else None, 1),
            ]
        )
        doubts += [[display_name(person), "excluded", reason] for reason in person.excluded]
        doubts += [[display_name(person), flag, words] for flag, words in flags.items()]
    yield Table(
        "Participants",
        ["Participant", "Group", "Flags", "Trials", "Right, %", "Opened", "Blind, %", "Guessing"],
        rows,
        words=3,
        note="Opened is the mean number of different cues or cells in a trial. Blind choices were "
        "made with no discriminating cue open and none partly open, although one discriminated. Guessing is "
        "the log10 Bayes factor of guessing over the other models.",
    )
    if doubts:
        note = "A flag excludes nobody. Those who are excluded are in no figure and no result for a group."
        yield Table("Flags and exclusions", ["Participant", "Flag", "Reason"], doubts, words=3, note=note)
    else:
        yield "Nobody was flagged or excluded."


def verdict_count_table(study: Study, results: ClassificationByPerson) -> Table:
    groups = study.groups()
    counts = [Counter(results[p].strategy.verdict for p in people) for people in groups.values()]
    verdicts = list(
        select_colours((verdict for count in counts for verdict in count), report_palette(results))
    )
    return Table(
        "Participants by strategy, over the whole session",
        ["Group", *verdicts, "Total"],
        [
            [group, *(str(count[verdict]) for verdict in verdicts), str(count.total())]
            for group, count in zip(groups, counts, strict=True)
        ],
        words=1,
        note=f"Undecided: no strategy reached a probability of {DECISIVE}. Switched: the participant "
        "did one thing and then another. Mixture: they went back and forth. None of these: no strategy "
        "that has a label accounts for the choices.",
    )


def classifications_section(study: Study, results: ClassificationByPerson) -> Iterator[ReportPart]:
    if not results:
        yield LeftOut("Classifications", "Nobody has finished a trial.")
        return
    if groups := study.groups():
        everyone = [person for people in groups.values() for person in people]
        marked = {
            person.id for person in everyone if results[person].strategy.verdict in (SWITCHED, NONE_OF_THESE)
        }
        yield Figure(
            "classifications",
            "Posterior probability of each strategy",
            stacked_strategies_figure(
                {
                    group: {person.id: label_probabilities(results[person]) for person in people}
                    for group, people in groups.items()
                },
                "Posterior probability",
                report_palette(results),
                marked,
            ),
            "The probability that a strategy governed two thirds of a participant's trials, from the clicks "
            "where the data have them."
            + (" An asterisk marks those who switched, or whom no strategy fits." if marked else ""),
        )
    yield _answers(results)
    yield _estimates(results)
    concerned: dict[str, list[str]] = {}
    for person, result in results.items():
        for note in result.notes:
            if not note.startswith("The mixture is"):  # the table of shares has that
                concerned.setdefault(note, []).append(person.id)
    for note, ids in concerned.items():
        yield note if len(ids) == len(results) else f"{join_words(ids)}: {note}"


def trials_section(
    study: Study, results: ClassificationByPerson, labels: Mapping[Participant, Mapping[int, TrialLabel]]
) -> Iterator[ReportPart]:
    """`labels` has each trial's, by its number."""
    groups, colours = study.groups(), report_palette(results)
    changes = {person: switch.trial for person in results if (switch := decisive_switch(results[person]))}
    drawn = {
        group: {person.id: SessionBand(labels[person], changes.get(person)) for person in people}
        for group, people in groups.items()
    }
    yield Figure(
        "trials",
        "The strategy of each trial",
        bands_figure(drawn, colours),
        "The most probable strategy, given that trial and those before it. The band is "
        "thin where its probability was 0.5 or less." + (" A dot marks a switch." if changes else ""),
    )
    shares = {
        group: {person.id: results[person].used for person in people} for group, people in groups.items()
    }
    yield Figure(
        "shares-used",
        "Each strategy's share of the trials",
        stacked_strategies_figure(shares, "Share of trials", colours, {person.id for person in changes}),
        "Expected shares, given all of a participant's trials."
        + (
            " An asterisk marks those who switched: they used one strategy and then another."
            if changes
            else ""
        ),
    )
    yield Table(
        "The last trial, and the largest shares",
        ["Participant", "Largest shares of trials", "Last trial", "Probability"],
        [
            [
                display_name(person),
                _largest(result.used),
                result.now.best,
                format_probability(result.now.probability),
            ]
            for person, result in results.items()
            if result.now
        ],
        words=3,
    )


def _largest(used: Mapping[str, float]) -> str:
    first, *others = sorted(used, key=lambda label: -round(used[label], 9))[:3]
    named = [first, *(label for label in others if used[label] >= 0.05)]
    return "; ".join(f"{label} {used[label]:.0%}" for label in named)


def _answers(results: ClassificationByPerson) -> Table:
    clicks = any(result.from_clicks for result in results.values())
    questions = ["Search order", "Stopping", "Choice", "From choices alone"] if clicks else []
    rows = []
    for person, result in results.items():
        switch = decisive_switch(result)
        told = strategy_headline(result.strategy, switch)
        answers = [result.search, result.stopping, result.choice, result.choices_only] if clicks else []
        rows.append(
            [
                display_name(person),
                str(told),
                *(str(component_headline(answer, switch)) if answer else CANNOT_TELL for answer in answers),
                format_probability(None if switch and told.detail else told.probability),
                format_probability(result.switch.probability if result.switch else None),
            ]
        )
    return Table(
        "Classification of each participant",
        ["Participant", "Strategy", *questions, "P(strategy)", "P(switch)"],
        rows,
        words=2 + len(questions),
        note="After undecided, the most probable answer follows in parentheses. P(strategy) is the "
        "posterior probability of the strategy named, and P(switch) that of a change of strategy.",
    )


def _estimates(results: ClassificationByPerson) -> ReportPart:
    used = {name for result in results.values() for name in result.estimates}
    names = [name for name in figures.PARAMETER_DESCRIPTIONS if name in used]
    if not any(any(result.estimates.values()) for result in results.values()):
        return LeftOut("Parameters of each participant", "Search and Stop does not apply to this task.")
    rows = []
    for whole, result in results.items():
        for person in split_at_switch(whole, result):
            estimates = result.estimates if person is whole else _estimates_of(person)
            known = {name: format_with_interval(*astuple(each)) for name, each in estimates.items() if each}
            rows.append([display_name(person), *(known.get(name, CANNOT_TELL) for name in names)])
    meanings = "; ".join(f"{name}: {figures.PARAMETER_DESCRIPTIONS[name]}" for name in names)
    note = (
        "Posterior means with 95% intervals under the mixture of strategies, from the clicks where the data "
        f"have them. Each is a rate. {meanings}."
    )
    if len(rows) > len(results):
        note += " Someone who switched has two rows, for the trials before and after."
    return Table("Parameters of each participant", ["Participant", *names], rows, words=1, note=note)


def _estimates_of(person: Participant) -> dict[str, ParameterEstimate | None]:
    mixtures = ExactModels(person.task)
    for trial in person.trials:
        mixtures.observe(trial)
    return mixtures.estimates()


def switches_section(results: ClassificationByPerson) -> Iterator[ReportPart]:
    found = {person: switch for person, result in results.items() if (switch := decisive_switch(result))}
    if not found:
        yield f"Nobody changed strategy with a probability of {DECISIVE} or more."
        return
    yield Table(
        "Changes of strategy",
        ["Participant", "From", "To", "First trial after", "SD", "Probability"],
        [
            [
                display_name(person),
                s.before,
                s.after,
                str(s.trial),
                format_decimal(s.trial_sd, 1),
                format_probability(s.probability),
            ]
            for person, s in found.items()
        ],
        words=3,
        note="The trial is a posterior mean, with its standard deviation. One label for the whole session "
        "does not describe these participants well.",
    )
    drawn = sorted((p for p in found if not p.excluded), key=lambda person: -found[person].probability)
    for place, person in enumerate(drawn[:MAX_SWITCH_FIGURES], start=1):
        panels = [figures.strategy_over_trials_figure(person, list(trial_by_trial(person)), found[person])]
        panels += [figures.click_order_figure(person)] if person.task.has_clicks else []
        yield Figure(
            f"switch-{place}",
            f"Participant {display_name(person)}, trial by trial",
            figures.stack_under_title(display_name(person), panels),
            "The band divides each trial among the strategies by their probabilities. The lines are the "
            "probabilities that one governed the trials so far, and that of a switch; the dotted line is at "
            f"{DECISIVE}. Strategies that never reached {figures.MIN_PROBABILITY_DRAWN} are not drawn."
            + (" Below, what was opened, the first darkest." if person.task.has_clicks else ""),
        )
    if len(drawn) > MAX_SWITCH_FIGURES:
        yield f"The figures show the {MAX_SWITCH_FIGURES} most probable changes. The replay viewer shows all."
