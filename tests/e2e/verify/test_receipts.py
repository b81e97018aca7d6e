"""Verdicts, problems and entry syntax. Each case applies one defect to a valid log."""

import base64
import copy

import pytest

from support.evidence import (
    OTHER_KEY,
    Log,
    compute_entry_hash,
    make_closed_log,
    make_document,
    make_reply,
    make_request,
    to_compact_json,
    to_json_lines,
)  # fmt: skip

SUCCESS, TOOL_ERROR = make_reply(1), make_reply(1, isError=True)
TASK_HANDLE = '{"jsonrpc":"2.0","id":1,"result":{"task":{"taskId":"t"}}}'


def verify_single_receipt(workspace, *outcome, request_text=None, call_members=None, **members):
    log = Log()
    log.add_outcome(log.add_call(request_text, **(call_members or {})), *outcome, **members)
    return workspace.verify_bytes(log.close())


@pytest.mark.parametrize(
    "outcome, verdict",
    [
        ((SUCCESS.encode(),), "SUPPORTED"),
        ((b"\xff\x00", "failed", "malformed_reply"), "PARTIALLY SUPPORTED"),
        ((b"", "failed", "http_error"), "PARTIALLY SUPPORTED"),
        ((None, "failed", "not_sent"), "PARTIALLY SUPPORTED"),
        ((TOOL_ERROR, "failed", "a_later_reason"), "PARTIALLY SUPPORTED"),
        ((TASK_HANDLE, "outcome_unknown", "task_pending"), "outcome_unknown"),
        (("<html>", "outcome_unknown", "http_error"), "outcome_unknown"),
        ((SUCCESS, "failed", "a_later_reason"), "INVALID"),
        ((SUCCESS, "failed", "succeeded"), "INVALID"),
        ((TOOL_ERROR, "failed", "protocol_error"), "INVALID"),
        ((TOOL_ERROR, "outcome_unknown", "tool_error"), "INVALID"),
        ((None, "failed", "timeout"), "INVALID"),
        ((None, "failed", "tool_error"), "INVALID"),
        ((None, "input_required", "http_error"), "INVALID"),
    ],
)
def test_verdict_depends_on_claim_matching_reply(workspace, outcome, verdict):
    report = verify_single_receipt(workspace, *outcome)
    assert report.verdicts == [verdict]
    assert report.problems == ({"CLAIM_CONTRADICTED"} if verdict == "INVALID" else set())
    assert report.findings == set()


@pytest.mark.parametrize(
    "text",
    [
        make_request(2),
        make_request("1"),
        make_request(1).replace("tools/call", "tools/list"),
        make_request(1).replace('"name"', '"name":"other","name"'),
        make_request(1).replace('"method"', '"Method":"ping","method"'),
        f"[{make_request(1)}]",
        make_request(1) + "x",
    ],
)
def test_request_that_differs_from_call_record_is_contradiction(workspace, text):
    assert verify_single_receipt(workspace, SUCCESS, request_text=text).problems == {"CLAIM_CONTRADICTED"}


@pytest.mark.parametrize(
    "token, tool, name", [('"a\\"b"', "é", "\\u00e9"), ("1.0", "\ufffd", "\\ud800"), ('"\\u0000"', "/", "\\/")]
)
def test_tool_names_and_ids_are_compared_decoded(workspace, token, tool, name):
    text = f'{{"id":{token},"method":"tools/call","params":{{"name":"{name}"}}}}'
    reply_text = SUCCESS.replace('"id":1', f'"id":{token}')
    members = {"rpc_id": token, "tool": tool}
    assert verify_single_receipt(workspace, reply_text, request_text=text, call_members=members).status == 0


def test_recorded_and_implied_gaps_are_reported(workspace):
    later = verify_single_receipt(workspace, SUCCESS, gaps=["LATER_GAP"])
    assert (later.verdicts, later.receipts[0]["gaps"]) == (["PARTIALLY SUPPORTED"], ["LATER_GAP"])
    implied = verify_single_receipt(workspace, TOOL_ERROR, "failed", "tool_error", gaps=[])
    assert (implied.status, implied.receipts[0]["gaps"]) == (3, ["TOOL_RESULT_MISSING"])
    assert verify_single_receipt(workspace, SUCCESS, gaps=["CONTENT_WITHHELD"]).status == 3


def test_withheld_failure_requires_both_allow_classes(workspace):
    log = Log()
    del log.add_failed_call()[1]["content"]
    log.close()
    allow_lists = ("partial", "withheld", "Partial, withheld")
    assert [workspace.verify_bytes(log, "--allow", allow).status for allow in allow_lists] == [3, 3, 0]


def test_second_outcome_of_call_is_invalid(workspace):
    log = Log()
    call, _ = log.add_failed_call()
    log.add_outcome(call, SUCCESS)
    report = workspace.verify_bytes(log.close())
    assert (report.verdicts, report.problems) == (["PARTIALLY SUPPORTED", "INVALID"], {"CALL_MISSING"})
    assert report.receipts[0]["id"] == report.receipts[1]["id"]


def test_wrong_call_hash_is_outcome_mismatch(workspace):
    assert verify_single_receipt(workspace, SUCCESS, call_hash="0" * 64).problems == {"OUTCOME_MISMATCH"}


def test_wrong_signed_length_is_content_mismatch(workspace):
    log = Log()
    call = log.add_call()
    valid_log = copy.deepcopy(log)
    body = valid_log.add_outcome(call, SUCCESS)["record"]["body"]
    log.add_outcome(call, SUCCESS, body={**body, "bytes": body["bytes"] + 1})
    assert workspace.verify_bytes(valid_log.close()).status == 0
    assert workspace.verify_bytes(log.close()).problems == {"CONTENT_MISMATCH"}


def test_descriptor_must_match_digest_unless_masked(workspace):
    for masked, findings in ((0, {"ENTRY_INVALID"}), (2, set())):
        log = Log()
        log.add_entry("contract", '{"name":"a"}', server="s", tool="a", contract="0" * 64, masked=masked)
        report = workspace.verify_bytes(log.close())
        assert (report.findings, report["summary"]["masked"]) == (findings, masked)


@pytest.mark.parametrize(
    "members",
    [
        {"later": {"b": [None, True, "\u001f😀", 2**53 - 1], "\ufb33": 1, "😀": 2}},
        {"transport": "pigeon", "store": 5, "zzz": "", "": 0, "actor": 'os:"\\\n'},
        {"server": "x" * 60000},
    ],
)
def test_unknown_record_members_are_accepted(workspace, members):
    assert verify_single_receipt(workspace, SUCCESS, call_members=members).status == 0


@pytest.mark.parametrize(
    "kind, members, expected_message",
    [
        ("call", {"server": None}, 'no "server"'),
        ("call", {"body": None}, 'no "body"'),
        ("call", {"actor": 5}, '"actor"'),
        ("call", {"tool": "x" * 1025}, "1 KiB"),
        ("call", {"server": "x" * 65536}, "64 KiB"),
        ("call", {"later": ["x" * 65536]}, "64 KiB"),
        ("call", {"contract": "A" * 64}, "lower-case"),
        ("call", {"body": {"bytes": 2**26 + 1, "digest": "0" * 64}}, "64 MiB"),
        ("call", {"body": 1}, '"body"'),
        ("call", {"later": -1}, "plain digits"),
        ("call", {"later": [1.5]}, "plain digits"),
        ("call", {"seq": 2**53}, "2^53"),
        ("call", {"prev": None}, '"prev"'),
        ("call", {"format": "ardyn-receipt/2"}, '"format"'),
        ("call", {"time": "2026-02-30T00:00:00.000000Z"}, '"time"'),
        ("call", {"time": "2026-12-01T09:00:00Z"}, '"time"'),
        ("open", {"recorder": "r", "store": "0" * 32, "number": 0}, "exactly when"),
        ("message", {"server": "s", "from": "proxy"}, '"from"'),
        ("outcome", {"operation": "later"}, '"operation"'),
        ("outcome", {"reason": "why"}, '"reason"'),
        ("outcome", {"operation": "failed"}, '"reason"'),
        ("outcome", {"gaps": [1]}, '"gaps"'),
    ],
)
def test_signed_record_with_invalid_member_is_malformed(workspace, kind, members, expected_message):
    log = Log()
    if kind == "call":
        log.add_call(**members)
    elif kind == "outcome":
        log.add_outcome(log.add_call(), SUCCESS, **members)
    else:
        log.add_entry(kind, **members)
    report = workspace.verify_bytes(log.close())
    assert report.status == 1
    assert report["findings"][0]["code"] == "MALFORMED_ENTRY"
    assert expected_message in report["findings"][0]["message"]


@pytest.mark.parametrize(
    "members", [{"number": 1}, {"after": "0" * 32}, {"labels": {"a": 1}}, {"heads": [{"seq": 1}]}, {"heads": {}}]
)
def test_signed_open_with_invalid_member_is_malformed(workspace, members):
    assert "MALFORMED_ENTRY" in workspace.verify_bytes(make_closed_log(**members)).findings


@pytest.mark.parametrize(
    "old, new",
    [
        ('"seq":1,', '"seq":1.0,'),
        ('"seq":1,', '"seq":1,"s\\u0065q":1,'),
        ('"bytes":', '"bytes":1,"bytes":'),
        ('"salt":', '"base64":"","salt":'),
        ('"salt":', '"note":"","salt":'),
        ('"content":{', '"content":{},"content":{'),
        ('"content":{', '"content":null,"x":{'),
        ('"sig":', '"record":{},"sig":'),
        ('"sig":"', '"sig":"0'),
        ('"text":"', '"text":"\\ud800'),
        ('"text":', '"base64":'),
        ('{"record":', '{"record":[],"x":'),
        ('"kind":', '"a":' + "[" * 511 + "]" * 511 + ',"kind":'),
    ],
)
def test_ambiguous_entry_is_malformed(workspace, old, new):
    log_lines = bytes(make_closed_log(1)).decode().splitlines()
    assert old in log_lines[1]
    log_lines[1] = log_lines[1].replace(old, new, 1)
    finding = workspace.verify_bytes("\n".join(log_lines) + "\n")["findings"][0]
    assert (finding["code"], finding["line"]) == ("MALFORMED_ENTRY", 2)


@pytest.mark.parametrize("text", ["/wA", "/wB=", "_wA=", "/wA=\n", "/wA==", "/wA=/wA=", "ÿwA="])
def test_noncanonical_base64_is_malformed(workspace, text):
    log = Log()
    entry = log.add_entry("message", b"\xff\x00", server="s", **{"from": "server"})
    assert workspace.verify_bytes(log.close()).status == 0
    entry["content"]["base64"] = text
    assert "MALFORMED_ENTRY" in workspace.verify_bytes(log).findings


def test_text_content_reencoded_as_base64_is_verified(workspace):
    log = make_closed_log(1)
    content = log.entries[2]["content"]
    content["base64"] = base64.b64encode(content.pop("text").encode()).decode()
    assert workspace.verify_bytes(log).status == 0


@pytest.mark.parametrize(
    "make_invalid_document",
    [
        lambda call, outcome: make_document(),
        lambda call, outcome: make_document(outcome),
        lambda call, outcome: make_document(call, call),
        lambda call, outcome: make_document(call, outcome, outcome),
        lambda call, outcome: make_document(call, outcome)[:-1] + b',"note":1}',
        lambda call, outcome: make_document(call, outcome)[:-1],
        lambda call, outcome: to_compact_json({"entries": [call, outcome]}),
        lambda call, outcome: to_compact_json({"format": "ardyn-receipt/1", "entries": call}),
    ],
)
def test_document_with_invalid_structure_is_malformed(workspace, make_invalid_document):
    report = workspace.verify_bytes(make_invalid_document(*Log().add_successful_call()), name="receipt.json")
    assert (report.status, report.findings, report.verdicts) == (1, {"MALFORMED_ENTRY"}, [])


def test_document_entry_requires_own_signature(workspace):
    report = workspace.verify_bytes(make_document(*Log().add_successful_call(bad_sig=True)), name="receipt.json")
    assert report.problems == {"SIGNATURE_INVALID"}


@pytest.mark.parametrize("members", [{"call": 0}, {"log": "0" * 32}, {"seq": 1}, {"key": None}])
def test_document_with_foreign_outcome_is_mismatch(workspace, members):
    log = Log()
    call = log.add_call()
    if "key" in members:
        log.key, members = OTHER_KEY, {}
    outcome = log.add_outcome(call, SUCCESS, **members)
    assert outcome["record"]["call_hash"] == compute_entry_hash(call)
    report = workspace.verify_bytes(make_document(call, outcome), name="receipt.json")
    assert report.problems == {"OUTCOME_MISMATCH"}


def test_duplicate_documents_count_once_unless_altered(workspace):
    text = make_document(*Log().add_successful_call())
    workspace.write_file("in/a.json", text)
    workspace.write_file("in/b.json", text.replace(b',"entries":', b' ,\n"entries": '))
    assert workspace.verify("in").verdicts == ["SUPPORTED"]
    workspace.write_file("in/c.json", text.replace(b"done", b"gone"))
    assert workspace.verify("in").verdicts == ["SUPPORTED", "INVALID"]


def test_later_format_is_not_checked(workspace):
    later = to_json_lines([{"record": {"format": "ardyn-receipt/2", "x": 1.5}, "new": 1}]) + b"anything\n"
    for data in (later, '{"entries":7,"format":"ardyn-receipt/10"}', '{"v":1,"format":"ardyn-receipt/2"}'):
        report = workspace.verify_bytes(data)
        assert (report.status, report.findings) == (2, set())
        assert "later format" in report.stderr
    assert workspace.verify_bytes(bytes(make_closed_log()) + later).findings == {"MALFORMED_ENTRY"}
    assert workspace.verify_bytes(later.replace(b"/2", b"/0")).status == 1
