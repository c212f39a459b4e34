"""What every model offers: it takes one participant's trials as they come, and gives a posterior."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from cuesearch_modeling.data.participant import Trial
from cuesearch_modeling.inference.likelihood import Likelihood, Observation, PosteriorUpdater, Tensor
from cuesearch_modeling.inference.posterior import JointPosterior, Parameter, Posterior
from cuesearch_modeling.inference.quadrature import GridPosterior
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.wire.classification import ParameterEstimate


class NotApplicableError(CuesearchError):
    """These data cannot be fitted by this model. Other models still can."""


class Model(Likelihood):
    """A model whose trials are independent given its rates. It is made for one participant's task."""

    unidentified: frozenset[str] = frozenset()  # rates that no trial of this design could inform

    @abstractmethod
    def observations(self, trial: Trial) -> Iterable[Observation]:
        """The numbers that `probability` needs of a trial."""


class Fit[P: Posterior](ABC):
    """The posterior is worked out when it is asked for, once for each state of the data."""

    unidentified: frozenset[str] = frozenset()
    _latest: P | None = None

    def observe(self, *trials: Trial) -> None:
        self._latest = None
        for trial in trials:
            self._observe(trial)

    def posterior(self) -> P:
        if self._latest is None:
            self._latest = self._posterior()
        return self._latest

    def estimates(self) -> dict[str, ParameterEstimate]:
        return self.posterior().estimates()

    def details(self) -> dict[str, float | str]:
        """Results other than parameters, by column name."""
        return {}

    @abstractmethod
    def _observe(self, trial: Trial) -> None: ...

    @abstractmethod
    def _posterior(self) -> P: ...


class ModelFit[P: JointPosterior](Fit[P]):
    def __init__(self, model: Model) -> None:
        self.model = model
        self.unidentified = model.unidentified
        self.updater = PosteriorUpdater(model)

    def _observe(self, trial: Trial) -> None:
        self.updater.add(self.model.observations(trial))


class GridFit(ModelFit[GridPosterior]):
    def _posterior(self) -> GridPosterior:
        return self.updater.grid_posterior()


def accuracy_parameter(gamma: float | None, name: str = "gamma", *, reported: bool = True) -> Parameter:
    """One less half the share of choices that are a uniform draw: uniform from ½ to 1, unless it is fixed."""
    low, high = (0.5, 1.0) if gamma is None else (gamma, gamma)
    return Parameter(name, low, high, reported=reported)


def probability_with_errors(gamma: Tensor, agreement: Tensor, chance: Tensor) -> Tensor:
    """The probability of a choice that the rule makes with probability `agreement`, and a draw `chance`."""
    return (2 * chance - agreement) + 2 * (agreement - chance) * gamma
