"""Models of choices: one strategy, and the mixtures of van Ravenzwaaij, Moore, Lee & Newell (2014)."""

from collections.abc import Iterable, Mapping, Sequence

from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_modeling.inference.likelihood import Observation, Tensor
from cuesearch_modeling.inference.posterior import Parameter
from cuesearch_modeling.models.fit import GridFit, Model, accuracy_parameter, probability_with_errors
from cuesearch_modeling.models.tools import Tool, ever_differ, require_applicable
from cuesearch_shared.strategies.built_in import GUESSING, TAKE_THE_BEST, WEIGHTED_ADDITIVE, WEIGHTED_ORDER
from cuesearch_shared.strategies.strategy import Strategy


class ChoiceModel(Model):
    """An observation holds the probability of the choice that was made, under each tool and by chance."""

    def __init__(self, task: Task, tools: Sequence[Tool]) -> None:
        self.task = task
        self.tools = tuple(tools)
        for tool in tools:
            if isinstance(tool, Strategy):
                require_applicable(task, tool)
        # A column's name, or a strategy's predictions for every item.
        self._sources = [tool if isinstance(tool, str) else task.predictions(tool) for tool in tools]

    def observations(self, trial: Trial) -> Iterable[Observation]:
        if (option := trial.choice_index) is None:
            return ()
        place = self.task.item_index(trial.item)
        made = [(trial.predictions[by] if isinstance(by, str) else by[place])[option] for by in self._sources]
        return ((*made, self.task.chance),)


class SingleStrategy(ChoiceModel):
    def __init__(self, task: Task, strategy: Tool, gamma: float | None = None) -> None:
        super().__init__(task, [strategy])
        guessing = strategy is GUESSING
        self.parameters = (accuracy_parameter(0.5 if guessing else gamma, reported=not guessing),)

    def probability(self, rates: Mapping[str, Tensor], observation: Sequence[Tensor]) -> Tensor:
        return probability_with_errors(rates["gamma"], *observation)


class SearchAndStop(ChoiceModel):
    """On each trial: with probability `phi_a` one reason decides, and otherwise the weighted sum.

    The one reason is sought by validity with probability `phi_w`, and otherwise by a weighted order.
    Search Only is the case `phi_a` = 1. Without validities there is nothing to blend, and only one order.
    """

    def __init__(self, task: Task, gamma: float | None = None, *, search_only: bool = False) -> None:
        weighted = WEIGHTED_ORDER if task.cues.has_validities else TAKE_THE_BEST
        super().__init__(task, [TAKE_THE_BEST, weighted, WEIGHTED_ADDITIVE])
        self.search_only = search_only
        phi_a = Parameter("phi_a", 1.0, 1.0, reported=False) if search_only else Parameter("phi_a")
        self.parameters = (Parameter("phi_w"), phi_a, accuracy_parameter(gamma))
        telling = {"phi_w": self.tools[:2]} | ({} if search_only else {"phi_a": self.tools})
        self.unidentified = frozenset(
            rate for rate, tools in telling.items() if not ever_differ(task, *tools)
        )

    @staticmethod
    def class_shares(rates: Mapping[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        phi_w, phi_a = rates["phi_w"], rates["phi_a"]
        return phi_a * phi_w, phi_a * (1 - phi_w), 1 - phi_a

    def probability(self, rates: Mapping[str, Tensor], observation: Sequence[Tensor]) -> Tensor:
        ttb, weighted, wadd, chance = observation
        agrees = wadd + rates["phi_a"] * (weighted - wadd + rates["phi_w"] * (ttb - weighted))
        return probability_with_errors(rates["gamma"], agrees, chance)

    def degrees(self, observation: Observation) -> Sequence[float]:
        ttb, weighted, wadd, chance = observation
        return ttb != weighted, not ttb == weighted == wadd, not ttb == weighted == wadd == chance


class SearchAndStopFit(GridFit):
    """Adds the shares of Figures 4 and 5: of the trials whose options differ, those in each class."""

    def __init__(self, model: SearchAndStop) -> None:
        super().__init__(model)
        self._search_only, self._blends = model.search_only, model.task.cues.has_validities
        self._telling_trials = 0

    def _observe(self, trial: Trial) -> None:
        super()._observe(trial)
        self._telling_trials += trial.is_informative

    def details(self) -> dict[str, float | str]:
        # Given the latent classes, the uniform priors are conjugate. That ties the expected number of
        # trials in each class to the posterior means, and saves a pass over the trials.
        trials, posterior = self._telling_trials, self.posterior()
        if not trials:
            return {}
        mass = posterior.mass.sum(axis=2)
        phi_w, phi_a = (each.values for each in posterior.grid.axes[:2])
        mean_w, mean_a = float(phi_w @ mass.sum(axis=1)), float(mass.sum(axis=0) @ phi_a)
        mean_both = float(phi_w @ mass @ phi_a)
        if self._search_only:
            one_reason, ttb = float(trials), (trials + 2) * mean_w - 1
        else:
            one_reason, ttb = (trials + 2) * mean_a - 1, (trials + 2) * mean_both + mean_w - 1
        ttb = ttb if self._blends else one_reason
        counts = {"share_ttb": ttb, "share_weighted": one_reason - ttb, "share_wadd": trials - one_reason}
        return {name: count / trials for name, count in counts.items()}
