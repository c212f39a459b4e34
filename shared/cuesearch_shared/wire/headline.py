"""A classification in the words that pages and terminals use."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from cuesearch_shared.protocol.labels import DECISIVE, SWITCHED, UNDECIDED
from cuesearch_shared.strategies.built_in import GUESSING, WEIGHTED_ADDITIVE
from cuesearch_shared.wire.classification import Classification, LabelPosterior, StrategySwitch

type SameAs = Mapping[str, Sequence[str]]  # for each label that stands for others too, those others

_MAX_LABELS_IN_BRIEF = 2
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
        probability: that of the verdict or, if it is "undecided", that of the answer in the `detail`.
        caveat: the words that follow a label which stands for others too, such as "which these items cannot
            tell from tallying".
    """

    verdict: str
    probability: float
    detail: str = ""
    caveat: str = ""

    @property
    def short(self) -> str:
        """The verdict with its detail, for a table that has the caveat in a column of its own."""
        return f"{self.verdict} ({self.detail})" if self.detail else self.verdict

    def with_probability(self, format_probability: Callable[[float], str] = brief_probability) -> str:
        """Return words such as "tallying (0.97)" or "undecided (tallying? 0.62)", and then the caveat."""
        probability = format_probability(self.probability)
        if self.verdict == UNDECIDED:
            return self._with_caveat(f"{self.verdict} ({self.detail} {probability})")
        return self._with_caveat(f"{self.verdict} ({probability}) {self.detail}".strip())

    def __str__(self) -> str:
        return self._with_caveat(self.short)

    def _with_caveat(self, words: str) -> str:
        return f"{words}, {self.caveat}" if self.caveat else words


def posterior_headline(posterior: LabelPosterior, same_as: Sequence[str] = (), sides: str = "") -> Headline:
    """Return the headline on one question. `sides` is the detail of the verdict "switched"."""
    detail = ""
    if not posterior.decided:
        detail = f"{leading_answer(posterior)}?"
    elif posterior.verdict == SWITCHED:
        detail = sides
    caveat = f"which these items cannot tell from {labels_in_brief(same_as)}" if same_as else ""
    return Headline(
        verdict=posterior.verdict, probability=posterior.probability, detail=detail, caveat=caveat
    )


def strategy_headline(result: Classification) -> Headline:
    """Return the headline on a person's strategy."""
    sides = describe_sides(result.switch, result.same_as_by_label) if result.switch else ""
    return posterior_headline(result.strategy, result.same_as, sides)


def choices_only_headline(result: Classification) -> Headline:
    """Return the headline on a person's strategy, as judged by their choices alone.

    It is a second opinion, and often undecided, so only a verdict gets a caveat.
    """
    posterior = result.choices_only
    return posterior_headline(posterior, result.choices_only_same_as if posterior.decided else ())


def leading_answer(posterior: LabelPosterior) -> str:
    """Return the most probable answer or, where several are tied, all of them."""
    return " or ".join(posterior.leaders)


def largest_first(by_label: Mapping[str, float]) -> list[str]:
    """Return the labels by falling value. Values that differ only by rounding go by the alphabet."""
    return sorted(by_label, key=lambda label: (-round(by_label[label], 9), label))


def same_as_note(result: Classification) -> str:
    """Return a sentence on the other labels for which the most probable one stands, or "" if it has none."""
    if not result.same_as:
        return ""
    *others, last = (f"“{label}”" for label in result.same_as)
    listed = f"{', '.join(others)} or {last}" if others else last
    if result.strategy.best == GUESSING.label:
        return f"On these items, {listed} would choose almost at random, and so counts as “{GUESSING.label}”."
    return f"These items cannot tell “{result.strategy.best}” from {listed}, so they count as one."


def labels_in_brief(labels: Sequence[str]) -> str:
    """Return a few labels by name, and more by their number. `same_as_note` names them all.

    A label with a comma stands in quotes, so that it does not read as two. Weighted additive is always
    named, since a reader would otherwise conclude that nobody weighed.
    """
    if len(labels) > _MAX_LABELS_IN_BRIEF and WEIGHTED_ADDITIVE.label in labels:
        return f"{WEIGHTED_ADDITIVE.label} or {len(labels) - 1} others"
    if len(labels) > _MAX_LABELS_IN_BRIEF:
        return f"{len(labels)} other strategies"
    return " or ".join(f"“{label}”" if "," in label else label for label in labels)


def same_as_suffix(others: Sequence[str]) -> str:
    """Return what follows a label that stands for `others` too, such as " (same as tallying)", or ""."""
    return f" (same as {labels_in_brief(others)})" if others else ""


def label_title(label: str, same_as: SameAs) -> str:
    """Return a label with those for which it stands: "tallying (same as weighted additive)"."""
    return label + same_as_suffix(same_as.get(label, ()))


def by_title[Value](by_label: Mapping[str, Value], same_as: SameAs) -> dict[str, Value]:
    """Return the same values, each by its `label_title`."""
    return {label_title(label, same_as): value for label, value in by_label.items()}


def side_titles(switch: StrategySwitch, same_as: SameAs) -> list[str]:
    """Return the two sides of a switch, each with the labels for which it stands."""
    return [f"{side}{same_as_suffix(same_as.get(side.best, ()))}" for side in switch.sides]


def latest_trial_title(result: Classification) -> str:
    """Return the most probable label of the latest trial, or all that are tied, as titles."""
    leaders = result.now.leaders if result.now else ()
    return " or ".join(label_title(label, result.same_as_by_label) for label in leaders)


def describe_sides(switch: StrategySwitch, same_as: SameAs) -> str:
    """Return words such as "from all cues to guessing?". A side that is undecided has a question mark."""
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
        signs.append(f"Has been guessing since {describe_switch_trial(switch)}.")
    elif _keeps_guessing(result):
        signs.append("The latest choices do not depend on the cues.")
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
