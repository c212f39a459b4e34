"""What the models say about one participant after some number of trials.

These structs are sent to the booths, so their field names are part of docs/wire.md.
"""

from msgspec import Struct, field

from cuesearch_shared.protocol.labels import DECISIVE, UNDECIDED

_TIE_TOLERANCE = 1e-9  # probabilities that are closer than this differ only by rounding


class LabelPosterior(Struct, frozen=True, kw_only=True):
    """The posterior over the labels of one question, such as which strategy a person used.

    Attributes:
        verdict: The most probable label if the data are decisive. Otherwise a word such as "undecided".
        best: The most probable label, however weak the evidence.
        probability: The probability of `best`.
        probabilities: The probability of every label.
    """

    verdict: str
    best: str
    probability: float
    probabilities: dict[str, float]

    @property
    def decided(self) -> bool:
        """Whether the verdict is a label, and not "undecided", "none of these" or "switched"."""
        return self.verdict == self.best

    @classmethod
    def from_masses(cls, masses: dict[str, float]) -> "LabelPosterior":
        """Return the posterior that is proportional to these masses.

        Among labels that the data cannot separate, the first is the best, so that rounding never decides.
        """
        total = sum(masses.values())
        probabilities = {label: mass / total for label, mass in masses.items()}
        nearly_highest = max(probabilities.values()) - _TIE_TOLERANCE
        best = next(label for label, probability in probabilities.items() if probability >= nearly_highest)
        verdict = best if probabilities[best] >= DECISIVE else UNDECIDED
        return cls(verdict=verdict, best=best, probability=probabilities[best], probabilities=probabilities)


class ParameterEstimate(Struct, frozen=True):
    """A posterior mean with its equal-tailed 95% interval."""

    mean: float
    low: float
    high: float


class StrategySwitch(Struct, frozen=True, kw_only=True):
    """Whether the person changed strategy once and, supposing that they did, when and how.

    Attributes:
        probability: The probability that they changed.
        trial: The first trial after the switch: its posterior mean, rounded.
        trial_sd: The posterior standard deviation of that trial.
        before: The label before the switch.
        after: The label after it.
    """

    probability: float
    trial: int
    trial_sd: float
    before: str
    after: str


class Surprise(Struct, frozen=True):
    """Minus the natural log of the probability that was given beforehand to what the person did in a trial.

    A part that was not recorded, or that left no freedom, is None.
    """

    search: float | None = None
    stop: float | None = None
    choice: float | None = None


class Classification(Struct, frozen=True, kw_only=True):
    """One participant's classification after some number of trials.

    Attributes:
        trials: The number of main trials that it rests on.
        from_clicks: Whether the data show which cues were opened.
        weights: The name of the cue weights that the strategies were given, such as "validity".
        strategy: The person's strategy. It rests on the clicks if there are any, or else is `choices_only`.
        search: The order in which they opened cues, or None if the data cannot tell.
        stopping: Their rule for stopping, or None if the data cannot tell.
        choice: Their rule for choosing, or None if the data cannot tell.
        choices_only: Their strategy, judged by the choices alone.
        estimates: The parameters by name, with None for one that the design does not inform. With clicks, the
            estimates from choices alone are there too, under names that begin `choices_`.
        log_evidence: The natural log of each exact model's marginal likelihood.
        switch: A change of strategy during the session, or None if none can be estimated.
        guessing_log_bayes_factor: The natural log of the Bayes factor for guessing throughout, against
            keeping to any other label or mixing.
        accuracy: The share of choices that were right, or None if no trial has a right answer.
        blind_share: The share of choices that were made with no discriminating cue or half-open row seen.
        flags: Doubts about the data, as sentences by short name.
        notes: Limits of the design, as sentences.
        now: The strategy in the latest trial.
        used: Each label's expected share of the trials so far.
        surprise: How unexpected the latest trial was.
        words: What a participant may be told of the verdict.
        guessing_now: The probability that the latest choice was a guess, judged by the recent choices and not
            by the search.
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
