"""The bundle and redact commands."""

import datetime
import json
import os
import random
import signal
import subprocess
import tarfile
import zipfile

import pytest

from support import AUDIT, run_process
from support.audit_cli import run_audit, snapshot_directory, tamper_content
from support.audit_fixture import add_message
from support.evidence import OTHER_KEY, Log, make_closed_log, make_document, make_reply, make_request
from support.faults import iterate_fault_environments

DAY = datetime.timedelta(days=1)


def make_daily_logs(count=6):
    """Returns `count` consecutive logs of one store. Log N is dated December N+1."""
    logs = [Log()]
    for seed in range(1, count + 1):
        logs[-1].add_successful_call()
        logs[-1].close().clock += DAY
        logs.append(logs[-1].create_successor(seed))
    return logs[:-1]


def write_logs(workspace, logs, directory="store"):
    for log in logs:
        workspace.write_file(f"{directory}/{log.id}.jsonl", log)
    return directory


def read_archive_members(path):
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    with tarfile.open(path) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def bundle_log_numbers(workspace, logs, since, until, status=0):
    period = ["--since", f"2026-12-0{since}", "--until", f"2026-12-0{until}"]
    run_audit(workspace, "bundle", "--force", "-o", "out.tar", *period, write_logs(workspace, logs), status=status)
    files = [
        data for name, data in read_archive_members(workspace.directory / "out.tar").items() if name.startswith("logs/")
    ]
    return sorted(json.loads(data.splitlines()[0])["record"]["number"] for data in files)


@pytest.mark.parametrize("name", ["out.tar.gz", "out.zip", "out.tar"])
def test_bundle_contains_only_logs_and_is_reproducible(workspace, name):
    logs = make_daily_logs(3)
    write_logs(workspace, logs)
    workspace.write_file("store/signing-key.pem", "-----BEGIN PRIVATE KEY-----")
    workspace.write_file("store/trust.json", "{}")
    run_audit(workspace, "bundle", "-o", name, "store")
    members = read_archive_members(workspace.directory / name)
    assert sorted(members.pop(n) for n in list(members) if n.startswith("logs/")) == sorted(map(bytes, logs))
    assert sorted(members) == ["README.txt", "SHA256SUMS"] and b"ardyn-verify --trust" in members["README.txt"]
    assert workspace.verify(name).status == 0
    for member, data in read_archive_members(workspace.directory / name).items():
        workspace.write_file(f"unpacked/{member}", data)
    assert run_process("sha256sum", "-c", "SHA256SUMS", cwd=workspace.directory / "unpacked").stdout.count(b"OK") == 4

    renamed_paths = [workspace.write_file(f"other/{n}.ndjson", log) for n, log in enumerate(logs)][::-1]
    run_audit(workspace, "bundle", "-o", f"2{name}", *renamed_paths, env={**os.environ, "TZ": "Asia/Tokyo"})
    run_audit(workspace, "bundle", "-o", f"3{name}", "-", input=b"".join(map(bytes, logs)))
    assert len({(workspace.directory / f"{n}{name}").read_bytes() for n in ("", "2", "3")}) == 1


def test_bundle_period_selects_overlapping_and_intermediate_logs(workspace):
    logs = make_daily_logs()
    assert bundle_log_numbers(workspace, logs, 2, 4) == [1, 2]
    logs[1].entries.pop()
    logs[1].clock += 2 * DAY
    logs[1].close()
    assert bundle_log_numbers(workspace, logs, 5, 6) == [1, 2, 3, 4]
    assert workspace.verify("out.tar").findings == {"EXCERPT"}


@pytest.mark.parametrize("since, until", [(3, 5), (2, 4), (3, 4)])
def test_bundle_preserves_missing_log_at_period_boundary(workspace, since, until):
    logs = make_daily_logs()
    del logs[2]
    assert {1, 3} <= set(bundle_log_numbers(workspace, logs, since, until, status=3))
    assert "LOG_MISSING" in workspace.verify("out.tar").findings


def test_bundle_includes_possibly_truncated_log(workspace):
    logs = make_daily_logs(3)
    logs[0].entries.pop()
    assert bundle_log_numbers(workspace, logs, 3, 4) == [0, 1, 2]
    logs[1] = Log(
        1,
        start=logs[0].clock,
        **{k: logs[1].entries[0]["record"][k] for k in ("store", "number", "after")},
        heads=[logs[0].get_head()],
    ).close()
    assert bundle_log_numbers(workspace, logs, 3, 4) == [2]


def generate_invalid_logs():
    log = make_closed_log()
    valid_data = bytes(log)
    yield valid_data + b"garbage\n"
    yield valid_data + valid_data.replace(b"done", b"gone")
    yield b"".join(valid_data.splitlines(True)[:1] + valid_data.splitlines(True)[3:])
    yield bytes(make_closed_log(key=OTHER_KEY))
    tamper_content(log.entries[2], "done", "gone")
    yield bytes(log)
    log = Log()
    log.add_outcome(log.add_call(), make_reply(1, isError=True))
    yield bytes(log.close())


@pytest.mark.parametrize("data", list(generate_invalid_logs()), ids=range(6))
@pytest.mark.parametrize("command, name", [("bundle", "out.zip"), ("redact", "out")])
def test_copy_is_not_written_for_invalid_evidence(workspace, data, command, name):
    workspace.write_file("log.jsonl", data)
    before = snapshot_directory(workspace.directory)
    assert "Nothing was written" in run_audit(workspace, command, "-o", name, "log.jsonl", status=1).out
    assert snapshot_directory(workspace.directory) == before


@pytest.mark.parametrize(
    "arguments",
    [
        ("bundle", "-o", "old.tar", "old.tar"),
        ("bundle", "--force", "-o", "old.tar", "old.tar"),
        ("bundle", "-o", "old.tar", "store"),
        ("bundle", "-o", "link/new.tar", "store"),
        ("bundle", "-o", "new.rar", "store"),
        ("bundle", "-o", "new.tar", "--since", "2030-01-01", "store"),
        ("bundle", "-o", "new.tar", "--since", "2020-01-01", "store", "absent"),
        ("redact", "-o", "store", "store"),
        ("redact", "-o", "link/inner", "store"),
        ("redact", "-o", "store", "store/log.jsonl"),
        ("redact", "-o", "old.tar", "store"),
        ("redact", "-o", "new", "--tool", "typo", "store"),
        ("report", "-o", "store/log.jsonl", "store"),
        ("report", "-o", "log.html", "store"),
        ("report", "-o", "old.tar", "store"),
        ("report", "-o", "trust.json", "store"),
        ("report", "-o", "absent/r.html", "store"),
    ],
    ids=" ".join,
)
def test_rejected_command_leaves_directory_unchanged(workspace, arguments):
    run_audit(workspace, "bundle", "-o", "old.tar", workspace.write_file("store/log.jsonl", make_closed_log()))
    (workspace.directory / "link").symlink_to("store")
    (workspace.directory / "log.html").symlink_to("store/log.jsonl")
    before = snapshot_directory(workspace.directory)
    run_audit(workspace, *arguments, status=2)
    assert snapshot_directory(workspace.directory) == before


@pytest.mark.parametrize("command, name", [("bundle", "out.tar"), ("redact", "out")])
def test_write_error_leaves_no_partial_copy(workspace, command, name):
    path = workspace.write_file("log.jsonl", make_closed_log())
    for number, environment in enumerate(iterate_fault_environments("write", workspace.directory)):
        output_path = workspace.directory / f"{number}{name}"
        result = run_process(
            AUDIT,
            command,
            "--trust",
            workspace.trust,
            "-o",
            output_path,
            path,
            cwd=workspace.directory,
            env=environment,
        )
        assert result.returncode in (0, 2) and not list(workspace.directory.glob("ardyn-*"))
        if output_path.exists() or result.returncode == 0:
            assert workspace.verify("--allow", "withheld", output_path).status == 0


@pytest.mark.parametrize("command, name", [("bundle", "out.tar"), ("redact", "out")])
def test_copy_is_synced_before_rename(workspace, command, name):
    path, results = workspace.write_file("log.jsonl", make_closed_log()), []
    for number, environment in enumerate(iterate_fault_environments("sync", workspace.directory)):
        output_path = workspace.directory / f"{number}{name}"
        result = run_process(
            AUDIT,
            command,
            "--trust",
            workspace.trust,
            "-o",
            output_path,
            path,
            cwd=workspace.directory,
            env=environment,
        )
        results.append((result.returncode, output_path.exists()))
    assert set(results[:-2]) == {(2, False)} and results[-2:] == [(2, True), (0, True)]


def run_redact(workspace, logs, *filters):
    before = snapshot_directory(workspace.directory / write_logs(workspace, logs))
    result = run_audit(workspace, "redact", "-o", "out/", *filters, "store")
    assert snapshot_directory(workspace.directory / "store") == before
    report = workspace.verify("--allow", "withheld,partial,unknown", "out")
    assert report.status == 0 and "CONTENT_WITHHELD" in report.findings
    return b"".join(path.read_bytes() for path in (workspace.directory / "out").iterdir()), result.out


@pytest.mark.parametrize("filters", [("--tool", "pay"), ("--grep", "secret pay"), ("--actor", "os:hr")])
def test_redact_withholds_related_messages(workspace, filters):
    log = Log()
    add_message(log, "client", id=1, method="resources/read", params={"uri": "public 1"})
    log.add_successful_call("public 2")
    call = log.add_call(tool="pay", actor="os:hr", arguments={"who": "secret"})
    add_message(log, "server", method="notifications/progress", params={"message": "secret"})
    add_message(log, "server", id=7, method="sampling/createMessage", params={"text": "secret"})
    add_message(log, "server", "other", method="notifications/message", params={"data": "public 3"})
    log.add_outcome(call, make_reply(call["record"]["seq"], "secret pay"))
    add_message(log, "client", id=7, result={"text": "secret"})
    timed_out_call, _ = log.add_timed_out_call(tool="pay", actor="os:hr", arguments={"who": "secret pay"})
    add_message(log, "server", id=float(timed_out_call["record"]["seq"]), result={"content": "secret"})
    add_message(log, "server", method="notifications/progress", params={"message": "secret"})
    add_message(log, "server", id=1, result={"contents": "public 4"})
    log.add_successful_call("public 5")
    data, text = run_redact(workspace, [log.close()], *filters)
    assert b"secret" not in data and all(b"public %d" % n in data for n in range(1, 6))
    assert "stays readable" in text and "WARNING" not in text


@pytest.fixture(params=["in order", "newest first"])
def log_paths(request):
    """Returns paths for a log and its successor in both sort orders, because a tar can have either."""
    return ["store/0.jsonl", "store/1.jsonl"][:: 1 if request.param == "in order" else -1]


def test_redact_tracks_call_across_log_rotation(workspace, log_paths):
    old = Log()
    call = old.add_call(tool="pay")
    new = old.create_successor(1)
    add_message(new, "server", method="notifications/progress", params={"message": "secret"})
    add_message(new, "server", id=9, method="sampling/createMessage", params={"text": "secret"})
    old.clock = new.clock
    old.add_outcome(call, make_reply(1))
    new.clock += DAY
    add_message(new, "client", id=9, result={"text": "secret"})
    add_message(new, "server", method="notifications/progress", params={"message": "public"})
    workspace.write_file(log_paths[0], old.close())
    workspace.write_file(log_paths[1], new.close())
    data, _ = run_redact(workspace, [], "--tool", "pay")
    assert b"secret" not in data and b"public" in data


def test_redact_withholds_retransmitted_messages(workspace, log_paths):
    log = Log()
    call = log.add_call(tool="pay", rpc_id="1", session="a")
    progress = dict(session="a", method="notifications/progress", params={"message": "secret"})
    add_message(log, "server", **progress)
    log.add_outcome(call, make_reply(1, "secret"))
    add_message(log, "server", **progress)
    add_message(log, "client", session="a", id=1, method="ping")
    for n in range(2):
        add_message(log, "server", session="a", id=1, result={"text": f"secret {n}"})
    add_message(log, "server", session="a", method="notifications/progress", params={"message": "public 1"})
    next_log = log.close().create_successor(1)
    add_message(next_log, "client", session="b", id=1, method="ping")
    add_message(next_log, "server", session="a", id=1, result={"text": "secret 2"})
    add_message(next_log, "server", session="b", id=1, result={"text": "public 2"})
    workspace.write_file(log_paths[0], log)
    workspace.write_file(log_paths[1], next_log.close())
    data, _ = run_redact(workspace, [], "--tool", "pay")
    assert b"secret" not in data and b"public 1" in data and b"public 2" in data


def test_redact_distinguishes_sessions_with_same_request_id(workspace):
    log = Log()
    log.add_timed_out_call(tool="pay", rpc_id="1", session="a")
    add_message(log, "client", session="b", id=1, method="ping")
    add_message(log, "server", session="b", id=1, result={"text": "public"})
    add_message(log, "server", session="a", id=1, result={"text": "secret"})
    data, _ = run_redact(workspace, [log.close()], "--tool", "pay")
    assert b"secret" not in data and b"public" in data


@pytest.mark.parametrize("is_rotated", [False, True])
def test_redact_withholds_request_of_matching_reply(workspace, log_paths, is_rotated):
    log = Log()
    log.add_outcome(
        log.add_call(make_request(1, "read_note", None), rpc_id="1", session="b"), make_reply(1, "public 1")
    )
    log.add_successful_call("secret needle", session="a")
    add_message(log, "client", session="a", id=2, method="resources/read", params={"uri": "secret"})
    call = log.add_call(make_request(1, "read_note", {"who": "secret"}), rpc_id="1", session="a")
    add_message(log, "server", session="a", method="notifications/progress", params={"message": "secret"})
    log.add_outcome(call, None, "outcome_unknown", "timeout")
    log.add_successful_call("public 2", session="a")
    last = log.close().create_successor(1) if is_rotated else log
    add_message(last, "server", session="a", id=1, result={"text": "needle"})
    add_message(last, "server", session="a", id=2, result={"text": "needle"})
    workspace.write_file(log_paths[1], last.close())
    if is_rotated:
        workspace.write_file(log_paths[0], log)
    data, _ = run_redact(workspace, [], "--grep", "needle")
    assert b"secret" not in data and b"needle" not in data and b"public 1" in data and b"public 2" in data


def test_redact_taint_propagates_independently_of_input_order(workspace):
    first = Log()
    add_message(first, "server", method="notifications/message", params={"data": "public 1"})
    second = first.close().create_successor(1)
    second.add_timed_out_call(rpc_id="1", arguments={"who": "secret"})
    third = second.close().create_successor(2)
    add_message(third, "server", method="roots/changed", params={"between": "secret"})
    fourth = third.close().create_successor(3)
    add_message(fourth, "server", id=1, result={"text": "needle"})
    add_message(fourth, "server", method="notifications/progress", params={"message": "secret"})
    unrelated_log = Log(4)
    add_message(unrelated_log, "server", method="notifications/message", params={"data": "public 2"})
    logs, copies = [first, second, third, fourth.close(), unrelated_log.close()], set()
    for number in range(8):
        random.Random(number).shuffle(logs)
        run_audit(workspace, "redact", "--grep", "needle", "-o", f"out{number}", "-", input=b"".join(map(bytes, logs)))
        copies.add(b"".join(path.read_bytes() for path in sorted((workspace.directory / f"out{number}").iterdir())))
    (data,) = copies
    assert b"secret" not in data and b"needle" not in data and b"public 1" in data and b"public 2" in data


@pytest.mark.parametrize("name", ["link", "link/", "empty/."])
def test_redact_rejects_unreplaceable_directory_before_reading_input(workspace, name):
    (workspace.directory / "empty").mkdir()
    (workspace.directory / "link").symlink_to("empty")
    assert "new subdirectory" in run_audit(workspace, "redact", "-o", name, "absent", status=2).err


def test_redact_warns_if_text_is_in_signed_record(workspace):
    log = Log()
    log.add_successful_call("ann@example.com", actor="user:ann@example.com")
    assert "WARNING" in run_redact(workspace, [log.close()], "--grep", "ann@example.com")[1]


def test_redact_without_filter_withholds_all_content(workspace):
    assert b'"content"' not in run_redact(workspace, make_daily_logs(2))[0]


def test_bundle_and_redact_copy_receipt_documents(workspace):
    log = make_closed_log(2, text="secret")
    paths = [workspace.write_file(f"{n}.json", make_document(*log.entries[n : n + 2])) for n in (1, 3)]
    run_audit(workspace, "bundle", "-o", "out.zip", *paths)
    assert workspace.verify("out.zip").verdicts == ["SUPPORTED"] * 2
    run_audit(workspace, "redact", "--grep", "secret", "-o", "out", "out.zip")
    assert [r["gaps"] for r in workspace.verify("out").receipts] == [["CONTENT_WITHHELD"]] * 2


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_termination_signal_removes_staging_directory(workspace, number):
    command = [AUDIT, "redact", "--trust", workspace.trust, "--grep", "done", "--jobs", "2", "-o", "copy", "-"]

    def restore_default_handler():
        # The tests may run under nohup, which ignores SIGHUP.
        signal.signal(number, signal.SIG_DFL)

    with subprocess.Popen(
        command, cwd=workspace.directory, stdin=subprocess.PIPE, preexec_fn=restore_default_handler
    ) as process:
        # The input exceeds the engine's buffers, so part of it is staged when write() returns.
        process.stdin.write(bytes(make_closed_log(100, text="done " * 20000))[:-1000])
        process.stdin.flush()
        assert list(workspace.directory.glob("ardyn-unfinished-*/*.jsonl"))
        process.send_signal(number)
        assert process.wait() == -number
    assert os.listdir(workspace.directory) == [workspace.trust]


@pytest.mark.parametrize(
    "pattern, status",
    [("(a{99}){99}", 2), ("a" + "+" * 40, 2), ("(" * 40 + ")" * 40, 2), ("a{,30000}", 2), ("[{]x{1,900}|d", 0)],
)
def test_regex_over_complexity_limit_is_rejected(workspace, pattern, status):
    result = run_process(
        AUDIT,
        "list",
        "--trust",
        workspace.trust,
        "--regex",
        pattern,
        workspace.write_file("a.jsonl", make_closed_log()),
        cwd=workspace.directory,
    )
    assert result.returncode == status and (b"past the limit" in result.stderr) == (status == 2)
