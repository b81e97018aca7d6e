"""The explorer's module and worker in Chromium, compared with the native commands."""

import gzip
import json
import os
import re
import shutil
import tarfile
import zipfile

import pytest

from support import AUDIT, FIXTURES, VERIFY, run_process
from support.evidence import (
    KEY,
    OTHER_KEY,
    Log,
    VerifierWorkspace,
    get_public_key_hex,
    make_closed_log,
    make_jwk,
    make_reply,
)
from support.explorer import ClientError, ExplorerDriver

AUDIT_FIXTURE = FIXTURES / "audit"
LEDGER_PERIOD = {"since": "2026-12-02", "until": "2026-12-03"}


@pytest.fixture(scope="module")
def explorer(tmp_path_factory):
    driver = ExplorerDriver(tmp_path_factory.mktemp("page"))
    yield driver
    driver.close()


@pytest.fixture
def workspace(tmp_path):
    return VerifierWorkspace(tmp_path)


def open_audit_fixture(explorer, **period):
    return explorer.open_evidence(AUDIT_FIXTURE, ["store"], ["recorder.jwk"], **period)


def run_audit(*arguments):
    return run_process(AUDIT, *arguments, "--trust=recorder.jwk", "store", cwd=AUDIT_FIXTURE).stdout


def list_receipts(*options):
    return json.loads(run_audit("list", "--format=json", *options))["receipts"]


def get_ids(rows):
    return [row["id"] for row in rows]


def get_statuses(summary):
    return summary["authenticity"]["status"], summary["completeness"]["status"]


def catch_error(function, *arguments, **options):
    with pytest.raises(ClientError) as caught:
        function(*arguments, **options)
    return caught.value


@pytest.mark.parametrize(
    ("case", "path", "expected_statuses"),
    [
        ("session", "log.jsonl", ("authentic", "complete")),
        ("saved-indented", "log.jsonl", ("authentic", "complete")),
        ("saved-crlf-bom", "log.jsonl", ("authentic", "complete")),
        ("store", "in", ("authentic", "complete")),
        ("store-log-deleted", "in", ("authentic", "incomplete")),
        ("crash-mid-call", "log.jsonl", ("authentic", "incomplete")),
        ("documents-in-folder", "in", ("authentic", "incomplete")),
        ("content-withheld", "log.jsonl", ("authentic", "complete")),
        ("content-edited", "log.jsonl", ("altered", "unknown")),
        ("call-deleted", "log.jsonl", ("altered", "unknown")),
        ("garbage-line", "log.jsonl", ("altered", "unknown")),
        ("key-revoked", "log.jsonl", ("wrong-key", "unknown")),
        ("empty-file", "log.jsonl", ("not-evidence", "unknown")),
    ],
)
def test_fixture_case_matches_verifier(explorer, case, path, expected_statuses):
    directory = FIXTURES / "cases" / case
    report = json.loads(run_process(VERIFY, "--format=json", "--trust=trust.json", path, cwd=directory).stdout)
    summary = explorer.open_evidence(directory, [path])
    assert get_statuses(summary) == expected_statuses
    assert summary["exitStatus"] == report["exit"]
    assert list(summary["verdicts"].values()) == list(report["summary"]["verdicts"].values())
    assert [skipped["source"] for skipped in summary["skipped"]] == report["summary"]["skipped"]
    occurrences = {
        (issue["code"], occurrence["message"], occurrence["source"], occurrence["line"])
        for issue in summary["issues"]
        for occurrence in issue["occurrences"]
        if occurrence["rowIndex"] is None
    }
    findings = report["findings"] + report["errors"]
    assert occurrences == {(item["code"], item["message"], item.get("source"), item.get("line")) for item in findings}
    rows = explorer.get_rows()["rows"]
    assert get_ids(rows) == get_ids(report["receipts"])
    for row in rows[-1:]:
        assert explorer.call_method("getReceipt", row["rowIndex"])["row"] == row


@pytest.mark.parametrize(
    ("case", "expected_statuses"),
    [
        ("one-day-with-skip", ("authentic", "witnessed")),
        ("ledger-absent", ("authentic", "failed")),
        ("head-removed", ("altered", "unknown")),
    ],
)
def test_witness_policy_decides_completeness(explorer, case, expected_statuses):
    summary = explorer.open_evidence(
        FIXTURES / "ledger-cases" / case, ["store"], policy="witnesses.policy", **LEDGER_PERIOD
    )
    assert get_statuses(summary) == expected_statuses
    assert (summary["exitStatus"] == 0) == (case == "one-day-with-skip")
    if case == "one-day-with-skip":
        completeness = summary["completeness"]
        assert (completeness["from"][:19], completeness["to"][:19]) == ("2026-12-02T00:00:00", "2026-12-03T00:00:00")
        rows = explorer.get_rows(filter={"search": "jsonrpc"})["rows"]
        assert len(rows) == summary["receiptCount"] > 0
        assert all(row["witnessed"] > row["time"] for row in rows)
        assert explorer.call_method("getReceipt", rows[0]["rowIndex"])["isVerified"]


def test_receipt_of_a_log_that_contradicts_its_ledger_is_not_exported(explorer):
    directory = FIXTURES / "ledger-cases" / "newest-log-rewritten"
    summary = explorer.open_evidence(directory, ["store"], policy="witnesses.policy", **LEDGER_PERIOD)
    assert get_statuses(summary) == ("altered", "unknown")
    assert catch_error(explorer.export_file, "exportReceipt", 0).field == "evidence"


def test_key_in_evidence_is_reported_but_not_trusted(explorer, workspace):
    workspace.write_file("bundle/log.jsonl", make_closed_log())
    workspace.write_file("other.jwk", json.dumps(make_jwk(OTHER_KEY)))
    for path in ("bundle/trust.json", ".config/ardyn/trust.json"):
        workspace.write_file(path, json.dumps({"keys": [make_jwk()]}))
    for keys, expected_status in (([], "no-key"), (["other.jwk"], "wrong-key")):
        summary = explorer.open_evidence(workspace.directory, ["bundle", ".config"], keys)
        assert summary["authenticity"]["status"] == expected_status
        assert summary["operations"]["unverified"] == summary["verdicts"]["UNTRUSTED"] == 3
        assert [(key["fingerprint"], key["status"]) for key in summary["signers"]] == [
            (get_public_key_hex(KEY), "unknown")
        ]
    assert summary["trustedKeys"] == [{"fingerprint": get_public_key_hex(OTHER_KEY), "name": None}]


def test_every_input_is_checked_or_reported(explorer, workspace):
    workspace.write_file("log.jsonl", make_closed_log())
    workspace.write_file("notes.txt", "Dear auditor,\n")
    workspace.write_file("old.7z", b"7z\xbc\xaf\x27\x1c" + bytes(100))
    for names, expected_status in (
        (["notes.txt"], "not-evidence"),
        (["log.jsonl", "notes.txt"], "not-evidence"),
        (["log.jsonl", "old.7z"], "not-checked"),
    ):
        summary = explorer.open_evidence(workspace.directory, names)
        assert get_statuses(summary) == (expected_status, "unknown")
        assert summary["issues"][0]["occurrences"][0]["source"] == names[-1]


def test_pasted_files_with_conflicting_names_are_all_checked(explorer):
    paths = ["a.jsonl", "a.jsonl", "-", "--trust=x", "d", "d/b.jsonl", "../e.jsonl", "trust.json"]
    files = [[path, bytes(make_closed_log(1, seed)).decode()] for seed, path in enumerate(paths)]
    script = """
        const toFile = ([path, text]) => ({ path, blob: new Blob([text]) });
        return client.open({ evidence: argument.files.map(toFile), keys: [toFile(argument.key)] });
    """
    summary = explorer.run_script(script, {"files": files, "key": ["trust.json", f"\ufeff{get_public_key_hex()}\r\n"]})
    assert summary["verdicts"]["SUPPORTED"] == len(paths)
    sources = [row["source"] for row in explorer.get_rows()["rows"]]
    assert sources == ["a.jsonl", "a (2).jsonl", "- (2)", "--trust=x", "d (2)", "d/b.jsonl", "e.jsonl", "trust.json"]
    assert explorer.call_method("getReceipt", 3)["isVerified"]


def test_setting_error_names_its_field(explorer, workspace):
    workspace.write_file("log.jsonl", make_closed_log())
    workspace.write_file("bad.txt", "not a key\n")
    for options, expected_field in (
        ({"keys": ["bad.txt"]}, "keys"),
        ({"policy": "bad.txt"}, "witnessPolicy"),
        ({"since": "03/04/2026"}, "since"),
        ({"policy": "bad.txt", "maxDelay": "soon"}, "maxDelay"),
        ({"since": "2026-12-02", "until": "2026-12-01"}, "until"),
    ):
        assert (
            catch_error(explorer.open_evidence, workspace.directory, ["log.jsonl"], **options).field == expected_field
        )


def test_period_beyond_the_logs_is_not_complete(explorer, workspace):
    workspace.write_file("log.jsonl", make_closed_log())
    summary = explorer.open_evidence(workspace.directory, ["log.jsonl"], since="2026-10-01", until="2027-01-01")
    assert get_statuses(summary) == ("authentic", "incomplete")
    assert summary["completeness"]["from"] == "2026-12-01T09:00:00.025000Z"


def test_filters_select_the_rows_of_the_list_command(explorer):
    summary = open_audit_fixture(explorer, since="2026-10-05")
    tool, actor = (summary["facets"][column][1]["name"] for column in ("tools", "actors"))
    assert summary["outsidePeriodCount"] == len(list_receipts("--until=2026-10-05")) > 0
    for operation in ("succeeded", "failed", "unknown"):
        rows = explorer.get_rows(filter={"operations": [operation]})["rows"]
        assert summary["operations"][operation] == len(rows)
        assert {row["operation"] for row in rows} == {operation}
    for row_filter, options in (
        ({}, []),
        ({"operations": ["failed", "unknown"]}, ["--operation=failed,unknown"]),
        ({"verdicts": ["PARTIALLY SUPPORTED", "UNKNOWN"]}, ["--verdict=partial,unknown"]),
        ({"tools": [tool]}, [f"--tool={tool}"]),
        ({"actors": [actor]}, [f"--actor={actor}"]),
        ({"since": "2026-01-01", "until": "2026-11-10"}, ["--until=2026-11-10"]),
        ({"search": "EXAMPLE ltd"}, ["--grep=Example Ltd"]),
    ):
        expected_ids = get_ids(list_receipts("--since=2026-10-05", *options))
        page = explorer.get_rows(filter=row_filter)
        assert get_ids(page["rows"]) == expected_ids != []
        assert page["matchCount"] == len(expected_ids)
        buckets = explorer.call_method("getChart", {"filter": row_filter, "maxBuckets": 30})["buckets"]
        assert len(buckets) <= 30
        assert sum(sum(bucket["counts"].values()) for bucket in buckets) == len(expected_ids)


def test_rows_are_sorted_and_paged(explorer):
    open_audit_fixture(explorer)
    rows = explorer.get_rows()["rows"]
    for column, get_key in (
        ("time", lambda row: row["time"]),
        ("tool", lambda row: row["tool"].encode()),
        ("duration", lambda row: -1 if row["durationUs"] is None else row["durationUs"]),
    ):
        for descending in (False, True):
            page = explorer.get_rows(5, 20, sort={"column": column, "descending": descending})
            assert page["rows"] == sorted(rows, key=get_key, reverse=descending)[5:25]


def test_name_filter_is_exact_and_search_counts_unread_bodies(explorer, workspace):
    log = Log()
    log.add_successful_call(tool="read_*")
    _, outcome = log.add_successful_call("secret", tool="read_note")
    del outcome["content"]
    workspace.write_file("log.jsonl", log.close())
    explorer.open_evidence(workspace.directory, ["log.jsonl"])
    assert [row["tool"] for row in explorer.get_rows(filter={"tools": ["read_*"]})["rows"]] == ["read_*"]
    page = explorer.get_rows(filter={"search": "secret"})
    assert (page["matchCount"], page["unsearchedBodyCount"]) == (0, 1)
    assert explorer.call_method("getReceipt", 1)["reply"]["status"] == "withheld"


def test_exports_equal_the_output_of_the_commands(explorer):
    open_audit_fixture(explorer)
    row = explorer.get_rows()["rows"][7]
    failed_calls = {"filter": {"operations": ["failed"]}, "withContent": True}
    sample = {"size": 3, "seed": "Q4 fieldwork", "groupBy": "server"}
    sample_options = ["sample", "--size=3", "--seed=Q4 fieldwork", "--by=server"]
    for method, request, options in (
        ("exportCsv", failed_calls, ["list", "--format=csv", "--content", "--operation=failed"]),
        ("exportSampleCsv", sample, [*sample_options, "--format=csv"]),
        ("exportReceipt", row["rowIndex"], ["export", row["id"]]),
    ):
        assert explorer.export_file(method, request)[0] == run_audit(*options) != b""

    expected = json.loads(run_audit(*sample_options, "--format=json"))
    drawn = explorer.call_method("drawSample", sample)
    assert get_ids(drawn["rows"]) == get_ids(expected["receipts"]) != []
    assert {"size": drawn["populationSize"], "digest": drawn["populationDigest"]} == expected["population"]

    report, command = explorer.export_file("exportReport", failed_calls)
    creation_time = re.compile(rb"(?<=, at )[\d-]{10} [\d:]{8}")
    expected_report = run_process(AUDIT, *command, cwd=AUDIT_FIXTURE).stdout
    assert b"<html" in report
    assert creation_time.sub(b"", report) == creation_time.sub(b"", expected_report)


def test_receipt_has_its_tool_definition(explorer):
    open_audit_fixture(explorer)
    row = explorer.get_rows()["rows"][0]
    expected = json.loads(run_audit("show", "--format=json", row["id"]))["receipts"][0]
    receipt = explorer.call_method("getReceipt", 0)
    for member, expected_member in (("request", "request"), ("reply", "reply"), ("toolDefinition", "descriptor")):
        assert json.loads(receipt[member]["text"]) == json.loads(expected[expected_member])


@pytest.mark.parametrize("name", ["store", "store.tar.gz", "store.zip", "both.jsonl.gz"])
def test_receipt_is_read_from_a_later_work_unit(explorer, workspace, name):
    log = Log(1)
    call = log.add_call(arguments={"account": 2**70 + 1})
    for _ in range(3):
        log.add_successful_call("x" * 400_000)
    log.add_outcome(call, make_reply(call["record"]["seq"], "first line\nsecond line"))
    workspace.write_file("store/a.jsonl", make_closed_log(1))
    workspace.write_file("store/b.jsonl", log.close())
    with tarfile.open(workspace.directory / "store.tar.gz", "w:gz") as archive:
        archive.add(workspace.directory / "store", "store")
    with zipfile.ZipFile(workspace.directory / "store.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for member in ("store/a.jsonl", "store/b.jsonl"):
            archive.write(workspace.directory / member, member)
    workspace.write_file("both.jsonl.gz", gzip.compress(bytes(make_closed_log(1)) + bytes(log)))
    explorer.open_evidence(workspace.directory, [name])
    for row in explorer.get_rows()["rows"][1:4]:
        assert explorer.call_method("getReceipt", row["rowIndex"])["row"] == row
    receipt = explorer.call_method("getReceipt", 4)
    assert f'"account": {2**70 + 1}\n' in receipt["request"]["text"]
    assert receipt["reply"]["decodedStrings"] == [
        {"pointer": "/result/content/0/text", "text": "first line\nsecond line"}
    ]


def test_receipt_of_a_large_log_is_read_from_near_its_line(explorer, workspace):
    path = workspace.directory / workspace.write_file("log.jsonl", make_closed_log(12, text="x" * 400_000))
    explorer.open_evidence(workspace.directory, ["log.jsonl"])
    script = """
        let totalBytes;
        const { isVerified } = await client.getReceipt(11, { onProgress: (progress) => ({ totalBytes } = progress) });
        return [isVerified, totalBytes];
    """
    is_verified, total_bytes = explorer.run_script(script)
    assert is_verified
    assert total_bytes < path.stat().st_size / 4


def test_altered_content_is_located_but_neither_shown_nor_exported(explorer, workspace):
    workspace.write_file("log.jsonl", bytes(make_closed_log(1, text="paid 10")).replace(b"paid 10", b"paid 99"))
    (issue,) = explorer.open_evidence(workspace.directory, ["log.jsonl"])["issues"]
    (occurrence,) = issue["occurrences"]
    assert (issue["code"], occurrence["source"], occurrence["line"]) == ("CONTENT_MISMATCH", "log.jsonl", 2)
    receipt = explorer.call_method("getReceipt", occurrence["rowIndex"])
    assert (receipt["isVerified"], receipt["reply"]["status"], receipt["reply"]["text"]) == (False, "altered", None)
    assert receipt["toolDefinition"]["status"] == "unverified"
    assert "does not pass verification" in catch_error(explorer.export_file, "exportReceipt", 0).message


@pytest.mark.parametrize("change", ["content", "resigned", "removed"])
def test_input_that_changed_after_verification_is_rejected(explorer, workspace, change):
    original = bytes(make_closed_log(1, text="paid 10"))
    path = workspace.directory / workspace.write_file("log.jsonl", original)
    explorer.open_evidence(workspace.directory, ["log.jsonl"])
    status = path.stat()
    if change == "content":
        path.write_bytes(original.replace(b"paid 10", b"paid 99"))
    else:
        path.write_bytes(bytes(make_closed_log(1, text="paid 99")))
    # With the same size and modification time, the browser cannot detect the change.
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    if change == "removed":
        shutil.move(path, path.with_suffix(".moved"))
    assert catch_error(explorer.call_method, "getReceipt", 0).field == "input"
    assert catch_error(explorer.get_rows, filter={"search": "paid"}).field == "input"
    assert catch_error(explorer.export_file, "exportCsv", {}).field == "input"
    assert explorer.get_rows()["matchCount"] == 1


def test_cancelled_task_rejects_and_keeps_the_result(explorer):
    receipt_count = open_audit_fixture(explorer)["receiptCount"]
    script = """
        const getErrorName = (promise) => promise.then(() => "resolved", (error) => error.name);
        const query = { offset: 0, limit: 0, filter: { search: "jsonrpc" } };
        const cancelOnProgress = () => {
            const controller = new AbortController();
            return { signal: controller.signal, onProgress: () => controller.abort() };
        };
        const search = await getErrorName(client.getRows(query, cancelOnProgress()));
        const { matchCount } = await client.getRows(query);
        const replaced = getErrorName(client.exportCsv({}));
        const opening = await getErrorName(client.open(request, cancelOnProgress()));
        return [search, matchCount, await replaced, opening, await getErrorName(client.getRows(query))];
    """
    assert explorer.run_script(script) == ["AbortError", receipt_count, "AbortError", "AbortError", "AbortError"]
