"""A person's shares of take-the-best, weighted order and weighted sum, as far as the design tells them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.models.fit import NotApplicableError
from cuesearch_modeling.results.trial_classes import class_probabilities, class_shares, default_mixture_name
from cuesearch_shared.strategies import built_in
from cuesearch_shared.wire.classification import Classification

_ONE_REASON_MODELS = ("search-only", "stop:first")
_MODELLED_ORDERS = ("validity", "discrimination", "weighted")  # those that the mixture can describe
_NO_RULE_CAVEAT = "For someone who guesses, has no stopping rule or goes by cutoffs, the shares mean little."
_STRATEGIES_OUTSIDE_MIXTURE = (
    built_in.GUESSING,
    built_in.NO_STOPPING_RULE,
    built_in.ELIMINATION,
    built_in.SATISFICING,
    built_in.GOOD_ENOUGH,
)
_OTHER_ORDER_CAVEAT = (
    "For someone who searches in an order that these shares do not include, such as one of their own, they "
    "show only how often one reason decided."
)


@dataclass(frozen=True)
class MixtureShares:
    """`caveats` say how to read `by_label`, or why it is empty."""

    by_label: Mapping[str, float] = field(default_factory=dict)
    caveats: tuple[str, ...] = ()


def identifiable_shares(
    person: Participant, result: Classification, model: str | None = None, gamma: float | None = None
) -> MixtureShares:
    """A share that only repeats its prior is never drawn. `result` says which rates the design informs."""
    model = model or default_mixture_name(person.task)
    try:
        class_probabilities(person.after_trials(1), model, gamma)
    except NotApplicableError as reason:
        return MixtureShares(caveats=(f"The model does not apply: {reason}.",))
    prefix = "choices_" if result.from_clicks and not model.startswith("stop:") else ""
    tells_order, tells_stop = (result.estimates.get(prefix + rate) is not None for rate in ("phi_w", "phi_a"))
    one_reason = model in _ONE_REASON_MODELS
    same_order = "This design cannot tell take-the-best from a weighted order"
    if one_reason and not tells_order:
        return MixtureShares(caveats=(f"{same_order}.",))
    if not one_reason and not tells_stop:
        return MixtureShares(caveats=("This design cannot tell one reason from the weighted sum.",))
    shares = class_shares(person, model, gamma)
    if not shares:
        return MixtureShares(caveats=("There is no choice between options that a cue tells apart.",))
    ttb, weighted = shares["share_ttb"], shares["share_weighted"]
    wadd = {} if one_reason else {built_in.WEIGHTED_ADDITIVE.label: shares["share_wadd"]}
    other_order = model.startswith("stop:") and result.search and result.search.best not in _MODELLED_ORDERS
    no_rule = result.strategy.best in [each.label for each in _STRATEGIES_OUTSIDE_MIXTURE]
    caveats = (_NO_RULE_CAVEAT,) if no_rule else (_OTHER_ORDER_CAVEAT,) if other_order else ()
    if tells_order:
        return MixtureShares(
            {built_in.TAKE_THE_BEST.label: ttb, built_in.WEIGHTED_ORDER.label: weighted, **wadd}, caveats
        )
    merged = f"{same_order}, so the two are one share."
    return MixtureShares({built_in.TAKE_THE_BEST.label: ttb + weighted, **wadd}, (merged, *caveats))
