"""Paths and helpers shared by the end-to-end tests and the benchmarks."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "fixtures"
BUILD = Path(os.environ.get("ARDYN_BUILD", ROOT / "build"))
TOOLS = BUILD / "tests" / "tools"
PEERS = Path(os.environ.get("ARDYN_PEERS", ROOT / "build" / "peers"))
VERIFY, AUDIT, CAPTURE = (BUILD / f"ardyn-{name}" for name in ("verify", "audit", "capture"))
SANITIZED = "ARDYN_SANITIZED" in os.environ


def run_process(*command, **options):
    """Runs `command` to completion and captures its output as bytes. `options` go to subprocess.run()."""
    options.setdefault("timeout", 120)
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    process = subprocess.run([str(argument) for argument in command], capture_output=True, **options)
    assert process.returncode != 99, f"sanitizer error:\n{process.stderr.decode(errors='replace')}"
    return process
