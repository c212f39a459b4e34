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
from cuesearch_shared.limits import MAX_OWN_STRATEGIES
from cuesearch_shared.strategies.built_in import STRATEGIES, is_own, verdict_words
from cuesearch_shared.strategies.rules.user_functions import PairFunction, as_choice_of_pair, failure_words
from cuesearch_shared.strategies.strategy import Strategy, column_of, tidy_name

_MODULE = "strategies"  # the name under which the file is run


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
        names = runpy.run_path(str(path), run_name=_MODULE)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # the researcher's own code
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        where = f" in line {lines[-1]}" if lines else ""
        cause = failure_words(error) if isinstance(error, SystemExit) else error
        raise InputError(Problem(path, f"{type(error).__name__}{where}: {cause}")) from error
    found = [each for value in names.values() for each in (value, *_members(value))]
    whole = [each for each in found if isinstance(each, Strategy) and is_own(each)]
    functions = {name: f for name, f in names.items() if inspect.isfunction(f) and f.__module__ == _MODULE}
    used = _used_by([rule for each in whole for rule in (each.search, each.stop, each.choose)], names)
    plain = [(name, f) for name, f in functions.items() if not name.startswith("_") and id(f) not in used]
    if not whole and not plain:
        raise InputError(Problem(path, "there is no Strategy in it, and no function"))
    named = [(each.name, each) for each in dict.fromkeys(whole)]
    return _checked([*named, *plain], f"{path.name} (SHA-256 {digest})")


def _members(value: object) -> list[object]:
    if isinstance(value, dict):
        return list(value.values())
    return list(value) if isinstance(value, list | tuple) else []


def _used_by(rules: list[object], names: Mapping[str, object]) -> dict[int, object]:
    """By identity: the rules, and whatever they call, hold or were made by, however indirectly."""
    used, waiting = dict[int, object](), list(rules)
    while waiting:
        if id(thing := waiting.pop()) not in used:
            used[id(thing)] = thing
            waiting += _parts(thing, names)
    return used


def _parts(thing: object, names: Mapping[str, object]) -> list[object]:
    if inspect.isfunction(thing) and thing.__module__ == _MODULE:
        maker = names.get(thing.__qualname__.partition(".")[0])
        return [thing.__code__, thing.__closure__, thing.__defaults__, thing.__kwdefaults__, maker]
    if inspect.iscode(thing):
        return [*thing.co_consts, *map(names.get, thing.co_names)]
    is_the_files = getattr(thing, "__module__", None) == _MODULE
    if is_the_files or isinstance(thing, partial | CellType | MethodType | staticmethod):
        return gc.get_referents(thing)
    return _members(thing)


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
