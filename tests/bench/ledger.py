"""ardyn-verify --witnesses against its goals. docs/performance.md has the method."""

import datetime
import hashlib
import itertools
import json
import resource

from support import VERIFY
from support.bench import (
    RECEIPTS,
    TRUST,
    generate_evidence,
    get_cached_input,
    measure_command,
    print_heading,
    print_row,
)
from support.evidence import START, compute_entry_hash
from support.ledger import LOG_SIGNER, ORIGIN, WITNESS, encode_base64, hash_leaf, make_policy, to_unix_time

ENTRIES_PER_CHECKPOINT = 2000  # a thousand receipts
MINUTES_PER_YEAR = 525_600
CHECKPOINT_COUNT = MINUTES_PER_YEAR * RECEIPTS // 1_000_000
CHECKPOINTS_PER_LOG = 9  # about 60,000 logs in the year


def hash_node(left, right):
    return hashlib.sha256(b"\x01" + left + right).digest()


def write_ledger(path, timed_heads):
    """Writes a checkpoint after each head of `timed_heads`, an iterable of (log, seq, hash, Unix time)."""
    subtree_roots = []
    with open(path, "w", encoding="utf-8") as out:
        out.write(f"ardyn-ledger/1 {ORIGIN}\n")
        for size, (log, seq, entry_hash, time) in enumerate(timed_heads, 1):
            line = f"head {log} {seq} {entry_hash}\n"
            root = hash_leaf(line.encode())
            for _ in range((size & -size).bit_length() - 1):
                root = hash_node(subtree_roots.pop(), root)
            subtree_roots.append(root)
            for left in reversed(subtree_roots[:-1]):
                root = hash_node(left, root)
            text = f"{ORIGIN}\n{size}\n{encode_base64(root)}\n"
            out.write(f"{line}checkpoint {size} {encode_base64(root)}\n")
            out.write(f"{LOG_SIGNER.sign(text)}\n{WITNESS.cosign(text, time)}\n")


def read_timed_heads(log_path):
    with open(log_path, "rb") as lines:
        for line in itertools.islice(lines, 1, None, ENTRIES_PER_CHECKPOINT):
            entry = json.loads(line)
            record = entry["record"]
            time = to_unix_time(datetime.datetime.fromisoformat(record["time"])) + 1
            yield record["log"], record["seq"], compute_entry_hash(entry), time


def benchmark_witnessed_log(policy):
    log = generate_evidence(RECEIPTS) / "000000.jsonl"
    ledger = get_cached_input(f"log-{RECEIPTS}.ledger", lambda path: write_ledger(path, read_timed_heads(log)))
    command = (VERIFY, "--trust", TRUST, log)
    witnessed_command = (*command, ledger, "--witnesses", policy, "--now", START.isoformat())
    pairs = [(measure_command(*command, runs=1), measure_command(*witnessed_command, runs=1)) for _ in range(5)]
    plain, witnessed = (min(cost.seconds for cost in costs) for costs in zip(*pairs, strict=True))
    result = f"{witnessed:.2f} s = {witnessed / plain:.2f} times {plain:.2f} s"
    print_row(f"{RECEIPTS:,} receipts, witnessed by the 1,000", result, "1.15 times", witnessed <= 1.15 * plain)


def generate_minute_heads():
    for minute in range(CHECKPOINT_COUNT):
        log_number, seq = divmod(minute, CHECKPOINTS_PER_LOG)
        entry_hash = hashlib.sha256(str(minute).encode()).hexdigest()
        yield f"{log_number:032x}", seq, entry_hash, to_unix_time(START) + 60 * minute


def benchmark_long_ledger(policy):
    """The period starts at the last checkpoint, so every head is stored and no log is required."""
    name = f"minutes-{CHECKPOINT_COUNT}.ledger"
    ledger = get_cached_input(name, lambda path: write_ledger(path, generate_minute_heads()))
    end = (START + datetime.timedelta(minutes=CHECKPOINT_COUNT - 1)).isoformat()
    user_seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    cost = measure_command(
        VERIFY, "--trust", TRUST, "--witnesses", policy, "--since", end, "--now", end, ledger, runs=1
    )
    cores = (resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - user_seconds) / cost.seconds
    result = f"{cost.seconds:.1f} s on {cores:.2f} cores, {cost.mebibytes:.0f} MiB"
    is_met = cores >= 1.5 and cost.mebibytes <= 64
    print_row(f"{CHECKPOINT_COUNT:,} one-minute checkpoints", result, "1.5 cores, 64 MiB", is_met)


def main():
    policy = get_cached_input("witnesses.policy", lambda path: path.write_text(make_policy()))
    print_heading("ardyn-verify --witnesses")
    benchmark_witnessed_log(policy)
    benchmark_long_ledger(policy)


if __name__ == "__main__":
    main()
