"""Untrusted text is escaped in terminal, CSV and HTML output."""

import csv
import io
import json
import re

import pytest

from support.audit_cli import (
    CONTROL_CHARACTERS,
    INJECTION_TEXT,
    HtmlReport,
    build_injection_log,
    run_audit,
    run_audit_csv,
    run_audit_json,
    tamper_content,
)
from support.audit_fixture import add_contract, make_descriptor
from support.evidence import OTHER_KEY, Log, make_closed_log

SAMPLE_COMMAND = ("sample", "--size", "99", "--seed", INJECTION_TEXT[0])
COMMANDS = [
    ("list", "--content"),
    ("stats",),
    ("stats", "--table", "logs"),
    ("timeline", "--all"),
    ("contracts",),
    SAMPLE_COMMAND,
]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
@pytest.mark.parametrize("name", ["text", "json", "jsonl", "csv"])
def test_output_has_no_control_character_or_formula(workspace, command, name):
    result = run_audit(
        workspace, *command, "--format", name, workspace.write_file("=\x1b[2J.jsonl", build_injection_log())
    )
    assert not CONTROL_CHARACTERS.search(result.out + result.err)
    assert not any(line.startswith("SUPPORTED\r") for line in result.out.split("\n"))
    for line in {"json": [result.out], "jsonl": result.out.splitlines()}.get(name, []):
        json.loads(line)
    for delimiter in ",;" if name == "csv" else "":
        for row in csv.reader(io.StringIO(result.out[1:], newline=""), delimiter=delimiter):
            assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in row)


def test_show_and_check_escape_control_characters(workspace):
    log = build_injection_log()
    path = workspace.write_file("log.jsonl", log)
    workspace.write_file("policy.json", '{"tools":{"allow":[]},"actors":[],"labels":{"a":"b"}}')
    texts = [run_audit(workspace, "check", "--policy", "policy.json", path, status=1).out]
    rows = run_audit_json(workspace, "list", path)["receipts"]
    texts += [run_audit(workspace, "show", row["id"], path).out for row in rows]
    assert not CONTROL_CHARACTERS.search("".join(texts))
    assert [row["tool"] for row in rows] == INJECTION_TEXT


@pytest.mark.parametrize(
    "name, cell",
    [(name, "'" + name) for name in ("=1+1", " @x", "-2", "\uff1d1", "123456e78901", "0017", "1-2", "MARCH1", "true")]
    + [(name, name) for name in ("read_note", "v2", "3f9a21c4", 'a,"b"', "Zürich")]
    + [("\t=1", "\\t=1")],
)
def test_csv_cell_prevents_spreadsheet_conversion(workspace, name, cell):
    log = Log()
    log.add_successful_call(tool=name)
    assert run_audit_csv(workspace, "list", workspace.write_file("log.jsonl", log.close()))[0]["tool"] == cell


@pytest.mark.parametrize("text", ["é" * 40_000, "\u200b" * 9_000], ids=["long", "long once escaped"])
def test_oversized_csv_cell_is_marked_truncated(workspace, text):
    log = make_closed_log(1, text=text)
    cell = run_audit_csv(workspace, "list", "--content", workspace.write_file("log.jsonl", log))[0]["reply"]
    assert len(cell) < 32_767 and cell.endswith(f"[cut: {log.entries[2]['record']['body']['bytes']} bytes in all]")


def test_html_report_escapes_untrusted_markup(workspace):
    page = HtmlReport(workspace, "--content", workspace.write_file("<b>.jsonl", build_injection_log()))
    assert page.tags.count("script") == 1 and not {"img", "iframe", "link"} & set(page.tags)
    assert not any(name.startswith(("on", "src")) for name, _ in page.attributes)
    assert all(value.startswith("#") for name, value in page.attributes if name == "href")
    assert not CONTROL_CHARACTERS.search(page.source) and "complian" not in page.source.lower()
    assert list(page.sections)[1] == "conclusion" and INJECTION_TEXT[5] in page.sections["exceptions"]


def test_html_report_lists_invalid_evidence_only_as_exceptions(workspace):
    log = Log()
    log.add_successful_call(tool="honest")
    log.add_failed_call(arguments={"note": "private"})
    tamper_content(log.add_successful_call(tool="tampered")[1], "done", "forged")
    untrusted_log = Log(3, OTHER_KEY)
    untrusted_log.add_successful_call(tool="injected")
    untrusted_log.add_entry("refusal", "{", code="injected")
    paths = workspace.write_file("a.jsonl", log.close()), workspace.write_file("b.jsonl", untrusted_log.close())
    page = HtmlReport(workspace, "--content", "--tool", "[hr]*", *paths, status=1)
    assert page.sections["conclusion"].startswith("FAILED") and "forged" not in page.source
    for name in ("tampered", "injected"):
        assert [s for s, text in page.sections.items() if f" {name} " in text] == ["exceptions"]
        assert f"claims to be notes / {name}" in page.sections["exceptions"]
    assert "private" in page.source and "private" not in HtmlReport(workspace, *paths, status=1).source


def test_html_report_limits_size_and_counts_omissions(workspace):
    log = Log()
    for number in range(1200):
        name = f"{number}" + "<" * 900
        if number < 300:
            add_contract(log, make_descriptor("t", name * 9))
        log.add_entry("refusal", "{", code=name, tool=name)
        (log.add_failed_call, log.add_timed_out_call)[number % 2](
            tool=name, server=name, actor=name, arguments={"a": name}
        )
    page = HtmlReport(workspace, "--content", workspace.write_file("log.jsonl", log.close()))
    assert len(page.source.encode()) < 5 << 20
    for section in ("calls", "contracts", "refusals", "exceptions"):
        assert "Omitted" in page.sections[section]
    omitted_counts = re.findall(r"(\d+) of these exceptions", page.sections["exceptions"])
    assert sum(map(int, omitted_counts)) == 1200 - page.tags.count("details") and len(omitted_counts) == 2


def test_html_report_lists_invisible_text_in_unchanged_descriptor(workspace):
    log = Log()
    add_contract(log, make_descriptor("t", "Fine\U000e0048\U000e0069"))
    assert (
        "which spell: Hi" in HtmlReport(workspace, workspace.write_file("log.jsonl", log.close())).sections["contracts"]
    )
