"""Keys, and the numbering, chaining and rotation of logs."""

import base64
import json
import os
import stat
import subprocess

import pytest

from support import CAPTURE, VERIFY, run_process
from support.proxy import NOTES_SERVER, encode_message, make_call, make_reply, make_request, make_success_reply


def run_proxy_once(*options, **kwargs):
    return run_process(CAPTURE, "proxy", *options, "--", "true", **kwargs)


def test_keygen_creates_private_key_once(tmp_path, isolated_home):
    key = tmp_path / "new" / "key.pem"
    created = run_process(CAPTURE, "keygen", "--key", key)
    public = run_process("openssl", "pkey", "-in", key, "-pubout", "-outform", "DER").stdout[-32:]
    assert base64.urlsafe_b64decode(json.loads(created.stdout)["x"] + "=") == public
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    repeated = run_process(CAPTURE, "keygen", "--key", key)
    assert (repeated.returncode, repeated.stdout) == (2, b"")
    assert run_process(CAPTURE, "keygen", "--public", "--key", key).stdout == created.stdout
    assert list(key.parent.iterdir()) == [key] and list(isolated_home.iterdir()) == []


@pytest.mark.parametrize(
    "reformat",
    [
        lambda pem: pem.replace(b"\n", b"\r\n"),
        lambda pem: b"\xef\xbb\xbf" + pem,
        bytes.strip,
        lambda pem: pem.replace(b"\n", b"\r"),
        lambda pem: b"# CI key\n  " + pem.replace(b"\n", b" \n  "),
    ],
)
def test_reformatted_key_file_is_accepted(store, reformat):
    store.key.write_bytes(reformat(store.key.read_bytes()))
    assert run_process(CAPTURE, "keygen", "--public", "--key", store.key).stdout == store.trust.read_bytes()


@pytest.mark.parametrize(
    "options, expected_error",
    [
        (["-algorithm", "X25519"], b"not an Ed25519"),
        (["-algorithm", "ED25519", "-aes256", "-pass", "pass:abcd"], b"ENCRYPTED PRIVATE KEY"),
    ],
)
def test_unsupported_key_type_is_reported(store, options, expected_error):
    store.key.write_bytes(run_process("openssl", "genpkey", *options).stdout)
    result = run_proxy_once(*store.options)
    assert result.returncode == 2 and expected_error in result.stderr and bytes(store.key) in result.stderr


@pytest.mark.parametrize("encode_key", [base64.b64encode, lambda pem: pem.splitlines()[1], bytes])
def test_key_variable_is_not_inherited_by_server(store, encode_key):
    value = encode_key(store.key.read_bytes())
    env = {**os.environ, "SIGNER": value.decode()}
    script = 'env >&2; cat "/proc/$PPID/environ" >&2'
    result = run_process(
        CAPTURE, "proxy", "--store", store.path, "--key-env", "SIGNER", "--", "sh", "-c", script, env=env
    )
    assert b"PATH=" in result.stderr and value not in result.stderr
    assert store.get_results() == []
    misused = run_proxy_once(env={**os.environ, "ARDYN_KEY": value.decode()})
    assert b"--key-env" in misused.stderr and value[-30:].strip() not in misused.stderr
    misused = run_process(CAPTURE, "proxy", "--key-env", value.decode(), "--", "true")
    assert b"not its value" in misused.stderr and value[-30:].strip() not in misused.stderr


@pytest.mark.parametrize(
    "options, env, expected_error",
    [
        ([], {"CI": "true"}, b"CI is set"),
        (["--key-env", "K"], {"K": ""}, b"K is empty"),
        (["--key-env", "K"], {}, b"K is not set"),
        ([], {"ARDYN_KEY": ""}, b"ARDYN_KEY is empty"),
        (["--key", "missing.pem"], {}, b"missing.pem"),
    ],
)
def test_missing_key_is_never_regenerated(isolated_home, options, env, expected_error):
    result = run_proxy_once(*options, env={**os.environ, **env})
    assert result.returncode == 2 and expected_error in result.stderr
    assert list(isolated_home.iterdir()) == []


def test_key_inside_store_is_rejected(store):
    result = run_proxy_once("--key", store.key, "--store", store.key.parent)
    assert result.returncode == 2 and b"inside the store" in result.stderr


def test_concurrent_first_runs_create_one_key(isolated_home):
    barrier_read_fd, barrier_write_fd = os.pipe()
    text = encode_message(make_call(1, "read_note", {"note_id": "n-1"})).decode()
    script = 'read go; text=$1; shift; printf "%s\\n" "$text" | "$@"'
    command = ["sh", "-c", script, "sh", text, CAPTURE, "proxy", "--", *NOTES_SERVER]
    started = [
        subprocess.Popen(command, stdin=barrier_read_fd, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        for _ in range(16)
    ]
    os.close(barrier_write_fd)
    os.close(barrier_read_fd)
    stderr = b"".join(process.communicate(timeout=120)[1] for process in started)
    assert [process.returncode for process in started] == 16 * [0]
    assert stderr.count(b"created a signing key") == 1

    store_directory = isolated_home / ".local/state/ardyn/store"
    assert run_process(VERIFY, "--min-receipts", "16", store_directory).returncode == 0
    logs = list(store_directory.glob("*.jsonl"))
    assert sorted(json.loads(log.open().readline())["record"]["number"] for log in logs) == list(range(16))
    assert {stat.S_IMODE(log.stat().st_mode) for log in logs} == {0o600}
    assert len(json.loads((isolated_home / ".config/ardyn/trust.json").read_text())["keys"]) == 1


def test_heads_reference_each_finished_log_once(start_proxy, store):
    running = start_proxy()
    run_proxy_once(*store.options)
    run_proxy_once(*store.options)
    running.stop()
    run_proxy_once(*store.options)
    opens = store.get_records("open")
    ids = [record["log"] for record in opens]
    assert [record.get("after") for record in opens] == [None] + ids[:3]
    head_indexes = [[ids.index(head["log"]) for head in record.get("heads", [])] for record in opens]
    assert head_indexes == [[], [], [1], [0, 2]]
    assert store.get_results() == []


def test_truncation_of_crashed_log_is_detected(start_proxy, store):
    crashed = start_proxy()
    crashed.assert_forwarded_to_server(make_call(1))
    crashed.process.kill()
    crashed.wait()
    [log] = store.path.glob("*.jsonl")
    original = log.read_bytes()
    log.write_bytes(original + b'{"record":{"bo\0\0\0')
    run_proxy_once(*store.options)
    assert store.get_records("open")[1]["heads"][0]["seq"] == 1
    log.write_bytes(original.splitlines(keepends=True)[0])
    result = run_process(VERIFY, "--trust", store.trust, store.path)
    assert result.returncode == 1 and b"HEAD_MISMATCH" in result.stdout


def test_crash_around_commit_skips_no_log_number(store):
    run_proxy_once(*store.options)
    [log] = store.path.glob("*.jsonl")
    log.rename(store.path / "0.tmp")
    (store.path / "1.tmp").write_text("partial entry" * 100)
    run_proxy_once(*store.options)
    assert [record["number"] for record in store.get_records("open")] == [0, 1]
    assert store.get_results() == [] and not list(store.path.glob("*.tmp"))


@pytest.mark.parametrize("text, expected_error", [("{}", b"damaged"), ('{"version":2}', b"later release")])
def test_invalid_counter_file_is_not_modified(store, text, expected_error):
    run_proxy_once(*store.options)
    (store.path / "counter").write_text(text)
    result = run_proxy_once(*store.options)
    assert result.returncode == 2 and expected_error in result.stderr
    assert (store.path / "counter").read_text() == text


def test_rotated_log_stays_open_for_pending_call(start_proxy, store):
    proxy = start_proxy("--rotate-mib", "1")
    proxy.assert_forwarded_to_server(make_request(0, "tools/list"))
    proxy.assert_forwarded_to_client(make_reply(0, tools=[{"name": "tool"}]))
    proxy.assert_forwarded_to_server(make_call(1, arguments={"x": "y" * (1 << 20)}))
    proxy.assert_forwarded_to_server(make_call(2))
    proxy.assert_forwarded_to_client(make_success_reply(2))
    assert store.get_records("close") == []
    proxy.assert_forwarded_to_client(make_success_reply(1))
    assert [record["reason"] for record in store.get_records("close")] == ["rotated"]
    assert proxy.stop() == ["succeeded", "succeeded"]
    kinds = [entry["record"]["kind"] for entry in store.read_logs()[1]]
    assert kinds == ["open", "contract", "call", "outcome", "close"]


@pytest.mark.parametrize(
    "options, expected_error",
    [
        ([], "either a command"),
        (["--url", "http://127.0.0.1:1/", "--", "true"], "either a command"),
        (["--url", "file:///secret"], "http://"),
        (["--timeout", "5m", "--", "true"], "seconds"),
        (["--timeout", "nan", "--", "true"], "seconds"),
        (["--label", "x", "--", "true"], "KEY=VALUE"),
        (["--label", "x=1", "--label", "x=2", "--", "true"], "twice"),
        (["--header-env", "Authorization=Bearer secret", "--url", "http://127.0.0.1:1/"], "not set"),
        (["--listen", "0.0.0.0:0", "--", "true"], "--token-env"),
        (["--listen", "here", "--", "true"], "HOST:PORT"),
        (["--max-sessions", "2", "--", "true"], "--listen"),
    ],
)
def test_invalid_options_exit_with_usage_error(isolated_home, options, expected_error):
    result = run_process(CAPTURE, "proxy", *options)
    assert result.returncode == 2 and expected_error.encode() in result.stderr
    assert b"secret" not in result.stderr and list(isolated_home.iterdir()) == []
