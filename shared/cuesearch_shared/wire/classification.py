"""What the models say about one participant after some number of trials.

These structs are sent to the booths, so their field names are part of docs/reference/wire.md.
"""

from typing import NamedTuple

from msgspec import Struct, field

from cuesearch_shared.protocol.labels import DECISIVE, UNDECIDED

_TIE_TOLERANCE = 1e-9  # probabilities that are closer than this differ only by rounding


class LabelPosterior(Struct, frozen=True, kw_only=True):
    """The posterior over the answers to one question, such as which strategy a person used.

    Attributes:
        verdict: `best` if its probability is 0.9 or more, and otherwise "undecided".
        best: The most probable answer, however weak the evidence.
        probability: The probability of `best`.
        probabilities: The probability of every answer. They sum to 1.
    """

    verdict: str
    best: str
    probability: float
    probabilities: dict[str, float]

    @property
    def decided(self) -> bool:
        """Whether the verdict is an answer, and not "undecided"."""
        return self.verdict != UNDECIDED

    @property
    def leaders(self) -> tuple[str, ...]:
        """The most probable answers, in alphabetical order: `best`, and any that are tied with it."""
        return _leaders(self.probabilities)

    @classmethod
    def from_probabilities(cls, probabilities: dict[str, float]) -> "LabelPosterior":
        """Return the posterior that has these probabilities, which sum to 1.

        Neither the order of the answers nor rounding breaks a tie. Tied answers are all `leaders`, and `best`
        holds the first of them in the alphabet. None of them can be the verdict.
        """
        best = _leaders(probabilities)[0]
        verdict = best if probabilities[best] >= DECISIVE else UNDECIDED
        return cls(verdict=verdict, best=best, probability=probabilities[best], probabilities=probabilities)


def _leaders(probabilities: dict[str, float]) -> tuple[str, ...]:
    nearly_highest = max(probabilities.values()) - _TIE_TOLERANCE
    return tuple(sorted([label for label, value in probabilities.items() if value >= nearly_highest]))


class ParameterEstimate(Struct, frozen=True):
    """A posterior mean with its equal-tailed 95% interval."""

    mean: float
    low: float
    high: float


class SwitchSide(NamedTuple):
    """The most probable label on one side of a switch, with its probability given that there was a switch."""

    best: str
    probability: float | None

    @property
    def verdict(self) -> str:
        """`best` if its probability is known to be 0.9 or more, and otherwise "undecided"."""
        return self.best if self.probability is not None and self.probability >= DECISIVE else UNDECIDED


class StrategySwitch(Struct, frozen=True, kw_only=True):
    """Whether the person changed strategy once and, supposing that they did, when and how.

    Attributes:
        probability: The probability of a lasting change, however few trials lie on either side of it. The
            answer "switched" asks for more, so its probability is at most this.
        trial: The first trial after the switch: its posterior mean, rounded.
        trial_sd: The posterior standard deviation of that trial.
        before: The most probable label, or family of labels, before the switch, however weak the evidence.
        after: The same after it.
        before_probability: The probability of `before`, given a switch. Services before 0.3.0 leave it out.
        after_probability: The same for `after`.
    """

    probability: float
    trial: int
    trial_sd: float
    before: str
    after: str
    before_probability: float | None = None
    after_probability: float | None = None

    @property
    def sides(self) -> tuple[SwitchSide, SwitchSide]:
        """The side before the switch and the side after it."""
        return (
            SwitchSide(self.before, self.before_probability),
            SwitchSide(self.after, self.after_probability),
        )


class Surprise(Struct, frozen=True):
    """Minus the natural log of the probability that was given beforehand to what the person did in a trial.

    A part that was not recorded, was not used as evidence, or left no freedom, is None. `time` is from the
    density of the natural log of the seconds, so it can be negative.
    """

    search: float | None = None
    stop: float | None = None
    choice: float | None = None
    time: float | None = None
    confidence: float | None = None


class Classification(Struct, frozen=True, kw_only=True):
    """One participant's classification after some number of trials.

    Attributes:
        trials: The number of main trials that it rests on.
        from_clicks: Whether the data show which cues were opened.
        weights: The name of the cue weights that the strategies were given, such as "validity".
        strategy: The person's strategy, from all the `evidence`. The answers are the labels, "mixture" and
            "switched".
        search: The order in which they opened cues, or None if the data cannot tell. It is "mixed" if no one
            order has two thirds of the trials.
        stopping: Their rule for stopping, or None if the data cannot tell. It can be "mixed" too.
        choice: Their rule for choosing, or None if the data cannot tell.
        choices_only: Their strategy, judged by the choices alone, without clicks, times or confidence.
        estimates: The parameters by name, with None for one that the design does not inform. With clicks, the
            estimates from choices alone are there too, under names that begin `choices_`.
        log_evidence: The natural log of each exact model's marginal likelihood.
        switch: A change of strategy during the session, or None if none can be estimated.
        guessing_log_bayes_factor: The natural log of the Bayes factor for guessing throughout, against
            keeping to any other label or mixing.
        accuracy: The share of choices that were right, or None if no trial has a right answer.
        blind_share: The share of trials with a choice and no discriminating cue or half-open row seen.
        flags: Doubts about the data, as sentences by short name.
        notes: Limits of the design, as sentences.
        now: The strategy in the latest trial.
        used: Each label's expected share of the trials so far.
        surprise: How unexpected the latest trial was.
        words: What a participant may be told of the verdict.
        guessing_now: The probability that the latest choice was a guess.
        same_as: The other labels that this design cannot tell from `strategy.best`, which stands for all.
        choices_only_same_as: The same for `choices_only.best`, by the choices alone.
        evidence: What `strategy` rests on. It is "clicks", which include the choices, or else "choices", with
            "times" and "confidence" if those were used.
        curvature: The exponent of the utility, for someone who went by expected value on most trials.
        same_as_by_label: For each label that stands for others too, those others.
    """

    trials: int
    from_clicks: bool
    weights: str
    strategy: LabelPosterior
    search: LabelPosterior | None
    stopping: LabelPosterior | None
    choice: LabelPosterior | None
    choices_only: LabelPosterior
    estimates: dict[str, ParameterEstimate | None]
    log_evidence: dict[str, float]
    switch: StrategySwitch | None
    guessing_log_bayes_factor: float
    accuracy: float | None
    blind_share: float | None
    flags: dict[str, str]
    notes: tuple[str, ...]
    now: LabelPosterior | None = None
    used: dict[str, float] = field(default_factory=dict)
    surprise: Surprise = field(default_factory=Surprise)
    words: str = ""
    guessing_now: float = 0.0
    same_as: tuple[str, ...] = ()
    choices_only_same_as: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    curvature: ParameterEstimate | None = None
    same_as_by_label: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def goes_beyond_choices(self) -> bool:
        """Whether `strategy` rests on more than the choices, so that `choices_only` can differ from it."""
        return self.from_clicks or len(self.evidence) > 1
