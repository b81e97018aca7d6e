"""Checks across the logs of a store: referenced heads, interruptions, gaps and timestamps."""

import copy
import itertools
import json
from datetime import timedelta

import pytest

from support.evidence import (
    KEY,
    OTHER_KEY,
    START,
    Log,
    make_closed_log,
    make_document,
    make_jwk,
    to_compact_json,
    to_json_lines,
)

TOLERANCE = timedelta(minutes=5)
ENTRY_INTERVAL = timedelta(milliseconds=25)
MONTH = timedelta(days=30)


def create_successor(log, seed, start=None, key=KEY, **members):
    record = log.entries[0]["record"]
    defaults = {"store": record["store"], "number": record["number"] + 1, "after": log.id}
    return Log(seed, key, start or log.clock, **{**defaults, **members})


def create_store(log_count):
    logs = [make_closed_log(1)]
    while len(logs) < log_count:
        logs.append(create_successor(logs[-1], len(logs)).close())
    return logs


def create_unclosed_log():
    log = Log()
    log.add_successful_call()
    return log


def verify_in_every_order(workspace, logs, *arguments):
    """Returns the exit status and sorted (code, class) pairs, which no order of `logs` may change."""
    paths = [workspace.write_file(f"{index}.jsonl", log) for index, log in enumerate(logs)]
    results = []
    for index, order in enumerate(itertools.permutations(paths)):
        report = workspace.verify("--jobs", 1 + index % 2, *arguments, *order)
        results.append((report.status, sorted((finding["code"], finding["class"]) for finding in report["findings"])))
    assert all(result == results[0] for result in results)
    return results[0]


def verify_concatenated(workspace, logs):
    return workspace.verify_bytes(b"".join(map(bytes, logs)))


@pytest.mark.parametrize("is_rewritten", [False, True])
def test_log_extended_past_referenced_head_fails(workspace, is_rewritten):
    original = create_unclosed_log()
    successor = create_successor(original, 1, heads=[original.get_head()]).close()
    longer = Log() if is_rewritten else original
    longer.add_successful_call("other reply")
    longer.add_successful_call()
    assert verify_in_every_order(workspace, [longer.close(), successor]) == (1, [("HEAD_MISMATCH", "fail")])


@pytest.mark.parametrize("reason", ["a", "b", "c", "d"])
def test_rewritten_copy_fails_alongside_original(workspace, reason):
    original = create_unclosed_log()
    rewritten = copy.deepcopy(original)
    rewritten.add_entry("close", reason=reason)
    successor = create_successor(original, 1, heads=[original.close().get_head()]).close()
    status, findings = verify_in_every_order(workspace, [original, rewritten, successor])
    assert (status, [code for code, _ in findings]) == (1, ["HEAD_MISMATCH", "LOG_COPIES_DIFFER"])


def test_earlier_snapshot_of_referenced_log_is_not_failure(workspace):
    log = make_closed_log(1)
    successor = create_successor(log, 1, heads=[log.get_head()]).close()
    assert verify_in_every_order(workspace, [log, to_json_lines(log.entries[:3]), successor]) == (
        2,
        [("LOG_COPIES_DIFFER", "could not check"), ("LOG_NOT_CLOSED", "open-log")],
    )


@pytest.mark.parametrize("partial_line", [b"", b'{"record":{"ca'])
def test_crashed_log_with_referenced_head_is_interrupted(workspace, partial_line):
    crashed = create_unclosed_log()
    logs = [bytes(crashed) + partial_line, create_successor(crashed, 1, heads=[crashed.get_head()]).close()]
    expected = [("LOG_NOT_CLOSED", "interrupted-log")]
    assert verify_in_every_order(workspace, logs) == (3, expected)
    for allowed in ("interrupted-log", "open-log"):
        assert verify_in_every_order(workspace, logs, "--allow", allowed) == (0, expected)
    assert workspace.run_verifier("0.jsonl", "1.jsonl").stdout.endswith(b"--allow interrupted-log\n")


def test_allow_interrupted_log_rejects_truncated_newest_log(workspace):
    crashed = create_unclosed_log()
    newest = create_successor(crashed, 1, heads=[crashed.get_head()])
    assert verify_in_every_order(workspace, [crashed, newest], "--allow", "interrupted-log") == (
        3,
        [("LOG_NOT_CLOSED", "interrupted-log"), ("LOG_NOT_CLOSED", "open-log")],
    )


@pytest.mark.parametrize(
    "members",
    [{"key": OTHER_KEY}, {"store": "1" * 32}, {"number": 0, "after": None}, {"heads": None}],
    ids=["untrusted", "other-store", "same-number", "no-heads"],
)
def test_interruption_requires_later_trusted_log_of_same_store(workspace, members):
    crashed = create_unclosed_log()
    other = create_successor(crashed, 1, **{"heads": [crashed.get_head()], **members}).close()
    assert ("LOG_NOT_CLOSED", "open-log") in verify_in_every_order(workspace, [crashed, other])[1]


def test_rotated_key_confirms_interruption(workspace):
    workspace.write_file("trust.json", to_compact_json({"keys": [make_jwk(), make_jwk(OTHER_KEY)]}))
    crashed = create_unclosed_log()
    successor = create_successor(crashed, 1, key=OTHER_KEY, heads=[crashed.get_head()]).close()
    assert verify_in_every_order(workspace, [crashed, successor], "--allow", "interrupted-log")[0] == 0


def test_unclosed_copies_past_report_limit_are_counted(workspace):
    report = verify_concatenated(workspace, [Log()] * 250)
    assert [finding["line"] for finding in report["findings"]] == list(range(1, 101))
    assert report["summary"]["findings_not_listed"][0]["count"] == 150


def get_missing_ranges(report):
    ranges = [finding["missing_logs"] for finding in report["findings"] if finding["code"] == "LOG_MISSING"]
    return [(item["count"], item["first"], item["last"]) for item in ranges]


def test_missing_logs_have_count_and_range_in_every_format(workspace):
    logs = create_store(11)
    report = verify_concatenated(workspace, [logs[0], logs[8], logs[10]])
    assert (report.status, get_missing_ranges(report)) == (3, [(7, 1, 7), (1, 9, 9)])
    assert report["summary"]["missing_logs"] == 8
    for name in ("text", "json", "jsonl", "junit", "sarif", "markdown", "github"):
        output = workspace.run_verifier("--format", name, "log.jsonl").stdout.decode().replace("\\", "")
        assert "7 logs are missing" in output and "numbers 1 to 7" in output, name
        assert "1 log is missing" in output and "number 9" in output, name


def test_after_member_does_not_hide_number_gap(workspace):
    first, other_store = make_closed_log(1), make_closed_log(1, seed=7)
    skipping = create_successor(first, 1, number=5).close()
    assert get_missing_ranges(verify_concatenated(workspace, [first, skipping])) == [(4, 1, 4)]
    misdirected = create_successor(first, 1, after=other_store.id).close()
    assert get_missing_ranges(verify_concatenated(workspace, [first, other_store, misdirected])) == [(1, 0, 0)]


def test_fork_reports_gap_once(workspace):
    logs = create_store(4)
    report = verify_concatenated(workspace, [logs[0], logs[3], create_successor(logs[2], 9).close()])
    assert (get_missing_ranges(report), report.findings) == ([(2, 1, 2)], {"LOG_MISSING", "STORE_FORKED"})


@pytest.mark.parametrize("excess_us, expected", [(0, (0, [])), (1, (3, [("TIME_REVERSED", "timing")]))])
def test_clock_tolerance_is_five_minutes(workspace, excess_us, expected):
    step = TOLERANCE + timedelta(microseconds=excess_us)
    log = create_unclosed_log()
    log.clock -= step + ENTRY_INTERVAL
    log.add_successful_call()
    assert verify_in_every_order(workspace, [log.close()]) == expected
    assert verify_in_every_order(workspace, [log], "--allow", "timing")[0] == 0
    first = make_closed_log(1)
    assert verify_in_every_order(workspace, [first, create_successor(first, 1, START - step).close()]) == expected


def test_small_backward_steps_accumulate(workspace):
    step = timedelta(minutes=4)
    log = Log()
    for _ in range(2):
        log.clock -= step
        log.add_successful_call()
    assert workspace.verify_bytes(log.close()).findings == {"TIME_REVERSED"}
    logs = [make_closed_log(1)]
    for index in (1, 2):
        logs.append(create_successor(logs[-1], index, START - index * step).close())
    assert verify_in_every_order(workspace, logs) == (3, [("TIME_REVERSED", "timing")])


def test_clock_reset_is_one_finding(workspace):
    first = make_closed_log(1)
    second = create_successor(first, 1, START - MONTH).close()
    report = verify_concatenated(workspace, [first, second, create_successor(second, 2).close()])
    (finding,) = report["findings"]
    assert finding["log"] == second.id
    assert "2026-11-01T09:00" in finding["message"] and "2026-12-01T09:00" in finding["message"]


def test_time_reversal_is_detected_across_gap(workspace):
    logs = create_store(2)
    backdated = create_successor(logs[1], 2, START - MONTH).close()
    assert verify_concatenated(workspace, [logs[0], backdated]).findings == {"LOG_MISSING", "TIME_REVERSED"}


def test_overlapping_logs_pass_unless_head_is_referenced(workspace):
    long_running = Log()
    long_running.clock += MONTH
    long_running.add_successful_call()
    long_running.close()
    start = START + timedelta(hours=1)
    concurrent = create_successor(long_running, 1, start).close()
    assert verify_in_every_order(workspace, [long_running, concurrent]) == (0, [])
    backdated = create_successor(long_running, 1, start, heads=[long_running.get_head()]).close()
    assert verify_in_every_order(workspace, [long_running, backdated]) == (3, [("TIME_REVERSED", "timing")])


def test_other_stores_and_branches_are_not_ordered_by_time(workspace):
    root = make_closed_log(1)
    early_branch = create_successor(root, 1).close()
    late_branch = create_successor(root, 2, START + MONTH).close()
    logs = [root, early_branch, late_branch, create_successor(early_branch, 3).close()]
    logs.append(make_closed_log(1, seed=4, start=START - MONTH))
    assert verify_concatenated(workspace, logs).findings == {"STORE_FORKED"}


def test_tampered_timestamp_is_not_reported_as_time_reversal(workspace):
    entries = json.loads(to_compact_json(make_closed_log(2).entries))
    entries[2]["record"]["time"] = "2030-01-01T00:00:00.000000Z"
    report = workspace.verify_bytes(to_json_lines(entries))
    assert report.status == 1 and "TIME_REVERSED" not in report.findings


def test_document_outcome_dated_before_call_is_time_reversal(workspace):
    log = Log()
    call = log.add_call()
    log.clock -= MONTH
    outcome = log.add_outcome(call, None, "outcome_unknown", "timeout")
    assert workspace.verify_bytes(make_document(call, outcome), name="receipt.json").findings == {"TIME_REVERSED"}
