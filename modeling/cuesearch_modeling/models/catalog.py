"""From a model's name, as a user types it, to the model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cuesearch_modeling.data.participant import Participant, Task
from cuesearch_modeling.models.choices import SearchAndStop, SearchAndStopFit, SingleStrategy
from cuesearch_modeling.models.exemplar import Exemplar
from cuesearch_modeling.models.fit import Fit, GridFit, Model, NotApplicableError
from cuesearch_modeling.models.levels import CriterionFit, GuessFit
from cuesearch_modeling.models.order import FixedOrder, WeightedOrder
from cuesearch_modeling.models.own_order import PersonalSearchOrder, PersonalTakeTheBest
from cuesearch_modeling.models.stopping import StopMixed
from cuesearch_modeling.models.toolbox import ErrorModel, Toolbox, ToolboxFit, ToolMixture
from cuesearch_modeling.models.tools import Tool
from cuesearch_shared.errors import CuesearchError, did_you_mean, quoted
from cuesearch_shared.strategies.built_in import STRATEGIES
from cuesearch_shared.strategies.rules import search
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.strategies.strategy import tidy_name as tidy_name

MAX_TOOLS = 8
CONCENTRATION_RANGE = (0.1, 100.0)


@dataclass(frozen=True)
class ModelOptions:
    """Choices that apply to every model they can.

    `share_prior` is the Dirichlet prior of a toolbox: one number for all tools, or one for each.
    `strategies` are the researcher's own.
    """

    gamma: float | None = None
    errors: ErrorModel = ErrorModel.SHARED
    share_prior: tuple[float, ...] = (1.0,)
    strategies: tuple[Strategy, ...] = ()

    def __post_init__(self) -> None:
        if self.gamma is not None and not 0.5 <= self.gamma < 1:
            raise CuesearchError("gamma must be at least 0.5 and below 1. The 2014 paper uses 0.9999.")
        if self.gamma is not None and self.errors is not ErrorModel.SHARED:
            raise CuesearchError("With gamma fixed, the tools cannot each have an error of their own.")
        low, high = CONCENTRATION_RANGE
        if not self.share_prior or not all(low <= alpha <= high for alpha in self.share_prior):
            raise CuesearchError(f"The prior on the shares takes numbers from {low:g} to {high:g}.")


_MODELS: dict[str, Callable[[Task, float | None], Model | Fit[Any]]] = {
    "search-only": lambda task, gamma: SearchAndStop(task, gamma, search_only=True),
    "search-and-stop": SearchAndStop,
    "ttb-own": PersonalTakeTheBest,
    "order:validity": lambda task, _: FixedOrder(task, search.BY_VALIDITY),
    "order:discrimination": lambda task, _: FixedOrder(task, search.BY_DISCRIMINATION),
    "order:weighted": lambda task, _: WeightedOrder(task),
    "order:screen": lambda task, _: FixedOrder(task, search.BY_SCREEN),
    "order:own": lambda task, _: PersonalSearchOrder(task),
    "order:random": lambda task, _: FixedOrder(task, search.AT_RANDOM),
    "stop:first": lambda task, gamma: StopMixed(task, gamma, phi_a=1.0),
    "stop:all": lambda task, gamma: StopMixed(task, gamma, phi_a=0.0),
    "stop:mixed": StopMixed,
    "stop:threshold": lambda task, gamma: CriterionFit(task, None, gamma),
    "stop:count": lambda task, gamma: CriterionFit(task, range(2, len(task.cues)), gamma),
    "stop:guess": lambda task, _: GuessFit(task),
}
STRATEGY_MODELS = {name: strategy for name, strategy in STRATEGIES.items() if strategy.is_model}
MODEL_NAMES = (*STRATEGY_MODELS, "exemplar", *_MODELS)


def model_family(name: str) -> str:
    """What a model explains: "choices", "order" or "stop". Evidence compares only within a family."""
    return name.partition(":")[0] if name.startswith(("order:", "stop:")) else "choices"


def make_model(name: str, participant: Participant, options: ModelOptions) -> Model | Fit[Any]:
    """A `Model` where trials are independent given a few rates, and otherwise an empty `Fit`.

    Raises `NotApplicableError` where this participant's data cannot be fitted by the model.
    """
    task = participant.task
    if name in _MODELS:
        if model_family(name) != "choices" and not task.has_clicks:
            raise NotApplicableError("the data have no clicks (the column `searched`)")
        return _MODELS[name](task, options.gamma)
    if name == "exemplar":
        return Exemplar(task, participant.history)
    known = available_tools(participant, options)
    names = name.split("+")
    for part in names:
        if part not in known and part in STRATEGIES:
            raise CuesearchError(
                f"{quoted(part)} has no exact model of choices. `cuesearch classify` covers it."
            )
        if part not in known:
            what, others = ("strategy", known) if len(names) > 1 else ("model", [*MODEL_NAMES, *known])
            raise CuesearchError(
                f"There is no {what} {quoted(part)}. {did_you_mean(part, dict.fromkeys(others))}"
            )
    if len(names) == 1:
        return SingleStrategy(task, known[name], options.gamma)
    if len(set(names)) < len(names) or len(names) > MAX_TOOLS:
        raise CuesearchError(f"A toolbox has at most {MAX_TOOLS} tools, each of them once: {quoted(name)}.")
    if len(options.share_prior) not in (1, len(names)):
        raise CuesearchError(f"The prior on the shares of {name} needs one number, or {len(names)}.")
    prior = options.share_prior * (len(names) // len(options.share_prior))
    return Toolbox(
        task, [known[part] for part in names], ToolMixture(names, options.gamma, options.errors, prior)
    )


def start_fit(name: str, participant: Participant, options: ModelOptions) -> Fit[Any]:
    """A fit that has seen no trial yet."""
    model = make_model(name, participant, options)
    if isinstance(model, SearchAndStop):
        return SearchAndStopFit(model)
    if isinstance(model, Toolbox):
        return ToolboxFit(model)
    return GridFit(model) if isinstance(model, Model) else model


def fit_model(name: str, participant: Participant, options: ModelOptions) -> Fit[Any]:
    fit = start_fit(name, participant, options)
    fit.observe(*participant.trials)
    fit.posterior()  # only now may the data turn out to be beyond the model
    return fit


def available_tools(participant: Participant, options: ModelOptions) -> dict[str, Tool]:
    """The built-in strategies, the researcher's own, and the table's columns of predictions."""
    own: list[Tool] = list(options.strategies or participant.task.user_strategies)
    own += [name for trial in participant.history[:1] for name in trial.predictions]
    known: dict[str, Tool] = dict(STRATEGY_MODELS)
    for tool in own:
        typed = tool if isinstance(tool, str) else tool.name
        name = tidy_name(typed)
        if name in known or name in MODEL_NAMES or "+" in name or ":" in name:
            raise CuesearchError(f"A strategy of your own needs a name of its own, not {quoted(typed)}.")
        known[name] = tool
    return known
