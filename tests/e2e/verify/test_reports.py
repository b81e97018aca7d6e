"""Each report format, parsed as its consumer parses it, and the command line."""

import json
import os
import pty
import re
import subprocess
import time
import urllib.parse
import xml.etree.ElementTree as ElementTree

import pytest

from support import BUILD, ROOT, VERIFY, run_process
from support.evidence import Log, get_public_key_hex, make_closed_log, make_document, make_jwk, to_compact_json

INJECTION_TEXT = "x\x1b[2J\u202e\n::error::<b>]]>|`[a](b){0}%0A@all\x00"
FORMATS = ("text", "json", "jsonl", "junit", "sarif", "markdown", "github")


@pytest.fixture
def mixed_log_path(workspace):
    """A log with each verdict except UNTRUSTED (SUPPORTED twice), and one finding."""
    log = Log()
    (
        log.add_successful_call(),
        log.add_failed_call(tool=INJECTION_TEXT),
        log.add_successful_call(),
        log.add_timed_out_call(),
    )
    log.add_successful_call()[1]["content"]["text"] += " "
    return workspace.write_file("in/a b,é\x1b.jsonl", log)


@pytest.fixture(scope="module")
def log_with_many_issues():
    log = Log()
    for _ in range(5100):
        log.add_timed_out_call(tool="|" * 1000, bad_sig=True)
    log.add_successful_call()[1]["content"]["text"] += " "
    return bytes(log.close())


def render_report(workspace, name, *arguments, status=1):
    process = workspace.run_verifier("--format", name, *arguments)
    assert process.returncode == status
    return process.stdout.decode()


@pytest.mark.parametrize("name", FORMATS)
def test_reports_escape_control_and_bidirectional_characters(workspace, mixed_log_path, name):
    assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", render_report(workspace, name, "in"))


def test_text_report_has_cause_location_totals_and_advice(workspace, mixed_log_path):
    text = render_report(workspace, "text", "in")
    assert "SUPPORTED  receipt" not in text.replace("PARTIALLY SUPPORTED", "")
    for part in (
        "the tool returned an error",
        "the call timed out",
        "the reply on line 11 was changed after it was signed",
        "where: in/a b,é\\u001b.jsonl:10",
        "5 receipts: 2 SUPPORTED, 1 PARTIALLY SUPPORTED (call failed), 1 outcome_unknown, 1 INVALID",
        "0 masked values",
        f"{get_public_key_hex()}, trusted",
        "Period    2026-12-01T09:00:00.025000Z to 2026-12-01T09:00:00.250000Z",
        "--allow open-log",
    ):
        assert part in text
    assert text.splitlines()[-1].startswith("FAILED (exit 1)")


def test_reason_and_gap_codes_are_not_truncated_at_nul(workspace):
    log = Log()
    log.add_outcome(log.add_call(), None, "failed", "a\0b", gaps=["c\0d"])
    text = render_report(workspace, "text", workspace.write_file("log.jsonl", log.close()), status=3)
    assert "(a\\u0000b)" in text and "(c\\u0000d)" in text


def test_single_receipt_content_is_shown_unless_invalid(workspace):
    text = make_document(*Log().add_successful_call("the answer " + "x" * 3000, arguments={"q": "the question"}))
    output = render_report(workspace, "text", workspace.write_file("r.json", text), status=0)
    assert "the question" in output and "the answer" in output and "(total: 3084 bytes)" in output
    assert "the forgery" not in render_report(
        workspace, "text", workspace.write_file("r.json", text.replace(b"answer", b"forgery"))
    )


def test_json_report_has_documented_members(workspace, mixed_log_path):
    report = workspace.verify("in")
    log = report["findings"][0]["log"]
    assert report["receipts"][1] == {
        "id": f"{log}-3", "verdict": "PARTIALLY SUPPORTED", "operation": "failed",
        "reason": "tool_error", "server": "notes", "tool": INJECTION_TEXT,
        "time": "2026-12-01T09:00:00.100000Z", "gaps": ["TOOL_RESULT_MISSING"], "problems": [],
        "masked": 0, "source": mixed_log_path, "line": 4, "witnessed": None,
    }  # fmt: skip
    assert report["summary"]["verdicts"] == {
        "SUPPORTED": 2, "PARTIALLY SUPPORTED": 1, "outcome_unknown": 1, "UNTRUSTED": 0, "INVALID": 1,
    }  # fmt: skip

    rows = [json.loads(line) for line in render_report(workspace, "jsonl", "in").splitlines()]
    assert [row.pop("type") for row in rows] == ["receipt"] * 5 + ["finding", "summary"]
    assert rows == [*report["receipts"], *report["findings"], {"summary": report["summary"], "exit": 1}]


def test_json_rows_are_correct_after_template_cache_eviction(workspace):
    log, tools = Log(), [f"{n % 1500}-{'t' * 900}" for n in range(3000)]
    for tool in tools:
        log.add_call(tool=tool, bad_sig=True)
    assert [receipt["tool"] for receipt in workspace.verify_bytes(log).receipts] == tools


def parse_junit_statuses(text):
    suite = ElementTree.fromstring(text).find("testsuite")
    cases = suite.findall("testcase")
    assert len({case.get("name") for case in cases}) == len(cases) == int(suite.get("tests"))
    for element, attribute in (("failure", "failures"), ("error", "errors"), ("skipped", "skipped")):
        assert len(suite.findall(f"testcase/{element}")) == int(suite.get(attribute))
    return [next((part.tag for part in case if part.tag != "system-out"), "passed") for case in cases]


def test_junit_report_has_expected_test_cases(workspace, mixed_log_path):
    (
        workspace.write_file("in/x.jsonl", "bad\n"),
        workspace.write_file("in/y.jsonl", "bad\n"),
        workspace.write_file("in/z.jsonl", ""),
    )
    workspace.write_file("in/r.json", make_document(*Log(5).add_successful_call()))
    cases = parse_junit_statuses(render_report(workspace, "junit", "--allow", "partial,excerpt", "in"))
    assert cases == ["failure"] * 4 + ["error"] + ["failure"] * 2 + ["skipped"] * 2 + ["passed"] * 2
    passing = render_report(workspace, "junit", workspace.write_file("good.jsonl", make_closed_log(500)), status=0)
    assert parse_junit_statuses(passing) == ["passed"] * 2 and "500 SUPPORTED receipts" in passing


def parse_sarif_run(text):
    log = json.loads(text)
    assert log["version"] == "2.1.0"
    (sarif_run,) = log["runs"]
    for result in sarif_run["results"]:
        rule = sarif_run["tool"]["driver"]["rules"][result["ruleIndex"]]
        assert rule["id"] == result["ruleId"]
        assert all(rule[part]["text"] for part in ("shortDescription", "fullDescription", "help"))
    fingerprints = [result["partialFingerprints"]["primaryLocationLineHash"] for result in sarif_run["results"]]
    assert len(set(fingerprints)) == len(fingerprints)
    return sarif_run


def get_sarif_location(result):
    location = result["locations"][0]["physicalLocation"]
    return location["artifactLocation"]["uri"], location["region"]["startLine"]


def test_sarif_report_has_rules_locations_and_stable_fingerprints(workspace, mixed_log_path):
    results = parse_sarif_run(render_report(workspace, "sarif", "--allow", "partial", workspace.directory / "in"))[
        "results"
    ]
    assert [(result["ruleId"], result["level"]) for result in results] == [
        ("CONTENT_MISMATCH", "error"),
        ("OUTCOME_UNKNOWN", "warning"),
        ("LOG_NOT_CLOSED", "warning"),
        ("PARTIALLY_SUPPORTED", "note"),
    ]
    assert get_sarif_location(results[0]) == (urllib.parse.quote(mixed_log_path), 10)
    assert "\\[a\\](b){{0}}" in results[3]["message"]["text"]

    subprocess.run(["tar", "-czf", "q4.tgz", "in"], cwd=workspace.directory, check=True)
    archived_result = parse_sarif_run(render_report(workspace, "sarif", "./q4.tgz"))["results"][0]
    assert get_sarif_location(archived_result) == ("q4.tgz", 1) and ".jsonl:10" in archived_result["message"]["text"]
    assert archived_result["partialFingerprints"] == results[0]["partialFingerprints"]
    assert (
        parse_sarif_run(
            render_report(workspace, "sarif", workspace.write_file("a.jsonl", make_closed_log()), status=0)
        )["results"]
        == []
    )


def test_markdown_report_quotes_evidence_in_code_spans(workspace, mixed_log_path):
    rows = [line for line in render_report(workspace, "markdown", "in").splitlines() if line.startswith("| `")]
    assert [re.sub("`[^`|]+`", "", row) for row in rows] == ["|  |  |  |  |"] * 4


def test_github_report_has_escaped_annotations(workspace, mixed_log_path):
    *annotations, _, total = render_report(workspace, "github", "--allow", "unknown", "in").splitlines()
    assert [line.split()[0] for line in annotations] == ["::error"] * 3 + ["::notice"]
    assert annotations[0].startswith("::error file=in/a b%2Cé\\u001b.jsonl,line=10,title=INVALID::")
    assert "%250A" in annotations[1] and "4 exceptions" in total


def test_report_limits_retain_most_severe_issues_and_count_omitted(workspace, log_with_many_issues):
    outputs = [f"--output={name}={name}.out" for name in ("sarif", "junit", "markdown", "github")]
    assert workspace.run_verifier(*outputs, workspace.write_file("log.jsonl", log_with_many_issues)).returncode == 1
    sarif, junit, markdown, github = ((workspace.directory / option.split("=")[2]).read_text() for option in outputs)
    sarif_run = parse_sarif_run(sarif)
    assert (len(sarif_run["results"]), sarif_run["properties"]["resultsNotListed"]) == (5000, 101)
    assert sarif_run["results"][0]["ruleId"] == "CONTENT_MISMATCH"
    assert len(parse_junit_statuses(junit)) == 5001 and "101 more" in junit
    rows = markdown.count("\n| `")
    assert len(markdown.encode()) < 2**20 and f"{5101 - rows} more exceptions" in markdown
    assert github.count("::error ") == 10 and "5101 exceptions, of which 5091" in github


def test_reports_are_written_after_setup_error(workspace):
    outputs = [f"--output={name}={name}.out" for name in FORMATS]
    assert workspace.run_verifier("--trust", "absent.json", *outputs, "log.jsonl").returncode == 2
    assert all("absent.json" in (workspace.directory / f"{name}.out").read_text() for name in FORMATS)
    assert parse_junit_statuses((workspace.directory / "junit.out").read_text()) == ["error"] * 2


def test_report_in_input_directory_is_not_read_as_evidence(workspace):
    workspace.write_file("log.jsonl", make_closed_log())
    for _ in range(2):
        assert workspace.run_verifier("--output", "jsonl=a.jsonl", "--output", "json=z.json", ".").returncode == 0
    (workspace.directory / "a.jsonl").unlink()
    assert run_process("sh", "-c", f"{VERIFY} --trust trust.json . > out.json", cwd=workspace.directory).returncode == 0


@pytest.mark.parametrize("target", ["in/log.jsonl", "trust.json", "q4.tgz"])
def test_report_does_not_overwrite_input(workspace, target):
    workspace.write_file("in/log.jsonl", make_closed_log())
    subprocess.run(["tar", "-czf", "q4.tgz", "in"], cwd=workspace.directory, check=True)
    before = (workspace.directory / target).read_bytes()
    process = workspace.run_verifier("--output", f"json={target}", "in")
    assert process.returncode == 2 and b"overwrite" in process.stderr
    assert (workspace.directory / target).read_bytes() == before


def test_report_write_failure_exits_2(workspace):
    workspace.write_file("log.jsonl", make_closed_log())
    for outputs in (["json=/dev/full"], ["json=absent/a"], ["json=a", "junit=./a"]):
        process = workspace.run_verifier(*(f"--output={output}" for output in outputs), "log.jsonl")
        assert process.returncode == 2 and outputs[-1].split("=")[1].encode() in process.stderr


@pytest.mark.parametrize(
    "arguments, expected_message",
    [
        ([], "at least one"),
        (["--allow", "fail", "x"], "a failure cannot be allowed"),
        (["--jobs", "0", "x"], "--jobs"),
        (["--min-receipts", "-1", "x"], "non-negative integer"),
        (["--format", "xml", "x"], "formats"),
        (["--output", "report.xml", "x"], "FORMAT=FILE"),
        (["--nonsense", "x"], "unknown option --nonsense"),
        (["-zq", "x"], "unknown option -z"),
        (["x", "--heads"], "requires a value"),
    ],
)
def test_usage_error_exits_2_and_names_cause(workspace, arguments, expected_message):
    process = workspace.run_verifier(*arguments)
    assert (process.returncode, process.stdout) == (2, b"") and expected_message in process.stderr.decode()


def run_on_terminal(workspace, write_input, **variables):
    controller_fd, terminal_fd = pty.openpty()
    process = subprocess.Popen(
        [VERIFY, "--trust", workspace.trust, "-"], stdin=subprocess.PIPE, stdout=terminal_fd, stderr=terminal_fd,
        cwd=workspace.directory, env={**os.environ, "TERM": "xterm", **variables},
    )  # fmt: skip
    os.close(terminal_fd)
    write_input(process.stdin)
    process.stdin.close()
    assert process.wait() == 0
    output = b""
    with pytest.raises(OSError):
        while True:
            output += os.read(controller_fd, 65536)
    os.close(controller_fd)
    return output


def test_terminal_output_has_colour_and_progress_bar(workspace):
    data = bytes(make_closed_log(200))

    def write_with_delay(pipe):
        pipe.write(data[:-1])  # exceeds the pipe buffer, so the verifier has started
        pipe.flush()
        time.sleep(0.6)

    output = run_on_terminal(workspace, write_with_delay)
    assert b"Verifying" in output and b"\r\x1b[KChecked" in output and b"\x1b[32mPASSED" in output
    assert b"\x1b[3" not in run_on_terminal(workspace, lambda pipe: pipe.write(data), NO_COLOR="1")


def test_man_page_examples_pass(workspace):
    workspace.write_file("recorder.jwk", to_compact_json(make_jwk()))
    workspace.write_file("store/log.jsonl", make_closed_log())
    subprocess.run(["tar", "-czf", "q4.tar.gz", "store"], cwd=workspace.directory, check=True)
    examples = re.findall(r"^\.Dl \$ (.*)", (ROOT / "docs/man/ardyn-verify.1").read_text(), re.M)
    assert len(examples) == 3
    for example in examples:
        assert run_process("sh", "-c", f"{BUILD}/{example}", cwd=workspace.directory).returncode == 0


def test_report_does_not_overwrite_default_trust_file(workspace, isolated_home):
    trust = workspace.write_file(isolated_home / ".config/ardyn/trust.json", to_compact_json(make_jwk()))
    process = run_process(
        VERIFY, f"--output=json={trust}", workspace.write_file("log.jsonl", make_closed_log()), cwd=workspace.directory
    )
    assert process.returncode == 2 and trust.read_text() == to_compact_json(make_jwk())
