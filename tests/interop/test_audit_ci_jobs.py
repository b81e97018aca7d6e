"""The jobs of docs/ci.md with the official SDKs, which filter the environment of a stdio server."""

import json

import pytest

from support import PEERS, ROOT
from support.ci_jobs import JOBS, create_runner

CLIENTS = {
    "typescript": f"node {PEERS}/client.mjs 1",
    "python": f"{PEERS}/py/bin/python {ROOT}/tests/interop/sdk_client.py",
}
SERVER_COMMAND = f"exec node {PEERS}/node_modules/@modelcontextprotocol/server-everything/dist/index.js stdio"


@pytest.mark.parametrize("service, client", [("github", "typescript"), ("gitlab", "python")])
def test_ci_job_passes_without_printing_tool_arguments(tmp_path, service, client):
    calls = json.dumps([["echo", {"message": "private-argument"}]])
    run_step = create_runner(tmp_path, f"""{CLIENTS[client]} '{calls}' "$@" > agent.json""", SERVER_COMMAND)
    for command in JOBS[service][0]:
        result = run_step(command)
        assert result.returncode == 0, result.stderr.decode()
        assert b"private-argument" not in result.stdout + result.stderr
    (log_path,) = tmp_path.glob("receipts/*.jsonl")
    assert "Echo: private-argument" in log_path.read_text()
    assert not list((tmp_path / "tmp").glob("tmp.*")), "the temporary key file was not removed"
