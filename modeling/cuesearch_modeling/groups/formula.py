"""What is asked of the data, and the terms that it stands for. A formula is parsed and never run."""

import re
import warnings
from dataclasses import dataclass
from itertools import combinations

from cuesearch_shared.errors import CuesearchError, quoted

MAX_NAMES = 6
_MAX_CHARACTERS = 500
_AS_FACTOR = re.compile(r"(?:C|factor|as\.factor)\(\s*(?:`([^`]+)`|([\w.]+))\s*\)")
_HOW = "Join columns with + : * and brackets. C(NAME) is a factor, and an odd name goes in `backticks`."


@dataclass(frozen=True)
class Question:
    """Factors `within` and `between` people, and `covariates`, each get a main effect. `formula` adds more.

    A factor may be given as NAME=LEVEL, which makes that level the reference.
    """

    within: tuple[str, ...] = ()
    between: tuple[str, ...] = ()
    covariates: tuple[str, ...] = ()
    formula: str = ""

    def __bool__(self) -> bool:
        return bool(self.within or self.between or self.covariates or self.formula)


@dataclass(frozen=True)
class Formula:
    """Each term is a tuple of names. `factors` are the names that stood in C()."""

    terms: tuple[tuple[str, ...], ...] = ()
    factors: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def read_formula(text: str) -> Formula:
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    title, operators = f"The formula {quoted(text)}", re.sub(r"`[^`]*`", "x", text)
    if "|" in operators:
        raise CuesearchError(
            f"{title} needs no part with |. Every person has their own intercept and within-person effects."
        )
    # A power is expanded before its repeats are dropped, so it could take for ever.
    powers = re.findall(r"(?:\^|\*\*)([\s(+]*\w*)", operators)
    if len(text) > _MAX_CHARACTERS or [power.strip() for power in powers] not in ([], ["2"], ["3"]):
        raise CuesearchError(f"{title} may have {_MAX_CHARACTERS} characters, and one power, ^2 or ^3.")
    # Each further name doubles the terms that a product expands to.
    words = {word.strip("`") for word in re.findall(r"`[^`]*`|[\w.]+", _AS_FACTOR.sub(r"`\1\2`", text))}
    if len(words - {"0", "1", *map(str.strip, powers)}) > MAX_NAMES + ("~" in operators):
        raise CuesearchError(f"{title} may name at most {MAX_NAMES} columns.")
    try:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            parsed = DefaultFormulaParser(feature_flags={"twosided"}).get_terms(text)
    except Exception as error:  # formulaic lets errors of any type escape, as for (a*[b)
        why = str(error).partition("\n")[0] + " " if isinstance(error, FormulaicError) else ""
        raise CuesearchError(f"{title} cannot be read. {why}{_HOW}") from None
    left, right = getattr(parsed, "lhs", None), parsed.rhs if hasattr(parsed, "rhs") else parsed.root
    if "1" not in right:
        raise CuesearchError(
            f"{title} cannot drop the intercept. --show levels gives the rate at each level."
        )
    terms, factors = [], []
    for term in [term for term in right if term != "1"]:
        names = []
        for part in term.factors:
            if part.eval_method.value == "lookup":
                names.append(part.expr)
            elif found := _AS_FACTOR.fullmatch(part.expr):
                factors.append(found[1] or found[2])
                names.append(factors[-1])
            else:
                raise CuesearchError(f"{title} has {quoted(part.expr)}, which is not a column. {_HOW}")
        terms.append(tuple(names))
    notes = ("A formula is fitted to every rate of a model, whatever stands before the ~.",) if left else ()
    return Formula(tuple(terms), tuple(factors), notes)


def with_lower_terms[T](terms: list[tuple[T, ...]]) -> list[tuple[T, ...]]:
    """An interaction brings its main effects, or the result would depend on how the levels are coded."""
    found: dict[frozenset[T], tuple[T, ...]] = {}
    for term in terms:
        names = tuple(dict.fromkeys(term))
        for size in range(1, len(names) + 1):
            for part in combinations(names, size):
                found.setdefault(frozenset(part), part)
    return sorted(found.values(), key=len)
