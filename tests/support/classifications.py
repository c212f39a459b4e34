"""Classifications that are built by hand, to test what is shown of them."""

from cuesearch_shared.wire.classification import Classification, LabelPosterior, StrategySwitch

TTB, WADD = "take-the-best", "weighted additive"
SWITCH = StrategySwitch(
    probability=0.999,
    trial=21,
    trial_sd=0.5,
    before=TTB,
    after=WADD,
    before_probability=0.99,
    after_probability=0.9,
)


def classification(masses, **fields):
    """Return a classification from choices after 40 trials, with the answers in these proportions."""
    total = sum(masses.values())
    strategy = LabelPosterior.from_probabilities({answer: mass / total for answer, mass in masses.items()})
    defaults = dict.fromkeys(["search", "stopping", "choice", "switch", "accuracy", "blind_share"]) | {
        "trials": 40,
        "from_clicks": False,
        "evidence": ("choices",),
        "weights": "validity",
        "choices_only": strategy,
        "estimates": {},
        "log_evidence": {},
        "guessing_log_bayes_factor": 0.0,
        "flags": {},
        "notes": (),
        "same_as_by_label": {strategy.best: fields["same_as"]} if "same_as" in fields else {},
    }
    return Classification(strategy=strategy, **defaults | fields)
