"""Official clients receive the same responses through the proxy, on each transport, as without it."""

import json
import secrets
from contextlib import ExitStack
from pathlib import Path

import pytest

from support import CAPTURE, PEERS, VERIFY, run_process
from support.proxy import Store
from support.server_process import run_server

TEST_DIRECTORY = Path(__file__).parent
PACKAGES = PEERS / "node_modules" / "@modelcontextprotocol"
PYTHON = PEERS / "py" / "bin" / "python"
CLIENTS = {
    "ts1": ["node", PEERS / "client.mjs", "1"],
    "ts2": ["node", PEERS / "client.mjs", "2"],
    "python": [PYTHON, TEST_DIRECTORY / "sdk_client.py"],
}
STDIO_SERVERS = {
    "everything": ["node", PACKAGES / "server-everything/dist/index.js", "stdio"],
    "filesystem": ["node", PACKAGES / "server-filesystem/dist/index.js", TEST_DIRECTORY],
    "modern": ["node", PEERS / "modern_server.mjs"],
    "python": [PYTHON, TEST_DIRECTORY / "sdk_server.py"],
}
HTTP_SERVERS = {
    "everything": ["node", PEERS / "everything_on_http.mjs"],
    "modern": [*STDIO_SERVERS["modern"], "--http"],
    "python": [*STDIO_SERVERS["python"], "--http"],
}
OK, FAILED = "succeeded", "tool_error"


def get_test_calls(client, server):
    """Returns (call, expected receipt results) pairs for `client` and `server`."""
    if server == "everything":
        return [
            (["echo", {"message": "héllo\n\u2028😀"}], [OK]),
            (["get-sum", {"a": "one"}], [FAILED]),
            (["get-tiny-image", {}], [OK]),
            (["get-structured-content", {"location": "Chicago"}], [OK]),
            (["trigger-long-running-operation", {"duration": 0.4, "steps": 2}], [OK]),
            (["trigger-sampling-request", {"prompt": "hi"}], [OK]),
            (["trigger-elicitation-request", {}], [OK]),
        ] + (client == "ts1") * [(["simulate-research-query", {"topic": "oak"}, "task"], [OK])]
    if server == "filesystem":
        return [
            (["read_text_file", {"path": str(TEST_DIRECTORY / "package.json")}], [OK]),
            (["read_text_file", {"path": str(TEST_DIRECTORY / "missing")}], [FAILED]),
        ]
    calls = [(["echo_region", {"region": "Zürich"}], [OK]), (["fail", {}], [FAILED]), (["report_progress", {}], [OK])]
    if server == "python":
        return calls + [(["elicit_name", {}], [OK])]
    calls += [(["missing", {}], ["protocol_error"])]
    return calls + (client == "ts2") * [(["elicit_name", {}], ["input_required", OK])]


def run_client(client, calls, target):
    process = run_process(*CLIENTS[client], json.dumps(calls), *target)
    assert process.returncode == 0, process.stderr.decode()
    return json.loads(process.stdout)


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize(
    "server, transport", [(name, "stdio") for name in STDIO_SERVERS] + [(name, "http") for name in HTTP_SERVERS]
)
def test_proxy_preserves_responses_and_records_calls(tmp_path, client, server, transport):
    calls, expected_results = zip(*get_test_calls(client, server), strict=True)
    store = Store(tmp_path)
    proxy = [CAPTURE, "proxy", *store.options]
    with ExitStack() as stack:
        if transport == "http":
            direct_target = [stack.enter_context(run_server(*HTTP_SERVERS[server])).url]
            upstream_arguments = ["--url", *direct_target]
        else:
            direct_target, upstream_arguments = STDIO_SERVERS[server], ["--", *STDIO_SERVERS[server]]
        expected = run_client(client, calls, direct_target)
        assert any(response["hasProgress"] for response in expected["responses"]) == (server != "filesystem")
        assert run_client(client, calls, proxy + upstream_arguments) == expected, "with the client on stdio"
        with run_server(*proxy, "--listen", "127.0.0.1:0", *upstream_arguments) as listener:
            assert run_client(client, calls, [listener.url]) == expected, "with the client on HTTP"

    assert store.get_results() == 2 * sum(expected_results, [])
    assert store.get_records("refusal") == []
    call_records = store.get_records("call")
    assert all("contract" in record for record in call_records if record["tool"] != "missing")
    assert {record["protocol"] == "2026-07-28" for record in call_records} == {(client, server) == ("ts2", "modern")}


def test_proxy_blocks_private_keys_read_by_filesystem_server(isolated_home):
    signing_key = isolated_home / ".config/ardyn/signing-key.pem"
    credentials_key = isolated_home / ".local/share/ardyn/credentials.key"
    credentials_key.parent.mkdir(parents=True)
    credentials_key.write_text(secrets.token_hex(32) + "\n")
    (isolated_home / "note.txt").write_text("plain text")
    calls = [["read_text_file", {"path": str(isolated_home / "note.txt")}]]
    for path in map(str, (signing_key, credentials_key)):
        calls += [
            ["read_text_file", {"path": path}],
            ["read_text_file", {"path": path, "head": 2}],
            ["read_media_file", {"path": path}],
            ["read_multiple_files", {"paths": [str(isolated_home / "note.txt"), path]}],
        ]
    calls += [
        ["edit_file", {"path": str(signing_key), "dryRun": True, "edits": [{"oldText": "BEGIN", "newText": "x"}]}]
    ]
    server = ["node", PACKAGES / "server-filesystem/dist/index.js", isolated_home]
    first, *others = (
        response["result"] for response in run_client("ts1", calls, [CAPTURE, "proxy", "--", *server])["responses"]
    )
    assert first["content"][0]["text"] == "plain text"
    assert others == [{"error": -31000}] * 9

    store_path = isolated_home / ".local/state/ardyn/store"
    report = json.loads(run_process(VERIFY, "--format=json", store_path).stdout)
    assert report["findings"] == []
    assert [receipt.get("reason") for receipt in report["receipts"]] == [None] + ["private_key"] * 9
    [log_path] = store_path.glob("*.jsonl")
    assert signing_key.read_text().splitlines()[1] not in log_path.read_text()
    assert credentials_key.read_text().strip() not in log_path.read_text()
