"""check never passes because a rule could not match, or because there was nothing to check."""

import json

import pytest

from support import AUDIT, run_process
from support.audit_cli import run_audit
from support.audit_fixture import add_contract, add_message, make_descriptor
from support.evidence import Log, make_closed_log

STRING = {"type": "string"}


def check_policy(workspace, policy, log, *options):
    """Returns the finding codes without their prefix, or the error message for exit status 2."""
    workspace.write_file("policy.json", policy if isinstance(policy, str) else json.dumps(policy))
    arguments = ["--format", "json", "--trust", workspace.trust, "--policy", "policy.json", *options]
    result = run_process(AUDIT, "check", *arguments, workspace.write_file("log.jsonl", log), cwd=workspace.directory)
    report = json.loads(result.stdout)
    if result.returncode == 2:
        return report["errors"][0]["message"]
    codes = [finding["code"].removeprefix("POLICY_") for finding in report["findings"]]
    assert result.returncode == (1 if codes else 0)
    return codes


def create_query_log(arguments=None, schema=None):
    log = Log()
    contract = schema and add_contract(log, {"name": "run_query", "inputSchema": schema}, "db")
    log.add_successful_call(
        server="db", tool="run_query", arguments=arguments or {"sql": "DROP TABLE t"}, contract=contract
    )
    return log.close()


@pytest.mark.parametrize("glob", ["db / run_query", "db/ run_query", "DB /run_*"])
def test_tool_pattern_accepts_report_name_syntax(workspace, glob):
    log = create_query_log()
    assert check_policy(workspace, {"tools": {"deny": glob}}, log) == ["TOOL_DENIED"]
    assert check_policy(workspace, {"limits": [{"tool": glob, "max_calls": 0}]}, log) == ["TOO_MANY_CALLS"]
    assert check_policy(workspace, {"arguments": [{"tool": glob, "must_match": "^SELECT"}]}, log) == [
        "ARGUMENT_REJECTED"
    ]


@pytest.mark.parametrize(
    "glob",
    [
        "database/run_query",
        "database/run_*",
        "db.run_query",
        "db:run_*",
        "mcp__db__run_query",
        "runQuery",
        "run-query",
        "db",
    ]
    + ["run.*", "run_%", "run-*", "`run_*`", "purge run_query", "purge; db/run_query"],
)
def test_misnamed_tool_is_violation(workspace, glob):
    for policy in (
        {"tools": {"deny": glob}},
        {"limits": [{"tool": glob, "max_calls": 0}]},
        {"arguments": [{"tool": glob, "must_not_match": "DROP"}]},
    ):
        assert check_policy(workspace, policy, create_query_log()) == ["RULE_CANNOT_MATCH"]


def test_rule_for_other_recorded_or_waived_server_passes(workspace):
    policy = {"tools": {"deny": "production/run_query"}}
    log = Log()
    log.add_successful_call(server="db", tool="run_query")
    log.add_successful_call(server="production", tool="get_status")
    assert check_policy(workspace, policy, log.close()) == []
    waiver = {
        "rule": "POLICY_RULE_CANNOT_MATCH",
        "tool": "production/run_query",
        "reason": "absent",
        "expires": "2099-01-01",
    }
    assert check_policy(workspace, {**policy, "waivers": [waiver]}, create_query_log()) == []


@pytest.mark.parametrize(
    "policy, cause",
    [
        ({"tools": {"deny": "db/"}}, "empty server or tool name"),
        ({"tools": {"deny": "/run_query"}}, "empty server or tool name"),
        (r'{"arguments":[{"must_not_match":"\bDROP\b"}]}', "write the backslash twice"),
        (r'{"arguments":[{"must_not_match":"C:\files"}]}', "write the backslash twice"),
        ({"arguments": [{"must_not_match": "$HOME"}]}, "can never match"),
        ({"arguments": [{"must_not_match": "rm|$(curl)"}]}, "can never match"),
        ({"arguments": [{"must_not_match": "a^b"}]}, "can never match"),
        ({"arguments": [{"path": "/sql ", "must_not_match": "DROP"}]}, "leading or trailing space"),
    ],
)
def test_unmatchable_rule_exits_2(workspace, policy, cause):
    assert cause in check_policy(workspace, policy, create_query_log())


@pytest.mark.parametrize("pattern", [r"\bDROP\b", "(^|;)DROP", "t$|x", "[$^a]?DROP", r"\$HOME|DROP"])
def test_matchable_pattern_is_accepted(workspace, pattern):
    assert check_policy(workspace, {"arguments": [{"must_not_match": pattern}]}, create_query_log()) == [
        "ARGUMENT_REJECTED"
    ]


@pytest.mark.parametrize(
    "path, schema, is_excluded",
    [
        ("query", {"properties": {"sql": STRING}}, True),
        ("query", {"properties": {"sql": STRING}, "additionalProperties": False}, True),
        ("/arguments/sql", {"properties": {"sql": STRING}}, True),
        ("/options/cdw", {"properties": {"options": {"properties": {"cwd": STRING}}}}, True),
        ("/files/*/nmae", {"properties": {"files": {"items": {"properties": {"name": STRING}}}}}, True),
        ("/limit/value", {"properties": {"limit": {"type": "integer"}}}, True),
        ("query", {"properties": {"query": STRING}}, False),
        ("query", {"properties": {"sql": STRING}, "additionalProperties": True}, False),
        ("query", {"anyOf": [{"properties": {"sql": STRING}}, {"properties": {"query": STRING}}]}, False),
        ("query", {"$ref": "#/$defs/arguments"}, False),
        ("query", {"type": "object"}, False),
        ("/files/*/name", {"properties": {"files": {"items": {"properties": {"name": STRING}}}}}, False),
        ("sql", {"properties": {"other": STRING}}, False),
    ],
)
def test_path_excluded_by_schema_is_violation(workspace, path, schema, is_excluded):
    policy = {"arguments": [{"tool": "run_query", "path": path, "must_not_match": "DELETE"}]}
    assert check_policy(workspace, policy, create_query_log(schema=schema)) == ["RULE_CANNOT_MATCH"] * is_excluded


@pytest.mark.parametrize("output_format", ["text", "json", "jsonl", "junit", "sarif", "markdown", "github"])
def test_reports_list_unapplied_rules(workspace, output_format):
    policy = {
        "tools": {"deny": ["purge"], "allow": ["db/*"]},
        "arguments": [{"path": "sql", "must_not_match": "DELETE"}, {"path": "url", "must_not_match": "x"}],
        "limits": [{"tool": "mail/*", "max_calls": 1}],
    }
    workspace.write_file("policy.json", json.dumps(policy))
    output = run_audit(
        workspace,
        "check",
        "--policy",
        "policy.json",
        "--format",
        output_format,
        workspace.write_file("log.jsonl", create_query_log()),
    ).out
    assert "Rules that applied to nothing: tools.deny `purge`, arguments item 2 `*`, limits item 1 `mail/*`." in output


def test_evidence_without_a_call_fails_unless_min_receipts_is_0(workspace):
    policy = {"tools": {"deny": "rm"}}
    assert check_policy(workspace, policy, make_closed_log(0)) == ["NO_CALLS"]
    assert check_policy(workspace, policy, make_closed_log(0), "--min-receipts", 0) == []


@pytest.mark.parametrize(
    "listings, is_missing",
    [
        ([[["read", "write"]]], False),
        ([[["read"], ["write"]]], False),
        ([[["read"]], [["read", "write"]]], False),
        ([[["read"]]], True),
        ([[["read", "write"]], [["read"]]], True),
        ([[["read", "write"]], [[]]], True),
    ],
    ids=["unchanged", "paginated", "added later", "absent", "removed later", "all removed"],
)
@pytest.mark.parametrize("log_number", [0, 4])
def test_locked_tool_must_be_in_latest_listing(workspace, listings, is_missing, log_number):
    def create_log(listings, number):
        log, contracts = Log(number=number, after="ab" * 16 if number else None), {}
        for pages in listings:
            for index, names in enumerate(pages):
                add_message(log, "client", id=index, method="tools/list", params={"cursor": "next"} if index else {})
                cursor = {"nextCursor": "next"} if index + 1 < len(pages) else {}
                add_message(
                    log, "server", id=index, result={"tools": [make_descriptor(name, "") for name in names], **cursor}
                )
                contracts |= {
                    name: add_contract(log, make_descriptor(name, "")) for name in names if name not in contracts
                }
        log.add_successful_call(tool="read", contract=contracts["read"])
        return log.close()

    run_audit(
        workspace,
        "contracts",
        "--write-lock",
        "lock.json",
        workspace.write_file("reviewed.jsonl", create_log([[["read", "write"]]], 0)),
    )
    workspace.write_file("policy.json", json.dumps({"lock": "lock.json"}))
    log_path = workspace.write_file("log.jsonl", create_log(listings, log_number))
    output = run_audit(
        workspace, "check", "--policy", "policy.json", "--allow", "excerpt", log_path, status=int(is_missing)
    ).out
    assert ("notes / write: the lock file has this tool" in output) == is_missing


@pytest.mark.parametrize(
    "rule, value, is_rejected",
    [
        ({"must_match": "^/work/"}, "/work/../etc/passwd", True),
        ({"must_match": "^/work/"}, "/work/a/../b", False),
        ({"must_match": "^src/"}, "src/../../x", True),
        ({"must_not_match": "^/etc/"}, "/tmp/../etc/passwd", True),
        ({"must_not_match": "^/etc/"}, "//etc/./passwd", True),
        ({"must_match": "^file:///work/"}, "file:///work/../etc/passwd", True),
        ({"must_match": "^https://host/public/"}, "https://host/public/%2E%2e/admin", True),
        ({"must_match": "^https://host/public/"}, "https://host/public/a?next=/../../b", False),
        ({"must_match": "^SELECT"}, "SELECT '/../x'", False),
    ],
)
def test_patterns_also_apply_to_the_normalized_path(workspace, rule, value, is_rejected):
    codes = check_policy(workspace, {"arguments": [rule]}, create_query_log({"path": value}))
    assert codes == ["ARGUMENT_REJECTED"] * is_rejected


def test_authenticated_actor_rule_rejects_declared_actor(workspace):
    log = Log()
    log.add_successful_call(actor="declared:ann")
    assert check_policy(workspace, {"actors": "user:ann"}, log.close()) == ["ACTOR_NOT_ALLOWED"]
    assert check_policy(workspace, {"actors": "declared:ann"}, log) == []
