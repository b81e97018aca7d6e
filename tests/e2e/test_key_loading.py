"""Tests commands that request the signing key more than once in one run."""

import base64
import json
import os
import subprocess

from support import CAPTURE


def test_serve_signs_log_with_key_from_environment(tmp_path):
    key_path, trust_path, store = tmp_path / "key.pem", tmp_path / "trust.json", tmp_path / "store"
    trust_path.write_bytes(subprocess.check_output([CAPTURE, "keygen", "--key", key_path]))
    environment = os.environ | {"TEST_SIGNING_KEY": base64.b64encode(key_path.read_bytes()).decode()}
    options = ["--state", tmp_path / "state", "--store", store, "--listen", "127.0.0.1:0"]
    command = [CAPTURE, "serve", *options, "--key-env", "TEST_SIGNING_KEY"]

    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        stderr = ""
        for line in process.stderr:
            stderr += line
            if "listening on" in line:
                process.terminate()
    assert process.returncode == 0, stderr

    (log_path,) = store.glob("*.jsonl")
    open_record = json.loads(log_path.read_text().splitlines()[0])["record"]
    public_key = base64.urlsafe_b64decode(json.loads(trust_path.read_text())["x"] + "=")
    assert open_record["key"] == public_key.hex()


def test_wrap_rejects_key_inside_store_for_every_file(tmp_path):
    key_path = tmp_path / "store" / "key.pem"
    key_path.parent.mkdir()
    subprocess.check_output([CAPTURE, "keygen", "--key", key_path])
    config_text = json.dumps({"mcpServers": {"notes": {"command": "true"}}})
    config_paths = [tmp_path / "first.json", tmp_path / "second.json"]
    for path in config_paths:
        path.write_text(config_text)

    command = [CAPTURE, "wrap", "--store", key_path.parent, "--key", key_path, *config_paths]
    result = subprocess.run(command, capture_output=True, text=True, check=False)

    assert result.returncode == 2
    assert result.stderr.count("must not be inside the store") == 2
    assert [path.read_text() for path in config_paths] == [config_text] * 2
