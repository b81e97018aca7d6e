"""The audit report in Chromium, with injection payloads in names and content."""

import json
import os
import shutil

from support import PEERS, ROOT, run_process
from support.audit_cli import INJECTION_TEXT, build_injection_log, run_audit
from support.evidence import Log

NODE_MODULES = PEERS / "browser" / "node_modules"


def observe_page(*paths):
    script = ROOT / "tests" / "browser" / "report.cjs"
    process = run_process(
        "node", script, shutil.which("chromium"), *paths, env={**os.environ, "NODE_PATH": str(NODE_MODULES)}
    )
    assert process.returncode == 0, process.stderr.decode()
    return json.loads(process.stdout)


def test_report_supports_search_expansion_and_printing(workspace):
    run_audit(
        workspace, "report", "--content", "-o", "r.html", workspace.write_file("log.jsonl", build_injection_log())
    )
    page, pdf = workspace.directory / "r.html", workspace.directory / "r.pdf"
    observed = observe_page(page, pdf)
    assert (observed["requests"], observed["consoleMessages"], observed["wasScriptInjected"]) == (
        [page.as_uri()],
        [],
        False,
    )
    assert observed["conclusion"]["y"] + observed["conclusion"]["height"] < 800
    assert len(set(observed["bars"])) == 8 and "rgb(0, 0, 0)" not in observed["bars"]
    assert (observed["initialCount"], observed["matchCount"], observed["countLabel"]) == (
        len(INJECTION_TEXT),
        1,
        f"1 of {len(INJECTION_TEXT)} shown",
    )
    assert (
        INJECTION_TEXT[5] in observed["collapsedText"]
        and "Arguments" not in observed["collapsedText"]
        and "Arguments" in observed["expandedText"]
    )
    assert max(observed["overflow"]) <= 0, "horizontal overflow at desktop, phone or print width"
    assert observed["printedCount"] == len(INJECTION_TEXT) and pdf.read_bytes().startswith(b"%PDF")
    assert observed["clippedText"] == []
    assert observed["colors"]["dark"] == ["rgb(20, 24, 31)", "rgb(228, 232, 239)"]
    assert observed["colors"]["print"] == observed["colors"]["light"] == ["rgb(255, 255, 255)", "rgb(27, 35, 48)"]


def test_search_states_count_of_omitted_exceptions(workspace):
    log = Log()
    for _ in range(1200):
        log.add_failed_call(server="<" * 200, tool="<" * 200, actor="<" * 600, arguments={"a": "<" * 300})
    run_audit(workspace, "report", "--content", "-o", "r.html", workspace.write_file("log.jsonl", log.close()))
    observed = observe_page(workspace.directory / "r.html")
    listed_count = observed["initialCount"]
    assert observed["countLabel"].startswith(f"0 of {listed_count} shown. Not searched: {1200 - listed_count} omitted")
    assert "ardyn-verify.html" in observed["countLabel"]
    assert "ardyn-audit list" in observed["countLabel"] and observed["clippedText"] == []


def test_report_script_passes_type_check():
    options = ["--noEmit", "--allowJs", "--checkJs", "--strict", "--target", "es2020"]
    process = run_process(NODE_MODULES / ".bin" / "tsc", *options, ROOT / "audit" / "html" / "report.js")
    assert process.returncode == 0, process.stdout.decode()
