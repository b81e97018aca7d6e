"""Every receipt in the store stays available after a state restore, and while the state is unwritable."""

import json
import resource
import shutil

import pytest

from support import CAPTURE, run_process


def list_receipt_ids(gateway, user="alice"):
    return [receipt["id"] for receipt in gateway.call_rest("GET", "/receipts", user=user).assert_status()["receipts"]]


def rotate_key(gateway, file_name):
    previous_trust = json.loads(gateway.trust.read_text())
    gateway.key = gateway.directory / file_name
    public_key = json.loads(run_process(CAPTURE, "keygen", "--key", gateway.key).stdout)
    gateway.trust.write_text(json.dumps({"keys": [*previous_trust.get("keys", [previous_trust]), public_key]}))


@pytest.mark.parametrize("includes_index", [True, False])
def test_restored_state_recovers_later_logs_and_keys(gateway, server, tmp_path, includes_index):
    capability = gateway.connect_server(server)["read_note"]
    receipt_ids = [gateway.invoke_capability(capability)["receipt_id"]]
    gateway.stop()
    shutil.copytree(
        gateway.state, tmp_path / "backup", ignore=None if includes_index else shutil.ignore_patterns("receipts.index*")
    )
    rotate_key(gateway, "second.pem")
    receipt_ids.append(gateway.start().invoke_capability(capability)["receipt_id"])
    receipt_ids.append(
        gateway.invoke_capability(gateway.connect_server(server, name="Later")["read_note"])["receipt_id"]
    )
    gateway.stop()
    shutil.rmtree(gateway.state)
    shutil.copytree(tmp_path / "backup", gateway.state)
    rotate_key(gateway, "third.pem")
    assert list_receipt_ids(gateway.start()) == receipt_ids[::-1]
    for receipt_id in receipt_ids:
        exported = gateway.call_rest("GET", f"/receipts/{receipt_id}/export").assert_status().text
        assert gateway.send_request("POST", "/verify", exported)["receipts"][0]["verdict"] == "SUPPORTED"
        assert gateway.call_rest("GET", f"/receipts/{receipt_id}/export", user="bob").status == 404


def test_logs_of_other_gateway_are_not_indexed(gateway, server):
    receipt_id = gateway.invoke_capability(gateway.connect_server(server)["read_note"])["receipt_id"]
    gateway.stop()
    shutil.rmtree(gateway.state)
    assert gateway.run_command("user", "add", "alice", "--password-stdin", input=b"another password").returncode == 0
    gateway.tokens = {"alice": gateway.run_command("token", "create", "--user", "alice").stdout.decode().strip()}
    assert list_receipt_ids(gateway.start()) == []
    assert gateway.call_rest("GET", f"/receipts/{receipt_id}/export").status == 404


def test_export_succeeds_while_index_is_unwritable(gateway, server):
    capability = gateway.connect_server(server)["read_note"]
    receipt_ids = [gateway.invoke_capability(capability)["receipt_id"]]
    assert list_receipt_ids(gateway) == receipt_ids
    # The log is shorter than this limit, so only the state's writes fail.
    max_file_bytes = (gateway.state / "receipts.index-wal").stat().st_size
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (max_file_bytes, resource.RLIM_INFINITY))
    for _ in range(2):
        receipt_ids.append(gateway.invoke_capability(capability).assert_status()["receipt_id"])
        assert gateway.call_rest("GET", "/receipts").status_and_code == (503, "unavailable")
    assert [gateway.verify_receipt(receipt_id)["verdict"] for receipt_id in receipt_ids] == ["SUPPORTED"] * 3
    assert gateway.call_rest("GET", f"/receipts/{receipt_ids[-1]}/export", user="bob").status == 404
    assert gateway.call_rest("GET", f"/receipts/{receipt_ids[-1]}0/export").status == 404
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert list_receipt_ids(gateway) == receipt_ids[::-1]
