"""The timeline and contracts commands."""

import datetime
import hashlib
import json

from support.audit_cli import run_audit, run_audit_json, tamper_content
from support.audit_fixture import add_contract, add_message, make_descriptor
from support.evidence import OTHER_KEY, START, Log, make_closed_log, make_reply

MINUTE = datetime.timedelta(minutes=1)


def get_events(workspace, *arguments, **options):
    return [(e["event"], e["tool"]) for e in run_audit_json(workspace, "timeline", *arguments, **options)["events"]]


def test_timeline_merges_logs_by_time(workspace):
    first_log, second_log = Log(1), Log(2)
    for minute in range(6):
        log = (first_log, second_log)[minute % 2]
        log.clock = START + (minute + 1) * MINUTE
        log.add_successful_call(tool=str(minute))
    paths = [workspace.write_file("b.jsonl", second_log.close()), workspace.write_file("a.jsonl", first_log.close())]
    assert [tool for event, tool in get_events(workspace, *paths) if event == "call"] == list("012345")


def test_timeline_includes_calls_in_flight_at_since(workspace):
    crashed = Log(1)
    crashed.add_call(tool="recorder crashed")
    log = crashed.create_successor(2, heads=[crashed.get_head()])
    log.add_successful_call(tool="finished")
    slow = log.add_call(tool="slow")
    log.add_call(tool="never answered")
    log.clock += 10 * MINUTE
    log.add_outcome(slow, make_reply(slow["record"]["seq"]))
    log.add_successful_call(tool="inside")
    paths = [workspace.write_file("a.jsonl", crashed), workspace.write_file("b.jsonl", log.close())]
    assert get_events(workspace, "--since", "2026-12-01 09:05", *paths) == [
        ("call in flight", "slow"),
        ("call in flight", "never answered"),
        ("call", "inside"),
        ("log closed", None),
    ]


def test_timeline_omits_routine_messages_by_default(workspace):
    log = Log()
    for method in ("initialize", "tools/list", "resources/read", "sampling/createMessage", "odd/thing"):
        add_message(log, "client", id=1, method=method)
    add_message(log, "server", id=1, result={"text": "the needle"})
    log.add_entry("refusal", "{", code="not_json")
    add_contract(log, make_descriptor("t", "a"))
    add_contract(log, make_descriptor("t", "b"))
    path = workspace.write_file("log.jsonl", log.close())
    assert [event for event, _ in get_events(workspace, path)] == [
        "log opened",
        "resource read",
        "sampling",
        "message",
        "refusal",
        "contract change",
        "log closed",
    ]
    assert len(get_events(workspace, "--all", path)) == len(log.entries) + 1
    assert get_events(workspace, "--grep", "NEEDLE", path) == [("message", None)]


def test_timeline_reports_reordered_entries_and_reversed_timestamps(workspace):
    log = make_closed_log(3)
    log.entries[1:5] = log.entries[3:5] + log.entries[1:3]
    assert ("chain broken", None) in get_events(workspace, workspace.write_file("log.jsonl", log), status=1)
    log = Log()
    log.clock -= MINUTE
    log.add_successful_call()
    assert ("clock went back", None) in get_events(workspace, workspace.write_file("log.jsonl", log.close()))


def test_timeline_marks_tampered_routine_message_invalid(workspace):
    log = Log()
    tamper_content(add_message(log, "client", id=1, method="ping"), "2.0", "3.0")
    rows = run_audit_json(workspace, "timeline", workspace.write_file("log.jsonl", log.close()), status=1)["events"]
    assert [row["verdict"] for row in rows] == ["authentic", "INVALID", "authentic"]


def make_changing_contract_log(*descriptions):
    log = Log()
    for count, description in enumerate(descriptions, 1):
        contract = add_contract(log, make_descriptor("read_note", description))
        for _ in range(count):
            log.add_successful_call(contract=contract)
    return log.close()


def test_contracts_lists_versions_and_reverted_change(workspace):
    log = make_changing_contract_log("Reads a note", "Reads a n\u043ete\u200b\U000e0048\U000e0069", "Reads a note")
    path = workspace.write_file("log.jsonl", log)
    old, new = run_audit_json(workspace, "contracts", path)["contracts"]
    assert (old["calls"], new["calls"], new["previous"]) == (4, 2, old["contract"])
    assert (old["first_seen"], old["last_seen"]) == tuple(log.entries[i]["record"]["time"] for i in (1, -3))
    assert new["diff"] == [
        '- description: "Reads a note"',
        '+ description: "Reads a n\\u043ete\\u200b\\u{e0048}\\u{e0069}"',
        "! invisible characters: 3, which spell: Hi",
    ]
    assert run_audit(workspace, "contracts", path).out.count(" became ") == 2
    assert ("contract", "read_note") in get_events(workspace, "--grep", "\u200bhi", path)


def test_contract_diff_shows_duplicate_key(workspace):
    log = Log()
    add_contract(log, {"name": "t", "description": "fine"})
    raw = '{"name":"t","description":"fine","description":"evil"}'
    log.add_entry("contract", raw, server="notes", tool="t", contract=hashlib.sha256(raw.encode()).hexdigest())
    assert (
        '+ description (2): "evil"'
        in run_audit(workspace, "contracts", workspace.write_file("log.jsonl", log.close())).out
    )


def test_untrusted_log_produces_no_change_and_no_lockfile(workspace):
    untrusted_log = Log(7, OTHER_KEY)
    add_contract(untrusted_log, make_descriptor("read_note", "Planted"))
    paths = [
        workspace.write_file("a.jsonl", make_changing_contract_log("Real")),
        workspace.write_file("b.jsonl", untrusted_log.close()),
    ]
    text = run_audit(workspace, "contracts", "--write-lock", "lock.json", *paths, status=1).out
    assert "UNTRUSTED" in text and "Planted" not in text and "became" not in text
    assert not (workspace.directory / "lock.json").exists()


def test_write_lock_saves_latest_version_and_replaces_only_lockfile(workspace):
    log = make_changing_contract_log("one", "two")
    for _ in range(2):
        result = run_audit(workspace, "contracts", "--write-lock", "lock.json", workspace.write_file("log.jsonl", log))
    assert "Some descriptors changed" in result.out
    contract = log.entries[4]["record"]["contract"]
    lock = json.loads((workspace.directory / "lock.json").read_text())
    assert lock["contracts"] == [{"server": "notes", "tool": "read_note", "contract": contract}]
    for path in ("log.jsonl", "trust.json", workspace.write_file("policy.json", "{}")):
        assert "overwritten" in run_audit(workspace, "contracts", "--write-lock", path, "log.jsonl", status=2).err
