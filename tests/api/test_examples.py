"""Every public name has a docstring that describes its arguments, and an example that gives what it shows."""

import doctest
import inspect
import re
import shlex
import shutil

import pytest

import cuesearch
from cuesearch import analysis
from cuesearch_shared.strategies.rules import rule, user_functions
from support.commands import invoke
from support.processes import free_port

PUBLIC = {name: getattr(cuesearch, name) for name in cuesearch.__all__ if name != "domains"}
PUBLIC |= {
    f"domains.{name}": function
    for name, function in inspect.getmembers(cuesearch.domains, inspect.isfunction)
    if function.__module__ == "cuesearch.domains"
}


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    """A folder with the data that the examples read, made by the commands that `analysis` gives."""
    folder = tmp_path_factory.mktemp("examples")
    for line in re.findall(r"cuesearch (simulate .*)", analysis.__doc__):
        *words, out = shlex.split(line)
        invoke(*words, folder / out, "--service", f"127.0.0.1:{free_port()}")
    return folder


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_gives_what_it_shows(name, simulated, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(simulated, tmp_path / "work"))
    example = doctest.DocTestParser().get_doctest(
        inspect.getdoc(PUBLIC[name]), {"cuesearch": cuesearch}, name, None, None
    )
    result = doctest.DocTestRunner().run(example)
    assert (result.attempted > 0, result.failed) == (True, 0)


@pytest.mark.parametrize("name", [name for name, public in PUBLIC.items() if callable(public)])
def test_every_argument_is_described(name):
    public = PUBLIC[name]
    text = "\n".join(filter(None, [inspect.getdoc(public), inspect.getdoc(public.__init__)]))
    described = {
        word for names in re.findall(r"^ {4}([\w, ]+):", text, re.MULTILINE) for word in names.split(", ")
    }
    arguments = set(inspect.signature(public).parameters)
    assert arguments - described <= ({"reading"} if name == "load" else set())


@pytest.mark.parametrize("module", [rule, user_functions], ids=lambda module: module.__name__)
def test_the_examples_of_rules_give_what_they_show(module):
    result = doctest.testmod(module, extraglobs={"cuesearch": cuesearch})
    assert (result.attempted > 0, result.failed) == (True, 0)
