"""What the models say about one participant after some number of trials."""

from msgspec import Struct, field

UNDECIDED = "undecided"
NONE_OF_THESE = "none of these"
SWITCHED = "switched"
MIXTURE = "mixture"
CANNOT_TELL = "cannot tell"

# A label is the verdict only from this probability on.
DECISIVE = 0.9


class LabelPosterior(Struct, frozen=True, kw_only=True):
    """The answer to one question: the most probable label always, and a `verdict` that may decline it."""

    verdict: str
    best: str
    probability: float
    probabilities: dict[str, float]

    @property
    def decided(self) -> bool:
        """False where the verdict is "undecided", "none of these" or "switched"."""
        return self.verdict == self.best

    @classmethod
    def from_masses(cls, masses: dict[str, float]) -> "LabelPosterior":
        total = sum(masses.values())
        probabilities = {label: mass / total for label, mass in masses.items()}
        # Of labels that the data cannot separate, always the first.
        nearly_most = max(probabilities.values()) - 1e-9
        best = next(label for label, probability in probabilities.items() if probability >= nearly_most)
        verdict = best if probabilities[best] >= DECISIVE else UNDECIDED
        return cls(verdict=verdict, best=best, probability=probabilities[best], probabilities=probabilities)


class ParameterEstimate(Struct, frozen=True):
    """A posterior mean with its equal-tailed 95% interval."""

    mean: float
    low: float
    high: float


class StrategySwitch(Struct, frozen=True, kw_only=True):
    """Whether the person changed strategy once and, supposing they did, when and how.

    `trial` is the first trial after the switch (its posterior mean, rounded), give or take `trial_sd`.
    """

    probability: float
    trial: int
    trial_sd: float
    before: str
    after: str


class Surprise(Struct, frozen=True):
    """Minus the natural log of the probability that was given beforehand to what the person did.

    A part that was not recorded, or that left no freedom, is None.
    """

    search: float | None = None
    stop: float | None = None
    choice: float | None = None


class Classification(Struct, frozen=True, kw_only=True):
    """`strategy` rests on the clicks where there are any, and otherwise is `choices_only`.

    `search`, `stopping` and `choice` are None where the data cannot answer them, and so is an estimate
    that the design does not inform. With clicks, the estimates from choices alone are there too, under
    names that begin `choices_`. `flags` are doubts about the data, by short name; `notes` are limits of
    the design. `now` and `surprise` are of the latest trial, `used` is each label's expected share of the
    trials so far, and `words` is what a participant may be told of the verdict. `guessing_now` is the
    probability that the latest choice was a guess, judged by the recent choices and not by the search.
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
