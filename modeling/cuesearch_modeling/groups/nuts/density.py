"""The log density that the sampler follows.

Compiling takes far longer than sampling, so the data are arguments, and the compiled function is kept in
this process and on disk. PyMC itself is loaded only when a function has to be made.
"""

import hashlib
import pickle
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from numpy.typing import NDArray

from cuesearch_modeling.groups.model.layout import HierarchyLayout
from cuesearch_modeling.groups.model.members import GroupMember, free_parameters
from cuesearch_modeling.groups.model.probit import SIGMA_RANGE, value_at_probit
from cuesearch_modeling.inference.likelihood import Tensor
from cuesearch_modeling.inference.posterior import Array, Parameter
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.files.folders import write_file

_compiled: dict[str, Any] = {}


class LogDensity:
    """A point is the group's coefficients, the logits of the sigmas, and the people's residuals."""

    def __init__(self, cells: Sequence[GroupMember], layout: HierarchyLayout) -> None:
        self.rates = free_parameters(cells)
        columns, own, people = layout.mean_map.shape
        which_sigma, of_effect = layout.sigma_assignment(self.rates)
        self.data: dict[str, NDArray[Any]] = {
            "guide": np.zeros((2, len(self.rates), own * people)),
            "means": layout.mean_map.reshape(columns, -1),
            "which_sigma": which_sigma.repeat(people, axis=1),
            "of_effect": of_effect,
            "places": np.arange(own)[:, None] * people + layout.person_index,
            "own": layout.personal_columns,
        }
        self._ends = np.cumsum([len(self.rates) * columns, len(of_effect), len(self.rates) * own * people])
        self.size = int(self._ends[-1])
        # Rows differ in length only where versions of a protocol differ in their number of cues.
        batches, examples = defaultdict(list), {}
        for place, cell in enumerate(cells):
            for row in cell.table_rows():
                batches[len(row)].append((place, *row))
                examples[len(row)] = cell
        for length, rows in sorted(batches.items()):
            table = np.array(rows, dtype=float).T
            self.data |= {f"cell_{length}": table[0].astype(np.int64), f"table_{length}": table[1:]}
        self.data = {name: np.ascontiguousarray(values) for name, values in self.data.items()}
        inputs = {
            name: pt.tensor(name, dtype=a.dtype, shape=[None] * a.ndim) for name, a in self.data.items()
        }
        z = pt.tensor("z", dtype="float64", shape=(len(self.rates), None))
        total = sum(
            _log_likelihood(examples[length], length, self.rates, z, inputs) for length in sorted(batches)
        )
        self._function = _function_for(inputs, z, total)

    def guided_by(self, guide: Array) -> Callable[[Array], tuple[float, Array]]:
        function, arguments = self._function, list((self.data | {"guide": guide}).values())

        def density_and_gradient(point: Array) -> tuple[float, Array]:
            density, gradient = function(point, *arguments)
            return float(density), gradient

        return density_and_gradient

    def split(self, points: Array) -> tuple[Array, Array, Array]:
        """Coefficients, sigmas and residuals. The first and last get an axis for the rates."""
        coefficients, logits, residuals = np.split(points, self._ends[:2], axis=-1)
        low, high = SIGMA_RANGE
        shape = (*points.shape[:-1], len(self.rates), -1)
        return (
            coefficients.reshape(shape),
            low + (high - low) / (1 + np.exp(-logits)),
            residuals.reshape(shape),
        )


def _log_likelihood(
    example: GroupMember, length: int, rates: Sequence[Parameter], z: Tensor, data: Mapping[str, Tensor]
) -> Tensor:
    """The very function that quadrature integrates."""
    cell, table = data[f"cell_{length}"], data[f"table_{length}"]
    own = {rate.name: value_at_probit(rate, z[place], _normal_cdf)[cell] for place, rate in enumerate(rates)}
    columns = [table[column] for column in range(length)]
    return example.table_log_likelihood(own, columns, lambda rows: pt.zeros(z.shape[1:])[cell].inc(rows))


def _normal_cdf(z: Tensor) -> Tensor:
    return pt.erfc(z * -(0.5**0.5)) / 2


def _function_for(data: Mapping[str, Tensor], z: Tensor, log_likelihood: Tensor) -> Any:
    sources = [
        Path(__file__).parents[1] / name
        for name in ("nuts/density.py", "model/layout.py", "model/probit.py", "nuts/pymc_model.py")
    ]
    recipe = [
        pytensor.dprint(log_likelihood, print_type=True, file="str"),
        *(source.read_text(encoding="utf-8") for source in sources),
        *map(version, ["pymc", "pytensor", "numba", "numpy"]),
    ]
    name = hashlib.sha256("".join(recipe).encode()).hexdigest()
    if name not in _compiled:
        path = Path(pytensor.config.compiledir, f"cuesearch-{name}.pickle")
        if (kept := _read(path)) is None:
            from cuesearch_modeling.groups.nuts.pymc_model import compile_density

            kept = pickle.dumps(compile_density(data, z, log_likelihood))
            with suppress(OSError, CuesearchError):
                write_file(path, hashlib.sha256(kept).digest() + kept)
        _compiled[name] = pickle.loads(kept).vm.jit_fn
        _compiled[name].targetoptions["nogil"] = True  # so that chains can run side by side
    return _compiled[name]


def _read(path: Path) -> bytes | None:
    """None if the file is missing or damaged."""
    with suppress(OSError):
        content = path.read_bytes()
        if hashlib.sha256(content[32:]).digest() == content[:32]:
            return content[32:]
    return None
