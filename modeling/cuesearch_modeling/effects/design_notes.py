"""The notes on a design that belong beside its effects, whether on strategies, measures or parameters."""

from collections.abc import Iterator

from cuesearch_modeling.data.trial_gaps import notes_on_unequal_counts
from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_shared.notes import caution


def design_notes(design: EffectsDesign) -> Iterator[str]:
    """Yield notes on what a table leaves unknown."""
    yield from notes_on_unequal_counts(design.shares_missing_by_count)
    for variable in design.variables:
        if design.in_unknown_order((variable,)):
            yield caution(f"{describe_unknown_order(variable.name)} Give the order in a column 'trial'.")


def describe_unknown_order(factor_names: str) -> str:
    """Return the sentences on factors whose levels came in an order that the data do not give."""
    return (
        f"The table has no trial numbers, so the order in which people had the levels of {factor_names} is "
        "not known, nor whether practice differed between them."
    )
