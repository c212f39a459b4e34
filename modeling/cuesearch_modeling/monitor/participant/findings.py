"""What the page says about one participant after some number of trials, live or in a replay."""

from collections.abc import Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.figures import participant as figures
from cuesearch_modeling.figures.style import strategy_palette
from cuesearch_shared.wire.classification import Classification
from cuesearch_shared.wire.headline import Headline, component_headline, decisive_switch, strategy_headline

_OVER_A_SWITCH = "Parameters and shares take the trials before and after the switch together."


class ParticipantFindings(Struct, frozen=True):
    """`figures` are SVG, by name. `left_out` says of each other figure why there is none.

    `answers` are by question. `ranking` has the leading labels for the session, and none after a switch.
    `hindsight` says, in a replay, how these findings stand to those of the whole session.
    """

    result: Classification | None
    figures: dict[str, str]
    notes: tuple[str, ...] = ()
    left_out: dict[str, str] = field(default_factory=dict)
    strategy: Headline | None = None
    answers: dict[str, Headline | None] = field(default_factory=dict)
    ranking: tuple[tuple[str, float], ...] = ()
    hindsight: str = ""

    @classmethod
    def from_classification(cls, result: Classification) -> "ParticipantFindings":
        switch = decisive_switch(result)
        asked = {
            "Search order": result.search,
            "Stopping": result.stopping,
            "Choice": result.choice,
            "From choices alone": result.choices_only,
        }
        leading = sorted(result.strategy.probabilities.items(), key=lambda entry: -round(entry[1], 9))
        return cls(
            result,
            {},
            (*result.notes, _OVER_A_SWITCH) if switch else result.notes,
            strategy=strategy_headline(result.strategy, switch),
            answers={
                name: component_headline(each, switch) if each else None for name, each in asked.items()
            },
            ranking=() if switch else tuple(leading[:3]),
        )


def participant_findings(
    person: Participant, history: Sequence[Classification], final: Classification | None = None
) -> ParticipantFindings:
    """Return the findings after as many trials as `history` has classifications.

    A replay also knows the `final` classification. Its switch is named and marked, and changes no number.
    """
    if not history:
        return ParticipantFindings(None, {})
    person, result = person.after_trials(len(history)), history[-1]
    drawn = {
        "strategies": figures.strategy_over_trials_figure(person, history, decisive_switch(final or result)),
        "shares": figures.trial_shares_figure(result.used, strategy_palette(person.task.user_strategies)),
    }
    left_out = {}
    if any(result.estimates.values()):
        drawn["estimates"] = figures.estimates_figure(result.estimates)
    else:
        left_out["estimates"] = "The model does not apply to this task."
    if person.task.is_cell_board:
        drawn["direction"] = figures.search_direction_figure(person)
    if person.task.has_clicks:
        drawn["clicks"] = figures.click_order_figure(person)
    else:
        left_out["clicks"] = "These data have no clicks."
    svgs = {name: drawing.to_svg() for name, drawing in drawn.items()}
    hindsight = _hindsight(result, final) if final else ""
    return replace(
        ParticipantFindings.from_classification(result), figures=svgs, left_out=left_out, hindsight=hindsight
    )


def _hindsight(result: Classification, final: Classification) -> str:
    if result.trials == final.trials:
        return ""
    sentences = ["As known at this trial."]
    if switch := decisive_switch(final):
        sentences.append(
            f"The whole session shows a switch at trial {switch.trial}: {switch.before}, then {switch.after}."
        )
        if not decisive_switch(result):
            sentences.append("It takes later trials to see that.")
    elif decisive_switch(result):
        sentences.append("Later trials do not bear this switch out.")
    return " ".join(sentences)
