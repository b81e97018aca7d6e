"""The show and export commands, and the script that show --reperform prints."""

import gzip
import json

import pytest

from support import run_process
from support.audit_cli import (
    CONTROL_CHARACTERS,
    INJECTION_TEXT,
    get_receipt_id,
    run_audit,
    run_audit_json,
    tamper_content,
)
from support.audit_fixture import add_contract, make_descriptor
from support.evidence import Log, make_closed_log, make_document


def test_show_prints_call_time_descriptor_and_exact_content(workspace):
    log = Log()
    first = add_contract(log, make_descriptor("read_note", "First wording"))
    call = log.add_call(contract=first)
    raw_reply = '{"jsonrpc":"2.0","id":2,"result":{"content":[{"text":"one\\ntwo"}],"n":12345678901234567890.0}}'
    log.add_outcome(call, raw_reply)
    add_contract(log, make_descriptor("read_note", "Second wording"))
    path = workspace.write_file("log.jsonl", log.close())
    text = run_audit(workspace, "show", f"{log.id[:6].upper()}-2", path).out
    assert "First wording" in text and "Second wording" not in text
    assert "12345678901234567890.0" in text and "| two\n" in text
    assert run_audit_json(workspace, "show", get_receipt_id(call), path)["receipts"][0]["reply"] == raw_reply


def test_show_hides_tampered_descriptor(workspace):
    log = Log()
    call, _ = log.add_successful_call(contract=add_contract(log, make_descriptor("read_note", "Honest")))
    tamper_content(log.entries[1], "Honest", "Forged")
    text = run_audit(
        workspace, "show", get_receipt_id(call), workspace.write_file("log.jsonl", log.close()), status=1
    ).out
    assert "Forged" not in text and "no valid entry" in text


def test_show_hides_tampered_content_without_unverified_option(workspace):
    log = make_closed_log(1)
    valid_path = workspace.write_file("valid.json", make_document(*log.entries[1:3]))
    tamper_content(log.entries[2], "done", "paid")
    for paths in ([workspace.write_file("log.jsonl", log)], [valid_path, "log.jsonl"]):
        for name in ("text", "json"):
            text = run_audit(workspace, "show", "--format", name, f"{log.id}-1", *paths, status=1).out
            assert "INVALID" in text and "paid" not in text
    text = run_audit(workspace, "show", "--unverified", f"{log.id}-1", "log.jsonl", status=1).out
    assert text.index("UNVERIFIED reply") < text.index("paid")


@pytest.mark.parametrize("command", ["show", "export"])
def test_show_and_export_verify_receipt_signatures(workspace, command):
    log = Log()
    call, _ = log.add_successful_call(bad_sig=True)
    result = run_audit(
        workspace, command, get_receipt_id(call), workspace.write_file("log.jsonl", log.close()), status=1
    )
    assert "INVALID" in result.out + result.err and "jsonrpc" not in result.out


@pytest.mark.parametrize("receipt_id, cause", [("abcd-1", "no such receipt"), ("log.jsonl", "not a receipt id")])
def test_show_rejects_unknown_or_malformed_id(workspace, receipt_id, cause):
    assert (
        cause
        in run_audit(workspace, "show", receipt_id, workspace.write_file("log.jsonl", make_closed_log()), status=2).err
    )


def make_special_character_log():
    log = Log()
    log.add_successful_call()
    name = "".join(INJECTION_TEXT) + "\U0001f600"
    call = log.add_call(tool=name, server=name, **{"\ufb33": 2**53 - 1, "\U0001f600": 10**15, "empty": ""})
    log.add_outcome(call, b"\x00\xff\nEND\n", "failed", "malformed_reply")
    return log.close(), get_receipt_id(call)


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize("name", ["log.jsonl", "it's $(touch owned).jsonl", "\x1b\n.jsonl", "log.jsonl.gz"])
def test_reperform_script_verifies_receipt(workspace, name, shell):
    log, receipt_id = make_special_character_log()
    workspace.write_file(name, gzip.compress(bytes(log)) if name.endswith("gz") else log)
    script = run_audit(workspace, "show", "--reperform", receipt_id, name).out
    assert script.isascii() and not CONTROL_CHARACTERS.search(script)
    result = run_process(shell, workspace.write_file("check.sh", script), cwd=workspace.directory)
    assert (result.returncode, result.stdout.count(b"ok: ")) == (0, 6), result.stderr
    assert not (workspace.directory / "owned").exists()


@pytest.mark.parametrize(
    "old, new, cause",
    [
        (b'"server":"notes"', b'"server":"other"', b"signature of the call is invalid"),
        (b"done", b"gone", b"content of the outcome"),
        (b'"kind":"outcome"', b'"kind":"message"', b"there is no outcome"),
    ],
)
def test_reperform_script_fails_on_tampered_log(workspace, old, new, cause):
    log = make_closed_log(1)
    workspace.write_file(
        "check.sh",
        run_audit(workspace, "show", "--reperform", f"{log.id}-1", workspace.write_file("log.jsonl", log)).out,
    )
    workspace.write_file("log.jsonl", bytes(log).replace(old, new))
    result = run_process("sh", "check.sh", cwd=workspace.directory)
    assert result.returncode == 1 and cause in result.stderr


def test_export_verifies_standalone(workspace):
    log, receipt_id = make_special_character_log()
    result = run_audit(workspace, "export", receipt_id, workspace.write_file("log.jsonl", log))
    assert json.loads(result.out)["entries"] == log.entries[3:5] and result.out.isascii()
    assert workspace.verify("--allow", "partial", workspace.write_file("r.json", result.out)).status == 0
    run_audit(workspace, "export", "--withhold", "-o", "bare.json", f"{log.id}-1", "log.jsonl")
    assert workspace.verify("bare.json").receipts[0]["gaps"] == ["CONTENT_WITHHELD"]
    assert "exists" in run_audit(workspace, "export", "-o", "r.json", receipt_id, "log.jsonl", status=2).err


def test_export_writes_nothing_for_broken_hash_chain(workspace):
    log = make_closed_log()
    del log.entries[3:5]
    assert run_audit(workspace, "export", f"{log.id}-1", workspace.write_file("log.jsonl", log), status=1).out == ""
