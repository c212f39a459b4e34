"""The hierarchy of `model/layout.py` as a PyMC model, and its compilation for nutpie."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import nutpie
import pymc as pm
import pytensor
import pytensor.tensor as pt

from cuesearch_modeling.groups.model.layout import HierarchyLayout, standardized_offsets
from cuesearch_modeling.groups.model.members import GroupMember, free_parameters
from cuesearch_modeling.groups.model.probit import SIGMA_RANGE, value_at_probit
from cuesearch_modeling.inference.likelihood import Tensor

type CompiledModel = Any  # what `nutpie.compile_pymc_model` returns

_compiled_by_formula: dict[str, CompiledModel] = {}


def hierarchical_model(design_cells: Sequence[GroupMember], layout: HierarchyLayout) -> pm.Model:
    """Return the PyMC model of these design cells, each of which is a member with some of their trials.

    Its variables are `coefficients`, shape (parameter, column); `sigmas`, shape (sigma,); and `residuals`,
    shape (parameter, personal column, person). Its `guide` starts as zeros: see `standardized_offsets`.

    Every array enters as `pm.Data`, and none as a constant, so that `compile_model` can exchange them.
    """
    parameters = free_parameters(design_cells)
    n_columns, n_personal_columns, n_people = layout.mean_map.shape
    personal_shape = (len(parameters), n_personal_columns, n_people)
    assignment = layout.sigma_assignment(parameters)
    # Transforms keep every parameter in bounds, and checking again would slow every step.
    with pm.Model(check_bounds=False) as model:
        coefficients = pm.Normal("coefficients", shape=(len(parameters), n_columns))
        sigmas = pm.Uniform("sigmas", *SIGMA_RANGE, shape=len(assignment.is_of_effect))
        is_of_effect = _fixed_shape_data("is_of_effect", assignment.is_of_effect.astype(float))
        pm.Potential("half_normal_for_effects", -(is_of_effect * sigmas**2).sum() / 2)

        residuals = pm.Flat("residuals", shape=personal_shape)
        mean = pt.tensordot(coefficients, _fixed_shape_data("mean_map", layout.mean_map), 1)
        sigma = sigmas[_fixed_shape_data("sigma_indexes", assignment.indexes)][:, :, None]
        guide = _fixed_shape_data("guide", np.zeros((2, *personal_shape)))
        offsets, shrinkage = standardized_offsets(mean, sigma, residuals, guide)
        # The offsets are standard normal, and the shrinkage gives the Jacobian from the residuals to them.
        pm.Potential("people", (pt.log(shrinkage) - offsets**2).sum() / 2)

        personal = mean + sigma * offsets
        person_index = pm.Data("person_index", layout.person_index)
        personal_columns = pm.Data(
            "personal_columns", layout.personal_columns, shape=(n_personal_columns, None)
        )
        z = (personal[:, :, person_index] * personal_columns).sum(axis=1)  # (parameter, design cell)
        values = {
            parameter.name: value_at_probit(parameter, z[index], _normal_cdf)
            for index, parameter in enumerate(parameters)
        }
        pm.Potential("trials", _log_likelihood(design_cells, values, n_design_cells=z.shape[1]))
    return model


def _fixed_shape_data(name: str, array: np.ndarray) -> Tensor:
    """Return data whose shape follows from that of the variables, and so is the same whenever they are."""
    return pm.Data(name, array, shape=array.shape)


def _normal_cdf(z: Tensor) -> Tensor:
    return pt.erfc(z * -(0.5**0.5)) / 2


def _log_likelihood(
    design_cells: Sequence[GroupMember], values: Mapping[str, Tensor], n_design_cells: Tensor
) -> Tensor:
    """Return the log likelihood of all trials: the very function that quadrature integrates.

    `values` has each parameter's value in each design cell. There is one table for each length of row. The
    lengths differ only where versions of a protocol differ in their number of cues.
    """
    rows_by_length = defaultdict(list)
    for index, design_cell in enumerate(design_cells):
        for row in design_cell.table_rows():
            rows_by_length[len(row)].append((index, row))

    def table_log_likelihood(length: int) -> Tensor:
        indexes, rows = zip(*rows_by_length[length], strict=True)
        design_cell_of_row = pm.Data(f"design_cell_of_row_{length}", np.array(indexes))
        table = pm.Data(f"table_{length}", np.array(rows, dtype=float).T)
        # All design cells with rows of this length have the same formula, so any one stands for them.
        return design_cells[indexes[-1]].table_log_likelihood(
            values={name: by_design_cell[design_cell_of_row] for name, by_design_cell in values.items()},
            columns=[table[column] for column in range(length)],
            sum_by_member=lambda by_row: pt.zeros([n_design_cells])[design_cell_of_row].inc(by_row),
        )

    return sum(map(table_log_likelihood, sorted(rows_by_length)))


def compile_model(model: pm.Model) -> CompiledModel:
    """Return the model compiled for nutpie, with its data.

    Compiling takes longer than sampling. So a compiled model is kept in this process, and is given the data
    of any later one with the same formula and as many variables. Between processes, PyTensor's own cache on
    disk saves part of the work.
    """
    formula = pytensor.dprint(model.logp(), print_type=True, file="str")  # the types have the shapes
    if formula not in _compiled_by_formula:
        # With fast maths, code that is compiled afresh rounds otherwise than code from the cache, and so a
        # first fit would have other draws than all later ones.
        with pytensor.config.change_flags(numba__fastmath=False):
            _compiled_by_formula[formula] = nutpie.compile_pymc_model(model)
    compiled = _compiled_by_formula[formula]
    # Compiling drops data that can make no difference, such as the indexes into a single sigma.
    return compiled.with_data(
        **{data.name: model[data.name].get_value() for data in compiled.shared_var_keys}
    )
