"""The check command: each policy rule, and attempts to bypass it."""

import json
from xml.etree import ElementTree

import pytest

from support import AUDIT, run_process
from support.audit_cli import get_receipt_id, run_audit, run_audit_json, tamper_content
from support.audit_fixture import add_contract, make_descriptor
from support.evidence import (
    OTHER_KEY,
    Log,
    get_public_key_hex,
    make_closed_log,
    make_document,
    make_jwk,
    make_reply,
    to_compact_json,
)

NOW = "2026-12-01 10:00"


def get_violations(workspace, policy, log, *arguments, status=None, name="log.jsonl"):
    workspace.write_file("policy.json", json.dumps(policy))
    options = ["--policy", "policy.json", "--now", NOW, "--allow", "partial,unknown,withheld,open-log"]
    result = run_check_json(workspace, *options, *arguments, workspace.write_file(name, log))
    codes = [f["code"][7:] for f in result["findings"] if f["code"].startswith("POLICY_")]
    assert result["exit"] == (status if status is not None else 1 if codes else 0)
    return codes


def run_check_json(workspace, *arguments):
    result = run_process(
        AUDIT, "check", "--format", "json", "--trust", workspace.trust, *arguments, cwd=workspace.directory
    )
    report = json.loads(result.stdout)
    assert report["exit"] == result.returncode
    return report


def make_single_call_log(**members):
    log = Log()
    log.add_successful_call(**members)
    return log.close()


@pytest.mark.parametrize(
    "tools, server, tool, expected",
    [
        ({"allow": ["read_*"]}, "notes", "read_note", []),
        ({"allow": ["notes/*"]}, "notes", "read_note", []),
        ({"allow": ["io.example/notes/read_?ote"]}, "io.example/notes", "read_note", []),
        ({"allow": []}, "notes", "read_note", ["TOOL_NOT_ALLOWED"]),
        ({"allow": ["read_note"]}, "notes", "Read_note", ["TOOL_NOT_ALLOWED"]),
        ({"allow": ["r?ad_note"]}, "notes", "read_note\0x", ["TOOL_NOT_ALLOWED"]),
        ({"allow": ["notes/*"]}, "evil", "notes/read_note", ["TOOL_NOT_ALLOWED"]),
        ({"allow": ["*"], "deny": ["delete_*"]}, "notes", "DELETE_all", ["TOOL_DENIED"]),
        ({"deny": ["*_all"]}, "notes", "x\0/\n_all", ["TOOL_DENIED"]),
        ({"deny": ["notes/rm"]}, "notes", "rm\0x", ["TOOL_DENIED"]),
        ({"deny": "notes/fs/*"}, "notes", "fs/rm", ["TOOL_DENIED"]),
        ({"deny": ["other/*"]}, "notes", "read_note", []),
        ({"require": ["read_*", "notes/write"]}, "notes", "read_note", ["TOOL_REQUIRED"]),
    ],
)
def test_tool_rules_match_globs(workspace, tools, server, tool, expected):
    assert get_violations(workspace, {"tools": tools}, make_single_call_log(server=server, tool=tool)) == expected


def test_required_tool_needs_verified_success(workspace):
    log = Log()
    log.add_failed_call()
    log.add_timed_out_call()
    del log.add_successful_call()[1]["content"]
    tamper_content(log.add_successful_call()[1], "done", "gone")
    assert get_violations(workspace, {"tools": {"require": "read_note"}}, log.close()) == ["TOOL_REQUIRED"]


WORK_PATH_RULE = {"path": "/path", "must_match": "^/work/[a-z/]+$"}
SSH_PATH_RULE = {"path": "path", "must_not_match": "(^|/)\\.ssh"}
DROP_TABLE_RULE = {"must_not_match": "drop +table", "ignore_case": True}
NESTED_PATH_RULE = {"path": "/o/u", "must_match": "^ok$", "optional": True}
REJECTED, UNREADABLE = ["ARGUMENT_REJECTED"], ["ARGUMENT_UNREADABLE"]


@pytest.mark.parametrize(
    "rule, arguments, expected",
    [
        (WORK_PATH_RULE, '{"path":"/work/a"}', []),
        (WORK_PATH_RULE, '{"path":"\\/w\\u006frk/a"}', []),
        (WORK_PATH_RULE, '{"path":["/work/a","/work/b"]}', []),
        (WORK_PATH_RULE, '{"path":"/work/a\\n"}', REJECTED),
        (WORK_PATH_RULE, '{"path":"/etc\\n/work/a"}', REJECTED),
        (WORK_PATH_RULE, '{"path":"/work/a\\u0000/../x"}', REJECTED),
        (WORK_PATH_RULE, '{"path":"/work/a","path":"/etc"}', REJECTED),
        (WORK_PATH_RULE, '{"path":"/work/a","PATH":"/etc"}', REJECTED),
        (WORK_PATH_RULE, '{"Path":"/work/a"}', REJECTED),
        (WORK_PATH_RULE, '{"path":["/work/a","/etc"]}', REJECTED),
        (WORK_PATH_RULE, '{"path":[]}', REJECTED),
        (WORK_PATH_RULE, '{"path":null}', REJECTED),
        (WORK_PATH_RULE, "{}", REJECTED),
        ({**WORK_PATH_RULE, "optional": True}, "{}", []),
        ({**WORK_PATH_RULE, "tool": "other"}, "{}", []),
        ({"path": "/f/*/to", "must_match": "@ok$"}, '{"f":[{"to":"a@ok"},{"to":"b@ok"}]}', []),
        ({"path": "/f/*/to", "must_match": "@ok$"}, '{"f":[{"to":"a@ok"},{"to":"b@no"}]}', REJECTED),
        ({"path": "/a~1b/1", "must_match": "^[0-9]{2}$"}, '{"a/b":[1,22]}', []),
        (SSH_PATH_RULE, '{"path":"/a/b.ssh","other":"/.ssh"}', []),
        (SSH_PATH_RULE, '{"p\\u0061th":"/a/\\u002essh"}', REJECTED),
        (SSH_PATH_RULE, '{"path":"x\\u0000\\ud800/.ssh"}', REJECTED),
        (SSH_PATH_RULE, '{"path":{"/.ssh":1}}', REJECTED),
        (SSH_PATH_RULE, '"{\\"path\\":\\"/.ssh\\"}"', REJECTED),
        (SSH_PATH_RULE, '{"path":"%s/.ssh"}' % ("é" * 3000), REJECTED),
        (SSH_PATH_RULE, '{"path":"%s\\n.ssh"}' % ("a" * 3000), []),
        (DROP_TABLE_RULE, '{"a":[{"b":"x; Drop  Table y"}]}', REJECTED),
        (NESTED_PATH_RULE, json.dumps({"o": '{"u":"evil"}'}), REJECTED),
        (NESTED_PATH_RULE, json.dumps({"o": "{'u':'evil'}"}), REJECTED),
        (NESTED_PATH_RULE, json.dumps({"o": '{"u":"ok"}'}), []),
        (NESTED_PATH_RULE, json.dumps({"o": '{"v":"evil"}'}), []),
        (NESTED_PATH_RULE, '{"o":[{"u":"evil"}]}', REJECTED),
        (
            {"path": "/f/*/to", "must_match": "@ok", "optional": True},
            json.dumps({"f": '[{"to":"a@ok"},{"to":"b"}]'}),
            REJECTED,
        ),
        ({"path": "/o/u", "must_not_match": "^evil"}, json.dumps({"o": '{"u":"\\u0065vil"}'}), REJECTED),
        ({"path": "f", "must_not_match": "^/etc"}, json.dumps({"f": ' ["/etc"]'}), REJECTED),
        ({"path": "f", "must_match": "\\.txt$"}, '{"f":"/etc/passwd\\u0000.txt"}', REJECTED),
        ({"path": "f", "must_not_match": "\\.pem$"}, '{"f":"key.pem\\u0000"}', REJECTED),
        ({"path": "n", "must_match": "(?i)^id-\\d+$"}, '{"n":"ID-42"}', []),
        ({"path": "n", "must_match": "(?i)^id-\\d+$"}, '{"n":"ID-d"}', REJECTED),
        ({"path": "f", "must_not_match": "(?:^|/)\\.ssh"}, '{"f":"a/.ssh"}', REJECTED),
        ({"path": "Größe", "must_not_match": "x"}, '{"GRÖßE":"x"}', REJECTED),
        (SSH_PATH_RULE, '{"path":"a"},"arguments\\u0000":{"path":"/.ssh"}', REJECTED),
        (DROP_TABLE_RULE, '{"a":"drop","b":"table"}', []),
    ],
    ids=lambda value: str(value)[:40],
)
def test_argument_rules_match_decoded_values(workspace, rule, arguments, expected):
    for name in ("arguments", "Arguments"):
        log = Log()
        params = f'{{"name":"read_note","{name}":{arguments}}}'
        log.add_outcome(
            log.add_call(f'{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}'), make_reply(1)
        )
        assert get_violations(workspace, {"arguments": [rule]}, log.close()) == expected


@pytest.mark.parametrize("rule", [WORK_PATH_RULE, SSH_PATH_RULE, DROP_TABLE_RULE, {**WORK_PATH_RULE, "optional": True}])
def test_argument_rule_fails_on_withheld_or_masked_content(workspace, rule):
    policy = {"arguments": [rule]}
    log = make_single_call_log(arguments={"path": "/work/a"})
    assert get_violations(workspace, policy, log) == []
    del log.entries[1]["content"]
    assert get_violations(workspace, policy, log) == UNREADABLE
    assert (
        get_violations(workspace, policy, make_single_call_log(arguments={"path": "/work/[masked]"}, masked=1))
        == UNREADABLE
    )
    masked_token_log = make_single_call_log(arguments={"path": "/work/a", "token": "[masked]"}, masked=1)
    assert get_violations(workspace, policy, masked_token_log) == ([] if "path" in rule else UNREADABLE)


def test_argument_rule_handles_long_value(workspace):
    policy = {"arguments": [{"must_not_match": "[a-z]+@[a-z]+\\.example"}]}
    assert (
        get_violations(workspace, policy, make_single_call_log(arguments={"text": "aé" * 200_000 + "a" * 1_000_000}))
        == []
    )


def test_lockfile_rejects_changed_new_or_absent_contract(workspace):
    def make_contract_log(*descriptors):
        log = Log()
        log.add_successful_call(
            contract=[add_contract(log, value) for value in descriptors][0] if descriptors else None
        )
        return log.close()

    locked_descriptor, policy = make_descriptor("read_note", "Reads"), {"lock": "lock.json"}
    run_audit(
        workspace,
        "contracts",
        "--write-lock",
        "lock.json",
        workspace.write_file("base.jsonl", make_contract_log(locked_descriptor)),
    )
    assert get_violations(workspace, policy, make_contract_log(locked_descriptor)) == []
    for log in (
        make_contract_log(make_descriptor("read_note", "Reads\u200b")),
        make_contract_log(locked_descriptor, make_descriptor("new", "")),
        make_contract_log(),
    ):
        assert get_violations(workspace, policy, log) == ["CONTRACT_NOT_LOCKED"]


@pytest.mark.parametrize(
    "policy, expected",
    [
        ({"limits": [{"max_calls": 4, "max_failures": 2, "max_failure_rate": 0.5}], "max_refusals": 1}, []),
        ({"limits": [{"max_calls": 3}]}, ["TOO_MANY_CALLS"]),
        ({"limits": [{"tool": "other", "max_calls": 0}]}, []),
        ({"limits": [{"max_failures": 1}]}, ["TOO_MANY_FAILURES"]),
        ({"limits": [{"max_failure_rate": 0.49}]}, ["TOO_MANY_FAILURES"]),
        ({"max_refusals": 0}, ["TOO_MANY_REFUSALS"]),
    ],
)
def test_limits_count_calls_failures_and_refusals(workspace, policy, expected):
    log = Log()
    log.add_successful_call()
    log.add_successful_call()
    log.add_failed_call()
    log.add_timed_out_call()
    log.add_entry("refusal", "{", code="not_json")
    assert get_violations(workspace, policy, log.close()) == expected


@pytest.mark.parametrize(
    "policy, expected",
    [
        ({"limits": [{"max_failures": 0}]}, ["TOO_MANY_FAILURES"]),
        ({"limits": [{"max_failure_rate": 0.5}]}, ["TOO_MANY_FAILURES"]),
        ({"no_unknown_writes": True}, ["WRITE_OUTCOME_UNKNOWN"]),
        ({"limits": [{"max_calls": 1}]}, []),
    ],
)
def test_withheld_reply_does_not_count_as_success(workspace, policy, expected):
    log = make_single_call_log()
    assert get_violations(workspace, policy, log) == []
    del log.entries[2]["content"]
    assert get_violations(workspace, policy, log) == expected


def test_signer_actor_and_label_rules_are_enforced(workspace):
    workspace.write_file(
        "trust.json", to_compact_json({"keys": [make_jwk(name="ci"), make_jwk(OTHER_KEY, name="laptop")]})
    )
    policy = {"signers": ["ci"], "actors": ["os:c?"], "labels": {"commit": "abc*"}}
    log = Log(labels={"commit": "abc123"})
    log.add_successful_call(actor="os:ci")
    assert get_violations(workspace, policy, log.close()) == []
    assert get_violations(workspace, {"signers": get_public_key_hex().upper()}, log) == []
    assert get_violations(workspace, policy, log, "--require-label", "commit=abc999") == ["LABEL_MISSING"]
    assert get_violations(workspace, policy, make_document(*log.entries[1:3]), name="r.json") == ["LABEL_MISSING"]
    assert get_violations(workspace, policy, make_closed_log(1, key=OTHER_KEY)) == [
        "ACTOR_NOT_ALLOWED",
        "SIGNER_NOT_ALLOWED",
        "LABEL_MISSING",
    ]


@pytest.mark.parametrize("calls", [0, 1])
def test_max_age_rejects_old_and_future_evidence(workspace, calls):
    options = ["--min-receipts", 0]
    assert get_violations(workspace, {"max_age": "1h"}, make_closed_log(calls), *options) == []
    assert get_violations(workspace, {"max_age": "59m"}, make_closed_log(calls), *options) == ["TOO_OLD"]
    future_log = make_closed_log(calls, start=Log().clock.replace(hour=11))
    assert get_violations(workspace, {"max_age": "1h"}, future_log, *options) == ["TOO_OLD"]


def test_no_unknown_writes_exempts_only_read_only_tools(workspace):
    log = Log()
    add_contract(log, {"name": "hinted", "annotations": {"readOnlyHint": True}})
    log.add_timed_out_call(tool="listed")
    log.add_timed_out_call(tool="gateway", effect_class="read")
    log.add_failed_call(tool="failed")
    log.add_timed_out_call(tool="hinted")
    log.add_timed_out_call(tool="listed", effect_class="write")
    log.add_call(tool="crashed")
    log.add_outcome(log.add_call(tool="garbled"), '{"jsonrpc":', "failed", "malformed_reply")
    policy = {"no_unknown_writes": True, "tools": {"read_only": ["listed"]}}
    assert get_violations(workspace, policy, log) == ["WRITE_OUTCOME_UNKNOWN"] * 4


def test_waiver_applies_to_matching_violations_until_expiry(workspace):
    log = Log()
    first, _ = log.add_successful_call(tool="rm")
    log.add_successful_call(tool="rm")
    log.add_successful_call(tool="mv")
    log.close()

    def count_violations(**members):
        waiver = {"rule": "POLICY_TOOL_DENIED", "reason": "clean-up", "expires": "2026-12-02", **members}
        return len(get_violations(workspace, {"tools": {"deny": "*"}, "waivers": [waiver]}, log))

    assert [
        count_violations(tool="rm"),
        count_violations(receipt=get_receipt_id(first)),
        count_violations(rule="POLICY_TOO_OLD"),
    ] == [1, 2, 3]
    assert [count_violations(expires="2026-12-01"), count_violations(expires=NOW), count_violations()] == [3, 3, 0]
    result = run_audit(workspace, "check", "--policy", "policy.json", "--now", NOW, "log.jsonl")
    assert "Violations waived: 3" in result.out and "clean-up" in result.err
    result = run_audit(workspace, "check", "--policy", "policy.json", "--now", "2027-01-01", "log.jsonl", status=1)
    assert "waiver expired" in result.out


WAIVER = {"rule": "POLICY_TOO_OLD", "reason": "why", "expires": "2027-01-01"}


@pytest.mark.parametrize(
    "policy, cause",
    [
        ({}, "no rule"),
        ([], "must be an object"),
        ({"Tools": {}}, 'unknown key "Tools"'),
        ({"tools": {"denied": ["x"]}}, 'unknown key "denied"'),
        ({"tools": {"deny": ["^rm.*$"]}}, "not a glob"),
        ({"tools": {"deny": ["rm, mv"]}}, "not a glob"),
        ({"tools": {"deny": ["rm\u200b"]}}, "invisible"),
        ({"tools": {"deny": None}}, "array of non-empty strings"),
        ({"limits": [{"max_calls": "3"}]}, "non-negative integer"),
        ({"limits": [{"max_call": 3}]}, "item 1: unknown key"),
        ({"limits": [{"max_failure_rate": 5}]}, "fraction"),
        ({"arguments": [{"path": "/a"}]}, "must_match"),
        ({"arguments": [{"path": "a.b", "must_not_match": "x"}]}, "JSON Pointer"),
        *(
            ({"arguments": [{"path": path, "must_not_match": "x"}]}, "complete name")
            for path in ("file*", "/a/b?", "/a[0]", "/a//b")
        ),
        ({"arguments": [{"must_not_match": "(?=x)"}]}, "regular expression"),
        ({"arguments": [{"must_not_match": "[\\q]"}]}, "regular expression"),
        ({"max_age": "1M"}, "not a duration"),
        ({"no_unknown_writes": "true"}, "true or false"),
        ({"lock": "absent.json"}, "absent.json"),
        ({"lock": "trust.json"}, "not a lock"),
        ({"format": "ardyn-policy/2"}, "this release"),
        ({"max_age": "1h", "waivers": [{**WAIVER, "reason": " "}]}, "reason"),
        ({"max_age": "1h", "waivers": [{**WAIVER, "expires": "30d"}]}, "not a time"),
        ({"max_age": "1h", "waivers": [{**WAIVER, "expires": "01/02/2027"}]}, "ambiguous"),
        ({"max_age": "1h", "waivers": [{**WAIVER, "tool": []}]}, "empty list"),
        ({"max_age": "1h", "waivers": [{**WAIVER, "rule": "CHAIN_BROKEN"}]}, "cannot be waived"),
        ('{"max_age":"1h","max_age":"9d"}', "duplicate"),
    ],
)
def test_invalid_policy_is_reported_as_error(workspace, policy, cause):
    workspace.write_file("policy.json", policy if isinstance(policy, str) else json.dumps(policy))
    report = run_audit_json(
        workspace, "check", "--policy", "policy.json", workspace.write_file("log.jsonl", make_closed_log()), status=2
    )
    assert "policy.json" in report["errors"][0]["message"] and cause in report["errors"][0]["message"]


def test_check_uses_verifier_exit_statuses_and_formats(workspace):
    workspace.write_file("policy.json", '\ufeff{\r\n"tools": {"deny": ["rm"]}}\r\n')
    log = make_closed_log(1)
    log.entries.pop()
    run_audit(workspace, "check", "--policy", "policy.json", workspace.write_file("open.jsonl", log), status=3)
    run_audit(workspace, "check", "--policy", "policy.json", "--tool", "typo", "open.jsonl", status=2)
    for _ in range(120):
        log.add_successful_call(tool="rm")
    names = ("json", "jsonl", "junit", "sarif", "markdown", "github")
    outputs = [part for name in names for part in ("--output", f"{name}=out.{name}.txt")]
    result = run_audit(
        workspace,
        "check",
        "--policy",
        "policy.json",
        *outputs,
        workspace.write_file("log.jsonl", log.close()),
        status=1,
    )
    assert "and 20 more" in result.out and "violates the policy 120 times" in result.out
    reports = {name: (workspace.directory / f"out.{name}.txt").read_text() for name in names}
    assert all("POLICY_TOOL_DENIED" in text for text in reports.values())
    assert ElementTree.fromstring(reports["junit"]).findall(".//failure")
    assert json.loads(reports["sarif"])["runs"][0]["results"][0]["ruleId"] == "POLICY_TOOL_DENIED"
    result = run_audit(
        workspace, "check", "--policy", "policy.json", "--output", "json=policy.json", "log.jsonl", status=2
    )
    assert "overwrite" in result.err and "deny" in (workspace.directory / "policy.json").read_text()
