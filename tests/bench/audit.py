"""Every command of ardyn-audit, on several datasets, compared with ardyn-verify."""

import datetime
import hashlib
import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from support import AUDIT, VERIFY
from support.bench import DATA, RECEIPTS, TRUST, generate_evidence, measure_command, print_heading, print_row
from support.ledger import Ledger, make_policy

GOAL_RATIO, GOAL_MEBIBYTES, GOAL_PAGE_BYTES = 2, 256, 5 << 20
# The arguments of generate_evidence(), and how many times each command runs. The goals are for LARGE.
LARGE = f"one log of {RECEIPTS:,} receipts"
MANY_LOGS = f"{RECEIPTS // 100:,} logs of 5 receipts"
DATASETS = {
    "one log of 5 receipts": ((5,), 20),
    LARGE: ((RECEIPTS,), 2),
    MANY_LOGS: ((5, RECEIPTS // 100), 2),
    "6 replies of 10 MiB": ((6, 1, 10 << 20), 2),
    f"{RECEIPTS // 10:,} servers, each with one tool": ((RECEIPTS // 10, 1, 1024, "tools"), 2),
}
COMMANDS_WITH_GOAL = [
    *(f"list --format {name}" for name in ("text", "json", "csv")),
    *(f"timeline --format {name}" for name in ("text", "jsonl")),
    "stats",
    "contracts",
    "heads",
    "show ID",
    "export ID",
    "sample --size 60 --seed bench",
    "check --policy POLICY --now 2028-01-01",
    "report -o OUT.html",
    "redact --tool TOOL* -o OUT",
]
COMMANDS_WITHOUT_GOAL = [
    *(f"list --content --format {name}" for name in ("json", "csv")),
    "timeline --grep attacker.example",
    "timeline --regex [a-z]+@attacker",
    "redact --grep refund -o OUT",
    *(f"bundle -o OUT.{extension}" for extension in ("tar", "tar.gz", "zip")),
]
WITNESSED_COMMANDS = [
    "list --format csv",
    "stats",
    "report -o OUT.html",
    "redact --tool TOOL* -o OUT",
    "bundle -o OUT.tar",
]
CHECKPOINT_COUNT = 100
POLICY = {
    "tools": {"allow": ["orders*/*"], "deny": ["delete_*"], "require": ["orders*/*"]},
    "arguments": [{"path": "/query", "must_not_match": "(^|/)\\.ssh/|DROP +TABLE"}],
    "limits": [{"max_failures": 0}],
    "actors": ["os:build"],
    "max_age": "3650d",
    "no_unknown_writes": True,
}


def expand_placeholders(command, logs, directory):
    """Returns the arguments of `command`. ID and TOOL come from the first call; 1 in 5 calls uses that tool."""
    with open(logs / "000000.jsonl", "rb") as lines:
        records = (json.loads(line)["record"] for line in lines)
        call = next(record for record in records if record["kind"] == "call")
    values = {"ID": f"{call['log']}-{call['seq']}", "TOOL": call["tool"].split("-")[0]}
    values.update(OUT=f"{directory}/out/copy", POLICY=f"{directory}/policy.json")
    return [re.sub("|".join(values), lambda match: values[match[0]], part) for part in command.split()]


def compare_with_verifier(command, logs, round_count, directory, has_goal, options=()):
    """Runs ardyn-verify and `command` alternately, so that both are measured under the same load."""
    output_directory, audit_costs, verifier_seconds = directory / "out", [], []
    command_line = expand_placeholders(command, logs, directory)
    for _ in range(round_count):
        output_directory.mkdir()
        verifier_seconds.append(measure_command(VERIFY, "--trust", TRUST, logs, runs=1).seconds)
        audit_costs.append(measure_command(AUDIT, *command_line, *options, "--trust", TRUST, logs, runs=1))
        written_bytes = sum(path.stat().st_size for path in output_directory.rglob("*") if path.is_file())
        shutil.rmtree(output_directory)
    seconds, mebibytes = min(cost.seconds for cost in audit_costs), max(cost.mebibytes for cost in audit_costs)
    ratio = seconds / min(verifier_seconds)
    result = f"{seconds * 1e3:,.1f} ms = {ratio:.2f} x, {mebibytes:.0f} MiB"
    result += f", {written_bytes / 1e6:,.2f} MB out" if written_bytes else ""
    is_met = ratio <= GOAL_RATIO and mebibytes <= GOAL_MEBIBYTES
    is_met = is_met and (written_bytes < GOAL_PAGE_BYTES or not command.startswith("report"))
    print_row(command, result, *((f"{GOAL_RATIO} x, {GOAL_MEBIBYTES} MiB", is_met) if has_goal else ()))


def benchmark_dataset(dataset, directory, commands=COMMANDS_WITH_GOAL + COMMANDS_WITHOUT_GOAL):
    arguments, round_count = DATASETS[dataset]
    logs = generate_evidence(*arguments)
    (directory / "policy.json").write_text(json.dumps(POLICY))
    print_heading(f"ardyn-audit on {dataset}, against ardyn-verify")
    for command in commands:
        compare_with_verifier(command, logs, round_count, directory, dataset == LARGE and command in COMMANDS_WITH_GOAL)


def write_ledger(logs, directory):
    """Writes a ledger of `logs` with up to CHECKPOINT_COUNT checkpoints. Returns the options that verify it."""

    def read_table(name, *arguments):
        command = [AUDIT, *arguments, "--format", "json", "--trust", TRUST, logs]
        return json.loads(subprocess.check_output(command))[name]

    heads = {head["log"]: head for head in read_table("heads", "heads")}
    rows = sorted(read_table("logs", "stats", "--table", "logs"), key=lambda row: row["to"])
    batch_size, ledger = max(1, len(rows) // CHECKPOINT_COUNT), Ledger()
    for index, row in enumerate(rows, 1):
        ledger.add_head(heads[row["log"]])
        if index % batch_size == 0 or index == len(rows):
            ledger.add_checkpoint(datetime.datetime.fromisoformat(row["to"]) + datetime.timedelta(minutes=1))
    ledger_path, policy_path = directory / "checkpoints.ledger", directory / "witnesses.policy"
    ledger_path.write_bytes(bytes(ledger))
    policy_path.write_text(make_policy())
    return "--witnesses", policy_path, "--max-delay", "3650d", "--now", rows[-1]["to"], ledger_path


def benchmark_witnessed_dataset(dataset, directory):
    arguments, round_count = DATASETS[dataset]
    logs = generate_evidence(*arguments)
    options = write_ledger(logs, directory)
    print_heading(f"ardyn-audit --witnesses on {dataset}, against ardyn-verify without")
    for command in WITNESSED_COMMANDS:
        has_goal = dataset == LARGE and command in COMMANDS_WITH_GOAL
        compare_with_verifier(command, logs, round_count, directory, has_goal, options)


def benchmark_trust_commands(count, directory):
    keys = [hashlib.sha256(b"%d" % number).hexdigest() for number in range(count)]
    keys_path, path = directory / "keys.txt", directory / f"trust-{count}.json"
    keys_path.write_text("\n".join(keys))
    print_heading(f"ardyn-audit trust on a file of {count:,} keys")
    for action in (("add", keys_path), ("list",), ("retire", keys[-1][:16]), ("revoke", keys[0])):
        cost = measure_command(AUDIT, "trust", *action, "--trust", path, runs=1)
        print_row(f"trust {action[0]}", f"{cost.seconds * 1e3:,.1f} ms, {cost.mebibytes:.0f} MiB")


def main():
    DATA.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=DATA) as directory:
        for dataset in DATASETS:
            benchmark_dataset(dataset, Path(directory))
        for dataset in (LARGE, MANY_LOGS):
            benchmark_witnessed_dataset(dataset, Path(directory))
        for count in (2, 10_000):
            benchmark_trust_commands(count, Path(directory))


if __name__ == "__main__":
    main()
