"""The official conformance suite, against the fixture server directly and through the proxy."""

import json
import re
import sys

import pytest

from support import CAPTURE, FIXTURES, PEERS, run_process
from support.proxy import Store
from support.server_process import run_server

SUITE = PEERS / "node_modules/@modelcontextprotocol/conformance/dist/index.js"
SERVER = [sys.executable, FIXTURES / "servers" / "conformance_server.py"]
# With a stdio hop, the proxy creates the SSE streams itself, and responds with plain JSON where possible.
STREAM_SCENARIOS = ("server-sse-polling", "server-sse-multiple-streams")


def run_suite(url, output_directory):
    """Runs the suite against `url`. Returns each scenario's check statuses, excluding INFO."""
    run_process("node", SUITE, "server", "--url", url, "--suite", "all", "--output-dir", output_directory, timeout=600)
    statuses = {}
    for path in output_directory.glob("*/checks.json"):
        scenario = re.fullmatch(r"server-(.*)-\d{4}-\d\d-\d\dT.*", path.parent.name)[1]
        checks = json.loads(path.read_text())
        statuses[scenario] = {check["id"]: check["status"] for check in checks if check["status"] != "INFO"}
    return statuses


@pytest.fixture(scope="module")
def server():
    with run_server(*SERVER, "--http") as process:
        yield process


@pytest.fixture(scope="module")
def direct_results(server, tmp_path_factory):
    return run_suite(server.url, tmp_path_factory.mktemp("direct"))


def test_fixture_server_passes_conformance_suite(direct_results):
    assert len(direct_results) == 32 and all(direct_results.values())
    assert {status for checks in direct_results.values() for status in checks.values()} == {"SUCCESS"}


@pytest.mark.parametrize("transport", ["http", "stdio", "stdio then http"])
def test_proxy_preserves_conformance_results(server, direct_results, tmp_path, transport):
    store = Store(tmp_path)
    proxy = [CAPTURE, "proxy", *store.options]
    upstream_arguments = {
        "http": ["--url", server.url],
        "stdio": ["--", *SERVER],
        "stdio then http": ["--", *proxy, "--url", server.url],
    }[transport]
    with run_server(*proxy, "--listen", "127.0.0.1:0", "--max-sessions", "64", *upstream_arguments) as listener:
        proxied_results = run_suite(listener.url, tmp_path / "results")
    if transport != "http":
        for scenario in STREAM_SCENARIOS:
            assert proxied_results[scenario].items() <= direct_results[scenario].items()
            proxied_results[scenario] = direct_results[scenario]
    assert proxied_results == direct_results
    hop_count = 2 if transport == "stdio then http" else 1
    assert sorted(store.get_results()) == 12 * hop_count * ["succeeded"] + hop_count * ["tool_error"]
