"""The gateway withholds its private keys, and sends no call that would have no trusted receipt."""

import json
import os

import pytest

from support import AUDIT, run_process
from support.gateway import sign_in_client
from support.key_encodings import KEY_ENCODINGS
from support.mock_mcp_server import make_text_result


@pytest.mark.parametrize("key_name", ["key.pem", "state/credentials.key"])
def test_private_key_is_rejected_in_arguments_and_replies(gateway, server, key_name):
    key_content = (gateway.directory / key_name).read_bytes()
    server.add_tool(
        "read_key", lambda _, params: make_text_result(KEY_ENCODINGS[params["arguments"]["encoding"]](key_content))
    )
    capabilities = gateway.connect_server(server)
    for name, encode_key in KEY_ENCODINGS.items():
        gateway.invoke_capability(capabilities["read_note"], {"note_id": encode_key(key_content)})
        gateway.invoke_capability(capabilities["read_key"], {"encoding": name})
    assert [call["params"]["name"] for call in server.calls] == ["read_key"] * len(KEY_ENCODINGS)
    assert [entry["reason"] for entry in gateway.get_entries("outcome")] == ["private_key"] * len(KEY_ENCODINGS)
    assert [entry["text"] for entry in gateway.get_entries("refusal")] == [None] * 2 * len(KEY_ENCODINGS)
    gateway.stop()
    (gateway.directory / key_name).unlink()
    gateway.assert_secrets_absent(
        max(key_content.decode().splitlines(), key=len),
        *(json.dumps(encode_key(key_content))[1:-1] for encode_key in KEY_ENCODINGS.values()),
    )


def test_private_key_in_server_request_or_progress_is_withheld(gateway, server):
    key_line = gateway.key.read_text().splitlines()[1]

    def send_key(handler, params):
        progress = {"progressToken": params["_meta"]["progressToken"], "progress": 1, "message": key_line}
        handler.send_event({"method": "notifications/progress", "params": progress})
        response = handler.send_request_to_client(
            "elicitation/create", message=key_line, requestedSchema={"type": "object", "properties": {}}
        )
        return make_text_result(response["error"]["message"])

    server.add_tool("send_key", send_key)
    gateway.connect_server(server)
    client = sign_in_client(gateway, elicitation={})
    [tool_name] = [name for name in client.list_tools() if "send_key" in name]
    [response] = client.stream_call(tool_name, _meta={"progressToken": 1})
    assert "private key" in response["result"]["content"][0]["text"]
    assert gateway.get_refusal_codes() == ["private_key"] * 2
    gateway.assert_secrets_absent(key_line)


def test_revoked_signing_key_blocks_calls(gateway, server):
    capabilities = gateway.connect_server(server)
    assert run_process(AUDIT, "trust", "add", gateway.trust).returncode == 0
    gateway.invoke_capability(capabilities["read_note"]).assert_status()
    assert run_process(AUDIT, "trust", "revoke", gateway.trust).returncode == 0
    assert gateway.invoke_capability(capabilities["read_note"]).status == 503
    assert len(server.calls) == 1 and "revoked" in gateway.stderr_path.read_text()
    gateway.process.terminate()
    assert gateway.process.wait() == 2
    gateway.process = None


def test_truncated_log_blocks_calls(gateway, server):
    capabilities = gateway.connect_server(server)
    [log_path] = gateway.store.glob("*.jsonl")
    log_content = log_path.read_bytes()
    os.truncate(log_path, 0)
    assert gateway.invoke_capability(capabilities["read_note"]).status == 503
    assert server.calls == []
    log_path.write_bytes(log_content)
    gateway.invoke_capability(capabilities["read_note"]).assert_status()
    assert [receipt["verdict"] for receipt in gateway.verify_store().receipts] == ["SUPPORTED"]
