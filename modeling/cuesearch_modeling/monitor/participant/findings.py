"""What the page says about one participant after some number of trials, live or in a replay."""

from collections.abc import Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.figures import participant as figures
from cuesearch_modeling.figures.experience import experience_figure
from cuesearch_modeling.figures.recall import recall_figure
from cuesearch_modeling.figures.style import strategy_palette
from cuesearch_modeling.results.classifications import REPLAY_BY_ROW_NOTE
from cuesearch_shared.wire.classification import Classification
from cuesearch_shared.wire.headline import (
    Headline,
    choices_only_headline,
    decisive_switch,
    describe_sides,
    describe_switch_trial,
    largest_first,
    latest_trial_headline,
    posterior_headline,
    same_as_note,
    strategy_headline,
)
from cuesearch_shared.wire.label_titles import by_title, label_title

_SWITCH_NOTE = "Parameters and shares take the trials before and after the switch together."
_RANKED_LABELS = 3


class ParticipantFindings(Struct, frozen=True):
    """A participant's classification, in words and figures. It is sent to the page as JSON.

    Attributes:
        result: None before the first trial.
        figures: SVG, by the figure's name.
        left_out: for each figure that is missing, why there is none.
        strategy: the headline on the strategy as a whole.
        answers: the headlines on the parts of the strategy, by the question that each answers.
        now: the most probable strategy of the latest trial, or None if the order of the trials is not known.
        ranking: the leading answers for the session, with their probabilities.
        switch_trial: when a lasting change came, supposing that there was one.
        hindsight: in a replay, how these findings compare with those of the whole session.
    """

    result: Classification | None
    figures: dict[str, str]
    notes: tuple[str, ...] = ()
    left_out: dict[str, str] = field(default_factory=dict)
    strategy: Headline | None = None
    answers: dict[str, Headline | None] = field(default_factory=dict)
    now: Headline | None = None
    ranking: tuple[Headline, ...] = ()
    switch_trial: str = ""
    hindsight: str = ""

    @classmethod
    def from_classification(cls, result: Classification) -> "ParticipantFindings":
        """Return the findings in words alone, without figures."""
        components = {"Search order": result.search, "Stopping": result.stopping, "Choice": result.choice}
        answers = {
            question: posterior_headline(posterior) if posterior else None
            for question, posterior in components.items()
        }
        if result.goes_beyond_choices:
            answers["From choices alone"] = choices_only_headline(result)
        probabilities = result.strategy.probabilities
        ranking = tuple(
            Headline(
                verdict=label,
                title=label_title(label, result.same_as_by_label),
                probability=probabilities[label],
            )
            for label in largest_first(probabilities)[:_RANKED_LABELS]
        )
        notes = [same_as_note(result)] if result.same_as else []
        notes += result.notes
        if curvature := result.curvature:
            interval = f"95% interval {curvature.low:.2f} to {curvature.high:.2f}"
            notes.append(f"The curvature is {curvature.mean:.2f} ({interval}). 1 is neutral to risk.")
        if decisive_switch(result):
            notes.append(_SWITCH_NOTE)
        return cls(
            result,
            figures={},
            notes=tuple(notes),
            strategy=strategy_headline(result),
            answers=answers,
            now=latest_trial_headline(result),
            ranking=ranking,
            switch_trial=describe_switch_trial(result.switch) if result.switch else "",
        )


def participant_findings(
    person: Participant, history: Sequence[Classification], final: Classification | None = None
) -> ParticipantFindings:
    """Return the findings after as many trials as `history` has classifications.

    A replay also knows the `final` classification. Its switch is shown, and changes no number.
    """
    if not history:
        return ParticipantFindings(None, {})
    person = person.after_trials(len(history))
    result = history[-1]
    same_as, palette = result.same_as_by_label, strategy_palette(person.task.user_strategies)
    drawings = {
        "strategies": figures.strategy_over_trials_figure(person, history, decisive_switch(final or result)),
        "shares": figures.trial_shares_figure(by_title(result.used, same_as), by_title(palette, same_as)),
    }
    left_out = {}
    if any(result.estimates.values()):
        drawings["estimates"] = figures.estimates_figure(result.estimates)
    else:
        left_out["estimates"] = "The model does not apply to this task."
    if person.task.is_cell_board:
        drawings["direction"] = figures.search_direction_figure(person)
    if person.task.learns_validities:
        drawings["experience"] = experience_figure([person])
    recall = person.session.recall if person.session else None
    if recall and recall.learning_repeats:
        drawings["recall"] = recall_figure([recall])
    if person.task.has_clicks:
        drawings["clicks"] = figures.click_order_figure(person)
    else:
        left_out["clicks"] = "These data have no clicks."
    svgs = {name: drawing.to_svg() for name, drawing in drawings.items()}
    hindsight = _describe_hindsight(result, final) if final else ""
    findings = ParticipantFindings.from_classification(result)
    if not person.task.is_order_known:
        findings = replace(findings, now=None, notes=(REPLAY_BY_ROW_NOTE, *findings.notes))
    return replace(findings, figures=svgs, left_out=left_out, hindsight=hindsight)


def _describe_hindsight(result: Classification, final: Classification) -> str:
    """Return how a replay's result so far compares with the final one, or "" at the last trial."""
    if result.trials == final.trials:
        return ""
    sentences = ["As known at this trial."]
    if switch := decisive_switch(final):
        sides = describe_sides(switch, result.same_as_by_label)
        sentences.append(f"The whole session shows a switch at {describe_switch_trial(switch)}, {sides}.")
        if not decisive_switch(result):
            sentences.append("It takes later trials to see that.")
    elif decisive_switch(result):
        sentences.append("Later trials do not bear this switch out.")
    return " ".join(sentences)
