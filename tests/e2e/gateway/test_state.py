"""Administration commands, persistent state, the receipt index and crash recovery."""

import gzip
import http.client
import itertools
import json
import os
import pty
import random
import re
import resource
import select
import shutil
import signal
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from support import CAPTURE, FIXTURES, ROOT, run_process
from support.evidence import make_closed_log
from support.faults import make_fault_environment
from support.gateway import PASSWORD, Browser, sign_in_client
from support.mock_mcp_server import make_text_result
from support.proxy import wait_until


def get_error_output(result):
    assert result.returncode == 2, result
    return result.stderr.decode()


def test_first_start_prints_user_add_command(stopped_gateway):
    shutil.rmtree(stopped_gateway.state)
    gateway = stopped_gateway.start()
    assert f"ardyn-capture user add NAME --admin --state {gateway.state}" in gateway.stderr_path.read_text()
    assert {path.stat().st_mode & 0o777 for path in gateway.state.iterdir()} == {0o600}
    gateway.run_command(
        "user", "add", "first", "--password-stdin", input=b"\xef\xbb\xbf" + PASSWORD.encode() + b"\r\nmore"
    )
    gateway.tokens = {"alice": gateway.run_command("token", "create", "--user", "FIRST").stdout.decode().strip()}
    assert gateway.call_rest("GET", "/connections").assert_status().json == {"connections": []}
    assert "Sign out" in Browser(gateway).sign_in("first").page.text
    assert [
        (event["action"], event["capability"][:10], event["actor"][:3]) for event in gateway.get_entries("event")
    ] == [
        ("add_user", "user:first", "os:"),
        ("create_token", "user:first", "os:"),
    ]
    assert gateway.execute_sql("SELECT substr(password, 1, 10) FROM users") == [("$argon2id$",)]
    gateway.assert_secrets_absent(PASSWORD, gateway.tokens["alice"])


def read_terminal(master_fd, timeout_s=30):
    assert select.select([master_fd], [], [], timeout_s)[0], f"no terminal output within {timeout_s} s"
    return os.read(master_fd, 1000)


def test_password_is_prompted_twice_without_echo(stopped_gateway):
    master_fd, slave_fd = pty.openpty()
    command = [CAPTURE, "user", "add", "carol", "--state", stopped_gateway.state]
    process = subprocess.Popen(command, stdin=slave_fd, stderr=slave_fd, start_new_session=True)
    try:
        terminal_output = b""
        for prompt in (b"Password: ", b"again: "):
            while not terminal_output.endswith(prompt):
                terminal_output += read_terminal(master_fd)
            os.write(master_fd, PASSWORD.encode() + b"\n")
        assert process.wait(timeout=30) == 0
        assert PASSWORD.encode() not in terminal_output + read_terminal(master_fd)
    finally:
        process.kill()
        process.wait()
        os.close(master_fd)
        os.close(slave_fd)
    assert "Sign out" in Browser(stopped_gateway.start()).sign_in("carol").page.text


def test_user_and_token_commands_validate_and_apply_changes(gateway):
    def list_as_json(subcommand):
        return json.loads(gateway.run_command(subcommand, "list", "--json").stdout)

    for arguments, expected_message in [
        (("user", "add", "ALICE"), "already"),
        (("user", "add", "a b"), "cannot be"),
        (("user", "add", "c"), "without a terminal"),
        (("user", "add", "c", "--password-stdin"), "from 8"),
        (("user", "disable", "c"), "no user named c"),
        (("user", "list", "--admin"), "takes no --admin"),
        (("token", "create"), "--user"),
        (("token", "revoke", "0"), "token not found"),
        (("token", "create", "--user", "bob", "--days", "0"), "--days"),
        (("token",), "needs a command"),
    ]:
        assert expected_message in get_error_output(gateway.run_command(*arguments)), arguments
    assert gateway.execute_sql(
        "SELECT DISTINCT (unixepoch(expires_at) - unixepoch(created_at)) / 86400 FROM tokens"
    ) == [(90,)]
    assert re.search(
        r"NAME +ROLE +STATUS +CREATED\nalice +user +active", gateway.run_command("user", "list").stdout.decode()
    )
    (token,) = gateway.call_rest("GET", "/tokens")["tokens"]
    assert (gateway.state / "gateway.db-wal").exists(), (
        "a command must not delete the WAL file while the gateway has the database open"
    )
    assert token in list_as_json("token") and gateway.run_command("token", "revoke", token["id"]).returncode == 0
    assert (
        gateway.run_command("user", "disable", "bob").returncode == 0
        and list_as_json("user")[1]["status"] == "disabled"
    )
    assert "disabled" in get_error_output(gateway.run_command("token", "create", "--user", "bob"))
    assert gateway.run_command("user", "enable", "bob").returncode == 0
    gateway.execute_sql("UPDATE tokens SET expires_at = '2001'")
    for user in gateway.tokens:
        assert gateway.call_rest("GET", "/connections", user=user).status_and_code == (401, "unauthorized")


def test_serve_rejects_unsafe_options_and_invalid_state(stopped_gateway, tmp_path):
    def run_failing_serve(*options):
        return get_error_output(
            stopped_gateway.run_command(
                "serve", "--store", stopped_gateway.store, "--key", stopped_gateway.key, "--listen", "0", *options
            )
        )

    # The options are checked before any bind or DNS lookup.
    assert "--public-url" in run_failing_serve("--listen", "0.0.0.0:0", "--state", "/dev/null")
    for options, expected_message in [
        (("--public-url", "http://app.invalid"), "https"),
        (("--public-url", "https://app.invalid/x"), "origin"),
        (("--allow-network", "nonsense"), "not a network"),
        (("--timeout", "0"), "--timeout"),
        (("--root", tmp_path / "none"), "not a directory"),
        (("--config", tmp_path / "none"), "none"),
    ]:
        assert expected_message in run_failing_serve(*options)
    assert not stopped_gateway.store.exists()
    stopped_gateway.start()
    assert "another gateway" in run_failing_serve()
    stopped_gateway.stop()
    key = stopped_gateway.state / "credentials.key"
    valid_key = key.read_text()
    key.write_text("0" * 64)
    assert "not the key" in run_failing_serve()
    key.unlink()
    assert "credentials.key" in run_failing_serve() and not key.exists()
    key.write_text(valid_key.upper().replace("\n", "\r\n"))
    stopped_gateway.execute_sql("PRAGMA user_version = 99")
    assert "schema version 99" in run_failing_serve()


def test_rest_routes_are_documented_and_authenticated(gateway):
    paths = gateway.send_request("GET", "/openapi.json").assert_status()["paths"]
    documented_routes = {
        (method.upper(), re.sub(r"\{\w+\}", "*", path))
        for path in paths
        for method in paths[path]
        if method != "parameters"
    }
    routes = re.findall(r'\{"(\w+)", "(/v1[^"]*)"', (ROOT / "capture/gateway/http/router.c").read_text())
    assert documented_routes == {(method, path.replace("+", "*")) for method, path in routes} | {("POST", "/verify")}
    for method, path in [*routes, ("GET", "/v1/none")]:
        assert gateway.send_request(method, path).status_and_code == (401, "unauthorized"), path
    assert gateway.call_rest("GET", "/none").status_and_code == (404, "not_found")
    assert gateway.call_rest("DELETE", "/connections").status_and_code == (405, "method_not_allowed")
    for header in ({"Origin": "http://127.0.0.1:1"}, {"Host": "app.invalid"}):
        assert gateway.send_request("GET", "/verify", None, header).status == 403


def test_receipts_are_paginated_and_filtered(gateway, server):
    ids = gateway.connect_server(server)
    receipt_ids = [gateway.invoke_capability(ids[name])["receipt_id"] for name in ("read_note", "fail") * 3][::-1]

    def get_page(query):
        response = gateway.call_rest("GET", f"/receipts?{query}").assert_status().json
        return [receipt["id"] for receipt in response["receipts"]], response.get("next_cursor")

    first_page, cursor = get_page("limit=3")
    assert (first_page, get_page(f"limit=3&cursor={cursor}")) == (receipt_ids[:3], (receipt_ids[3:], None))
    assert (
        get_page("tool=fail&since=2020-01-01")[0] == get_page("operation=failed")[0] == receipt_ids[::2]
        and get_page("until=2020-01-01")[0] == []
    )
    assert get_page("since=0000-01-01T00:00:00%2B01:00&until=9999-12-31T23:59:59-01:00")[0] == receipt_ids
    for query in ("limit=0", "limit=501", "cursor=x", "since=yesterday", "tol=fail", "operation=faild"):
        assert gateway.call_rest("GET", f"/receipts?{query}").status_and_code == (400, "invalid_request")
    for invalid_id in ("x", receipt_ids[0] + "0", "..%2F" + receipt_ids[0], receipt_ids[0].split("-")[0] + "-0"):
        assert gateway.call_rest("GET", f"/receipts/{invalid_id}/export").status_and_code == (404, "not_found")
    assert gateway.call_rest("GET", "/keys")["keys"] == [json.loads(gateway.trust.read_text())]


def test_block_index_search_matches_full_scan(gateway):
    rng, rows = random.Random(5), []
    for seq in range(1, 3000):
        actor, server, tool, operation, day = (
            rng.choices(values, (400, 2, 1))[0]
            for values in (
                ("user:bob", "user:alice", "user:Alice2"),
                ("Notes", "a,b", "No"),
                ("read", "write", "rea"),
                ("succeeded", "failed", "outcome_unknown"),
                (10 + seq // 300, 1, 28),
            )
        )
        rows.append(
            dict(
                seq=seq,
                time=f"2027-01-{day:02}T12:00:00.000000Z",
                actor=actor,
                server=server,
                tool=tool,
                operation=operation,
            )
        )

    def modify_index(script, values=()):
        gateway.stop()
        with closing(sqlite3.connect(gateway.state / "receipts.index")) as db, db:
            db.executemany(script, values) if values else db.executescript(script)
        gateway.start()

    modify_index(
        "DROP TABLE blocks; PRAGMA user_version = 1; REPLACE INTO logs VALUES (1, 'log', '', 0)"
    )  # schema version 1
    modify_index(
        "INSERT INTO receipts (log, seq, call_at, call_len, time, actor, server, tool, operation)"
        " VALUES (1, :seq, 0, 0, :time, :actor, :server, :tool, :operation)",
        rows,
    )
    updated_rows = [row for row in rows if row["operation"] == "outcome_unknown"][::2]
    for row in updated_rows:
        row["operation"] = "input_required"
    modify_index("UPDATE receipts SET operation = :operation WHERE seq = :seq", updated_rows)
    predicates = {
        "": lambda row: True,
        "tool=rea": lambda row: row["tool"] == "rea",
        "server=NO": lambda row: row["server"] == "No",
        "server=A,b": lambda row: row["server"] == "a,b",
        "actor=alice2": lambda row: row["actor"] == "user:Alice2",
        "actor=user:ALICE": lambda row: row["actor"] == "user:alice",
        "until=2027-01-02": lambda row: row["time"] < "2027-01-02",
        "since=2027-01-19": lambda row: row["time"] > "2027-01-19",
        **{
            f"operation={name}": lambda row, name=name: row["operation"] == name
            for name in ("failed", "input_required", "outcome_unknown")
        },
    }
    for user, (query, predicate) in itertools.product(("root", "alice", "bob"), predicates.items()):
        expected = [
            f"log-{row['seq']}"
            for row in rows[::-1]
            if predicate(row) and (user == "root" or row["actor"] == f"user:{user}")
        ]
        assert expected or user != "root"
        actual, page = [], {"next_cursor": 10**9}
        while "next_cursor" in page:
            page = (
                gateway.call_rest(
                    "GET", f"/receipts?{query}&limit={1 + len(expected) // 6}&cursor={page['next_cursor']}", user=user
                )
                .assert_status()
                .json
            )
            actual += [receipt["id"] for receipt in page["receipts"]]
        assert actual == expected, (user, query)


@pytest.mark.parametrize("fixture_directory", sorted(FIXTURES.glob("gateway-*")), ids=lambda path: path.name)
@pytest.mark.parametrize("is_log_listed", [True, False], ids=["current", "restored"])
def test_released_state_opens_without_data_loss(stopped_gateway, fixture_directory, is_log_listed):
    gateway = stopped_gateway
    shutil.rmtree(gateway.state)
    shutil.copytree(
        fixture_directory, gateway.directory, dirs_exist_ok=True, ignore=shutil.ignore_patterns("trust.json")
    )
    gateway.trust.write_text(
        json.dumps(
            {"keys": [json.loads(path.read_text()) for path in (gateway.trust, fixture_directory / "trust.json")]}
        )
    )
    for dump in list(gateway.state.glob("*.sql")):
        with closing(sqlite3.connect(dump.with_suffix(""))) as db:
            db.executescript(dump.read_text())
    if not is_log_listed:
        gateway.execute_sql("DELETE FROM logs")
        (gateway.state / "receipts.index").unlink()
    gateway.tokens = {"alice": gateway.run_command("token", "create", "--user", "alice").stdout.decode().strip()}
    gateway.start(network=())  # blocks connections to the stored endpoint

    (connection,) = gateway.call_rest("GET", "/connections").assert_status()["connections"]
    assert connection["config"]["endpoint"].endswith("/mcp") and connection["credential"]["kind"] == "bearer", (
        "the endpoint and the credential must both decrypt"
    )
    assert {item["state"] for item in gateway.call_rest("GET", "/capabilities").assert_status()["capabilities"]} == {
        "enabled"
    }
    receipts = gateway.call_rest("GET", "/receipts").assert_status()["receipts"]
    assert [gateway.verify_receipt(receipt["id"])["verdict"] for receipt in receipts] == 2 * ["SUPPORTED"]
    assert "Test client" in Browser(gateway).sign_in("alice").page.text, (
        "the stored password and consent must be preserved"
    )
    gateway.stop()
    assert [entry["number"] for entry in gateway.get_entries("open")] == [0, 1] and not gateway.verify_store().findings


def test_migration_preserves_tokens_and_credentials(gateway, server):
    capability = gateway.connect_server(server, credential={"kind": "bearer", "value": "opensesame"})["read_note"]
    client, schema = sign_in_client(gateway), gateway.execute_sql("SELECT sql FROM sqlite_schema")
    gateway.stop()
    for index in ("tokens_by_user", "consents_by_user", "clients_by_use", "capabilities_by_state"):
        gateway.execute_sql(f"DROP INDEX {index}")
    gateway.execute_sql("PRAGMA user_version = 1")
    assert (
        gateway.start().invoke_capability(capability)["operation"] == "succeeded"
        and "field-notes__read_note" in client.start_session().list_tools()
    )
    assert (
        server.calls[0]["headers"]["authorization"] == "Bearer opensesame"
        and gateway.execute_sql("SELECT sql FROM sqlite_schema") == schema
    )


@pytest.mark.parametrize("index_state", ["intact", "deleted", "garbage"])
def test_sigkill_under_load_preserves_acknowledged_writes(stopped_gateway, server, index_state):
    limits = ("--calls-per-minute", "1000000", "--rotate-mib", "1")
    gateway = stopped_gateway.start(*limits)
    ids = gateway.connect_server(server, credential={"kind": "bearer", "value": "opensesame"})
    receipts, connection_ids = [], []

    def repeat_until_killed(operation):
        try:
            for count in itertools.count():
                operation(count)
        except (OSError, http.client.HTTPException):
            return

    def invoke_tool(_):
        receipts.append(
            gateway.invoke_capability(ids["read_note"], {"note_id": "x" * 20000}).assert_status()["receipt_id"]
        )

    def register_connection(count):
        connection_ids.append(gateway.register_connection(server.url, f"n{count}", "bob").assert_status(201)["id"])

    with ThreadPoolExecutor(7) as pool:
        workers = [
            pool.submit(repeat_until_killed, operation) for operation in (register_connection, *[invoke_tool] * 6)
        ]
        wait_until(lambda: len(receipts) > 40 and len(connection_ids) > 1)
        gateway.post_capability_action(ids["fail"], "disable").assert_status()
        gateway.stop(signal.SIGKILL)
        assert [worker.result() for worker in workers]
    if index_state != "intact":
        for path in gateway.state.glob("receipts.index*"):
            path.unlink() if index_state == "deleted" else path.write_bytes(b"garbage" * 1000)
    gateway.start(*limits)
    assert gateway.invoke_capability(ids["fail"]).status == 403
    assert set(connection_ids) <= {
        item["id"] for item in gateway.call_rest("GET", "/connections", user="bob")["connections"]
    }
    events = {(event["action"], event["capability"]) for event in gateway.get_entries("event")}
    assert {
        ("disable", ids["fail"]),
        *(("register", f"mcp:{connection_id}") for connection_id in connection_ids),
    } <= events
    assert all(
        len(gateway.call_rest("GET", f"/receipts/{receipt}/export").assert_status()["entries"]) == 2
        for receipt in receipts
    )
    assert {gateway.verify_receipt(receipt)["verdict"] for receipt in (receipts[0], receipts[-1])} == {"SUPPORTED"}
    indexed_receipts = gateway.call_rest("GET", "/receipts?limit=500")["receipts"]
    assert len(indexed_receipts) == min(500, len(gateway.get_entries("call"))) and len(
        gateway.get_entries("call")
    ) >= len(server.calls)
    assert gateway.invoke_capability(ids["read_note"])["operation"] == "succeeded"
    assert server.calls[-1]["headers"]["authorization"] == "Bearer opensesame"


def test_unwritable_log_blocks_calls(stopped_gateway, server):
    gateway = stopped_gateway.start("--calls-per-minute", "1000000")
    capability = gateway.connect_server(server)["read_note"]
    gateway.invoke_capability(capability, {"note_id": "x" * 1000000}).assert_status()
    (log,) = gateway.store.glob("*.jsonl")
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (log.stat().st_size, resource.RLIM_INFINITY))
    response = gateway.invoke_capability(capability)
    assert (
        response.status_and_code == (503, "not_recorded")
        and "not sent" in response["error"]["message"]
        and len(server.calls) == 1
    )
    assert (
        wait_until(lambda: (retry := gateway.invoke_capability(capability)).status == 200 and retry)["operation"]
        == "succeeded"
    )
    assert len(server.calls) == 2


def upload_file(gateway, data):
    body = (
        b'--boundary\r\nContent-Disposition: form-data; name="file"; filename="x"\r\n\r\n'
        + data
        + b"\r\n--boundary--\r\n"
    )
    page = gateway.send_request("POST", "/verify", body, {"Content-Type": "multipart/form-data; boundary=boundary"})
    assert page.headers["Content-Security-Policy"].startswith("default-src 'none'")
    return re.search(r"id=verdict>(.*?)<", page.text)[1], page.text


def test_verify_page_reports_each_verdict(gateway, server, isolated_home):
    ids = gateway.connect_server(server)
    valid_receipt, partial_receipt = (
        gateway.call_rest(
            "GET", f"/receipts/{gateway.invoke_capability(ids[name], {'note_id': '<i>oak'})['receipt_id']}/export"
        ).text.encode()
        for name in ("read_note", "fail")
    )
    verdict, page = upload_file(gateway, valid_receipt)
    assert verdict == "SUPPORTED" and page.count("&lt;i&gt;oak") == 2 and "<i>" not in page
    resaved = b"\xef\xbb\xbf" + json.dumps(json.loads(valid_receipt), indent=2).replace("\n", "\r\n").encode()
    assert (upload_file(gateway, resaved)[0], upload_file(gateway, partial_receipt)[0]) == (
        "SUPPORTED",
        "PARTIALLY SUPPORTED",
    )
    assert "PARTIALLY SUPPORTED (call failed)" in upload_file(gateway, partial_receipt)[1]
    verdict, page = upload_file(gateway, valid_receipt.replace(b"oak", b"elm"))
    assert verdict == "INVALID" and "elm" not in page
    assert (
        upload_file(gateway, valid_receipt + b"{}")[0] == upload_file(gateway, bytes(make_closed_log()))[0] == "FAILED"
    )
    (log,) = gateway.store.glob("*.jsonl")
    assert upload_file(gateway, log.read_bytes())[0] == "INCOMPLETE"
    for data, expected_message in [
        (gzip.compress(valid_receipt), "uncompressed"),
        (b"", "empty"),
        (valid_receipt.decode().encode("utf-16"), "UTF-16"),
        (valid_receipt + b" " * 2**23, "8 MiB"),
    ]:
        verdict, page = upload_file(gateway, data)
        assert verdict == "NOT CHECKED" and expected_message in page
    assert gateway.send_request("POST", "/verify", valid_receipt)["receipts"][0]["verdict"] == "SUPPORTED"

    gateway.stop()
    gateway.key = gateway.directory / "second.pem"
    keys = [
        json.loads(gateway.trust.read_text()),
        json.loads(run_process(CAPTURE, "keygen", "--key", gateway.key).stdout),
    ]
    gateway.trust.write_text(json.dumps({"keys": keys}))
    assert upload_file(gateway.start(), valid_receipt)[0] == "SUPPORTED", (
        "a previous signing key of the gateway must be trusted"
    )
    (trust := isolated_home / ".config/ardyn/trust.json").parent.mkdir(parents=True)
    trust.write_text(json.dumps({**keys[0], "revoked": True}))
    assert upload_file(gateway, valid_receipt)[0] == "UNTRUSTED"
    trust.write_text("{")
    assert upload_file(gateway, valid_receipt)[0] == "NOT CHECKED"


def test_token_revocation_during_log_sync_cancels_call(stopped_gateway, server, tmp_path):
    gateway = stopped_gateway.start(env=make_fault_environment("block_sync:0", block_sync_flag := tmp_path / "slow"))
    server.add_tool("note", lambda *_: make_text_result("done"))
    capability = gateway.connect_server(server)["note"]
    (token,) = [
        row["id"] for row in gateway.call_rest("GET", "/tokens").assert_status()["tokens"] if row["user"] == "alice"
    ]
    block_sync_flag.touch()
    with ThreadPoolExecutor() as pool:
        pending_call = pool.submit(gateway.invoke_capability, capability)
        wait_until(lambda: gateway.get_entries("call"))
        assert gateway.run_command("token", "revoke", token).returncode == 0
        block_sync_flag.unlink()
    assert pending_call.result().assert_status()["reason"] == "not_sent" and not server.calls
