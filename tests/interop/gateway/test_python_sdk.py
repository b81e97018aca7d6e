"""Runs the REST API test cases with the official Python SDK as the server."""

import http.client
import itertools
import json
from contextlib import closing
from pathlib import Path

import pytest

from support import PEERS
from support.gateway_cases import *  # noqa: F403
from support.mock_mcp_server import DEFAULT_SETTINGS, RequestRecorder
from support.server_process import run_server

SERVER_NUMBERS = itertools.count()  # a random path segment would be masked as a secret


class SdkServer(RequestRecorder):
    def __init__(self, port, **settings):
        self.port, self.name = port, f"server-{next(SERVER_NUMBERS)}"
        self.url = f"http://127.0.0.1:{port}/{self.name}/mcp"
        self.update_settings(**(DEFAULT_SETTINGS | settings))

    def update_settings(self, **settings):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("POST", f"/{self.name}/control", json.dumps(settings))
            return json.load(connection.getresponse())

    received = property(update_settings)


@pytest.fixture(scope="module")
def sdk_process():
    with run_server(PEERS / "py" / "bin" / "python", Path(__file__).with_name("sdk_servers.py")) as process:
        yield process


@pytest.fixture
def servers(sdk_process):
    return lambda **settings: SdkServer(sdk_process.port, **settings)
