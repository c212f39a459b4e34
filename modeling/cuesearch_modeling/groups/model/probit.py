"""The probit scale, on which each parameter is normal across people.

A person's parameter is Φ(z), stretched over its range, with z ~ N(mu, sigma²), mu ~ N(0, 1) and
sigma ~ U(0.001, 4).
"""

from collections.abc import Callable

from scipy.special import ndtr

from cuesearch_modeling.inference.likelihood import Tensor
from cuesearch_modeling.inference.posterior import Parameter

SIGMA_RANGE = (0.001, 4.0)

# Parameters keep this far from the ends of their range, where a logarithm or a ratio would be infinite.
_MARGIN = 1e-9


class LogRatio(Parameter):
    """A coordinate of three or more shares. It has no bounds, so its value is z itself."""


def value_at_probit(parameter: Parameter, z: Tensor, normal_cdf: Callable[[Tensor], Tensor] = ndtr) -> Tensor:
    """Return the parameter's value at the quantile Φ(z) of the prior that it has in a fit of one person.

    With mu ~ N(0, 1), the median person then has that very prior. `normal_cdf` is Φ for the type of `z`.
    """
    if isinstance(parameter, LogRatio):
        return z
    alpha, beta = parameter.prior
    assert 1 in parameter.prior, "only these Beta distributions have a quantile function that is arithmetic"
    share_of_range = _MARGIN + (1 - 2 * _MARGIN) * normal_cdf(z)
    if beta != 1:
        share_of_range = 1 - (1 - share_of_range) ** (1 / beta)
    if alpha != 1:
        share_of_range = share_of_range ** (1 / alpha)
    return parameter.low + (parameter.high - parameter.low) * share_of_range
