"""Benchmark helpers: cached inputs, timing, and the result table."""

import os
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from support import BUILD, TOOLS

DATA = Path(os.environ.get("ARDYN_BENCH_DATA", BUILD / "bench-data"))
RECEIPTS = int(os.environ.get("ARDYN_BENCH_RECEIPTS", 1_000_000))
TRUST = DATA / "key.txt"


def get_cached_input(name, generate_input):
    """Returns the path of the input `name`, and calls `generate_input(path)` to create it if it is not cached."""
    path, partial_path = DATA / name, DATA / f"{name}.{os.getpid()}.part"
    if not path.exists():
        DATA.mkdir(parents=True, exist_ok=True)
        generate_input(partial_path)
        os.sync()  # writeback must not overlap the measurement
        if path.is_dir():
            shutil.rmtree(partial_path)
        else:
            partial_path.rename(path)
    return path


def generate_evidence(receipts, files=1, wire_bytes=1024, kind="logs", seed=1):
    """Returns a directory of `files` signed files with `receipts` receipts each. TRUST contains the key."""

    def generate_input(path):
        command = [TOOLS / "make_evidence", kind, path, files, receipts, wire_bytes, seed]
        TRUST.write_bytes(subprocess.check_output([str(part) for part in command]))

    return get_cached_input(f"{kind}-{files}x{receipts}x{wire_bytes}-{seed}", generate_input)


def measure_signature_seconds():
    return float(subprocess.check_output([TOOLS / "time_signature"])) / 1e6


@dataclass
class Cost:
    seconds: float
    mebibytes: float


def measure_command(*command, runs=3, status=0):
    """Returns the minimum wall time and peak RSS of `command` over `runs` runs. Discards its output."""
    times, peaks = [], []
    for _ in range(runs):
        # A child's peak RSS includes its parent's, so a small C program spawns it.
        line = subprocess.check_output([TOOLS / "measure_process", *map(str, command)])
        actual_status, seconds, kibibytes = line.split()
        assert int(actual_status) == status, f"{command} exited {int(actual_status)}, not {status}"
        times.append(float(seconds))
        peaks.append(int(kibibytes) / 1024)
    return Cost(min(times), max(peaks))


def print_heading(title):
    print(f"\n{title} ({len(os.sched_getaffinity(0))} cores, {time.strftime('%Y-%m-%d')})\n")


def print_row(label, measured, goal="", is_met=None):
    verdict = "" if is_met is None else "met" if is_met else "MISSED"
    print(f"  {label:<44} {measured:<44} {goal:<22} {verdict}".rstrip(), flush=True)
