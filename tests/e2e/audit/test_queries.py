"""Filters, and the list, sample, stats and heads commands."""

import datetime
import hashlib
import json
import random

import pytest

from support import AUDIT, FIXTURES, VERIFY, run_process
from support.audit_cli import get_receipt_id, run_audit, run_audit_csv, run_audit_json, tamper_content
from support.audit_fixture import add_message
from support.evidence import OTHER_KEY, Log, make_closed_log, make_document, make_reply

CASES = sorted(path.name for path in (FIXTURES / "cases").iterdir() if path.is_dir())


def get_clock_before(text):
    """Returns the Log.clock value that gives the next entry the time `text`."""
    return datetime.datetime.fromisoformat(text) - datetime.timedelta(milliseconds=25)


def list_tool_names(workspace, *arguments, **options):
    return [row["tool"] for row in run_audit_json(workspace, "list", *arguments, **options)["receipts"]]


@pytest.mark.parametrize("case", CASES)
def test_commands_agree_with_verifier(case, tmp_path):
    directory = FIXTURES / "cases" / case
    non_evidence_names = ("trust.json", "heads.json", "expect.json")
    paths = sorted(path.name for path in directory.iterdir() if path.name not in non_evidence_names)
    common = ["--trust", "trust.json", *paths]
    common += ["--heads", "heads.json"] if (directory / "heads.json").exists() else []
    verifier_report = json.loads(run_process(VERIFY, "--format", "json", *common, cwd=directory).stdout)
    has_missing_log = any(finding["class"] == "missing-log" for finding in verifier_report["findings"])
    status = 0 if verifier_report["exit"] == 3 and not has_missing_log else verifier_report["exit"]
    report = json.loads(run_process(AUDIT, "heads", *common, cwd=directory).stdout)
    heads_status = 2 if status == 0 and verifier_report["summary"]["logs"] == 0 else status
    assert (report["exit"], "heads" in report) == (heads_status, heads_status == 0)
    for command in ("list", "stats", "timeline", "contracts"):
        report = json.loads(run_process(AUDIT, command, "--format", "json", *common, cwd=directory).stdout)
        assert (report["exit"], report["findings"]) == (status, verifier_report["findings"])
        if command == "list":
            pairs = [[(r["id"], r["verdict"]) for r in a["receipts"]] for a in (report, verifier_report)]
            assert pairs[0] == pairs[1]
        if command == "stats":
            assert all(row["reconciles"] for row in report["reconciliation"])
        for name in ("text", "csv", "jsonl") if status == 1 else ():
            result = run_process(AUDIT, command, "--format", name, *common, cwd=directory)
            assert result.returncode == 1
            assert any(verdict in result.stdout for verdict in (b"INVALID", b"UNTRUSTED"))
    for command, name in (("bundle", "out.tar"), ("report", "out.html")):
        assert run_process(AUDIT, command, "-o", tmp_path / name, *common, cwd=directory).returncode == status
    assert (tmp_path / "out.tar").exists() == (status in (0, 3))
    assert (tmp_path / "out.html").exists()


@pytest.fixture
def dated_log_path(workspace):
    log = Log(start=get_clock_before("2026-10-24 00:00"), labels={"env": "prod", "commit": "abc123"})
    for time, tool in (("10-25 00:30", "a"), ("10-25 01:30", "b"), ("12-01 00:00", "c"), ("12-01 02:00", "d")):
        log.clock = get_clock_before(f"2026-{time}")
        log.add_successful_call(tool=tool, actor=f"user:{tool}", server="one" if tool < "c" else "two")
    return workspace.write_file("log.jsonl", log.close())


@pytest.mark.parametrize(
    "arguments, expected",
    [
        (["--since", "2026-12-01"], "cd"),
        (["--until", "2026-12-01"], "ab"),
        (["--since", "2026-12-01 02:00"], "d"),
        (["--since", "2026-12-01T02:00:00.000001Z"], ""),
        (["--since", "2026-12-01T03:00:00+01:00"], "d"),
        (["--since", "2026-12-01 03:00", "--tz", "Europe/Zurich"], "d"),
        (["--tz", "America/New_York", "--until", "2026-11-30 21:00"], "abc"),
        (["--tz", "Europe/Zurich", "--since", "2026-10-25 02:30+01:00"], "bcd"),
        (["--since", "1 Dec 2026"], "cd"),
        (["--since", "36500d"], "abcd"),
        (["--server", "one"], "ab"),
        (["--tool", "a", "--tool", "[cd]"], "acd"),
        (["--actor", "user:*", "--server", "t?o", "--tool", "d"], "d"),
        (["--label", "env=prod", "--label", "commit=abc*"], "abcd"),
        (["--label", "env=prod", "--label", "commit=x"], ""),
        (["--verdict", "PARTIALLY SUPPORTED,unknown"], ""),
        (["--verdict", "Supported"], "abcd"),
    ],
)
def test_filters_select_expected_receipts(workspace, dated_log_path, arguments, expected):
    assert "".join(list_tool_names(workspace, *arguments, dated_log_path)) == expected


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["--since", "01/12/2026"], "ambiguous"),
        (["--since", "2026-10-25 02:30", "--tz", "Europe/Zurich"], "occurs twice"),
        (["--since", "2026-03-29 02:30", "--tz", "Europe/Zurich"], "does not exist"),
        (["--until", "2026-12-01 02:00 CST"], "abbreviation"),
        (["--tz", "Europe/Zürch"], "not a time zone"),
        (["--since", "2026-12-01", "--until", "2026-12-01"], "empty"),
        (["--verdict", "fine"], "not one of"),
        (["--label", "prod"], "KEY=VALUE"),
        (["--tool", ""], "--tool: the value is empty"),
        (["--regex", "(a)\\1"], "backreference"),
        (["--format", "xml"], "not one of"),
    ],
)
def test_invalid_filter_is_rejected(workspace, dated_log_path, arguments, cause):
    result = run_audit(workspace, "list", *arguments, dated_log_path, status=2)
    assert cause in result.err and not result.out


def test_times_are_formatted_in_selected_time_zone(workspace, dated_log_path):
    rows = run_audit_csv(workspace, "list", "--tz", "Europe/Zurich", dated_log_path)
    assert [row["time"] for row in rows[:2]] == ["2026-10-25 02:30:00"] * 2
    assert [row["time_rfc3339"][-6:] for row in rows[:2]] == ["+02:00", "+01:00"]
    assert (
        run_audit_json(workspace, "list", "--tz", "+09:00", dated_log_path)["receipts"][2]["time"]
        == "2026-12-01T00:00:00.000000Z"
    )
    text = run_audit(workspace, "list", "--tz", "+09:00", dated_log_path).out
    assert "Time (+09:00)" in text and "2026-12-01 11:00:00.000" in text


def test_filter_does_not_hide_verification_failure(workspace):
    log = Log()
    log.add_successful_call(tool="good")
    tamper_content(log.add_successful_call(tool="bad")[1], "done", "gone")
    path = workspace.write_file("log.jsonl", log.close())
    assert list_tool_names(workspace, "--tool", "good", path, status=1) == ["good"]
    assert f"INVALID: receipt {log.id}-3" in run_audit(workspace, "list", "--tool", "good", path, status=1).out
    assert "EVIDENCE FAILS" in run_audit_csv(workspace, "list", "--tool", "good", path, status=1)[-1]["id"]


def test_grep_searches_decoded_content_and_counts_unsearched_bodies(workspace):
    log = Log()
    log.add_successful_call(tool="in_request", arguments={"to": "ZÜRICH/x"})
    for tool, text in (("escaped", "Zürich/x"), ("nested", json.dumps({"a": "zürich/x"}))):
        call = log.add_call(tool=tool)
        log.add_outcome(call, json.dumps(json.loads(make_reply(call["record"]["seq"], text))).replace("/", "\\/"))
    log.add_outcome(log.add_call(tool="binary"), b"\xff\x00z\xc3\xbcrich/x", "failed", "malformed_reply")
    del log.add_successful_call("Zürich/x", tool="withheld")[1]["content"]
    log.add_successful_call(tool="masked", arguments={"token": "[masked]"}, masked=1)
    del add_message(log, "client", method="resources/read", id=1)["content"]
    path = workspace.write_file("log.jsonl", log.close())
    for option, text in (("--grep", "zürich/X"), ("--regex", "z.rich/[a-z]")):
        report = run_audit_json(workspace, "list", option, text, path)
        assert [row["tool"] for row in report["receipts"]] == ["in_request", "escaped", "nested", "binary"]
        assert report["search"] == {"bodies_not_seen": 2, "bodies_masked": 1}


def test_overlapping_calls_pair_request_and_reply(workspace):
    log = Log()
    calls = [log.add_call(arguments={"n": n}) for n in range(50)]
    random.Random(1).shuffle(calls)
    for call in calls:
        log.add_outcome(call, make_reply(call["record"]["seq"]))
        log.add_successful_call()
    rows = run_audit_json(workspace, "list", "--content", workspace.write_file("log.jsonl", log.close()))["receipts"]
    assert len(rows) == 100
    for row in rows:
        assert json.loads(row["request"])["id"] == json.loads(row["reply"])["id"] == int(row["id"][33:])


def select_lowest_ranks(ids, seed, size):
    return sorted(ids, key=lambda receipt_id: hashlib.sha256(f"{seed}:{receipt_id}".encode()).digest())[:size]


@pytest.mark.parametrize("size", [1, 7, 500])
def test_sample_is_reproducible(workspace, size):
    logs = [make_closed_log(70, seed) for seed in range(3)]
    ids = [get_receipt_id(e) for log in logs for e in log.entries if e["record"]["kind"] == "call"]
    paths = [workspace.write_file(f"{log.id}.jsonl", log) for log in logs]
    paths.append(workspace.write_file("again.json", make_document(*logs[0].entries[1:3])))
    digest = hashlib.sha256("".join(f"{receipt_id}\n" for receipt_id in sorted(ids)).encode()).hexdigest()
    for order in (paths, paths[::-1]):
        report = run_audit_json(workspace, "sample", "--size", size, "--seed", "Q4 é", *order)
        assert [row["id"] for row in report["receipts"]] == select_lowest_ranks(ids, "Q4 é", size)
        assert (report["seed"], report["population"]) == ("Q4 é", {"size": 210, "digest": digest})
    text = run_audit(workspace, "sample", "--size", size, "--seed", "Q4 é", *paths).out
    assert "Seed: Q4 é" in text and f"Population: 210, with the digest {digest}" in text


def test_sample_by_tool_draws_from_each_stratum(workspace):
    log = Log()
    calls = {
        tool: [get_receipt_id(log.add_successful_call(tool=tool)[0]) for _ in range(n)]
        for tool, n in (("b", 30), ("a", 2))
    }
    report = run_audit_json(
        workspace, "sample", "--size", 3, "--seed", "s", "--by", "tool", workspace.write_file("l.jsonl", log.close())
    )
    assert [row["id"] for row in report["receipts"]] == select_lowest_ranks(calls["a"], "s", 3) + select_lowest_ranks(
        calls["b"], "s", 3
    )


def test_sample_verifies_each_receipt_signature(workspace):
    log = Log()
    log.add_successful_call(bad_sig=True)
    path = workspace.write_file("log.jsonl", log.close())
    assert workspace.verify(path).status == 0
    rows = run_audit_json(workspace, "sample", "--size", 1, "--seed", "s", path, status=1)["receipts"]
    assert (rows[0]["verdict"], rows[0]["problems"]) == ("INVALID", ["SIGNATURE_INVALID"])


def test_stats_reports_missing_logs_open_logs_and_coverage_gaps(workspace):
    logs = [Log(start=get_clock_before("2026-12-01 01:00"))]
    for hour in range(2, 7):
        logs[-1].clock = get_clock_before(f"2026-12-01 0{hour - 1}:30")
        logs[-1].add_entry("event", action="enable") if hour == 3 else logs[-1].close()
        logs[-1].clock = get_clock_before(f"2026-12-01 0{hour}:00")
        logs.append(logs[-1].create_successor(hour))
    logs[-1].close()
    for number in (0, 1, 2, 5):
        workspace.write_file(f"in/{9 - number}.jsonl", logs[number])
    report = run_audit_json(workspace, "stats", "--since", "2026-12-01", "in", status=3)
    (store,) = report["stores"]
    assert (store["logs"], store["holes"], store["open_logs"], report["whole"]) == (4, ["3 to 4"], ["1"], False)
    assert [(p["from"][11:16], p["to"][11:16], p["cause"]) for p in report["unrecorded"]] == [
        ("00:00", "01:00", "before the store's first log"),
        ("01:30", "02:00", "no recorder was running"),
        ("02:30", "03:00", "the log before it did not close"),
        ("03:30", "06:00", "a log is missing"),
    ]


def test_overlapping_log_covers_gap_between_other_logs(workspace):
    long_log = Log()
    short_log = long_log.create_successor(1).close()
    short_log.clock += datetime.timedelta(hours=1)
    later_log = short_log.create_successor(2).close()
    long_log.clock += datetime.timedelta(hours=2)
    report = run_audit_json(
        workspace,
        "stats",
        *(workspace.write_file(f"{log.id}.jsonl", log) for log in (long_log.close(), short_log, later_log)),
    )
    assert report["whole"] and report["unrecorded"] == []


def test_stats_counts_only_valid_calls(workspace):
    log, durations = Log(), list(range(1, 41))
    random.Random(2).shuffle(durations)
    for duration in durations:
        call = log.add_call(tool="timed", actor="os:a")
        log.add_outcome(call, make_reply(call["record"]["seq"]), duration_us=duration)
    log.add_failed_call()
    log.add_timed_out_call()
    log.add_successful_call()
    log.add_call()
    untrusted_log = make_closed_log(2, 5, key=OTHER_KEY)
    report = run_audit_json(
        workspace,
        "stats",
        workspace.write_file("a.jsonl", log.close()),
        workspace.write_file("b.jsonl", untrusted_log),
        status=1,
    )
    by_tool = {row["tool"]: row for row in report["calls"] if row["by"] == "tool"}
    assert [by_tool["timed"][name] for name in ("calls", "median_us", "p95_us", "max_us")] == [40, 20, 38, 40]
    names = ("calls", "failed", "outcome_unknown", "failure_rate", "max_us")
    assert [by_tool["read_note"][name] for name in names] == [4, 1, 2, 0.25, None]
    assert {row["verdict"]: row["receipts"] for row in report["verdicts"]}["UNTRUSTED"] == 2
    assert [(r["entries"], r["receipts_without"]) for r in report["reconciliation"]] == [(46, 0), (45, 1)]
    assert len(report["stores"]) == 1


def test_heads_detect_later_truncation(workspace):
    log = make_closed_log()
    workspace.write_file("heads.json", run_audit(workspace, "heads", workspace.write_file("log.jsonl", log)).stdout)
    assert workspace.verify("--heads", "heads.json", "log.jsonl").status == 0
    del log.entries[-3:]
    assert "HEAD_MISMATCH" in workspace.verify("--heads", "heads.json", workspace.write_file("log.jsonl", log)).findings
    assert "heads" not in run_audit_json(workspace, "heads", "--heads", "heads.json", "log.jsonl", status=1)


def test_piped_output_is_independent_of_job_count(workspace):
    log = make_closed_log(1200)
    outputs = {run_audit(workspace, "timeline", "--jobs", jobs, "-", input=bytes(log)).out for jobs in (1, 4)}
    assert len(outputs) == 1 and outputs.pop().count("  call  ") == 1200


def test_output_can_be_redirected_into_input_directory(workspace):
    workspace.write_file("log.jsonl", make_closed_log())
    assert (
        run_process("sh", "-c", f"{AUDIT} heads --trust trust.json . > heads.json", cwd=workspace.directory).returncode
        == 0
    )
    assert workspace.verify("--heads", "heads.json", ".").status == 0


def test_operation_filter_selects_calls_by_outcome(workspace):
    log = Log()
    log.add_successful_call(tool="a")
    log.add_failed_call(tool="b")
    log.add_timed_out_call(tool="c")
    path = workspace.write_file("log.jsonl", log.close())
    for names, expected_tools in (("failed", "b"), ("Succeeded,unknown", "ac"), ("input-required", "")):
        for command, table in (("list", "receipts"), ("timeline", "events")):
            rows = run_audit_json(workspace, command, "--operation", names, path)[table]
            assert [row["tool"] for row in rows] == list(expected_tools)
    run_audit(workspace, "redact", "--operation", "failed", "-o", "out", path)
    rows = run_audit_json(workspace, "list", "--content", "out")["receipts"]
    assert [row["tool"] for row in rows if row["request"] is None] == ["b"]
    assert '"lost" is not one of' in run_audit(workspace, "list", "--operation", "lost", path, status=2).err
