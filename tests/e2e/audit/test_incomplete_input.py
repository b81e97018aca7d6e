"""Every command on missing logs, interrupted logs, reversed timestamps and differing copies."""

import datetime
import json

import pytest

from support.audit_cli import COMMANDS, TABLE_FORMATS, get_receipt_id, run_audit, run_audit_csv, run_audit_json
from support.evidence import OTHER_KEY, Log, make_closed_log, make_document


def write_store(workspace, *logs):
    for index, log in enumerate(logs):
        workspace.write_file(f"store/{index}.jsonl", log)
    return "store"


@pytest.mark.parametrize(
    "command, output_format", [(name, item) for name, (_, formats) in COMMANDS.items() for item in formats]
)
def test_missing_logs_exit_3_unless_allowed(workspace, command, output_format):
    first_log = make_closed_log(2)
    write_store(workspace, first_log, first_log.create_successor(1, number=8, after="ab" * 16).close())
    workspace.write_file("policy.json", json.dumps({"limits": [{"max_calls": 9}]}))

    def run_command(*options, status):
        arguments = [str(argument).replace("out", f"out-{status}") for argument in COMMANDS[command][0]]
        arguments = [get_receipt_id(first_log.entries[1]) if argument == "ID" else argument for argument in arguments]
        format_options = ["--format", output_format] if output_format else []
        return run_audit(workspace, command, *format_options, *options, *arguments, "store", status=status)

    result = run_command(status=3)
    assert "7 logs are missing before this one: numbers 1 to 7" in result.out + result.err
    if command != "check" and output_format in ("text", "jsonl", "csv") and result.out:
        assert "INCOMPLETE. Logs missing from the input: 7." in result.out
    if output_format == "json":
        assert json.loads(result.out)["exit"] == 3
    assert "INCOMPLETE" not in run_command("--allow", "missing-log", status=0).out


def test_reversed_timestamps_exit_3_only_for_a_period(workspace):
    log = Log()
    log.add_successful_call()
    log.clock -= datetime.timedelta(days=30)
    log.add_successful_call()
    store = write_store(workspace, log.close())
    assert "TIME_REVERSED" in run_audit(workspace, "list", store).out
    assert run_audit_json(workspace, "stats", store)["whole"] is False
    rows = run_audit_csv(workspace, "list", "--since", "2026-12-01", store, status=3)
    assert len(rows) == 2 and "--allow timing" in "".join(rows[-1].values())
    assert len(run_audit_csv(workspace, "list", "--since", "2026-12-01", "--allow", "timing", store)) == 1


def test_interrupted_log_is_complete_only_if_allowed(workspace):
    log = Log()
    log.add_successful_call()
    store = write_store(workspace, log, log.create_successor(1, heads=[log.get_head()]).close())
    assert run_audit_json(workspace, "stats", store)["whole"] is False
    assert "interrupted-log" in run_audit(workspace, "list", store).out
    for class_name in ("interrupted-log", "open-log"):
        assert run_audit_json(workspace, "stats", "--allow", class_name, store)["whole"] is True


@pytest.mark.parametrize("path", ["absent.jsonl", "empty"])
def test_stats_is_not_complete_with_an_unread_input(workspace, path):
    (workspace.directory / "empty").mkdir()
    assert (
        run_audit_json(workspace, "stats", write_store(workspace, make_closed_log()), path, status=2)["whole"] is False
    )


def test_stats_counts_a_store_behind_a_symbolic_link(workspace):
    workspace.write_file("other/log.jsonl", make_closed_log(2, seed=1))
    store = write_store(workspace, make_closed_log(3))
    (workspace.directory / store / "link").symlink_to(workspace.directory / "other")
    assert run_audit_json(workspace, "stats", store)["summary"]["receipts"] == 5


@pytest.mark.parametrize("output_format", TABLE_FORMATS)
@pytest.mark.parametrize("cause, status", [("untrusted key", 1), ("unread input", 2), ("empty selection", 2)])
def test_failed_heads_run_writes_no_heads(workspace, cause, status, output_format):
    log = make_closed_log()
    workspace.write_file("log.jsonl", log)
    arguments = {
        "untrusted key": [workspace.write_file("other.jsonl", make_closed_log(seed=1, key=OTHER_KEY))],
        "unread input": ["absent.jsonl"],
        "empty selection": ["--since", "2030-01-01"],
    }[cause] + ["log.jsonl"]
    output = run_audit(workspace, "heads", "--format", output_format, *arguments, status=status).out
    assert log.get_head()["hash"] not in output
    assert (
        workspace.run_verifier("--heads", workspace.write_file("redirected.json", output), "log.jsonl").returncode == 2
    )
    run_audit(workspace, "heads", "-o", "heads.json", *arguments, status=status)
    assert not (workspace.directory / "heads.json").exists()


def test_heads_output_detects_a_deleted_log_and_is_not_overwritten(workspace):
    first_log = make_closed_log()
    store = write_store(workspace, first_log, first_log.create_successor(1).close())
    run_audit(workspace, "heads", "-o", "heads.json", store)
    assert workspace.verify("--heads", "heads.json", store).status == 0
    (workspace.directory / "store/1.jsonl").unlink()
    run_audit(workspace, "heads", "-o", "heads.json", store, status=2)
    assert workspace.verify("--heads", "heads.json", store).findings == {"HEAD_MISMATCH"}


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("command", ["list", "timeline", "stats"])
def test_redacted_log_with_original_exits_2_in_either_order(workspace, command, step):
    workspace.write_file("original.jsonl", make_closed_log(text="needle"))
    run_audit(workspace, "redact", "-o", "redacted", "original.jsonl")
    result = run_audit(workspace, command, "--grep", "needle", *["original.jsonl", "redacted"][::step], status=2)
    assert "pass only one of them" in result.out + result.err


@pytest.mark.parametrize("step", [1, -1])
def test_withheld_document_does_not_hide_original(workspace, step):
    entries = make_closed_log(1, text="needle").entries[1:3]
    withheld_entries = [{"record": entry["record"], "sig": entry["sig"]} for entry in entries]
    paths = [
        workspace.write_file("original.json", make_document(*entries)),
        workspace.write_file("withheld.json", make_document(*withheld_entries)),
    ]
    assert len(run_audit_json(workspace, "list", "--grep", "needle", *paths[::step])["receipts"]) == 1


@pytest.mark.parametrize(
    "option, glob, expected_count",
    [
        ("--tool", "db/run_query", 1),
        ("--tool", "db / run_query", 1),
        ("--tool", "*/run_*", 3),
        ("--tool", "mail/run_query", 0),
        ("--actor", "ann", 2),
        ("--actor", "user:ann", 1),
        ("--actor", "declared:*", 1),
    ],
)
def test_filters_accept_report_name_syntax(workspace, option, glob, expected_count):
    log = Log()
    for server, actor in (("db", "user:ann"), ("crm", "declared:ann"), ("crm", "user:joann")):
        log.add_successful_call(server=server, tool="run_query", actor=actor)
    assert (
        len(run_audit_json(workspace, "list", option, glob, workspace.write_file("log.jsonl", log.close()))["receipts"])
        == expected_count
    )
