"""A classification as pages and terminals put it.

No label governs the session of someone who switched, so "mixture" is their most probable one. They did one
thing and then another, and that is what a reader is told.
"""

from msgspec import Struct

from cuesearch_shared.strategies.built_in import GUESSING
from cuesearch_shared.wire.classification import (
    DECISIVE,
    MIXTURE,
    SWITCHED,
    UNDECIDED,
    Classification,
    LabelPosterior,
    StrategySwitch,
)

_MIXED = "mixed"  # in the answers on search order and stopping
_CHANGING = "not one throughout"
_FLAGS_OF_GUESSING = ("blind", "one side", "fast")
_TRIALS_BEFORE_AN_ALARM = 10  # people try the board out at first


class Headline(Struct, frozen=True):
    """`probability` is that of the `detail`, or else of the `verdict`. It is None where neither has one."""

    verdict: str
    detail: str = ""
    probability: float | None = None

    def __str__(self) -> str:
        return f"{self.verdict} ({self.detail})" if self.detail else self.verdict


def decisive_switch(result: Classification) -> StrategySwitch | None:
    return result.switch if result.switch and result.switch.probability >= DECISIVE else None


def strategy_headline(answer: LabelPosterior, switch: StrategySwitch | None) -> Headline:
    """Of the person's strategy, given their `sure_switch`."""
    if switch and answer.verdict in (SWITCHED, UNDECIDED):
        return Headline(answer.verdict, f"{switch.before}, then {switch.after}", switch.probability)
    return component_headline(answer, None)


def component_headline(answer: LabelPosterior, switch: StrategySwitch | None) -> Headline:
    """On search order, stopping or choice, or from choices alone."""
    if switch and answer.best in (MIXTURE, _MIXED):
        return Headline(_CHANGING if answer.decided else answer.verdict)
    if answer.verdict == UNDECIDED:
        return Headline(UNDECIDED, f"{answer.best}?", answer.probability)
    return Headline(answer.verdict, "", answer.probability if answer.decided else None)


def label_probabilities(result: Classification) -> dict[str, float]:
    """Where a switch is the reason that no label governs, that probability goes by the name "switched"."""
    rest = SWITCHED if decisive_switch(result) and result.strategy.verdict != MIXTURE else MIXTURE
    return {rest if label == MIXTURE else label: p for label, p in result.strategy.probabilities.items()}


def signs_of_guessing(result: Classification) -> list[str]:
    """The reasons, in words, to think that the person is guessing at present. Empty if there are none."""
    if result.trials < _TRIALS_BEFORE_AN_ALARM:
        return []
    switch = decisive_switch(result)
    lately = ["The latest choices do not depend on the cues."] if result.guessing_now >= DECISIVE else []
    if switch and switch.before == GUESSING.label:
        return lately  # the verdict and the flags still count the trials before the switch
    flags = [result.flags[name] for name in _FLAGS_OF_GUESSING if name in result.flags]
    if switch and switch.after == GUESSING.label:
        return [f"Has been guessing since about trial {switch.trial}.", *flags]
    by_choices_alone = result.choices_only.verdict == GUESSING.label and not result.strategy.decided
    if result.strategy.verdict == GUESSING.label or by_choices_alone:
        return ["The choices do not depend on the cues.", *flags]
    return [*lately, *flags]


class TrialLabel(Struct, frozen=True):
    """A trial's most probable label. It is `likely` if it is more probable than all the others together.

    `seemed_to_guess` says that there were `signs_of_guessing` when the trial ended.
    """

    label: str
    likely: bool
    seemed_to_guess: bool = False


def trial_label(result: Classification) -> TrialLabel:
    """That of the latest trial."""
    now = result.now
    if now is None:
        return TrialLabel(UNDECIDED, likely=False)
    return TrialLabel(now.best, now.probability > 0.5, bool(signs_of_guessing(result)))
