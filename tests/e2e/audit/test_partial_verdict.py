"""Text and HTML output name the cause of PARTIALLY SUPPORTED. JSON and CSV values do not."""

import re

import pytest

from support.audit_cli import get_receipt_id, run_audit, run_audit_csv, run_audit_json
from support.evidence import Log

# The cause of each tool's partial verdict.
CAUSES = {
    "tool_a": "call failed",
    "tool_b": "content withheld",
    "tool_c": "call failed and content withheld",
}
ROW_COMMANDS = [["list"], ["timeline"], ["sample", "--size", 9, "--seed", "a"]]


@pytest.fixture
def receipt_ids(workspace):
    """Writes log.jsonl with one call for each tool in CAUSES, and returns the receipt ids by tool."""
    log, ids = Log(), {}
    for tool, cause in CAUSES.items():
        add_call = log.add_failed_call if "failed" in cause else log.add_successful_call
        call, outcome = add_call(tool=tool)
        if "withheld" in cause:
            del outcome["content"]
        ids[tool] = get_receipt_id(call)
    workspace.write_file("log.jsonl", log.close())
    return ids


@pytest.mark.parametrize("command", ROW_COMMANDS, ids=lambda command: command[0])
def test_text_row_names_cause(workspace, receipt_ids, command):
    output = run_audit(workspace, *command, "log.jsonl").out
    rows = re.findall(r"PARTIALLY SUPPORTED \(([a-z ]+)\) .* (tool_[abc]) ", output)
    assert {tool: cause for cause, tool in rows} == CAUSES


def test_show_names_cause(workspace, receipt_ids):
    for tool, cause in CAUSES.items():
        for options in ([], ["--reperform"]):
            output = run_audit(workspace, "show", *options, receipt_ids[tool], "log.jsonl").out
            assert f"PARTIALLY SUPPORTED ({cause})" in output.split("\nVerified ")[0]


def test_stats_counts_receipts_by_cause(workspace, receipt_ids):
    output = run_audit(workspace, "stats", "--table", "verdicts", "--tool", "tool_b", "log.jsonl").out
    assert re.findall(r"^PARTIALLY SUPPORTED \((.*)\) +(\d+) +(\d+)$", output, re.M) == [
        ("call failed", "1", "0"),
        ("call failed and content withheld", "1", "0"),
        ("content withheld", "1", "1"),
    ]


def test_html_report_names_cause_at_every_occurrence(workspace, receipt_ids):
    html = run_audit(workspace, "report", "-o", "-", "log.jsonl").out
    for tool, cause in CAUSES.items():
        assert f"<b>PARTIALLY SUPPORTED ({cause})</b> notes / {tool} " in html
    assert not re.search(r"PARTIALLY SUPPORTED(?! \((\d+ )?(call failed|content withheld))", html)


@pytest.mark.parametrize("command", ROW_COMMANDS, ids=lambda command: command[0])
def test_json_and_csv_verdict_has_no_cause(workspace, receipt_ids, command):
    report = run_audit_json(workspace, *command, "log.jsonl")
    for rows in (report.get("receipts") or report["events"], run_audit_csv(workspace, *command, "log.jsonl")):
        assert [row["verdict"] for row in rows if row["tool"]] == ["PARTIALLY SUPPORTED"] * len(CAUSES)


def test_json_stats_has_one_partial_row(workspace, receipt_ids):
    rows = run_audit_json(workspace, "stats", "log.jsonl")["verdicts"]
    assert [row for row in rows if "PARTIAL" in row["verdict"]] == [
        {"verdict": "PARTIALLY SUPPORTED", "receipts": 3, "selected": 3}
    ]
