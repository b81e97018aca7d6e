import pytest

from support.proxy import Proxy, Store
from support.raw_http import RawHttpServer


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


@pytest.fixture
def start_proxy(store):
    """Returns a function that starts a Proxy on `store`. Teardown kills every proxy that it started."""
    started = []

    def start_proxy(*options, **kwargs):
        started.append(Proxy(store, *options, **kwargs))
        return started[-1]

    yield start_proxy
    for proxy in started:
        proxy.close()


@pytest.fixture
def proxy(start_proxy):
    """A Proxy with a stdio client and a stdio server."""
    return start_proxy("--name", "stub")


@pytest.fixture
def upstream():
    server = RawHttpServer()
    yield server
    server.close()
