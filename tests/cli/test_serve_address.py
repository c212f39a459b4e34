"""Where `serve` listens, given its options and CUESEARCH_SERVICE."""

import pytest

from cuesearch.cli.commands.sessions import serve
from cuesearch_shared.errors import CuesearchError
from support.commands import invoke


@pytest.mark.parametrize(
    ("variable", "options", "listens_at", "is_explained"),
    [
        ("", "", ("127.0.0.1", 5757, 5758), False),
        ("127.0.0.1:6000", "", ("127.0.0.1", 6000, 6001), False),
        (" Localhost:6000 ", "--monitor-port 0", ("127.0.0.1", 6000, 0), False),
        ("127.0.0.1:65535", "", ("127.0.0.1", 65535, 0), False),
        ("127.0.0.1:6000", "--port 0", ("127.0.0.1", 0, 5758), False),
        ("mistyped", "--port 7000", ("127.0.0.1", 7000, 5758), False),
        ("0.0.0.0:6000", "", ("127.0.0.1", 6000, 6001), True),
        ("lab.invalid:6000", "", ("127.0.0.1", 6000, 6001), True),
        ("lab.invalid:6000", "--host 0.0.0.0", ("0.0.0.0", 6000, 6001), False),
    ],
)
def test_the_variable_gives_the_port_and_never_the_host(
    monkeypatch, variable, options, listens_at, is_explained
):
    started = []
    monkeypatch.setattr(serve, "_serve", lambda out, *arguments, **_: started.append(arguments[:3]))
    monkeypatch.setenv("CUESEARCH_SERVICE", variable)
    printed = invoke("serve", *options.split()).stderr
    assert (started, "Only the port" in printed) == ([listens_at], is_explained)


def test_a_mistyped_variable_is_named(monkeypatch):
    monkeypatch.setattr(serve, "_serve", lambda *_, **__: pytest.fail("The service was started."))
    monkeypatch.setenv("CUESEARCH_SERVICE", "6000")
    with pytest.raises(CuesearchError, match=r"CUESEARCH_SERVICE\. '6000' is not a service address"):
        invoke("serve")
