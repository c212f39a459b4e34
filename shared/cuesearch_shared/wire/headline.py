"""A classification in the words that pages and terminals use."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from cuesearch_shared.protocol.labels import DECISIVE, NONE_OF_THESE, SWITCHED, UNDECIDED
from cuesearch_shared.strategies.built_in import GUESSING
from cuesearch_shared.wire.classification import Classification, LabelPosterior, StrategySwitch
from cuesearch_shared.wire.label_titles import SameAs, either, label_title

_FLAGS_OF_GUESSING = ("blind", "one side", "fast")
_TRIALS_BEFORE_AN_ALARM = 10  # people try the board out at first
_GUESSES_FOR_AN_ALARM = 1 / 3  # of the trials: with more, no strategy can have two thirds


def rounded_probability(probability: float, decimals: int) -> float:
    """Return a probability rounded for display, but never up to `DECISIVE`, which it has not reached."""
    rounded = round(probability, decimals)
    return round(DECISIVE - 10.0**-decimals, decimals) if probability < DECISIVE <= rounded else rounded


def brief_probability(probability: float) -> str:
    """Return a probability to two places."""
    return f"{rounded_probability(probability, 2):.2f}"


class Headline(Struct, frozen=True, kw_only=True):
    """A verdict for display, such as "undecided (ttb?)", in which "ttb?" is the `detail`.

    Attributes:
        verdict: as it is stored, for colours and counts.
        title: the words for it. They name a set of labels, if the data cannot tell those apart.
        probability: that of the verdict or, if it is "undecided", that of the answer in the `detail`.
    """

    verdict: str
    title: str
    probability: float
    detail: str = ""

    def with_probability(self, format_probability: Callable[[float], str] = brief_probability) -> str:
        """Return words such as "tallying (0.97)" or "undecided (tallying? 0.62)"."""
        probability = format_probability(self.probability)
        if self.verdict == UNDECIDED:
            return f"{self.title} ({self.detail} {probability})"
        return f"{self.title} ({probability}) {self.detail}".strip()

    def __str__(self) -> str:
        return f"{self.title} ({self.detail})" if self.detail else self.title


def posterior_headline(posterior: LabelPosterior, same_as: SameAs | None = None, sides: str = "") -> Headline:
    """Return the headline on one question. `sides` is the detail of the verdict "switched"."""
    same_as = same_as or {}
    detail = ""
    if not posterior.decided:
        detail = f"{_leading_answer(posterior, same_as)}?"
    elif posterior.verdict == SWITCHED:
        detail = sides
    return Headline(
        verdict=posterior.verdict,
        title=label_title(posterior.verdict, same_as),
        probability=posterior.probability,
        detail=detail,
    )


def strategy_headline(result: Classification) -> Headline:
    """Return the headline on a person's strategy."""
    sides = describe_sides(result.switch, result.same_as_by_label) if result.switch else ""
    return posterior_headline(result.strategy, result.same_as_by_label, sides)


def choices_only_headline(result: Classification) -> Headline:
    """Return the headline on a person's strategy, as judged by their choices alone."""
    return posterior_headline(result.choices_only, {result.choices_only.best: result.choices_only_same_as})


def latest_trial_headline(result: Classification) -> Headline | None:
    """Return the latest trial's most probable label, however weak the evidence, or None before any trial."""
    if result.now is None:
        return None
    title = _leading_answer(result.now, result.same_as_by_label)
    return Headline(verdict=result.now.best, title=title, probability=result.now.probability)


def _leading_answer(posterior: LabelPosterior, same_as: SameAs) -> str:
    """Return the title of the most probable answer or, where several are tied, of all of them."""
    return " or ".join(label_title(label, same_as) for label in posterior.leaders)


def largest_first(by_label: Mapping[str, float]) -> list[str]:
    """Return the labels by falling value. Values that differ only by rounding go by the alphabet."""
    return sorted(by_label, key=lambda label: (-round(by_label[label], 9), label))


def same_as_note(result: Classification) -> str:
    """Return a sentence on the other labels for which the most probable one stands, or "" if it has none."""
    if not result.same_as:
        return ""
    listed = either([f"“{label}”" for label in result.same_as], len(result.same_as))
    if result.strategy.best == GUESSING.label:
        return f"On these items, {listed} would choose almost at random, and so counts as “{GUESSING.label}”."
    source = "data" if result.strategy.best == NONE_OF_THESE else "items"
    return f"These {source} cannot tell “{result.strategy.best}” from {listed}, so they count as one."


def side_titles(switch: StrategySwitch, same_as: SameAs) -> list[str]:
    """Return the titles of the two sides of a switch. A side that is undecided has a question mark."""
    return [
        label_title(side.best, same_as) + ("?" if side.verdict == UNDECIDED else "") for side in switch.sides
    ]


def describe_sides(switch: StrategySwitch, same_as: SameAs) -> str:
    """Return words such as "from all cues to guessing?"."""
    before, after = side_titles(switch, same_as)
    return f"from {before} to {after}"


def describe_switch_trial(switch: StrategySwitch) -> str:
    """Return words such as "about trial 51 (give or take 6)". The margin is two standard deviations."""
    return f"about trial {switch.trial} (give or take {max(round(2 * switch.trial_sd), 1)})"


def decisive_switch(result: Classification) -> StrategySwitch | None:
    """Return the person's lasting change if it is probable enough to report, or else None.

    One side of it may be too short for the verdict "switched".
    """
    if result.switch and result.switch.probability >= DECISIVE:
        return result.switch
    return None


def signs_of_guessing(result: Classification) -> list[str]:
    """Return the reasons, as sentences, to think that the person is guessing at present."""
    if result.trials < _TRIALS_BEFORE_AN_ALARM:
        return []
    switch = decisive_switch(result)
    before, after = (side.verdict for side in switch.sides) if switch else (UNDECIDED, UNDECIDED)
    signs = []
    if switch and after == GUESSING.label:
        signs.append(f"The choices have looked like guesses since {describe_switch_trial(switch)}.")
    elif _keeps_guessing(result):
        signs.append("The latest choices look like guesses.")
    if before == GUESSING.label:
        return signs  # the flags still count the trials before the switch
    return signs + [result.flags[name] for name in _FLAGS_OF_GUESSING if name in result.flags]


def _keeps_guessing(result: Classification) -> bool:
    """Return whether the latest trial was one of many guesses. Anybody may guess once."""
    if result.strategy.best == GUESSING.label:
        return result.guessing_now > 0.5
    return result.guessing_now >= DECISIVE and result.used.get(GUESSING.label, 0.0) > _GUESSES_FOR_AN_ALARM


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
