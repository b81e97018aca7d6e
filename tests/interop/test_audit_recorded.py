"""ardyn-audit on a log that the proxy recorded between an official client and a real server."""

import json

from support import AUDIT, CAPTURE, PEERS, VERIFY, run_process

SERVER = ["node", PEERS / "node_modules/@modelcontextprotocol/server-everything/dist/index.js", "stdio"]
CALLS = [
    ["echo", {"message": "public text"}],
    ["trigger-sampling-request", {"prompt": "confidential"}],
    ["simulate-research-query", {"topic": "confidential"}, "task"],
    ["echo", {"message": "a", "password": "hunter2hunter2"}],
]


def test_audit_commands_accept_recorded_session(tmp_path):
    def run_audit(*arguments, status=0):
        process = run_process(AUDIT, *arguments, cwd=tmp_path)
        assert process.returncode == status, process.stdout + process.stderr
        return process.stdout.decode()

    proxy = [CAPTURE, "proxy", "--store", tmp_path / "store", "--name", "everything", "--", *SERVER]
    assert run_process("node", PEERS / "client.mjs", "1", json.dumps(CALLS), *proxy).returncode == 0
    (log,) = (tmp_path / "store").glob("*.jsonl")

    events = [row["event"] for row in json.loads(run_audit("timeline", "--format", "json", "store"))["events"]]
    assert events.count("call") == len(CALLS) and "sampling" in events
    first_receipt_id = json.loads(run_audit("list", "--format", "json", "store"))["receipts"][0]["id"]
    assert '"inputSchema"' in run_audit("show", first_receipt_id, "store")
    assert (
        run_process(
            "sh", input=run_audit("show", "--reperform", first_receipt_id, "store").encode(), cwd=tmp_path
        ).stdout.count(b"ok:")
        == 6
    )

    run_audit("contracts", "--write-lock", "lock.json", "store")
    for rule, status in (({"path": "message"}, 0), ({"path": "password"}, 1)):
        policy = {"lock": "lock.json", "arguments": [{**rule, "must_not_match": "forbidden"}]}
        (tmp_path / "policy.json").write_text(json.dumps(policy))
        run_audit("check", "--policy", "policy.json", "store", status=status)

    run_audit("redact", "--tool", "trigger-*", "--tool", "simulate-*", "-o", "copy", "store")
    redacted_log = (tmp_path / "copy" / log.name).read_bytes()
    assert (
        log.read_bytes().count(b"confidential") > 4
        and b"confidential" not in redacted_log
        and b"public text" in redacted_log
    )
    assert run_process(VERIFY, "--allow", "withheld", tmp_path / "copy").returncode == 0
    run_audit("bundle", "-o", "out.tar", "store")
    assert log.read_bytes() in (tmp_path / "out.tar").read_bytes()
