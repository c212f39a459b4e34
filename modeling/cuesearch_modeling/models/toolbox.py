"""Toolboxes (Scheibehenne, Rieskamp & Wagenmakers, 2013): a tool is drawn anew for each trial."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from itertools import combinations

import numpy as np

from cuesearch_modeling.data.participant import Task
from cuesearch_modeling.inference.likelihood import Likelihood, Observation, PosteriorUpdater, Tensor
from cuesearch_modeling.inference.posterior import JointPosterior, Marginal, Parameter
from cuesearch_modeling.inference.sampling import SampledPosterior, marginal_from_draws
from cuesearch_modeling.models.choices import ChoiceModel
from cuesearch_modeling.models.fit import ModelFit, accuracy_parameter, probability_with_errors
from cuesearch_modeling.models.tools import Tool, ever_differ
from cuesearch_shared.wire.classification import ParameterEstimate


class ErrorModel(StrEnum):
    """Whether tools share one error rate, have one each, or have one each that grows from first to last."""

    SHARED = "shared"
    EACH = "each"
    ORDERED = "ordered"


class ToolMixture(Likelihood):
    """An observation holds each tool's probability, without error, of the response that was made.

    The shares have a Dirichlet prior, by stick-breaking. A grid gives exact intervals only for its own
    axes, so `lead` names the tool whose share and accuracy are axes; every lead is the same model.
    """

    def __init__(
        self,
        names: Sequence[str],
        gamma: float | None = None,
        errors: ErrorModel = ErrorModel.SHARED,
        concentrations: Sequence[float] | None = None,
        first_tool: int = 0,
    ) -> None:
        self.names, self.gamma, self.errors, self.first_tool = tuple(names), gamma, errors, first_tool
        self.concentrations = tuple(concentrations or [1.0] * len(names))
        self._order = [first_tool, *(tool for tool in range(len(names)) if tool != first_tool)]
        alphas = [self.concentrations[tool] for tool in self._order]
        self._sticks = tuple(
            Parameter(
                f"stick_{place}" if place else self.share_name(first_tool),
                prior=(alphas[place], sum(alphas[place + 1 :])),
                reported=not place,
            )
            for place in range(len(names) - 1)
        )
        self.parameters = (*self._sticks, *self._accuracy_rates())

    def with_first_tool(self, lead: int) -> "ToolMixture":
        return ToolMixture(self.names, self.gamma, self.errors, self.concentrations, lead)

    def share_name(self, tool: int) -> str:
        """Of two tools, the first one's share is plain `beta`."""
        return "beta" if tool == 0 and len(self.names) == 2 else f"beta_{self.names[tool]}"

    def _accuracy_rates(self) -> list[Parameter]:
        if self.errors is ErrorModel.SHARED:
            return [accuracy_parameter(self.gamma)]
        rates = [accuracy_parameter(None, f"gamma_{name}") for name in self.names]
        if self.errors is ErrorModel.EACH:
            return rates
        # Uniform on the ordered region: the lead's accuracy is an order statistic, and each other
        # accuracy takes a step from its neighbour's toward the end of the range.
        count = len(self.names)
        return [
            replace(rates[tool], prior=(count - tool, tool + 1))
            if tool == self.first_tool
            else Parameter(
                f"step_{tool}",
                prior=(1, tool + 1 if tool < self.first_tool else count - tool),
                reported=False,
            )
            for tool in range(count)
        ]

    def shares(self, rates: Mapping[str, Tensor]) -> list[Tensor]:
        """Each tool's share of the trials, in the order of `names`."""
        shares, rest = {}, 1.0
        for tool, stick in zip(self._order, self._sticks, strict=False):
            shares[tool], rest = rest * rates[stick.name], rest * (1 - rates[stick.name])
        return [shares.get(tool, rest) for tool in range(len(self.names))]

    def accuracies(self, rates: Mapping[str, Tensor]) -> list[Tensor]:
        """Each tool's accuracy, where they differ."""
        if self.errors is ErrorModel.EACH:
            return [rates[f"gamma_{name}"] for name in self.names]
        gammas = {self.first_tool: rates[f"gamma_{self.names[self.first_tool]}"]}
        for tool in reversed(range(self.first_tool)):
            gammas[tool] = gammas[tool + 1] + (1 - gammas[tool + 1]) * rates[f"step_{tool}"]
        for tool in range(self.first_tool + 1, len(self.names)):
            gammas[tool] = gammas[tool - 1] - (gammas[tool - 1] - 0.5) * rates[f"step_{tool}"]
        return [gammas[tool] for tool in range(len(self.names))]

    def probability(
        self, rates: Mapping[str, Tensor], observation: Sequence[Tensor], chance: Tensor = 0.5
    ) -> Tensor:
        shares = self.shares(rates)
        if self.errors is ErrorModel.SHARED:
            agreement = sum(share * agrees for share, agrees in zip(shares, observation, strict=True))
            return probability_with_errors(rates["gamma"], agreement, chance)
        tools = zip(shares, self.accuracies(rates), observation, strict=True)
        return sum(share * probability_with_errors(gamma, agrees, chance) for share, gamma, agrees in tools)

    def degrees(self, observation: Observation) -> Sequence[float]:
        shares_matter = self.errors is not ErrorModel.SHARED or len(set(observation)) > 1
        return [shares_matter] * len(self._sticks) + [1] * (len(self.parameters) - len(self._sticks))


class Toolbox(ChoiceModel):
    def __init__(self, task: Task, tools: Sequence[Tool], mixture: ToolMixture) -> None:
        super().__init__(task, tools)
        self.mixture = mixture
        self.parameters = mixture.parameters
        # Tools that never differ share out their trials by the prior alone, unless their errors differ.
        rivals = combinations(range(len(tools)), 2 if mixture.errors is ErrorModel.SHARED else len(tools))
        twins = [places for places in rivals if not ever_differ(task, *(tools[place] for place in places))]
        self.unidentified = frozenset(mixture.share_name(place) for places in twins for place in places)

    def probability(self, rates: Mapping[str, Tensor], observation: Sequence[Tensor]) -> Tensor:
        return self.mixture.probability(rates, observation[:-1], observation[-1])

    def degrees(self, observation: Observation) -> Sequence[float]:
        return self.mixture.degrees(observation[:-1])


class ToolboxFit(ModelFit[JointPosterior]):
    def __init__(self, model: Toolbox) -> None:
        super().__init__(model)
        self._toolbox = model

    def _posterior(self) -> JointPosterior:
        return self.updater.posterior()

    def estimates(self) -> dict[str, ParameterEstimate]:
        """Every tool's share and accuracy, and not only the lead's."""
        toolbox, mixture, posterior = self._toolbox, self._toolbox.mixture, self.posterior()
        marginals: dict[str, Marginal] = posterior.marginals()
        if isinstance(posterior, SampledPosterior):
            for tool, share in enumerate(mixture.shares(posterior.particles)):
                marginals[mixture.share_name(tool)] = marginal_from_draws(np.asarray(share))
            if mixture.errors is ErrorModel.ORDERED:
                for name, gamma in zip(mixture.names, mixture.accuracies(posterior.particles), strict=True):
                    marginals[f"gamma_{name}"] = marginal_from_draws(gamma)
        elif len(mixture.names) > 2 or mixture.errors is ErrorModel.ORDERED:
            for lead in range(1, len(mixture.names)):
                led = Toolbox(toolbox.task, toolbox.tools, mixture.with_first_tool(lead))
                again = PosteriorUpdater(led, self.updater.counts.elements())
                marginals = again.posterior().marginals() | marginals
        if len(mixture.names) == 2:
            marginals.pop(mixture.share_name(1), None)
        return {name: marginals[name].estimate() for name in sorted(marginals)}
