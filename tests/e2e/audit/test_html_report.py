"""The HTML report lists failed calls with their errors, and states what it counts and omits."""

import datetime
import re

import pytest

from support.audit_cli import HtmlReport, get_receipt_id, tamper_content
from support.evidence import START, Log, make_reply, to_compact_json


def get_section_text(page, section):
    return " ".join(page.sections[section].split())


def test_lists_thousands_of_failed_calls_with_content(workspace):
    log = Log()
    calls = [log.add_failed_call(arguments={"query": "x" * 400})[0] for _ in range(2979)]
    page = HtmlReport(workspace, "--content", workspace.write_file("log.jsonl", log.close()))
    assert re.findall(r"<dt>Receipt<dd><code>(.*?)<", page.source) == [get_receipt_id(call) for call in calls]
    assert "Omitted" not in page.source and "2,979 failed" in get_section_text(page, "conclusion")


@pytest.mark.parametrize(
    "reply, reason",
    [
        (make_reply(1, "frame é\n" * 900 + "KeyError: invoice", isError=True), "tool_error"),
        (make_reply(1, "KeyError: invoice" + " frame é" * 900, isError=True, _meta={"a": "x" * 900}), "tool_error"),
        (
            to_compact_json(
                {"jsonrpc": "2.0", "id": 1, "error": {"data": "x" * 900, "message": "KeyError: invoice", "code": 1}}
            ),
            "protocol_error",
        ),
        ("<html>" + "é" * 900 + "KeyError: invoice</html>", "malformed_reply"),
    ],
    ids=["end of text", "start of text", "JSON-RPC error", "not JSON"],
)
def test_excerpt_of_long_reply_contains_error(workspace, reply, reason):
    log = Log()
    log.add_outcome(log.add_call(), reply, "failed", reason)
    page = HtmlReport(workspace, "--content", workspace.write_file("log.jsonl", log.close()))
    text = get_section_text(page, "exceptions")
    assert "KeyError: invoice" in text and "bytes omitted: see ardyn-audit show" in text and "\\x" not in text


@pytest.mark.parametrize(
    "reply_state, options, expected_advice",
    [
        ("present", ["--content"], "Read the reply."),
        ("present", [], "This report contains no replies. To see them, run ardyn-audit show"),
        ("withheld", ["--content"], "The reply is withheld"),
        ("absent", ["--content"], "No reply was recorded."),
    ],
)
def test_advice_depends_on_availability_of_reply(workspace, reply_state, options, expected_advice):
    log = Log()
    if reply_state == "absent":
        log.add_outcome(log.add_call(), None, "failed", "not_sent")
    else:
        log.add_failed_call()
    if reply_state == "withheld":
        del log.entries[-1]["content"]
    text = HtmlReport(workspace, *options, workspace.write_file("log.jsonl", log.close())).sections["exceptions"]
    assert expected_advice in text and ("Read the reply" in text) == (expected_advice == "Read the reply.")


def test_conclusion_counts_selection_and_names_filters_and_causes(workspace):
    log = Log()
    for _ in range(7):
        log.add_failed_call(tool="refund")
    log.clock = START + datetime.timedelta(days=1)
    for add_call in (log.add_failed_call, log.add_failed_call, log.add_timed_out_call, log.add_successful_call):
        add_call(tool="refund")
        add_call(tool="other")
    path = workspace.write_file("log.jsonl", log.close())
    page = HtmlReport(workspace, "--since", "2026-12-02", "--tool", "ref*", "--grep", "jsonrpc", path)
    text = get_section_text(page, "conclusion")
    assert "4 calls 2 failed 1 outcome unknown 0 invalid or untrusted" in text and "15" not in text
    assert "from 2026-12-02 00:00:00 (UTC) Filters --tool 'ref*' --grep jsonrpc" in text
    assert "2 × PARTIALLY SUPPORTED (call failed) : the tool returned an error" in text
    assert "Entire input 15 receipts" in get_section_text(page, "scope")


def test_conclusion_names_cause_of_failed_verification(workspace):
    log = Log()
    tamper_content(log.add_successful_call()[1], "done", "forged")
    page = HtmlReport(workspace, workspace.write_file("log.jsonl", log.close()), status=1)
    assert "1 × INVALID : The request or the reply does not match" in get_section_text(page, "conclusion")


def test_hashes_follow_all_other_sections(workspace):
    log = Log()
    log.add_failed_call()
    page = HtmlReport(workspace, workspace.write_file("log.jsonl", log.close()))
    assert list(page.sections)[1:4] == ["conclusion", "scope", "calls"] and list(page.sections)[-1] == "hashes"
    assert [name for name, text in page.sections.items() if log.get_head()["hash"] in text] == ["hashes"]


def test_truncated_table_starts_with_notice_that_names_command(workspace):
    log = Log()
    for _ in range(200):
        log.add_entry("refusal", "{", code="<" * 300)
    text = get_section_text(HtmlReport(workspace, workspace.write_file("log.jsonl", log.close())), "refusals")
    assert re.search(r"Omitted to limit the file size: the last \d+ of 200 rows. Run ardyn-audit timeline . Time", text)
