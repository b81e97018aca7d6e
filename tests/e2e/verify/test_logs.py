"""Chains, copies, heads, stores and excerpts."""

import copy
import gzip

import pytest

from support.evidence import (
    OTHER_KEY,
    Log,
    make_closed_log,
    make_document,
    make_jwk,
    make_reply,
    to_compact_json,
    to_json_lines,
)


def add_note_events(log, count, **members):
    for _ in range(count):
        log.add_entry("event", action="note", **members)


@pytest.mark.parametrize("seq, findings", [(255, set()), (256, {"ENTRY_INVALID"}), (257, set())])
def test_block_start_requires_own_signature(workspace, seq, findings):
    log = Log()
    add_note_events(log, seq - 1)
    add_note_events(log, 1, bad_sig=True)
    assert workspace.verify_bytes(log.close()).findings == findings


def test_forged_tail_does_not_authenticate_entries(workspace):
    log = Log()
    log.add_successful_call()
    call = log.add_call(bad_sig=True)
    log.add_outcome(call, make_reply(3), bad_sig=True)
    log.add_entry("close", bad_sig=True)
    report = workspace.verify_bytes(log)
    assert (report.verdicts, report.findings) == (["SUPPORTED", "INVALID"], {"ENTRY_INVALID"})


def test_key_change_within_log_breaks_chain(workspace):
    workspace.write_file("trust.json", to_compact_json({"keys": [make_jwk(), make_jwk(OTHER_KEY)]}))
    log = Log()
    add_note_events(log, 1, bad_sig=True)
    log.key = OTHER_KEY
    assert workspace.verify_bytes(log.close()).findings == {"ENTRY_INVALID", "CHAIN_BROKEN"}


def test_entry_after_close_breaks_chain(workspace):
    log = make_closed_log(1)
    log.add_successful_call()
    assert workspace.verify_bytes(log).findings == {"CHAIN_BROKEN"}


def test_log_without_first_entries_reports_missing_records(workspace):
    assert workspace.verify_bytes(to_json_lines(make_closed_log().entries[3:])).findings == {"RECORDS_MISSING"}


def test_partial_last_line_is_accepted_only_in_open_log(workspace):
    complete_log = bytes(make_closed_log(1))
    assert workspace.verify_bytes(complete_log[:-1]).status == 0
    for truncated in (complete_log[:-30], complete_log[:-30] + bytes(4096)):
        assert workspace.verify_bytes(truncated).findings == {"LOG_NOT_CLOSED"}
    for malformed in (
        complete_log[:-30] + b"\n",
        complete_log + b'{"rec',
        complete_log[:-2] + b',"x":1}',
        complete_log[:30],
    ):
        assert "MALFORMED_ENTRY" in workspace.verify_bytes(malformed).findings


def test_parser_resyncs_at_next_line_starting_with_brace(workspace):
    log_lines = bytes(make_closed_log(2)).splitlines(keepends=True)
    for garbage in (b'{"a":1\n', b'{"a":"b\n  {"c"\n', b"]\n\n", b'{"a":1} {"b":2}\n'):
        report = workspace.verify_bytes(b"".join(log_lines[:3] + [garbage] + log_lines[3:]))
        assert [(finding["code"], finding["line"]) for finding in report["findings"]] == [("MALFORMED_ENTRY", 4)]
        assert report.verdicts == ["SUPPORTED"] * 2


def test_entries_between_short_malformed_values_are_verified(workspace):
    garbage = b'{\n{}\n{"a":"\n{"a":"%s"}\n' % (b"x" * 130) * 30
    report = workspace.verify_bytes(garbage + garbage.join(bytes(make_closed_log(4)).splitlines(keepends=True)))
    assert report.verdicts == ["SUPPORTED"] * 4 and report["summary"]["findings"] == 4 * 30 * 10


def test_findings_past_report_limit_are_counted(workspace):
    report = workspace.verify_bytes(b"{]\n" * 400_000 + bytes(make_closed_log()))
    assert (len(report["findings"]), len(report.verdicts)) == (100, 3)
    assert report["summary"]["findings_not_listed"] == [
        {"code": "MALFORMED_ENTRY", "source": "log.jsonl", "count": 399_900}
    ]
    assert b"and 399900 more in log.jsonl" in workspace.run_verifier("log.jsonl").stdout


def test_concatenated_closed_logs_are_verified(workspace):
    first = make_closed_log(2)
    second = first.create_successor(1).close()
    bom = b"\xef\xbb\xbf"
    report = workspace.verify("-", input=bom + bytes(second) + bom + bytes(first) + bytes(first))
    assert (report.status, report["summary"]["logs"], len(report.verdicts)) == (0, 2, 2)


def test_differing_copies_error_suggests_heads(workspace):
    log = make_closed_log()
    report = workspace.verify(
        workspace.write_file("a.jsonl", to_json_lines(log.entries[:3])), workspace.write_file("b.jsonl", log)
    )
    assert (report.status, report.findings) == (2, {"LOG_COPIES_DIFFER", "LOG_NOT_CLOSED"})
    assert "heads" in report.stderr and len(report.verdicts) == 1


def test_heads_must_match_log_entries(workspace):
    log = make_closed_log()

    def get_findings(head, *paths):
        heads = workspace.write_file("heads.json", to_compact_json({"heads": [log.get_head(0), head, head]}))
        return workspace.verify("--heads", heads, "--allow", "excerpt", *paths).findings - {"EXCERPT"}

    workspace.write_file("log.jsonl", log)
    assert get_findings({**log.get_head(3), "hash": log.get_head(3)["hash"].upper()}, "log.jsonl") == set()
    for override in ({"seq": 4}, {"seq": 99}, {"log": "0" * 32}):
        assert get_findings({**log.get_head(3), **override}, "log.jsonl") == {"HEAD_MISMATCH"}
    assert get_findings(log.get_head(2), workspace.write_file("r.json", make_document(*log.entries[1:3]))) == {
        "HEAD_MISMATCH"
    }


@pytest.mark.parametrize(
    "text, expected_message",
    [
        ("[]", "expected"),
        ('{"heads":[]}', "would check nothing"),
        ('{"heads":[{"log":1}]}', "head 1"),
        ("{", "line 1"),
        ("", "empty"),
    ],
)
def test_invalid_heads_file_error_names_file_and_cause(workspace, text, expected_message):
    report = workspace.verify_bytes(make_closed_log(), "--heads", workspace.write_file("heads.json", text))
    assert report.status == 2 and "heads.json: " in report.stderr and expected_message in report.stderr


def test_head_in_later_log_detects_rewritten_log(workspace):
    first = Log()
    first.add_successful_call()
    rewritten = copy.deepcopy(first)
    first.close()
    workspace.write_file("in/b.jsonl", first.create_successor(1, heads=[first.get_head()]).close())
    workspace.write_file("in/a.jsonl", first)
    assert workspace.verify("in").status == 0
    rewritten.add_entry("close", reason="another")
    workspace.write_file("in/a.jsonl", rewritten)
    assert workspace.verify("in").findings == {"HEAD_MISMATCH"}


def test_fork_is_reported_only_within_one_store(workspace):
    first = make_closed_log()
    for name, log in dict(a=first, b=first.create_successor(1).close(), c=make_closed_log(seed=2)).items():
        workspace.write_file(f"in/{name}.jsonl", log)
    assert workspace.verify("in").status == 0
    workspace.write_file("in/d.jsonl", first.create_successor(3).close())
    assert (workspace.verify("in").findings, workspace.verify("in").status) == ({"STORE_FORKED"}, 3)
    assert workspace.verify("--allow", "missing-log", "in").status == 0


def test_standalone_file_is_not_excerpt(workspace):
    later, receipt = bytes(make_closed_log().create_successor(1).close()), make_document(*Log().add_successful_call())
    assert workspace.verify("-", input=later).status == workspace.verify("-", input=receipt).status == 0
    for name, data in (("a.jsonl", later), ("a.gz", gzip.compress(later)), ("r.txt", receipt)):
        assert workspace.verify_bytes(data, name=name).status == 0
    for name, data in (("a.zip", later), ("r.JSONL", receipt), ("two.json", receipt + later)):
        assert workspace.verify_bytes(data, name=name).findings == {"EXCERPT"}
    workspace.write_file("in/a.jsonl", later)
    assert workspace.verify("in").findings == workspace.verify("a.jsonl", "a.jsonl").findings == {"EXCERPT"}


def test_min_receipts_counts_distinct_ids(workspace):
    log = make_closed_log(2)
    workspace.write_file("in/a.jsonl", log)
    workspace.write_file("in/b.json", make_document(*log.entries[1:3]))
    statuses = [workspace.verify("--allow", "excerpt", "--min-receipts", n, "in").status for n in (2, 3)]
    assert statuses == [0, 1]


def test_pending_calls_are_verified_up_to_limit(workspace):
    log = Log()
    calls = [log.add_call() for _ in range(1500)]
    for call in calls[::-2] + calls[::2]:
        log.add_outcome(call, make_reply(call["record"]["seq"]))
    assert workspace.verify_bytes(log.close()).verdicts == ["SUPPORTED"] * 1500

    log = Log()
    for seq in range(1, 65538):
        log.add_call(bad_sig=seq % 128 != 0)  # authenticated by the hash chain; skipping signing is faster
    report = workspace.verify_bytes(log.close())
    assert report.status == 2 and "65,536" in report.stderr
