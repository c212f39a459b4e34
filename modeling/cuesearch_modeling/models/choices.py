"""Models of choices: one strategy, and the mixtures of van Ravenzwaaij, Moore, Lee & Newell (2014)."""

from collections.abc import Sequence

from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_modeling.data.retrieval import expected_choices
from cuesearch_modeling.inference.likelihood import Observation, ParameterValues, Tensor
from cuesearch_modeling.inference.posterior import Parameter
from cuesearch_modeling.models.fit import (
    GUESSING_GAMMA,
    GridFit,
    MixtureModel,
    Model,
    accuracy_parameter,
    probability_with_errors,
)
from cuesearch_modeling.models.tools import Tool, ever_differ, require_applicable
from cuesearch_shared.strategies.built_in import GUESSING, TAKE_THE_BEST, WEIGHTED_ADDITIVE, WEIGHTED_ORDER
from cuesearch_shared.strategies.strategy import Strategy


class ChoiceModel(Model):
    """A model that explains choices alone, from the predictions of its tools.

    An observation holds the probability of the choice that was made: under each tool without error, and
    last by chance. A timeout gives no observation. Nor does a forced stop in a session that also has free
    ones, since a tool that needs further cues could not have been used there. Nor does an item whose
    predictions counted validities leave open. From memory, a strategy's prediction is averaged over what the
    person may retrieve.
    """

    def __init__(self, task: Task, tools: Sequence[Tool]) -> None:
        self.task = task
        self.tools = tuple(tools)
        for tool in tools:
            if isinstance(tool, Strategy):
                require_applicable(task, tool)
        # A column's name, or a strategy's predictions for every item.
        self._sources = [tool if isinstance(tool, str) else task.predictions(tool) for tool in tools]

    def observations(self, trial: Trial) -> Sequence[Observation]:
        chosen = trial.choice_index
        if chosen is None or not self.task.can_fit_choice(trial):
            return ()
        item_index = self.task.item_index(trial.item)
        by_tool = []
        for tool, source in zip(self.tools, self._sources, strict=True):
            if isinstance(tool, Strategy) and self.task.needs_retrieval(trial):
                prediction = expected_choices(self.task.open_boards, tool, trial.item, trial.recalled)
            else:
                prediction = trial.predictions[source] if isinstance(source, str) else source[item_index]
            by_tool.append(prediction[chosen])
        return ((*by_tool, self.task.chance),)


class SingleStrategy(ChoiceModel):
    """One strategy on every trial, followed with the accuracy `gamma`."""

    def __init__(self, task: Task, strategy: Tool, gamma: float | None = None) -> None:
        super().__init__(task, [strategy])
        # Guessing has no accuracy to estimate, so there it is fixed and not reported.
        if strategy is GUESSING:
            self.parameters = (accuracy_parameter(GUESSING_GAMMA, reported=False),)
        else:
            self.parameters = (accuracy_parameter(gamma),)

    def probability(self, values: ParameterValues, observation: Sequence[Tensor]) -> Tensor:
        by_strategy, by_chance = observation
        return probability_with_errors(values["gamma"], by_strategy, by_chance)


class SearchAndStop(ChoiceModel, MixtureModel):
    """On each trial, one reason decides with probability `phi_a`, and otherwise the weighted sum.

    The one reason is sought by validity with probability `phi_w`, and otherwise by a weighted order. So
    before errors, a choice has the probability

        phi_a·(phi_w·ttb + (1 − phi_w)·weighted) + (1 − phi_a)·wadd.

    Search Only is the case `phi_a` = 1. Without validities there is nothing to blend, and only one order.
    """

    is_same_for_all_instances = True

    def __init__(self, task: Task, gamma: float | None = None, *, search_only: bool = False) -> None:
        weighted = WEIGHTED_ORDER if task.cues.has_validities else TAKE_THE_BEST
        super().__init__(task, [TAKE_THE_BEST, weighted, WEIGHTED_ADDITIVE])
        self.search_only = search_only
        phi_a = Parameter("phi_a", low=1.0, high=1.0, reported=False) if search_only else Parameter("phi_a")
        self.parameters = (Parameter("phi_w"), phi_a, accuracy_parameter(gamma))
        if not ever_differ(task, TAKE_THE_BEST, weighted):
            self.unidentified |= {"phi_w"}
        if not search_only and not ever_differ(task, *self.tools):
            self.unidentified |= {"phi_a"}

    def class_shares(self, values: ParameterValues) -> tuple[Tensor, Tensor, Tensor]:
        """Return the shares of trials that go by take-the-best, a weighted order and the weighted sum."""
        phi_w, phi_a = values["phi_w"], values["phi_a"]
        return phi_a * phi_w, phi_a * (1 - phi_w), 1 - phi_a

    def class_likelihoods(self, values: ParameterValues, observation: Sequence[Tensor]) -> list[Tensor]:
        *by_class, chance = observation
        return [probability_with_errors(values["gamma"], by_rule, chance) for by_rule in by_class]

    def probability(self, values: ParameterValues, observation: Sequence[Tensor]) -> Tensor:
        ttb, weighted, wadd, chance = observation
        # The mixture of the class's docstring, in Horner's form.
        by_mixture = wadd + values["phi_a"] * (weighted - wadd + values["phi_w"] * (ttb - weighted))
        return probability_with_errors(values["gamma"], by_mixture, chance)

    def degrees(self, observation: Observation) -> Sequence[float]:
        ttb, weighted, wadd, chance = observation
        phi_w_matters = ttb != weighted
        phi_a_matters = phi_w_matters or weighted != wadd
        gamma_matters = phi_a_matters or wadd != chance
        return phi_w_matters, phi_a_matters, gamma_matters


class SearchAndStopFit(GridFit):
    """A fit of Search and Stop whose `details` are the shares in the paper's Figures 4 and 5."""

    def __init__(self, model: SearchAndStop) -> None:
        super().__init__(model)
        self._search_only = model.search_only
        self._has_weighted_order = model.task.cues.has_validities
        self._task = model.task
        self._n_informative = 0

    def _add_trials(self, trials: Sequence[Trial]) -> None:
        super()._add_trials(trials)
        self._n_informative += sum(
            trial.is_informative and self._task.can_fit_choice(trial) for trial in trials
        )

    def details(self) -> dict[str, float | str]:
        """Return each latent class's expected share of the trials whose options differ.

        Given the latent classes, the uniform priors are conjugate: if k of n trials go by one reason, the
        mean of `phi_a` is (k + 1)/(n + 2), and likewise for `phi_w` among those k. That ties the expected
        number of trials in each class to the posterior means, and saves a pass over the trials.
        """
        n_trials, posterior = self._n_informative, self.posterior()
        if not n_trials:
            return {}
        mass = posterior.mass.sum(axis=2)  # with gamma summed out, shape (phi_w, phi_a)
        phi_w, phi_a = (axis.values for axis in posterior.grid.axes[:2])
        mean_phi_w = float(phi_w @ mass.sum(axis=1))
        if self._search_only:
            n_one_reason = float(n_trials)
            n_ttb = (n_trials + 2) * mean_phi_w - 1
        else:
            mean_phi_a = float(mass.sum(axis=0) @ phi_a)
            mean_product = float(phi_w @ mass @ phi_a)
            n_one_reason = (n_trials + 2) * mean_phi_a - 1
            n_ttb = (n_trials + 2) * mean_product + mean_phi_w - 1
        if not self._has_weighted_order:
            n_ttb = n_one_reason
        return {
            "share_ttb": n_ttb / n_trials,
            "share_weighted": (n_one_reason - n_ttb) / n_trials,
            "share_wadd": (n_trials - n_one_reason) / n_trials,
        }
