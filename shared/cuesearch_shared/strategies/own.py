"""A researcher's own strategies. They come from a Python file or the Python API, and from nowhere else."""

import hashlib
import inspect
import re
import runpy
import traceback
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from cuesearch_shared.errors import CuesearchError, InputError, Problem, quoted
from cuesearch_shared.limits import MAX_OWN_STRATEGIES
from cuesearch_shared.strategies.built_in import STRATEGIES, verdict_words
from cuesearch_shared.strategies.functions import PairFunction, as_choice_of_pair
from cuesearch_shared.strategies.strategy import Strategy, column_of, tidy_name


@dataclass(frozen=True)
class Own:
    """`source` names the file and its hash, and is empty for strategies that came from no file."""

    strategies: tuple[Strategy, ...] = ()
    source: str = ""


type Given = (
    Own | str | Path | Mapping[str, Strategy | PairFunction] | Iterable[Strategy | PairFunction] | None
)


def own_strategies(given: Given) -> Own:
    """From a file, or from strategies and functions of a pair, which a mapping gives other names."""
    if given is None or isinstance(given, Own):
        return given or Own()
    if isinstance(given, str | Path):
        return _read(Path(given))
    if not isinstance(given, Mapping):
        return _checked(
            [(each.name if isinstance(each, Strategy) else each.__name__, each) for each in given]
        )
    return _checked(list(given.items()))


def _read(path: Path) -> Own:
    """Each `Strategy` in the file, and each public function that it defines and that none of them uses."""
    if not path.is_file():
        raise CuesearchError(f"There is no file {path}.")
    try:
        digest = hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
        names = runpy.run_path(str(path), run_name="strategies")
    except (Exception, SystemExit) as error:  # the researcher's own code
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        where = f" in line {lines[-1]}" if lines else ""
        raise InputError(Problem(path, f"{type(error).__name__}{where}: {error}")) from error
    found = [
        each for value in names.values() for each in (value if isinstance(value, list | tuple) else [value])
    ]
    whole = [each for each in found if isinstance(each, Strategy) and each not in STRATEGIES.values()]
    functions = {
        name: f for name, f in names.items() if inspect.isfunction(f) and f.__module__ == "strategies"
    }
    used = _used_by([rule for each in whole for rule in (each.search, each.stop, each.choose)], functions)
    plain = [(name, f) for name, f in functions.items() if not name.startswith("_") and f not in used]
    if not whole and not plain:
        raise InputError(Problem(path, "there is no Strategy in it, and no function"))
    named = [(each.name, each) for each in dict.fromkeys(whole)]
    return _checked([*named, *plain], f"{path.name} (SHA-256 {digest})")


def _used_by(rules: list[object], functions: Mapping[str, object]) -> list[object]:
    """The rules, and the file's functions that they call or were made by, however indirectly."""
    used = [getattr(rule, "func", rule) for rule in rules]
    for function in filter(inspect.isfunction, used):
        codes, names = [function.__code__], [function.__qualname__.partition(".")[0]]
        for code in codes:
            codes += filter(inspect.iscode, code.co_consts)
            names += code.co_names
        used += [functions[name] for name in names if name in functions and functions[name] not in used]
    return used


def _checked(named: list[tuple[str, Strategy | PairFunction]], source: str = "") -> Own:
    """A name may be that of a built-in strategy that is no model of `fit`. A taken label is marked."""
    if len(named) > MAX_OWN_STRATEGIES:
        raise CuesearchError(f"There are more than {MAX_OWN_STRATEGIES} strategies of your own.")
    names = {"", *(name for name, each in STRATEGIES.items() if each.is_model)}
    labels, strategies = set(map(column_of, verdict_words())), []
    for typed, given in named:
        name = tidy_name(typed)
        if name in names or re.search("[+:]|-then-", name):
            raise CuesearchError(f"A strategy of your own needs a name of its own, not {quoted(name)}.")
        strategy = (
            given if isinstance(given, Strategy) else Strategy(name, choose=as_choice_of_pair(name, given))
        )
        label = strategy.label
        while column_of(label) in labels:
            label = f"own {label}"
        names.add(name)
        labels.add(column_of(label))
        strategies.append(replace(strategy, name=name, label=label))
    return Own(tuple(strategies), source)
