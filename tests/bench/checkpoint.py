"""The cost of `ardyn-capture checkpoint` with many logs, and with a long ledger."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from support.bench import DATA, generate_evidence, get_cached_input, measure_command, print_heading, print_row
from support.checkpoint import CheckpointWorkspace
from support.ledger import LOG_SIGNER, ORIGIN, WITNESS, encode_base64, hash_leaf
from support.witness import Witness, make_policy

LOG_COUNT = int(os.environ.get("ARDYN_BENCH_LOGS", 60_000))
MINUTES_PER_YEAR = 365 * 24 * 60
# A log that is in use for this long gets a head in each checkpoint.
MINUTES_PER_LOG = 10


@contextmanager
def create_workspace():
    with tempfile.TemporaryDirectory(dir=DATA) as directory:
        workspace = CheckpointWorkspace(Path(directory))
        log_line = f"log {LOG_SIGNER.verifier_key}\n"
        with Witness(workspace.directory / "witness").run(log_line) as witness:
            workspace.policy.write_text(make_policy(log_line, [witness]))
            yield workspace


def hash_node(left, right):
    return hashlib.sha256(b"\x01" + left + right).digest()


def generate_year_ledger(path):
    """Writes a head and a checkpoint for each minute. The signatures are filler, which a writer does not verify."""
    signature_lines = f"{LOG_SIGNER.sign('')}\n{WITNESS.cosign('', 1)}\n"
    subtree_roots = []
    with path.open("w") as ledger_file:
        ledger_file.write(f"ardyn-ledger/1 {ORIGIN}\n")
        for index in range(MINUTES_PER_YEAR):
            head_line = f"head {index // MINUTES_PER_LOG:032x} {index % MINUTES_PER_LOG} {index:064x}\n"
            root = hash_leaf(head_line.encode())
            for _ in range((index ^ (index + 1)).bit_length() - 1):
                root = hash_node(subtree_roots.pop(), root)
            subtree_roots.append(root)
            for left in reversed(subtree_roots[:-1]):
                root = hash_node(left, root)
            ledger_file.write(f"{head_line}checkpoint {index + 1} {encode_base64(root)}\n{signature_lines}")


def format_cost(cost, baseline):
    return f"{cost.seconds:.3f} s, {cost.seconds / baseline.seconds:.1f} times, {cost.mebibytes:.0f} MiB"


def measure_many_logs():
    logs = generate_evidence(receipts=1, files=LOG_COUNT)
    with create_workspace() as workspace:
        (workspace.store / "logs").symlink_to(logs.resolve())
        command = workspace.get_command()
        listing = measure_command(shutil.which("ls"), "-l", logs, runs=5)
        print_row(f"ls -l of {LOG_COUNT:,} logs", f"{listing.seconds:.3f} s")
        print_row("first checkpoint", format_cost(measure_command(*command, runs=1), listing))
        assert len(workspace.read_heads()) == LOG_COUNT
        idle = measure_command(*command, runs=5)
        print_row("idle checkpoint", format_cost(idle, listing), "under 10 times", idle.seconds < 10 * listing.seconds)
        workspace.cache.unlink()
        print_row("idle checkpoint, cache deleted", format_cost(measure_command(*command, runs=1), listing))
        assert len(workspace.read_heads()) == LOG_COUNT


def measure_one_new_head(workspace):
    costs = []
    for _ in range(5):
        workspace.create_log()
        costs.append(measure_command(*workspace.get_command(), runs=1))
    return min(costs, key=lambda cost: cost.seconds)


def measure_long_ledger():
    year_ledger = get_cached_input("checkpoint-year.ledger", generate_year_ledger)
    with create_workspace() as workspace:
        baseline = measure_one_new_head(workspace)
        print_row("one new head, new ledger", f"{baseline.seconds:.3f} s")
    with create_workspace() as workspace:
        shutil.copy(year_ledger, workspace.ledger)
        subprocess.run(["sync", workspace.ledger], check=True)
        uncached = measure_command(*workspace.get_command(), runs=1)
        print_row("one new head, a year's ledger", format_cost(measure_one_new_head(workspace), baseline))
        print_row("a year's ledger, no cache", format_cost(uncached, baseline))


print_heading("ardyn-capture checkpoint")
measure_many_logs()
measure_long_ledger()
