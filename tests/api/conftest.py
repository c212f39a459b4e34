import pytest

from support.processes import free_port


@pytest.fixture(autouse=True)
def nowhere(monkeypatch):
    """An address at which nothing listens. A client that names no service has this, and does not wait."""
    address = f"127.0.0.1:{free_port()}"
    monkeypatch.setenv("CUESEARCH_SERVICE", address)
    monkeypatch.setattr("cuesearch_experiment.network.link._ABSENT_SECONDS", 0.0)
    return address
