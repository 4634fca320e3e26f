from contextlib import ExitStack

import pytest

from samevoice import load
from tests.server.serving import serving


@pytest.fixture(scope="session")
def model():
    return load("builtin", precision="exact", jobs=2)


@pytest.fixture(scope="session")
def _mapped_server(model, voices, tmp_path_factory):
    with serving(model, tmp_path_factory.mktemp("server"), collection=voices) as client:
        assert client.settled("/v1/collection")["state"] == "done"
        yield client


@pytest.fixture
def server(_mapped_server):
    """A server with the examples as its collection, and nobody enrolled."""
    for name in _mapped_server.names():
        _mapped_server.service.library.forget(name)
    return _mapped_server


@pytest.fixture
def start(model, tmp_path):
    """Start a server with other options."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(serving(model, tmp_path, **options))
