"""What is asked of the data, and the terms that it stands for. A formula is parsed and never run."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.tables.table import column_key

type Names = tuple[str, ...]
type Node = Any  # of formulaic's syntax tree: an ASTNode, or a Token

_INTERCEPT: Names = ()
MAX_VARIABLES = 6
_MAX_CHARACTERS = 500
_AS_FACTOR = re.compile(r"(?:C|factor|as\.factor)\(\s*(?:`([^`]+)`|([\w.]+))\s*\)")
_WITH_CODING = re.compile(r"(?:C|factor|ordered|relevel)\((?:\w+\()?(?:`([^`]+)`|([\w.]+))\)?,")
_NO_ARITHMETIC = (
    "A formula does no arithmetic: for a square, a logarithm, a difference or a ratio, add a column that "
    "holds it, as with --participants FILE, and name that column."
)
_HOW = "Join columns with + : * and brackets. C(NAME) is a factor, and an odd name goes in `backticks`."


@dataclass(frozen=True)
class EffectsQuestion:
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
class ParsedFormula:
    """Each term is a tuple of names. `factors` are the names that stood in C(), and `outcome` has those
    before a ~.
    """

    terms: tuple[Names, ...] = ()
    factors: Names = ()
    outcome: Names = ()


class _FormulaError(Exception):
    """What is wrong with a formula, as the rest of a sentence that begins with the formula."""


def parse_formula(text: str) -> ParsedFormula:
    """Return the terms that `text` stands for, in the notation of R.

    That notation lets arithmetic pass for something else: `age^2` is `age`, and `after - before` is `after`.
    Such formulas are refused, with the way to write what was meant.
    """
    try:
        tree, outcome = _parse(text), ()
        if _symbol(tree) == "~":
            *left, tree = tree.args
            outcome = tuple(token.token for side in left for token in _columns_in(side))
        tokens = list(_columns_in(tree))
        if len(set(map(_name, tokens))) > MAX_VARIABLES:
            raise _FormulaError(f"may name at most {MAX_VARIABLES} columns.")
        terms = [term for term in _expand(tree) if term != _INTERCEPT]
    except _FormulaError as error:
        raise CuesearchError(f"The formula {quoted(text)} {error}") from None
    factors = [_name(token) for token in tokens if token.kind.value == "python"]
    in_terms = {name for term in terms for name in term}
    return ParsedFormula(tuple(terms), tuple(name for name in factors if name in in_terms), outcome)


def _parse(text: str) -> Node:
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    if len(text) > _MAX_CHARACTERS:
        raise _FormulaError(f"may have {_MAX_CHARACTERS} characters.")
    outside_names = re.sub(r"`[^`]*`", "x", text)
    if "|" in outside_names:
        raise _FormulaError(
            "needs no part with |. Every person has their own intercept and within-person effects."
        )
    try:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            tree = DefaultFormulaParser(include_intercept=False, feature_flags={"twosided"}).get_ast(text)
    except Exception as error:  # formulaic lets errors of any type escape, as for (a*[b)
        why = str(error).partition("\n")[0] + " " if isinstance(error, FormulaicError) else ""
        advice = _reference_advice("NAME", "LEVEL") if "=" in outside_names else _HOW
        raise _FormulaError(f"cannot be read. {why}{advice}") from None
    if tree is None:
        raise _FormulaError(f"is empty. {_HOW}")
    return tree


def _symbol(node: Node) -> str | None:
    """The node's operator, or None for a token."""
    return str(node.operator.symbol) if hasattr(node, "operator") else None


def _columns_in(node: Node) -> Iterator[Node]:
    """The tokens under a node, other than numbers and quoted text."""
    if _symbol(node):
        for argument in node.args:
            yield from _columns_in(argument)
    elif node.kind.value != "value":
        yield node


def _name(token: Node) -> str:
    """The column that a token names, by itself or in C()."""
    text = str(token.token)
    if token.kind.value == "name":
        return text
    if found := _AS_FACTOR.fullmatch(text):
        return found[1] or found[2]
    if found := _WITH_CODING.match(text):
        level = re.search(r"""['"]([^'"]+)['"]""", text[found.end() :])
        advice = _reference_advice(found[1] or found[2], level[1] if level else "LEVEL")
        raise _FormulaError(f"cannot set how a factor is coded, as {quoted(text)} does. {advice}")
    raise _FormulaError(f"has {quoted(text)}, which is not a column. {_HOW} {_NO_ARITHMETIC}")


def _reference_advice(name: str, level: str) -> str:
    option = f"{name}={level}"
    option = f'"{option}"' if " " in option else option
    return (
        f"Write only the name in the formula, and set the reference level with --between {option} or, if it "
        f"varies within people, --within {option}."
    )


def _expand(node: Node) -> list[Names]:
    """The terms that a node stands for, each once."""
    symbol = _symbol(node)
    if symbol is None:
        return [_INTERCEPT if node.kind.value == "value" and node.token == "1" else (_name(node),)]
    if symbol in ("^", "**"):
        return _power(*node.args)
    if symbol not in ("+", "-", ":", "*"):
        raise _FormulaError(f"cannot be read. {_HOW} {_NO_ARITHMETIC}")
    *first, right = map(_expand, node.args)
    left = first[0] if first else []
    if symbol == "+":
        return _distinct(left + right)
    if symbol == "-":
        return _without(left, right)
    on_the_left = {column_key(name) for term in left for name in term}
    if twice := [name for term in right for name in term if column_key(name) in on_the_left]:
        raise _FormulaError(f"multiplies {quoted(twice[0])} by itself. {_NO_ARITHMETIC}")
    products = _products(left, right)
    return products if symbol == ":" else _distinct(left + right + products)


def _power(base: Node, exponent: Node) -> list[Names]:
    """(a + b + c)^2 is those terms and the interactions of any two."""
    terms = _expand(base)
    columns = {frozenset(map(column_key, term)) for term in terms if term != _INTERCEPT}
    if len(columns) < 2:
        raise _FormulaError(f"has a power of one term, which in a formula is that term. {_NO_ARITHMETIC}")
    if _symbol(exponent) or exponent.token not in ("2", "3"):
        raise _FormulaError("may have only the powers ^2 and ^3, as in (a + b + c)^2.")
    expanded = terms
    for _ in range(int(exponent.token) - 1):
        expanded = _products(expanded, terms)
    return expanded


def _without(terms: list[Names], removed: list[Names]) -> list[Names]:
    if _INTERCEPT in removed:
        raise _FormulaError("cannot drop the intercept. --show levels gives the rate at each level.")
    if absent := [term for term in removed if set(term) not in map(set, terms)]:
        raise _FormulaError(
            f"takes away {quoted(':'.join(absent[0]))}, which is not among the terms before the minus. "
            f"{_NO_ARITHMETIC}"
        )
    return [term for term in terms if set(term) not in map(set, removed)]


def _products(left: list[Names], right: list[Names]) -> list[Names]:
    return _distinct([tuple(dict.fromkeys(one + other)) for one in left for other in right])


def _distinct(terms: list[Names]) -> list[Names]:
    """a:b and b:a are one term."""
    found: dict[frozenset[str], Names] = {}
    for term in terms:
        found.setdefault(frozenset(term), term)
    return list(found.values())


def add_lower_order_terms[T](terms: list[tuple[T, ...]]) -> list[tuple[T, ...]]:
    """An interaction brings its main effects, or the result would depend on how the levels are coded."""
    found: dict[frozenset[T], tuple[T, ...]] = {}
    for term in terms:
        names = tuple(dict.fromkeys(term))
        for size in range(1, len(names) + 1):
            for part in combinations(names, size):
                found.setdefault(frozenset(part), part)
    return sorted(found.values(), key=len)
