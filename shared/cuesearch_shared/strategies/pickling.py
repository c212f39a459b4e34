"""Pickling the built-in rules and strategies by name, so that they are the same ones in another process."""

import pkgutil
import sys
from typing import Any, SupportsIndex

_PACKAGE_PREFIX = "cuesearch_shared.strategies."


class PickledByName:
    """A base class for rules, scans and strategies, which keeps a built-in one from being copied.

    Code recognizes a built-in one by comparing it with its constant, as in `rule is NEVER`. So an object
    that is a constant of a module in this package is pickled as the name of that constant, and unpickles as
    the constant itself. Any other, such as a researcher's, is pickled field by field.
    """

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        name = _constant_name(self)
        if name is None:
            return super().__reduce_ex__(protocol)
        return pkgutil.resolve_name, (name,)


def _constant_name(value: object) -> str | None:
    """Return "module:NAME" for a constant of this package that is this very object, or None."""
    for module_name, module in sys.modules.copy().items():
        if module_name.startswith(_PACKAGE_PREFIX):
            for name, constant in vars(module).items():
                if constant is value:
                    return f"{module_name}:{name}"
    return None
