"""Masking through the proxy: secrets reach the peers but not the log, and other text is recorded."""

import json
import subprocess

import pytest

from support import CAPTURE
from support.proxy import make_call, make_success_reply
from support.secret_corpus import generate_samples


def test_no_generated_secret_is_recorded(proxy, store):
    samples = generate_samples(seed=0)
    reply = make_success_reply(1)
    reply["result"]["content"] = [{"type": "text", "text": sample.text} for sample in samples]
    proxy.assert_forwarded_to_server(make_call(1))
    proxy.assert_forwarded_to_client(reply)
    assert proxy.stop() == ["succeeded"]
    log = store.read_all_bytes().decode()
    assert [sample.text for sample in samples if sample.is_leaked_by(log)] == []
    assert store.get_report()["receipts"][0]["masked"] >= len(samples)


def test_only_credential_variables_are_masked(start_proxy, store):
    settings = {
        "KEYCLOAK_REALM": "customers",
        "SSH_KEY_PATH": "/home/ada/.ssh/id_ed25519",
        "MAX_TOKENS": "10000000",
        "TOKEN_URL": "https://auth.example.com/token",
        "TLS_PRIVATE_KEY": "/etc/tls/server.pem",
    }
    credentials = {"DB_PASS": "walnut-1", "MYSQL_PWD": "walnut-2", "GITHUB_PAT": "walnut-3"}
    proxy = start_proxy(env={**settings, **credentials, "DATABASE_URL": "postgres://app:walnut-4@db/app"})
    proxy.assert_forwarded_to_server(
        make_call(1, arguments={"text": [*settings.values(), *credentials.values(), "walnut-4"]})
    )
    proxy.stop()
    content = store.get_records("call")[0]["content"].decode()
    assert "walnut" not in content
    assert [value for value in settings.values() if value not in content] == []


@pytest.mark.parametrize(
    "name, message",
    [("MISSPELT", "MISSPELT: the variable is not set"), ("SHORT", "fewer than 4"), ("walnut-1", "omit the $")],
)
def test_ineffective_mask_env_is_reported(store, name, message):
    command = [CAPTURE, "proxy", *store.options, "--mask-env", name, "--", "/bin/true"]
    stderr = subprocess.run(command, input="", env={"SHORT": "abc"}, capture_output=True, text=True).stderr
    assert message in stderr
    assert "walnut" not in stderr


def test_server_option_is_masked_in_messages(store):
    server = ["/bin/sh", "-c", "read line", "sh", "--db-pass", "walnut-1"]
    request = json.dumps(make_call(1, arguments={"text": "use walnut-1 now"})) + "\n"
    subprocess.run([CAPTURE, "proxy", *store.options, "--", *server], input=request.encode(), capture_output=True)
    assert b"use [masked] now" in store.get_records("call")[0]["content"]
    assert b"walnut" not in store.read_all_bytes()
