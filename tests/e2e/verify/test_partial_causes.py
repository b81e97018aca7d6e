"""Reports state why a receipt is PARTIALLY SUPPORTED."""

import json
import re

import pytest

from support.evidence import Log, make_document, make_reply, to_compact_json

INPUT_REQUEST = to_compact_json({"jsonrpc": "2.0", "id": 1, "result": {"resultType": "input_required"}})
TOOL_ERROR = ((make_reply(isError=True), "failed", "tool_error"), {})
INPUT_REQUIRED = ((INPUT_REQUEST, "input_required", "input_required"), {})
RECORDED_GAP = ((make_reply(),), {"gaps": ["FUTURE_GAP"]})
SUCCESS = ((make_reply(),), {})


@pytest.mark.parametrize(
    "outcome, is_withheld, expected_cause",
    [
        (TOOL_ERROR, False, "call failed"),
        (TOOL_ERROR, True, "call failed and content withheld"),
        (INPUT_REQUIRED, False, "input required"),
        (INPUT_REQUIRED, True, "input required and content withheld"),
        (RECORDED_GAP, False, "recorded gap"),
        (RECORDED_GAP, True, "recorded gap and content withheld"),
        (SUCCESS, True, "content withheld"),
    ],
)
def test_reports_label_partial_verdict_with_cause(workspace, outcome, is_withheld, expected_cause):
    arguments, members = outcome
    log = Log()
    call = log.add_call()
    outcome_entry = log.add_outcome(call, *arguments, **members)
    if is_withheld:
        del call["content"]
    path = workspace.write_file("receipt.json", make_document(call, outcome_entry))
    for report_format in ("text", "junit", "sarif", "markdown", "github"):
        output = workspace.run_verifier("--format", report_format, path).stdout.decode()
        causes = re.findall(r"PARTIALLY SUPPORTED(?: \(([^)]*)\))?", output)
        assert set(causes) == {expected_cause}, report_format

    report = workspace.verify(path)
    assert (report.status, report.verdicts) == (3, ["PARTIALLY SUPPORTED"])
    assert "PARTIALLY SUPPORTED (" not in json.dumps(report)


@pytest.mark.parametrize("report_format", ["text", "junit", "markdown", "github"])
def test_totals_count_each_partial_cause(workspace, report_format):
    log = Log()
    log.add_successful_call()
    log.add_failed_call()
    log.add_failed_call()
    del log.add_successful_call()[1]["content"]
    output = workspace.run_verifier("--format", report_format, workspace.write_file("log.jsonl", log.close())).stdout
    assert b"4 receipts: 1 SUPPORTED, 3 PARTIALLY SUPPORTED (2 call failed, 1 content withheld)" in output
