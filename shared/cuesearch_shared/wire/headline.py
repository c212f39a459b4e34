"""A classification in the words that pages and terminals use.

No single label governs the session of someone who switched, so "mixture" is their most probable label. But
they did one thing and then another, and that is what a reader is told.
"""

from msgspec import Struct

from cuesearch_shared.protocol.labels import DECISIVE, MIXTURE, SWITCHED, UNDECIDED
from cuesearch_shared.strategies.built_in import GUESSING
from cuesearch_shared.wire.classification import Classification, LabelPosterior, StrategySwitch

_MIXED = "mixed"  # what "mixture" is called in the posteriors on search order and stopping
_NOT_ONE_THROUGHOUT = "not one throughout"
_FLAGS_OF_GUESSING = ("blind", "one side", "fast")
_TRIALS_BEFORE_AN_ALARM = 10  # people try the board out at first


class Headline(Struct, frozen=True):
    """A verdict for display, such as "undecided (ttb?)", in which "ttb?" is the `detail`.

    `probability` is that of the `detail`, or else of the `verdict`. It is None where neither has one.
    """

    verdict: str
    detail: str = ""
    probability: float | None = None

    def __str__(self) -> str:
        return f"{self.verdict} ({self.detail})" if self.detail else self.verdict


def decisive_switch(result: Classification) -> StrategySwitch | None:
    """Return the person's change of strategy if it is probable enough to report, or else None."""
    if result.switch and result.switch.probability >= DECISIVE:
        return result.switch
    return None


def strategy_headline(posterior: LabelPosterior, switch: StrategySwitch | None) -> Headline:
    """Return the headline on a person's strategy. `switch` is their `decisive_switch`."""
    if switch and posterior.verdict in (SWITCHED, UNDECIDED):
        return Headline(posterior.verdict, f"{switch.before}, then {switch.after}", switch.probability)
    return component_headline(posterior, None)


def component_headline(posterior: LabelPosterior, switch: StrategySwitch | None) -> Headline:
    """Return the headline on search order, stopping or choice, or on the strategy from choices alone.

    `switch` is the person's `decisive_switch`.
    """
    if switch and posterior.best in (MIXTURE, _MIXED):  # the switch, not mixing, is why no one label fits
        return Headline(_NOT_ONE_THROUGHOUT if posterior.decided else posterior.verdict)
    if posterior.verdict == UNDECIDED:
        return Headline(UNDECIDED, f"{posterior.best}?", posterior.probability)
    return Headline(posterior.verdict, "", posterior.probability if posterior.decided else None)


def label_probabilities(result: Classification) -> dict[str, float]:
    """Return the probability of each strategy label, for display.

    Where a switch is the reason that no label governs, the probability of "mixture" is named "switched".
    """
    is_explained_by_switch = decisive_switch(result) is not None and result.strategy.verdict != MIXTURE
    shown_as = {MIXTURE: SWITCHED} if is_explained_by_switch else {}
    return {
        shown_as.get(label, label): probability
        for label, probability in result.strategy.probabilities.items()
    }


def signs_of_guessing(result: Classification) -> list[str]:
    """Return the reasons, as sentences, to think that the person is guessing at present."""
    if result.trials < _TRIALS_BEFORE_AN_ALARM:
        return []
    switch = decisive_switch(result)
    recent_signs = (
        ["The latest choices do not depend on the cues."] if result.guessing_now >= DECISIVE else []
    )
    if switch and switch.before == GUESSING.label:
        return recent_signs  # the verdict and the flags still count the trials before the switch
    flags = [result.flags[name] for name in _FLAGS_OF_GUESSING if name in result.flags]
    if switch and switch.after == GUESSING.label:
        return [f"Has been guessing since about trial {switch.trial}.", *flags]
    guesses_by_choices_alone = result.choices_only.verdict == GUESSING.label and not result.strategy.decided
    if result.strategy.verdict == GUESSING.label or guesses_by_choices_alone:
        return ["The choices do not depend on the cues.", *flags]
    return [*recent_signs, *flags]


class TrialLabel(Struct, frozen=True):
    """A trial's most probable label. It is `likely` if it is more probable than all the others together.

    `seemed_to_guess` says that there were `signs_of_guessing` when the trial ended.
    """

    label: str
    likely: bool
    seemed_to_guess: bool = False


def trial_label(result: Classification) -> TrialLabel:
    """Return the label of the latest trial."""
    latest = result.now
    if latest is None:
        return TrialLabel(UNDECIDED, likely=False)
    return TrialLabel(
        latest.best, likely=latest.probability > 0.5, seemed_to_guess=bool(signs_of_guessing(result))
    )
