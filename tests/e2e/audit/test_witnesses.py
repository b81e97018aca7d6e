"""Every command applies --witnesses to its period, and copies of evidence retain the ledger."""

import datetime
import hashlib
import json
import random
import re
import shlex
import tarfile

import pytest

from support import VERIFY, run_process
from support.audit_cli import COMMANDS, HtmlReport, get_receipt_id, run_audit, run_audit_csv, run_audit_json
from support.evidence import OTHER_KEY, Log
from support.ledger import Ledger, LogSigner, make_policy

FIRST_DAY = datetime.datetime(2026, 12, 1)
HOUR = datetime.timedelta(hours=1)
WITNESSES = ("--witnesses", "witnesses.policy")
PERIOD = ("--since", "2026-12-03", "--until", "2026-12-05")
LEDGER_PATH = "store/checkpoints.ledger"
COMMAND_FORMATS = [(command, name) for command, (_, names) in COMMANDS.items() for name in names]


class WitnessedStore:
    """A log for each of 8 days, opened at 09:00 and witnessed at 10:00, with a checkpoint at each midnight."""

    def __init__(self, workspace):
        self.workspace, self.logs, self.ledger = workspace, [], Ledger()
        for day in range(8):
            midnight = FIRST_DAY + 24 * day * HOUR
            if self.logs:
                self.logs[-1].clock = midnight + 9 * HOUR
            log = self.logs[-1].create_successor(day) if self.logs else Log(start=midnight + 9 * HOUR)
            log.add_successful_call()
            self.logs.append(log.close())
            self.ledger.add_checkpoint(midnight).add_checkpoint(midnight + 10 * HOUR, log)
            workspace.write_file(f"store/{day}.jsonl", log)
        workspace.write_file(LEDGER_PATH, self.ledger)
        workspace.write_file("witnesses.policy", make_policy())
        workspace.write_file("policy.json", '{"tools":{"deny":["delete_*"]}}')

    def run_command(self, command, format_name, *options, status=0):
        """Runs `command` on the store. A command that needs a receipt id gets that of 2026-12-03."""
        receipt_id = get_receipt_id(self.logs[2].entries[1])
        arguments = [receipt_id if argument == "ID" else argument for argument in COMMANDS[command][0]]
        arguments += ["--format", format_name] if format_name else []
        return run_audit(self.workspace, command, *arguments, *options, "store", status=status)

    def add_unwitnessed_log(self, start):
        log = Log(99, start=start)
        log.add_successful_call(tool="fabricated")
        self.workspace.write_file("store/fabricated.jsonl", log.close())
        return log

    def has_output(self):
        return any((self.workspace.directory / name).exists() for name in ("out", "out.zip"))


@pytest.fixture
def store(workspace):
    return WitnessedStore(workspace)


def read_bundle(workspace, name):
    with tarfile.open(workspace.directory / name) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def get_log_ids(members):
    return {name[-38:-6] for name in members if name.startswith("logs/")}


@pytest.mark.parametrize("command, format_name", COMMAND_FORMATS)
@pytest.mark.parametrize("has_policy", [True, False])
def test_every_format_has_witness_statement(store, command, format_name, has_policy):
    result = store.run_command(command, format_name, *(WITNESSES if has_policy else ()), *PERIOD)
    is_on_stderr = command == "export" or (command != "check" and format_name in ("csv", "jsonl"))
    text = result.err if is_on_stderr else result.out
    assert ("complete and unaltered" in text, "holder" in text) == (has_policy, not has_policy)
    for line in {"json": [result.out], "jsonl": result.out.splitlines()}.get(format_name, []):
        json.loads(line)


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    "removed_path, options, expected_code",
    [
        (None, ("--since", "2026-11-01", "--until", "2026-12-05"), "PERIOD_NOT_COVERED"),
        (None, (*PERIOD, "--max-delay", "7d"), "PERIOD_NOT_COVERED"),
        (None, ("--since", "2026-12-03", "--now", "2026-12-20"), "PERIOD_NOT_COVERED"),
        (LEDGER_PATH, PERIOD, "LEDGER_MISSING"),
        ("store/7.jsonl", ("--now", "2026-12-09"), "WITNESSED_LOG_MISSING"),
    ],
)
def test_no_command_passes_without_coverage(store, command, removed_path, options, expected_code):
    if removed_path:
        (store.workspace.directory / removed_path).unlink()
    result = store.run_command(command, None, *WITNESSES, *options, status=1)
    text = result.out + result.err
    assert expected_code in text and not store.has_output()
    assert "population is complete" not in text and "complete and unaltered from" not in text


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("issue_class", ["unwitnessed", "timing"])
def test_backdated_log_gives_status_3_unless_allowed(store, command, issue_class):
    # The log precedes the period, so a bundle would omit it.
    log = store.add_unwitnessed_log(FIRST_DAY)
    if issue_class == "timing":
        store.workspace.write_file(LEDGER_PATH, store.ledger.add_checkpoint(FIRST_DAY + 24 * 9 * HOUR, log))
    result = store.run_command(command, None, *WITNESSES, *PERIOD, status=3)
    assert f"--allow {issue_class}" in result.out + result.err
    assert "population is complete" not in result.out and not (store.workspace.directory / "out.zip").exists()
    if command != "redact":
        store.run_command(command, None, *WITNESSES, *PERIOD, "--allow", issue_class)


def test_period_filters_rows_and_makes_excerpt_complete(store, workspace):
    for day in (0, 1):
        (workspace.directory / f"store/{day}.jsonl").unlink()
    rows = run_audit_json(workspace, "list", *WITNESSES, *PERIOD, "store")["receipts"]
    assert [row["witnessed"] for row in rows] == ["2026-12-03T10:00:00.000000Z", "2026-12-04T10:00:00.000000Z"]
    assert run_audit_json(workspace, "stats", *WITNESSES, *PERIOD, "store")["whole"]
    assert not run_audit_json(workspace, "stats", *PERIOD, "store")["whole"]


def test_population_after_last_checkpoint_is_not_complete(store, workspace):
    options = ("--since", "2026-12-08 12:00", "--now", "2026-12-09")
    assert not run_audit_json(workspace, "stats", *WITNESSES, *options, "store")["whole"]


def test_relative_period_uses_now_option(store, workspace):
    rows = run_audit_json(workspace, "list", *WITNESSES, "--since", "1d", "--now", "2026-12-09", "store")["receipts"]
    assert [row["time"][:10] for row in rows] == ["2026-12-08"]


@pytest.mark.parametrize("command", ["show", "export"])
def test_receipt_outside_period_is_an_error(store, command):
    options = ("--since", "2026-12-04", "--until", "2026-12-05")
    assert "outside the period" in store.run_command(command, None, *WITNESSES, *options, status=2).err


def test_max_delay_requires_witnesses(store):
    assert "--witnesses" in store.run_command("list", None, "--max-delay", "1h", status=2).err


@pytest.mark.parametrize(
    "arguments, last_old_column",
    [(["list"], "line"), (["list", "--content"], "reply"), (["sample", "--size", 9, "--seed", 1], "population_digest")],
)
def test_witness_time_follows_existing_csv_columns(store, workspace, arguments, last_old_column):
    rows = run_audit_csv(workspace, *arguments, *WITNESSES, *PERIOD, "store")
    assert list(rows[0])[-3:] == [last_old_column, "witnessed", "witnessed_rfc3339"]
    assert sorted(row["witnessed"] for row in rows) == ["2026-12-03 10:00:00", "2026-12-04 10:00:00"]
    assert run_audit_csv(workspace, *arguments, "store")[0]["witnessed"] == ""


def test_text_output_shows_witness_time_in_time_zone(store):
    options = (*WITNESSES, *PERIOD, "--tz", "+01:00")
    lines = store.run_command("list", None, *options, "--content").out.splitlines()
    assert re.match(r"Receipt +Time \S+ +Witnessed +Verdict .* Request +Reply$", lines[0])
    assert re.search(r"10:00:00.050  2026-12-03 11:00:00.000  SUPPORTED .*tools/call.*done", lines[1])
    expected_line = "Witnessed   2026-12-03T11:00:00.000000+01:00, 59 min 59 s after the call\n"
    assert expected_line in store.run_command("show", None, *options).out
    assert "Witnessed " not in store.run_command("list", None).out


def test_html_report_charts_delay(store, workspace):
    page = HtmlReport(workspace, *WITNESSES, *PERIOD, "store")
    assert "complete and unaltered" in page.sections["conclusion"]
    assert re.findall(r"<rect class=(d\d).*?<title>(.*?)<", page.source) == [
        ("d0", "2026-12-03 09:00: 60"),
        ("d0", "2026-12-04 09:00: 60"),
    ]
    assert "delay in minutes" in page.sections["witnesses"] and "example.com/agents" in page.sections["witnesses"]
    store.add_unwitnessed_log(FIRST_DAY + 50 * HOUR)
    page = HtmlReport(workspace, *WITNESSES, *PERIOD, "--max-delay", "30m", "store", status=3)
    assert "witnessed late (2)" in page.sections["witnesses"] and "no bar (1)" in page.sections["witnesses"]
    assert "holder" in HtmlReport(workspace, "store").sections["conclusion"]


def test_bundle_has_shortened_ledger_first_and_passes_readme_command(store, workspace):
    workspace.write_file("store/other.ledger", Ledger(LogSigner("example.org/other")).add_checkpoint(FIRST_DAY))
    workspace.write_file("store/copy.ledger", bytes(store.ledger).replace(b"\n", b"\n\n"))
    run_audit(workspace, "bundle", *WITNESSES, *PERIOD, "-o", "out.tar", "store")
    members = read_bundle(workspace, "out.tar")
    assert list(members)[:2] == ["checkpoints.ledger", "README.txt"]
    assert members["checkpoints.ledger"].splitlines()[1] == store.ledger.shorten(2).splitlines()[1]
    assert get_log_ids(members) == {log.id for log in store.logs[2:5]}
    assert f"{hashlib.sha256(members['checkpoints.ledger']).hexdigest()}  checkpoints.ledger" in str(
        members["SHA256SUMS"]
    )
    arguments = shlex.split(re.search(r"ardyn-verify (.*)", members["README.txt"].decode())[1])
    for bundle in ("out.tar", "-"):
        values = {"KEY_FILE": workspace.trust, "POLICY": "witnesses.policy", "BUNDLE": bundle}
        result = run_process(
            VERIFY,
            *(values.get(argument, argument) for argument in arguments),
            cwd=workspace.directory,
            input=(workspace.directory / "out.tar").read_bytes(),
        )
        assert result.returncode == 0 and b"complete and unaltered" in result.stdout, result.stderr


def test_bundle_is_same_from_standard_input_and_from_crlf_ledger(store, workspace):
    run_audit(workspace, "bundle", *WITNESSES, *PERIOD, "-o", "a.tar", "store")
    data = (workspace.directory / "a.tar").read_bytes()
    run_audit(workspace, "bundle", *WITNESSES, *PERIOD, "-o", "b.tar", "-", input=data)
    assert (workspace.directory / "b.tar").read_bytes() == data
    workspace.write_file(LEDGER_PATH, b"\xef\xbb\xbf" + bytes(store.ledger).replace(b"\n", b" \r\n\r\n") + b"head 5f")
    run_audit(workspace, "bundle", *WITNESSES, *PERIOD, "-o", "c.tar", "store")
    first, second = (read_bundle(workspace, name)["checkpoints.ledger"] for name in ("a.tar", "c.tar"))
    assert second.split() == [*first.split(), b"head", b"5f"]


def test_bundle_of_period_without_calls_has_only_ledger(store, workspace):
    options = (*WITNESSES, "--since", "2026-12-03 11:00", "--until", "2026-12-03 12:00", "--max-delay", "2h")
    run_audit(workspace, "bundle", *options, "-o", "out.tar", "store")
    assert list(read_bundle(workspace, "out.tar")) == ["checkpoints.ledger", "README.txt", "SHA256SUMS"]
    assert run_audit_json(workspace, "stats", *options, "out.tar")["whole"]


def test_bundle_with_gap_in_log_numbers_is_not_written(workspace):
    first_log = Log(start=FIRST_DAY + HOUR).close()
    third_log = first_log.create_successor(1).close().create_successor(2).close()
    ledger = Ledger().add_checkpoint(FIRST_DAY).add_checkpoint(FIRST_DAY + 2 * HOUR, first_log, third_log)
    paths = [workspace.write_file(f"{i}.txt", data) for i, data in enumerate((ledger, first_log, third_log))]
    workspace.write_file("witnesses.policy", make_policy())
    options = (*WITNESSES, "--now", "2026-12-01 03:00", "-o", "out.tar", *paths)
    assert "would reject the copy" in run_audit(workspace, "bundle", *options, status=2).err
    assert not (workspace.directory / "out.tar").exists()
    run_audit(workspace, "bundle", "--allow", "missing-log", *options)


@pytest.mark.parametrize("options", [(), PERIOD])
def test_bundle_without_witnesses_copies_ledger_unmodified(store, workspace, options):
    data = bytes(store.ledger) + b"invalid line\n"
    workspace.write_file(LEDGER_PATH, data)
    run_audit(workspace, "bundle", *options, "-o", "out.tar", "store")
    members = read_bundle(workspace, "out.tar")
    assert members["checkpoints.ledger"] == data and b"was not checked" in members["README.txt"]


@pytest.mark.parametrize("options", [(), (*WITNESSES, *PERIOD)])
def test_redacted_copy_retains_every_ledger(store, workspace, options):
    other_ledger = Ledger(LogSigner("example.org/other")).add_checkpoint(FIRST_DAY)
    workspace.write_file("store/other.ledger", other_ledger)
    run_audit(workspace, "redact", *options, "-o", "out", "store")
    copies = {path.read_bytes() for path in (workspace.directory / "out").glob("*.ledger")}
    assert copies == {bytes(store.ledger), bytes(other_ledger)}
    assert workspace.verify(*WITNESSES, *PERIOD, "--allow", "withheld", "out").status == 0


def write_random_history(workspace, generator):
    """Writes 3 concurrent stores under 2 origins. Returns the (checkpoint time, log id) heads of each origin."""
    ledgers = [Ledger(), Ledger(LogSigner("example.org/other", OTHER_KEY))]
    open_logs = [Log(seed, start=FIRST_DAY) for seed in range(3)]
    logs, heads, checkpoint_times = list(open_logs), [[], []], [[], []]
    changed_logs = [[open_logs[0], open_logs[2]], [open_logs[1]]]
    for hour in range(60):
        time = FIRST_DAY + hour * HOUR
        for origin, ledger in enumerate(ledgers):
            if hour % 3 == 0 or generator.random() < 0.5:
                ledger.add_checkpoint(time, *changed_logs[origin])
                heads[origin] += [(time, log.id) for log in changed_logs[origin]]
                checkpoint_times[origin].append(time)
                changed_logs[origin] = []
        for index, log in enumerate(open_logs):
            if hour > 55 or generator.random() < 0.6:
                continue
            log.clock = time + generator.random() * 0.9 * HOUR
            log.add_successful_call()
            if generator.random() < 0.5:
                logs.append(log.close().create_successor(len(logs)))
                open_logs[index] = logs[-1]
            changed = changed_logs[index % 2]
            changed += [item for item in dict.fromkeys([log, open_logs[index]]) if item not in changed]
    for log in logs:
        workspace.write_file(f"store/{log.id}.jsonl", log)
    for origin, ledger in enumerate(ledgers):
        workspace.write_file(f"store/{origin}.ledger", ledger)
    workspace.write_file("witnesses.policy", make_policy([ledger.signer for ledger in ledgers]))
    return list(zip(heads, checkpoint_times, strict=True))


@pytest.mark.parametrize("seed", range(4))
def test_bundle_of_random_period_equals_store_and_needs_each_required_log(workspace, seed):
    generator = random.Random(seed)
    origins = write_random_history(workspace, generator)
    removed_count = 0
    for iteration in range(4):
        since = FIRST_DAY + generator.randrange(80) * HOUR / 2
        until = since + generator.randrange(1, 20) * HOUR / 2
        options = (*WITNESSES, "--since", f"{since}Z", "--until", f"{until}Z", "--max-delay", "3h")
        name = f"{iteration}.tar"
        run_audit(workspace, "bundle", *options, "-o", name, "store")
        members = read_bundle(workspace, name)
        expected, actual = workspace.verify(*options, "store"), workspace.verify(*options, name)
        assert (expected.status, actual.status) == (0, 0)
        assert {row["id"]: row["witnessed"] for row in actual.receipts} == {
            row["id"]: row["witnessed"]
            for row in expected.receipts
            if row["id"][:32] in get_log_ids(members) or since.isoformat() <= row["time"] < until.isoformat()
        }
        assert actual["summary"]["max_delay_seconds"] == expected["summary"]["max_delay_seconds"]
        paths = [workspace.write_file(f"{iteration}/{path}", data) for path, data in members.items()]
        for heads, checkpoint_times in origins:
            start = max(time for time in checkpoint_times if time <= since)
            end = min(time for time in checkpoint_times if time >= until + 3 * HOUR)
            for log_id in {log_id for time, log_id in heads if start < time <= end}:
                remaining = [path for path in paths if path.endswith((".jsonl", ".ledger")) and log_id not in path]
                report = workspace.verify(*options, *remaining)
                assert report.status == 1 and "WITNESSED_LOG_MISSING" in report.findings
                removed_count += 1
    assert removed_count > 10
