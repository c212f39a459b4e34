"""The section on the participants who changed strategy during their session."""

from collections.abc import Iterator, Mapping

from cuesearch_modeling.classify.classifier import trial_by_trial
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.figures.drawing import Drawing
from cuesearch_modeling.figures.participant import (
    MIN_PROBABILITY_DRAWN,
    SESSION_WIDTH,
    click_order_figure,
    stack_under_title,
    strategy_over_trials_figure,
)
from cuesearch_modeling.report.classified_people import ClassificationByPerson, marked_id
from cuesearch_modeling.report.formatting import format_count, format_decimal, format_probability
from cuesearch_modeling.report.parts import Figure, ReportPart, ReportTable
from cuesearch_shared.protocol.labels import DECISIVE, SWITCHED
from cuesearch_shared.wire.classification import StrategySwitch
from cuesearch_shared.wire.headline import decisive_switch, side_titles

_MAX_FIGURES = 4


def switches_section(results: ClassificationByPerson) -> Iterator[ReportPart]:
    """Yield a table of all lasting changes, and figures of the clearest of those who are not excluded."""
    switches = {person: switch for person, result in results.items() if (switch := decisive_switch(result))}
    n_unordered = sum(not person.task.is_order_known for person in results)
    if n_unordered:
        whose = "" if n_unordered == len(results) else f" of {format_count(n_unordered, 'participant')}"
        yield f"The order of the trials{whose} is not known, so they cannot show a change of strategy."
    if not switches:
        if n_unordered < len(results):
            nobody = "Nobody else" if n_unordered else "Nobody"
            yield f"{nobody} changed strategy with a probability of {DECISIVE} or more."
        return
    yield _switches_table(switches, results)
    switchers = [person for person in switches if not person.excluded]
    switchers.sort(key=lambda person: -results[person].strategy.probabilities.get(SWITCHED, 0.0))
    for number, person in enumerate(switchers[:_MAX_FIGURES], start=1):
        yield _switch_figure(number, person, switches[person])
    if len(switchers) > _MAX_FIGURES:
        yield f"The figures show the {_MAX_FIGURES} clearest changes. The replay viewer shows all."


def _switches_table(
    switches: Mapping[Participant, StrategySwitch], results: ClassificationByPerson
) -> ReportTable:
    rows = [
        [
            marked_id(person),
            *side_titles(switch, results[person].same_as_by_label),
            str(switch.trial),
            format_decimal(switch.trial_sd, 1),
            format_probability(switch.probability),
        ]
        for person, switch in switches.items()
    ]
    return ReportTable(
        "Changes of strategy",
        ["Participant", "From", "To", "First trial after", "SD", "Probability"],
        rows,
        text_columns=3,
        note="The trial is a posterior mean, with its standard deviation. The probability is that of a "
        "lasting change, however few trials lie on one side of it. The verdict “switched” also needs each "
        "side to have held for a while. A question mark follows a strategy that is the most probable on its "
        f"side, but has not reached {DECISIVE}.",
    )


def _switch_figure(number: int, person: Participant, switch: StrategySwitch) -> Figure:
    """Return one participant's session trial by trial. `number` counts these figures from 1."""
    name, history = marked_id(person), list(trial_by_trial(person))

    def draw(*, width: float = SESSION_WIDTH) -> Drawing:
        panels = [strategy_over_trials_figure(person, history, switch, width=width, for_print=True)]
        if person.task.has_clicks:
            panels.append(click_order_figure(person, width=width))
        return stack_under_title(name, panels)

    note = (
        "The band divides each trial among the strategies by their probabilities. The lines are the "
        "probabilities of the verdicts for the session so far; the dotted line is at "
        f"{DECISIVE}. Strategies that never reached {MIN_PROBABILITY_DRAWN} are not drawn."
    )
    if person.task.has_clicks:
        note += " Below, what was opened, the first darkest."
    return Figure(f"switch-{number}", f"Participant {name}, trial by trial", draw, note)
