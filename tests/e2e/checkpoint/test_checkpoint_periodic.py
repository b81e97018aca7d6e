"""`checkpoint --every` and `serve --witnesses`."""

import os
import subprocess
import threading

import pytest

from support import SANITIZED
from support.checkpoint import write_private_key
from support.evidence import get_public_key_hex
from support.faults import make_fault_environment
from support.gateway import accounts, stopped_gateway
from support.mock_mcp_server import make_text_result, server, servers
from support.proxy import TIMEOUT_SECONDS, wait_until

__all__ = ["accounts", "server", "servers", "stopped_gateway"]


def count_cosignatures(workspace):
    return len(workspace.read_lines("— witness")) if workspace.ledger.exists() else 0


@pytest.fixture
def gateway(witnessed, stopped_gateway):
    """A stopped gateway with the store and the key of `witnessed`."""
    write_private_key(stopped_gateway.key)
    stopped_gateway.trust.write_text(get_public_key_hex())
    yield stopped_gateway
    stopped_gateway.stop()


def test_every_retries_skips_an_unchanged_tree_and_runs_at_shutdown(witnessed):
    witness, log = witnessed.witnesses[0], witnessed.create_log()
    witness.override = lambda text: (503, "") if len(witness.old_sizes) == 1 else None
    process = subprocess.Popen(witnessed.get_command("--every", "1s"), stdout=subprocess.PIPE)
    try:
        assert b"1 new head, tree size 1, cosigned by no witness." in process.stdout.readline()
        assert b"0 new heads, tree size 1, cosigned by w1." in process.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1.2)
        assert len(witnessed.read_lines("checkpoint ")) == 2
        witnessed.save_log(log.close())
    finally:
        process.terminate()
    process.communicate(timeout=TIMEOUT_SECONDS)
    assert process.returncode == 0
    assert witnessed.read_heads()[-1] == log.get_head()
    assert witnessed.verify_store().status == 0


def test_every_exits_with_the_status_of_its_final_run(witnessed):
    process = subprocess.Popen(witnessed.get_command("--every", "1h"), stdout=subprocess.PIPE)
    try:
        assert b"cosigned by w1" in process.stdout.readline()
        witnessed.witnesses[0].override = lambda text: (503, "")
    finally:
        process.terminate()
    process.communicate(timeout=TIMEOUT_SECONDS)
    assert process.returncode == 1


@pytest.mark.skipif(SANITIZED, reason="the sanitizer intercepts the calls that fault injection replaces")
def test_gateway_checkpoints_each_minute_and_at_shutdown(witnessed, gateway, server, tmp_path):
    (clock_offset_file := tmp_path / "clock_offset").touch()
    gateway.start("--witnesses", witnessed.policy, env=make_fault_environment("offset_clock:0", clock_offset_file))
    wait_until(lambda: count_cosignatures(witnessed) == 1)
    server.add_tool("ping", lambda *_: make_text_result("pong"))
    gateway.invoke_capability(gateway.connect_server(server)["ping"]).assert_status()

    def advance_clock_by_a_minute():
        os.truncate(clock_offset_file, clock_offset_file.stat().st_size + 61)
        gateway.send_request("GET", "/verify")
        return count_cosignatures(witnessed) > 1

    wait_until(advance_clock_by_a_minute)
    assert witnessed.verify_store("--allow", "unwitnessed").receipts[0]["witnessed"]
    gateway.stop()
    report = witnessed.verify_store()
    assert (report.status, report.findings, report.verdicts) == (0, set(), ["SUPPORTED"])


@pytest.mark.threads
def test_gateway_records_calls_while_a_witness_stalls(witnessed, gateway, server):
    witness, is_released = witnessed.witnesses[0], threading.Event()
    witness.override = lambda text: is_released.wait(60) and None
    gateway.start("--witnesses", witnessed.policy)
    wait_until(lambda: witness.old_sizes)
    server.add_tool("ping", lambda *_: make_text_result("pong"))
    gateway.invoke_capability(gateway.connect_server(server)["ping"]).assert_status()
    assert witnessed.read_lines("checkpoint ") == []
    is_released.set()
    gateway.stop()
    assert witnessed.verify_store().status == 0


def test_gateway_reports_a_missing_quorum_and_still_exits_normally(witnessed, gateway):
    witnessed.witnesses[0].override = lambda text: (503, "")
    gateway.start("--witnesses", witnessed.policy).stop()
    assert "has no quorum" in gateway.stderr_path.read_text()


def test_gateway_refuses_a_policy_without_its_key_before_it_opens_a_log(witnessed, stopped_gateway):
    options = "--store", witnessed.store, "--key", stopped_gateway.key, "--listen", "127.0.0.1:0"
    result = stopped_gateway.run_command("serve", *options, "--witnesses", witnessed.policy)
    assert (result.returncode, b"no `log` line has the signing key" in result.stderr) == (2, True)
    assert list(witnessed.store.iterdir()) == []
    witnessed.store.rmdir()
