"""A researcher's own strategies. They come from a Python file or the Python API, and from nowhere else."""

import gc
import hashlib
import inspect
import re
import runpy
import traceback
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import CellType, MethodType

from cuesearch_shared.errors import CuesearchError, InputError, Problem, quoted
from cuesearch_shared.limits import MAX_USER_STRATEGIES
from cuesearch_shared.strategies.built_in import STRATEGIES, is_user_strategy, verdict_words
from cuesearch_shared.strategies.rules.user_functions import (
    PairFunction,
    choice_rule_from_pair_function,
    describe_failure,
)
from cuesearch_shared.strategies.strategy import Strategy, label_column_name, tidy_name

_MODULE = "strategies"  # the name under which the file is run


@dataclass(frozen=True)
class UserStrategies:
    """`source` names the file and its hash, and is empty for strategies that came from no file."""

    strategies: tuple[Strategy, ...] = ()
    source: str = ""


type StrategySource = (
    UserStrategies
    | str
    | Path
    | Mapping[str, Strategy | PairFunction]
    | Iterable[Strategy | PairFunction]
    | None
)


def load_user_strategies(given: StrategySource) -> UserStrategies:
    """From a file, or from strategies and functions of a pair, which a mapping gives other names."""
    if given is None or isinstance(given, UserStrategies):
        return given or UserStrategies()
    if isinstance(given, str | Path):
        return _load_file(Path(given))
    if not isinstance(given, Mapping):
        return _validate(
            [(each.name if isinstance(each, Strategy) else each.__name__, each) for each in given]
        )
    return _validate(list(given.items()))


def _load_file(path: Path) -> UserStrategies:
    """Each `Strategy` in the file, and each public function that it defines and that none of them uses."""
    if not path.is_file():
        raise CuesearchError(f"There is no file {path}.")
    try:
        digest = hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
        names = runpy.run_path(str(path), run_name=_MODULE)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # the researcher's own code
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        where = f" in line {lines[-1]}" if lines else ""
        cause = describe_failure(error) if isinstance(error, SystemExit) else error
        raise InputError(Problem(path, f"{type(error).__name__}{where}: {cause}")) from error
    found = [each for value in names.values() for each in (value, *_members(value))]
    whole = [each for each in found if isinstance(each, Strategy) and is_user_strategy(each)]
    functions = {name: f for name, f in names.items() if inspect.isfunction(f) and f.__module__ == _MODULE}
    used = _reachable_from([rule for each in whole for rule in (each.search, each.stop, each.choose)], names)
    plain = [(name, f) for name, f in functions.items() if not name.startswith("_") and id(f) not in used]
    if not whole and not plain:
        raise InputError(Problem(path, "there is no Strategy in it, and no function"))
    named = [(each.name, each) for each in dict.fromkeys(whole)]
    return _validate([*named, *plain], f"{path.name} (SHA-256 {digest})")


def _members(value: object) -> list[object]:
    if isinstance(value, dict):
        return list(value.values())
    return list(value) if isinstance(value, list | tuple) else []


def _reachable_from(rules: list[object], names: Mapping[str, object]) -> dict[int, object]:
    """By identity: the rules, and whatever they call, hold or were made by, however indirectly."""
    used, waiting = dict[int, object](), list(rules)
    while waiting:
        if id(thing := waiting.pop()) not in used:
            used[id(thing)] = thing
            waiting += _references(thing, names)
    return used


def _references(thing: object, names: Mapping[str, object]) -> list[object]:
    if inspect.isfunction(thing) and thing.__module__ == _MODULE:
        maker = names.get(thing.__qualname__.partition(".")[0])
        return [thing.__code__, thing.__closure__, thing.__defaults__, thing.__kwdefaults__, maker]
    if inspect.iscode(thing):
        return [*thing.co_consts, *map(names.get, thing.co_names)]
    is_the_files = getattr(thing, "__module__", None) == _MODULE
    if is_the_files or isinstance(thing, partial | CellType | MethodType | staticmethod):
        return gc.get_referents(thing)
    return _members(thing)


def _validate(named: list[tuple[str, Strategy | PairFunction]], source: str = "") -> UserStrategies:
    """A name may be that of a built-in strategy that is no model of `fit`. A taken label is marked."""
    if len(named) > MAX_USER_STRATEGIES:
        raise CuesearchError(f"There are more than {MAX_USER_STRATEGIES} strategies of your own.")
    names = {"", *(name for name, each in STRATEGIES.items() if each.is_model)}
    labels, strategies = set(map(label_column_name, verdict_words())), []
    for typed, given in named:
        name = tidy_name(typed)
        if name in names or re.search("[+:]|-then-", name):
            raise CuesearchError(f"A strategy of your own needs a name of its own, not {quoted(name)}.")
        strategy = (
            given
            if isinstance(given, Strategy)
            else Strategy(name, choose=choice_rule_from_pair_function(name, given))
        )
        label = strategy.label
        while label_column_name(label) in labels:
            label = f"own {label}"
        names.add(name)
        labels.add(label_column_name(label))
        strategies.append(replace(strategy, name=name, label=label))
    return UserStrategies(tuple(strategies), source)
